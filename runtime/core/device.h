// An open device.
//
// Public handles count their device. What the device itself keeps (blocks, plans, recordings, and
// its default stream) does not, so there is no cycle; the last release drains and frees all that,
// but for what a graph from a caller's capture still needs.
#ifndef AMBI_CORE_DEVICE_H
#define AMBI_CORE_DEVICE_H

#include "core/capture.h"
#include "core/discovery.h"
#include "core/failure.h"
#include "core/fork.h"
#include "core/service.h"
#include "core/stream.h"

enum { COUNTER_COUNT = AMBI_COUNT_DOWNLOADED + 1 };

typedef struct Plan Plan;

struct ambi_device {
    Counted counted;
    const Backend *backend;
    BackendDevice *driver;
    ambi_device_info info;
    Text fallback;
    unsigned generation; // of the process that opened it
    bool logs;
    _Atomic int64_t counters[COUNTER_COUNT];
    _Atomic uint64_t last_epoch;
    _Atomic uint32_t last_tag;
    Pool pool;
    Service service;
    ambi_stream *default_stream;
    _Atomic size_t keepers; // one for all the handles, and one for each Capture whose graph lives

    // Both are taken after a stream's lock, and only the service's is taken under them.
    pthread_mutex_t clearing_lock, reports_lock;
    Captures captures;
    Batch *spare_batches;

    // Taken after a stream's lock; under it, other streams' locks are only tried.
    pthread_mutex_t streams_lock;
    ambi_stream *streams;

    pthread_mutex_t settings_lock; // for the rest; nothing is taken under it
    ambi_print_callback *print;
    void *print_context;
    ambi_interrupt_callback *_Atomic interrupt; // may be compared with NULL without the lock
    void *interrupt_context;
    ambi_tuning *tuning; // a copy that never changes
    Plan *recent_plans;  // of ambi_call, the latest first
};

// Refuses NULL, and a device from before a fork.
static inline ambi_status device_check(const ambi_device *device, ambi_error **error) {
    if (!device)
        return fail_null(error, "the device");
    return device->generation == fork_generation() ? AMBI_OK : fork_refuse(error);
}

static inline void device_count(ambi_device *device, ambi_counter counter, int64_t change) {
    atomic_fetch_add_explicit(&device->counters[counter], change, memory_order_relaxed);
}

static inline uint64_t device_new_epoch(ambi_device *device) {
    return atomic_fetch_add_explicit(&device->last_epoch, 1, memory_order_relaxed) + 1;
}

// Releases a handle that belongs to the device, unless that was before a fork.
void device_release_child(const ambi_device *device, void *handle);
// A dying handle gives back its reference to the device.
void device_forget_child(ambi_device *device);

// One of the keepers goes. It calls no driver on this thread.
void device_drop_graph(ambi_device *device);

// `floats` are those of the caller, which its callback gets back.
void device_print(ambi_device *device, CallersFloats *floats, const char *text, size_t length);
// A line on standard error, under AMBI_LOG.
void device_log(const ambi_device *device, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
