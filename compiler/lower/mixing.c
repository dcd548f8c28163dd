// Finds the kernels in which one load may serve both an input and a view that is written.
//
// NVIDIA's compilers merge the loads of two branches into one from a chosen address. If either
// address is of a `restrict` input, they load through a cache that does not see the kernel's
// writes.
#include "lower/lowerer.h"

typedef struct {
    int64_t reads; // of device views that may be written
    bool branches;
} Survey;

static bool is_writable_view(const IrExpr *expr) {
    const Type *type = expr->type;
    return type->kind == TYPE_VIEW && type->space == SPACE_DEVICE && !type->read_only;
}

static bool is_writable_element(const IrExpr *expr) {
    return expr->kind == IR_ELEMENT && is_writable_view(expr->operands[0]);
}

// Whether the expression loads from that operand, or hands it on as a view that is only read.
static bool reads_operand(const IrExpr *expr, uint32_t position) {
    if (expr->kind == IR_CALL)
        return expr->callee->parameters.items[position]->mode == MODE_IN;
    return expr->kind == IR_ELEMENT || ir_is_operation(expr, OP_LOAD) ||
           (expr->type->kind == TYPE_VIEW && expr->type->read_only);
}

static void survey_expr(IrExpr *expr, void *context) {
    Survey *survey = context;
    survey->branches |= expr->kind == IR_CHOOSE || expr->kind == IR_AND || expr->kind == IR_OR;
    for (uint32_t i = 0; i < expr->operand_count; i++)
        survey->reads += is_writable_view(expr->operands[i]) && reads_operand(expr, i);
    if (expr->kind == IR_OPERATION && operation_has(expr->operation, TRAIT_ATOMIC) &&
        expr->operand_count)
        survey->reads -= is_writable_element(ir_whole(expr->operands[0]));
}

static void survey_stmt(IrStmt *stmt, void *context) {
    Survey *survey = context;
    survey->branches |= stmt->kind == IR_IF;
    if (stmt->kind == IR_ASSIGN && !ir_contains(stmt->value, IR_TARGET))
        survey->reads -= is_writable_element(ir_whole(stmt->target));
}

bool may_mix_loads(const Target *target, IrFunctionList functions) {
    Survey survey = {0};
    for (uint32_t i = 0; target->nvidia_sm && i < functions.count; i++)
        ir_walk(functions.items[i]->body, &(IrWalk){survey_stmt, survey_expr, &survey});
    return survey.reads > 0 && survey.branches;
}
