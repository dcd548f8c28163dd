// Keeps PoCL from taking one thread's branch for all, after a barrier that not every path passes.
//
// PoCL copies what follows such a barrier once for each edge into the place where the paths join,
// and asks only the first thread which copy to run. So the two sides of a branch that varies must
// meet again before that place, in code that LLVM cannot fold into it.
#include "analysis/effects.h"
#include "lower/lowerer.h"

bool joins_need_care(const Lowering *unit, const IrFunction *function) {
    const Target *target = unit->target;
    return target->dialect == DIALECT_OPENCL && target->warp_style == WARP_STYLE_NONE &&
           (function->effects & EFFECT_MEETS_GROUP);
}

static bool meets(IrStmt *chain) {
    return (effects_of_chain(chain) & EFFECT_MEETS_GROUP) != 0;
}

static bool is_barrier(const IrStmt *stmt) {
    return stmt && stmt->kind == IR_EVALUATE && ir_is_operation(stmt->value, OP_BARRIER);
}

void add_last_barrier(Builder *b) {
    if (!is_barrier(b->out.last))
        add_barrier(b);
}

static bool jumps_out(IrStmt *chain) {
    EACH_STATEMENT (stmt, chain) {
        const bool is_loop = stmt->kind == IR_FOR || stmt->kind == IR_WHILE;
        if (is_loop ? ir_count_statements(stmt->body, IR_RETURN, IR_RETURN) > 0
                    : ir_is_jump(stmt) || jumps_out(stmt->body) || jumps_out(stmt->otherwise))
            return true;
    }
    return false;
}

// Unless no code comes before it, or none can reach it.
static void add_landmark(Builder *b) {
    if (b->out.last && !ir_is_jump(b->out.last))
        add_stmt(b, IR_EVALUATE, make_operation(b, OP_LANDMARK, VOID_TYPE, NULL, NULL));
}

// Which jumps lead to a join that a path with a barrier also reaches.
typedef struct {
    bool returns, leaves_trip;
} Jumps;

static void add_protected(Builder *b, IrStmt *chain, Jumps jumps);

// The whole group enters an arm that holds a barrier, and unless it jumps, leaves it too. A barrier
// there lets the code before it be vectorized, which a landmark alone would not.
static IrStmt *protected_arm(Builder *b, IrStmt *arm, Jumps jumps) {
    const bool has_barrier = meets(arm), stays_together = has_barrier && !jumps_out(arm);
    const IrChain outer = begin_chain(b);
    add_protected(b, arm, jumps);
    if (stays_together)
        add_last_barrier(b);
    if (has_barrier)
        add_landmark(b);
    return end_chain(b, outer);
}

// With `is_join` if jumps lead to its end.
static IrStmt *protected_body(Builder *b, IrStmt *body, Jumps jumps, bool is_join) {
    const IrChain outer = begin_chain(b);
    add_protected(b, body, jumps);
    if (is_join)
        add_landmark(b);
    return end_chain(b, outer);
}

static void protect_parts(Builder *b, IrStmt *stmt, Jumps jumps) {
    if (stmt->kind == IR_IF) {
        stmt->body = protected_arm(b, stmt->body, jumps);
        stmt->otherwise = ir_else_if(stmt) ? protected_body(b, stmt->otherwise, jumps, false)
                                           : protected_arm(b, stmt->otherwise, jumps);
    } else if (stmt->kind == IR_BLOCK) {
        stmt->body = protected_body(b, stmt->body, jumps, false);
    } else if (stmt->body) {
        jumps.leaves_trip = meets(stmt->body);
        // Once the loop is unrolled, the end of its body is the end of an arm.
        const bool is_closed = is_barrier(ir_last(stmt->body));
        stmt->body = is_closed ? protected_body(b, stmt->body, jumps, false)
                               : protected_arm(b, stmt->body, jumps);
    }
}

static void add_protected(Builder *b, IrStmt *chain, Jumps jumps) {
    for (IrStmt *stmt = chain, *next; stmt; stmt = next) {
        next = stmt->next;
        stmt->next = NULL;
        protect_parts(b, stmt, jumps);
        b->span = stmt->span;
        if (stmt->kind == IR_RETURN ? jumps.returns : ir_is_jump(stmt) && jumps.leaves_trip) {
            if (stmt->value)
                stmt->value = make_frozen(b, "result", stmt->value);
            add_landmark(b);
        }
        ir_append(&b->out, stmt);
    }
}

void protect_joins(Session *session, IrFunction *function) {
    const IrStmt *last = ir_last(function->body);
    const bool returns_early = ir_count_statements(function->body, IR_RETURN, IR_RETURN) >
                               (uint32_t)(last && last->kind == IR_RETURN);
    Builder b = {.session = session, .function = function, .span = function->span};
    function->body =
        protected_body(&b, function->body, (Jumps){.returns = returns_early}, returns_early);
}
