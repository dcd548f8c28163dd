#include "reduce/grid_axes.h"

static IrExpr *count_along(Builder *b, const IrAxis *axis) {
    return make_binary(
        b, OP_MAX, make_binary(b, OP_SUBTRACT, make_copy(b, axis->end), make_copy(b, axis->start)),
        make_zero(b, I64_TYPE));
}

void merge_group_axes(Builder *b, IrAxisList *axes) {
    enum { GRID_AXES = 3 };
    if (axes->count <= GRID_AXES)
        return;
    const uint32_t last = axes->count - GRID_AXES;
    IrAxis merged = {make_variable(b, VAR_INDEX, "group", I64_TYPE), make_zero(b, I64_TYPE),
                     make_int(b, I64_TYPE, 1)};
    IrExpr *rest = make_ref(b, merged.index);
    for (uint32_t a = last + 1; a-- > 0;) {
        const IrAxis *axis = &axes->items[a];
        IrExpr *count = count_along(b, axis);
        IrExpr *offset =
            a ? make_binary(b, OP_REMAINDER, make_copy(b, rest), make_copy(b, count)) : rest;
        axis->index->kind = VAR_LET;
        add_declaration(
            b, axis->index,
            make_unchecked_copy(b, make_binary(b, OP_ADD, make_copy(b, axis->start), offset)));
        rest = make_binary(b, OP_DIVIDE, rest, make_copy(b, count));
        merged.end = make_binary(b, OP_MULTIPLY, merged.end, count);
    }
    axes->items += last;
    axes->items[0] = merged;
    axes->count = axes->capacity = GRID_AXES;
}
