// The standard library as files that an editor can open.
#include "cli/lsp/std_files.h"

#include "cli/file.h"
#include "os/console.h"
#include "syntax/library.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

// Those of a copy, each inside the one before.
static const char *const FOLDERS[] = {"", "/stdlib", "/stdlib/builtin"};

typedef LIST(const char *) Paths;

static const char *folder_of(Session *session, const char *path) {
    Text slashed = {.session = session};
    console_put_slashed(&slashed, path);
    const size_t length = os_folder_length(path);
    return session_string(session, slashed.data, length ? length - 1 : 0);
}

static bool ends_with(const char *text, const char *end) {
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

// A user's own folder may be called stdlib, but has no builtin/.
bool std_files_include(Session *session, const char *path) {
    const char *folder = folder_of(session, path);
    return ends_with(folder, FOLDERS[2]) ||
           (ends_with(folder, FOLDERS[1]) &&
            os_exists(session_format(session, "%s/builtin", folder)));
}

typedef struct {
    Session *session;
    const char *folder;
    Paths paths;
} SourceListing;

// The server ends when memory runs out, so a jump from here leaks nothing that matters.
static int list_source(const char *name, void *context) {
    SourceListing *listing = context;
    Session *session = listing->session;
    if (name[0] != '.' && file_has_extension(name, ".ambi"))
        PUSH(session, listing->paths, session_format(session, "%s/%s", listing->folder, name));
    return 0;
}

static Paths sources_in(Session *session, const char *folder) {
    SourceListing listing = {.session = session, .folder = folder};
    os_list_folder(folder, list_source, &listing);
    return listing.paths;
}

const Program *std_files_load_around(Session *session, const ImportedFile *main,
                                     const Importer *importer) {
    Module *module = NEW(session, Module);
    *module = (Module){.name = "std", .is_library = true};
    const Paths paths = sources_in(session, folder_of(session, main->name));
    bool is_whole = library_add_file(session, module, main);
    for (uint32_t i = 0; is_whole && i < paths.count; i++) {
        ImportedFile found = {0};
        if (strcmp(strrchr(paths.items[i], '/') + 1, main->name + os_folder_length(main->name)) !=
            0)
            is_whole = importer->find(session, importer->context, main->name,
                                      (AstName){.text = paths.items[i]}, &found) &&
                       library_add_file(session, module, &found);
    }
    if (!is_whole)
        return NULL;
    Program *program = NEW(session, Program);
    program->main = program->std = module;
    PUSH(session, program->modules, module);
    return program;
}

bool std_files_is_embedded(const Source *source) {
    return source->is_library && !os_is_absolute(source->name);
}

// Not by file_write, whose wait for the disk would be paid for each file, and gain nothing here.
static const char *write_source(Session *session, const char *folder, const Source *source) {
    const char *path = session_format(session, "%s/%s", folder, source->name);
    int file;
    const int problem = os_create(path, OS_READ_ONLY, &file);
    if (problem)
        return problem == EEXIST ? path : NULL;
    const bool is_whole = !os_write(file, source->text, source->length);
    if (!os_close(file) && is_whole)
        return path;
    os_remove_tree(path);
    return NULL;
}

static bool make_folders(Session *session, StdCopy *copy) {
    const char *parent = os_temporary_folder(0);
    char *path = parent ? arena_format(&copy->arena, "%s/ambi-XXXXXX", parent) : NULL;
    copy->folder = path && !os_make_unique_folder(path) ? path : NULL;
    for (size_t i = 1; copy->folder && i < COUNT_OF(FOLDERS); i++)
        os_make_private_folder(session_format(session, "%s%s", copy->folder, FOLDERS[i]));
    return copy->folder != NULL;
}

const char *std_files_copy_path(Session *session, StdCopy *copy, const Source *source) {
    // Old temporary files may have been cleared away under an editor that has run for days.
    const bool exists = copy->folder && os_exists(copy->folder);
    if (!exists && !make_folders(session, copy))
        return NULL;
    // A file is checked with those beside it.
    for (size_t i = 0; library_path(i); i++) {
        const Module *file = prelude_parse(session, library_path(i));
        if (file)
            write_source(session, copy->folder, file->files.items[0]->source);
    }
    return write_source(session, copy->folder, source);
}

void std_files_copy_remove(StdCopy *copy) {
    if (copy->folder)
        os_remove_tree(copy->folder);
    arena_free(&copy->arena);
    *copy = (StdCopy){0};
}
