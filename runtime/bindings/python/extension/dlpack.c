// DLPack's capsules: taking another library's, and making Ambi's own.
#include "core.h"

#include <dlpack/dlpack.h>
#include <stdlib.h>

#define VERSIONED "dltensor_versioned"
#define LEGACY "dltensor"

static PyObject *list_axes(const int64_t *numbers, int32_t count) {
    PyObject *list = PyList_New(0);
    for (int32_t i = 0; list && numbers && i < count; i++)
        handle_append(&list, PyLong_FromLongLong(numbers[i]));
    return list;
}

static PyObject *describe(PyObject *owner, const DLTensor *tensor, bool is_read_only) {
    const unsigned long long address = (uintptr_t)tensor->data + tensor->byte_offset;
    return Py_BuildValue("NK(iii)NNO", owner, address, tensor->dtype.code, tensor->dtype.bits,
                         tensor->dtype.lanes, list_axes(tensor->shape, tensor->ndim),
                         list_axes(tensor->strides, tensor->ndim),
                         is_read_only ? Py_True : Py_False);
}

// Renaming a capsule tells its maker that the deleter is now ours to call.
static PyObject *take_tensor(PyObject *Py_UNUSED(module), PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, LEGACY)) {
        DLManagedTensor *legacy = PyCapsule_GetPointer(capsule, LEGACY);
        (void)PyCapsule_SetName(capsule, "used_" LEGACY);
        PyObject *owner = handle_make(HANDLE_LEGACY_TENSOR, legacy, NULL, NULL);
        return owner ? describe(owner, &legacy->dl_tensor, false) : NULL;
    }
    DLManagedTensorVersioned *managed = PyCapsule_GetPointer(capsule, VERSIONED);
    if (!managed)
        return NULL;
    if (managed->version.major != DLPACK_MAJOR_VERSION)
        return PyErr_Format(PyExc_BufferError, "Ambi reads DLPack %d, and the array is in %u",
                            DLPACK_MAJOR_VERSION, managed->version.major);
    (void)PyCapsule_SetName(capsule, "used_" VERSIONED);
    // What is written to a copy would be lost.
    const uint64_t unwritable = DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED;
    PyObject *owner = handle_make(HANDLE_TENSOR, managed, NULL, NULL);
    return owner ? describe(owner, &managed->dl_tensor, managed->flags & unwritable) : NULL;
}

typedef struct {
    DLManagedTensorVersioned versioned;
    DLManagedTensor legacy;
    int64_t shape[AMBI_MAX_AXES], strides[AMBI_MAX_AXES];
    PyObject *owner;
} Export;

// A borrower may call this on any thread, and after Python has ended.
static void end_export(Export *export) {
    if (Py_IsInitialized()) {
        const PyGILState_STATE gil = PyGILState_Ensure();
        Py_DECREF(export->owner);
        PyGILState_Release(gil);
    }
    free(export);
}

static void delete_versioned(DLManagedTensorVersioned *tensor) {
    end_export(tensor->manager_ctx);
}

static void delete_legacy(DLManagedTensor *tensor) {
    end_export(tensor->manager_ctx);
}

static void drop_untaken(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, VERSIONED))
        delete_versioned(PyCapsule_GetPointer(capsule, VERSIONED));
    else if (PyCapsule_IsValid(capsule, LEGACY))
        delete_legacy(PyCapsule_GetPointer(capsule, LEGACY));
}

static void *address_of(const ambi_arg *arg) {
    uint64_t start = 0;
    char *native = arg->buffer ? ambi_buffer_native(arg->buffer, &start) : arg->data;
    return native ? native + start + arg->offset : NULL;
}

static void fill_export(Export *export, const ambi_arg *arg, DLTensor tensor, bool is_copy) {
    tensor.shape = export->shape;
    tensor.strides = export->strides;
    int64_t stride = 1;
    for (int32_t axis = tensor.ndim; axis-- > 0; stride *= arg->shape[axis]) {
        export->shape[axis] = arg->shape[axis];
        export->strides[axis] =
            arg->strides ? arg->strides[axis] / (tensor.dtype.bits / 8) : stride;
    }
    export->legacy = (DLManagedTensor){tensor, export, delete_legacy};
    export->versioned = (DLManagedTensorVersioned){
        .version = {DLPACK_MAJOR_VERSION, 0},
        .manager_ctx = export,
        .deleter = delete_versioned,
        .flags = (arg->flags & AMBI_READ_ONLY ? DLPACK_FLAG_BITMASK_READ_ONLY : 0) |
                 (is_copy ? DLPACK_FLAG_BITMASK_IS_COPIED : 0),
        .dl_tensor = tensor,
    };
}

static PyObject *make_capsule(const View *view, const ambi_arg *arg, DLTensor tensor,
                              bool is_versioned, bool is_copy) {
    tensor.data = view->bytes ? address_of(arg) : NULL;
    if (view->bytes && !tensor.data)
        return PyErr_Format(PyExc_BufferError, "the array's device cannot be reached");
    Export *export = malloc(sizeof *export);
    if (!export)
        return PyErr_NoMemory();
    // A complex array's view has one more axis than its tensor.
    tensor.ndim = (int32_t)arg->rank - (tensor.dtype.code == kDLComplex);
    fill_export(export, arg, tensor, is_copy);
    export->owner = Py_NewRef(view->source);
    PyObject *capsule = is_versioned ? PyCapsule_New(&export->versioned, VERSIONED, drop_untaken)
                                     : PyCapsule_New(&export->legacy, LEGACY, drop_untaken);
    if (!capsule)
        end_export(export);
    return capsule;
}

// A view of the host's memory must be of an array that nothing else can resize.
static PyObject *export_tensor(PyObject *Py_UNUSED(module), PyObject *arguments) {
    View *view = NULL;
    int device_type = 0, is_versioned = 0, is_copy = 0;
    DLTensor tensor = {.dtype.lanes = 1};
    if (!PyArg_ParseTuple(arguments, "O!(ii)(bb)pp", core.view_type, &view, &device_type,
                          &tensor.device.device_id, &tensor.dtype.code, &tensor.dtype.bits,
                          &is_versioned, &is_copy))
        return NULL;
    tensor.device.device_type = (DLDeviceType)device_type;
    ambi_arg arg;
    Pin pin;
    PyObject *capsule = memory_pin(view, &arg, &pin)
                            ? make_capsule(view, &arg, tensor, is_versioned, is_copy)
                            : NULL;
    memory_unpin(&pin);
    return capsule;
}

PyMethodDef dlpack_functions[] = {
    {"take_tensor", take_tensor, METH_O, NULL},
    {"export_tensor", export_tensor, METH_VARARGS, NULL},
    {0},
};
