// The module `ambi._core`.
#include "core.h"

#include <fenv.h>

Core core;

// Another library may have set the thread's rounding mode, or made it flush small numbers to zero.
static PyObject *exactly(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *function = PyTuple_GetItem(arguments, 0);
    PyObject *rest = function ? PyTuple_GetSlice(arguments, 1, PY_SSIZE_T_MAX) : NULL;
    if (!rest)
        return NULL;
    fenv_t callers;
    (void)fegetenv(&callers);
    (void)fesetenv(FE_DFL_ENV);
    PyObject *result = PyObject_CallObject(function, rest);
    (void)fesetenv(&callers);
    Py_DECREF(rest);
    return result;
}

static struct PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "ambi._core",
    .m_doc = "Ambi's C API, for the `ambi` package alone.",
    .m_size = -1,
    .m_methods = (PyMethodDef[]){{"exactly", exactly, METH_VARARGS, NULL}, {0}},
};

static bool add_functions(PyObject *module) {
    PyMethodDef *const tables[] = {program_functions, device_functions, memory_functions,
                                   entry_functions,   dlpack_functions, autograd_functions,
                                   tuning_functions,  graph_functions};
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++)
        if (PyModule_AddFunctions(module, tables[i]) < 0)
            return false;
    return true;
}

static PyTypeObject *add_type(PyObject *module, PyType_Spec *spec) {
    PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(spec);
    return type && PyModule_AddType(module, type) == 0 ? type : NULL;
}

static PyObject *add_dictionary(PyObject *module, const char *name) {
    PyObject *dictionary = PyDict_New();
    return PyModule_AddObjectRef(module, name, dictionary) == 0 ? dictionary : NULL;
}

static bool intern_names(void) {
#define INTERN(name) (core.names.name = PyUnicode_InternFromString(#name))
    return INTERN(data) && INTERN(ptr) && INTERN(device_id) && INTERN(shape) && INTERN(strides) &&
           INTERN(dtype) && INTERN(num) && INTERN(is_neg) && INTERN(requires_grad) &&
           INTERN(_current_level) && INTERN(_is_captured) && INTERN(_beside);
#undef INTERN
}

PyMODINIT_FUNC PyInit__core(void) {
    PyObject *module = PyModule_Create(&definition);
    if (module && add_functions(module) && intern_names() &&
        (core.handle_type = add_type(module, &handle_spec)) &&
        (core.view_type = add_type(module, &memory_view_spec)) &&
        add_type(module, &launcher_spec) &&
        (core.libraries = add_dictionary(module, "libraries")) &&
        (core.unmet = add_dictionary(module, "unmet")) &&
        (core.shared_streams = add_dictionary(module, "shared_streams")) &&
        (core.recordings = add_dictionary(module, "recordings")) &&
        PyModule_AddStringConstant(module, "version", ambi_version()) == 0)
        return module;
    Py_XDECREF(module);
    return NULL;
}
