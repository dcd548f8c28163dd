// `for`, `const for`, `while`, and the jumps out of them.
#include "check/checker.h"

enum { MAX_UNROLLED = 100000 };

// `type` is NULL if the range is not known. A constant step is a magnitude.
typedef struct {
    const Type *type;
    IrExpr *start, *end, *step;
    bool counts_down;
} Range;

static Value check_bound(Checker *checker, const AstLoop *loop, const AstExpr *expr, Value absent) {
    if (!expr)
        return absent;
    const Value value = loop->is_const
                            ? check_constant(checker, expr, NULL, "the range of `const for`")
                            : check_expr(checker, expr);
    const bool is_integer = value.kind == VALUE_TYPED
                                ? type_is_integer(value.expr->type)
                                : is_untyped(value) && !check_needs_float(value);
    if (is_integer && check_lanes(value) == 1)
        return value;
    return check_mismatch(checker, value,
                          is_view(value) ? "an integer, such as `len(...)`" : "an integer");
}

static IrExpr *check_step(Checker *checker, Value step, Range *range) {
    Exact exact;
    if (step.kind == VALUE_DEFERRED)
        step = typed(check_coerce(checker, step, range->type), step.span);
    if (!check_is_exact(step, &exact))
        return check_coerce(checker, step, range->type);
    if (exact_is_zero(exact)) {
        check_error(checker, step.span, "a step cannot be zero");
        return NULL;
    }
    range->counts_down = exact_is_negative(exact);
    return check_coerce(
        checker, untyped_integer(range->counts_down ? exact_negate(exact) : exact, step.span),
        range->type);
}

static Range check_range(Checker *checker, const AstLoop *loop) {
    const Span span = loop->axis.end->span;
    Value bounds[3];
    bounds[0] = check_bound(checker, loop, loop->axis.start, untyped_count(0, span));
    bounds[1] = check_bound(checker, loop, loop->axis.end, poison(span));
    bounds[2] = check_bound(checker, loop, loop->step, untyped_count(1, span));
    const Span whole = {span.source, bounds[0].span.start, bounds[2].span.end};
    Range range = {.type = check_common_type(checker, bounds, COUNT_OF(bounds), "for", whole)};
    if (!range.type)
        return range;
    range.start = check_coerce(checker, bounds[0], range.type);
    range.end = check_coerce(checker, bounds[1], range.type);
    range.step = check_step(checker, bounds[2], &range);
    return range;
}

static bool check_loop_body(Checker *checker, const AstBlock *body, EnclosingLoop *loop,
                            IrStmt **chain) {
    EnclosingLoop *outer = checker->context->loop;
    checker->context->loop = loop;
    const bool reaches_end = check_block(checker, body, chain);
    checker->context->loop = outer;
    return reaches_end;
}

static bool check_copy(Checker *checker, const AstLoop *loop, IrExpr *index, IrChain *out) {
    check_spend(checker, loop->body->span.end - loop->axis.index.span.start, loop->axis.end->span);
    const uint32_t outer = check_open_scope(checker);
    check_bind_value(checker, loop->axis.index, NULL, typed(index, loop->axis.index.span));
    IrStmt *chain = NULL;
    const bool reaches_end =
        check_loop_body(checker, loop->body, &(EnclosingLoop){.is_unrolled = true}, &chain);
    check_append_scope(checker, out, chain, loop->body->span);
    check_close_scope(checker, outer);
    return reaches_end;
}

static uint64_t trip_count(const Range *range) {
    const Bits low = range->counts_down ? range->end->bits : range->start->bits;
    const Bits high = range->counts_down ? range->start->bits : range->end->bits;
    const bool is_empty =
        type_is_signed_integer(range->type) ? (int64_t)high <= (int64_t)low : high <= low;
    return is_empty ? 0 : (high - low - 1) / range->step->bits + 1;
}

static bool unroll(Checker *checker, const AstLoop *loop, const Range *range, IrChain *out) {
    if (!range->start || !range->end || !range->step)
        return check_copy(checker, loop, NULL, out);
    const uint64_t count = trip_count(range);
    if (count > MAX_UNROLLED - checker->context->unrolled_count) {
        check_error(checker, loop->axis.end->span,
                    "`const for` is past the limit of %d copies in one function", MAX_UNROLLED);
        return true;
    }
    checker->context->unrolled_count += (uint32_t)count;
    if (count == 0)
        check_skip_block(checker, loop->body);
    const uint32_t errors_before = checker->session->diagnostics.error_count;
    const Bits step = range->counts_down ? -range->step->bits : range->step->bits;
    bool reaches_end = true;
    for (uint64_t i = 0; i < count && checker->session->diagnostics.error_count == errors_before;
         i++) {
        const Bits index = range->start->bits + i * step;
        reaches_end &=
            check_copy(checker, loop,
                       ir_scalar(checker->session, range->type, index, loop->axis.index.span), out);
    }
    return reaches_end;
}

bool check_for(Checker *checker, const AstStmt *stmt, IrChain *out) {
    const AstLoop *loop = stmt->loop;
    const int32_t unroll_count = check_unroll(checker, loop);
    const Range range = check_range(checker, loop);
    if (loop->is_const)
        return unroll(checker, loop, &range, out);
    check_warn_serial(checker, loop, range.start, range.end);
    IrStmt *counted = check_new_stmt(checker, IR_FOR, stmt->span, range.start);
    counted->end = range.end;
    counted->step = range.step;
    counted->counts_down = range.counts_down;
    counted->has_signed_step =
        range.step && !is_constant(range.step) && type_is_signed_integer(range.type);
    counted->unroll = unroll_count;
    const uint32_t outer = check_open_scope(checker);
    counted->var = check_bind_variable(checker, loop->axis.index, NULL, VAR_INDEX, range.type);
    check_loop_body(checker, loop->body, &(EnclosingLoop){0}, &counted->body);
    check_close_scope(checker, outer);
    ir_append(out, counted);
    return true;
}

bool check_while(Checker *checker, const AstStmt *stmt, IrChain *out) {
    IrExpr *condition = check_condition(checker, check_expr(checker, stmt->repeat.condition));
    IrStmt *repeat = check_new_stmt(checker, IR_WHILE, stmt->span, condition);
    EnclosingLoop loop = {0};
    check_loop_body(checker, stmt->repeat.body, &loop, &repeat->body);
    ir_append(out, repeat);
    const bool may_be_endless = !condition || (is_constant(condition) && condition->bits);
    return loop.has_break || !may_be_endless;
}

void check_jump(Checker *checker, const AstStmt *stmt, IrChain *out) {
    const bool is_break = stmt->kind == AST_BREAK;
    const char *keyword = is_break ? "break" : "continue";
    if (!checker->context->loop)
        check_error(
            checker, stmt->span, "`%s` is outside a loop%s", keyword,
            is_inside(checker, FUNCTION_MAP_KERNEL) ? "; `return` ends one index of a kernel" : "");
    else if (checker->context->loop->is_unrolled)
        check_error(checker, stmt->span, "`%s` cannot leave a `const for`; use `@unroll for`",
                    keyword);
    else
        checker->context->loop->has_break |= is_break;
    ir_append(out, check_new_stmt(checker, is_break ? IR_BREAK : IR_CONTINUE, stmt->span, NULL));
}
