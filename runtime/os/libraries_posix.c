// libraries.h on Linux and macOS, but for images.
#define _GNU_SOURCE
#include "os/libraries.h"

#ifndef _WIN32
#include <dlfcn.h>
#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#ifdef __APPLE__
#include <mach-o/dyld.h>
#else
#include <link.h>
#include <sys/auxv.h>
#endif

void *os_open_library(const char *name, Text *reason) {
#ifdef __APPLE__
    // dyld would try the working folder, and no driver there goes by a bare name.
    if (!strchr(name, '/')) {
        if (reason)
            text_format(reason, "macOS has no %s", name);
        return NULL;
    }
#endif
    void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    const char *message = library ? NULL : dlerror();
    if (!library && reason)
        text_put(reason, message ? message : name);
    return library;
}

void os_close_library(void *library) {
    dlclose(library);
}

void *os_loaded_library(const char *path) {
    return dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
}

void *os_find_symbol(void *library, const char *name) {
    return dlsym(library ? library : RTLD_DEFAULT, name);
}

void os_match_files(const char *base, size_t length, const char *pattern, OsPathVisitor *visit,
                    void *context) {
    Text whole = {0};
    for (size_t i = 0; i < length; i++) {
        if (strchr("*?[\\", base[i]))
            text_put_char(&whole, '\\');
        text_put_char(&whole, base[i]);
    }
    text_format(&whole, "/%s", pattern);
    glob_t matches = {0};
    if (!whole.failed && glob(whole.data, 0, NULL, &matches) == 0)
        for (size_t i = 0; i < matches.gl_pathc; i++)
            if (strlen(matches.gl_pathv[i]) < OS_PATH_BYTES &&
                access(matches.gl_pathv[i], R_OK) == 0)
                visit(matches.gl_pathv[i], context);
    globfree(&matches);
    text_free(&whole);
}

void os_library_path(const void *address, char path[OS_PATH_BYTES]) {
    Dl_info place;
    const bool is_known = dladdr(address, &place) && place.dli_fname;
    (void)snprintf(path, OS_PATH_BYTES, "%s", is_known ? place.dli_fname : "");
}

bool os_is_program(const char *path) {
    OsFileStatus status;
    return !os_status(path, &status) && status.kind == OS_FILE && access(path, X_OK) == 0;
}

typedef struct {
    const char *pattern;
    OsPathVisitor *visit;
    void *context;
} LoadedMatch;

static void offer_loaded(const LoadedMatch *match, const char *path) {
    const char *slash = path ? strrchr(path, '/') : NULL;
    if (slash && fnmatch(match->pattern, slash + 1, 0) == 0)
        match->visit(path, match->context);
}

#ifdef __APPLE__
void os_match_loaded(const char *pattern, OsPathVisitor *visit, void *context) {
    for (uint32_t i = 0; i < _dyld_image_count(); i++)
        offer_loaded(&(LoadedMatch){pattern, visit, context}, _dyld_get_image_name(i));
}

void os_program_path(char path[OS_PATH_BYTES]) {
    if (_NSGetExecutablePath(path, &(uint32_t){OS_PATH_BYTES}) != 0 || *path != '/')
        *path = '\0';
}

// There the program's path keeps its links.
const char *os_started_as(void) {
    return "";
}
#else
static int offer_each(struct dl_phdr_info *library, size_t size, void *match) {
    (void)size;
    offer_loaded(match, library->dlpi_name);
    return 0;
}

void os_match_loaded(const char *pattern, OsPathVisitor *visit, void *context) {
    dl_iterate_phdr(offer_each, &(LoadedMatch){pattern, visit, context});
}

void os_program_path(char path[OS_PATH_BYTES]) {
    const ssize_t length = readlink("/proc/self/exe", path, OS_PATH_BYTES - 1);
    path[length < 0 ? 0 : length] = '\0';
}

// It may be relative, and is taken before the program can change folder.
static char started_as[OS_PATH_BYTES];

__attribute__((constructor)) static void note_how_started(void) {
    const char *name = program_invocation_name;
    char folder[OS_PATH_BYTES] = "";
    if (!name || !strchr(name, '/') || (*name != '/' && !getcwd(folder, sizeof folder)) ||
        snprintf(started_as, sizeof started_as, "%s%s%s", folder, *folder ? "/" : "", name) >=
            (int)sizeof started_as)
        started_as[0] = '\0';
}

// Anyone who starts a program can give it any name.
const char *os_started_as(void) {
    OsFileStatus named, running;
    const bool is_true = !getauxval(AT_SECURE) && !os_status(started_as, &named) &&
                         !os_status("/proc/self/exe", &running) &&
                         os_is_same_file(&named, &running);
    return is_true ? started_as : "";
}
#endif
#endif
