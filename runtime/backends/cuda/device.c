// Lists and opens a driver's devices.
#include "backends/cuda/objects.h"

#include <stdio.h>
#include <stdlib.h>

int cuda_device_attribute(const CudaDriver *driver, CUdevice id, CUdevice_attribute attribute) {
    int value = 0;
    return driver->api.cuDeviceGetAttribute(&value, attribute, id) == CUDA_SUCCESS ? value : 0;
}

static bool describe_gpu(const CudaDriver *driver, uint32_t index, CUdevice id,
                         DeviceDescription *description, BackendError *error) {
    *description = (DeviceDescription){.index = index, .is_gpu = true};
    snprintf(description->platform, sizeof description->platform, "%s", driver->name);
    size_t bytes = 0;
    if (!cuda_check(driver,
                    driver->api.cuDeviceGetName(description->name, DESCRIPTION_TEXT - 1, id),
                    "ask a GPU for its name", error) ||
        !cuda_check(driver, driver->api.cuDeviceTotalMem(&bytes, id),
                    "ask a GPU for its memory's size", error))
        return false;
    description->memory_bytes = description->max_allocation = bytes;
    description->compute_units =
        (uint32_t)cuda_device_attribute(driver, id, driver->compute_units_attribute);
    return driver->describe(id, description, error);
}

bool cuda_count_gpus(CudaDriver *driver, uint32_t *count, BackendError *error) {
    int found = 0;
    if (!cuda_load_driver(driver, error) ||
        !cuda_check(driver, driver->api.cuDeviceGetCount(&found), "count the GPUs", error))
        return false;
    *count = (uint32_t)found;
    return found > 0 || backend_fail(error, BACKEND_UNAVAILABLE, "the %s driver lists no GPU; %s",
                                     driver->name, driver->if_no_gpu);
}

static bool find_gpu(const CudaDriver *driver, uint32_t index, CUdevice *id,
                     DeviceDescription *description, BackendError *error) {
    return cuda_check(driver, driver->api.cuDeviceGet(id, (int)index), "reach a GPU", error) &&
           describe_gpu(driver, index, *id, description, error);
}

// A GPU that cannot be used keeps its number, and does not hide the others.
bool cuda_enumerate(CudaDriver *driver, DeviceVisitor *visit, void *context, BackendError *error) {
    uint32_t count = 0, usable = 0;
    if (!cuda_count_gpus(driver, &count, error))
        return false;
    BackendError last = {0};
    for (uint32_t index = 0; index < count; index++) {
        CUdevice id;
        DeviceDescription description;
        backend_error_free(&last);
        if (!find_gpu(driver, index, &id, &description, &last))
            continue;
        visit(&description, context);
        usable++;
    }
    if (!usable)
        backend_fail(error, BACKEND_UNAVAILABLE, "%s", text_string(&last.message));
    backend_error_free(&last);
    return usable > 0;
}

CudaDevice *cuda_new_device(const CudaDriver *driver, uint32_t index, BackendError *error) {
    CUdevice id;
    DeviceDescription description;
    CudaDevice *gpu = find_gpu(driver, index, &id, &description, error)
                          ? loader_allocate(sizeof *gpu, error)
                          : NULL;
    if (!gpu)
        return NULL;
    gpu->base =
        (BackendDevice){.backend = driver->backend, .description = description, .native_id = id};
    gpu->context.driver = driver;
    gpu->maps_host_memory =
        driver->api.cuMemHostGetDevicePointer &&
        cuda_device_attribute(driver, id, CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY);
    gpu->block_shared_bytes =
        (uint32_t)cuda_device_attribute(driver, id, driver->shared_bytes_attribute);
    gpu->rtc.kind = driver->compiler;
    pthread_mutex_init(&gpu->rtc_lock, NULL);
    return gpu;
}

void cuda_close(BackendDevice *device) {
    CudaDevice *gpu = (CudaDevice *)device;
    if (gpu->is_opened && gpu->context.driver->close)
        gpu->context.driver->close(device);
    pthread_mutex_destroy(&gpu->rtc_lock);
    free(gpu);
}

bool cuda_open(CudaDriver *driver, uint32_t index, BackendDevice **device, BackendError *error) {
    uint32_t count = 0;
    if (!cuda_count_gpus(driver, &count, error))
        return false;
    if (index >= count)
        return backend_fail(error, BACKEND_UNAVAILABLE, "there is no %s:%u; the last is %s:%u",
                            driver->backend->name, index, driver->backend->name, count - 1);
    CudaDevice *gpu = cuda_new_device(driver, index, error);
    if (!gpu)
        return false;
    if (!cuda_check(driver, driver->open(&gpu->base, &gpu->context.handle), "open the GPU",
                    error)) {
        cuda_close(&gpu->base);
        return false;
    }
    gpu->is_opened = true;
    *device = &gpu->base;
    return true;
}
