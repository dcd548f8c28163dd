// The indexes go through the body statement by statement. What does not follow an axis is done once
// for all the indexes along it, so a loop that they all run alike stays one loop, with a register
// for each index.
#include "schedule/jam.h"

#include "analysis/effects.h"
#include "analysis/safety.h"
#include "schedule/scheduler.h"

// Some of a tile's indexes: a bit for each.
typedef uint64_t Positions;

#define EACH_POSITION(position, positions)                                                         \
    for (uint32_t position = 0; position < MOST_IN_TILE; position++)                               \
        if ((positions) >> position & 1)

void jam_begin(Jam *jam) {
    jam->size = 1;
    for (uint32_t a = 0; a < jam->rank; a++)
        jam->size *= jam->counts[a];
    for (uint32_t position = 0; position < jam->size; position++)
        jam->cloners[position] = (Cloner){.session = jam->b->session, .owner = jam->b->function};
}

uint32_t jam_coordinate(const Jam *jam, uint32_t position, uint32_t axis) {
    for (uint32_t inner = axis + 1; inner < jam->rank; inner++)
        position /= jam->counts[inner];
    return position % jam->counts[axis];
}

void jam_bind(Jam *jam, uint32_t axis, uint32_t k, const IrVar *index, IrExpr *value,
              const IrExpr *is_active) {
    Builder *b = jam->b;
    IrVar *own = add_let(b, index->name, value);
    for (uint32_t position = 0; position < jam->size; position++) {
        if (jam_coordinate(jam, position, axis) != k)
            continue;
        clone_replace(&jam->cloners[position], index, make_ref(b, own));
        jam->active[position] = make_and(b, jam->active[position], make_copy_if_any(b, is_active));
        jam->is_masked |= is_active != NULL;
    }
}

static void find_unchecked_code(IrExpr *expr, void *found) {
    IrExpr checked = *expr;
    checked.is_unchecked = false;
    *(bool *)found |= expr->is_unchecked && node_is_unproved(&checked);
}

// Of its author's, that might go wrong.
static bool has_unchecked_code(const KernelUnit *unit) {
    bool found = false;
    EACH_ITEM (each, unit->functions)
        if (*each == unit->kernel || !(*each)->span.source || !(*each)->span.source->is_library)
            ir_walk((*each)->body, &(IrWalk){.expr = find_unchecked_code, .context = &found});
    return found;
}

bool jam_can_mask(KernelUnit *unit, const bool *is_exempt) {
    const Accesses *accesses = unit_accesses(unit);
    const bool minds_zeros = unit->kernel->may_fault || has_unchecked_code(unit);
    for (uint32_t p = 0; p < unit->kernel->parameters.count; p++) {
        const IrVar *view = unit->kernel->parameters.items[p];
        if (!accesses->follows[view->id] || (is_exempt && is_exempt[p]))
            continue;
        uint32_t plain = 0;
        EACH_ITEM (each, accesses->list)
            plain += (*each)->view == view && !(*each)->is_borrowed &&
                     !((*each)->is_read && minds_zeros);
        if (plain != accesses->mentions[view->id])
            return false;
    }
    return true;
}

// Those of `all` that are level with its first along the axes.
static Positions first_alike(const Jam *jam, Positions all, AxisSet axes) {
    const uint32_t first = (uint32_t)__builtin_ctzll(all);
    for (uint32_t a = 0; a < jam->rank; a++)
        if (jam->counts[a] > 1 && (axes & (ANY_AXIS | 1U << a)))
            EACH_POSITION (position, all)
                if (jam_coordinate(jam, position, a) != jam_coordinate(jam, first, a))
                    all &= ~((Positions)1 << position);
    return all;
}

static bool is_changing_element(const Jam *jam, const IrExpr *expr) {
    const IrVar *view = expr->kind == IR_ELEMENT ? viewed_parameter(expr->operands[0]) : NULL;
    return view && jam->accesses->follows[view->id];
}

static void mask_reads(Jam *jam, IrExpr **slot, const IrExpr *active) {
    Builder *b = jam->b;
    IrExpr *expr = *slot;
    for (uint32_t i = 0; i < expr->operand_count; i++)
        mask_reads(jam, &expr->operands[i], active);
    if (is_changing_element(jam, expr))
        *slot = make_choice(b, make_copy(b, active), expr, make_zero(b, expr->type));
}

static void add_masked(Jam *jam, IrStmt *stmt, const IrExpr *active) {
    Builder *b = jam->b;
    const bool is_atomic =
        stmt->kind == IR_EVALUATE && (effects_of_node(stmt->value) & EFFECT_ATOMIC);
    if (active &&
        (is_atomic || (stmt->target && is_changing_element(jam, ir_whole(stmt->target))))) {
        add_if(b, make_copy(b, active), stmt, NULL);
        return;
    }
    IrExpr **slots[] = {&stmt->target, &stmt->value, &stmt->end, &stmt->step};
    for (size_t i = 0; active && i < COUNT_OF(slots); i++)
        if (*slots[i])
            mask_reads(jam, slots[i], active);
    ir_append(&b->out, stmt);
}

static void spell_out_target(Builder *b, IrExpr **slot, const IrExpr *target) {
    if ((*slot)->kind == IR_TARGET) {
        *slot = make_copy(b, target);
        return;
    }
    for (uint32_t i = 0; i < (*slot)->operand_count; i++)
        spell_out_target(b, &(*slot)->operands[i], target);
}

// Whether all the values can come before all the stores, with the first fault unchanged.
static bool can_split(const Jam *jam, const IrStmt *stmt) {
    if (stmt->kind != IR_ASSIGN || jam->is_masked || !is_changing_element(jam, stmt->target))
        return false;
    const Access *access = map_get_address(&jam->accesses->by_element, stmt->target);
    return indexes_are_droppable(access) && !(effects_of_expr(stmt->value) & EFFECTS_ORDERED) &&
           (access->is_read || !node_is_unproved(stmt->target) || !expr_may_fault(stmt->value));
}

// With no store between them, the reads of a view that changes can still be one vector.
static void add_values_then_stores(Jam *jam, const IrStmt *stmt, Positions all) {
    Builder *b = jam->b;
    const char *name = session_format(b->session, "%s_value", ir_root(stmt->target)->name);
    IrChain stores = {0};
    EACH_POSITION (position, all) {
        IrStmt *store = clone_stmt(&jam->cloners[position], stmt);
        spell_out_target(b, &store->value, store->target);
        store->value = make_frozen(b, name, store->value);
        ir_append(&stores, store);
    }
    ir_append(&b->out, stores.first);
}

static IrStmt *jammed_chain(Jam *jam, IrStmt *chain, Positions all);

static void add_together(Jam *jam, const IrStmt *stmt, Positions together) {
    const uint32_t first = (uint32_t)__builtin_ctzll(together);
    IrStmt head = *stmt;
    head.body = head.otherwise = NULL;
    IrStmt *copy = clone_stmt(&jam->cloners[first], &head);
    EACH_POSITION (position, stmt->var ? together : 0)
        clone_replace(&jam->cloners[position], stmt->var, make_ref(jam->b, copy->var));
    copy->body = jammed_chain(jam, stmt->body, together);
    copy->otherwise = jammed_chain(jam, stmt->otherwise, together);
    if (copy->kind == IR_IF && jam->counts[jam->rank - 1] > 1 && (together >> first & 2))
        map_put_address(jam->scratch, jam->shared_ifs, copy, copy);
    add_masked(jam, copy, jam->active[first]);
}

static IrStmt *jammed_chain(Jam *jam, IrStmt *chain, Positions all) {
    Builder *b = jam->b;
    const IrChain outer = begin_chain(b);
    EACH_STATEMENT (stmt, chain) {
        b->span = stmt->span;
        if ((all & (all - 1)) && can_split(jam, stmt)) {
            add_values_then_stores(jam, stmt, all);
            continue;
        }
        const AxisSet axes = statement_follows(jam->accesses, stmt);
        for (Positions left = all, together; left; left &= ~together) {
            together = first_alike(jam, left, axes);
            add_together(jam, stmt, together);
        }
    }
    return end_chain(b, outer);
}

IrStmt *jam_chain(Jam *jam, IrStmt *chain) {
    return jammed_chain(jam, chain, ~(Positions)0 >> (MOST_IN_TILE - jam->size));
}
