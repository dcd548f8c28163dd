// What a quick launch owes PyTorch's autograd. `_autograd.py` has the rules, and every refusal.
#include "core.h"

static PyObject *is_grad_enabled, *forward_ad, *increment_version;

// Takes over `answer`, which may be NULL.
static bool is_false(PyObject *answer) {
    Py_XDECREF(answer);
    return answer == Py_False;
}

static bool has_no_duals(void) {
    PyObject *level = PyObject_GetAttr(forward_ad, core.names._current_level);
    const bool has_none = level && PyLong_AsLong(level) < 0;
    Py_XDECREF(level);
    return has_none && !PyErr_Occurred();
}

bool autograd_ignores(PyObject *tensor) {
    const bool ignores = forward_ad && has_no_duals() &&
                         (is_false(PyObject_GetAttr(tensor, core.names.requires_grad)) ||
                          (!PyErr_Occurred() && is_false(PyObject_CallNoArgs(is_grad_enabled))));
    if (!ignores)
        PyErr_Clear();
    return ignores;
}

bool autograd_note_writes(PyObject *const *tensors, size_t count) {
    PyObject *tuple = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; tuple && i < count; i++)
        (void)PyTuple_SetItem(tuple, (Py_ssize_t)i, Py_NewRef(tensors[i]));
    PyObject *result = tuple ? PyObject_CallFunctionObjArgs(increment_version, tuple, NULL) : NULL;
    Py_XDECREF(tuple);
    Py_XDECREF(result);
    return result != NULL;
}

static PyObject *meet_autograd(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *is_enabled = NULL, *forward = NULL, *increment = NULL;
    if (!PyArg_ParseTuple(arguments, "OOO", &is_enabled, &forward, &increment))
        return NULL;
    if (!forward_ad) {
        is_grad_enabled = Py_NewRef(is_enabled);
        forward_ad = Py_NewRef(forward);
        increment_version = Py_NewRef(increment);
    }
    Py_RETURN_NONE;
}

PyMethodDef autograd_functions[] = {
    {"meet_autograd", meet_autograd, METH_VARARGS, NULL},
    {0},
};
