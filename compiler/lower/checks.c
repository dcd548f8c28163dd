// Which checks range analysis has left.
#include "analysis/effects.h"
#include "lower/lowerer.h"

static bool is_exempt(const Lowerer *l, bool is_unchecked) {
    return is_unchecked || l->is_trusted || l->unit->options->unchecked;
}

bool index_is_checked(const Lowerer *l, const IrExpr *access, uint32_t operand) {
    return !is_exempt(l, access->is_unchecked) &&
           !(access->operands[operand]->facts & FACT_IN_RANGE);
}

static bool has_signature(const IrFunction *callee) {
    for (uint32_t i = 0; i < callee->parameters.count; i++)
        if (callee->parameters.items[i]->mode != MODE_VALUE &&
            callee->parameters.items[i]->type->count)
            return true;
    return callee->requirements.count > 0;
}

static bool can_fail(const IrExpr *expr) {
    switch (expr->kind) {
    case IR_SLICE:
    case IR_RESHAPE: return true;
    case IR_CALL: return has_signature(expr->callee);
    case IR_OPERATION:
        return expr->operation == OP_LOAD || expr->operation == OP_STORE ||
               (operation_has(expr->operation, TRAIT_DIVIDES) &&
                type_is_integer(type_lane(expr->type)));
    default: return false;
    }
}

bool node_is_checked(const Lowerer *l, const IrExpr *expr) {
    if (expr->kind != IR_INDEX && expr->kind != IR_ELEMENT && expr->kind != IR_ROW)
        return can_fail(expr) && !(expr->facts & FACT_SAFE) && !is_exempt(l, expr->is_unchecked);
    for (uint32_t i = 1; i < expr->operand_count; i++)
        if (index_is_checked(l, expr, i))
            return true;
    return false;
}

bool stmt_is_checked(const Lowerer *l, const IrStmt *stmt) {
    const bool can_fault =
        stmt->kind == IR_ASSERT || (stmt->kind == IR_FOR && stmt->step->kind != IR_CONSTANT);
    return can_fault && !(stmt->facts & FACT_SAFE) && !is_exempt(l, stmt->is_unchecked);
}

typedef struct {
    const Lowerer *l;
    bool found;
} CheckFinder;

static void find_expr_check(IrExpr *expr, void *context) {
    CheckFinder *finder = context;
    finder->found |= node_is_checked(finder->l, expr);
    if (expr->kind == IR_CALL)
        finder->found |=
            ((const Lowerer *)map_get_address(&finder->l->unit->lowerers, expr->callee))->may_fault;
}

static void find_stmt_check(IrStmt *stmt, void *context) {
    CheckFinder *finder = context;
    finder->found |= stmt_is_checked(finder->l, stmt);
}

bool chain_may_fault(const Lowerer *l, IrStmt *chain) {
    CheckFinder finder = {l, false};
    ir_walk(chain, &(IrWalk){find_stmt_check, find_expr_check, &finder});
    return finder.found;
}

bool is_droppable(const Lowerer *l, const IrExpr *expr) {
    CheckFinder finder = {l, false};
    ir_walk_expr((IrExpr *)expr, &(IrWalk){.expr = find_expr_check, .context = &finder});
    return !finder.found && !(effects_of_expr((IrExpr *)expr) & EFFECTS_ORDERED);
}
