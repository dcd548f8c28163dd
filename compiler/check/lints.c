// Warnings for what is legal but seldom meant, above all by those who come from C or CUDA.
#include "analysis/effects.h"
#include "check/checker.h"

#include <string.h>

void check_warn(Checker *checker, Span span, const char *format, ...) {
    if (checker->has_target || span.source->is_library)
        return;
    Text message = {.session = checker->session};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&message, format, arguments);
    va_end(arguments);
    report_warning(checker->session, span, "%s", text_string(&message));
}

void check_warn_c_order(Checker *checker, const AstExpr *type, const Type *element) {
    const AstExpr *inner = type->base;
    if (!element || element->kind != TYPE_ARRAY || inner->kind != AST_INDEX || inner->parentheses ||
        inner->args.count != 1 || type->args.count != 1)
        return;
    const char *first = text_of(checker, inner->args.items[0].span);
    const char *second = text_of(checker, type->args.items[0].span);
    const char *base = text_of(checker, inner->base->span);
    if (strcmp(first, second) != 0)
        check_warn(checker, type->span,
                   "the first index of `%s` runs to `%s`, unlike in C; write `%s[%s, %s]` for C's "
                   "order, or `(%s)[%s]` if that is meant",
                   text_of(checker, type->span), second, base, first, second,
                   text_of(checker, inner->span), second);
}

static void find_size(IrExpr *expr, void *found) {
    *(bool *)found |=
        expr->kind == IR_DIMENSION || (expr->kind == IR_VARIABLE && expr->var->kind == VAR_SIZE);
}

void check_warn_serial(Checker *checker, const AstLoop *loop, IrExpr *start, IrExpr *end) {
    const IrFunction *kernel = current_function(checker);
    if (kernel->kind != FUNCTION_MAP_KERNEL || kernel->axes.count || checker->context->loop ||
        !start || !end)
        return;
    bool uses_size = false;
    const IrWalk walk = {.expr = find_size, .context = &uses_size};
    ir_walk_expr(start, &walk);
    ir_walk_expr(end, &walk);
    if (uses_size)
        check_warn(
            checker, loop->axis.index.span,
            "`%s` has no indexes, so one thread runs all of this loop; for a thread to each index, "
            "put the `for` before the kernel's `{`, or if one is meant, put `for _ in 1` there",
            kernel->name);
}

void check_warn_zero_quotient(Checker *checker, Value value) {
    if (!value.is_inexact || !exact_is_zero(value.integer))
        return;
    // With a name in it, as in `WARP / 64`, it need not always be 0.
    const char *text = text_of(checker, value.span);
    if (!text[strspn(text, "0123456789_+-*/() ")])
        check_warn(checker, value.span,
                   "`%s` divides integers, so it is 0; for a fraction, give one of them a point, "
                   "as in `1.0 / 2`",
                   text);
}

void check_warn_dropped(Checker *checker, const AstExpr *call, const IrExpr *result) {
    // A declared function may be called for its assertions alone.
    const bool is_declared = result->kind == IR_CALL && !result->callee->is_made;
    if (!is_declared && !(effects_of_node(result) & (EFFECT_ATOMIC | EFFECT_MEETS_GROUP)))
        check_warn(checker, call->span,
                   "the result of `%s` is unused, and it changes none of its arguments",
                   text_of(checker, call->base->span));
}
