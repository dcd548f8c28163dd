// Hover, definitions, completion, symbols, formatting and diagnostics, in the protocol's terms.
#include "cli/lsp/answers.h"

#include "base/unicode.h"
#include "cli/format/format.h"
#include "cli/lsp/names.h"

#include <string.h>

// The protocol's CompletionItemKind, SymbolKind and DiagnosticSeverity.
enum { ITEM_FUNCTION = 3, ITEM_FIELD = 5, ITEM_VARIABLE = 6, ITEM_MODULE = 9, ITEM_KEYWORD = 14 };
enum { ITEM_CLASS = 7, ITEM_CONSTANT = 21, ITEM_STRUCT = 22 };
enum { SYMBOL_MODULE = 2, SYMBOL_FIELD = 8, SYMBOL_FUNCTION = 12, SYMBOL_CONSTANT = 14 };
enum { SYMBOL_CLASS = 5, SYMBOL_STRUCT = 23 };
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

static Ruler ruler_of(const Document *document, const Source *source) {
    return (Ruler){document->client->columns,
                   map_get_string(&document->analysis.marked, source->name) != NULL};
}

static json_t *range_of(const Document *document, Span span) {
    return protocol_range(ruler_of(document, span.source), span);
}

static json_t *location_at(const Document *document, json_t *uri, Span span) {
    return json_pack("{s:o, s:o}", "uri", uri, "range", range_of(document, span));
}

static json_t *location_of(const Document *document, Span span) {
    json_t *uri = is_in_document(document, span) ? json_string(document->uri)
                                                 : protocol_uri(span.source->name);
    return location_at(document, uri, span);
}

static Cursor cursor_of(const Question *question) {
    const Analysis *analysis = &question->document->analysis;
    const json_t *position = json_object_get(question->parameters, "position");
    const Ruler ruler = ruler_of(question->document, analysis->source);
    return cursor_at(question->session, analysis,
                     protocol_offset(ruler, analysis->source, position));
}

static json_t *marked_up(Markup markup, const char *text) {
    return json_pack("{s:s, s:o}", "kind", markup == MARKUP_MARKDOWN ? "markdown" : "plaintext",
                     "value", report_string(text));
}

json_t *answer_hover(const Question *question) {
    const Cursor cursor = cursor_of(question);
    const Meaning *meaning = names_resolve(&cursor);
    if (!meaning)
        return json_null();
    const Markup markup = question->document->client->hover;
    const char *signature = describe_signature(&cursor, meaning);
    if (markup == MARKUP_MARKDOWN)
        signature = session_format(cursor.session, "```ambi\n%s\n```", signature);
    const char *documentation = describe_documentation(&cursor, meaning);
    const char *text = session_format(cursor.session, "%s%s%s", signature,
                                      *documentation ? "\n\n" : "", documentation);
    const Span word = {cursor.analysis->source, cursor.word.start, cursor.word.end};
    return json_pack("{s:o, s:o}", "contents", marked_up(markup, text), "range",
                     range_of(question->document, word));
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
    return path ? location_at(question->document, protocol_uri(path), span) : json_null();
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

static json_t *item_of(const Client *client, const Cursor *cursor, const Meaning *meaning) {
    int kind = item_kind(meaning);
    if (!(client->item_kinds >> kind & 1))
        kind = kind == ITEM_STRUCT ? ITEM_CLASS : ITEM_VARIABLE;
    json_t *item = json_pack("{s:s, s:i}", "label", meaning->name.text, "kind", kind);
    const char *documentation = describe_documentation(cursor, meaning);
    if (meaning->kind != MEANS_WORD)
        report_set(item, "detail", report_string(describe_signature(cursor, meaning)));
    if (*documentation)
        report_set(item, "documentation",
                   client->documentation == MARKUP_MARKDOWN
                       ? marked_up(MARKUP_MARKDOWN, documentation)
                       : report_string(documentation));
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
            report_append(items, item_of(question->document->client, &cursor, meaning));
        map_put_string(cursor.session, &offered, meaning->name.text, meaning);
    }
    return items;
}

// A DocumentSymbol, or for a client that cannot nest them a SymbolInformation.
static json_t *symbol_of(const Document *document, AstName name, Span span, int kind) {
    const Analysis *analysis = &document->analysis;
    // The protocol forbids a blank name, which a test may have.
    const bool is_blank = !name.text[strspn(name.text, " \t\n")];
    json_t *symbol =
        json_pack("{s:o, s:i}", "name", report_string(is_blank ? "test" : name.text), "kind",
                  document->client->symbol_kinds >> kind & 1 ? kind : SYMBOL_CLASS);
    span = analysis_real_span(analysis, span);
    if (document->client->nests_symbols) {
        report_set(symbol, "range", range_of(document, span));
        report_set(symbol, "selectionRange",
                   range_of(document, analysis_real_span(analysis, name.span)));
    } else {
        report_set(symbol, "location", location_of(document, span));
    }
    return symbol;
}

static void add_symbols(const Document *document, const AstDecl *decl, json_t *symbols) {
    json_t *symbol = symbol_of(document, decl->name, decl->span, DECL_KINDS[decl->kind].symbol);
    json_t *fields = document->client->nests_symbols ? json_array() : symbols;
    report_append(symbols, symbol);
    if (fields != symbols) {
        report_set(symbol, "detail", json_string(DECL_KINDS[decl->kind].words));
        report_set(symbol, "children", fields);
    }
    for (uint32_t i = 0; i < decl->fields.count; i++) {
        const AstParameter *field = &decl->fields.items[i];
        json_t *child = symbol_of(document, field->name, field->span, SYMBOL_FIELD);
        if (fields == symbols)
            report_set(child, "containerName", report_string(decl->name.text));
        report_append(fields, child);
    }
}

json_t *answer_symbols(const Question *question) {
    const Analysis *analysis = &question->document->analysis;
    json_t *symbols = json_array();
    for (uint32_t i = 0; analysis->file && i < analysis->file->decls.count; i++) {
        const AstDecl *decl = analysis->file->decls.items[i];
        const Span name = analysis_real_span(analysis, decl->name.span);
        if (name.start != name.end) // or else it was made up to mend the text
            add_symbols(question->document, decl, symbols);
    }
    return symbols;
}

static size_t length_of_stretch(const char *text) {
    const char *end = strstr(text, UTF8_REPLACEMENT);
    return end ? (size_t)(end - text) : strlen(text);
}

// A U+FFFD here may be a lone surrogate in the editor, so the edits go around each. Formatting
// keeps them all, in order.
static json_t *edits_towards(const Document *document, const char *new) {
    const Source *source = document->analysis.source;
    json_t *edits = json_array();
    new += ruler_of(document, source).has_mark ? strlen(BYTE_ORDER_MARK) : 0;
    for (Span old = {source, 0, 0};; old.start = old.end + (uint32_t)strlen(UTF8_REPLACEMENT)) {
        const size_t length = length_of_stretch(new);
        old.end = old.start + (uint32_t)length_of_stretch(source->text + old.start);
        if (length != old.end - old.start || memcmp(source->text + old.start, new, length) != 0)
            report_append(edits, json_pack("{s:o, s:s%}", "range", range_of(document, old),
                                           "newText", new, length));
        if (old.end == source->length || !new[length])
            return edits;
        new += length + strlen(UTF8_REPLACEMENT);
    }
}

json_t *answer_formatting(const Question *question) {
    const Document *document = question->document;
    if (document->may_differ) {
        protocol_send(json_pack("{s:s, s:{s:i, s:s}}", "method", "window/showMessage", "params",
                                "type", REPORTED_WARNING, "message",
                                "Ambi did not format this file, since a change to it may have been "
                                "lost. Edit it or open it again."));
        return json_array();
    }
    const char *old = json_string_value(document->text);
    const char *new =
        format_file(question->session, document->path, old, json_string_length(document->text));
    return new &&strcmp(old, new) != 0 ? edits_towards(document, new) : json_array();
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
        return range_of(document, diagnostic->span);
    for (const Diagnostic *note = diagnostic->notes; note; note = note->next)
        if (is_in_document(document, note->span))
            return range_of(document, note->span);
    const AstDecl *import = import_of(document->analysis.file, diagnostic->span.source);
    if (import)
        return range_of(document, analysis_real_span(&document->analysis, import->path.span));
    return json_pack("{s:{s:i, s:i}, s:{s:i, s:i}}", "start", "line", 0, "character", 0, "end",
                     "line", 0, "character", 0);
}

static void relate(const Document *document, const Diagnostic *diagnostic, json_t *related) {
    report_append(related,
                  json_pack("{s:o, s:o}", "location", location_of(document, diagnostic->span),
                            "message", report_string(diagnostic->message)));
}

static void put_place(Text *out, Span span) {
    text_format(out, "%s:%u: ", span.source->name, source_position(span.source, span.start).line);
}

static json_t *describe_diagnostic(const Document *document, const Diagnostic *diagnostic) {
    const Span span = diagnostic->span;
    json_t *related = document->client->relates_diagnostics ? json_array() : NULL;
    Text message = {0};
    if (span.source && !is_in_document(document, span)) {
        put_place(&message, span);
        if (related && is_in_file(span))
            relate(document, diagnostic, related);
    }
    text_put(&message, diagnostic->message);
    for (const Diagnostic *note = diagnostic->notes; note; note = note->next) {
        if (related && is_in_file(note->span)) {
            relate(document, note, related);
            continue;
        }
        text_put_char(&message, '\n');
        if (is_in_file(note->span))
            put_place(&message, note->span);
        text_format(&message, "note: %s", note->message);
    }
    const bool is_warning = diagnostic->severity == SEVERITY_WARNING;
    json_t *described = json_pack("{s:o, s:i, s:s, s:o, s:o*}",                               //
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
