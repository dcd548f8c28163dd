// Decides which thread runs next.
//
// A few groups are resident at a time, and a fixed pseudo-random sequence picks the one whose
// threads get a turn. A turn ends at a meeting, at an atomic, or when its fuel is spent.
#include "backends/sim/launch.h"

enum { FUEL_FOR_A_TURN = 1 << 16, POLLS_BETWEEN_HASHES = 64 };

static uint64_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state >> 33;
}

static uint64_t common_divisor(uint64_t a, uint64_t b) {
    return b ? common_divisor(b, a % b) : a;
}

static Shuffle start_shuffle(uint32_t order, uint64_t count) {
    if (order <= 1)
        return (Shuffle){order ? count - 1 : 0, order ? count - 1 : 1, count};
    uint64_t state = sim_hash(order, &count, sizeof count);
    Shuffle shuffle = {.next = next_random(&state) % count, .count = count};
    do
        shuffle.stride = next_random(&state) % count;
    while (common_divisor(shuffle.stride, count) != 1);
    return shuffle;
}

static uint64_t take_next(Shuffle *shuffle) {
    const uint64_t taken = shuffle->next;
    shuffle->next += shuffle->stride;
    if (shuffle->next >= shuffle->count)
        shuffle->next -= shuffle->count;
    return taken;
}

static int64_t take_digit(uint64_t *number, uint64_t base, bool is_last) {
    const uint64_t digit = is_last ? *number : *number % base;
    if (!is_last)
        *number /= base;
    return (int64_t)digit;
}

void sim_indexes(const SimRun *launch, ThreadId id, int64_t indexes[2 * MAX_RANK]) {
    const IrFunction *kernel = launch->outline->function;
    const EvalBinding *binding = launch->binding;
    uint64_t group = id >> launch->thread_bits;
    uint64_t thread = id - (group << launch->thread_bits);
    for (uint32_t i = kernel->axes.count; i-- > 0;)
        indexes[i] = binding->starts[i] + take_digit(&group, (uint64_t)binding->counts[i], i == 0);
    for (uint32_t i = kernel->threads.count; i-- > 0;) {
        const IrAxis *axis = &kernel->threads.items[i];
        indexes[kernel->axes.count + i] =
            (int64_t)axis->start->bits + take_digit(&thread, ir_axis_length(axis), i == 0);
    }
}

// The times left by the last group in this room are all before `born`, so they order nothing.
static void start_group(SimRun *launch, SimGroup *group, uint64_t number) {
    group->live = launch->group_size;
    group->born = ++launch->now;
    if (group->uniforms.count)
        sim_table_clear(&group->uniforms);
    for (uint32_t i = 0; i < launch->group_size; i++) {
        SimThread *thread = &group->all.threads[i];
        thread->state = THREAD_READY;
        thread->id = number << launch->thread_bits | i;
        thread->seen = thread->acquired = 0;
        int64_t indexes[2 * MAX_RANK];
        sim_indexes(launch, thread->id, indexes);
        eval_thread_start(&thread->eval, launch->code, indexes);
    }
}

static bool stop_turn(SimRun *launch, EvalStatus status) {
    switch (status) {
    case EVAL_DONE:
        launch->thread->state = THREAD_DONE;
        launch->group->live--;
        launch->changes++;
        return true;
    case EVAL_PAUSED: return true;
    case EVAL_FAULTED: return sim_report_fault(launch);
    case EVAL_OUT_OF_MEMORY: return sim_out_of_memory(launch->error);
    default: return false;
    }
}

static bool run_turn(SimRun *launch, SimThread *thread) {
    launch->thread = thread;
    thread->eval.fuel = FUEL_FOR_A_TURN;
    for (;;) {
        const EvalStatus status = eval_thread_run(&thread->eval);
        launch->changes += thread->eval.has_changed_memory;
        thread->eval.has_changed_memory = false;
        if (status != EVAL_REQUESTED)
            return stop_turn(launch, status);
        thread->request = eval_thread_request(&thread->eval);
        if (!sim_answer(launch))
            return false;
        if (thread->state == THREAD_WAITING || thread->eval.fuel <= 0)
            return true;
    }
}

// No thread can run, so some wait for one that has ended or waits elsewhere.
static bool report_deadlock(SimRun *launch) {
    const SimThread *waiting = launch->group->all.threads;
    while (waiting->state != THREAD_WAITING)
        waiting++;
    const bool for_group = operation_has(waiting->request.expr->operation, TRAIT_MEETS_GROUP);
    const ThreadSet *set = for_group ? &launch->group->all : sim_warp_of(launch, waiting);
    const SimThread *absent = set->threads;
    while (absent < set->threads + set->size - 1 && absent->state == THREAD_WAITING &&
           absent->request.expr == waiting->request.expr)
        absent++;
    return sim_report_parted(launch, waiting, absent);
}

static bool count_steps(SimRun *launch, const SimThread *thread) {
    launch->steps += FUEL_FOR_A_TURN - thread->eval.fuel;
    if (launch->steps < FUEL_FOR_A_TURN)
        return true;
    launch->steps = 0;
    return !launch->request->is_interrupted(launch->request->context) ||
           backend_fail(launch->error, BACKEND_INTERRUPTED, "interrupted");
}

static bool run_round(SimRun *launch, SimGroup *group, Shuffle order) {
    launch->group = group;
    launch->last_poll = NULL;
    bool any_ran = false;
    for (uint32_t i = 0; i < launch->group_size; i++) {
        SimThread *thread = &group->all.threads[take_next(&order)];
        if (thread->state != THREAD_READY)
            continue;
        any_ran = true;
        if (!run_turn(launch, thread) || !count_steps(launch, thread))
            return false;
    }
    return any_ran || report_deadlock(launch);
}

static uint64_t hash_group(const SimRun *launch, const SimGroup *group) {
    uint64_t hash = 0;
    for (uint32_t i = 0; i < launch->group_size; i++) {
        const SimThread *thread = &group->all.threads[i];
        const uintptr_t position[] = {(uintptr_t)thread->eval.next, thread->state};
        hash = sim_hash(hash, position, sizeof position);
    }
    return sim_hash(hash, group->frames, (size_t)launch->group_size * launch->outline->frame_bytes);
}

// Brent's search for a cycle, over a sample of the rounds in which the group polled memory.
static void search_for_cycle(const SimRun *launch, SimGroup *group) {
    CycleSearch *search = &group->cycle;
    if (search->changes != launch->changes)
        *search = (CycleSearch){.changes = launch->changes};
    if (++search->polls % POLLS_BETWEEN_HASHES)
        return;
    const uint64_t state = hash_group(launch, group);
    search->is_stuck |= search->polls > POLLS_BETWEEN_HASHES && state == search->state;
    if ((search->polls & (search->polls - 1)) == 0)
        search->state = state;
}

static bool are_all_stuck(const SimRun *launch) {
    for (uint32_t i = 0; i < launch->resident_count; i++) {
        const SimGroup *group = &launch->groups[i];
        if (group->live && !(group->cycle.is_stuck && group->cycle.changes == launch->changes))
            return false;
    }
    return true;
}

bool sim_schedule(SimRun *launch) {
    if (!launch->group_count)
        return true;
    const Shuffle thread_order = start_shuffle(launch->device->order, launch->group_size);
    Shuffle group_order =
        start_shuffle(launch->is_in_order ? 0 : launch->device->order, launch->group_count);
    uint64_t random = launch->device->order;
    uint64_t started = 0;
    uint64_t ended = 0;
    while (ended < launch->group_count) {
        SimGroup *group = launch->groups;
        if (launch->resident_count > 1)
            group += (uint32_t)next_random(&random) % launch->resident_count;
        if (!group->live) {
            if (started == launch->group_count)
                continue;
            start_group(launch, group, take_next(&group_order));
            started++;
        }
        if (!run_round(launch, group, thread_order))
            return false;
        ended += !group->live;
        if (group->live && launch->last_poll) {
            search_for_cycle(launch, group);
            if (are_all_stuck(launch))
                return sim_report_endless_wait(launch);
        }
    }
    return true;
}
