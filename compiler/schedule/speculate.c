// Code versioning: where several checks are left outside loops, one test of all their indexes
// chooses a copy of the rest of the body that needs none of them.
#include "ir/clone.h"
#include "schedule/scheduler.h"

enum { FEWEST_CHECKS = 4, MOST_SPANS = 16, LARGEST_COPY = 4000 };

// The indexes into one dimension that differ only by a constant.
typedef struct {
    IrVar *view;
    uint32_t dimension;
    Form least, most;
} IndexSpan;

typedef struct {
    Builder *b;
    const Accesses *accesses;
    Map scope;
    IndexSpan spans[MOST_SPANS];
    uint32_t span_count, checks;
} Speculator;

static void add_index(Speculator *speculator, IrVar *view, uint32_t dimension, const Form *index) {
    IndexSpan *span = speculator->spans;
    for (; span < speculator->spans + speculator->span_count; span++)
        if (span->view == view && span->dimension == dimension &&
            form_is_parallel(index, &span->least))
            break;
    if (span == speculator->spans + MOST_SPANS)
        return;
    if (span == speculator->spans + speculator->span_count)
        speculator->spans[speculator->span_count++] = (IndexSpan){view, dimension, *index, *index};
    span->least.constant = wide_min(span->least.constant, index->constant);
    span->most.constant = wide_max(span->most.constant, index->constant);
    speculator->checks++;
}

// An access under a condition may be out of range whenever it is not made.
static void find_checks(IrExpr *expr, void *context) {
    Speculator *speculator = context;
    const Access *access = map_get_address(&speculator->accesses->by_element, expr);
    if (!access || !access->view)
        return;
    for (uint32_t d = 0; d + 1 < expr->operand_count; d++)
        if (index_is_unproved(expr, d + 1) &&
            expr_of_form(speculator->b, &access->indexes[d], &speculator->scope))
            add_index(speculator, access->view, d, &access->indexes[d]);
}

static void find_checks_in(IrExpr **slot, void *speculator) {
    IrExpr *expr = *slot;
    find_checks(expr, speculator);
    for (uint32_t i = 0; i < (ir_branches(expr) ? 1 : expr->operand_count); i++)
        find_checks_in(&expr->operands[i], speculator);
}

static IrExpr *all_in_range(Speculator *speculator) {
    Builder *b = speculator->b;
    IrExpr *test = NULL;
    for (uint32_t i = 0; i < speculator->span_count; i++) {
        const IndexSpan *span = &speculator->spans[i];
        IrExpr *least = expr_of_form(b, &span->least, &speculator->scope);
        IrExpr *most = expr_of_form(b, &span->most, &speculator->scope);
        test = make_and(b, test, make_scaled(b, OP_GREATER_EQUAL, least, 0));
        test = make_and(b, test,
                        make_binary(b, OP_LESS, most,
                                    make_dimension(b, make_ref(b, span->view), span->dimension)));
    }
    return test;
}

bool version_body(Scheduler *s) {
    const IrFunction *kernel = s->unit->kernel;
    IrStmt **rest = s->whole ? &s->whole->body : &s->unit->kernel->body;
    Speculator speculator = {&s->b, unit_accesses(s->unit), .scope = {0}};
    if (!kernel->may_fault || s->result.tile.masks_edges || ir_size(*rest) > LARGEST_COPY)
        return false;
    for (; *rest; rest = &(*rest)->next) {
        ir_visit_slots(*rest, find_checks_in, &speculator);
        if (speculator.checks)
            break;
        if ((*rest)->kind == IR_DECLARE)
            map_put_address(s->unit->scratch, &speculator.scope, (*rest)->var, *rest);
    }
    if (!*rest)
        return false;
    EACH_STATEMENT (stmt, (*rest)->next)
        ir_visit_slots(stmt, find_checks_in, &speculator);
    if (speculator.checks < FEWEST_CHECKS || ir_count_statements(*rest, IR_WHILE, IR_FOR))
        return false;
    s->b.span = (*rest)->span;
    Cloner cloner = {.session = s->b.session, .owner = s->b.function};
    IrStmt *choice = ir_new_stmt(s->b.session, IR_IF, s->b.span);
    choice->value = all_in_range(&speculator);
    choice->body = *rest;
    choice->otherwise = clone_chain(&cloner, *rest);
    *rest = choice;
    return true;
}
