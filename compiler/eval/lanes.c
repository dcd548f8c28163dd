// Compiles arithmetic and conversions. A vector's is unrolled into that of its lanes.
#include "eval/builder.h"

// The instructions that do an operation in line; 0 where it goes through its evaluator.
static const struct {
    uint8_t integer, f32, f64;
} quick_opcodes[OP_COUNT] = {
    [OP_ADD] = {BC_ADD, BC_ADD_F32, BC_ADD_F64},
    [OP_SUBTRACT] = {BC_SUBTRACT, BC_SUBTRACT_F32, BC_SUBTRACT_F64},
    [OP_MULTIPLY] = {BC_MULTIPLY, BC_MULTIPLY_F32, BC_MULTIPLY_F64},
    [OP_DIVIDE] = {0, BC_DIVIDE_F32, BC_DIVIDE_F64},
    [OP_FMA] = {0, BC_FMA_F32, BC_FMA_F64},
    [OP_BIT_AND] = {BC_AND, 0, 0},
    [OP_BIT_OR] = {BC_OR, 0, 0},
    [OP_BIT_XOR] = {BC_XOR, 0, 0},
    [OP_SHIFT_LEFT] = {BC_SHIFT_LEFT, 0, 0},
    [OP_SHIFT_RIGHT] = {BC_SHIFT_RIGHT, 0, 0},
    [OP_EQUAL] = {BC_EQUAL, 0, 0},
    [OP_NOT_EQUAL] = {BC_NOT_EQUAL, 0, 0},
    [OP_LESS] = {BC_LESS, BC_LESS_F32, BC_LESS_F64},
    [OP_LESS_EQUAL] = {BC_LESS_EQUAL, 0, 0},
};

static uint8_t quick_opcode(Operation operation, const Type *type) {
    if (type->kind == TYPE_F32)
        return quick_opcodes[operation].f32;
    if (type->kind == TYPE_F64)
        return quick_opcodes[operation].f64;
    return type_is_float(type) ? 0 : quick_opcodes[operation].integer;
}

void eval_emit_scalar(CodeBuilder *builder, Operation operation, const Type *type, FrameSlot to,
                      const FrameSlot x[3]) {
    if (operation == OP_GREATER || operation == OP_GREATER_EQUAL) {
        eval_emit_scalar(builder, operation == OP_GREATER ? OP_LESS : OP_LESS_EQUAL, type, to,
                         (FrameSlot[3]){x[1], x[0]});
    } else if (operation == OP_ADD_PRODUCT) {
        eval_emit_scalar(builder, OP_FMA, type, to, (FrameSlot[3]){x[1], x[2], x[0]});
    } else {
        const uint8_t quick = quick_opcode(operation, type);
        eval_emit(builder, (Instruction){quick ? quick : BC_APPLY, type->kind, to, x[0], x[1], x[2],
                                         .evaluator = arithmetic_evaluator(operation)});
    }
}

static void emit_conversion(CodeBuilder *builder, const Type *from, const Type *type, FrameSlot to,
                            FrameSlot a) {
    if (!type_is_float(from) && type_is_integer(type))
        EMIT(builder, WRAP, .kind = type->kind, .to = to, .a = a);
    else
        EMIT(builder, CONVERT, .kind = from->kind, .to = to, .a = a, .type = type);
}

static void emit_lane(CodeBuilder *builder, IrExpr *expr, FrameSlot to, const FrameSlot x[3]) {
    const bool converts = expr->kind == IR_CONVERT;
    const Type *type = type_lane(expr->operands[ir_is_operation(expr, OP_SELECT)]->type);
    if (type_is_integer(type)) {
        if (!converts && operation_has(expr->operation, TRAIT_DIVIDES))
            EMIT(builder, CHECK_DIVISOR, .a = x[1], .expr = expr);
        if (builder->in_dimension && ir_must_not_overflow(expr))
            EMIT(builder, CHECK_EXACT, .kind = type->kind, .a = x[0], .b = x[1],
                 .number = builder->refuses, .expr = expr);
        if (expr->facts & FACT_EXACT)
            EMIT(builder, CLAIM_EXACT, .kind = type->kind, .a = x[0], .b = x[1], .expr = expr);
    }
    if (converts)
        emit_conversion(builder, type, type_lane(expr->type), to, x[0]);
    else
        eval_emit_scalar(builder, expr->operation, type, to, x);
}

static FrameSlot take_lane(CodeBuilder *builder, const Type *type, FrameSlot value, uint32_t lane) {
    if (type->kind != TYPE_VECTOR)
        return value;
    const FrameSlot slot = eval_reserve(builder, WORD_BYTES);
    EMIT(builder, EXTEND, .kind = type->element->kind, .to = slot,
         .a = value + (FrameSlot)type_part_offset(type, lane));
    return slot;
}

// `all` or `any`.
static void emit_reduction(CodeBuilder *builder, IrExpr *expr, FrameSlot to, FrameSlot value) {
    const Type *type = expr->operands[0]->type;
    const FrameSlot total = take_lane(builder, type, value, 0);
    for (uint32_t lane = 1; lane < type_part_count(type); lane++)
        eval_emit_scalar(builder, expr->operation == OP_ALL ? OP_BIT_AND : OP_BIT_OR, expr->type,
                         total, (FrameSlot[3]){total, take_lane(builder, type, value, lane)});
    EMIT(builder, MOVE, .to = to, .a = total);
}

static void emit_each_lane(CodeBuilder *builder, IrExpr *expr, FrameSlot to,
                           const FrameSlot vectors[3]) {
    const FrameSlot result = eval_reserve(builder, WORD_BYTES);
    const FrameSlot top = builder->top;
    const uint32_t size = (uint32_t)expr->type->element->size;
    for (uint32_t lane = 0; lane < expr->type->count; lane++) {
        FrameSlot x[3] = {SLOT_ZERO};
        for (uint32_t i = 0; i < expr->operand_count; i++)
            x[i] = take_lane(builder, expr->operands[i]->type, vectors[i], lane);
        emit_lane(builder, expr, result, x);
        EMIT(builder, COPY, .to = to + lane * size, .a = result, .size = size);
        builder->top = top;
    }
}

void eval_lanewise(CodeBuilder *builder, IrExpr *expr, FrameSlot to) {
    FrameSlot operands[3] = {SLOT_ZERO};
    for (uint32_t i = 0; i < expr->operand_count; i++)
        operands[i] = eval_operand(builder, expr->operands[i]);
    if (ir_is_operation(expr, OP_ALL) || ir_is_operation(expr, OP_ANY))
        emit_reduction(builder, expr, to, operands[0]);
    else if (expr->kind == IR_OPERATION && !arithmetic_has(expr->operation))
        report_bug(builder->session, expr->span, "`%s` has no evaluator",
                   operation_info(expr->operation)->name);
    else if (expr->type->kind == TYPE_VECTOR)
        emit_each_lane(builder, expr, to, operands);
    else
        emit_lane(builder, expr, to, operands);
}
