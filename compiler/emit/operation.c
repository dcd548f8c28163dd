// Operations: what is known of each use, and the form or helper that it is printed as.
#include "emit/printer.h"

static bool range_of(const IrExpr *expr, int64_t *low, int64_t *high) {
    if (!type_is_integer(expr->type))
        return false;
    const bool is_constant = expr->kind == IR_CONSTANT;
    *low = is_constant ? (int64_t)expr->bits : expr->low;
    *high = is_constant ? (int64_t)expr->bits : expr->high;
    return is_constant || (expr->facts & FACT_RANGE);
}

static bool is_within(const IrExpr *expr, int64_t limit) {
    int64_t low = 0;
    int64_t high = 0;
    if (expr->kind == IR_SPLAT)
        expr = expr->operands[0];
    return range_of(expr, &low, &high) && low >= 0 && high <= limit;
}

// Whether a division escapes BUG_SHORT_DIVISION. LLVM multiplies in place of dividing by a constant
// of 32 bits, and the error of a float's reciprocal cannot reach 1 in a quotient of 22 bits.
static bool is_easy_division(const IrExpr *dividend, const IrExpr *divisor) {
    if (divisor->kind == IR_CONSTANT && type_is_integer(divisor->type) &&
        (divisor->type->size < 8 || (divisor->bits & (divisor->bits - 1)) == 0))
        return true;
    return is_within(dividend, (1 << 22) - 1) && is_within(divisor, INT32_MAX);
}

static unsigned second_operand_conditions(const Printer *printer, const IrExpr *expr) {
    const IrExpr *second = expr->operands[1];
    const Signature signature = operation_info(expr->operation)->signature;
    if (signature == SIGNATURE_EXCHANGE)
        return is_within(second, printer->target->warp - 1) ? WHEN_NEAR : 0;
    if (signature == SIGNATURE_SHIFT) {
        const int64_t width = 8 * (int64_t)type_lane(expr->type)->size;
        return (expr->facts & FACT_EXACT) || is_within(second, width - 1) ? WHEN_NEAR : 0;
    }
    if (!operation_has(expr->operation, TRAIT_DIVIDES))
        return 0;
    const unsigned easy = is_easy_division(expr->operands[0], second) ? WHEN_EASY : 0;
    if (!is_within(second, INT64_MAX))
        return easy;
    return easy | WHEN_POSITIVE | (is_within(expr->operands[0], INT64_MAX) ? WHEN_NATURAL : 0);
}

// Whether it is the result of float arithmetic, which no compiler takes for the bits 0 or 1.
static bool is_computed(const IrExpr *expr) {
    return expr->kind == IR_OPERATION &&
           (expr->operation <= OP_DIVIDE || expr->operation == OP_ADD_PRODUCT);
}

static Use use_of(const Printer *printer, const IrExpr *expr) {
    const OperationInfo *info = operation_info(expr->operation);
    const bool has_type = expr->operand_count > 0 && info->signature != SIGNATURE_SELECT;
    Use use = {expr->operation, 0, has_type ? expr->operands[0]->type : expr->type};
    if (type_is_float(type_lane(use.type)) && info->signature != SIGNATURE_EXCHANGE) {
        use.conditions |= expr->is_fast ? WHEN_FAST : 0;
        use.conditions |= has_type && is_computed(expr->operands[0]) ? WHEN_COMPUTED : 0;
        use.conditions |= printer->function.is_unfusable ? WHEN_UNFUSABLE : 0;
    } else if (expr->operand_count == 2) {
        use.conditions |= second_operand_conditions(printer, expr);
    }
    if (expr->facts & FACT_EXACT)
        use.conditions |= WHEN_EXACT;
    if (has_type && (info->traits & TRAIT_ATOMIC) &&
        emit_space_of(expr->operands[0]) == SPACE_SHARED)
        use.conditions |= WHEN_SHARED;
    return use;
}

static void note_needs(Printer *printer, Use use) {
    const OperationInfo *info = operation_info(use.operation);
    const bool is_atomic = info->traits & TRAIT_ATOMIC;
    if (is_atomic)
        emit_need(printer, NEED_ATOMICS);
    if (is_atomic && use.type->size == 8)
        emit_need(printer, NEED_ATOMICS64);
    if (use.operation >= OP_ATOMIC_MIN && use.operation <= OP_ATOMIC_XOR && use.type->size == 8 &&
        type_is_integer(use.type) && printer->target->has_extended_atomics64)
        emit_need(printer, NEED_EXTENDED_ATOMICS64);
    if ((use.operation == OP_DIVIDE || use.operation == OP_SQRT) && use.type->kind == TYPE_F32 &&
        !(use.conditions & WHEN_FAST) && !has_ptx(printer) && printer->target->has_exact_division)
        emit_need(printer, NEED_EXACT_DIVISION);
}

static Space place_space(Use use) {
    return use.conditions & WHEN_SHARED ? SPACE_SHARED : SPACE_DEVICE;
}

static PrintedHelper helper_signature(Printer *printer, Use use) {
    const OperationInfo *info = operation_info(use.operation);
    PrintedHelper helper = {.result = use.type,
                            .parameters = {use.type, use.type, use.type},
                            .count = info->operand_count};
    switch (info->signature) {
    case SIGNATURE_TEST: helper.result = type_scalar(TYPE_BOOL); break;
    case SIGNATURE_SELECT: helper.parameters[0] = type_scalar(TYPE_BOOL); break;
    case SIGNATURE_SHIFT:
    case SIGNATURE_EXCHANGE: helper.parameters[1] = type_scalar(TYPE_I32); break;
    case SIGNATURE_BALLOT: helper.result = type_scalar(TYPE_U64); break;
    case SIGNATURE_QUERY: helper.result = type_scalar(TYPE_I32); break;
    case SIGNATURE_ACTION:
    case SIGNATURE_LOWERED:
    case SIGNATURE_ATOMIC_STORE: helper.result = type_scalar(TYPE_VOID); break;
    default: break;
    }
    if (info->traits & TRAIT_ATOMIC)
        helper.parameters[0] = type_pointer(printer->session, use.type, place_space(use),
                                            !(info->traits & TRAIT_WRITES));
    return helper;
}

bool emit_begin_use_helper(Printer *printer, PrintedHelper *helper, Use use, const char *detail) {
    char stem[32] = {0};
    const char *id = operation_info(use.operation)->id;
    for (size_t i = 0; id[i] && i + 1 < sizeof stem; i++)
        stem[i] = (char)(id[i] >= 'A' && id[i] <= 'Z' ? id[i] - 'A' + 'a' : id[i]);
    if (operation_info(use.operation)->operand_count == 0)
        return emit_begin_helper(printer, helper, "%s", stem);
    return emit_begin_helper(printer, helper, "%s%s_%s%s%s", stem,
                             emit_condition_suffix(printer, use.conditions),
                             emit_type_key(printer, use.type), *detail ? "_by_" : "", detail);
}

// One operation rounds twice, but an f32 has so many more digits that the first cannot matter.
static void put_through_f32(Printer *printer, Use use, const PrintedHelper *helper) {
    const Type *f32 = type_scalar(TYPE_F32);
    const char *widen = emit_converter(printer, use.type, f32);
    Operand operands[MAX_OPERANDS] = {{0}};
    for (uint32_t i = 0; i < helper->count; i++)
        operands[i].text = session_format(printer->session, "%s(%c)", widen, 'a' + i);
    const bool narrows = helper->result == use.type;
    text_format(printer->out, "return %s%s", narrows ? emit_converter(printer, f32, use.type) : "",
                narrows ? "(" : "");
    emit_use(printer, (Use){use.operation, use.conditions, f32}, operands);
    put(printer, narrows ? ");" : ";");
}

static void put_helper_body(Printer *printer, Use use, const OperationForm *form,
                            const PrintedHelper *helper) {
    static const Operand parameters[] = {{.text = "a"}, {.text = "b"}, {.text = "c"}};
    if (!form && !is_half(use.type))
        report_bug(printer->session, printer->where, "%s has no form for `%s` on this target",
                   operation_info(use.operation)->id, type_name(printer->session, use.type));
    if (!form) {
        put_through_f32(printer, use, helper);
    } else if (form->kind == FORM_INTRINSIC) {
        emit_expand(printer, use, form->text);
    } else {
        put(printer, helper->result->kind == TYPE_VOID ? "" : "return ");
        emit_term(printer, use, form->term, parameters);
        put(printer, ";");
    }
}

// The name tells apart the conditions that chose the form, and the body sees only those.
static const char *define_helper(Printer *printer, Use use) {
    const FoundForm found = emit_find_form(printer, use);
    const OperationForm *form = found.form;
    if (!form && operation_info(use.operation)->signature == SIGNATURE_EXCHANGE)
        return emit_wordwise_exchange(printer, use);
    use.conditions =
        form ? found.conditions | (use.conditions & WHEN_SHARED) : use.conditions & WHEN_FAST;
    PrintedHelper helper = helper_signature(printer, use);
    if (!emit_begin_use_helper(printer, &helper, use, ""))
        return helper.name;
    if (form && form->kind == FORM_AMBI) {
        const HelperRequest request = {form->text, {use.type}, form->argument, place_space(use)};
        emit_end_ambi_helper(printer, &helper, &request, use.operation);
    } else {
        put_helper_body(printer, use, form, &helper);
        emit_end_helper(printer, &helper);
    }
    return helper.name;
}

const char *emit_use_helper(Printer *printer, Use use) {
    const uintptr_t key[] = {use.operation << 16 | use.conditions, (uintptr_t)use.type};
    const char *name = map_get(&printer->use_helpers, key, sizeof key);
    note_needs(printer, use);
    if (!name) {
        name = define_helper(printer, use);
        map_put(printer->session, &printer->use_helpers, key, sizeof key, (void *)name);
    }
    return name;
}

static void put_argument(Printer *printer, Use use, const Operand *operand, uint32_t position) {
    const IrExpr *expr = operand->expr;
    const bool is_count =
        position == 1 && operation_info(use.operation)->signature == SIGNATURE_SHIFT;
    if (!expr)
        put(printer, operand->text);
    else if (position == 0 && operation_has(use.operation, TRAIT_ATOMIC))
        emit_address(printer, expr);
    else if (is_count && expr->kind == IR_CONSTANT)
        emit_scalar(printer, type_scalar(TYPE_I32), expr->bits % (8 * use.type->size), true);
    else if (is_count)
        emit_as_int(printer, expr);
    else
        emit_loose(printer, expr);
}

Precedence emit_use(Printer *printer, Use use, const Operand *operands) {
    const OperationForm *form = emit_find_form(printer, use).form;
    if (form && form->kind == FORM_INLINE) {
        note_needs(printer, use);
        return emit_term(printer, use, form->term, operands);
    }
    put(printer, emit_use_helper(printer, use));
    put(printer, "(");
    for (uint32_t i = 0; i < operation_info(use.operation)->operand_count; i++) {
        put(printer, i > 0 ? ", " : "");
        put_argument(printer, use, &operands[i], i);
    }
    put(printer, ")");
    return PRECEDENCE_POSTFIX;
}

// Whether C's compilers may find a comparison's result from its types or its spelling alone.
static bool is_suspect_comparison(const IrExpr *expr) {
    if (operation_info(expr->operation)->signature != SIGNATURE_TEST || expr->operand_count != 2)
        return false;
    for (uint32_t i = 0; i < 2; i++) {
        const IrExpr *constant = expr->operands[i];
        const IrExpr *other = expr->operands[1 - i];
        if (constant->kind != IR_CONSTANT || !type_is_integer(constant->type))
            continue;
        if (other->kind == IR_CONVERT && other->operands[0]->type->size < 4)
            return true;
        const bool asks_negative = expr->operation == (i ? OP_LESS : OP_GREATER) ||
                                   expr->operation == (i ? OP_GREATER_EQUAL : OP_LESS_EQUAL);
        if (asks_negative && constant->bits == 0 && !type_is_signed_integer(constant->type))
            return true;
    }
    return !type_is_float(expr->operands[0]->type) && ir_same(expr->operands[0], expr->operands[1]);
}

static Precedence put_is_aligned(Printer *printer, const IrExpr *expr) {
    put(printer, "(size_t)");
    emit_bound(printer, expr->operands[0], PRECEDENCE_PREFIX);
    text_format(printer->out, " %% %u == 0", expr->number);
    return PRECEDENCE_EQUALITY;
}

// `!(a == b)` reads better as `a != b`, which is the same even for a NaN.
static Precedence put_negation(Printer *printer, const IrExpr *operand) {
    IrExpr opposite = *operand;
    opposite.operation = operand->operation == OP_EQUAL ? OP_NOT_EQUAL : OP_EQUAL;
    return emit_operation(printer, &opposite);
}

static bool is_equality(const IrExpr *expr) {
    return expr->kind == IR_OPERATION &&
           (expr->operation == OP_EQUAL || expr->operation == OP_NOT_EQUAL);
}

Precedence emit_operation(Printer *printer, const IrExpr *expr) {
    if (expr->operation == OP_NOT && is_equality(expr->operands[0]))
        return put_negation(printer, expr->operands[0]);
    if (expr->operation == OP_NOT && emit_is_byte(printer, expr->operands[0]))
        return emit_byte_test(printer, expr->operands[0], " == 0");
    if (expr->operation == OP_LOAD_BLOCK || expr->operation == OP_STORE_BLOCK)
        return emit_block_access(printer, expr);
    if (expr->operation == OP_IS_ALIGNED)
        return put_is_aligned(printer, expr);
    const Use use = use_of(printer, expr);
    const Signature signature = operation_info(expr->operation)->signature;
    if (signature == SIGNATURE_EXCHANGE && expr->number) {
        emit_call(printer, emit_lane_mover(printer, use, expr->number), expr->operands, 2);
        return PRECEDENCE_POSTFIX;
    }
    if (use.type->kind == TYPE_VECTOR && signature == SIGNATURE_ATOMIC)
        return emit_vector_sum(printer, expr);
    if (use.type->kind == TYPE_VECTOR && signature != SIGNATURE_EXCHANGE)
        return emit_vector_operation(printer, expr, use);
    if (signature == SIGNATURE_REDUCE)
        return emit_expr(printer, expr->operands[0]);
    if (is_suspect_comparison(expr))
        emit_need(printer, NEED_LENIENCE);
    Operand operands[MAX_OPERANDS] = {{0}};
    for (uint32_t i = 0; i < expr->operand_count; i++)
        operands[i].expr = expr->operands[i];
    return emit_use(printer, use, operands);
}

static bool is_operand(const FormTerm *term, uint32_t position) {
    return term->kind == TERM_OPERAND && term->position == position;
}

// `x += v` on a narrow type makes the same cast that its form spells out.
const char *emit_compound_operator(Printer *printer, const IrExpr *expr) {
    if (expr->kind != IR_OPERATION || expr->operand_count != 2 || !type_is_scalar(expr->type) ||
        expr->type->kind == TYPE_BOOL || is_half(expr->type))
        return NULL;
    const Use use = use_of(printer, expr);
    const OperationForm *form = emit_find_form(printer, use).form;
    if (!form || form->kind != FORM_INLINE)
        return NULL;
    const FormTerm *term = form->term->kind == TERM_CAST ? form->term->parts[0] : form->term;
    if (term->kind != TERM_INFIX || !is_operand(term->parts[0], 0) ||
        !is_operand(term->parts[1], 1))
        return NULL;
    note_needs(printer, use);
    return term->text;
}
