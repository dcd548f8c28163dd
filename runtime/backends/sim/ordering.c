// Which accesses barriers and fences put in order.
//
// Barriers are followed exactly. For fences, vector clocks would grow with the square of the number
// of groups, so one number stands in: a thread that has seen an atomic write made at some time, and
// then fences, is taken to come after all that was fenced before that time. That never reports a
// right program, but may pass one that waits on the wrong flag.
#include "backends/sim/launch.h"

// A fence covers its own thread's accesses, and those of its warp and group up to their barriers.
typedef enum { SCOPE_THREAD = 1, SCOPE_WARP, SCOPE_GROUP } Scope;

// The values of a scope's entry in `fences`.
enum { COVERED_UNTIL, FENCED_AT, COVERED_BEFORE_THAT };

static uint64_t scope_key(const SimRun *launch, Scope scope, ThreadId id) {
    const unsigned group_bits = launch->thread_bits;
    const unsigned warp_bits = launch->warp_bits < group_bits ? launch->warp_bits : group_bits;
    const unsigned shift = scope == SCOPE_GROUP ? group_bits : scope == SCOPE_WARP ? warp_bits : 0;
    return id >> shift << 2 | scope;
}

static bool was_fenced(const SimRun *launch, Scope scope, ThreadId id, SimTime time) {
    const SimEntry *entry = sim_table_find(&launch->fences, scope_key(launch, scope, id));
    return entry && time < entry->values[COVERED_UNTIL] &&
           (time < entry->values[COVERED_BEFORE_THAT] ||
            entry->values[FENCED_AT] < launch->thread->acquired);
}

bool sim_is_ordered(const SimRun *launch, ThreadId id, SimTime time) {
    const SimThread *thread = launch->thread;
    const ThreadId difference = id ^ thread->id;
    if (!difference)
        return true;
    if (difference >> launch->thread_bits == 0 &&
        (time < launch->group->all.barrier_time ||
         (difference >> launch->warp_bits == 0 &&
          time < sim_warp_of(launch, thread)->barrier_time)))
        return true;
    return time < thread->acquired &&
           (was_fenced(launch, SCOPE_THREAD, id, time) ||
            was_fenced(launch, SCOPE_WARP, id, time) || was_fenced(launch, SCOPE_GROUP, id, time));
}

static SimTime later(SimTime a, SimTime b) {
    return a > b ? a : b;
}

// A shuffle or a warp's vote can pass on what an atomic read saw, but orders no memory.
void sim_note_meeting(SimRun *launch, ThreadSet *set, bool is_barrier) {
    SimTime seen = 0;
    SimTime acquired = 0;
    for (uint32_t i = 0; i < set->size; i++) {
        seen = later(seen, set->threads[i].seen);
        acquired = later(acquired, set->threads[i].acquired);
    }
    for (uint32_t i = 0; seen && i < set->size; i++) {
        set->threads[i].seen = seen;
        if (is_barrier)
            set->threads[i].acquired = acquired;
    }
    if (is_barrier)
        set->barrier_time = ++launch->now;
}

static bool cover(SimRun *launch, Scope scope, SimTime until) {
    if (until < launch->group->born)
        return true;
    SimEntry *entry =
        sim_table_enter(&launch->fences, scope_key(launch, scope, launch->thread->id));
    if (!entry)
        return sim_out_of_memory(launch->error);
    if (until > entry->values[COVERED_UNTIL]) {
        entry->values[COVERED_BEFORE_THAT] = entry->values[COVERED_UNTIL];
        entry->values[COVERED_UNTIL] = until;
        entry->values[FENCED_AT] = launch->now;
    }
    return true;
}

bool sim_note_fence(SimRun *launch) {
    SimThread *thread = launch->thread;
    if (!launch->device->finds_races)
        return true;
    thread->acquired = thread->seen;
    return cover(launch, SCOPE_THREAD, ++launch->now) &&
           cover(launch, SCOPE_WARP, sim_warp_of(launch, thread)->barrier_time) &&
           cover(launch, SCOPE_GROUP, launch->group->all.barrier_time);
}
