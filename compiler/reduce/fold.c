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

// False if there is nothing left to fold.
static bool add_step(Reducer *r, Folding *folding) {
    Builder *b = &r->b;
    const Reduction *reduction = folding->reduction;
    uint32_t axis = r->axes.count;
    while (axis-- > 0 && !((reduction->folded >> axis & 1) && folding->sides[axis]))
        continue;
    if (axis >= r->axes.count)
        return false;
    const uint32_t radix = folding->sides[axis] < LOG_RADIX ? folding->sides[axis] : LOG_RADIX;
    const uint32_t inner = bits_below(r, folding, axis),
                   next = folding->first ? 0 : slot_count(reduction);
    folding->sides[axis] = (uint8_t)(folding->sides[axis] - radix);
    Sweep sweep = sweep_begin(r, key_count(b, reduction->channel),
                              bits_below(r, folding, MAX_RANK) - inner, inner);
    IrExpr *from =
        plus(b, shifted_up(b, make_copy(b, sweep.outer), inner + radix), make_copy(b, sweep.inner));
    from = make_frozen(b, "from", from);
    IrExpr *terms[1 << LOG_RADIX];
    for (uint32_t k = 0; k < 1U << radix; k++)
        terms[k] = cell_at(r, reduction, sweep.key,
                           make_plus(b, make_copy(b, from), folding->first + (k << inner)));
    IrExpr *to = make_plus(b, plus(b, shifted_up(b, sweep.outer, inner), sweep.inner), next);
    add_assignment(b, cell_at(r, reduction, sweep.key, to),
                   pairwise(b, reduction->channel->combine, terms, 1U << radix));
    sweep_end(r, &sweep);
    folding->first = next;
    return true;
}

// Gives each key's subscript, and whether the element exists.
static IrExpr *find_subscripts(Reducer *r, const Channel *channel, IrExpr *const *positions,
                               IrExpr *key, IrExpr **subscripts) {
    Builder *b = &r->b;
    IrExpr *exists = NULL;
    for (uint32_t d = channel->view->type->count; d-- > 0;) {
        const Pattern *pattern = &channel->patterns[d];
        IrExpr *subscript = make_copy(b, pattern->offset);
        if (pattern->loop) {
            IrExpr *digit =
                make_binary(b, OP_REMAINDER, make_copy(b, key), keys_along(b, channel, d));
            subscript = make_plus(b, digit, first_key(channel, d));
            key = make_binary(b, OP_DIVIDE, key, keys_along(b, channel, d));
        } else if (pattern->axis >= 0) {
            IrExpr *start = make_unchecked_copy(b, r->axes.items[pattern->axis].start);
            subscript = plus(b, plus(b, start, make_copy(b, positions[pattern->axis])), subscript);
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
            index = plus(b, times(b, index, axis_length(r, a)),
                         make_copy(b, positions[a]));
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
    IrExpr *positions[MAX_RANK], *is_inside = NULL;
    for (uint32_t a = 0; a < r->axes.count; a++) {
        const uint32_t below = bits_below(r, folding, a);
        positions[a] = r->corners[a];
        if (reduction->folded >> a & 1)
            continue;
        IrExpr *offset = below < inner && folding->sides[a]
                             ? make_copy(b, sweep.inner)
                             : bits_of(b, sweep.outer, bits_below(r, folding, MAX_RANK) - inner, below - inner, folding->sides[a]);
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
