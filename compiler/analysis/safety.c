// Which checks range analysis has left, and what may be evaluated away from where it stands.
#include "analysis/safety.h"

#include "analysis/effects.h"

bool index_is_unproved(const IrExpr *access, uint32_t operand) {
    return !access->is_unchecked && !(access->operands[operand]->facts & FACT_IN_RANGE);
}

static bool has_signature(const IrFunction *callee) {
    for (uint32_t i = 0; i < callee->parameters.count; i++)
        if (callee->parameters.items[i]->mode != MODE_VALUE &&
            callee->parameters.items[i]->type->count)
            return true;
    return callee->requirements.count > 0;
}

static bool can_fail(const IrExpr *expr) {
    return expr->kind == IR_SLICE || expr->kind == IR_STEP || expr->kind == IR_RESHAPE ||
           (expr->kind == IR_MERGE && expr->operand_count > 1) || ir_is_operation(expr, OP_LOAD) ||
           ir_is_operation(expr, OP_STORE) || ir_is_integer_division(expr) ||
           (expr->kind == IR_CALL && has_signature(expr->callee));
}

bool node_is_unproved(const IrExpr *expr) {
    if (expr->kind != IR_INDEX && expr->kind != IR_ELEMENT && expr->kind != IR_ROW)
        return can_fail(expr) && !(expr->facts & FACT_SAFE) && !expr->is_unchecked;
    for (uint32_t i = 1; i < expr->operand_count; i++)
        if (index_is_unproved(expr, i))
            return true;
    return false;
}

bool stmt_is_unproved(const IrStmt *stmt) {
    const bool can_fault =
        stmt->kind == IR_ASSERT || (stmt->kind == IR_FOR && stmt->step->kind != IR_CONSTANT);
    return can_fault && !(stmt->facts & FACT_SAFE) && !stmt->is_unchecked;
}

static void find_expr_check(IrExpr *expr, void *found) {
    *(bool *)found |= node_is_unproved(expr) || (expr->kind == IR_CALL && expr->callee->may_fault);
}

static void find_stmt_check(IrStmt *stmt, void *found) {
    *(bool *)found |= stmt_is_unproved(stmt);
}

bool expr_may_fault(IrExpr *expr) {
    bool found = false;
    ir_walk_expr(expr, &(IrWalk){.expr = find_expr_check, .context = &found});
    return found;
}

bool chain_may_fault(IrStmt *chain) {
    bool found = false;
    ir_walk(chain, &(IrWalk){find_stmt_check, find_expr_check, &found});
    return found;
}

bool expr_is_droppable(IrExpr *expr) {
    return !expr_may_fault(expr) && !(effects_of_expr(expr) & EFFECTS_ORDERED);
}

static bool is_nonzero_constant(const IrExpr *expr) {
    return expr->kind == IR_CONSTANT && type_is_scalar(expr->type) && expr->bits;
}

static bool node_is_speculatable(const IrExpr *expr) {
    switch (expr->kind) {
    case IR_OPERATION:
        return !effects_of_node(expr) && !operation_has(expr->operation, TRAIT_IN_GROUP) &&
               (!ir_is_integer_division(expr) || is_nonzero_constant(expr->operands[1]));
    case IR_INDEX:
        return expr->operands[1]->kind == IR_CONSTANT &&
               expr->operands[1]->bits < expr->operands[0]->type->count;
    case IR_CONSTANT:
    case IR_VARIABLE:
    case IR_CONVERT:
    case IR_BITCAST:
    case IR_AND:
    case IR_OR:
    case IR_CHOOSE:
    case IR_SPLAT:
    case IR_CONSTRUCT:
    case IR_FIELD:
    case IR_SWIZZLE:
    case IR_DIMENSION: return true;
    case IR_CALL:
    case IR_TARGET:
    case IR_ELEMENT:
    case IR_ROW:
    case IR_SLICE:
    case IR_STEP:
    case IR_PERMUTE:
    case IR_MERGE:
    case IR_RESHAPE:
    case IR_FLATTEN:
    case IR_VIEW_OF:
    case IR_DEREFERENCE:
    case IR_OFFSET:
    case IR_ADDRESS: break;
    }
    return false;
}

static bool is_movable(const IrExpr *expr, bool may_change) {
    if (!node_is_speculatable(expr) ||
        (!may_change && expr->kind == IR_VARIABLE && expr->var->kind == VAR_MUTABLE))
        return false;
    for (uint32_t i = 0; i < expr->operand_count; i++)
        if (!is_movable(expr->operands[i], may_change))
            return false;
    return true;
}

bool expr_is_speculatable(const IrExpr *expr) {
    return is_movable(expr, true);
}

bool expr_is_invariant(const IrExpr *expr) {
    return is_movable(expr, false);
}
