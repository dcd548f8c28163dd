// Starts a device's threads, and moves its queues along. Static functions run under the lock.
#include "backends/cpu/workers.h"

#include <stdlib.h>

// In nanoseconds. A shorter nap would take more from the threads that the standby displaces.
enum { STANDBY_NAP = 1000 * 1000, WATCH_PERIOD = 10 * 1000 * 1000 };

#define EVERYONE UINT32_MAX

// ---- Queues

// Sees to it that a thread comes soon. While the standby naps, that costs no system call.
static void summon(ThreadPool *pool) {
    pool->was_summoned = true;
    if (pool->standby == STANDBY_ON_DUTY)
        event_count_notify(&pool->calls, EVERYONE);
    if (pool->standby == STANDBY_ASLEEP) {
        pool->standby = STANDBY_NAPPING;
        pthread_cond_signal(&pool->standby_alarm);
    }
}

void workers_release_event(CpuEvent *event) {
    if (event && atomic_fetch_sub(&event->references, 1) == 1)
        free(event);
}

static void drop_first(CpuQueue *queue) {
    const Task *task = queue->first;
    workers_release_event(task->event);
    queue->first = task->next;
    atomic_store_explicit(&queue->done, task->end, memory_order_release);
    event_count_notify(&queue->pool->progress, EVERYONE);
}

static bool is_held_back(const Task *task) {
    return task->kind == TASK_FOLLOW && !task->event->is_reached;
}

// Passes the events at the front, and readies the task after them. True if that reached any.
static bool ready_first(CpuQueue *queue) {
    bool has_reached = false;
    for (const Task *task; (task = queue->first) && task->event && !is_held_back(task);) {
        if (task->kind == TASK_MARK) {
            task->event->reached_at = monotonic_now();
            task->event->is_reached = has_reached = true;
        }
        drop_first(queue);
    }
    queue->joined = 0;
    queue->is_seat_taken = queue->is_spent = false;
    if (queue->first)
        parts_deal(queue);
    if (queue->first && queue->first->parts > 1)
        event_count_notify(&queue->pool->calls, queue->first->parts - 1);
    return has_reached;
}

// For when another task has come to be first.
static void move_along(CpuQueue *queue) {
    for (bool has_reached = ready_first(queue); has_reached;) {
        has_reached = false;
        for (CpuQueue *other = queue->pool->queues; other; other = other->next) {
            if (other->first && other->first->event && !is_held_back(other->first)) {
                has_reached |= ready_first(other);
                summon(queue->pool);
            }
        }
    }
}

static bool has_room_for(const CpuQueue *queue, uint32_t seat) {
    return queue->first && queue->joined < queue->first->parts && !queue->is_spent &&
           (seat || !queue->is_seat_taken);
}

// It lets go of the lock meanwhile.
static void take_turn(Turn turn, uint32_t seat) {
    CpuQueue *queue = turn.queue;
    ThreadPool *pool = queue->pool;
    turn.task = queue->first;
    turn.slot = turn.task->parts < pool->size ? queue->joined : seat;
    queue->joined++;
    queue->running++;
    queue->is_seat_taken |= !seat;
    pthread_mutex_unlock(&pool->lock);
    parts_run(&turn);
    spin_then_lock(&pool->lock);
    queue->is_spent = true;
    if (--queue->running)
        return;
    drop_first(queue);
    move_along(queue);
}

void workers_submit(CpuQueue *queue, Task *task) {
    ThreadPool *pool = queue->pool;
    spin_then_lock(&pool->lock);
    *(queue->first ? &queue->last->next : &queue->first) = task;
    queue->last = task;
    if (queue->first == task) {
        move_along(queue);
        if (queue->first)
            summon(pool);
    }
    pthread_mutex_unlock(&pool->lock);
}

void workers_add_queue(CpuQueue *queue) {
    spin_then_lock(&queue->pool->lock);
    queue->next = queue->pool->queues;
    queue->pool->queues = queue;
    pthread_mutex_unlock(&queue->pool->lock);
}

void workers_remove_queue(CpuQueue *queue) {
    ThreadPool *pool = queue->pool;
    spin_then_lock(&pool->lock);
    // A thread that waited for one of its events may have yet to wake.
    while (queue->waiters)
        event_count_wait(&pool->progress, &pool->lock, STANDBY_NAP);
    CpuQueue **link = &pool->queues;
    while (*link != queue)
        link = &(*link)->next;
    *link = queue->next;
    pthread_mutex_unlock(&pool->lock);
}

// ---- Waiting

static void wait_for_others(CpuQueue *queue, bool is_watching) {
    ThreadPool *pool = queue->pool;
    event_count_wait(&pool->progress, &pool->lock, is_watching ? WATCH_PERIOD : 0);
    if (!is_watching)
        return;
    pthread_mutex_unlock(&pool->lock);
    parts_poll(queue);
    spin_then_lock(&pool->lock);
}

// An event comes before all that follows it, so this recurses at most once for each queue.
static void work_up_to(CpuQueue *queue, uint64_t position, bool is_watching) {
    queue->waiters++;
    while (queue->done < position) {
        const CpuEvent *awaited = queue->first->event;
        if (awaited)
            work_up_to(awaited->queue, awaited->position, false);
        else if (has_room_for(queue, 0))
            take_turn((Turn){queue, .is_guest = true, .is_watching = is_watching}, 0);
        else
            wait_for_others(queue, is_watching);
    }
    if (!--queue->waiters && queue->first)
        summon(queue->pool);
}

void workers_await(CpuQueue *queue, uint64_t position, bool is_watching) {
    if (atomic_load_explicit(&queue->done, memory_order_acquire) >= position)
        return;
    spin_then_lock(&queue->pool->lock);
    work_up_to(queue, position, is_watching);
    pthread_mutex_unlock(&queue->pool->lock);
}

void workers_await_event(CpuEvent *event) {
    DEFAULT_FLOATS(floats);
    spin_then_lock(&event->pool->lock);
    if (!event->is_reached)
        work_up_to(event->queue, event->position, false);
    pthread_mutex_unlock(&event->pool->lock);
}

void workers_hurry(ThreadPool *pool) {
    spin_then_lock(&pool->lock);
    if (pool->standby == STANDBY_NAPPING)
        pthread_cond_signal(&pool->standby_alarm);
    pthread_mutex_unlock(&pool->lock);
}

// ---- Threads

// What a waiting thread can do alone is left to it.
static void work_or_idle(ThreadPool *pool, uint32_t seat) {
    CpuQueue *queue = pool->queues;
    while (queue &&
           !(has_room_for(queue, seat) && (!queue->waiters || (seat && queue->first->parts > 1))))
        queue = queue->next;
    if (queue)
        take_turn((Turn){.queue = queue}, seat);
    else
        event_count_wait(&pool->calls, &pool->lock, 0);
}

static bool has_unattended_work(const ThreadPool *pool) {
    const CpuQueue *queue = pool->queues;
    while (queue && (!queue->first || queue->waiters))
        queue = queue->next;
    return queue;
}

// It naps even when it has just been woken, which gives the caller time to wait.
static void rest(ThreadPool *pool) {
    if (!pool->was_summoned) {
        pool->standby = STANDBY_ASLEEP;
        condition_sleep(&pool->standby_alarm, &pool->lock, 0);
    }
    pool->standby = STANDBY_NAPPING;
    pool->was_summoned = false;
    if (!pool->is_closing)
        condition_sleep(&pool->standby_alarm, &pool->lock, STANDBY_NAP);
    pool->standby = STANDBY_ON_DUTY;
}

static void *serve(void *context) {
    ThreadPool *pool = ((Seat *)context)->pool;
    const uint32_t seat = (uint32_t)((Seat *)context - pool->seats);
    os_name_thread();
    spin_then_lock(&pool->lock);
    while (!pool->is_closing) {
        if (seat || has_unattended_work(pool))
            work_or_idle(pool, seat);
        else
            rest(pool);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

static int start_threads(ThreadPool *pool) {
    int problem = 0;
    while (!problem && pool->started < pool->size) {
        Seat *seat = &pool->seats[pool->started];
        seat->pool = pool;
        problem = os_start_worker(&seat->thread, KERNEL_STACK_BYTES, serve, seat);
        pool->started += !problem;
    }
    return problem;
}

// If only some threads can start, they take the shares of the rest.
bool workers_open(ThreadPool *pool, uint32_t size, BackendError *error) {
    if (!(pool->seats = loader_allocate(size * sizeof *pool->seats, error)))
        return false;
    pool->size = size;
    pthread_mutex_init(&pool->lock, NULL);
    condition_open(&pool->calls.changed);
    condition_open(&pool->progress.changed);
    condition_open(&pool->standby_alarm);
    const int problem = start_threads(pool);
    if (pool->started)
        return true;
    workers_close(pool);
    return backend_fail(error, BACKEND_OUT_OF_MEMORY, "out of memory or threads: %s",
                        api_file_problem(problem).words);
}

void workers_close(ThreadPool *pool) {
    spin_then_lock(&pool->lock);
    pool->is_closing = true;
    event_count_notify(&pool->calls, EVERYONE);
    pthread_cond_signal(&pool->standby_alarm);
    pthread_mutex_unlock(&pool->lock);
    for (uint32_t i = 0; i < pool->started; i++)
        os_join_thread(pool->seats[i].thread);
    pthread_cond_destroy(&pool->calls.changed);
    pthread_cond_destroy(&pool->progress.changed);
    pthread_cond_destroy(&pool->standby_alarm);
    pthread_mutex_destroy(&pool->lock);
    free(pool->seats);
}
