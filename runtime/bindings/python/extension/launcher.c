// The base of `ambi.Entry`. It runs at once if each parameter is given, in order, a number or a
// plain array that is on the device, or is an `out` to allocate. It leaves the rest to the
// subclass's `_run`.
#include "core.h"

#include <string.h>
#include <structmember.h>

enum { MOST_QUICK_ARGUMENTS = 24 };

typedef struct {
    size_t count;
    ambi_arg args[MOST_QUICK_ARGUMENTS];
    int64_t strides[MOST_QUICK_ARGUMENTS][AMBI_MAX_AXES]; // of another library's arrays
    Handle *buffers[MOST_QUICK_ARGUMENTS];                // NULL for all but Ambi's arrays
    ambi_buffer *wrapped[MOST_QUICK_ARGUMENTS];           // NULL for all but another library's
    PyObject *arrays[MOST_QUICK_ARGUMENTS];               // where `wrapped` is set
    PyObject *written[MOST_QUICK_ARGUMENTS];              // PyTorch's tensors
    size_t written_count;
    PyObject *outputs[MOST_QUICK_ARGUMENTS]; // that were omitted, and have been made
    size_t output_count;
    bool has_buffers, waits;
    uint32_t is_written, is_omitted; // a bit for each parameter
    PyObject *like;                  // the argument whose kind the outputs are of
    Handle *stream;
    PyObject *library; // of those, whose current stream `stream` then is
    int32_t ordinal;
} Quick;

static bool take_tensor(Quick *quick, PyObject *tensor, size_t index) {
    if (quick->is_omitted >> index & 1)
        return true;
    if (quick->is_written >> index & 1)
        quick->written[quick->written_count++] = Py_NewRef(tensor);
    return autograd_ignores(tensor);
}

static bool take_view(Quick *quick, const View *view, size_t index) {
    if (!view->source || !view->is_plain || view->arg.kind != AMBI_ARG_BUFFER ||
        ((Handle *)view->source)->replayer)
        return false;
    quick->has_buffers = true;
    quick->like = quick->like ? quick->like : (PyObject *)view;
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
        quick->like = array;
        quick->ordinal = foreign.ordinal;
        quick->stream = foreign_current_stream(library, foreign.ordinal);
    }
    if (!quick->stream || library != quick->library || foreign.ordinal != quick->ordinal)
        return false;
    quick->arrays[index] = array;
    quick->wrapped[index] = foreign_wrap(quick->stream->parent, &foreign);
    quick->args[index].buffer = quick->wrapped[index];
    return quick->wrapped[index] != NULL;
}

static bool take(Quick *quick, PyObject *argument, size_t index) {
    if (arguments_number(argument, &quick->args[index]))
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
// But a call must then become a launch, and CuPy's pool cannot give an output.
static bool suits_capture(const Quick *quick) {
    return quick->library && !quick->has_buffers && !quick->waits &&
           (!quick->is_omitted || foreign_is_torch(quick->library));
}

static bool may_escape_capture(const Quick *quick, const Launcher *launcher) {
    const Handle *device = quick->stream->parent;
    if (suits_capture(quick) || !device->gpu_type || !foreign_may_capture(device))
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

static bool gather(Quick *quick, const Launcher *launcher, PyObject *const *arguments,
                   size_t placed) {
    for (size_t i = 0; i < launcher->parameter_count; i++) {
        quick->count++;
        quick->buffers[i] = NULL;
        quick->wrapped[i] = NULL;
        if (i >= placed || arguments[i] == Py_None) {
            quick->args[i] = ambi_omitted();
            quick->is_omitted |= 1U << i;
        } else if (!take(quick, arguments[i], i)) {
            return false;
        }
    }
    const bool can_allocate =
        quick->like && !launcher->is_complex && !(quick->is_omitted & ~launcher->outputs);
    return (!quick->is_omitted || can_allocate) && choose_stream(quick, launcher) &&
           is_on_one_device(quick, launcher) && !may_escape_capture(quick, launcher);
}

// One of another library's arrays that is just like the wanted one, or NULL.
static PyObject *find_model(const Quick *quick, const ambi_arg *wanted) {
    for (size_t i = 0; i < quick->count; i++) {
        const ambi_arg *arg = &quick->args[i];
        if (quick->wrapped[i] && arg->type == wanted->type && arg->rank == wanted->rank &&
            !arg->strides && memcmp(arg->shape, wanted->shape, arg->rank * sizeof *arg->shape) == 0)
            return quick->arrays[i];
    }
    return NULL;
}

static PyObject *allocate(const Quick *quick, const ambi_arg *wanted) {
    PyObject *model = find_model(quick, wanted);
    if (model)
        return foreign_allocate_like(quick->library, model);
    PyObject *shape = PyTuple_New(wanted->rank), *kind = PyLong_FromUnsignedLong(wanted->type);
    for (uint32_t axis = 0; shape && axis < wanted->rank; axis++)
        (void)PyTuple_SetItem(shape, axis, PyLong_FromLongLong(wanted->shape[axis]));
    PyObject *made = NULL;
    if (!PyErr_Occurred())
        made = quick->library
                   ? foreign_allocate(quick->library, quick->like, shape, kind)
                   : PyObject_CallMethodObjArgs(quick->like, core.names._beside, shape, kind, NULL);
    Py_XDECREF(shape);
    Py_XDECREF(kind);
    return made;
}

static bool supply_outputs(Quick *quick, const Handle *entry) {
    ambi_arg shapes[MOST_QUICK_ARGUMENTS];
    if (ambi_entry_shapes(entry->raw, quick->args, quick->count, shapes, NULL) != AMBI_OK)
        return false;
    for (size_t i = 0; i < quick->count; i++) {
        if (!(quick->is_omitted >> i & 1))
            continue;
        PyObject *made = shapes[i].type == AMBI_STRUCT ? NULL : allocate(quick, &shapes[i]);
        if (!made)
            return false;
        quick->outputs[quick->output_count++] = made;
        if (!take(quick, made, i))
            return false;
        quick->args[i].flags |= AMBI_FRESH;
    }
    return true;
}

static bool awaits_tuning(const Quick *quick, const Handle *entry) {
    return quick->stream->parent->autotunes && ambi_entry_tune_count(entry->raw) &&
           !ambi_entry_is_tuned_for(entry->raw, quick->args, quick->count);
}

static PyObject *give_outputs(const Quick *quick) {
    if (quick->output_count < 2)
        return Py_NewRef(quick->output_count ? quick->outputs[0] : Py_None);
    PyObject *tuple = PyTuple_New((Py_ssize_t)quick->output_count);
    for (size_t i = 0; tuple && i < quick->output_count; i++)
        (void)PyTuple_SetItem(tuple, (Py_ssize_t)i, Py_NewRef(quick->outputs[i]));
    return tuple;
}

// These two give NULL, with nothing raised, for what must go the long way.
static PyObject *run_prepared(Quick *quick, const Handle *entry) {
    if (awaits_tuning(quick, entry) || (quick->is_omitted && !supply_outputs(quick, entry)))
        return NULL;
    for (size_t i = 0; i < quick->count; i++)
        if (quick->buffers[i] && !memory_order(quick->buffers[i], quick->stream))
            return NULL;
    if (quick->written_count && !autograd_note_writes(quick->written, quick->written_count))
        return NULL;
    ambi_error *error = NULL;
    WITHOUT_GIL((quick->waits ? ambi_entry_call : ambi_entry_launch)(
        entry->raw, quick->stream->raw, quick->args, quick->count, &error));
    return error || PyErr_Occurred() ? handle_raise(error) : give_outputs(quick);
}

// The long way has better words for an entry that cannot be prepared.
static PyObject *run_gathered(Quick *quick, const Launcher *launcher) {
    Handle *entry = entry_prepare(launcher, quick->stream->parent, quick->args);
    if (!entry && PyErr_ExceptionMatches(PyExc_Exception))
        PyErr_Clear();
    PyObject *result = entry ? run_prepared(quick, entry) : NULL;
    Py_XDECREF((PyObject *)entry);
    return result;
}

static void let_go(Quick *quick) {
    for (size_t i = 0; i < quick->count; i++) {
        Py_XDECREF((PyObject *)quick->buffers[i]);
        ambi_buffer_release(quick->wrapped[i]);
    }
    for (size_t i = 0; i < quick->written_count; i++)
        Py_DECREF(quick->written[i]);
    for (size_t i = 0; i < quick->output_count; i++)
        Py_DECREF(quick->outputs[i]);
    Py_XDECREF((PyObject *)quick->stream);
}

static PyObject *run_in_python(PyObject *self, PyObject *const *arguments, Py_ssize_t placed,
                               PyObject *names, bool waits) {
    PyObject *values = PyList_New(0), *keywords = values ? PyDict_New() : NULL;
    for (Py_ssize_t i = 0; values && i < placed; i++)
        handle_append(&values, Py_NewRef(arguments[i]));
    for (Py_ssize_t i = 0; keywords && names && i < PyTuple_Size(names); i++)
        if (PyDict_SetItem(keywords, PyTuple_GetItem(names, i), arguments[placed + i]) < 0)
            Py_CLEAR(keywords);
    return PyObject_CallMethod(self, "_run", "NNO", values, keywords, waits ? Py_True : Py_False);
}

static PyObject *run(PyObject *self, PyObject *const *arguments, Py_ssize_t placed, PyObject *names,
                     bool waits) {
    const Launcher *launcher = (Launcher *)self;
    if (names || !launcher->program || (size_t)placed > launcher->parameter_count ||
        launcher->parameter_count > MOST_QUICK_ARGUMENTS || PyDict_Size(core.recordings))
        return run_in_python(self, arguments, placed, names, waits);
    if (!callbacks_allow_entry())
        return NULL;
    // Its arrays are too large to clear on each launch.
    Quick quick;
    quick.count = quick.written_count = quick.output_count = 0;
    quick.is_written = launcher->written;
    quick.is_omitted = 0;
    quick.has_buffers = false;
    quick.waits = waits;
    quick.stream = NULL;
    quick.library = quick.like = NULL;
    PyObject *result =
        gather(&quick, launcher, arguments, (size_t)placed) ? run_gathered(&quick, launcher) : NULL;
    let_go(&quick);
    return result || PyErr_Occurred() ? result
                                      : run_in_python(self, arguments, placed, names, waits);
}

static PyObject *launch(PyObject *self, PyObject *const *arguments, Py_ssize_t placed,
                        PyObject *names) {
    return run(self, arguments, placed, names, false);
}

static PyObject *call(PyObject *self, PyObject *const *arguments, Py_ssize_t placed,
                      PyObject *names) {
    return run(self, arguments, placed, names, true);
}

static void note_modes(Launcher *launcher, const ambi_declaration *declaration) {
    const bool is_host = ambi_declaration_get_kind(declaration) == AMBI_DECLARATION_HOST_FN;
    for (size_t i = 0; i < launcher->parameter_count && i < MOST_QUICK_ARGUMENTS; i++) {
        const ambi_mode mode = ambi_declaration_parameter_mode(declaration, i);
        const bool is_result =
            is_host && strcmp(ambi_declaration_parameter_name(declaration, i), "result") == 0;
        launcher->written |= (uint32_t)(mode >= AMBI_MODE_OUT) << i;
        launcher->outputs |= (uint32_t)(mode == AMBI_MODE_OUT && !is_result) << i;
    }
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
    note_modes(launcher, declaration);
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
    {"_call", (PyCFunction)(void (*)(void))call, METH_FASTCALL | METH_KEYWORDS, NULL},
    {"_prepare", entry_prepare_method, METH_VARARGS, NULL},
    {0},
};

static PyMemberDef members[] = {
    {"_is_complex", T_BOOL, offsetof(Launcher, is_complex), 0, NULL},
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
            {Py_tp_members, members},
            {0},
        },
};
