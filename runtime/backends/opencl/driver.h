// OpenCL's loader of drivers, opened when first needed, and its errors.
#ifndef AMBI_BACKENDS_OPENCL_DRIVER_H
#define AMBI_BACKENDS_OPENCL_DRIVER_H

#include "backends/loader.h"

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

// Drivers built on LLVM take over the process's signals when they start and when they first build,
// but not again. Whatever is done to the handlers between these two is undone. They take a lock,
// lest one thread save what another is about to undo.
void opencl_save_signals(void);
void opencl_restore_signals(void);

#endif
