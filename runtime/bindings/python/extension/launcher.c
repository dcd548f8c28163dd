// The base of `ambi.Entry`. It launches at once if each parameter is given, in order, a number or
// a plain array that is on the device. Anything else it leaves to the subclass's `_run`.
#include "core.h"

enum { MOST_QUICK_ARGUMENTS = 24 };

typedef struct {
    size_t count;
    ambi_arg args[MOST_QUICK_ARGUMENTS];
    int64_t strides[MOST_QUICK_ARGUMENTS][AMBI_MAX_AXES]; // of another library's arrays
    Handle *buffers[MOST_QUICK_ARGUMENTS];                // NULL for all but Ambi's arrays
    ambi_buffer *wrapped[MOST_QUICK_ARGUMENTS];           // NULL for all but another library's
    PyObject *written[MOST_QUICK_ARGUMENTS];              // PyTorch's tensors
    size_t written_count;
    bool has_buffers;
    uint32_t is_written; // as in the launcher
    Handle *stream;
    PyObject *library; // of those, whose current stream `stream` then is
    int32_t ordinal;
} Quick;

static bool take_tensor(Quick *quick, PyObject *tensor, size_t index) {
    if (quick->is_written >> index & 1)
        quick->written[quick->written_count++] = Py_NewRef(tensor);
    return autograd_ignores(tensor);
}

static bool take_view(Quick *quick, const View *view, size_t index) {
    if (!view->source || !view->is_plain || view->arg.kind != AMBI_ARG_BUFFER ||
        ((Handle *)view->source)->replayer)
        return false;
    quick->has_buffers = true;
    quick->args[index] = view->arg;
    quick->buffers[index] = (Handle *)Py_NewRef(view->source);
    return !view->tensor || take_tensor(quick, view->tensor, index);
}

static bool take_foreign(Quick *quick, PyObject *array, PyObject *library, size_t index) {
    Foreign foreign;
    if (!foreign_read(array, library, &quick->args[index], quick->strides[index], &foreign) ||
        (foreign_is_torch(library) && !take_tensor(quick, array, index)))
        return false;
    if (!quick->library) {
        quick->library = library;
        quick->ordinal = foreign.ordinal;
        quick->stream = foreign_current_stream(library, foreign.ordinal);
    }
    if (!quick->stream || library != quick->library || foreign.ordinal != quick->ordinal)
        return false;
    quick->wrapped[index] = foreign_wrap(quick->stream->parent, &foreign);
    quick->args[index].buffer = quick->wrapped[index];
    return quick->wrapped[index] != NULL;
}

static bool take(Quick *quick, PyObject *argument) {
    const size_t index = quick->count++;
    quick->buffers[index] = NULL;
    quick->wrapped[index] = NULL;
    if (entry_number(argument, &quick->args[index]))
        return true;
    if (PyObject_TypeCheck(argument, core.view_type))
        return take_view(quick, (View *)argument, index);
    PyObject *library = PyDict_GetItem(core.libraries, (PyObject *)Py_TYPE(argument));
    return library && take_foreign(quick, argument, library, index);
}

static bool choose_stream(Quick *quick, const Launcher *launcher) {
    if (quick->stream && launcher->stream)
        return quick->stream == launcher->stream;
    Handle *chosen = launcher->stream;
    for (size_t i = 0; !chosen && i < quick->count; i++)
        chosen = quick->buffers[i] ? quick->buffers[i]->parent : NULL;
    if (!quick->stream)
        quick->stream = (Handle *)Py_XNewRef((PyObject *)chosen);
    return quick->stream != NULL;
}

static bool is_on_one_device(const Quick *quick, const Launcher *launcher) {
    const Handle *device = quick->stream->parent;
    for (size_t i = 0; i < quick->count; i++)
        if (quick->buffers[i] && quick->buffers[i]->parent->parent != device)
            return false;
    return !launcher->device || launcher->device == device;
}

// A launch on another library's arrays alone is on its stream, and so is captured as it should be.
static bool may_escape_capture(const Quick *quick, const Launcher *launcher) {
    const Handle *device = quick->stream->parent;
    if ((quick->library && !quick->has_buffers) || !device->gpu_type ||
        !foreign_may_capture(device))
        return false;
    PyObject *type = PyLong_FromLong(device->gpu_type);
    PyObject *key = type ? PyLong_FromLong(device->ordinal) : NULL;
    PyObject *answer = key ? PyObject_CallMethodObjArgs((PyObject *)launcher,
                                                        core.names._is_captured, type, key, NULL)
                           : NULL;
    Py_XDECREF(type);
    Py_XDECREF(key);
    Py_XDECREF(answer);
    return answer != Py_False;
}

static bool gather(Quick *quick, const Launcher *launcher, PyObject *const *arguments) {
    for (size_t i = 0; i < launcher->parameter_count; i++)
        if (!take(quick, arguments[i]))
            return false;
    return choose_stream(quick, launcher) && is_on_one_device(quick, launcher) &&
           !may_escape_capture(quick, launcher);
}

static PyObject *launch_gathered(const Quick *quick, const Launcher *launcher) {
    for (size_t i = 0; i < quick->count; i++)
        if (quick->buffers[i] && !memory_order(quick->buffers[i], quick->stream))
            return NULL;
    Handle *entry = entry_prepare(launcher, quick->stream->parent, quick->args);
    if (!entry)
        return NULL;
    ambi_error *error = NULL;
    if (!quick->written_count || autograd_note_writes(quick->written, quick->written_count))
        WITHOUT_GIL(
            ambi_entry_launch(entry->raw, quick->stream->raw, quick->args, quick->count, &error));
    Py_DECREF(entry);
    return handle_none_or_raise(error);
}

static void let_go(Quick *quick) {
    for (size_t i = 0; i < quick->count; i++) {
        Py_XDECREF((PyObject *)quick->buffers[i]);
        ambi_buffer_release(quick->wrapped[i]);
    }
    for (size_t i = 0; i < quick->written_count; i++)
        Py_DECREF(quick->written[i]);
    Py_XDECREF((PyObject *)quick->stream);
}

static PyObject *launch_in_python(PyObject *self, PyObject *const *arguments, Py_ssize_t placed,
                                  PyObject *names) {
    PyObject *values = PyList_New(0), *keywords = values ? PyDict_New() : NULL;
    for (Py_ssize_t i = 0; values && i < placed; i++)
        handle_append(&values, Py_NewRef(arguments[i]));
    for (Py_ssize_t i = 0; keywords && names && i < PyTuple_Size(names); i++)
        if (PyDict_SetItem(keywords, PyTuple_GetItem(names, i), arguments[placed + i]) < 0)
            Py_CLEAR(keywords);
    return PyObject_CallMethod(self, "_run", "NNO", values, keywords, Py_False);
}

static PyObject *launch(PyObject *self, PyObject *const *arguments, Py_ssize_t placed,
                        PyObject *names) {
    const Launcher *launcher = (Launcher *)self;
    if (names || !launcher->program || (size_t)placed != launcher->parameter_count ||
        placed > MOST_QUICK_ARGUMENTS)
        return launch_in_python(self, arguments, placed, names);
    if (!callbacks_allow_entry())
        return NULL;
    Quick quick;
    quick.count = quick.written_count = 0;
    quick.is_written = launcher->written;
    quick.has_buffers = false;
    quick.stream = NULL;
    quick.library = NULL;
    const bool is_quick = gather(&quick, launcher, arguments);
    PyObject *result = is_quick ? launch_gathered(&quick, launcher) : NULL;
    let_go(&quick);
    return is_quick || PyErr_Occurred() ? result : launch_in_python(self, arguments, placed, names);
}

static int initialize(PyObject *self, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
    Launcher *launcher = (Launcher *)self;
    Handle *program = NULL, *device = NULL, *stream = NULL;
    const char *spelling = NULL;
    if (launcher->program) {
        PyErr_SetString(PyExc_TypeError, "an entry cannot be changed");
        return -1;
    }
    if (!PyArg_ParseTuple(arguments, "O&s|O&O&", handle_as_program, &program, &spelling,
                          handle_as_device, &device, handle_as_stream, &stream) ||
        !(launcher->spelling = PyUnicode_InternFromString(spelling)))
        return -1;
    const ambi_declaration *declaration = ambi_program_find_entry(program->raw, spelling);
    launcher->parameter_count = ambi_declaration_parameter_count(declaration);
    for (size_t i = 0; i < launcher->parameter_count && i < MOST_QUICK_ARGUMENTS; i++)
        if (ambi_declaration_parameter_mode(declaration, i) >= AMBI_MODE_OUT)
            launcher->written |= 1U << i;
    launcher->is_generic = ambi_declaration_generic_count(declaration) > 0;
    launcher->program = (Handle *)Py_NewRef((PyObject *)program);
    launcher->device = (Handle *)Py_XNewRef((PyObject *)device);
    launcher->stream = (Handle *)Py_XNewRef((PyObject *)stream);
    return 0;
}

static void destroy(PyObject *self) {
    Launcher *launcher = (Launcher *)self;
    PyTypeObject *type = Py_TYPE(self);
    Py_CLEAR(launcher->program);
    Py_CLEAR(launcher->spelling);
    Py_CLEAR(launcher->device);
    Py_CLEAR(launcher->stream);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
}

static PyMethodDef methods[] = {
    {"launch", (PyCFunction)(void (*)(void))launch, METH_FASTCALL | METH_KEYWORDS,
     "Queues the entry on arrays that are on the device, and returns without waiting.\n\n"
     "A kernel's fault is raised by the stream's next wait."},
    {"_prepare", entry_prepare_method, METH_VARARGS, NULL},
    {0},
};

PyType_Spec launcher_spec = {
    .name = "ambi._core.Launcher",
    .basicsize = sizeof(Launcher),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .slots =
        (PyType_Slot[]){
            {Py_tp_new, PyType_GenericNew},
            {Py_tp_init, initialize},
            {Py_tp_dealloc, destroy},
            {Py_tp_methods, methods},
            {0},
        },
};
