// Calls of built-ins: those on views, groups, warps and atomics, and the way to all the others.
#include "analysis/effects.h"
#include "check/checker.h"

#include <inttypes.h>

// No warp is wider, so a distance can be cut down to this and still leave the warp.
enum { MAX_WARP = 64 };

typedef struct {
    const Callable *callable;
    Operation operation;
    Value *values;
    uint32_t count;
    Span span;
} BuiltinCall;

bool check_in_group(Checker *checker, const char *name, Span span, Span reason) {
    if (is_inside(checker, FUNCTION_GROUP_KERNEL) || is_inside(checker, FUNCTION_PLAIN)) {
        if (!checker->context->instance->needs.group.source)
            checker->context->instance->needs.group = reason;
        return true;
    }
    const char *hint = !is_inside(checker, FUNCTION_MAP_KERNEL) ? ""
                       : current_function(checker)->is_tiled
                           ? "; give this kernel `threads`"
                           : "; give this kernel `groups` and `threads`";
    Diagnostic *error =
        check_error(checker, span, "`%s` works only in a group kernel%s", name, hint);
    if (reason.source != span.source || reason.start != span.start)
        report_note(checker->session, error, reason, "this needs a group");
    return false;
}

IrStmt *check_evaluate_stmt(Checker *checker, IrExpr *expr) {
    return check_new_stmt(checker, IR_EVALUATE, expr->span, expr);
}

static Value finish(Checker *checker, const BuiltinCall *call, const Type *type,
                    IrExpr *const *operands) {
    IrExpr *expr =
        type ? check_operation(checker, call->operation, type, call->span, operands) : NULL;
    if (expr && type->kind == TYPE_VOID)
        return statement_value(check_evaluate_stmt(checker, expr), call->span);
    return typed(expr, call->span);
}

static bool is_allowed_here(Checker *checker, const BuiltinCall *call) {
    const char *name = call->callable->spelling;
    const Span span = call->span;
    const bool lacks_fence =
        call->operation == OP_FENCE && checker->has_target && !checker->target.device_sync;
    if (operation_has(call->operation, TRAIT_IN_GROUP) &&
        !check_in_group(checker, name, span, span))
        return false;
    if (operation_has(call->operation, TRAIT_ON_HOST) && !is_inside(checker, FUNCTION_HOST))
        check_error(checker, span, "`%s` works only in a host function or a test", name);
    else if (operation_has(call->operation, TRAIT_ATOMIC) &&
             (checker->context->on_host || !checker->context->instance))
        check_fail_for_caller(checker, span, "`%s` works only on the device, not on the host",
                              name);
    else if (lacks_fence && checker->context->guesses_caller)
        checker->context->instance->is_provisional = true;
    else if (lacks_fence)
        check_fail_for_caller(
            checker, span,
            "`fence` needs `DEVICE_SYNC`, which this target lacks; put it under `const if "
            "DEVICE_SYNC`");
    else
        return true;
    return false;
}

// The second operand of a shuffle or a broadcast, as an i32 that means the same.
static IrExpr *source_lane(Checker *checker, const BuiltinCall *call) {
    const Type *i32 = type_scalar(TYPE_I32);
    const Value value = call->values[1];
    if (value.kind != VALUE_TYPED || !type_is_integer(value.expr->type) ||
        check_converts(value.expr->type, i32) || call->operation == OP_GROUP_BROADCAST)
        return check_coerce(checker, value, i32);
    if (call->operation == OP_SHUFFLE)
        return check_cast(checker, i32, value.expr);
    const Type *type = value.expr->type;
    const Bits least = type_is_signed_integer(type) ? (Bits)-MAX_WARP : 0;
    IrExpr *const operands[] = {value.expr, ir_scalar(checker->session, type, least, value.span),
                                ir_scalar(checker->session, type, MAX_WARP, value.span)};
    return check_cast(
        checker, i32,
        check_fold(checker, check_operation(checker, OP_CLAMP, type, value.span, operands)));
}

static Value check_exchange(Checker *checker, const BuiltinCall *call) {
    IrExpr *operands[] = {check_settle_data(checker, call->values[0]), NULL};
    if (call->count > 1)
        operands[1] = source_lane(checker, call);
    return finish(checker, call, operands[0] ? operands[0]->type : NULL, operands);
}

static Value check_reduction(Checker *checker, const BuiltinCall *call) {
    IrExpr *truths = check_settle_data(checker, call->values[0]);
    if (truths && truths->type->kind == TYPE_ARRAY)
        truths = check_all_or_any(checker, call->operation, truths, call->span).expr;
    if (!truths || !check_domain(checker, &call->callable->op, truths->type, call->values[0].span))
        return poison(call->span);
    if (truths->type->kind == TYPE_BOOL)
        return typed(truths, call->span);
    IrExpr *expr =
        check_operation(checker, call->operation, type_scalar(TYPE_BOOL), call->span, &truths);
    return typed(check_fold(checker, expr), call->span);
}

static IrExpr *atomic_place(Checker *checker, const BuiltinCall *call) {
    const char *name = call->callable->spelling;
    const Span span = call->values[0].span;
    IrExpr *place = check_settle_data(checker, call->values[0]);
    if (!place)
        return NULL;
    const Space space = check_space_of(place);
    const bool swaps = call->operation == OP_ATOMIC_CAS || call->operation == OP_ATOMIC_EXCHANGE;
    if (type_is_f8(type_lane(place->type)))
        check_error(checker, span, "`%s` does not work on 8-bit floats; keep totals in `f32`",
                    name);
    else if (swaps && place->type->kind == TYPE_VECTOR)
        check_error(checker, span,
                    "`%s` works on scalars, since only each lane of `%s` is atomic; keep its bits "
                    "in one integer",
                    name, place->type->name);
    else if ((space != SPACE_DEVICE && space != SPACE_SHARED) || check_is_copy(checker, place))
        check_fail_for_caller(checker, span, "`%s` needs a place in a buffer or in shared memory",
                              name);
    else if (check_domain(checker, &call->callable->op, place->type, span) &&
             (call->operation == OP_ATOMIC_LOAD || check_writable(checker, place, span, "change")))
        return place;
    return NULL;
}

static Value check_atomic(Checker *checker, const BuiltinCall *call) {
    IrExpr *operands[MAX_OPERANDS] = {atomic_place(checker, call)};
    if (!operands[0])
        return poison(call->span);
    const Type *type = operands[0]->type;
    for (uint32_t i = 1; i < call->count; i++)
        operands[i] = check_coerce(checker, call->values[i], type);
    const bool gives_nothing = call->operation == OP_ATOMIC_STORE;
    return finish(checker, call, gives_nothing ? type_scalar(TYPE_VOID) : type, operands);
}

static IrExpr *writable_view(Checker *checker, Value value) {
    IrExpr *view = check_any_view(checker, value);
    return view && check_writable(checker, view, value.span, "write to") ? view : NULL;
}

// The view and the index of a `load` or `store` of `length` elements.
static bool check_run(Checker *checker, const BuiltinCall *call, IrExpr **operands,
                      uint64_t length) {
    const IrExpr *view = operands[0];
    const IrExpr *index = operands[1] = check_integer(checker, call->values[1], "an index");
    if (!view || !index)
        return false;
    const Bits end = (is_constant(index) ? index->bits : 0) + length;
    return check_run_in_range(checker, view, 0, index,
                              ir_scalar(checker->session, index->type, end, call->span),
                              call->span);
}

static Value check_load(Checker *checker, const BuiltinCall *call) {
    if (!call->callable->arguments)
        return check_fail(checker, call->span, "`load` needs a count: `load[4](x, i)`");
    const uint64_t length = call->callable->arguments[0].bits;
    IrExpr *operands[2] = {check_any_view(checker, call->values[0])};
    if (!check_run(checker, call, operands, length))
        return poison(call->span);
    return finish(checker, call,
                  check_array_of(checker, operands[0]->type->element, length, call->span),
                  operands);
}

static Value check_store(Checker *checker, const BuiltinCall *call) {
    const Value array = call->values[2];
    const bool is_array = array.kind == VALUE_TYPED && array.expr->type->kind == TYPE_ARRAY;
    if (!is_array && array.kind != VALUE_LIST)
        return check_mismatch(checker, array, "an array");
    const uint64_t length = is_array ? array.expr->type->count : array.item_count;
    IrExpr *operands[3] = {writable_view(checker, call->values[0])};
    if (!check_run(checker, call, operands, length))
        return poison(call->span);
    operands[2] = check_coerce(
        checker, array, check_array_of(checker, operands[0]->type->element, length, array.span));
    return finish(checker, call, type_scalar(TYPE_VOID), operands);
}

static IrExpr *copy_source(Checker *checker, const BuiltinCall *call, const IrExpr *to) {
    IrExpr *from =
        check_view_argument(checker, call->values[1], to->type, false, text_of(checker, to->span));
    for (uint32_t i = 0; from && !checker->context->expects_fault && i < to->type->count; i++) {
        const int64_t wanted = check_static_length(checker, to, i),
                      given = check_static_length(checker, from, i);
        if (wanted != given && wanted != LENGTH_UNKNOWN && given != LENGTH_UNKNOWN) {
            check_error(checker, call->span,
                        "`copy` needs equal shapes, but the lengths are %" PRId64 " and %" PRId64,
                        wanted, given);
            return NULL;
        }
    }
    return from;
}

static Value check_fill_or_copy(Checker *checker, const BuiltinCall *call) {
    IrExpr *operands[2] = {writable_view(checker, call->values[0])};
    if (!operands[0])
        return poison(call->span);
    operands[1] = call->operation == OP_FILL
                      ? check_coerce(checker, call->values[1], operands[0]->type->element)
                      : copy_source(checker, call, operands[0]);
    return finish(checker, call, type_scalar(TYPE_VOID), operands);
}

static Value check_vote(Checker *checker, const BuiltinCall *call, TypeKind result) {
    IrExpr *truth = check_condition(checker, call->values[0]);
    return finish(checker, call, type_scalar(result), &truth);
}

static Value check_row(Checker *checker, const BuiltinCall *call) {
    if (!is_allowed_here(checker, call))
        return poison(call->span);
    switch (operation_info(call->operation)->signature) {
    case SIGNATURE_REDUCE: return check_reduction(checker, call);
    case SIGNATURE_BALLOT: return check_vote(checker, call, TYPE_U64);
    case SIGNATURE_IDENTITY:
    case SIGNATURE_EXCHANGE: return check_exchange(checker, call);
    case SIGNATURE_QUERY: return finish(checker, call, type_scalar(TYPE_I32), NULL);
    case SIGNATURE_ACTION: return finish(checker, call, type_scalar(TYPE_VOID), NULL);
    case SIGNATURE_ATOMIC:
    case SIGNATURE_ATOMIC_STORE: return check_atomic(checker, call);
    case SIGNATURE_LOAD: return check_load(checker, call);
    case SIGNATURE_STORE: return check_store(checker, call);
    case SIGNATURE_FILL:
    case SIGNATURE_COPY: return check_fill_or_copy(checker, call);
    default: return check_vote(checker, call, TYPE_BOOL);
    }
}

static Value check_len(Checker *checker, Value value, Span span) {
    IrExpr *expr = check_settle(checker, value);
    if (!expr)
        return poison(span);
    if (expr->type->kind == TYPE_VIEW)
        return typed(check_length(checker, expr, 0, span), span);
    if (expr->type->kind != TYPE_ARRAY)
        return check_mismatch(checker, value, "a view or an array");
    if (expr->kind == IR_VARIABLE || !(effects_of_expr(expr) & EFFECTS_ORDERED))
        return typed(ir_scalar(checker->session, type_scalar(TYPE_I64), expr->type->count, span),
                     span);
    IrExpr *view = check_any_view(checker, typed(expr, value.span));
    return typed(view ? check_length(checker, view, 0, span) : NULL, span);
}

static bool is_numeric(const Callable *callable) {
    if (callable->builtin != BUILTIN_OPERATION)
        return callable->builtin == BUILTIN_GEOMETRY;
    const OperationInfo *info = operation_info(callable->op.operation);
    return info->signature <= SIGNATURE_SELECT && !(info->traits & TRAIT_IN_GROUP);
}

// A run of a view of rank 1 is an operation of its own, unless a group is to share it out.
static bool is_transfer(Checker *checker, const BuiltinCall *call) {
    const Callable *callable = call->callable;
    if (callable->builtin != BUILTIN_OPERATION ||
        (call->operation != OP_LOAD && call->operation != OP_STORE))
        return callable->builtin >= BUILTIN_LOAD_PADDED;
    if (call->count != callable->op.operand_count)
        return true;
    const uint32_t rank = is_view(call->values[0]) ? call->values[0].expr->type->count
                                                   : check_shape_of(call->values[0]).rank;
    const bool is_tiled =
        is_inside(checker, FUNCTION_MAP_KERNEL) && current_function(checker)->is_tiled;
    return rank != 1 || is_tiled || check_shape_of(call->values[1]).rank ||
           check_given_shape(callable).rank > 1;
}

Value check_builtin_values(Checker *checker, const Callable *callable, Value *values,
                           uint32_t count, Span span) {
    const BuiltinCall *call = &(BuiltinCall){callable, callable->op.operation, values, count, span};
    if (is_transfer(checker, call))
        return check_transfer(checker, callable, values, count, span);
    if (callable->builtin >= BUILTIN_IOTA)
        return check_array_call(checker, callable, values, count, span);
    if (callable->builtin >= BUILTIN_FLAT || callable->builtin == BUILTIN_VEC)
        return check_fail(checker, span, "`%s` is not a function of values", callable->spelling);
    const uint32_t wanted = callable->op.name ? callable->op.operand_count : 1;
    if (!check_arity(checker, callable->spelling, call->count, wanted, call->span))
        return poison(call->span);
    if (is_numeric(callable))
        return check_operator(checker, &callable->op, call->values, call->span);
    switch (callable->builtin) {
    case BUILTIN_OPERATION: return check_row(checker, call);
    case BUILTIN_LEN: return check_len(checker, call->values[0], call->span);
    case BUILTIN_NO_GRADIENT: return check_no_gradient(checker, call->values[0], call->span);
    case BUILTIN_BITCAST:
        if (!callable->arguments)
            return check_fail(checker, call->span, "`bitcast` needs a type: `bitcast[u32](x)`");
        return check_bitcast(checker, callable->arguments[0].type, call->values[0], call->span);
    default: return check_type_query(checker, callable, call->values[0], call->span);
    }
}

Value check_builtin_call(Checker *checker, const Callable *callable, const AstExpr *call) {
    if (!check_positional(checker, &call->args, callable->spelling))
        return poison(call->span);
    // What depends on a width, such as `clz`, must see its operands as they are.
    checker->context->in_dimension &=
        callable->builtin == BUILTIN_OPERATION && exact_has(callable->op.operation);
    switch (callable->builtin) {
    case BUILTIN_ASSERT: return check_assert(checker, call);
    case BUILTIN_PRINT: return check_print(checker, call);
    case BUILTIN_FLAT:
    case BUILTIN_RESHAPE:
    case BUILTIN_TRANSPOSED:
    case BUILTIN_PERMUTED: return check_shape_call(checker, callable->builtin, call);
    case BUILTIN_VEC:
        return check_fail(checker, call->span,
                          "`vec` needs its type and lanes: `vec[f32, 3](...)`");
    default:
        return check_builtin_values(checker, callable, check_arguments(checker, &call->args),
                                    call->args.count, call->span);
    }
}
