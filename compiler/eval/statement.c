// Compiles statements.
#include "eval/builder.h"

typedef LIST(uint32_t) JumpList;

struct Loop {
    Loop *outer;
    JumpList breaks, continues;
    uint32_t live_buffers; // outside its body
    FrameSlot outer_path;
};

static void eval_chain(CodeBuilder *builder, IrStmt *chain);

static void land_all(CodeBuilder *builder, const JumpList *jumps) {
    for (uint32_t i = 0; i < jumps->count; i++)
        eval_land(builder, jumps->items[i]);
}

static void emit_jump(CodeBuilder *builder, JumpList *list) {
    const uint32_t jump = EMIT(builder, JUMP, .jump = 0);
    PUSH(builder->session, *list, jump);
}

static void release_down_to(CodeBuilder *builder, uint32_t live_buffers) {
    if (builder->live_buffers > live_buffers)
        EMIT(builder, RELEASE, .number = builder->live_buffers - live_buffers);
}

static uint64_t constant_bytes(const IrVar *var) {
    if (!eval_has_constant_shape(var))
        return 0;
    uint64_t bytes = var->type->element->size;
    for (uint32_t i = 0; i < var->type->count; i++)
        if (__builtin_mul_overflow(bytes, var->dims[i]->bits, &bytes) || bytes > UINT32_MAX)
            bytes = UINT32_MAX;
    return bytes;
}

static uint32_t shared_position(CodeBuilder *builder, const IrVar *var) {
    const void *key = var->shared_key ? var->shared_key : var;
    uint32_t *position = map_get_address(&builder->shared_arrays, key);
    if (!position) {
        position = NEW(builder->session, uint32_t);
        *position = builder->outline.shared.count;
        PUSH(builder->session, builder->outline.shared, ((EvalShared){var, constant_bytes(var)}));
        map_put_address(builder->session, &builder->shared_arrays, key, position);
    }
    return *position;
}

static void emit_declare(CodeBuilder *builder, IrStmt *stmt) {
    const IrVar *var = stmt->var;
    if (var->kind == VAR_BUFFER)
        eval_reserve(builder, WORD_BYTES);
    eval_declare(builder, var);
    const FrameSlot slot = slot_of(builder, var);
    if (var->kind == VAR_BUFFER) {
        EMIT(builder, ALLOCATE, .to = slot, .a = eval_shape(builder, var, slot), .var = var);
        EMIT(builder, ARRANGE, .to = slot, .type = var->type);
        builder->live_buffers++;
    } else if (var->kind == VAR_SHARED) {
        EMIT(builder, SHARED, .to = slot, .a = eval_shape(builder, var, slot),
             .number = shared_position(builder, var));
        EMIT(builder, ARRANGE, .to = slot, .type = var->type);
    } else if (stmt->value) {
        eval_into(builder, stmt->value, slot);
    } else {
        EMIT(builder, ZERO, .to = slot, .size = eval_slot_bytes(var->type));
    }
}

static void note_target(IrExpr *expr, void *context) {
    *(bool *)context |= expr->kind == IR_TARGET;
}

static void emit_assign(CodeBuilder *builder, IrStmt *stmt) {
    const CodePlace place = eval_place(builder, stmt->target);
    if (place.is_register) {
        builder->target = place.base;
        eval_into(builder, stmt->value, place.base);
        return;
    }
    bool is_compound = false;
    ir_walk_expr(stmt->value, &(IrWalk){.expr = note_target, .context = &is_compound});
    if (is_compound) {
        builder->target = eval_temporary(builder, place.type);
        eval_read(builder, &place, builder->target);
    }
    FrameSlot value = eval_operand(builder, stmt->value);
    if (place.lanes) { // written lane by lane, so `v.yx = v` needs a copy
        const FrameSlot original = value;
        value = eval_temporary(builder, place.type);
        eval_emit_move(builder, value, original, place.type);
    }
    eval_write(builder, &place, value);
}

static uint32_t emit_test(CodeBuilder *builder, IrExpr *condition) {
    const FrameSlot top = builder->top;
    const uint32_t jump = EMIT(builder, JUMP_UNLESS, .a = eval_operand(builder, condition));
    builder->top = top;
    return jump;
}

static void emit_if(CodeBuilder *builder, IrStmt *stmt) {
    JumpList to_end = {0};
    do {
        const uint32_t to_otherwise = emit_test(builder, stmt->value);
        eval_chain(builder, stmt->body);
        stmt = stmt->otherwise;
        if (stmt)
            emit_jump(builder, &to_end);
        eval_land(builder, to_otherwise);
    } while (stmt && stmt->kind == IR_IF && !stmt->next);
    eval_chain(builder, stmt);
    land_all(builder, &to_end);
}

// Gives the position at which each turn starts.
static uint32_t enter_loop(CodeBuilder *builder, Loop *loop) {
    *loop = (Loop){
        .outer = builder->loop, .live_buffers = builder->live_buffers, .outer_path = builder->path};
    builder->loop = loop;
    if (!builder->routine->uses_uniform)
        return builder->code.count;
    builder->path = eval_reserve(builder, WORD_BYTES);
    EMIT(builder, MIX, .to = builder->path, .a = loop->outer_path, .bits = builder->code.count);
    return EMIT(builder, MIX, .to = builder->path, .a = builder->path);
}

static void leave_loop(CodeBuilder *builder, const Loop *loop) {
    land_all(builder, &loop->breaks);
    builder->loop = loop->outer;
    builder->path = loop->outer_path;
}

static void emit_while(CodeBuilder *builder, IrStmt *stmt) {
    Loop loop;
    const uint32_t turn = enter_loop(builder, &loop);
    const uint32_t to_end = emit_test(builder, stmt->value);
    eval_chain(builder, stmt->body);
    land_all(builder, &loop.continues);
    eval_aim(builder, EMIT(builder, JUMP, .jump = 0), turn);
    eval_land(builder, to_end);
    leave_loop(builder, &loop);
}

static FrameSlot by_direction(CodeBuilder *builder, const IrStmt *loop, FrameSlot step,
                              FrameSlot if_up, FrameSlot if_down) {
    if (!loop->has_signed_step)
        return loop->counts_down ? if_down : if_up;
    const Type *type = loop->var->type;
    const FrameSlot chosen = eval_temporary(builder, type);
    EMIT(builder, LESS, .kind = type->kind, .to = chosen, .a = step, .b = SLOT_ZERO);
    eval_emit_scalar(builder, OP_SELECT, type, chosen, (FrameSlot[3]){chosen, if_down, if_up});
    return chosen;
}

// The loop counts down the distance to its end, so its index never passes the type's limit.
static void emit_for(CodeBuilder *builder, IrStmt *stmt) {
    const Type *type = stmt->var->type;
    eval_declare(builder, stmt->var);
    const FrameSlot index = slot_of(builder, stmt->var);
    const FrameSlot distance = eval_temporary(builder, type);
    const FrameSlot step = eval_temporary(builder, type);
    const FrameSlot has_turns = eval_temporary(builder, type);
    eval_into(builder, stmt->value, index);
    eval_into(builder, stmt->end, distance);
    eval_into(builder, stmt->step, step);
    EMIT(builder, CHECK_STEP, .kind = type->kind, .a = step, .stmt = stmt);
    const FrameSlot low = by_direction(builder, stmt, step, index, distance);
    const FrameSlot high = by_direction(builder, stmt, step, distance, index);
    EMIT(builder, LESS, .kind = type->kind, .to = has_turns, .a = low, .b = high);
    const uint32_t to_end = EMIT(builder, JUMP_UNLESS, .a = has_turns);
    EMIT(builder, SUBTRACT, .kind = TYPE_U64, .to = distance, .a = high, .b = low);

    Loop loop;
    const uint32_t turn = enter_loop(builder, &loop);
    eval_chain(builder, stmt->body);
    land_all(builder, &loop.continues);
    if (stmt->facts & FACT_EXACT)
        EMIT(builder, CLAIM_LOOP, .kind = type->kind, .a = index, .c = step, .stmt = stmt);
    const Instruction again = {stmt->has_signed_step ? BC_LOOP_SIGNED
                               : stmt->counts_down   ? BC_LOOP_DOWN
                                                     : BC_LOOP_UP,
                               .a = index, .b = distance, .c = step};
    eval_aim(builder, eval_emit(builder, again), turn);
    eval_land(builder, to_end);
    leave_loop(builder, &loop);
}

static void emit_loop_exit(CodeBuilder *builder, const IrStmt *stmt) {
    Loop *loop = builder->loop;
    release_down_to(builder, loop->live_buffers);
    emit_jump(builder, stmt->kind == IR_BREAK ? &loop->breaks : &loop->continues);
}

static bool packs_arguments(const IrFunction *function) {
    for (uint32_t i = 0; function->kind == FUNCTION_HOST && i < function->parameters.count; i++)
        if (function->parameters.items[i]->demand)
            return true;
    return false;
}

static void emit_unpacking(CodeBuilder *builder) {
    if (builder->is_packed)
        EMIT(builder, UNPACK, .a = builder->is_packed);
}

static void emit_return(CodeBuilder *builder, IrStmt *stmt) {
    if (stmt->value)
        eval_into(builder, stmt->value, builder->routine->result);
    release_down_to(builder, 0);
    emit_unpacking(builder);
    EMIT(builder, RETURN, .a = builder->routine->way_back);
}

static void emit_gather(CodeBuilder *builder, IrStmt *stmt, IrExpr **first, uint32_t first_count,
                        IrExpr **rest, uint32_t rest_count) {
    const uint32_t count = first_count + rest_count;
    FrameSlot *slots = NEW_ARRAY(builder->session, FrameSlot, count);
    const Type **types = NEW_ARRAY(builder->session, const Type *, count);
    for (uint32_t i = 0; i < count; i++) {
        IrExpr *operand = i < first_count ? first[i] : rest[i - first_count];
        slots[i] = eval_operand(builder, operand);
        types[i] = operand->type;
    }
    const FrameSlot scratch =
        eval_reserve(builder, first_count * sizeof(Bits) + rest_count * sizeof(EvalArgument));
    const Gather gather = {stmt, slots, types, scratch};
    eval_emit(builder,
              (Instruction){stmt->kind == IR_PRINT ? BC_PRINT : BC_LAUNCH,
                            .gather = session_copy(builder->session, &gather, sizeof gather)});
}

static void emit_statement(CodeBuilder *builder, IrStmt *stmt) {
    switch (stmt->kind) {
    case IR_BLOCK: eval_chain(builder, stmt->body); break;
    case IR_DECLARE: emit_declare(builder, stmt); break;
    case IR_ASSIGN: emit_assign(builder, stmt); break;
    case IR_EVALUATE: eval_operand(builder, stmt->value); break;
    case IR_IF: emit_if(builder, stmt); break;
    case IR_WHILE: emit_while(builder, stmt); break;
    case IR_FOR: emit_for(builder, stmt); break;
    case IR_BREAK:
    case IR_CONTINUE: emit_loop_exit(builder, stmt); break;
    case IR_RETURN: emit_return(builder, stmt); break;
    case IR_ASSERT:
        EMIT(builder, ASSERT, .a = eval_operand(builder, stmt->value), .stmt = stmt);
        break;
    case IR_PRINT:
        emit_gather(builder, stmt, stmt->print->values, stmt->print->value_count, NULL, 0);
        break;
    case IR_LAUNCH:
        emit_gather(builder, stmt, stmt->launch->specializers, stmt->launch->specializer_count,
                    stmt->launch->arguments, stmt->launch->argument_count);
        break;
    }
}

static void eval_chain(CodeBuilder *builder, IrStmt *chain) {
    const FrameSlot outer_top = builder->top;
    const uint32_t outer_buffers = builder->live_buffers;
    EACH_STATEMENT (stmt, chain) {
        const FrameSlot top = builder->top;
        emit_statement(builder, stmt);
        if (stmt->kind != IR_DECLARE)
            builder->top = top;
    }
    release_down_to(builder, outer_buffers);
    builder->live_buffers = outer_buffers;
    builder->top = outer_top;
}

void eval_body(CodeBuilder *builder, const IrFunction *function) {
    builder->is_packed = packs_arguments(function) ? eval_reserve(builder, WORD_BYTES) : SLOT_ZERO;
    if (builder->is_packed)
        EMIT(builder, PACK, .to = builder->is_packed, .routine = builder->routine,
             .a = eval_reserve(builder, function->parameters.count * sizeof(EvalView *)));
    eval_chain(builder, function->body);
    emit_unpacking(builder);
}
