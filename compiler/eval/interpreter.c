// Runs bytecode.
#include "eval/bytecode.h"

#include <math.h>

// An integer plus its `bias` runs from 0 to its `mask`, in order.
static const struct {
    Bits mask, bias;
    unsigned count_mask;
} integers[TYPE_F64 + 1] = {
    [TYPE_BOOL] = {1, 0, 0},
    [TYPE_I8] = {UINT8_MAX, 0x80, 7},
    [TYPE_I16] = {UINT16_MAX, 0x8000, 15},
    [TYPE_I32] = {UINT32_MAX, 0x80000000, 31},
    [TYPE_I64] = {UINT64_MAX, (Bits)1 << 63, 63},
    [TYPE_U8] = {UINT8_MAX, 0, 7},
    [TYPE_U16] = {UINT16_MAX, 0, 15},
    [TYPE_U32] = {UINT32_MAX, 0, 31},
    [TYPE_U64] = {UINT64_MAX, 0, 63},
};

// Copying this many bytes counts as a step.
enum { BYTES_IN_A_STEP = 64 };

static inline Bits wrap_to(uint8_t kind, Bits value) {
    return ((value + integers[kind].bias) & integers[kind].mask) - integers[kind].bias;
}

static inline Bits shift_down(uint8_t kind, Bits value, Bits count) {
    const Bits bias = integers[kind].bias;
    count &= integers[kind].count_mask;
    return ((value + bias) >> count) - (bias >> count);
}

static inline float f32_at(const uint8_t *frame, FrameSlot slot) {
    float value;
    memcpy(&value, frame + slot, sizeof value);
    return value;
}

static inline double f64_at(const uint8_t *frame, FrameSlot slot) {
    double value;
    memcpy(&value, frame + slot, sizeof value);
    return value;
}

static inline Bits f32_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline Bits f64_bits(double value) {
    Bits bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline Bits load_scalar(uint8_t kind, const uint8_t *from) {
    uint32_t narrow;
    switch (kind) {
    case TYPE_I32: memcpy(&narrow, from, sizeof narrow); return wrap_to(TYPE_I32, narrow);
    case TYPE_U32:
    case TYPE_F32: memcpy(&narrow, from, sizeof narrow); return narrow;
    case TYPE_I64:
    case TYPE_U64:
    case TYPE_F64: return frame_get(from, 0);
    default: return bits_load(type_scalar(kind), from);
    }
}

static inline void copy_bytes(uint8_t *to, const uint8_t *from, uint32_t size) {
    if (size == 4)
        memmove(to, from, 4);
    else
        memmove(to, from, size);
}

static Bits mix(Bits hash, Bits more) {
    hash = (hash + more + 1) * 0x9E3779B97F4A7C15;
    return hash ^ hash >> 29;
}

static EvalStatus access_from_host(EvalThread *thread, const Instruction *in, EvalReference at) {
    const EvalHost *host = thread->host;
    uint8_t *value = thread->frame + in->to;
    if (in->opcode == BC_WRITE)
        return host->write(host->context, at.memory, at.offset, value, in->size)
                   ? EVAL_GOES_ON
                   : EVAL_STOPPED_BY_HOST;
    if (!host->read(host->context, at.memory, at.offset, value, in->size, in->expr->span))
        return EVAL_STOPPED_BY_HOST;
    if (in->kind != TYPE_VOID)
        frame_set(value, 0, load_scalar(in->kind, value));
    return EVAL_GOES_ON;
}

static inline EvalStatus access_memory(EvalThread *thread, const Instruction *in,
                                       EvalReference at) {
    at.offset += in->c;
    uint8_t *bytes = (uint8_t *)(uintptr_t)at.offset;
    if (at.memory) {
        if (thread->host)
            return access_from_host(thread, in, at);
        EvalMemory *memory = at.memory;
        if (memory->is_watched &&
            !thread->device->observe(thread->device->context, memory, at.offset, in->size,
                                     in->opcode == BC_WRITE, in->b))
            return EVAL_STOPPED_BY_HOST;
        bytes = memory->bytes + at.offset;
        if (in->opcode == BC_WRITE && !thread->has_changed_memory)
            thread->has_changed_memory = memcmp(bytes, thread->frame + in->to, in->size) != 0;
    }
    if (in->opcode == BC_WRITE)
        copy_bytes(bytes, thread->frame + in->to, in->size);
    else if (in->kind == TYPE_VOID)
        copy_bytes(thread->frame + in->to, bytes, in->size);
    else
        frame_set(thread->frame, in->to, load_scalar(in->kind, bytes));
    return EVAL_GOES_ON;
}

static EvalStatus move_run(EvalThread *thread, const Instruction *in) {
    const EvalView *view = frame_view(thread->frame, in->a);
    const uint64_t each = in->expr->operands[0]->type->element->size;
    const bool is_whole = view_first_contiguous(view, 1, each) == 0;
    int64_t index = (int64_t)frame_get(thread->frame, in->c);
    Instruction move = {in->expr->operation == OP_STORE ? BC_WRITE : BC_READ, .to = in->to,
                        .b = in->b, .size = is_whole ? in->size : (uint32_t)each, .expr = in->expr};
    EvalStatus status = EVAL_GOES_ON;
    for (; status == EVAL_GOES_ON && move.to < in->to + in->size; move.to += move.size)
        status = access_memory(
            thread, &move,
            (EvalReference){view->memory, view->offset + view_distance(view, 0, index++)});
    return status;
}

static void derive_view(uint8_t *frame, const Instruction *in) {
    EvalView *view = frame_view(frame, in->to);
    const IrExpr *expr = in->expr;
    const uint32_t rank = expr->operands[0]->type->count;
    const int64_t a = (int64_t)frame_get(frame, in->a), b = (int64_t)frame_get(frame, in->b);
    if (expr->kind == IR_ROW) {
        view_drop_first(view, rank, expr->operand_count - 1);
    } else if (expr->kind == IR_SLICE) {
        view_slice(view, expr->number, a, b);
    } else if (expr->kind == IR_STEP) {
        view_step(view, expr->number, a);
    } else if (expr->kind == IR_PERMUTE) {
        view_permute(view, rank, expr->order);
    } else {
        // Only a view that gains an axis may be split already.
        const EvalView old = *view;
        view_merge(view, (EvalSplit *)(frame + in->c), expr->type->count, merged_count(expr),
                   old.dims, old.strides);
        if (old.split) {
            view->split = old.split;
            view->split_dimension = old.split_dimension + 1;
            view->split_start = old.split_start;
            view->split_step = old.split_step;
        }
    }
}

static EvalStatus find_shared(EvalThread *thread, const Instruction *in) {
    EvalMemory *memory = NULL;
    if (!thread->device->find_shared(thread->device->context, in->number,
                                     frame_get(thread->frame, in->a), &memory))
        return EVAL_STOPPED_BY_HOST;
    frame_set_reference(thread->frame, in->to, memory, 0);
    return EVAL_GOES_ON;
}

static EvalStatus run_uncommon(EvalThread *thread, const Instruction *in) {
    uint8_t *frame = thread->frame;
    switch (in->opcode) {
    case BC_REQUEST: return EVAL_REQUESTED;
    case BC_SHARED: return find_shared(thread, in);
    case BC_DERIVE: derive_view(frame, in); return EVAL_GOES_ON;
    case BC_ARRANGE:
        view_make_contiguous(frame_view(frame, in->to), in->type->count, in->type->element->size);
        return EVAL_GOES_ON;
    case BC_NORMALIZE: eval_normalize(in->type, frame + in->to); return EVAL_GOES_ON;
    case BC_REFER:
        frame_set_reference(frame, in->to, NULL, (uintptr_t)(frame + in->a));
        return EVAL_GOES_ON;
    default:
        return in->opcode >= BC_PRINT ? eval_run_service(thread, in) : eval_run_check(thread, in);
    }
}

static inline void advance(uint8_t *frame, const Instruction *in) {
    const EvalReference from = frame_reference(frame, in->a);
    frame_set_reference(frame, in->to, from.memory,
                        from.offset + frame_get(frame, in->b) * in->size);
}

static inline EvalStatus subscript(EvalThread *thread, const Instruction *in) {
    const EvalView *view = frame_view(thread->frame, in->b);
    const Bits index = frame_get(thread->frame, in->a), length = (Bits)view->dims[in->number - 1];
    if (index >= length)
        return eval_fault(thread, index, length, 0);
    const EvalReference from = frame_reference(thread->frame, in->c);
    frame_set_reference(thread->frame, in->to, from.memory,
                        from.offset + view_distance(view, in->number - 1, (int64_t)index));
    return EVAL_GOES_ON;
}

// Gives how far to jump.
static inline int32_t next_turn(uint8_t *frame, const Instruction *in, Bits step, Bits move) {
    const Bits distance = frame_get(frame, in->b);
    if (distance <= step)
        return 0;
    frame_set(frame, in->b, distance - step);
    frame_set(frame, in->a, frame_get(frame, in->a) + move);
    return in->jump;
}

#define A frame_get(frame, in->a)
#define B frame_get(frame, in->b)
#define C frame_get(frame, in->c)
#define F32(operand) f32_at(frame, in->operand)
#define F64(operand) f64_at(frame, in->operand)
#define BIAS (integers[in->kind].bias)
#define SET(value) frame_set(frame, in->to, value)

// A case that cannot stop the thread ends in `continue`.
EvalStatus eval_thread_run(EvalThread *thread) {
    uint8_t *const frame = thread->frame;
    const Instruction *next = thread->next;
    int64_t fuel = thread->fuel;
    EvalStatus status = EVAL_GOES_ON;
    while (fuel-- > 0) {
        const Instruction *in = next++;
        // clang-format off
        switch (in->opcode) {
        case BC_CONSTANT: SET(in->bits); continue;
        case BC_MOVE: SET(A); continue;
        case BC_EXTEND: SET(load_scalar(in->kind, frame + in->a)); continue;
        case BC_COPY: copy_bytes(frame + in->to, frame + in->a, in->size); fuel -= in->size / BYTES_IN_A_STEP; continue;
        case BC_ZERO: memset(frame + in->to, 0, in->size); fuel -= in->size / BYTES_IN_A_STEP; continue;
        case BC_APPLY: SET(in->evaluator(type_scalar(in->kind), ((const Bits[]){A, B, C}))); continue;
        case BC_CONVERT: SET(arithmetic_convert(type_scalar(in->kind), in->type, A)); continue;
        case BC_WRAP: SET(wrap_to(in->kind, A)); continue;
        case BC_ADD: SET(wrap_to(in->kind, A + B)); continue;
        case BC_SUBTRACT: SET(wrap_to(in->kind, A - B)); continue;
        case BC_MULTIPLY: SET(wrap_to(in->kind, A * B)); continue;
        case BC_AND: SET(A & B); continue;
        case BC_OR: SET(A | B); continue;
        case BC_XOR: SET(A ^ B); continue;
        case BC_SHIFT_LEFT: SET(wrap_to(in->kind, A << (B & integers[in->kind].count_mask))); continue;
        case BC_SHIFT_RIGHT: SET(shift_down(in->kind, A, B)); continue;
        case BC_EQUAL: SET(A == B); continue;
        case BC_NOT_EQUAL: SET(A != B); continue;
        case BC_LESS: SET(A + BIAS < B + BIAS); continue;
        case BC_LESS_EQUAL: SET(A + BIAS <= B + BIAS); continue;
        case BC_ADD_F32: SET(f32_bits(F32(a) + F32(b))); continue;
        case BC_SUBTRACT_F32: SET(f32_bits(F32(a) - F32(b))); continue;
        case BC_MULTIPLY_F32: SET(f32_bits(F32(a) * F32(b))); continue;
        case BC_DIVIDE_F32: SET(f32_bits(F32(a) / F32(b))); continue;
        case BC_FMA_F32: SET(f32_bits(fmaf(F32(a), F32(b), F32(c)))); continue;
        case BC_LESS_F32: SET(F32(a) < F32(b)); continue;
        case BC_ADD_F64: SET(f64_bits(F64(a) + F64(b))); continue;
        case BC_SUBTRACT_F64: SET(f64_bits(F64(a) - F64(b))); continue;
        case BC_MULTIPLY_F64: SET(f64_bits(F64(a) * F64(b))); continue;
        case BC_DIVIDE_F64: SET(f64_bits(F64(a) / F64(b))); continue;
        case BC_FMA_F64: SET(f64_bits(fma(F64(a), F64(b), F64(c)))); continue;
        case BC_LESS_F64: SET(F64(a) < F64(b)); continue;
        case BC_JUMP: next += in->jump; continue;
        case BC_JUMP_UNLESS: if (!A) next += in->jump; continue;
        case BC_LOOP_UP: next += next_turn(frame, in, C, C); continue;
        case BC_LOOP_DOWN: next += next_turn(frame, in, C, -C); continue;
        case BC_LOOP_SIGNED: next += next_turn(frame, in, (int64_t)C < 0 ? -C : C, C); continue;
        case BC_CALL: SET((uintptr_t)next); next = in->call->entry; continue;
        case BC_MIX: SET(mix(A, in->bits)); continue;
        case BC_ADVANCE: advance(frame, in); continue;
        case BC_BIND: if (frame_get(frame, in->to) == (Bits)SIZE_UNKNOWN) SET(A); continue;
        // clang-format on
        case BC_RETURN:
            next = (const Instruction *)(uintptr_t)A;
            status = next ? EVAL_GOES_ON : EVAL_DONE;
            break;
        case BC_INDEX:
            if (A >= B)
                status = eval_fault(thread, A, B, 0);
            SET(A);
            break;
        case BC_SUBSCRIPT: status = subscript(thread, in); break;
        case BC_MOVE_RUN:
            status = move_run(thread, in);
            fuel -= in->size / BYTES_IN_A_STEP;
            break;
        case BC_READ:
        case BC_WRITE:
            status = access_memory(thread, in, frame_reference(frame, in->a));
            fuel -= in->size / BYTES_IN_A_STEP;
            break;
        default: status = run_uncommon(thread, in);
        }
        if (status != EVAL_GOES_ON)
            break;
    }
    thread->next = next;
    thread->fuel = fuel;
    return status;
}

EvalRequest eval_thread_request(const EvalThread *thread) {
    const Instruction *in = thread->next - 1;
    uint8_t *frame = thread->frame;
    return (EvalRequest){
        in->expr, in->number, {frame + in->a, frame + in->b, frame + in->c}, frame + in->to};
}

void eval_normalize(const Type *type, void *value) {
    uint8_t *bytes = value;
    if (type->kind == TYPE_BOOL)
        *bytes = *bytes != 0;
    const uint32_t count = type_part_count(type);
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t start = type_part_offset(type, i);
        const uint64_t end = start + type_part(type, i)->size;
        eval_normalize(type_part(type, i), bytes + start);
        memset(bytes + end, 0, (i + 1 < count ? type_part_offset(type, i + 1) : type->size) - end);
    }
}
