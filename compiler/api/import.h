// Finds the files of a program: through the embedder's callback, or else in the file system.
#ifndef AMBI_API_IMPORT_H
#define AMBI_API_IMPORT_H

#include "api/handle.h"
#include "base/floats.h"

// All zeros but for `options` is fresh. Its texts are on the heap, because a callback must not be
// left by a jump.
struct ambi_import {
    CallersFloats *floats;
    const ambi_options *options;
    Text name, bytes, refusal; // of the latest file
    bool is_provided;
    uint32_t callbacks; // so far
    Map read_files;     // by identity
};

// An Importer's function, whose context is an ambi_import.
bool import_find(Session *session, void *context, const char *from, AstName path,
                 ImportedFile *file);

// Inside a step. False, with an error reported, if the main file cannot be read.
bool import_read_main(Session *session, ambi_import *import, ImportedFile *file);
// Inside a step: what an import that leads back to the main file will be identified by.
const char *import_main_identity(Session *session, const ambi_import *import, const char *name);

void import_free(ambi_import *import);

#endif
