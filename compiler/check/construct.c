// A type used as a function: conversions, vectors and structs. And `bitcast`.
#include "analysis/effects.h"
#include "check/checker.h"

#include <inttypes.h>
#include <string.h>

// The type is a deferred operand's context, unless that could only be an error.
static IrExpr *settle_toward(Checker *checker, Value value, const Type *lane) {
    if (value.kind != VALUE_DEFERRED)
        return check_settle(checker, value);
    if (type_is_integer(lane) && check_is_whole_power(value))
        lane = type_scalar(TYPE_F64); // so that it is exact, and still saturates
    const bool suits = type_is_float(lane) ? !value.deferred->needs_integer
                                           : type_is_integer(lane) && !value.deferred->needs_float;
    return suits ? check_resume(checker, value, lane) : check_settle(checker, value);
}

// `value` with lanes of another type, and as many of them.
static IrExpr *convert_lanes(Checker *checker, Value value, const Type *lane) {
    if (value.kind == VALUE_INTEGER) {
        check_warn_zero_quotient(checker, value);
        return ir_scalar(checker->session, lane, exact_convert(value.integer, lane), value.span);
    }
    if (value.kind == VALUE_FLOAT) {
        const Bits real = float_encode(FLOAT_F64, value.real);
        return check_cast(checker, lane,
                          ir_scalar(checker->session, type_scalar(TYPE_F64), real, value.span));
    }
    IrExpr *expr = settle_toward(checker, value, lane);
    if (!expr)
        return NULL;
    if (type_is_scalar(type_lane(expr->type)))
        return check_cast(checker, with_lanes(lane, lanes_in(expr->type)), expr);
    check_error(checker, value.span, "cannot convert %s to `%s`",
                check_describe(checker, typed(expr, value.span)), lane->name);
    return NULL;
}

static IrExpr *convert(Checker *checker, const Type *type, Value value);

static IrExpr *convert_elements(Checker *checker, const Type *type, Value value) {
    const Shape shape = check_shape_of(value);
    if (value.kind == VALUE_LIST && !value.choice) {
        value.items = session_copy(checker->session, value.items, value.item_count * sizeof(Value));
        for (uint32_t i = 0; i < value.item_count; i++)
            value.items[i] = typed(convert(checker, type, value.items[i]), value.items[i].span);
    }
    IrExpr *array = settle_toward(checker, value, type);
    if (!array || type_is_scalar(shape_of(array->type).element))
        return check_spread(checker, array, &shape, type);
    check_error(checker, value.span, "cannot convert %s to `%s`",
                check_describe(checker, typed(array, value.span)), type->name);
    return NULL;
}

static IrExpr *convert(Checker *checker, const Type *type, Value value) {
    if (type_is_scalar(type) && check_shape_of(value).rank)
        return convert_elements(checker, type, value);
    IrExpr *expr = convert_lanes(checker, value, type_lane(type));
    if (!expr)
        return NULL;
    if (lanes_in(expr->type) == 1 || lanes_in(expr->type) == lanes_in(type))
        return check_cast(checker, type, expr);
    check_error(checker, value.span,
                "cannot convert %u lanes to `%s`; pick lanes, as in `v.x` or `v.xy`",
                lanes_in(expr->type), type->name);
    return NULL;
}

static IrExpr *construct_vector(Checker *checker, const Type *type, const Value *values,
                                uint32_t count, Span span) {
    IrExpr *vector = ir_new_expr(checker->session, IR_CONSTRUCT, type, span, count);
    uint32_t lanes = 0;
    bool are_known = true;
    for (uint32_t i = 0; i < count; i++) {
        vector->operands[i] =
            check_coerce(checker, values[i], with_lanes(type->element, check_lanes(values[i])));
        are_known &= vector->operands[i] != NULL;
        lanes += check_lanes(values[i]);
    }
    if (are_known && lanes != type->count)
        check_error(checker, span, "`%s` has %u lanes, but is given %u", type->name, type->count,
                    lanes);
    return are_known && lanes == type->count ? check_fold(checker, vector) : NULL;
}

// The number of fields if there is no such field.
static uint32_t field_position(Checker *checker, Global *global, const char *name) {
    const AstParameterList *fields = &global->decl->fields;
    if (global->fields.count == 0)
        for (uint32_t i = 0; i < fields->count; i++)
            map_put_string(checker->session, &global->fields, fields->items[i].name.text,
                           &fields->items[i]);
    const AstParameter *field = map_get_string(&global->fields, name);
    return field ? (uint32_t)(field - fields->items) : fields->count;
}

static void report_stray_field(Checker *checker, const AstDecl *decl, const AstArg *arg) {
    if (!arg->name.text) {
        check_error(checker, arg->span, "`%s` has only %u field%s", decl->name.text,
                    decl->fields.count, plural(decl->fields.count));
        return;
    }
    Suggestion suggestion = {.written = arg->name.text};
    for (uint32_t i = 0; i < decl->fields.count; i++)
        check_consider(&suggestion, decl->fields.items[i].name.text);
    check_error(checker, arg->name.span, "`%s` has no field `%s`%s", decl->name.text,
                arg->name.text, check_suggest(checker, &suggestion));
}

// For each field, the position of its argument.
static uint32_t *match_fields(Checker *checker, Global *global, const AstExpr *call) {
    const AstDecl *decl = global->decl;
    if (!check_names_come_last(checker, &call->args))
        return NULL;
    const uint32_t count = decl->fields.count, absent = UINT32_MAX;
    uint32_t *positions =
        memset(NEW_ARRAY(checker->session, uint32_t, count), 0xFF, count * sizeof absent);
    for (uint32_t i = 0; i < call->args.count; i++) {
        const AstArg *arg = &call->args.items[i];
        const uint32_t field = arg->name.text ? field_position(checker, global, arg->name.text) : i;
        if (field >= count) {
            report_stray_field(checker, decl, arg);
            return NULL;
        }
        if (positions[field] != absent) {
            check_error(checker, arg->span, "the field `%s` is given twice",
                        decl->fields.items[field].name.text);
            return NULL;
        }
        positions[field] = i;
    }
    for (uint32_t i = 0; i < count; i++) {
        if (positions[i] == absent) {
            check_error(checker, call->span, "`%s` needs a value for its field `%s`",
                        decl->name.text, decl->fields.items[i].name.text);
            return NULL;
        }
    }
    return positions;
}

// Fields that are named out of order are still evaluated as written, by way of a function.
static IrExpr *construct_in_order(Checker *checker, IrExpr *value, const uint32_t *positions) {
    const uint32_t count = value->operand_count;
    IrExpr *call = ir_new_expr(checker->session, IR_CALL, value->type, value->span, count);
    for (uint32_t i = 0; i < count; i++)
        call->operands[positions[i]] = value->operands[i];
    call->callee = check_make_function(checker, "make", value->type, call->operands, count);
    for (uint32_t i = 0; i < count; i++) {
        IrVar *parameter = call->callee->parameters.items[positions[i]];
        parameter->name = value->type->fields[i].name;
        value->operands[i] = ir_variable(checker->session, parameter, value->span);
    }
    check_give_result(checker, call->callee, value);
    return call;
}

static IrExpr *construct_struct(Checker *checker, const Type *type, const uint32_t *positions,
                                const Value *values, Span span) {
    if (!type || !positions)
        return NULL;
    IrExpr *value = ir_new_expr(checker->session, IR_CONSTRUCT, type, span, type->count);
    bool are_known = true, are_in_order = true;
    for (uint32_t i = 0; i < type->count; i++) {
        value->operands[i] = check_coerce(checker, values[positions[i]], type->fields[i].type);
        are_known &= value->operands[i] != NULL;
        are_in_order &= positions[i] == i;
    }
    if (!are_known)
        return NULL;
    if (!are_in_order && effects_of_expr(value) & EFFECTS_ORDERED)
        return construct_in_order(checker, value, positions);
    return check_fold(checker, value);
}

static bool is_own_value(const Type *type, const AstExpr *call, const Value *values) {
    return call->args.count == 1 && !call->args.items[0].name.text &&
           values[0].kind == VALUE_TYPED && values[0].expr->type == type;
}

Value check_construct(Checker *checker, const Type *type, const AstExpr *call, Value *values) {
    const uint32_t count = call->args.count;
    const Span span = call->span;
    if (is_own_value(type, call, values))
        return typed(values[0].expr, span);
    if (type->kind == TYPE_STRUCT) {
        const uint32_t *positions =
            match_fields(checker, check_record_of(checker, type)->global, call);
        return typed(construct_struct(checker, type, positions, values, span), span);
    }
    const char *name = name_of(checker, type);
    if (!check_positional(checker, &call->args, name))
        return poison(span);
    if (type->kind == TYPE_VECTOR && count != 1)
        return typed(construct_vector(checker, type, values, count, span), span);
    if (!check_arity(checker, name, count, 1, span))
        return poison(span);
    if (type->kind == TYPE_ARRAY)
        return typed(check_filled(checker, values[0], type), span);
    return typed(convert(checker, type, values[0]), span);
}

Value check_construct_generic(Checker *checker, const Callable *callable, const AstExpr *call,
                              Value *values) {
    Global *global = callable->global;
    const AstParameterList *fields = &global->decl->fields;
    const uint32_t *positions = match_fields(checker, global, call);
    if (!positions)
        return poison(call->span);
    Value *by_field = NEW_ARRAY(checker->session, Value, fields->count);
    for (uint32_t i = 0; i < fields->count; i++)
        by_field[i] = values[positions[i]];
    Argument *arguments = check_given_arguments(checker, callable);
    if (!check_infer(checker, global, fields, by_field, arguments) ||
        !check_complete(checker, global, arguments, call->span))
        return poison(call->span);
    const Type *type = check_struct(checker, global, arguments, call->span);
    return typed(construct_struct(checker, type, positions, values, call->span), call->span);
}

// An untyped operand takes the size that it must have.
static const Type *bitcast_context(Value value, uint64_t size) {
    if (check_needs_float(value))
        return type_scalar(size == sizeof(double) ? TYPE_F64 : TYPE_F32);
    const bool is_negative = value.kind == VALUE_INTEGER && exact_is_negative(value.integer);
    const TypeKind first = is_negative ? TYPE_I8 : TYPE_U8;
    for (TypeKind kind = first; kind <= first + TYPE_I64 - TYPE_I8; kind++)
        if (type_scalar(kind)->size == size)
            return type_scalar(kind);
    return type_scalar(TYPE_I32);
}

Value check_bitcast(Checker *checker, const Type *type, Value value, Span span) {
    IrExpr *expr = is_untyped(value) && check_lanes(value) == 1
                       ? check_coerce(checker, value, bitcast_context(value, type->size))
                       : check_settle_data(checker, value);
    if (!expr || expr->type == type)
        return typed(expr, span);
    if (expr->type->size != type->size)
        return check_fail(
            checker, span,
            "`bitcast` needs equal sizes, but `%s` has %" PRIu64 " bytes and `%s` has %" PRIu64,
            name_of(checker, expr->type), expr->type->size, name_of(checker, type), type->size);
    // The library passes values of any type through atomics, and never looks at their padding.
    if (check_is_padded(checker, expr->type) && !span.source->is_library)
        return check_fail(checker, span, "`%s` has padding, whose bits `bitcast` cannot know",
                          name_of(checker, expr->type));
    return typed(
        check_fold(checker, ir_node(checker->session, IR_BITCAST, type, span, expr, NULL, NULL)),
        span);
}
