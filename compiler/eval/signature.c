// Compiles what a signature says: sizes, shapes, `requires`, and a kernel's geometry.
#include "eval/builder.h"

static uint32_t rank_of(const IrVar *var) {
    return var->type->kind == TYPE_VIEW ? var->type->count : 0;
}

static FrameSlot exact_operand(CodeBuilder *builder, IrExpr *dimension) {
    builder->in_dimension = true;
    const FrameSlot slot = eval_operand(builder, dimension);
    builder->in_dimension = false;
    return slot;
}

static FrameSlot emit_measure(CodeBuilder *builder, const IrVar *var, FrameSlot view) {
    const FrameSlot bytes = eval_reserve(builder, WORD_BYTES);
    EMIT(builder, MEASURE, .to = bytes, .a = slot_of_dimension(view, 0), .var = var);
    return bytes;
}

FrameSlot eval_shape(CodeBuilder *builder, const IrVar *var, FrameSlot view) {
    for (uint32_t i = 0; i < rank_of(var); i++)
        EMIT(builder, MOVE, .to = slot_of_dimension(view, i),
             .a = exact_operand(builder, var->dims[i]));
    return emit_measure(builder, var, view);
}

bool eval_has_constant_shape(const IrVar *var) {
    for (uint32_t i = 0; i < rank_of(var); i++)
        if (var->dims[i]->kind != IR_CONSTANT)
            return false;
    return true;
}

// Each size that is still unknown takes the first length that is given for it.
static void emit_bindings(CodeBuilder *builder, const IrFunction *function) {
    for (uint32_t p = 0; p < function->parameters.count; p++) {
        const IrVar *parameter = function->parameters.items[p];
        for (uint32_t i = 0; i < rank_of(parameter); i++) {
            const IrExpr *dimension = parameter->dims[i];
            if (dimension->kind == IR_VARIABLE && dimension->var->kind == VAR_SIZE)
                EMIT(builder, BIND, .to = slot_of(builder, dimension->var),
                     .a = slot_of_dimension(slot_of(builder, parameter), i));
        }
    }
}

static void emit_conditions(CodeBuilder *builder, const IrFunction *function) {
    const FrameSlot top = builder->top;
    builder->refuses = function->kind != FUNCTION_PLAIN;
    for (uint32_t p = 0; p < function->parameters.count; p++) {
        const IrVar *parameter = function->parameters.items[p];
        for (uint32_t i = 0; i < rank_of(parameter); i++)
            EMIT(builder, MATCH, .to = slot_of_dimension(slot_of(builder, parameter), i),
                 .a = exact_operand(builder, parameter->dims[i]), .b = i, .number = p,
                 .routine = builder->routine);
        builder->top = top;
    }
    builder->refuses = false;
    for (uint32_t i = 0; i < function->requirements.count; i++) {
        EMIT(builder, REQUIRE, .a = eval_operand(builder, function->requirements.items[i]),
             .number = i, .routine = builder->routine);
        builder->top = top;
    }
}

void eval_check_call(CodeBuilder *builder) {
    const IrFunction *function = builder->routine->function;
    for (uint32_t i = 0; i < function->sizes.count; i++)
        EMIT(builder, CONSTANT, .to = slot_of(builder, function->sizes.items[i]),
             .bits = (Bits)SIZE_UNKNOWN);
    emit_bindings(builder, function);
    emit_conditions(builder, function);
}

static void emit_axes(CodeBuilder *builder, const IrFunction *kernel, FrameSlot geometry) {
    for (uint32_t i = 0; i < kernel->axes.count; i++) {
        const FrameSlot start =
            geometry + (FrameSlot)offsetof(CodeGeometry, starts) + i * WORD_BYTES;
        const FrameSlot count =
            geometry + (FrameSlot)offsetof(CodeGeometry, counts) + i * WORD_BYTES;
        EMIT(builder, MOVE, .to = start, .a = exact_operand(builder, kernel->axes.items[i].start));
        EMIT(builder, COUNT_AXIS, .to = count, .a = start,
             .b = exact_operand(builder, kernel->axes.items[i].end), .number = i,
             .routine = builder->routine);
    }
}

// The sum stops at INT64_MAX, which no device has.
static void emit_shared_total(CodeBuilder *builder, const IrFunction *kernel, FrameSlot total) {
    const Type *u64 = type_scalar(TYPE_U64);
    EMIT(builder, CONSTANT, .to = total, .bits = 0);
    for (uint32_t i = 0; i < kernel->shared.count; i++) {
        const IrVar *var = kernel->shared.items[i];
        if (eval_has_constant_shape(var))
            continue;
        const FrameSlot top = builder->top;
        const FrameSlot bytes = eval_shape(builder, var, eval_temporary(builder, var->type));
        const FrameSlot slack = eval_emit_constant(builder, 15);
        const FrameSlot mask = eval_emit_constant(builder, ~(Bits)15);
        const FrameSlot most = eval_emit_constant(builder, INT64_MAX);
        eval_emit_scalar(builder, OP_ADD, u64, bytes, (FrameSlot[3]){bytes, slack});
        eval_emit_scalar(builder, OP_BIT_AND, u64, bytes, (FrameSlot[3]){bytes, mask});
        eval_emit_scalar(builder, OP_ADD, u64, total, (FrameSlot[3]){total, bytes});
        eval_emit_scalar(builder, OP_MIN, u64, total, (FrameSlot[3]){total, most});
        builder->top = top;
    }
}

static void survey_shapes(const IrVarList *vars, const IrWalk *walk) {
    for (uint32_t v = 0; v < vars->count; v++)
        for (uint32_t i = 0; i < rank_of(vars->items[v]); i++)
            ir_walk_expr(vars->items[v]->dims[i], walk);
}

const Routine *eval_signature_routine(CodeBuilder *builder, IrFunction *function) {
    CodeSurvey survey = {.builder = builder,
                         .is_exposed = NEW_ARRAY(builder->session, bool, function->variable_count)};
    const IrWalk walk = {.expr = eval_survey, .context = &survey};
    IrFunction signature = *function;
    signature.body = NULL;
    ir_walk_function(&signature, &walk);
    survey_shapes(&function->shared, &walk);

    Routine *routine = eval_begin(&survey, function, function->span);
    routine->is_signature = true;
    routine->result = eval_reserve(builder, sizeof(CodeGeometry));
    emit_bindings(builder, function);
    for (uint32_t i = 0; i < function->sizes.count; i++)
        EMIT(builder, CHECK_KNOWN, .a = slot_of(builder, function->sizes.items[i]), .number = i,
             .routine = routine);
    emit_conditions(builder, function);
    for (uint32_t i = 0; i < function->parameters.count; i++) {
        const IrVar *parameter = function->parameters.items[i];
        if (parameter->mode == MODE_OUT)
            emit_measure(builder, parameter, slot_of(builder, parameter));
    }
    emit_axes(builder, function, routine->result);
    emit_shared_total(builder, function,
                      routine->result + (FrameSlot)offsetof(CodeGeometry, sized_shared_bytes));
    eval_finish(builder, 0);
    return routine;
}
