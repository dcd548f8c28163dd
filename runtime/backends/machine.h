// What the host gives this process, for the devices that compute on it.
#ifndef AMBI_BACKENDS_MACHINE_H
#define AMBI_BACKENDS_MACHINE_H

#include "backends/backend.h"
#include "os/memory.h"

// Linux grants memory that it does not have, and kills a process when that is used. So this writes
// to each page of a new allocation now, for as long as the machine has room for the rest.
bool machine_commit(void *memory, uint64_t bytes, BackendError *error);

#endif
