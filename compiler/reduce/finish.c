// The finish: each element that a tile may have reached takes in its partial totals.
//
// Each reduced axis is padded to a power of two with the identity, which makes the trees of the
// axes one tree. Some *lanes* of a group take an element, each a subtree, and then join them.
#include "reduce/reducer.h"

enum {
    BATCH_BYTES = 64,
    LOG_THREADS_WANTED = 17,
    LOG_FEWEST_LANES = 3,
    MOST_GROUPS = 4096,
    STACK = 64
};

// The reductions that end in one part of a view's elements.
typedef struct {
    Reducer *r;
    LIST(const Reduction *) members;
    const Channel *model;
    const Type *type;
    uint32_t batch;
    IrExpr *subscripts[MAX_RANK], *is_inside; // of the thread's element
    IrExpr *log_lanes, *lane, *elements_in_group;
    IrVar *exchange;
} Finisher;

static IrExpr *shift(Builder *b, Operation direction, const IrExpr *value, const IrExpr *bits) {
    return make_binary(b, direction, make_copy(b, value), make_copy(b, bits));
}

static IrExpr *less(Builder *b, const IrExpr *left, IrExpr *right) {
    return make_binary(b, OP_LESS, make_copy(b, left), right);
}

static IrExpr *ceil_log(Builder *b, IrExpr *count) {
    IrExpr *last = make_plus(b, at_least(b, count, 1), -1);
    return make_binary(b, OP_SUBTRACT, long_of(b, 64),
                       make_operation(b, OP_CLZ, I64_TYPE, last, NULL));
}

static bool is_open(const Reducer *r, const Reduction *reduction, uint32_t axis) {
    return !(reduction->channel->kept >> axis & 1) &&
           !((reduction->folded >> axis & 1) && r->tile->sides[axis].covers);
}

static IrExpr *log_padded_count(Reducer *r, const Reduction *reduction) {
    IrExpr *bits = long_of(&r->b, 0);
    for (uint32_t a = 0; a < r->axes.count; a++)
        if (is_open(r, reduction, a))
            bits = plus(&r->b, bits, ceil_log(&r->b, partials_along(r, reduction, a)));
    return bits;
}

// The first subscript that a channel may have in a dimension, or one that is after its last.
static IrExpr *bound_of(Reducer *r, const Channel *channel, uint32_t d, bool is_end) {
    Builder *b = &r->b;
    const Pattern *pattern = &channel->patterns[d];
    if (pattern->axis < 0)
        return plus(b, first_subscript(b, channel, d, NULL),
                    is_end ? keys_along(b, channel, d) : long_of(b, 0));
    const IrAxis *axis = &r->axes.items[pattern->axis];
    return first_subscript(b, channel, d, make_unchecked_copy(b, is_end ? axis->end : axis->start));
}

// Gives the count of the elements in the box around all that the members reach.
static IrExpr *find_box(const Finisher *f, IrExpr **firsts, IrExpr **lengths) {
    Builder *b = &f->r->b;
    IrExpr *count = long_of(b, 1);
    for (uint32_t d = 0; d < f->model->view->type->count; d++) {
        IrExpr *first = bound_of(f->r, f->model, d, false),
               *end = bound_of(f->r, f->model, d, true);
        for (uint32_t i = 1; i < f->members.count; i++) {
            first = make_binary(b, OP_MIN, first,
                                bound_of(f->r, f->members.items[i]->channel, d, false));
            end =
                make_binary(b, OP_MAX, end, bound_of(f->r, f->members.items[i]->channel, d, true));
        }
        firsts[d] = make_frozen(b, "first", at_least(b, first, 0));
        end = make_binary(b, OP_MIN, at_least(b, end, 0),
                          make_dimension(b, make_ref(b, f->model->view), d));
        lengths[d] = make_frozen(
            b, "length", at_least(b, make_binary(b, OP_SUBTRACT, end, make_copy(b, firsts[d])), 0));
        count = times(b, count, make_copy(b, lengths[d]));
    }
    return make_frozen(b, "elements", count);
}

// Gives whether the thread's element is one of the channel's, and in `kept` which.
static IrExpr *match_element(const Finisher *f, const Channel *channel, IrExpr **kept) {
    Builder *b = &f->r->b;
    IrExpr *positions[MAX_RANK] = {0}, *key = long_of(b, 0), *matches = make_copy(b, f->is_inside);
    for (uint32_t d = 0; d < channel->view->type->count; d++) {
        const Pattern *pattern = &channel->patterns[d];
        const int axis = pattern->axis;
        IrExpr *first = bound_of(f->r, channel, d, false);
        IrExpr *position = make_frozen(
            b, "position", make_binary(b, OP_SUBTRACT, make_copy(b, f->subscripts[d]), first));
        matches = make_and(b, matches, make_not(b, less(b, position, long_of(b, 0))));
        IrExpr *digit = axis < 0 ? position : long_of(b, 0);
        if (pattern->scale > 1) {
            IrExpr *scale = long_of(b, pattern->scale);
            digit = make_frozen(
                b, "digit",
                make_binary(b, OP_REMAINDER, make_copy(b, position), make_copy(b, scale)));
            position = make_frozen(b, "block", make_binary(b, OP_DIVIDE, position, scale));
        }
        key = plus(b, times(b, key, keys_along(b, channel, d)),
                   pattern->loop ? make_copy(b, digit) : long_of(b, 0));
        if (!is_constant(digit, 0))
            matches = make_and(b, matches, less(b, digit, keys_along(b, channel, d)));
        if (axis < 0)
            continue;
        if (positions[axis])
            matches = make_and(
                b, matches,
                make_binary(b, OP_EQUAL, make_copy(b, position), make_copy(b, positions[axis])));
        positions[axis] = position;
        matches = make_and(b, matches, less(b, position, axis_length(f->r, (uint32_t)axis)));
    }
    *kept = make_frozen(b, "kept", kept_position(f->r, channel, positions, key));
    return make_frozen(b, "matches", matches);
}

// How the padded positions of one reduction lie in its partial totals.
typedef struct {
    const Reduction *reduction;
    IrExpr *counts[MAX_RANK], *bits[MAX_RANK]; // of the open axes, the innermost first
    uint32_t rank;
    IrExpr *first, *stride;
} Partials;

static IrExpr *partial_at(Builder *b, const Partials *partials, IrExpr *position, IrExpr *exists) {
    const Reduction *reduction = partials->reduction;
    IrExpr *index = make_copy(b, partials->first), *stride = make_copy(b, partials->stride);
    for (uint32_t i = 0; i < partials->rank; i++) {
        IrExpr *digit = position = make_frozen(b, "position", position);
        position = shift(b, OP_SHIFT_RIGHT, position, partials->bits[i]);
        if (i + 1 < partials->rank)
            digit = make_frozen(b, "digit",
                                make_binary(b, OP_SUBTRACT, make_copy(b, digit),
                                            shift(b, OP_SHIFT_LEFT, position, partials->bits[i])));
        exists = make_and(b, exists, less(b, digit, make_copy(b, partials->counts[i])));
        index = plus(b, index, times(b, make_copy(b, digit), make_copy(b, stride)));
        stride = times(b, stride, make_copy(b, partials->counts[i]));
    }
    return make_choice(b, exists, element_at(b, reduction->partials, &index),
                       identity_for(b, reduction->channel->combine, reduction->type));
}

static IrExpr *stack_at(Builder *b, IrVar *stack, IrVar *level) {
    IrExpr *entry = make_index(b, make_ref(b, stack), make_ref(b, level));
    entry->is_unchecked = true;
    return entry;
}

// The stack has a subtree for each bit that is set in the count of those before this one.
static void add_carries(Builder *b, Operation combine, IrVar *stack, IrVar *total, IrVar *before) {
    IrVar *level = make_variable(b, VAR_INDEX, "level", I64_TYPE);
    IrExpr *zeros = make_operation(b, OP_COMPLEMENT, I64_TYPE, make_ref(b, before), NULL);
    IrVar *height = add_let(b, "height", make_operation(b, OP_CTZ, I64_TYPE, zeros, NULL));
    const IrChain outer = begin_chain(b);
    add_assignment(b, make_ref(b, total),
                   combined(b, combine, stack_at(b, stack, level), make_ref(b, total)));
    IrStmt *body = end_chain(b, outer);
    add_for(b, level, long_of(b, 0), make_ref(b, height), NULL, body)->unroll = 1;
    add_assignment(b, stack_at(b, stack, height), make_ref(b, total));
}

// Leaves the total of the lane's subtree in `total`.
static void add_subtree(const Finisher *f, const Partials *partials, IrVar *total) {
    Builder *b = &f->r->b;
    const Operation combine = f->model->combine;
    IrExpr *bits = make_binary(b, OP_SUBTRACT, log_padded_count(f->r, partials->reduction),
                               make_copy(b, f->log_lanes));
    IrExpr *length =
        make_frozen(b, "share", shift(b, OP_SHIFT_LEFT, long_of(b, 1), at_least(b, bits, 0)));
    IrVar *stack = add_var(b, "subtrees", type_array(b->session, f->type, STACK), NULL);
    stack->is_written_first = true;
    IrVar *batch = make_variable(b, VAR_INDEX, "batch", I64_TYPE);
    const IrChain outer = begin_chain(b);
    IrExpr *terms[BATCH_BYTES];
    for (uint32_t k = 0; k < f->batch; k++) {
        IrExpr *offset = make_plus(b, times(b, make_ref(b, batch), long_of(b, f->batch)), k);
        IrExpr *position = plus(b, times(b, make_copy(b, f->lane), make_copy(b, length)), offset);
        terms[k] = make_frozen(
            b, "partial", partial_at(b, partials, position, less(b, offset, make_copy(b, length))));
    }
    add_assignment(b, make_ref(b, total), pairwise(b, combine, terms, f->batch));
    const IrChain rest = begin_chain(b);
    add_carries(b, combine, stack, total, batch);
    add_if(b, less(b, long_of(b, f->batch), make_copy(b, length)), end_chain(b, rest), NULL);
    IrStmt *body = end_chain(b, outer);
    add_for(b, batch, long_of(b, 0), make_binary(b, OP_CEIL_DIV, length, long_of(b, f->batch)),
            NULL, body)
        ->unroll = 1;
}

// Leaves the total of an element's lanes in the first.
static void add_join(const Finisher *f, IrVar *total) {
    Builder *b = &f->r->b;
    IrExpr *own = make_cast(b, I64_TYPE, make_ref(b, f->r->thread));
    IrVar *level = make_variable(b, VAR_INDEX, "level", I64_TYPE);
    const IrChain outer = begin_chain(b);
    IrExpr *half =
        make_frozen(b, "half", shift(b, OP_SHIFT_LEFT, long_of(b, 1), make_ref(b, level)));
    IrExpr *place = make_binary(b, OP_BIT_AND, make_copy(b, f->lane),
                                make_plus(b, shifted_up(b, make_copy(b, half), 1), -1));
    IrExpr *other = plus(b, make_copy(b, own),
                         times(b, make_copy(b, half), make_copy(b, f->elements_in_group)));
    IrChain test = begin_chain(b);
    add_assignment(b, element_at(b, f->exchange, &own), make_ref(b, total));
    add_if(b, make_binary(b, OP_EQUAL, make_copy(b, place), half), end_chain(b, test), NULL);
    add_barrier_for(f->r);
    test = begin_chain(b);
    add_assignment(
        b, make_ref(b, total),
        combined(b, f->model->combine, make_ref(b, total), element_at(b, f->exchange, &other)));
    add_if(b, make_binary(b, OP_EQUAL, place, long_of(b, 0)), end_chain(b, test), NULL);
    IrStmt *body = end_chain(b, outer);
    add_for(b, level, long_of(b, 0), make_copy(b, f->log_lanes), NULL, body)->unroll = 1;
    add_barrier_for(f->r);
}

static void add_member(const Finisher *f, const Reduction *reduction, IrVar *sum,
                       IrVar *is_reached) {
    Builder *b = &f->r->b;
    Partials partials = {reduction,
                         .stride = make_frozen(b, "stride", kept_count(f->r, reduction->channel))};
    IrExpr *matches = match_element(f, reduction->channel, &partials.first);
    partials.first =
        make_frozen(b, "first", plus(b, make_copy(b, reduction->first_partial), partials.first));
    for (uint32_t a = f->r->axes.count; a-- > 0;) {
        if (!is_open(f->r, reduction, a))
            continue;
        IrExpr *count = partials.counts[partials.rank] =
            make_frozen(b, "count", partials_along(f->r, reduction, a));
        partials.bits[partials.rank++] = make_frozen(b, "bits", ceil_log(b, make_copy(b, count)));
    }
    IrVar *total = add_var(b, "total", f->type, identity_for(b, f->model->combine, f->type));
    const IrChain outer = begin_chain(b);
    add_assignment(b, make_ref(b, is_reached), make_int(b, BOOL_TYPE, true));
    if (partials.rank)
        add_subtree(f, &partials, total);
    else
        add_assignment(b, make_ref(b, total), element_at(b, reduction->partials, &partials.first));
    add_if(b, matches, end_chain(b, outer), NULL);
    if (partials.rank && f->exchange)
        add_join(f, total);
    add_assignment(b, make_ref(b, sum),
                   combined(b, f->model->combine, make_ref(b, sum), make_ref(b, total)));
}

// As many as have a batch each, but few where the elements alone keep the device busy.
static IrExpr *log_lanes_for(const Finisher *f, const IrExpr *elements) {
    Builder *b = &f->r->b;
    IrExpr *bits = long_of(b, 0);
    for (uint32_t i = 0; f->exchange && i < f->members.count; i++)
        bits = make_binary(
            b, OP_MAX, bits,
            make_plus(b, log_padded_count(f->r, f->members.items[i]), -__builtin_ctz(f->batch)));
    IrExpr *wanted = make_binary(b, OP_SUBTRACT, long_of(b, LOG_THREADS_WANTED),
                                 ceil_log(b, make_copy(b, elements)));
    bits = make_binary(b, OP_MIN, bits, at_least(b, wanted, LOG_FEWEST_LANES));
    return f->exchange
               ? make_frozen(b, "log_lanes",
                             make_binary(b, OP_MIN, bits, long_of(b, __builtin_ctz(f->r->threads))))
               : long_of(b, 0);
}

static void find_element(Finisher *f, IrVar *part, const IrExpr *elements, IrExpr *const *firsts,
                         IrExpr *const *lengths) {
    Builder *b = &f->r->b;
    IrExpr *thread = make_cast(b, I64_TYPE, make_ref(b, f->r->thread));
    IrExpr *own =
        make_binary(b, OP_BIT_AND, thread, make_plus(b, make_copy(b, f->elements_in_group), -1));
    IrExpr *rest =
        make_frozen(b, "element",
                    plus(b, times(b, make_ref(b, part), make_copy(b, f->elements_in_group)), own));
    f->is_inside = make_frozen(b, "is_inside", less(b, rest, make_copy(b, elements)));
    for (uint32_t d = f->model->view->type->count; d-- > 0;) {
        IrExpr *length = at_least(b, make_copy(b, lengths[d]), 1);
        IrExpr *digit =
            d ? make_binary(b, OP_REMAINDER, make_copy(b, rest), make_copy(b, length)) : rest;
        f->subscripts[d] = make_frozen(b, "subscript", plus(b, make_copy(b, firsts[d]), digit));
        rest = d ? make_frozen(b, "rest", make_binary(b, OP_DIVIDE, make_copy(b, rest), length))
                 : rest;
    }
}

static void add_finisher(Finisher *f, const IrExpr *first, const IrExpr *step) {
    Builder *b = &f->r->b;
    IrExpr *firsts[MAX_RANK], *lengths[MAX_RANK], *elements = find_box(f, firsts, lengths);
    f->log_lanes = log_lanes_for(f, elements);
    IrExpr *log_elements = make_binary(b, OP_SUBTRACT, long_of(b, __builtin_ctz(f->r->threads)),
                                       make_copy(b, f->log_lanes));
    f->elements_in_group = make_frozen(
        b, "in_group", at_least(b, shift(b, OP_SHIFT_LEFT, long_of(b, 1), log_elements), 1));
    f->lane = make_frozen(
        b, "lane",
        shift(b, OP_SHIFT_RIGHT, make_cast(b, I64_TYPE, make_ref(b, f->r->thread)), log_elements));
    IrVar *part = make_variable(b, VAR_INDEX, "part", I64_TYPE);
    const IrChain outer = begin_chain(b);
    find_element(f, part, elements, firsts, lengths);
    IrExpr *is_writer =
        make_frozen(b, "is_writer",
                    make_and(b, make_copy(b, f->is_inside),
                             make_binary(b, OP_EQUAL, make_copy(b, f->lane), long_of(b, 0))));
    IrExpr *old = make_cast(b, f->type, place_at(b, f->model, f->subscripts));
    IrVar *sum = add_var(b, "sum", f->type, make_choice(b, is_writer, old, make_zero(b, f->type)));
    IrVar *is_reached = add_var(b, "is_reached", BOOL_TYPE, NULL);
    for (uint32_t i = 0; i < f->members.count; i++)
        add_member(f, f->members.items[i], sum, is_reached);
    const IrChain test = begin_chain(b);
    add_assignment(b, place_at(b, f->model, f->subscripts),
                   make_cast(b, f->model->place->type, make_ref(b, sum)));
    add_if(b, make_and(b, make_copy(b, is_writer), make_ref(b, is_reached)), end_chain(b, test),
           NULL);
    IrStmt *body = end_chain(b, outer);
    IrExpr *parts = make_binary(b, OP_CEIL_DIV, elements, make_copy(b, f->elements_in_group));
    // A CPU's groups each take a run of elements, and so share no cache lines.
    IrExpr *run =
        f->r->threads == 1
            ? make_frozen(b, "run",
                          make_binary(b, OP_CEIL_DIV, make_copy(b, parts), make_copy(b, step)))
            : NULL;
    IrExpr *start = run ? times(b, make_copy(b, first), run) : make_copy(b, first);
    IrStmt *loop =
        run ? add_for(
                  b, part, start,
                  make_binary(b, OP_MIN, plus(b, make_copy(b, start), make_copy(b, run)), parts),
                  NULL, body)
            : add_for(b, part, start, parts, make_copy(b, step), body);
    loop->unroll = 1;
    loop->is_unchecked = true;
}

static bool share_elements(const Reduction *a, const Reduction *b) {
    return a->channel->view == b->channel->view &&
           a->channel->place_offset == b->channel->place_offset;
}

void add_finish(Reducer *r, IrExpr *first, IrExpr *step) {
    Map exchanges = {0};
    const Reduction *const all = r->reductions.items, *const end = all + r->reductions.count;
    for (const Reduction *model = all; model < end; model++) {
        Finisher f = {r, .model = model->channel, .type = model->type, .batch = 1};
        for (const Reduction *each = all; model->leaves_partials && each < end; each++)
            if (share_elements(model, each))
                PUSH(r->unit.scratch, f.members, each);
        if (!f.members.count || f.members.items[0] != model)
            continue;
        while (f.batch < 2 || 2 * f.batch * f.type->size <= BATCH_BYTES)
            f.batch *= 2;
        f.exchange = map_get_address(&exchanges, f.type);
        if (!f.exchange && r->threads > 1)
            f.exchange =
                add_shared(&r->b, "exchange", f.type, 1, (IrExpr *[]){long_of(&r->b, r->threads)});
        map_put_address(r->unit.scratch, &exchanges, f.type, f.exchange);
        add_finisher(&f, first, step);
    }
}

// Any number is right.
IrExpr *groups_to_finish(Reducer *r) {
    Builder *b = &r->b;
    IrExpr *work = long_of(b, 0);
    EACH_ITEM (each, r->reductions)
        if (each->leaves_partials)
            work = make_binary(b, OP_MAX, work, partial_count(r, each));
    const int64_t in_group = r->threads > 1 ? 2 * r->threads : 1 << 16;
    return make_binary(b, OP_MIN, make_binary(b, OP_CEIL_DIV, work, long_of(b, in_group)),
                       long_of(b, MOST_GROUPS));
}
