// Compiles expressions.
#include "eval/builder.h"

static bool may_hold_junk(const Type *type) {
    while (type->kind == TYPE_ARRAY || type->kind == TYPE_VECTOR)
        type = type->element;
    return type->kind == TYPE_BOOL || type->kind == TYPE_STRUCT;
}

static void emit_bitcast(CodeBuilder *builder, IrExpr *expr, FrameSlot to) {
    const Type *from = expr->operands[0]->type;
    const CodePlace bytes = {.type = expr->type, .base = eval_temporary(builder, from)};
    eval_into(builder, expr->operands[0], bytes.base);
    if (may_hold_junk(from))
        EMIT(builder, NORMALIZE, .to = bytes.base, .type = from);
    if (may_hold_junk(expr->type))
        EMIT(builder, NORMALIZE, .to = bytes.base, .type = expr->type);
    eval_read(builder, &bytes, to);
}

// Evaluates a value into exactly the bytes that its type takes.
static void emit_part(CodeBuilder *builder, IrExpr *part, FrameSlot to) {
    const FrameSlot top = builder->top;
    if (type_is_scalar(part->type))
        EMIT(builder, COPY, .to = to, .a = eval_operand(builder, part),
             .size = (uint32_t)part->type->size);
    else
        eval_into(builder, part, to);
    builder->top = top;
}

static void emit_construct(CodeBuilder *builder, IrExpr *expr, FrameSlot to) {
    const bool is_struct = expr->type->kind == TYPE_STRUCT;
    if (is_struct)
        EMIT(builder, ZERO, .to = to, .size = (uint32_t)expr->type->size);
    uint64_t offset = 0;
    for (uint32_t i = 0; i < expr->operand_count; i++) {
        offset = is_struct ? expr->type->fields[i].offset : offset;
        emit_part(builder, expr->operands[i], to + (FrameSlot)offset);
        offset += expr->operands[i]->type->size;
    }
}

static void emit_splat(CodeBuilder *builder, IrExpr *expr, FrameSlot to) {
    const FrameSlot lane = eval_operand(builder, expr->operands[0]);
    const uint32_t size = (uint32_t)expr->type->element->size;
    for (uint32_t i = 0; i < expr->type->count; i++)
        EMIT(builder, COPY, .to = to + i * size, .a = lane, .size = size);
}

// An arm that is NULL stands for the condition's own value, as in `&&` and `||`.
static void emit_arm(CodeBuilder *builder, IrExpr *arm, FrameSlot condition, FrameSlot to) {
    if (arm)
        eval_into(builder, arm, to);
    else
        EMIT(builder, MOVE, .to = to, .a = condition);
}

static void emit_choice(CodeBuilder *builder, IrExpr *test, IrExpr *if_true, IrExpr *if_false,
                        FrameSlot to) {
    const FrameSlot condition = eval_operand(builder, test);
    const uint32_t to_false = EMIT(builder, JUMP_UNLESS, .a = condition);
    emit_arm(builder, if_true, condition, to);
    const uint32_t to_end = EMIT(builder, JUMP, .jump = 0);
    eval_land(builder, to_false);
    emit_arm(builder, if_false, condition, to);
    eval_land(builder, to_end);
}

// The callee's slots are filled only after every argument is known, since those may call too.
static void emit_call(CodeBuilder *builder, IrExpr *expr, FrameSlot to) {
    const Routine *callee = map_get_address(&builder->routines, expr->callee);
    FrameSlot *arguments = NEW_ARRAY(builder->session, FrameSlot, expr->operand_count);
    for (uint32_t i = 0; i < expr->operand_count; i++)
        arguments[i] = eval_operand(builder, expr->operands[i]);
    for (uint32_t i = 0; i < expr->operand_count; i++) {
        const IrVar *parameter = expr->callee->parameters.items[i];
        eval_emit_move(builder, callee->variables[parameter->id], arguments[i], parameter->type);
    }
    if (callee->uses_uniform)
        EMIT(builder, MIX, .to = callee->path, .a = builder->path, .bits = builder->code.count);
    CallSite *call = NEW(builder->session, CallSite);
    *call = (CallSite){callee->entry, expr};
    EMIT(builder, CALL, .to = callee->way_back, .call = call);
    if (expr->type->kind != TYPE_VOID)
        eval_emit_move(builder, to, callee->result, expr->type);
}

static FrameSlot request_operand(CodeBuilder *builder, IrExpr *expr, uint32_t position) {
    if (position > 0 || !operation_has(expr->operation, TRAIT_ATOMIC))
        return eval_operand(builder, expr->operands[position]);
    const CodePlace place = eval_place(builder, expr->operands[0]);
    const FrameSlot reference = eval_reserve(builder, sizeof(EvalReference));
    eval_refer(builder, &place, reference);
    return reference;
}

static void emit_request(CodeBuilder *builder, IrExpr *expr, FrameSlot to) {
    FrameSlot x[3] = {SLOT_ZERO};
    for (uint32_t i = 0; i < expr->operand_count; i++)
        x[i] = request_operand(builder, expr, i);
    if (expr->operation == OP_ACCUMULATE && expr->accumulation.channel)
        builder->outline.has_ordered_terms = true;
    if (expr->operation == OP_UNIFORM)
        x[1] = builder->path;
    const FrameSlot result = eval_temporary(builder, expr->type);
    EMIT(builder, REQUEST, .to = result, .a = x[0], .b = x[1], .c = x[2],
         .number = eval_add_site(builder, expr), .expr = expr);
    if (expr->type->kind != TYPE_VOID)
        eval_emit_move(builder, to, result, expr->type);
}

static void emit_view_service(CodeBuilder *builder, IrExpr *expr, Opcode opcode) {
    const FrameSlot first = eval_operand(builder, expr->operands[0]);
    const FrameSlot second = eval_operand(builder, expr->operands[1]);
    eval_emit(builder, (Instruction){opcode, .a = first, .b = second, .expr = expr});
}

static void emit_operation(CodeBuilder *builder, IrExpr *expr, FrameSlot to) {
    if (operation_has(expr->operation, TRAIT_ATOMIC | TRAIT_IN_GROUP))
        emit_request(builder, expr, to);
    else if (expr->operation == OP_LOAD || expr->operation == OP_STORE)
        eval_block_access(builder, expr, to);
    else if (expr->operation == OP_FILL || expr->operation == OP_COPY)
        emit_view_service(builder, expr, expr->operation == OP_FILL ? BC_FILL : BC_TRANSFER);
    else if (expr->operation == OP_COMPUTE_UNITS)
        EMIT(builder, COMPUTE_UNITS, .to = to);
    else
        eval_lanewise(builder, expr, to);
}

static void emit_read(CodeBuilder *builder, IrExpr *expr, FrameSlot to) {
    if (expr->type->kind == TYPE_VIEW) {
        eval_emit_move(builder, to, slot_of(builder, expr->var), expr->type);
    } else if (expr->kind == IR_CONSTANT && type_is_scalar(expr->type)) {
        EMIT(builder, CONSTANT, .to = to, .bits = expr->bits);
    } else {
        const CodePlace place = eval_place(builder, expr);
        eval_read(builder, &place, to);
    }
}

static void emit_value(CodeBuilder *builder, IrExpr *expr, FrameSlot to) {
    IrExpr **operands = expr->operands;
    switch (expr->kind) {
    case IR_CONSTANT:
    case IR_VARIABLE:
    case IR_ELEMENT:
    case IR_FIELD:
    case IR_SWIZZLE:
    case IR_INDEX: emit_read(builder, expr, to); break;
    case IR_OPERATION: emit_operation(builder, expr, to); break;
    case IR_CONVERT: eval_lanewise(builder, expr, to); break;
    case IR_BITCAST: emit_bitcast(builder, expr, to); break;
    case IR_AND: emit_choice(builder, operands[0], operands[1], NULL, to); break;
    case IR_OR: emit_choice(builder, operands[0], NULL, operands[1], to); break;
    case IR_CHOOSE: emit_choice(builder, operands[0], operands[1], operands[2], to); break;
    case IR_SPLAT: emit_splat(builder, expr, to); break;
    case IR_CONSTRUCT: emit_construct(builder, expr, to); break;
    case IR_CALL: emit_call(builder, expr, to); break;
    case IR_TARGET: eval_emit_move(builder, to, builder->target, expr->type); break;
    case IR_DIMENSION:
        EMIT(builder, MOVE, .to = to,
             .a = slot_of_dimension(eval_operand(builder, operands[0]), expr->number));
        break;
    case IR_ROW:
    case IR_SLICE:
    case IR_STEP:
    case IR_PERMUTE:
    case IR_MERGE:
    case IR_RESHAPE:
    case IR_FLATTEN:
    case IR_VIEW_OF: eval_view(builder, expr, to); break;
    case IR_DEREFERENCE:
    case IR_OFFSET:
    case IR_ADDRESS: report_bug(builder->session, expr->span, "lowered IR cannot be evaluated");
    }
}

static void emit_claim(CodeBuilder *builder, const IrExpr *expr, FrameSlot value) {
    if ((expr->facts & FACT_RANGE) && type_is_scalar(expr->type))
        EMIT(builder, CLAIM_RANGE, .kind = expr->type->kind, .a = value, .expr = expr);
}

void eval_into(CodeBuilder *builder, IrExpr *expr, FrameSlot to) {
    const FrameSlot top = builder->top;
    emit_value(builder, expr, to);
    emit_claim(builder, expr, to);
    // A view may be of a temporary, which must then last as long as the view.
    if (expr->type->kind != TYPE_VIEW)
        builder->top = top;
}

FrameSlot eval_operand(CodeBuilder *builder, IrExpr *expr) {
    // Only a view can change a variable in the middle of a statement.
    const bool is_steady = expr->kind == IR_VARIABLE && !builder->is_exposed[expr->var->id];
    if (is_steady || expr->kind == IR_TARGET) {
        const FrameSlot slot = is_steady ? slot_of(builder, expr->var) : builder->target;
        emit_claim(builder, expr, slot);
        return slot;
    }
    const FrameSlot slot = eval_temporary(builder, expr->type);
    eval_into(builder, expr, slot);
    return slot;
}
