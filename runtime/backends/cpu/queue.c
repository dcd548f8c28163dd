// Queues and events. Tasks lie in a ring of a fixed size, so that queuing allocates nothing.
#include "backends/cpu/cpu.h"

#include <stdlib.h>

enum { RING_BYTES = 4 * LARGEST_TASK };

void *cpu_reserve(CpuQueue *queue, size_t bytes, Task task) {
    const uint64_t room = RING_BYTES - queue->queued % RING_BYTES;
    const uint64_t start = queue->queued + (bytes > room ? room : 0);
    task.end = start + round_up(bytes, CPU_LINE);
    if (task.end - atomic_load_explicit(&queue->done, memory_order_acquire) > RING_BYTES)
        workers_await(queue, task.end - RING_BYTES / 2, false);
    queue->queued = task.end;
    Task *placed = (Task *)(queue->ring + start % RING_BYTES);
    *placed = task;
    return placed;
}

bool cpu_create_queue(BackendDevice *device, BackendQueue **queue, BackendError *error) {
    ThreadPool *pool = &((CpuDevice *)device)->pool;
    CpuQueue *made = loader_allocate(sizeof *made, error);
    if (!made)
        return false;
    if (!(made->ring = cpu_take_pages(RING_BYTES + pool->size * sizeof(Share), error))) {
        free(made);
        return false;
    }
    made->pool = pool;
    made->shares = (Share *)(made->ring + RING_BYTES);
    workers_add_queue(made);
    *queue = (BackendQueue *)made;
    return true;
}

void cpu_free_queue(BackendQueue *queue) {
    CpuQueue *own = (CpuQueue *)queue;
    workers_await(own, own->queued, false);
    workers_remove_queue(own);
    cpu_free_scratch(own->scratch);
    cpu_free_stack(own);
    cpu_give_pages(own->ring, RING_BYTES + own->pool->size * sizeof(Share));
    free(own);
}

bool cpu_finish(BackendQueue *queue, BackendError *error) {
    CpuQueue *own = (CpuQueue *)queue;
    workers_await(own, own->queued, own->is_interrupted);
    cpu_free_outgrown_scratch(own);
    if (!own->is_abandoned)
        return true;
    own->is_abandoned = false;
    return backend_fail(error, BACKEND_INTERRUPTED, "interrupted");
}

void cpu_watch(BackendQueue *queue, bool (*is_interrupted)(void *context), void *context) {
    ((CpuQueue *)queue)->is_interrupted = is_interrupted;
    ((CpuQueue *)queue)->interrupt_context = context;
}

bool cpu_record_event(BackendQueue *queue, BackendEvent **event, BackendError *error) {
    CpuQueue *own = (CpuQueue *)queue;
    CpuEvent *made = loader_allocate(sizeof *made, error);
    if (!made)
        return false;
    Task *task = cpu_reserve(own, sizeof *task, (Task){TASK_MARK, .event = made});
    *made = (CpuEvent){2, own->pool, own, .position = task->end};
    workers_submit(own, task);
    *event = (BackendEvent *)made;
    return true;
}

void cpu_free_event(BackendEvent *event) {
    workers_release_event((CpuEvent *)event);
}

bool cpu_query_event(BackendEvent *event, bool wait, bool *reached, BackendError *error) {
    (void)error;
    CpuEvent *own = (CpuEvent *)event;
    if (wait)
        workers_await_event(own);
    if (!(*reached = own->is_reached))
        workers_hurry(own->pool);
    return true;
}

bool cpu_queue_after(BackendQueue *queue, BackendEvent *event, BackendError *error) {
    (void)error;
    CpuQueue *own = (CpuQueue *)queue;
    CpuEvent *awaited = (CpuEvent *)event;
    awaited->references++;
    workers_submit(own, cpu_reserve(own, sizeof(Task), (Task){TASK_FOLLOW, .event = awaited}));
    return true;
}

bool cpu_elapsed(BackendEvent *start, BackendEvent *end, double *seconds, BackendError *error) {
    (void)error;
    *seconds = (double)(((CpuEvent *)end)->reached_at - ((CpuEvent *)start)->reached_at) * 1e-9;
    return true;
}
