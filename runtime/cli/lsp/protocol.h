// The Language Server Protocol's messages, positions and URIs.
#ifndef AMBI_CLI_LSP_PROTOCOL_H
#define AMBI_CLI_LSP_PROTOCOL_H

#include "base/source.h"
#include "cli/arena.h"
#include "cli/json.h"

typedef enum { RECEIVED_MESSAGE, RECEIVED_END, RECEIVED_NONSENSE } Reception;

// From standard input. `*message` is NULL if a whole one came that is not JSON.
Reception protocol_receive(json_t **message);
bool protocol_has_input(void);
// To standard output. It takes over the message.
void protocol_send(json_t *message);

// The protocol counts lines from 0, and columns in UTF-16. What is past an end means the end.
uint32_t protocol_offset(const Source *source, const json_t *position);
json_t *protocol_range(Span span);

// A URI that is not a file's stands for itself.
const char *protocol_path(Arena *arena, const char *uri);
json_t *protocol_uri(const char *path);

#endif
