// The standard library as files that an editor can open.
#ifndef AMBI_CLI_LSP_STD_FILES_H
#define AMBI_CLI_LSP_STD_FILES_H

#include "cli/arena.h"
#include "syntax/program.h"

// Inside a step: whether the file is in stdlib/ or its builtin/, in Ambi's sources or in a copy.
bool std_files_include(Session *session, const char *path);
// As program_load, for such a file: it shares its scope with those beside it, and comes first.
const Program *std_files_load_around(Session *session, const ImportedFile *main,
                                     const Importer *importer);

// Whether it is one that is part of the command, and so has no path.
bool std_files_is_embedded(const Source *source);

// A temporary folder of read-only files, made when it is first needed. All zeros is none.
typedef struct {
    Arena arena;
    const char *folder;
} StdCopy;

// Inside a step: the path of an embedded file in the copy, or NULL if it cannot be written.
const char *std_files_copy_path(Session *session, StdCopy *copy, const Source *source);
void std_files_copy_remove(StdCopy *copy);

#endif
