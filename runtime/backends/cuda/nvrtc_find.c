// Looks for NVRTC where the toolkit, Linux distributions, conda and pip put it.
#define _GNU_SOURCE
#include "backends/cuda/nvrtc.h"

#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#define NVRTC_STEM "libnvrtc.so."
#define WHEEL_FOLDERS "lib*/python3*/*-packages/nvidia/cu*/lib"

enum { OLDEST_NVRTC = 11 };

typedef struct {
    Nvrtc *nvrtc;
    int newest_major;
    int found_major; // 0 until there is one
} NvrtcSearch;

// A driver loads cubins from its own major version and older ones.
static bool is_better_nvrtc(const NvrtcSearch *search, int major) {
    const int best = search->found_major;
    if (major < OLDEST_NVRTC)
        return false;
    if (!best)
        return true;
    return best > search->newest_major ? major < best
                                       : major > best && major <= search->newest_major;
}

static void consider_nvrtc(NvrtcSearch *search, const char *path) {
    const char *stem = strstr(strrchr(path, '/'), NVRTC_STEM);
    const int major = stem ? (int)strtol(stem + strlen(NVRTC_STEM), NULL, 10) : 0;
    if (is_better_nvrtc(search, major) && strlen(path) < NVRTC_PATH_BYTES &&
        access(path, R_OK) == 0) {
        memcpy(search->nvrtc->path, path, strlen(path) + 1);
        search->found_major = major;
    }
}

// `base` is a plain path, and `folders` a pattern below it.
static void search_below(NvrtcSearch *search, const char *base, size_t length,
                         const char *folders) {
    if (search->found_major == search->newest_major)
        return;
    Text pattern = {0};
    for (size_t i = 0; i < length; i++) {
        if (strchr("*?[\\", base[i]))
            text_put_char(&pattern, '\\');
        text_put_char(&pattern, base[i]);
    }
    text_format(&pattern, "/%s%s" NVRTC_STEM "[1-9]*", folders, *folders ? "/" : "");
    glob_t matches = {0};
    if (!pattern.failed && glob(pattern.data, 0, NULL, &matches) == 0)
        for (size_t i = 0; i < matches.gl_pathc; i++)
            consider_nvrtc(search, matches.gl_pathv[i]);
    globfree(&matches);
    text_free(&pattern);
}

// The variable holds paths between colons. Relative ones are passed over, so that no library is
// taken from whatever folder the program happens to run in.
static void search_variable(NvrtcSearch *search, const char *variable, const char *folders) {
    for (const char *list = secure_getenv(variable); list && *list;) {
        const size_t length = strcspn(list, ":");
        if (list[0] == '/')
            search_below(search, list, length, folders);
        list += length + (list[length] == ':');
    }
}

// A Python that has loaded this library knows its own packages, whatever the PATH says.
static void search_beside_program(NvrtcSearch *search, const char *program) {
    const char *slash = strrchr(program, '/');
    if (slash)
        search_below(search, program, (size_t)(slash - program), "../" WHEEL_FOLDERS);
}

// A virtual environment's `python` is a link out of it, so only the name by which it was started
// tells which one it is. That may be relative, and is taken before the program can change folder.
static char started_as[NVRTC_PATH_BYTES];

__attribute__((constructor)) static void note_how_started(void) {
    const char *name = program_invocation_name;
    char folder[NVRTC_PATH_BYTES] = "";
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
static void search_environment(NvrtcSearch *search, const char *path, const char *inner) {
    for (const char *end = path; *path == '/' && (end = strstr(end, inner)); end++) {
        Text mark = {0};
        text_format(&mark, "%.*s/pyvenv.cfg", (int)(end - path), path);
        if (!mark.failed && access(mark.data, F_OK) == 0)
            search_below(search, path, (size_t)(end - path), WHEEL_FOLDERS);
        text_free(&mark);
    }
}

// Those that hold the program or this library, which need not have been activated.
static void search_own_environments(NvrtcSearch *search, const char *program) {
    Dl_info library;
    if (is_this_program(started_as))
        search_environment(search, started_as, "/bin/");
    search_environment(search, program, "/bin/");
    if (dladdr(started_as, &library) && library.dli_fname)
        search_environment(search, library.dli_fname, "/lib");
}

static void search_folders(NvrtcSearch *search) {
    static const char *const by_variable[][2] = {
        {"LD_LIBRARY_PATH", ""},        {"CUDA_HOME", "lib*"},   {"CUDA_PATH", "lib*"},
        {"VIRTUAL_ENV", WHEEL_FOLDERS}, {"CONDA_PREFIX", "lib"}, {"CONDA_PREFIX", WHEEL_FOLDERS}};
    static const char *const fixed[] = {
        "usr/local/cuda/lib*", "opt/cuda/lib*", "usr/local/cuda-*/lib*",
        "usr/lib/*-linux-gnu", "usr/lib64",     "usr/lib"};
    for (size_t i = 0; i < COUNT_OF(by_variable); i++)
        search_variable(search, by_variable[i][0], by_variable[i][1]);
    char program[NVRTC_PATH_BYTES] = {0};
    (void)!readlink("/proc/self/exe", program, sizeof program - 1);
    search_own_environments(search, program);
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        search_below(search, "", 0, fixed[i]);
    search_beside_program(search, program);
    search_variable(search, "PATH", "../" WHEEL_FOLDERS);
    search_variable(search, "PYTHONPATH", "nvidia/cu*/lib");
    search_variable(search, "HOME", ".local/" WHEEL_FOLDERS);
}

// The dynamic loader may know of other places, but tells only by loading the library.
static void ask_dynamic_loader(Nvrtc *nvrtc, const char *name) {
    void *library = loader_open((const char *const[]){name, NULL}, NULL);
    void *symbol = library ? dlsym(library, "nvrtcVersion") : NULL;
    Dl_info place;
    if (symbol && dladdr(symbol, &place))
        snprintf(nvrtc->path, sizeof nvrtc->path, "%s", place.dli_fname);
}

void nvrtc_find(Nvrtc *nvrtc, int newest_major) {
    static const char *const sonames[] = {NVRTC_STEM "13", NVRTC_STEM "12", NVRTC_STEM "11.2"};
    if (nvrtc->path[0])
        return;
    const char *chosen = secure_getenv("AMBI_NVRTC");
    if (chosen && *chosen) {
        snprintf(nvrtc->path, sizeof nvrtc->path, "%s", chosen);
        if (!strchr(chosen, '/'))
            ask_dynamic_loader(nvrtc, chosen);
        return;
    }
    search_folders(&(NvrtcSearch){.nvrtc = nvrtc, .newest_major = newest_major});
    for (size_t i = 0; i < COUNT_OF(sonames) && !nvrtc->path[0]; i++)
        ask_dynamic_loader(nvrtc, sonames[i]);
}

void nvrtc_identity(const Nvrtc *nvrtc, Text *identity) {
    char *real_path = realpath(nvrtc->path, NULL);
    struct stat status;
    if (real_path && stat(real_path, &status) == 0)
        text_format(identity, "%s %lld %lld\n", real_path, (long long)status.st_size,
                    (long long)status.st_mtime);
    else
        text_put(identity, "no NVRTC\n");
    free(real_path);
}
