// What the compiler's counted handles have in common, and what the files of api/ share.
#ifndef AMBI_API_HANDLE_H
#define AMBI_API_HANDLE_H

#include "api/api.h"

#include <stdatomic.h>

// The first member of each. All that a handle owns is in its session.
typedef struct {
    atomic_size_t references;
    Session session;
} Handle;

// Zeroed, with one reference. NULL if memory ran out.
void *handle_create(size_t size);
// Both take NULL. Only the release of the last reference frees the handle, and gives true.
void *handle_retain(void *handle);
bool handle_release(void *handle);

// The error for an argument that must not be NULL.
ambi_status api_fail_null(ambi_error **error, const char *function, const char *argument);

// Inside a step: a self-contained copy of a chain, whose errors come first. NULL if it is empty.
const ambi_diagnostic *api_publish(Session *session, const Diagnostic *first);

// Inside a step: the whole text of a span.
const char *api_source_text(Session *session, Span span);

struct ambi_options {
    Handle handle;
    Options choices;
    LIST(const char *) folders;
    ambi_import_callback *callback;
    void *callback_context;
};

struct ambi_declaration {
    const AstDecl *syntax;
    Position position;
    const char *faults;
    const char **constraints, **defaults; // of each compile-time parameter
    const char **types;                   // of each parameter, and of the result
};

typedef LIST(const ambi_declaration *) DeclarationList;

typedef struct {
    const Source *source;
    AstDeclList imports; // but for `import std;`
} ProgramFile;

struct ambi_program {
    Handle handle; // counts holds, and all its user's references as one
    atomic_size_t user_references;
    _Atomic(ApiAttachment *) attachment;
    const Program *syntax;
    Options choices;
    const ambi_diagnostic *warnings;
    LIST(ProgramFile) files;
    uint32_t *file_of_module;
    DeclarationList entries, tests;
    Map entries_by_name;
};

// Copies out a target, or fails if it is NULL or its properties disagree.
ambi_status api_target_read(const ambi_target *target, Target *description, ambi_error **error);

// Inside a step: fills in the program's entries and tests.
void api_list_declarations(Session *session, ambi_program *program);

// Takes out of a session's diagnostics the warnings that the program itself has.
void api_drop_known_warnings(Session *session, const ambi_program *program);

#endif
