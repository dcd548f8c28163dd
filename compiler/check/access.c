// Brackets and dots after a value: elements, rows, slices, fields and lanes.
#include "check/checker.h"
#include "ir/layout.h"
#include "syntax/parse.h"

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

bool check_run_in_range(Checker *checker, const IrExpr *view, uint32_t dimension, const IrExpr *low,
                        const IrExpr *high, Span span) {
    const int64_t length = check_static_length(checker, view, dimension);
    const uint64_t limit = length == LENGTH_UNKNOWN ? INT64_MAX : (uint64_t)length;
    const uint64_t first = is_constant(low) ? low->bits : 0;
    const uint64_t last = is_constant(high) ? high->bits : limit;
    if ((first <= last && last <= limit) || is_left_to_run(checker, view))
        return true;
    check_error(checker, span, "`%s` is out of range for `%s`%s", text_of(checker, span),
                text_of(checker, view->span), length_words(checker, length));
    return false;
}

static IrExpr *range_part(Checker *checker, const AstExpr *part, const char *role) {
    return part ? check_integer_i64(checker, check_expr(checker, part), role) : NULL;
}

static IrExpr *cut(Checker *checker, IrExprKind kind, IrExpr *view, uint32_t dimension,
                   IrExpr *first, IrExpr *second) {
    IrExpr *part = ir_node(checker->session, kind, view->type, view->span, view, first, second);
    part->number = dimension;
    part->is_unchecked = checker->context->is_unchecked;
    return part;
}

// So that `a[.., 0..n]` is known to be as contiguous as `a` is.
static bool is_whole_dimension(Checker *checker, const IrExpr *view, uint32_t dimension,
                               const IrExpr *low, const IrExpr *high) {
    if (!is_constant(low) || low->bits)
        return false;
    if (!high || (dimension && is_constant(high) &&
                  (int64_t)high->bits == check_static_length(checker, view, dimension) &&
                  (int64_t)high->bits >= 0))
        return true;
    const IrVar *root = view->kind == IR_VARIABLE ? view->var : NULL;
    return dimension && root && root->kind == VAR_PARAMETER && root->dims[dimension] &&
           ir_same(root->dims[dimension], high);
}

// The parser takes the `step` of `x[1.. step (a + b)]` and of `x[.. step -1]` for a name.
static bool refuses_step_as_end(Checker *checker, const AstArg *arg) {
    if (!arg->end || arg->step)
        return false;
    const char *text = text_of(checker, arg->end->span);
    const size_t length = strlen("step");
    if (strncmp(text, "step", length) != 0 || !strspn(text + length, " (") ||
        check_is_declared(checker, "step"))
        return false;
    check_error(checker, arg->end->span,
                "unknown name `step`, which is read as the slice's end here; for a step, write an "
                "end before it, as in `1..n step (a + b)`");
    return true;
}

static IrExpr *slice(Checker *checker, IrExpr *base, uint32_t dimension, const AstArg *arg) {
    IrExpr *low = range_part(checker, arg->value, "a slice's bound");
    if (refuses_step_as_end(checker, arg))
        return NULL;
    IrExpr *high = range_part(checker, arg->end, "a slice's bound");
    IrExpr *step = range_part(checker, arg->step, "a slice's step");
    if (base->type->kind != TYPE_VIEW && base->type->kind != TYPE_ARRAY) {
        check_error(checker, arg->span, "`%s` cannot be sliced", name_of(checker, base->type));
        return NULL;
    }
    if (is_constant(step) && (int64_t)step->bits <= 0) {
        check_error(checker, step->span, "a slice's step must be positive");
        return NULL;
    }
    IrExpr *view = check_any_view(checker, typed(base, base->span));
    if (!view || !low || (arg->end && !high) || (arg->step && !step) ||
        !check_run_in_range(checker, view, dimension, low, high, arg->span))
        return NULL;
    if (!is_whole_dimension(checker, view, dimension, low, high))
        view = cut(checker, IR_SLICE, view, dimension, low, high);
    if (step && !(is_constant(step) && step->bits == 1))
        view = cut(checker, IR_STEP, view, dimension, step, NULL);
    return view;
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
        const AstExpr *parts[] = {args->items[i].value, args->items[i].end, args->items[i].step};
        for (size_t k = 0; k < COUNT_OF(parts); k++)
            if (parts[k])
                check_expr(checker, parts[k]);
    }
}

// How far the subscripts in one pair of brackets have been applied.
typedef struct {
    const AstExpr *expr;
    uint32_t next;
    uint32_t kept; // dimensions, by ranges
} Subscripts;

static IrExpr *refuse_subscript(Checker *checker, const IrExpr *base, const Subscripts *at) {
    const char *subject = text_of(checker, at->expr->base->span);
    if (at->next == 1)
        check_error(checker, at->expr->span, "`%s` is `%s`, which cannot be indexed", subject,
                    name_of(checker, base->type));
    else
        check_error(checker, at->expr->args.items[at->next - 1].span,
                    "too many indexes: `%s` has rank %u", subject, at->next - 1);
    return NULL;
}

// An index that follows a range takes a row of the view that has its dimension first.
static IrExpr *bring_forward(Checker *checker, IrExpr *view, uint32_t first, uint32_t count) {
    uint8_t order[MAX_RANK];
    for (uint32_t d = 0; d < view->type->count; d++)
        order[d] = (uint8_t)(d < count ? first + d : d < first + count ? d - count : d);
    return make_permuted(checker->session, view, order, view->span);
}

// Applies as many of the subscripts as `base` takes at once.
static IrExpr *index_step(Checker *checker, IrExpr *base, Subscripts *at) {
    const AstArg *args = at->expr->args.items + at->next;
    const uint32_t left = at->expr->args.count - at->next++;
    const TypeKind kind = base->type->kind;
    if (at->kept && at->kept == base->type->count)
        return refuse_subscript(checker, base, at);
    if (args->is_range)
        return slice(checker, base, at->kept++, args);
    if (kind == TYPE_ARRAY || (kind == TYPE_VECTOR && at->next == 1))
        return index_value(checker, base, args, at->expr->span);
    if (kind != TYPE_VIEW)
        return refuse_subscript(checker, base, at);
    uint32_t count = 1;
    while (count < left && at->kept + count < base->type->count && !args[count].is_range)
        count++;
    at->next += count - 1;
    return index_view(checker, bring_forward(checker, base, at->kept, count), args, count,
                      at->expr->span);
}

static Value index_data(Checker *checker, Value base, const AstExpr *expr) {
    IrExpr *part = check_settle(checker, base);
    if (part && !check_positional(checker, &expr->args, "[...]"))
        return poison(expr->span);
    for (uint32_t i = 0; i < expr->args.count; i++)
        part = check_no_leading_axes(checker, &expr->args.items[i]) ? part : NULL;
    Subscripts at = {.expr = expr};
    while (part && at.next < expr->args.count)
        part = index_step(checker, part, &at);
    check_for_errors(checker, &expr->args, at.next);
    if (part && at.kept)
        part->span = expr->span;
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

static bool asks_for_length(Checker *checker, const Type *type, AstName member) {
    return (type->kind == TYPE_ARRAY || type->kind == TYPE_VIEW) &&
           strstr(" len length size shape ", session_format(checker->session, " %s ", member.text));
}

static bool is_called(Span span) {
    return lexer_scan(span.source->text, span.end).kind == TOKEN_OPEN_PAREN;
}

static Value refuse_method(Checker *checker, Value base, const AstExpr *expr) {
    const char *name = expr->member.text;
    if (!check_is_declared(checker, name) || check_find_local(checker, name))
        return check_fail(checker, expr->member.span, "Ambi has no methods, and no function `%s`",
                          name);
    const Token open = lexer_scan(expr->span.source->text, expr->span.end);
    const bool is_alone = lexer_scan(expr->span.source->text, open.end).kind == TOKEN_CLOSE_PAREN;
    return check_fail(checker, expr->member.span, "Ambi has no methods: write `%s(%s%s)`", name,
                      text_of(checker, base.span), is_alone ? "" : ", ...");
}

Value check_member(Checker *checker, Value base, const AstExpr *expr) {
    if (base.kind == VALUE_MODULE)
        return check_module_member(checker, base, expr->member, expr->span);
    IrExpr *whole = check_settle(checker, base);
    if (!whole)
        return poison(expr->span);
    if (is_called(expr->span) && !asks_for_length(checker, whole->type, expr->member))
        return refuse_method(checker, base, expr);
    if (whole->type->kind == TYPE_VECTOR)
        return swizzle(checker, whole, expr->member, expr->span);
    if (whole->type->kind == TYPE_STRUCT)
        return select_field(checker, whole, expr->member, expr->span);
    return check_fail(checker, expr->member.span, "`%s` has no field `%s`%s",
                      name_of(checker, whole->type), expr->member.text,
                      asks_for_length(checker, whole->type, expr->member) ? "; write `len(...)`"
                                                                          : "");
}
