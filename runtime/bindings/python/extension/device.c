// Devices, streams and events.
#include "core.h"

#include <dlpack/dlpack.h>
#include <string.h>

// The texts and then the numbers, each in the order of their keys.
static PyObject *describe(const ambi_device_info *info) {
    PyObject *list = PyList_New(0);
    for (int key = 0; list && key <= AMBI_INFO_ARCH; key++)
        handle_append(&list, handle_decode(ambi_device_info_text(info, (ambi_info_text)key)));
    for (int key = 0; list && key <= AMBI_INFO_HAS_ATOMICS64; key++)
        handle_append(&list,
                      PyLong_FromLongLong(ambi_device_info_number(info, (ambi_info_number)key)));
    return list;
}

static PyObject *devices(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    ambi_device_list *found = NULL;
    ambi_error *error = NULL;
    WITHOUT_GIL(ambi_device_list_create(&found, &error));
    PyObject *list = error ? handle_raise(error) : PyList_New(0);
    for (size_t i = 0; list && i < ambi_device_list_count(found); i++)
        handle_append(&list, describe(ambi_device_list_at(found, i)));
    ambi_device_list_release(found);
    return list;
}

// Gives the device, its default stream, its description, and why it fell back to sim.
static PyObject *open_device(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *name = NULL;
    unsigned long main_thread = 0;
    if (!PyArg_ParseTuple(arguments, "zk", &name, &main_thread))
        return NULL;
    ambi_device *raw = NULL;
    ambi_error *error = NULL;
    WITHOUT_GIL(ambi_device_open(name, &raw, &error));
    Handle *device = (Handle *)handle_make(HANDLE_DEVICE, raw, NULL, error);
    if (!device || !(device->kept = PyList_New(0))) {
        Py_XDECREF((PyObject *)device);
        return NULL;
    }
    const char *backend = ambi_device_info_text(ambi_device_get_info(raw), AMBI_INFO_BACKEND);
    device->gpu_type = strcmp(backend, "cuda") == 0  ? kDLCUDA
                       : strcmp(backend, "hip") == 0 ? kDLROCM
                                                     : 0;
    device->ordinal = device->gpu_type ? (int32_t)ambi_device_native_id(raw) : 0;
    ambi_device_set_print(raw, callbacks_print, NULL);
    ambi_device_set_interrupt(raw, callbacks_is_interrupted, (void *)(uintptr_t)main_thread);
    return Py_BuildValue(
        "NNNN", device,
        handle_make(HANDLE_STREAM, ambi_stream_retain(ambi_device_stream(raw)), device, NULL),
        describe(ambi_device_get_info(raw)), handle_decode(ambi_device_fallback_reason(raw)));
}

static PyObject *counters(PyObject *Py_UNUSED(module), PyObject *object) {
    const Handle *device = handle_cast(object, HANDLE_DEVICE);
    PyObject *list = device ? PyList_New(0) : NULL;
    for (int key = 0; list && key <= AMBI_COUNT_DOWNLOADED; key++)
        handle_append(&list,
                      PyLong_FromLongLong(ambi_device_counter(device->raw, (ambi_counter)key)));
    return list;
}

static PyObject *trim(PyObject *Py_UNUSED(module), PyObject *object) {
    const Handle *device = handle_cast(object, HANDLE_DEVICE);
    if (!device)
        return NULL;
    WITHOUT_GIL(ambi_device_trim(device->raw));
    Py_RETURN_NONE;
}

static PyObject *create_stream(PyObject *Py_UNUSED(module), PyObject *object) {
    Handle *device = handle_cast(object, HANDLE_DEVICE);
    if (!device)
        return NULL;
    ambi_stream *stream = NULL;
    ambi_error *error = NULL;
    WITHOUT_GIL(ambi_stream_create(device->raw, &stream, &error));
    return handle_make(HANDLE_STREAM, stream, device, error);
}

static PyObject *wrap_stream(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Handle *device = NULL;
    unsigned long long native = 0;
    PyObject *owner = NULL;
    if (!PyArg_ParseTuple(arguments, "O&KO", handle_as_device, &device, &native, &owner))
        return NULL;
    ambi_stream *raw = NULL;
    ambi_error *error = NULL;
    WITHOUT_GIL(ambi_stream_wrap(device->raw, (void *)(uintptr_t)native, &raw, &error));
    Handle *stream = (Handle *)handle_make(HANDLE_STREAM, raw, device, error);
    if (stream)
        stream->kept = Py_NewRef(owner);
    return (PyObject *)stream;
}

static PyObject *native_stream(PyObject *Py_UNUSED(module), PyObject *object) {
    const Handle *stream = handle_cast(object, HANDLE_STREAM);
    return stream ? PyLong_FromVoidPtr(ambi_stream_native(stream->raw)) : NULL;
}

static PyObject *wait_stream(PyObject *Py_UNUSED(module), PyObject *object) {
    const Handle *stream = handle_cast(object, HANDLE_STREAM);
    if (!stream)
        return NULL;
    ambi_error *error = NULL;
    WITHOUT_GIL(ambi_stream_wait(stream->raw, &error));
    return handle_none_or_raise(error);
}

static PyObject *record(PyObject *Py_UNUSED(module), PyObject *object) {
    const Handle *stream = handle_cast(object, HANDLE_STREAM);
    if (!stream)
        return NULL;
    ambi_event *event = NULL;
    ambi_error *error = NULL;
    WITHOUT_GIL(ambi_event_record(stream->raw, &event, &error));
    return handle_make(HANDLE_EVENT, event, NULL, error);
}

static PyObject *after(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Handle *stream = NULL, *event = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O&", handle_as_stream, &stream, handle_as_event, &event))
        return NULL;
    ambi_error *error = NULL;
    WITHOUT_GIL(ambi_stream_after(stream->raw, event->raw, &error));
    return handle_none_or_raise(error);
}

static PyObject *is_reached(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Handle *event = NULL;
    int waits = 0, reached = 1;
    if (!PyArg_ParseTuple(arguments, "O&p", handle_as_event, &event, &waits))
        return NULL;
    ambi_error *error = NULL;
    WITHOUT_GIL(waits ? ambi_event_wait(event->raw, &error)
                      : ambi_event_query(event->raw, &reached, &error));
    return error ? handle_raise(error) : PyBool_FromLong(reached);
}

static PyObject *elapsed(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Handle *start = NULL, *end = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O&", handle_as_event, &start, handle_as_event, &end))
        return NULL;
    double seconds = 0;
    ambi_error *error = NULL;
    WITHOUT_GIL(ambi_event_elapsed(start->raw, end->raw, &seconds, &error));
    return error ? handle_raise(error) : PyFloat_FromDouble(seconds);
}

PyMethodDef device_functions[] = {
    {"devices", devices, METH_NOARGS, NULL},
    {"open_device", open_device, METH_VARARGS, NULL},
    {"counters", counters, METH_O, NULL},
    {"trim", trim, METH_O, NULL},
    {"create_stream", create_stream, METH_O, NULL},
    {"wrap_stream", wrap_stream, METH_VARARGS, NULL},
    {"native_stream", native_stream, METH_O, NULL},
    {"wait_stream", wait_stream, METH_O, NULL},
    {"record", record, METH_O, NULL},
    {"after", after, METH_VARARGS, NULL},
    {"is_reached", is_reached, METH_VARARGS, NULL},
    {"elapsed", elapsed, METH_VARARGS, NULL},
    {0},
};
