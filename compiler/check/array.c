// Arithmetic on arrays: what works on scalars, element by element, with broadcasting.
#include "check/checker.h"

#include <string.h>

// A chain of lists that are all the first of theirs.
static Shape shape_of_list(Value list) {
    Shape shape = {0};
    for (; list.kind == VALUE_LIST && shape.rank < MAX_RANK; list = list.items[0])
        shape.lengths[shape.rank++] = list.item_count;
    const Shape inner = list.kind == VALUE_LIST ? (Shape){0} : check_shape_of(list);
    for (uint32_t d = 0; d < inner.rank && shape.rank < MAX_RANK; d++)
        shape.lengths[shape.rank++] = inner.lengths[d];
    return shape;
}

Shape check_shape_of(Value value) {
    return value.kind == VALUE_TYPED      ? shape_of(value.expr->type)
           : value.kind == VALUE_DEFERRED ? value.deferred->shape
           : value.kind == VALUE_LIST     ? shape_of_list(value)
                                          : (Shape){0};
}

const Type *check_shaped(Checker *checker, const Shape *shape, const Type *element, Span span) {
    for (uint32_t d = shape->rank; element && d-- > 0;)
        element = check_array_of(checker, element, shape->lengths[d], span);
    return element;
}

const char *check_shape_text(Checker *checker, const Shape *shape) {
    Text text = {.session = checker->session};
    for (uint32_t d = 0; d < shape->rank; d++)
        text_format(&text, "%s%u", d ? ", " : "", shape->lengths[d]);
    return session_format(checker->session, "[%.*s]", (int)text.length,
                          shape->rank ? text.data : "");
}

// False, with `shape` as it was, if they do not agree.
static bool broadcast(Shape *shape, const Shape *other) {
    Shape both = shape->rank > other->rank ? *shape : *other;
    const Shape *shorter = shape->rank > other->rank ? other : shape;
    for (uint32_t d = 0; d < shorter->rank; d++) {
        uint32_t *length = &both.lengths[both.rank - shorter->rank + d];
        if (*length != shorter->lengths[d] && *length != 1 && shorter->lengths[d] != 1)
            return false;
        *length = *length == 1 ? shorter->lengths[d] : *length;
    }
    *shape = both;
    return true;
}

static bool has_shape(const Shape *shape, const Shape *other) {
    return shape->rank == other->rank &&
           !memcmp(shape->lengths, other->lengths, shape->rank * sizeof(uint32_t));
}

bool check_broadcast(Checker *checker, const Value *values, uint32_t count, const char *role,
                     Span span, Shape *shape) {
    *shape = (Shape){0};
    for (uint32_t i = 0; i < count; i++) {
        const Shape own = check_shape_of(values[i]);
        if (broadcast(shape, &own))
            continue;
        check_error(checker, span,
                    "`%s` cannot mix the shapes `%s` and `%s`; from the last axis on, "
                    "their lengths must be equal or 1",
                    role, check_shape_text(checker, shape), check_shape_text(checker, &own));
        return false;
    }
    return check_shaped(checker, shape, type_scalar(TYPE_BOOL), span);
}

Value check_element(Checker *checker, const ArrayLoop *loop, uint32_t position) {
    IrExpr *given = loop->call->operands[position];
    const bool is_known = is_constant(given) && given->type->kind != TYPE_ARRAY;
    return typed(is_known ? ir_copy(checker->session, given)
                          : ir_variable(checker->session, loop->elements[position], given->span),
                 given->span);
}

bool check_begin_loop(Checker *checker, ArrayLoop *loop, const char *name, const Shape *shape,
                      IrExpr *const *operands, uint32_t count, Span span) {
    for (uint32_t i = 0; i < count; i++)
        if (!operands[i])
            return false;
    *loop =
        array_loop_begin(checker->session, ARRAY_MAP, name, shape, operands, count, false, span);
    loop->function->is_fast = checker->context->math == MATH_FAST;
    return true;
}

Value check_end_loop(Checker *checker, ArrayLoop *loop, Value element) {
    const Span span = loop->function->span;
    IrExpr *value = check_settle_data(checker, element);
    const Type *type = value ? check_shaped(checker, &loop->shape, value->type, span) : NULL;
    if (type && value->type->kind == TYPE_ARRAY)
        loop->function->array.kind = ARRAY_NONE;
    return typed(type ? array_loop_end(loop, type, value) : NULL, span);
}

IrExpr *check_spread(Checker *checker, IrExpr *value, const Shape *shape, const Type *element) {
    ArrayLoop loop;
    if (!value || value->type == check_shaped(checker, shape, element, value->span))
        return value;
    check_begin_loop(checker, &loop, "convert", shape, &value, 1, value->span);
    IrExpr *each = check_element(checker, &loop, 0).expr;
    return check_end_loop(checker, &loop,
                          typed(each->type == element ? each : check_cast(checker, element, each),
                                value->span))
        .expr;
}

IrExpr *check_widened(Checker *checker, Value value, const Type *type) {
    const Shape given = check_shape_of(value), shape = shape_of(type);
    if (!shape.rank || !has_shape(&given, &shape) || !check_converts(given.element, shape.element))
        return NULL;
    return check_spread(checker, value.expr, &shape, shape.element);
}

static IrExpr *with_elements(Checker *checker, Value value, const Type *element) {
    const Shape shape = check_shape_of(value);
    return check_coerce(checker, value, check_shaped(checker, &shape, element, value.span));
}

IrExpr *check_filled(Checker *checker, Value value, const Type *type) {
    if (!type || type->kind != TYPE_ARRAY || value.kind == VALUE_LIST || is_view(value))
        return check_coerce(checker, value, type);
    const Shape shape = shape_of(type), given = check_shape_of(value);
    Shape both = shape;
    if (!broadcast(&both, &given) || !has_shape(&both, &shape) || has_shape(&given, &shape))
        return check_coerce(checker, value, type);
    IrExpr *each = with_elements(checker, value, shape.element);
    if (is_constant(each) && type_is_scalar(each->type) && each->bits == 0)
        return ir_zero(checker->session, type, value.span);
    return check_spread(checker, each, &shape, shape.element);
}

static void gather_leaves(Checker *checker, Value value, ValueList *leaves) {
    if (value.kind == VALUE_LIST && value.choice)
        gather_leaves(checker, value.choice[2], leaves);
    for (uint32_t i = 0; value.kind == VALUE_LIST && i < value.item_count; i++)
        gather_leaves(checker, value.items[i], leaves);
    if (value.kind == VALUE_TYPED && value.expr->type->kind == TYPE_ARRAY)
        value = typed(ir_new_expr(checker->session, IR_TARGET, shape_of(value.expr->type).element,
                                  value.span, 0),
                      value.span);
    if (value.kind == VALUE_DEFERRED && value.deferred->shape.rank) {
        value.deferred = session_copy(checker->session, value.deferred, sizeof *value.deferred);
        value.deferred->shape.rank = 0;
    }
    if (value.kind != VALUE_LIST)
        PUSH(checker->session, *leaves, value);
}

ValueList check_leaves(Checker *checker, const Value *values, uint32_t count) {
    ValueList leaves = {0};
    for (uint32_t i = 0; i < count; i++)
        gather_leaves(checker, values[i], &leaves);
    return leaves;
}

// Only what has no type yet is converted here, since the rest is cheaper to convert in the loop.
static IrExpr *lifted_operand(Checker *checker, const Operator *op, uint32_t position, Value value,
                              const Type *type) {
    if (value.kind == VALUE_TYPED)
        return value.expr;
    return check_is_joined(op, position) ? with_elements(checker, value, type)
                                         : check_settle(checker, value);
}

// The call of an array's product stands in `product`, and is taken apart so that it can fuse.
static bool is_fusable(const Operator *op, Value value) {
    return (op->operation == OP_ADD || op->operation == OP_SUBTRACT) && value.kind == VALUE_TYPED &&
           value.product && array_kind_of(value.product) != ARRAY_PRODUCT;
}

Value check_lifted(Checker *checker, const Operator *op, const Value *values, const Type *type,
                   Span span) {
    IrExpr *operands[2 * MAX_OPERANDS];
    uint32_t count = 0;
    for (uint32_t i = 0; i < op->operand_count; i++)
        for (uint32_t k = 0; k < (is_fusable(op, values[i]) ? 2 : 1); k++)
            operands[count++] = is_fusable(op, values[i])
                                    ? values[i].product->operands[k]
                                    : lifted_operand(checker, op, i, values[i], type);
    Shape shape;
    ArrayLoop loop;
    if (!check_broadcast(checker, values, op->operand_count, op->name, span, &shape) ||
        !check_begin_loop(checker, &loop, check_operator_word(checker, op), &shape, operands, count,
                          span))
        return poison(span);
    Value elements[MAX_OPERANDS];
    for (uint32_t i = 0, next = 0; i < op->operand_count; i++) {
        elements[i] = check_element(checker, &loop, next++);
        if (is_fusable(op, values[i]))
            elements[i] = check_binary(checker, AST_OP_MULTIPLY, elements[i],
                                       check_element(checker, &loop, next++), values[i].span);
        elements[i].span = values[i].span;
    }
    const Value element = check_operator(checker, op, elements, span);
    Value result = check_end_loop(checker, &loop, element);
    if (result.kind == VALUE_TYPED && element.product)
        result.product = result.expr;
    return result;
}

Value check_sum_of_products(Checker *checker, const Value *values, Span span) {
    const bool is_right = values[1].kind == VALUE_TYPED && values[1].product &&
                          array_kind_of(values[1].product) == ARRAY_PRODUCT;
    const Value product = values[is_right], start = values[!is_right];
    if (product.kind != VALUE_TYPED || !product.product ||
        array_kind_of(product.product) != ARRAY_PRODUCT)
        return poison(span);
    const Type *type = product.expr->type;
    const Shape shape = shape_of(type), given = check_shape_of(start);
    Shape both = shape;
    if (!broadcast(&both, &given) || !has_shape(&both, &shape) ||
        (start.kind == VALUE_TYPED && !check_converts(given.element, shape.element)))
        return poison(span);
    IrExpr *const *factors = product.product->operands;
    IrExpr *first =
        check_spread(checker, with_elements(checker, start, shape.element), &shape, shape.element);
    if (!first)
        return poison(span);
    IrExpr *const operands[] = {first, factors[0], factors[1], first};
    IrExpr *call = array_product(checker->session, operands + !is_right,
                                 is_right ? START_BEFORE : START_AFTER, type, span);
    call->callee->array.allows_tf32 = product.product->callee->array.allows_tf32;
    return typed(call, span);
}
