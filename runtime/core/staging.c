// Gives a call's views their memory on the device, and brings back what the host is to have.
#include "core/staging.h"

#include "core/batch.h"
#include "core/transfer.h"

#include <stdlib.h>

// Host arrays that overlap, directly or through others. They go to the device as one, so that they
// overlap there too, and the same rules apply to them as to buffers.
typedef struct {
    Extent extent;
    uint32_t members;
} Cluster;

static Extent host_extent(const ArgumentSlot *slot) {
    return (Extent){NULL, slot->reach.start, slot->source == SOURCE_HOST ? slot->reach.bytes : 0};
}

static bool is_member(const ArgumentSlot *slot, Extent cluster) {
    return host_extent(slot).bytes && extents_overlap(host_extent(slot), cluster);
}

static Extent join_extents(Extent a, Extent b) {
    const uint64_t start = a.start < b.start ? a.start : b.start;
    const uint64_t a_end = a.start + a.bytes, b_end = b.start + b.bytes;
    return (Extent){NULL, start, (a_end > b_end ? a_end : b_end) - start};
}

static Cluster find_cluster(const EntryCall *call, uint32_t first) {
    Cluster cluster = {host_extent(&call->slots[first]), 0};
    for (uint64_t before = 0; before != cluster.extent.bytes;) {
        before = cluster.extent.bytes;
        cluster.members = 0;
        for (uint32_t i = first; i < declared_count(call); i++) {
            if (is_member(&call->slots[i], cluster.extent)) {
                cluster.extent = join_extents(cluster.extent, host_extent(&call->slots[i]));
                cluster.members++;
            }
        }
    }
    return cluster;
}

// Finds a lead of a few bytes before the cluster that leaves each of its arrays aligned.
static bool find_lead(const EntryCall *call, uint32_t first, Extent cluster, uint64_t *lead) {
    for (*lead = 0; *lead < MEMORY_ALIGNMENT; ++*lead) {
        bool is_aligned = true;
        for (uint32_t i = first; i < declared_count(call); i++)
            if (is_member(&call->slots[i], cluster))
                is_aligned &= (*lead + (uintptr_t)call->slots[i].host - cluster.start) %
                                  call->plan->parameters[i].element->alignment ==
                              0;
        if (is_aligned)
            return true;
    }
    return false;
}

static void place_members(EntryCall *call, uint32_t first, Extent whole, Block *block,
                          uint64_t lead) {
    for (uint32_t i = first; i < declared_count(call); i++) {
        if (is_member(&call->slots[i], whole)) {
            call->arguments[i].view.memory = block;
            call->arguments[i].view.offset = lead + (uintptr_t)call->slots[i].host - whole.start;
            call->slots[i].is_lent = !call->slots[first].borrowed;
        }
    }
}

// The device may work in the host's own arrays where no failure could spoil them. A fresh one has
// nothing to spoil, but is cleared, which must reach no other.
static bool may_lend(const EntryCall *call, uint32_t first, Cluster cluster, bool cannot_fail) {
    for (uint32_t i = first; i < declared_count(call); i++) {
        const ArgumentSlot *slot = &call->slots[i];
        const Parameter *parameter = &call->plan->parameters[i];
        const bool is_safe =
            slot->is_fresh ? cluster.members == 1 : parameter->mode == MODE_IN || cannot_fail;
        if (is_member(slot, cluster.extent) &&
            (!is_safe || (uintptr_t)slot->host % parameter->element->alignment))
            return false;
    }
    return true;
}

// No stream holds it, since the call waits.
typedef struct {
    Block block;
    BackendMemory memory;
} LentBlock;

static ambi_status lend_cluster(EntryCall *call, uint32_t first, Extent whole, ambi_error **error) {
    LentBlock *lent = scratch_take(&call->scratch, sizeof *lent);
    if (!lent)
        return api_fail_memory(error);
    lent->memory = backend_host_memory((void *)(uintptr_t)whole.start);
    lent->block = (Block){.device = call->plan->device,
                          .memory = &lent->memory,
                          .bytes = whole.bytes,
                          .is_temporary = true};
    place_members(call, first, whole, &lent->block, 0);
    return AMBI_OK;
}

static ambi_status copy_cluster(EntryCall *call, ambi_stream *stream, uint32_t first,
                                Cluster cluster, ambi_error **error) {
    ArgumentSlot *slot = &call->slots[first];
    const Parameter *parameter = &call->plan->parameters[first];
    const Extent whole = cluster.extent;
    uint64_t lead;
    if (!find_lead(call, first, whole, &lead))
        return api_fail_at(error, AMBI_ERROR_REFUSED, SEVERITY_ERROR, parameter->span,
                           "the argument `%s` and another overlap, and are not both aligned",
                           parameter->name);
    TRY(stream_borrow(stream, lead + whole.bytes, &slot->borrowed, error));
    place_members(call, first, whole, slot->borrowed, lead);
    if (cluster.members == 1 && (slot->is_fresh || parameter->is_overwritten))
        return AMBI_OK;
    return transfer_upload(stream, slot->borrowed, lead, (const void *)(uintptr_t)whole.start,
                           whole.bytes, error);
}

static ambi_status place_views(EntryCall *call, ambi_stream *stream, bool cannot_fail,
                               ambi_error **error) {
    const bool lends = stream->device->backend->reaches_host_memory;
    for (uint32_t i = 0; i < declared_count(call); i++) {
        ArgumentSlot *slot = &call->slots[i];
        EvalView *view = &call->arguments[i].view;
        if (view->memory || !slot->bytes)
            continue;
        if (slot->source == SOURCE_HOST) {
            const Cluster cluster = find_cluster(call, i);
            TRY(lends && may_lend(call, i, cluster, cannot_fail)
                    ? lend_cluster(call, i, cluster.extent, error)
                    : copy_cluster(call, stream, i, cluster, error));
        } else if (slot->source == SOURCE_OMITTED) {
            TRY(stream_borrow(stream, slot->bytes, &slot->borrowed, error));
            view->memory = slot->borrowed;
        }
    }
    return AMBI_OK;
}

bool staging_writes_in_place(const EntryCall *call) {
    for (uint32_t i = 0; i < declared_count(call); i++)
        if (call->slots[i].is_lent && !call->slots[i].is_fresh &&
            call->plan->parameters[i].mode != MODE_IN)
            return true;
    return false;
}

// The call's wait also reports a fault of earlier work, here or in whatever wrote its buffers.
static ambi_status check_can_fail(const EntryCall *call, const Launch *launch, bool *can_fail,
                                  ambi_error **error) {
    for (uint32_t i = 0; i < declared_count(call); i++)
        if (call->slots[i].source == SOURCE_BUFFER && call->slots[i].bytes &&
            !batch_trace(launch->stream, call->arguments[i].view.memory, false))
            return api_fail_memory(error);
    Launch question = *launch;
    question.may_fault = can_fail;
    *can_fail = stream_may_fail(launch->stream);
    return *can_fail ? AMBI_OK : launch_kernel(&question, error);
}

// Which checks a kernel keeps depends on its views, so they are first lent, and then taken back.
static ambi_status place_safely(EntryCall *call, ambi_stream *stream, const Launch *launch,
                                ambi_error **error) {
    TRY(place_views(call, stream, launch != NULL, error));
    bool can_fail = false;
    if (launch && staging_writes_in_place(call))
        TRY(check_can_fail(call, launch, &can_fail, error));
    if (!can_fail)
        return AMBI_OK;
    for (uint32_t i = 0; i < declared_count(call); i++)
        if (call->slots[i].is_lent)
            call->arguments[i].view.memory = NULL;
    return place_views(call, stream, false, error);
}

// As the caller gave it.
static SizedView given_view(const EntryCall *call, uint32_t index) {
    const ArgumentSlot *slot = &call->slots[index];
    const EvalView *bound = &call->arguments[index].view;
    SizedView view = slot->scattered
                         ? *slot->scattered
                         : sized_view(bound, call->plan->function->parameters.items[index]->type);
    view.at.memory = bound->memory;
    view.at.offset = slot->source == SOURCE_HOST ? (uintptr_t)slot->host : bound->offset;
    return view;
}

// A host's array moves whole, gaps and all, unless those are most of it, or it has to come back:
// what lies in them is not the call's to write.
static bool is_awkward(const EntryCall *call, uint32_t index) {
    const ArgumentSlot *slot = &call->slots[index];
    const Parameter *parameter = &call->plan->parameters[index];
    if (slot->scattered || slot->source != SOURCE_HOST || !slot->arg->strides || !slot->bytes)
        return slot->scattered;
    const EvalView *view = &call->arguments[index].view;
    if (view_stride_bits(view, parameter->rank) % parameter->element->alignment)
        return true;
    if (parameter->mode != MODE_IN)
        return slot->reach.bytes != slot->bytes;
    return slot->reach.bytes / 2 > slot->bytes && !call->plan->device->backend->reaches_host_memory;
}

static void take_packed(EntryCall *call, uint32_t index) {
    const EvalView *packed = &call->packing.views[index].packed.at;
    const Parameter *parameter = &call->plan->parameters[index];
    ArgumentSlot *slot = &call->slots[index];
    EvalView *view = &call->arguments[index].view;
    view_make_contiguous(view, parameter->rank, parameter->element->size);
    view->memory = packed->memory;
    view->offset = packed->offset;
    slot->host = (char *)(uintptr_t)packed->offset;
    slot->reach = (ViewReach){packed->offset, slot->bytes};
}

static ambi_status pack_awkward(EntryCall *call, ambi_stream *stream, ambi_error **error) {
    const IrFunction *function = call->plan->function;
    const uint32_t count = declared_count(call);
    bool packs = false;
    for (uint32_t i = 0; i < count; i++)
        packs |= is_awkward(call, i);
    PackedView *views = packs ? scratch_take(&call->scratch, count * sizeof *views) : NULL;
    if (!views)
        return packs ? api_fail_memory(error) : AMBI_OK;
    for (uint32_t i = 0; i < count; i++) {
        const Parameter *parameter = &call->plan->parameters[i];
        views[i] = call->slots[i].source < SOURCE_HOST
                       ? (PackedView){0}
                       : (PackedView){parameter->name, given_view(call, i),
                                      parameter->mode != MODE_IN, .is_needed = is_awkward(call, i)};
    }
    call->packing = (Packing){{stream, call->plan, function->span}, function->name, views, count};
    TRY(packing_begin(&call->packing, error));
    for (uint32_t i = 0; i < count; i++)
        if (views[i].is_packed)
            take_packed(call, i);
    return AMBI_OK;
}

// A host's array that is still strided has no gaps, and keeps its layout on the device.
static ambi_status clear_fresh(const EntryCall *call, ambi_stream *stream, uint32_t index,
                               ambi_error **error) {
    const Parameter *parameter = &call->plan->parameters[index];
    const SizedView view = {call->arguments[index].view, parameter->rank, parameter->element->size};
    const ViewReach reach = view_reach(&view.at, view.rank, view.element_bytes);
    if (reach.bytes == call->slots[index].bytes)
        return transfer_clear(stream, view.at.memory, reach.start, reach.bytes, error);
    void *zeros = calloc(1, view.element_bytes);
    const ambi_status status =
        zeros ? view_fill(&(Mover){stream, call->plan, parameter->span}, &view, zeros, error)
              : api_fail_memory(error);
    free(zeros);
    return status;
}

ambi_status staging_begin(EntryCall *call, ambi_stream *stream, const Launch *launch,
                          ambi_error **error) {
    TRY(pack_awkward(call, stream, error));
    TRY(place_safely(call, stream, launch, error));
    for (uint32_t i = 0; i < declared_count(call); i++)
        if (call->slots[i].is_fresh && !call->plan->parameters[i].is_overwritten)
            TRY(clear_fresh(call, stream, i, error));
    return AMBI_OK;
}

// A fault must leave the host's arrays as they were, which costs a second wait only where there
// can be one.
ambi_status staging_fetch(const EntryCall *call, ambi_stream *stream, ambi_error **error) {
    for (uint32_t i = 0; i < declared_count(call); i++) {
        const ArgumentSlot *slot = &call->slots[i];
        const EvalView *view = &call->arguments[i].view;
        if (slot->source != SOURCE_HOST || slot->is_lent ||
            call->plan->parameters[i].mode == MODE_IN)
            continue;
        if (stream_may_fail(stream))
            TRY(stream_wait(stream, error));
        const uint64_t before = (uintptr_t)slot->host - slot->reach.start;
        TRY(transfer_download(stream, before ? slot->host - before : slot->host, view->memory,
                              view->offset - before, slot->bytes, true, error));
    }
    return AMBI_OK;
}

void staging_end(const EntryCall *call, ambi_stream *stream) {
    for (uint32_t i = 0; i < declared_count(call); i++)
        if (call->slots[i].borrowed)
            stream_give_back(stream, call->slots[i].borrowed);
}
