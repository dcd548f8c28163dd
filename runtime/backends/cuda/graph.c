// Graphs: Ambi's own, and those that a caller captures.
#include "backends/cuda/objects.h"

#include <stdlib.h>

typedef struct {
    CudaContext context;
    CUgraphExec executable;
} CudaGraph;

// The stricter modes would make the capture fail when other code in the process allocates.
bool cuda_begin_capture(BackendQueue *queue, BackendError *error) {
    const CudaQueue *own = (CudaQueue *)queue;
    CUresult result;
    CUDA_CALL_IN(own->context, result,
                 api->cuStreamBeginCapture(own->stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    return cuda_check(own->context.driver, result, "start recording a graph", error);
}

static CUresult instantiate_capture(const CudaFunctions *api, CUstream stream,
                                    CUgraphExec *executable) {
    CUgraph graph = NULL;
    CUresult result = api->cuStreamEndCapture(stream, &graph);
    if (result == CUDA_SUCCESS)
        result = api->cuGraphInstantiateWithFlags(executable, graph, 0);
    if (graph)
        api->cuGraphDestroy(graph);
    return result;
}

bool cuda_end_capture(BackendQueue *queue, BackendGraph **graph, BackendError *error) {
    const CudaQueue *own = (CudaQueue *)queue;
    CUresult result;
    CUgraphExec executable = NULL;
    CUDA_CALL_IN(own->context, result, instantiate_capture(api, own->stream, &executable));
    if (result != CUDA_SUCCESS)
        return cuda_fail(own->context.driver, result, "finish recording a graph", error);
    CudaGraph *made = loader_allocate(sizeof *made, error);
    if (!made) {
        CUDA_FREE_IN(own->context, api->cuGraphExecDestroy(executable));
        return false;
    }
    *made = (CudaGraph){own->context, executable};
    *graph = (BackendGraph *)made;
    return true;
}

bool cuda_launch_graph(BackendQueue *queue, BackendGraph *graph, BackendError *error) {
    const CudaQueue *own = (CudaQueue *)queue;
    CUresult result;
    CUDA_CALL_IN(own->context, result,
                 api->cuGraphLaunch(((CudaGraph *)graph)->executable, own->stream));
    return cuda_check(own->context.driver, result, "launch a graph", error);
}

void cuda_free_graph(BackendGraph *graph) {
    CudaGraph *own = (CudaGraph *)graph;
    CUDA_FREE_IN(own->context, api->cuGraphExecDestroy(own->executable));
    free(own);
}

static CUresult ask_about_capture(const CudaFunctions *api, CUstream stream, uint64_t *id,
                                  CUgraph *graph) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    CUresult result = api->cuStreamIsCapturing(stream, &status);
    if (result == CUDA_SUCCESS && status == CU_STREAM_CAPTURE_STATUS_ACTIVE)
        result = api->cuStreamGetCaptureInfo_v2(stream, &status, id, graph, NULL, NULL);
    if (result != CUDA_SUCCESS || status == CU_STREAM_CAPTURE_STATUS_NONE)
        return result;
    ++*id; // CUDA does not say that none is 0
    return status == CU_STREAM_CAPTURE_STATUS_ACTIVE ? CUDA_SUCCESS
                                                     : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

// Any other failure is left for the queue's next use to report.
uint64_t cuda_capture_id(BackendQueue *queue) {
    const CudaQueue *own = (CudaQueue *)queue;
    // Every launch asks, so the context is entered only if it must be. Stream 0, and 1 and 2, which
    // are CU_STREAM_LEGACY and CU_STREAM_PER_THREAD, belong to whichever is current.
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
    if ((uintptr_t)own->stream > 2 &&
        own->context.driver->api.cuStreamIsCapturing(own->stream, &status) == CUDA_SUCCESS &&
        status == CU_STREAM_CAPTURE_STATUS_NONE)
        return 0;
    CUresult result;
    uint64_t id = 0;
    CUDA_QUICK_CALL_IN(own->context, result, ask_about_capture(api, own->stream, &id, NULL));
    if (result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
        result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT)
        return CAPTURE_BARS_QUEUE;
    return result == CUDA_SUCCESS ? id : 0;
}

static CUresult give_to_graph(const CudaFunctions *api, CUstream stream,
                              void (*gone)(void *context), void *context, CUuserObject *object) {
    uint64_t id = 0;
    CUgraph graph = NULL;
    CUresult result = ask_about_capture(api, stream, &id, &graph);
    if (result == CUDA_SUCCESS)
        result =
            api->cuUserObjectCreate(object, context, gone, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    if (result != CUDA_SUCCESS) {
        *object = NULL;
        return result;
    }
    result = api->cuGraphRetainUserObject(graph, *object, 1, CU_GRAPH_USER_OBJECT_MOVE);
    if (result != CUDA_SUCCESS)
        api->cuUserObjectRelease(*object, 1);
    return result;
}

bool cuda_tie_to_capture(BackendQueue *queue, void (*gone)(void *context), void *context,
                         BackendError *error) {
    const CudaQueue *own = (CudaQueue *)queue;
    CUresult result;
    CUuserObject object = NULL;
    CUDA_CALL_IN(own->context, result, give_to_graph(api, own->stream, gone, context, &object));
    if (!object)
        gone(context);
    return cuda_check(own->context.driver, result, "tie memory to the graph that is being captured",
                      error);
}
