// Compiling, and what a program says of itself.
#include "core.h"

// `context` is {(importer, path): (name, text)}, all in bytes.
static void import_from_snapshot(void *context, const char *importer, const char *path,
                                 ambi_import *import) {
    const PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *key = Py_BuildValue("yy", importer, path);
    PyObject *file = key ? PyDict_GetItemWithError(context, key) : NULL;
    const char *name = NULL, *text = NULL;
    Py_ssize_t size = 0;
    if (file && PyArg_ParseTuple(file, "yy#", &name, &text, &size))
        ambi_import_provide(import, name, text, (size_t)size);
    Py_XDECREF(key);
    PyErr_Clear();
    PyGILState_Release(gil);
}

static bool add_includes(ambi_options *options, PyObject *folders) {
    for (Py_ssize_t i = 0; i < PyTuple_Size(folders); i++) {
        char *folder = NULL;
        ambi_error *error = NULL;
        if (PyBytes_AsStringAndSize(PyTuple_GetItem(folders, i), &folder, NULL) < 0)
            return false;
        if (ambi_options_add_include(options, folder, &error) != AMBI_OK)
            return handle_raise(error) != NULL;
    }
    return true;
}

// Imports come from a tuple of folders, or from a snapshot.
static ambi_options *make_options(PyObject *settings, PyObject *imports) {
    int math = 0, unchecked = 0, debug = 0;
    ambi_options *options = NULL;
    ambi_error *error = NULL;
    if (!PyArg_ParseTuple(settings, "ipp", &math, &unchecked, &debug))
        return NULL;
    if (ambi_options_create(&options, &error) != AMBI_OK) {
        handle_raise(error);
        return NULL;
    }
    ambi_options_set_math(options, (ambi_math)math);
    ambi_options_set_unchecked(options, unchecked);
    ambi_options_set_debug(options, debug);
    if (PyDict_Check(imports))
        ambi_options_set_import_callback(options, import_from_snapshot, imports);
    else if (!add_includes(options, imports)) {
        ambi_options_release(options);
        return NULL;
    }
    return options;
}

static ambi_status compile_any(const char *name, const char *text, size_t size,
                               const ambi_options *options, ambi_program **program,
                               ambi_error **error) {
    if (!name)
        return ambi_compile_std(options, program, error);
    return text ? ambi_compile_bytes(name, text, size, options, program, error)
                : ambi_compile_file(name, options, program, error);
}

static PyObject *compile(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *name_object = NULL, *settings = NULL, *imports = NULL;
    char *name = NULL;
    const char *text = NULL;
    Py_ssize_t size = 0;
    if (!PyArg_ParseTuple(arguments, "Oz#OO", &name_object, &text, &size, &settings, &imports) ||
        (name_object != Py_None && PyBytes_AsStringAndSize(name_object, &name, NULL) < 0))
        return NULL;
    ambi_options *options = make_options(settings, imports);
    if (!options)
        return NULL;
    ambi_program *program = NULL;
    ambi_error *error = NULL;
    WITHOUT_GIL(compile_any(name, text, (size_t)size, options, &program, &error));
    ambi_options_release(options);
    return handle_make(HANDLE_PROGRAM, program, NULL, error);
}

static PyObject *describe_imports(const ambi_program *program, size_t file) {
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < ambi_program_import_count(program, file); i++)
        handle_append(&list, Py_BuildValue("yn", ambi_program_import_path(program, file, i),
                                           (Py_ssize_t)ambi_program_import_file(program, file, i)));
    return list;
}

static PyObject *files(PyObject *Py_UNUSED(module), PyObject *object) {
    const Handle *program = handle_cast(object, HANDLE_PROGRAM);
    PyObject *list = program ? PyList_New(0) : NULL;
    for (size_t i = 0; list && i < ambi_program_file_count(program->raw); i++)
        handle_append(&list, Py_BuildValue("yyN", ambi_program_file_name(program->raw, i),
                                           ambi_program_file_text(program->raw, i),
                                           describe_imports(program->raw, i)));
    return list;
}

static PyObject *describe_parameters(const ambi_declaration *entry) {
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < ambi_declaration_parameter_count(entry); i++)
        handle_append(&list,
                      Py_BuildValue("siN", ambi_declaration_parameter_name(entry, i),
                                    (int)ambi_declaration_parameter_mode(entry, i),
                                    handle_decode(ambi_declaration_parameter_type(entry, i))));
    return list;
}

static PyObject *list_type_parameters(const ambi_declaration *entry) {
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < ambi_declaration_generic_count(entry); i++)
        if (ambi_declaration_generic_kind(entry, i) == AMBI_GENERIC_TYPE)
            handle_append(
                &list, Py_BuildValue("sn", ambi_declaration_generic_name(entry, i), (Py_ssize_t)i));
    return list;
}

static PyObject *declarations(PyObject *Py_UNUSED(module), PyObject *object) {
    const Handle *program = handle_cast(object, HANDLE_PROGRAM);
    PyObject *list = program ? PyList_New(0) : NULL;
    for (size_t i = 0; list && i < ambi_program_entry_count(program->raw); i++) {
        const ambi_declaration *entry = ambi_program_entry(program->raw, i);
        const bool is_kernel = ambi_declaration_get_kind(entry) == AMBI_DECLARATION_KERNEL;
        handle_append(&list,
                      Py_BuildValue("sONNN", ambi_declaration_name(entry),
                                    is_kernel ? Py_True : Py_False,
                                    handle_decode(ambi_declaration_doc(entry)),
                                    describe_parameters(entry), list_type_parameters(entry)));
    }
    return list;
}

static PyObject *warnings(PyObject *Py_UNUSED(module), PyObject *object) {
    const Handle *program = handle_cast(object, HANDLE_PROGRAM);
    return program ? handle_diagnostics(ambi_program_warnings(program->raw)) : NULL;
}

// The strings of a tuple, which must outlive them. Free the array with PyMem_Free.
static const char **borrow_strings(PyObject *tuple) {
    const char **strings = PyMem_Calloc((size_t)PyTuple_Size(tuple), sizeof *strings);
    if (!strings)
        (void)PyErr_NoMemory();
    for (Py_ssize_t i = 0; strings && i < PyTuple_Size(tuple) && !PyErr_Occurred(); i++)
        (void)PyArg_Parse(PyTuple_GetItem(tuple, i), "s", &strings[i]);
    return strings;
}

// `place` is a device, or a dialect and an architecture.
static ambi_target *make_target(PyObject *place) {
    ambi_target *target = NULL;
    ambi_error *error = NULL;
    int dialect = 0;
    const char *arch = NULL;
    const Handle *device = PyTuple_Check(place) ? NULL : handle_cast(place, HANDLE_DEVICE);
    if (device)
        (void)ambi_device_info_target(ambi_device_get_info(device->raw), &target, &error);
    else if (!PyErr_Occurred() && PyArg_ParseTuple(place, "iz", &dialect, &arch))
        (void)ambi_target_create((ambi_dialect)dialect, arch, &target, &error);
    if (error)
        (void)handle_raise(error);
    return target;
}

static PyObject *describe_output(ambi_output *output) {
    PyObject *flags = PyList_New(0);
    for (size_t i = 0; flags && i < ambi_output_flag_count(output); i++)
        handle_append(&flags, handle_decode(ambi_output_flag(output, i)));
    PyObject *described = Py_BuildValue("NNN", handle_decode(ambi_output_text(output)), flags,
                                        handle_decode(ambi_output_reflection(output)));
    ambi_output_release(output);
    return described;
}

static PyObject *emit(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Handle *program = NULL;
    PyObject *place = NULL, *entries = NULL, *strided = NULL;
    unsigned assumptions = 0;
    if (!PyArg_ParseTuple(arguments, "O&OO!IO!", handle_as_program, &program, &place, &PyTuple_Type,
                          &entries, &assumptions, &PyTuple_Type, &strided))
        return NULL;
    const size_t entry_count = (size_t)PyTuple_Size(entries),
                 strided_count = (size_t)PyTuple_Size(strided);
    const char **spellings = borrow_strings(entries), **names = borrow_strings(strided);
    ambi_target *target = PyErr_Occurred() ? NULL : make_target(place);
    ambi_output *output = NULL;
    ambi_error *error = NULL;
    if (target)
        WITHOUT_GIL(ambi_emit_strided(program->raw, target, spellings, entry_count, assumptions,
                                      names, strided_count, &output, &error));
    ambi_target_release(target);
    PyMem_Free((void *)spellings);
    PyMem_Free((void *)names);
    return output ? describe_output(output) : handle_raise(error);
}

PyMethodDef program_functions[] = {
    {"emit", emit, METH_VARARGS, NULL},   {"compile", compile, METH_VARARGS, NULL},
    {"files", files, METH_O, NULL},       {"declarations", declarations, METH_O, NULL},
    {"warnings", warnings, METH_O, NULL}, {0},
};
