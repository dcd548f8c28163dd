// The simulator's memory, which knows the bytes of a `buffer` that have not been written.
#include "backends/sim/sim.h"

#include <stdlib.h>
#include <string.h>

bool sim_out_of_memory(BackendError *error) {
    return backend_fail(error, BACKEND_OUT_OF_MEMORY, "sim is out of memory");
}

bool sim_allocate(BackendDevice *device, MemoryKind kind, uint64_t bytes, BackendMemory **memory,
                  BackendError *error) {
    (void)device;
    SimMemory *made = malloc(sizeof *made);
    uint8_t *contents = calloc(1, bytes);
    if (!made || !contents) {
        free(made);
        free(contents);
        return sim_out_of_memory(error);
    }
    *made = (SimMemory){.base = {.native = contents,
                                 .host = kind == MEMORY_DEVICE ? NULL : contents,
                                 .space = made},
                        .bytes = contents,
                        .size = bytes};
    *memory = &made->base;
    return true;
}

static void stop_tracking(SimMemory *memory) {
    free(memory->written);
    free(memory->name);
    memory->written = NULL;
    memory->name = NULL;
}

void sim_free_memory(BackendDevice *device, BackendMemory *memory) {
    (void)device;
    SimMemory *own = (SimMemory *)memory;
    stop_tracking(own);
    free(own->bytes);
    free(own);
}

void sim_mark_padding(uint8_t *written, uint64_t bytes, const Type *element) {
    while (element->kind == TYPE_ARRAY)
        element = element->element;
    if (element->kind != TYPE_STRUCT || bytes < element->size)
        return;
    memset(written, 1, element->size);
    for (uint32_t i = 0; i < element->count; i++) {
        const Field *field = &element->fields[i];
        memset(written + field->offset, 0, field->type->size);
        sim_mark_padding(written + field->offset, field->type->size, field->type);
    }
    for (uint64_t at = element->size; at + element->size <= bytes; at += element->size)
        memcpy(written + at, written, element->size);
}

void sim_mark_unwritten(BackendMemory *memory, uint64_t bytes, const char *name,
                        const Type *element) {
    SimMemory *own = (SimMemory *)memory;
    stop_tracking(own);
    if (!name)
        return;
    own->written = calloc(1, own->size);
    own->name = strdup(name);
    if (own->written && own->name)
        sim_mark_padding(own->written, bytes, element);
    else
        stop_tracking(own);
}

bool sim_check_written(BackendMemory *memory, uint64_t offset, uint64_t bytes, BackendMemory *to,
                       BackendError *error) {
    const SimMemory *own = (SimMemory *)memory;
    if (!own->written || (to && ((SimMemory *)to)->written) ||
        !memchr(own->written + offset, 0, bytes))
        return true;
    return backend_fail(error, BACKEND_FAULTED, "this reads a part of `%s` that is uninitialized",
                        own->name);
}

// Gives the bytes, which then count as written.
static uint8_t *overwrite(BackendMemory *memory, uint64_t offset, uint64_t bytes) {
    const SimMemory *own = (SimMemory *)memory;
    if (own->written)
        memset(own->written + offset, 1, bytes);
    return own->bytes + offset;
}

bool sim_write(BackendQueue *queue, BackendMemory *to, uint64_t offset, const void *from,
               uint64_t bytes, bool borrowed, BackendError *error) {
    (void)queue, (void)borrowed, (void)error;
    memcpy(overwrite(to, offset, bytes), from, bytes);
    return true;
}

bool sim_read(BackendQueue *queue, void *to, BackendMemory *from, uint64_t offset, uint64_t bytes,
              bool awaited, BackendError *error) {
    (void)awaited;
    (void)queue, (void)error;
    memcpy(to, ((SimMemory *)from)->bytes + offset, bytes);
    return true;
}

// Copying unwritten bytes to another `buffer` is no mistake; reading the copy is.
bool sim_copy(BackendQueue *queue, BackendMemory *to, uint64_t to_offset, BackendMemory *from,
              uint64_t from_offset, uint64_t bytes, BackendError *error) {
    (void)queue, (void)error;
    const SimMemory *source = (SimMemory *)from;
    const SimMemory *target = (SimMemory *)to;
    memmove(target->bytes + to_offset, source->bytes + from_offset, bytes);
    if (target->written && source->written)
        memmove(target->written + to_offset, source->written + from_offset, bytes);
    else
        (void)overwrite(to, to_offset, bytes);
    return true;
}

bool sim_fill(BackendQueue *queue, BackendMemory *to, uint64_t offset, const void *pattern,
              uint32_t pattern_bytes, uint64_t bytes, BackendError *error) {
    (void)queue, (void)error;
    uint8_t *start = overwrite(to, offset, bytes);
    memcpy(start, pattern, pattern_bytes);
    for (uint64_t done = pattern_bytes; done < bytes; done *= 2)
        memcpy(start + done, start, done < bytes - done ? done : bytes - done);
    return true;
}
