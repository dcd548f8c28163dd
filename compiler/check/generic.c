// Compile-time arguments: given in brackets, completed by defaults, and bound to their names.
#include "check/checker.h"

#include <string.h>

// Types can double in length with each level of nesting, so long spellings are cut.
enum { MAX_SPELLING = 200 };

GenericKind check_generic_kind(const AstGeneric *generic) {
    static const char *const constraints[] = {"type", "number", "int", "float"};
    if (!generic->type)
        return GENERIC_FUNCTION;
    for (GenericKind kind = GENERIC_TYPE; kind <= GENERIC_FLOAT; kind++)
        if (generic->type->kind == AST_NAME && strcmp(generic->type->name, constraints[kind]) == 0)
            return kind;
    return GENERIC_VALUE;
}

int check_generic_named(const AstDecl *decl, const char *name) {
    for (uint32_t i = 0; i < decl->generics.count; i++)
        if (strcmp(decl->generics.items[i].name.text, name) == 0)
            return (int)i;
    return -1;
}

static Argument integer_argument(Exact value) {
    return (Argument){.kind = ARGUMENT_INTEGER,
                      .is_negative = exact_is_negative(value),
                      .bits = exact_convert(value, type_scalar(TYPE_U64))};
}

Argument check_scalar_argument(const Type *type, Bits bits) {
    if (type->kind == TYPE_BOOL)
        return (Argument){.kind = ARGUMENT_BOOL, .bits = bits != 0};
    return integer_argument(exact_from_scalar(type, bits));
}

static Exact exact_of(const Argument *argument) {
    return exact_from_bits(argument->bits, argument->is_negative);
}

static const char *argument_text(Checker *checker, const Argument *argument) {
    switch (argument->kind) {
    case ARGUMENT_TYPE: return name_of(checker, argument->type);
    case ARGUMENT_CALLABLE: return argument->callable->spelling;
    case ARGUMENT_INTEGER: return exact_text(checker->session, exact_of(argument));
    case ARGUMENT_BOOL: return argument->bits ? "true" : "false";
    default: return "_";
    }
}

static const char *spell(Checker *checker, const char *name, const Argument *arguments,
                         uint32_t count) {
    if (count == 0)
        return name;
    Text text = {.session = checker->session};
    text_put(&text, name);
    for (uint32_t i = 0; i < count; i++) {
        const char *argument = argument_text(checker, &arguments[i]);
        text_format(&text, "%s%s", i ? ", " : "[",
                    strlen(argument) > MAX_SPELLING ? "..." : argument);
    }
    text_put_char(&text, ']');
    return text.data;
}

const char *check_spelling(Checker *checker, const AstDecl *decl, const Argument *arguments) {
    return spell(checker, decl->name.text, arguments, decl->generics.count);
}

Text check_key(Checker *checker, const void *owner, const Argument *arguments, uint32_t count) {
    Text key = {.session = checker->session};
    text_append(&key, (const char *)&owner, sizeof owner);
    if (count)
        text_append(&key, (const char *)arguments, count * sizeof *arguments);
    return key;
}

Argument *check_given_arguments(Checker *checker, const Callable *callable) {
    const size_t size = callable->global->decl->generics.count * sizeof(Argument);
    return callable->arguments ? session_copy(checker->session, callable->arguments, size)
                               : session_allocate(checker->session, 1, size);
}

Argument *check_unknown_arguments(Checker *checker, const AstDecl *decl) {
    Argument *arguments = NEW_ARRAY(checker->session, Argument, decl->generics.count);
    for (uint32_t i = 0; i < decl->generics.count; i++)
        arguments[i].kind = ARGUMENT_UNKNOWN;
    return arguments;
}

bool check_is_function(Value value) {
    if (value.kind != VALUE_CALLABLE)
        return false;
    const Callable *callable = value.callable;
    if (!callable->global)
        return callable->builtin != BUILTIN_VEC;
    for (uint32_t i = 0; callable->arguments && i < callable->global->decl->generics.count; i++)
        if (callable->arguments[i].kind == ARGUMENT_RUN_TIME)
            return false;
    return callable->global->decl->kind != AST_DECL_STRUCT;
}

static Argument constant_argument(Checker *checker, Value value) {
    Exact exact;
    if (value.kind == VALUE_DEFERRED)
        value = typed(check_settle(checker, value), value.span);
    if (value.kind == VALUE_TYPED && value.expr->type->kind == TYPE_BOOL)
        return check_scalar_argument(value.expr->type, value.expr->bits);
    if (!check_is_exact(value, &exact))
        check_mismatch(checker, value, "an integer or a `bool`");
    else if (exact_fits(exact, type_scalar(TYPE_U64)) ||
             check_coerce(checker, value, type_scalar(TYPE_I64)))
        return integer_argument(exact);
    return (Argument){.kind = ARGUMENT_UNKNOWN};
}

// A host function may give a kernel what it has only at run time.
static Argument launch_argument(Checker *checker, const AstExpr *expr, const char *role) {
    Value value = check_expr(checker, expr);
    if (value.kind == VALUE_DEFERRED)
        value = typed(check_settle(checker, value), value.span);
    const bool is_scalar = value.kind == VALUE_TYPED && (type_is_integer(value.expr->type) ||
                                                         value.expr->type->kind == TYPE_BOOL);
    if (is_scalar && (checker->context->is_incomplete ? !is_constant(value.expr)
                                                      : check_run_time_part(value.expr) != NULL))
        return (Argument){.kind = ARGUMENT_RUN_TIME, .expr = value.expr};
    if (value.kind == VALUE_TYPED && !is_scalar)
        value = check_mismatch(checker, value, "an integer or a `bool`");
    return constant_argument(checker, check_evaluate(checker, value, role));
}

static Argument type_argument(Checker *checker, const AstGeneric *generic, const AstExpr *expr) {
    const Value value = check_type_expr(checker, expr);
    if (value.kind == VALUE_TYPE)
        return (Argument){.kind = ARGUMENT_TYPE, .type = value.type};
    Exact exact;
    if (check_generic_kind(generic) != GENERIC_TYPE && check_is_exact(value, &exact))
        check_error(
            checker, value.span,
            "expected a type, since `%s: %s` stands for one; to take a number, declare `%s: i32`",
            generic->name.text, generic->type->name, generic->name.text);
    else
        check_mismatch(checker, value, "a type");
    return (Argument){.kind = ARGUMENT_UNKNOWN};
}

static Argument read_argument(Checker *checker, const AstGeneric *generic, const AstExpr *expr,
                              bool may_vary) {
    const GenericKind kind = check_generic_kind(generic);
    const char *role = "a compile-time argument";
    if (kind == GENERIC_VALUE)
        return may_vary ? launch_argument(checker, expr, role)
                        : constant_argument(checker, check_constant(checker, expr, NULL, role));
    if (kind != GENERIC_FUNCTION)
        return type_argument(checker, generic, expr);
    const Value value = check_expr(checker, expr);
    if (check_is_function(value))
        return (Argument){.kind = ARGUMENT_CALLABLE, .callable = value.callable};
    check_mismatch(checker, value, "a function");
    return (Argument){.kind = ARGUMENT_UNKNOWN};
}

static int find_parameter(Checker *checker, const AstDecl *decl, const AstArg *arg,
                          uint32_t position) {
    const uint32_t count = decl->generics.count;
    const int found = arg->name.text ? check_generic_named(decl, arg->name.text) : (int)position;
    if (arg->is_range || arg->is_leading) {
        check_error(checker, arg->span, "a compile-time argument cannot be a range");
    } else if (found < 0) {
        Suggestion suggestion = {.written = arg->name.text};
        for (uint32_t i = 0; i < count; i++)
            check_consider(&suggestion, decl->generics.items[i].name.text);
        check_error(checker, arg->name.span, "`%s` has no compile-time parameter `%s`%s",
                    decl->name.text, arg->name.text, check_suggest(checker, &suggestion));
    } else if ((uint32_t)found >= count) {
        check_error(checker, arg->span, "`%s` takes %u compile-time argument%s", decl->name.text,
                    count, plural(count));
    } else {
        return found;
    }
    return -1;
}

static bool read_arguments(Checker *checker, const AstDecl *decl, const AstArgList *args,
                           Argument *arguments) {
    const bool may_vary = decl->kind == AST_DECL_KERNEL && is_inside(checker, FUNCTION_HOST) &&
                          !checker->context->in_constant;
    bool are_known = true;
    for (uint32_t i = 0; i < args->count; i++) {
        const int at = find_parameter(checker, decl, &args->items[i], i);
        if (at < 0)
            return false;
        if (arguments[at].kind != ARGUMENT_ABSENT) {
            check_error(checker, args->items[i].span, "`%s` is given twice",
                        decl->generics.items[at].name.text);
            return false;
        }
        arguments[at] =
            read_argument(checker, &decl->generics.items[at], args->items[i].value, may_vary);
        are_known &= arguments[at].kind != ARGUMENT_UNKNOWN;
    }
    return are_known;
}

static Value with_arguments(Checker *checker, const Callable *bare, const Argument *arguments,
                            uint32_t count, Span span) {
    const Text key = check_key(checker, bare, arguments, count);
    Callable *applied = map_get(&checker->callables, key.data, key.length);
    if (!applied) {
        applied = session_copy(checker->session, bare, sizeof *bare);
        applied->arguments = arguments;
        applied->spelling = spell(checker, bare->spelling, arguments, count);
        map_put(checker->session, &checker->callables, key.data, key.length, applied);
    }
    return (Value){.kind = VALUE_CALLABLE, .span = span, .callable = applied};
}

static Value apply_builtin(Checker *checker, const Callable *callable, const AstExpr *index) {
    const Span span = index->span;
    if (callable->builtin == BUILTIN_VEC)
        return type_value(check_vector_type(checker, index), span);
    if (callable->arguments ||
        (!check_has_array_arguments(callable) && callable->builtin != BUILTIN_BITCAST))
        return check_fail(checker, span, "`%s` takes no compile-time arguments",
                          callable->spelling);
    if (callable->builtin != BUILTIN_BITCAST) {
        uint32_t count;
        const Argument *arguments = check_array_arguments(checker, callable, index, &count);
        return arguments ? with_arguments(checker, callable, arguments, count, span) : poison(span);
    }
    const AstArg *arg = index->args.items;
    if (index->args.count != 1 || arg->name.text || arg->is_range || arg->is_leading)
        return check_fail(checker, span, "`%s` takes 1 compile-time argument", callable->spelling);
    Argument *argument = NEW(checker->session, Argument);
    *argument = (Argument){.kind = ARGUMENT_TYPE, .type = check_type(checker, arg->value)};
    return argument->type ? with_arguments(checker, callable, argument, 1, span) : poison(span);
}

Value check_apply(Checker *checker, const Callable *callable, const AstExpr *index) {
    if (!callable->global)
        return apply_builtin(checker, callable, index);
    Global *global = callable->global;
    Argument *arguments = check_given_arguments(checker, callable);
    if (!check_names_come_last(checker, &index->args) ||
        !read_arguments(checker, global->decl, &index->args, arguments))
        return poison(index->span);
    if (global->decl->kind != AST_DECL_STRUCT)
        return with_arguments(checker, &global->callable, arguments, global->decl->generics.count,
                              index->span);
    if (!check_complete(checker, global, arguments, index->span))
        return poison(index->span);
    return type_value(check_struct(checker, global, arguments, index->span), index->span);
}

static Value value_of(Checker *checker, const Argument *argument, Span span) {
    switch (argument->kind) {
    case ARGUMENT_TYPE: return type_value(argument->type, span);
    case ARGUMENT_CALLABLE:
        return (Value){.kind = VALUE_CALLABLE, .span = span, .callable = argument->callable};
    case ARGUMENT_INTEGER:
        return typed(ir_scalar(checker->session, argument->type, argument->bits, span), span);
    case ARGUMENT_BOOL: return truth_value(checker, argument->bits != 0, span);
    default: return poison(span);
    }
}

static void bind_generic(Checker *checker, const AstGeneric *generic, const Argument *argument) {
    check_bind_value(checker, generic->name, NULL, value_of(checker, argument, generic->name.span));
}

void check_bind_generics(Checker *checker, const AstDecl *decl, const Argument *arguments) {
    for (uint32_t i = 0; i < decl->generics.count; i++)
        bind_generic(checker, &decl->generics.items[i], &arguments[i]);
    if (decl->generics.count)
        checker->context->title = check_spelling(checker, decl, arguments);
}

static bool meets_constraint(Checker *checker, const AstGeneric *generic, const Type *type,
                             Span site) {

    const GenericKind kind = check_generic_kind(generic);
    if (kind == GENERIC_TYPE || (type_is_integer(type) && kind != GENERIC_FLOAT) ||
        (type_is_float(type) && !type_is_f8(type) && kind != GENERIC_INT))
        return true;
    const char *wanted = kind == GENERIC_INT     ? "an integer type"
                         : kind == GENERIC_FLOAT ? "a float type"
                                                 : "a scalar number type";
    Diagnostic *error = check_error(
        checker, site, "`%s` must be %s, not `%s`%s", generic->name.text, wanted,
        name_of(checker, type),
        type_is_f8(type) && kind != GENERIC_INT ? ", which has no arithmetic of its own" : "");
    report_note(checker->session, error, generic->span, "`%s` is declared here",
                generic->name.text);
    return false;
}

static bool complete_value(Checker *checker, const AstGeneric *generic, Argument *argument,
                           Span site) {
    const Type *type = check_type(checker, generic->type);
    if (type && type->kind != TYPE_BOOL && !type_is_integer(type)) {
        check_error(checker, generic->type->span,
                    "a compile-time parameter is a type, an integer, a `bool` or a `fn`, not `%s`",
                    name_of(checker, type));
        return false;
    }
    if (!type || argument->kind == ARGUMENT_UNKNOWN)
        return type != NULL;
    if (argument->kind == ARGUMENT_TUNED)
        *argument = check_scalar_argument(type, argument->bits);
    const bool is_run_time = argument->kind == ARGUMENT_RUN_TIME;
    const bool is_bool =
        is_run_time ? argument->expr->type->kind == TYPE_BOOL : argument->kind == ARGUMENT_BOOL;
    if (is_bool != (type->kind == TYPE_BOOL) ||
        (argument->kind == ARGUMENT_INTEGER && !exact_fits(exact_of(argument), type))) {
        check_error(checker, site, "`%s` is `%s`, which cannot hold %s", generic->name.text,
                    type->name,
                    is_run_time ? name_of(checker, argument->expr->type)
                                : argument_text(checker, argument));
        return false;
    }
    if (argument->kind == ARGUMENT_INTEGER)
        argument->type = type;
    return true;
}

static void take_default(Checker *checker, const AstGeneric *generic, Argument *argument) {
    const Argument fallback = read_argument(checker, generic, generic->default_value, false);
    const bool loses_fraction = argument->kind == ARGUMENT_WEAK_TYPE &&
                                fallback.kind == ARGUMENT_TYPE && type_is_float(argument->type) &&
                                type_is_integer(fallback.type);
    if (argument->kind == ARGUMENT_ABSENT ||
        (argument->kind == ARGUMENT_WEAK_TYPE && !loses_fraction))
        *argument = fallback;
}

static bool complete_one(Checker *checker, const AstDecl *decl, uint32_t position,
                         Argument *argument, Span site) {
    const AstGeneric *generic = &decl->generics.items[position];
    const bool is_open = argument->kind == ARGUMENT_ABSENT || argument->kind == ARGUMENT_UNKNOWN ||
                         argument->kind == ARGUMENT_WEAK_TYPE;
    check_spend(checker, generic->span.end - generic->span.start,
                site.source ? site : generic->span);
    if (is_open && generic->default_value)
        take_default(checker, generic, argument);
    if (argument->kind == ARGUMENT_WEAK_TYPE)
        argument->kind = ARGUMENT_TYPE;
    if (argument->kind == ARGUMENT_ABSENT) {
        const char *name = decl->name.text, *own = generic->name.text;
        check_error(checker, site, "`%s` needs its compile-time argument `%s`%s", name, own,
                    is_from_host_program(site)
                        ? ", which has no default and could not be inferred"
                        : session_format(checker->session, ": write `%s[%s = ...]`", name, own));
        return false;
    }
    if (check_generic_kind(generic) == GENERIC_VALUE)
        return complete_value(checker, generic, argument, site);
    return argument->kind != ARGUMENT_TYPE ||
           meets_constraint(checker, generic, argument->type, site);
}

bool check_complete(Checker *checker, Global *global, Argument *arguments, Span site) {
    const AstDecl *decl = global->decl;
    if (decl->generics.count == 0)
        return true;
    Context context;
    check_enter(checker, &context, global->home, site);
    check_nest(checker, decl);
    bool is_valid = true, is_known = true, varies = false;
    for (uint32_t i = 0; i < decl->generics.count && is_valid; i++) {
        is_valid = complete_one(checker, decl, i, &arguments[i], site);
        varies |= arguments[i].kind == ARGUMENT_RUN_TIME;
        // A default that follows a run-time argument may have to wait for it.
        is_known &= arguments[i].kind != ARGUMENT_UNKNOWN ||
                    (varies && (checker->has_target || !context.uses_target));
        if (is_valid)
            bind_generic(checker, &decl->generics.items[i], &arguments[i]);
    }
    check_leave(checker);
    checker->context->uses_target |= context.uses_target;
    return is_valid && is_known;
}
