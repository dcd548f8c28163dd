// What the back ends that open a vendor's library at run time share.
#ifndef AMBI_BACKENDS_LOADER_H
#define AMBI_BACKENDS_LOADER_H

#include "backends/backend.h"

// A function to look up, and where its address goes in a table of function pointers.
typedef struct {
    const char *name;
    size_t offset;
} LoaderSymbol;

// Opens the first of `names`, which ends in NULL, that loads. On failure, appends the system's
// reason for the first. A vendor's library is never closed: its threads outlive their users.
void *loader_open(const char *const *names, Text *reason);

// Fills in `table`. Gives the name of a symbol that the library lacks, or NULL.
const char *loader_bind(void *library, const LoaderSymbol *symbols, size_t count, void *table);

// Zeroed heap memory for a back end's object, or NULL with `error` filled in.
void *loader_allocate(size_t bytes, BackendError *error);

// Runs a vendor's compiler on a stack with room for it, which the calling thread may lack. False,
// with `error` filled in, if there is no memory for one.
bool loader_run_compiler(SessionStep *step, void *context, BackendError *error);

#endif
