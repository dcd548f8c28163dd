// Brackets and dots after a value: elements, rows, slices, fields and lanes.
#include "check/checker.h"

#include <inttypes.h>
#include <string.h>

// A test that expects a fault may well make one from a buffer of constant length.
static bool is_left_to_run(Checker *checker, const IrExpr *base) {
    return checker->context->expects_fault && base->type->kind == TYPE_VIEW;
}

static const char *length_words(Checker *checker, int64_t length) {
    return length == LENGTH_UNKNOWN
               ? ""
               : session_format(checker->session, " (length %" PRId64 ")", length);
}

static IrExpr *index_operand(Checker *checker, const AstArg *arg, const IrExpr *base,
                             int64_t length) {
    IrExpr *index = check_integer(checker, check_expr(checker, arg->value), "an index");
    if (!is_constant(index) || is_left_to_run(checker, base) ||
        index->bits < (uint64_t)(length == LENGTH_UNKNOWN ? INT64_MAX : length))
        return index;
    check_error(checker, arg->span, "index %s is out of range for `%s`%s",
                exact_text(checker->session, exact_from_scalar(index->type, index->bits)),
                text_of(checker, base->span), length_words(checker, length));
    return NULL;
}

bool check_run_in_range(Checker *checker, const IrExpr *view, const IrExpr *low, const IrExpr *high,
                        Span span) {
    const int64_t length = check_static_length(checker, view, 0);
    const uint64_t limit = length == LENGTH_UNKNOWN ? INT64_MAX : (uint64_t)length;
    const uint64_t first = is_constant(low) ? low->bits : 0;
    const uint64_t last = is_constant(high) ? high->bits : limit;
    if ((first <= last && last <= limit) || is_left_to_run(checker, view))
        return true;
    check_error(checker, span, "`%s` is out of range for `%s`%s", text_of(checker, span),
                text_of(checker, view->span), length_words(checker, length));
    return false;
}

static IrExpr *slice(Checker *checker, IrExpr *base, const AstArg *arg, Span span) {
    IrExpr *low = check_integer_i64(checker, check_expr(checker, arg->value), "a slice's bound");
    IrExpr *high = check_integer_i64(checker, check_expr(checker, arg->end), "a slice's bound");
    if (base->type->kind != TYPE_VIEW && base->type->kind != TYPE_ARRAY) {
        check_error(checker, arg->span, "`%s` cannot be sliced", name_of(checker, base->type));
        return NULL;
    }
    IrExpr *view = check_any_view(checker, typed(base, base->span));
    if (!view || !low || !high || !check_run_in_range(checker, view, low, high, arg->span))
        return NULL;
    IrExpr *sliced = ir_node(checker->session, IR_SLICE, view->type, span, view, low, high);
    sliced->is_unchecked = checker->context->is_unchecked;
    return sliced;
}

static IrExpr *index_view(Checker *checker, IrExpr *view, const AstArg *args, uint32_t count,
                          Span span) {
    const Type *type = view->type;
    IrExpr *part = count == type->count
                       ? ir_new_expr(checker->session, IR_ELEMENT, type->element, span, count + 1)
                       : ir_new_expr(checker->session, IR_ROW,
                                     type_view(checker->session, type->element, type->count - count,
                                               type->space, type->read_only),
                                     span, count + 1);
    part->is_unchecked = checker->context->is_unchecked;
    part->operands[0] = view;
    bool are_known = true;
    for (uint32_t i = 0; i < count; i++) {
        part->operands[i + 1] =
            index_operand(checker, &args[i], view, check_static_length(checker, view, i));
        are_known &= part->operands[i + 1] != NULL;
    }
    return are_known ? part : NULL;
}

static IrExpr *index_value(Checker *checker, IrExpr *base, const AstArg *arg, Span span) {
    IrExpr *index = index_operand(checker, arg, base, base->type->count);
    if (!index)
        return NULL;
    IrExpr *part =
        ir_node(checker->session, IR_INDEX, base->type->element, span, base, index, NULL);
    part->is_unchecked = checker->context->is_unchecked;
    return check_fold(checker, part);
}

static void check_for_errors(Checker *checker, const AstArgList *args, uint32_t first) {
    for (uint32_t i = first; i < args->count; i++) {
        check_expr(checker, args->items[i].value);
        if (args->items[i].end)
            check_expr(checker, args->items[i].end);
    }
}

// Applies as many of the indexes from `*next` on as `base` takes at once.
static IrExpr *index_step(Checker *checker, IrExpr *base, const AstExpr *expr, uint32_t *next) {
    const AstArg *args = expr->args.items + *next;
    const uint32_t left = expr->args.count - *next;
    const TypeKind kind = base->type->kind;
    const bool is_first = (*next)++ == 0;
    if (args->end && left > 1) {
        check_error(checker, args->span,
                    "only the last index may be a range: views are contiguous");
        return NULL;
    }
    if (args->end)
        return slice(checker, base, args, expr->span);
    if (kind == TYPE_ARRAY || (kind == TYPE_VECTOR && is_first))
        return index_value(checker, base, args, expr->span);
    if (kind != TYPE_VIEW) {
        const char *subject = text_of(checker, expr->base->span);
        if (is_first)
            check_error(checker, expr->span, "`%s` is `%s`, which cannot be indexed", subject,
                        name_of(checker, base->type));
        else
            check_error(checker, args->span, "too many indexes: `%s` has rank %u", subject,
                        *next - 1);
        return NULL;
    }
    uint32_t count = 1;
    while (count < left && count < base->type->count && !args[count].end)
        count++;
    *next += count - 1;
    return index_view(checker, base, args, count, expr->span);
}

static Value index_data(Checker *checker, Value base, const AstExpr *expr) {
    IrExpr *part = check_settle(checker, base);
    if (part && !check_positional(checker, &expr->args, "[...]"))
        return poison(expr->span);
    uint32_t next = 0;
    while (part && next < expr->args.count)
        part = index_step(checker, part, expr, &next);
    check_for_errors(checker, &expr->args, next);
    return typed(part, expr->span);
}

Value check_brackets(Checker *checker, Value base, const AstExpr *expr) {
    if (expr->args.count == 0 && base.kind != VALUE_CALLABLE)
        return check_fail(checker, expr->span, "these brackets need %s",
                          base.kind == VALUE_TYPE ? "a dimension" : "an index");
    if (base.kind == VALUE_TYPE)
        return type_value(check_array_type(checker, base.type, expr), expr->span);
    if (base.kind == VALUE_CALLABLE)
        return check_apply(checker, base.callable, expr);
    return index_data(checker, base, expr);
}

static Value swizzle(Checker *checker, IrExpr *vector, AstName member, Span span) {
    static const char letters[] = "xyzw";
    const Type *type = vector->type;
    const size_t count = strlen(member.text);
    if (count > MAX_LANES || strspn(member.text, letters) != count)
        return check_fail(checker, member.span,
                          "`%s` has no `%s`; name up to 4 of its lanes with the letters `%.*s`",
                          type->name, member.text, (int)type->count, letters);
    IrExpr *lanes = ir_node(checker->session, IR_SWIZZLE,
                            with_lanes(type->element, (uint32_t)count), span, vector, NULL, NULL);
    for (size_t i = 0; i < count; i++) {
        lanes->lanes[i] = (uint8_t)(strchr(letters, member.text[i]) - letters);
        if (lanes->lanes[i] >= type->count)
            return check_fail(checker, member.span, "`%s` has no lane `%c`", type->name,
                              member.text[i]);
    }
    return typed(check_fold(checker, lanes), span);
}

static Value select_field(Checker *checker, IrExpr *whole, AstName member, Span span) {
    const Field *field = check_field(checker, whole->type, member);
    if (!field)
        return poison(span);
    IrExpr *part = ir_node(checker->session, IR_FIELD, field->type, span, whole, NULL, NULL);
    part->number = (uint32_t)(field - whole->type->fields);
    return typed(check_fold(checker, part), span);
}

Value check_member(Checker *checker, Value base, const AstExpr *expr) {
    if (base.kind == VALUE_MODULE)
        return check_module_member(checker, base, expr->member, expr->span);
    IrExpr *whole = check_settle(checker, base);
    if (!whole)
        return poison(expr->span);
    if (whole->type->kind == TYPE_VECTOR)
        return swizzle(checker, whole, expr->member, expr->span);
    if (whole->type->kind == TYPE_STRUCT)
        return select_field(checker, whole, expr->member, expr->span);
    const char *word = session_format(checker->session, " %s ", expr->member.text);
    const bool wants_length = whole->type->element && strstr(" len length size shape ", word);
    return check_fail(checker, expr->member.span, "`%s` has no field `%s`%s",
                      name_of(checker, whole->type), expr->member.text,
                      wants_length ? "; write `len(...)`" : "");
}
