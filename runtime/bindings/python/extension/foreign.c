// Other libraries' GPU arrays, for a launch on their library's current stream. Their allocators
// reuse memory only in that stream's order, so nothing has to be kept alive or waited for.
#include "core.h"

#include <dlpack/dlpack.h>

enum { WRAPPED_BITS = 8, WRAPPED_SLOTS = 1 << WRAPPED_BITS };

typedef struct {
    uint8_t code, bits;
    long numpy_number;
} Scalar;

// By ambi_kind. NumPy numbers its types after C's, of which `long` has 32 bits on Windows.
// A kind that is no scalar has no bits.
static const Scalar SCALARS[] = {
    [AMBI_BOOL] = {kDLBool, 8, 0},
    [AMBI_I8] = {kDLInt, 8, 1},
    [AMBI_I16] = {kDLInt, 16, 3},
    [AMBI_I32] = {kDLInt, 32, 5},
    [AMBI_I64] = {kDLInt, 64, sizeof(long) == 8 ? 7 : 9},
    [AMBI_U8] = {kDLUInt, 8, 2},
    [AMBI_U16] = {kDLUInt, 16, 4},
    [AMBI_U32] = {kDLUInt, 32, 6},
    [AMBI_U64] = {kDLUInt, 64, sizeof(long) == 8 ? 8 : 10},
    [AMBI_F16] = {kDLFloat, 16, 23},
    [AMBI_BF16] = {kDLBfloat, 16, -2},
    [AMBI_F32] = {kDLFloat, 32, 11},
    [AMBI_F64] = {kDLFloat, 64, 12},
    [AMBI_F8E4M3] = {kDLFloat8_e4m3fn, 8, -2},
    [AMBI_F8E5M2] = {kDLFloat8_e5m2, 8, -2},
};
enum { KIND_COUNT = sizeof SCALARS / sizeof *SCALARS };

// Moves the address back to the lowest element, where the wrapped range starts.
static bool measure(ambi_arg *arg, const int64_t *strides, Foreign *foreign) {
    foreign->bytes = arg->element_size = SCALARS[arg->type].bits / 8;
    for (uint32_t axis = 0; axis < arg->rank; axis++) {
        if (arg->shape[axis] <= 0)
            return false;
        const uint64_t span = (uint64_t)strides[axis] * (uint64_t)(arg->shape[axis] - 1);
        foreign->bytes += strides[axis] < 0 ? -span : span;
        arg->offset += strides[axis] < 0 ? -span : 0;
    }
    memory_set_strides(arg, strides);
    const bool has_memory = foreign->address != NULL;
    foreign->address = (void *)((uintptr_t)foreign->address - arg->offset);
    return arg->element_size && has_memory;
}

static PyObject *interface_of(PyObject *library) {
    return PyTuple_GetItem(library, 0);
}

static DLDeviceType gpu_type_of(PyObject *library) {
    return (DLDeviceType)PyLong_AsLong(PyTuple_GetItem(library, 1));
}

bool foreign_is_torch(PyObject *library) {
    return PyCapsule_CheckExact(interface_of(library));
}

PyObject *foreign_allocate(PyObject *library, PyObject *like, PyObject *shape, PyObject *kind) {
    return PyObject_CallFunctionObjArgs(PyTuple_GetItem(library, 2), like, shape, kind, NULL);
}

PyObject *foreign_allocate_like(PyObject *library, PyObject *model) {
    return PyObject_CallFunctionObjArgs(PyTuple_GetItem(library, 3), model, NULL);
}

static const DLPackExchangeAPI *exchange_api(PyObject *library) {
    const DLPackExchangeAPI *api =
        PyCapsule_GetPointer(interface_of(library), "dlpack_exchange_api");
    return api && api->header.version.major == DLPACK_MAJOR_VERSION ? api : NULL;
}

// PyTorch can put off a negation, and DLPack has no way to say so.
static bool may_be_negated(PyObject *tensor) {
    PyObject *answer = PyObject_CallMethodObjArgs(tensor, core.names.is_neg, NULL);
    const bool may_be = answer != Py_False;
    Py_XDECREF(answer);
    return may_be;
}

static bool read_torch(PyObject *array, PyObject *library, ambi_arg *arg, int64_t *strides,
                       Foreign *foreign) {
    const DLPackExchangeAPI *api = exchange_api(library);
    DLTensor tensor;
    if (!api || !api->dltensor_from_py_object_no_sync ||
        api->dltensor_from_py_object_no_sync(array, &tensor) != 0 ||
        tensor.device.device_type != gpu_type_of(library) || tensor.dtype.lanes != 1 ||
        tensor.ndim > AMBI_MAX_AXES || (tensor.ndim && !tensor.strides) || may_be_negated(array))
        return false;
    for (uint32_t kind = AMBI_BOOL; kind < KIND_COUNT; kind++)
        if (SCALARS[kind].code == tensor.dtype.code && SCALARS[kind].bits == tensor.dtype.bits)
            arg->type = kind;
    for (; arg->rank < (uint32_t)tensor.ndim; arg->rank++) {
        arg->shape[arg->rank] = tensor.shape[arg->rank];
        strides[arg->rank] = tensor.strides[arg->rank] * (tensor.dtype.bits / 8);
    }
    foreign->address = (char *)tensor.data + tensor.byte_offset;
    foreign->ordinal = tensor.device.device_id;
    return true;
}

// -1 on failure.
static int64_t integer_attribute(PyObject *object, PyObject *name) {
    PyObject *value = object && !PyErr_Occurred() ? PyObject_GetAttr(object, name) : NULL;
    const int64_t number = value ? PyLong_AsLongLong(value) : -1;
    Py_XDECREF(value);
    return number;
}

static bool axes_attribute(PyObject *object, PyObject *name, int64_t *numbers, uint32_t *count) {
    PyObject *tuple = PyErr_Occurred() ? NULL : PyObject_GetAttr(object, name);
    const Py_ssize_t size = tuple ? PyTuple_Size(tuple) : -1;
    for (*count = 0; *count < size && *count < AMBI_MAX_AXES; ++*count)
        numbers[*count] = PyLong_AsLongLong(PyTuple_GetItem(tuple, *count));
    Py_XDECREF(tuple);
    return *count == size && !PyErr_Occurred();
}

static bool read_cupy(PyObject *array, ambi_arg *arg, int64_t *strides, Foreign *foreign) {
    PyObject *data = PyObject_GetAttr(array, core.names.data);
    PyObject *dtype = data ? PyObject_GetAttr(array, core.names.dtype) : NULL;
    foreign->address = (void *)(intptr_t)integer_attribute(data, core.names.ptr);
    foreign->ordinal = (int32_t)integer_attribute(data, core.names.device_id);
    const int64_t number = integer_attribute(dtype, core.names.num);
    Py_XDECREF(data);
    Py_XDECREF(dtype);
    for (uint32_t kind = AMBI_BOOL; kind < KIND_COUNT; kind++)
        if (SCALARS[kind].bits && SCALARS[kind].numpy_number == number)
            arg->type = kind;
    uint32_t stride_count = 0;
    return axes_attribute(array, core.names.shape, arg->shape, &arg->rank) &&
           axes_attribute(array, core.names.strides, strides, &stride_count) &&
           stride_count == arg->rank;
}

bool foreign_read(PyObject *array, PyObject *library, ambi_arg *arg, int64_t strides[AMBI_MAX_AXES],
                  Foreign *foreign) {
    *arg = (ambi_arg){.kind = AMBI_ARG_BUFFER};
    const bool is_read = foreign_is_torch(library)
                             ? read_torch(array, library, arg, strides, foreign)
                             : read_cupy(array, arg, strides, foreign);
    if (!is_read)
        PyErr_Clear();
    return is_read && measure(arg, strides, foreign);
}

static PyObject *current_native(PyObject *library, PyObject *ordinal) {
    if (foreign_is_torch(library)) {
        const DLPackExchangeAPI *api = exchange_api(library);
        void *native = NULL;
        const bool failed =
            !api || api->current_work_stream(gpu_type_of(library), (int32_t)PyLong_AsLong(ordinal),
                                             &native);
        return failed ? NULL : PyLong_FromVoidPtr(native);
    }
    PyObject *stream = PyObject_CallFunctionObjArgs(interface_of(library), ordinal, NULL);
    PyObject *native = stream ? PyObject_GetAttr(stream, core.names.ptr) : NULL;
    Py_XDECREF(stream);
    return native;
}

Handle *foreign_current_stream(PyObject *library, int32_t ordinal) {
    PyObject *key = PyLong_FromLong(ordinal);
    PyObject *native = key ? current_native(library, key) : NULL;
    PyObject *gpus =
        native ? PyDict_GetItem(core.shared_streams, PyTuple_GetItem(library, 1)) : NULL;
    PyObject *streams = gpus ? PyDict_GetItem(gpus, key) : NULL;
    PyObject *found = streams ? PyDict_GetItem(streams, native) : NULL;
    Handle *stream = found ? handle_cast(found, HANDLE_STREAM) : NULL;
    Py_XINCREF((PyObject *)stream);
    Py_XDECREF(native);
    Py_XDECREF(key);
    if (!stream)
        PyErr_Clear();
    return stream;
}

static bool is_one_unmet(void) {
    PyObject *name = NULL;
    for (Py_ssize_t at = 0; PyDict_Next(core.unmet, &at, &name, NULL);)
        if (PyDict_GetItem(PyImport_GetModuleDict(), name))
            return true;
    return false;
}

bool foreign_may_capture(const Handle *device) {
    PyObject *key = PyLong_FromLong(device->ordinal), *library = NULL;
    bool may = !key || is_one_unmet();
    for (Py_ssize_t at = 0; !may && PyDict_Next(core.libraries, &at, NULL, &library);) {
        if ((int32_t)gpu_type_of(library) != device->gpu_type)
            continue;
        PyObject *native = current_native(library, key);
        may = !native || PyObject_IsTrue(native);
        Py_XDECREF(native);
    }
    Py_XDECREF(key);
    if (may)
        PyErr_Clear();
    return may;
}

// Wrapping asks the driver about the pointer, so a device keeps its latest wrappers. They own
// nothing, and one is used again only when a library offers the same range, to whose next
// reader it also carries a fault.
ambi_buffer *foreign_wrap(Handle *device, const Foreign *foreign) {
    if (!device->table && !(device->table = PyMem_Calloc(WRAPPED_SLOTS, sizeof(ambi_buffer *))))
        return NULL;
    const uint64_t hash = ((uintptr_t)foreign->address ^ foreign->bytes << 40) * 0x9E3779B97F4A7C15;
    ambi_buffer **slot = (ambi_buffer **)device->table + (hash >> (64 - WRAPPED_BITS));
    if (ambi_buffer_size(*slot) == foreign->bytes &&
        ambi_buffer_native(*slot, NULL) == foreign->address)
        return ambi_buffer_retain(*slot);
    ambi_buffer *made = NULL;
    (void)ambi_buffer_wrap(device->raw, foreign->address, foreign->bytes, NULL, NULL, &made, NULL);
    ambi_buffer *former = *slot;
    *slot = ambi_buffer_retain(made);
    ambi_buffer_release(former);
    return made;
}

void foreign_forget(Handle *device) {
    for (size_t i = 0; device->table && i < WRAPPED_SLOTS; i++)
        ambi_buffer_release(((ambi_buffer **)device->table)[i]);
}
