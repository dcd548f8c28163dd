// Finds the parameters, sizes, indexes and variables that are in scope at a place.
#include "cli/lsp/names.h"

#include <string.h>

typedef struct {
    const Cursor *cursor;
    uint32_t offset;
    Meanings *names;
} Search;

static void add(const Search *search, MeaningKind kind, const char *keyword, AstName name,
                const AstExpr *type) {
    const Analysis *analysis = search->cursor->analysis;
    const bool is_here = name.span.source == analysis->file->source;
    const Meaning meaning = {kind, name, keyword, type,
                             .finding = is_here ? analysis_finding(analysis, name.span.end) : NULL};
    if (strcmp(name.text, "_") != 0)
        PUSH(search->cursor->session, *search->names, meaning);
}

static bool is_within(const AstBlock *block, uint32_t offset) {
    return block && block->span.start < offset && offset < block->span.end;
}

static void add_binding(const Search *search, const AstStmt *stmt) {
    static const char *const keywords[] = {[AST_LET] = "let ",
                                           [AST_CONST] = "const ",
                                           [AST_VAR] = "var ",
                                           [AST_SHARED] = "shared ",
                                           [AST_BUFFER] = "buffer "};
    const AstBinding *binding = &stmt->binding;
    if (stmt->span.end <= search->offset || span_touches(binding->name.span, search->offset))
        add(search, stmt->kind == AST_CONST ? MEANS_CONSTANT : MEANS_VARIABLE, keywords[stmt->kind],
            binding->name, binding->type);
}

// Gives the statement's block that holds the place, or NULL.
static const AstBlock *enter_statement(const Search *search, const AstStmt *stmt) {
    const AstBlock *block = NULL;
    if (stmt->kind <= AST_BUFFER) {
        add_binding(search, stmt);
    } else if (stmt->kind == AST_FOR) {
        const AstName index = stmt->loop->axis.index;
        block = stmt->loop->body;
        if (is_within(block, search->offset) || span_touches(index.span, search->offset))
            add(search, MEANS_VARIABLE, "", index, NULL);
    } else if (stmt->kind == AST_IF) {
        block = stmt->branch.otherwise;
        for (uint32_t i = 0; i < stmt->branch.arms.count && !is_within(block, search->offset); i++)
            block = stmt->branch.arms.items[i].body;
    } else if (stmt->kind == AST_WHILE || stmt->kind == AST_BLOCK) {
        block = stmt->kind == AST_WHILE ? stmt->repeat.body : stmt->block;
    }
    return is_within(block, search->offset) ? block : NULL;
}

static void add_body(const Search *search, const AstBlock *block) {
    while (block) {
        const AstBlock *inner = NULL;
        for (uint32_t i = 0; i < block->stmts.count && !inner; i++)
            inner = enter_statement(search, block->stmts.items[i]);
        block = inner;
    }
}

// A size is declared where it first stands alone as a dimension, so the earliest is added last.
static void add_sizes(const Search *search, const AstParameterList *parameters) {
    for (uint32_t i = parameters->count; i-- > 0;) {
        const AstExpr *type = parameters->items[i].type;
        if (parameters->items[i].mode == AST_MODE_VALUE || type->kind != AST_INDEX)
            continue;
        for (uint32_t d = type->args.count; d-- > 0;) {
            const AstExpr *size = type->args.items[d].value;
            if (size->kind == AST_NAME && size->name[0] >= 'a' && size->name[0] <= 'z')
                add(search, MEANS_VARIABLE, "", (AstName){size->name, size->span}, NULL);
        }
    }
}

static void add_axes(const Search *search, const AstAxisList *axes) {
    for (uint32_t i = 0; i < axes->count; i++)
        add(search, MEANS_VARIABLE, "", axes->items[i].index, NULL);
}

static void add_generics(const Search *search, const AstGenericList *generics) {
    for (uint32_t i = 0; i < generics->count; i++)
        add(search, MEANS_CONSTANT, "", generics->items[i].name, generics->items[i].type);
}

static void add_parameters(const Search *search, MeaningKind kind, const AstParameterList *list) {
    static const char *const modes[] = {[AST_MODE_VALUE] = "",
                                        [AST_MODE_IN] = "in ",
                                        [AST_MODE_OUT] = "out ",
                                        [AST_MODE_INOUT] = "inout "};
    for (uint32_t i = 0; i < list->count; i++)
        add(search, kind, modes[list->items[i].mode], list->items[i].name, list->items[i].type);
}

void names_add_locals(const Cursor *cursor, const AstDecl *decl, uint32_t offset, Meanings *names) {
    const Search search = {cursor, offset, names};
    add_sizes(&search, &decl->parameters);
    add_generics(&search, &decl->generics);
    add_parameters(&search, MEANS_VARIABLE, &decl->parameters);
    for (uint32_t i = 0; i < decl->fields.count; i++)
        if (span_touches(decl->fields.items[i].name.span, offset))
            add(&search, MEANS_FIELD, "", decl->fields.items[i].name, decl->fields.items[i].type);
    add_axes(&search, &decl->axes);
    add_axes(&search, &decl->threads);
    if (is_within(decl->body, offset))
        add_body(&search, decl->body);
}

Meanings names_of_arguments(const Cursor *cursor, const AstDecl *decl, bool is_generic) {
    Meanings names = {0};
    const Search search = {cursor, 0, &names};
    if (is_generic)
        add_generics(&search, &decl->generics);
    else if (decl->kind == AST_DECL_STRUCT)
        add_parameters(&search, MEANS_FIELD, &decl->fields);
    else
        add_parameters(&search, MEANS_VARIABLE, &decl->parameters);
    return names;
}
