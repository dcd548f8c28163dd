// Vectors, which are plain structs with a helper for each thing that is done to them.
#include "emit/printer.h"

static const char lane_names[] = "xyzw";

// One lane of a helper's parameter, as a value.
static const char *lane_text(Printer *printer, const PrintedHelper *helper, uint32_t parameter,
                             uint32_t lane) {
    const Type *type = helper->parameters[parameter];
    if (type->kind != TYPE_VECTOR)
        return session_format(printer->session, "%c", 'a' + parameter);
    return session_format(printer->session,
                          type->element->kind == TYPE_BOOL ? "(%c.%c != 0)" : "%c.%c",
                          'a' + parameter, lane_names[lane]);
}

static PrintedHelper helper_for(const IrExpr *expr) {
    PrintedHelper helper = {.result = expr->type, .count = expr->operand_count};
    for (uint32_t i = 0; i < expr->operand_count; i++)
        helper.parameters[i] = expr->operands[i]->type;
    return helper;
}

static void begin_lane(Printer *printer, const PrintedHelper *helper, uint32_t lane) {
    if (lane == 0)
        text_format(printer->out, "%s r", emit_value_type(printer, helper->result));
    text_format(printer->out, "; r.%c = ", lane_names[lane]);
}

static void end_lanes(Printer *printer, PrintedHelper *helper) {
    put(printer, "; return r;");
    emit_end_helper(printer, helper);
}

static void define_reduction(Printer *printer, PrintedHelper *helper, Use use) {
    put(printer, "return a.x");
    for (uint32_t lane = 1; lane < use.type->count; lane++) {
        const Operand operands[] = {{.text = ""}, {.text = "a."}};
        emit_use(printer, (Use){use.operation, 0, use.type->element}, operands);
        text_put_char(printer->out, lane_names[lane]);
    }
    put(printer, ";");
    emit_end_helper(printer, helper);
}

static void define_lanewise(Printer *printer, PrintedHelper *helper, Use use) {
    for (uint32_t lane = 0; lane < use.type->count; lane++) {
        Operand operands[MAX_OPERANDS] = {{0}};
        for (uint32_t i = 0; i < helper->count; i++)
            operands[i].text = lane_text(printer, helper, i, lane);
        begin_lane(printer, helper, lane);
        emit_use(printer, (Use){use.operation, use.conditions, use.type->element}, operands);
    }
    end_lanes(printer, helper);
}

Precedence emit_vector_operation(Printer *printer, const IrExpr *expr, Use use) {
    const Signature signature = operation_info(use.operation)->signature;
    PrintedHelper helper = helper_for(expr);
    const char *detail = signature == SIGNATURE_SHIFT ? helper.parameters[1]->name : "";
    if (signature == SIGNATURE_SELECT && type_is_scalar(helper.parameters[0]))
        detail = "bool";
    use.conditions &= WHEN_FAST;
    if (emit_begin_use_helper(printer, &helper, use, detail)) {
        if (signature == SIGNATURE_REDUCE)
            define_reduction(printer, &helper, use);
        else
            define_lanewise(printer, &helper, use);
    }
    emit_call(printer, helper.name, expr->operands, expr->operand_count);
    return PRECEDENCE_POSTFIX;
}

static void put_update(Printer *printer, const char *helper, const IrExpr *place,
                       const IrExpr *value) {
    text_format(printer->out, "%s(", helper);
    emit_address(printer, place);
    put(printer, ", ");
    emit_expr(printer, value);
    put(printer, ")");
}

static void put_sum_of_halves(Printer *printer, const Type *type) {
    for (uint32_t lane = 0; lane < (type->count == 2 ? 2 : MAX_LANES); lane += 2) {
        const char low = lane_names[lane], high = lane_names[lane + 1];
        text_format(
            printer->out,
            "%s volatile(\"atom.global.add.noftz.%sx2 %%0, [%%1 + %u], %%2;\" : \"=r\"(pair) : "
            "\"l\"(%s(a)), \"r\"(b.%c | (unsigned)b.%c << 16) : \"memory\"); r.%c = pair; r.%c = "
            "pair >> 16; ",
            printer->spelling->assembly, type->element->name, 2 * lane,
            printer->spelling->ptx_global_address, low, high, low, high);
    }
}

static void put_sum_of_floats(Printer *printer, const Type *type) {
    text_format(printer->out, "#if %s < 1201\n", printer->spelling->toolkit_version);
    for (uint32_t lane = 0; lane < type->count; lane++)
        text_format(printer->out, "r.%c = atomicAdd(&a->%c, b.%c); ", lane_names[lane],
                    lane_names[lane], lane_names[lane]);
    put(printer, "#else\n");
    emit_expand(printer, (Use){.type = type->element},
                type->count == 2
                    ? "@ASM volatile(\"atom.global.add.v2.f32 {%0, %1}, [%2], {%3, %4};\" : "
                      "\"=f\"(r.x), \"=f\"(r.y) : "
                      "\"l\"(__cvta_generic_to_global(a)), \"f\"(b.x), \"f\"(b.y) : \"memory\");"
                    : "@ASM volatile(\"atom.global.add.v4.f32 {%0, %1, %2, %3}, [%4], {%5, %6, %7, "
                      "%8};\" : "
                      "\"=f\"(r.x), \"=f\"(r.y), \"=f\"(r.z), \"=f\"(r.w) : "
                      "\"l\"(__cvta_generic_to_global(a)), "
                      "\"f\"(b.x), \"f\"(b.y), \"f\"(b.z), \"f\"(b.w) : \"memory\");");
    put(printer, " #endif\n");
}

Precedence emit_vector_sum(Printer *printer, const IrExpr *expr) {
    const Type *type = expr->type;
    PrintedHelper helper = {
        .result = type,
        .parameters = {type_pointer(printer->session, type, SPACE_DEVICE, false), type},
        .count = 2};
    if (emit_begin_helper(printer, &helper, "atomic_add_%s", type->name)) {
        text_format(printer->out, "%s r; %s", emit_value_type(printer, type),
                    is_half(type->element) ? "unsigned pair; " : "");
        (is_half(type->element) ? put_sum_of_halves : put_sum_of_floats)(printer, type);
        put(printer, "return r;");
        emit_end_helper(printer, &helper);
    }
    put_update(printer, helper.name, expr->operands[0], expr->operands[1]);
    return PRECEDENCE_POSTFIX;
}

const char *emit_vector_converter(Printer *printer, const Type *from, const Type *to) {
    PrintedHelper helper = {.result = to, .parameters = {from}, .count = 1};
    if (emit_begin_helper(printer, &helper, "%s_from_%s", to->name, from->name)) {
        const char *convert = emit_converter(printer, from->element, to->element);
        for (uint32_t lane = 0; lane < to->count; lane++) {
            begin_lane(printer, &helper, lane);
            text_format(printer->out,
                        from->element->kind == TYPE_BOOL ? "%s(a.%c != 0)" : "%s(a.%c)", convert,
                        lane_names[lane]);
        }
        end_lanes(printer, &helper);
    }
    return helper.name;
}

// A swizzle of a swizzle is one swizzle of the vector beneath both.
typedef struct {
    const IrExpr *vector;
    uint32_t count;
    uint8_t lanes[MAX_LANES];
    char letters[MAX_LANES + 1];
} Swizzle;

static Swizzle compose(const IrExpr *expr) {
    Swizzle swizzle = {.count = type_is_scalar(expr->type) ? 1 : expr->type->count,
                       .lanes = {0, 1, 2, 3}};
    for (; expr->kind == IR_SWIZZLE; expr = expr->operands[0])
        for (uint32_t i = 0; i < swizzle.count; i++)
            swizzle.lanes[i] = expr->lanes[swizzle.lanes[i]];
    swizzle.vector = expr;
    for (uint32_t i = 0; i < swizzle.count; i++)
        swizzle.letters[i] = lane_names[swizzle.lanes[i]];
    return swizzle;
}

static void put_swizzle(Printer *printer, const IrExpr *expr) {
    const Swizzle swizzle = compose(expr);
    PrintedHelper helper = {.result = expr->type, .parameters = {swizzle.vector->type}, .count = 1};
    if (emit_begin_helper(printer, &helper, "%s_of_%s", swizzle.letters,
                          swizzle.vector->type->name)) {
        for (uint32_t lane = 0; lane < swizzle.count; lane++) {
            begin_lane(printer, &helper, lane);
            text_format(printer->out, "a.%c", swizzle.letters[lane]);
        }
        end_lanes(printer, &helper);
    }
    text_format(printer->out, "%s(", helper.name);
    emit_expr(printer, swizzle.vector);
    put(printer, ")");
}

// A splat's one operand fills every lane.
static void put_joined(Printer *printer, const IrExpr *expr) {
    PrintedHelper helper = helper_for(expr);
    char widths[MAX_OPERANDS + 1] = {0};
    for (uint32_t i = 0; i < helper.count; i++)
        widths[i] =
            (char)(type_is_scalar(helper.parameters[i]) ? '1' : '0' + helper.parameters[i]->count);
    const bool is_splat = expr->kind == IR_SPLAT;
    if (emit_begin_helper(printer, &helper, "%s%s_%s", is_splat ? "splat" : "join",
                          is_splat ? "" : widths, expr->type->name)) {
        for (uint32_t lane = 0, part = 0, within = 0; lane < expr->type->count; lane++) {
            begin_lane(printer, &helper, lane);
            put(printer, lane_text(printer, &helper, part, within));
            if (!is_splat && '0' + ++within == (uint32_t)widths[part]) {
                part++;
                within = 0;
            }
        }
        end_lanes(printer, &helper);
    }
    emit_call(printer, helper.name, expr->operands, expr->operand_count);
}

Precedence emit_vector(Printer *printer, const IrExpr *expr) {
    if (expr->kind == IR_SWIZZLE)
        put_swizzle(printer, expr);
    else
        put_joined(printer, expr);
    return PRECEDENCE_POSTFIX;
}

static void put_member(Printer *printer, const IrExpr *vector, char letter) {
    const size_t start = printer->out->length;
    if (emit_place(printer, vector) < PRECEDENCE_POSTFIX)
        emit_parenthesize(printer, start);
    text_format(printer->out, ".%c", letter);
}

// Choosing among the lanes, where a pointer into them would not, leaves the vector in registers.
static void put_chosen_lane(Printer *printer, const IrExpr *expr) {
    const Type *vector = expr->operands[0]->type;
    PrintedHelper helper = {
        .result = expr->type, .parameters = {vector, type_scalar(TYPE_I32)}, .count = 2};
    if (emit_begin_helper(printer, &helper, "lane_of_%s", vector->name)) {
        put(printer, "return ");
        for (uint32_t lane = 0; lane + 1 < vector->count; lane++)
            text_format(printer->out, "b == %u ? a.%c : ", lane, lane_names[lane]);
        text_format(printer->out, "a.%c;", lane_names[vector->count - 1]);
        emit_end_helper(printer, &helper);
    }
    text_format(printer->out, "%s(", helper.name);
    emit_expr(printer, expr->operands[0]);
    put(printer, ", ");
    emit_as_int(printer, expr->operands[1]);
    put(printer, ")");
}

// The pointer is made from the whole vector: given `(&v.x)[k]`, a compiler takes it that only `x`
// is touched. Through a swizzle, the index picks one of the hexadecimal digits that list its lanes.
static void put_indexed_lane(Printer *printer, const IrExpr *expr, const Swizzle *swizzle) {
    const Type *lanes =
        type_pointer(printer->session, expr->type, emit_space_of(swizzle->vector), false);
    text_format(printer->out, "((%s)", emit_value_type(printer, lanes));
    const size_t start = printer->out->length;
    if (emit_address(printer, swizzle->vector) < PRECEDENCE_PREFIX)
        emit_parenthesize(printer, start);
    put(printer, ")[");
    if (swizzle->vector != expr->operands[0]) {
        put(printer, "(0x");
        for (uint32_t i = swizzle->count; i-- > 0;)
            text_put_char(printer->out, (char)('0' + swizzle->lanes[i]));
        put(printer, " >> 4 * ");
    }
    put(printer, "(int)");
    emit_bound(printer, expr->operands[1], PRECEDENCE_PREFIX);
    put(printer, swizzle->vector != expr->operands[0] ? ") & 3]" : "]");
}

Precedence emit_lane(Printer *printer, const IrExpr *expr, bool as_place) {
    const Swizzle swizzle = compose(expr->kind == IR_SWIZZLE ? expr : expr->operands[0]);
    if (expr->kind == IR_SWIZZLE)
        put_member(printer, swizzle.vector, swizzle.letters[0]);
    else if (expr->operands[1]->kind == IR_CONSTANT)
        put_member(printer, swizzle.vector,
                   swizzle.letters[expr->operands[1]->bits % swizzle.count]);
    else if (as_place || emit_space_of(swizzle.vector) != SPACE_PRIVATE)
        put_indexed_lane(printer, expr, &swizzle);
    else
        put_chosen_lane(printer, expr);
    return PRECEDENCE_POSTFIX;
}

// Only the lanes named are written, since another thread may own the rest.
void emit_swizzle_assignment(Printer *printer, const IrExpr *target, const IrExpr *value) {
    const Swizzle swizzle = compose(target);
    const Type *vector = swizzle.vector->type;
    const Space space = emit_space_of(swizzle.vector);
    PrintedHelper helper = {
        .result = type_scalar(TYPE_VOID),
        .parameters = {type_pointer(printer->session, vector, space, false), value->type},
        .count = 2};
    if (emit_begin_helper(printer, &helper, "set_%s%s_%s", swizzle.letters,
                          emit_space_key(printer, space), vector->name)) {
        for (uint32_t lane = 0; lane < swizzle.count; lane++)
            text_format(printer->out, "a->%c = b.%c; ", swizzle.letters[lane], lane_names[lane]);
        emit_end_helper(printer, &helper);
    }
    put_update(printer, helper.name, swizzle.vector, value);
}
