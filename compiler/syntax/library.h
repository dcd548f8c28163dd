// The files of stdlib/, which are embedded in the library.
#ifndef AMBI_SYNTAX_LIBRARY_H
#define AMBI_SYNTAX_LIBRARY_H

#include "syntax/program.h"

// The one module that its top-level files make. NULL if it reports an error.
Module *library_parse_std(Session *session);

#endif
