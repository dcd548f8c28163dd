// Small jobs that are done when they return. They go to a queue of the device's own, so they do not
// wait behind a stream's work, and no graph captures them.
#ifndef AMBI_CORE_SERVICE_H
#define AMBI_CORE_SERVICE_H

#include "ambi.h"
#include "backends/backend.h"
#include "os/threads.h"

typedef struct {
    pthread_mutex_t lock; // taken last
    BackendQueue *queue;  // once it has been needed
} Service;

bool service_read(ambi_device *device, void *to, BackendMemory *from, uint64_t bytes,
                  BackendError *cause);
bool service_write(ambi_device *device, BackendMemory *to, uint64_t offset, const void *from,
                   uint64_t bytes, BackendError *cause);
bool service_clear(ambi_device *device, BackendMemory *to, uint64_t bytes, BackendError *cause);

// Only queues the clearing, on any queue.
static inline bool queue_clear(const Backend *backend, BackendQueue *queue, BackendMemory *to,
                               uint64_t bytes, BackendError *cause) {
    const uint32_t zero = 0;
    return backend->fill(queue, to, 0, &zero, bytes % sizeof zero ? 1 : sizeof zero, bytes, cause);
}

#endif
