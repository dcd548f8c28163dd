// Looks for a library where toolkits, Linux distributions, conda and pip put it.
#define _GNU_SOURCE
#include "backends/search.h"

#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

// `base` is a plain path, and `folders` a pattern below it.
static void search_below(LibrarySearch *search, const char *base, size_t length,
                         const char *folders) {
    if (search->is_done)
        return;
    Text pattern = {0};
    for (size_t i = 0; i < length; i++) {
        if (strchr("*?[\\", base[i]))
            text_put_char(&pattern, '\\');
        text_put_char(&pattern, base[i]);
    }
    text_format(&pattern, "/%s%s%s", folders, *folders ? "/" : "", search->files);
    glob_t matches = {0};
    if (!pattern.failed && glob(pattern.data, 0, NULL, &matches) == 0)
        for (size_t i = 0; i < matches.gl_pathc; i++)
            if (strlen(matches.gl_pathv[i]) < LIBRARY_PATH_BYTES &&
                access(matches.gl_pathv[i], R_OK) == 0)
                search->consider(search, matches.gl_pathv[i]);
    globfree(&matches);
    text_free(&pattern);
}

// The variable holds paths between colons. Relative ones are passed over, so that no library is
// taken from whatever folder the program happens to run in.
static void search_variable(LibrarySearch *search, const char *variable, const char *folders) {
    for (const char *list = secure_getenv(variable); list && *list;) {
        const size_t length = strcspn(list, ":");
        if (list[0] == '/')
            search_below(search, list, length, folders);
        list += length + (list[length] == ':');
    }
}

void search_beside(LibrarySearch *search, const char *file, const char *folders) {
    const char *slash = strrchr(file, '/');
    if (slash)
        search_below(search, file, (size_t)(slash - file), folders);
}

// A virtual environment's `python` is a link out of it, so only the name by which it was started
// tells which one it is. That may be relative, and is taken before the program can change folder.
static char started_as[LIBRARY_PATH_BYTES];

__attribute__((constructor)) static void note_how_started(void) {
    const char *name = program_invocation_name;
    char folder[LIBRARY_PATH_BYTES] = "";
    if (!name || !strchr(name, '/') || (*name != '/' && !getcwd(folder, sizeof folder)) ||
        snprintf(started_as, sizeof started_as, "%s%s%s", folder, *folder ? "/" : "", name) >=
            (int)sizeof started_as)
        started_as[0] = '\0';
}

// Anyone who starts a program can give it any name.
static bool is_this_program(const char *path) {
    struct stat named, running;
    return !getauxval(AT_SECURE) && stat(path, &named) == 0 &&
           stat("/proc/self/exe", &running) == 0 && named.st_dev == running.st_dev &&
           named.st_ino == running.st_ino;
}

// If `path` goes through `inner`, a folder of a virtual environment, searches that environment.
static void search_environment(LibrarySearch *search, const char *path, const char *inner,
                               const char *folders) {
    for (const char *end = path; *path == '/' && (end = strstr(end, inner)); end++) {
        Text mark = {0};
        text_format(&mark, "%.*s/pyvenv.cfg", (int)(end - path), path);
        if (!mark.failed && access(mark.data, F_OK) == 0)
            search_below(search, path, (size_t)(end - path), folders);
        text_free(&mark);
    }
}

// Those that hold the program or this library, which need not have been activated.
static void search_own_environments(LibrarySearch *search, const char *program,
                                    const char *folders) {
    Dl_info library;
    if (is_this_program(started_as))
        search_environment(search, started_as, "/bin/", folders);
    search_environment(search, program, "/bin/", folders);
    if (dladdr(started_as, &library) && library.dli_fname)
        search_environment(search, library.dli_fname, "/lib", folders);
}

void search_places(LibrarySearch *search, const SearchPlace *places, size_t count) {
    char program[LIBRARY_PATH_BYTES] = {0};
    (void)!readlink("/proc/self/exe", program, sizeof program - 1);
    for (const SearchPlace *place = places; place < places + count; place++) {
        switch (place->kind) {
        case PLACE_VARIABLE: search_variable(search, place->variable, place->folders); break;
        case PLACE_ROOT: search_below(search, "", 0, place->folders); break;
        case PLACE_OWN_ENVIRONMENT: search_own_environments(search, program, place->folders); break;
        case PLACE_PROGRAM: search_beside(search, program, place->folders); break;
        }
    }
}

void search_dynamic_loader(const char *name, const char *symbol, char path[LIBRARY_PATH_BYTES]) {
    void *library = loader_open((const char *const[]){name, NULL}, NULL);
    void *address = library ? dlsym(library, symbol) : NULL;
    Dl_info place;
    if (address && dladdr(address, &place))
        snprintf(path, LIBRARY_PATH_BYTES, "%s", place.dli_fname);
}

bool search_setting(const char *variable, const char *symbol, char path[LIBRARY_PATH_BYTES]) {
    const char *chosen = secure_getenv(variable);
    if (!chosen || !*chosen)
        return false;
    snprintf(path, LIBRARY_PATH_BYTES, "%s", chosen);
    if (!strchr(chosen, '/'))
        search_dynamic_loader(chosen, symbol, path);
    return true;
}
