// What stands before a function's body: sizes, parameters, geometry and `requires`.
#include "analysis/effects.h"
#include "check/checker.h"

#include <inttypes.h>

enum { MAX_GROUP_AXES = 3 };

ViewSyntax check_parameter_syntax(Checker *checker, const Global *owner,
                                  const AstParameter *parameter) {
    if (parameter->mode == AST_MODE_VALUE)
        return (ViewSyntax){.element = parameter->type};
    return check_split_view(checker, owner, parameter->type);
}

static void declare_size(Checker *checker, const AstExpr *name) {
    const Global *global = check_find_global(checker, checker->context->home, name->name);
    if (global && global->decl->kind == AST_DECL_CONST) {
        Diagnostic *error = check_error(
            checker, name->span,
            "`%s` would bind a size, but is also a constant; rename one of them", name->name);
        report_note(checker->session, error, global->decl->name.span,
                    "the constant is declared here");
    }
    IrVar *size = check_bind_variable(checker, (AstName){name->name, name->span}, NULL, VAR_SIZE,
                                      type_scalar(TYPE_I64));
    PUSH(checker->session, current_function(checker)->sizes, size);
}

// A name that nothing declares was meant to be a size. It is bound to poison, so that it is
// reported once.
static void refuse_unbound(Checker *checker, const AstExpr *expr, const Map *parameters) {
    if (expr->kind == AST_BINARY) {
        refuse_unbound(checker, expr->left, parameters);
        refuse_unbound(checker, expr->right, parameters);
    }
    if (expr->kind != AST_NAME || map_get_string(parameters, expr->name) ||
        check_is_declared(checker, expr->name))
        return;
    check_unknown_name(
        checker, expr->name, expr->span,
        check_looks_like_size(expr)
            ? "; a size must stand alone as some dimension, or be an integer parameter"
            : "; the name of a size starts with a lower-case letter");
    check_bind_value(checker, (AstName){expr->name, expr->span}, NULL, poison(expr->span));
}

static void declare_sizes(Checker *checker, const Global *global) {
    const AstParameterList *parameters = &global->decl->parameters;
    Map names = {0};
    AstExprList dims = {0};
    for (uint32_t i = 0; i < parameters->count; i++) {
        AstParameter *parameter = &parameters->items[i];
        const ViewSyntax syntax = check_parameter_syntax(checker, global, parameter);
        map_put_string(checker->session, &names, parameter->name.text, parameter);
        for (uint32_t d = 0; d < syntax.rank; d++)
            PUSH(checker->session, dims, syntax.dims[d].value);
    }
    for (uint32_t i = 0; i < dims.count; i++) {
        const AstExpr *name = dims.items[i];
        if (check_looks_like_size(name) && !map_get_string(&names, name->name) &&
            !check_find_local(checker, name->name))
            declare_size(checker, name);
    }
    for (uint32_t i = 0; i < dims.count; i++)
        refuse_unbound(checker, dims.items[i], &names);
}

static const Type *parameter_type(Checker *checker, const Global *global,
                                  const AstParameter *parameter, Space space) {
    const ViewSyntax syntax = check_parameter_syntax(checker, global, parameter);
    const bool is_view = parameter->mode != AST_MODE_VALUE;
    const AstExpr *length = check_run_time_length(checker, syntax.element);
    if (!length)
        return is_view ? check_view_type(checker, syntax, space, parameter->mode == AST_MODE_IN)
                       : check_type(checker, parameter->type);
    if (is_view)
        check_error(checker, length->span,
                    "a view's dimensions all stand in its last brackets, as in `f32[m, n]`; `%s` "
                    "is not constant, so it cannot be the length of an element",
                    length->name);
    else
        check_error(checker, parameter->span,
                    "`%s` has a length known only at run time, so it must be a view: put `in`, "
                    "`out` or `inout` before it",
                    parameter->name.text);
    if (!check_find_local(checker, length->name))
        check_bind_value(checker, (AstName){length->name, length->span}, NULL,
                         poison(length->span));
    return NULL;
}

// The types come first, so that a parameter's name never hides one.
static void declare_parameters(Checker *checker, const InstanceKey *key) {
    static const Mode modes[] = {[AST_MODE_VALUE] = MODE_VALUE,
                                 [AST_MODE_IN] = MODE_IN,
                                 [AST_MODE_OUT] = MODE_OUT,
                                 [AST_MODE_INOUT] = MODE_INOUT};
    const AstDecl *decl = key->global->decl;
    const AstParameter *parameters = decl->parameters.items;
    IrFunction *function = current_function(checker);
    const Type **types = NEW_ARRAY(checker->session, const Type *, decl->parameters.count);
    for (uint32_t i = 0; i < decl->parameters.count; i++)
        types[i] = parameter_type(checker, key->global, &parameters[i],
                                  key->spaces ? key->spaces[i] : SPACE_DEVICE);
    function->result = decl->type ? check_type(checker, decl->type) : type_scalar(TYPE_VOID);
    checker->context->is_incomplete |= !function->result;
    for (uint32_t i = 0; i < decl->parameters.count; i++) {
        IrVar *var =
            check_bind_variable(checker, parameters[i].name, decl->primal ? NULL : "parameter",
                                VAR_PARAMETER, types[i]);
        PUSH(checker->session, function->parameters, var);
        if (var)
            var->mode = modes[parameters[i].mode];
        if (!var || var->mode == MODE_VALUE)
            continue;
        var->dims = NEW_ARRAY(checker->session, IrExpr *, var->type->count);
        var->has_leading_axes =
            check_parameter_syntax(checker, key->global, &parameters[i]).has_leading_axes;
        // Assembly takes only the address of a view.
        var->demand = check_ptx_attribute(decl) ? DEMAND_DENSE : DEMAND_NOTHING;
    }
}

typedef struct {
    bool only_integers; // and no calls
    const IrExpr *found;
} Offence;

static void find_offence(IrExpr *expr, void *context) {
    Offence *offence = context;
    bool offends = effects_of_node(expr) & (EFFECT_IN_GROUP | EFFECT_PRINTS | EFFECT_ON_HOST);
    if (expr->kind == IR_VARIABLE)
        offends = (expr->var->kind != VAR_SIZE && expr->var->kind != VAR_PARAMETER) ||
                  expr->var->mode != MODE_VALUE ||
                  (offence->only_integers && !type_is_integer(expr->type));
    if (!offence->found && (offends || (offence->only_integers && expr->kind == IR_CALL)))
        offence->found = expr;
}

// Computes what is constant, and holds the rest against what the host knows ahead of a launch.
static IrExpr *known_at_launch(Checker *checker, IrExpr *expr, const char *role,
                               bool only_integers) {
    if (!expr || is_constant(expr))
        return expr;
    if (!check_run_time_part(expr))
        return check_evaluate(checker, typed(expr, expr->span), role).expr;
    Offence offence = {.only_integers = only_integers};
    ir_walk_expr(expr, &(IrWalk){.expr = find_offence, .context = &offence});
    if (!offence.found)
        return expr;
    check_error(checker, offence.found->span,
                "%s is made of constants, sizes and %s parameters, so it cannot use `%s`", role,
                only_integers ? "integer" : "value", text_of(checker, offence.found->span));
    return NULL;
}

IrExpr *check_least_length(Checker *checker, IrExpr *length, int64_t least) {
    if (!is_constant(length) || (int64_t)length->bits >= least)
        return length;
    check_error(checker, length->span, "this dimension must be at least %" PRId64 ", not %" PRId64,
                least, (int64_t)length->bits);
    return NULL;
}

IrExpr *check_launch_dimension(Checker *checker, const AstExpr *expr, const char *role) {
    const bool was_constant = checker->context->in_constant;
    checker->context->in_constant = true;
    IrExpr *length = known_at_launch(checker, check_dimension(checker, expr), role, false);
    checker->context->in_constant = was_constant;
    return length;
}

static void check_dimensions(Checker *checker, const Global *global) {
    const AstDecl *decl = global->decl;
    for (uint32_t i = 0; i < decl->parameters.count; i++) {
        const AstParameter *parameter = &decl->parameters.items[i];
        IrVar *var = current_function(checker)->parameters.items[i];
        const ViewSyntax syntax = check_parameter_syntax(checker, global, parameter);
        for (uint32_t d = 0; d < syntax.rank; d++) {
            IrExpr *length = check_dimension(checker, syntax.dims[d].value);
            length = known_at_launch(checker, length, "a parameter's dimension", true);
            if (length && (length->kind != IR_VARIABLE || length->var->kind != VAR_SIZE) &&
                !check_no_leading_axes(checker, &syntax.dims[d]))
                length = NULL;
            if (var)
                var->dims[d] = check_least_length(checker, length, 0);
        }
    }
}

static void check_entry_signature(Checker *checker, const AstDecl *decl) {
    if (checker->context->uses_target)
        check_error(checker, decl->name.span,
                    "the signature of the entry `%s` cannot depend on the target's constants",
                    decl->name.text);
    const NameBinding *result = decl->type ? check_find_local(checker, "result") : NULL;
    if (result)
        check_error(checker, result->name.span,
                    "`result` names the value that `%s` returns, so nothing else in its signature "
                    "can have that name",
                    decl->name.text);
}

static IrAxis check_run_time_axis(Checker *checker, const AstAxis *axis) {
    const char *role = "a kernel's range";
    const Type *i64 = type_scalar(TYPE_I64);
    IrAxis result;
    result.start = axis->start ? check_launch_dimension(checker, axis->start, role)
                               : ir_zero(checker->session, i64, axis->end->span);
    result.end = check_launch_dimension(checker, axis->end, role);
    result.index = check_bind_variable(checker, axis->index, NULL, VAR_INDEX, i64);
    return result;
}

// Gives the number of threads along the axis, or 0 if that is not known.
static uint64_t check_thread_axis(Checker *checker, const AstAxis *axis) {
    const char *role = "a bound of `threads`";
    const Type *i32 = type_scalar(TYPE_I32);
    const Span span = axis->end->span;
    int64_t start = 0, end = 0;
    bool is_known = !axis->start || check_constant_integer(checker, axis->start, role, INT32_MIN,
                                                           INT32_MAX, &start);
    is_known &= check_constant_integer(checker, axis->end, role, INT32_MIN, INT32_MAX, &end);
    const IrAxis result = {check_bind_variable(checker, axis->index, NULL, VAR_INDEX, i32),
                           ir_scalar(checker->session, i32, (Bits)start, span),
                           ir_scalar(checker->session, i32, (Bits)end, span)};
    PUSH(checker->session, current_function(checker)->threads, result);
    if (is_known && end <= start)
        check_error(checker, span, "a group needs at least one thread");
    return is_known && end > start ? (uint64_t)(end - start) : 0;
}

static void check_threads(Checker *checker, const AstAxisList *threads) {
    uint64_t size = 1;
    for (uint32_t i = 0; i < threads->count; i++) {
        size *= check_thread_axis(checker, &threads->items[i]);
        size = size > INT32_MAX ? INT32_MAX : size;
    }
    if (checker->has_target && size > checker->target.max_threads)
        check_error(checker, threads->items[threads->count - 1].end->span,
                    "a group of %" PRIu64 " threads is more than `MAX_THREADS`, which is %u", size,
                    checker->target.max_threads);
    checker->context->instance->group_size = (uint32_t)size;
}

static void limit_axes(Checker *checker, const AstAxisList *axes, uint32_t limit,
                       const char *keyword) {
    if (axes->count > limit)
        check_error(checker, axes->items[limit].index.span, "`%s` is past its limit of %u indexes",
                    keyword, limit);
}

static void check_geometry(Checker *checker, const AstDecl *decl) {
    const bool has_groups = decl->threads.count > 0;
    limit_axes(checker, &decl->axes, has_groups ? MAX_GROUP_AXES : MAX_RANK,
               has_groups ? "groups" : "for");
    limit_axes(checker, &decl->threads, MAX_GROUP_AXES, "threads");
    for (uint32_t i = 0; i < decl->axes.count; i++) {
        const IrAxis axis = check_run_time_axis(checker, &decl->axes.items[i]);
        PUSH(checker->session, current_function(checker)->axes, axis);
    }
    if (has_groups)
        check_threads(checker, &decl->threads);
}

static void check_requirement(Checker *checker, const AstExpr *clause) {
    IrExpr *condition = check_condition(checker, check_expr(checker, clause));
    condition = known_at_launch(checker, condition, "a `requires` clause", false);
    if (condition && !is_constant(condition))
        PUSH(checker->session, current_function(checker)->requirements, condition);
    else if (condition && !condition->bits)
        check_error(checker, clause->span, "`%s` requires `%s`, which is false",
                    current_function(checker)->spelling, text_of(checker, clause->span));
}

void check_signature(Checker *checker, const InstanceKey *key) {
    const AstDecl *decl = key->global->decl;
    checker->context->in_constant = true;
    declare_sizes(checker, key->global);
    declare_parameters(checker, key);
    check_dimensions(checker, key->global);
    if (check_is_entry(checker, key->global))
        check_entry_signature(checker, decl);
    check_in_place(checker, decl);
    check_geometry(checker, decl);
    checker->context->has_geometry = true;
    for (uint32_t i = 0; i < decl->requirements.count; i++)
        check_requirement(checker, decl->requirements.items[i]);
    checker->context->in_constant = false;
}
