// Drops the variables that nothing uses. The scheduler would count them, and vendors' compilers
// warn of them.
#include "analysis/effects.h"
#include "analysis/safety.h"
#include "optimize/optimize.h"

typedef struct {
    Session *session;
    uint32_t *uses; // by id
    int change;
    bool is_lowered;
} Pruner;

static void count_use(IrExpr *expr, void *context) {
    Pruner *pruner = context;
    if (expr->kind == IR_VARIABLE)
        pruner->uses[expr->var->id] += (uint32_t)pruner->change;
}

// Any call may note a fault.
static void find_work(IrExpr *expr, void *found) {
    *(bool *)found |= expr->kind == IR_CALL || (effects_of_node(expr) & EFFECTS_ORDERED);
}

// Whether the statement can go altogether.
static bool prune_declaration(Pruner *pruner, IrStmt *stmt) {
    if (pruner->uses[stmt->var->id] || stmt->var->takes_totals ||
        (!pruner->is_lowered && stmt->var->kind == VAR_SHARED))
        return false;
    if (!stmt->value)
        return true;
    if (!pruner->is_lowered && !expr_is_speculatable(stmt->value) &&
        !expr_is_droppable(stmt->value))
        return false;
    bool has_work = false;
    ir_walk_expr(stmt->value, &(IrWalk){.expr = find_work, .context = &has_work});
    if (has_work) {
        stmt->kind = IR_EVALUATE;
        stmt->var = NULL;
        return false;
    }
    ir_walk_expr(stmt->value, &(IrWalk){.expr = count_use, .context = pruner});
    return true;
}

static IrStmt *reversed(IrStmt *chain) {
    IrStmt *done = NULL;
    while (chain) {
        IrStmt *next = chain->next;
        chain->next = done;
        done = chain;
        chain = next;
    }
    return done;
}

// From the end, so that what only a dropped variable used goes too.
static IrStmt *prune_chain(Pruner *pruner, IrStmt *chain) {
    IrStmt *kept = NULL;
    for (IrStmt *stmt = reversed(chain), *next; stmt; stmt = next) {
        next = stmt->next;
        stmt->otherwise = prune_chain(pruner, stmt->otherwise);
        stmt->body = prune_chain(pruner, stmt->body);
        if (stmt->kind == IR_DECLARE && prune_declaration(pruner, stmt))
            continue;
        stmt->next = kept;
        kept = stmt;
    }
    return kept;
}

void prune_variables(Session *session, IrFunction *function, bool is_lowered) {
    Pruner pruner = {session, NEW_ARRAY(session, uint32_t, function->variable_count), 1,
                     is_lowered};
    ir_walk(function->body, &(IrWalk){.expr = count_use, .context = &pruner});
    pruner.change = -1;
    function->body = prune_chain(&pruner, function->body);
}
