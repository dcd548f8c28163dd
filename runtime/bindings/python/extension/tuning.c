// Tuning files, and the steps of autotuning. `_tuning.py` has the search.
#include "core.h"

// With None, an empty set.
static PyObject *load_tuning(PyObject *Py_UNUSED(module), PyObject *object) {
    char *path = NULL;
    if (object != Py_None && PyBytes_AsStringAndSize(object, &path, NULL) < 0)
        return NULL;
    ambi_tuning *tuning = NULL;
    ambi_error *error = NULL;
    WITHOUT_GIL(path ? ambi_tuning_load(path, &tuning, &error)
                     : ambi_tuning_create(&tuning, &error));
    return handle_make(HANDLE_TUNING, tuning, NULL, error);
}

static PyObject *save_tuning(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Handle *tuning = NULL;
    const char *path = NULL;
    ambi_error *error = NULL;
    if (PyArg_ParseTuple(arguments, "O&y", handle_as_tuning, &tuning, &path))
        WITHOUT_GIL(ambi_tuning_save(tuning->raw, path, &error));
    return handle_none_or_raise(error);
}

// The device forgets the prepared entries that the set may bear on.
static PyObject *set_tuning(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Handle *device = NULL, *tuning = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O&", handle_as_device, &device, handle_as_tuning, &tuning))
        return NULL;
    ambi_error *error = NULL;
    WITHOUT_GIL(ambi_device_set_tuning(device->raw, tuning->raw, &error));
    PyObject *kept = error ? handle_raise(error) : PyList_New(0);
    for (Py_ssize_t i = 0; kept && i < PyList_Size(device->kept); i++) {
        PyObject *entry = PyList_GetItem(device->kept, i);
        if (!ambi_entry_tune_count(((Handle *)entry)->raw))
            handle_append(&kept, Py_NewRef(entry));
    }
    if (kept)
        (void)PyList_SetSlice(device->kept, 0, PY_SSIZE_T_MAX, kept);
    Py_XDECREF(kept);
    return handle_none_or_raise(NULL);
}

static PyObject *list_values(const ambi_entry *entry, size_t index) {
    size_t count = 0;
    const int64_t *values = ambi_entry_tune_values(entry, index, &count);
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < count; i++)
        handle_append(&list, PyLong_FromLongLong(values[i]));
    return list;
}

static PyObject *candidates(PyObject *Py_UNUSED(module), PyObject *object) {
    const Handle *entry = handle_cast(object, HANDLE_ENTRY);
    PyObject *list = entry ? PyList_New(0) : NULL;
    for (size_t i = 0; list && i < ambi_entry_tune_count(entry->raw); i++)
        handle_append(&list, list_values(entry->raw, i));
    return list;
}

// The values are the bytes of 64-bit integers.
static PyObject *retune(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Handle *entry = NULL;
    const void *values = NULL;
    Py_ssize_t size = 0;
    if (!PyArg_ParseTuple(arguments, "O&y#", handle_as_entry, &entry, &values, &size))
        return NULL;
    ambi_entry *made = NULL;
    ambi_error *error = NULL;
    WITHOUT_GIL(
        ambi_entry_retune(entry->raw, values, (size_t)size / sizeof(int64_t), &made, &error));
    return handle_make(HANDLE_ENTRY, made, NULL, error);
}

static PyObject *is_tuned_for(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Handle *entry = NULL;
    PyObject *items = NULL, *named = NULL;
    Arguments given = {0};
    if (!PyArg_ParseTuple(arguments, "O&O!O!", handle_as_entry, &entry, &PyList_Type, &items,
                          &PyList_Type, &named) ||
        !arguments_open(&given, items, named))
        return arguments_close(&given, NULL);
    return arguments_close(
        &given, PyBool_FromLong(ambi_entry_is_tuned_for(entry->raw, given.args, given.count)));
}

static PyObject *choose(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Handle *tuning = NULL, *entry = NULL;
    PyObject *items = NULL, *named = NULL;
    Arguments given = {0};
    ambi_error *error = NULL;
    if (PyArg_ParseTuple(arguments, "O&O&O!O!", handle_as_tuning, &tuning, handle_as_entry, &entry,
                         &PyList_Type, &items, &PyList_Type, &named) &&
        arguments_open(&given, items, named))
        WITHOUT_GIL(
            ambi_tuning_choose_for(tuning->raw, entry->raw, given.args, given.count, &error));
    return arguments_close(&given, handle_none_or_raise(error));
}

static double time_once(ambi_entry *entry, ambi_stream *stream, const Arguments *given,
                        ambi_error **error) {
    ambi_event *start = NULL, *end = NULL;
    double seconds = 0;
    callbacks_mute(true);
    // A fault that is still to be reported must not be laid on the next run.
    if (ambi_event_record(stream, &start, error) ||
        ambi_entry_launch(entry, stream, given->args, given->count, error) ||
        ambi_event_record(stream, &end, error) || ambi_stream_wait(stream, error) ||
        ambi_event_elapsed(start, end, &seconds, error))
        (void)ambi_stream_wait(stream, NULL);
    callbacks_mute(false);
    ambi_event_release(start);
    ambi_event_release(end);
    return seconds;
}

// Runs once, drops what that prints, and gives the time by the device's clock.
static PyObject *time_run(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Handle *entry = NULL, *stream = NULL;
    PyObject *items = NULL, *named = NULL;
    Arguments given = {0};
    ambi_error *error = NULL;
    double seconds = 0;
    if (PyArg_ParseTuple(arguments, "O&O&O!O!", handle_as_entry, &entry, handle_as_stream, &stream,
                         &PyList_Type, &items, &PyList_Type, &named) &&
        arguments_open(&given, items, named) && arguments_order(&given, stream))
        WITHOUT_GIL(seconds = time_once(entry->raw, stream->raw, &given, &error));
    return arguments_close(&given, error || PyErr_Occurred() ? handle_raise(error)
                                                             : PyFloat_FromDouble(seconds));
}

PyMethodDef tuning_functions[] = {
    {"load_tuning", load_tuning, METH_O, NULL},
    {"save_tuning", save_tuning, METH_VARARGS, NULL},
    {"set_tuning", set_tuning, METH_VARARGS, NULL},
    {"candidates", candidates, METH_O, NULL},
    {"retune", retune, METH_VARARGS, NULL},
    {"is_tuned_for", is_tuned_for, METH_VARARGS, NULL},
    {"choose", choose, METH_VARARGS, NULL},
    {"time_run", time_run, METH_VARARGS, NULL},
    {0},
};
