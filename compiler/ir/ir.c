// Making, copying and comparing IR.
#include "ir/ir.h"

#include <string.h>

IrVar *ir_new_var(Session *session, IrFunction *owner, VarKind kind, const char *name,
                  const Type *type, Span span) {
    IrVar *var = NEW(session, IrVar);
    *var = (IrVar){.name = name, .type = type, .kind = kind, .span = span};
    var->id = owner->variable_count++;
    return var;
}

IrExpr *ir_new_expr(Session *session, IrExprKind kind, const Type *type, Span span,
                    uint32_t operand_count) {
    IrExpr *expr = session_allocate(session, 1, sizeof *expr + operand_count * sizeof(IrExpr *));
    expr->kind = kind;
    expr->type = type;
    expr->span = span;
    expr->operands = (IrExpr **)(expr + 1);
    expr->operand_count = operand_count;
    return expr;
}

IrExpr *ir_node(Session *session, IrExprKind kind, const Type *type, Span span, IrExpr *first,
                IrExpr *second, IrExpr *third) {
    IrExpr *const operands[] = {first, second, third};
    const uint32_t count = third ? 3 : second ? 2 : first ? 1 : 0;
    IrExpr *expr = ir_new_expr(session, kind, type, span, count);
    for (uint32_t i = 0; i < count; i++)
        expr->operands[i] = operands[i];
    return expr;
}

IrExpr *ir_operation(Session *session, Operation operation, const Type *type, Span span,
                     IrExpr *first, IrExpr *second, IrExpr *third) {
    IrExpr *expr = ir_node(session, IR_OPERATION, type, span, first, second, third);
    expr->operation = operation;
    return expr;
}

IrExpr *ir_scalar(Session *session, const Type *type, Bits bits, Span span) {
    IrExpr *expr = ir_new_expr(session, IR_CONSTANT, type, span, 0);
    expr->bits = bits;
    return expr;
}

IrExpr *ir_zero(Session *session, const Type *type, Span span) {
    static const IrConstant zeros = {NULL, NULL};
    IrExpr *expr = ir_new_expr(session, IR_CONSTANT, type, span, 0);
    if (!type_is_scalar(type))
        expr->constant = &zeros;
    return expr;
}

IrExpr *ir_variable(Session *session, IrVar *var, Span span) {
    IrExpr *expr = ir_new_expr(session, IR_VARIABLE, var->type, span, 0);
    expr->var = var;
    return expr;
}

IrExpr *ir_convert(Session *session, const Type *type, IrExpr *operand) {
    if (type_equal(type, operand->type))
        return operand;
    return ir_node(session, IR_CONVERT, type, operand->span, operand, NULL, NULL);
}

IrStmt *ir_new_stmt(Session *session, IrStmtKind kind, Span span) {
    IrStmt *stmt = NEW(session, IrStmt);
    stmt->kind = kind;
    stmt->span = span;
    return stmt;
}

void ir_append(IrChain *chain, IrStmt *stmt) {
    if (!stmt)
        return;
    *(chain->last ? &chain->last->next : &chain->first) = stmt;
    while (stmt->next)
        stmt = stmt->next;
    chain->last = stmt;
}

IrExpr *ir_copy_node(Session *session, const IrExpr *expr) {
    IrExpr *copy = ir_new_expr(session, expr->kind, expr->type, expr->span, expr->operand_count);
    IrExpr **operands = copy->operands;
    *copy = *expr;
    copy->operands = operands;
    return copy;
}

IrExpr *ir_copy(Session *session, const IrExpr *expr) {
    IrExpr *copy = ir_copy_node(session, expr);
    for (uint32_t i = 0; i < expr->operand_count; i++)
        copy->operands[i] = ir_copy(session, expr->operands[i]);
    return copy;
}

static bool same_payload(const IrExpr *a, const IrExpr *b) {
    switch (a->kind) {
    case IR_CONSTANT:
        return type_is_scalar(a->type) ? a->bits == b->bits : a->constant == b->constant;
    case IR_VARIABLE: return a->var == b->var;
    case IR_CALL: return a->callee == b->callee;
    case IR_OPERATION:
        return a->operation == b->operation && a->is_fast == b->is_fast && a->number == b->number;
    case IR_FIELD:
    case IR_SLICE:
    case IR_STEP:
    case IR_DIMENSION: return a->number == b->number;
    case IR_PERMUTE: return memcmp(a->order, b->order, a->type->count) == 0;
    case IR_SWIZZLE:
        return memcmp(a->lanes, b->lanes, a->type->kind == TYPE_VECTOR ? a->type->count : 1) == 0;
    case IR_CONVERT:
    case IR_BITCAST:
    case IR_AND:
    case IR_OR:
    case IR_CHOOSE:
    case IR_SPLAT:
    case IR_CONSTRUCT:
    case IR_INDEX:
    case IR_TARGET:
    case IR_ELEMENT:
    case IR_ROW:
    case IR_MERGE:
    case IR_RESHAPE:
    case IR_FLATTEN:
    case IR_VIEW_OF:
    case IR_DEREFERENCE:
    case IR_OFFSET:
    case IR_ADDRESS: break;
    }
    return true;
}

bool ir_same(const IrExpr *a, const IrExpr *b) {
    if (a->kind != b->kind || a->operand_count != b->operand_count ||
        !type_equal(a->type, b->type) || !same_payload(a, b))
        return false;
    // Chains lean left, so the right operand tells two of them apart sooner.
    for (uint32_t i = a->operand_count; i-- > 0;)
        if (!ir_same(a->operands[i], b->operands[i]))
            return false;
    return true;
}

bool ir_is_place(const IrExpr *expr) {
    expr = ir_whole(expr);
    return (expr->kind == IR_VARIABLE && expr->type->kind != TYPE_VIEW) ||
           expr->kind == IR_ELEMENT || expr->kind == IR_DEREFERENCE;
}

bool ir_must_not_overflow(const IrExpr *expr) {
    if (expr->type->kind != TYPE_I64)
        return false;
    if (expr->kind != IR_OPERATION)
        return expr->kind == IR_CONVERT && expr->operands[0]->type->kind == TYPE_U64;
    switch (expr->operation) {
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_MULTIPLY:
    case OP_NEGATE:
    case OP_ABS:
    case OP_SHIFT_LEFT:
    case OP_SHIFT_RIGHT: return true;
    default: return operation_has(expr->operation, TRAIT_DIVIDES);
    }
}

IrVar *ir_root(const IrExpr *expr) {
    for (;; expr = expr->operands[0]) {
        switch (expr->kind) {
        case IR_VARIABLE: return expr->var;
        case IR_FIELD:
        case IR_SWIZZLE:
        case IR_INDEX:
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
        case IR_CONSTANT:
        case IR_OPERATION:
        case IR_CONVERT:
        case IR_BITCAST:
        case IR_AND:
        case IR_OR:
        case IR_CHOOSE:
        case IR_SPLAT:
        case IR_CONSTRUCT:
        case IR_CALL:
        case IR_TARGET:
        case IR_DIMENSION: return NULL;
        }
    }
}

uint32_t ir_axis_length(const IrAxis *axis) {
    return (uint32_t)(axis->end->bits - axis->start->bits);
}

uint32_t ir_group_size(const IrFunction *kernel) {
    uint32_t size = 1;
    for (uint32_t i = 0; i < kernel->threads.count; i++)
        size *= ir_axis_length(&kernel->threads.items[i]);
    return size;
}
