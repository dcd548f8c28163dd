// Runs the instructions that check something and may fault.
#include "eval/bytecode.h"

EvalStatus eval_fault(EvalThread *thread, Bits first, Bits second, Bits third) {
    thread->numbers[0] = (int64_t)first;
    thread->numbers[1] = (int64_t)second;
    thread->numbers[2] = (int64_t)third;
    return EVAL_FAULTED;
}

static bool is_length(int64_t length) {
    return length >= 0 && length <= MAX_DIMENSION;
}

int64_t eval_volume(const uint8_t *frame, FrameSlot dimensions, uint32_t rank, int64_t unit) {
    bool overflows = false;
    bool is_empty = false;
    for (uint32_t i = 0; i < rank; i++) {
        const int64_t length = (int64_t)frame_get(frame, dimensions + i * WORD_BYTES);
        if (!is_length(length))
            return -1;
        is_empty |= length == 0;
        overflows |= __builtin_mul_overflow(unit, length, &unit);
    }
    return overflows && !is_empty ? -1 : unit;
}

// Wide enough for the exact sum or difference of any two integers.
__extension__ typedef __int128 Wide;

static Wide widen(const Type *type, Bits value) {
    return type_is_signed_integer(type) ? (Wide)(int64_t)value : (Wide)value;
}

static bool fits(const Type *type, Wide value) {
    return widen(type, arithmetic_convert(type_scalar(TYPE_U64), type, (Bits)value)) == value;
}

static bool product_fits(const Type *type, Wide a, Wide b) {
    Wide product;
    return !__builtin_mul_overflow(a, b, &product) && fits(type, product);
}

// Whether an integer operation or conversion gives what it would with no limit on the width.
static bool is_exact(const IrExpr *expr, const Type *type, Bits first, Bits second) {
    const Wide a = widen(type, first);
    const Wide b = widen(type, second);
    if (expr->kind == IR_CONVERT)
        return !type_is_integer(type_lane(expr->type)) || fits(type_lane(expr->type), a);
    if (operation_has(expr->operation, TRAIT_DIVIDES))
        return b != -1 || fits(type, -a);
    switch (expr->operation) {
    case OP_ADD: return fits(type, a + b);
    case OP_SUBTRACT: return fits(type, a - b);
    case OP_MULTIPLY: return product_fits(type, a, b);
    case OP_NEGATE: return fits(type, -a);
    case OP_ABS: return a >= 0 || fits(type, -a);
    case OP_SHIFT_LEFT: return second < type->size * 8 && product_fits(type, a, (Wide)1 << second);
    case OP_SHIFT_RIGHT: return second < type->size * 8;
    default: return true;
    }
}

static bool is_in_claimed_range(const IrExpr *expr, Bits bits) {
    const Wide value = widen(expr->type, bits);
    return expr->low <= value && value <= expr->high;
}

static bool step_fits(const IrStmt *loop, Bits index, Bits step) {
    const Type *type = loop->var->type;
    return fits(type, widen(type, index) + (loop->counts_down ? -(Wide)step : (Wide)step));
}

static bool measure(uint8_t *frame, const Instruction *in) {
    const Type *view = in->var->type;
    const int64_t bytes = eval_volume(frame, in->a, view->count, (int64_t)view->element->size);
    frame_set(frame, in->to, (Bits)bytes);
    return bytes >= 0;
}

static bool count_axis(uint8_t *frame, FrameSlot to, Bits start, Bits end) {
    const Bits count = (int64_t)start < (int64_t)end ? end - start : 0;
    frame_set(frame, to, count);
    return count <= INT64_MAX;
}

static EvalStatus expect(EvalThread *thread, bool holds, Bits first, Bits second) {
    return holds ? EVAL_GOES_ON : eval_fault(thread, first, second, 0);
}

static EvalStatus match_length(EvalThread *thread, FrameSlot slot, int64_t needed) {
    if (is_length(needed) && (int64_t)frame_get(thread->frame, slot) == SIZE_UNKNOWN)
        frame_set(thread->frame, slot, (Bits)needed);
    const Bits length = frame_get(thread->frame, slot);
    return expect(thread, is_length(needed) && length == (Bits)needed, length, (Bits)needed);
}

static EvalStatus check_reshape(EvalThread *thread, const Instruction *in) {
    const Bits wanted = (Bits)eval_volume(thread->frame, in->a, in->number, 1);
    const Bits there = frame_get(thread->frame, in->b);
    return expect(thread, wanted == there, wanted, there);
}

EvalStatus eval_run_check(EvalThread *thread, const Instruction *in) {
    uint8_t *frame = thread->frame;
    if (in->opcode == BC_MEASURE) // at rank 0 there is nothing at `a`
        return expect(thread, measure(frame, in), 0, 0);
    if (in->opcode == BC_CHECK_RESHAPE)
        return check_reshape(thread, in);
    const Bits a = frame_get(frame, in->a);
    const Bits b = frame_get(frame, in->b);
    const Bits c = frame_get(frame, in->c);
    switch (in->opcode) {
    case BC_CHECK_SLICE: return a <= c && c <= b ? EVAL_GOES_ON : eval_fault(thread, a, b, c);
    case BC_CHECK_STRIDE: return expect(thread, (int64_t)a > 0, a, 0);
    case BC_CHECK_LEADING: return expect(thread, a == b, a, b);
    case BC_CHECK_STEP: return expect(thread, a != 0, a, 0);
    case BC_CHECK_EXACT:
    case BC_CLAIM_EXACT:
        return expect(thread, is_exact(in->expr, type_scalar(in->kind), a, b), a, b);
    case BC_CLAIM_RANGE: return expect(thread, is_in_claimed_range(in->expr, a), a, 0);
    case BC_CLAIM_LOOP: return expect(thread, step_fits(in->stmt, a, c), a, c);
    case BC_CHECK_KNOWN: return expect(thread, (int64_t)a >= 0, a, 0);
    case BC_MATCH: return match_length(thread, in->to, (int64_t)a);
    case BC_COUNT_AXIS: return expect(thread, count_axis(frame, in->to, a, b), a, b);
    default: return expect(thread, a != 0, 0, 0);
    }
}
