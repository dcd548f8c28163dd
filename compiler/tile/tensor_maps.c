// Hopper's TMA copies a block for one warp's asking, as a *tensor map* of the whole parameter
// directs. A launch makes the maps, so each is one more parameter of the kernel.
#include "tile/staging.h"

#include "analysis/ranges.h"

#include <string.h>

enum { MOST_MAPS = 8, MOST_MAP_RANK = 5, TALLEST_BOX = 256, DEEPEST_SEARCH = 8 };
// Half of what CUDA passes to a kernel, which leaves room for the maps.
enum { MOST_OTHER_BYTES = 2048, BYTES_FOR_A_VIEW = 128 };

static bool is_multiple(const Spreader *d, const IrExpr *expr, Bits power, uint32_t depth) {
    if (expr->kind == IR_CONSTANT || power == 1 || depth++ == DEEPEST_SEARCH)
        return power == 1 || (expr->kind == IR_CONSTANT && expr->bits % power == 0);
    const IrStmt *origin =
        expr->kind == IR_VARIABLE ? map_get_address(&d->origins, expr->var) : NULL;
    if (origin)
        return is_multiple(d, origin->value, power, depth) &&
               (!origin->step || is_multiple(d, origin->step, power, depth));
    IrExpr *const *operands = expr->operands;
    if (expr->kind == IR_CONVERT)
        return type_is_integer(operands[0]->type) && is_multiple(d, operands[0], power, depth);
    if (ir_is_operation(expr, OP_MULTIPLY))
        return is_multiple(d, operands[0], power, depth) ||
               is_multiple(d, operands[1], power, depth);
    const uint32_t first = expr->kind == IR_CHOOSE;
    return (first || ir_is_operation(expr, OP_ADD) || ir_is_operation(expr, OP_SUBTRACT) ||
            ir_is_operation(expr, OP_MIN) || ir_is_operation(expr, OP_MAX)) &&
           is_multiple(d, operands[first], power, depth) &&
           is_multiple(d, operands[first + 1], power, depth);
}

static void note_origin(IrStmt *stmt, void *context) {
    Spreader *d = context;
    if (stmt->kind == IR_FOR ||
        (stmt->kind == IR_DECLARE && stmt->var->kind == VAR_LET && stmt->value))
        map_put_address(d->unit.scratch, &d->origins, stmt->var,
                        session_copy(d->unit.scratch, stmt, sizeof *stmt));
}

void note_origins(Spreader *d) {
    ir_walk(d->unit.kernel->body, &(IrWalk){.stmt = note_origin, .context = d});
}

IrVar *parameter_of_rows(const IrExpr *view) {
    while (view->kind == IR_ROW)
        view = view->operands[0];
    return view->kind == IR_VARIABLE && view->var->kind == VAR_PARAMETER ? view->var : NULL;
}

static bool has_room_for_maps(const IrFunction *kernel, uint32_t more) {
    uint64_t bytes = 0;
    EACH_ITEM (each, kernel->parameters) {
        more += (*each)->tensor_map.rows != 0;
        bytes += (*each)->mode == MODE_VALUE ? (*each)->type->size : BYTES_FOR_A_VIEW;
    }
    return more <= MOST_MAPS && bytes <= MOST_OTHER_BYTES;
}

bool suits_tma(Spreader *d, const IrExpr *load, uint32_t loads) {
    const Target *target = d->request->target;
    const IrVar *parameter = parameter_of_rows(load->operands[0]);
    const Shape shape = shape_of(load->type);
    const uint32_t rank = load->operands[0]->type->count;
    const IrExpr *pad = load->callee->array.is_clipped ? load->operands[rank + 1] : NULL;
    // It fills whole panels, from a multiple of 16 bytes on, and pads with zeros.
    return has_hopper_units(target) && parameter && parameter->type->count <= MOST_MAP_RANK &&
           shape.lengths[0] <= TALLEST_BOX &&
           2 * shape.lengths[1] * shape.element->size > PANEL_BYTES &&
           is_multiple(d, load->operands[rank], WIDEST_ACCESS / shape.element->size, 0) &&
           (!pad || is_constant(pad, 0)) && has_room_for_maps(d->unit.kernel, loads);
}

static IrVar *tensor_map_of(Spreader *d, const IrVar *parameter, uint32_t rows) {
    const IrVarList *parameters = &d->unit.kernel->parameters;
    uint32_t view = 0;
    while (parameters->items[view] != parameter)
        view++;
    EACH_ITEM (each, *parameters)
        if ((*each)->tensor_map.view == view && (*each)->tensor_map.rows == rows)
            return *each;
    IrVar *map = add_parameter(&d->b, session_format(d->b.session, "%s_map", parameter->name),
                               type_scalar(TYPE_U64));
    map->tensor_map = (IrTensorMap){view, rows};
    return map;
}

uint32_t bytes_by_tma(const IrExpr *load) {
    const Shape shape = shape_of(load->type);
    return (uint32_t)(shape.lengths[0] *
                      round_up(shape.lengths[1] * shape.element->size, PANEL_BYTES));
}

// Gives where the next go.
static IrExpr **put_row_indexes(const IrExpr *view, IrExpr **indexes) {
    if (view->kind != IR_ROW)
        return indexes;
    indexes = put_row_indexes(view->operands[0], indexes);
    for (uint32_t i = 1; i < view->operand_count; i++)
        *indexes++ = view->operands[i];
    return indexes;
}

// TMA counts in 32 bits, and takes the last dimension first. No dimension is above SMALL_LENGTH.
static IrExpr *coordinates_of(Builder *b, IrExpr **indexes, uint32_t rank) {
    IrExpr *at = ir_new_expr(b->session, IR_CONSTRUCT, type_array(b->session, I32_TYPE, rank),
                             b->span, rank);
    for (uint32_t i = 0; i < rank; i++) {
        indexes[i] = make_frozen(b, "index", make_cast(b, I64_TYPE, make_copy(b, indexes[i])));
        IrExpr *index = make_binary(b, OP_MAX, make_copy(b, indexes[i]), int_of(b, -SMALL_LENGTH));
        at->operands[rank - 1 - i] =
            make_cast(b, I32_TYPE, make_binary(b, OP_MIN, index, int_of(b, SMALL_LENGTH)));
    }
    return at;
}

void add_fetch_by_tma(Spreader *d, const IrExpr *load, IrExpr *const *operands, IrExpr *tile,
                      IrExpr *mbarrier) {
    Builder *b = &d->b;
    const Shape shape = shape_of(load->type);
    IrVar *parameter = parameter_of_rows(operands[0]);
    const uint32_t rank = parameter->type->count, own = operands[0]->type->count;
    // A call with a view that has faulted would be skipped, and the group would wait for ever. So
    // the view is checked apart.
    make_frozen(b, "checked", operands[0]);
    IrExpr *indexes[MAX_RANK];
    memcpy(put_row_indexes(operands[0], indexes), operands + 1, own * sizeof(IrExpr *));
    IrExpr *at = coordinates_of(b, indexes, rank), *top;
    IrExpr *matrix = matrix_of_block(b, make_ref(b, parameter), indexes, &top);
    const HelperArgument given[] = {{.number = shape.lengths[0]}, {.number = shape.lengths[1]}};
    IrExpr *map = make_ref(b, tensor_map_of(d, parameter, shape.lengths[0]));
    add_stmt(b, IR_EVALUATE,
             call_helper(d, "tile_copy_block", given, COUNT_OF(given),
                         (IrExpr *[]){map, at, matrix, top, tile, mbarrier}));
}
