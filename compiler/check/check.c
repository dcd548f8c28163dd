// The requests that the checker answers: a whole program, an entry, a test, a specialization.
#include "check/checker.h"

static Namespace *main_module(Checker *checker) {
    return &checker->modules[checker->program->main->index];
}

// An earlier request may have been stopped at any depth, so nothing of its stack is trusted.
static void begin_request(Checker *checker, Context *context, Namespace *home) {
    check_drop_bindings(checker);
    checker->context = NULL;
    checker->request++;
    checker->budget.instantiations = 0;
    checker->budget.bytes_counted = checker->session->total_bytes;
    check_enter(checker, context, home, (Span){0});
}

Checker *checker_create(Session *session, const Program *program, const Target *target,
                        const Options *options) {
    Checker *checker = NEW(session, Checker);
    *checker = (Checker){.session = session, .program = program, .has_target = target != NULL};
    if (target)
        checker->target = *target;
    if (options)
        checker->options = *options;
    check_open_budget(checker);
    Context context;
    begin_request(checker, &context, NULL);
    check_declare_builtins(checker);
    check_declare_modules(checker);
    check_leave(checker);
    return checker;
}

static bool has_all_defaults(const AstDecl *decl) {
    for (uint32_t i = 0; i < decl->generics.count; i++)
        if (!decl->generics.items[i].default_value)
            return false;
    return true;
}

static void check_with(Checker *checker, Global *global, const Argument *arguments,
                       bool are_known) {
    const InstanceKey key = {.global = global, .arguments = arguments, .guesses_caller = true};
    if (global->decl->kind == AST_DECL_STRUCT)
        check_struct(checker, global, arguments, (Span){0});
    else if (are_known)
        check_instance(checker, &key);
    else
        check_sketch(checker, &key, true);
}

// Without a target, a generic declaration is checked once for what holds whatever its arguments.
// With one, it is checked if its defaults are enough.
static void check_generic_declaration(Checker *checker, Global *global) {
    const AstDecl *decl = global->decl;
    if (!checker->has_target) {
        Argument *unknown = check_unknown_arguments(checker, decl);
        check_complete(checker, global, unknown, decl->name.span);
        check_with(checker, global, unknown, false);
    } else if (has_all_defaults(decl)) {
        Argument *defaults = check_given_arguments(checker, &global->callable);
        if (check_complete(checker, global, defaults, decl->name.span))
            check_with(checker, global, defaults, true);
    }
}

static void check_module(Checker *checker, Namespace *home) {
    checker->context->home = home;
    for (uint32_t i = 0; i < home->module->decls.count; i++) {
        const AstDecl *decl = home->module->decls.items[i];
        Global *global = check_global_of(checker, home, decl);
        if (decl->kind == AST_DECL_CONST)
            check_global_constant(checker, global, decl->name.span);
        else if (decl->generics.count)
            check_generic_declaration(checker, global);
        else if (decl->kind != AST_DECL_IMPORT)
            check_with(checker, global, NULL, true);
        if (decl->kind == AST_DECL_KERNEL || decl->kind == AST_DECL_HOST_FN)
            check_tune(checker, global);
    }
}

static void warn_unused_imports(Checker *checker, Namespace *home) {
    for (uint32_t i = 0; i < home->module->decls.count; i++) {
        const AstDecl *decl = home->module->decls.items[i];
        if (decl->kind == AST_DECL_IMPORT && !check_global_of(checker, home, decl)->is_used)
            check_warn_unused(checker, decl->name, "import");
    }
}

void check_program(Session *session, const Program *program, const Options *options) {
    check_modules(checker_create(session, program, NULL, options));
}

void check_modules(Checker *checker) {
    const Session *session = checker->session;
    const Program *program = checker->program;
    const uint32_t errors_before = session->diagnostics.error_count;
    Context context;
    begin_request(checker, &context, NULL);
    for (uint32_t i = 0; i < program->modules.count; i++)
        check_top_names(checker, &checker->modules[i], &program->modules.items[i]->decls);
    for (uint32_t i = 0; i < program->modules.count; i++) {
        const Module *module = program->modules.items[i];
        if (module->is_library && module != program->main)
            continue;
        check_module(checker, &checker->modules[i]);
        if (session->diagnostics.error_count == errors_before)
            warn_unused_imports(checker, &checker->modules[i]);
    }
    check_leave(checker);
}

void check_declarations(Checker *checker) {
    Context context;
    begin_request(checker, &context, main_module(checker));
    check_module(checker, main_module(checker));
    check_leave(checker);
}

// `global` is NULL after an error.
static IrFunction *end_request(Checker *checker, Global *global, Argument *arguments, Span site) {
    const Instance *instance = NULL;
    if (global && check_complete(checker, global, arguments, site))
        instance = check_instance(
            checker, &(InstanceKey){.global = global, .arguments = arguments, .site = site});
    check_leave(checker);
    return instance && !instance->progress.is_incomplete ? (IrFunction *)&instance->function : NULL;
}

static Global *find_entry(Checker *checker, const char *name, Span span) {
    Namespace *home = main_module(checker);
    Global *global = check_find_global(checker, home, name);
    if (global && check_is_entry(checker, global))
        return global;
    Suggestion suggestion = {.written = name};
    for (uint32_t i = 0; i < home->module->decls.count; i++) {
        const AstDecl *decl = home->module->decls.items[i];
        if (check_is_entry(checker, check_global_of(checker, home, decl)))
            check_consider(&suggestion, decl->name.text);
    }
    check_error(checker, span, "`%s` has no kernel or host function `%s`%s",
                checker->program->main->name, name, check_suggest(checker, &suggestion));
    return NULL;
}

static const Callable *read_entry(Checker *checker, const AstExpr *spelling) {
    const AstExpr *name = spelling->kind == AST_INDEX ? spelling->base : spelling;
    if (name->kind != AST_NAME) {
        check_error(checker, spelling->span, "an entry is written `name` or `name[arguments]`");
        return NULL;
    }
    if (!find_entry(checker, name->name, name->span))
        return NULL;
    const Value entry = check_expr(checker, spelling);
    return entry.kind == VALUE_CALLABLE ? entry.callable : NULL;
}

static void apply_tuning(const AstDecl *decl, const EntryRequest *request, Argument *arguments) {
    for (uint32_t i = 0; i < request->tuned_count; i++) {
        const int64_t value = request->tuned[i].value;
        const int at = check_generic_named(decl, request->tuned[i].name);
        if (at < 0 || arguments[at].kind != ARGUMENT_ABSENT ||
            check_generic_kind(&decl->generics.items[at]) != GENERIC_VALUE)
            continue;
        arguments[at] = (Argument){.kind = ARGUMENT_TUNED, .bits = (Bits)value};
    }
}

IrFunction *check_entry(Checker *checker, const EntryRequest *request) {
    const AstExpr *spelling =
        program_parse_expression(checker->session, ENTRY_SOURCE, request->spelling);
    if (!spelling)
        return NULL;
    Context context;
    begin_request(checker, &context, main_module(checker));
    const Callable *entry = read_entry(checker, spelling);
    if (!entry)
        return end_request(checker, NULL, NULL, spelling->span);
    Argument *arguments = check_given_arguments(checker, entry);
    const AstDecl *decl = entry->global->decl;
    if (decl->generics.count)
        check_infer_from_hints(checker, entry->global, request, arguments);
    for (uint32_t i = 0; request->is_open && i < decl->generics.count; i++)
        request->is_open[i] = arguments[i].kind == ARGUMENT_ABSENT;
    apply_tuning(decl, request, arguments);
    return end_request(checker, entry->global, arguments, spelling->span);
}

IrFunction *check_test(Checker *checker, uint32_t index) {
    Context context;
    Namespace *home = main_module(checker);
    const AstDeclList *tests = &home->module->tests;
    begin_request(checker, &context, home);
    if (index < tests->count)
        return end_request(checker, check_global_of(checker, home, tests->items[index]), NULL,
                           (Span){0});
    check_error(checker, (Span){0}, "`%s` has no test %u", checker->program->main->name, index);
    return end_request(checker, NULL, NULL, (Span){0});
}

IrFunction *check_specialize(Checker *checker, const IrLaunch *launch, const Bits *values) {
    const PendingLaunch *pending = launch->pending;
    const uint32_t count = pending->global->decl->generics.count;
    Context context;
    begin_request(checker, &context, pending->global->home);
    // A prepared entry may live for ever, so each kernel that it asks for has the whole budget.
    checker->budget.steps = 0;
    Argument *arguments =
        session_copy(checker->session, pending->arguments, count * sizeof *arguments);
    for (uint32_t i = 0; i < launch->specializer_count; i++) {
        Argument *argument = &arguments[pending->positions[i]];
        *argument = check_scalar_argument(argument->expr->type, values[i]);
    }
    return end_request(checker, pending->global, arguments, pending->site);
}

Checker *checker_for_helpers(Session *session, const Target *target) {
    return checker_create(session, NEW(session, Program), target, NULL);
}

static Argument *helper_arguments(Checker *checker, const AstDecl *decl,
                                  const HelperRequest *request) {
    Argument *arguments = NEW_ARRAY(checker->session, Argument, decl->generics.count);
    const Type *const *type = request->types;
    for (uint32_t i = 0; i < decl->generics.count; i++) {
        if (check_generic_kind(&decl->generics.items[i]) != GENERIC_FUNCTION) {
            arguments[i] = (Argument){.kind = ARGUMENT_TYPE, .type = *type++};
            continue;
        }
        Callable *callable = NEW(checker->session, Callable);
        const Operator op = check_operator_of(request->operation);
        *callable = (Callable){.spelling = op.name, .builtin = op.builtin, .op = op};
        arguments[i] = (Argument){.kind = ARGUMENT_CALLABLE, .callable = callable};
    }
    return arguments;
}

IrFunction *check_helper(Checker *checker, const HelperRequest *request) {
    Context context;
    begin_request(checker, &context, &checker->prelude);
    Global *global = check_find_global(checker, &checker->prelude, request->name);
    if (!global)
        report_bug(checker->session, (Span){0}, "there is no helper `%s`", request->name);
    uint8_t *spaces = NEW_ARRAY(checker->session, uint8_t, global->decl->parameters.count);
    for (uint32_t i = 0; i < global->decl->parameters.count; i++)
        spaces[i] =
            (uint8_t)(i == 0 && request->space == SPACE_SHARED ? SPACE_SHARED : SPACE_DEVICE);
    const InstanceKey key = {.global = global,
                             .arguments = helper_arguments(checker, global->decl, request),
                             .spaces = spaces};
    Instance *instance = check_instance(checker, &key);
    check_leave(checker);
    if (!instance || instance->progress.is_incomplete)
        report_bug(checker->session, (Span){0}, "the helper `%s` has an error", request->name);
    return &instance->function;
}

TuneAxisList check_tune_axes(Checker *checker, const char *entry_name) {
    Context context;
    begin_request(checker, &context, main_module(checker));
    Global *global = find_entry(checker, entry_name, (Span){0});
    const TuneAxisList axes = global ? check_tune(checker, global) : (TuneAxisList){0};
    check_leave(checker);
    return axes;
}
