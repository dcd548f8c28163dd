// Gives a `let` to each part of a subscript that is not arithmetic: a choice, or a value read from
// memory. Accesses are then described in terms of variables, whether or not the author named them.
#include "analysis/effects.h"
#include "analysis/safety.h"
#include "optimize/optimize.h"

typedef struct {
    Builder b;
    bool changed;
} SubscriptNamer;

// A read was proved in range where it stands, so it cannot move out from under a condition.
static bool can_be_named(IrExpr *expr, bool is_conditional) {
    if (!type_is_integer(expr->type))
        return false;
    if (expr->kind == IR_CHOOSE)
        return expr_is_speculatable(expr);
    return expr->kind == IR_ELEMENT && !is_conditional && expr_is_droppable(expr) &&
           !ir_contains(expr, IR_TARGET);
}

static void name_in(SubscriptNamer *namer, IrExpr **slot, bool in_subscript, bool is_conditional) {
    IrExpr *expr = *slot;
    for (uint32_t i = 0; i < expr->operand_count; i++) {
        const bool is_arithmetic = expr->kind == IR_OPERATION || expr->kind == IR_CONVERT;
        name_in(namer, &expr->operands[i],
                expr->kind == IR_ELEMENT ? i > 0 : in_subscript && is_arithmetic,
                is_conditional || (i > 0 && ir_branches(expr)));
    }
    if (!in_subscript || !can_be_named(expr, is_conditional))
        return;
    *slot = make_ref(&namer->b, add_let(&namer->b, "index", expr));
    (*slot)->span = expr->span;
    namer->changed = true;
}

static void name_in_slot(IrExpr **slot, void *namer) {
    name_in(namer, slot, false, false);
}

static void name_in_chain(SubscriptNamer *namer, IrStmt **chain) {
    Builder *b = &namer->b;
    const IrChain outer = begin_chain(b);
    for (IrStmt *rest = *chain, *stmt; (stmt = ir_take_first(&rest));) {
        b->span = stmt->span;
        // In a statement with effects, nothing may be evaluated before its turn.
        if (stmt->kind != IR_WHILE && !(effects_of_slots(stmt) & EFFECTS_ORDERED))
            ir_visit_slots(stmt, name_in_slot, namer);
        name_in_chain(namer, &stmt->body);
        name_in_chain(namer, &stmt->otherwise);
        ir_append(&b->out, stmt);
    }
    *chain = end_chain(b, outer);
}

bool name_subscripts(KernelUnit *unit) {
    unit_accesses(unit); // which the scheduler uses next, if nothing changes
    SubscriptNamer namer = {.b = builder_for(unit, unit->kernel)};
    name_in_chain(&namer, &unit->kernel->body);
    return namer.changed;
}
