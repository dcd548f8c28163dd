// Calls of declared functions and kernels: who may call what, and with which arguments.
#include "check/checker.h"

#include <inttypes.h>
#include <string.h>

static bool may_call(Checker *checker, const AstDecl *decl, Span span) {
    if (decl->kind == AST_DECL_FN || is_inside(checker, FUNCTION_HOST))
        return true;
    const char *hint = is_inside(checker, FUNCTION_PLAIN)
                           ? "; declare the caller `host fn`"
                           : "; in a kernel, write a loop or call a plain `fn`";
    check_error(checker, span, "only a host function or a test can %s `%s`%s",
                decl->kind == AST_DECL_KERNEL ? "launch the kernel" : "call the host function",
                decl->name.text, hint);
    return false;
}

static uint8_t *argument_spaces(Checker *checker, const AstDecl *decl, const Value *values) {
    uint8_t *spaces = NEW_ARRAY(checker->session, uint8_t, decl->parameters.count);
    for (uint32_t i = 0; i < decl->parameters.count; i++) {
        if (decl->parameters.items[i].mode == AST_MODE_VALUE || values[i].kind == VALUE_POISON)
            spaces[i] = SPACE_DEVICE;
        else if (values[i].kind == VALUE_TYPED)
            spaces[i] = (uint8_t)check_space_of(values[i].expr);
        else
            spaces[i] = SPACE_CONSTANT;
    }
    return spaces;
}

static bool space_is_allowed(Checker *checker, const IrFunction *callee, const IrVar *parameter,
                             const IrExpr *view, Span span) {
    const bool on_device = view->type->space == SPACE_DEVICE;
    const bool is_kernel = callee->kind >= FUNCTION_MAP_KERNEL;
    if (callee->kind == FUNCTION_PLAIN && on_device && is_inside(checker, FUNCTION_HOST))
        check_error(checker, span,
                    "`%s` is device memory, which the host cannot pass to the plain function `%s`; "
                    "make that a `host fn` or a kernel",
                    text_of(checker, span), callee->name);
    else if (is_kernel && !on_device && parameter->mode != MODE_IN)
        check_error(checker, span,
                    "the kernel `%s` writes `%s`, so it cannot be given a host variable; declare "
                    "a `buffer`",
                    callee->name, parameter->name);
    else
        return true;
    return false;
}

static IrExpr *convert_argument(Checker *checker, const IrFunction *callee, const IrVar *parameter,
                                Value value) {
    if (!parameter)
        return NULL;
    if (parameter->mode == MODE_VALUE)
        return check_coerce(checker, value, parameter->type);
    IrExpr *view = check_view_argument(checker, value, parameter->type, parameter->has_leading_axes,
                                       parameter->name);
    if (!view ||
        (parameter->mode != MODE_IN && !check_writable(checker, view, value.span, "write to")))
        return NULL;
    return space_is_allowed(checker, callee, parameter, view, value.span) ? view : NULL;
}

// The length that constants fix for a dimension of a parameter. `bound` has one more than each
// size's value, by id, or 0.
static int64_t needed_length(const IrExpr *dimension, int64_t given, int64_t *bound) {
    if (is_constant(dimension))
        return (int64_t)dimension->bits;
    if (!dimension || dimension->kind != IR_VARIABLE || dimension->var->kind != VAR_SIZE)
        return given;
    if (!bound[dimension->var->id] && given < INT64_MAX)
        bound[dimension->var->id] = given + 1;
    return bound[dimension->var->id] ? bound[dimension->var->id] - 1 : given;
}

// What constants do not settle is checked when the call runs.
static bool shapes_may_match(Checker *checker, const IrFunction *callee, IrExpr *const *arguments) {
    // Sizes and parameters are the first variables of their function.
    int64_t *bound =
        NEW_ARRAY(checker->session, int64_t, callee->sizes.count + callee->parameters.count);
    for (uint32_t i = 0; i < callee->parameters.count && !checker->context->expects_fault; i++) {
        const IrVar *parameter = callee->parameters.items[i];
        for (uint32_t d = 0; parameter->mode != MODE_VALUE && d < parameter->type->count; d++) {
            const int64_t given = check_static_length(checker, arguments[i], d);
            const int64_t needed =
                given == LENGTH_UNKNOWN ? given : needed_length(parameter->dims[d], given, bound);
            if (given == needed)
                continue;
            check_error(checker, arguments[i]->span,
                        "`%s` has length %" PRId64 ", but `%s` of `%s` needs %" PRId64,
                        text_of(checker, arguments[i]->span), given, parameter->name, callee->name,
                        needed);
            return false;
        }
    }
    return true;
}

// A kernel or a host function packs what does not suit it, and a plain function cannot.
static bool demands_are_met(Checker *checker, const IrFunction *callee, IrExpr *const *arguments) {
    bool are_met = true;
    for (uint32_t i = 0; callee->kind == FUNCTION_PLAIN && i < callee->parameters.count; i++) {
        const IrVar *parameter = callee->parameters.items[i];
        if (parameter->demand)
            are_met &= check_demand(
                checker, arguments[i], parameter->demand,
                session_format(checker->session, "`%s` of `%s`", parameter->name, callee->name));
    }
    return are_met;
}

static IrExpr **convert_arguments(Checker *checker, IrFunction *callee, const Value *values) {
    IrExpr **arguments = NEW_ARRAY(checker->session, IrExpr *, callee->parameters.count);
    bool are_known = true;
    for (uint32_t i = 0; i < callee->parameters.count; i++) {
        arguments[i] = convert_argument(checker, callee, callee->parameters.items[i], values[i]);
        are_known &= arguments[i] != NULL;
    }
    const bool suit = are_known && check_leading_axes(checker, callee, arguments) &&
                      demands_are_met(checker, callee, arguments) &&
                      shapes_may_match(checker, callee, arguments);
    return suit ? arguments : NULL;
}

// What the callee needs, its caller needs too.
static bool inherit_needs(Checker *checker, const Instance *callee, const Global *global,
                          Span span) {
    const Needs *needs = &callee->needs;
    const char *name = callee->function.name;
    checker->context->uses_target |= callee->progress.uses_target;
    if (needs->group.source && checker->context->in_constant) {
        check_error(checker, span,
                    "`%s` needs a group, so it cannot be called in a constant or a signature",
                    name);
        return false;
    }
    if (needs->group.source && !check_in_group(checker, name, span, needs->group))
        return false;
    Instance *caller = checker->context->instance;
    if (!caller)
        return true;
    caller->is_provisional |= callee->is_provisional;
    caller->needs.group_size |= needs->group_size;
    if (!global->home->is_prelude && needs->call_depth >= caller->needs.call_depth)
        caller->needs.call_depth = needs->call_depth + 1;
    if (needs->call_depth < MAX_CALL_DEPTH)
        return true;
    check_error(checker, span, "calls are nested past the limit of %d, at `%s`", MAX_CALL_DEPTH,
                name);
    session_stop(checker->session);
}

static Value call_function(Checker *checker, Global *global, const Argument *generics,
                           const Value *values, Span span) {
    const bool is_prelude = global->home->is_prelude;
    const InstanceKey key = {
        .global = global,
        .arguments = generics,
        .spaces = argument_spaces(checker, global->decl, values),
        .on_host = !is_prelude && (checker->context->on_host || checker->context->in_constant),
        .guesses_caller = checker->context->guesses_caller || checker->context->is_incomplete,
        .group_size = checker->context->instance ? checker->context->instance->group_size : 0,
        .site = span};
    Instance *instance = check_instance(checker, &key);
    if (!instance)
        return poison(span);
    IrFunction *callee = &instance->function;
    IrExpr **arguments = convert_arguments(checker, callee, values);
    const bool is_incomplete = instance->progress.is_incomplete;
    checker->context->is_incomplete |= is_incomplete;
    if (!inherit_needs(checker, instance, global, span) || !arguments || !callee->result ||
        (is_incomplete && checker->context->in_constant))
        return poison(span);
    IrExpr *call = ir_new_expr(checker->session, IR_CALL, callee->result, span, 0);
    call->callee = callee;
    call->operands = arguments;
    call->operand_count = callee->parameters.count;
    call->is_unchecked = checker->context->is_unchecked;
    if (callee->result->kind == TYPE_VOID)
        return statement_value(check_evaluate_stmt(checker, call), span);
    return typed(call, span);
}

static bool has_run_time_argument(const AstDecl *decl, const Argument *generics) {
    for (uint32_t i = 0; i < decl->generics.count; i++)
        if (generics[i].kind == ARGUMENT_RUN_TIME)
            return true;
    return false;
}

static bool has_parameter_types(const IrFunction *kernel) {
    for (uint32_t i = 0; i < kernel->parameters.count; i++)
        if (!kernel->parameters.items[i])
            return false;
    return true;
}

static Value call_kernel(Checker *checker, const PendingLaunch *launch, const Argument *generics,
                         const Value *values) {
    const Span span = launch->site;
    const InstanceKey key = {.global = launch->global, .arguments = generics, .site = span};
    const bool is_pending = has_run_time_argument(launch->global->decl, generics);
    const uint32_t errors_before = checker->session->diagnostics.error_count;
    Instance *instance =
        is_pending ? check_sketch(checker, &key, false) : check_instance(checker, &key);
    if (!instance || (is_pending && checker->session->diagnostics.error_count != errors_before))
        return poison(span);
    IrFunction *kernel = &instance->function;
    if (is_pending && (checker->has_target || !instance->progress.uses_target) &&
        !has_parameter_types(kernel))
        return check_fail(checker, span,
                          "the types of the parameters of `%s` cannot depend on a compile-time "
                          "argument that is known only at run time",
                          kernel->name);
    checker->context->is_incomplete |= !is_pending && instance->progress.is_incomplete;
    IrExpr **arguments = convert_arguments(checker, kernel, values);
    if (!arguments)
        return poison(span);
    const PendingLaunch *pending = is_pending ? launch : NULL;
    return statement_value(check_launch(checker, kernel, pending, arguments, span), span);
}

Value check_call_values(Checker *checker, const Callable *callable, Value *values, Span span) {
    Global *global = callable->global;
    const AstDecl *decl = global->decl;
    Argument *inferred = check_given_arguments(checker, callable);
    if (!may_call(checker, decl, span) ||
        !check_infer(checker, global, &decl->parameters, values, inferred))
        return poison(span);
    Argument *generics =
        session_copy(checker->session, inferred, decl->generics.count * sizeof *inferred);
    if (!check_complete(checker, global, generics, span))
        return poison(span);
    if (decl->kind == AST_DECL_KERNEL)
        return call_kernel(checker, &(PendingLaunch){global, inferred, span, NULL}, generics,
                           values);
    return call_function(checker, global, generics, values, span);
}

Value check_call_with(Checker *checker, const Callable *callable, Value *values, uint32_t count,
                      Span span) {
    if (!callable->global)
        return check_builtin_values(checker, callable, values, count, span);
    const AstDecl *decl = callable->global->decl;
    if (decl->kind != AST_DECL_FN)
        return check_fail(checker, span, "`%s` is not a plain `fn`", decl->name.text);
    return check_arity(checker, decl->name.text, count, decl->parameters.count, span)
               ? check_call_values(checker, callable, values, span)
               : poison(span);
}

// An argument may be labelled, but keeps its place, so that the order of evaluation is plain.
static bool matches_parameters(Checker *checker, const AstDecl *decl, const AstExpr *call) {
    if (!check_arity(checker, decl->name.text, call->args.count, decl->parameters.count,
                     call->span))
        return false;
    for (uint32_t i = 0; i < call->args.count; i++) {
        const AstName label = call->args.items[i].name;
        const char *name = decl->parameters.items[i].name.text;
        if (label.text && strcmp(label.text, name) != 0) {
            check_error(checker, label.span,
                        "arguments go by position, and this one is `%s`, not `%s`", name,
                        label.text);
            return false;
        }
    }
    return true;
}

static Value check_unknown_call(Checker *checker, Value callee, const AstExpr *call) {
    // An unknown name such as `printf` may have been meant to take a string.
    for (uint32_t i = 0; i < call->args.count; i++)
        if (call->args.items[i].value->kind != AST_STRING)
            check_expr(checker, call->args.items[i].value);
    if (callee.kind == VALUE_POISON)
        return callee;
    const bool hides =
        call->base->kind == AST_NAME && map_get_string(&checker->builtins, call->base->name);
    return check_fail(checker, callee.span, "`%s` is %s, which cannot be called%s",
                      text_of(checker, callee.span), check_describe(checker, callee),
                      hides ? "; it hides the built-in of that name" : "");
}

static Value call_value(Checker *checker, Value callee, const AstExpr *call) {
    if (callee.kind == VALUE_CALLABLE && !callee.callable->global)
        return check_builtin_call(checker, callee.callable, call);
    checker->context->in_dimension = false;
    if (callee.kind != VALUE_CALLABLE && callee.kind != VALUE_TYPE)
        return check_unknown_call(checker, callee, call);
    Value *values = check_arguments(checker, &call->args);
    if (callee.kind == VALUE_TYPE)
        return check_construct(checker, callee.type, call, values);
    const AstDecl *decl = callee.callable->global->decl;
    if (decl->kind == AST_DECL_STRUCT)
        return check_construct_generic(checker, callee.callable, call, values);
    if (!matches_parameters(checker, decl, call))
        return poison(call->span);
    return check_call_values(checker, callee.callable, values, call->span);
}

Value check_call(Checker *checker, const AstExpr *call) {
    const bool was_dimension = checker->context->in_dimension;
    const Value value = call_value(checker, check_expr(checker, call->base), call);
    checker->context->in_dimension = was_dimension;
    if (value.kind == VALUE_TYPED && ir_is_place(value.expr))
        map_put_address(checker->session, &checker->copies, value.expr, value.expr);
    return value;
}
