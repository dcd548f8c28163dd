// OpenCL's loader of drivers, opened when first needed, and its errors.
#ifndef AMBI_BACKENDS_OPENCL_DRIVER_H
#define AMBI_BACKENDS_OPENCL_DRIVER_H

#include "backends/loader.h"
#include "os/threads.h"

#include "backends/declare.inc"

#include "backends/opencl/driver.def"

typedef struct {
#include "backends/members.inc"

#include "backends/opencl/driver.def"
} OpenclFunctions;

// Set once opencl_load_driver has succeeded.
extern OpenclFunctions opencl_api;

bool opencl_load_driver(BackendError *error);

// Fills in `error` with "cannot ACTION" and the driver's reason, and returns false.
bool opencl_fail(cl_int result, const char *action, BackendError *error);

static inline bool opencl_check(cl_int result, const char *action, BackendError *error) {
    return result == CL_SUCCESS || opencl_fail(result, action, error);
}

#endif
