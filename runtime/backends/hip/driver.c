// The `hip` back end: HIP's runtime behind the names of CUDA's driver.
#include "backends/hip/rocm.h"

#include "backends/cuda/objects.h"

#include <stdio.h>
#include <string.h>

#include "backends/declare.inc"

#include "backends/hip/driver.def"

typedef struct {
#include "backends/members.inc"

#include "backends/hip/driver.def"
} HipFunctions;

#define SYMBOL_TABLE HipFunctions
static const LoaderSymbol hip_symbols[] = {
#include "backends/symbols.inc"

#include "backends/hip/driver.def"
};
#undef SYMBOL_TABLE

// Of cuMemHostGetDevicePointer there is none, since a kernel's atomics on host memory need PCIe
// atomics, which a machine may lack.
static const LoaderSymbol alike_symbols[] = {
#define DRIVER(cuda, hip) {#hip, offsetof(CudaFunctions, cuda)},
#define COMPILER(nvrtc, hiprtc)
#include "backends/hip/alike.def"
};

typedef struct {
    int major;
    LoaderSymbol get_properties;
    size_t arch_offset;
    unsigned device_memory_type;
} HipRelease;

static const HipRelease HIP_RELEASES[] = {
#define RELEASE(major, symbol, bytes, arch, memory_type) {major, {symbol, 0}, arch, memory_type},
#include "backends/hip/releases.def"
};

typedef union {
    max_align_t alignment;
#define RELEASE(major, symbol, bytes, arch, memory_type) char of_##major[bytes];
#include "backends/hip/releases.def"
} HipProperties;

// A version is the sum of these multiples, and a patch's number.
enum { HIP_MAJOR = 10000000, HIP_MINOR = 100000, OLDEST_HIP = 5 * HIP_MAJOR + 7 * HIP_MINOR };

#define CHECK_GPU "check rocminfo, HIP_VISIBLE_DEVICES, and that you may open /dev/kfd"
#define INSTALL_ROCM "install ROCm 5.7 or later, or set AMBI_HIP to the path of its libamdhip64.so"

static CudaDriver hip_driver;
static HipFunctions hip_api;
static const HipRelease *hip_release;
static hipError_t (*hip_get_properties)(HipProperties *, int);

// ---- Contexts
//
// HIP has only a current device: its own hipCtxPopCurrent does not bring back the former one. So a
// context here is a device's number plus 1. The back end never pushes one upon another.

static _Thread_local int former_device;

static CUcontext context_of(int device) {
    return (CUcontext)((uintptr_t)device + 1);
}

static CUresult get_context(CUcontext *context) {
    int device = 0;
    const CUresult result = hip_api.hipGetDevice(&device);
    *context = context_of(device);
    return result;
}

static CUresult push_context(CUcontext context) {
    const CUresult result = hip_api.hipGetDevice(&former_device);
    return result == CUDA_SUCCESS ? hip_api.hipSetDevice((int)((uintptr_t)context - 1)) : result;
}

static CUresult pop_context(CUcontext *popped) {
    *popped = NULL;
    return hip_api.hipSetDevice(former_device);
}

static CUresult get_stream_context(CUstream stream, CUcontext *context) {
    hipDevice_t device = 0;
    const CUresult result = hip_api.hipStreamGetDevice(stream, &device);
    *context = context_of(device);
    return result;
}

static CUresult open_amd_gpu(BackendDevice *device, CUcontext *context) {
    *context = context_of((int)device->native_id);
    return CUDA_SUCCESS;
}

// ---- Starting

static void *open_hip(const char *path, BackendError *error) {
    if (!*path) {
        backend_fail(
            error, BACKEND_UNAVAILABLE,
            "no HIP runtime (libamdhip64.so) in PyTorch's package, LD_LIBRARY_PATH, "
            "ROCM_PATH, /opt/rocm or the system's libraries; with an AMD GPU, " INSTALL_ROCM);
        return NULL;
    }
    Text reason = {0};
    void *library = loader_open((const char *const[]){path, NULL}, &reason);
    if (!library)
        backend_fail(error, BACKEND_UNAVAILABLE, "cannot load the HIP runtime (%s); " INSTALL_ROCM,
                     text_string(&reason));
    text_free(&reason);
    return library;
}

static bool bind_hip(void *library, const char *path, const LoaderSymbol *symbols, size_t count,
                     void *table) {
    const char *absent = loader_bind(library, symbols, count, table);
    return !absent || backend_fail(&hip_driver.problem, BACKEND_UNAVAILABLE,
                                   "%s lacks %s; " INSTALL_ROCM, path, absent);
}

static bool bind_release(void *library, const char *path) {
    const int version = hip_driver.version;
    if (version < OLDEST_HIP)
        return backend_fail(&hip_driver.problem, BACKEND_UNAVAILABLE,
                            "%s is HIP %d.%d; " INSTALL_ROCM, path, version / HIP_MAJOR,
                            version % HIP_MAJOR / HIP_MINOR);
    hip_release = HIP_RELEASES;
    while (hip_release->major > version / HIP_MAJOR)
        hip_release++;
    return bind_hip(library, path, &hip_release->get_properties, 1, (void *)&hip_get_properties);
}

static void start_hip(void) {
    CudaDriver *driver = &hip_driver;
    BackendError *error = &driver->problem;
    char path[LIBRARY_PATH_BYTES] = "";
    rocm_find_runtime(path);
    void *library = open_hip(path, error);
    driver->is_started =
        library && bind_hip(library, path, alike_symbols, COUNT_OF(alike_symbols), &driver->api) &&
        bind_hip(library, path, hip_symbols, COUNT_OF(hip_symbols), &hip_api) &&
        cuda_check(driver, driver->api.cuInit(0), "start the HIP runtime", error) &&
        cuda_check(driver, driver->api.cuDriverGetVersion(&driver->version),
                   "ask the HIP runtime for its version", error) &&
        bind_release(library, path);
}

// ---- Questions

// gcnArchName has the card's modes too, as in gfx90a:sramecc+:xnack-.
static bool describe_amd_gpu(CUdevice id, DeviceDescription *description, BackendError *error) {
    const int version = hip_driver.version;
    snprintf(description->driver, sizeof description->driver, "%d.%d", version / HIP_MAJOR,
             version % HIP_MAJOR / HIP_MINOR);
    HipProperties properties = {0};
    if (!cuda_check(&hip_driver, hip_get_properties(&properties, id),
                    "ask a GPU for its architecture", error))
        return false;
    const char *arch = (const char *)&properties + hip_release->arch_offset;
    snprintf(description->arch, sizeof description->arch, "%.*s", (int)strcspn(arch, ":"), arch);
    // ROCm has no name for a card that is newer than its table of them.
    if (!*description->name)
        memcpy(description->name, description->arch, sizeof description->arch);
    return target_named(DIALECT_HIP, description->arch, &description->target) ||
           backend_fail(error, BACKEND_UNAVAILABLE, "%s is %s, for which Ambi has no code",
                        description->name, description->arch);
}

// Unlike CUDA's driver, HIP keeps a failure for hipGetLastError, by which PyTorch checks its own
// launches.
static void forget_hip_failure(void) {
    hip_api.hipGetLastError();
}

// Memory that was mapped piece by piece, as PyTorch's expandable segments are, is many ranges.
// HIP_POINTER_ATTRIBUTE_RANGE_SIZE would not do, since it has only 32 bits.
static uint64_t room_from(char *pointer, uint64_t bytes) {
    uint64_t room = 0;
    while (room < bytes) {
        hipDeviceptr_t start = NULL;
        size_t size = 0;
        if (hip_api.hipMemGetAddressRange(&start, &size, pointer + room) != CUDA_SUCCESS)
            forget_hip_failure();
        const uint64_t before = (uintptr_t)pointer + room - (uintptr_t)start;
        if (before >= size)
            break;
        room += size - before;
    }
    return room;
}

static bool is_coarse_grained(const void *pointer) {
    unsigned mode = 0;
    if (hip_api.hipMemRangeGetAttribute(&mode, sizeof mode, hipMemRangeAttributeCoherencyMode,
                                        pointer, 1) == CUDA_SUCCESS)
        return mode == hipMemRangeCoherencyModeCoarseGrain;
    forget_hip_failure();
    return false;
}

// Asked for the type of memory that is not its own, HIP would read it as a hipArray.
static CUresult ask_hip_about_pointer(void *pointer, uint64_t bytes, PointerFacts *facts) {
    unsigned memory_type = 0;
    CUresult result = hip_api.hipPointerGetAttribute(&facts->owner,
                                                     HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL, pointer);
    if (result == hipErrorInvalidValue) {
        forget_hip_failure();
        return CUDA_SUCCESS;
    }
    if (result == CUDA_SUCCESS)
        result = hip_api.hipPointerGetAttribute(&memory_type, HIP_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                                pointer);
    facts->is_known = true;
    facts->has_owner = memory_type == hip_release->device_memory_type;
    facts->is_remote = !facts->has_owner || !is_coarse_grained(pointer);
    facts->room = room_from(pointer, bytes);
    return result;
}

static const char *hip_advice(CUresult result) {
    switch (result) {
    case hipErrorInvalidDevice: return CHECK_GPU;
    case hipErrorNoBinaryForGpu: return "check that hiprtc is of the same ROCm as the runtime";
    default: return NULL;
    }
}

static CudaDriver hip_driver = {
    .backend = &hip_backend,
    .name = "HIP",
    .if_no_gpu = CHECK_GPU,
    .dialect = DIALECT_HIP,
    .compiler = &hiprtc_kind,
    .compute_units_attribute = hipDeviceAttributeMultiprocessorCount,
    .shared_bytes_attribute = hipDeviceAttributeMaxSharedMemoryPerBlock,
    .keeps_image = true,
    .start = start_hip,
    .api = {.cuCtxGetCurrent = get_context,
            .cuCtxPushCurrent = push_context,
            .cuCtxPopCurrent = pop_context,
            .cuStreamGetCtx = get_stream_context},
    .once = PTHREAD_ONCE_INIT,
    .describe = describe_amd_gpu,
    .open = open_amd_gpu,
    .ask_about_pointer = ask_hip_about_pointer,
    .advice = hip_advice,
    .forget_failure = forget_hip_failure,
};

static bool enumerate_hip(DeviceVisitor *visit, void *context, BackendError *error) {
    return cuda_enumerate(&hip_driver, visit, context, error);
}

static bool open_on_hip(uint32_t index, const char *options, BackendDevice **device,
                        BackendError *error) {
    (void)options;
    return cuda_open(&hip_driver, index, device, error);
}

static bool compile_for_hip(const char *arch, const BuildRequest *request, Text *binary,
                            BackendError *error) {
    return cuda_compile(&hip_driver, arch, request, binary, error);
}

const Backend hip_backend = {
    .name = "hip",
    .enumerate = enumerate_hip,
    .open = open_on_hip,
    .compile = compile_for_hip,
    CUDA_SHARED_MEMBERS,
};
