// Chooses among the copies of NVRTC that the toolkit, Linux distributions, conda and pip install.
#include "backends/cuda/nvidia.h"

#include <stdlib.h>
#include <string.h>

#define WHEELS_BELOW(above) OS_NVRTC_IN_WHEELS(above OS_PYTHON_PACKAGES "/")

enum { OLDEST_NVRTC = 11, OLDEST_SM_OF_CUDA_13 = 75, ANY_MAJOR = 99 };

static const SearchPlace NVRTC_PLACES[] = {
    {PLACE_VARIABLE, "", OS_LIBRARY_VARIABLE},
    {PLACE_VARIABLE, OS_TOOLKIT_LIBRARIES, "CUDA_HOME"},
    {PLACE_VARIABLE, OS_TOOLKIT_LIBRARIES, "CUDA_PATH"},
    {PLACE_VARIABLE, WHEELS_BELOW(""), "VIRTUAL_ENV"},
    {PLACE_VARIABLE, OS_CONDA_LIBRARIES, "CONDA_PREFIX"},
    {PLACE_VARIABLE, WHEELS_BELOW(""), "CONDA_PREFIX"},
    {PLACE_OWN_ENVIRONMENT, WHEELS_BELOW(""), NULL},
    {PLACE_ROOT, "usr/local/cuda/lib*", NULL},
    {PLACE_ROOT, "opt/cuda/lib*", NULL},
    {PLACE_ROOT, "usr/local/cuda-*/lib*", NULL},
    {PLACE_ROOT, "usr/lib/*-linux-gnu", NULL},
    {PLACE_ROOT, "usr/lib64", NULL},
    {PLACE_ROOT, "usr/lib", NULL},
    {PLACE_PROGRAM, WHEELS_BELOW("../"), NULL},
    {PLACE_VARIABLE, WHEELS_BELOW("../"), "PATH"},
    {PLACE_VARIABLE, OS_NVRTC_IN_WHEELS(""), "PYTHONPATH"},
    {PLACE_VARIABLE, WHEELS_BELOW(".local/"), "HOME"},
};

typedef struct {
    LibrarySearch base;
    Rtc *nvrtc;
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

static void consider_nvrtc(LibrarySearch *base, const char *path) {
    NvrtcSearch *search = (NvrtcSearch *)base;
    const char *stem = strstr(path + os_folder_length(path), OS_NVRTC_STEM);
    const int major =
        stem ? (int)strtol(stem + strlen(OS_NVRTC_STEM), NULL, 10) / OS_NVRTC_MAJOR_UNIT : 0;
    if (is_better_nvrtc(search, major)) {
        memcpy(search->nvrtc->path, path, strlen(path) + 1);
        search->found_major = major;
        base->is_done = major == search->newest_major;
    }
}

void nvrtc_find(Rtc *nvrtc, const Target *target, int driver_version) {
    static const char *const sonames[] = {OS_NVRTC_NAMES};
    if (search_setting("AMBI_NVRTC", "nvrtcVersion", nvrtc->path))
        return;
    NvrtcSearch search = {.base = {.files = OS_NVRTC_FILES, .consider = consider_nvrtc},
                          .nvrtc = nvrtc,
                          .newest_major = driver_version ? driver_version / 1000 : ANY_MAJOR};
    if (target->nvidia_sm < OLDEST_SM_OF_CUDA_13 && search.newest_major > 12)
        search.newest_major = 12;
    search_places(&search.base, NVRTC_PLACES, COUNT_OF(NVRTC_PLACES));
    for (size_t i = 0; i < COUNT_OF(sonames) && !nvrtc->path[0]; i++)
        search_dynamic_loader(sonames[i], "nvrtcVersion", nvrtc->path);
}
