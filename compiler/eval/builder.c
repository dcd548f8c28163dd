// Lays out routines and their slots, and collects their instructions.
#include "eval/builder.h"

enum { MAX_FRAME_BYTES = INT32_MAX };

FrameSlot eval_reserve(CodeBuilder *builder, uint64_t bytes) {
    const FrameSlot slot = builder->top;
    const uint64_t end = (slot + bytes + WORD_BYTES - 1) / WORD_BYTES * WORD_BYTES;
    if (end > MAX_FRAME_BYTES) {
        report_error(builder->session, builder->span,
                     "the variables here pass the limit of 2 GiB for one thread");
        session_stop(builder->session);
    }
    builder->top = (FrameSlot)end;
    if (builder->top > builder->routine->end)
        builder->routine->end = builder->top;
    return slot;
}

uint32_t eval_slot_bytes(const Type *type) {
    if (type->kind == TYPE_VIEW)
        return sizeof(EvalView);
    return type->kind <= TYPE_F64 ? WORD_BYTES : (uint32_t)type->size;
}

FrameSlot eval_temporary(CodeBuilder *builder, const Type *type) {
    return eval_reserve(builder, eval_slot_bytes(type));
}

void eval_declare(CodeBuilder *builder, const IrVar *var) {
    builder->routine->variables[var->id] = eval_temporary(builder, var->type);
}

uint32_t eval_add_site(CodeBuilder *builder, const IrExpr *expr) {
    PUSH(builder->session, builder->outline.sites, expr);
    return builder->outline.sites.count - 1;
}

uint32_t eval_emit(CodeBuilder *builder, Instruction instruction) {
    PUSH(builder->session, builder->code, instruction);
    return builder->code.count - 1;
}

void eval_aim(CodeBuilder *builder, uint32_t jump, uint32_t destination) {
    builder->code.items[jump].jump = (int32_t)destination - (int32_t)jump - 1;
}

void eval_land(CodeBuilder *builder, uint32_t jump) {
    eval_aim(builder, jump, builder->code.count);
}

void eval_emit_move(CodeBuilder *builder, FrameSlot to, FrameSlot from, const Type *type) {
    const uint32_t size = eval_slot_bytes(type);
    if (size == WORD_BYTES)
        EMIT(builder, MOVE, .to = to, .a = from);
    else
        EMIT(builder, COPY, .to = to, .a = from, .size = size);
}

FrameSlot eval_emit_constant(CodeBuilder *builder, Bits bits) {
    if (!bits)
        return SLOT_ZERO;
    const FrameSlot slot = eval_reserve(builder, WORD_BYTES);
    EMIT(builder, CONSTANT, .to = slot, .bits = bits);
    return slot;
}

void eval_survey(IrExpr *expr, void *context) {
    CodeSurvey *survey = context;
    if (expr->kind == IR_CALL)
        PUSH(survey->builder->session, survey->callees, expr->callee);
    survey->uses_uniform |= ir_is_operation(expr, OP_UNIFORM);
    const IrVar *viewed = expr->kind == IR_VIEW_OF ? ir_root(expr->operands[0]) : NULL;
    if (viewed && viewed->kind == VAR_MUTABLE)
        survey->is_exposed[viewed->id] = true;
}

static void declare_signature(CodeBuilder *builder, const IrFunction *function) {
    builder->routine->variables = NEW_ARRAY(builder->session, FrameSlot, function->variable_count);
    for (uint32_t i = 0; i < function->parameters.count; i++)
        eval_declare(builder, function->parameters.items[i]);
    for (uint32_t i = 0; i < function->sizes.count; i++)
        eval_declare(builder, function->sizes.items[i]);
    for (uint32_t i = 0; i < function->axes.count; i++)
        eval_declare(builder, function->axes.items[i].index);
    for (uint32_t i = 0; i < function->threads.count; i++)
        eval_declare(builder, function->threads.items[i].index);
}

Routine *eval_begin(CodeSurvey *survey, const IrFunction *function, Span span) {
    CodeBuilder *builder = survey->builder;
    Routine *routine = NEW(builder->session, Routine);
    *routine =
        (Routine){.function = function, .end = WORD_BYTES, .uses_uniform = survey->uses_uniform};
    for (uint32_t i = 0; i < survey->callees.count; i++) {
        const Routine *callee = eval_routine(builder, survey->callees.items[i]);
        routine->end = callee->end > routine->end ? callee->end : routine->end;
        routine->uses_uniform |= callee->uses_uniform;
    }
    builder->routine = routine;
    builder->span = span;
    builder->is_exposed = survey->is_exposed;
    builder->top = routine->end;
    builder->code.count = builder->live_buffers = 0;
    builder->loop = NULL;
    builder->in_dimension = false;
    routine->way_back = eval_reserve(builder, WORD_BYTES);
    builder->path = routine->path = eval_reserve(builder, WORD_BYTES);
    if (function)
        declare_signature(builder, function);
    return routine;
}

void eval_finish(CodeBuilder *builder, uint32_t body_start) {
    Routine *routine = builder->routine;
    EMIT(builder, RETURN, .a = routine->way_back);
    routine->entry = session_copy(builder->session, builder->code.items,
                                  builder->code.count * sizeof(Instruction));
    routine->body = routine->entry + body_start;
}

const Routine *eval_routine(CodeBuilder *builder, IrFunction *function) {
    Routine *routine = map_get_address(&builder->routines, function);
    if (routine)
        return routine;
    session_check_stack(builder->session, function->span);
    CodeSurvey survey = {.builder = builder,
                         .is_exposed = NEW_ARRAY(builder->session, bool, function->variable_count)};
    ir_walk_function(function, &(IrWalk){.expr = eval_survey, .context = &survey});
    routine = eval_begin(&survey, function, function->span);
    routine->result = eval_temporary(builder, function->result);
    eval_check_call(builder);
    const uint32_t body_start = builder->code.count;
    eval_body(builder, function);
    eval_finish(builder, body_start);
    map_put_address(builder->session, &builder->routines, function, routine);
    return routine;
}

static const EvalCode *compile_entry(Session *session, IrFunction *function, bool with_body) {
    CodeBuilder builder = {.session = session, .outline.function = function};
    EvalCode *code = NEW(session, EvalCode);
    code->signature = eval_signature_routine(&builder, function);
    if (with_body) {
        code->routine = eval_routine(&builder, function);
        builder.outline.frame_bytes = code->routine->end;
    }
    code->outline = builder.outline;
    return code;
}

const EvalCode *eval_compile(Session *session, IrFunction *function) {
    return compile_entry(session, function, true);
}

const EvalCode *eval_compile_signature(Session *session, IrFunction *function) {
    return compile_entry(session, function, false);
}

const EvalOutline *eval_outline(const EvalCode *code) {
    return &code->outline;
}
