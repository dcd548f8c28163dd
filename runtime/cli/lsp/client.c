// What the editor said that it understands, in `initialize`.
#include "cli/lsp/client.h"

#include <string.h>

// The kinds 1 to 18, of the protocol's first version, which every client knows.
enum { FIRST_KINDS = (1 << 19) - 2, KIND_BITS = 32 };

static const char *const COLUMNS_NAMES[] = {"utf-16", "utf-8", "utf-32", NULL};
static const char *const MARKUP_NAMES[] = {"", "plaintext", "markdown", NULL};

static const json_t *member(const json_t *object, const char *key, const char *inner_key) {
    return json_object_get(json_object_get(object, key), inner_key);
}

// Of the client's list, which is in order of preference, the first that is in `names`; or else 0.
static int preferred(const json_t *list, const char *const *names) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *name = json_string_value(json_array_get(list, i));
        for (int known = 0; name && names[known]; known++)
            if (strcmp(name, names[known]) == 0)
                return known;
    }
    return 0;
}

static uint32_t kinds_in(const json_t *list) {
    uint32_t kinds = FIRST_KINDS;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_int_t kind = json_integer_value(json_array_get(list, i));
        kinds |= kind > 0 && kind < KIND_BITS ? 1U << kind : 0;
    }
    return kinds;
}

Client client_read(const json_t *capabilities) {
    const json_t *document = json_object_get(capabilities, "textDocument");
    const json_t *completion = json_object_get(document, "completion");
    const json_t *symbols = json_object_get(document, "documentSymbol");
    const json_t *nests = json_object_get(symbols, "hierarchicalDocumentSymbolSupport");
    const json_t *relates = member(document, "publishDiagnostics", "relatedInformation");
    const json_t *versions = member(document, "publishDiagnostics", "versionSupport");
    return (Client){
        .columns = preferred(member(capabilities, "general", "positionEncodings"), COLUMNS_NAMES),
        .hover = preferred(member(document, "hover", "contentFormat"), MARKUP_NAMES),
        .documentation =
            preferred(member(completion, "completionItem", "documentationFormat"), MARKUP_NAMES),
        .item_kinds = kinds_in(member(completion, "completionItemKind", "valueSet")),
        .symbol_kinds = kinds_in(member(symbols, "symbolKind", "valueSet")),
        .nests_symbols = json_is_true(nests),
        .relates_diagnostics = json_is_true(relates),
        .versions_diagnostics = json_is_true(versions),
    };
}

const char *client_columns_name(const Client *client) {
    return COLUMNS_NAMES[client->columns];
}
