// Unrolls a map kernel's short constant loops, which shows its tables' entries and which of its
// accesses are neighbours.
#include "ir/clone.h"
#include "optimize/optimize.h"

// In nodes: what one loop may become, and what the kernel may grow by.
enum { MOST_TRIPS = 32, LARGEST_LOOP = 8000, MOST_GROWTH = 12000 };

typedef struct {
    Builder b;
    uint32_t growth;
    bool changed;
} Unroller;

int64_t constant_trips(const IrStmt *loop) {
    if (loop->kind != IR_FOR || loop->value->kind != IR_CONSTANT ||
        loop->end->kind != IR_CONSTANT || loop->step->kind != IR_CONSTANT ||
        loop->var->type->kind == TYPE_U64)
        return -1;
    const Wide distance = ((Wide)(int64_t)loop->end->bits - (int64_t)loop->value->bits) *
                          (loop->counts_down ? -1 : 1);
    const Wide step = (int64_t)loop->step->bits;
    return (int64_t)wide_min(wide_max(0, (distance + step - 1) / step), INT64_MAX);
}

static void find_subscript(IrExpr *expr, void *found) {
    *(bool *)found |= expr->kind == IR_ELEMENT || expr->kind == IR_INDEX;
}

// The author's `@unroll` with a count is kept.
static bool should_unroll(Unroller *unroller, IrStmt *loop) {
    const int64_t trips = constant_trips(loop);
    if (trips < 0 || trips > MOST_TRIPS || (loop->unroll > 0 && loop->unroll < trips) ||
        ir_leaves_loop(loop->body, IR_BREAK) || ir_leaves_loop(loop->body, IR_CONTINUE))
        return false;
    bool has_subscript = false;
    ir_walk(loop->body, &(IrWalk){.expr = find_subscript, .context = &has_subscript});
    const uint64_t each = ir_size(loop->body), size = each * (uint64_t)trips;
    if (!has_subscript || size > LARGEST_LOOP || unroller->growth + size > MOST_GROWTH + each)
        return false;
    unroller->growth += (uint32_t)(trips ? size - each : 0);
    return true;
}

static void add_trips(Builder *b, const IrStmt *loop) {
    const Bits step = loop->counts_down ? -loop->step->bits : loop->step->bits;
    Cloner cloner = {.session = b->session, .owner = b->function};
    for (int64_t trip = 0, trips = constant_trips(loop); trip < trips; trip++) {
        const Bits index = loop->value->bits + (Bits)trip * step;
        // A `let`, since a view may refer to the index.
        IrVar *var = clone_variable(&cloner, loop->var);
        var->kind = VAR_LET;
        add_declaration(b, var, make_int(b, var->type, (int64_t)index));
        ir_append(&b->out, clone_chain(&cloner, loop->body));
    }
}

static void unroll_in_chain(Unroller *unroller, IrStmt **chain) {
    Builder *b = &unroller->b;
    const IrChain outer = begin_chain(b);
    for (IrStmt *rest = *chain, *stmt; (stmt = ir_take_first(&rest));) {
        unroll_in_chain(unroller, &stmt->body);
        unroll_in_chain(unroller, &stmt->otherwise);
        b->span = stmt->span;
        const bool is_unrolled = should_unroll(unroller, stmt);
        if (is_unrolled)
            add_trips(b, stmt);
        else
            ir_append(&b->out, stmt->kind == IR_BLOCK ? stmt->body : stmt);
        unroller->changed |= is_unrolled || stmt->kind == IR_BLOCK;
    }
    *chain = end_chain(b, outer);
}

bool unroll_loops(KernelUnit *unit) {
    Unroller unroller = {.b = builder_for(unit, unit->kernel)};
    unroll_in_chain(&unroller, &unit->kernel->body);
    return unroller.changed;
}
