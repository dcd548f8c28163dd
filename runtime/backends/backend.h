// The one table of functions behind which cuda, hip, opencl, cpu and sim stand. `hip` runs the code
// of `cuda`, so what is said here of CUDA holds for HIP, except that it has no context to wrap.
//
// Validation sits above: every range is in bounds, nothing is empty, every object belongs to the
// device, and nothing is freed while queued work needs it. Any function may be called on any
// thread, and leaves that thread's current context as it was. One thread uses a queue at a time,
// but several may launch one kernel at once. A function that returns false has filled in `error`.
#ifndef AMBI_BACKENDS_BACKEND_H
#define AMBI_BACKENDS_BACKEND_H

#include "api/for_runtime.h"

typedef struct Backend Backend;

// Never defined: each back end casts its own types to these.
typedef struct BackendQueue BackendQueue;
typedef struct BackendEvent BackendEvent;
typedef struct BackendModule BackendModule;
typedef struct BackendKernel BackendKernel;
typedef struct BackendGraph BackendGraph;

typedef enum {
    BACKEND_FAILED,        // anything else that a driver reports, a lost device included
    BACKEND_UNAVAILABLE,   // no such driver, compiler or device
    BACKEND_OUT_OF_MEMORY, // of the device or the host; the caller may free some and try again
    BACKEND_REFUSED,       // a bad option or foreign handle, or a kernel past the device's limits
    BACKEND_BAD_SOURCE,    // the vendor's compiler rejected the text; the message is its log
    BACKEND_FAULTED,       // sim only
    BACKEND_INTERRUPTED,   // sim, and see `watch`
} BackendStatus;

// Starts as zeros. The message is on the heap, and the caller frees it.
typedef struct {
    BackendStatus status;
    Text message;
    // BACKEND_FAULTED only: where, and a second place that takes part, such as a race's other half.
    Span span, note_span;
    Text note;
} BackendError;

// Sets the status, appends to the message, and returns false.
bool backend_fail(BackendError *error, BackendStatus status, const char *format, ...)
    PRINTF_LIKE(3, 4);
void backend_error_free(BackendError *error);

enum { DESCRIPTION_TEXT = 256 };

typedef struct {
    uint32_t index; // the N of `cuda:N`
    char name[DESCRIPTION_TEXT];
    char platform[DESCRIPTION_TEXT]; // OpenCL's platform name; else `CUDA`, `HIP` or `Ambi`
    char driver[DESCRIPTION_TEXT];   // its version, for people
    char arch[32];                   // `sm_90`, `gfx90a`, `x86-64-v3`, or empty
    // For CUDA, exactly what target_named gives for `arch` where it knows the name, so that
    // binaries compiled ahead of time match.
    Target target;
    bool is_gpu;
    uint32_t compute_units;
    uint64_t memory_bytes;
    uint64_t max_allocation;
} DeviceDescription;

// The first member of each back end's own device.
typedef struct {
    const Backend *backend;
    DeviceDescription description;
    void *native_context; // CUcontext or cl_context
    intptr_t native_id;   // CUdevice or cl_device_id
} BackendDevice;

typedef enum {
    MEMORY_DEVICE,
    MEMORY_PINNED, // host memory that copies quickly; only its `host` is used
    // Small, written by kernels (atomics included), and read by the host after a wait. If the host
    // can reach it directly, set `host`; plain device memory will always do.
    MEMORY_MAILBOX,
} MemoryKind;

enum { MEMORY_ALIGNMENT = 16 }; // that of a kernel's widest access
enum { SMALL_WRITE = 4096 };

// What the flags of a caller's cl_mem may rule out. Copies and fills on the device are never.
typedef enum {
    KERNELS_READ = 1,
    KERNELS_WRITE = 2,
    HOST_READS = 4,
    HOST_WRITES = 8,
} MemoryAccess;

// The first member of each back end's own memory.
typedef struct {
    void *native; // CUdeviceptr, cl_mem, or on cpu the address
    void *host;   // see MemoryKind
    // Two ranges overlap only if their spaces are equal and their addresses meet. CUDA and cpu:
    // NULL and the pointer. OpenCL: the root cl_mem and a sub-buffer's origin. sim: itself and 0.
    // What a back end allocates has an address that is a multiple of MEMORY_ALIGNMENT.
    const void *space;
    uint64_t address;
    unsigned forbidden; // MemoryAccess flags
    bool is_remote;     // it may be the host's, managed or fine-grained; only AMD's GPUs mind
} BackendMemory;

// For a back end that `reaches_host_memory`. It needs no freeing.
static inline BackendMemory backend_host_memory(void *address) {
    return (BackendMemory){.native = address, .host = address, .address = (uintptr_t)address};
}

typedef struct {
    const char *name; // of the program, for the vendor's messages
    const char *text;
    size_t length;
    const char *const *flags; // Emitted's build_flags
} BuildRequest;

// -1 where the driver does not say.
typedef struct {
    int64_t registers;
    int64_t local_bytes;  // of a thread's own memory: spills and arrays
    int64_t shared_bytes; // static
    int64_t max_threads;  // in a group of this kernel
} KernelResources;

typedef enum {
    LAUNCH_VALUE,  // `size` bytes at `value`
    LAUNCH_MEMORY, // `memory`, which is NULL for an empty view. All but OpenCL add `offset`
    LAUNCH_SHARED, // the launch's shared_bytes, which may be 0; only if the back end
                   // `passes_shared`
} LaunchArgumentKind;

typedef struct {
    LaunchArgumentKind kind;
    uint32_t size;
    const void *value;
    BackendMemory *memory;
    uint64_t offset;
} LaunchArgument;

typedef struct {
    BackendKernel *kernel;
    uint32_t groups[3], block[3];
    uint32_t shared_bytes; // dynamic; CUDA opts in to more than 48 KiB when it is first needed
    uint32_t argument_count;
    const LaunchArgument *arguments;
} BackendLaunch;

// A view for TMA to copy from, in boxes of `rows` by 128 bytes. Its last dimension is contiguous.
typedef struct {
    const EvalView *view; // whose `memory` is not used
    uint64_t address;
    uint32_t rank, element_bytes, rows;
} TensorMapRequest;

// A launch on sim. Each view's `memory` is a BackendMemory, or NULL if the view is empty.
typedef struct {
    BackendKernel *kernel;
    const EvalArgument *arguments;
    const EvalBinding *binding;
    Text *printed;                         // the lines that the kernel prints are appended here
    bool (*is_interrupted)(void *context); // asked often
    void *context;
} SimLaunch;

// A capture has failed and is not yet ended, or any use of the queue would make one fail.
#define CAPTURE_BARS_QUEUE UINT64_MAX

typedef void DeviceVisitor(const DeviceDescription *description, void *context);

// A member marked optional may be NULL.
struct Backend {
    const char *name;         // `cuda`, `hip`, `opencl`, `cpu`, `sim`
    bool is_built_in;         // it has no driver, and one device, whose name has no number
    bool passes_shared;       // dynamic shared memory is one of a kernel's arguments
    bool reaches_host_memory; // any of it, as backend_host_memory describes it

    // Visits each device in order of index, without making a context. With none it fails with
    // BACKEND_UNAVAILABLE, saying what was tried and what to install.
    bool (*enumerate)(DeviceVisitor *visit, void *context, BackendError *error);
    // The caller has resolved `opencl:pocl` and the like to an index. `options` is what follows
    // `sim:`, such as `warp=8`, or empty.
    bool (*open)(uint32_t index, const char *options, BackendDevice **device, BackendError *error);
    // Optional. A caller's CUcontext (`id` is unused), or cl_context and cl_device_id (retained;
    // 0 for the context's first device).
    bool (*wrap_device)(void *context, intptr_t id, BackendDevice **device, BackendError *error);
    void (*close)(BackendDevice *device);

    bool (*allocate)(BackendDevice *device, MemoryKind kind, uint64_t bytes, BackendMemory **memory,
                     BackendError *error);
    // Optional. A caller's device pointer, or cl_mem (retained). Refuses one that the driver says
    // is smaller than `bytes` or belongs elsewhere.
    bool (*wrap_memory)(BackendDevice *device, void *native, uint64_t bytes, BackendMemory **memory,
                        BackendError *error);
    void (*free_memory)(BackendDevice *device, BackendMemory *memory); // wrapped or not
    // Optional, for sim. From now on the memory's first `bytes` count as not yet written, but for
    // the padding in each `element`. `name` is that of the `buffer`; NULL makes all of it written.
    void (*mark_unwritten)(BackendMemory *memory, uint64_t bytes, const char *name,
                           const Type *element);

    // Queues run in order, and never wait for CUDA's stream 0.
    bool (*create_queue)(BackendDevice *device, BackendQueue **queue, BackendError *error);
    // Optional. A CUstream, which may be 0, or an in-order cl_command_queue (retained).
    bool (*wrap_queue)(BackendDevice *device, void *native, BackendQueue **queue,
                       BackendError *error);
    void (*free_queue)(BackendQueue *queue);
    void *(*native_queue)(BackendQueue *queue); // optional
    bool (*finish)(BackendQueue *queue, BackendError *error);
    // Optional. Until it is called again with NULL, `finish` asks this from time to time. If the
    // answer is true, it cuts short the launches made since, and fails with BACKEND_INTERRUPTED.
    void (*watch)(BackendQueue *queue, bool (*is_interrupted)(void *context), void *context);

    // These only queue the work. Host memory stays untouched by the caller until it is done,
    // except that with `borrowed` the source, of SMALL_WRITE bytes at most, may be reused on
    // return.
    bool (*write)(BackendQueue *queue, BackendMemory *to, uint64_t offset, const void *from,
                  uint64_t bytes, bool borrowed, BackendError *error);
    // With `awaited` the caller is about to wait for the queue, so this may wait for it too.
    bool (*read)(BackendQueue *queue, void *to, BackendMemory *from, uint64_t offset,
                 uint64_t bytes, bool awaited, BackendError *error);
    // Optional, for sim: a host function's read, which faults if the bytes are not yet written.
    // A copy `to` memory that can carry that state on does not. `to` is NULL for the host's.
    bool (*check_written)(BackendMemory *memory, uint64_t offset, uint64_t bytes, BackendMemory *to,
                          BackendError *error);
    // The ranges do not overlap, though they may be of one memory. On sim they may.
    bool (*copy)(BackendQueue *queue, BackendMemory *to, uint64_t to_offset, BackendMemory *from,
                 uint64_t from_offset, uint64_t bytes, BackendError *error);
    // The pattern has 1, 2 or 4 bytes, of which `offset` and `bytes` are multiples. It is copied.
    bool (*fill)(BackendQueue *queue, BackendMemory *to, uint64_t offset, const void *pattern,
                 uint32_t pattern_bytes, uint64_t bytes, BackendError *error);

    // Makes an event that is reached when all that is now queued is done, and sees to it that the
    // work starts. An event may outlive its queue, and several threads may use it at once.
    bool (*record_event)(BackendQueue *queue, BackendEvent **event, BackendError *error);
    void (*free_event)(BackendEvent *event);
    // Waits if `wait`, and says whether it has been reached.
    bool (*query_event)(BackendEvent *event, bool wait, bool *reached, BackendError *error);
    bool (*queue_after)(BackendQueue *queue, BackendEvent *event, BackendError *error);
    // Both have been reached.
    bool (*elapsed)(BackendEvent *start, BackendEvent *end, double *seconds, BackendError *error);

    // From here to `launch`, for the back ends that take text.

    // Appends all but the request that decides a binary: device, driver and compiler. It does not
    // load the compiler.
    void (*build_identity)(BackendDevice *device, Text *identity);
    // If `binary` is not NULL, appends what `load` takes; it may stay empty.
    bool (*build)(BackendDevice *device, const BuildRequest *request, BackendModule **module,
                  Text *binary, BackendError *error);
    // Optional. Appends what `load` takes on a device of that arch. Needs no device or driver.
    bool (*compile)(const char *arch, const BuildRequest *request, Text *binary,
                    BackendError *error);
    // Optional. The next arch whose binaries a device of this one runs too, or NULL.
    const char *(*older_arch)(const char *arch);
    // The binary is whole, and need not outlive the call. It does not load NVRTC.
    bool (*load)(BackendDevice *device, const BuildRequest *request, const void *binary,
                 size_t size, BackendModule **module, BackendError *error);
    // The kernel lives as long as its module.
    bool (*find_kernel)(BackendModule *module, const char *symbol, BackendKernel **kernel,
                        KernelResources *resources, BackendError *error);
    void (*free_module)(BackendModule *module);
    // The hot path: it allocates nothing. The arguments are copied.
    bool (*launch)(BackendQueue *queue, const BackendLaunch *launch, BackendError *error);
    // Optional. The launch's theoretical occupancy, from 0 to 1; or -1 if the driver does not say.
    double (*occupancy)(BackendDevice *device, const BackendLaunch *launch);

    // Optional. Fills in TENSOR_MAP_BYTES, at a multiple of TENSOR_MAP_ALIGNMENT. False if the
    // driver cannot, which is no error.
    bool (*make_tensor_map)(BackendDevice *device, const TensorMapRequest *request, void *map);

    // For sim, in place of those. The first runs under session_run_deep, and its result lives in
    // the session. The second runs the kernel to its end, and fails with BACKEND_FAULTED.
    BackendKernel *(*prepare_ir)(Session *session, IrFunction *kernel, KernelResources *resources);
    bool (*launch_ir)(BackendQueue *queue, const SimLaunch *launch, BackendError *error);

    // Optional, all four or none. Between the first two, the calling thread queues only launches,
    // copies and fills, on a queue from create_queue. end_capture is called even after a failure.
    bool (*begin_capture)(BackendQueue *queue, BackendError *error);
    bool (*end_capture)(BackendQueue *queue, BackendGraph **graph, BackendError *error);
    bool (*launch_graph)(BackendQueue *queue, BackendGraph *graph, BackendError *error);
    void (*free_graph)(BackendGraph *graph);

    // Optional, both or neither: a capture that the caller began. No other function spoils one, so
    // long as it does not wait for a captured queue or event.

    // 0 if the queue runs its work, or CAPTURE_BARS_QUEUE, or else unique to the capture.
    uint64_t (*capture_id)(BackendQueue *queue);
    // `gone` is called once, even on failure: when the graph, its copies and their launches have
    // all ended. It may be on any thread, and must not call the driver.
    bool (*tie_to_capture)(BackendQueue *queue, void (*gone)(void *context), void *context,
                           BackendError *error);
};

extern const Backend cuda_backend, hip_backend, opencl_backend, cpu_backend, sim_backend;

// Whether it is one that cpu_backend compiles for.
bool cpu_is_arch(const char *arch);

#endif
