// Keeps PoCL from taking one thread's branch for all, around a barrier that not every path passes.
//
// PoCL copies what follows such a barrier once for each edge into the place where the paths join,
// and asks only the first thread which copy to run. So the two sides of a branch that varies must
// meet again before that place: at a barrier where the whole group is sure to come, and else at an
// optimization barrier. Those also keep LLVM from moving barriers out of two arms that have them
// alike.
#include "analysis/effects.h"
#include "lower/lowerer.h"

bool joins_need_care(const Lowering *unit, const IrFunction *function) {
    return (function->effects & EFFECT_MEETS_GROUP) &&
           target_has_bug(unit->target, BUG_BARRIER_JOINS);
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
        const bool is_loop = ir_is_loop(stmt);
        if (is_loop ? ir_count_statements(stmt->body, IR_RETURN, IR_RETURN) > 0
                    : ir_is_jump(stmt) || jumps_out(stmt->body) || jumps_out(stmt->otherwise))
            return true;
    }
    return false;
}

static void add_optimization_barrier(Builder *b) {
    add_stmt(b, IR_EVALUATE, make_operation(b, OP_OPTIMIZATION_BARRIER, VOID_TYPE, NULL, NULL));
}

// Unless no code comes before it, or none can reach it.
static void end_with_optimization_barrier(Builder *b) {
    if (b->out.last && !ir_is_jump(b->out.last))
        add_optimization_barrier(b);
}

// Which jumps lead to a join that a path with a barrier also reaches.
typedef struct {
    bool returns, leaves_trip;
} Jumps;

static void add_protected(Builder *b, IrStmt *chain, Jumps jumps);

typedef enum { ROLE_PLAIN, ROLE_ARM, ROLE_LOOP } ChainRole;

// PoCL goes wrong if a barrier is added between the ends of two such loops.
static bool ends_in_loop_that_meets(const IrStmt *chain) {
    const IrStmt *last = ir_last(chain);
    return last && ir_is_loop(last) && meets(last->body);
}

// The whole group enters a chain that holds a barrier, and unless it jumps out, ends it too.
static IrStmt *protected_chain(Builder *b, IrStmt *chain, Jumps jumps, ChainRole role) {
    const bool needs_care =
        meets(chain) &&
        (role == ROLE_ARM || (role == ROLE_LOOP && !ends_in_loop_that_meets(chain)));
    const bool ends_together = needs_care && !jumps_out(chain);
    const IrChain outer = begin_chain(b);
    if (role == ROLE_ARM && is_barrier(chain))
        add_optimization_barrier(b);
    add_protected(b, chain, jumps);
    if (ends_together)
        add_last_barrier(b);
    if (needs_care && (role == ROLE_ARM || !is_barrier(b->out.last)))
        end_with_optimization_barrier(b);
    return end_chain(b, outer);
}

static void protect_parts(Builder *b, IrStmt *stmt, Jumps jumps) {
    const ChainRole role = stmt->kind == IR_IF      ? ROLE_ARM
                           : stmt->kind == IR_BLOCK ? ROLE_PLAIN
                                                    : ROLE_LOOP;
    if (role == ROLE_LOOP)
        jumps.leaves_trip = meets(stmt->body);
    stmt->body = protected_chain(b, stmt->body, jumps, role);
    stmt->otherwise =
        protected_chain(b, stmt->otherwise, jumps, ir_else_if(stmt) ? ROLE_PLAIN : ROLE_ARM);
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
            end_with_optimization_barrier(b);
        }
        const bool joins = stmt->kind != IR_BLOCK && (meets(stmt->body) || meets(stmt->otherwise));
        const bool is_closed = joins && next && !is_barrier(next) && !jumps_out(stmt);
        ir_append(&b->out, stmt);
        if (is_closed)
            add_barrier(b);
    }
}

void protect_joins(Session *session, IrFunction *function) {
    const IrStmt *last = ir_last(function->body);
    const bool returns_early = ir_count_statements(function->body, IR_RETURN, IR_RETURN) >
                               (uint32_t)(last && last->kind == IR_RETURN);
    Builder b = {.session = session, .function = function, .span = function->span};
    add_protected(&b, function->body, (Jumps){.returns = returns_early});
    if (returns_early)
        end_with_optimization_barrier(&b);
    function->body = b.out.first;
}
