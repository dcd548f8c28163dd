// Where each reduction of a tile keeps its terms and its partial totals.
#include "reduce/reducer.h"

// What bins and the finish may take of shared memory is the other half. A tile kernel may need
// more, and a little for votes.
static uint64_t room_for(const Reducer *r) {
    enum { SPARE_BYTES = 1024 };
    const Wide all = r->survey->target.shared_bytes;
    Wide used = SPARE_BYTES;
    EACH_ITEM (each, r->unit.kernel->shared)
        used += (Wide)(*each)->dims[0]->bits * (*each)->type->element->size;
    return (uint64_t)wide_max(0, wide_min(all / 2, all - used));
}

uint32_t slot_count(const Reduction *reduction) {
    uint32_t bits = 0;
    for (uint32_t a = 0; a < MAX_RANK; a++)
        bits += reduction->sides[a];
    return 1U << bits;
}

static bool is_only_channel(const Reducer *r, const Channel *channel) {
    for (uint32_t i = 0; i < r->channels.count; i++)
        if (r->channels.items[i] != channel && r->channels.items[i]->view == channel->view &&
            r->channels.items[i]->place_offset == channel->place_offset)
            return false;
    return true;
}

// Its author's atomics stay atomic, since another stream's may be at work on the same memory.
static bool is_authors_atomic(const Channel *channel) {
    for (uint32_t i = 0; i < channel->sites.count; i++)
        if (channel->sites.items[i].stmt->value->operation != OP_ACCUMULATE)
            return true;
    return false;
}

static Reduction plan_reduction(const Reducer *r, const Channel *channel) {
    Reduction plan = {channel, reduction_type(channel->place->type),
                      .is_private =
                          !channel->is_ordered && !channel->is_compensated && !is_jammed(r)};
    bool is_whole = true;
    for (uint32_t a = r->axes.count; a-- > 0;) {
        const TileSide side = r->tile->sides[a];
        if (channel->kept >> a & 1) {
            plan.is_private &= !side.run && !side.repeats;
            continue;
        }
        plan.folded |= is_whole || !channel->is_ordered ? 1U << a : 0;
        is_whole &= side.covers;
    }
    for (uint32_t a = 0; a < r->axes.count; a++) {
        const TileSide side = r->tile->sides[a];
        plan.in_registers[a] = (uint8_t)bits_in_registers(r->survey, r->tile, channel->kept, a);
        plan.sides[a] =
            (uint8_t)(plan.is_private ? side.lanes : side_bits(side) - plan.in_registers[a]);
    }
    const bool is_alone = is_whole && is_only_channel(r, channel);
    plan.leaves_partials = channel->is_ordered && !is_alone;
    plan.is_atomic = !channel->is_ordered && (!is_alone || is_authors_atomic(channel));
    // The first fold writes after the slots, where Kahan's terms are no longer needed.
    const uint32_t slots = slot_count(&plan);
    uint32_t first_fold = 0;
    for (uint32_t a = 0; a < r->axes.count; a++)
        if ((plan.folded >> a & 1) && plan.sides[a])
            first_fold = lesser(plan.sides[a], r->threads > 1 ? LOG_RADIX : 1);
    plan.row = slots + (channel->has_keys && channel->is_compensated ? slots
                        : first_fold                                 ? slots >> first_fold
                                                                     : 0);
    return plan;
}

void plan_reductions(Reducer *r) {
    uint64_t used = 0;
    for (uint32_t i = 0; i < r->channels.count; i++) {
        Reduction plan = plan_reduction(r, r->channels.items[i]);
        const IrExpr *keys = key_count(&r->b, plan.channel);
        const Wide bytes = keys->kind == IR_CONSTANT
                               ? (Wide)keys->bits * plan.row * plan.type->size + WIDEST_ACCESS
                               : INT64_MAX;
        plan.is_shared = used + bytes <= room_for(r);
        used += plan.is_shared ? (uint64_t)bytes : 0;
        PUSH(r->unit.scratch, r->reductions, plan);
    }
}

static IrExpr *cell_count(Reducer *r, const Reduction *reduction) {
    return times(&r->b, key_count(&r->b, reduction->channel), long_of(&r->b, reduction->row));
}

IrExpr *cells_of_a_group(Reducer *r) {
    IrExpr *count = NULL;
    EACH_ITEM (each, r->reductions)
        if (!each->is_shared)
            count = count ? plus(&r->b, count, cell_count(r, each)) : cell_count(r, each);
    return count;
}

IrExpr *partials_along(Reducer *r, const Reduction *reduction, uint32_t axis) {
    return reduction->folded >> axis & 1 ? tiles_along(r, axis)
                                         : at_least(&r->b, axis_length(r, axis), 0);
}

IrExpr *kept_count(Reducer *r, const Channel *channel) {
    IrExpr *count = key_count(&r->b, channel);
    for (uint32_t a = 0; a < r->axes.count; a++)
        if (channel->kept >> a & 1)
            count = times(&r->b, count, at_least(&r->b, axis_length(r, a), 0));
    return count;
}

IrExpr *partial_count(Reducer *r, const Reduction *reduction) {
    IrExpr *count = kept_count(r, reduction->channel);
    for (uint32_t a = 0; a < r->axes.count; a++)
        if (!(reduction->channel->kept >> a & 1))
            count = times(&r->b, count, partials_along(r, reduction, a));
    return count;
}

// One parameter serves all the reductions of a type.
typedef struct {
    IrVar *view;
    IrExpr *used;
} ScratchView;

// Gives the first of `count` elements.
static IrExpr *take_scratch(Reducer *r, Map *views, const Type *type, IrExpr *count, IrVar **view) {
    Builder *b = &r->b;
    ScratchView *scratch = map_get_address(views, type);
    if (!scratch) {
        scratch = NEW(r->unit.scratch, ScratchView);
        scratch->view = add_parameter(b, session_format(b->session, "scratch %s", type->name),
                                      type_view(b->session, type, 1, SPACE_DEVICE, false));
        scratch->view->mode = MODE_OUT;
        scratch->view->dims = NEW(b->session, IrExpr *);
        scratch->view->dims[0] = scratch->used = long_of(b, 0);
        map_put_address(r->unit.scratch, views, type, scratch);
    }
    IrExpr *first = make_frozen(b, "first", make_copy(b, scratch->used));
    scratch->used = plus(b, make_copy(b, first), make_copy(b, count));
    scratch->view->dims[0] = plus(b, scratch->view->dims[0], count);
    *view = scratch->view;
    return first;
}

void place_reductions(Reducer *r, IrVar *group, const IrExpr *groups) {
    Builder *b = &r->b;
    Map views = {0};
    EACH_ITEM (each, r->reductions) {
        IrExpr *cells = cell_count(r, each);
        if (each->leaves_partials)
            each->first_partial =
                take_scratch(r, &views, each->type, partial_count(r, each), &each->partials);
        if (!each->is_shared)
            each->first_cell =
                take_scratch(r, &views, each->type,
                             times(b, make_copy(b, groups), make_copy(b, cells)), &each->cells);
        if (!group)
            continue;
        if (each->is_shared)
            each->cells =
                add_shared(b, session_format(b->session, "%s_cells", each->channel->view->name),
                           each->type, 1, &cells);
        each->first_cell =
            each->is_shared
                ? long_of(b, 0)
                : make_frozen(b, "first_cell",
                              plus(b, each->first_cell, times(b, make_ref(b, group), cells)));
    }
}

IrExpr *cell_at(Reducer *r, const Reduction *reduction, IrExpr *key, IrExpr *place) {
    Builder *b = &r->b;
    IrExpr *row = times(b, make_copy(b, key), long_of(b, reduction->row));
    IrExpr *index = plus(b, plus(b, make_copy(b, reduction->first_cell), row), place);
    return element_at(b, reduction->cells, &index);
}

// Slots lie as memory does, so that neighbouring threads write neighbours.
IrExpr *slot_at(Reducer *r, const Reduction *reduction, IrExpr *const *slots) {
    Builder *b = &r->b;
    IrExpr *slot = long_of(b, 0);
    for (uint32_t i = 0, below = 0; i < r->axes.count; i++) {
        const uint32_t axis = r->survey->ranking[i];
        if (reduction->sides[axis])
            slot = plus(b, shifted_up(b, slots[axis], below), slot);
        below += reduction->sides[axis];
    }
    return slot;
}

IrExpr *slot_of_index(Reducer *r, const Reduction *reduction) {
    IrExpr *offsets[MAX_RANK];
    for (uint32_t a = 0; a < r->axes.count; a++)
        offsets[a] = make_ref(&r->b, r->offsets[a]);
    return reduction->is_private ? make_cast(&r->b, I64_TYPE, make_ref(&r->b, r->thread))
                                 : slot_at(r, reduction, offsets);
}
