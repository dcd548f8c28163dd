// Streams and events.
#include "backends/cuda/objects.h"

#include <stdlib.h>

typedef struct {
    CudaContext context;
    CUevent event;
} CudaEvent;

bool cuda_create_queue(BackendDevice *device, BackendQueue **queue, BackendError *error) {
    const CudaDevice *own = (CudaDevice *)device;
    CudaQueue *made = loader_allocate(sizeof *made, error);
    if (!made)
        return false;
    *made = (CudaQueue){.context = own->context, .is_owned = true};
    CUresult result;
    CUDA_CALL_IN(made->context, result, api->cuStreamCreate(&made->stream, CU_STREAM_NON_BLOCKING));
    if (result != CUDA_SUCCESS) {
        free(made);
        return cuda_fail(own->context.driver, result, "create a stream", error);
    }
    *queue = (BackendQueue *)made;
    return true;
}

bool cuda_wrap_queue(BackendDevice *device, void *native, BackendQueue **queue,
                     BackendError *error) {
    CUresult result = CUDA_SUCCESS;
    const CudaDevice *own = (CudaDevice *)device;
    CUcontext owner = own->context.handle;
    // CUDA does not list this among the questions that a captured stream may be asked.
    if (!cuda_capture_id((BackendQueue *)&(CudaQueue){.context = own->context, .stream = native}))
        CUDA_CALL_IN(own->context, result, api->cuStreamGetCtx(native, &owner));
    if (result != CUDA_SUCCESS)
        return cuda_fail(own->context.driver, result, "look up the stream", error);
    if (owner != own->context.handle)
        return backend_fail(error, BACKEND_REFUSED,
                            "the stream belongs to another %s than the device's",
                            device->native_context ? "CUDA context" : "GPU");
    CudaQueue *made = loader_allocate(sizeof *made, error);
    if (!made)
        return false;
    *made = (CudaQueue){.context = own->context, .stream = native};
    *queue = (BackendQueue *)made;
    return true;
}

void cuda_free_queue(BackendQueue *queue) {
    CudaQueue *own = (CudaQueue *)queue;
    if (own->is_owned)
        CUDA_FREE_IN(own->context, api->cuStreamDestroy(own->stream));
    free(own->staging);
    free(own);
}

void *cuda_native_queue(BackendQueue *queue) {
    return ((CudaQueue *)queue)->stream;
}

bool cuda_finish(BackendQueue *queue, BackendError *error) {
    CudaQueue *own = (CudaQueue *)queue;
    CUresult result;
    CUDA_CALL_IN(own->context, result, api->cuStreamSynchronize(own->stream));
    if (result == CUDA_SUCCESS)
        own->staged_bytes = 0;
    return cuda_check(own->context.driver, result, "finish the device's work", error);
}

static CUresult record_new_event(const CudaFunctions *api, CUstream stream, CUevent *event) {
    CUresult result = api->cuEventCreate(event, CU_EVENT_DEFAULT);
    if (result != CUDA_SUCCESS)
        return result;
    result = api->cuEventRecord(*event, stream);
    if (result != CUDA_SUCCESS)
        api->cuEventDestroy(*event);
    return result;
}

bool cuda_record_event(BackendQueue *queue, BackendEvent **event, BackendError *error) {
    const CudaQueue *own = (CudaQueue *)queue;
    CudaEvent *made = loader_allocate(sizeof *made, error);
    if (!made)
        return false;
    made->context = own->context;
    CUresult result;
    CUDA_CALL_IN(own->context, result, record_new_event(api, own->stream, &made->event));
    if (result != CUDA_SUCCESS) {
        free(made);
        return cuda_fail(own->context.driver, result, "record an event", error);
    }
    *event = (BackendEvent *)made;
    return true;
}

void cuda_free_event(BackendEvent *event) {
    CudaEvent *own = (CudaEvent *)event;
    CUDA_FREE_IN(own->context, api->cuEventDestroy(own->event));
    free(own);
}

bool cuda_query_event(BackendEvent *event, bool wait, bool *reached, BackendError *error) {
    const CudaEvent *own = (CudaEvent *)event;
    CUresult result;
    CUDA_CALL_IN(own->context, result,
                 wait ? api->cuEventSynchronize(own->event) : api->cuEventQuery(own->event));
    *reached = result == CUDA_SUCCESS;
    return result == CUDA_ERROR_NOT_READY ||
           cuda_check(own->context.driver, result, "reach an event", error);
}

bool cuda_queue_after(BackendQueue *queue, BackendEvent *event, BackendError *error) {
    const CudaQueue *own = (CudaQueue *)queue;
    CUresult result;
    CUDA_CALL_IN(own->context, result,
                 api->cuStreamWaitEvent(own->stream, ((CudaEvent *)event)->event, 0));
    return cuda_check(own->context.driver, result, "make a stream wait for an event", error);
}

bool cuda_elapsed(BackendEvent *start, BackendEvent *end, double *seconds, BackendError *error) {
    const CudaEvent *first = (CudaEvent *)start, *last = (CudaEvent *)end;
    CUresult result;
    float milliseconds = 0;
    CUDA_CALL_IN(first->context, result,
                 api->cuEventElapsedTime(&milliseconds, first->event, last->event));
    *seconds = milliseconds / 1e3;
    return cuda_check(first->context.driver, result, "time two events", error);
}
