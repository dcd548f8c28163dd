// An open device.
#include "core/device.h"

#include "core/batch.h"
#include "core/nvtx.h"
#include "core/recent.h"
#include "core/retire.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const size_t LOCKS[] = {
    offsetof(ambi_device, pool.lock),     offsetof(ambi_device, service.lock),
    offsetof(ambi_device, clearing_lock), offsetof(ambi_device, reports_lock),
    offsetof(ambi_device, streams_lock),  offsetof(ambi_device, settings_lock),
};

static pthread_mutex_t *lock_at(ambi_device *device, size_t index) {
    return (pthread_mutex_t *)((char *)device + LOCKS[index]);
}

static void *free_device(void *context) {
    ambi_device *device = context;
    capture_free_all(device);
    pool_trim(device);
    pool_tell_owners(&device->pool);
    batch_free_spares(device);
    if (device->service.queue)
        device->backend->free_queue(device->service.queue);
    device->backend->close(device->driver);
    ambi_tuning_release(device->tuning);
    text_free(&device->fallback);
    for (size_t i = 0; i < COUNT_OF(LOCKS); i++)
        pthread_mutex_destroy(lock_at(device, i));
    free(device);
    return NULL;
}

// With no handle left, no later call can do the freeing.
void device_drop_graph(ambi_device *device) {
    OsThread thread;
    if (atomic_fetch_sub(&device->keepers, 1) == 1 &&
        !os_start_thread(&thread, 0, free_device, device))
        os_detach_thread(thread);
}

static void deliver_last_prints(ambi_device *device) {
    DEFAULT_FLOATS(floats);
    ambi_error_release(capture_report(device, &floats));
}

static void destroy_device(Counted *self) {
    ambi_device *device = (ambi_device *)self;
    stream_close(device->default_stream);
    deliver_last_prints(device);
    recent_forget(device);
    pool_trim(device);
    pool_tell_owners(&device->pool);
    if (atomic_fetch_sub(&device->keepers, 1) == 1)
        free_device(device);
}

static bool is_log_wanted(void) {
    const char *setting = getenv("AMBI_LOG");
    return setting && *setting && strcmp(setting, "0") != 0 && strcmp(setting, "off") != 0;
}

// Takes over the driver's device, even on failure.
static ambi_status adopt_device(BackendDevice *driver, ambi_device **result, ambi_error **error) {
    ambi_device *device = counted_create(sizeof *device, destroy_device);
    if (!device) {
        driver->backend->close(driver);
        return api_fail_memory(error);
    }
    device->backend = driver->backend;
    device->driver = driver;
    device->generation = fork_generation();
    device->logs = is_log_wanted();
    nvtx_attach();
    discovery_describe(&device->info, driver->backend, &driver->description);
    atomic_init(&device->keepers, 1);
    for (size_t i = 0; i < COUNT_OF(LOCKS); i++)
        pthread_mutex_init(lock_at(device, i), NULL);
    const ambi_status status = stream_open(device, NULL, &device->default_stream, error);
    if (status != AMBI_OK) {
        counted_release(device);
        return status;
    }
    device_log(device, "opened %s", device->info.description.name);
    *result = device;
    return AMBI_OK;
}

ambi_status ambi_device_open(const char *name, ambi_device **device, ambi_error **error) {
    if (!device)
        return fail_null(error, "the place for the device");
    *device = NULL;
    DEFAULT_FLOATS(floats);
    BackendDevice *driver = NULL;
    Text fallback = {0};
    ambi_status status = discovery_open(name, &driver, &fallback, error);
    if (status == AMBI_OK)
        status = adopt_device(driver, device, error);
    if (!*device) {
        text_free(&fallback);
        return status;
    }
    (*device)->fallback = fallback;
    discovery_note_options(&(*device)->info, name);
    return AMBI_OK;
}

static ambi_status wrap_context(const Backend *backend, void *context, intptr_t id,
                                ambi_device **device, ambi_error **error) {
    if (!device)
        return fail_null(error, "the place for the device");
    *device = NULL;
    if (!context)
        return fail_null(error, "the context");
    DEFAULT_FLOATS(floats);
    fork_watch();
    TRY(fork_check_drivers(error));
    BackendDevice *driver = NULL;
    BackendError cause = {0};
    if (!backend->wrap_device(context, id, &driver, &cause))
        return fail_backend(error, &cause);
    fork_note_driver_started();
    return adopt_device(driver, device, error);
}

ambi_status ambi_device_wrap_cuda(void *context, ambi_device **device, ambi_error **error) {
    return wrap_context(&cuda_backend, context, 0, device, error);
}

ambi_status ambi_device_wrap_opencl(void *context, void *device_id, ambi_device **device,
                                    ambi_error **error) {
    return wrap_context(&opencl_backend, context, (intptr_t)device_id, device, error);
}

ambi_device *ambi_device_retain(ambi_device *device) {
    return counted_retain(device);
}

void device_release_child(const ambi_device *device, void *handle) {
    if (device->generation == fork_generation())
        counted_release(handle);
}

void device_forget_child(ambi_device *device) {
    pool_tell_owners(&device->pool);
    counted_release(device);
}

void ambi_device_release(ambi_device *device) {
    if (device)
        device_release_child(device, device);
}

const ambi_device_info *ambi_device_get_info(const ambi_device *device) {
    return device ? &device->info : NULL;
}

const char *ambi_device_fallback_reason(const ambi_device *device) {
    return device ? device->fallback.data : NULL;
}

ambi_stream *ambi_device_stream(ambi_device *device) {
    return device ? device->default_stream : NULL;
}

void *ambi_device_native_context(const ambi_device *device) {
    return device ? device->driver->native_context : NULL;
}

intptr_t ambi_device_native_id(const ambi_device *device) {
    return device ? device->driver->native_id : 0;
}

int64_t ambi_device_counter(const ambi_device *device, ambi_counter counter) {
    return device && (unsigned)counter < COUNTER_COUNT ? atomic_load(&device->counters[counter])
                                                       : 0;
}

void ambi_device_trim(ambi_device *device) {
    if (device_check(device, NULL) != AMBI_OK)
        return;
    recent_forget(device);
    retire_on_all_streams(device, NULL, true);
    pool_trim(device);
    pool_tell_owners(&device->pool);
}

void ambi_device_set_print(ambi_device *device, ambi_print_callback *callback, void *context) {
    if (device_check(device, NULL) != AMBI_OK)
        return;
    pthread_mutex_lock(&device->settings_lock);
    device->print = callback;
    device->print_context = context;
    pthread_mutex_unlock(&device->settings_lock);
}

void device_print(ambi_device *device, CallersFloats *floats, const char *text, size_t length) {
    if (!length)
        return;
    pthread_mutex_lock(&device->settings_lock);
    ambi_print_callback *print = device->print;
    void *context = device->print_context;
    pthread_mutex_unlock(&device->settings_lock);
    if (print) {
        floats_leave(floats);
        print(context, text, length);
        floats_enter(floats);
        return;
    }
    (void)fwrite(text, 1, length, stdout);
    (void)fflush(stdout);
}

void device_log(const ambi_device *device, const char *format, ...) {
    if (!device->logs)
        return;
    Text line = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&line, format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "ambi: %s: %s\n", device->info.id, text_string(&line));
    text_free(&line);
}
