// A mock of libamdhip64.so over the emulator. It has only the functions that Ambi and its tests
// call, answers as ROCm's source does, and ends the process on a use that it does not know to be
// right. It fails when told to, and keeps the rules of capture, as the stand-in for CUDA does.
//
//   HIP_MOCK_DEVICES   how many cards there are; the default is 1
//   HIP_MOCK_VERSION   what hipRuntimeGetVersion gives; the default is that of ROCm 6.3.3
#include "amd/emulator/emulator.h"

#include <elf.h>
#include <pthread.h>
#include <time.h>

enum { MOST_ARGUMENT_BYTES = 4096, MOST_KERNELS = 4 };

typedef struct {
    const AmdKernel *kernel;
    AmdLaunch shape;
    char arguments[MOST_ARGUMENT_BYTES];
} Launch;

#include "drivers/stand_in_capture.h"

enum {
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    NO_DEVICE = 100,
    INVALID_DEVICE = 101,
    NO_BINARY_FOR_GPU = 209,
    NOT_FOUND = 500,
    ILLEGAL_ADDRESS = 700,
};

typedef enum { COARSE_GRAINED, FINE_GRAINED, ON_HOST, NOT_MEMORY } Kind;

typedef struct {
    const AmdKernel *kernel;
    int device;
} Function;

typedef struct {
    AmdModule *loaded;
    const char *image;
    int device, function_count;
    Function functions[MOST_KERNELS];
} Module;

static const size_t MEMORY_BYTES = (size_t)2 << 30;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int current_device, last_error;
static bool is_lost;
static Kind next_kind;
// For tests of whose stream a launch goes to.
void *hip_mock_last_stream;

static void expect(bool holds, const char *function, const char *rule) {
    if (!holds) {
        fprintf(stderr, "misused: %s needs %s\n", function, rule);
        abort();
    }
}
#define EXPECT(rule) expect((rule), __func__, #rule)

static int version(void) {
    return number_in("HIP_MOCK_VERSION", 60342134);
}

static int device_count(void) {
    return number_in("HIP_MOCK_DEVICES", 1);
}

static int device_of(const Point *stream) {
    return stream ? stream->device : current_device;
}

// ---- Memory

static void *take_memory(size_t bytes) {
    return amd_allocate(bytes, next_kind != COARSE_GRAINED);
}

static void give_back_memory(void *start) {
    amd_free(start);
}

static void *allocate_kind(size_t bytes, Kind kind) {
    next_kind = kind;
    void *start = allocate(bytes);
    allocations->kind = kind;
    allocations->device = current_device;
    return start;
}

static const Allocation *memory_at(const void *address) {
    const Allocation *found = *find_allocation(address);
    return found && found->kind != NOT_MEMORY ? found : NULL;
}

static int allocate_memory(void **address, size_t bytes, Kind kind) {
    size_t held = 0;
    for (const Allocation *each = allocations; each; each = each->next)
        held += each->bytes;
    if (bytes > MEMORY_BYTES || held + bytes > MEMORY_BYTES)
        return OUT_OF_MEMORY;
    REQUIRE(check_mode());
    *address = allocate_kind(bytes, kind);
    return 0;
}

static int free_memory(void *start, bool is_on_host) {
    EXPECT(memory_at(start) && memory_at(start)->start == start);
    EXPECT(is_on_host == (memory_at(start)->kind == ON_HOST));
    check_mode();
    deallocate(start);
    return 0;
}

static char *on_device(char *address, size_t bytes) {
    const Allocation *memory = memory_at(address);
    EXPECT(memory && bytes <= memory->bytes - (size_t)(address - memory->start));
    return address;
}

static int fill(char *to, unsigned value, size_t width, size_t count, Point *stream) {
    const size_t bytes = count * width;
    return queue(
        stream, (Work){.to = on_device(to, bytes), .bytes = bytes, .width = width, .value = value});
}

static int pointer_attribute(int *answer, int attribute, char *address) {
    enum { MEMORY_TYPE = 2, DEVICE_ORDINAL = 9 };
    const Allocation *memory = memory_at(address);
    if (attribute == DEVICE_ORDINAL) {
        *answer = memory ? memory->device : -2;
        return memory ? 0 : INVALID_VALUE;
    }
    // ROCm would read other memory as a hipArray. Its types were numbered from 0 before ROCm 6.
    EXPECT(attribute == MEMORY_TYPE && memory);
    *answer = (memory->kind != ON_HOST) + (version() >= 60000000);
    return 0;
}

static int address_range(char **start, size_t *bytes, char *address) {
    const Allocation *memory = memory_at(address);
    if (!memory)
        return NOT_FOUND;
    *start = memory->start;
    *bytes = memory->bytes;
    return 0;
}

static int coherence(unsigned *mode, size_t bytes, int attribute, char *address, size_t count) {
    EXPECT(attribute == 100 && bytes == sizeof *mode);
    *mode = memory_at(on_device(address, count))->kind == COARSE_GRAINED;
    return 0;
}

// ---- Devices

static int device_attribute(int *value, int attribute, int device) {
    enum { SHARED_BYTES = 74, COMPUTE_UNITS = 63 };
    EXPECT(device < device_count() && (attribute == SHARED_BYTES || attribute == COMPUTE_UNITS));
    *value = (int)(attribute == SHARED_BYTES ? amd_card()->lds_bytes : amd_card()->compute_units);
    return 0;
}

static int properties(char *all, size_t bytes, size_t arch_offset) {
    memset(all, '?', bytes);
    snprintf(all + arch_offset, bytes - arch_offset, "%s", amd_card()->target);
    return 0;
}

// ---- Kernels

static int load_module(Module **module, const char *image) {
    REQUIRE(check_mode());
    AmdModule *loaded = amd_load(image, SIZE_MAX);
    if (!loaded)
        return NO_BINARY_FOR_GPU;
    *module = allocate_kind(sizeof **module, NOT_MEMORY);
    **module = (Module){.loaded = loaded, .image = image, .device = current_device};
    return 0;
}

// ROCm does not copy the image.
static int unload_module(Module *module) {
    EXPECT(memcmp(module->image, ELFMAG, SELFMAG) == 0);
    check_mode();
    catch_up();
    amd_unload(module->loaded);
    deallocate(module);
    return 0;
}

static int find_function(Function **function, Module *module, const char *name) {
    EXPECT(module->function_count < MOST_KERNELS);
    *function = &module->functions[module->function_count++];
    **function = (Function){amd_find_kernel(module->loaded, name), module->device};
    return (*function)->kernel ? 0 : NOT_FOUND;
}

static int function_attribute(int *value, int attribute, const Function *function) {
    const AmdKernel *kernel = function->kernel;
    const uint32_t values[] = {kernel->max_threads, kernel->lds_bytes, 0, kernel->scratch_bytes,
                               kernel->vgprs};
    EXPECT(function->device == current_device && attribute != 2 && attribute <= 4);
    *value = (int)values[attribute];
    return 0;
}

static void run_kernel(Launch *launch) {
    launch->shape.arguments = launch->arguments;
    is_lost |= !amd_launch(launch->kernel, &launch->shape);
}

static int launch(const Function *function, AmdLaunch shape, Point *stream, void **values) {
    const AmdKernel *kernel = function->kernel;
    EXPECT(function->device == device_of(stream) && kernel->argument_bytes <= MOST_ARGUMENT_BYTES);
    EXPECT(shape.block[0] * shape.block[1] * shape.block[2] <= kernel->max_threads);
    EXPECT((uint64_t)shape.groups[0] * shape.block[0] <= UINT32_MAX);
    EXPECT(shape.groups[1] <= 65536 && shape.groups[2] <= 65536);
    EXPECT(shape.groups[0] && shape.groups[1] && shape.groups[2]);
    EXPECT(kernel->lds_bytes + shape.dynamic_lds_bytes <= amd_card()->lds_bytes);
    Work work = {.from = (const char *)function, .launch = {.kernel = kernel, .shape = shape}};
    for (uint32_t i = 0; i < kernel->parameter_count; i++)
        memcpy(work.launch.arguments + kernel->parameters[i].offset, values[i],
               kernel->parameters[i].bytes);
    hip_mock_last_stream = stream;
    return queue(stream, work);
}

// ---- Streams and events

static int create_stream(Point **stream, unsigned flags) {
    EXPECT(flags <= NON_BLOCKING);
    *stream = new_stream(flags);
    (*stream)->device = current_device;
    return 0;
}

static int record(Point *event, Point *stream) {
    struct timespec now;
    REQUIRE(check_stream(stream));
    catch_up();
    clock_gettime(CLOCK_MONOTONIC, &now);
    event->milliseconds = (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
    event->capture = capture_of(stream);
    return 0;
}

static int wait_for(const Point *point) {
    REQUIRE(await(point));
    return is_lost ? ILLEGAL_ADDRESS : 0;
}

// As in ROCm 7, a failure stays until hipGetLastError takes it.
static int leave(int result) {
    pthread_mutex_unlock(&lock);
    return result ? (last_error = result) : 0;
}

static int injected(const char *function) {
    const int failure = injected_failure(function, OUT_OF_MEMORY);
    if (failure)
        catch_up();
    return failure;
}

// Each ignores whatever arguments follow those that it names. The last expression is its result.
#define ANSWERS(name, parameters, ...)                                                             \
    int name parameters {                                                                          \
        pthread_mutex_lock(&lock);                                                                 \
        return leave((__VA_ARGS__));                                                               \
    }
#define DOES(name, parameters, ...) ANSWERS(name, parameters, injected(#name) ?: (__VA_ARGS__))

int hipGetLastError(void) {
    const int result = last_error;
    last_error = 0;
    return result;
}

// clang-format off
DOES(hipInit, (unsigned flags), EXPECT(!flags), device_count() ? 0 : NO_DEVICE)
ANSWERS(hipRuntimeGetVersion, (int *number), *number = version(), 0)
ANSWERS(hipDrvGetErrorName, (int code, const char **name), *name = "hipErrorOfTheMock", 0)
ANSWERS(hipDrvGetErrorString, (int code, const char **text), *text = code == OUT_OF_MEMORY ? "out of memory" : "failed", 0)
DOES(hipGetDeviceCount, (int *count), *count = device_count(), 0)
DOES(hipDeviceGet, (int *device, int index), *device = index, index < device_count() ? 0 : INVALID_DEVICE)
DOES(hipDeviceGetName, (char *name, int size), snprintf(name, size, "emulated %s", amd_card()->arch), 0)
DOES(hipDeviceTotalMem, (size_t *bytes), *bytes = MEMORY_BYTES, 0)
ANSWERS(hipDeviceGetAttribute, (int *value, int attribute, int device), device_attribute(value, attribute, device))
DOES(hipGetDeviceProperties, (char *all), properties(all, 792, 396))
DOES(hipGetDevicePropertiesR0600, (char *all), EXPECT(version() >= 60000000), properties(all, 1472, 1160))
ANSWERS(hipGetDevice, (int *device), *device = current_device, 0)
ANSWERS(hipSetDevice, (int device), EXPECT(device >= 0 && device < device_count()), current_device = device, 0)

DOES(hipMalloc, (void **address, size_t bytes), allocate_memory(address, bytes, COARSE_GRAINED))
DOES(hipExtMallocWithFlags, (void **address, size_t bytes, unsigned flags), EXPECT(flags == 1), allocate_memory(address, bytes, FINE_GRAINED))
DOES(hipHostMalloc, (void **address, size_t bytes, unsigned flags), EXPECT(flags <= 1), allocate_memory(address, bytes, ON_HOST))
ANSWERS(hipFree, (void *start), free_memory(start, false))
ANSWERS(hipHostFree, (void *start), free_memory(start, true))
ANSWERS(hipPointerGetAttribute, (int *answer, int attribute, char *address), pointer_attribute(answer, attribute, address))
ANSWERS(hipMemGetAddressRange, (char **start, size_t *bytes, char *address), address_range(start, bytes, address))
ANSWERS(hipMemRangeGetAttribute, (unsigned *mode, size_t bytes, int attribute, char *address, size_t count), coherence(mode, bytes, attribute, address, count))
DOES(hipMemcpyHtoDAsync, (char *to, char *from, size_t bytes, Point *stream), queue(stream, (Work){on_device(to, bytes), from, .bytes = bytes}))
DOES(hipMemcpyDtoHAsync, (char *to, char *from, size_t bytes, Point *stream), queue(stream, (Work){to, on_device(from, bytes), .bytes = bytes}))
DOES(hipMemcpyDtoDAsync, (char *to, char *from, size_t bytes, Point *stream), queue(stream, (Work){on_device(to, bytes), on_device(from, bytes), .bytes = bytes}))
DOES(hipMemsetD8Async, (char *to, uint8_t value, size_t count, Point *stream), fill(to, value, 1, count, stream))
DOES(hipMemsetD16Async, (char *to, uint16_t value, size_t count, Point *stream), fill(to, value, 2, count, stream))
DOES(hipMemsetD32Async, (char *to, uint32_t value, size_t count, Point *stream), fill(to, value, 4, count, stream))

DOES(hipModuleLoadDataEx, (Module **module, const char *image), load_module(module, image))
ANSWERS(hipModuleUnload, (Module *module), unload_module(module))
DOES(hipModuleGetFunction, (Function **function, Module *module, const char *name), find_function(function, module, name))
ANSWERS(hipFuncGetAttribute, (int *value, int attribute, Function *function), function_attribute(value, attribute, function))
DOES(hipModuleLaunchKernel, (Function *function, unsigned x, unsigned y, unsigned z, unsigned width, unsigned height, unsigned depth, unsigned shared, Point *stream, void **values, void **extra),
     EXPECT(!extra), launch(function, (AmdLaunch){{x, y, z}, {width, height, depth}, shared, NULL}, stream, values))

DOES(hipStreamCreateWithFlags, (Point **stream, unsigned flags), create_stream(stream, flags))
ANSWERS(hipStreamDestroy, (Point *stream), check_not_captured(stream) ?: free_object(stream))
DOES(hipStreamGetDevice, (Point *stream, int *device), *device = device_of(stream), 0)
DOES(hipStreamSynchronize, (Point *stream), wait_for(stream))
DOES(hipStreamWaitEvent, (Point *stream, Point *event, unsigned flags), EXPECT(!flags), follow(stream, event))
DOES(hipEventCreateWithFlags, (Point **event, unsigned flags), EXPECT(!flags), *event = make_object(sizeof **event), 0)
ANSWERS(hipEventDestroy, (Point *event), free_object(event))
DOES(hipEventRecord, (Point *event, Point *stream), record(event, stream))
DOES(hipEventQuery, (Point *event), wait_for(event))
DOES(hipEventSynchronize, (Point *event), wait_for(event))
DOES(hipEventElapsedTime, (float *time, Point *start, Point *end), *time = (float)(end->milliseconds - start->milliseconds), 0)

ANSWERS(hipThreadExchangeStreamCaptureMode, (int *mode), exchange_mode(mode))
ANSWERS(hipStreamIsCapturing, (Point *stream, int *status), ask_if_capturing(stream, status))
ANSWERS(hipStreamGetCaptureInfo_v2, (Point *stream, int *status, uint64_t *id, Graph **graph), describe_capture(stream, id, graph))
DOES(hipStreamBeginCapture, (Point *stream, int mode), EXPECT(stream && !stream->capture), begin_capture(stream, mode), 0)
ANSWERS(hipStreamEndCapture, (Point *stream, Graph **graph), (*graph = end_capture(stream)) ? 0 : SPOILT)
DOES(hipGraphInstantiateWithFlags, (Graph **copy, Graph *graph), check_mode() ?: (graph->references++, *copy = graph, 0))
DOES(hipGraphLaunch, (Graph *graph, Point *stream), replay(graph, stream))
ANSWERS(hipGraphExecDestroy, (Graph *graph), check_mode(), release_graph(graph), 0)
ANSWERS(hipGraphDestroy, (Graph *graph), release_graph(graph), 0)
DOES(hipUserObjectCreate, (UserObject **object, void *context, void (*destroy)(void *)), *object = new_user_object(context, destroy), 0)
ANSWERS(hipUserObjectRelease, (UserObject *object), release_object(object), 0)
DOES(hipGraphRetainUserObject, (Graph *graph, UserObject *object), graph->objects[graph->object_count++] = object, 0)
