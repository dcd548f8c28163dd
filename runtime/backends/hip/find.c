// Finds ROCm's libraries where ROCm, Linux distributions, conda and pip put them.
#include "backends/hip/rocm.h"

#include <stdio.h>
#include <string.h>

#define TORCH_FOLDER "lib*/python3*/*-packages/torch/lib"
#define SDK_FOLDER "lib*/python3*/*-packages/_rocm_sdk_core/lib"

// Two copies of the runtime know nothing of each other's memory and streams. So the copy that
// PyTorch would bring into this process comes first, even before it is imported.
static const SearchPlace ROCM_PLACES[] = {
    {PLACE_OWN_ENVIRONMENT, TORCH_FOLDER, NULL},
    {PLACE_OWN_ENVIRONMENT, SDK_FOLDER, NULL},
    {PLACE_PROGRAM, "../" TORCH_FOLDER, NULL},
    {PLACE_PROGRAM, "../" SDK_FOLDER, NULL},
    {PLACE_VARIABLE, "", "LD_LIBRARY_PATH"},
    {PLACE_VARIABLE, "lib*", "ROCM_PATH"},
    {PLACE_VARIABLE, "lib", "CONDA_PREFIX"},
    {PLACE_ROOT, "opt/rocm/lib*", NULL},
    {PLACE_ROOT, "opt/rocm-*/lib*", NULL},
    {PLACE_ROOT, "usr/lib/*-linux-gnu", NULL},
    {PLACE_ROOT, "usr/lib64", NULL},
    {PLACE_ROOT, "usr/lib", NULL},
    {PLACE_VARIABLE, TORCH_FOLDER, "VIRTUAL_ENV"},
    {PLACE_VARIABLE, ".local/" TORCH_FOLDER, "HOME"},
};

typedef struct {
    LibrarySearch base;
    char *path;
} RocmSearch;

// The first place that has any gives its last, which is its newest.
static void take_library(LibrarySearch *search, const char *path) {
    snprintf(((RocmSearch *)search)->path, LIBRARY_PATH_BYTES, "%s", path);
    search->is_done = true;
}

static void take_first(const char *path, void *context) {
    LibrarySearch *search = context;
    if (!search->is_done)
        take_library(search, path);
}

static bool find_loaded(RocmSearch *search) {
    os_match_loaded(search->base.files, take_first, &search->base);
    return search->base.is_done;
}

static void search_everywhere(RocmSearch *search, const char *stem, const char *symbol) {
    if (!search->base.is_done && !find_loaded(search))
        search_places(&search->base, ROCM_PLACES, COUNT_OF(ROCM_PLACES));
    for (int major = 7; major >= 5 && !*search->path; major--) {
        char name[32];
        snprintf(name, sizeof name, "%s.so.%d", stem, major);
        search_dynamic_loader(name, symbol, search->path);
    }
}

void rocm_find_runtime(char path[LIBRARY_PATH_BYTES]) {
    RocmSearch search = {{.files = "libamdhip64.so*", .consider = take_library}, path};
    if (!search_setting("AMBI_HIP", "hipInit", path))
        search_everywhere(&search, "libamdhip64", "hipInit");
}

void rocm_find_hiprtc(bool is_for_runtime, char path[LIBRARY_PATH_BYTES]) {
    RocmSearch search = {{.files = "libhiprtc.so*", .consider = take_library}, path};
    if (search_setting("AMBI_HIPRTC", "hiprtcCompileProgram", path))
        return;
    char runtime[LIBRARY_PATH_BYTES] = "";
    if (is_for_runtime)
        rocm_find_runtime(runtime);
    search_beside(&search.base, runtime, "");
    search_everywhere(&search, "libhiprtc", "hiprtcCompileProgram");
}

void *rocm_loaded_comgr(const char *hiprtc) {
    char path[LIBRARY_PATH_BYTES];
    RocmSearch search = {{.files = "libamd_comgr.so*", .consider = take_library}, path};
    search_beside(&search.base, hiprtc, "");
    void *library = search.base.is_done ? os_loaded_library(path) : NULL;
    search.base.is_done = false;
    if (!library && find_loaded(&search))
        library = os_loaded_library(path);
    return library;
}
