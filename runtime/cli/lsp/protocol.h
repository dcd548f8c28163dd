// The Language Server Protocol's messages, positions and URIs.
#ifndef AMBI_CLI_LSP_PROTOCOL_H
#define AMBI_CLI_LSP_PROTOCOL_H

#include "base/source.h"
#include "cli/arena.h"
#include "cli/lsp/client.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

typedef enum { RECEIVED_MESSAGE, RECEIVED_END, RECEIVED_NONSENSE } Reception;

// From standard input. `*message` is NULL if a whole one came that is not JSON. A lone
// surrogate arrives as U+FFFD.
Reception protocol_receive(json_t **message);
bool protocol_has_input(int milliseconds);
// To standard output. It takes over the message.
void protocol_send(json_t *message);

// How the editor counts the columns of one text.
typedef struct {
    Columns columns;
    bool has_mark; // its text starts with a byte-order mark, which a Source leaves out
} Ruler;

// The protocol counts from 0. What is past an end means the end.
uint32_t protocol_offset(Ruler ruler, const Source *source, const json_t *position);
json_t *protocol_range(Ruler ruler, Span span);

// A URI that is not a file's stands for itself.
const char *protocol_path(Arena *arena, const char *uri);
json_t *protocol_uri(const char *path);

#endif
