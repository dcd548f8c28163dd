// Short ways to write IR, folding what a reader would not want to see.
#include "ir/build.h"

#include "ir/arithmetic.h"

IrExpr *make_int(Builder *b, const Type *type, int64_t value) {
    return ir_scalar(b->session, type, bits_load(type, &value), b->span);
}

IrExpr *make_zero(Builder *b, const Type *type) {
    return ir_zero(b->session, type, b->span);
}

IrExpr *make_ref(Builder *b, IrVar *var) {
    return ir_variable(b->session, var, b->span);
}

IrExpr *make_copy(Builder *b, const IrExpr *expr) {
    return ir_copy(b->session, expr);
}

IrExpr *make_copy_if_any(Builder *b, const IrExpr *expr) {
    return expr ? make_copy(b, expr) : NULL;
}

static void mark_unchecked(IrExpr *expr, void *context) {
    (void)context;
    expr->is_unchecked = true;
}

IrExpr *make_unchecked_copy(Builder *b, const IrExpr *expr) {
    IrExpr *copy = make_copy(b, expr);
    ir_walk_expr(copy, &(IrWalk){.expr = mark_unchecked});
    return copy;
}

IrExpr *make_node(Builder *b, IrExprKind kind, const Type *type, IrExpr *first, IrExpr *second) {
    return ir_node(b->session, kind, type, b->span, first, second, NULL);
}

IrExpr *make_cast(Builder *b, const Type *type, IrExpr *value) {
    if (value->kind == IR_CONSTANT && type_is_scalar(type) && value->type != type)
        return ir_scalar(b->session, type, arithmetic_convert(value->type, type, value->bits),
                         value->span);
    const bool undoes_widening = value->kind == IR_CONVERT && value->type == I64_TYPE &&
                                 value->operands[0]->type == I32_TYPE && type == I32_TYPE;
    return undoes_widening ? value->operands[0] : ir_convert(b->session, type, value);
}

IrExpr *make_field(Builder *b, IrExpr *record, uint32_t field) {
    IrExpr *expr = make_node(b, IR_FIELD, type_part(record->type, field), record, NULL);
    expr->number = field;
    return expr;
}

IrExpr *make_index(Builder *b, IrExpr *array, IrExpr *index) {
    return make_node(b, IR_INDEX, array->type->element, array, index);
}

IrExpr *make_deref(Builder *b, IrExpr *pointer, IrExpr *offset) {
    const Type *element = pointer->type->element;
    if (!offset && pointer->kind == IR_ADDRESS && type_equal(pointer->operands[0]->type, element))
        return pointer->operands[0];
    return make_node(b, IR_DEREFERENCE, element, pointer, offset);
}

IrExpr *make_offset(Builder *b, IrExpr *pointer, IrExpr *offset) {
    return is_constant(offset, 0) ? pointer
                                  : make_node(b, IR_OFFSET, pointer->type, pointer, offset);
}

IrExpr *make_dimension(Builder *b, IrExpr *view, uint32_t dimension) {
    IrExpr *expr = make_node(b, IR_DIMENSION, I64_TYPE, view, NULL);
    expr->number = dimension;
    return expr;
}

IrExpr *make_choice(Builder *b, IrExpr *condition, IrExpr *if_true, IrExpr *if_false) {
    if (!condition || condition->kind == IR_CONSTANT)
        return !condition || condition->bits ? if_true : if_false;
    return ir_node(b->session, IR_CHOOSE, if_true->type, b->span, condition, if_true, if_false);
}

IrExpr *make_call(Builder *b, IrFunction *callee, IrExpr *const *arguments) {
    IrExpr *call =
        ir_new_expr(b->session, IR_CALL, callee->result, b->span, callee->parameters.count);
    call->callee = callee;
    for (uint32_t i = 0; i < call->operand_count; i++)
        call->operands[i] = arguments[i];
    return call;
}

IrExpr *make_not(Builder *b, IrExpr *condition) {
    if (condition->kind == IR_CONSTANT)
        return make_int(b, BOOL_TYPE, !condition->bits);
    if (ir_is_operation(condition, OP_EQUAL) && type_is_integer(condition->operands[0]->type))
        return make_binary(b, OP_NOT_EQUAL, condition->operands[0], condition->operands[1]);
    return make_operation(b, OP_NOT, BOOL_TYPE, condition, NULL);
}

IrExpr *make_operation(Builder *b, Operation operation, const Type *type, IrExpr *first,
                       IrExpr *second) {
    return ir_operation(b->session, operation, type, b->span, first, second, NULL);
}

IrExpr *make_accumulation(Builder *b, Operation combine, IrExpr *place, IrExpr *term) {
    IrExpr *accumulation = make_operation(b, OP_ACCUMULATE, VOID_TYPE, place, term);
    accumulation->accumulation.combine = (uint8_t)combine;
    return accumulation;
}

IrExpr *identity_of(Operation operation, IrExpr *left, IrExpr *right) {
    switch (operation) {
    case OP_ADD: return is_constant(right, 0) ? left : is_constant(left, 0) ? right : NULL;
    case OP_SUBTRACT: return is_constant(right, 0) ? left : NULL;
    case OP_MULTIPLY: return is_constant(right, 1) ? left : is_constant(left, 1) ? right : NULL;
    case OP_DIVIDE:
    case OP_CEIL_DIV: return is_constant(right, 1) ? left : NULL;
    default: return NULL;
    }
}

IrExpr *make_binary(Builder *b, Operation operation, IrExpr *left, IrExpr *right) {
    if (left->type != right->type) {
        left = make_cast(b, I64_TYPE, left);
        right = make_cast(b, I64_TYPE, right);
    }
    const bool is_test = operation_info(operation)->signature == SIGNATURE_TEST;
    const Type *type = is_test ? BOOL_TYPE : left->type;
    const bool divides_by_zero = operation_has(operation, TRAIT_DIVIDES) && is_constant(right, 0);
    if (left->kind == IR_CONSTANT && right->kind == IR_CONSTANT && !divides_by_zero) {
        const Bits operands[] = {left->bits, right->bits};
        return ir_scalar(b->session, type, arithmetic_apply(operation, left->type, operands),
                         b->span);
    }
    IrExpr *same = type_is_integer(type) ? identity_of(operation, left, right) : NULL;
    return same ? same : make_operation(b, operation, type, left, right);
}

IrExpr *make_exact(Builder *b, Operation operation, IrExpr *left, IrExpr *right) {
    IrExpr *expr = make_binary(b, operation, left, right);
    if (expr != left && expr != right && expr->kind == IR_OPERATION)
        expr->facts |= FACT_EXACT;
    return expr;
}

IrExpr *make_plus(Builder *b, IrExpr *value, int64_t constant) {
    return make_binary(b, constant < 0 ? OP_SUBTRACT : OP_ADD, value,
                       make_int(b, value->type, constant < 0 ? -constant : constant));
}

static bool is_true(const IrExpr *condition) {
    return !condition || is_constant(condition, true);
}

IrExpr *make_and(Builder *b, IrExpr *left, IrExpr *right) {
    if (is_true(left) || is_true(right))
        return is_true(right) && left ? left : right;
    return make_node(b, IR_AND, BOOL_TYPE, left, right);
}

IrExpr *make_both(Builder *b, IrExpr *left, IrExpr *right) {
    if (is_true(left) || is_true(right))
        return make_and(b, left, right);
    return make_operation(b, OP_BIT_AND, BOOL_TYPE, left, right);
}

IrVar *make_variable(Builder *b, VarKind kind, const char *name, const Type *type) {
    IrVar *var = ir_new_var(b->session, b->function, kind, name, type, b->span);
    var->is_made = true;
    return var;
}

IrVar *add_parameter(Builder *b, const char *name, const Type *type) {
    IrVar *parameter = make_variable(b, VAR_PARAMETER, name, type);
    PUSH(b->session, b->function->parameters, parameter);
    return parameter;
}

IrStmt *add_stmt(Builder *b, IrStmtKind kind, IrExpr *value) {
    IrStmt *stmt = ir_new_stmt(b->session, kind, b->span);
    stmt->value = value;
    ir_append(&b->out, stmt);
    return stmt;
}

void add_declaration(Builder *b, IrVar *var, IrExpr *value) {
    add_stmt(b, IR_DECLARE, value)->var = var;
}

IrVar *add_let(Builder *b, const char *name, IrExpr *value) {
    IrVar *var = make_variable(b, VAR_LET, name, value->type);
    add_declaration(b, var, value);
    return var;
}

IrVar *add_var(Builder *b, const char *name, const Type *type, IrExpr *value) {
    IrVar *var = make_variable(b, VAR_MUTABLE, name, type);
    add_declaration(b, var, value);
    return var;
}

void add_assignment(Builder *b, IrExpr *target, IrExpr *value) {
    add_stmt(b, IR_ASSIGN, value)->target = target;
}

void add_if(Builder *b, IrExpr *condition, IrStmt *body, IrStmt *otherwise) {
    if (!condition || condition->kind == IR_CONSTANT) {
        ir_append(&b->out, is_true(condition) ? body : otherwise);
        return;
    }
    const bool is_turned = !body && otherwise;
    IrStmt *stmt = add_stmt(b, IR_IF, is_turned ? make_not(b, condition) : condition);
    stmt->body = is_turned ? otherwise : body;
    stmt->otherwise = is_turned ? NULL : otherwise;
}

void add_exit_if(Builder *b, IrExpr *condition, IrStmtKind exit) {
    add_if(b, condition, ir_new_stmt(b->session, exit, b->span), NULL);
}

IrStmt *add_for(Builder *b, IrVar *index, IrExpr *start, IrExpr *end, IrExpr *step, IrStmt *body) {
    IrStmt *loop = add_stmt(b, IR_FOR, start);
    loop->var = index;
    loop->end = end;
    loop->step = step ? step : make_int(b, index->type, 1);
    loop->body = body;
    loop->facts = FACT_EXACT | FACT_SAFE;
    return loop;
}

IrExpr *make_frozen(Builder *b, const char *name, IrExpr *value) {
    const bool is_fixed =
        is_private_leaf(value) && (value->kind == IR_CONSTANT || value->var->kind != VAR_MUTABLE);
    return is_fixed ? value : make_ref(b, add_let(b, name, value));
}

IrChain begin_chain(Builder *b) {
    const IrChain outer = b->out;
    b->out = (IrChain){0};
    return outer;
}

IrStmt *end_chain(Builder *b, IrChain outer) {
    IrStmt *chain = b->out.first;
    b->out = outer;
    return chain;
}
