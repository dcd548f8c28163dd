// The items that Python makes of a call's arguments, as Ambi takes them.
#include "core.h"

bool arguments_number(PyObject *object, ambi_arg *arg) {
    if (PyFloat_CheckExact(object)) {
        *arg = ambi_float(PyFloat_AsDouble(object));
        return true;
    }
    if (PyBool_Check(object)) {
        *arg = ambi_bool(object == Py_True);
        return true;
    }
    if (!PyLong_CheckExact(object))
        return false;
    int overflow = 0;
    *arg = ambi_int(PyLong_AsLongLongAndOverflow(object, &overflow));
    if (!overflow)
        return true;
    *arg = ambi_uint(PyLong_AsUnsignedLongLong(object));
    const bool fits = !PyErr_Occurred();
    PyErr_Clear();
    return fits;
}

static bool convert(PyObject *item, ambi_arg *arg, Pin *pin) {
    uint32_t type = AMBI_NONE;
    if (item == Py_None)
        return true;
    if (PyObject_TypeCheck(item, core.view_type))
        return memory_pin((View *)item, arg, pin);
    if (PyTuple_Check(item) && !PyArg_ParseTuple(item, "OI", &item, &type))
        return false;
    if (!arguments_number(item, arg))
        return PyErr_Format(PyExc_TypeError, "%R is no argument", item) != NULL;
    arg->type = type;
    return true;
}

static bool convert_named(PyObject *pair, ambi_arg *arg, Pin *pin) {
    const char *name = NULL;
    PyObject *item = NULL;
    if (!PyArg_ParseTuple(pair, "sO", &name, &item) || !convert(item, arg, pin))
        return false;
    arg->name = name;
    return true;
}

bool arguments_open(Arguments *arguments, PyObject *items, PyObject *named) {
    const Py_ssize_t placed = PyList_Size(items), count = placed + (named ? PyList_Size(named) : 0);
    *arguments = (Arguments){.args = PyMem_Calloc((size_t)count, sizeof(ambi_arg)),
                             .pins = PyMem_Calloc((size_t)count, sizeof(Pin))};
    if (!arguments->args || !arguments->pins)
        return PyErr_NoMemory() != NULL;
    arguments->count = (size_t)count;
    for (Py_ssize_t i = 0; i < count; i++) {
        ambi_arg *arg = &arguments->args[i];
        Pin *pin = &arguments->pins[i];
        if (i < placed ? !convert(PyList_GetItem(items, i), arg, pin)
                       : !convert_named(PyList_GetItem(named, i - placed), arg, pin))
            return false;
    }
    return true;
}

PyObject *arguments_close(Arguments *arguments, PyObject *result) {
    for (size_t i = 0; i < arguments->count; i++)
        memory_unpin(&arguments->pins[i]);
    PyMem_Free(arguments->args);
    PyMem_Free(arguments->pins);
    return result;
}

bool arguments_order(const Arguments *arguments, Handle *stream) {
    for (size_t i = 0; i < arguments->count; i++)
        if (arguments->pins[i].buffer && !memory_order(arguments->pins[i].buffer, stream))
            return false;
    return true;
}
