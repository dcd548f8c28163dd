// The built-ins that make arrays, or take them whole: `iota`, `map`, `sum`, `reduce` and `matmul`.
#include "analysis/effects.h"
#include "check/checker.h"

#include <string.h>

// The compile-time arguments of one of these are lengths, or else stand in these places.
enum { ITS_FUNCTION, ITS_OPTION, ARGUMENT_COUNT = MAX_RANK + 1 };

static bool takes_lengths(const Callable *callable) {
    return callable->builtin == BUILTIN_IOTA || callable->builtin == BUILTIN_LOAD_PADDED ||
           (callable->builtin == BUILTIN_OPERATION && callable->op.operation == OP_LOAD);
}

static bool takes_function(const Callable *callable) {
    return callable->builtin == BUILTIN_MAP || callable->builtin == BUILTIN_REDUCE;
}

static const char *option_of(const Callable *callable) {
    return callable->builtin == BUILTIN_MATMUL                                       ? "TF32"
           : callable->builtin == BUILTIN_SUM || callable->builtin == BUILTIN_REDUCE ? "AXIS"
                                                                                     : NULL;
}

bool check_has_array_arguments(const Callable *callable) {
    return takes_lengths(callable) || takes_function(callable) || option_of(callable);
}

static bool read_number(Checker *checker, const AstExpr *expr, const char *role, int64_t low,
                        int64_t high, Argument *argument) {
    int64_t number;
    if (!check_constant_integer(checker, expr, role, low, high, &number))
        return false;
    *argument = check_scalar_argument(type_scalar(TYPE_I32), (Bits)number);
    return true;
}

static bool read_array_argument(Checker *checker, const Callable *callable, const AstArg *arg,
                                uint32_t position, Argument *arguments) {
    const char *option = option_of(callable);
    if (takes_lengths(callable) && !arg->name.text && position < MAX_RANK)
        return read_number(checker, arg->value, "the count", 1, MAX_VALUE_BYTES - 1,
                           &arguments[position]);
    if (takes_function(callable) && !arg->name.text && position == 0) {
        const Value value = check_expr(checker, arg->value);
        arguments[ITS_FUNCTION] = (Argument){.kind = ARGUMENT_CALLABLE, .callable = value.callable};
        return check_is_function(value) || check_mismatch(checker, value, "a function").kind;
    }
    if (!option || !arg->name.text || strcmp(arg->name.text, option) != 0 ||
        arguments[ITS_OPTION].kind)
        return check_fail(checker, arg->span, "`%s` takes no such compile-time argument%s",
                          callable->spelling,
                          option ? session_format(checker->session, "; it takes `%s = ...`", option)
                                 : "")
            .kind;
    if (callable->builtin != BUILTIN_MATMUL)
        return read_number(checker, arg->value, "an axis", INT32_MIN, INT32_MAX,
                           &arguments[ITS_OPTION]);
    const Value truth = check_constant(checker, arg->value, type_scalar(TYPE_BOOL), "`TF32`");
    arguments[ITS_OPTION] =
        check_scalar_argument(type_scalar(TYPE_BOOL), truth.kind && truth.expr->bits);
    return truth.kind;
}

Argument *check_array_arguments(Checker *checker, const Callable *callable, const AstExpr *index,
                                uint32_t *count) {
    Argument *arguments = NEW_ARRAY(checker->session, Argument, ARGUMENT_COUNT);
    *count = takes_lengths(callable) ? index->args.count : ITS_OPTION + 1;
    for (uint32_t i = 0; i < index->args.count; i++) {
        const AstArg *arg = &index->args.items[i];
        if (arg->is_range || arg->is_leading) {
            check_error(checker, arg->span, "a compile-time argument cannot be a range");
            return NULL;
        }
        if (!read_array_argument(checker, callable, arg, i, arguments))
            return NULL;
    }
    return arguments;
}

Shape check_given_shape(const Callable *callable) {
    Shape shape = {0};
    for (; callable->arguments && callable->arguments[shape.rank].kind; shape.rank++)
        shape.lengths[shape.rank] = (uint32_t)callable->arguments[shape.rank].bits;
    return shape;
}

static const Argument *given(const Callable *callable, uint32_t place) {
    return callable->arguments && callable->arguments[place].kind ? &callable->arguments[place]
                                                                  : NULL;
}

static Value check_iota(Checker *checker, const Callable *callable, Span span) {
    const Shape shape = check_given_shape(callable);
    const Type *i64 = type_scalar(TYPE_I64);
    if (!shape.rank)
        return check_fail(checker, span, "`iota` needs a shape: `iota[8]()` or `iota[8, 1]()`");
    if (!check_shaped(checker, &shape, i64, span))
        return poison(span);
    ArrayLoop loop;
    check_begin_loop(checker, &loop, "iota", &shape, NULL, 0, span);
    Value count = typed(ir_variable(checker->session, loop.indexes[0], span), span);
    for (uint32_t d = 1; d < shape.rank; d++) {
        if (shape.lengths[d] == 1)
            continue;
        count = check_binary(checker, AST_OP_MULTIPLY, count, untyped_count(shape.lengths[d], span),
                             span);
        count =
            check_binary(checker, AST_OP_ADD, count,
                         typed(ir_variable(checker->session, loop.indexes[d], span), span), span);
    }
    return check_end_loop(checker, &loop, typed(check_cast(checker, i64, count.expr), span));
}

// NULL after an error.
static IrExpr *array_argument(Checker *checker, const char *name, Value value) {
    if (is_view(value))
        check_error(checker, value.span,
                    "`%s` takes an array, not a view; `load` one, or in a host "
                    "function call `std.%s`",
                    name, name);
    else if (check_shape_of(value).rank)
        return check_settle(checker, value);
    else
        check_mismatch(checker, value, "an array");
    return NULL;
}

static Value check_map(Checker *checker, const Callable *callable, Value *values, uint32_t count,
                       Span span) {
    if (!given(callable, ITS_FUNCTION) || !count)
        return check_fail(checker, span, "`map` needs a function and arrays: `map[f](a)`");
    IrExpr **operands = NEW_ARRAY(checker->session, IrExpr *, count);
    uint32_t lifted = 0;
    for (uint32_t i = 0; i < count; i++)
        if (check_shape_of(values[i]).rank || !check_is_known(values[i]))
            operands[lifted++] = is_view(values[i]) ? array_argument(checker, "map", values[i])
                                                    : check_settle(checker, values[i]);
    Shape shape;
    ArrayLoop loop;
    if (!check_broadcast(checker, values, count, "map", span, &shape) ||
        (!shape.rank && !array_argument(checker, "map", values[0])) ||
        !check_begin_loop(checker, &loop, "map", &shape, operands, lifted, span))
        return poison(span);
    // A constant stays as it is, and so takes the type of its parameter.
    for (uint32_t i = 0, next = 0; i < count; i++)
        if (check_shape_of(values[i]).rank || !check_is_known(values[i]))
            values[i] = check_element(checker, &loop, next++);
    return check_end_loop(
        checker, &loop,
        check_call_with(checker, given(callable, ITS_FUNCTION)->callable, values, count, span));
}

// `op` is NULL for a function.
static IrFunction *make_combiner(Checker *checker, const Callable *function, Operation operation,
                                 const Type *element, Span span) {
    IrExpr *model = ir_zero(checker->session, element, span);
    IrFunction *combine =
        check_make_function(checker, "combine", element, (IrExpr *[]){model, model}, 2);
    Value pair[2];
    for (uint32_t i = 0; i < 2; i++)
        pair[i] = typed(ir_variable(checker->session, combine->parameters.items[i], span), span);
    const Operator op = check_operator_of(operation);
    IrExpr *result = check_coerce(checker,
                                  function ? check_call_with(checker, function, pair, 2, span)
                                           : check_operator(checker, &op, pair, span),
                                  element);
    if (result)
        check_give_result(checker, combine, result);
    return result ? combine : NULL;
}

static Value reduced(Checker *checker, IrExpr *array, IrFunction *combine, const Argument *axis,
                     Span span) {
    Shape shape = shape_of(array->type);
    if (axis && axis->bits >= shape.rank)
        return check_fail(checker, span,
                          "`%s` has no axis %d; `AXIS` must be from 0 to %u, the last",
                          name_of(checker, array->type), (int32_t)axis->bits, shape.rank - 1);
    if (axis)
        shape.lengths[axis->bits] = 1;
    const Type *type = axis ? check_shaped(checker, &shape, shape.element, span) : shape.element;
    IrExpr *call = combine ? array_reduced(checker->session, array, combine,
                                           axis ? (uint32_t)axis->bits : ALL_AXES, type, span)
                           : NULL;
    if (call)
        call->callee->is_fast = checker->context->math == MATH_FAST;
    return typed(call, span);
}

Value check_all_or_any(Checker *checker, Operation operation, IrExpr *array, Span span) {
    const Type *element = shape_of(array->type).element;
    const Operator op = check_operator_of(operation);
    if (!check_domain(checker, &op, element, array->span))
        return poison(span);
    return reduced(
        checker, array,
        make_combiner(checker, NULL, operation == OP_ALL ? OP_BIT_AND : OP_BIT_OR, element, span),
        NULL, span);
}

static Value check_reduce(Checker *checker, const Callable *callable, Value value, Span span) {
    const Argument *function = given(callable, ITS_FUNCTION);
    if (callable->builtin == BUILTIN_REDUCE && !function)
        return check_fail(checker, span, "`reduce` needs a function: `reduce[max](a)`");
    IrExpr *array = array_argument(checker, function ? "reduce" : "sum", value);
    if (array && (!function || !function->callable->global))
        array = check_widen_f8(checker, typed(array, value.span)).expr;
    if (!array)
        return poison(span);
    if (!function && shape_of(array->type).element->kind == TYPE_BOOL)
        return check_fail(checker, span,
                          "`sum` works on numbers; to count what is true, write `sum(i32(...))`");
    IrFunction *combine = make_combiner(checker, function ? function->callable : NULL, OP_ADD,
                                        shape_of(array->type).element, span);
    return reduced(checker, array, combine, given(callable, ITS_OPTION), span);
}

// NULL if there is no such product.
static const Type *type_of_sums(const Type *element) {
    if (type_is_float(element))
        return element->kind == TYPE_F64 ? element : type_scalar(TYPE_F32);
    return type_is_integer(element) && element->size == 1 ? type_scalar(TYPE_I32) : NULL;
}

static Value check_matmul(Checker *checker, const Callable *callable, const Value *values,
                          Span span) {
    const Shape a = check_shape_of(values[0]), b = check_shape_of(values[1]);
    for (uint32_t i = 0; i < 2; i++)
        if (!(i ? b : a).rank)
            return typed(array_argument(checker, "matmul", values[i]), span);
    if (a.rank != 2 || b.rank != 2 || a.lengths[1] != b.lengths[0])
        return check_fail(checker, span,
                          "`matmul` needs the shapes `[M, K]` and `[K, N]`, not `%s` and `%s`",
                          check_shape_text(checker, &a), check_shape_text(checker, &b));
    const ValueList leaves = check_leaves(checker, values, 2);
    for (uint32_t i = 0; a.element && b.element && a.element != b.element && i < leaves.count; i++)
        leaves.items[i] = check_widen_f8(checker, leaves.items[i]);
    const Type *element = check_common_type(checker, leaves.items, leaves.count, "matmul", span);
    if (!element)
        return poison(span);
    if (!type_of_sums(element))
        return check_fail(checker, span, "`matmul` works on floats and 8-bit integers, not `%s`",
                          name_of(checker, element));
    IrExpr *const operands[] = {
        check_coerce(checker, values[0], check_shaped(checker, &a, element, span)),
        check_coerce(checker, values[1], check_shaped(checker, &b, element, span))};
    const Shape shape = {2, {a.lengths[0], b.lengths[1]}, NULL};
    const Type *type = operands[0] && operands[1]
                           ? check_shaped(checker, &shape, type_of_sums(element), span)
                           : NULL;
    if (!type)
        return poison(span);
    Value result = typed(array_product(checker->session, operands, START_NONE, type, span), span);
    result.expr->callee->array.allows_tf32 =
        given(callable, ITS_OPTION) && given(callable, ITS_OPTION)->bits;
    result.product = result.expr;
    return result;
}

Value check_array_call(Checker *checker, const Callable *callable, Value *values, uint32_t count,
                       Span span) {
    for (uint32_t i = 0; i < count; i++)
        if (values[i].kind == VALUE_POISON)
            return poison(span);
    if (callable->builtin == BUILTIN_MAP)
        return check_map(checker, callable, values, count, span);
    const uint32_t wanted = callable->builtin == BUILTIN_IOTA     ? 0
                            : callable->builtin == BUILTIN_MATMUL ? 2
                                                                  : 1;
    if (!check_arity(checker, callable->spelling, count, wanted, span))
        return poison(span);
    return wanted == 0   ? check_iota(checker, callable, span)
           : wanted == 2 ? check_matmul(checker, callable, values, span)
                         : check_reduce(checker, callable, values[0], span);
}
