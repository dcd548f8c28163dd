// A device's threads, and the order in which they run its queues' tasks.
//
// A task has parts, and a pool of size N has N seats from which to run them. Workers have all seats
// but 0. That is for a thread that waits for the queue, so a small launch and its wait involve no
// other. Where nobody waits, a standby thread takes that seat within a millisecond.
#ifndef AMBI_BACKENDS_CPU_WORKERS_H
#define AMBI_BACKENDS_CPU_WORKERS_H

#include "backends/loader.h"
#include "os/threads.h"

#include <stdalign.h>
#include <stdatomic.h>

enum { CPU_LINE = 64, KERNEL_STACK_BYTES = 64 << 20 };

typedef struct ThreadPool ThreadPool;
typedef struct CpuQueue CpuQueue;

typedef struct {
    atomic_uint references;
    ThreadPool *pool;
    CpuQueue *queue;   // which lasts until the event is reached
    uint64_t position; // there
    atomic_bool is_reached;
    int64_t reached_at; // in nanoseconds
} CpuEvent;

typedef enum {
    TASK_MEMORY,
    TASK_KERNEL,
    TASK_WATCHED_KERNEL, // an interruption drops the parts that have not begun
    TASK_MARK,           // reaches its event
    TASK_FOLLOW,         // holds the queue back until its event is reached
} TaskKind;

// What `run` needs follows it in memory.
typedef struct Task Task;
struct Task {
    TaskKind kind;
    uint32_t parts; // 0 if it has an event
    // No two threads that run a task have the same `slot`. It is below `parts` and the pool's size.
    void (*run)(const Task *task, uint32_t part, uint32_t slot);
    CpuEvent *event; // counted
    uint64_t end;    // the queue's position after it
    Task *next;
};

// The parts that one slot starts with. The same thread gets the same range in each launch, and so
// finds its data in its own cache. One that runs out takes from the others.
typedef struct {
    alignas(CPU_LINE) atomic_uint next;
    uint32_t end;
} Share;

typedef struct KernelScratch KernelScratch;

struct CpuQueue {
    ThreadPool *pool;
    Share *shares; // one for each seat
    char *stack;   // the end of the one on which a waiting thread runs kernels

    // Of the one thread that is using the queue.
    char *ring;      // holds the tasks
    uint64_t queued; // a position: the bytes that have gone through the ring
    KernelScratch *scratch;
    bool (*is_interrupted)(void *context); // or NULL
    void *interrupt_context;

    atomic_bool is_abandoned; // from an interruption to the end of that wait
    _Atomic uint64_t done;    // the position up to which all has run

    // Under the pool's lock.
    CpuQueue *next;
    Task *first, *last;
    uint32_t waiters;
    uint32_t joined, running;     // the threads that have come to the first task, and not yet left
    bool is_seat_taken, is_spent; // seat 0; all of its parts
};

// A count that threads wait to see change. It changes under the pool's lock.
typedef struct {
    alignas(CPU_LINE) atomic_uint count;
    alignas(CPU_LINE) uint32_t sleepers;
    pthread_cond_t changed;
} EventCount;

typedef enum { STANDBY_ASLEEP, STANDBY_NAPPING, STANDBY_ON_DUTY } StandbyState;

typedef struct {
    ThreadPool *pool;
    OsThread thread;
} Seat;

struct ThreadPool {
    EventCount calls, progress; // there is work for idle threads; a task has ended
    pthread_mutex_t lock;
    uint32_t size, started;
    Seat *seats;
    CpuQueue *queues;
    StandbyState standby;
    pthread_cond_t standby_alarm;
    bool was_summoned; // since the standby's nap began
    bool is_closing;
};

// The pool starts as zeros. Its threads inherit the caller's floating-point environment.
bool workers_open(ThreadPool *pool, uint32_t size, BackendError *error);
void workers_close(ThreadPool *pool);

void workers_add_queue(CpuQueue *queue);
// The queue is empty.
void workers_remove_queue(CpuQueue *queue);
void workers_submit(CpuQueue *queue, Task *task);

// These two run the work that they wait for, as far as they can.
// With `is_watching`, it asks the queue's `is_interrupted` from time to time.
void workers_await(CpuQueue *queue, uint64_t position, bool is_watching);
void workers_await_event(CpuEvent *event);
// Somebody wants results, but will not wait for them.
void workers_hurry(ThreadPool *pool);

void workers_release_event(CpuEvent *event);

// parts.c

// Deals the parts of the queue's first task among the shares.
void parts_deal(CpuQueue *queue);

// One thread's turn at a task.
typedef struct {
    CpuQueue *queue;
    const Task *task;
    uint32_t slot;
    bool is_guest;    // it is the caller's thread, whose stack may be small
    bool is_watching; // see workers_await
} Turn;

// Under no lock. Runs parts until none is left to begin.
void parts_run(const Turn *turn);
// Under no lock. Asks whether to abandon the queue's watched kernels.
void parts_poll(CpuQueue *queue);

// event_count.c

// For a lock that is held briefly.
void spin_then_lock(pthread_mutex_t *lock);
// These two are called under the lock. The first wakes at most so many sleepers.
void event_count_notify(EventCount *events, uint32_t most);
// It may return for no reason. `patience` is as for condition_sleep.
void event_count_wait(EventCount *events, pthread_mutex_t *lock, int64_t patience);

#endif
