// What the host gives this process, for the devices that compute on it.
#ifndef AMBI_BACKENDS_MACHINE_H
#define AMBI_BACKENDS_MACHINE_H

#include "backends/backend.h"

// `root` stands before /proc and /sys, and is empty except in tests.

// The cores that the calling thread's affinity and the cgroups' quotas allow.
uint32_t machine_cores(const char *root);

typedef struct {
    uint64_t total, available; // in bytes, within the cgroups' limits
} MachineMemory;

MachineMemory machine_memory(const char *root);

// Linux grants memory that it does not have, and kills a process when that is used. So this writes
// to each page of a new allocation now, for as long as the machine has room for the rest.
bool machine_commit(void *memory, uint64_t bytes, BackendError *error);

#endif
