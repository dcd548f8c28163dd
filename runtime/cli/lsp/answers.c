// Hover, definitions, completion, symbols, formatting and diagnostics, in the protocol's terms.
#include "cli/lsp/answers.h"

#include "cli/format/format.h"
#include "cli/lsp/names.h"

#include <string.h>

// The protocol's CompletionItemKind, SymbolKind and DiagnosticSeverity.
enum { ITEM_FUNCTION = 3, ITEM_FIELD = 5, ITEM_VARIABLE = 6, ITEM_MODULE = 9, ITEM_KEYWORD = 14 };
enum { ITEM_CONSTANT = 21, ITEM_STRUCT = 22 };
enum { SYMBOL_MODULE = 2, SYMBOL_FIELD = 8, SYMBOL_FUNCTION = 12, SYMBOL_CONSTANT = 14 };
enum { SYMBOL_STRUCT = 23 };
enum { REPORTED_ERROR = 1, REPORTED_WARNING = 2 };

static const struct {
    const char *words;
    int item, symbol;
} DECL_KINDS[] = {
    [AST_DECL_IMPORT] = {"import", ITEM_MODULE, SYMBOL_MODULE},
    [AST_DECL_CONST] = {"const", ITEM_CONSTANT, SYMBOL_CONSTANT},
    [AST_DECL_STRUCT] = {"struct", ITEM_STRUCT, SYMBOL_STRUCT},
    [AST_DECL_FN] = {"fn", ITEM_FUNCTION, SYMBOL_FUNCTION},
    [AST_DECL_HOST_FN] = {"host fn", ITEM_FUNCTION, SYMBOL_FUNCTION},
    [AST_DECL_KERNEL] = {"kernel", ITEM_FUNCTION, SYMBOL_FUNCTION},
    [AST_DECL_TEST] = {"test", ITEM_FUNCTION, SYMBOL_FUNCTION},
};

static bool is_in_document(const Document *document, Span span) {
    return span.source && strcmp(span.source->name, document->path) == 0;
}

static bool is_in_file(Span span) {
    return span.source && !std_files_is_embedded(span.source);
}

static json_t *location_at(json_t *uri, Span span) {
    return json_pack("{s:o, s:o}", "uri", uri, "range", protocol_range(span));
}

static json_t *location_of(const Document *document, Span span) {
    return location_at(is_in_document(document, span) ? json_string(document->uri)
                                                      : protocol_uri(span.source->name),
                       span);
}

static Cursor cursor_of(const Question *question) {
    const Analysis *analysis = &question->document->analysis;
    const json_t *position = json_object_get(question->parameters, "position");
    return cursor_at(question->session, analysis, protocol_offset(analysis->source, position));
}

static json_t *markdown(const char *text) {
    return json_pack("{s:s, s:o}", "kind", "markdown", "value", report_string(text));
}

json_t *answer_hover(const Question *question) {
    const Cursor cursor = cursor_of(question);
    const Meaning *meaning = names_resolve(&cursor);
    if (!meaning)
        return json_null();
    const char *documentation = describe_documentation(&cursor, meaning);
    const char *text =
        session_format(cursor.session, "```ambi\n%s\n```%s%s", describe_signature(&cursor, meaning),
                       *documentation ? "\n\n" : "", documentation);
    const Span word = {cursor.analysis->source, cursor.word.start, cursor.word.end};
    return json_pack("{s:o, s:o}", "contents", markdown(text), "range", protocol_range(word));
}

static Span find_in_prelude(Session *session, const char *name) {
    const char *path = prelude_path_of(name);
    const Module *module = path ? prelude_parse(session, path) : NULL;
    for (uint32_t i = 0; module && i < module->decls.count; i++)
        if (strcmp(module->decls.items[i]->name.text, name) == 0)
            return module->decls.items[i]->name.span;
    return (Span){0};
}

static Span definition_of(Session *session, const Meaning *meaning) {
    const Value *value = meaning->kind == MEANS_BUILTIN ? &meaning->finding->value : NULL;
    if (value && value->kind == VALUE_CALLABLE && value->callable->builtin == BUILTIN_GEOMETRY)
        return find_in_prelude(session, meaning->name.text);
    const Module *module = meaning->decl ? meaning->decl->module : NULL;
    // `std` has many files, and one that was not found has no name.
    if (module && !module->is_library && *module->name)
        return (Span){module->files.items[0]->source, 0, 0};
    return meaning->name.span;
}

json_t *answer_definition(const Question *question) {
    const Cursor cursor = cursor_of(question);
    const Meaning *meaning = names_resolve(&cursor);
    const Span span = meaning ? definition_of(cursor.session, meaning) : (Span){0};
    if (is_in_file(span))
        return location_of(question->document, analysis_real_span(cursor.analysis, span));
    const char *path =
        span.source ? std_files_copy_path(cursor.session, question->std_copy, span.source) : NULL;
    return path ? location_at(protocol_uri(path), span) : json_null();
}

static int builtin_item_kind(ValueKind kind) {
    return kind == VALUE_CALLABLE ? ITEM_FUNCTION
           : kind == VALUE_TYPE   ? ITEM_STRUCT
                                  : ITEM_CONSTANT;
}

static int item_kind(const Meaning *meaning) {
    switch (meaning->kind) {
    case MEANS_VARIABLE: return ITEM_VARIABLE;
    case MEANS_CONSTANT: return ITEM_CONSTANT;
    case MEANS_FIELD: return ITEM_FIELD;
    case MEANS_DECL: return DECL_KINDS[meaning->decl->kind].item;
    case MEANS_BUILTIN: return builtin_item_kind(meaning->finding->value.kind);
    default: return ITEM_KEYWORD;
    }
}

static json_t *item_of(const Cursor *cursor, const Meaning *meaning) {
    json_t *item = json_pack("{s:s, s:i}", "label", meaning->name.text, "kind", item_kind(meaning));
    const char *documentation = describe_documentation(cursor, meaning);
    if (meaning->kind != MEANS_WORD)
        report_set(item, "detail", report_string(describe_signature(cursor, meaning)));
    if (*documentation)
        report_set(item, "documentation", markdown(documentation));
    return item;
}

json_t *answer_completion(const Question *question) {
    const Cursor cursor = cursor_of(question);
    const int before = cursor_follows(&cursor);
    // Typing `0.` or `0..` sets off a request, as any `.` does.
    const json_t *trigger =
        json_object_get(json_object_get(question->parameters, "context"), "triggerCharacter");
    if (cursor.is_in_prose ||
        (json_is_string(trigger) && before != TOKEN_DOT && before != TOKEN_AT))
        return json_array();
    const Meanings names = names_visible(&cursor);
    json_t *items = json_array();
    Map offered = {0};
    for (uint32_t i = 0; i < names.count; i++) {
        Meaning *meaning = &names.items[i];
        if (!map_get_string(&offered, meaning->name.text))
            report_append(items, item_of(&cursor, meaning));
        map_put_string(cursor.session, &offered, meaning->name.text, meaning);
    }
    return items;
}

// The protocol forbids a blank name, which a test may have.
static json_t *symbol_of(const Analysis *analysis, AstName name, Span span, int kind) {
    const bool is_blank = !name.text[strspn(name.text, " \t\n")];
    return json_pack("{s:o, s:i, s:o, s:o}",                                      //
                     "name", report_string(is_blank ? "test" : name.text),        //
                     "kind", kind,                                                //
                     "range", protocol_range(analysis_real_span(analysis, span)), //
                     "selectionRange", protocol_range(analysis_real_span(analysis, name.span)));
}

json_t *answer_symbols(const Question *question) {
    const Analysis *analysis = &question->document->analysis;
    json_t *symbols = json_array();
    for (uint32_t i = 0; analysis->file && i < analysis->file->decls.count; i++) {
        const AstDecl *decl = analysis->file->decls.items[i];
        const Span name = analysis_real_span(analysis, decl->name.span);
        if (name.start == name.end) // made up to mend the text
            continue;
        json_t *symbol = symbol_of(analysis, decl->name, decl->span, DECL_KINDS[decl->kind].symbol);
        json_t *fields = json_array();
        for (uint32_t j = 0; j < decl->fields.count; j++)
            report_append(fields, symbol_of(analysis, decl->fields.items[j].name,
                                            decl->fields.items[j].span, SYMBOL_FIELD));
        report_set(symbol, "detail", json_string(DECL_KINDS[decl->kind].words));
        report_set(symbol, "children", fields);
        report_append(symbols, symbol);
    }
    return symbols;
}

json_t *answer_formatting(const Question *question) {
    const Document *document = question->document;
    const Source *source = document->analysis.source;
    const char *old = json_string_value(document->text);
    const char *new =
        format_file(question->session, document->path, old, json_string_length(document->text));
    if (!new || strcmp(old, new) == 0)
        return json_array();
    return json_pack("[{s:o, s:o}]", "range", protocol_range((Span){source, 0, source->length}),
                     "newText", report_string(new));
}

static const AstDecl *import_of(const AstFile *file, const Source *source) {
    for (uint32_t i = 0; file && source && i < file->decls.count; i++) {
        const Module *module = file->decls.items[i]->module;
        if (module && strcmp(module->name, source->name) == 0)
            return file->decls.items[i];
    }
    return NULL;
}

// An error in another file is shown at a note or an import that leads there, or else at the start.
static json_t *place_of(const Document *document, const Diagnostic *diagnostic) {
    if (is_in_document(document, diagnostic->span))
        return protocol_range(diagnostic->span);
    for (const Diagnostic *note = diagnostic->notes; note; note = note->next)
        if (is_in_document(document, note->span))
            return protocol_range(note->span);
    const AstDecl *import = import_of(document->analysis.file, diagnostic->span.source);
    if (import)
        return protocol_range(analysis_real_span(&document->analysis, import->path.span));
    return json_pack("{s:{s:i, s:i}, s:{s:i, s:i}}", "start", "line", 0, "character", 0, "end",
                     "line", 0, "character", 0);
}

static void relate(const Document *document, const Diagnostic *diagnostic, json_t *related) {
    report_append(related,
                  json_pack("{s:o, s:o}", "location", location_of(document, diagnostic->span),
                            "message", report_string(diagnostic->message)));
}

static json_t *describe_diagnostic(const Document *document, const Diagnostic *diagnostic) {
    const Span span = diagnostic->span;
    json_t *related = json_array();
    Text message = {0};
    if (span.source && !is_in_document(document, span)) {
        text_format(&message, "%s:%u: ", span.source->name,
                    source_position(span.source, span.start).line);
        if (is_in_file(span))
            relate(document, diagnostic, related);
    }
    text_put(&message, diagnostic->message);
    for (const Diagnostic *note = diagnostic->notes; note; note = note->next)
        if (is_in_file(note->span))
            relate(document, note, related);
        else
            text_format(&message, "\nnote: %s", note->message);
    const bool is_warning = diagnostic->severity == SEVERITY_WARNING;
    json_t *described = json_pack("{s:o, s:i, s:s, s:o, s:o}",                                //
                                  "range", place_of(document, diagnostic),                    //
                                  "severity", is_warning ? REPORTED_WARNING : REPORTED_ERROR, //
                                  "source", "ambi",                                           //
                                  "message", report_string(text_string(&message)),            //
                                  "relatedInformation", related);
    text_free(&message);
    return described;
}

json_t *answer_diagnostics(const Document *document) {
    json_t *list = json_array();
    for (const Diagnostic *each = document->analysis.diagnostics; each; each = each->next)
        if (each->severity != SEVERITY_WARNING || is_in_document(document, each->span))
            report_append(list, describe_diagnostic(document, each));
    return list;
}
