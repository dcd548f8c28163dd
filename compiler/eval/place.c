// Compiles places and views: finding them, checking their indexes, and reading and writing them.
#include "eval/builder.h"

static const Type *i64_type(void) {
    return type_scalar(TYPE_I64);
}

static FrameSlot new_reference(CodeBuilder *builder) {
    return eval_reserve(builder, sizeof(EvalReference));
}

static void emit_advance(CodeBuilder *builder, FrameSlot to, FrameSlot from, FrameSlot count,
                         const Type *element) {
    EMIT(builder, ADVANCE, .to = to, .a = from, .b = count, .size = (uint32_t)element->size);
}

// Gives `to` the reference to an IR_ELEMENT or IR_ROW, which has an index.
static void emit_indexes(CodeBuilder *builder, IrExpr *expr, FrameSlot to, FrameSlot view) {
    FrameSlot indexes[MAX_RANK + 1];
    for (uint32_t i = 1; i < expr->operand_count; i++)
        indexes[i] = eval_operand(builder, expr->operands[i]);
    for (uint32_t i = 1; i < expr->operand_count; i++)
        EMIT(builder, SUBSCRIPT, .to = to, .a = indexes[i], .b = view, .c = i > 1 ? to : view,
             .number = i, .expr = expr);
}

static CodePlace element_place(CodeBuilder *builder, IrExpr *expr) {
    CodePlace place = {.is_indirect = true, .base = eval_operand(builder, expr->operands[0])};
    if (expr->operand_count > 1) {
        const FrameSlot view = place.base;
        place.base = new_reference(builder);
        emit_indexes(builder, expr, place.base, view);
    }
    return place;
}

static CodePlace memory_place(CodeBuilder *builder, const void *bytes) {
    const FrameSlot reference = new_reference(builder);
    EMIT(builder, CONSTANT, .to = reference, .bits = 0);
    EMIT(builder, CONSTANT, .to = reference + WORD_BYTES, .bits = (uintptr_t)bytes);
    return (CodePlace){.is_indirect = true, .base = reference};
}

static CodePlace constant_place(CodeBuilder *builder, const IrExpr *expr) {
    if (type_is_scalar(expr->type))
        return memory_place(builder, &expr->bits);
    if (expr->constant && expr->constant->bytes)
        return memory_place(builder, expr->constant->bytes);
    const FrameSlot zeros = eval_temporary(builder, expr->type);
    EMIT(builder, ZERO, .to = zeros, .size = (uint32_t)expr->type->size);
    return (CodePlace){.base = zeros};
}

// A lane, element or field.
static CodePlace part_place(CodePlace whole, uint32_t part) {
    whole.offset += (uint32_t)type_part_offset(whole.type, whole.lanes ? whole.lanes[part] : part);
    whole.type = type_part(whole.type, part);
    whole.lanes = NULL;
    return whole;
}

static CodePlace swizzle_place(CodeBuilder *builder, IrExpr *expr) {
    CodePlace whole = eval_place(builder, expr->operands[0]);
    if (expr->type->kind != TYPE_VECTOR)
        return part_place(whole, expr->lanes[0]);
    uint8_t *lanes = NEW_ARRAY(builder->session, uint8_t, MAX_LANES);
    for (uint32_t i = 0; i < expr->type->count; i++)
        lanes[i] = whole.lanes ? whole.lanes[expr->lanes[i]] : expr->lanes[i];
    whole.lanes = lanes;
    return whole;
}

// Replaces a position in a swizzle by the lane that it names.
static void emit_lane_lookup(CodeBuilder *builder, const uint8_t *lanes, FrameSlot position) {
    const FrameSlot table = memory_place(builder, lanes).base;
    emit_advance(builder, table, table, position, type_scalar(TYPE_U8));
    EMIT(builder, READ, .kind = TYPE_U8, .to = position, .a = table, .size = 1);
}

static CodePlace index_place(CodeBuilder *builder, IrExpr *expr) {
    CodePlace whole = eval_place(builder, expr->operands[0]);
    const IrExpr *index = expr->operands[1];
    if (index->kind == IR_CONSTANT && index->bits < whole.type->count)
        return part_place(whole, (uint32_t)index->bits);
    const FrameSlot wanted = eval_operand(builder, expr->operands[1]);
    const FrameSlot length = eval_emit_constant(builder, whole.type->count);
    const FrameSlot position = eval_reserve(builder, WORD_BYTES);
    EMIT(builder, INDEX, .to = position, .a = wanted, .b = length, .number = 1, .expr = expr);
    if (whole.lanes)
        emit_lane_lookup(builder, whole.lanes, position);
    const FrameSlot reference = new_reference(builder);
    if (!whole.is_indirect)
        EMIT(builder, REFER, .to = reference, .a = whole.base);
    emit_advance(builder, reference, whole.is_indirect ? whole.base : reference, position,
                 expr->type);
    return (CodePlace){.is_indirect = true, .base = reference, .offset = whole.offset};
}

static CodePlace find_place(CodeBuilder *builder, IrExpr *expr) {
    switch (expr->kind) {
    case IR_VARIABLE:
        return (CodePlace){.base = slot_of(builder, expr->var),
                           .is_register =
                               type_is_scalar(expr->type) && !builder->is_exposed[expr->var->id]};
    case IR_CONSTANT: return constant_place(builder, expr);
    case IR_ELEMENT: return element_place(builder, expr);
    case IR_FIELD: return part_place(eval_place(builder, expr->operands[0]), expr->number);
    case IR_SWIZZLE: return swizzle_place(builder, expr);
    case IR_INDEX: return index_place(builder, expr);
    case IR_OPERATION:
    case IR_CONVERT:
    case IR_BITCAST:
    case IR_AND:
    case IR_OR:
    case IR_CHOOSE:
    case IR_SPLAT:
    case IR_CONSTRUCT:
    case IR_CALL:
    case IR_TARGET:
    case IR_ROW:
    case IR_SLICE:
    case IR_STEP:
    case IR_PERMUTE:
    case IR_MERGE:
    case IR_RESHAPE:
    case IR_FLATTEN:
    case IR_DIMENSION:
    case IR_VIEW_OF:
    case IR_DEREFERENCE:
    case IR_OFFSET:
    case IR_ADDRESS: break;
    }
    return (CodePlace){.base = eval_operand(builder, expr)};
}

CodePlace eval_place(CodeBuilder *builder, IrExpr *expr) {
    CodePlace place = find_place(builder, expr);
    place.expr = expr;
    place.type = expr->type;
    return place;
}

// Copies the bytes of a place to or from a slot. A scalar that is read becomes Bits if `extends`.
static void emit_access(CodeBuilder *builder, const CodePlace *place, Opcode opcode,
                        FrameSlot value, bool extends) {
    const uint32_t size = (uint32_t)place->type->size;
    const uint8_t kind = extends ? place->type->kind : TYPE_VOID;
    const FrameSlot slot = place->base + place->offset;
    if (place->lanes) {
        for (uint32_t i = 0; i < place->type->count; i++) {
            const CodePlace lane = part_place(*place, i);
            emit_access(builder, &lane, opcode, value + i * (uint32_t)lane.type->size, false);
        }
    } else if (place->is_indirect) {
        eval_emit(builder, (Instruction){opcode, kind, value, place->base,
                                         eval_add_site(builder, place->expr), place->offset,
                                         .size = size, .expr = place->expr});
    } else if (extends) {
        EMIT(builder, EXTEND, .kind = kind, .to = value, .a = slot);
    } else if (opcode == BC_READ) {
        EMIT(builder, COPY, .to = value, .a = slot, .size = size);
    } else {
        EMIT(builder, COPY, .to = slot, .a = value, .size = size);
    }
}

void eval_read(CodeBuilder *builder, const CodePlace *place, FrameSlot to) {
    if (place->is_register)
        EMIT(builder, MOVE, .to = to, .a = place->base);
    else
        emit_access(builder, place, BC_READ, to, type_is_scalar(place->type));
}

void eval_write(CodeBuilder *builder, const CodePlace *place, FrameSlot from) {
    emit_access(builder, place, BC_WRITE, from, false);
}

void eval_refer(CodeBuilder *builder, const CodePlace *place, FrameSlot to) {
    if (place->is_indirect)
        emit_advance(builder, to, place->base, eval_emit_constant(builder, place->offset),
                     type_scalar(TYPE_U8));
    else
        EMIT(builder, REFER, .to = to, .a = place->base + place->offset);
}

static FrameSlot emit_count(CodeBuilder *builder, FrameSlot view, uint32_t rank) {
    const FrameSlot count = eval_emit_constant(builder, 1);
    for (uint32_t i = 0; i < rank; i++)
        eval_emit_scalar(builder, OP_MULTIPLY, i64_type(), count,
                         (FrameSlot[3]){count, slot_of_dimension(view, i)});
    return count;
}

// IR_RESHAPE or IR_FLATTEN.
static void emit_reshape(CodeBuilder *builder, IrExpr *expr, FrameSlot view) {
    const FrameSlot elements = emit_count(builder, view, expr->operands[0]->type->count);
    for (uint32_t i = 1; i < expr->operand_count; i++)
        eval_into(builder, expr->operands[i], slot_of_dimension(view, i - 1));
    if (expr->kind == IR_FLATTEN)
        EMIT(builder, MOVE, .to = slot_of_dimension(view, 0), .a = elements);
    else
        EMIT(builder, CHECK_RESHAPE, .a = slot_of_dimension(view, 0), .b = elements,
             .number = expr->type->count, .expr = expr);
    EMIT(builder, ARRANGE, .to = view, .type = expr->type);
}

static void emit_derivation(CodeBuilder *builder, IrExpr *expr, FrameSlot view) {
    Instruction derive = {BC_DERIVE, .to = view, .expr = expr};
    if (expr->kind == IR_ROW) {
        emit_indexes(builder, expr, view, view);
    } else if (expr->kind == IR_SLICE) {
        const FrameSlot length = slot_of_dimension(view, expr->number);
        derive.a = eval_operand(builder, expr->operands[1]);
        derive.b = expr->operand_count > 2 ? eval_operand(builder, expr->operands[2]) : length;
        EMIT(builder, CHECK_SLICE, .a = derive.a, .b = length, .c = derive.b, .expr = expr);
    } else if (expr->kind == IR_STEP) {
        derive.a = eval_operand(builder, expr->operands[1]);
        EMIT(builder, CHECK_STRIDE, .a = derive.a, .expr = expr);
    } else if (expr->kind == IR_MERGE) {
        for (uint32_t i = 1; i < expr->operand_count; i++)
            EMIT(builder, CHECK_LEADING, .a = slot_of_dimension(view, i - 1),
                 .b = eval_operand(builder, expr->operands[i]), .expr = expr);
        derive.c = eval_reserve(builder, sizeof(EvalSplit));
    }
    eval_emit(builder, derive);
}

static void emit_view_of(CodeBuilder *builder, IrExpr *expr, FrameSlot to) {
    const CodePlace place = eval_place(builder, expr->operands[0]);
    eval_refer(builder, &place, to);
    const Type *level = place.type;
    for (uint32_t i = 0; i < expr->type->count; i++, level = level->element)
        EMIT(builder, CONSTANT, .to = slot_of_dimension(to, i), .bits = level->count);
    EMIT(builder, ARRANGE, .to = to, .type = expr->type);
}

void eval_view(CodeBuilder *builder, IrExpr *expr, FrameSlot to) {
    if (expr->kind == IR_VIEW_OF) {
        emit_view_of(builder, expr, to);
        return;
    }
    eval_into(builder, expr->operands[0], to);
    if (expr->kind == IR_RESHAPE || expr->kind == IR_FLATTEN)
        emit_reshape(builder, expr, to);
    else
        emit_derivation(builder, expr, to);
}

// The run is a slice, whose elements are moved at once if they are neighbours.
void eval_block_access(CodeBuilder *builder, IrExpr *expr, FrameSlot to) {
    const bool stores = expr->operation == OP_STORE;
    const FrameSlot run = eval_temporary(builder, expr->operands[0]->type);
    eval_into(builder, expr->operands[0], run);
    const FrameSlot low = eval_operand(builder, expr->operands[1]);
    const FrameSlot value = stores ? eval_operand(builder, expr->operands[2]) : to;
    const Type *array = stores ? expr->operands[2]->type : expr->type;
    const FrameSlot high = eval_emit_constant(builder, array->count);
    eval_emit_scalar(builder, OP_ADD, i64_type(), high, (FrameSlot[3]){low, high});
    EMIT(builder, CHECK_SLICE, .a = low, .b = slot_of_dimension(run, 0), .c = high, .expr = expr);
    EMIT(builder, MOVE_RUN, .to = value, .a = run, .b = eval_add_site(builder, expr), .c = low,
         .size = (uint32_t)array->size, .expr = expr);
}
