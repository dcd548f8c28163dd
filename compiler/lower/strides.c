// The arithmetic that finds an element of a view, whatever its layout.
#include "lower/lowerer.h"

const Type *offset_type(const Lowerer *l, const View *view) {
    // An offset that is cut to 32 bits is not affine to a C compiler, which then gives up on a
    // loop.
    if (l->unit->is_serial)
        return I64_TYPE;
    const bool is_small =
        view->pointer->type->space != SPACE_DEVICE || (l->unit->variant & VARIANT_SMALL);
    return is_small ? I32_TYPE : I64_TYPE;
}

static IrExpr *copy_as(Builder *b, const Type *type, const IrExpr *value) {
    return make_cast(b, type, make_copy(b, value));
}

static IrExpr *times(Builder *b, const IrExpr *left, const IrExpr *right) {
    return make_binary(b, OP_MULTIPLY, make_copy(b, left), copy_as(b, left->type, right));
}

// The terms may overflow where their sum does not, so they wrap.
static IrExpr *split_offset(Lowerer *l, const Split *split, const IrExpr *stride,
                            const IrExpr *index) {
    Builder *b = &l->b;
    const Type *type = stride->type, *natural = type_unsigned(type->size);
    IrExpr *position = make_frozen(
        b, "position",
        make_binary(b, OP_ADD, make_copy(b, split->start), times(b, split->step, index)));
    IrExpr *offset = times(b, stride, position);
    for (uint32_t i = 0; i < split->count; i++) {
        IrExpr *carried = make_binary(b, OP_DIVIDE, copy_as(b, natural, position),
                                      copy_as(b, natural, split->periods[i]));
        offset = make_binary(b, OP_ADD, offset, times(b, split->jumps[i], carried));
    }
    return offset;
}

// An element's offset is computed only once its indexes are in range, so it cannot overflow. That
// of a row or a slice can, in an empty view or after a failed check, and must wrap.
IrExpr *view_offset(Lowerer *l, const View *view, IrExpr *const *indexes, uint32_t count) {
    Builder *b = &l->b;
    const Type *type = offset_type(l, view);
    IrExpr *(*arithmetic)(Builder *, Operation, IrExpr *, IrExpr *) =
        count == view->rank ? make_exact : make_binary;
    if (view->rank == 1 && !view->strides[0] && indexes[0]->type->size == 4)
        return make_copy(b, indexes[0]);
    IrExpr *strided = make_zero(b, type);
    uint32_t first = 0;
    for (; first < count && view->strides[first]; first++) {
        IrExpr *term =
            view->splits[first]
                ? split_offset(l, view->splits[first], view->strides[first], indexes[first])
                : arithmetic(b, OP_MULTIPLY, copy_as(b, type, indexes[first]),
                             make_copy(b, view->strides[first]));
        strided = arithmetic(b, OP_ADD, strided, term);
    }
    if (first == count)
        return strided;
    IrExpr *offset = copy_as(b, type, indexes[first]);
    for (uint32_t d = first + 1; d < view->rank; d++) {
        offset = arithmetic(b, OP_MULTIPLY, offset, copy_as(b, type, view->dims[d]));
        if (d < count)
            offset = arithmetic(b, OP_ADD, offset, copy_as(b, type, indexes[d]));
    }
    return arithmetic(b, OP_ADD, strided, offset);
}

static IrExpr *stride_of(Lowerer *l, const View *view, uint32_t dimension) {
    if (view->strides[dimension])
        return make_copy(&l->b, view->strides[dimension]);
    IrExpr *stride = make_int(&l->b, offset_type(l, view), 1);
    for (uint32_t d = dimension + 1; d < view->rank; d++)
        stride = times(&l->b, stride, view->dims[d]);
    return stride;
}

void loosen_view(Lowerer *l, View *view, uint32_t end) {
    for (uint32_t d = 0; d < end; d++)
        if (!view->strides[d])
            view->strides[d] = make_frozen(&l->b, "stride", stride_of(l, view, d));
}

static Split *own_split(Lowerer *l, View *view, uint32_t dimension) {
    Split *split = session_copy(l->unit->scratch, view->splits[dimension], sizeof *split);
    view->splits[dimension] = split;
    return split;
}

void advance_view(Lowerer *l, View *view, uint32_t dimension, IrExpr *low) {
    Builder *b = &l->b;
    loosen_view(l, view, dimension);
    if (view->splits[dimension]) {
        Split *split = own_split(l, view, dimension);
        split->start = make_frozen(
            b, "start",
            make_binary(b, OP_ADD, make_copy(b, split->start), times(b, split->step, low)));
        return;
    }
    IrExpr *offset = dimension || view->strides[0] ? times(b, stride_of(l, view, dimension), low)
                                                   : view_offset(l, view, &low, 1);
    view->pointer = make_offset(b, make_copy(b, view->pointer), offset);
}

void stretch_view(Lowerer *l, View *view, uint32_t dimension, IrExpr *step) {
    loosen_view(l, view, dimension + 1);
    IrExpr **stride =
        view->splits[dimension] ? &own_split(l, view, dimension)->step : &view->strides[dimension];
    *stride = make_frozen(&l->b, "stride", times(&l->b, *stride, step));
}

// A period that is not positive belongs to an empty view, or to one that failed a check.
void merge_strides(Lowerer *l, View *view, const Layout *layout, uint32_t count) {
    Builder *b = &l->b;
    const Type *type = offset_type(l, view);
    if (!view->strides[0])
        return;
    loosen_view(l, view, count);
    Split *split = NEW(l->unit->scratch, Split);
    *split = (Split){.start = make_zero(b, type), .step = make_int(b, type, 1)};
    IrExpr *period = make_int(b, type, 1);
    for (uint32_t d = count - 1; d-- > 0;) {
        period = times(b, period, view->dims[d + 1]);
        if (layout_merges(layout, d))
            continue;
        IrExpr *passed = times(b, view->strides[d + 1], view->dims[d + 1]);
        split->periods[split->count] = make_frozen(
            b, "period", make_binary(b, OP_MAX, make_copy(b, period), make_int(b, type, 1)));
        split->jumps[split->count++] = make_frozen(
            b, "jump", make_binary(b, OP_SUBTRACT, make_copy(b, view->strides[d]), passed));
    }
    view->splits[count - 1] = split->count ? split : NULL;
}

// A dimension that has fewer carries than the layout gets some that add nothing.
static IrExpr *word_of(Lowerer *l, const View *view, LayoutWord word) {
    Builder *b = &l->b;
    const Split *split = view->splits[word.dimension];
    if (word.kind == WORD_STRIDE)
        return stride_of(l, view, word.dimension);
    if (!split || word.carry >= split->count)
        return make_int(b, offset_type(l, view),
                        word.kind == WORD_STEP || word.kind == WORD_PERIOD);
    const IrExpr *const words[] = {[WORD_START] = split->start,
                                   [WORD_STEP] = split->step,
                                   [WORD_PERIOD] = split->periods[word.carry],
                                   [WORD_JUMP] = split->jumps[word.carry]};
    return make_copy(b, words[word.kind]);
}

IrExprList view_words(Lowerer *l, View view, const Layout *layout) {
    IrExprList words = {0};
    for (LayoutWord word; layout_word(layout, view.rank, words.count, &word);) {
        IrExpr *value = word_of(l, &view, word);
        PUSH(l->unit->scratch, words, value);
    }
    return words;
}

void take_view_words(Lowerer *l, View *view, const Layout *layout, IrExpr *const *words) {
    Split *split = NULL;
    LayoutWord word;
    for (uint32_t i = 0; layout_word(layout, view->rank, i, &word); i++) {
        if (word.kind == WORD_STRIDE) {
            view->strides[word.dimension] = words[i];
            split = layout->carries[word.dimension] ? NEW(l->unit->scratch, Split) : NULL;
            view->splits[word.dimension] = split;
        } else if (split) {
            IrExpr **const places[] = {[WORD_START] = &split->start,
                                       [WORD_STEP] = &split->step,
                                       [WORD_PERIOD] = &split->periods[word.carry],
                                       [WORD_JUMP] = &split->jumps[word.carry]};
            *places[word.kind] = words[i];
            split->count = word.carry + 1;
        }
    }
}
