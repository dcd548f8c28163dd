// Shares the parts of one task among the threads that come to it.
#include "backends/cpu/cpu.h"

static uint32_t share_count(const CpuQueue *queue, const Task *task) {
    return task->parts < queue->pool->size ? task->parts : queue->pool->size;
}

void parts_deal(CpuQueue *queue) {
    const uint32_t parts = queue->first->parts, count = share_count(queue, queue->first);
    for (uint32_t i = 0; i < count; i++) {
        atomic_store_explicit(&queue->shares[i].next, parts * i / count, memory_order_relaxed);
        queue->shares[i].end = parts * (i + 1) / count;
    }
}

void parts_poll(CpuQueue *queue) {
    if (!queue->is_abandoned && queue->is_interrupted(queue->interrupt_context))
        queue->is_abandoned = true;
}

typedef struct {
    const Turn *turn;
    uint32_t number;
} TakenPart;

static void run_taken(void *context) {
    const TakenPart *part = context;
    part->turn->task->run(part->turn->task, part->number, part->turn->slot);
}

static bool take_part(Share *share, uint32_t *number) {
    return atomic_load_explicit(&share->next, memory_order_relaxed) < share->end &&
           (*number = atomic_fetch_add_explicit(&share->next, 1, memory_order_relaxed)) <
               share->end;
}

void parts_run(const Turn *turn) {
    CpuQueue *queue = turn->queue;
    const Task *task = turn->task;
    const uint32_t count = share_count(queue, task);
    TakenPart part = {.turn = turn};
    for (uint32_t i = 0; i < count; i++) {
        while (take_part(&queue->shares[(turn->slot + i) % count], &part.number)) {
            if (task->kind == TASK_WATCHED_KERNEL && queue->is_abandoned)
                return;
            if (turn->is_guest && task->kind != TASK_MEMORY)
                cpu_call_on_stack(run_taken, &part, queue->stack);
            else
                run_taken(&part);
            if (turn->is_watching && task->parts > 1)
                parts_poll(queue);
        }
    }
}
