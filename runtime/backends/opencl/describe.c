// Finds the OpenCL devices, ranks them, and works out what code each can run.
#include "backends/opencl/objects.h"
#include "os/names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PLATFORMS = 32 };

typedef enum {
    RANK_DISCRETE_GPU,
    RANK_INTEGRATED_GPU,
    RANK_ACCELERATOR,
    RANK_CPU,
    RANK_COUNT
} DeviceRank;

// Each of these gives zero, or an empty string, where the driver does not answer.

static cl_uint device_uint(cl_device_id id, cl_uint query) {
    cl_uint value = 0;
    opencl_api.clGetDeviceInfo(id, query, sizeof value, &value, NULL);
    return value;
}

static cl_ulong device_ulong(cl_device_id id, cl_uint query) {
    cl_ulong value = 0;
    opencl_api.clGetDeviceInfo(id, query, sizeof value, &value, NULL);
    return value;
}

static size_t device_size(cl_device_id id, cl_uint query) {
    size_t value = 0;
    opencl_api.clGetDeviceInfo(id, query, sizeof value, &value, NULL);
    return value;
}

// A driver refuses a buffer that is too short, where cutting the text would do.
static void device_string(cl_device_id id, cl_uint query, char text[DESCRIPTION_TEXT]) {
    char whole[4096] = {0};
    opencl_api.clGetDeviceInfo(id, query, sizeof whole - 1, whole, NULL);
    snprintf(text, DESCRIPTION_TEXT, "%.*s", DESCRIPTION_TEXT - 1, whole + strspn(whole, " "));
}

static void platform_string(cl_platform_id platform, cl_uint query, char text[DESCRIPTION_TEXT]) {
    char whole[4096] = {0};
    opencl_api.clGetPlatformInfo(platform, query, sizeof whole - 1, whole, NULL);
    snprintf(text, DESCRIPTION_TEXT, "%.*s", DESCRIPTION_TEXT - 1, whole);
}

cl_platform_id opencl_platform_of(cl_device_id id) {
    cl_platform_id platform = NULL;
    opencl_api.clGetDeviceInfo(id, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL);
    return platform;
}

static bool has_extension(cl_device_id id, const char *name) {
    char list[16384] = {0};
    opencl_api.clGetDeviceInfo(id, CL_DEVICE_EXTENSIONS, sizeof list - 1, list, NULL);
    for (const char *at = list; (at = strstr(at, name)); at++)
        if ((at == list || at[-1] == ' ') && strcspn(at, " ") == strlen(name))
            return true;
    return false;
}

static bool is_usable_device(cl_device_id id) {
    char version[DESCRIPTION_TEXT];
    device_string(id, CL_DEVICE_VERSION, version);
    const bool is_old =
        strncmp(version, "OpenCL 1.0", 10) == 0 || strncmp(version, "OpenCL 1.1", 10) == 0;
    return !is_old && device_uint(id, CL_DEVICE_AVAILABLE) &&
           device_uint(id, CL_DEVICE_COMPILER_AVAILABLE) &&
           device_uint(id, CL_DEVICE_ENDIAN_LITTLE);
}

// A simulator such as Oclgrind claims every type at once.
static DeviceRank device_rank(cl_device_id id) {
    const cl_ulong type = device_ulong(id, CL_DEVICE_TYPE);
    if (type & CL_DEVICE_TYPE_CPU)
        return RANK_CPU;
    if (!(type & CL_DEVICE_TYPE_GPU))
        return RANK_ACCELERATOR;
    return device_uint(id, CL_DEVICE_HOST_UNIFIED_MEMORY) ? RANK_INTEGRATED_GPU : RANK_DISCRETE_GPU;
}

static void add_platform_devices(cl_platform_id platform, OpenclDeviceList *list) {
    const cl_bitfield types = CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR;
    cl_device_id ids[OPENCL_MOST_DEVICES];
    cl_uint count = 0;
    if (opencl_api.clGetDeviceIDs(platform, types, COUNT_OF(ids), ids, &count) != CL_SUCCESS)
        return;
    for (cl_uint i = 0; i < count && i < COUNT_OF(ids) && list->count < COUNT_OF(list->ids); i++)
        if (is_usable_device(ids[i]))
            list->ids[list->count++] = ids[i];
}

static bool is_pocl(const char *platform) {
    return strcmp(platform, "Portable Computing Language") == 0;
}

static bool fail_without_devices(const cl_platform_id *platforms, cl_uint count,
                                 BackendError *error) {
    if (count)
        text_put(&error->message, "no OpenCL 1.2 device on the platforms ");
    else
        text_put(&error->message, "the OpenCL loader finds no driver in " OS_OPENCL_DRIVERS);
    bool has_pocl = false;
    for (cl_uint i = 0; i < count; i++) {
        char name[DESCRIPTION_TEXT];
        platform_string(platforms[i], CL_PLATFORM_NAME, name);
        text_format(&error->message, "%s%s", i ? ", " : "", name);
        has_pocl |= is_pocl(name);
    }
    if (has_pocl)
        return backend_fail(error, BACKEND_UNAVAILABLE,
                            "; PoCL has none if it cannot make its cache, as under a read-only "
                            "home folder, so set POCL_CACHE_DIR to a folder that can be written");
    return backend_fail(error, BACKEND_UNAVAILABLE, "; install your GPU's OpenCL driver");
}

static bool find_opencl_devices(OpenclDeviceList *list, BackendError *error) {
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint count = 0;
    // Having no platform is an error, not a count of zero.
    if (opencl_api.clGetPlatformIDs(MOST_PLATFORMS, platforms, &count) != CL_SUCCESS)
        count = 0;
    count = count < MOST_PLATFORMS ? count : MOST_PLATFORMS;
    for (cl_uint i = 0; i < count; i++)
        add_platform_devices(platforms[i], list);
    return list->count || fail_without_devices(platforms, count, error);
}

bool opencl_list_devices(OpenclDeviceList *list, BackendError *error) {
    OpenclDeviceList found = {0};
    os_save_signals();
    const bool has_any = opencl_load_driver(error) && find_opencl_devices(&found, error);
    os_restore_signals();
    list->count = 0;
    for (DeviceRank rank = 0; rank < RANK_COUNT; rank++)
        for (uint32_t i = 0; i < found.count; i++)
            if (device_rank(found.ids[i]) == rank)
                list->ids[list->count++] = found.ids[i];
    return has_any;
}

// Other drivers for the same GPUs, such as PoCL's and Mesa's, take neither vendor's built-ins, so
// it is the platform that decides.
static void describe_nvidia(cl_device_id id, DeviceDescription *description) {
    if (!strstr(description->platform, "NVIDIA") ||
        !has_extension(id, "cl_nv_device_attribute_query"))
        return;
    snprintf(description->arch, sizeof description->arch, "sm_%u%u",
             device_uint(id, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV),
             device_uint(id, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV));
    target_named(DIALECT_OPENCL, description->arch, &description->target);
}

// The device's own name is its architecture with features, such as gfx90a:sramecc+:xnack-.
static void describe_amd(cl_device_id id, DeviceDescription *description) {
    if (!strstr(description->platform, "AMD") || strncmp(description->name, "gfx", 3) != 0 ||
        !has_extension(id, "cl_amd_device_attribute_query"))
        return;
    const size_t length = strcspn(description->name, ":");
    memcpy(description->arch, description->name, length < sizeof description->arch ? length : 0);
    // A Radeon can be set to run wavefronts of 64, across which its shuffles do not reach.
    Target named;
    if (target_named(DIALECT_OPENCL, description->arch, &named) &&
        named.warp == device_uint(id, CL_DEVICE_WAVEFRONT_WIDTH_AMD))
        description->target = named;
    target_identify(&description->target, COMPILER_AMD_OPENCL, "");
    char board[DESCRIPTION_TEXT];
    device_string(id, CL_DEVICE_BOARD_NAME_AMD, board);
    if (*board)
        memcpy(description->name, board, sizeof board);
}

// PoCL offers these extensions too, but gets a shuffle wrong when only some sub-groups reach it.
// Sixteen is the one width that Intel's CPU driver and each of its GPUs offer.
static void describe_intel(cl_device_id id, DeviceDescription *description) {
    if (!strstr(description->platform, "Intel") || !has_extension(id, "cl_intel_subgroups") ||
        !has_extension(id, "cl_intel_required_subgroup_size"))
        return;
    description->target.warp_style = WARP_STYLE_INTEL;
    description->target.warp = 16;
}

static uint32_t at_most(uint64_t value, uint32_t limit) {
    return value < limit ? (uint32_t)value : limit;
}

// AMD's driver answers the standard query with the size that it prefers.
static size_t most_threads(cl_device_id id, const Target *target) {
    const size_t hidden = target_has_bug(target, BUG_PREFERRED_GROUP_LIMIT)
                              ? device_size(id, CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD)
                              : 0;
    return hidden ? hidden : device_size(id, CL_DEVICE_MAX_WORK_GROUP_SIZE);
}

static void describe_limits(cl_device_id id, Target *target) {
    const cl_ulong floats = device_ulong(id, CL_DEVICE_SINGLE_FP_CONFIG);
    // A CPU driver offers larger groups, but keeps all of a group's variables on one stack.
    target->max_threads = at_most(most_threads(id, target), target->max_threads);
    target->shared_bytes = at_most(device_ulong(id, CL_DEVICE_LOCAL_MEM_SIZE), INT32_MAX);
    target->argument_bytes = at_most(device_size(id, CL_DEVICE_MAX_PARAMETER_SIZE), 4096);
    // Tests with no GPU run a GPU's code on a CPU's driver.
    target->is_cpu = device_rank(id) == RANK_CPU && !getenv("AMBI_INTERNAL_GPU_SHAPED");
    target->has_f64 = has_extension(id, "cl_khr_fp64");
    target->has_atomics64 = has_extension(id, "cl_khr_int64_base_atomics");
    target->has_extended_atomics64 = has_extension(id, "cl_khr_int64_extended_atomics");
    target->has_subnormals = floats & CL_FP_DENORM;
    target->has_exact_division = floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
}

static void identify_compiler(DeviceDescription *description) {
    if (is_pocl(description->platform))
        target_identify(&description->target, COMPILER_POCL, description->driver);
    if (strcmp(description->platform, "rusticl") == 0)
        target_identify(&description->target, COMPILER_RUSTICL, description->driver);
    if (strstr(description->name, "llvmpipe"))
        target_identify(&description->target, COMPILER_LLVMPIPE, description->driver);
    if (description->target.nvidia_sm)
        target_identify(&description->target, COMPILER_NVIDIA_OPENCL, description->driver);
}

void opencl_describe(cl_device_id id, uint32_t index, DeviceDescription *description) {
    *description = (DeviceDescription){
        .index = index,
        .is_gpu = device_rank(id) <= RANK_INTEGRATED_GPU,
        .compute_units = device_uint(id, CL_DEVICE_MAX_COMPUTE_UNITS),
        .memory_bytes = device_ulong(id, CL_DEVICE_GLOBAL_MEM_SIZE),
        .max_allocation = device_ulong(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
    };
    device_string(id, CL_DEVICE_NAME, description->name);
    device_string(id, CL_DRIVER_VERSION, description->driver);
    platform_string(opencl_platform_of(id), CL_PLATFORM_NAME, description->platform);
    target_named(DIALECT_OPENCL, NULL, &description->target);
    describe_nvidia(id, description);
    describe_amd(id, description);
    describe_intel(id, description);
    describe_limits(id, &description->target);
    identify_compiler(description);
}

void opencl_build_identity(BackendDevice *device, Text *identity) {
    static const cl_uint queries[] = {CL_DEVICE_NAME, CL_DEVICE_VERSION, CL_DRIVER_VERSION};
    cl_device_id id = ((OpenclDevice *)device)->id;
    char text[DESCRIPTION_TEXT];
    platform_string(opencl_platform_of(id), CL_PLATFORM_VERSION, text);
    text_format(identity, "%s\n%s\n", device->description.platform, text);
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        device_string(id, queries[i], text);
        text_format(identity, "%s\n", text);
    }
    // Each of these changes what PoCL builds.
    static const char *const settings[] = {"POCL_WORK_GROUP_METHOD", "POCL_PREGION_VALUE_REMAT",
                                           "POCL_EXTRA_BUILD_FLAGS"};
    for (size_t i = 0; is_pocl(device->description.platform) && i < COUNT_OF(settings); i++) {
        const char *value = getenv(settings[i]);
        text_format(identity, "%s\n", value ? value : "");
    }
}
