// Entries: preparing them once for each device and set of types, and running them.
#include "core.h"

#include <string.h>

enum { MOST_PREPARED = 256 };

bool entry_number(PyObject *object, ambi_arg *arg) {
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

// ---- Prepared entries

typedef struct {
    const ambi_program *program; // which the entry keeps alive
    ambi_arg args[];
} Request;

static bool is_wide(const ambi_arg *arg) {
    return arg->kind == AMBI_ARG_SIGNED && arg->value.i != (int32_t)arg->value.i;
}

static bool has_leading_axes(const ambi_signature *signature, size_t index) {
    return ambi_signature_parameter_flags(signature, index) & AMBI_LEADING_AXES;
}

// How many of an argument's axes are not those of its element.
static int64_t outer_rank(const ambi_signature *signature, size_t index, const ambi_arg *arg) {
    const ambi_type *type = ambi_signature_parameter_type(signature, index);
    int64_t rank = arg->rank;
    if (arg->type == AMBI_STRUCT && arg->element_size == ambi_type_size(type))
        return rank;
    for (; ambi_type_kind(type) == AMBI_VECTOR || ambi_type_kind(type) == AMBI_ARRAY; rank--)
        type = ambi_type_part(type, 0);
    return rank;
}

// A length can have decided a compile-time argument only if it is a constant of the signature.
static bool may_decide(const ambi_signature *signature, size_t index, const ambi_arg *arg,
                       uint32_t axis) {
    const int64_t rank = (int64_t)ambi_signature_parameter_rank(signature, index);
    int64_t dimension = axis;
    if (has_leading_axes(signature, index))
        dimension -= outer_rank(signature, index, arg) - rank;
    return dimension >= rank || (dimension >= 0 && ambi_signature_dimension_constant(
                                                       signature, index, (size_t)dimension) >= 0);
}

static bool infers_alike(const ambi_signature *signature, size_t index, const ambi_arg *known,
                         const ambi_arg *arg) {
    const bool are_memory = known->kind >= AMBI_ARG_HOST && arg->kind >= AMBI_ARG_HOST;
    if ((known->kind != arg->kind && !are_memory) || known->type != arg->type ||
        known->rank != arg->rank || is_wide(known) != is_wide(arg))
        return false;
    for (uint32_t axis = 0; axis < arg->rank; axis++)
        if (known->shape[axis] != arg->shape[axis] && may_decide(signature, index, known, axis))
            return false;
    return true;
}

static bool answers(const Handle *entry, const Launcher *launcher, const ambi_arg *args) {
    const Request *request = entry->table;
    if (entry->kept != launcher->spelling || request->program != launcher->program->raw)
        return false;
    const ambi_signature *signature = ambi_entry_signature(entry->raw);
    for (size_t i = 0; launcher->is_generic && i < launcher->parameter_count; i++)
        if (!infers_alike(signature, i, &request->args[i], &args[i]))
            return false;
    return true;
}

static bool remember(Handle *entry, const Launcher *launcher, const ambi_arg *args,
                     PyObject *prepared) {
    const size_t bytes = launcher->parameter_count * sizeof *args;
    Request *request = entry->table = PyMem_Calloc(1, sizeof *request + bytes);
    if (!request)
        return PyErr_NoMemory() != NULL;
    request->program = launcher->program->raw;
    memcpy(request->args, args, bytes);
    entry->kept = Py_NewRef(launcher->spelling);
    return PyList_Append(prepared, (PyObject *)entry) == 0 &&
           (PyList_Size(prepared) <= MOST_PREPARED || PyList_SetSlice(prepared, 0, 1, NULL) == 0);
}

Handle *entry_prepare(const Launcher *launcher, Handle *device, const ambi_arg *args) {
    for (Py_ssize_t i = PyList_Size(device->kept); i-- > 0;) {
        PyObject *known = PyList_GetItem(device->kept, i);
        if (answers((Handle *)known, launcher, args))
            return (Handle *)Py_NewRef(known);
    }
    const char *spelling = PyUnicode_AsUTF8AndSize(launcher->spelling, NULL);
    ambi_entry *raw = NULL;
    ambi_error *error = NULL;
    WITHOUT_GIL(ambi_entry_prepare(device->raw, launcher->program->raw, spelling, args,
                                   launcher->parameter_count, &raw, &error));
    Handle *entry = (Handle *)handle_make(HANDLE_ENTRY, raw, NULL, error);
    if (entry && !remember(entry, launcher, args, device->kept))
        Py_CLEAR(entry);
    return entry;
}

// ---- Arguments

typedef struct {
    size_t count;
    ambi_arg *args;
    Pin *pins;
} Arguments;

// An item is None, a number, a number and its type, or a view.
static bool convert(PyObject *item, ambi_arg *arg, Pin *pin) {
    uint32_t type = AMBI_NONE;
    if (item == Py_None)
        return true;
    if (PyObject_TypeCheck(item, core.view_type))
        return memory_pin((View *)item, arg, pin);
    if (PyTuple_Check(item) && !PyArg_ParseTuple(item, "OI", &item, &type))
        return false;
    if (!entry_number(item, arg))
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

// `named` is NULL, or a list of names and items. Close the arguments even if this fails.
static bool open_arguments(Arguments *arguments, PyObject *items, PyObject *named) {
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

static PyObject *close_arguments(Arguments *arguments, PyObject *result) {
    for (size_t i = 0; i < arguments->count; i++)
        memory_unpin(&arguments->pins[i]);
    PyMem_Free(arguments->args);
    PyMem_Free(arguments->pins);
    return result;
}

PyObject *entry_prepare_method(PyObject *self, PyObject *arguments) {
    const Launcher *launcher = (Launcher *)self;
    Handle *device = NULL;
    PyObject *items = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O!", handle_as_device, &device, &PyList_Type, &items))
        return NULL;
    if (!launcher->program || (size_t)PyList_Size(items) < launcher->parameter_count)
        return PyErr_Format(PyExc_TypeError, "expected an item for each parameter");
    Arguments given;
    Handle *entry =
        open_arguments(&given, items, NULL) ? entry_prepare(launcher, device, given.args) : NULL;
    return close_arguments(&given, (PyObject *)entry);
}

// ---- Signatures

// A scalar is its kind. Any other type is its kind, its size, and then a struct's fields, or the
// count and type of its parts.
static PyObject *describe_type(const ambi_type *type) {
    const ambi_kind kind = ambi_type_kind(type);
    const Py_ssize_t size = (Py_ssize_t)ambi_type_size(type);
    const size_t count = ambi_type_part_count(type);
    if (kind < AMBI_VECTOR)
        return PyLong_FromLong(kind);
    if (kind != AMBI_STRUCT)
        return Py_BuildValue("in(nN)", (int)kind, size, (Py_ssize_t)count,
                             describe_type(ambi_type_part(type, 0)));
    PyObject *fields = PyList_New(0);
    for (size_t i = 0; fields && i < count; i++)
        handle_append(&fields, Py_BuildValue("snN", ambi_type_part_name(type, i),
                                             (Py_ssize_t)ambi_type_part_offset(type, i),
                                             describe_type(ambi_type_part(type, i))));
    return fields ? Py_BuildValue("inN", (int)kind, size, fields) : NULL;
}

static PyObject *parameter(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Handle *entry = NULL;
    Py_ssize_t index = 0;
    if (!PyArg_ParseTuple(arguments, "O&n", handle_as_entry, &entry, &index))
        return NULL;
    const ambi_signature *signature = ambi_entry_signature(entry->raw);
    return Py_BuildValue("NnN",
                         describe_type(ambi_signature_parameter_type(signature, (size_t)index)),
                         (Py_ssize_t)ambi_signature_parameter_rank(signature, (size_t)index),
                         PyBool_FromLong(has_leading_axes(signature, (size_t)index)));
}

static PyObject *list_dimensions(const ambi_arg *shape, int64_t rank) {
    PyObject *list = PyList_New(0);
    for (int64_t axis = 0; list && axis < rank; axis++)
        handle_append(&list, PyLong_FromLongLong(shape->shape[axis]));
    return list;
}

static PyObject *list_shapes(ambi_entry *entry, const Arguments *given) {
    const ambi_signature *signature = ambi_entry_signature(entry);
    const size_t count = ambi_signature_parameter_count(signature);
    ambi_arg *found = PyMem_Calloc(count, sizeof *found);
    if (!found)
        return PyErr_NoMemory();
    ambi_error *error = NULL;
    (void)ambi_entry_shapes(entry, given->args, given->count, found, &error);
    PyObject *list = error ? handle_raise(error) : PyList_New(0);
    for (size_t i = 0; list && i < count; i++)
        handle_append(&list, list_dimensions(&found[i], outer_rank(signature, i, &found[i])));
    PyMem_Free(found);
    return list;
}

// The dimensions of each parameter, without those of its element.
static PyObject *shapes(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Handle *entry = NULL;
    PyObject *items = NULL, *named = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O!O!", handle_as_entry, &entry, &PyList_Type, &items,
                          &PyList_Type, &named))
        return NULL;
    Arguments given;
    PyObject *list = open_arguments(&given, items, named) ? list_shapes(entry->raw, &given) : NULL;
    return close_arguments(&given, list);
}

// ---- Running

static PyObject *run_in_order(ambi_entry *entry, Handle *stream, const Arguments *given,
                              bool waits) {
    for (size_t i = 0; i < given->count; i++)
        if (given->pins[i].buffer && !memory_order(given->pins[i].buffer, stream))
            return NULL;
    ambi_error *error = NULL;
    WITHOUT_GIL((waits ? ambi_entry_call : ambi_entry_launch)(entry, stream->raw, given->args,
                                                              given->count, &error));
    return handle_none_or_raise(error);
}

static PyObject *run(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Handle *entry = NULL, *stream = NULL;
    PyObject *items = NULL, *named = NULL;
    int waits = 0;
    if (!PyArg_ParseTuple(arguments, "O&O&O!O!p", handle_as_entry, &entry, handle_as_stream,
                          &stream, &PyList_Type, &items, &PyList_Type, &named, &waits))
        return NULL;
    Arguments given;
    PyObject *result = open_arguments(&given, items, named)
                           ? run_in_order(entry->raw, stream, &given, waits)
                           : NULL;
    return close_arguments(&given, result);
}

PyMethodDef entry_functions[] = {
    {"parameter", parameter, METH_VARARGS, NULL},
    {"shapes", shapes, METH_VARARGS, NULL},
    {"run", run, METH_VARARGS, NULL},
    {0},
};
