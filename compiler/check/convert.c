// Implicit conversions, and the types that untyped values take from their context.
#include "check/checker.h"

#include <string.h>

static bool scalar_converts(const Type *from, const Type *to) {
    if (type_is_integer(from) && type_is_integer(to) && from->size < to->size)
        return type_is_signed_integer(to) || !type_is_signed_integer(from);
    return from == to || (type_is_float(from) && from->size <= 2 && to->kind == TYPE_F32);
}

bool check_converts(const Type *from, const Type *to) {
    return from == to || (type_is_scalar(from) && scalar_converts(from, type_lane(to)));
}

Value check_widen_f8(Checker *checker, Value value) {
    const Shape shape = value.kind == VALUE_TYPED ? check_shape_of(value) : (Shape){0};
    if (!shape.element || !type_is_f8(type_lane(shape.element)))
        return value;
    const Type *wide = with_lanes(type_scalar(TYPE_F32), lanes_in(shape.element));
    return typed(shape.rank ? check_spread(checker, value.expr, &shape, wide)
                            : check_cast(checker, wide, value.expr),
                 value.span);
}

bool check_needs_float(Value value) {
    return value.kind == VALUE_FLOAT ||
           (value.kind == VALUE_DEFERRED && value.deferred->needs_float);
}

uint32_t check_lanes(Value value) {
    if (value.kind == VALUE_TYPED)
        return lanes_in(value.expr->type);
    return value.kind == VALUE_DEFERRED ? value.deferred->lanes : 1;
}

bool check_blame_guess(Checker *checker, Value use, Value other) {
    if (use.kind != VALUE_TYPED || (other.kind != VALUE_TYPED && !check_needs_float(other)))
        return false;
    const Type *have = use.expr->type;
    const Type *wanted = other.kind == VALUE_TYPED ? other.expr->type : type_scalar(TYPE_F32);
    const bool is_number = type_is_float(type_lane(wanted)) ||
                           (type_is_integer(type_lane(wanted)) && type_is_integer(have));
    if (!is_number || check_converts(wanted, have))
        return false;
    const NameBinding *binding = check_find_local(checker, text_of(checker, use.span));
    if (!binding || !binding->is_guessed)
        return false;
    Diagnostic *error = check_error(
        checker, use.span,
        "`%s` is `%s`, but meets `%s` here; declare it `%s %s: %s`, or convert one",
        binding->name.text, have->name, wanted->name,
        binding->var->kind == VAR_MUTABLE ? "var" : "let", binding->name.text, wanted->name);
    report_note(checker->session, error, binding->name.span,
                "with no type given, its literal makes it `%s`", have->name);
    return true;
}

static const char *conversion_hint(Checker *checker, Value value, const Type *type) {
    if (is_view(value) && type->kind == TYPE_ARRAY)
        return "; `load[N](x, i)` reads elements as an array";
    if (is_view(value) && type == value.expr->type->element)
        return session_format(checker->session, "; it has rank %u, so index it to get an element",
                              value.expr->type->count);
    if (value.kind == VALUE_LIST && type->kind == TYPE_VECTOR)
        return session_format(checker->session, "; write `%s(...)` for a vector", type->name);
    if (value.kind != VALUE_TYPED && !is_untyped(value))
        return "";
    if (is_untyped(value) && type->kind == TYPE_ARRAY && !check_shape_of(value).rank)
        return session_format(checker->session, "; `%s(...)` fills an array",
                              name_of(checker, type));
    if (type->kind == TYPE_ARRAY && value.kind == VALUE_TYPED &&
        type_is_scalar(shape_of(type).element) && value.expr->type->kind == TYPE_ARRAY &&
        shape_of(value.expr->type).element != shape_of(type).element)
        return session_format(checker->session, "; convert it with `%s(...)`",
                              shape_of(type).element->name);
    if (check_shape_of(value).rank)
        return "";
    const bool is_number = is_untyped(value) || type_is_scalar(type_lane(value.expr->type));
    if (!is_number || !type_is_scalar(type_lane(type)) ||
        (check_lanes(value) > 1 && check_lanes(value) != lanes_in(type)))
        return "";
    return session_format(checker->session, "; convert it with `%s(...)`", type->name);
}

static IrExpr *refuse(Checker *checker, Value value, const Type *type) {
    check_error(checker, value.span, "expected `%s`, found %s%s", name_of(checker, type),
                check_describe(checker, value), conversion_hint(checker, value, type));
    return NULL;
}

static IrExpr *coerce_integer(Checker *checker, Value value, const Type *scalar) {
    if (!type_is_float(scalar))
        check_warn_zero_quotient(checker, value);
    if (value.is_inexact && type_is_float(scalar))
        check_error(checker, value.span,
                    "`%s` comes from an integer division that drops a remainder, but is used as a "
                    "float; give an operand a fraction, as in `1.0 / 2`",
                    text_of(checker, value.span));
    else if (!exact_fits(value.integer, scalar))
        check_error(
            checker, value.span, "%s does not fit in `%s`%s",
            exact_text(checker->session, value.integer), scalar->name,
            type_is_float(scalar) &&
                    float_fits(type_float_format(scalar),
                               float_decode(FLOAT_F64,
                                            exact_convert(value.integer, type_scalar(TYPE_F64))))
                ? " exactly; write it as a float to have it rounded"
                : "");
    else
        return ir_scalar(checker->session, scalar, exact_convert(value.integer, scalar),
                         value.span);
    return NULL;
}

static IrExpr *coerce_float(Checker *checker, Value value, const Type *scalar) {
    const FloatFormat format = type_float_format(scalar);
    if (float_fits(format, value.real))
        return ir_scalar(checker->session, scalar, float_encode(format, value.real), value.span);
    check_error(checker, value.span, "`%s` does not fit in `%s`", text_of(checker, value.span),
                scalar->name);
    return NULL;
}

bool check_real(Checker *checker, Value constant, double *real) {
    if (constant.kind == VALUE_FLOAT) {
        *real = constant.real;
        return true;
    }
    const IrExpr *converted = coerce_integer(checker, constant, type_scalar(TYPE_F64));
    *real = converted ? float_decode(FLOAT_F64, converted->bits) : 0;
    return converted != NULL;
}

static IrExpr *coerce_untyped(Checker *checker, Value value, const Type *whole) {
    const Shape shape = check_shape_of(value);
    const Type *type = shape.rank ? shape_of(whole).element : whole, *lane = type_lane(type);
    const bool is_number = type_is_integer(lane) || type_is_float(lane);
    if (check_shaped(checker, &shape, type, value.span) != whole)
        return refuse(checker, value, whole);
    if (!is_number || (check_lanes(value) > 1 && check_lanes(value) != lanes_in(type)))
        return refuse(checker, value, type);
    if (check_needs_float(value) && !type_is_float(lane) && !check_is_whole_power(value)) {
        check_error(checker, value.span,
                    "`%s` is a float, and never becomes the integer `%s` needed here; convert the "
                    "integer with `%s(...)`, or drop the fraction with `%s(...)`",
                    text_of(checker, value.span), lane->name, check_float_to_advise(checker),
                    lane->name);
        return NULL;
    }
    IrExpr *expr = value.kind == VALUE_INTEGER ? coerce_integer(checker, value, lane)
                   : value.kind == VALUE_FLOAT ? coerce_float(checker, value, lane)
                                               : check_resume(checker, value, lane);
    return !expr        ? NULL
           : shape.rank ? check_spread(checker, expr, &shape, type)
                        : check_cast(checker, type, expr);
}

static IrExpr *coerce_arms(Checker *checker, Value list, const Type *type) {
    session_check_stack(checker->session, list.span);
    IrExpr *if_true = check_coerce(checker, list.choice[1], type);
    IrExpr *if_false = check_coerce(checker, list.choice[2], type);
    if (!if_true || !if_false)
        return NULL;
    return check_fold(checker, ir_node(checker->session, IR_CHOOSE, type, list.span,
                                       list.choice[0].expr, if_true, if_false));
}

static IrExpr *coerce_list(Checker *checker, Value list, const Type *type) {
    if (type->kind != TYPE_ARRAY)
        return refuse(checker, list, type);
    if (type->count != list.item_count) {
        check_error(checker, list.span, "expected %u element%s for `%s`, found %u", type->count,
                    plural(type->count), name_of(checker, type), list.item_count);
        return NULL;
    }
    if (list.choice)
        return coerce_arms(checker, list, type);
    IrExpr *array = ir_new_expr(checker->session, IR_CONSTRUCT, type, list.span, type->count);
    for (uint32_t i = 0; i < type->count; i++) {
        array->operands[i] = check_coerce(checker, list.items[i], type->element);
        if (!array->operands[i])
            return NULL;
    }
    return check_fold(checker, array);
}

IrExpr *check_coerce(Checker *checker, Value value, const Type *type) {
    if (value.kind == VALUE_POISON || !type)
        return NULL;
    if (is_untyped(value))
        return coerce_untyped(checker, value, type);
    if (value.kind == VALUE_LIST)
        return coerce_list(checker, value, type);
    IrExpr *widened = value.kind == VALUE_TYPED ? check_widened(checker, value, type) : NULL;
    if (widened)
        return widened;
    if (value.kind != VALUE_TYPED || !check_converts(value.expr->type, type))
        return refuse(checker, value, type);
    return value.expr->type == type ? value.expr : check_cast(checker, type, value.expr);
}

static const char *mixture_hint(Checker *checker, Value a, Value b) {
    const Type *first = a.expr->type, *second = b.expr->type;
    const bool lanes_agree =
        lanes_in(first) == lanes_in(second) || lanes_in(first) == 1 || lanes_in(second) == 1;
    if (!type_is_scalar(type_lane(first)) || !type_is_scalar(type_lane(second)) || !lanes_agree)
        return "";
    // The kinds put floats after integers, and wider floats after narrower ones.
    const bool is_first_wider = type_lane(first)->kind > type_lane(second)->kind;
    const Type *real = type_lane(is_first_wider ? first : second);
    if (!type_is_float(real))
        return "; neither holds the other, so convert one";
    const Value narrower = is_first_wider ? b : a;
    if (real->size < sizeof(float) && lanes_in(is_first_wider ? first : second) == 1)
        real = type_scalar(TYPE_F32);
    return session_format(checker->session, "; convert one, as in `%s(%s)`",
                          with_lanes(real, check_lanes(narrower))->name,
                          text_of(checker, narrower.span));
}

static const Type *refuse_mixture(Checker *checker, Value a, Value b, const char *role, Span span) {
    if (!check_blame_guess(checker, a, b) && !check_blame_guess(checker, b, a))
        check_error(checker, span, "`%s` cannot mix `%s` and `%s`%s", role,
                    name_of(checker, a.expr->type), name_of(checker, b.expr->type),
                    mixture_hint(checker, a, b));
    return NULL;
}

// The first pass finds the only type that might hold all the others, and the second tries it.
static const Type *widest_type(Checker *checker, const Value *values, uint32_t count,
                               const char *role, Span span, const Value *widest) {
    for (uint32_t i = 0; i < count; i++)
        if (values[i].kind == VALUE_TYPED &&
            check_converts(widest->expr->type, values[i].expr->type))
            widest = &values[i];
    for (uint32_t i = 0; i < count; i++)
        if (values[i].kind == VALUE_TYPED &&
            !check_converts(values[i].expr->type, widest->expr->type))
            return refuse_mixture(checker, *widest, values[i], role, span);
    return widest->expr->type;
}

static void gather_elements(Session *session, const Value *row, ValueList *elements) {
    for (; row->choice; row = &row->choice[2])
        gather_elements(session, &row->choice[1], elements);
    for (uint32_t i = 0; i < row->item_count; i++)
        PUSH(session, *elements, row->items[i]);
}

// Rows of an array literal take their element type from all their elements together.
static const Type *common_row_type(Checker *checker, const Value *rows, uint32_t count,
                                   const char *role, Span span) {
    const uint32_t length = rows[0].item_count;
    const bool is_alone = count == 1 && !rows[0].choice;
    ValueList items = {0};
    for (uint32_t i = 0; i < count; i++) {
        if (rows[i].kind != VALUE_LIST || rows[i].item_count != length) {
            check_mismatch(checker, rows[i],
                           session_format(checker->session, "%u element%s, as before", length,
                                          plural(length)));
            return NULL;
        }
        if (!is_alone)
            gather_elements(checker->session, &rows[i], &items);
    }
    const Type *element = check_common_type(checker, is_alone ? rows[0].items : items.items,
                                            is_alone ? length : items.count, role, span);
    return element ? check_array_of(checker, element, length, span) : NULL;
}

const Type *check_common_type(Checker *checker, const Value *values, uint32_t count,
                              const char *role, Span span) {
    const Value *first_typed = NULL;
    bool needs_float = false;
    uint32_t lanes = 1;
    for (uint32_t i = 0; i < count; i++) {
        if (values[i].kind < VALUE_TYPED || values[i].kind > VALUE_LIST || is_view(values[i])) {
            check_mismatch(checker, values[i], "a value");
            return NULL;
        }
        if (values[i].kind == VALUE_TYPED && !first_typed)
            first_typed = &values[i];
        if (values[i].kind == VALUE_DEFERRED && values[i].deferred->lanes > lanes)
            lanes = values[i].deferred->lanes;
        needs_float |= check_needs_float(values[i]);
    }
    if (!first_typed && values[0].kind == VALUE_LIST)
        return common_row_type(checker, values, count, role, span);
    const Type *type = first_typed ? widest_type(checker, values, count, role, span, first_typed)
                                   : type_scalar(needs_float ? TYPE_F32 : TYPE_I32);
    const Shape shape = first_typed ? (Shape){0} : check_shape_of(values[0]);
    return check_shaped(checker, &shape,
                        type && type_is_scalar(type) ? with_lanes(type, lanes) : type, span);
}

const Type *check_natural_type(Checker *checker, Value value) {
    if (value.kind == VALUE_TYPED)
        return value.expr->type;
    return check_common_type(checker, &value, 1, "[...]", value.span);
}

IrExpr *check_settle(Checker *checker, Value value) {
    if (value.kind == VALUE_INTEGER && !exact_fits(value.integer, type_scalar(TYPE_I32))) {
        check_error(checker, value.span,
                    "%s does not fit in `i32`, which an integer is unless given a type, as by "
                    "`u32(...)` or `i64(...)`",
                    exact_text(checker->session, value.integer));
        return NULL;
    }
    return check_coerce(checker, value, check_natural_type(checker, value));
}

IrExpr *check_settle_data(Checker *checker, Value value) {
    if (!is_view(value))
        return check_settle(checker, value);
    check_mismatch(checker, value, "a value");
    return NULL;
}

IrExpr *check_integer(Checker *checker, Value value, const char *role) {
    if (value.kind == VALUE_TYPED && type_is_integer(value.expr->type))
        return value.expr;
    if (value.kind == VALUE_INTEGER && !exact_fits(value.integer, type_scalar(TYPE_I32)))
        return check_coerce(checker, value, type_scalar(TYPE_I64));
    if (is_untyped(value) && !check_needs_float(value))
        return check_coerce(checker, value, type_scalar(TYPE_I32));
    const bool may_gather = check_shape_of(value).rank && strcmp(role, "an index") == 0;
    if (value.kind != VALUE_POISON)
        check_error(checker, value.span, "%s must be an integer, not %s%s", role,
                    check_describe(checker, value),
                    may_gather ? "; to gather, write `load_padded(x, indexes, pad)`, and to "
                                 "scatter, `store_clipped(x, indexes, values)`"
                               : "");
    return NULL;
}

IrExpr *check_integer_i64(Checker *checker, Value value, const char *role) {
    if (is_untyped(value) && !check_needs_float(value))
        return check_coerce(checker, value, type_scalar(TYPE_I64));
    IrExpr *integer = check_integer(checker, value, role);
    return integer ? check_cast(checker, type_scalar(TYPE_I64), integer) : NULL;
}

IrExpr *check_condition(Checker *checker, Value value) {
    const Type *type = value.kind == VALUE_TYPED ? value.expr->type : NULL;
    if (type && type->kind == TYPE_BOOL)
        return value.expr;
    const char *hint = "";
    if (type && type_lane(shape_of(type).element)->kind == TYPE_BOOL)
        hint = "; use `all` or `any`, or `&`, `|` and `select` lane by lane";
    else if (is_untyped(value) || (type && type_is_scalar(type)))
        hint = "; a number is not a condition, so compare it: `!= 0`";
    if (value.kind != VALUE_POISON)
        check_error(checker, value.span, "expected `bool`, found %s%s",
                    check_describe(checker, value), hint);
    return NULL;
}
