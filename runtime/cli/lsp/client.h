// What the editor said that it understands, in `initialize`.
#ifndef AMBI_CLI_LSP_CLIENT_H
#define AMBI_CLI_LSP_CLIENT_H

#include "cli/json.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum { COLUMNS_UTF16, COLUMNS_UTF8, COLUMNS_UTF32 } Columns;
typedef enum { MARKUP_NONE, MARKUP_PLAIN, MARKUP_MARKDOWN } Markup;

typedef struct {
    Columns columns;
    Markup hover, documentation;
    uint32_t item_kinds, symbol_kinds; // a bit for each CompletionItemKind and SymbolKind
    bool nests_symbols, relates_diagnostics, versions_diagnostics;
} Client;

Client client_read(const json_t *capabilities);
const char *client_columns_name(const Client *client);

#endif
