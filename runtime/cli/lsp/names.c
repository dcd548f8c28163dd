// What a word means: a member if a `.` is before it, or else a local, a declaration or a built-in.
#include "cli/lsp/names.h"

#include "syntax/parse.h"

#include <string.h>

enum { LONGEST_PATH = 32 }; // of members, as in `a.b.c`

static bool is_prose(const char *text, Token token, uint32_t offset) {
    const bool is_open = token.kind == TOKEN_OPEN_COMMENT || token.kind == TOKEN_OPEN_STRING ||
                         (token.kind == TOKEN_COMMENT && text[token.start + 1] == '/');
    const bool is_closed = token.kind == TOKEN_COMMENT || token.kind == TOKEN_STRING;
    return token.start < offset && (is_open || (is_closed && offset < token.end));
}

Cursor cursor_at(Session *session, const Analysis *analysis, uint32_t offset) {
    const char *text = analysis->source->text;
    Cursor cursor = {session, analysis, .word = {.start = offset, .end = offset}};
    for (Token token = lexer_scan(text, 0); token.kind != TOKEN_END && token.start <= offset;
         token = lexer_scan(text, token.end)) {
        if (token.end >= offset && (token_is_name(token) || token_is_reserved(token))) {
            cursor.word = token;
            break;
        }
        cursor.is_in_prose |= token.end >= offset && is_prose(text, token, offset);
        if (token.end <= offset && token.kind != TOKEN_COMMENT && token.kind != TOKEN_LINE_END)
            PUSH(session, cursor.tokens, token);
    }
    return cursor;
}

int cursor_follows(const Cursor *cursor) {
    return cursor->tokens.count ? cursor->tokens.items[cursor->tokens.count - 1].kind : TOKEN_END;
}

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

static Meanings names_in_scope(const Cursor *cursor) {
    const AstFile *file = cursor->analysis->file;
    Meanings locals = {0}, names = {0};
    for (uint32_t i = 0; file && i < file->decls.count; i++)
        if (span_touches(file->decls.items[i]->span, cursor->word.start))
            names_add_locals(cursor, file->decls.items[i], cursor->word.start, &locals);
    while (locals.count)
        PUSH(cursor->session, names, locals.items[--locals.count]);
    if (file)
        add_decls(cursor, &file->decls, false, &names);
    add_builtins(cursor, &names);
    return names;
}

static void add_parts(const Cursor *cursor, const Type *type, Meanings *names) {
    static const char *const lanes[MAX_LANES] = {"x", "y", "z", "w"};
    if (type->kind != TYPE_STRUCT && type->kind != TYPE_VECTOR)
        return;
    const Record *record =
        type->kind == TYPE_STRUCT ? check_record_of(cursor->analysis->checker, type) : NULL;
    for (uint32_t i = 0; i < type->count; i++) {
        const AstName name =
            record ? record->global->decl->fields.items[i].name : (AstName){.text = lanes[i]};
        const Finding *finding = new_finding(cursor, type_value(type_part(type, i), name.span));
        PUSH(cursor->session, *names, ((Meaning){MEANS_FIELD, name, "", .finding = finding}));
    }
}

static const Type *type_of(const Cursor *cursor, const Meaning *meaning) {
    const Finding *finding = meaning->finding;
    if (meaning->decl && meaning->decl->kind == AST_DECL_CONST && cursor->analysis->checker &&
        meaning->name.span.source == cursor->analysis->file->source) {
        Checker *checker = cursor->analysis->checker;
        Namespace *home = &checker->modules[checker->program->main->index];
        finding = new_finding(cursor, check_find_global(checker, home, meaning->name.text)->value);
    }
    if (finding && meaning->kind == MEANS_FIELD)
        return finding->value.type;
    return finding && finding->value.kind == VALUE_TYPED ? finding->value.expr->type : NULL;
}

// Moves back by one token, or over a whole `[...]`.
static void step_back(Cursor *cursor) {
    uint32_t depth = 0;
    do {
        cursor->word = cursor->tokens.items[--cursor->tokens.count];
        depth += cursor->word.kind == TOKEN_CLOSE_BRACKET;
        depth -= depth && cursor->word.kind == TOKEN_OPEN_BRACKET;
    } while (depth && cursor->tokens.count);
}

static const Meaning *resolve(const Cursor *cursor, uint32_t path_length);

// What stands before the `.` is read from tokens, since its line may not parse.
static Meanings members(Cursor base, uint32_t path_length) {
    Meanings names = {0};
    step_back(&base);
    const Finding *known =
        base.tokens.count
            ? analysis_finding(base.analysis, base.tokens.items[base.tokens.count - 1].end)
            : NULL;
    const Type *type = known && known->value.kind == VALUE_TYPED ? known->value.expr->type : NULL;
    bool is_indexed = false;
    for (; cursor_follows(&base) == TOKEN_CLOSE_BRACKET; is_indexed = true)
        step_back(&base);
    if (!type && base.tokens.count && path_length < LONGEST_PATH) {
        step_back(&base);
        const Meaning *meaning = resolve(&base, path_length + 1);
        if (meaning && meaning->decl && meaning->decl->module)
            add_decls(&base, &meaning->decl->module->decls, true, &names);
        type = meaning ? type_of(&base, meaning) : NULL;
    }
    while (type && ((type->kind == TYPE_VIEW && (is_indexed || !type->count)) ||
                    (type->kind == TYPE_ARRAY && is_indexed)))
        type = type->element;
    if (type)
        add_parts(&base, type, &names);
    return names;
}

static Meanings visible(const Cursor *cursor, uint32_t path_length) {
    return cursor_follows(cursor) == TOKEN_DOT ? members(*cursor, path_length)
                                               : names_in_scope(cursor);
}

static const Meaning *resolve(const Cursor *cursor, uint32_t path_length) {
    const Token word = cursor->word;
    if (!token_is_name(word) || cursor_follows(cursor) == TOKEN_AT)
        return NULL;
    const char *name = session_string(cursor->session, cursor->analysis->source->text + word.start,
                                      word.end - word.start);
    const Meanings names = visible(cursor, path_length);
    for (uint32_t i = 0; i < names.count; i++)
        if (strcmp(names.items[i].name.text, name) == 0)
            return &names.items[i];
    return NULL;
}

Meanings names_visible(const Cursor *cursor) {
    return visible(cursor, 0);
}

// The `pos` of `Body(pos = p)` is not a name in scope.
static bool is_label(const Cursor *cursor) {
    const int before = cursor_follows(cursor);
    const char *text = cursor->analysis->source->text;
    return (before == TOKEN_OPEN_PAREN || before == TOKEN_OPEN_BRACKET || before == TOKEN_COMMA) &&
           lexer_scan(text, cursor->word.end).kind == TOKEN_ASSIGN;
}

const Meaning *names_resolve(const Cursor *cursor) {
    return is_label(cursor) ? NULL : resolve(cursor, 0);
}
