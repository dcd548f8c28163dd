// Queues a kernel, with a copy of its arguments and the memory that its parts work in.
#include "backends/cpu/cpu.h"
#include "os/memory.h"

#include <stdlib.h>
#include <string.h>

enum { STACK_GUARD_BYTES = 1 << 20, SCRATCH_GRAIN = 4096 };

// One that has been outgrown is kept until its tasks are known to have ended.
struct KernelScratch {
    char *memory;
    uint64_t bytes;
    KernelScratch *outgrown;
};

// The arguments' values follow their pointers.
typedef struct {
    Task task;
    PackedKernel *kernel;
    char *scratch;
    uint64_t scratch_stride;
    uint32_t count;
    void *arguments[]; // NULL for the scratch memory, which differs from slot to slot
} KernelTask;

static void run_kernel(const Task *task, uint32_t part, uint32_t slot) {
    const KernelTask *own = (const KernelTask *)task;
    char *scratch = own->scratch ? own->scratch + slot * own->scratch_stride : NULL;
    void *arguments[own->count + 1];
    for (uint32_t i = 0; i < own->count; i++)
        arguments[i] = own->arguments[i] ? own->arguments[i] : (void *)&scratch;
    own->kernel(arguments, (int)part, (int)task->parts);
}

void cpu_free_scratch(KernelScratch *scratch) {
    for (KernelScratch *next; scratch; scratch = next) {
        next = scratch->outgrown;
        cpu_give_pages(scratch->memory, scratch->bytes);
        free(scratch);
    }
}

void cpu_free_outgrown_scratch(CpuQueue *queue) {
    if (!queue->scratch)
        return;
    cpu_free_scratch(queue->scratch->outgrown);
    queue->scratch->outgrown = NULL;
}

static bool provide_scratch(CpuQueue *queue, uint64_t bytes, BackendError *error) {
    const uint64_t present = queue->scratch ? queue->scratch->bytes : 0;
    if (bytes <= present)
        return true;
    bytes = bytes > present + present / 2 ? bytes : present + present / 2;
    KernelScratch *made = loader_allocate(sizeof *made, error);
    char *memory = made ? cpu_take_pages(bytes, error) : NULL;
    if (!memory) {
        free(made);
        return false;
    }
    *made = (KernelScratch){memory, bytes, queue->scratch};
    queue->scratch = made;
    return true;
}

void cpu_free_stack(CpuQueue *queue) {
    if (queue->stack)
        os_unmap(queue->stack - KERNEL_STACK_BYTES, KERNEL_STACK_BYTES);
}

static bool provide_stack(CpuQueue *queue, BackendError *error) {
    if (queue->stack)
        return true;
    char *stack = os_map_stack(KERNEL_STACK_BYTES, STACK_GUARD_BYTES);
    if (!stack)
        return backend_fail(error, BACKEND_OUT_OF_MEMORY, "out of memory for the kernels' stack");
    queue->stack = stack + KERNEL_STACK_BYTES;
    return true;
}

static size_t room_for(const LaunchArgument *argument) {
    return round_up(argument->kind == LAUNCH_VALUE ? argument->size : sizeof(void *),
                    MEMORY_ALIGNMENT);
}

static void *place_argument(const LaunchArgument *argument, char *place) {
    if (argument->kind == LAUNCH_SHARED)
        return NULL;
    if (argument->kind == LAUNCH_VALUE)
        return memcpy(place, argument->value, argument->size);
    const char *address =
        argument->memory ? (char *)argument->memory->native + argument->offset : NULL;
    return memcpy(place, &address, sizeof address);
}

bool cpu_launch(BackendQueue *queue, const BackendLaunch *launch, BackendError *error) {
    CpuQueue *own = (CpuQueue *)queue;
    const uint32_t parts = launch->groups[0], count = launch->argument_count;
    const size_t head = round_up(sizeof(KernelTask) + count * sizeof(void *), MEMORY_ALIGNMENT);
    size_t bytes = head;
    for (uint32_t i = 0; i < count; i++)
        bytes += room_for(&launch->arguments[i]);
    if (bytes > LARGEST_TASK)
        return backend_fail(error, BACKEND_REFUSED, "the launch has too many arguments");
    // Processors prefetch within a page, and would take lines from a neighbour's slot.
    const uint64_t stride = round_up(launch->shared_bytes, SCRATCH_GRAIN);
    if (!provide_stack(own, error) ||
        !provide_scratch(own, stride * (parts < own->pool->size ? parts : own->pool->size), error))
        return false;
    const TaskKind kind = own->is_interrupted ? TASK_WATCHED_KERNEL : TASK_KERNEL;
    KernelTask *task = cpu_reserve(own, bytes, (Task){kind, parts, .run = run_kernel});
    task->kernel = (PackedKernel *)(uintptr_t)launch->kernel;
    task->scratch = stride ? own->scratch->memory : NULL;
    task->scratch_stride = stride;
    task->count = count;
    char *place = (char *)task + head;
    for (uint32_t i = 0; i < count; place += room_for(&launch->arguments[i++]))
        task->arguments[i] = place_argument(&launch->arguments[i], place);
    workers_submit(own, &task->task);
    return true;
}
