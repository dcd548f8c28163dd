// Where threads need each other's elements: to change a spread, to index an array, and to reduce
// one.
#include "tile/spreader.h"

#include "schedule/variant.h"

// A thread takes up to 2^5 values from the others at once.
enum { LOG_BANKS = 5, MOST_GATHERED_BITS = 5, MOST_TRADED_BITS = 8 };

TilePool *pool_for(Spreader *d, const Type *element) {
    EACH_ITEM (pool, d->pools)
        if (type_equal((*pool)->element, element))
            return *pool;
    TilePool *pool = NEW(d->unit.scratch, TilePool);
    pool->element = element;
    PUSH(d->unit.scratch, d->pools, pool);
    return pool;
}

// A gap after each row of banks spreads the elements of a column over them.
static IrExpr *exchange_at(Spreader *d, const TilePool *pool, IrExpr *position) {
    Builder *b = &d->b;
    position = make_frozen(b, "position", position);
    IrExpr *index =
        make_binary(b, OP_ADD, position,
                    make_binary(b, OP_SHIFT_RIGHT, make_copy(b, position), int_of(b, LOG_BANKS)));
    IrExpr *element = make_node(b, IR_ELEMENT, pool->element, make_ref(b, pool->exchange), index);
    element->is_unchecked = true;
    return element;
}

static const TilePool *publish(Spreader *d, const Fragment *share) {
    Builder *b = &d->b;
    TilePool *pool = pool_for(d, share->shape.element);
    uint64_t count = (uint64_t)1 << share->spread.register_bits;
    for (uint32_t t = 0; t < d->thread_bits; t++)
        count <<= share->spread.threads[t].axis != NO_AXIS;
    count += count >> LOG_BANKS;
    if (!pool->exchange)
        pool->exchange =
            make_variable(b, VAR_SHARED, "exchange",
                          type_view(b->session, pool->element, 1, SPACE_SHARED, false));
    if (pool->exchange_count || d->loop_depth)
        add_group_barrier(d);
    pool->exchange_count = count > pool->exchange_count ? count : pool->exchange_count;
    const IrChain outer = begin_chain(b);
    RegisterLoop loop = registers_begin(d, &share->spread);
    IrExpr *place = exchange_at(d, pool, position_of_element(d, &loop, &share->spread));
    add_assignment(b, place, register_of(d, &loop, share));
    registers_end(d, &loop, 1);
    add_if(b, is_owner(d, &share->spread), end_chain(b, outer), NULL);
    add_group_barrier(d);
    return pool;
}

Fragment respread(Spreader *d, const Fragment *share, const Spread *spread) {
    const TilePool *pool = publish(d, share);
    const Fragment moved = new_share(d, share->registers->name, &share->shape, spread);
    RegisterLoop loop = registers_begin(d, spread);
    IrExpr *element = exchange_at(d, pool, position_of_element(d, &loop, &share->spread));
    add_assignment(&d->b, register_of(d, &loop, &moved), element);
    registers_end(d, &loop, 1);
    return moved;
}

// The first bit of the last axis, from this one on, that is a register's; or -1.
static int next_in_register(const Spread *spread, uint8_t bit) {
    while (thread_bit_of(spread, (IndexBit){0, bit}) >= 0)
        bit++;
    return register_bit_of(spread, (IndexBit){0, bit});
}

// Memory takes a sector that is written in pieces as slowly as so many whole ones.
Fragment with_long_runs(Spreader *d, const Fragment *share) {
    const uint64_t size = share->shape.element->size;
    const uint8_t run = (uint8_t)spread_run(&share->spread);
    const int lane = thread_bit_of(&share->spread, (IndexBit){0, run}),
              far = next_in_register(&share->spread, run);
    if (!type_is_scalar(share->shape.element) || size << run >= WIDEST_ACCESS || lane < 0 ||
        lane >= (int)d->lane_bits || far < 0 || size << far < sizeof(uint32_t) ||
        size << share->spread.registers[far].bit > SECTOR ||
        share->spread.register_bits > MOST_TRADED_BITS)
        return *share;
    const HelperArgument given[] = {{.number = 1 << far}, {.number = 1 << lane}};
    Fragment traded = *share;
    traded.registers = add_let(&d->b, "traded",
                               call_helper(d, "tile_trade", given, COUNT_OF(given),
                                           (IrExpr *[]){make_ref(&d->b, share->registers)}));
    traded.spread.threads[lane] = share->spread.registers[far];
    traded.spread.registers[far] = (IndexBit){0, run};
    Spread sorted = traded.spread;
    sorted.registers[far] = sorted.registers[run];
    sorted.registers[run] = (IndexBit){0, run};
    const Fragment longer = new_share(d, "runs", &share->shape, &sorted);
    assign_share(d, &longer, &traded);
    return with_long_runs(d, &longer);
}

static IrExpr *unchecked_part(Builder *b, IrExpr *array, IrExpr *index) {
    IrExpr *part = make_index(b, array, index);
    part->is_unchecked = true;
    return part;
}

Fragment share_of_whole(Spreader *d, IrExpr *array, const Spread *spread) {
    Builder *b = &d->b;
    const Shape shape = shape_of(array->type);
    const Fragment share = new_share(d, "share", &shape, spread);
    if (array->kind == IR_CONSTANT && !array->constant->bytes)
        return share;
    IrExpr *element = make_frozen(b, "whole", array);
    add_barrier_after(d, array);
    RegisterLoop loop = registers_begin(d, spread);
    const IrChain outer = begin_chain(b);
    for (uint32_t axis = shape.rank; axis-- > 0;)
        element = unchecked_part(b, element, coordinate_of(d, &loop, axis));
    add_assignment(b, register_of(d, &loop, &share), element);
    add_if(b, is_real_element(d, &loop, &shape), end_chain(b, outer), NULL);
    registers_end(d, &loop, 1);
    return share;
}

// The indexes are from the last axis. One that has faulted may have any element.
static IrExpr *published_element(Spreader *d, const TilePool *pool, const Shape *shape,
                                 IrExpr *const *indexes) {
    Builder *b = &d->b;
    IrExpr *position = int_of(b, 0);
    for (uint32_t axis = shape->rank; axis-- > 0;) {
        const int64_t padded = (int64_t)1 << bits_to_count(length_from_last(shape, axis));
        IrExpr *index = make_binary(b, OP_BIT_AND, make_cast(b, I32_TYPE, indexes[axis]),
                                    int_of(b, padded - 1));
        position =
            make_binary(b, OP_ADD, make_binary(b, OP_MULTIPLY, position, int_of(b, padded)), index);
    }
    return exchange_at(d, pool, position);
}

IrExpr *element_of_share(Spreader *d, const Fragment *share, IrExpr *const *indexes) {
    const TilePool *pool = publish(d, share);
    return make_frozen(&d->b, "element", published_element(d, pool, &share->shape, indexes));
}

IrExpr *whole_of_share(Spreader *d, const Fragment *share, const Type *type) {
    Builder *b = &d->b;
    const TilePool *pool = publish(d, share);
    IrVar *whole = add_var(b, "whole", type, NULL), *loops[MAX_RANK];
    IrExpr *indexes[MAX_RANK], *place = make_ref(b, whole);
    for (uint32_t axis = share->shape.rank; axis-- > 0;) {
        loops[axis] = make_variable(b, VAR_INDEX, "i", I32_TYPE);
        indexes[axis] = make_ref(b, loops[axis]);
        place = unchecked_part(b, place, make_ref(b, loops[axis]));
    }
    const IrChain outer = begin_chain(b);
    add_assignment(b, place, published_element(d, pool, &share->shape, indexes));
    for (uint32_t axis = 0; axis < share->shape.rank; axis++)
        add_for(b, loops[axis], int_of(b, 0), int_of(b, length_from_last(&share->shape, axis)),
                NULL, end_chain(b, (IrChain){0}));
    IrStmt *copy = end_chain(b, outer);
    ir_append(&b->out, copy);
    return make_ref(b, whole);
}

// The bits of an array's indexes are folded away one by one. From the lowest, that is the pairwise
// tree.
typedef struct {
    Spreader *d;
    IrFunction *combine;
    bool commutes;
    Fragment share;
    IndexBit bits[MOST_REGISTER_BITS + MOST_THREAD_BITS];
    uint32_t count;
} Folder;

static bool is_commutative(const IrFunction *combine) {
    const IrExpr *result = combine->body->value;
    const Operation operation = result->operation;
    return combine->body->kind == IR_RETURN && result->kind == IR_OPERATION &&
           (operation == OP_ADD || operation == OP_MULTIPLY || operation == OP_MIN ||
            operation == OP_MAX || operation == OP_BIT_AND || operation == OP_BIT_OR ||
            operation == OP_BIT_XOR);
}

// Padding has no value, so what lies there is left out.
static void add_folded(Folder *folder, const RegisterLoop *loop, const Fragment *to, IndexBit bit,
                       IrExpr *low, IrExpr *high) {
    Spreader *d = folder->d;
    Builder *b = &d->b;
    const uint32_t length = length_from_last(&to->shape, bit.axis);
    IrExpr *has_both = is_real_element(d, loop, &to->shape);
    if (length & (length - 1))
        has_both = make_and(
            b, has_both,
            make_binary(b, OP_LESS, make_plus(b, coordinate_of(d, loop, bit.axis), 1 << bit.bit),
                        int_of(b, length)));
    add_assignment(b, register_of(d, loop, to),
                   make_choice(b, has_both, make_call(b, folder->combine, (IrExpr *[]){low, high}),
                               make_copy(b, low)));
}

static void fold_bit(Folder *folder, IndexBit bit) {
    Spreader *d = folder->d;
    Builder *b = &d->b;
    const Fragment from = folder->share;
    const Spread spread = spread_without(&from.spread, bit);
    const int in_register = register_bit_of(&from.spread, bit);
    folder->share = new_share(d, "totals", &from.shape, &spread);
    RegisterLoop loop = registers_begin(d, &spread);
    IrExpr *own = register_of(d, &loop, &from), *other = make_copy(b, own);
    if (in_register >= 0) {
        other->operands[1] = make_plus(b, other->operands[1], 1 << in_register);
    } else {
        IrExpr *mask = int_of(b, 1 << thread_bit_of(&from.spread, bit));
        other = make_frozen(b, "other", make_operation(b, OP_SHUFFLE_XOR, own->type, other, mask));
        if (!folder->commutes || is_real_element(d, &loop, &from.shape)) {
            IrExpr *is_low = make_binary(
                b, OP_EQUAL, make_binary(b, OP_BIT_AND, make_ref(b, d->thread), make_copy(b, mask)),
                int_of(b, 0));
            IrExpr *low =
                make_choice(b, make_copy(b, is_low), make_copy(b, own), make_copy(b, other));
            other = make_choice(b, is_low, other, own);
            own = low;
        }
    }
    add_folded(folder, &loop, &folder->share, bit, own, other);
    registers_end(d, &loop, 1);
}

static bool is_among_warps(const Folder *folder, IndexBit bit) {
    return thread_bit_of(&folder->share.spread, bit) >= (int)folder->d->lane_bits;
}

// Each thread takes its own copy of what the next few bits tell apart.
static void gather_from_warps(Folder *folder, uint32_t first) {
    Spread spread = folder->share.spread;
    for (uint32_t i = first; i < folder->count && is_among_warps(folder, folder->bits[i]) &&
                             (i == first || spread.register_bits < MOST_GATHERED_BITS);
         i++) {
        spread = spread_without(&spread, folder->bits[i]);
        spread.registers[spread.register_bits++] = folder->bits[i];
    }
    folder->share = respread(folder->d, &folder->share, &spread);
}

// In a free order, the bits of registers come first, and those of warps last.
static void list_bits(Folder *folder, uint32_t reduced) {
    const Fragment *share = &folder->share;
    const bool is_free = folder->commutes && (folder->d->has_free_order ||
                                              !type_is_float(type_lane(share->shape.element)) ||
                                              folder->combine->body->value->operation >= OP_MIN);
    for (int pass = 0; pass < 3; pass++)
        for (uint8_t axis = 0; axis < share->shape.rank; axis++)
            for (uint8_t k = 0; (reduced == ALL_AXES || axis == share->shape.rank - 1 - reduced) &&
                                k < bits_to_count(length_from_last(&share->shape, axis));
                 k++) {
                const IndexBit bit = {axis, k};
                if (pass == (is_free ? (register_bit_of(&share->spread, bit) < 0) +
                                           is_among_warps(folder, bit)
                                     : 0))
                    folder->bits[folder->count++] = bit;
            }
}

// Rows that are no power of two are not subtrees of the whole, so they are laid end to end.
static Fragment flattened(Spreader *d, const Fragment *share) {
    Builder *b = &d->b;
    const Shape shape = {1, {(uint32_t)shape_count(&share->shape)}, share->shape.element};
    const Spread spread = spread_for_memory(d, &shape);
    const TilePool *pool = publish(d, share);
    const Fragment flat = new_share(d, "flat", &shape, &spread);
    RegisterLoop loop = registers_begin(d, &spread);
    IrExpr *indexes[MAX_RANK], *rest = coordinate_of(d, &loop, 0);
    for (uint32_t axis = 0; axis < share->shape.rank; axis++) {
        indexes[axis] = make_binary(b, OP_REMAINDER, make_copy(b, rest),
                                    int_of(b, length_from_last(&share->shape, axis)));
        rest = make_binary(b, OP_DIVIDE, rest, int_of(b, length_from_last(&share->shape, axis)));
    }
    add_assignment(b, register_of(d, &loop, &flat),
                   published_element(d, pool, &share->shape, indexes));
    registers_end(d, &loop, 1);
    return flat;
}

Fragment distribute_reduction(Spreader *d, IrExpr *call) {
    const ArrayOperation *operation = &call->callee->array;
    Folder folder = {d, operation->combine, is_commutative(operation->combine),
                     distribute(d, call->operands[0], NULL), .count = 0};
    const uint64_t row = shape_count(&folder.share.shape) / folder.share.shape.lengths[0];
    d->b.span = call->span;
    if (operation->axis == ALL_AXES && (row & (row - 1)))
        folder.share = flattened(d, &folder.share);
    list_bits(&folder, operation->axis);
    for (uint32_t i = 0; i < folder.count; i++) {
        if (is_among_warps(&folder, folder.bits[i]))
            gather_from_warps(&folder, i);
        fold_bit(&folder, folder.bits[i]);
    }
    folder.share.shape = shape_of(call->type);
    return folder.share;
}
