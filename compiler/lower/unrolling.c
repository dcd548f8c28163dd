// Keeps from NVIDIA's assembler the loops that it may unroll wrongly.
//
// ptxas unrolls by comparing the distance to a loop's end with a few steps. It forms that distance
// without the sign of an end that is a negation, and as if a few steps could not overflow. Which
// ends are negations is up to the optimizer before it, so only the loop that all of CUDA's users
// write is left to ptxas: upward, by a small step. Any other gets a count in `#pragma unroll`. The
// optimizer then unrolls it by an unsigned trip count, and marks the result as finished.
#include "analysis/effects.h"
#include "lower/lowerer.h"

enum { USUAL_COUNT = 4, MOST_UNROLLED_STATEMENTS = 8 };

static bool is_within(const IrExpr *expr, int64_t low, int64_t high) {
    if (expr->kind == IR_CONSTANT)
        return (int64_t)expr->bits >= (expr->type->kind == TYPE_U64 ? 0 : low) &&
               (int64_t)expr->bits <= high;
    return (expr->facts & FACT_RANGE) && expr->low >= low && expr->high <= high;
}

// A counter below 32 bits is held in 32, and so has room for any of its steps.
static int64_t largest_small_step(const Type *counter) {
    return ((int64_t)1 << (counter->size == 8 ? 56 : 24)) - 1;
}

// `sign` is that of the counter's steps, or 0 if they may have either.
static bool is_safe_end(const IrExpr *end, const Type *counter, int sign) {
    return end->kind == IR_CONSTANT ||
           (sign > 0 && (counter->size < 8 || is_within(end, 0, INT64_MAX)));
}

static bool is_ordinary_for(const IrStmt *loop) {
    const Type *counter = narrowed_type(loop->var);
    return is_within(loop->step, INT64_MIN + 1, largest_small_step(counter)) &&
           is_safe_end(loop->end, counter, loop->counts_down ? -1 : 1);
}

// What a `while` does to its counters: the integers that it moves by a step that may be constant.
typedef struct {
    IrExpr *condition;
    bool has_counter, has_large_step, has_safe_test;
} Counters;

static const IrExpr *without_widening(const IrExpr *expr) {
    return expr->kind == IR_CONVERT && (expr->facts & FACT_EXACT) ? expr->operands[0] : expr;
}

static bool has_safe_test(const IrExpr *test, const IrVar *counter, int sign) {
    if (test->kind == IR_AND)
        return has_safe_test(test->operands[0], counter, sign) ||
               has_safe_test(test->operands[1], counter, sign);
    if (test->kind != IR_OPERATION || test->operand_count != 2 ||
        operation_info(test->operation)->signature != SIGNATURE_TEST)
        return false;
    for (int side = 0; side < 2; side++) {
        const IrExpr *tested = without_widening(test->operands[side]);
        if (tested->kind == IR_VARIABLE && tested->var == counter)
            return is_safe_end(test->operands[1 - side], narrowed_type(counter), sign);
    }
    return false;
}

// The `step` of `v = v + step` or `v = v - step`, unless it comes from memory or other threads.
static const IrExpr *step_of(const IrStmt *stmt) {
    const IrExpr *sum = stmt->value;
    if (stmt->kind != IR_ASSIGN || !type_is_integer(sum->type) ||
        !(ir_is_operation(sum, OP_ADD) || ir_is_operation(sum, OP_SUBTRACT)))
        return NULL;
    for (int side = 0; side < 2; side++) {
        const IrExpr *old = sum->operands[side];
        if (old->kind == IR_TARGET || ir_same(old, stmt->target))
            return effects_of_expr(sum->operands[1 - side]) ? NULL : sum->operands[1 - side];
    }
    return NULL;
}

static void note_counter(IrStmt *stmt, void *context) {
    Counters *counters = context;
    const IrExpr *step = step_of(stmt);
    if (!step)
        return;
    counters->has_counter = true;
    if (stmt->target->kind != IR_VARIABLE)
        return;
    const IrVar *counter = stmt->target->var;
    const int64_t largest = largest_small_step(narrowed_type(counter));
    const bool rises = stmt->value->operation == OP_ADD && is_within(step, 0, INT64_MAX);
    if (!has_safe_test(counters->condition, counter, rises))
        return;
    counters->has_safe_test = true;
    counters->has_large_step |= !is_within(step, -largest, largest);
}

static bool is_ordinary_while(IrStmt *loop) {
    Counters counters = {.condition = loop->value};
    ir_walk(loop->body, &(IrWalk){.stmt = note_counter, .context = &counters});
    return !counters.has_counter || (counters.has_safe_test && !counters.has_large_step);
}

static void find_call(IrExpr *expr, void *found) {
    *(bool *)found |= expr->kind == IR_CALL;
}

static bool is_short(IrStmt *body) {
    bool calls = false;
    ir_walk(body, &(IrWalk){.expr = find_call, .context = &calls});
    return !calls && !ir_count_statements(body, IR_WHILE, IR_FOR) &&
           ir_count_statements(body, IR_BLOCK, IR_LAUNCH) <= MOST_UNROLLED_STATEMENTS;
}

int32_t unroll_count(const Target *target, IrStmt *loop) {
    const bool is_for = loop->kind == IR_FOR;
    if (loop->unroll > 0 || !target_has_bug(target, BUG_LOOP_UNROLLING) ||
        (is_for ? is_ordinary_for(loop) : is_ordinary_while(loop)))
        return loop->unroll;
    return is_for && is_short(loop->body) ? USUAL_COUNT : 1;
}
