// The state of one launch on sim. Each index of a map kernel is a group of one thread.
#ifndef AMBI_BACKENDS_SIM_LAUNCH_H
#define AMBI_BACKENDS_SIM_LAUNCH_H

#include "api/for_runtime.h"
#include "backends/sim/sim.h"
#include "backends/sim/table.h"

// One clock for the launch, which ticks at each barrier, fence and atomic write. 0 is never.
typedef uint64_t SimTime;
// A group's number, above `thread_bits` bits of the thread's index in it.
typedef uint64_t ThreadId;

typedef struct ShadowPage ShadowPage;
typedef struct SimTotal SimTotal;

// A view that the kernel was given, or one group's copy of a `shared` array.
typedef struct {
    EvalMemory memory;
    const IrVar *var;
    const char *buffer_name; // if it is part of a `buffer`
    uint64_t start, size;    // in bytes of the memory
    bool is_strided;         // so that not all of those are its own
    uint8_t *written;        // see SimMemory
    SimTime born;            // older accesses were to an earlier group's copy
    // For each scalar, its latest plain and atomic accesses. NULL where no race can be found.
    ShadowPage **pages;
    unsigned cell_shift; // the log of the size of the smallest scalar in it
} Region;

typedef enum { THREAD_READY, THREAD_WAITING, THREAD_DONE } ThreadState;

typedef struct {
    EvalThread eval;
    ThreadState state;
    uint32_t index;
    ThreadId id;
    EvalRequest request; // that it waits with
    SimTime seen;        // of the latest atomic write that it knows of
    SimTime acquired;    // what `seen` was at its last fence
} SimThread;

// A warp, or a whole group.
typedef struct {
    SimThread *threads;
    uint32_t size, waiting;
    SimTime barrier_time;
} ThreadSet;

// Finds that a group keeps coming back to one state while no memory changes.
typedef struct {
    uint64_t changes; // the launch's count, when the search began
    uint64_t polls;   // rounds with an atomic since then
    uint64_t state;   // a hash, taken again whenever `polls` has doubled
    bool is_stuck;
} CycleSearch;

// Room for a group, which one after another uses.
typedef struct {
    ThreadSet all;
    ThreadSet *warps;
    uint8_t *frames;
    Region *shared;
    uint32_t live; // threads that have not ended
    SimTime born;
    SimTable uniforms; // since the last barrier
    CycleSearch cycle;
} SimGroup;

// Visits each number below `count` once.
typedef struct {
    uint64_t next, stride, count;
} Shuffle;

enum { MAX_RESIDENT_GROUPS = 4 };

typedef struct {
    const SimDevice *device;
    const EvalCode *code;
    const EvalOutline *outline;
    const EvalBinding *binding;
    const SimLaunch *request;
    BackendError *error;
    EvalDevice services;
    EvalArgument *arguments; // whose views are of `views`
    Region *views;           // by position of parameter

    uint32_t group_size, warp;
    unsigned thread_bits, warp_bits;
    uint64_t group_count;
    SimGroup groups[MAX_RESIDENT_GROUPS];
    uint32_t resident_count;

    // The one that is running.
    SimGroup *group;
    SimThread *thread;

    int64_t steps; // since the caller was last asked whether to stop
    SimTime now;
    SimTable fences;
    // Of ordered reductions, which run their indexes one after another: by address, and as a list.
    bool is_in_order;
    SimTable totals;
    SimTotal *newest_total;
    uint64_t changes; // rises when memory changes or a thread ends
    const IrExpr *last_poll;
} SimRun;

static inline ThreadSet *sim_warp_of(const SimRun *launch, const SimThread *thread) {
    return &launch->group->warps[thread->index >> launch->warp_bits];
}

// scheduler.c
bool sim_schedule(SimRun *launch);
// Gives an index for each of the kernel's `axes`, and then each of its `threads`.
void sim_indexes(const SimRun *launch, ThreadId id, int64_t indexes[2 * MAX_RANK]);

// requests.c: answers the running thread's request, or leaves it waiting.
bool sim_answer(SimRun *launch);

// reduction.c. The second gives each scalar its totals.
bool sim_add_term(SimRun *launch, const IrExpr *site, uint8_t *bytes, Bits term);
void sim_close_totals(SimRun *launch);

// region.c
bool sim_open_views(SimRun *launch, const EvalArgument *arguments);
bool sim_find_shared(void *launch, uint32_t array, uint64_t bytes, EvalMemory **memory);
void sim_close_views(SimRun *launch);
void sim_close_shared(SimRun *launch, SimGroup *group);

// sanitizer.c
typedef enum { ACCESS_READ, ACCESS_WRITE, ACCESS_ATOMIC_READ, ACCESS_ATOMIC_WRITE } AccessKind;

typedef struct {
    Region *region;
    uint64_t offset, bytes;
    AccessKind kind;
    uint32_t site;
} SimAccess;

bool sim_observe(void *launch, EvalMemory *memory, uint64_t offset, uint64_t bytes, bool is_write,
                 uint32_t site);
bool sim_observe_atomic(SimRun *launch, const SimAccess *access, bool needs_old_value);
bool sim_open_shadow(Region *region);
void sim_close_shadow(Region *region);

// ordering.c
// Whether what a thread did at a time comes before all that the running thread does from now on.
bool sim_is_ordered(const SimRun *launch, ThreadId id, SimTime time);
void sim_note_meeting(SimRun *launch, ThreadSet *set, bool is_barrier);
bool sim_note_fence(SimRun *launch);

// report.c: each of these fills in the launch's error, and returns false.
bool sim_report_fault(SimRun *launch);
bool sim_report_race(SimRun *launch, const SimAccess *access, const SimAccess *earlier,
                     ThreadId by);
bool sim_report_unwritten(SimRun *launch, const SimAccess *access);
bool sim_report_not_uniform(SimRun *launch, const IrExpr *expr, ThreadId other);
bool sim_report_parted(SimRun *launch, const SimThread *waiting, const SimThread *absent);
bool sim_report_endless_wait(SimRun *launch);

#endif
