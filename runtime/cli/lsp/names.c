// What a word means: a member if a `.` is before it, or else a local, a declaration or a built-in.
#include "cli/lsp/names.h"

#include <string.h>

enum { LONGEST_PATH = 32 }; // of members, as in `a.b.c`

static const Finding *new_finding(const Cursor *cursor, Value value) {
    return session_copy(cursor->session, &(Finding){value, NULL}, sizeof(Finding));
}

static void add_decls(const Cursor *cursor, const AstDeclList *decls, bool only_public,
                      Meanings *names) {
    for (uint32_t i = 0; i < decls->count; i++) {
        const AstDecl *decl = decls->items[i];
        const Meaning meaning = {MEANS_DECL, decl->name, .decl = decl};
        if (decl->kind != AST_DECL_TEST && (decl->is_public || !only_public))
            PUSH(cursor->session, *names, meaning);
    }
}

static void add_builtins(const Cursor *cursor, Meanings *names) {
    const Checker *checker = cursor->analysis->checker;
    for (uint32_t i = 0; checker && i < checker->builtin_names.count; i++) {
        const char *name = checker->builtin_names.items[i];
        const Finding *finding = new_finding(cursor, check_builtin_value(checker, name));
        PUSH(cursor->session, *names,
             ((Meaning){MEANS_BUILTIN, {.text = name}, .finding = finding}));
    }
}

static void add_scope(const Cursor *cursor, Meanings *names) {
    const AstFile *file = cursor->analysis->file;
    const uint32_t offset = analysis_tree_offset(cursor->analysis, cursor->word.start);
    Meanings locals = {0};
    for (uint32_t i = 0; file && i < file->decls.count; i++)
        if (span_touches(file->decls.items[i]->span, offset))
            names_add_locals(cursor, file->decls.items[i], offset, &locals);
    while (locals.count)
        PUSH(cursor->session, *names, locals.items[--locals.count]);
    if (file)
        add_decls(cursor, &cursor->analysis->program->main->decls, false, names);
    add_builtins(cursor, names);
    names_add_keywords(cursor, names);
}

static void add_part(const Cursor *cursor, AstName name, const Type *type, Meanings *names) {
    const Finding *finding = new_finding(cursor, type_value(type, name.span));
    PUSH(cursor->session, *names, ((Meaning){MEANS_FIELD, name, "", .finding = finding}));
}

// Of all the swizzles, only the one that is written is listed.
static void add_lanes(const Cursor *cursor, const Type *type, Meanings *names) {
    const char *lanes = session_string(cursor->session, "xyzw", type->count);
    for (uint32_t i = 0; i < type->count; i++)
        add_part(cursor, (AstName){.text = session_string(cursor->session, lanes + i, 1)},
                 type->element, names);
    const char *word = cursor_word(cursor);
    const uint32_t count = (uint32_t)strlen(word);
    if (count > 1 && count <= MAX_LANES && strspn(word, lanes) == count)
        add_part(cursor, (AstName){.text = word}, type_vector(type->element, count), names);
}

static void add_fields(const Cursor *cursor, const Type *type, Meanings *names) {
    const AstDecl *decl = check_record_of(cursor->analysis->checker, type)->global->decl;
    for (uint32_t i = 0; i < type->count; i++)
        add_part(cursor, decl->fields.items[i].name, type_part(type, i), names);
}

static const Type *type_in(const Value *value) {
    return value->kind == VALUE_TYPED ? value->expr->type : NULL;
}

static const Type *type_of_constant(Checker *checker, const AstDecl *decl) {
    for (uint32_t i = 0; checker && i < checker->program->modules.count; i++) {
        const Global *global = check_find_global(checker, &checker->modules[i], decl->name.text);
        if (global && global->decl == decl)
            return type_in(&global->value);
    }
    return NULL;
}

static const Type *type_of(const Cursor *cursor, const Meaning *meaning) {
    if (meaning->decl && meaning->decl->kind == AST_DECL_CONST)
        return type_of_constant(cursor->analysis->checker, meaning->decl);
    if (!meaning->finding)
        return NULL;
    const Value *value = &meaning->finding->value;
    return meaning->kind == MEANS_FIELD ? value->type : type_in(value);
}

// Of the expression that ends just before the cursor's word, if the checker saw it.
static const Type *type_before(const Cursor *cursor) {
    if (!cursor->tokens.count)
        return NULL;
    const uint32_t end = cursor->tokens.items[cursor->tokens.count - 1].end;
    const Finding *finding =
        analysis_finding(cursor->analysis, analysis_tree_offset(cursor->analysis, end));
    return finding ? type_in(&finding->value) : NULL;
}

static const Meaning *resolve(const Cursor *cursor, uint32_t path_length);

// The checker may not have reached what stands before the `.`; then that is read from tokens.
static void add_members(const Cursor *cursor, uint32_t path_length, Meanings *names) {
    Cursor base = *cursor;
    cursor_step_back(&base);
    const Type *type = type_before(&base);
    bool is_indexed = false;
    for (; cursor_follows(&base) == TOKEN_CLOSE_BRACKET; is_indexed = true)
        cursor_step_back(&base);
    if (!type && path_length < LONGEST_PATH) {
        cursor_step_back(&base);
        const Meaning *meaning = resolve(&base, path_length + 1);
        if (meaning && meaning->decl && meaning->decl->module)
            add_decls(cursor, &meaning->decl->module->decls, true, names);
        type = meaning ? type_of(cursor, meaning) : NULL;
    }
    while (type && ((type->kind == TYPE_VIEW && (is_indexed || !type->count)) ||
                    (type->kind == TYPE_ARRAY && is_indexed)))
        type = type->element;
    if (type && type->kind == TYPE_STRUCT)
        add_fields(cursor, type, names);
    else if (type && type->kind == TYPE_VECTOR)
        add_lanes(cursor, type, names);
}

static Meanings visible(const Cursor *cursor, uint32_t path_length) {
    Meanings names = {0};
    if (cursor_follows(cursor) == TOKEN_DOT)
        add_members(cursor, path_length, &names);
    else if (!names_add_words(cursor, &names))
        add_scope(cursor, &names);
    return names;
}

static const Meaning *find_word(const Cursor *cursor, Meanings names) {
    const char *word = cursor_word(cursor);
    for (uint32_t i = 0; i < names.count; i++)
        if (strcmp(names.items[i].name.text, word) == 0)
            return &names.items[i];
    return NULL;
}

static const Meaning *resolve(const Cursor *cursor, uint32_t path_length) {
    return token_is_name(cursor->word) ? find_word(cursor, visible(cursor, path_length)) : NULL;
}

// The names that an argument which starts here may be given, as `pos` is in `Body(pos = p)`.
static Meanings labels(const Cursor *cursor) {
    const int before = cursor_follows(cursor);
    if (before != TOKEN_OPEN_PAREN && before != TOKEN_OPEN_BRACKET && before != TOKEN_COMMA)
        return (Meanings){0};
    Cursor callee = cursor_at_opener(*cursor);
    const bool is_generic = callee.word.kind == TOKEN_OPEN_BRACKET;
    while (cursor_follows(&callee) == TOKEN_CLOSE_BRACKET)
        cursor_step_back(&callee);
    cursor_step_back(&callee);
    const Meaning *meaning = resolve(&callee, 0);
    return meaning && meaning->decl ? names_of_arguments(cursor, meaning->decl, is_generic)
                                    : (Meanings){0};
}

Meanings names_visible(const Cursor *cursor) {
    Meanings names = visible(cursor, 0);
    const Meanings more = labels(cursor);
    for (uint32_t i = 0; i < more.count; i++)
        PUSH(cursor->session, names, more.items[i]);
    return names;
}

const Meaning *names_resolve(const Cursor *cursor) {
    const Token next = lexer_scan(cursor->analysis->source->text, cursor->word.end);
    const Meaning *label = next.kind == TOKEN_ASSIGN ? find_word(cursor, labels(cursor)) : NULL;
    const Meaning *meaning = label ? label : resolve(cursor, 0);
    const bool is_keyword = meaning && meaning->kind == MEANS_WORD && !meaning->documentation;
    return is_keyword ? NULL : meaning;
}
