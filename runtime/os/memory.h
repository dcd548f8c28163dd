// The host's cores, and its memory in pages.
#ifndef AMBI_OS_MEMORY_H
#define AMBI_OS_MEMORY_H

#include "base/session.h"
#include "base/text.h"
#include "os/os.h"

// `root` stands before Linux's /proc and /sys, and is empty except in tests.

// The cores that the calling thread's affinity and the cgroups' quotas allow.
uint32_t machine_cores(const char *root);

typedef struct {
    uint64_t total, available; // in bytes, within the cgroups' limits
} MachineMemory;

MachineMemory machine_memory(const char *root);

// Appends what tells one kind of Arm processor from another.
void os_identify_arm(Text *identity);

// Each of these gives NULL if there is no memory.
void *os_allocate_aligned(size_t alignment, size_t bytes);
void os_free_aligned(void *memory);
void *os_map_pages(size_t bytes);
// Its lowest `guard_bytes` cannot be touched.
void *os_map_stack(size_t bytes, size_t guard_bytes);
void os_unmap(void *memory, size_t bytes);

#endif
