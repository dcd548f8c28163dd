// What the files of `ambi._core` share. The Python package holds the policy; this module holds
// the handles, and the one path that must be quick: a launch whose arguments are all on the device.
#ifndef AMBI_PYTHON_CORE_H
#define AMBI_PYTHON_CORE_H

#define Py_LIMITED_API 0x030B0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <ambi.h>
#include <stdbool.h>

// Ambi may wait for a stream whose holder needs the GIL to print, so no call that takes a stream's
// turn may keep the GIL.
#define WITHOUT_GIL(call)                                                                          \
    do {                                                                                           \
        PyThreadState *thread = PyEval_SaveThread();                                               \
        (void)(call);                                                                              \
        PyEval_RestoreThread(thread);                                                              \
    } while (0)

typedef enum {
    HANDLE_PROGRAM,
    HANDLE_DEVICE,
    HANDLE_STREAM,
    HANDLE_EVENT,
    HANDLE_BUFFER,
    HANDLE_ENTRY,
    HANDLE_GRAPH,
    HANDLE_TUNING,
    HANDLE_TENSOR,
    HANDLE_LEGACY_TENSOR,
} HandleKind;

// One reference to an object of Ambi's or DLPack's. It cannot be closed, so whoever holds it may
// use it without the GIL. Handles never form a cycle.
typedef struct Handle {
    PyObject ob_base;
    HandleKind kind;
    void *raw;
    // A stream's device. A buffer's stream: the one that used it last.
    struct Handle *parent;
    // A device's list of prepared entries; an entry's spelling; another library's object for a
    // stream; the stream of the library that a buffer is lent to.
    PyObject *kept;
    // From PyMem_Calloc: a device's wrapped memory, or what an entry was prepared for.
    void *table;
    PyObject *replayer; // the library that has captured work on a buffer in a graph, or NULL
    PyObject *recorded; // while a stream records a graph, the set of its buffers; else NULL or None
    PyObject *weak_references;
    char autotunes;            // a device tunes an entry when it meets a new size class
    int32_t gpu_type, ordinal; // of a device: kDLCUDA or kDLROCM, and its number; else 0
} Handle;

// An array, in a buffer or in an object with the buffer protocol.
typedef struct {
    PyObject ob_base;
    PyObject *source; // NULL once it is closed
    PyObject *tensor; // PyTorch's, if that is whose memory this is; else NULL
    ambi_arg arg;
    int64_t strides[AMBI_MAX_AXES]; // which `arg` points at, unless it is contiguous
    uint64_t bytes;                 // of its elements, without any gaps
    bool is_plain; // its element is a scalar, so Ambi's checks of its type are enough
} View;

// Set once, on import.
typedef struct {
    PyTypeObject *handle_type, *view_type;
    // {type of array: (PyTorch's exchange API or CuPy's get_current_stream, its GPUs' DLDeviceType,
    // and what foreign_allocate and foreign_allocate_like call)}
    PyObject *libraries;
    PyObject *unmet;          // the names of the modules whose types are not there yet
    PyObject *shared_streams; // {DLDeviceType: {ordinal: {native stream: Handle}}}
    PyObject *recordings;     // {(thread, device): the stream on which it records a graph}
    struct {
        PyObject *data, *ptr, *device_id, *shape, *strides, *dtype, *num, *is_neg, *requires_grad,
            *_current_level, *_is_captured, *_beside;
    } names;
} Core;
extern Core core;

// handle.c
extern PyType_Spec handle_spec;
// Raises the error, unless a callback has raised something. Releases it and returns NULL.
PyObject *handle_raise(ambi_error *error);
PyObject *handle_none_or_raise(ambi_error *error);
PyObject *handle_decode(const char *text);
PyObject *handle_diagnostics(const ambi_diagnostic *first);
// Takes over `raw`, or raises `error` if there is one.
PyObject *handle_make(HandleKind kind, void *raw, Handle *parent, ambi_error *error);
Handle *handle_cast(PyObject *object, HandleKind kind);
// Takes over `item`, which may be NULL. On failure it clears `*list`.
void handle_append(PyObject **list, PyObject *item);
// For "O&": each stores a Handle *.
int handle_as_program(PyObject *object, void *handle);
int handle_as_device(PyObject *object, void *handle);
int handle_as_stream(PyObject *object, void *handle);
int handle_as_event(PyObject *object, void *handle);
int handle_as_buffer(PyObject *object, void *handle);
int handle_as_entry(PyObject *object, void *handle);
int handle_as_tuning(PyObject *object, void *handle);

// callbacks.c
ambi_print_callback callbacks_print;
ambi_interrupt_callback callbacks_is_interrupted; // whose context is the main thread's number
void callbacks_mute(bool mutes);                  // drops what is printed on this thread
// Raises if this thread is in one of those, where it holds a stream's turn.
bool callbacks_allow_entry(void);

// autograd.c
// False, with nothing raised, if a gradient may be wanted.
bool autograd_ignores(PyObject *tensor);
// For tensors that it ignores.
bool autograd_note_writes(PyObject *const *tensors, size_t count);

// memory.c
extern PyType_Spec memory_view_spec;
// Points the argument at them unless they are row-major, for which launches are quicker.
void memory_set_strides(ambi_arg *arg, const int64_t *strides);
// The argument that a view stands for, and in `*pin` what must be kept until it has been used.
typedef struct {
    Handle *buffer;
    Py_buffer host;
} Pin;
bool memory_pin(const View *view, ambi_arg *arg, Pin *pin);
void memory_unpin(Pin *pin);
// Makes the stream's later work follow all that has been queued on the buffer.
bool memory_order(Handle *buffer, Handle *stream);

// foreign.c: arrays that PyTorch or CuPy keep on a GPU, read without the cost of `__dlpack__`.
typedef struct {
    void *address;  // of the lowest element
    uint64_t bytes; // from there to the end of the highest
    int32_t ordinal;
} Foreign;
// These give false or NULL, and raise nothing, for what must go the long way.
bool foreign_read(PyObject *array, PyObject *library, ambi_arg *arg, int64_t strides[AMBI_MAX_AXES],
                  Foreign *foreign);
Handle *foreign_current_stream(PyObject *library, int32_t ordinal); // a new reference
ambi_buffer *foreign_wrap(Handle *device, const Foreign *foreign);  // likewise
// These two raise. The second is for an array of the model's shape and type, and is quicker.
PyObject *foreign_allocate(PyObject *library, PyObject *like, PyObject *shape, PyObject *kind);
PyObject *foreign_allocate_like(PyObject *library, PyObject *model);
bool foreign_is_torch(PyObject *library);
// False if every loaded library's current stream is known to be stream 0, which cannot be captured.
bool foreign_may_capture(const Handle *device);
void foreign_forget(Handle *device);

// arguments.c
typedef struct {
    size_t count;
    ambi_arg *args;
    Pin *pins;
} Arguments;
// False, with nothing raised, unless it is a bool, an int or a float that an ambi_arg can hold.
bool arguments_number(PyObject *object, ambi_arg *arg);
// An item is None, a number, a number and its type, or a view. `named` is NULL, or a list of names
// and items. Close the arguments even if this fails.
bool arguments_open(Arguments *arguments, PyObject *items, PyObject *named);
PyObject *arguments_close(Arguments *arguments, PyObject *result); // gives back `result`
// As memory_order, for each buffer.
bool arguments_order(const Arguments *arguments, Handle *stream);

// entry.c
typedef struct {
    PyObject ob_base;
    Handle *program;
    PyObject *spelling;      // interned
    Handle *device, *stream; // where it must run, or NULL
    size_t parameter_count;
    // A bit for each of the first parameters that is `out` or `inout`, and that is an `out` array.
    uint32_t written, outputs;
    char is_complex; // an output of two-lane floats is to be complex
    bool is_generic;
} Launcher;
// `args` starts with one for each parameter. Gives a new reference.
Handle *entry_prepare(const Launcher *launcher, Handle *device, const ambi_arg *args);
PyObject *entry_prepare_method(PyObject *self, PyObject *arguments);

// launcher.c
extern PyType_Spec launcher_spec;

extern PyMethodDef program_functions[], device_functions[], memory_functions[], entry_functions[],
    dlpack_functions[], autograd_functions[], tuning_functions[], graph_functions[];

#endif
