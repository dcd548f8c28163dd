// The host's memory as the device's, and the copies and fills of it.
#include "backends/cpu/cpu.h"
#include "backends/machine.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    SMALLEST_MAPPING = 128 << 10,
    TRANSFER_GRAIN = 256 << 10, // the least that is worth another thread
    PARTS_FOR_A_THREAD = 4,
    FILL_SEED = 4096,
};

typedef struct {
    BackendMemory base;
    uint64_t owned_bytes; // 0 if it is the caller's
} CpuMemory;

void cpu_give_pages(void *memory, uint64_t bytes) {
    if (bytes < SMALLEST_MAPPING)
        os_free_aligned(memory);
    else
        os_unmap(memory, bytes);
}

void *cpu_take_pages(uint64_t bytes, BackendError *error) {
    void *memory =
        bytes < SMALLEST_MAPPING ? os_allocate_aligned(CPU_LINE, bytes) : os_map_pages(bytes);
    if (!memory)
        backend_fail(error, BACKEND_OUT_OF_MEMORY,
                     "cannot allocate %" PRIu64 " bytes: the system is out of memory", bytes);
    else if (machine_commit(memory, bytes, error))
        return memory;
    else
        cpu_give_pages(memory, bytes);
    return NULL;
}

bool cpu_wrap_memory(BackendDevice *device, void *native, uint64_t bytes, BackendMemory **memory,
                     BackendError *error) {
    (void)device, (void)bytes;
    CpuMemory *made = loader_allocate(sizeof *made, error);
    if (!made)
        return false;
    made->base = backend_host_memory(native);
    *memory = &made->base;
    return true;
}

bool cpu_allocate(BackendDevice *device, MemoryKind kind, uint64_t bytes, BackendMemory **memory,
                  BackendError *error) {
    (void)kind;
    void *pages = cpu_take_pages(bytes, error);
    if (!pages)
        return false;
    if (!cpu_wrap_memory(device, pages, bytes, memory, error)) {
        cpu_give_pages(pages, bytes);
        return false;
    }
    ((CpuMemory *)*memory)->owned_bytes = bytes;
    return true;
}

void cpu_free_memory(BackendDevice *device, BackendMemory *memory) {
    (void)device;
    if (((CpuMemory *)memory)->owned_bytes)
        cpu_give_pages(memory->native, ((CpuMemory *)memory)->owned_bytes);
    free(memory);
}

typedef struct {
    Task task;
    char *to;
    const char *from; // a fill's is its pattern, widened to four bytes
    uint64_t bytes;
    bool is_fill;
    char kept[]; // the source, if the caller may reuse its own
} TransferTask;

static void repeat_pattern(char *to, const char *pattern, uint64_t bytes) {
    if (memcmp(pattern, pattern + 1, sizeof(uint32_t) - 1) == 0) {
        memset(to, *pattern, bytes);
        return;
    }
    uint64_t done = bytes < sizeof(uint32_t) ? bytes : sizeof(uint32_t);
    memcpy(to, pattern, done);
    while (done < bytes) {
        const uint64_t step = done < FILL_SEED ? done : FILL_SEED;
        memcpy(to + done, to, step < bytes - done ? step : bytes - done);
        done += step;
    }
}

static void run_transfer(const Task *task, uint32_t part, uint32_t slot) {
    (void)slot;
    const TransferTask *own = (const TransferTask *)task;
    const uint64_t stride = own->bytes / task->parts / CPU_LINE * CPU_LINE;
    const uint64_t start = part * stride;
    const uint64_t bytes = part + 1 < task->parts ? stride : own->bytes - start;
    if (own->is_fill)
        repeat_pattern(own->to + start, own->from, bytes);
    else
        memmove(own->to + start, own->from + start, bytes);
}

// The first `kept_bytes` of the source are copied into the task.
static bool transfer(BackendQueue *queue, TransferTask model, size_t kept_bytes) {
    CpuQueue *own = (CpuQueue *)queue;
    // The host's side may be a buffer's own memory, and one thread must then do it all.
    const uintptr_t to = (uintptr_t)model.to, from = (uintptr_t)model.from;
    const bool overlaps = !model.is_fill && to < from + model.bytes && from < to + model.bytes;
    const uint64_t wanted = overlaps ? 1 : (model.bytes - 1) / TRANSFER_GRAIN + 1;
    const uint32_t most = PARTS_FOR_A_THREAD * own->pool->size;
    model.task = (Task){TASK_MEMORY, wanted < most ? (uint32_t)wanted : most, .run = run_transfer};
    if (wanted == 1 && own->done == own->queued) {
        run_transfer(&model.task, 0, 0);
        return true;
    }
    TransferTask *task = cpu_reserve(own, sizeof model + kept_bytes, model.task);
    model.task = task->task;
    *task = model;
    if (kept_bytes)
        task->from = memcpy(task->kept, model.from, kept_bytes);
    workers_submit(own, &task->task);
    return true;
}

static char *address_in(const BackendMemory *memory, uint64_t offset) {
    return (char *)memory->native + offset;
}

bool cpu_write(BackendQueue *queue, BackendMemory *to, uint64_t offset, const void *from,
               uint64_t bytes, bool borrowed, BackendError *error) {
    (void)error;
    return transfer(queue, (TransferTask){.to = address_in(to, offset), from, bytes, false},
                    borrowed ? bytes : 0);
}

bool cpu_read(BackendQueue *queue, void *to, BackendMemory *from, uint64_t offset, uint64_t bytes,
              bool awaited, BackendError *error) {
    (void)awaited, (void)error;
    return transfer(queue, (TransferTask){.to = to, address_in(from, offset), bytes, false}, 0);
}

bool cpu_copy(BackendQueue *queue, BackendMemory *to, uint64_t to_offset, BackendMemory *from,
              uint64_t from_offset, uint64_t bytes, BackendError *error) {
    return cpu_write(queue, to, to_offset, address_in(from, from_offset), bytes, false, error);
}

bool cpu_fill(BackendQueue *queue, BackendMemory *to, uint64_t offset, const void *pattern,
              uint32_t pattern_bytes, uint64_t bytes, BackendError *error) {
    (void)error;
    char wide[sizeof(uint32_t)];
    for (size_t i = 0; i < sizeof wide; i++)
        wide[i] = ((const char *)pattern)[i % pattern_bytes];
    return transfer(queue, (TransferTask){.to = address_in(to, offset), wide, bytes, true},
                    sizeof wide);
}
