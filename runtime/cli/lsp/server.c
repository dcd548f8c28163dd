// `ambi lsp`: keeps the documents that an editor has open, and answers its messages in order.
#include "cli/lsp/answers.h"
#include "cli/message.h"
#include "os/console.h"

#include <limits.h>
#include <string.h>

// JSON-RPC's and the protocol's codes.
enum {
    PARSE_ERROR = -32700,
    INVALID_REQUEST = -32600,
    METHOD_NOT_FOUND = -32601,
    INVALID_PARAMETERS = -32602,
    NOT_INITIALIZED = -32002,
    SYNC_WHOLE_TEXT = 1,
};

enum { WATCH_MILLISECONDS = 1000 };

// With no message at all, there was no conversation to break off.
typedef enum { UNUSED, STARTING, RUNNING, SHUT_DOWN } Phase;

typedef struct {
    ambi_options *options;
    Document *documents; // the one last edited comes first, and is checked first
    StdCopy std_copy;
    Phase phase;
    Client client;
    int editor; // the server ends with this process; 0 if there is none to watch
} Server;

typedef struct {
    const char *method;
    Answer *answer;
    bool has_position;
} Feature;

static const Feature FEATURES[] = {
    {"textDocument/hover", answer_hover, true},
    {"textDocument/definition", answer_definition, true},
    {"textDocument/completion", answer_completion, true},
    {"textDocument/documentSymbol", answer_symbols, false},
    {"textDocument/formatting", answer_formatting, false},
};

static json_t *describe_server(const Client *client) {
    json_t *capabilities =
        json_pack("{s:{s:b, s:i, s:b}, s:{s:[s, s]}, s:b, s:b, s:b, s:b}",                  //
                  "textDocumentSync", "openClose", 1, "change", SYNC_WHOLE_TEXT, "save", 1, //
                  "completionProvider", "triggerCharacters", ".", "@",                      //
                  "hoverProvider", 1, "definitionProvider", 1,                              //
                  "documentSymbolProvider", 1, "documentFormattingProvider", 1);
    report_set(capabilities, "positionEncoding", json_string(client_columns_name(client)));
    return json_pack("{s:o, s:{s:s, s:s}}", "capabilities", capabilities, "serverInfo", "name",
                     "ambi", "version", ambi_version());
}

static void reply(json_t *id, json_t *result) {
    protocol_send(json_pack("{s:O, s:o}", "id", id, "result", result));
}

static void refuse(json_t *id, int code, const char *why) {
    protocol_send(
        json_pack("{s:O?, s:{s:i, s:s}}", "id", id, "error", "code", code, "message", why));
}

static void publish(const Document *document, json_t *diagnostics) {
    json_t *version = document->client->versions_diagnostics && json_is_integer(document->version)
                          ? document->version
                          : NULL;
    protocol_send(json_pack("{s:s, s:{s:s, s:O*, s:o}}", "method",
                            "textDocument/publishDiagnostics", "params", "uri", document->uri,
                            "version", version, "diagnostics", diagnostics));
}

static OpenFile open_file_of(const Document *document) {
    return (OpenFile){document->path, json_string_value(document->text),
                      json_string_length(document->text)};
}

static void analyse(const Server *server, Document *document) {
    Arena arena = {0};
    OpenFile *files = NULL;
    size_t count = 0;
    for (const Document *each = server->documents; each; each = each->next) {
        files = arena_extend(&arena, files, count, sizeof *files);
        files[count++] = open_file_of(each);
    }
    analysis_run(&document->analysis, &(AnalysisRequest){open_file_of(document), files, count,
                                                         server->options, document->wants_target});
    arena_free(&arena);
}

static void refresh(const Server *server, Document *document) {
    if (!document->is_stale)
        return;
    analyse(server, document);
    if (document->analysis.session.out_of_memory)
        arena_exhausted();
    document->is_stale = document->wants_target = false;
    publish(document, answer_diagnostics(document));
}

static json_t *document_field(const json_t *parameters, const char *key) {
    return json_object_get(json_object_get(parameters, "textDocument"), key);
}

// The link to the document that a message names, or the NULL that ends the list.
static Document **find_document(Server *server, const json_t *parameters) {
    const char *uri = json_string_value(document_field(parameters, "uri"));
    Document **link = &server->documents;
    while (*link && !(uri && strcmp((*link)->uri, uri) == 0))
        link = &(*link)->next;
    return link;
}

static Document *open_document(const Client *client, const char *uri) {
    Arena arena = {0};
    Document *document = arena_allocate(&arena, 1, sizeof *document);
    document->uri = arena_copy(&arena, uri, strlen(uri));
    document->path = protocol_path(&arena, document->uri);
    document->client = client;
    document->arena = arena;
    return document;
}

static void close_document(Document **link) {
    Document *document = *link;
    Arena arena = document->arena;
    *link = document->next;
    json_decref(document->text);
    json_decref(document->version);
    analysis_free(&document->analysis);
    arena_free(&arena);
}

static void set_text(Document *document, json_t *text, json_t *version) {
    document->may_differ = !json_is_string(text);
    if (document->may_differ)
        return;
    json_decref(document->text);
    json_decref(document->version);
    document->text = json_incref(text);
    document->version = json_incref(version);
    document->is_stale = true;
}

static void bring_to_front(Server *server, Document **link) {
    Document *document = *link;
    *link = document->next;
    document->next = server->documents;
    server->documents = document;
}

// Which file an import means may have changed, so it is not enough to know which were read.
static void recheck_importers(Server *server) {
    for (Document *each = server->documents; each; each = each->next)
        if (each->analysis.reads_files)
            each->is_stale = each->wants_target = true;
}

static void change_document(Server *server, Document **link, const json_t *parameters) {
    Document *document = *link;
    const json_t *changes = json_object_get(parameters, "contentChanges");
    const json_t *last = json_array_get(changes, json_array_size(changes) - 1);
    const json_t *range = json_object_get(last, "range");
    if (json_is_array(changes) && !last)
        return;
    // The server asked for whole texts, and a part must not be taken for one.
    set_text(document, range && !json_is_null(range) ? NULL : json_object_get(last, "text"),
             document_field(parameters, "version"));
    for (Document *each = server->documents; each; each = each->next)
        each->is_stale |= map_get_string(&each->analysis.texts_taken, document->path) != NULL;
    bring_to_front(server, link);
}

// After a message that could not be taken, which may have been a change to any document.
static void doubt_documents(Server *server) {
    for (Document *each = server->documents; each; each = each->next)
        each->may_differ = true;
}

static bool brings_text(const char *method) {
    return strcmp(method, "textDocument/didChange") == 0 ||
           strcmp(method, "textDocument/didOpen") == 0;
}

static void take_notice(Server *server, const char *method, const json_t *parameters) {
    Document **link = find_document(server, parameters);
    const char *uri = json_string_value(document_field(parameters, "uri"));
    json_t *text = document_field(parameters, "text");
    if (brings_text(method) && !uri)
        doubt_documents(server);
    if (strcmp(method, "textDocument/didChange") == 0 && *link) {
        change_document(server, link, parameters);
        return;
    }
    if (strcmp(method, "textDocument/didOpen") == 0 && uri && (*link || json_is_string(text))) {
        *link = *link ? *link : open_document(&server->client, uri);
        set_text(*link, text, document_field(parameters, "version"));
        (*link)->wants_target = true;
        bring_to_front(server, link);
    } else if (strcmp(method, "textDocument/didSave") == 0 && *link) {
        (*link)->is_stale = (*link)->wants_target = true;
    } else if (strcmp(method, "textDocument/didClose") == 0 && *link) {
        publish(*link, json_array());
        close_document(link);
    } else if (strcmp(method, "workspace/didChangeWatchedFiles") != 0) {
        return;
    }
    recheck_importers(server);
}

typedef struct {
    Answer *answer;
    Question question;
    json_t *result;
} Asking;

static void answer_step(Session *session, void *context) {
    Asking *asking = context;
    asking->question.session = session;
    asking->result = asking->answer(&asking->question);
}

static void ask_of_document(Server *server, json_t *id, const Feature *feature,
                            const json_t *parameters) {
    Document *document = *find_document(server, parameters);
    if (!document) {
        refuse(id, INVALID_PARAMETERS, "the document is not open");
        return;
    }
    const json_t *position = json_object_get(parameters, "position");
    if (feature->has_position && !(json_is_integer(json_object_get(position, "line")) &&
                                   json_is_integer(json_object_get(position, "character")))) {
        refuse(id, INVALID_PARAMETERS, "the request has no position");
        return;
    }
    refresh(server, document);
    Asking asking = {feature->answer, {NULL, document, parameters, &server->std_copy}, NULL};
    Session session = {0};
    if (document->analysis.source)
        session_run(&session, answer_step, &asking);
    session_free(&session);
    reply(id, asking.result ? asking.result : json_null());
}

static void initialize(Server *server, json_t *id, const json_t *parameters) {
    const json_int_t editor = json_integer_value(json_object_get(parameters, "processId"));
    // From inside a container, the editor's process cannot be seen at all.
    server->editor =
        editor > 0 && editor <= INT_MAX && console_is_alive((int)editor) ? (int)editor : 0;
    server->client = client_read(json_object_get(parameters, "capabilities"));
    server->phase = RUNNING;
    reply(id, describe_server(&server->client));
}

static void take_request(Server *server, json_t *id, const char *method, const json_t *parameters) {
    size_t row = 0;
    while (row < COUNT_OF(FEATURES) && strcmp(FEATURES[row].method, method) != 0)
        row++;
    if (server->phase == STARTING && strcmp(method, "initialize") == 0) {
        initialize(server, id, parameters);
    } else if (server->phase == STARTING) {
        refuse(id, NOT_INITIALIZED, "`initialize` must come first");
    } else if (server->phase == SHUT_DOWN) {
        refuse(id, INVALID_REQUEST, "the server has been shut down");
    } else if (strcmp(method, "initialize") == 0) {
        refuse(id, INVALID_REQUEST, "the server is initialized already");
    } else if (strcmp(method, "shutdown") == 0) {
        server->phase = SHUT_DOWN;
        std_files_copy_remove(&server->std_copy); // a client may not wait for the exit
        reply(id, json_null());
    } else if (row < COUNT_OF(FEATURES)) {
        ask_of_document(server, id, &FEATURES[row], parameters);
    } else {
        refuse(id, METHOD_NOT_FOUND, "the server does not have this method");
    }
}

// False if it says to exit.
static bool take_message(Server *server, const json_t *message) {
    const char *method = json_string_value(json_object_get(message, "method"));
    const json_t *parameters = json_object_get(message, "params");
    json_t *id = json_object_get(message, "id");
    const bool has_id = json_is_string(id) || json_is_number(id);
    if (!method && (json_object_get(message, "result") || json_object_get(message, "error")))
        return true; // a response gets none
    if (!method || (id && brings_text(method)))
        doubt_documents(server);
    if (!message)
        refuse(NULL, PARSE_ERROR, "the message is not JSON in UTF-8");
    else if (!method)
        refuse(has_id ? id : NULL, INVALID_REQUEST, "the message has no method");
    else if (has_id)
        take_request(server, id, method, parameters);
    else if (id)
        refuse(NULL, INVALID_REQUEST, "an id is a number or a string");
    else if (server->phase == RUNNING)
        take_notice(server, method, parameters);
    return !method || strcmp(method, "exit") != 0;
}

// False if the editor has ended, but left its end of the pipe with another process.
static bool await_message(const Server *server) {
    while (server->editor && !protocol_has_input(WATCH_MILLISECONDS))
        if (!console_is_alive(server->editor))
            return false;
    return true;
}

static Reception serve(Server *server) {
    for (bool goes_on = true; goes_on;) {
        // A text that has been typed over already is not worth checking.
        for (Document *each = server->documents;
             each && server->phase == RUNNING && !protocol_has_input(0); each = each->next)
            refresh(server, each);
        if (!await_message(server))
            break;
        json_t *message = NULL;
        const Reception reception = protocol_receive(&message);
        if (reception != RECEIVED_MESSAGE)
            return reception;
        server->phase = server->phase == UNUSED ? STARTING : server->phase;
        goes_on = take_message(server, message);
        json_decref(message);
    }
    return RECEIVED_END;
}

static Exit run_lsp(Command *command) {
    const Words folders = command->options[OPTION_INCLUDE];
    Server server = {0};
    bool is_ready = !ambi_options_create(&server.options, &command->error);
    for (size_t i = 0; is_ready && i < folders.count; i++)
        is_ready = !ambi_options_add_include(server.options, folders.items[i], &command->error);
    (void)setvbuf(stdin, NULL, _IONBF, 0); // so that poll sees all that is waiting
    if (is_ready && serve(&server) == RECEIVED_NONSENSE)
        is_ready = REFUSE(&command->why, "standard input is not the Language Server Protocol; "
                                         "`ambi lsp` is for an editor to start");
    while (server.documents)
        close_document(&server.documents);
    std_files_copy_remove(&server.std_copy);
    ambi_options_release(server.options);
    if (!is_ready)
        return command_fail(command);
    return server.phase == SHUT_DOWN || server.phase == UNUSED ? EXIT_OK : EXIT_FAILED;
}

const Subcommand LSP_SUBCOMMAND = {
    .name = "lsp",
    .summary = "serve an editor, by the Language Server Protocol",
    .operands = "",
    .options = OPTION_BIT(INCLUDE) | OPTION_BIT(STDIO),
    .details = "An editor starts this, and talks to it on standard input and output. It gives\n"
               "diagnostics, hover, definitions, completion, symbols and formatting.",
    .example = "-I examples",
    .run = run_lsp,
};
