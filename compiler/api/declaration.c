// A program's entries and tests, as they are declared.
#include "api/handle.h"

#include <string.h>

_Static_assert((int)AMBI_MODE_INOUT == AST_MODE_INOUT, "modes are numbered alike");

enum { MOST_ENTRIES_LISTED = 12 };

static const char *faults_text(const AstDecl *decl) {
    for (uint32_t i = 0; i < decl->attributes.count; i++) {
        const AstAttribute *attribute = &decl->attributes.items[i];
        if (strcmp(attribute->name.text, "faults") == 0 && attribute->args.count == 1 &&
            attribute->args.items[0].value->kind == AST_STRING)
            return attribute->args.items[0].value->string.text;
    }
    return NULL;
}

static const char *expression_text(Session *session, const AstExpr *expr, const char *if_absent) {
    return expr ? api_source_text(session, expr->span) : if_absent;
}

static ambi_declaration *describe_declaration(Session *session, const AstDecl *decl) {
    ambi_declaration *described = NEW(session, ambi_declaration);
    described->syntax = decl;
    described->position = source_position(decl->name.span.source, decl->name.span.start);
    described->faults = faults_text(decl);
    described->constraints = NEW_ARRAY(session, const char *, decl->generics.count);
    described->defaults = NEW_ARRAY(session, const char *, decl->generics.count);
    for (uint32_t i = 0; i < decl->generics.count; i++) {
        const AstGeneric *generic = &decl->generics.items[i];
        described->constraints[i] = expression_text(session, generic->type, "fn");
        described->defaults[i] = expression_text(session, generic->default_value, NULL);
    }
    described->types = NEW_ARRAY(session, const char *, decl->parameters.count + 1);
    for (uint32_t i = 0; i < decl->parameters.count; i++)
        described->types[i] = expression_text(session, decl->parameters.items[i].type, NULL);
    described->types[decl->parameters.count] = expression_text(session, decl->type, NULL);
    return described;
}

void api_list_declarations(Session *session, ambi_program *program) {
    const Module *main = program->syntax->main;
    for (uint32_t i = 0; i < main->decls.count; i++) {
        const AstDecl *decl = main->decls.items[i];
        const bool is_callable = decl->kind == AST_DECL_KERNEL || decl->kind == AST_DECL_HOST_FN;
        if (decl->kind == AST_DECL_TEST) {
            PUSH(session, program->tests, describe_declaration(session, decl));
        } else if (is_callable && (decl->is_public || !main->is_library)) {
            ambi_declaration *entry = describe_declaration(session, decl);
            PUSH(session, program->entries, entry);
            map_put_string(session, &program->entries_by_name, decl->name.text, entry);
        }
    }
}

const ambi_declaration *ambi_program_find_entry(const ambi_program *program, const char *entry) {
    if (!program || !entry)
        return NULL;
    entry += strspn(entry, " \t");
    return map_get(&program->entries_by_name, entry, strcspn(entry, "[ \t"));
}

static bool declares_plain_function(const Module *module, const char *name) {
    for (uint32_t i = 0; i < module->decls.count; i++)
        if (module->decls.items[i]->kind == AST_DECL_FN &&
            strcmp(module->decls.items[i]->name.text, name) == 0)
            return true;
    return false;
}

static void list_entries(Text *out, const DeclarationList *entries) {
    text_put(out, entries->count ? "its entries are " : "it has no kernel or host function");
    for (uint32_t i = 0; i < entries->count && i < MOST_ENTRIES_LISTED; i++)
        text_format(out, "%s`%s`", i ? ", " : "", entries->items[i]->syntax->name.text);
    if (entries->count > MOST_ENTRIES_LISTED)
        text_format(out, " and %u more", entries->count - MOST_ENTRIES_LISTED);
}

ambi_status api_require_entry(const ambi_program *program, const char *entry, ambi_error **error) {
    if (!entry)
        return api_fail(error, AMBI_ERROR_USAGE, "the name of an entry is NULL");
    if (ambi_program_find_entry(program, entry))
        return AMBI_OK;
    const Module *main = program->syntax->main;
    Text known = {0};
    list_entries(&known, &program->entries);
    const ambi_status status =
        known.failed
            ? api_fail_memory(error)
            : api_fail(
                  error, AMBI_ERROR_NOT_FOUND, "`%s` has no entry `%s`%s; %s", main->name, entry,
                  declares_plain_function(main, entry) ? " (a host cannot call a plain `fn`)" : "",
                  known.data);
    text_free(&known);
    return status;
}

size_t ambi_program_entry_count(const ambi_program *program) {
    return program ? program->entries.count : 0;
}

const ambi_declaration *ambi_program_entry(const ambi_program *program, size_t index) {
    return program && index < program->entries.count ? program->entries.items[index] : NULL;
}

size_t ambi_program_test_count(const ambi_program *program) {
    return program ? program->tests.count : 0;
}

const ambi_declaration *ambi_program_test(const ambi_program *program, size_t index) {
    return program && index < program->tests.count ? program->tests.items[index] : NULL;
}

ambi_declaration_kind ambi_declaration_get_kind(const ambi_declaration *declaration) {
    if (!declaration)
        return 0;
    switch (declaration->syntax->kind) {
    case AST_DECL_KERNEL: return AMBI_DECLARATION_KERNEL;
    case AST_DECL_HOST_FN: return AMBI_DECLARATION_HOST_FN;
    default: return AMBI_DECLARATION_TEST;
    }
}

const char *ambi_declaration_name(const ambi_declaration *declaration) {
    return declaration ? declaration->syntax->name.text : NULL;
}

const char *ambi_declaration_doc(const ambi_declaration *declaration) {
    return declaration ? declaration->syntax->doc : NULL;
}

const char *ambi_declaration_file(const ambi_declaration *declaration) {
    return declaration ? declaration->syntax->span.source->name : NULL;
}

uint32_t ambi_declaration_line(const ambi_declaration *declaration) {
    return declaration ? declaration->position.line : 0;
}

uint32_t ambi_declaration_column(const ambi_declaration *declaration) {
    return declaration ? declaration->position.column : 0;
}

const char *ambi_declaration_faults(const ambi_declaration *declaration) {
    return declaration ? declaration->faults : NULL;
}

size_t ambi_declaration_generic_count(const ambi_declaration *declaration) {
    return declaration ? declaration->syntax->generics.count : 0;
}

int ambi_declaration_needs_generics(const ambi_declaration *declaration) {
    for (size_t i = 0; i < ambi_declaration_generic_count(declaration); i++)
        if (!declaration->defaults[i])
            return 1;
    return 0;
}

static bool has_generic(const ambi_declaration *declaration, size_t index) {
    return index < ambi_declaration_generic_count(declaration);
}

const char *ambi_declaration_generic_name(const ambi_declaration *declaration, size_t index) {
    return has_generic(declaration, index) ? declaration->syntax->generics.items[index].name.text
                                           : NULL;
}

ambi_generic_kind ambi_declaration_generic_kind(const ambi_declaration *declaration, size_t index) {
    static const char *const classes[] = {"type", "number", "int", "float"};
    if (!has_generic(declaration, index))
        return 0;
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (strcmp(declaration->constraints[index], classes[i]) == 0)
            return AMBI_GENERIC_TYPE;
    return declaration->syntax->generics.items[index].type ? AMBI_GENERIC_VALUE : AMBI_GENERIC_FN;
}

const char *ambi_declaration_generic_constraint(const ambi_declaration *declaration, size_t index) {
    return has_generic(declaration, index) ? declaration->constraints[index] : NULL;
}

const char *ambi_declaration_generic_default(const ambi_declaration *declaration, size_t index) {
    return has_generic(declaration, index) ? declaration->defaults[index] : NULL;
}

size_t ambi_declaration_parameter_count(const ambi_declaration *declaration) {
    return declaration ? declaration->syntax->parameters.count + (declaration->syntax->type != NULL)
                       : 0;
}

static AstParameter declared_parameter(const ambi_declaration *declaration, size_t index) {
    if (index >= ambi_declaration_parameter_count(declaration))
        return (AstParameter){0};
    const AstParameterList *parameters = &declaration->syntax->parameters;
    return index < parameters->count ? parameters->items[index]
                                     : (AstParameter){.mode = AST_MODE_OUT, .name.text = "result"};
}

const char *ambi_declaration_parameter_name(const ambi_declaration *declaration, size_t index) {
    return declared_parameter(declaration, index).name.text;
}

ambi_mode ambi_declaration_parameter_mode(const ambi_declaration *declaration, size_t index) {
    return (ambi_mode)declared_parameter(declaration, index).mode;
}

const char *ambi_declaration_parameter_type(const ambi_declaration *declaration, size_t index) {
    return index < ambi_declaration_parameter_count(declaration) ? declaration->types[index] : NULL;
}
