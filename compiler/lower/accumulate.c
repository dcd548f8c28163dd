// Lowers an accumulation in no particular order to atomics, and sums a warp's terms first where all
// go to one place.
#include "analysis/safety.h"
#include "lower/lowerer.h"

static Operation atomic_for(Operation combine) {
    return combine == OP_ADD        ? OP_ATOMIC_ADD
           : combine == OP_MULTIPLY ? OP_MULTIPLY
           : combine == OP_MIN      ? OP_ATOMIC_MIN
           : combine == OP_MAX      ? OP_ATOMIC_MAX
                                    : OP_ATOMIC_AND + (combine - OP_BIT_AND);
}

IrExpr *lower_accumulation(Lowerer *l, const IrExpr *expr) {
    if (expr->accumulation.channel)
        report_bug(l->b.session, expr->span, "an ordered reduction that has no tiles");
    IrExpr *guard;
    Atomic atomic = lower_atomic_operands(l, expr, &guard);
    atomic.operation = atomic_for((Operation)expr->accumulation.combine);
    add_atomic(l, &atomic, guard);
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
    IrExpr *guard;
    Atomic atomic = lower_atomic_operands(l, expr, &guard);
    IrVar *sum = add_var(b, "sum", expr->type, atomic.operands[0]);
    IrVar *adds = add_var(b, "adds", BOOL_TYPE, make_int(b, BOOL_TYPE, true));
    const IrChain outer = begin_chain(b);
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
    atomic.operands[0] = make_ref(b, sum);
    add_atomic(l, &atomic, make_and(b, guard, make_ref(b, adds)));
}
