// The expressions that test, load and store a block of neighbouring elements.
#include "schedule/scheduler.h"

enum { WORDS = WIDEST_ACCESS / 4 };

static IrExpr *dimension_of(Builder *b, const VectorBlock *block, uint32_t dimension) {
    return make_dimension(b, make_ref(b, block->first->view), dimension);
}

static IrExpr *run_length(Builder *b, const VectorBlock *block) {
    const IrVar *view = block->first->view;
    IrExpr *length = dimension_of(b, block, block->first->row_rank);
    for (uint32_t d = block->first->row_rank + 1; d < view->type->count; d++)
        length = make_binary(b, OP_MULTIPLY, length,
                             view->dims[d]->kind == IR_CONSTANT ? make_copy(b, view->dims[d])
                                                                : dimension_of(b, block, d));
    return length;
}

static IrExpr *is_inside(Builder *b, const IrExpr *first, uint32_t count, IrExpr *length) {
    return make_and(b, make_scaled(b, OP_GREATER_EQUAL, make_copy(b, first), 0),
                    make_binary(b, OP_LESS, make_plus(b, make_copy(b, first), count - 1), length));
}

IrExpr *block_rows_exist(Builder *b, const VectorBlock *block) {
    IrExpr *exist = NULL;
    for (uint32_t d = 0; d < block->first->row_rank; d++)
        exist = make_and(b, exist, is_inside(b, block->rows[d], 1, dimension_of(b, block, d)));
    return exist;
}

IrExpr *block_columns_exist(Builder *b, const VectorBlock *block) {
    return is_inside(b, block->column, block->width, run_length(b, block));
}

static IrExpr *make_run(Builder *b, const VectorBlock *block) {
    const Type *type = block->first->view->type;
    const uint32_t taken = block->first->row_rank;
    if (!taken)
        return make_flat(b, make_ref(b, block->first->view));
    const Type *rest =
        type_view(b->session, type->element, type->count - taken, type->space, type->read_only);
    IrExpr *row = ir_new_expr(b->session, IR_ROW, rest, b->span, taken + 1);
    row->operands[0] = make_ref(b, block->first->view);
    for (uint32_t d = 0; d < taken; d++)
        row->operands[d + 1] = make_copy(b, block->rows[d]);
    row->is_unchecked = true;
    return make_flat(b, row);
}

static IrExpr *make_move(Builder *b, IrExpr *run, IrExpr *first, uint32_t count, IrExpr *value) {
    const Type *type = value ? VOID_TYPE : type_array(b->session, run->type->element, count);
    IrExpr *move =
        ir_operation(b->session, value ? OP_STORE : OP_LOAD, type, b->span, run, first, value);
    move->is_unchecked = true;
    return move;
}

IrExpr *block_access(Builder *b, const VectorBlock *block, IrExpr *value) {
    return make_move(b, make_run(b, block), make_copy(b, block->column), block->width, value);
}

// From the start of the view. It fits an i32 if the block exists.
static IrExpr *flat_place(Builder *b, const VectorBlock *block) {
    IrExpr *place = make_zero(b, U32_TYPE);
    for (uint32_t d = 0; d < block->first->row_rank; d++) {
        IrExpr *side =
            d + 1 < block->first->row_rank ? dimension_of(b, block, d + 1) : run_length(b, block);
        place = make_binary(b, OP_ADD, place, make_cast(b, U32_TYPE, make_copy(b, block->rows[d])));
        place = make_binary(b, OP_MULTIPLY, place, make_cast(b, U32_TYPE, side));
    }
    return make_binary(b, OP_ADD, place, make_cast(b, U32_TYPE, make_copy(b, block->column)));
}

// The second load ends less than a block after this one, which only the last row has no room for.
IrExpr *block_can_realign(Builder *b, const VectorBlock *block) {
    const uint32_t d = block->first->row_rank - 1;
    IrExpr *has_room = is_inside(b, block->column, 2 * block->width, run_length(b, block));
    IrExpr *next = make_plus(b, make_copy(b, block->rows[d]), 1);
    return make_node(b, IR_OR, BOOL_TYPE, has_room,
                     make_binary(b, OP_NOT_EQUAL, next, dimension_of(b, block, d)));
}

static IrExpr *masked(Builder *b, const IrExpr *value, int64_t mask) {
    return make_binary(b, OP_BIT_AND, make_copy(b, value), make_int(b, U32_TYPE, mask));
}

static void add_words(Builder *b, const VectorBlock *block, IrExpr *place, const IrExpr *condition,
                      IrExpr **words) {
    const Type *type = type_array(b->session, U32_TYPE, WORDS);
    IrExpr *first = make_binary(b, OP_SHIFT_RIGHT, masked(b, place, INT32_MAX),
                                make_int(b, U32_TYPE, __builtin_ctz(block->width)));
    first = make_scaled(b, OP_MULTIPLY, make_cast(b, I64_TYPE, first), block->width);
    IrExpr *load =
        make_move(b, make_flat(b, make_ref(b, block->first->view)), first, block->width, NULL);
    load = make_node(b, IR_BITCAST, type, load, NULL);
    IrVar *loaded = add_let(
        b, "words", make_choice(b, make_copy_if_any(b, condition), load, make_zero(b, type)));
    for (int i = 0; i < WORDS; i++)
        words[i] = make_index(b, make_ref(b, loaded), make_int(b, I32_TYPE, i));
}

static IrExpr *funnel_shift(Builder *b, const IrExpr *low, const IrExpr *high, const IrExpr *bits) {
    const Type *wide = type_scalar(TYPE_U64);
    IrExpr *pair = make_operation(b, OP_SHIFT_LEFT, wide, make_cast(b, wide, make_copy(b, high)),
                                  make_int(b, U32_TYPE, 32));
    pair = make_binary(b, OP_BIT_OR, pair, make_cast(b, wide, make_copy(b, low)));
    return make_cast(b, U32_TYPE,
                     make_operation(b, OP_SHIFT_RIGHT, wide, pair, make_copy(b, bits)));
}

IrExpr *block_realigned(Builder *b, const VectorBlock *block, IrExpr *condition) {
    const Type *element = block->first->element->type;
    IrExpr *place = make_frozen(b, "place", flat_place(b, block)), *words[2 * WORDS];
    add_words(b, block, place, condition, words);
    add_words(b, block, make_plus(b, make_copy(b, place), block->width - 1), condition,
              words + WORDS);
    IrExpr *skipped = make_frozen(b, "skipped",
                                  make_binary(b, OP_MULTIPLY, masked(b, place, block->width - 1),
                                              make_int(b, U32_TYPE, (int64_t)element->size)));
    for (int step = 2; step > 0; step--)
        for (int i = 0; i < WORDS + step; i++) {
            IrExpr *moves = make_binary(b, OP_NOT_EQUAL, masked(b, skipped, (int64_t)4 * step),
                                        make_zero(b, U32_TYPE));
            words[i] = make_frozen(
                b, "word",
                make_choice(b, moves, make_copy(b, words[i + step]), make_copy(b, words[i])));
        }
    IrExpr *bits = make_frozen(
        b, "bits", make_binary(b, OP_MULTIPLY, masked(b, skipped, 3), make_int(b, U32_TYPE, 8)));
    IrExpr *result = ir_new_expr(b->session, IR_CONSTRUCT, type_array(b->session, U32_TYPE, WORDS),
                                 b->span, WORDS);
    for (int i = 0; i < WORDS; i++)
        result->operands[i] = element->size < 4 ? funnel_shift(b, words[i], words[i + 1], bits)
                                                : make_copy(b, words[i]);
    return make_node(b, IR_BITCAST, type_array(b->session, element, block->width), result, NULL);
}
