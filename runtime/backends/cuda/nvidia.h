// What the files for NVIDIA's own driver and compiler share.
#ifndef AMBI_BACKENDS_CUDA_NVIDIA_H
#define AMBI_BACKENDS_CUDA_NVIDIA_H

#include "backends/cuda/driver.h"

extern CudaDriver nvidia_driver;
extern const RtcKind nvrtc_kind;

// Takes the newest whose major version suits the driver and the GPU; failing that, a newer one.
void nvrtc_find(Rtc *nvrtc, const Target *target, int driver_version);

#endif
