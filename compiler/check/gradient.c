// `@differentiable`, `@backward` and `no_gradient`, and what differentiation needs of the checker.
#include "check/checker.h"
#include "differentiate/differentiate.h"
#include "syntax/backward.h"

#include <string.h>

static int parameter_named(const AstDecl *decl, const char *name) {
    for (uint32_t i = 0; i < decl->parameters.count; i++)
        if (strcmp(decl->parameters.items[i].name.text, name) == 0)
            return (int)i;
    return -1;
}

static void check_differentiable(Checker *checker, const AstDecl *decl,
                                 const AstAttribute *attribute) {
    EACH_ITEM (arg, attribute->args) {
        const AstExpr *name = arg->value;
        if (name->kind != AST_NAME)
            continue;
        const int at = parameter_named(decl, name->name);
        const IrVar *var = at < 0 ? NULL : current_function(checker)->parameters.items[at];
        if (at < 0 || decl->parameters.items[at].mode == AST_MODE_OUT)
            check_error(checker, name->span, "`%s` is not one of the inputs of `%s`", name->name,
                        decl->name.text);
        else if (var && !type_holds_floats(var->type))
            check_error(checker, name->span, "`%s` holds no float, so it has no gradient",
                        name->name);
    }
    if (decl->threads.count && !ast_attribute_named(decl, "backward"))
        check_error(checker, attribute->span, "`%s` is a group kernel, and so needs `@backward`",
                    decl->name.text);
}

// NULL if the attribute is malformed, or names nothing.
static Global *written_rule(Checker *checker, const Global *primal) {
    const AstAttribute *attribute = ast_attribute_named(primal->decl, "backward");
    const AstExpr *name = attribute->args.count ? attribute->args.items[0].value : NULL;
    return name && name->kind == AST_NAME ? check_find_global(checker, primal->home, name->name)
                                          : NULL;
}

// The mode in which a rule takes a parameter of that name, or -1 if it can take none.
static int mode_in_rule(const AstDecl *primal, const char *name) {
    static const AstMode of_gradient[] = {[AST_MODE_VALUE] = AST_MODE_OUT,
                                          [AST_MODE_IN] = AST_MODE_OUT,
                                          [AST_MODE_OUT] = AST_MODE_IN,
                                          [AST_MODE_INOUT] = AST_MODE_INOUT};
    if (parameter_named(primal, name) >= 0 ||
        (primal->type && (strcmp(name, "result") == 0 || strcmp(name, "d_result") == 0)))
        return AST_MODE_IN;
    const int at = strncmp(name, "d_", 2) == 0 ? parameter_named(primal, name + 2) : -1;
    return at < 0 ? -1 : (int)of_gradient[primal->parameters.items[at].mode];
}

static void check_written_rule(Checker *checker, const Global *primal,
                               const AstAttribute *attribute) {
    const AstDecl *decl = primal->decl;
    const Global *rule = written_rule(checker, primal);
    const AstDeclKind kind = rule ? rule->decl->kind : AST_DECL_CONST;
    const bool is_plain = decl->kind == AST_DECL_FN;
    if (!rule ||
        (is_plain ? kind != AST_DECL_FN : kind != AST_DECL_KERNEL && kind != AST_DECL_HOST_FN) ||
        rule->decl->type) {
        check_error(checker, attribute->span,
                    "the rule for `%s` must be a %s of this file, with no result", decl->name.text,
                    is_plain ? "`fn`" : "kernel or a host function");
        return;
    }
    EACH_ITEM (parameter, rule->decl->parameters) {
        const int mode = mode_in_rule(decl, parameter->name.text);
        if (mode < 0)
            check_error(checker, parameter->name.span,
                        "a rule's parameters are named for those of `%s`, as `x` or `d_x`, but "
                        "this one is `%s`",
                        decl->name.text, parameter->name.text);
        else if ((mode == AST_MODE_IN) != (parameter->mode <= AST_MODE_IN))
            check_error(checker, parameter->span, "the rule for `%s` must take `%s` as `%s`",
                        decl->name.text, parameter->name.text,
                        mode == AST_MODE_IN    ? "in"
                        : mode == AST_MODE_OUT ? "out"
                                               : "inout");
    }
    if (decl->type && parameter_named(rule->decl, "d_result") < 0)
        check_error(checker, attribute->span, "`%s` must take `d_result`", rule->decl->name.text);
}

void check_gradient_attributes(Checker *checker, const InstanceKey *key) {
    const AstDecl *decl = key->global->decl;
    const AstAttribute *differentiable = ast_attribute_named(decl, "differentiable");
    const AstAttribute *backward = ast_attribute_named(decl, "backward");
    IrFunction *function = current_function(checker);
    function->origin = session_copy(checker->session, key, sizeof *key);
    function->gradient = backward       ? GRADIENT_WRITTEN
                         : decl->primal ? GRADIENT_OF_GRADIENT
                                        : GRADIENT_DERIVED;
    if (differentiable)
        check_differentiable(checker, decl, differentiable);
    if (backward && !key->global->home->is_prelude)
        check_written_rule(checker, key->global, backward);
}

Value check_no_gradient(Checker *checker, Value value, Span span) {
    if (is_untyped(value))
        return value;
    IrExpr *held = check_settle_data(checker, value);
    if (!held || is_constant(held))
        return typed(held, span);
    IrFunction *function = check_make_function(checker, "no_gradient", held->type, &held, 1);
    function->gradient = GRADIENT_NONE;
    check_give_result(checker, function,
                      ir_variable(checker->session, function->parameters.items[0], span));
    IrExpr *call = ir_node(checker->session, IR_CALL, held->type, span, held, NULL, NULL);
    call->callee = function;
    return typed(call, span);
}

static Global *rule_of_launch(Checker *checker, Global *kernel, const bool *is_varied) {
    Text key = check_key(checker, kernel, NULL, 0);
    text_append(&key, (const char *)is_varied, kernel->decl->parameters.count);
    Global *rule = map_get(&checker->derived_rules, key.data, key.length);
    if (!rule) {
        rule = check_global_of(
            checker, kernel->home,
            backward_of_launch(checker->session, kernel->home->module, kernel->decl, is_varied));
        map_put(checker->session, &checker->derived_rules, key.data, key.length, rule);
    }
    return rule;
}

// The rule takes the callee's compile-time arguments by name.
static const GradientRule *find_rule(void *context, const IrFunction *callee,
                                     const bool *is_varied) {
    Checker *checker = context;
    const InstanceKey *key = callee->origin;
    const AstDecl *decl = key->global->decl;
    const bool is_derived = callee->gradient != GRADIENT_WRITTEN;
    if (is_derived && (decl->kind != AST_DECL_KERNEL || decl->threads.count))
        return NULL;
    Global *global = is_derived ? rule_of_launch(checker, key->global, is_varied)
                                : written_rule(checker, key->global);
    Callable *callable = session_copy(checker->session, &global->callable, sizeof *callable);
    Argument *arguments = check_given_arguments(checker, callable);
    for (uint32_t i = 0; i < global->decl->generics.count; i++) {
        const int at = check_generic_named(decl, global->decl->generics.items[i].name.text);
        if (at >= 0)
            arguments[i] = key->arguments[at];
    }
    callable->arguments = arguments;
    const AstParameterList parameters = global->decl->parameters;
    GradientRule *rule = NEW(checker->session, GradientRule);
    *rule = (GradientRule){global->decl->name.text,
                           NEW_ARRAY(checker->session, const char *, parameters.count),
                           parameters.count, is_derived, callable};
    for (uint32_t i = 0; i < parameters.count; i++)
        rule->parameters[i] = parameters.items[i].name.text;
    return rule;
}

static IrStmt *call_with_arguments(Checker *checker, const Callable *callable, IrExpr **arguments,
                                   Span span) {
    const uint32_t count = callable->global->decl->parameters.count;
    Value *values = NEW_ARRAY(checker->session, Value, count);
    for (uint32_t i = 0; i < count; i++)
        values[i] = typed(arguments[i], span);
    const Value result = check_call_values(checker, callable, values, span);
    if (result.kind == VALUE_POISON || checker->context->is_incomplete)
        return NULL;
    return result.kind == VALUE_STATEMENT ? result.stmt : check_evaluate_stmt(checker, result.expr);
}

static IrStmt *call_found_rule(void *checker, const GradientRule *rule, IrExpr **arguments,
                               Span span) {
    return call_with_arguments(checker, rule->handle, arguments, span);
}

static IrStmt *call_named_helper(void *context, const char *name, IrExpr **arguments, Span span) {
    Checker *checker = context;
    const Global *helper = check_find_global(checker, &checker->prelude, name);
    return call_with_arguments(checker, &helper->callable, arguments, span);
}

static IrExpr *call_math_function(void *checker, Operation operation, IrExpr **operands,
                                  Span span) {
    return check_math_call(checker, operation, operands, span);
}

// A host function with the same signature, which only calls the one that has a rule.
static const IrFunction *caller_of(Checker *checker, IrFunction *callee) {
    const Span span = callee->span;
    const uint32_t count = callee->parameters.count;
    IrFunction *caller = session_copy(checker->session, callee, sizeof *callee);
    IrExpr *call = ir_new_expr(checker->session, IR_CALL, callee->result, span, count);
    call->callee = callee;
    for (uint32_t i = 0; i < count; i++)
        call->operands[i] = ir_variable(checker->session, callee->parameters.items[i], span);
    caller->body =
        callee->kind != FUNCTION_HOST
            ? check_launch(checker, callee, NULL, call->operands, span)
            : check_new_stmt(checker, callee->result->kind == TYPE_VOID ? IR_EVALUATE : IR_RETURN,
                             span, call);
    return caller;
}

// NULL if it has an error, or needs a target.
static const IrFunction *primal_of(Checker *checker, const InstanceKey *backward) {
    InstanceKey key = *backward;
    key.global = check_global_of(checker, key.global->home, key.global->decl->primal);
    key.spaces = NULL;
    key.site = (Span){0};
    Instance *instance = check_instance(checker, &key);
    if (!instance || instance->progress.is_incomplete)
        return NULL;
    checker->context->uses_target |= instance->progress.uses_target;
    if (instance->function.gradient == GRADIENT_WRITTEN)
        return caller_of(checker, &instance->function);
    if (instance->function.kind == FUNCTION_HOST)
        return &instance->function;
    key.is_as_written = true;
    return &check_instance(checker, &key)->function;
}

void check_derived_body(Checker *checker, const InstanceKey *key) {
    const GradientServices services = {find_rule, call_found_rule, call_math_function,
                                       call_named_helper, checker};
    Context *context = checker->context;
    const IrFunction *primal = context->is_incomplete ? NULL : primal_of(checker, key);
    context->is_incomplete |=
        !primal || !differentiate(checker->session, primal, current_function(checker), &services,
                                  context->is_unchecked);
}
