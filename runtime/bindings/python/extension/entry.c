// Entries: preparing them once for each device and set of types, and running them.
#include "core.h"

#include <string.h>

enum { MOST_PREPARED = 256 };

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
        arguments_open(&given, items, NULL) ? entry_prepare(launcher, device, given.args) : NULL;
    return arguments_close(&given, (PyObject *)entry);
}

// ---- Signatures

// A scalar is its kind. Any other type is its kind, its size, and then a struct's fields, or the
// count and type of its parts.
static PyObject *describe_type(const ambi_type *type) {
    const ambi_kind kind = ambi_type_kind(type);
    const Py_ssize_t size = (Py_ssize_t)ambi_type_size(type);
    const size_t count = ambi_type_part_count(type);
    if (kind < AMBI_VECTOR || kind > AMBI_STRUCT)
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
    PyObject *list = arguments_open(&given, items, named) ? list_shapes(entry->raw, &given) : NULL;
    return arguments_close(&given, list);
}

// ---- Running

static PyObject *run_in_order(ambi_entry *entry, Handle *stream, const Arguments *given,
                              bool waits) {
    if (!arguments_order(given, stream))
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
    PyObject *result = arguments_open(&given, items, named)
                           ? run_in_order(entry->raw, stream, &given, waits)
                           : NULL;
    return arguments_close(&given, result);
}

PyMethodDef entry_functions[] = {
    {"parameter", parameter, METH_VARARGS, NULL},
    {"shapes", shapes, METH_VARARGS, NULL},
    {"run", run, METH_VARARGS, NULL},
    {0},
};
