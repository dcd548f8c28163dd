// The simulator's devices and memory.
#ifndef AMBI_BACKENDS_SIM_SIM_H
#define AMBI_BACKENDS_SIM_SIM_H

#include "backends/backend.h"

typedef struct {
    BackendDevice base;
    bool finds_races;
    bool asserts_facts;
    uint32_t order; // of groups and threads: 0 ascending, 1 descending, else a seed
} SimDevice;

typedef struct {
    BackendMemory base;
    uint8_t *bytes;
    uint64_t size;
    // For a `buffer`: whether each byte has been written. NULL if all count as written.
    uint8_t *written;
    char *name;
} SimMemory;

// memory.c: the members of Backend with these names.
bool sim_allocate(BackendDevice *device, MemoryKind kind, uint64_t bytes, BackendMemory **memory,
                  BackendError *error);
void sim_free_memory(BackendDevice *device, BackendMemory *memory);
void sim_mark_unwritten(BackendMemory *memory, uint64_t bytes, const char *name,
                        const Type *element);
bool sim_check_written(BackendMemory *memory, uint64_t offset, uint64_t bytes, BackendMemory *to,
                       BackendError *error);
bool sim_write(BackendQueue *queue, BackendMemory *to, uint64_t offset, const void *from,
               uint64_t bytes, bool borrowed, BackendError *error);
bool sim_read(BackendQueue *queue, void *to, BackendMemory *from, uint64_t offset, uint64_t bytes,
              bool awaited, BackendError *error);
bool sim_copy(BackendQueue *queue, BackendMemory *to, uint64_t to_offset, BackendMemory *from,
              uint64_t from_offset, uint64_t bytes, BackendError *error);
bool sim_fill(BackendQueue *queue, BackendMemory *to, uint64_t offset, const void *pattern,
              uint32_t pattern_bytes, uint64_t bytes, BackendError *error);

// In a map of written bytes that is all zeros, marks the elements' padding, which nobody need
// write.
void sim_mark_padding(uint8_t *written, uint64_t bytes, const Type *element);
bool sim_out_of_memory(BackendError *error);

// launch.c
bool sim_run(const SimDevice *device, const EvalCode *code, const SimLaunch *request,
             BackendError *error);

#endif
