// Loads NVRTC and compiles with it.
#include "backends/cuda/nvrtc.h"

#include "backends/cuda/hazards.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SYMBOL_TABLE NvrtcFunctions
static const LoaderSymbol nvrtc_symbols[] = {
#include "backends/symbols.inc"

#include "backends/cuda/nvrtc.def"
};
#undef SYMBOL_TABLE

enum { MOST_ARCHS = 256, MOST_FLAGS = 32, VOLTA_SM = 70, HOPPER_SM = 90 };

typedef struct {
    char flag[48];
    bool is_ptx;
} NvrtcArch;

typedef struct {
    const Nvrtc *nvrtc;
    nvrtcProgram program;
    const char *flags[MOST_FLAGS];
    int flag_count;
    nvrtcResult result;
} NvrtcJob;

typedef nvrtcResult NvrtcSizeQuery(nvrtcProgram, size_t *);
typedef nvrtcResult NvrtcBytesQuery(nvrtcProgram, char *);

// NVRTC asks for its companion by name alone, which finds it beside NVRTC only in some packages,
// and everywhere once it is loaded.
static void load_builtins(const Nvrtc *nvrtc) {
    const char *slash = strrchr(nvrtc->path, '/');
    if (!slash)
        return;
    Text path = {0};
    text_append(&path, nvrtc->path, (size_t)(slash - nvrtc->path));
    text_format(&path, "/libnvrtc-builtins.so.%d.%d", nvrtc->major, nvrtc->minor);
    if (!path.failed)
        loader_open((const char *const[]){path.data, NULL}, NULL);
    text_free(&path);
}

static void *open_nvrtc(const char *path, BackendError *error) {
    if (!*path) {
        backend_fail(error, BACKEND_UNAVAILABLE,
                     "cannot find NVRTC (libnvrtc.so), which compiles kernels for CUDA; tried "
                     "LD_LIBRARY_PATH, CUDA_HOME, /usr/local/cuda, the system's libraries, and "
                     "conda's and pip's packages; install the CUDA toolkit or `pip install "
                     "nvidia-cuda-nvrtc` (nvidia-cuda-nvrtc-cu12 for a CUDA 12 driver), or set "
                     "AMBI_NVRTC to the library's path");
        return NULL;
    }
    Text reason = {0};
    void *library = loader_open((const char *const[]){path, NULL}, &reason);
    if (!library)
        backend_fail(error, BACKEND_UNAVAILABLE,
                     "cannot load NVRTC (%s); set AMBI_NVRTC to the path of a libnvrtc.so",
                     text_string(&reason));
    text_free(&reason);
    return library;
}

bool nvrtc_load(Nvrtc *nvrtc, BackendError *error) {
    if (nvrtc->is_loaded)
        return true;
    void *library = open_nvrtc(nvrtc->path, error);
    if (!library)
        return false;
    const char *absent = loader_bind(library, nvrtc_symbols, COUNT_OF(nvrtc_symbols), &nvrtc->api);
    if (absent)
        return backend_fail(error, BACKEND_UNAVAILABLE,
                            "%s lacks %s, so it is not NVRTC 11.2 or later", nvrtc->path, absent);
    nvrtc->api.nvrtcVersion(&nvrtc->major, &nvrtc->minor);
    load_builtins(nvrtc);
    nvrtc->is_loaded = true;
    return true;
}

// The newest that NVRTC knows and that is no newer than `sm`, or 0.
static uint32_t nearest_sm(const Nvrtc *nvrtc, uint32_t sm) {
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

static bool choose_arch(const Nvrtc *nvrtc, uint32_t sm, bool may_be_ptx, NvrtcArch *arch,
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

static nvrtcResult fetch_output(nvrtcProgram program, NvrtcSizeQuery *ask_size,
                                NvrtcBytesQuery *ask_bytes, Text *output) {
    size_t size = 0;
    nvrtcResult result = ask_size(program, &size);
    if (result != NVRTC_SUCCESS)
        return result;
    char *bytes = malloc(size + 1);
    result = bytes ? ask_bytes(program, bytes) : NVRTC_ERROR_OUT_OF_MEMORY;
    if (result == NVRTC_SUCCESS)
        text_append(output, bytes, size);
    free(bytes);
    return output->failed ? NVRTC_ERROR_OUT_OF_MEMORY : result;
}

static bool fail_nvrtc_job(const NvrtcJob *job, BackendError *error) {
    const Nvrtc *nvrtc = job->nvrtc;
    Text log = {0};
    if (job->program)
        fetch_output(job->program, nvrtc->api.nvrtcGetProgramLogSize, nvrtc->api.nvrtcGetProgramLog,
                     &log);
    if (job->result == NVRTC_ERROR_COMPILATION)
        backend_fail(error, BACKEND_BAD_SOURCE, "%s", text_string(&log));
    else if (job->result == NVRTC_ERROR_BUILTIN_OPERATION_FAILURE)
        backend_fail(error, BACKEND_UNAVAILABLE,
                     "%s needs libnvrtc-builtins.so.%d.%d beside it; install NVRTC again",
                     nvrtc->path, nvrtc->major, nvrtc->minor);
    else
        backend_fail(error,
                     job->result == NVRTC_ERROR_OUT_OF_MEMORY ? BACKEND_OUT_OF_MEMORY
                                                              : BACKEND_FAILED,
                     "NVRTC %d.%d (%s) failed with %s%s%s", nvrtc->major, nvrtc->minor, nvrtc->path,
                     nvrtc->api.nvrtcGetErrorString(job->result), *text_string(&log) ? "\n" : "",
                     text_string(&log));
    text_free(&log);
    return false;
}

static void run_nvrtc_job(Session *session, void *context) {
    (void)session;
    NvrtcJob *job = context;
    job->result = job->nvrtc->api.nvrtcCompileProgram(job->program, job->flag_count, job->flags);
}

static nvrtcResult create_nvrtc_program(NvrtcJob *job, const BuildRequest *request) {
    Text source = {0};
    text_append(&source, request->text, request->length);
    // A fixed name keeps the binary the same for the same text, wherever it came from.
    const nvrtcResult result =
        source.failed ? NVRTC_ERROR_OUT_OF_MEMORY
                      : job->nvrtc->api.nvrtcCreateProgram(&job->program, source.data, "kernels.cu",
                                                           0, NULL, NULL);
    text_free(&source);
    return result;
}

static bool finish_nvrtc_job(NvrtcJob *job, bool is_ptx, Text *binary, BackendError *error) {
    const NvrtcFunctions *api = &job->nvrtc->api;
    if (!loader_run_compiler(run_nvrtc_job, job, error))
        return false;
    if (job->result == NVRTC_SUCCESS)
        job->result =
            is_ptx ? fetch_output(job->program, api->nvrtcGetPTXSize, api->nvrtcGetPTX, binary)
                   : fetch_output(job->program, api->nvrtcGetCUBINSize, api->nvrtcGetCUBIN, binary);
    return job->result == NVRTC_SUCCESS || fail_nvrtc_job(job, error);
}

// Emitted code uses nothing of the CUDA runtime or of std::, which NVRTC would declare each time.
// Its own cache would only repeat Ambi's, and starts the driver even when compiling ahead of time.
static void add_time_saving_flags(NvrtcJob *job) {
    const int version = job->nvrtc->major * 100 + job->nvrtc->minor;
    job->flags[job->flag_count++] = "--builtin-move-forward=false";
    job->flags[job->flag_count++] = "--builtin-initializer-list=false";
    if (version >= 1204)
        job->flags[job->flag_count++] = "--minimal";
    if (version >= 1209)
        job->flags[job->flag_count++] = "--no-cache";
}

static bool nvrtc_has_bug(const Nvrtc *nvrtc, VendorBug bug) {
    char version[32];
    (void)snprintf(version, sizeof version, "%d.%d", nvrtc->major, nvrtc->minor);
    Target target;
    target_named(DIALECT_CUDA, NULL, &target);
    target_identify(&target, COMPILER_NVRTC, version);
    return target_has_bug(&target, bug);
}

bool nvrtc_compile(const Nvrtc *nvrtc, uint32_t sm, bool may_be_ptx, const BuildRequest *request,
                   Text *binary, BackendError *error) {
    NvrtcArch arch;
    if (!choose_arch(nvrtc, sm, may_be_ptx, &arch, error))
        return false;
    NvrtcJob job = {.nvrtc = nvrtc, .flags = {arch.flag}, .flag_count = 1};
    add_time_saving_flags(&job);
    for (const char *const *flag = request->flags; flag && *flag; flag++) {
        if (job.flag_count == MOST_FLAGS)
            return backend_fail(error, BACKEND_REFUSED, "too many flags for NVRTC");
        job.flags[job.flag_count++] = *flag;
    }
    job.result = create_nvrtc_program(&job, request);
    if (job.result != NVRTC_SUCCESS)
        return fail_nvrtc_job(&job, error);
    const bool compiled = finish_nvrtc_job(&job, arch.is_ptx, binary, error);
    nvrtc->api.nvrtcDestroyProgram(&job.program);
    if (compiled && !arch.is_ptx && sm >= VOLTA_SM && nvrtc_has_bug(nvrtc, BUG_EARLY_PRODUCT))
        cubin_mend_hazards(binary->data, binary->length);
    return compiled;
}
