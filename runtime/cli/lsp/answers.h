// What the server tells of a document.
#ifndef AMBI_CLI_LSP_ANSWERS_H
#define AMBI_CLI_LSP_ANSWERS_H

#include "cli/lsp/analysis.h"
#include "cli/lsp/protocol.h"
#include "cli/lsp/std_files.h"

typedef struct Document Document;
struct Document {
    Document *next;
    Arena arena;
    const Client *client;
    const char *uri, *path;
    json_t *text, *version;
    Analysis analysis;
    bool is_stale;     // the analysis is of an older text
    bool may_differ;   // from the editor's, since a message could not be taken
    bool wants_target; // a file was opened or saved since
};

typedef struct {
    Session *session;         // ends with the request
    const Document *document; // its analysis is fresh, and has a source
    const json_t *parameters;
    StdCopy *std_copy;
} Question;

// Each runs inside a step.
typedef json_t *Answer(const Question *question);

Answer answer_hover, answer_definition, answer_completion, answer_symbols, answer_formatting;

json_t *answer_diagnostics(const Document *document);

#endif
