// The files of stdlib/, which are embedded in the library and parsed only when they are needed.
#include "syntax/library.h"

#include "syntax/parse.h"

#include <string.h>

typedef struct {
    const char *path;
    const unsigned char *bytes; // followed by a NUL
    size_t size;
} LibraryFile;

static const LibraryFile library_files[] = {
#include "library_files.inc"
    {NULL, NULL, 0},
};

bool library_add_file(Session *session, Module *module, const ImportedFile *found) {
    Source *source = source_decode(session, found->name, found->bytes, found->size);
    if (!source)
        return false;
    source->is_library = true;
    const AstFile *file = parse_file(session, source);
    if (!file)
        return false;
    PUSH(session, module->files, file);
    for (uint32_t i = 0; i < file->decls.count; i++) {
        const AstDecl *decl = file->decls.items[i];
        if (decl->kind == AST_DECL_IMPORT)
            report_bug(session, decl->span, "a file of the standard library imports nothing");
    }
    module_add_decls(session, module, &file->decls);
    return true;
}

static bool add_embedded(Session *session, Module *module, const LibraryFile *file) {
    const char *name = session_format(session, "stdlib/%s", file->path);
    return library_add_file(session, module, &(ImportedFile){name, name, file->bytes, file->size});
}

static Module *new_library_module(Session *session, const char *name) {
    return session_copy(session, &(Module){.name = name, .is_library = true}, sizeof(Module));
}

Module *library_parse_std(Session *session) {
    Module *module = new_library_module(session, "std");
    bool is_whole = true;
    for (const LibraryFile *file = library_files; file->path; file++)
        if (!strchr(file->path, '/'))
            is_whole &= add_embedded(session, module, file);
    return is_whole ? module : NULL;
}

static bool line_declares(const char *line, const char *name, size_t length) {
    if (*line < 'a' || *line > 'z')
        return false;
    Token token = lexer_scan(line, 0);
    if (token.kind == TOKEN_PUB)
        token = lexer_scan(line, token.end);
    if (token.kind != TOKEN_FN && token.kind != TOKEN_CONST && token.kind != TOKEN_STRUCT &&
        token.kind != TOKEN_KERNEL)
        return false;
    token = lexer_scan(line, token.end);
    return token.end - token.start == length && memcmp(line + token.start, name, length) == 0;
}

static bool file_declares(const LibraryFile *file, const char *name) {
    const size_t length = strlen(name);
    for (const char *line = (const char *)file->bytes; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (line_declares(line, name, length))
            return true;
    }
    return false;
}

const char *library_path(size_t index) {
    return library_files[index].path;
}

const char *prelude_path_of(const char *name) {
    static const char folder[] = "builtin/";
    for (const LibraryFile *file = library_files; file->path; file++)
        if (strncmp(file->path, folder, sizeof folder - 1) == 0 && file_declares(file, name))
            return file->path;
    return NULL;
}

const Module *prelude_parse(Session *session, const char *path) {
    for (const LibraryFile *file = library_files; file->path; file++)
        if (strcmp(file->path, path) == 0) {
            Module *module = new_library_module(session, file->path);
            return add_embedded(session, module, file) ? module : NULL;
        }
    report_bug(session, (Span){0}, "the prelude has no file `%s`", path);
}
