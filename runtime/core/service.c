// Small jobs that are done when they return.
#include "core/service.h"

#include "core/device.h"

// end_job follows, whatever this returns.
static bool begin_job(ambi_device *device, BackendError *cause) {
    Service *service = &device->service;
    pthread_mutex_lock(&service->lock);
    BackendQueue *made = NULL;
    if (!service->queue && device->backend->create_queue(device->driver, &made, cause))
        service->queue = made;
    return service->queue;
}

static bool end_job(ambi_device *device, bool is_queued, BackendError *cause) {
    const bool is_done = is_queued && device->backend->finish(device->service.queue, cause);
    pthread_mutex_unlock(&device->service.lock);
    return is_done;
}

bool service_read(ambi_device *device, void *to, BackendMemory *from, uint64_t bytes,
                  BackendError *cause) {
    const bool is_queued =
        begin_job(device, cause) &&
        device->backend->read(device->service.queue, to, from, 0, bytes, true, cause);
    return end_job(device, is_queued, cause);
}

bool service_write(ambi_device *device, BackendMemory *to, uint64_t offset, const void *from,
                   uint64_t bytes, BackendError *cause) {
    const bool is_queued =
        begin_job(device, cause) &&
        device->backend->write(device->service.queue, to, offset, from, bytes, false, cause);
    return end_job(device, is_queued, cause);
}

bool service_clear(ambi_device *device, BackendMemory *to, uint64_t bytes, BackendError *cause) {
    const bool is_queued = begin_job(device, cause) &&
                           queue_clear(device->backend, device->service.queue, to, bytes, cause);
    return end_job(device, is_queued, cause);
}
