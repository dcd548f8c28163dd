// What a name means: a local, then a declaration of the file, then a built-in.
#include "check/checker.h"

#include <string.h>

static void report_twice(Checker *checker, AstName name, Span first) {
    Diagnostic *error = check_error(checker, name.span, "`%s` is already declared", name.text);
    report_note(checker->session, error, first, "the first declaration is here");
}

void check_top_names(Checker *checker, const Namespace *home, const AstDeclList *decls) {
    for (uint32_t i = 0; i < decls->count; i++) {
        const AstDecl *decl = decls->items[i];
        const AstDecl *first = map_get_string(&home->module->named, decl->name.text);
        if (decl->kind == AST_DECL_TEST && decl->is_public)
            check_error(checker, decl->name.span,
                        "a test cannot be `pub`: only its own file runs it");
        if (decl->kind != AST_DECL_TEST && decl != first)
            report_twice(checker, decl->name, first->name.span);
    }
}

void check_declare_modules(Checker *checker) {
    const Program *program = checker->program;
    checker->prelude = (Namespace){.module = &checker->prelude_so_far, .is_prelude = true};
    checker->modules = NEW_ARRAY(checker->session, Namespace, program->modules.count);
    for (uint32_t i = 0; i < program->modules.count; i++)
        checker->modules[i].module = program->modules.items[i];
}

Global *check_global_of(Checker *checker, Namespace *home, const AstDecl *decl) {
    Global *global = map_get_address(&home->globals, decl);
    if (global)
        return global;
    global = NEW(checker->session, Global);
    *global = (Global){.decl = decl, .home = home};
    global->callable = (Callable){.spelling = decl->name.text, .global = global};
    map_put_address(checker->session, &home->globals, decl, global);
    return global;
}

static void load_prelude_file_with(Checker *checker, const char *name) {
    const char *path = prelude_path_of(name);
    if (!path || map_get_address(&checker->prelude_files, path))
        return;
    const Module *file = prelude_parse(checker->session, path);
    if (!file)
        session_stop(checker->session);
    map_put_address(checker->session, &checker->prelude_files, path, &checker->prelude);
    module_add_decls(checker->session, &checker->prelude_so_far, &file->decls);
    check_top_names(checker, &checker->prelude, &file->decls);
}

Global *check_find_global(Checker *checker, Namespace *home, const char *name) {
    if (home->is_prelude && !map_get_string(&home->module->named, name))
        load_prelude_file_with(checker, name);
    const AstDecl *decl = map_get_string(&home->module->named, name);
    return decl ? check_global_of(checker, home, decl) : NULL;
}

void check_enter(Checker *checker, Context *context, Namespace *home, Span site) {
    session_check_stack(checker->session, site);
    *context = (Context){.outer = checker->context,
                         .home = home,
                         .site = site,
                         .depth = checker->context ? checker->context->depth : 0,
                         .scope_start = checker->bindings.count,
                         .math = MATH_REPRODUCIBLE};
    checker->context = context;
}

static void drop_binding(Checker *checker) {
    const NameBinding *binding = &checker->bindings.items[--checker->bindings.count];
    binding->slot->binding = binding->shadowed;
}

void check_drop_bindings(Checker *checker) {
    while (checker->bindings.count)
        drop_binding(checker);
}

uint32_t check_open_scope(Checker *checker) {
    const uint32_t outer_start = checker->context->scope_start;
    checker->context->scope_start = checker->bindings.count;
    return outer_start;
}

void check_close_scope(Checker *checker, uint32_t outer_start) {
    for (uint32_t i = checker->context->scope_start;
         i < checker->bindings.count && !checker->has_target; i++)
        if (checker->bindings.items[i].role && !checker->bindings.items[i].is_used)
            PUSH(checker->session, checker->context->unused, checker->bindings.items[i]);
    while (checker->bindings.count > checker->context->scope_start)
        drop_binding(checker);
    checker->context->scope_start = outer_start;
}

void check_leave(Checker *checker) {
    while (checker->bindings.count &&
           checker->bindings.items[checker->bindings.count - 1].owner == checker->context)
        drop_binding(checker);
    checker->context = checker->context->outer;
}

bool check_must_start(Checker *checker, Progress *progress) {
    if (progress->request == checker->request ||
        (progress->is_finished && !progress->is_incomplete))
        return false;
    *progress = (Progress){.request = checker->request};
    return true;
}

void check_finish(Checker *checker, Progress *progress) {
    progress->is_finished = true;
    progress->is_incomplete = checker->context->is_incomplete;
    progress->uses_target = checker->context->uses_target;
    check_leave(checker);
}

static NameBinding *bind(Checker *checker, AstName name, const char *role) {
    NameSlot *slot = map_get_string(&checker->name_slots, name.text);
    if (!slot) {
        slot = NEW(checker->session, NameSlot);
        map_put_string(checker->session, &checker->name_slots, name.text, slot);
    }
    const bool clashes =
        slot->binding > checker->context->scope_start && strcmp(name.text, "_") != 0;
    if (clashes)
        report_twice(checker, name, checker->bindings.items[slot->binding - 1].name.span);
    const NameBinding binding = {.name = name,
                                 .role = role,
                                 .clashes = clashes,
                                 .owner = checker->context,
                                 .slot = slot,
                                 .shadowed = slot->binding};
    PUSH(checker->session, checker->bindings, binding);
    slot->binding = checker->bindings.count;
    return &checker->bindings.items[slot->binding - 1];
}

void check_bind_value(Checker *checker, AstName name, const char *role, Value value) {
    bind(checker, name, role)->value = value;
    if (checker->observer.see)
        checker->observer.see(checker, checker->observer.context, name.span, &value);
}

IrVar *check_bind_variable(Checker *checker, AstName name, const char *role, VarKind kind,
                           const Type *type) {
    NameBinding *binding = bind(checker, name, role);
    if (type)
        binding->var = ir_new_var(checker->session, current_function(checker), kind, name.text,
                                  type, name.span);
    else
        checker->context->is_incomplete = true;
    if (type && checker->observer.see) {
        const Value use = typed(ir_variable(checker->session, binding->var, name.span), name.span);
        checker->observer.see(checker, checker->observer.context, name.span, &use);
    }
    return binding->var;
}

NameBinding *check_find_local(Checker *checker, const char *name) {
    const NameSlot *slot = map_get_string(&checker->name_slots, name);
    NameBinding *binding =
        slot && slot->binding ? &checker->bindings.items[slot->binding - 1] : NULL;
    return binding && binding->owner == checker->context ? binding : NULL;
}

static Value use_local(Checker *checker, NameBinding *binding, Span span) {
    binding->is_used = true;
    if (binding->clashes)
        return poison(span);
    if (!binding->var)
        return check_reuse(checker, binding->value, span);
    const Type *type = binding->var->type;
    IrExpr *use = ir_variable(checker->session, binding->var, span);
    if (type->kind == TYPE_VIEW && type->count == 0)
        use = ir_node(checker->session, IR_ELEMENT, type->element, span, use, NULL, NULL);
    return typed(use, span);
}

static Value use_global(Checker *checker, Global *global, Span span) {
    const AstDecl *decl = global->decl;
    global->is_used = true;
    if (decl->kind == AST_DECL_IMPORT)
        return (Value){
            .kind = VALUE_MODULE, .span = span, .module = &checker->modules[decl->module->index]};
    if (decl->kind == AST_DECL_CONST)
        return check_global_constant(checker, global, span);
    if (decl->kind == AST_DECL_STRUCT && decl->generics.count == 0)
        return type_value(check_struct(checker, global, NULL, span), span);
    return (Value){.kind = VALUE_CALLABLE, .span = span, .callable = &global->callable};
}

static void consider_globals(Suggestion *suggestion, const Namespace *home, bool only_public) {
    for (uint32_t i = 0; i < home->module->decls.count; i++) {
        const AstDecl *decl = home->module->decls.items[i];
        if (decl->kind != AST_DECL_TEST && (decl->is_public || !only_public))
            check_consider(suggestion, decl->name.text);
    }
}

// The name of an import that has a public `name`, or NULL.
static const char *import_with(Checker *checker, const char *name) {
    for (uint32_t i = 0; i < checker->context->home->module->decls.count; i++) {
        const AstDecl *decl = checker->context->home->module->decls.items[i];
        if (decl->kind != AST_DECL_IMPORT)
            continue;
        const Global *member =
            check_find_global(checker, &checker->modules[decl->module->index], name);
        if (member && member->decl->is_public)
            return decl->name.text;
    }
    return NULL;
}

bool check_is_declared(Checker *checker, const char *name) {
    return check_find_local(checker, name) || map_get_string(&checker->builtins, name) ||
           check_find_global(checker, checker->context->home, name);
}

bool is_from_host_program(Span span) {
    return span.source && strcmp(span.source->name, ENTRY_SOURCE) == 0;
}

Value check_unknown_name(Checker *checker, const char *name, Span span, const char *advice) {
    const char *hint = check_name_hint(checker, name), *import = import_with(checker, name);
    if (hint)
        return check_fail(checker, span, "unknown name `%s`; in Ambi, %s", name, hint);
    if (import)
        return check_fail(checker, span, "unknown name `%s`; did you mean `%s.%s`?", name, import,
                          name);
    if (strcmp(name, "std") == 0 && is_from_host_program(span))
        return check_fail(
            checker, span,
            "unknown name `std`; an entry's arguments can name only what `%s` declares or imports",
            checker->program->main->name);
    if (strcmp(name, "std") == 0)
        return check_fail(checker, span, "unknown name `std`; add `import std;` to this file");
    Suggestion suggestion = {.written = name};
    for (uint32_t i = checker->bindings.count;
         i-- > 0 && checker->bindings.items[i].owner == checker->context;)
        check_consider(&suggestion, checker->bindings.items[i].name.text);
    consider_globals(&suggestion, checker->context->home, false);
    for (uint32_t i = 0; i < checker->builtin_names.count; i++)
        check_consider(&suggestion, checker->builtin_names.items[i]);
    return check_fail(checker, span, "unknown name `%s`%s", name,
                      suggestion.best ? check_suggest(checker, &suggestion) : advice);
}

// Of the kernel or host function in hand, if that could not call itself.
static bool is_own_name(Checker *checker, const Global *global) {
    const AstDecl *decl = global->decl;
    return checker->context->instance && current_function(checker)->name == decl->name.text &&
           (decl->kind == AST_DECL_KERNEL ||
            (decl->kind == AST_DECL_HOST_FN && !decl->generics.count));
}

Value check_name(Checker *checker, const char *name, Span span) {
    NameBinding *binding = check_find_local(checker, name);
    if (binding)
        return use_local(checker, binding, span);
    // Looking in the prelude may mean searching its text, so there the built-ins come first.
    Value builtin;
    if (checker->context->home->is_prelude && check_builtin_name(checker, name, span, &builtin))
        return builtin;
    Global *global = check_find_global(checker, checker->context->home, name);
    if (global && !(is_own_name(checker, global) && map_get_string(&checker->builtins, name)))
        return use_global(checker, global, span);
    if (check_builtin_name(checker, name, span, &builtin))
        return builtin;
    // An entry of `std` takes `std.add` as any other entry does.
    if (checker->context->home->module == checker->program->std && strcmp(name, "std") == 0)
        return (Value){.kind = VALUE_MODULE, .span = span, .module = checker->context->home};
    global = span.source->is_library ? check_find_global(checker, &checker->prelude, name) : NULL;
    return global ? use_global(checker, global, span) : check_unknown_name(checker, name, span, "");
}

Value check_module_member(Checker *checker, Value module, AstName member, Span span) {
    Global *global = check_find_global(checker, module.module, member.text);
    if (global && global->decl->is_public)
        return use_global(checker, global, span);
    if (global) {
        Diagnostic *error = check_error(checker, member.span, "`%s` is private to `%s`",
                                        member.text, text_of(checker, module.span));
        report_note(checker->session, error, global->decl->name.span,
                    "it is declared here, without `pub`");
        return poison(span);
    }
    const Module *std = checker->program->std;
    const bool is_std = std && module.module == &checker->modules[std->index];
    const char *hint = is_std ? check_std_hint(checker, member.text) : NULL;
    if (hint)
        return check_fail(checker, member.span, "`std` has no `%s`; %s", member.text, hint);
    Suggestion suggestion = {.written = member.text};
    consider_globals(&suggestion, module.module, true);
    return check_fail(checker, member.span, "`%s` has no `%s`%s", text_of(checker, module.span),
                      member.text, check_suggest(checker, &suggestion));
}
