// Expressions and places.
#include "emit/printer.h"

#include <string.h>

void emit_parenthesize(Printer *printer, size_t start) {
    Text *out = printer->out;
    const size_t length = out->length - start;
    put(printer, "))");
    memmove(out->data + start + 1, out->data + start, length);
    out->data[start] = '(';
}

// Beyond what C needs, these are the places where compilers, and readers, ask for them.
bool emit_needs_parentheses(Precedence operand, Precedence beside, bool is_right) {
    const bool is_bitwise = beside >= PRECEDENCE_BIT_OR && beside <= PRECEDENCE_BIT_AND;
    const bool is_comparison = beside == PRECEDENCE_EQUALITY || beside == PRECEDENCE_ORDER;
    if (operand == beside)
        return is_right || is_comparison || beside == PRECEDENCE_SHIFT;
    if (is_bitwise || beside == PRECEDENCE_SHIFT)
        return operand < PRECEDENCE_PREFIX;
    if (is_comparison)
        return operand <= PRECEDENCE_ORDER || operand == PRECEDENCE_NOT;
    return operand < beside || (beside == PRECEDENCE_OR && operand == PRECEDENCE_AND);
}

void emit_bound(Printer *printer, const IrExpr *expr, Precedence least) {
    const size_t start = printer->out->length;
    if (emit_expr(printer, expr) < least)
        emit_parenthesize(printer, start);
}

Precedence emit_loose(Printer *printer, const IrExpr *expr) {
    if (expr->kind == IR_CONSTANT && type_is_scalar(expr->type))
        return emit_scalar(printer, expr->type, expr->bits, true);
    return emit_expr(printer, expr);
}

void emit_as_int(Printer *printer, const IrExpr *integer) {
    const bool is_int = integer->type->kind == TYPE_I32;
    put(printer, is_int ? "" : "(int)");
    emit_bound(printer, integer, is_int ? PRECEDENCE_ANY : PRECEDENCE_PREFIX);
}

void emit_call(Printer *printer, const char *name, IrExpr *const *arguments, uint32_t count) {
    put(printer, name);
    put(printer, "(");
    for (uint32_t i = 0; i < count; i++) {
        put(printer, i > 0 ? ", " : "");
        emit_loose(printer, arguments[i]);
    }
    put(printer, ")");
}

Space emit_space_of(const IrExpr *place) {
    switch (place->kind) {
    case IR_CONSTANT: return SPACE_CONSTANT;
    case IR_VARIABLE: return place->var->kind == VAR_SHARED ? SPACE_SHARED : SPACE_PRIVATE;
    case IR_DEREFERENCE: return place->operands[0]->type->space;
    case IR_FIELD:
    case IR_SWIZZLE:
    case IR_INDEX: return emit_space_of(place->operands[0]);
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
    case IR_ELEMENT:
    case IR_ROW:
    case IR_SLICE:
    case IR_STEP:
    case IR_PERMUTE:
    case IR_MERGE:
    case IR_RESHAPE:
    case IR_FLATTEN:
    case IR_DIMENSION:
    case IR_VIEW_OF:
    case IR_OFFSET:
    case IR_ADDRESS: break;
    }
    return SPACE_PRIVATE;
}

static void put_whole(Printer *printer, const IrExpr *whole) {
    const size_t start = printer->out->length;
    if (emit_place(printer, whole) < PRECEDENCE_POSTFIX)
        emit_parenthesize(printer, start);
}

// Compilers warn of a subscript of type `char`.
static void put_subscript(Printer *printer, const IrExpr *index) {
    put(printer, "[");
    if (index->type->kind == TYPE_I8)
        emit_as_int(printer, index);
    else
        emit_loose(printer, index);
    put(printer, "]");
}

static Precedence put_dereference(Printer *printer, const IrExpr *expr) {
    if (expr->operand_count == 1) {
        put(printer, "*");
        emit_bound(printer, expr->operands[0], PRECEDENCE_PREFIX);
        return PRECEDENCE_PREFIX;
    }
    emit_bound(printer, expr->operands[0], PRECEDENCE_POSTFIX);
    put_subscript(printer, expr->operands[1]);
    return PRECEDENCE_POSTFIX;
}

static Precedence put_element(Printer *printer, const IrExpr *expr) {
    const IrExpr *array = expr->operands[0];
    const IrExpr *index = expr->operands[1];
    put_whole(printer, array);
    if (emit_is_wrapped(printer, array->type))
        put(printer, ".at");
    if (index->kind == IR_CONSTANT && index->bits >= array->type->count)
        emit_need(printer, NEED_LENIENCE);
    put_subscript(printer, index);
    return PRECEDENCE_POSTFIX;
}

static Precedence put_field(Printer *printer, const IrExpr *expr) {
    const IrExpr *whole = expr->operands[0];
    if (whole->kind == IR_DEREFERENCE && whole->operand_count == 1) {
        emit_bound(printer, whole->operands[0], PRECEDENCE_POSTFIX);
        put(printer, "->");
    } else {
        put_whole(printer, whole);
        put(printer, ".");
    }
    put(printer, emit_field_name(printer, whole->type, expr->number));
    return PRECEDENCE_POSTFIX;
}

// Also takes a value that is no place, so that a part of that can be selected.
Precedence emit_place(Printer *printer, const IrExpr *place) {
    switch (place->kind) {
    case IR_CONSTANT: emit_table(printer, place); return PRECEDENCE_POSTFIX;
    case IR_VARIABLE:
        if (!local_of(printer, place->var)->name)
            report_bug(printer->session, place->span, "`%s` is not declared", place->var->name);
        put(printer, local_of(printer, place->var)->name);
        return PRECEDENCE_POSTFIX;
    case IR_DEREFERENCE: return put_dereference(printer, place);
    case IR_FIELD: return put_field(printer, place);
    case IR_SWIZZLE:
        return type_is_scalar(place->type) ? emit_lane(printer, place, true)
                                           : emit_vector(printer, place);
    case IR_INDEX:
        return place->operands[0]->type->kind == TYPE_VECTOR ? emit_lane(printer, place, true)
                                                             : put_element(printer, place);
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
    case IR_ELEMENT:
    case IR_ROW:
    case IR_SLICE:
    case IR_STEP:
    case IR_PERMUTE:
    case IR_MERGE:
    case IR_RESHAPE:
    case IR_FLATTEN:
    case IR_DIMENSION:
    case IR_VIEW_OF:
    case IR_OFFSET:
    case IR_ADDRESS: break;
    }
    return emit_expr(printer, place);
}

static Precedence put_sum(Printer *printer, const IrExpr *pointer, const IrExpr *offset) {
    emit_bound(printer, pointer, PRECEDENCE_SUM);
    put(printer, " + ");
    const size_t start = printer->out->length;
    if (emit_loose(printer, offset) <= PRECEDENCE_SUM)
        emit_parenthesize(printer, start);
    return PRECEDENCE_SUM;
}

Precedence emit_address(Printer *printer, const IrExpr *place) {
    if (place->kind == IR_DEREFERENCE && place->operand_count == 1)
        return emit_expr(printer, place->operands[0]);
    put(printer, "&");
    put_whole(printer, place);
    return PRECEDENCE_PREFIX;
}

// A pointer that is to range over several rows is made from the whole array, not from its first
// row.
static Precedence put_address(Printer *printer, const IrExpr *expr) {
    const IrExpr *place = expr->operands[0];
    const Type *wanted = expr->type->element;
    if (type_equal(place->type, wanted))
        return emit_address(printer, place);
    if (place->type->kind == TYPE_ARRAY && type_equal(place->type->element, wanted)) {
        put_whole(printer, place);
        put(printer, emit_is_wrapped(printer, place->type) ? ".at" : "");
        return PRECEDENCE_POSTFIX;
    }
    text_format(printer->out, "(%s)&", emit_value_type(printer, expr->type));
    put_whole(printer, place);
    return PRECEDENCE_PREFIX;
}

static Precedence put_stored(Printer *printer, const IrExpr *expr) {
    const bool is_lane = expr->kind != IR_VARIABLE &&
                         expr->operands[0]->type->kind == TYPE_VECTOR && type_is_scalar(expr->type);
    return is_lane ? emit_lane(printer, expr, false) : emit_place(printer, expr);
}

bool emit_is_byte(const Printer *printer, const IrExpr *expr) {
    if (expr->type->kind != TYPE_BOOL)
        return false;
    if (expr->kind == IR_VARIABLE)
        return local_of(printer, expr->var)->is_byte;
    return expr->kind == IR_DEREFERENCE || ir_is_part(expr);
}

Precedence emit_byte_test(Printer *printer, const IrExpr *byte, const char *test) {
    put_stored(printer, byte);
    put(printer, test);
    return PRECEDENCE_EQUALITY;
}

static Precedence put_read(Printer *printer, const IrExpr *expr) {
    return emit_is_byte(printer, expr) ? emit_byte_test(printer, expr, " != 0")
                                       : put_stored(printer, expr);
}

static Precedence put_logical(Printer *printer, const IrExpr *expr) {
    const Precedence precedence = expr->kind == IR_AND ? PRECEDENCE_AND : PRECEDENCE_OR;
    for (uint32_t i = 0; i < 2; i++) {
        const IrExpr *operand = expr->operands[i];
        if (i == 1)
            put(printer, precedence == PRECEDENCE_AND ? " && " : " || ");
        if (operand->kind == IR_CONSTANT)
            emit_need(printer, NEED_LENIENCE);
        const size_t start = printer->out->length;
        if (emit_needs_parentheses(emit_expr(printer, operand), precedence, false))
            emit_parenthesize(printer, start);
    }
    return precedence;
}

// BUG_BRACES_IN_CHOICE spares braces that are a function's argument.
static void put_arm(Printer *printer, const IrExpr *arm, Precedence least) {
    const IrExpr *root = ir_whole(arm);
    const bool has_braces =
        type_part_count(arm->type) > 0 &&
        (root->kind == IR_CONSTRUCT || (root->kind == IR_CONSTANT && root->constant->bytes));
    if (!has_braces || !has_bug(printer, BUG_BRACES_IN_CHOICE)) {
        emit_bound(printer, arm, least);
        return;
    }
    PrintedHelper helper = {.result = arm->type, .parameters = {arm->type}, .count = 1};
    if (emit_begin_helper(printer, &helper, "copy_%s", emit_type_key(printer, arm->type))) {
        put(printer, "return a;");
        emit_end_helper(printer, &helper);
    }
    text_format(printer->out, "%s(", helper.name);
    emit_expr(printer, arm);
    put(printer, ")");
}

// C promotes narrow arms to `int`.
static Precedence put_choice(Printer *printer, const IrExpr *expr) {
    const bool is_promoted = is_narrow(expr->type) || is_small_float(expr->type);
    if (is_promoted)
        text_format(printer->out, "(%s)(", emit_value_type(printer, expr->type));
    const size_t start = printer->out->length;
    const Precedence test = emit_expr(printer, expr->operands[0]);
    if (test <= PRECEDENCE_CHOICE || (test >= PRECEDENCE_BIT_OR && test <= PRECEDENCE_BIT_AND))
        emit_parenthesize(printer, start);
    put(printer, " ? ");
    put_arm(printer, expr->operands[1], PRECEDENCE_OR);
    put(printer, " : ");
    put_arm(printer, expr->operands[2], PRECEDENCE_ANY);
    put(printer, is_promoted ? ")" : "");
    return is_promoted ? PRECEDENCE_PREFIX : PRECEDENCE_CHOICE;
}

static Precedence put_construction(Printer *printer, const IrExpr *expr) {
    if (expr->operand_count != expr->type->count)
        return emit_vector(printer, expr);
    emit_literal_type(printer, expr->type);
    emit_initializer(printer, expr->type, expr);
    return PRECEDENCE_POSTFIX;
}

static Precedence put_function_call(Printer *printer, const IrExpr *expr) {
    const char *name = map_get_address(&printer->function_names, expr->callee);
    if (!name)
        report_bug(printer->session, expr->span, "`%s` was not lowered", expr->callee->name);
    emit_call(printer, name, expr->operands, expr->operand_count);
    return PRECEDENCE_POSTFIX;
}

Precedence emit_expr(Printer *printer, const IrExpr *expr) {
    switch (expr->kind) {
    case IR_CONSTANT: return emit_constant(printer, expr);
    case IR_VARIABLE:
    case IR_FIELD:
    case IR_SWIZZLE:
    case IR_INDEX:
    case IR_DEREFERENCE: return put_read(printer, expr);
    case IR_OPERATION: return emit_operation(printer, expr);
    case IR_CONVERT: return emit_convert(printer, expr);
    case IR_BITCAST: return emit_bitcast(printer, expr);
    case IR_AND:
    case IR_OR: return put_logical(printer, expr);
    case IR_CHOOSE: return put_choice(printer, expr);
    case IR_SPLAT: return emit_vector(printer, expr);
    case IR_CONSTRUCT: return put_construction(printer, expr);
    case IR_CALL: return put_function_call(printer, expr);
    case IR_OFFSET: return put_sum(printer, expr->operands[0], expr->operands[1]);
    case IR_ADDRESS: return put_address(printer, expr);
    case IR_TARGET:
    case IR_ELEMENT:
    case IR_ROW:
    case IR_SLICE:
    case IR_STEP:
    case IR_PERMUTE:
    case IR_MERGE:
    case IR_RESHAPE:
    case IR_FLATTEN:
    case IR_DIMENSION:
    case IR_VIEW_OF: break;
    }
    report_bug(printer->session, expr->span, "this expression was not lowered");
}
