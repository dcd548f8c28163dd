// The files of stdlib/, which are embedded in the library.
#ifndef AMBI_SYNTAX_LIBRARY_H
#define AMBI_SYNTAX_LIBRARY_H

#include "syntax/program.h"

// The one module that its top-level files make. NULL if it reports an error.
Module *library_parse_std(Session *session);
// Parses a file as one of the library, and adds it to a module. False if it reports an error.
bool library_add_file(Session *session, Module *module, const ImportedFile *found);
// Of each file in turn, from stdlib/; NULL after the last.
const char *library_path(size_t index);

#endif
