// Folds a tile's slots along its reduced axes, and hands on what is left.
#include "reduce/reducer.h"

#include <string.h>

// How far a reduction has been folded. Each step writes to the other half of the row.
typedef struct {
    const Reduction *reduction;
    uint8_t sides[MAX_RANK];
    uint32_t first; // cell
} Folding;

// The bits of a slot's number that lie below those of the axis; all of them for no axis.
static uint32_t bits_below(const Reducer *r, const Folding *folding, uint32_t axis) {
    uint32_t bits = 0;
    for (uint32_t i = 0; i < r->axes.count && r->survey->ranking[i] != axis; i++)
        bits += folding->sides[r->survey->ranking[i]];
    return bits;
}

// Some neighbouring bits of a slot's number, which are the next to be folded.
typedef struct {
    uint32_t inner, count;
} Step;

// They may belong to several axes.
static Step take_step(const Reducer *r, Folding *folding, uint32_t most) {
    Step step = {0};
    for (uint32_t axis = r->axes.count; axis-- > 0 && step.count < most;) {
        if (!(folding->reduction->folded >> axis & 1) || !folding->sides[axis])
            continue;
        if (step.count && bits_below(r, folding, axis) != step.inner)
            break;
        const uint32_t taken = lesser(folding->sides[axis], most - step.count);
        step = (Step){bits_below(r, folding, axis), step.count + taken};
        folding->sides[axis] = (uint8_t)(folding->sides[axis] - taken);
    }
    return step;
}

static uint32_t other_half(const Folding *folding) {
    return folding->first ? 0 : slot_count(folding->reduction);
}

// Where a few kept slots lie between the terms, the lanes of a warp would read from the same banks.
// Each swaps some subtrees with their siblings, which leaves the total as it is. NULL for no swaps.
static IrExpr *bank_swaps(Reducer *r, const IrExpr *outer, Step step) {
    enum { LOG_BANKS = 5 };
    if (r->threads == 1 || !step.inner || step.inner >= LOG_BANKS)
        return NULL;
    const uint32_t in_other_banks = LOG_BANKS - lesser(LOG_BANKS, step.inner + step.count);
    return make_frozen(
        &r->b, "swaps",
        shifted_up(&r->b, bits_of(&r->b, outer, 63, in_other_banks, step.count), step.inner));
}

static void add_radix(Reducer *r, Folding *folding, Step step) {
    Builder *b = &r->b;
    const Reduction *reduction = folding->reduction;
    Sweep sweep = sweep_begin(r, key_count(b, reduction->channel),
                              bits_below(r, folding, MAX_RANK) - step.inner, step.inner);
    IrExpr *from = plus(b, shifted_up(b, make_copy(b, sweep.outer), step.inner + step.count),
                        make_copy(b, sweep.inner));
    from = make_frozen(b, "from", from);
    IrExpr *terms[1 << LOG_RADIX];
    IrExpr *swaps = bank_swaps(r, sweep.outer, step);
    for (uint32_t k = 0; k < 1U << step.count; k++) {
        IrExpr *offset =
            swaps ? make_binary(b, OP_BIT_XOR, make_copy(b, swaps), long_of(b, k << step.inner))
                  : long_of(b, k << step.inner);
        terms[k] = cell_at(r, reduction, sweep.key,
                           plus(b, make_copy(b, from), make_plus(b, offset, folding->first)));
    }
    IrExpr *to = make_plus(b, plus(b, shifted_up(b, sweep.outer, step.inner), sweep.inner),
                           other_half(folding));
    add_assignment(b, cell_at(r, reduction, sweep.key, to),
                   pairwise(b, reduction->channel->combine, terms, 1U << step.count));
    sweep_end(r, &sweep);
    folding->first = other_half(folding);
}

// Adds neighbours as a CPU's vectors do it fastest, within each 16 bytes. Of each two vectors of
// 32, it leaves the sums of their first halves and then those of their second halves.
static void add_pairs_in_lanes(Reducer *r, Folding *folding, uint32_t log_slots,
                               uint32_t log_lane) {
    Builder *b = &r->b;
    const Reduction *reduction = folding->reduction;
    Sweep sweep = sweep_begin(r, key_count(b, reduction->channel), log_slots - log_lane - 2, 0);
    for (uint32_t k = 0; k < 2U << log_lane; k++) {
        const uint32_t pairs = 1U << (log_lane - 1), quarter = k / pairs;
        const uint32_t from = ((quarter % 2 * 2 + quarter / 2) << log_lane) + k % pairs * 2;
        IrExpr *terms[2];
        for (uint32_t i = 0; i < 2; i++)
            terms[i] = cell_at(r, reduction, sweep.key,
                               make_plus(b, shifted_up(b, make_copy(b, sweep.outer), log_lane + 2),
                                         folding->first + from + i));
        IrExpr *to = make_plus(b, shifted_up(b, make_copy(b, sweep.outer), log_lane + 1),
                               other_half(folding) + k);
        add_assignment(b, cell_at(r, reduction, sweep.key, to),
                       pairwise(b, reduction->channel->combine, terms, 2));
    }
    sweep_end(r, &sweep);
    folding->first = other_half(folding);
}

// Once each half of a vector has one sum left, the halves are added.
static bool add_step_in_lanes(Reducer *r, Folding *folding) {
    const Type *type = folding->reduction->type;
    const uint32_t log_slots = bits_below(r, folding, MAX_RANK),
                   log_lane = floor_log(WIDEST_ACCESS / type->size);
    if (r->threads > 1 || !type_is_float(type) || log_slots < 2 * log_lane + 2)
        return false;
    Folding after = *folding;
    const Step step = take_step(r, &after, log_lane + 1);
    if (step.inner || step.count <= log_lane)
        return false;
    for (uint32_t level = 0; level < log_lane; level++)
        add_pairs_in_lanes(r, &after, log_slots - level, log_lane);
    add_radix(r, &after, (Step){log_lane, 1});
    *folding = after;
    return true;
}

// False if there is nothing left to fold.
static bool add_step(Reducer *r, Folding *folding) {
    if (add_step_in_lanes(r, folding))
        return true;
    const Step step = take_step(r, folding, LOG_RADIX);
    if (step.count)
        add_radix(r, folding, step);
    return step.count;
}

// Gives each key's subscript, and whether the element exists.
static IrExpr *find_subscripts(Reducer *r, const Channel *channel, IrExpr *const *positions,
                               IrExpr *key, IrExpr **subscripts) {
    Builder *b = &r->b;
    IrExpr *exists = NULL;
    for (uint32_t d = channel->view->type->count; d-- > 0;) {
        const Pattern *pattern = &channel->patterns[d];
        IrExpr *index = pattern->axis < 0
                            ? NULL
                            : plus(b, make_unchecked_copy(b, r->axes.items[pattern->axis].start),
                                   make_copy(b, positions[pattern->axis]));
        IrExpr *subscript = first_subscript(b, channel, d, index);
        if (pattern->loop) {
            IrExpr *digit =
                make_binary(b, OP_REMAINDER, make_copy(b, key), keys_along(b, channel, d));
            subscript = plus(b, digit, subscript);
            key = make_binary(b, OP_DIVIDE, key, keys_along(b, channel, d));
        }
        subscripts[d] = make_frozen(b, "subscript", subscript);
        exists =
            make_and(b, exists,
                     make_binary(b, OP_GREATER_EQUAL, make_copy(b, subscripts[d]), long_of(b, 0)));
        exists = make_and(b, exists,
                          make_binary(b, OP_LESS, make_copy(b, subscripts[d]),
                                      make_dimension(b, make_ref(b, channel->view), d)));
    }
    return exists;
}

static void add_update(Reducer *r, const Reduction *reduction, IrExpr *const *positions,
                       IrExpr *key, IrExpr *total) {
    Builder *b = &r->b;
    const Channel *channel = reduction->channel;
    IrExpr *subscripts[MAX_RANK];
    IrExpr *exists = find_subscripts(r, channel, positions, key, subscripts);
    const IrChain outer = begin_chain(b);
    IrExpr *place = place_at(b, channel, subscripts);
    if (reduction->is_atomic) {
        add_stmt(b, IR_EVALUATE,
                 make_accumulation(b, channel->combine, place, make_cast(b, place->type, total)));
    } else {
        IrExpr *old = make_cast(b, reduction->type, make_copy(b, place));
        add_assignment(b, place,
                       make_cast(b, place->type, combined(b, channel->combine, old, total)));
    }
    add_if(b, exists, end_chain(b, outer), NULL);
}

// Those of one element lie far apart, since the finish has its threads along the elements.
static void add_partial(Reducer *r, const Reduction *reduction, IrExpr *const *positions,
                        IrExpr *key, IrExpr *total) {
    Builder *b = &r->b;
    IrExpr *index = long_of(b, 0);
    for (uint32_t a = 0; a < r->axes.count; a++)
        if (!(reduction->channel->kept >> a & 1))
            index = plus(b, times(b, index, partials_along(r, reduction, a)),
                         make_copy(b, positions[a]));
    index = plus(b, times(b, index, kept_count(r, reduction->channel)),
                 kept_position(r, reduction->channel, positions, key));
    index = plus(b, make_copy(b, reduction->first_partial), index);
    add_assignment(b, element_at(b, reduction->partials, &index), total);
}

IrExpr *kept_position(Reducer *r, const Channel *channel, IrExpr *const *positions, IrExpr *key) {
    Builder *b = &r->b;
    IrExpr *index = long_of(b, 0);
    for (uint32_t a = 0; a < r->axes.count; a++)
        if (channel->kept >> a & 1)
            index = plus(b, times(b, index, axis_length(r, a)), make_copy(b, positions[a]));
    return plus(b, times(b, index, key_count(b, channel)), make_copy(b, key));
}

static void add_delivery(Reducer *r, const Folding *folding) {
    Builder *b = &r->b;
    const Reduction *reduction = folding->reduction;
    uint32_t inner = 0;
    for (uint32_t i = 0; !inner && i < r->axes.count; i++)
        inner = folding->sides[r->survey->ranking[i]];
    Sweep sweep = sweep_begin(r, key_count(b, reduction->channel),
                              bits_below(r, folding, MAX_RANK) - inner, inner);
    IrExpr *positions[MAX_RANK] = {0}, *is_inside = NULL;
    for (uint32_t a = 0; a < r->axes.count; a++) {
        const uint32_t below = bits_below(r, folding, a);
        positions[a] = r->corners[a];
        if (reduction->folded >> a & 1)
            continue;
        IrExpr *offset = below < inner && folding->sides[a]
                             ? make_copy(b, sweep.inner)
                             : bits_of(b, sweep.outer, bits_below(r, folding, MAX_RANK) - inner,
                                       below - inner, folding->sides[a]);
        positions[a] = make_frozen(
            b, "position",
            plus(b, shifted_up(b, make_copy(b, r->corners[a]), side_bits(r->tile->sides[a])),
                 offset));
        is_inside = make_and(
            b, is_inside, make_binary(b, OP_LESS, make_copy(b, positions[a]), axis_length(r, a)));
    }
    const IrChain outer = begin_chain(b);
    IrExpr *slot =
        make_plus(b, plus(b, shifted_up(b, sweep.outer, inner), sweep.inner), folding->first);
    (reduction->leaves_partials ? add_partial : add_update)(r, reduction, positions, sweep.key,
                                                            cell_at(r, reduction, sweep.key, slot));
    add_if(b, is_inside, end_chain(b, outer), NULL);
    sweep_end(r, &sweep);
}

// The reductions go in step, and so share their barriers.
void add_folds(Reducer *r) {
    const uint32_t count = r->reductions.count;
    Folding *foldings = NEW_ARRAY(r->unit.scratch, Folding, count);
    for (uint32_t i = 0; i < count; i++) {
        foldings[i].reduction = &r->reductions.items[i];
        memcpy(foldings[i].sides, r->reductions.items[i].sides, MAX_RANK);
    }
    for (bool goes_on = count > 0; goes_on;) {
        add_barrier_for(r);
        goes_on = false;
        for (uint32_t i = 0; i < count; i++)
            goes_on |= add_step(r, &foldings[i]);
    }
    for (uint32_t i = 0; i < count; i++)
        add_delivery(r, &foldings[i]);
}
