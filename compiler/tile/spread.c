// The ways to spread an array over a group, and the expressions that find a thread's elements.
#include "tile/spreader.h"

#include <string.h>

enum { MOST_UNROLLED_BITS = 8 };

static Spread empty_spread(void) {
    Spread spread = {0};
    for (uint32_t t = 0; t < MOST_THREAD_BITS; t++)
        spread.threads[t].axis = NO_AXIS;
    return spread;
}

// Hands out an array's bits, the lowest of each axis first.
typedef struct {
    Spread spread;
    uint32_t bits[MAX_RANK], taken[MAX_RANK];
    uint32_t threads, most_threads; // in bits
} Dealer;

static Dealer dealer_for(const Spreader *d, const Shape *shape) {
    Dealer dealer = {empty_spread(), .most_threads = d->thread_bits};
    for (uint32_t a = 0; a < MAX_RANK; a++)
        dealer.bits[a] = bits_to_count(length_from_last(shape, a));
    return dealer;
}

// With NO_AXIS it goes on from each axis to the one before.
static void deal_bits(Dealer *dealer, uint32_t axis, bool to_threads, uint32_t count) {
    for (uint32_t a = 0; a < MAX_RANK; a++)
        for (; (axis == a || axis == NO_AXIS) && count && dealer->taken[a] < dealer->bits[a];
             count--) {
            if (to_threads && dealer->threads == dealer->most_threads)
                return;
            IndexBit *place = to_threads
                                  ? &dealer->spread.threads[dealer->threads++]
                                  : &dealer->spread.registers[dealer->spread.register_bits++];
            *place = (IndexBit){(uint8_t)a, (uint8_t)dealer->taken[a]++};
        }
}

static uint32_t bits_for_registers(const Dealer *dealer) {
    uint32_t bits = 0;
    for (uint32_t a = 0; a < MAX_RANK; a++)
        bits += dealer->bits[a];
    return bits > dealer->most_threads ? bits - dealer->most_threads : 0;
}

// The warps get the highest bits, so that a sum in order leaves them to the end.
Spread spread_for_memory(const Spreader *d, const Shape *shape) {
    Dealer dealer = dealer_for(d, shape);
    const uint32_t registers = bits_for_registers(&dealer);
    deal_bits(&dealer, 0, false, registers < d->vector_bits ? registers : d->vector_bits);
    deal_bits(&dealer, NO_AXIS, true, d->lane_bits > 5 ? d->lane_bits : 5);
    deal_bits(&dealer, NO_AXIS, false, registers - dealer.spread.register_bits);
    deal_bits(&dealer, NO_AXIS, true, MOST_THREAD_BITS);
    return dealer.spread;
}

// NVIDIA's: a warp has blocks of 16 rows by 8 columns, in each of which a lane has two pairs.
Spread spread_for_tensor_cores(const Spreader *d, const Shape *shape) {
    Dealer dealer = dealer_for(d, shape);
    deal_bits(&dealer, 0, false, 1);
    deal_bits(&dealer, 0, true, 2);
    deal_bits(&dealer, 1, true, 3);
    deal_bits(&dealer, 1, false, 1);
    deal_bits(&dealer, 1, true, MOST_THREAD_BITS);
    deal_bits(&dealer, NO_AXIS, false, MOST_REGISTER_BITS);
    return dealer.spread;
}

Spread spread_for_matrix_cores(const Spreader *d, const Shape *shape, uint32_t run_bits) {
    Dealer dealer = dealer_for(d, shape);
    deal_bits(&dealer, 0, false, run_bits);
    deal_bits(&dealer, 1, true, 4);
    deal_bits(&dealer, 0, true, d->lane_bits - 4);
    deal_bits(&dealer, 1, true, MOST_THREAD_BITS);
    deal_bits(&dealer, NO_AXIS, false, MOST_REGISTER_BITS);
    return dealer.spread;
}

Spread spread_for_outer_products(const Spreader *d, const Shape *shape) {
    Dealer dealer = dealer_for(d, shape);
    const uint32_t registers = bits_for_registers(&dealer);
    uint32_t columns = (registers + 1) / 2;
    if (registers - columns > dealer.bits[1])
        columns = registers - dealer.bits[1];
    deal_bits(&dealer, 0, false, columns < 2 ? columns : 2);
    deal_bits(&dealer, 0, true, dealer.bits[0] > columns ? dealer.bits[0] - columns : 0);
    deal_bits(&dealer, 1, true, MOST_THREAD_BITS);
    deal_bits(&dealer, NO_AXIS, false, MOST_REGISTER_BITS);
    return dealer.spread;
}

static bool is_same_bit(IndexBit a, IndexBit b) {
    return a.axis == b.axis && a.bit == b.bit;
}

Spread spread_without(const Spread *spread, IndexBit bit) {
    Spread rest = empty_spread();
    for (uint32_t r = 0; r < spread->register_bits; r++)
        if (!is_same_bit(spread->registers[r], bit))
            rest.registers[rest.register_bits++] = spread->registers[r];
    for (uint32_t t = 0; t < MOST_THREAD_BITS; t++)
        if (!is_same_bit(spread->threads[t], bit))
            rest.threads[t] = spread->threads[t];
    return rest;
}

Spread spread_projected(const Spread *spread, const Shape *shape) {
    Spread rest = *spread;
    for (uint32_t i = 0; i < spread->register_bits + (uint32_t)MOST_THREAD_BITS; i++) {
        const IndexBit bit =
            i < MOST_THREAD_BITS ? spread->threads[i] : spread->registers[i - MOST_THREAD_BITS];
        if (bit.axis != NO_AXIS && length_from_last(shape, bit.axis) == 1)
            rest = spread_without(&rest, bit);
    }
    return rest;
}

Spread spread_permuted(const Spread *spread, const uint8_t *order, uint32_t rank, bool is_inverse) {
    uint8_t axes[MAX_RANK] = {0};
    for (uint32_t d = 0; d < rank; d++)
        axes[rank - 1 - (is_inverse ? d : order[d])] =
            (uint8_t)(rank - 1 - (is_inverse ? order[d] : d));
    Spread moved = *spread;
    for (uint32_t r = 0; r < moved.register_bits; r++)
        moved.registers[r].axis = axes[moved.registers[r].axis];
    for (uint32_t t = 0; t < MOST_THREAD_BITS; t++)
        if (moved.threads[t].axis != NO_AXIS)
            moved.threads[t].axis = axes[moved.threads[t].axis];
    return moved;
}

bool spreads_share_threads(const Spread *a, const Spread *b) {
    return memcmp(a->threads, b->threads, sizeof a->threads) == 0;
}

static int find_bit(const IndexBit *bits, uint32_t count, IndexBit bit) {
    while (count-- > 0)
        if (is_same_bit(bits[count], bit))
            return (int)count;
    return -1;
}

int register_bit_of(const Spread *spread, IndexBit bit) {
    return find_bit(spread->registers, spread->register_bits, bit);
}

int thread_bit_of(const Spread *spread, IndexBit bit) {
    return find_bit(spread->threads, MOST_THREAD_BITS, bit);
}

uint32_t spread_run(const Spread *spread) {
    uint32_t run = 0;
    while (register_bit_of(spread, (IndexBit){0, (uint8_t)run}) == (int)run)
        run++;
    return run;
}

RegisterLoop registers_begin(Spreader *d, const Spread *spread) {
    IrVar *index = spread->register_bits ? make_variable(&d->b, VAR_INDEX, "r", I32_TYPE) : NULL;
    return (RegisterLoop){spread, index, begin_chain(&d->b)};
}

void registers_end(Spreader *d, RegisterLoop *loop, uint32_t step) {
    Builder *b = &d->b;
    const uint32_t bits = loop->spread->register_bits;
    IrStmt *body = end_chain(b, loop->outer);
    if (loop->index)
        add_for(b, loop->index, int_of(b, 0), int_of(b, 1 << bits), int_of(b, step), body)->unroll =
            bits <= MOST_UNROLLED_BITS ? UNROLL_FULLY : 1;
    else
        ir_append(&b->out, body);
}

// Bit `i` of the variable, which has `width` of them, goes to `to[i]`, unless that is negative.
static IrExpr *moved_bits(Builder *b, IrVar *var, const int *to, uint32_t width) {
    IrExpr *sum = int_of(b, 0);
    for (uint32_t first = 0, count; first < width; first += count) {
        for (count = 1; to[first] >= 0 && first + count < width &&
                        to[first + count] == to[first] + (int)count;)
            count++;
        if (to[first] < 0)
            continue;
        IrExpr *field = first ? make_binary(b, OP_SHIFT_RIGHT, make_ref(b, var), int_of(b, first))
                              : make_ref(b, var);
        if (first + count < width)
            field = make_binary(b, OP_BIT_AND, field, int_of(b, (1 << count) - 1));
        sum = make_binary(b, OP_ADD, make_binary(b, OP_MULTIPLY, field, int_of(b, 1 << to[first])),
                          sum);
    }
    return sum;
}

// Where a bit of the indexes goes in some number, or -1.
typedef int BitPlacer(const void *context, IndexBit bit);

static IrExpr *from_threads(Spreader *d, const Spread *spread, BitPlacer *place,
                            const void *context) {
    int to[MOST_THREAD_BITS];
    for (uint32_t t = 0; t < MOST_THREAD_BITS; t++)
        to[t] = spread->threads[t].axis == NO_AXIS ? -1 : place(context, spread->threads[t]);
    return moved_bits(&d->b, d->thread, to, d->thread_bits);
}

static IrExpr *from_registers(Spreader *d, const RegisterLoop *loop, BitPlacer *place,
                              const void *context) {
    int to[MOST_REGISTER_BITS] = {0};
    for (uint32_t r = 0; r < loop->spread->register_bits; r++)
        to[r] = place(context, loop->spread->registers[r]);
    return moved_bits(&d->b, loop->index, to, loop->spread->register_bits);
}

static IrExpr *from_both(Spreader *d, const RegisterLoop *loop, BitPlacer *place,
                         const void *context) {
    return make_binary(&d->b, OP_ADD, from_threads(d, loop->spread, place, context),
                       from_registers(d, loop, place, context));
}

static int place_in_coordinate(const void *axis, IndexBit bit) {
    return bit.axis == *(const uint32_t *)axis ? bit.bit : -1;
}

static int place_in_register(const void *spread, IndexBit bit) {
    return register_bit_of(spread, bit);
}

static int place_in_position(const void *context, IndexBit bit) {
    const Spread *of = context;
    int below = 0;
    for (uint32_t i = 0; i < of->register_bits + (uint32_t)MOST_THREAD_BITS; i++) {
        const IndexBit other =
            i < MOST_THREAD_BITS ? of->threads[i] : of->registers[i - MOST_THREAD_BITS];
        below += other.axis < bit.axis || (other.axis == bit.axis && other.bit < bit.bit);
    }
    return below;
}

IrExpr *coordinate_of(Spreader *d, const RegisterLoop *loop, uint32_t axis) {
    return from_both(d, loop, place_in_coordinate, &axis);
}

IrExpr *register_of(Spreader *d, const RegisterLoop *loop, const Fragment *share) {
    IrExpr *part = make_index(&d->b, make_ref(&d->b, share->registers),
                              from_registers(d, loop, place_in_register, &share->spread));
    part->is_unchecked = true;
    return part;
}

IrExpr *position_of_element(Spreader *d, const RegisterLoop *loop, const Spread *of) {
    return from_both(d, loop, place_in_position, of);
}

IrExpr *is_real_element(Spreader *d, const RegisterLoop *loop, const Shape *shape) {
    IrExpr *test = NULL;
    for (uint32_t a = 0; a < shape->rank; a++) {
        const uint32_t length = length_from_last(shape, a);
        if (length & (length - 1))
            test = make_and(
                &d->b, test,
                make_binary(&d->b, OP_LESS, coordinate_of(d, loop, a), int_of(&d->b, length)));
    }
    return test;
}

IrExpr *corner_of(Spreader *d, const Spread *spread, uint32_t axis, bool is_last) {
    int64_t offset = 0;
    for (uint32_t r = 0; is_last && r < spread->register_bits; r++)
        offset += spread->registers[r].axis == axis ? 1 << spread->registers[r].bit : 0;
    return make_plus(&d->b, from_threads(d, spread, place_in_coordinate, &axis), offset);
}

IrExpr *is_owner(Spreader *d, const Spread *spread) {
    Builder *b = &d->b;
    int64_t mask = 0;
    for (uint32_t t = 0; t < d->thread_bits; t++)
        mask |= (spread->threads[t].axis == NO_AXIS) << t;
    return mask ? make_binary(b, OP_EQUAL,
                              make_binary(b, OP_BIT_AND, make_ref(b, d->thread), int_of(b, mask)),
                              int_of(b, 0))
                : NULL;
}

Fragment new_share(Spreader *d, const char *name, const Shape *shape, const Spread *spread) {
    const Type *type = type_array(d->b.session, shape->element, 1U << spread->register_bits);
    return (Fragment){*shape, *spread, add_var(&d->b, name, type, NULL)};
}
