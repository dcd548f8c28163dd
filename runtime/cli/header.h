// The C header that `ambi build` writes.
#ifndef AMBI_CLI_HEADER_H
#define AMBI_CLI_HEADER_H

#include "cli/command.h"
#include "cli/json.h"

typedef struct {
    Command *command;
    Arena *arena;
    ambi_program *program;
    const char *prefix;
    json_t *names;      // that are taken at the top level
    json_t *type_names; // by the C text of each struct that has been defined
    json_t *met;        // the same by address, for the types of one signature
    const char *layout; // the name of the struct of a shape and strides, once it is defined
    Text types, functions;
} Header;

// `prefix_name`, with underscores after it if that is taken.
const char *header_claim(Header *header, const char *name);
// Adds the three functions of an entry, and the types that they need. `name` has been claimed.
void header_add_entry(Header *header, const char *name, const char *spelling,
                      const ambi_signature *signature);
// Adds the two that take layouts, if it has a view with a dimension.
void header_add_strided(Header *header, const char *name, const char *spelling,
                        const ambi_signature *signature);
// Writes the function `name`, which compiles the embedded program and attaches the binaries.
void header_write_loader(Header *header, Text *out, const char *name, ambi_bytes *const *binaries,
                         size_t count);

#endif
