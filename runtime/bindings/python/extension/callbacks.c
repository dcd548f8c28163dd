// Python's code that runs inside a call of Ambi's: sys.stdout, and signal handlers. An exception
// that it raises stays set, which stops the call, and is raised when the call returns.
#include "core.h"

#include <stdio.h>

static _Thread_local bool is_inside, is_muted;

void callbacks_mute(bool mutes) {
    is_muted = mutes;
}

bool callbacks_allow_entry(void) {
    if (is_inside)
        PyErr_SetString(
            PyExc_RuntimeError,
            "a signal handler or sys.stdout cannot use a device during a call of Ambi's");
    return !is_inside;
}

// Through sys.stdout, so that a notebook shows it. False if that is missing, closed or unable to
// encode the text.
static bool write_to_python(const char *text, size_t length) {
    PyObject *file = Py_XNewRef(PySys_GetObject("stdout"));
    PyObject *lines = PyUnicode_DecodeUTF8(text, (Py_ssize_t)length, "replace");
    bool is_taken = file && file != Py_None;
    if (is_taken && lines && PyFile_WriteObject(lines, file, Py_PRINT_RAW) < 0 &&
        PyErr_ExceptionMatches(PyExc_ValueError)) {
        PyErr_Clear();
        is_taken = false;
    }
    Py_XDECREF(lines);
    Py_XDECREF(file);
    return is_taken;
}

void callbacks_print(void *Py_UNUSED(context), const char *text, size_t length) {
    bool is_taken = is_muted;
    if (!is_taken && Py_IsInitialized()) {
        const PyGILState_STATE gil = PyGILState_Ensure();
        const bool was_inside = is_inside;
        is_inside = true;
        is_taken = PyErr_Occurred() || write_to_python(text, length);
        is_inside = was_inside;
        PyGILState_Release(gil);
    }
    if (!is_taken)
        fwrite(text, 1, length, stdout);
}

// Only the main thread runs signal handlers, so no other need wait for the GIL.
int callbacks_is_interrupted(void *main_thread) {
    if (PyThread_get_thread_ident() != (uintptr_t)main_thread || !Py_IsInitialized())
        return 0;
    const PyGILState_STATE gil = PyGILState_Ensure();
    is_inside = true;
    const bool has_raised = PyErr_Occurred() || PyErr_CheckSignals() < 0;
    is_inside = false;
    PyGILState_Release(gil);
    return has_raised;
}
