// What is particular to compiling with hiprtc.
#include "backends/hip/rocm.h"

#include <stdio.h>
#include <string.h>

#include "backends/declare.inc"

#include "backends/hip/comgr.def"

typedef struct {
#include "backends/members.inc"

#include "backends/hip/comgr.def"
} ComgrFunctions;

#define SYMBOL_TABLE ComgrFunctions
static const LoaderSymbol comgr_symbols[] = {
#include "backends/symbols.inc"

#include "backends/hip/comgr.def"
};
#undef SYMBOL_TABLE

static const LoaderSymbol hiprtc_symbols[] = {
#define DRIVER(cuda, hip)
#define COMPILER(nvrtc, hiprtc) {#hiprtc, offsetof(NvrtcFunctions, nvrtc)},
#include "backends/hip/alike.def"
};

static void find_hiprtc(Rtc *hiprtc, const Target *target, int driver_version) {
    (void)target;
    rocm_find_hiprtc(driver_version != 0, hiprtc->path);
}

// hiprtc crashes on an architecture that it does not know, and has no list of them. The list is in
// comgr, the compiler behind it, which it loads for its first program.
static bool lacks_arch(const Rtc *hiprtc, const char *arch) {
    nvrtcProgram program = NULL;
    if (hiprtc->api.nvrtcCreateProgram(&program, "\n", hiprtc->kind->source_name, 0, NULL, NULL) ==
        NVRTC_SUCCESS)
        hiprtc->api.nvrtcDestroyProgram(&program);
    void *library = rocm_loaded_comgr(hiprtc->path);
    ComgrFunctions comgr;
    size_t count = 0;
    if (!library || loader_bind(library, comgr_symbols, COUNT_OF(comgr_symbols), &comgr) ||
        comgr.amd_comgr_get_isa_count(&count) != AMD_COMGR_STATUS_SUCCESS)
        return false;
    char wanted[64];
    snprintf(wanted, sizeof wanted, "amdgcn-amd-amdhsa--%s", arch);
    const char *name = NULL;
    for (size_t i = 0; i < count; i++)
        if (comgr.amd_comgr_get_isa_name(i, &name) == AMD_COMGR_STATUS_SUCCESS &&
            strcmp(name, wanted) == 0)
            return false;
    return true;
}

// With no feature named, such as xnack, the code object loads on the card in any of its modes.
static bool hiprtc_compile(const Rtc *hiprtc, const RtcOrder *order, Text *binary,
                           BackendError *error) {
    if (lacks_arch(hiprtc, order->arch))
        return backend_fail(error, BACKEND_UNAVAILABLE,
                            "hiprtc (%s) cannot compile for %s; set AMBI_HIPRTC to that of a ROCm "
                            "which supports it",
                            hiprtc->path, order->arch);
    char flag[64];
    snprintf(flag, sizeof flag, "--offload-arch=%s", order->arch);
    return rtc_run(hiprtc, (const char *const[]){flag, NULL}, order->request, false, binary, error);
}

static const char *const HIPRTC_SETTINGS[] = {"HIPRTC_COMPILE_OPTIONS_APPEND", NULL};

const RtcKind hiprtc_kind = {
    .name = "hiprtc",
    .file = "libhiprtc.so",
    .variable = "AMBI_HIPRTC",
    .oldest = "5.7",
    .if_missing = "which compiles kernels for HIP; tried PyTorch's package, LD_LIBRARY_PATH, "
                  "ROCM_PATH, /opt/rocm and the system's libraries; install ROCm's hip-runtime-amd",
    .settings = HIPRTC_SETTINGS,
    .source_name = "kernels.hip",
    .symbols = hiprtc_symbols,
    .symbol_count = COUNT_OF(hiprtc_symbols),
    .find = find_hiprtc,
    .compile = hiprtc_compile,
};
