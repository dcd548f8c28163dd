// Buffers, views of them and of the host's memory, and copies between views.
#include "core.h"

static bool read_shape(PyObject *shape, ambi_arg *arg, uint64_t *bytes) {
    const Py_ssize_t rank = PyTuple_Size(shape);
    bool is_sound = rank <= AMBI_MAX_AXES;
    *bytes = arg->element_size;
    for (arg->rank = 0; is_sound && arg->rank < rank; arg->rank++) {
        const int64_t length = PyLong_AsLongLong(PyTuple_GetItem(shape, arg->rank));
        arg->shape[arg->rank] = length;
        is_sound = length >= 0 && !__builtin_mul_overflow(*bytes, (uint64_t)length, bytes);
    }
    if (!is_sound)
        PyErr_Format(PyExc_ValueError, "no array of Ambi's can have the shape %R", shape);
    return is_sound;
}

static bool read_strides(PyObject *tuple, uint32_t rank, int64_t *strides) {
    for (uint32_t axis = 0; axis < rank && !PyErr_Occurred(); axis++) {
        PyObject *stride = PyTuple_GetItem(tuple, axis);
        strides[axis] = stride ? PyLong_AsLongLong(stride) : 0;
    }
    return !PyErr_Occurred();
}

void memory_set_strides(ambi_arg *arg, const int64_t *strides) {
    uint64_t bytes = arg->element_size;
    bool is_contiguous = true;
    for (uint32_t axis = arg->rank; axis-- > 0; bytes *= (uint64_t)arg->shape[axis])
        is_contiguous &= arg->shape[axis] == 1 || (uint64_t)strides[axis] == bytes;
    arg->strides = is_contiguous || !bytes ? NULL : strides;
}

static int initialize_view(PyObject *self, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
    View *view = (View *)self;
    PyObject *source = NULL, *shape = NULL, *strides = NULL, *tensor = Py_None;
    unsigned long long offset = 0, element_size = 0;
    uint64_t bytes = 0;
    int is_plain = 0;
    ambi_arg arg = {.kind = AMBI_ARG_HOST};
    if (view->arg.kind) {
        PyErr_SetString(PyExc_TypeError, "an array's layout cannot be changed");
        return -1;
    }
    if (!PyArg_ParseTuple(arguments, "OIKpO!O!KI|O", &source, &arg.type, &element_size, &is_plain,
                          &PyTuple_Type, &shape, &PyTuple_Type, &strides, &offset, &arg.flags,
                          &tensor))
        return -1;
    arg.element_size = element_size;
    if (!read_shape(shape, &arg, &bytes) || !read_strides(strides, arg.rank, view->strides))
        return -1;
    memory_set_strides(&arg, view->strides);
    if (Py_TYPE(source) == core.handle_type) {
        const Handle *buffer = handle_cast(source, HANDLE_BUFFER);
        if (!buffer)
            return -1;
        arg.kind = AMBI_ARG_BUFFER;
        arg.buffer = buffer->raw;
        arg.offset = offset;
    }
    view->source = Py_NewRef(source);
    view->tensor = tensor == Py_None ? NULL : Py_NewRef(tensor);
    view->arg = arg;
    view->bytes = bytes;
    view->is_plain = is_plain;
    return 0;
}

static void destroy_view(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    Py_CLEAR(((View *)self)->source);
    Py_CLEAR(((View *)self)->tensor);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
}

static PyObject *close_view(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    Py_CLEAR(((View *)self)->source);
    Py_CLEAR(((View *)self)->tensor);
    Py_RETURN_NONE;
}

static PyObject *get_source(PyObject *self, void *Py_UNUSED(closure)) {
    PyObject *source = ((View *)self)->source;
    return Py_NewRef(source ? source : Py_None);
}

static PyObject *get_tensor(PyObject *self, void *Py_UNUSED(closure)) {
    PyObject *tensor = ((View *)self)->tensor;
    return Py_NewRef(tensor ? tensor : Py_None);
}

static PyObject *get_is_contiguous(PyObject *self, void *Py_UNUSED(closure)) {
    return PyBool_FromLong(!((View *)self)->arg.strides);
}

PyType_Spec memory_view_spec = {
    .name = "ambi._core.View",
    .basicsize = sizeof(View),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .slots =
        (PyType_Slot[]){
            {Py_tp_new, PyType_GenericNew},
            {Py_tp_init, initialize_view},
            {Py_tp_dealloc, destroy_view},
            {Py_tp_methods, (PyMethodDef[]){{"_close", close_view, METH_NOARGS, NULL}, {0}}},
            {Py_tp_getset, (PyGetSetDef[]){{.name = "_source", .get = get_source},
                                           {.name = "_tensor", .get = get_tensor},
                                           {.name = "_is_contiguous", .get = get_is_contiguous},
                                           {0}}},
            {0},
        },
};

bool memory_pin(const View *view, ambi_arg *arg, Pin *pin) {
    pin->buffer = NULL;
    pin->host.obj = NULL;
    if (!view->source) {
        PyErr_SetString(PyExc_ValueError, "the array is closed");
        return false;
    }
    *arg = view->arg;
    if (arg->kind == AMBI_ARG_BUFFER) {
        pin->buffer = (Handle *)Py_NewRef(view->source);
        return true;
    }
    if (PyObject_GetBuffer(view->source, &pin->host, arg->strides ? PyBUF_STRIDES : PyBUF_SIMPLE) <
        0)
        return false;
    arg->data = pin->host.buf;
    arg->flags |= pin->host.readonly ? AMBI_READ_ONLY : 0;
    if ((uint64_t)pin->host.len == view->bytes)
        return true;
    PyErr_SetString(PyExc_ValueError, "the array changed its size during the call");
    return false;
}

void memory_unpin(Pin *pin) {
    Py_CLEAR(pin->buffer);
    if (pin->host.obj)
        PyBuffer_Release(&pin->host);
}

static void follow(ambi_stream *later, ambi_stream *earlier, ambi_error **error) {
    ambi_event *event = NULL;
    if (ambi_event_record(earlier, &event, error) == AMBI_OK)
        (void)ambi_stream_after(later, event, error);
    ambi_event_release(event);
}

// A buffer of another device is left for Ambi to refuse. A graph's are put in order at each replay,
// and pinned memory is its user's to order, so that its parts can be copied side by side.
bool memory_order(Handle *buffer, Handle *stream) {
    if (stream->recorded && stream->recorded != Py_None)
        return PySet_Add(stream->recorded, (PyObject *)buffer) == 0;
    if (buffer->parent == stream || buffer->parent->parent != stream->parent ||
        ambi_buffer_host(buffer->raw))
        return true;
    Handle *earlier = (Handle *)Py_NewRef((PyObject *)buffer->parent);
    ambi_error *error = NULL;
    WITHOUT_GIL(follow(stream->raw, earlier->raw, &error));
    Py_DECREF(earlier);
    if (error)
        return handle_raise(error) != NULL;
    earlier = buffer->parent;
    buffer->parent = (Handle *)Py_NewRef((PyObject *)stream);
    Py_DECREF(earlier);
    return true;
}

typedef ambi_status Allocator(ambi_device *device, uint64_t size, ambi_buffer **buffer,
                              ambi_error **error);

static PyObject *allocate(Allocator *allocator, PyObject *arguments) {
    Handle *stream = NULL;
    long long size = 0;
    if (!PyArg_ParseTuple(arguments, "O&L", handle_as_stream, &stream, &size))
        return NULL;
    ambi_buffer *buffer = NULL;
    ambi_error *error = NULL;
    WITHOUT_GIL(allocator(stream->parent->raw, (uint64_t)size, &buffer, &error));
    return handle_make(HANDLE_BUFFER, buffer, stream, error);
}

static PyObject *create_buffer(PyObject *Py_UNUSED(module), PyObject *arguments) {
    return allocate(ambi_buffer_create, arguments);
}

// Gives the buffer and its address.
static PyObject *create_pinned(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Handle *buffer = (Handle *)allocate(ambi_buffer_create_pinned, arguments);
    return buffer ? Py_BuildValue("NN", buffer, PyLong_FromVoidPtr(ambi_buffer_host(buffer->raw)))
                  : NULL;
}

static PyObject *order(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Handle *buffer = NULL, *stream = NULL;
    const bool is_ordered =
        PyArg_ParseTuple(arguments, "O&O&", handle_as_buffer, &buffer, handle_as_stream, &stream) &&
        memory_order(buffer, stream);
    return is_ordered ? Py_NewRef(Py_None) : NULL;
}

static void let_go(void *owner) {
    if (!Py_IsInitialized())
        return;
    const PyGILState_STATE gil = PyGILState_Ensure();
    Py_DECREF(owner);
    PyGILState_Release(gil);
}

static PyObject *wrap_buffer(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Handle *stream = NULL;
    unsigned long long address = 0, size = 0;
    PyObject *owner = NULL;
    if (!PyArg_ParseTuple(arguments, "O&KKO", handle_as_stream, &stream, &address, &size, &owner))
        return NULL;
    ambi_buffer *buffer = NULL;
    ambi_error *error = NULL;
    WITHOUT_GIL(ambi_buffer_wrap(stream->parent->raw, (void *)(uintptr_t)address, size, let_go,
                                 owner, &buffer, &error));
    if (buffer)
        Py_INCREF(owner);
    return handle_make(HANDLE_BUFFER, buffer, stream, error);
}

// For memory whose allocator follows the stream's order, so that nothing need keep it alive.
static PyObject *wrap_in_order(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Handle *stream = NULL;
    unsigned long long address = 0, size = 0;
    if (!PyArg_ParseTuple(arguments, "O&KK", handle_as_stream, &stream, &address, &size))
        return NULL;
    const Foreign range = {.address = (void *)(uintptr_t)address, .bytes = size};
    ambi_buffer *buffer = size ? foreign_wrap(stream->parent, &range) : NULL;
    return buffer ? handle_make(HANDLE_BUFFER, buffer, stream, NULL) : Py_NewRef(Py_None);
}

// From now on the buffer's work goes to the borrower's stream, and its release waits for that.
static PyObject *lend(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Handle *buffer = NULL, *stream = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O&", handle_as_buffer, &buffer, handle_as_stream,
                          &stream) ||
        !memory_order(buffer, stream))
        return NULL;
    PyObject *former = buffer->kept;
    buffer->kept = Py_NewRef((PyObject *)stream);
    Py_XDECREF(former);
    Py_RETURN_NONE;
}

static ambi_status move(const ambi_arg *to, const ambi_arg *from, uint64_t bytes,
                        ambi_stream *stream, ambi_error **error) {
    if (!to->buffer)
        return ambi_buffer_read(from->buffer, from->offset, to->data, bytes, stream, error);
    if (!from->buffer)
        return ambi_buffer_write(to->buffer, to->offset, from->data, bytes, stream, error);
    return ambi_buffer_copy(to->buffer, to->offset, from->buffer, from->offset, bytes, stream,
                            error);
}

static PyObject *copy_pinned(const ambi_arg args[2], const Pin pins[2], uint64_t bytes,
                             Handle *stream) {
    for (int side = 0; side < 2; side++)
        if (pins[side].buffer && !memory_order(pins[side].buffer, stream))
            return NULL;
    ambi_error *error = NULL;
    WITHOUT_GIL(move(&args[0], &args[1], bytes, stream->raw, &error));
    return handle_none_or_raise(error);
}

static PyObject *copy(PyObject *Py_UNUSED(module), PyObject *arguments) {
    View *to = NULL, *from = NULL;
    Handle *stream = NULL;
    if (!PyArg_ParseTuple(arguments, "O!O!O&", core.view_type, &to, core.view_type, &from,
                          handle_as_stream, &stream))
        return NULL;
    if (to->bytes != from->bytes || to->arg.strides || from->arg.strides)
        return PyErr_Format(PyExc_ValueError, "the arrays are not contiguous and of one size");
    ambi_arg args[2];
    Pin pins[2] = {0};
    PyObject *result = memory_pin(to, &args[0], &pins[0]) && memory_pin(from, &args[1], &pins[1])
                           ? copy_pinned(args, pins, to->bytes, stream)
                           : NULL;
    memory_unpin(&pins[0]);
    memory_unpin(&pins[1]);
    return result;
}

static PyObject *fill(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Handle *buffer = NULL, *stream = NULL;
    unsigned long long offset = 0, count = 0;
    const char *pattern = NULL;
    Py_ssize_t size = 0;
    if (!PyArg_ParseTuple(arguments, "O&Ky#KO&", handle_as_buffer, &buffer, &offset, &pattern,
                          &size, &count, handle_as_stream, &stream) ||
        !memory_order(buffer, stream))
        return NULL;
    ambi_error *error = NULL;
    WITHOUT_GIL(
        ambi_buffer_fill(buffer->raw, offset, pattern, (size_t)size, count, stream->raw, &error));
    return handle_none_or_raise(error);
}

PyMethodDef memory_functions[] = {
    {"create_buffer", create_buffer, METH_VARARGS, NULL},
    {"create_pinned", create_pinned, METH_VARARGS, NULL},
    {"order", order, METH_VARARGS, NULL},
    {"wrap_buffer", wrap_buffer, METH_VARARGS, NULL},
    {"wrap_in_order", wrap_in_order, METH_VARARGS, NULL},
    {"lend", lend, METH_VARARGS, NULL},
    {"copy", copy, METH_VARARGS, NULL},
    {"fill", fill, METH_VARARGS, NULL},
    {0},
};
