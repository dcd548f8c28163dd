// The tiles of shared memory that hold the factors of products, and the copies that fill them.
#include "tile/staging.h"

uint32_t panel_bytes(const Spreader *d, const Shape *shape) {
    uint32_t bytes = PANEL_BYTES;
    while (!has_hopper_units(d->request->target) && bytes > WIDEST_ACCESS &&
           bytes / 2 >= shape->lengths[1] * shape->element->size)
        bytes /= 2;
    return bytes;
}

IrExpr *without_transposes(IrExpr *factor, bool *is_transposed) {
    for (*is_transposed = false; array_kind_of(factor) == ARRAY_PERMUTE;
         factor = factor->operands[0])
        *is_transposed ^= factor->callee->array.order[0] != 0;
    return factor;
}

bool is_fetchable(const Spreader *d, const IrExpr *expr) {
    if (array_kind_of(expr) != ARRAY_LOAD || expr->callee->array.rank != 2)
        return false;
    const IrVar *view = ir_root(expr->operands[0]);
    const Type *type = expr->operands[0]->type;
    return type->space == SPACE_DEVICE && type->read_only && view &&
           !d->unit.kernel->in_place.count &&
           (view->kind == VAR_PARAMETER || !d->names_written_views);
}

ArrayVariable *staged_variable(const Spreader *d, const IrExpr *expr) {
    ArrayVariable *variable = expr->kind == IR_VARIABLE ? array_variable(d, expr->var) : NULL;
    bool is_transposed;
    return variable && !variable->is_whole && variable->value &&
                   variable->uses == variable->uses_as_factor &&
                   is_fetchable(d, without_transposes(variable->value, &is_transposed))
               ? variable
               : NULL;
}

IrExpr *slice_of(Builder *b, IrExpr *view, IrExpr *first, uint32_t length) {
    first = make_cast(b, I64_TYPE, first);
    IrExpr *slice = ir_node(b->session, IR_SLICE, view->type, b->span, view, first,
                            make_plus(b, make_copy(b, first), length));
    slice->is_unchecked = true;
    return slice;
}

IrVar *add_tiles(Spreader *d, const Shape *shape, uint32_t count, uint32_t *length) {
    Builder *b = &d->b;
    TilePool *pool = pool_for(d, shape->element);
    *length = (uint32_t)(round_up(shape->lengths[0], PANEL_ROWS) *
                         round_up(shape->lengths[1] * shape->element->size, panel_bytes(d, shape)) /
                         shape->element->size);
    if (!pool->tiles)
        pool->tiles = make_variable(b, VAR_LET, "tiles",
                                    type_view(b->session, pool->element, 1, SPACE_SHARED, false));
    IrExpr *first = make_int(b, I64_TYPE, (int64_t)pool->tiles_in_use);
    pool->tiles_in_use += (uint64_t)count * *length;
    pool->tile_count =
        pool->tiles_in_use > pool->tile_count ? pool->tiles_in_use : pool->tile_count;
    return add_let(b, count > 1 ? "stages" : "tile",
                   slice_of(b, make_ref(b, pool->tiles), first, count * *length));
}

IrExpr *matrix_of_block(Builder *b, IrExpr *view, IrExpr *const *indexes, IrExpr **top) {
    const Type *type = view->type;
    const uint32_t leading = type->count - 2;
    *top = make_copy(b, indexes[leading]);
    if (!leading)
        return view;
    view = make_frozen(b, "view", view);
    IrExpr *row = ir_new_expr(b->session, IR_ROW,
                              type_view(b->session, type->element, 2, type->space, type->read_only),
                              b->span, leading + 1);
    row->operands[0] = view;
    row->is_unchecked = true;
    for (uint32_t i = 0; i < leading; i++) {
        IrExpr *index = make_frozen(b, "index", make_copy(b, indexes[i]));
        IrExpr *is_inside = make_frozen(
            b, "is_inside",
            make_both(b, make_binary(b, OP_GREATER_EQUAL, make_copy(b, index), int_of(b, 0)),
                      make_binary(b, OP_LESS, make_copy(b, index),
                                  make_dimension(b, make_copy(b, view), i))));
        row->operands[i + 1] = make_choice(b, is_inside, index, make_zero(b, I64_TYPE));
        *top = make_choice(b, make_copy(b, is_inside), *top, make_int(b, I64_TYPE, INT32_MIN));
    }
    return row;
}

void add_fetch(Spreader *d, const IrExpr *load, IrExpr *const *operands, IrExpr *tile) {
    const Shape shape = shape_of(load->type);
    const uint32_t rank = load->operands[0]->type->count;
    IrExpr *top, *matrix = matrix_of_block(&d->b, operands[0], operands + 1, &top);
    IrExpr *pad =
        load->callee->array.is_clipped ? operands[rank + 1] : make_zero(&d->b, shape.element);
    const HelperArgument given[] = {{.number = shape.lengths[0]},
                                    {.number = shape.lengths[1]},
                                    {.number = panel_bytes(d, &shape) / WIDEST_ACCESS}};
    add_stmt(&d->b, IR_EVALUATE,
             call_helper(d, "tile_fetch", given, COUNT_OF(given),
                         (IrExpr *[]){matrix, top, operands[rank], pad, tile}));
}

// A load that must be inside its view is fetched as any other, and its corners are checked.
static void check_corners(Spreader *d, const IrExpr *load, IrExpr *const *operands) {
    Builder *b = &d->b;
    IrVar *indexes[MAX_RANK];
    const IrExpr *read = ir_last(array_loop_work(load->callee, indexes))->value;
    const Shape shape = shape_of(load->type);
    const uint32_t rank = load->operands[0]->type->count;
    for (int is_last = 0; !load->callee->array.is_clipped && !read->is_unchecked && is_last < 2;
         is_last++) {
        IrExpr *corner = ir_new_expr(b->session, IR_ELEMENT, read->type, load->span, rank + 1);
        for (uint32_t i = 0; i <= rank; i++) {
            IrExpr *start = make_copy(b, operands[i]);
            corner->operands[i] =
                i && is_last ? make_plus(b, start, length_from_last(&shape, rank - i) - 1) : start;
            corner->operands[i]->span = i ? load->span : load->operands[0]->span;
        }
        add_stmt(b, IR_EVALUATE, corner);
    }
}

IrVar *begin_tile(Spreader *d, const Shape *shape) {
    uint32_t length;
    if (reuses_tiles(d) && !d->has_copies)
        add_group_barrier(d);
    d->has_copies = true;
    return add_tiles(d, shape, 1, &length);
}

IrVar *stage_load(Spreader *d, IrExpr *load) {
    IrVar *tile = map_get_address(&d->prefetched, load);
    IrExpr **operands = NEW_ARRAY(d->unit.scratch, IrExpr *, load->operand_count);
    if (tile && load->callee->array.is_clipped)
        return tile;
    for (uint32_t i = 0; i < load->operand_count; i++) {
        operands[i] =
            make_frozen(&d->b, i ? "operand" : "view", for_every_thread(d, load->operands[i]));
        add_barrier_after(d, load->operands[i]);
    }
    check_corners(d, load, operands);
    if (tile)
        return tile;
    tile = begin_tile(d, (Shape[]){shape_of(load->type)});
    add_fetch(d, load, operands, make_ref(&d->b, tile));
    return tile;
}

void await_copies(Spreader *d) {
    if (d->has_copies) {
        add_stmt(&d->b, IR_EVALUATE, call_helper(d, "tile_commit_copies", NULL, 0, NULL));
        add_stmt(&d->b, IR_EVALUATE,
                 call_helper(d, "tile_receive", &(HelperArgument){.number = 0}, 1, NULL));
    }
    d->has_copies = false;
}
