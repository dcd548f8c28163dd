// What is particular to compiling with NVRTC.
#include "backends/cuda/nvidia.h"

#include "backends/cuda/hazards.h"

#include <stdio.h>

#define SYMBOL_TABLE NvrtcFunctions
static const LoaderSymbol nvrtc_symbols[] = {
#include "backends/symbols.inc"

#include "backends/cuda/nvrtc.def"
};
#undef SYMBOL_TABLE

enum { MOST_ARCHS = 256, VOLTA_SM = 70, HOPPER_SM = 90 };

typedef struct {
    char flag[48];
    bool is_ptx;
} NvrtcArch;

// The newest that NVRTC knows and that is no newer than `sm`, or 0.
static uint32_t nearest_sm(const Rtc *nvrtc, uint32_t sm) {
    int count = 0, known[MOST_ARCHS];
    if (nvrtc->api.nvrtcGetNumSupportedArchs(&count) != NVRTC_SUCCESS || count > MOST_ARCHS ||
        nvrtc->api.nvrtcGetSupportedArchs(known) != NVRTC_SUCCESS)
        return sm;
    uint32_t nearest = 0;
    for (int i = 0; i < count; i++)
        if ((uint32_t)known[i] <= sm && (uint32_t)known[i] > nearest)
            nearest = (uint32_t)known[i];
    return nearest;
}

static bool choose_arch(const Rtc *nvrtc, uint32_t sm, bool may_be_ptx, NvrtcArch *arch,
                        BackendError *error) {
    const uint32_t nearest = nearest_sm(nvrtc, sm);
    arch->is_ptx = nearest != sm;
    if (!nearest || (arch->is_ptx && !may_be_ptx))
        return backend_fail(error, BACKEND_UNAVAILABLE,
                            "NVRTC %d.%d (%s) cannot compile for sm_%u; set AMBI_NVRTC to %s one",
                            nvrtc->major, nvrtc->minor, nvrtc->path, sm,
                            nearest ? "a newer" : "an older");
    // Only sm_90a, which came with CUDA 12, has Hopper's wgmma.
    const bool is_specific = sm == HOPPER_SM && !arch->is_ptx && nvrtc->major >= 12;
    snprintf(arch->flag, sizeof arch->flag, "--gpu-architecture=%s_%u%s",
             arch->is_ptx ? "compute" : "sm", nearest, is_specific ? "a" : "");
    return true;
}

static bool nvrtc_has_bug(const Rtc *nvrtc, VendorBug bug) {
    char version[32];
    (void)snprintf(version, sizeof version, "%d.%d", nvrtc->major, nvrtc->minor);
    Target target;
    target_named(DIALECT_CUDA, NULL, &target);
    target_identify(&target, COMPILER_NVRTC, version);
    return target_has_bug(&target, bug);
}

// Appends a cubin; or, for a device that is newer than NVRTC, PTX.
static bool nvrtc_compile(const Rtc *nvrtc, const RtcOrder *order, Text *binary,
                          BackendError *error) {
    const uint32_t sm = order->target->nvidia_sm;
    NvrtcArch arch;
    if (!choose_arch(nvrtc, sm, !order->is_ahead, &arch, error))
        return false;
    // Emitted code uses nothing of the CUDA runtime or of std::, which NVRTC would declare each
    // time. Its own cache would only repeat Ambi's, and starts the driver even when compiling ahead
    // of time.
    const int version = nvrtc->major * 100 + nvrtc->minor;
    const char *const flags[] = {arch.flag,
                                 "--builtin-move-forward=false",
                                 "--builtin-initializer-list=false",
                                 version >= 1204 ? "--minimal" : NULL,
                                 version >= 1209 ? "--no-cache" : NULL,
                                 NULL};
    if (!rtc_run(nvrtc, flags, order->request, arch.is_ptx, binary, error))
        return false;
    if (!arch.is_ptx && sm >= VOLTA_SM && nvrtc_has_bug(nvrtc, BUG_EARLY_PRODUCT))
        cubin_mend_hazards(binary->data, binary->length);
    return true;
}

static void blame_newer_nvrtc(const Rtc *nvrtc, int driver_version, BackendError *error) {
    const int major = driver_version / 1000, minor = driver_version % 1000 / 10;
    if (nvrtc->major * 1000 + nvrtc->minor * 10 > driver_version)
        backend_fail(
            error, BACKEND_UNAVAILABLE,
            "; NVRTC %d.%d (%s) is newer than the driver, which supports CUDA %d.%d: update "
            "the driver, or set AMBI_NVRTC to an NVRTC no newer than %d.%d",
            nvrtc->major, nvrtc->minor, nvrtc->path, major, minor, major, minor);
}

const RtcKind nvrtc_kind = {
    .name = "NVRTC",
    .file = OS_NVRTC,
    .variable = "AMBI_NVRTC",
    .oldest = "11.2",
    .if_missing = "which compiles kernels for CUDA; tried " OS_NVRTC_PLACES
                  ", the system's libraries, and conda's and pip's packages; install "
                  "the CUDA toolkit or `pip install nvidia-cuda-nvrtc` (nvidia-cuda-nvrtc-cu12 for "
                  "a CUDA 12 driver)",
    .has_companion = true,
    .source_name = "kernels.cu",
    .symbols = nvrtc_symbols,
    .symbol_count = COUNT_OF(nvrtc_symbols),
    .find = nvrtc_find,
    .compile = nvrtc_compile,
    .explain_rejection = blame_newer_nvrtc,
};
