// A program: its main module and a snapshot of all that it imports. Immutable once loaded.
//
// Everything here runs inside a step, on any stack, reports errors in the session, and gives NULL
// after one. What it returns lives in that session.
#ifndef AMBI_SYNTAX_PROGRAM_H
#define AMBI_SYNTAX_PROGRAM_H

#include "base/map.h"
#include "syntax/ast.h"

// One file, or all the files of the standard library, which share one scope.
struct Module {
    const char *name; // its file's, or `std`
    uint32_t index;   // in its program's `modules`; 0 for a file of the prelude
    bool is_library;
    LIST(const AstFile *) files;
    AstDeclList decls; // of all its files, in order, imports included
    AstDeclList tests;
    Map named; // the first declaration of each name; a test has none
};

void module_add_decls(Session *session, Module *module, const AstDeclList *decls);

typedef struct Program Program;
struct Program {
    const Module *main;
    const Module *std;            // NULL unless it is imported, or is `main`
    LIST(const Module *) modules; // each after those that it imports, so `main` is last
};

// What an importer found. All of it needs to last only until the importer is next called.
typedef struct {
    const char *name;     // for messages, and for the file's own imports to be relative to
    const char *identity; // equal for every spelling of one file
    const void *bytes;    // may be NULL if `identity` was given before
    size_t size;
} ImportedFile;

// Finds the file that `path` means in the file named `from`. If it cannot, it reports an error at
// `path.span` and gives false.
typedef struct {
    bool (*find)(Session *session, void *context, const char *from, AstName path,
                 ImportedFile *file);
    void *context;
} Importer;

// Parses `main` and all that it imports. A cycle of imports is an error.
const Program *program_load(Session *session, const ImportedFile *main, const Importer *importer);

// The program whose main module is the standard library.
const Program *program_load_std(Session *session);

// One expression, such as an entry's spelling. `name` stands for the text in messages.
const AstExpr *program_parse_expression(Session *session, const char *name, const char *text);

// The private prelude is stdlib/builtin/. Its files are known by paths such as `builtin/mix.ambi`.
// This gives the file in which an unindented line declares `name`, or NULL, and parses nothing.
// A path always has the same address.
const char *prelude_path_of(const char *name);

// Parses a file of the prelude, which imports nothing. A path that is not there is a bug.
const Module *prelude_parse(Session *session, const char *path);

#endif
