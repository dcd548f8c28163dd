// Ambi's own graphs.
#include "core.h"

static PyObject *begin_graph(PyObject *Py_UNUSED(module), PyObject *object) {
    const Handle *stream = handle_cast(object, HANDLE_STREAM);
    ambi_error *error = NULL;
    if (stream)
        WITHOUT_GIL(ambi_graph_begin(stream->raw, &error));
    return handle_none_or_raise(error);
}

static PyObject *end_graph(PyObject *Py_UNUSED(module), PyObject *object) {
    Handle *stream = handle_cast(object, HANDLE_STREAM);
    if (!stream)
        return NULL;
    ambi_graph *graph = NULL;
    ambi_error *error = NULL;
    WITHOUT_GIL(ambi_graph_end(stream->raw, &graph, &error));
    return handle_make(HANDLE_GRAPH, graph, stream, error);
}

static PyObject *launch_graph(PyObject *Py_UNUSED(module), PyObject *object) {
    const Handle *graph = handle_cast(object, HANDLE_GRAPH);
    ambi_error *error = NULL;
    if (graph)
        WITHOUT_GIL(ambi_graph_launch(graph->raw, &error));
    return handle_none_or_raise(error);
}

PyMethodDef graph_functions[] = {
    {"begin_graph", begin_graph, METH_O, NULL},
    {"end_graph", end_graph, METH_O, NULL},
    {"launch_graph", launch_graph, METH_O, NULL},
    {0},
};
