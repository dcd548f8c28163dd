// Decides which of a kernel's views may be `restrict`, which NVIDIA's compilers lose track of where
// an address is chosen between two views.
//
// If the program chooses, they take the address for neither's, and drop or reorder accesses. They
// also make such choices themselves, by merging the loads of two branches. Then, if either view is
// never written, they load through a cache that does not see the writes to the other. Any
// `restrict` view at all can make them load the input of an `@in_place` pair in that way.
#include "lower/lowerer.h"

typedef struct {
    int64_t reads; // of device views that may be written
    bool branches, chooses_view;
} AliasSurvey;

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
    AliasSurvey *survey = context;
    survey->branches |= expr->kind == IR_CHOOSE || expr->kind == IR_AND || expr->kind == IR_OR;
    for (uint32_t i = 0; i < expr->operand_count; i++) {
        const bool is_writable = is_writable_view(expr->operands[i]);
        survey->reads += is_writable && reads_operand(expr, i);
        survey->chooses_view |= is_writable && expr->kind == IR_CHOOSE;
    }
    if (expr->kind == IR_OPERATION && operation_has(expr->operation, TRAIT_ATOMIC) &&
        expr->operand_count)
        survey->reads -= is_writable_element(ir_whole(expr->operands[0]));
}

static void survey_stmt(IrStmt *stmt, void *context) {
    AliasSurvey *survey = context;
    survey->branches |= stmt->kind == IR_IF;
    if (stmt->kind == IR_ASSIGN && !ir_contains(stmt->value, IR_TARGET))
        survey->reads -= is_writable_element(ir_whole(stmt->target));
}

Aliasing aliasing_of(const Target *target, IrFunctionList functions, bool is_distinct) {
    const IrFunction *kernel = functions.items[functions.count - 1];
    if (kernel->in_place.count && !is_distinct && target_has_bug(target, BUG_CACHED_ALIAS))
        return ALIASING_VIEWS;
    if (!target_has_bug(target, BUG_CHOSEN_RESTRICT))
        return ALIASING_NONE;
    AliasSurvey survey = {0};
    for (uint32_t i = 0; i < functions.count; i++)
        ir_walk(functions.items[i]->body, &(IrWalk){survey_stmt, survey_expr, &survey});
    if (survey.chooses_view)
        return ALIASING_VIEWS;
    return survey.reads > 0 && survey.branches ? ALIASING_LOADS : ALIASING_NONE;
}

typedef struct {
    const IrVar *view;
    bool is_found;
} Writes;

static void find_assignment(IrStmt *stmt, void *context) {
    Writes *writes = context;
    writes->is_found |= stmt->kind == IR_ASSIGN && ir_root(stmt->target) == writes->view;
}

static bool writes_operand(const IrExpr *expr, uint32_t position) {
    if (expr->kind == IR_CALL) {
        const Mode mode = expr->callee->parameters.items[position]->mode;
        return mode == MODE_OUT || mode == MODE_INOUT;
    }
    return position == 0 && expr->kind == IR_OPERATION &&
           operation_has(expr->operation, TRAIT_WRITES);
}

static void find_write(IrExpr *expr, void *context) {
    Writes *writes = context;
    for (uint32_t i = 0; i < expr->operand_count; i++)
        writes->is_found |= writes_operand(expr, i) && ir_root(expr->operands[i]) == writes->view;
}

bool aliasing_allows_restrict(Aliasing aliasing, const IrFunction *kernel, const IrVar *view) {
    if (aliasing != ALIASING_LOADS)
        return aliasing == ALIASING_NONE;
    Writes writes = {view, false};
    ir_walk(kernel->body, &(IrWalk){find_assignment, find_write, &writes});
    return writes.is_found;
}
