// The derivative of each operation. All work lane by lane.
#include "differentiate/differentiator.h"

#include <string.h>

static const double LN_OF_2 = 0x1.62e42fefa39efp-1, LN_OF_10 = 0x1.26bb1bbb55516p1;
static const double SLOPE_OF_ERF = 0x1.20dd750429b6dp0; // at 0

// An operation whose gradient is being sent back.
typedef struct {
    Differentiator *d;
    const IrExpr *node;
    IrVar *result, *gradient;
} Pullback;

static IrExpr *operand_at(const Pullback *p, uint32_t position) {
    return make_copy(&p->d->b, p->node->operands[position]);
}

static IrExpr *real_number(const Pullback *p, double value) {
    Builder *b = &p->d->b;
    const Type *type = p->node->type;
    Bits bits;
    memcpy(&bits, &value, sizeof bits);
    IrExpr *lane =
        make_cast(b, type_lane(type), ir_scalar(b->session, type_scalar(TYPE_F64), bits, b->span));
    return type->kind == TYPE_VECTOR ? make_node(b, IR_SPLAT, type, lane, NULL) : lane;
}

// Of one operand or two.
static IrExpr *real_op(const Pullback *p, Operation operation, IrExpr *first, IrExpr *second) {
    Differentiator *d = p->d;
    const Type *type = first->type;
    if (operation_has(operation, TRAIT_BY_MODE))
        return require_service(d, d->services->call_math(d->services->context, operation,
                                                         (IrExpr *[]){first, second, NULL},
                                                         d->b.span));
    if (operation_info(operation)->signature == SIGNATURE_TEST)
        type = type->kind == TYPE_VECTOR ? type_vector(BOOL_TYPE, type->count) : BOOL_TYPE;
    IrExpr *result = make_operation(&d->b, operation, type, first, second);
    result->is_fast = p->node->is_fast && type == p->node->type;
    return result;
}

static IrExpr *times(const Pullback *p, IrExpr *left, IrExpr *right) {
    return real_op(p, OP_MULTIPLY, left, right);
}

static IrExpr *over(const Pullback *p, IrExpr *left, IrExpr *right) {
    return real_op(p, OP_DIVIDE, left, right);
}

static IrExpr *negated(const Pullback *p, IrExpr *value) {
    return real_op(p, OP_NEGATE, value, NULL);
}

static IrExpr *shifted(const Pullback *p, IrExpr *value, double amount) {
    return real_op(p, OP_ADD, value, real_number(p, amount));
}

static IrExpr *squared(const Pullback *p, IrExpr *value) {
    return times(p, value, make_copy(&p->d->b, value));
}

// 1 - x * x, without cancellation.
static IrExpr *cosquared(const Pullback *p, IrExpr *value) {
    return times(p, shifted(p, negated(p, make_copy(&p->d->b, value)), 1), shifted(p, value, 1));
}

static IrExpr *only_where(const Pullback *p, IrExpr *condition, bool holds, IrExpr *value) {
    Builder *b = &p->d->b;
    IrExpr *zero = make_zero(b, value->type);
    IrExpr *if_true = holds ? value : zero, *if_false = holds ? zero : value;
    return condition->type == BOOL_TYPE ? make_choice(b, condition, if_true, if_false)
                                        : ir_operation(b->session, OP_SELECT, value->type, b->span,
                                                       condition, if_true, if_false);
}

static IrExpr *unless_zero(const Pullback *p, IrExpr *tested, IrExpr *value) {
    return only_where(p, real_op(p, OP_EQUAL, tested, real_number(p, 0)), false, value);
}

static IrExpr *digamma_at(const Pullback *p) {
    return call_gradient_helper(p->d, "digamma", (IrExpr *[]){operand_at(p, 0)});
}

// For the functions of one operand `x`, whose result is `y`.
static IrExpr *through_function(const Pullback *p, Operation operation, IrExpr *g, IrExpr *x,
                                IrExpr *y) {
    switch (operation) {
    case OP_NEGATE: return negated(p, g);
    case OP_ABS: return times(p, g, real_op(p, OP_SIGN, x, NULL));
    case OP_FRACT: return g;
    case OP_SQRT: return over(p, times(p, g, real_number(p, 0.5)), y);
    case OP_RSQRT:
        return times(p, times(p, times(p, g, real_number(p, -0.5)), make_copy(&p->d->b, y)),
                     squared(p, y));
    case OP_CBRT: return over(p, g, times(p, real_number(p, 3), squared(p, y)));
    case OP_EXP: return times(p, g, y);
    case OP_EXP2: return times(p, g, times(p, y, real_number(p, LN_OF_2)));
    case OP_EXPM1: return times(p, g, real_op(p, OP_EXP, x, NULL));
    case OP_LOG: return over(p, g, x);
    case OP_LOG2: return over(p, g, times(p, x, real_number(p, LN_OF_2)));
    case OP_LOG10: return over(p, g, times(p, x, real_number(p, LN_OF_10)));
    case OP_LOG1P: return over(p, g, shifted(p, x, 1));
    case OP_SIN: return times(p, g, real_op(p, OP_COS, x, NULL));
    case OP_COS: return times(p, negated(p, g), real_op(p, OP_SIN, x, NULL));
    case OP_TAN: return times(p, g, shifted(p, squared(p, y), 1));
    case OP_ASIN: return times(p, g, real_op(p, OP_RSQRT, cosquared(p, x), NULL));
    case OP_ACOS: return negated(p, through_function(p, OP_ASIN, g, x, y));
    case OP_ATAN: return over(p, g, shifted(p, squared(p, x), 1));
    case OP_SINH: return times(p, g, real_op(p, OP_COSH, x, NULL));
    case OP_COSH: return times(p, g, real_op(p, OP_SINH, x, NULL));
    case OP_TANH: return times(p, g, cosquared(p, y));
    case OP_ASINH: return over(p, g, real_op(p, OP_HYPOT, x, real_number(p, 1)));
    case OP_ACOSH: return over(p, g, real_op(p, OP_SINH, y, NULL));
    case OP_ATANH: return over(p, g, cosquared(p, x));
    case OP_ERF:
        return times(p, times(p, g, real_number(p, SLOPE_OF_ERF)),
                     real_op(p, OP_EXP, negated(p, squared(p, x)), NULL));
    case OP_ERFC: return negated(p, through_function(p, OP_ERF, g, x, y));
    case OP_ERFINV:
        return times(p, times(p, g, real_number(p, 1 / SLOPE_OF_ERF)),
                     real_op(p, OP_EXP, squared(p, y), NULL));
    case OP_GAMMA: return times(p, g, times(p, y, digamma_at(p)));
    case OP_LGAMMA: return times(p, g, digamma_at(p));
    default:
        refuse_gradient(p->d, p->node->span, "`%s` has no gradient",
                        operation_info(operation)->name);
    }
}

// `min(max(x, lo), hi)`, where a tie goes to the first operand of each.
static IrExpr *through_clamp(const Pullback *p, uint32_t position, IrExpr *g, IrExpr *y) {
    IrExpr *raised = real_op(p, OP_MAX, operand_at(p, 0), operand_at(p, 1));
    g = only_where(p, real_op(p, OP_EQUAL, make_copy(&p->d->b, raised), y), position < 2, g);
    return position < 2
               ? only_where(p, real_op(p, OP_EQUAL, raised, operand_at(p, 0)), !position, g)
               : g;
}

static IrExpr *through_power(const Pullback *p, uint32_t position, IrExpr *g, IrExpr *y) {
    IrExpr *slope =
        position ? times(p, make_copy(&p->d->b, y), real_op(p, OP_LOG, operand_at(p, 0), NULL))
                 : times(p, operand_at(p, 1),
                         real_op(p, OP_POW, operand_at(p, 0), shifted(p, operand_at(p, 1), -1)));
    return unless_zero(p, position ? y : operand_at(p, 1), times(p, g, slope));
}

// The gradient for one operand, or NULL for none.
static IrExpr *through_operation(const Pullback *p, Operation operation, uint32_t position) {
    Builder *b = &p->d->b;
    IrExpr *g = make_ref(b, p->gradient), *y = make_ref(b, p->result);
    IrExpr *first = operand_at(p, 0);
    switch (operation) {
    case OP_SIGN:
    case OP_FLOOR:
    case OP_CEIL:
    case OP_TRUNC:
    case OP_ROUND:
    case OP_ROUND_EVEN: return NULL;
    case OP_ADD: return g;
    case OP_SUBTRACT: return position ? negated(p, g) : g;
    case OP_MULTIPLY: return times(p, g, operand_at(p, 1 - position));
    case OP_ADD_PRODUCT: return position ? times(p, g, operand_at(p, 3 - position)) : g;
    case OP_FMA: return position < 2 ? times(p, g, operand_at(p, 1 - position)) : g;
    case OP_DIVIDE:
        g = over(p, g, operand_at(p, 1));
        return position ? times(p, negated(p, g), y) : g;
    case OP_REMAINDER:
    case OP_MOD:
        y = over(p, real_op(p, OP_SUBTRACT, y, first), operand_at(p, 1));
        return position ? times(p, g, real_op(p, OP_ROUND_EVEN, y, NULL)) : g;
    case OP_MIN:
    case OP_MAX: return only_where(p, real_op(p, OP_EQUAL, y, first), !position, g);
    case OP_CLAMP: return through_clamp(p, position, g, y);
    case OP_SELECT: return only_where(p, first, position == 1, g);
    case OP_COPYSIGN:
        g = times(p, g, real_op(p, OP_SIGN, first, NULL));
        return position ? NULL : times(p, g, real_op(p, OP_SIGN, y, NULL));
    case OP_POW: return through_power(p, position, g, y);
    case OP_HYPOT:
        return unless_zero(p, make_copy(b, y), times(p, g, over(p, operand_at(p, position), y)));
    case OP_ATAN2:
        y = make_frozen(b, "radius", real_op(p, OP_HYPOT, first, operand_at(p, 1)));
        g = times(p, position ? negated(p, g) : g, over(p, operand_at(p, 1 - position), y));
        return over(p, g, make_copy(b, y));
    default: return through_function(p, operation, g, first, y);
    }
}

// A value that the primal computed and then did not use has a gradient of zero. That must stay zero
// though the slope be infinite or NaN, as it is in `select(x > 0, sqrt(x), 0)`.
static bool may_spoil_zero(const Pullback *p, Operation operation, uint32_t position) {
    const bool is_product =
        operation == OP_MULTIPLY || operation == OP_FMA || operation == OP_ADD_PRODUCT;
    const uint32_t first = operation == OP_ADD_PRODUCT;
    if (!is_product && operation != OP_ABS && operation != OP_COPYSIGN)
        return has_singular_slope(operation);
    if (is_product && position - first > 1)
        return false;
    const IrVar *factor = ir_root(p->node->operands[is_product ? 2 * first + 1 - position : 0]);
    return p->d->has_choice && factor && (notes_on(p->d, factor)->is_singular || !is_product);
}

static IrExpr *lane_at(Builder *b, IrExpr *vector, uint32_t lane) {
    if (vector->type->kind != TYPE_VECTOR)
        return vector;
    IrExpr *part = make_node(b, IR_SWIZZLE, vector->type->element, vector, NULL);
    part->lanes[0] = (uint8_t)lane;
    return part;
}

static uint32_t lanes_of_type(const Type *type) {
    return type->kind == TYPE_VECTOR ? type->count : 1;
}

// For a swizzle, a splat, and a vector that is made of others.
static void pull_back_lanes(const Pullback *p) {
    Builder *b = &p->d->b;
    const IrExpr *node = p->node;
    for (uint32_t lane = 0, position = 0, first = 0; lane < node->type->count; lane++) {
        if (node->kind == IR_CONSTRUCT &&
            lane == first + lanes_of_type(node->operands[position]->type)) {
            first = lane;
            position++;
        }
        const uint32_t from = node->kind == IR_SWIZZLE ? node->lanes[lane] : lane - first;
        add_gradient(p->d, lane_at(b, operand_at(p, position), from),
                     lane_at(b, make_ref(b, p->gradient), lane));
    }
}

static IrExpr *through_node(const Pullback *p, uint32_t position) {
    Builder *b = &p->d->b;
    const IrExpr *node = p->node;
    const Operation operation = operation_computed(node);
    IrExpr *g = make_ref(b, p->gradient);
    if (node->kind == IR_CONVERT)
        return make_cast(b, node->operands[0]->type, g);
    if (node->kind == IR_CHOOSE)
        return only_where(p, operand_at(p, 0), position == 1, g);
    if (node->kind == IR_CONSTRUCT)
        return node->type->kind == TYPE_STRUCT ? make_field(b, g, position)
                                               : make_index(b, g, make_int(b, I32_TYPE, position));
    if (operation == OP_COUNT)
        refuse_gradient(p->d, node->span, "this has no gradient");
    IrExpr *through = through_operation(p, operation, position);
    return through && may_spoil_zero(p, operation, position) ? unless_zero(p, g, through) : through;
}

void add_pullback(Differentiator *d, const IrExpr *node, IrVar *result, IrVar *gradient) {
    // A sum has no variable for its result, and its slopes need none.
    const Pullback p = {d, node, result ? result : gradient, gradient};
    d->b.span = node->span;
    if (node->type->kind == TYPE_VECTOR &&
        (node->kind == IR_SWIZZLE || node->kind == IR_SPLAT || node->kind == IR_CONSTRUCT)) {
        pull_back_lanes(&p);
        return;
    }
    if (ir_is_place(node)) {
        add_gradient(d, node, make_ref(&d->b, gradient));
        return;
    }
    for (uint32_t i = 0; i < node->operand_count; i++) {
        IrExpr *through = is_varied(d, node->operands[i]) ? through_node(&p, i) : NULL;
        if (through)
            add_gradient(d, node->operands[i], through);
    }
}
