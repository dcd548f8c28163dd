// Ambi's runtime: devices, arguments, launches and memory.
//
// The rules at the top of ambi_compiler.h hold here, and these too.
// - A child keeps its parent alive, and queued work keeps what it uses, so handles may be released
//   in any order, on any thread.
// - Any number of threads may use a device, stream, buffer or entry at once. Calls on one stream
//   take turns, so threads that are to work side by side need a stream each.
// - A child of `fork` cannot use its parent's devices, nor open any but `sim` if the parent has
//   found one. Each such call is refused, and a release does nothing.
#ifndef AMBI_H
#define AMBI_H

#include "ambi_compiler.h"

#include <stddef.h>
#include <stdint.h>

// The release that this header came with. ambi_version gives that of the library in use.
#define AMBI_VERSION_MAJOR 0
#define AMBI_VERSION_MINOR 1
#define AMBI_VERSION_PATCH 0
#define AMBI_VERSION_STRING "0.1.0"
// For the preprocessor: `#if AMBI_VERSION >= AMBI_VERSION_NUMBER(0, 2, 0)`.
#define AMBI_VERSION_NUMBER(major, minor, patch) ((major)*1000000L + (minor)*1000L + (patch))
#define AMBI_VERSION AMBI_VERSION_NUMBER(AMBI_VERSION_MAJOR, AMBI_VERSION_MINOR, AMBI_VERSION_PATCH)

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ambi_device_list ambi_device_list;
typedef struct ambi_device_info ambi_device_info;
typedef struct ambi_device ambi_device;
typedef struct ambi_stream ambi_stream;
typedef struct ambi_event ambi_event;
typedef struct ambi_buffer ambi_buffer;
typedef struct ambi_entry ambi_entry;
typedef struct ambi_graph ambi_graph;
typedef struct ambi_profile ambi_profile;
typedef struct ambi_tuning ambi_tuning;
typedef struct ambi_bytes ambi_bytes;

// ---- Bytes that the library made. A NUL follows them, so text may be used as a string.

const void *ambi_bytes_data(const ambi_bytes *bytes);
size_t ambi_bytes_size(const ambi_bytes *bytes);
ambi_bytes *ambi_bytes_retain(ambi_bytes *bytes);
void ambi_bytes_release(ambi_bytes *bytes);

// ---- Devices

// Lists CUDA's devices, then OpenCL's, HIP's, `cpu` and `sim`. A GPU that two of them reach is
// listed by both. A missing driver is not a failure.
ambi_status ambi_device_list_create(ambi_device_list **list, ambi_error **error);
size_t ambi_device_list_count(const ambi_device_list *list);
// NULL past the end.
const ambi_device_info *ambi_device_list_at(const ambi_device_list *list, size_t index);
// Why the back end `cuda`, `opencl`, `hip` or `cpu` has no device: what was tried, and what to
// install. NULL if it has one.
const char *ambi_device_list_problem(const ambi_device_list *list, const char *backend);
ambi_device_list *ambi_device_list_retain(ambi_device_list *list);
void ambi_device_list_release(ambi_device_list *list);

typedef enum ambi_info_text {
    AMBI_INFO_ID = 0,       // what opens it: `cuda:0`, `opencl:1`, `hip:0`, `cpu`, `sim:warp=8`
    AMBI_INFO_BACKEND = 1,  // `cuda`, `opencl`, `hip`, `cpu` or `sim`
    AMBI_INFO_NAME = 2,     // the maker's
    AMBI_INFO_PLATFORM = 3, // OpenCL's platform, or `CUDA`, `HIP` or `Ambi`
    AMBI_INFO_DRIVER = 4,   // its version
    AMBI_INFO_ARCH = 5,     // `sm_90`, `gfx90a`, `x86-64-v3`, or empty
} ambi_info_text;

typedef enum ambi_info_number {
    AMBI_INFO_IS_GPU = 0,
    AMBI_INFO_COMPUTE_UNITS = 1,
    AMBI_INFO_MEMORY_BYTES = 2,
    AMBI_INFO_MAX_ALLOCATION = 3, // the bytes of the largest buffer
    AMBI_INFO_WARP = 4,           // the language's constant of that name, as are the next four
    AMBI_INFO_MAX_THREADS = 5,
    AMBI_INFO_SHARED_BYTES = 6,
    AMBI_INFO_DEVICE_SYNC = 7,
    AMBI_INFO_NVIDIA_SM = 8,
    AMBI_INFO_ARGUMENT_BYTES = 9, // of one launch
    AMBI_INFO_HAS_F64 = 10,
    AMBI_INFO_HAS_ATOMICS64 = 11,
} ambi_info_number;

// NULL and 0 for a key that this version does not know.
const char *ambi_device_info_text(const ambi_device_info *info, ambi_info_text key);
int64_t ambi_device_info_number(const ambi_device_info *info, ambi_info_number key);
// A new target with all of the device's properties, for ambi_check, ambi_reflect and ambi_emit.
// `sim` has none: it is AMBI_ERROR_UNSUPPORTED.
ambi_status ambi_device_info_target(const ambi_device_info *info, ambi_target **target,
                                    ambi_error **error);

// Opens `cuda:N`, `opencl:N`, `hip:N`, `cpu`, `sim` or `sim:warp=N`; `cuda`, `opencl` or `hip`, the
// best of that kind; or such as `opencl:TEXT`, the first whose platform or name holds that text in
// either case. With NULL or an empty name it takes AMBI_DEVICE, else a CUDA GPU, a GPU of NVIDIA's
// or AMD's own OpenCL, a HIP GPU, another OpenCL GPU, `cpu`, another OpenCL device, and last `sim`.
// A device that was asked for is never replaced. Each call gives a separate device, with its own
// streams and memory; on CUDA all of them share the primary context.
ambi_status ambi_device_open(const char *name, ambi_device **device, ambi_error **error);
ambi_device *ambi_device_retain(ambi_device *device);
void ambi_device_release(ambi_device *device);

const ambi_device_info *ambi_device_get_info(const ambi_device *device);
// Why no real device would do, if none was named and this is `sim`; else NULL.
const char *ambi_device_fallback_reason(const ambi_device *device);

// Receives whole lines of the program's `print`, each ending in a newline, on a thread that waits
// or launches; the last release of a stream or of the device waits too. It must not use the stream
// that printed. NULL restores the default, standard output.
typedef void ambi_print_callback(void *context, const char *text, size_t length);
void ambi_device_set_print(ambi_device *device, ambi_print_callback *callback, void *context);

// Asked about every 10 ms by a thread that is running a host function, or a kernel on `sim`; on
// `cpu`, also between the parts of a call's kernels, unless it writes a host array in place. An
// answer other than 0 ends that call with AMBI_ERROR_INTERRUPTED, and the device goes on working.
// It may release buffers and events, but must not use that stream. While one is set, a host
// function that queues more than 30 commands keeps pace with the device. NULL, the default, asks
// nothing.
typedef int ambi_interrupt_callback(void *context);
void ambi_device_set_interrupt(ambi_device *device, ambi_interrupt_callback *callback,
                               void *context);

// ---- Streams and events
//
// Work on one stream runs in order. Wherever another argument names the device, a NULL stream
// means that device's default stream.

// The default stream.
ambi_stream *ambi_device_stream(ambi_device *device);
ambi_status ambi_stream_create(ambi_device *device, ambi_stream **stream, ambi_error **error);
ambi_stream *ambi_stream_retain(ambi_stream *stream);
// The last release waits for the stream's work. A fault that nobody has seen stays with what it
// fed.
void ambi_stream_release(ambi_stream *stream);
ambi_device *ambi_stream_device(const ambi_stream *stream);

// Waits for the stream's work and delivers what it printed. Reports one fault that nobody has seen:
// of its own kernels, of another stream's that it took a buffer or an event from, or of a captured
// graph's replay. Launches after it may have been skipped, and the stream goes on working.
// Every function that is said to wait does the same.
ambi_status ambi_stream_wait(ambi_stream *stream, ambi_error **error);

// Makes an event that is reached when all that the stream now holds is done.
ambi_status ambi_event_record(ambi_stream *stream, ambi_event **event, ambi_error **error);
ambi_event *ambi_event_retain(ambi_event *event);
void ambi_event_release(ambi_event *event);
// Neither of these reports a kernel's fault: that is left for the streams.
ambi_status ambi_event_wait(ambi_event *event, ambi_error **error);
ambi_status ambi_event_query(ambi_event *event, int *reached, ambi_error **error);
// Waits for two events of one device, and gives the time between them by the device's clock.
ambi_status ambi_event_elapsed(ambi_event *start, ambi_event *end, double *seconds,
                               ambi_error **error);
// Holds back the stream's later work until the event is reached. For an event of another device,
// the calling thread does the waiting.
ambi_status ambi_stream_after(ambi_stream *stream, ambi_event *event, ambi_error **error);

// ---- Memory
//
// Offsets and sizes are in bytes.

// Device memory from the device's pool, which starts as zeros. The size may be 0.
ambi_status ambi_buffer_create(ambi_device *device, uint64_t size, ambi_buffer **buffer,
                               ambi_error **error);
// A range of another buffer's memory.
ambi_status ambi_buffer_slice(ambi_buffer *whole, uint64_t offset, uint64_t size,
                              ambi_buffer **buffer, ambi_error **error);
// Zeroed pinned host memory, which copies faster than other host memory and while the host runs.
// Reach it through ambi_buffer_host; it may be one side of ambi_buffer_copy, but is no kernel's
// argument.
ambi_status ambi_buffer_create_pinned(ambi_device *device, uint64_t size, ambi_buffer **buffer,
                                      ambi_error **error);
ambi_buffer *ambi_buffer_retain(ambi_buffer *buffer);
void ambi_buffer_release(ambi_buffer *buffer);
ambi_device *ambi_buffer_device(const ambi_buffer *buffer);
uint64_t ambi_buffer_size(const ambi_buffer *buffer);
// NULL unless the buffer is pinned.
void *ambi_buffer_host(const ambi_buffer *buffer);

// `from` may be reused on return, for which a large write has to outwait the stream's work.
ambi_status ambi_buffer_write(ambi_buffer *buffer, uint64_t offset, const void *from, uint64_t size,
                              ambi_stream *stream, ambi_error **error);
// Waits.
ambi_status ambi_buffer_read(ambi_buffer *buffer, uint64_t offset, void *to, uint64_t size,
                             ambi_stream *stream, ambi_error **error);
// Queues `count` copies of a pattern of any size, which may be reused on return.
ambi_status ambi_buffer_fill(ambi_buffer *buffer, uint64_t offset, const void *pattern,
                             size_t pattern_size, uint64_t count, ambi_stream *stream,
                             ambi_error **error);
// Queues a copy; the ranges may overlap. Between two devices, of any makers, it goes through the
// host and waits: `stream` may then be either device's, and the other uses its default stream.
ambi_status ambi_buffer_copy(ambi_buffer *to, uint64_t to_offset, ambi_buffer *from,
                             uint64_t from_offset, uint64_t size, ambi_stream *stream,
                             ambi_error **error);

typedef enum ambi_counter {
    AMBI_COUNT_BYTES_HELD = 0,  // device memory taken from the driver and not given back
    AMBI_COUNT_BYTES_IDLE = 1,  // the part of that which waits in the pool
    AMBI_COUNT_ALLOCATIONS = 2, // requests to the driver for such memory, so far
    AMBI_COUNT_BUILDS = 3,      // kernels built by the vendor's compiler, so far
    AMBI_COUNT_LOADS = 4,       // kernels loaded from the cache or from attached binaries, so far
    AMBI_COUNT_UPLOADED = 5,    // bytes moved from the host to the device, so far
    AMBI_COUNT_DOWNLOADED = 6,  // and back
} ambi_counter;

int64_t ambi_device_counter(const ambi_device *device, ambi_counter counter);
// Does what the pool does itself under pressure: outwaits the work of each stream that no other
// thread is using, and gives all idle memory back to the driver. Faults are left for the streams.
// It also forgets the entries that ambi_call has prepared.
void ambi_device_trim(ambi_device *device);

// ---- Arguments

typedef enum ambi_arg_kind {
    AMBI_ARG_OMITTED = 0,  // an `out` parameter that the caller does not supply
    AMBI_ARG_SIGNED = 1,   // a number in `value.i`
    AMBI_ARG_UNSIGNED = 2, // in `value.u`
    AMBI_ARG_FLOAT = 3,    // in `value.f`
    AMBI_ARG_BOOL = 4,     // in `value.u`
    AMBI_ARG_HOST = 5,     // memory at `data`: an array, or any value
    AMBI_ARG_BUFFER = 6,   // the same in `buffer`, from `offset`
} ambi_arg_kind;

typedef enum ambi_arg_flag {
    AMBI_READ_ONLY = 1, // refuse it for a parameter that may be written
    AMBI_FRESH = 2,     // a new array for an `out`: whatever it holds, it counts as zeros
} ambi_arg_flag;

enum { AMBI_MAX_AXES = 12 };

// One argument. All zeros is an omitted one. Make it with the functions below, or zero it and set
// the members that its kind uses. What is reserved must stay zero.
//
// Arguments without a name go to the parameters in order; those with one follow, and name a
// parameter or a size. A host function's returned value is one more `out` parameter, `result`.
//
// A number is converted by value to its parameter's type, and refused if it does not fit: an
// integer exactly, a float (so too an integer for a float parameter) by rounding, unless that would
// make it infinite. It fills every lane of a vector.
//
// Memory is never converted. Its axes are the parameter's dimensions, followed, if the element is a
// vector or an array, by the element's own, down to a scalar or a struct of `element_size` bytes.
// With AMBI_STRUCT those further axes may be left out: each element is then `element_size` bytes in
// the layout of the parameter's element, whatever that is. An array of one element will do for a
// parameter with no dimensions. A first dimension that is written `...name` takes any number of
// axes.
typedef struct ambi_arg {
    uint32_t kind;  // ambi_arg_kind
    uint32_t flags; // ambi_arg_flag
    // An ambi_kind: a scalar or AMBI_STRUCT. For a number it may be 0; otherwise it is the
    // type that a type parameter is inferred to be.
    uint32_t type;
    uint32_t rank;
    const char *name;
    union {
        int64_t i;
        uint64_t u;
        double f;
    } value;
    void *data;
    ambi_buffer *buffer;
    uint64_t offset;
    uint64_t element_size;
    int64_t shape[AMBI_MAX_AXES];
    // NULL for contiguous row-major memory. Otherwise, for each axis, the bytes from one element to
    // the next, which may be negative, or 0 for an `in` parameter. `data` or `offset` is then that
    // of the element whose indexes are all 0. They are read during the call.
    const int64_t *strides;
    uint64_t reserved[3];
} ambi_arg;

ambi_arg ambi_int(int64_t value);
ambi_arg ambi_uint(uint64_t value);
ambi_arg ambi_float(double value);
ambi_arg ambi_bool(int value);
// A struct, vector or array, as `size` bytes in its C layout. They are read during the call.
ambi_arg ambi_value(const void *data, size_t size);
// A size that no input fixes.
ambi_arg ambi_size(const char *name, int64_t value);
ambi_arg ambi_omitted(void);

// Host memory and buffers at rank 1: of scalars, and of elements of any type in their C layout.
ambi_arg ambi_array(ambi_kind type, void *data, int64_t length);
ambi_arg ambi_const_array(ambi_kind type, const void *data, int64_t length);
ambi_arg ambi_struct_array(size_t element_size, void *data, int64_t length);
ambi_arg ambi_view(ambi_kind type, ambi_buffer *buffer, int64_t length);
ambi_arg ambi_struct_view(size_t element_size, ambi_buffer *buffer, int64_t length);

// Each gives a changed copy. The shape replaces the length, and is copied.
ambi_arg ambi_shaped(ambi_arg arg, size_t rank, const int64_t *shape);
ambi_arg ambi_matrix(ambi_arg arg, int64_t rows, int64_t columns);
// One stride for each axis of the shape, in bytes. They are not copied.
ambi_arg ambi_strided(ambi_arg arg, const int64_t *strides);
ambi_arg ambi_at(ambi_arg view, uint64_t offset);
ambi_arg ambi_named(const char *name, ambi_arg arg);
ambi_arg ambi_read_only(ambi_arg arg);
ambi_arg ambi_fresh(ambi_arg arg);

// ---- Calls and launches

// Runs an entry on the default stream, and waits. Host arrays are moved as their modes require, and
// are left as they were if the call is refused or faults. An omitted `out` is computed and dropped.
// `entry` is a name, or a spelling such as `transpose[f32, TILE = 16]`; type parameters that it
// leaves open are inferred from the arguments. The device keeps what it prepared for the next call.
ambi_status ambi_call(ambi_device *device, const ambi_program *program, const char *entry,
                      const ambi_arg *args, size_t count, ambi_error **error);

// Checks an entry for a device, as ambi_call would. `args` serve only to infer compile-time
// arguments from their types and shapes, so they need no memory, and there may be none. Code is
// built when a launch first needs it.
ambi_status ambi_entry_prepare(ambi_device *device, const ambi_program *program, const char *entry,
                               const ambi_arg *args, size_t count, ambi_entry **prepared,
                               ambi_error **error);
ambi_entry *ambi_entry_retain(ambi_entry *entry);
void ambi_entry_release(ambi_entry *entry);
ambi_device *ambi_entry_device(const ambi_entry *entry);
const ambi_signature *ambi_entry_signature(const ambi_entry *entry);

// Checks the arguments' types and shapes, and the entry's `requires`, and runs nothing. `shapes`
// has room for one for each parameter of the signature, and receives its `type`, `element_size`,
// `rank` and `shape`, with the lanes of a vector as a last axis. An omitted `out` has the leading
// axes of the arguments that share their name. To supply an `out` that was omitted, add `kind`, and
// `data` or `buffer`.
ambi_status ambi_entry_shapes(ambi_entry *entry, const ambi_arg *args, size_t count,
                              ambi_arg *shapes, ambi_error **error);

// As ambi_call, on any stream.
ambi_status ambi_entry_call(ambi_entry *entry, ambi_stream *stream, const ambi_arg *args,
                            size_t count, ambi_error **error);

// Queues the entry, and neither copies nor waits: every view is a buffer, or omitted. A host
// function runs before this returns, and waits only where it reads device memory; its `result`
// alone may be host memory. A kernel's fault is reported by the stream's next wait.
ambi_status ambi_entry_launch(ambi_entry *entry, ambi_stream *stream, const ambi_arg *args,
                              size_t count, ambi_error **error);

// Runs the program's `index`th test. It succeeds if the test ends, or, under `@faults("text")`,
// only if it ends in a fault or refusal whose message holds that text.
ambi_status ambi_test_run(ambi_device *device, const ambi_program *program, size_t index,
                          ambi_error **error);

typedef enum ambi_kernel_number {
    AMBI_KERNEL_REGISTERS = 0,    // of each thread
    AMBI_KERNEL_LOCAL_BYTES = 1,  // of each thread's own memory: spilled registers and arrays
    AMBI_KERNEL_SHARED_BYTES = 2, // of constant size, in each group
    AMBI_KERNEL_THREADS = 3,      // in each group
    AMBI_KERNEL_CHECKS = 4,       // places that can still fault
} ambi_kernel_number;

// The kernels that the entry's launches have built so far, in order; one kernel may be built more
// than once, for arguments of different sizes and alignments. A number is -1 where the driver
// does not say.
size_t ambi_entry_kernel_count(const ambi_entry *entry);
const char *ambi_entry_kernel_name(const ambi_entry *entry, size_t index);
int64_t ambi_entry_kernel_number(const ambi_entry *entry, size_t index, ambi_kernel_number key);

// ---- Recording and replaying

// Until ambi_graph_end, the stream's launches, fills, writes and copies are recorded and not run,
// with the values that their arguments have now. Whatever would wait, or involves an event or
// pinned memory, is refused.
ambi_status ambi_graph_begin(ambi_stream *stream, ambi_error **error);
// Ends the recording, even if it fails. The graph keeps its stream and its buffers alive.
ambi_status ambi_graph_end(ambi_stream *stream, ambi_graph **graph, ambi_error **error);
// Queues all that was recorded, on the stream that recorded it. On CUDA and HIP that is one of
// the driver's graphs.
ambi_status ambi_graph_launch(ambi_graph *graph, ambi_error **error);
ambi_graph *ambi_graph_retain(ambi_graph *graph);
void ambi_graph_release(ambi_graph *graph);

// ---- Profiling

// Until ambi_profile_end, each launch, copy and fill that the stream runs on the device is timed
// between two events, which adds a few microseconds to it. Its graphs replay command by command.
ambi_status ambi_profile_begin(ambi_stream *stream, ambi_error **error);
// Outwaits that work, and leaves any fault for the stream. It ends the profiling, even if it fails.
ambi_status ambi_profile_end(ambi_stream *stream, ambi_profile **profile, ambi_error **error);
ambi_profile *ambi_profile_retain(ambi_profile *profile);
void ambi_profile_release(ambi_profile *profile);

typedef enum ambi_profile_key {
    AMBI_PROFILE_LAUNCHES = 0,
    AMBI_PROFILE_SECONDS = 1, // of them all, by the device's clock
    AMBI_PROFILE_BYTES = 2,   // of all their views, with each `inout` one twice
    // The part of a multiprocessor's threads that the kernel's registers, shared memory and groups
    // let it have at once, from 0 to 1, as a mean over that time. -1 where the driver does not say.
    AMBI_PROFILE_OCCUPANCY = 3,
} ambi_profile_key;

// A row for each kernel's name, and for `(copy)` and `(fill)`, in the order that they first ran.
size_t ambi_profile_count(const ambi_profile *profile);
const char *ambi_profile_name(const ambi_profile *profile, size_t index);
double ambi_profile_number(const ambi_profile *profile, size_t index, ambi_profile_key key);

// ---- Beside other GPU code
//
// Nothing is copied. OpenCL objects are retained. CUDA's and HIP's are not counted, so the caller
// keeps them alive while Ambi uses them. HIP has no contexts to wrap: open `hip:N` for device N.

// A device in the caller's CUcontext. For the primary context, which the CUDA runtime, PyTorch and
// CuPy use, ambi_device_open is enough.
ambi_status ambi_device_wrap_cuda(void *context, ambi_device **device, ambi_error **error);
// A device in the caller's cl_context. With a NULL cl_device_id, the context's first.
ambi_status ambi_device_wrap_opencl(void *context, void *device_id, ambi_device **device,
                                    ambi_error **error);
// A CUstream, cudaStream_t or hipStream_t, where NULL is stream 0; or an in-order cl_command_queue.
// To each thread the per-thread stream is another, so while it is wrapped only one may use the
// device. You may put this or any other of Ambi's streams into CUDA's or HIP's stream capture: the
// graph then keeps all that its work uses, and whatever would wait for the stream is refused.
ambi_status ambi_stream_wrap(ambi_device *device, void *native, ambi_stream **stream,
                             ambi_error **error);

// A CUDA or HIP device pointer, an address for `cpu`, or a cl_mem whose host pointer, if any, is a
// multiple of 16. `done`, unless NULL, is called with `context`, on any thread, once the buffer is
// released and Ambi has seen its work end; it is not called if this fails. It may release handles,
// but not otherwise call Ambi.
typedef void ambi_done_callback(void *context);
ambi_status ambi_buffer_wrap(ambi_device *device, void *native, uint64_t size,
                             ambi_done_callback *done, void *context, ambi_buffer **buffer,
                             ambi_error **error);

// The CUcontext or cl_context, or NULL on HIP; the CUdevice, hipDevice_t or cl_device_id; the
// CUstream, hipStream_t or cl_command_queue. All are 0 on `cpu` and `sim`.
void *ambi_device_native_context(const ambi_device *device);
intptr_t ambi_device_native_id(const ambi_device *device);
void *ambi_stream_native(const ambi_stream *stream);
// The device pointer or cl_mem, and in `*offset` where in it the buffer starts. NULL for an
// empty or pinned buffer. Other code's work on it must end before the buffer is released.
void *ambi_buffer_native(const ambi_buffer *buffer, uint64_t *offset);

// ---- Tuning

// The parameters that the entry's @tune names, but for those that its spelling or its arguments
// have settled, and the candidates of each. NULL past the end.
size_t ambi_entry_tune_count(const ambi_entry *entry);
const char *ambi_entry_tune_name(const ambi_entry *entry, size_t index);
const int64_t *ambi_entry_tune_values(const ambi_entry *entry, size_t index, size_t *count);
// Prepares the same entry with `values`, one for each of those parameters, in place of their
// defaults. With a `count` of 0 it has the defaults, whatever its device's tuning holds.
ambi_status ambi_entry_retune(ambi_entry *entry, const int64_t *values, size_t count,
                              ambi_entry **prepared, ambi_error **error);
// Whether the entry took values from that, or from its device's tuning.
int ambi_entry_is_tuned(const ambi_entry *entry);
// Whether that tuning has a choice for the very class of these arguments' sizes.
int ambi_entry_is_tuned_for(ambi_entry *entry, const ambi_arg *args, size_t count);
// Each call takes the choice that suits its sizes, whereas an entry's signature and kernels are
// those of the latest choice. This gives an entry that has those of such a call.
ambi_status ambi_entry_select(ambi_entry *entry, const ambi_arg *args, size_t count,
                              ambi_entry **selected, ambi_error **error);

// A set of chosen values, by kind of device, by entry with its compile-time arguments, and by size
// class: each of the entry's sizes, rounded up to a power of two.
ambi_status ambi_tuning_create(ambi_tuning **tuning, ambi_error **error);
// An empty file holds no choices.
ambi_status ambi_tuning_load(const char *path, ambi_tuning **tuning, ambi_error **error);
// In the file that the set was loaded from or first saved to, changes only the choices made since,
// and keeps what others saved meanwhile. Replaces any other. The file is left whole, or as it was.
ambi_status ambi_tuning_save(ambi_tuning *tuning, const char *path, ambi_error **error);
// Notes the values of an entry that came from ambi_entry_retune, for all sizes and in place of any
// earlier choices. For an entry that has its defaults, it only drops those.
ambi_status ambi_tuning_choose(ambi_tuning *tuning, const ambi_entry *entry, ambi_error **error);
// Notes its values, or that it has its defaults, for the class of these arguments' sizes alone.
ambi_status ambi_tuning_choose_for(ambi_tuning *tuning, ambi_entry *entry, const ambi_arg *args,
                                   size_t count, ambi_error **error);
ambi_tuning *ambi_tuning_retain(ambi_tuning *tuning);
void ambi_tuning_release(ambi_tuning *tuning);
// Entries that are prepared or called from now on take the values that the set now holds for them.
// NULL goes back to the defaults.
ambi_status ambi_device_set_tuning(ambi_device *device, ambi_tuning *tuning, ambi_error **error);

// ---- Ahead-of-time binaries

// Compiles entries, and the kernels that they launch, for an `arch` of CUDA's, such as `sm_90`,
// of HIP's, such as `gfx90a`, or of `cpu`'s, such as `x86-64-v3`. It needs NVRTC, hiprtc or a C
// compiler, but no GPU. With a `count` of 0 it takes every entry that needs no compile-time
// argument. A launch whose compile-time arguments are run-time values cannot be built ahead, and is
// refused.
ambi_status ambi_binaries_build(const ambi_program *program, const char *arch,
                                const char *const *entries, size_t count, ambi_bytes **binaries,
                                ambi_error **error);
// Copies such binaries into a program, which then runs those entries on that arch without the
// vendor's compiler, for any arguments. Call it once for each arch, even while the program is in
// use. Damaged bytes are refused. Binaries made from other source, with other options, or by a
// version that emits other code are never used.
ambi_status ambi_binaries_attach(ambi_program *program, const void *binaries, size_t size,
                                 ambi_error **error);

// ---- The disk cache of built kernels

// The folder as a string, which is empty if the cache is off; its entries; and their bytes. Any of
// the three may be NULL.
ambi_status ambi_cache_query(ambi_bytes **folder, uint64_t *entries, uint64_t *size,
                             ambi_error **error);
ambi_status ambi_cache_clear(ambi_error **error);

#ifdef __cplusplus
}
#endif

#endif
