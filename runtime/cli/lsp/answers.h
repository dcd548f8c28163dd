// What the server tells of a document.
#ifndef AMBI_CLI_LSP_ANSWERS_H
#define AMBI_CLI_LSP_ANSWERS_H

#include "cli/lsp/analysis.h"
#include "cli/lsp/protocol.h"

typedef struct Document Document;
struct Document {
    Document *next;
    Arena arena;
    const char *uri, *path;
    json_t *text, *version;
    Analysis analysis;
    bool is_stale;     // the analysis is of an older text
    bool wants_target; // it was opened or saved since
};

// Each runs inside a step of a session that ends with the request. The analysis is fresh, and
// has a source.
typedef json_t *Answer(Session *session, const Document *document, const json_t *parameters);

Answer answer_hover, answer_definition, answer_completion, answer_symbols, answer_formatting;

json_t *answer_diagnostics(const Document *document);

#endif
