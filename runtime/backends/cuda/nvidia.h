// What the files for NVIDIA's own driver and compiler share.
#ifndef AMBI_BACKENDS_CUDA_NVIDIA_H
#define AMBI_BACKENDS_CUDA_NVIDIA_H

#include "backends/cuda/driver.h"

extern CudaDriver nvidia_driver;
extern const RtcKind nvrtc_kind;

// Takes the newest whose major version suits the driver and the GPU; failing that, a newer one.
void nvrtc_find(Rtc *nvrtc, const Target *target, int driver_version);

// tensor_map.c
void cuda_bind_tensor_maps(void *library);
bool cuda_make_tensor_map(BackendDevice *device, const TensorMapRequest *request, void *map);

#endif
