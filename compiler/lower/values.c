// Lowers expressions: fixes their order of evaluation, and narrows i64 to i32 where it is proved.
#include "analysis/effects.h"
#include "lower/lowerer.h"

// Vendors' compilers refuse, or overflow their stacks on, much deeper expressions.
enum { DEEPEST_EXPRESSION = 40 };

// INT32_MIN is left out, so that no narrowed division or negation overflows.
bool fits_i32(const IrExpr *source) {
    return (source->facts & FACT_RANGE) && source->low > INT32_MIN && source->high <= INT32_MAX;
}

static bool is_cheap(const IrExpr *value) {
    if (value->kind == IR_CONVERT)
        return is_cheap(value->operands[0]);
    if (ir_is_operation(value, OP_ADD) || ir_is_operation(value, OP_SUBTRACT))
        return is_private_leaf(value->operands[0]) && is_private_leaf(value->operands[1]);
    return is_private_leaf(value);
}

IrExpr *lower_repeatable(Lowerer *l, const char *name, IrExpr *value) {
    return is_cheap(value) ? value : make_ref(&l->b, add_let(&l->b, name, value));
}

static IrExpr *result_under_guard(Builder *b, IrExpr *lowered, IrExpr *guard) {
    IrVar *result = lowered->type == VOID_TYPE ? NULL : add_var(b, "result", lowered->type, NULL);
    const IrChain outer = begin_chain(b);
    if (result)
        add_assignment(b, make_ref(b, result), lowered);
    else
        add_stmt(b, IR_EVALUATE, lowered);
    add_if(b, guard, end_chain(b, outer), NULL);
    return result ? make_ref(b, result) : NULL;
}

// The type in which a choice is made. Short arrays of narrow numbers are chosen as words.
static const Type *chosen_type(const Lowerer *l, const Type *type) {
    enum { LARGEST_IN_WORDS = 64 };
    const Type *lane = type->kind == TYPE_ARRAY ? type_lane(type->element) : type;
    const bool is_packed = type->kind == TYPE_ARRAY && lane->size < 4 && type->size % 4 == 0 &&
                           (type_is_integer(lane) || type_is_float(lane));
    return is_packed && type->size <= LARGEST_IN_WORDS &&
                   target_has_bug(l->unit->target, BUG_NARROW_JOINS)
               ? type_array(l->b.session, U32_TYPE, (uint32_t)type->size / 4)
               : type;
}

static IrExpr *reinterpreted(Builder *b, const Type *type, IrExpr *value) {
    if (value->kind == IR_BITCAST && value->operands[0]->type == type)
        return value->operands[0];
    if (value->type != type && value->kind == IR_CONSTANT && !value->constant->bytes)
        return make_zero(b, type);
    return value->type == type ? value : make_node(b, IR_BITCAST, type, value, NULL);
}

IrExpr *lower_either(Lowerer *l, IrExpr *condition, IrExpr *if_true, IrExpr *if_false) {
    Builder *b = &l->b;
    const Type *type = if_true->type, *chosen = chosen_type(l, type);
    if (chosen == type)
        return make_choice(b, condition, if_true, if_false);
    return reinterpreted(b, type,
                         make_choice(b, condition, reinterpreted(b, chosen, if_true),
                                     reinterpreted(b, chosen, if_false)));
}

IrExpr *lower_guarded(Lowerer *l, const IrExpr *source, IrExpr *lowered, IrExpr *guard) {
    Builder *b = &l->b;
    const unsigned effects = effects_of_node(source);
    const bool is_ordered = (effects & EFFECTS_ORDERED) != 0;
    if (lowered->type == VOID_TYPE || (is_ordered && guard))
        return result_under_guard(b, lowered, guard);
    if (guard)
        lowered = lower_either(l, guard, lowered, make_zero(b, lowered->type));
    const bool must_run_now =
        is_ordered ? source != l->root : l->is_strict && (effects & EFFECT_READS);
    if (!must_run_now)
        return lowered;
    return make_ref(b, add_let(b, source->kind == IR_CALL ? "result" : "value", lowered));
}

static IrExpr *lower_logical(Lowerer *l, const IrExpr *expr) {
    Builder *b = &l->b;
    const bool is_and = expr->kind == IR_AND;
    IrExpr *left = lower_value(l, expr->operands[0]);
    if (left->kind == IR_CONSTANT)
        return left->bits == is_and ? lower_value(l, expr->operands[1]) : left;
    const IrChain outer = begin_chain(b);
    IrExpr *right = lower_value(l, expr->operands[1]);
    if (!b->out.first) {
        end_chain(b, outer);
        return is_constant(right, is_and) ? left : make_node(b, expr->kind, BOOL_TYPE, left, right);
    }
    IrVar *holds = make_variable(b, VAR_MUTABLE, "holds", BOOL_TYPE);
    add_assignment(b, make_ref(b, holds), right);
    IrStmt *second = end_chain(b, outer);
    add_declaration(b, holds, left);
    add_if(b, is_and ? make_ref(b, holds) : make_not(b, make_ref(b, holds)), second, NULL);
    return make_ref(b, holds);
}

static IrExpr *lower_choice(Lowerer *l, const IrExpr *expr) {
    Builder *b = &l->b;
    const Type *type = expr->type == I64_TYPE && fits_i32(expr) ? I32_TYPE : expr->type;
    IrExpr *condition = lower_value(l, expr->operands[0]);
    if (condition->kind == IR_CONSTANT)
        return lower_compact(l, expr->operands[condition->bits ? 1 : 2]);
    IrChain arms[2];
    IrExpr *values[2];
    for (int i = 0; i < 2; i++) {
        const IrChain outer = begin_chain(b);
        values[i] = lower_joined(l, type, expr->operands[i + 1]);
        arms[i] = b->out;
        end_chain(b, outer);
    }
    if (!arms[0].first && !arms[1].first && type != VOID_TYPE)
        return lower_either(l, condition, values[0], values[1]);
    IrVar *chosen = type == VOID_TYPE ? NULL : add_var(b, "chosen", chosen_type(l, type), NULL);
    for (int i = 0; chosen && i < 2; i++) {
        const IrChain outer = begin_chain(b);
        b->out = arms[i];
        add_assignment(b, make_ref(b, chosen), reinterpreted(b, chosen->type, values[i]));
        arms[i].first = end_chain(b, outer);
    }
    add_if(b, condition, arms[0].first, arms[1].first);
    return chosen ? reinterpreted(b, type, make_ref(b, chosen)) : NULL;
}

static IrExpr *lower_conversion(Lowerer *l, const IrExpr *expr) {
    IrExpr *operand = lower_compact(l, expr->operands[0]);
    if (l->in_shape && ir_must_not_overflow(expr))
        check_overflow(l, expr, &operand);
    const Type *from = operand->type;
    const bool is_short = from == I32_TYPE || (type_is_integer(from) && from->size < 4);
    const bool stays_small = expr->type == I64_TYPE && (is_short || fits_i32(expr));
    IrExpr *result = make_cast(&l->b, stays_small ? I32_TYPE : expr->type, operand);
    if (result != operand && result->kind == IR_CONVERT)
        result->is_fast = expr->is_fast;
    return result;
}

static IrExpr *lower_constant(Lowerer *l, const IrExpr *expr) {
    const int64_t value = expr->type == I64_TYPE ? (int64_t)expr->bits : INT64_MAX;
    if (value > INT32_MIN && value <= INT32_MAX)
        return make_int(&l->b, I32_TYPE, value);
    return ir_copy_node(l->b.session, expr);
}

static IrExpr *lower_each_operand(Lowerer *l, const IrExpr *expr) {
    IrExpr *copy = ir_copy_node(l->b.session, expr);
    for (uint32_t i = 0; i < expr->operand_count; i++)
        copy->operands[i] = lower_value(l, expr->operands[i]);
    return copy;
}

static IrExpr *lower_dimension(Lowerer *l, const IrExpr *expr) {
    const View view = lower_view(l, expr->operands[0]);
    return make_copy(&l->b, view.dims[expr->number]);
}

static IrExpr *lower_by_kind(Lowerer *l, const IrExpr *expr) {
    switch (expr->kind) {
    case IR_CONSTANT: return lower_constant(l, expr);
    case IR_OPERATION: return lower_operation(l, expr);
    case IR_CONVERT: return lower_conversion(l, expr);
    case IR_AND:
    case IR_OR: return lower_logical(l, expr);
    case IR_CHOOSE: return lower_choice(l, expr);
    case IR_CALL: return lower_call(l, expr);
    case IR_TARGET: return make_copy(&l->b, l->old_value);
    case IR_DIMENSION: return lower_dimension(l, expr);
    case IR_VARIABLE:
    case IR_ELEMENT:
    case IR_FIELD:
    case IR_SWIZZLE:
    case IR_INDEX: return lower_read(l, expr, lower_place(l, expr));
    case IR_BITCAST:
    case IR_SPLAT:
    case IR_CONSTRUCT:
    case IR_ROW:
    case IR_SLICE:
    case IR_STEP:
    case IR_PERMUTE:
    case IR_MERGE:
    case IR_RESHAPE:
    case IR_FLATTEN:
    case IR_VIEW_OF:
    case IR_DEREFERENCE:
    case IR_OFFSET:
    case IR_ADDRESS: break;
    }
    return lower_each_operand(l, expr);
}

static void keep_range(IrExpr *lowered, const IrExpr *source) {
    if (!(source->facts & FACT_RANGE))
        return;
    lowered->facts |= FACT_RANGE;
    lowered->low = source->low;
    lowered->high = source->high;
}

IrExpr *lower_compact(Lowerer *l, const IrExpr *expr) {
    if (expr->type == BOOL_TYPE && (expr->facts & FACT_RANGE) && expr->low == expr->high &&
        is_droppable(l, expr))
        return make_int(&l->b, BOOL_TYPE, expr->low);
    l->depth++;
    IrExpr *lowered = lower_by_kind(l, expr);
    if (lowered && l->depth % DEEPEST_EXPRESSION == 0)
        lowered = lower_repeatable(l, "part", lowered);
    l->depth--;
    if (lowered)
        keep_range(lowered, expr);
    return lowered;
}

IrExpr *lower_as(Lowerer *l, const Type *type, const IrExpr *expr) {
    IrExpr *lowered = lower_compact(l, expr);
    if (!lowered || !type_is_integer(type) || lowered->type == type)
        return lowered;
    lowered = make_cast(&l->b, type, lowered);
    keep_range(lowered, expr);
    return lowered;
}

IrExpr *lower_value(Lowerer *l, const IrExpr *expr) {
    return lower_as(l, expr->type, expr);
}

void lower_discarded(Lowerer *l, const IrExpr *expr) {
    if (is_droppable(l, expr))
        return;
    if (expr->type->kind == TYPE_VIEW) {
        lower_view(l, expr);
        return;
    }
    IrExpr *value = lower_compact(l, expr);
    if (value && (value->operand_count || value->kind == IR_CALL))
        add_stmt(&l->b, IR_EVALUATE, value);
}
