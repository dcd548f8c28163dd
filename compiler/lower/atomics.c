// Lowers atomics to those that the target has. A vector goes lane by lane, and what has no
// instruction becomes a loop of compare-and-swap.
#include "analysis/safety.h"
#include "lower/lowerer.h"

static IrExpr *as_bits(Builder *b, IrExpr *value) {
    const Type *bits = type_unsigned(value->type->size);
    return value->type == BOOL_TYPE ? make_cast(b, bits, value)
                                    : make_node(b, IR_BITCAST, bits, value, NULL);
}

static IrExpr *from_bits(Builder *b, const Type *type, IrExpr *bits) {
    return type == BOOL_TYPE ? make_cast(b, type, bits)
                             : make_node(b, IR_BITCAST, type, bits, NULL);
}

static IrExpr *updated_value(Builder *b, const Atomic *atomic, IrExpr *old) {
    static const Operation plain[] = {OP_ADD,     OP_SUBTRACT, OP_MIN,    OP_MAX,
                                      OP_BIT_AND, OP_BIT_OR,   OP_BIT_XOR};
    const Operation operation = atomic->operation;
    IrExpr *first = make_copy(b, atomic->operands[0]);
    if (operation <= OP_ATOMIC_XOR)
        return make_operation(
            b, operation == OP_MULTIPLY ? operation : plain[operation - OP_ATOMIC_ADD], old->type,
            old, first);
    if (operation != OP_ATOMIC_CAS)
        return first;
    return make_choice(b,
                       make_binary(b, OP_EQUAL, as_bits(b, make_copy(b, old)), as_bits(b, first)),
                       make_copy(b, atomic->operands[1]), old);
}

static void keep_old(Builder *b, const Atomic *atomic, IrExpr *old) {
    if (atomic->old)
        add_assignment(b, make_copy(b, atomic->old), old);
}

static void add_instruction(Builder *b, const Atomic *atomic) {
    const Type *type = atomic->operation == OP_ATOMIC_STORE ? VOID_TYPE : atomic->place->type;
    IrExpr *expr = ir_operation(
        b->session, atomic->operation, type, b->span, make_copy(b, atomic->place),
        make_copy_if_any(b, atomic->operands[0]), make_copy_if_any(b, atomic->operands[1]));
    if (atomic->old)
        keep_old(b, atomic, expr);
    else
        add_stmt(b, IR_EVALUATE, expr);
}

static IrExpr *address_as(Builder *b, const Atomic *atomic, const Type *element) {
    IrExpr *address = make_node(b, IR_ADDRESS,
                                type_pointer(b->session, atomic->place->type, atomic->space, false),
                                make_copy(b, atomic->place), NULL);
    return make_node(b, IR_BITCAST, type_pointer(b->session, element, atomic->space, false),
                     address, NULL);
}

static IrExpr *is_aligned(Builder *b, IrExpr *pointer, uint32_t bytes) {
    IrExpr *test = make_operation(b, OP_IS_ALIGNED, BOOL_TYPE, pointer, NULL);
    test->number = bytes;
    return test;
}

// How many bytes of its word lie before a narrow scalar.
static IrExpr *bytes_into_word(Builder *b, const IrExpr *bytes, uint64_t size) {
    IrExpr *before = make_int(b, I32_TYPE, (int64_t)(sizeof(uint32_t) - size));
    for (int64_t back = (int64_t)(sizeof(uint32_t) - 2 * size); back >= 0; back -= (int64_t)size) {
        IrExpr *start = make_offset(b, make_copy(b, bytes), make_int(b, I32_TYPE, -back));
        before = make_choice(b, is_aligned(b, start, sizeof(uint32_t)), make_int(b, I32_TYPE, back),
                             before);
    }
    return make_frozen(b, "before", before);
}

// The least that the target can swap around a scalar, and how many bits up in it the scalar lies.
typedef struct {
    IrExpr *word, *shift;
} Swappable;

static bool is_too_narrow(const Lowerer *l, const Type *type) {
    return type->size < sizeof(uint32_t) && !l->unit->target->capabilities.has_narrow_atomics;
}

static Swappable swappable_around(Lowerer *l, const Atomic *atomic) {
    Builder *b = &l->b;
    const Type *type = atomic->place->type;
    if (!is_too_narrow(l, type))
        return (Swappable){
            make_deref(b, make_frozen(b, "word", address_as(b, atomic, type_unsigned(type->size))),
                       NULL),
            make_zero(b, I32_TYPE)};
    IrExpr *bytes = make_frozen(b, "bytes", address_as(b, atomic, U8_TYPE));
    IrExpr *before = bytes_into_word(b, bytes, type->size);
    IrExpr *shift = make_exact(b, OP_MULTIPLY, make_copy(b, before), make_int(b, I32_TYPE, 8));
    IrExpr *first =
        make_offset(b, bytes, make_exact(b, OP_SUBTRACT, make_zero(b, I32_TYPE), before));
    IrExpr *word = make_node(b, IR_BITCAST,
                             type_pointer(b->session, U32_TYPE, atomic->space, false), first, NULL);
    return (Swappable){make_deref(b, make_frozen(b, "word", word), NULL), shift};
}

static IrExpr *own_bits(Builder *b, const Atomic *atomic, Swappable around, IrVar *word) {
    return make_cast(b, type_unsigned(atomic->place->type->size),
                     make_operation(b, OP_SHIFT_RIGHT, word->type, make_ref(b, word),
                                    make_copy(b, around.shift)));
}

// A narrow scalar's neighbours are written back as they were. The swap fails if one has changed.
static void add_swaps(Builder *b, const Atomic *atomic, Swappable around, IrVar *old) {
    const Type *word = old->type;
    const IrChain outer = begin_chain(b);
    IrExpr *bits = make_frozen(b, "bits", own_bits(b, atomic, around, old));
    IrExpr *next = updated_value(b, atomic, from_bits(b, atomic->place->type, make_copy(b, bits)));
    IrExpr *change =
        make_cast(b, word, make_operation(b, OP_BIT_XOR, bits->type, bits, as_bits(b, next)));
    change =
        make_operation(b, OP_BIT_XOR, word, make_ref(b, old),
                       make_operation(b, OP_SHIFT_LEFT, word, change, make_copy(b, around.shift)));
    IrVar *seen = add_let(b, "seen",
                          ir_operation(b->session, OP_ATOMIC_CAS, word, b->span,
                                       make_copy(b, around.word), make_ref(b, old), change));
    add_exit_if(b, make_binary(b, OP_EQUAL, make_ref(b, seen), make_ref(b, old)), IR_BREAK);
    add_assignment(b, make_ref(b, old), make_ref(b, seen));
    IrStmt *body = end_chain(b, outer);
    add_stmt(b, IR_WHILE, make_int(b, BOOL_TYPE, true))->body = body;
}

static bool has_instruction(const Lowerer *l, Operation operation, const Type *type) {
    return type_is_scalar(type) && type != BOOL_TYPE && operation != OP_MULTIPLY &&
           !is_too_narrow(l, type);
}

static void add_scalar(Lowerer *l, const Atomic *atomic) {
    Builder *b = &l->b;
    if (has_instruction(l, atomic->operation, atomic->place->type)) {
        add_instruction(b, atomic);
        return;
    }
    const Swappable around = swappable_around(l, atomic);
    const Type *word = around.word->type;
    IrVar *old = add_var(b, "old", word,
                         make_operation(b, OP_ATOMIC_LOAD, word, make_copy(b, around.word), NULL));
    if (atomic->operation != OP_ATOMIC_LOAD)
        add_swaps(b, atomic, around, old);
    keep_old(b, atomic, from_bits(b, atomic->place->type, own_bits(b, atomic, around, old)));
}

static IrExpr *lane_of(Builder *b, const IrExpr *vector, uint32_t lane) {
    if (!vector)
        return NULL;
    if (vector->kind == IR_SWIZZLE)
        return lane_of(b, vector->operands[0], vector->lanes[lane]);
    IrExpr *part = make_node(b, IR_SWIZZLE, vector->type->element, make_copy(b, vector), NULL);
    part->lanes[0] = (uint8_t)lane;
    return part;
}

static void add_lanes(Lowerer *l, const Atomic *atomic) {
    Builder *b = &l->b;
    for (uint32_t lane = 0; lane < atomic->place->type->count; lane++)
        add_scalar(l, &(Atomic){atomic->operation,
                                atomic->space,
                                lane_of(b, atomic->place, lane),
                                {lane_of(b, atomic->operands[0], lane)},
                                lane_of(b, atomic->old, lane)});
}

// A vector is aligned only as its lanes are, so an instruction for all of it needs a test.
static void add_vector(Lowerer *l, const Atomic *atomic) {
    Builder *b = &l->b;
    const Type *type = atomic->place->type;
    const bool is_sum = atomic->operation == OP_ATOMIC_ADD || atomic->operation == OP_ATOMIC_SUB;
    const uint32_t alignment = target_vector_sum_alignment(l->unit->target, type);
    if (!is_sum || !alignment || atomic->space != SPACE_DEVICE ||
        atomic->place->kind == IR_SWIZZLE) {
        add_lanes(l, atomic);
        return;
    }
    Atomic whole = *atomic;
    whole.operation = OP_ATOMIC_ADD;
    if (atomic->operation == OP_ATOMIC_SUB)
        whole.operands[0] = make_operation(b, OP_NEGATE, type, atomic->operands[0], NULL);
    const IrChain outer = begin_chain(b);
    add_instruction(b, &whole);
    IrStmt *at_once = end_chain(b, (IrChain){0});
    add_lanes(l, atomic);
    add_if(b, is_aligned(b, address_as(b, atomic, U8_TYPE), alignment), at_once,
           end_chain(b, outer));
}

// A function may be given a view of a thread's own variable, which no other thread can reach.
// On a CPU, none runs beside those of its group.
static bool is_uncontended(const Lowerer *l, Space space) {
    return space < (l->unit->is_serial ? SPACE_DEVICE : SPACE_SHARED);
}

void add_atomic(Lowerer *l, const Atomic *atomic, IrExpr *guard) {
    Builder *b = &l->b;
    const IrChain outer = begin_chain(b);
    if (!is_uncontended(l, atomic->space)) {
        (atomic->place->type->kind == TYPE_VECTOR ? add_vector : add_scalar)(l, atomic);
    } else {
        keep_old(b, atomic, make_copy(b, atomic->place));
        if (atomic->operation != OP_ATOMIC_LOAD)
            add_assignment(b, make_copy(b, atomic->place),
                           updated_value(b, atomic, make_copy(b, atomic->place)));
    }
    add_if(b, guard, end_chain(b, outer), NULL);
}

static Space space_of_place(const IrExpr *place) {
    const IrExpr *whole = ir_whole(place);
    return whole->kind == IR_ELEMENT ? whole->operands[0]->type->space : SPACE_PRIVATE;
}

Atomic lower_atomic_operands(Lowerer *l, const IrExpr *expr, IrExpr **guard) {
    Builder *b = &l->b;
    const Place place = lower_place(l, expr->operands[0]);
    Atomic atomic = {expr->operation, space_of_place(expr->operands[0]), .place = place.expr};
    *guard = place.guard ? make_frozen(b, "valid", place.guard) : NULL;
    freeze_indexes(b, place.expr);
    for (uint32_t i = 1; i < expr->operand_count; i++)
        atomic.operands[i - 1] = make_frozen(b, "term", lower_value(l, expr->operands[i]));
    return atomic;
}

// One instruction can stay within its expression.
static IrExpr *lower_instruction(Lowerer *l, const IrExpr *expr) {
    const Place place = lower_place(l, expr->operands[0]);
    IrExpr *atomic = ir_copy_node(l->b.session, expr);
    atomic->operands[0] = place.expr;
    for (uint32_t i = 1; i < expr->operand_count; i++) {
        atomic->operands[i] = lower_value(l, expr->operands[i]);
        if (place.guard && !is_droppable(l, expr->operands[i]))
            atomic->operands[i] = lower_repeatable(l, "operand", atomic->operands[i]);
    }
    return lower_guarded(l, expr, atomic, place.guard);
}

IrExpr *lower_atomic(Lowerer *l, const IrExpr *expr) {
    Builder *b = &l->b;
    const IrExpr *place = expr->operands[0];
    if (has_instruction(l, expr->operation, place->type) &&
        !is_uncontended(l, space_of_place(place)))
        return lower_instruction(l, expr);
    IrExpr *guard;
    Atomic atomic = lower_atomic_operands(l, expr, &guard);
    if (expr->type != VOID_TYPE)
        atomic.old = make_ref(b, add_var(b, "before", expr->type, NULL));
    add_atomic(l, &atomic, guard);
    return atomic.old;
}
