// What the files of the `hip` back end share. The rest of it is the `cuda` back end's code.
#ifndef AMBI_BACKENDS_HIP_ROCM_H
#define AMBI_BACKENDS_HIP_ROCM_H

#include "backends/cuda/driver.h"

extern const RtcKind hiprtc_kind;

// Each leaves the path empty if it finds nothing.
void rocm_find_runtime(char path[LIBRARY_PATH_BYTES]);
// Looks first beside the runtime, if `is_for_runtime`.
void rocm_find_hiprtc(bool is_for_runtime, char path[LIBRARY_PATH_BYTES]);

// The copy of comgr that this hiprtc has loaded, or NULL. It loads none.
void *rocm_loaded_comgr(const char *hiprtc);

#endif
