// Lowers an accumulation in no particular order to atomics, lane by lane.
#include "analysis/safety.h"
#include "lower/lowerer.h"

static Operation atomic_for(Operation combine) {
    return combine == OP_ADD   ? OP_ATOMIC_ADD
           : combine == OP_MIN ? OP_ATOMIC_MIN
           : combine == OP_MAX ? OP_ATOMIC_MAX
                               : OP_ATOMIC_AND + (combine - OP_BIT_AND);
}

static IrExpr *as_bits(Builder *b, IrExpr *value) {
    const Type *bits = type_unsigned(value->type->size);
    return value->type == BOOL_TYPE ? make_cast(b, bits, value)
                                    : make_node(b, IR_BITCAST, bits, value, NULL);
}

static IrExpr *from_bits(Builder *b, const Type *type, IrExpr *bits) {
    return type == BOOL_TYPE ? make_cast(b, type, bits)
                             : make_node(b, IR_BITCAST, type, bits, NULL);
}

// How many bytes of its word lie before a narrow scalar.
static IrExpr *bytes_into_word(Builder *b, const IrExpr *bytes, uint64_t size) {
    IrExpr *before = make_int(b, I32_TYPE, (int64_t)(sizeof(uint32_t) - size));
    for (int64_t back = (int64_t)(sizeof(uint32_t) - 2 * size); back >= 0; back -= (int64_t)size) {
        IrExpr *is_aligned =
            make_operation(b, OP_IS_ALIGNED, BOOL_TYPE,
                           make_offset(b, make_copy(b, bytes), make_int(b, I32_TYPE, -back)), NULL);
        is_aligned->number = sizeof(uint32_t);
        before = make_choice(b, is_aligned, make_int(b, I32_TYPE, back), before);
    }
    return make_frozen(b, "before", before);
}

// No device has atomics on less than a word, so a narrow scalar's neighbours are written back as
// they were. The exchange fails if one of them has changed.
static void add_retried(Builder *b, Operation combine, IrExpr *place, Space space, IrExpr *term) {
    const Type *type = place->type, *own = type_unsigned(type->size);
    const Type *word = type->size < sizeof(uint32_t) ? U32_TYPE : own;
    IrExpr *bytes =
        make_node(b, IR_ADDRESS, type_pointer(b->session, type, space, false), place, NULL);
    bytes = make_frozen(
        b, "bytes",
        make_node(b, IR_BITCAST, type_pointer(b->session, U8_TYPE, space, false), bytes, NULL));
    IrExpr *before = word == own ? make_zero(b, I32_TYPE) : bytes_into_word(b, bytes, type->size);
    IrExpr *shift = make_exact(b, OP_MULTIPLY, make_copy(b, before), make_int(b, I32_TYPE, 8));
    IrExpr *first =
        make_offset(b, bytes, make_exact(b, OP_SUBTRACT, make_zero(b, I32_TYPE), before));
    IrExpr *pointer = make_frozen(
        b, "word",
        make_node(b, IR_BITCAST, type_pointer(b->session, word, space, false), first, NULL));
    IrVar *old = add_var(
        b, "old", word,
        make_operation(b, OP_ATOMIC_LOAD, word, make_deref(b, make_copy(b, pointer), NULL), NULL));
    const IrChain outer = begin_chain(b);
    IrExpr *bits = make_frozen(
        b, "bits",
        make_cast(b, own,
                  make_operation(b, OP_SHIFT_RIGHT, word, make_ref(b, old), make_copy(b, shift))));
    IrExpr *next =
        as_bits(b, make_operation(b, combine, type, from_bits(b, type, make_copy(b, bits)), term));
    IrExpr *change = make_cast(b, word, make_operation(b, OP_BIT_XOR, own, bits, next));
    change = make_operation(b, OP_BIT_XOR, word, make_ref(b, old),
                            make_operation(b, OP_SHIFT_LEFT, word, change, shift));
    IrVar *seen = add_let(b, "seen",
                          ir_operation(b->session, OP_ATOMIC_CAS, word, b->span,
                                       make_deref(b, pointer, NULL), make_ref(b, old), change));
    add_exit_if(b, make_binary(b, OP_EQUAL, make_ref(b, seen), make_ref(b, old)), IR_BREAK);
    add_assignment(b, make_ref(b, old), make_ref(b, seen));
    IrStmt *body = end_chain(b, outer);
    add_stmt(b, IR_WHILE, make_int(b, BOOL_TYPE, true))->body = body;
}

static void add_scalar(Builder *b, Operation combine, IrExpr *place, Space space, IrExpr *term) {
    if (combine == OP_MULTIPLY || place->type->size < sizeof(uint32_t))
        add_retried(b, combine, place, space, term);
    else
        add_stmt(b, IR_EVALUATE, make_operation(b, atomic_for(combine), place->type, place, term));
}

static IrExpr *lane_of(Builder *b, const IrExpr *vector, uint32_t lane) {
    if (vector->kind == IR_SWIZZLE)
        return lane_of(b, vector->operands[0], vector->lanes[lane]);
    IrExpr *part = make_node(b, IR_SWIZZLE, vector->type->element, make_copy(b, vector), NULL);
    part->lanes[0] = (uint8_t)lane;
    return part;
}

IrExpr *lower_accumulation(Lowerer *l, const IrExpr *expr) {
    Builder *b = &l->b;
    const Operation combine = (Operation)expr->accumulation.combine;
    const Space space = ir_whole(expr->operands[0])->operands[0]->type->space;
    if (expr->accumulation.channel)
        report_bug(b->session, expr->span, "an ordered reduction that has no tiles");
    Place place = lower_place(l, expr->operands[0]);
    place.guard = place.guard ? make_frozen(b, "valid", place.guard) : NULL;
    freeze_indexes(b, place.expr);
    IrExpr *term = make_frozen(b, "term", lower_value(l, expr->operands[1]));
    const IrChain outer = begin_chain(b);
    if (space < (l->unit->is_serial ? SPACE_DEVICE : SPACE_SHARED))
        add_assignment(b, place.expr,
                       make_operation(b, combine, term->type, make_copy(b, place.expr), term));
    else if (term->type->kind != TYPE_VECTOR)
        add_scalar(b, combine, place.expr, space, term);
    else
        for (uint32_t lane = 0; lane < term->type->count; lane++)
            add_scalar(b, combine, lane_of(b, place.expr, lane), space, lane_of(b, term, lane));
    add_if(b, place.guard, end_chain(b, outer), NULL);
    return NULL;
}

// Whether every thread of a group has the same value for it.
static bool is_same_in_group(const IrFunction *kernel, const IrExpr *expr) {
    if (expr->kind == IR_VARIABLE) {
        bool is_same = expr->var->kind == VAR_PARAMETER || expr->var->kind == VAR_SIZE ||
                       expr->var->kind == VAR_SHARED;
        EACH_ITEM (axis, kernel->axes)
            is_same |= kernel->kind == FUNCTION_GROUP_KERNEL && axis->index == expr->var;
        return is_same;
    }
    for (uint32_t i = 0; i < expr->operand_count; i++)
        if (!is_same_in_group(kernel, expr->operands[i]) ||
            (i && !expr_is_invariant(expr->operands[i])))
            return false;
    return expr->kind == IR_CONSTANT || expr->operand_count;
}

// NVIDIA's compilers do as much for integers, and AMD's for floats too.
bool is_crowded_sum(const Lowerer *l, const IrExpr *expr) {
    return (ir_is_operation(expr, OP_ATOMIC_ADD) || ir_is_operation(expr, OP_ATOMIC_SUB)) &&
           type_is_float(expr->type) && target_has_ptx(l->unit->target) && l == l->unit->kernel &&
           !l->source->is_reduction && is_same_in_group(l->source, expr->operands[0]);
}

void lower_crowded_sum(Lowerer *l, const IrExpr *expr) {
    Builder *b = &l->b;
    Place place = lower_place(l, expr->operands[0]);
    place.guard = place.guard ? make_frozen(b, "valid", place.guard) : NULL;
    freeze_indexes(b, place.expr);
    IrVar *sum = add_var(b, "sum", expr->type, lower_value(l, expr->operands[1]));
    IrVar *adds = add_var(b, "adds", BOOL_TYPE, make_int(b, BOOL_TYPE, true));
    IrChain outer = begin_chain(b);
    for (uint32_t distance = l->unit->target->warp / 2; distance; distance /= 2)
        add_assignment(b, make_ref(b, sum),
                       make_operation(b, OP_ADD, sum->type, make_ref(b, sum),
                                      make_operation(b, OP_SHUFFLE_XOR, sum->type, make_ref(b, sum),
                                                     make_int(b, I32_TYPE, distance))));
    add_assignment(b, make_ref(b, adds),
                   make_binary(b, OP_EQUAL, make_operation(b, OP_LANE, I32_TYPE, NULL, NULL),
                               make_zero(b, I32_TYPE)));
    add_if(b,
           make_binary(b, OP_EQUAL, make_operation(b, OP_ACTIVE_LANES, I32_TYPE, NULL, NULL),
                       make_int(b, I32_TYPE, -1)),
           end_chain(b, outer), NULL);
    outer = begin_chain(b);
    add_stmt(b, IR_EVALUATE,
             make_operation(b, expr->operation, sum->type, place.expr, make_ref(b, sum)));
    add_if(b, make_and(b, place.guard, make_ref(b, adds)), end_chain(b, outer), NULL);
}
