// Versioning: one test of several indexes chooses a copy of some code that needs none of their
// checks. That code is an innermost loop, which is tested at its ends, or the rest of a kernel.
#include "ir/clone.h"
#include "schedule/scheduler.h"

enum { MOST_SPANS = 24, FEWEST_CHECKS = 4, LARGEST_LOOP = 400, LARGEST_REST = 6000 };

// The indexes into one dimension that differ only by a constant, from `least` to `most`.
typedef struct {
    IrExpr *view, *base;
    uint32_t dimension;
    bool is_as_written; // since it has no form of variables
    int64_t least, most;
} IndexSpan;

typedef struct {
    Builder *b;
    const Accesses *accesses;
    const Map *scope;
    const IrVar *index; // of the loop, or NULL
    IndexSpan spans[MOST_SPANS];
    uint32_t span_count, checks;
} Versioner;

// Whether the expression's extremes lie at the ends of the index's range.
static bool is_monotonic(const IrExpr *expr, const IrVar *index, bool is_linear) {
    if (expr->kind == IR_VARIABLE)
        return is_linear || expr->var != index;
    is_linear &= expr->kind == IR_CONVERT || ir_is_operation(expr, OP_ADD) ||
                 ir_is_operation(expr, OP_SUBTRACT) || ir_is_operation(expr, OP_MULTIPLY);
    for (uint32_t i = 0; i < expr->operand_count; i++)
        if (!is_monotonic(expr->operands[i], index, is_linear))
            return false;
    return true;
}

static bool all_in_scope(const Versioner *versioner, const IrExpr *expr) {
    for (uint32_t i = 0; i < expr->operand_count; i++)
        if (!all_in_scope(versioner, expr->operands[i]))
            return false;
    return expr->kind != IR_VARIABLE ||
           is_in_scope(versioner->b->function, expr->var, versioner->scope);
}

static void add_span(Versioner *versioner, IndexSpan added) {
    IndexSpan *span = versioner->spans, *end = span + versioner->span_count;
    while (span < end && !(span->dimension == added.dimension && ir_same(span->base, added.base) &&
                           ir_same(span->view, added.view)))
        span++;
    if (span == versioner->spans + MOST_SPANS || !is_monotonic(added.base, versioner->index, true))
        return;
    if (span == end)
        versioner->spans[versioner->span_count++] = added;
    span->least = (int64_t)wide_min(span->least, added.least);
    span->most = (int64_t)wide_max(span->most, added.most);
    versioner->checks++;
}

static void add_index(Versioner *versioner, IrExpr *access, uint32_t dimension, uint32_t extent) {
    Builder *b = versioner->b;
    Form form = access_indexes(versioner->accesses, access)[dimension];
    const IrExpr *written = access->operands[dimension + 1];
    const Wide offset = form.constant;
    form.constant = 0;
    IndexSpan span = {access->operands[0], expr_of_form(b, &form, versioner->scope), dimension,
                      .most = extent - 1};
    if (span.base && offset >= -MAX_DIMENSION && offset <= MAX_DIMENSION) {
        span.least += (int64_t)offset;
        span.most += (int64_t)offset;
        add_span(versioner, span);
    } else if (expr_is_invariant(written) && all_in_scope(versioner, written)) {
        span.base = make_cast(b, I64_TYPE, make_copy(b, written));
        span.is_as_written = true;
        add_span(versioner, span);
    }
}

static void find_checks(IrExpr *expr, void *context) {
    Versioner *versioner = context;
    if (!node_is_unproved(expr) || !access_indexes(versioner->accesses, expr))
        return;
    if (!viewed_variable(expr->operands[0]) || !all_in_scope(versioner, expr->operands[0]))
        return;
    if (expr->kind == IR_OPERATION)
        add_index(versioner, expr, 0,
                  (expr->operation == OP_LOAD ? expr : expr->operands[2])->type->count);
    for (uint32_t d = 0; expr->kind == IR_ELEMENT && d + 1 < expr->operand_count; d++)
        if (index_is_unproved(expr, d + 1))
            add_index(versioner, expr, d, 1);
}

// Adds to `test` that each span is within its view, where the loop's index is `at`. Those that
// are as written come last, when the test of `i` has shown that `i + 1` does not wrap.
static IrExpr *all_inside(const Versioner *versioner, IrExpr *test, IrExpr *at) {
    Builder *b = versioner->b;
    Cloner cloner = {.session = b->session, .owner = b->function};
    if (at)
        clone_replace(&cloner, versioner->index, at);
    const uint32_t count = versioner->span_count;
    for (uint32_t i = 0; i < 2 * count; i++) {
        const IndexSpan *span = &versioner->spans[i < count ? i : i - count];
        if (span->is_as_written != (i >= count))
            continue;
        IrExpr *length = make_dimension(b, make_copy(b, span->view), span->dimension);
        test = make_and(
            b, test,
            make_scaled(b, OP_GREATER_EQUAL, clone_expr(&cloner, span->base), -span->least));
        test = make_and(b, test,
                        make_binary(b, OP_LESS, clone_expr(&cloner, span->base),
                                    make_plus(b, length, -span->most)));
    }
    return test;
}

static void add_versions(Builder *b, IrExpr *test, IrStmt *chain) {
    Cloner cloner = {.session = b->session, .owner = b->function};
    add_if(b, test, chain, clone_chain(&cloner, chain));
}

static bool version_loop(Versioner *versioner, IrStmt *loop) {
    Builder *b = versioner->b;
    if (loop->kind != IR_FOR || loop->step->kind != IR_CONSTANT ||
        ir_count_statements(loop->body, IR_WHILE, IR_FOR) || ir_size(loop->body) >= LARGEST_LOOP ||
        (effects_of_chain(loop->body) & (EFFECT_IN_GROUP | EFFECT_PRINTS)))
        return false;
    b->span = loop->span;
    ir_walk(loop->body, &(IrWalk){.expr = find_checks, .context = versioner});
    if (!versioner->checks)
        return false;
    const char *name = loop->var->name;
    loop->value = make_frozen(b, session_format(b->session, "%s_start", name), loop->value);
    loop->end = make_frozen(b, session_format(b->session, "%s_end", name), loop->end);
    IrExpr *test = make_binary(b, loop->counts_down ? OP_GREATER : OP_LESS,
                               make_copy(b, loop->value), make_copy(b, loop->end));
    test = all_inside(versioner, test, loop->value);
    test = all_inside(versioner, test,
                      make_plus(b, make_copy(b, loop->end), loop->counts_down ? 1 : -1));
    add_versions(b, test, loop);
    return true;
}

// An index is known to stay below its end only where the step is known to be positive.
static bool version_by_direction(Builder *b, IrStmt *loop) {
    if (!loop->has_signed_step || (loop->facts & FACT_ASCENDS) || !chain_may_fault(loop->body) ||
        ir_size(loop->body) >= LARGEST_LOOP ||
        (effects_of_chain(loop->body) & (EFFECT_MEETS_GROUP | EFFECT_MEETS_WARP | EFFECT_PRINTS)))
        return false;
    const Span span = loop->step->span;
    b->span = loop->span;
    loop->value = make_frozen(b, "start", loop->value);
    loop->end = make_frozen(b, "end", loop->end);
    loop->step = make_frozen(b, "step", loop->step);
    loop->step->span = span;
    add_versions(
        b, make_binary(b, OP_GREATER, make_copy(b, loop->step), make_zero(b, loop->var->type)),
        loop);
    return true;
}

// Only `wanted` and the chains within it are changed, unless it is NULL.
static bool version_loops_in(Scheduler *s, Builder *b, Map *scope, IrStmt **chain,
                             IrStmt *const *wanted) {
    const IrChain outer = begin_chain(b);
    bool changed = false;
    wanted = wanted == chain ? NULL : wanted;
    for (IrStmt *rest = *chain, *stmt; (stmt = ir_take_first(&rest));) {
        Versioner versioner = {b, s->unit->accesses, scope, stmt->var, .checks = 0};
        set_in_scope(s, scope, stmt->var, true);
        if (!wanted && version_loop(&versioner, stmt)) {
            changed = true;
        } else {
            changed |= version_loops_in(s, b, scope, &stmt->body, wanted);
            changed |= version_loops_in(s, b, scope, &stmt->otherwise, wanted);
            if (!wanted && version_by_direction(b, stmt))
                changed = true;
            else
                ir_append(&b->out, stmt);
        }
        if (ir_is_loop(stmt))
            set_in_scope(s, scope, stmt->var, false);
    }
    *chain = end_chain(b, outer);
    EACH_STATEMENT (stmt, *chain)
        set_in_scope(s, scope, stmt->var, false);
    return changed;
}

bool version_loops(Scheduler *s) {
    bool changed = false;
    for (uint32_t i = 0; i < s->unit->functions.count; i++) {
        IrFunction *function = s->unit->functions.items[i];
        if (!ir_count_statements(function->body, IR_FOR, IR_FOR))
            continue;
        unit_analyse(s->unit);
        if (!function->may_fault)
            continue;
        unit_accesses(s->unit);
        Builder b = builder_for(s->unit, function);
        Map scope = {0};
        // The loops over the indexes of a tile at an edge are not worth a copy.
        const bool is_tiled = function == s->unit->kernel && s->whole;
        changed |=
            version_loops_in(s, &b, &scope, &function->body, is_tiled ? &s->whole->body : NULL);
    }
    return changed;
}

// An access under a condition may be out of range whenever it is not made.
static void find_certain_checks(IrExpr **slot, void *versioner) {
    IrExpr *expr = *slot;
    find_checks(expr, versioner);
    for (uint32_t i = 0; i < (ir_branches(expr) ? 1 : expr->operand_count); i++)
        find_certain_checks(&expr->operands[i], versioner);
}

// A tile that has done nothing yet can start again, and take its indexes in turn as at an edge.
// That needs no copy, and far fewer registers.
static void add_version_of_tile(Scheduler *s, IrExpr *test, IrStmt *chain) {
    IrChain proved = {0};
    ir_append(&proved, chain);
    ir_append(&proved, ir_new_stmt(s->b.session, IR_RETURN, s->b.span));
    add_if(&s->b, test, proved.first, NULL);
    s->whole->next = s->whole->otherwise;
    s->whole->otherwise = NULL;
}

// The copy begins at the first statement that has such a check.
bool version_body(Scheduler *s) {
    IrFunction *kernel = s->unit->kernel;
    IrStmt **rest = s->whole ? &s->whole->body : &kernel->body;
    Map scope = {0};
    Versioner versioner = {&s->b, unit_accesses(s->unit), &scope, .checks = 0};
    if (!kernel->may_fault || s->result.tile.masks_edges || ir_size(*rest) > LARGEST_REST)
        return false;
    for (; *rest; rest = &(*rest)->next) {
        ir_visit_slots(*rest, find_certain_checks, &versioner);
        if (versioner.checks)
            break;
        set_in_scope(s, &scope, (*rest)->var, (*rest)->kind == IR_DECLARE);
    }
    EACH_STATEMENT (stmt, *rest ? (*rest)->next : NULL)
        ir_visit_slots(stmt, find_certain_checks, &versioner);
    if (versioner.checks < FEWEST_CHECKS || ir_count_statements(*rest, IR_WHILE, IR_FOR))
        return false;
    s->b.span = (*rest)->span;
    IrStmt *chain = *rest;
    *rest = NULL;
    if (s->whole && !chain_may_fault(s->whole->body) &&
        !(effects_of_chain(s->whole->body) & EFFECTS_ORDERED))
        add_version_of_tile(s, all_inside(&versioner, NULL, NULL), chain);
    else
        add_versions(&s->b, all_inside(&versioner, NULL, NULL), chain);
    *rest = end_chain(&s->b, (IrChain){0});
    return true;
}
