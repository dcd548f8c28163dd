// The expressions and loops that the kernels of a reduction are made of.
#include "reduce/reducer.h"

#include "ir/arithmetic.h"

#include <math.h>

IrExpr *bits_of(Builder *b, const IrExpr *value, uint32_t width, uint32_t first, uint32_t count) {
    if (!count)
        return long_of(b, 0);
    IrExpr *high = make_cast(b, I64_TYPE, make_copy(b, value));
    if (first)
        high = make_binary(b, OP_SHIFT_RIGHT, high, long_of(b, first));
    return first + count == width
               ? high
               : make_binary(b, OP_BIT_AND, high, long_of(b, ((int64_t)1 << count) - 1));
}

// A NaN loses to every number, and only -0.0 leaves both zeros as they are.
static Bits float_identity(Operation combine, const Type *type) {
    const double value = combine == OP_ADD ? -0.0 : combine == OP_MULTIPLY ? 1 : NAN;
    return arithmetic_convert(type_scalar(TYPE_F64), type,
                              bits_load(type_scalar(TYPE_F64), &value));
}

static Bits integer_identity(Operation combine, const Type *type) {
    const Bits ones = type == BOOL_TYPE ? 1 : bits_load(type, &(int64_t){-1});
    const Bits least = type_is_signed_integer(type) ? ~(Bits)0 << (8 * type->size - 1) : 0;
    return combine == OP_MULTIPLY  ? 1
           : combine == OP_BIT_AND ? ones
           : combine == OP_MAX     ? least
           : combine == OP_MIN     ? ones ^ least
                                   : 0;
}

IrExpr *identity_for(Builder *b, Operation combine, const Type *type) {
    const Type *lane = type_lane(type);
    const Bits bits = (type_is_float(lane) ? float_identity : integer_identity)(combine, lane);
    IrExpr *identity = ir_scalar(b->session, lane, bits, b->span);
    return lane == type ? identity : make_node(b, IR_SPLAT, type, identity, NULL);
}

IrExpr *combined(Builder *b, Operation combine, IrExpr *left, IrExpr *right) {
    return make_operation(b, combine, left->type, left, right);
}

IrExpr *pairwise(Builder *b, Operation combine, IrExpr **terms, uint32_t count) {
    if (count == 1)
        return terms[0];
    IrExpr *left = pairwise(b, combine, terms, count / 2);
    return combined(b, combine, left, pairwise(b, combine, terms + count / 2, count / 2));
}

IrExpr *element_at(Builder *b, IrVar *view, IrExpr *const *indexes) {
    const uint32_t rank = view->type->count;
    IrExpr *element = ir_new_expr(b->session, IR_ELEMENT, view->type->element, b->span, rank + 1);
    element->operands[0] = make_ref(b, view);
    for (uint32_t d = 0; d < rank; d++)
        element->operands[d + 1] = make_copy(b, indexes[d]);
    element->is_unchecked = true;
    return element;
}

IrExpr *place_at(Builder *b, const Channel *channel, IrExpr *const *subscripts) {
    IrExpr *place = make_copy(b, channel->place), **element = &place;
    while (ir_is_part(*element))
        element = &(*element)->operands[0];
    *element = element_at(b, channel->view, subscripts);
    return place;
}

IrExpr *axis_length(Reducer *r, uint32_t axis) {
    Builder *b = &r->b;
    return make_binary(b, OP_SUBTRACT, make_unchecked_copy(b, r->axes.items[axis].end),
                       make_unchecked_copy(b, r->axes.items[axis].start));
}

IrExpr *tiles_along(Reducer *r, uint32_t axis) {
    const TileSide side = r->tile->sides[axis];
    if (side.covers)
        return long_of(&r->b, 1);
    return make_binary(&r->b, OP_CEIL_DIV, at_least(&r->b, axis_length(r, axis), 0),
                       long_of(&r->b, (int64_t)1 << side_bits(side)));
}

// False unless constants show them.
static bool key_bounds(const Pattern *key, int64_t *first, int64_t *count) {
    Wide low, length;
    if (!loop_range(key->loop, &low, &length) || key->offset->kind != IR_CONSTANT)
        return false;
    low += (int64_t)key->offset->bits;
    *first = (int64_t)low;
    *count = (int64_t)length;
    return low >= -INT32_MAX && low + length <= INT32_MAX;
}

IrExpr *first_subscript(Builder *b, const Channel *channel, uint32_t dimension, IrExpr *index) {
    const Pattern *pattern = &channel->patterns[dimension];
    int64_t first, count;
    if (pattern->axis >= 0)
        return plus(b, times(b, index, long_of(b, pattern->scale)), make_copy(b, pattern->offset));
    return pattern->loop ? long_of(b, key_bounds(pattern, &first, &count) ? first : 0)
                         : make_copy(b, pattern->offset);
}

IrExpr *keys_along(Builder *b, const Channel *channel, uint32_t dimension) {
    const Pattern *pattern = &channel->patterns[dimension];
    int64_t first, count = pattern->loop ? pattern->width : 1;
    return count || key_bounds(pattern, &first, &count)
               ? long_of(b, count)
               : at_least(b, make_unchecked_copy(b, channel->view->dims[dimension]), 1);
}

IrExpr *key_count(Builder *b, const Channel *channel) {
    IrExpr *count = long_of(b, 1);
    for (uint32_t d = 0; d < channel->view->type->count; d++)
        if (channel->patterns[d].loop)
            count = times(b, count, keys_along(b, channel, d));
    return count;
}

IrVar *add_shared(Builder *b, const char *name, const Type *element, uint32_t rank, IrExpr **dims) {
    IrVar *var = make_variable(b, VAR_SHARED, name,
                               type_view(b->session, element, rank, SPACE_SHARED, false));
    var->dims = session_copy(b->session, (void *)dims, rank * sizeof(IrExpr *));
    PUSH(b->session, b->function->shared, var);
    add_declaration(b, var, NULL);
    return var;
}

void add_meeting(Builder *b, Operation operation) {
    add_stmt(b, IR_EVALUATE, make_operation(b, operation, VOID_TYPE, NULL, NULL));
}

// One thread has a loop for each factor, so that a C compiler finds the innermost to be affine.
Sweep sweep_begin(Reducer *r, IrExpr *keys, uint32_t outer, uint32_t inner) {
    Builder *b = &r->b;
    Sweep sweep = {
        .ends = {keys, long_of(b, (int64_t)1 << outer), long_of(b, (int64_t)1 << inner)}};
    sweep.before = begin_chain(b);
    if (r->threads == 1) {
        IrExpr **const factors[] = {&sweep.key, &sweep.outer, &sweep.inner};
        for (int i = 0; i < 3; i++) {
            sweep.indexes[i] = is_constant(sweep.ends[i], 1)
                                   ? NULL
                                   : make_variable(b, VAR_INDEX, "item", I64_TYPE);
            *factors[i] = sweep.indexes[i] ? make_ref(b, sweep.indexes[i]) : long_of(b, 0);
        }
        return sweep;
    }
    IrExpr *count = shifted_up(b, keys, outer + inner);
    sweep.ends[0] = make_binary(b, OP_CEIL_DIV, make_copy(b, count), long_of(b, r->threads));
    IrExpr *item = make_cast(b, I64_TYPE, make_ref(b, r->thread));
    if (!is_constant(sweep.ends[0], 1)) {
        sweep.indexes[0] = make_variable(b, VAR_INDEX, "turn", I64_TYPE);
        item = plus(b, times(b, make_ref(b, sweep.indexes[0]), long_of(b, r->threads)), item);
    }
    if (count->kind != IR_CONSTANT || count->bits % r->threads)
        sweep.guard = make_binary(b, OP_LESS, make_copy(b, item), count);
    item = make_frozen(b, "item", item);
    const uint32_t width = is_constant(keys, 1) ? outer + inner : 63;
    sweep.key = bits_of(b, item, width, outer + inner, width - outer - inner);
    sweep.outer = bits_of(b, item, width, inner, outer);
    sweep.inner = bits_of(b, item, width, 0, inner);
    return sweep;
}

void sweep_end(Reducer *r, Sweep *sweep) {
    Builder *b = &r->b;
    add_if(b, sweep->guard, end_chain(b, (IrChain){0}), NULL);
    for (int i = 3; i-- > 0;)
        if (sweep->indexes[i])
            add_for(b, sweep->indexes[i], long_of(b, 0), make_copy(b, sweep->ends[i]), NULL,
                    end_chain(b, (IrChain){0}));
    IrStmt *loops = end_chain(b, sweep->before);
    ir_append(&b->out, loops);
}
