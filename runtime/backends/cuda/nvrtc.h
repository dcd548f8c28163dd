// NVRTC, the compiler of CUDA source. It is found without being loaded, since loading it takes
// longer than all the rest of a run from a warm cache.
#ifndef AMBI_BACKENDS_CUDA_NVRTC_H
#define AMBI_BACKENDS_CUDA_NVRTC_H

#include "backends/loader.h"

#include "backends/declare.inc"

#include "backends/cuda/nvrtc.def"

typedef struct {
#include "backends/members.inc"

#include "backends/cuda/nvrtc.def"
} NvrtcFunctions;

enum { NVRTC_PATH_BYTES = 4096, NVRTC_ANY_MAJOR = 99 };

// All zeros is one that has not been found.
typedef struct {
    char path[NVRTC_PATH_BYTES];
    bool is_loaded;
    int major, minor;
    NvrtcFunctions api;
} Nvrtc;

// Sets the path, unless it is set or there is no NVRTC, to the newest whose major version is at
// most `newest_major`; failing that, to a newer one.
void nvrtc_find(Nvrtc *nvrtc, int newest_major);

// Appends what tells this file from any other version of the library.
void nvrtc_identity(const Nvrtc *nvrtc, Text *identity);

bool nvrtc_load(Nvrtc *nvrtc, BackendError *error);

// Appends a cubin for `sm`; or, if `may_be_ptx` and the GPU is newer than NVRTC, PTX.
bool nvrtc_compile(const Nvrtc *nvrtc, uint32_t sm, bool may_be_ptx, const BuildRequest *request,
                   Text *binary, BackendError *error);

#endif
