// Finds the files of a program: through the embedder's callback, or else in the file system.
#include "api/import.h"

#include "os/os.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { MOST_CALLBACKS = 100000, LONGEST_NAME = 4096 };

void import_free(ambi_import *import) {
    text_free(&import->name);
    text_free(&import->bytes);
    text_free(&import->refusal);
    import->is_provided = false;
}

void ambi_import_provide(ambi_import *import, const char *name, const void *bytes, size_t size) {
    if (!import)
        return;
    if (!name || (!bytes && size)) {
        ambi_import_refuse(import, "ambi_import_provide was given NULL");
        return;
    }
    import_free(import);
    import->is_provided = true;
    text_put(&import->name, name);
    // One byte past the limit is enough to be refused.
    text_append(&import->bytes, bytes, size > MAX_SOURCE_BYTES ? MAX_SOURCE_BYTES + 1 : size);
}

void ambi_import_refuse(ambi_import *import, const char *reason) {
    if (!import)
        return;
    import_free(import);
    text_put(&import->refusal, reason ? reason : "");
}

// A callback that joins paths without tidying them turns a cycle into ever more files.
static void stop_if_endless(Session *session, ambi_import *import, AstName path) {
    if (++import->callbacks <= MOST_CALLBACKS && import->name.length <= LONGEST_NAME)
        return;
    report_error(session, path.span,
                 "this passes the limit of %d imports, or of %d bytes in a file's name; does the "
                 "import callback give one file many names?",
                 MOST_CALLBACKS, LONGEST_NAME);
    session_stop(session);
}

static bool ask_callback(Session *session, ambi_import *import, const char *from, AstName path,
                         ImportedFile *file) {
    floats_leave(import->floats);
    import->options->callback(import->options->callback_context, from, path.text, import);
    floats_enter(import->floats);
    if (import->name.failed || import->bytes.failed || import->refusal.failed)
        session_out_of_memory(session);
    stop_if_endless(session, import, path);
    if (import->is_provided)
        *file = (ImportedFile){import->name.data, import->name.data, import->bytes.data,
                               import->bytes.length};
    else if (import->refusal.length)
        report_error(session, path.span, "cannot import `%s`: %s", path.text, import->refusal.data);
    else
        report_error(session, path.span, "cannot find `%s`", path.text);
    return import->is_provided;
}

// Gives 0 or an errno. It stops soon after the limit, so that an endless stream ends too.
static int read_whole_file(const char *path, Text *bytes) {
    int file;
    int problem = os_open_to_read(path, &file);
    if (problem)
        return problem;
    for (size_t count = 1;
         count && !problem && !bytes->failed && bytes->length <= MAX_SOURCE_BYTES;) {
        char block[8192];
        problem = os_read(file, block, sizeof block, &count);
        text_append(bytes, block, count);
    }
    os_close(file);
    return problem;
}

static const char *file_problem_words(int problem) {
    switch (problem) {
    case ENOENT:
    case ENOTDIR: return "there is no such file";
    case EISDIR: return "it is a folder";
    case EACCES:
    case EPERM: return "permission denied";
    case ELOOP: return "its symbolic links make a loop";
    case ENAMETOOLONG: return "its name is too long";
    case EMFILE:
    case ENFILE: return "too many files are open";
    case EBUSY: return "another program is using it";
    case EIO: return "input/output error";
    case EFBIG: return "it is too large";
#ifdef EDQUOT
    case EDQUOT:
#endif
    case ENOSPC: return "there is no room on its disk";
    case EROFS: return "its disk is read-only";
    case ENOMEM: return "out of memory";
    default: return NULL;
    }
}

FileProblem api_file_problem(int problem) {
    FileProblem result;
    const char *words = file_problem_words(problem);
    if (words)
        (void)snprintf(result.words, sizeof result.words, "%s", words);
    else
        (void)snprintf(result.words, sizeof result.words, "system error %d", problem);
    return result;
}

static bool read_source_file(Session *session, ambi_import *import, Span where,
                             ImportedFile *file) {
    const int problem = read_whole_file(file->name, &import->bytes);
    if (import->bytes.failed)
        session_out_of_memory(session);
    if (problem)
        report_error(session, where, "cannot read `%s`: %s", file->name,
                     api_file_problem(problem).words);
    file->bytes = import->bytes.data;
    file->size = import->bytes.length;
    return !problem;
}

static const char *file_identity(Session *session, const OsFileStatus *status) {
    return session_format(session, "%ju:%ju:%ju", (uintmax_t)status->volume,
                          (uintmax_t)status->node[0], (uintmax_t)status->node[1]);
}

bool import_read_main(Session *session, ambi_import *import, ImportedFile *file) {
    return read_source_file(session, import, (Span){0}, file);
}

const char *import_main_identity(Session *session, const ambi_import *import, const char *name) {
    OsFileStatus status;
    if (import->options->callback)
        return name;
    return !os_status(name, &status) ? file_identity(session, &status) : "";
}

// Place 0 is beside the importer, and the rest are the include folders.
static const char *candidate_path(Session *session, const ambi_options *options, const char *from,
                                  const char *path, uint32_t place) {
    if (os_is_absolute(path))
        return path;
    while (path[0] == '.' && path[1] == '/' && path[2] != '/')
        path += 2;
    if (place == 0)
        return session_format(session, "%.*s%s", (int)os_folder_length(from), from, path);
    const char *folder = options->folders.items[place - 1];
    const bool needs_slash = folder[os_folder_length(folder)];
    return session_format(session, "%s%s%s", folder, needs_slash ? "/" : "", path);
}

static void report_not_found(Session *session, const ambi_options *options, const char *from,
                             AstName path) {
    Diagnostic *error = report_error(session, path.span, "cannot find `%s`", path.text);
    for (uint32_t place = 0; !os_is_absolute(path.text) && place <= options->folders.count; place++)
        report_note(session, error, (Span){0}, "there is no file `%s`",
                    candidate_path(session, options, from, path.text, place));
    if (strcmp(path.text, "std") == 0 || strcmp(path.text, "std.ambi") == 0)
        report_note(session, error, (Span){0}, "the standard library is `import std;`");
}

static bool search_folders(Session *session, ambi_import *import, const char *from, AstName path,
                           ImportedFile *file) {
    for (uint32_t place = 0; place <= import->options->folders.count; place++) {
        OsFileStatus status;
        file->name = candidate_path(session, import->options, from, path.text, place);
        const int problem = os_status(file->name, &status);
        if (problem == ENOENT || problem == ENOTDIR || (!problem && status.kind == OS_FOLDER))
            continue;
        // Opening a pipe could wait for ever.
        if (problem || status.kind != OS_FILE) {
            report_error(session, path.span, "cannot read `%s`: %s", file->name,
                         problem ? api_file_problem(problem).words : "it is not a regular file");
            return false;
        }
        file->identity = file_identity(session, &status);
        if (map_get_string(&import->read_files, file->identity))
            return true;
        if (!read_source_file(session, import, path.span, file))
            return false;
        map_put_string(session, &import->read_files, file->identity, import);
        return true;
    }
    report_not_found(session, import->options, from, path);
    return false;
}

bool import_find(Session *session, void *context, const char *from, AstName path,
                 ImportedFile *file) {
    ambi_import *import = context;
    import_free(import);
    return import->options->callback ? ask_callback(session, import, from, path, file)
                                     : search_folders(session, import, from, path, file);
}
