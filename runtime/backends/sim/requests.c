// Does what threads cannot do alone: group and warp operations, atomics, and `uniform`.
#include "api/for_runtime.h"
#include "backends/sim/launch.h"

#include <string.h>

// Past this many since a barrier, further uses of `uniform` are not checked.
enum { MAX_UNIFORM_RECORDS = 1 << 19 };

static Bits operand_bits(const SimThread *thread, uint32_t position) {
    Bits bits;
    memcpy(&bits, thread->request.operands[position], sizeof bits);
    return bits;
}

static void give_bits(const SimThread *thread, Bits bits) {
    memcpy(thread->request.result, &bits, sizeof bits);
}

static void give_value(const SimThread *thread, const SimThread *source) {
    const Type *type = thread->request.expr->type;
    memcpy(thread->request.result, source->request.operands[0],
           type_is_scalar(type) ? sizeof(Bits) : type->size);
}

// The position in its warp or group whose value a thread takes.
static int64_t source_of(Operation operation, int64_t own, int64_t operand, int64_t size) {
    int64_t source = (operand % size + size) % size;
    if (operation == OP_SHUFFLE_XOR)
        source = own ^ operand;
    else if (operation == OP_SHUFFLE_UP)
        source = own - operand;
    else if (operation == OP_SHUFFLE_DOWN)
        source = own + operand;
    return source >= 0 && source < size ? source : own;
}

static void exchange_values(const ThreadSet *set, Operation operation) {
    for (uint32_t i = 0; i < set->size; i++) {
        const int64_t operand = (int64_t)operand_bits(&set->threads[i], 1);
        give_value(&set->threads[i], &set->threads[source_of(operation, i, operand, set->size)]);
    }
}

static void count_votes(const ThreadSet *set, Operation operation) {
    Bits ballot = 0;
    uint32_t ayes = 0;
    for (uint32_t i = 0; i < set->size; i++) {
        const Bits vote = operand_bits(&set->threads[i], 0);
        ballot |= vote << i % 64;
        ayes += (uint32_t)vote;
    }
    const bool needs_all = operation == OP_GROUP_ALL || operation == OP_WARP_ALL;
    const Bits result = operation == OP_BALLOT ? ballot : ayes >= (needs_all ? set->size : 1);
    for (uint32_t i = 0; i < set->size; i++)
        give_bits(&set->threads[i], result);
}

static bool join_meeting(SimRun *launch, ThreadSet *set) {
    const SimThread *last = launch->thread;
    launch->thread->state = THREAD_WAITING;
    if (++set->waiting < set->size)
        return true;
    for (uint32_t i = 0; i < set->size; i++) {
        if (set->threads[i].request.expr != last->request.expr)
            return sim_report_parted(launch, last, &set->threads[i]);
        set->threads[i].state = THREAD_READY;
    }
    set->waiting = 0;

    const Operation operation = last->request.expr->operation;
    const uint32_t operand_count = operation_info(operation)->operand_count;
    if (operand_count == 2)
        exchange_values(set, operation);
    else if (operand_count == 1)
        count_votes(set, operation);
    const bool is_group = set == &launch->group->all;
    sim_note_meeting(launch, set, is_group || operation == OP_WARP_BARRIER);
    if (is_group)
        sim_table_clear(&launch->group->uniforms);
    // The last to come goes on in its place in the next round, and not ahead of the others.
    if (set->size > 1)
        launch->thread->eval.fuel = 0;
    return true;
}

// Each thread's value is held against the first that came to the same place by the same path.
static bool check_uniform(SimRun *launch) {
    const SimThread *thread = launch->thread;
    const EvalRequest *request = &thread->request;
    give_value(thread, thread);
    eval_normalize(request->expr->type, request->result);
    const uint64_t value = sim_hash(0, request->result, request->expr->type->size);
    const uint64_t key =
        sim_hash(operand_bits(thread, 1), &request->site, sizeof request->site) | 1;

    SimTable *table = &launch->group->uniforms;
    const SimEntry *first = sim_table_find(table, key);
    if (first)
        return first->values[0] == value ||
               sim_report_not_uniform(launch, request->expr, first->values[1]);
    if (table->count == MAX_UNIFORM_RECORDS)
        return true;
    SimEntry *entry = sim_table_enter(table, key);
    if (!entry)
        return sim_out_of_memory(launch->error);
    entry->values[0] = value;
    entry->values[1] = thread->id;
    return true;
}

// A swizzle of several lanes is referred to by its whole vector.
static uint32_t lane_in_memory(const IrExpr *place, uint32_t lane) {
    for (; place->kind == IR_SWIZZLE && place->type->kind == TYPE_VECTOR;
         place = place->operands[0])
        lane = place->lanes[lane];
    return lane;
}

static Bits operand_lane(const EvalRequest *request, uint32_t position, uint32_t lane) {
    const Type *scalar = type_lane(request->expr->operands[position]->type);
    return bits_load(scalar, (const uint8_t *)request->operands[position] + lane * scalar->size);
}

// False if the atomic only reads.
static bool updated_value(const EvalRequest *request, uint32_t lane, Bits old, Bits *updated) {
    const Operation operation = request->expr->operation;
    if (operation == OP_ATOMIC_LOAD)
        return false;
    const Bits operand = operand_lane(request, 1, lane);
    if (operation == OP_ATOMIC_CAS && old != operand)
        return false;
    if (arithmetic_has(operation))
        *updated = arithmetic_apply(operation, type_lane(request->expr->type),
                                    (const Bits[]){old, operand});
    else
        *updated = operation == OP_ATOMIC_CAS ? operand_lane(request, 2, lane) : operand;
    return true;
}

static bool update_lane(SimRun *launch, uint32_t lane) {
    const EvalRequest *request = &launch->thread->request;
    const IrExpr *expr = request->expr;
    const Type *type = type_lane(expr->operands[0]->type);
    EvalReference place;
    memcpy(&place, request->operands[0], sizeof place);
    place.offset += lane_in_memory(expr->operands[0], lane) * type->size;
    Region *region = place.memory;
    uint8_t *bytes = region ? region->memory.bytes + place.offset : (void *)(uintptr_t)place.offset;

    const Bits old = bits_load(type, bytes);
    Bits updated = old;
    const bool writes = updated_value(request, lane, old, &updated);
    const SimAccess access = {region, place.offset, type->size,
                              writes ? ACCESS_ATOMIC_WRITE : ACCESS_ATOMIC_READ, request->site};
    const bool replaces =
        expr->operation == OP_ATOMIC_STORE || expr->operation == OP_ATOMIC_EXCHANGE;
    if (region && !sim_observe_atomic(launch, &access, !replaces))
        return false;
    if (updated != old) {
        bits_store(type, bytes, updated);
        launch->changes++;
    }
    if (expr->type->kind == TYPE_VECTOR)
        bits_store(type, (uint8_t *)request->result + lane * type->size, old);
    else
        give_bits(launch->thread, old);
    return true;
}

static bool do_atomic(SimRun *launch) {
    const IrExpr *expr = launch->thread->request.expr;
    const Type *type = expr->operands[0]->type;
    for (uint32_t lane = 0; lane < type->size / type_lane(type)->size; lane++)
        if (!update_lane(launch, lane))
            return false;
    // It may be waiting for another thread, or racing with one: either way, let the others run.
    launch->last_poll = expr;
    launch->thread->eval.fuel = 0;
    return true;
}

static bool accumulate(SimRun *launch) {
    const EvalRequest *request = &launch->thread->request;
    const IrExpr *site = request->expr;
    const Type *type = site->operands[0]->type, *scalar = type_lane(type);
    EvalReference place;
    memcpy(&place, request->operands[0], sizeof place);
    for (uint32_t lane = 0; lane < type->size / scalar->size; lane++) {
        const SimAccess access = {
            place.memory, place.offset + lane_in_memory(site->operands[0], lane) * scalar->size,
            scalar->size, ACCESS_ATOMIC_WRITE, request->site};
        uint8_t *bytes = access.region->memory.bytes + access.offset;
        const Bits term = operand_lane(request, 1, lane);
        const Bits operands[] = {bits_load(scalar, bytes), term};
        if (!sim_observe_atomic(launch, &access, true))
            return false;
        if (!site->accumulation.channel)
            bits_store(scalar, bytes,
                       arithmetic_apply((Operation)site->accumulation.combine, scalar, operands));
        else if (!sim_add_term(launch, site, bytes, term))
            return false;
    }
    return true;
}

bool sim_answer(SimRun *launch) {
    const SimThread *thread = launch->thread;
    const Operation operation = thread->request.expr->operation;
    switch (operation) {
    case OP_THREAD_INDEX: give_bits(thread, thread->index); return true;
    case OP_LANE: give_bits(thread, thread->index & (launch->warp - 1)); return true;
    case OP_WARP_INDEX: give_bits(thread, thread->index >> launch->warp_bits); return true;
    case OP_UNIFORM: return check_uniform(launch);
    case OP_ACCUMULATE: return accumulate(launch);
    case OP_FENCE: return sim_note_fence(launch);
    default:
        if (operation_has(operation, TRAIT_ATOMIC))
            return do_atomic(launch);
        return join_meeting(launch, operation_has(operation, TRAIT_MEETS_GROUP)
                                        ? &launch->group->all
                                        : sim_warp_of(launch, thread));
    }
}
