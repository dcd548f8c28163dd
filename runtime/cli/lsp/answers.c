// Hover, definitions, completion, symbols, formatting and diagnostics, in the protocol's terms.
#include "cli/lsp/answers.h"

#include "cli/format/format.h"
#include "cli/lsp/names.h"
#include "syntax/parse.h"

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

// The standard library is part of the command, and in no file.
static bool is_in_file(Span span) {
    return span.source && !span.source->is_library;
}

// The tree may be of a text with blanked lines, whose columns differ.
static json_t *range_in(const Document *document, Span span) {
    if (document->analysis.source && is_in_document(document, span))
        span.source = document->analysis.source;
    return protocol_range(span);
}

static json_t *location_of(const Document *document, Span span) {
    json_t *uri = is_in_document(document, span) ? json_string(document->uri)
                                                 : protocol_uri(span.source->name);
    return json_pack("{s:o, s:o}", "uri", uri, "range", range_in(document, span));
}

static Cursor cursor_of(Session *session, const Document *document, const json_t *parameters) {
    const Analysis *analysis = &document->analysis;
    return cursor_at(session, analysis,
                     protocol_offset(analysis->source, json_object_get(parameters, "position")));
}

static json_t *markdown(const char *text) {
    return json_pack("{s:s, s:o}", "kind", "markdown", "value", report_string(text));
}

json_t *answer_hover(Session *session, const Document *document, const json_t *parameters) {
    const Cursor cursor = cursor_of(session, document, parameters);
    const Meaning *meaning = names_resolve(&cursor);
    if (!meaning)
        return json_null();
    const char *documentation = describe_documentation(&cursor, meaning);
    const char *text =
        session_format(session, "```ambi\n%s\n```%s%s", describe_signature(&cursor, meaning),
                       *documentation ? "\n\n" : "", documentation);
    const Span word = {document->analysis.source, cursor.word.start, cursor.word.end};
    return json_pack("{s:o, s:o}", "contents", markdown(text), "range", protocol_range(word));
}

json_t *answer_definition(Session *session, const Document *document, const json_t *parameters) {
    const Cursor cursor = cursor_of(session, document, parameters);
    const Meaning *meaning = names_resolve(&cursor);
    if (!meaning)
        return json_null();
    const Module *module = meaning->decl ? meaning->decl->module : NULL;
    const Span span = module && module->files.count ? (Span){module->files.items[0]->source, 0, 0}
                                                    : meaning->name.span;
    return is_in_file(span) ? location_of(document, span) : json_null();
}

static int item_kind(const Meaning *meaning) {
    if (meaning->decl)
        return DECL_KINDS[meaning->decl->kind].item;
    if (meaning->kind == MEANS_BUILTIN && meaning->finding->value.kind == VALUE_CALLABLE)
        return ITEM_FUNCTION;
    if (meaning->kind == MEANS_BUILTIN && meaning->finding->value.kind == VALUE_TYPE)
        return ITEM_STRUCT;
    return meaning->kind == MEANS_VARIABLE ? ITEM_VARIABLE
           : meaning->kind == MEANS_FIELD  ? ITEM_FIELD
                                           : ITEM_CONSTANT;
}

static void offer_names(const Cursor *cursor, json_t *items) {
    const Meanings names = names_visible(cursor);
    Map offered = {0};
    for (uint32_t i = 0; i < names.count; i++) {
        Meaning *meaning = &names.items[i];
        if (map_get_string(&offered, meaning->name.text))
            continue;
        map_put_string(cursor->session, &offered, meaning->name.text, meaning);
        json_t *item = json_pack("{s:s, s:i, s:o}",           //
                                 "label", meaning->name.text, //
                                 "kind", item_kind(meaning),  //
                                 "detail", report_string(describe_signature(cursor, meaning)));
        const char *documentation = describe_documentation(cursor, meaning);
        if (*documentation)
            report_set(item, "documentation", markdown(documentation));
        report_append(items, item);
    }
}

static void offer_keyword(json_t *items, const char *word) {
    report_append(items, json_pack("{s:s, s:i}", "label", word, "kind", ITEM_KEYWORD));
}

json_t *answer_completion(Session *session, const Document *document, const json_t *parameters) {
    static const char *const attributes[] = {"faults", "in_place",  "math",
                                             "tune",   "unchecked", "unroll"};
    const Cursor cursor = cursor_of(session, document, parameters);
    const int before = cursor_follows(&cursor);
    // Typing `0.` or `0..` sets off a request, as any `.` does.
    const char *trigger = json_string_value(
        json_object_get(json_object_get(parameters, "context"), "triggerCharacter"));
    json_t *items = json_array();
    if (cursor.is_in_prose || (trigger && before != TOKEN_DOT && before != TOKEN_AT))
        return items;
    for (size_t i = 0; before == TOKEN_AT && i < COUNT_OF(attributes); i++)
        offer_keyword(items, attributes[i]);
    if (before != TOKEN_AT)
        offer_names(&cursor, items);
    for (int kind = TOKEN_BUFFER; before != TOKEN_AT && before != TOKEN_DOT && kind <= TOKEN_WHILE;
         kind++)
        offer_keyword(items, grammar_spelling(kind));
    return items;
}

// The protocol forbids a blank name, which a test may have.
static json_t *symbol_of(const Document *document, AstName name, Span span, int kind) {
    const bool is_blank = !name.text[strspn(name.text, " \t\n")];
    return json_pack("{s:o, s:i, s:o, s:o}",                               //
                     "name", report_string(is_blank ? "test" : name.text), //
                     "kind", kind,                                         //
                     "range", range_in(document, span),                    //
                     "selectionRange", range_in(document, name.span));
}

json_t *answer_symbols(Session *session, const Document *document, const json_t *parameters) {
    (void)session, (void)parameters;
    const AstFile *file = document->analysis.file;
    json_t *symbols = json_array();
    for (uint32_t i = 0; file && i < file->decls.count; i++) {
        const AstDecl *decl = file->decls.items[i];
        json_t *symbol = symbol_of(document, decl->name, decl->span, DECL_KINDS[decl->kind].symbol);
        json_t *fields = json_array();
        for (uint32_t j = 0; j < decl->fields.count; j++)
            report_append(fields, symbol_of(document, decl->fields.items[j].name,
                                            decl->fields.items[j].span, SYMBOL_FIELD));
        report_set(symbol, "detail", json_string(DECL_KINDS[decl->kind].words));
        report_set(symbol, "children", fields);
        report_append(symbols, symbol);
    }
    return symbols;
}

json_t *answer_formatting(Session *session, const Document *document, const json_t *parameters) {
    (void)parameters;
    const Source *source = document->analysis.source;
    const char *old = json_string_value(document->text);
    const char *new = format_file(session, document->path, old, json_string_length(document->text));
    if (!new || strcmp(old, new) == 0)
        return json_array();
    return json_pack("[{s:o, s:o}]", "range", protocol_range((Span){source, 0, source->length}),
                     "newText", report_string(new));
}

// An error in another file is shown at the note that leads here, or else at the start.
static json_t *place_of(const Document *document, const Diagnostic *diagnostic) {
    if (is_in_document(document, diagnostic->span))
        return range_in(document, diagnostic->span);
    for (const Diagnostic *note = diagnostic->notes; note; note = note->next)
        if (is_in_document(document, note->span))
            return range_in(document, note->span);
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
