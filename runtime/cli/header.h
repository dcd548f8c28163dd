// The C header that `ambi build` writes.
#ifndef AMBI_CLI_HEADER_H
#define AMBI_CLI_HEADER_H

#include "cli/command.h"
#include "cli/json.h"

// A field or a parameter, as another language needs to know it.
typedef struct {
    const char *name;
    ambi_kind kind;        // of an array, its innermost element's; AMBI_NONE for a handle
    const char *type_name; // in C, of a vector or a struct
    ambi_mode mode;        // any but AMBI_MODE_VALUE is passed by its address
    bool is_array;
} HeaderMember;

typedef struct {
    const char *module;
    json_t *taken;      // at the top level, in lower case
    json_t *type_names; // by their names in C
    Text types, interfaces;
} FortranModule;

typedef struct {
    Command *command;
    Arena *arena;
    ambi_program *program;
    const char *prefix;
    bool has_symbols;   // else the functions are `static inline`
    json_t *names;      // that are taken at the top level
    json_t *type_names; // by the C text of each struct that has been defined
    json_t *met;        // the same by address, for the types of one signature
    const char *layout; // the name of the struct of a shape and strides, once it is defined
    Text types, prototypes, functions;
    FortranModule fortran;
} Header;

// `prefix_name`, with underscores after it if that is taken.
const char *header_claim(Header *header, const char *name);
// Adds the three functions of an entry, and the types that they need. `name` has been claimed.
void header_add_entry(Header *header, const char *name, const char *spelling,
                      const ambi_signature *signature);
// Adds the two that take layouts, if it has a view with a dimension.
void header_add_strided(Header *header, const char *name, const char *spelling,
                        const ambi_signature *signature);
// Adds the function `name`, which compiles the embedded program and attaches the binaries.
void header_write_loader(Header *header, const char *name, ambi_bytes *const *binaries,
                         size_t count);
// Starts a function's definition, and declares it if it is a symbol.
void header_open_function(Header *header, const char *name, const char *parameters);

void header_fortran_begin(Header *header);
void header_fortran_add_type(Header *header, const char *c_name, const ambi_type *type,
                             const HeaderMember *fields);
void header_fortran_add_function(Header *header, const char *symbol, const HeaderMember *parameters,
                                 size_t count);
void header_fortran_end(Header *header, Text *out);

#endif
