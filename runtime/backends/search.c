// Looks for a library where toolkits, Linux distributions, conda and pip put it.
#include "backends/search.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void offer(const char *path, void *context) {
    LibrarySearch *search = context;
    search->consider(search, path);
}

// `base` is a plain path, and `folders` has patterns below it.
static void search_below(LibrarySearch *search, const char *base, size_t length,
                         const char *folders) {
    if (search->is_done || (!OS_HAS_UNIX_LAYOUT && (!length || strncmp(folders, "..", 2) == 0)))
        return;
    const int first = (int)strcspn(folders, "|");
    Text pattern = {0};
    text_format(&pattern, "%.*s%s%s", first, folders, first ? "/" : "", search->files);
    if (!pattern.failed)
        os_match_files(base, length, pattern.data, offer, search);
    text_free(&pattern);
    if (folders[first])
        search_below(search, base, length, folders + first + 1);
}

// The variable holds a list of paths. Relative ones are passed over, so that no library is taken
// from whatever folder the program happens to run in.
static void search_variable(LibrarySearch *search, const char *variable, const char *folders) {
    for (const char *list = os_setting(variable); list && *list;) {
        const size_t length = strcspn(list, OS_LIST_SEPARATOR);
        if (os_is_absolute(list))
            search_below(search, list, length, folders);
        list += length + (list[length] != '\0');
    }
}

void search_beside(LibrarySearch *search, const char *file, const char *folders) {
    const size_t length = os_folder_length(file);
    if (length)
        search_below(search, file, length - 1, folders);
}

// If `path` goes through `inner`, a folder of a virtual environment, searches that environment.
static void search_environment(LibrarySearch *search, const char *path, const char *inner,
                               const char *folders) {
    for (const char *end = path; os_is_absolute(path) && (end = strstr(end, inner)); end++) {
        Text mark = {0};
        text_format(&mark, "%.*s/" OS_PYTHON_MARK, (int)(end - path), path);
        if (!mark.failed && os_exists(mark.data))
            search_below(search, path, (size_t)(end - path), folders);
        text_free(&mark);
    }
}

// Those that hold the program or this library, which need not have been activated. A virtual
// environment's `python` is a link out of it, so only the name by which it was started tells.
static void search_own_environments(LibrarySearch *search, const char *program,
                                    const char *folders) {
    static const char IN_THIS_LIBRARY = 0;
    char library[LIBRARY_PATH_BYTES];
    os_library_path(&IN_THIS_LIBRARY, library);
    search_environment(search, os_started_as(), OS_PYTHON_PROGRAMS, folders);
    search_environment(search, program, OS_PYTHON_PROGRAMS, folders);
    search_environment(search, library, OS_PYTHON_LIBRARIES, folders);
}

void search_places(LibrarySearch *search, const SearchPlace *places, size_t count) {
    char program[LIBRARY_PATH_BYTES] = {0};
    os_program_path(program);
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
    void *address = library ? os_find_symbol(library, symbol) : NULL;
    if (address)
        os_library_path(address, path);
}

bool search_setting(const char *variable, const char *symbol, char path[LIBRARY_PATH_BYTES]) {
    const char *chosen = os_setting(variable);
    if (!chosen || !*chosen)
        return false;
    snprintf(path, LIBRARY_PATH_BYTES, "%s", chosen);
    if (!os_folder_length(chosen))
        search_dynamic_loader(chosen, symbol, path);
    return true;
}
