// The standard library as files that an editor can open.
#include "cli/lsp/std_files.h"

#include "cli/file.h"
#include "syntax/library.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// Those of a copy, each inside the one before.
static const char *const FOLDERS[] = {"", "/stdlib", "/stdlib/builtin"};

typedef LIST(const char *) Paths;

static const char *folder_of(Session *session, const char *path) {
    const char *slash = strrchr(path, '/');
    return session_string(session, path, slash ? (size_t)(slash - path) : 0);
}

static bool ends_with(const char *text, const char *end) {
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

// A user's own folder may be called stdlib, but has no builtin/.
bool std_files_include(Session *session, const char *path) {
    const char *folder = folder_of(session, path);
    return ends_with(folder, FOLDERS[2]) ||
           (ends_with(folder, FOLDERS[1]) &&
            access(session_format(session, "%s/builtin", folder), F_OK) == 0);
}

// The server ends when memory runs out, so a jump from here leaks nothing that matters.
static Paths sources_in(Session *session, const char *folder) {
    Paths paths = {0};
    DIR *entries = opendir(folder);
    for (const struct dirent *entry; entries && (entry = readdir(entries));)
        if (entry->d_name[0] != '.' && file_has_extension(entry->d_name, ".ambi"))
            PUSH(session, paths, session_format(session, "%s/%s", folder, entry->d_name));
    if (entries)
        (void)closedir(entries);
    return paths;
}

const Program *std_files_load_around(Session *session, const ImportedFile *main,
                                     const Importer *importer) {
    Module *module = NEW(session, Module);
    *module = (Module){.name = "std", .is_library = true};
    const Paths paths = sources_in(session, folder_of(session, main->name));
    bool is_whole = library_add_file(session, module, main);
    for (uint32_t i = 0; is_whole && i < paths.count; i++) {
        ImportedFile found = {0};
        if (strcmp(paths.items[i], main->name) != 0)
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
    return source->is_library && source->name[0] != '/';
}

// Not by file_write, whose wait for the disk would be paid for each file, and gain nothing here.
static const char *write_source(Session *session, const char *folder, const Source *source) {
    const char *path = session_format(session, "%s/%s", folder, source->name);
    const int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR);
    if (file < 0)
        return errno == EEXIST ? path : NULL;
    const bool is_whole = write(file, source->text, source->length) == (ssize_t)source->length;
    if (close(file) == 0 && is_whole)
        return path;
    (void)unlink(path);
    return NULL;
}

static bool make_folders(Session *session, StdCopy *copy) {
    const char *parent = getenv("TMPDIR");
    char *pattern =
        arena_format(&copy->arena, "%s/ambi-XXXXXX", parent && *parent == '/' ? parent : "/tmp");
    copy->folder = mkdtemp(pattern);
    for (size_t i = 1; copy->folder && i < COUNT_OF(FOLDERS); i++)
        (void)mkdir(session_format(session, "%s%s", copy->folder, FOLDERS[i]), S_IRWXU);
    return copy->folder != NULL;
}

const char *std_files_copy_path(Session *session, StdCopy *copy, const Source *source) {
    // Old temporary files may have been cleared away under an editor that has run for days.
    const bool exists = copy->folder && access(copy->folder, F_OK) == 0;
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

static void remove_step(Session *session, void *context) {
    const StdCopy *copy = context;
    for (size_t i = COUNT_OF(FOLDERS); i-- > 0;) {
        const char *folder = session_format(session, "%s%s", copy->folder, FOLDERS[i]);
        const Paths paths = sources_in(session, folder);
        for (uint32_t j = 0; j < paths.count; j++)
            (void)unlink(paths.items[j]);
        (void)rmdir(folder);
    }
}

void std_files_copy_remove(StdCopy *copy) {
    Session session = {0};
    if (copy->folder)
        session_run(&session, remove_step, copy);
    session_free(&session);
    arena_free(&copy->arena);
    *copy = (StdCopy){0};
}
