// Handles, and Ambi's errors as exceptions.
#include "core.h"

#include <dlpack/dlpack.h>
#include <string.h>
#include <structmember.h>

PyObject *handle_decode(const char *text) {
    return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace")
                : Py_NewRef(Py_None);
}

void handle_append(PyObject **list, PyObject *item) {
    if (!item || PyList_Append(*list, item) < 0)
        Py_CLEAR(*list);
    Py_XDECREF(item);
}

PyObject *handle_diagnostics(const ambi_diagnostic *first) {
    PyObject *list = PyList_New(0);
    for (const ambi_diagnostic *at = first; list && at; at = ambi_diagnostic_next(at))
        handle_append(&list,
                      Py_BuildValue("iNNIIN", (int)ambi_diagnostic_severity(at),
                                    handle_decode(ambi_diagnostic_message(at)),
                                    handle_decode(ambi_diagnostic_file(at)),
                                    ambi_diagnostic_line(at), ambi_diagnostic_column(at),
                                    handle_decode(ambi_diagnostic_render(at, AMBI_STYLE_PLAIN))));
    return list;
}

PyObject *handle_raise(ambi_error *error) {
    PyObject *errors = PyErr_Occurred() ? NULL : PyImport_ImportModule("ambi._errors");
    PyObject *exception =
        errors ? PyObject_CallMethod(errors, "from_status", "iNN", (int)ambi_error_status(error),
                                     handle_decode(ambi_error_message(error)),
                                     handle_diagnostics(ambi_error_diagnostics(error)))
               : NULL;
    if (exception)
        PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    Py_XDECREF(exception);
    Py_XDECREF(errors);
    ambi_error_release(error);
    return NULL;
}

PyObject *handle_none_or_raise(ambi_error *error) {
    return error || PyErr_Occurred() ? handle_raise(error) : Py_NewRef(Py_None);
}

#define DELETE_TENSOR(Type, raw)                                                                   \
    if (((Type *)(raw))->deleter)                                                                  \
    ((Type *)(raw))->deleter(raw)

// Any of Ambi's objects may hold the last reference to a stream, whose release waits.
static void release(HandleKind kind, void *raw) {
    switch (kind) {
    case HANDLE_PROGRAM: ambi_program_release(raw); break;
    case HANDLE_DEVICE: WITHOUT_GIL(ambi_device_release(raw)); break;
    case HANDLE_STREAM: WITHOUT_GIL(ambi_stream_release(raw)); break;
    case HANDLE_EVENT: WITHOUT_GIL(ambi_event_release(raw)); break;
    case HANDLE_BUFFER: WITHOUT_GIL(ambi_buffer_release(raw)); break;
    case HANDLE_ENTRY: WITHOUT_GIL(ambi_entry_release(raw)); break;
    case HANDLE_GRAPH: WITHOUT_GIL(ambi_graph_release(raw)); break;
    case HANDLE_TUNING: ambi_tuning_release(raw); break;
    case HANDLE_TENSOR: DELETE_TENSOR(DLManagedTensorVersioned, raw); break;
    case HANDLE_LEGACY_TENSOR: DELETE_TENSOR(DLManagedTensor, raw); break;
    }
}

// A borrower gives memory back as soon as its own work is queued, and Ambi does not know of that
// work. An event leaves any fault for the stream's next wait.
static void outwait_borrower(ambi_stream *stream) {
    ambi_event *event = NULL;
    if (ambi_event_record(stream, &event, NULL) == AMBI_OK)
        (void)ambi_event_wait(event, NULL);
    ambi_event_release(event);
}

// A release may print or call another library's deleter, even while an exception is on its way.
static void release_apart(Handle *handle) {
    PyObject *type = NULL, *value = NULL, *traceback = NULL;
    PyErr_Fetch(&type, &value, &traceback);
    if (handle->kind == HANDLE_BUFFER && handle->kept)
        WITHOUT_GIL(outwait_borrower(((Handle *)handle->kept)->raw));
    if (handle->kind == HANDLE_DEVICE)
        foreign_forget(handle);
    release(handle->kind, handle->raw);
    if (PyErr_Occurred())
        PyErr_WriteUnraisable(NULL);
    PyErr_Restore(type, value, traceback);
}

static void destroy(PyObject *self) {
    Handle *handle = (Handle *)self;
    PyTypeObject *type = Py_TYPE(self);
    PyObject_ClearWeakRefs(self);
    release_apart(handle);
    Py_XDECREF(handle->replayer);
    Py_XDECREF(handle->recorded);
    PyMem_Free(handle->table);
    Py_XDECREF(handle->kept);
    Py_XDECREF((PyObject *)handle->parent);
    PyObject_Free(self);
    Py_DECREF(type);
}

PyObject *handle_make(HandleKind kind, void *raw, Handle *parent, ambi_error *error) {
    if (error)
        return handle_raise(error);
    Handle *handle = (Handle *)PyType_GenericAlloc(core.handle_type, 0);
    if (!handle) {
        release(kind, raw);
        return NULL;
    }
    handle->kind = kind;
    handle->raw = raw;
    handle->parent = (Handle *)Py_XNewRef((PyObject *)parent);
    return (PyObject *)handle;
}

Handle *handle_cast(PyObject *object, HandleKind kind) {
    if (kind != HANDLE_PROGRAM && !callbacks_allow_entry())
        return NULL;
    if (Py_TYPE(object) == core.handle_type && ((Handle *)object)->kind == kind)
        return (Handle *)object;
    PyErr_SetString(PyExc_TypeError, "expected another kind of handle");
    return NULL;
}

#define CONVERTER(name, kind)                                                                      \
    int handle_as_##name(PyObject *object, void *handle) {                                         \
        return (*(Handle **)handle = handle_cast(object, kind)) != NULL;                           \
    }
CONVERTER(program, HANDLE_PROGRAM)
CONVERTER(device, HANDLE_DEVICE)
CONVERTER(stream, HANDLE_STREAM)
CONVERTER(event, HANDLE_EVENT)
CONVERTER(buffer, HANDLE_BUFFER)
CONVERTER(entry, HANDLE_ENTRY)
CONVERTER(tuning, HANDLE_TUNING)

static PyMemberDef members[] = {
    {"parent", T_OBJECT, offsetof(Handle, parent), READONLY, NULL},
    {"replayer", T_OBJECT, offsetof(Handle, replayer), 0, NULL},
    {"recorded", T_OBJECT, offsetof(Handle, recorded), 0, NULL},
    {"autotunes", T_BOOL, offsetof(Handle, autotunes), 0, NULL},
    {"__weaklistoffset__", T_PYSSIZET, offsetof(Handle, weak_references), READONLY, NULL},
    {0},
};

PyType_Spec handle_spec = {
    .name = "ambi._core.Handle",
    .basicsize = sizeof(Handle),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .slots = (PyType_Slot[]){{Py_tp_dealloc, destroy}, {Py_tp_members, members}, {0}},
};
