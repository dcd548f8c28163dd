// Where each index `i` has a loop over all `j` that reads `x[j]`, as in an n-body sum, every index
// adds to every `d_x[j]`. So for those terms the two trade places: index `j` loops over all `i`.
// Each pair is then computed twice, but no indexes meet.
#include "differentiate/differentiator.h"
#include "ir/clone.h"

static bool is_loop_element(Differentiator *d, const IrStmt *stmt, const IrVar *index) {
    const IrExpr *element = is_sum_assignment(stmt) ? ir_whole(stmt->target) : NULL;
    if (!element || element->kind != IR_ELEMENT || element->operand_count < 2 ||
        element->operands[0]->kind != IR_VARIABLE)
        return false;
    const LinearIndex first = subscript_of(d, element->operands[1]);
    return first.count == 1 && !first.constant && first.terms[0].factor == 1 &&
           first.terms[0].atom->kind == IR_VARIABLE && first.terms[0].atom->var == index;
}

static bool scatters_by(Differentiator *d, const IrStmt *chain, const IrVar *index) {
    for (; chain; chain = chain->next)
        if (is_loop_element(d, chain, index) || scatters_by(d, chain->body, index) ||
            scatters_by(d, chain->otherwise, index))
            return true;
    return false;
}

// Walks a chain and its copy together, and keeps either the terms that move or all the others.
static void keep_terms(Differentiator *d, const IrStmt *chain, IrStmt **copy, const IrVar *index,
                       bool keeps_moved) {
    for (; chain; chain = chain->next) {
        const bool is_written = chain->target && ir_root(chain->target)->kind == VAR_PARAMETER;
        if (is_written && is_loop_element(d, chain, index) != keeps_moved) {
            *copy = (*copy)->next;
            continue;
        }
        keep_terms(d, chain->body, &(*copy)->body, index, keeps_moved);
        keep_terms(d, chain->otherwise, &(*copy)->otherwise, index, keeps_moved);
        copy = &(*copy)->next;
    }
}

// The loop ascends only if its trips are independent; see restore_loop_order.
static const IrStmt *all_pairs_loop(Differentiator *d) {
    const IrFunction *kernel = d->b.function;
    const IrStmt *found = NULL;
    for (const IrStmt *stmt = kernel->body; stmt && kernel->axes.count == 1; stmt = stmt->next)
        if (map_get_address(&d->descending, stmt) && !stmt->counts_down &&
            ir_same(stmt->value, kernel->axes.items[0].start) &&
            ir_same(stmt->end, kernel->axes.items[0].end) && scatters_by(d, stmt->body, stmt->var))
            found = stmt;
    return found;
}

// What index `other` would have added in the trip that is this index's.
static IrStmt *moved_terms(Differentiator *d, const IrStmt *loop, IrVar *other) {
    Builder *b = &d->b;
    IrVar *own = b->function->axes.items[0].index;
    Cloner cloner = {.session = b->session, .owner = b->function};
    clone_replace(&cloner, own, make_ref(b, other));
    clone_replace(&cloner, loop->var, make_ref(b, own));
    IrChain copy = {0};
    for (const IrStmt *stmt = b->function->body; stmt != loop->next; stmt = stmt->next) {
        IrStmt alone = *stmt;
        alone.next = NULL;
        const IrStmt *chain = stmt == loop ? loop->body : &alone;
        IrStmt *part = clone_chain(&cloner, chain);
        keep_terms(d, chain, &part, loop->var, true);
        ir_append(&copy, part);
    }
    remove_dead_code(d, &copy.first);
    return copy.first;
}

void interchange_pairs(Differentiator *d) {
    Builder *b = &d->b;
    IrFunction *kernel = b->function;
    const IrStmt *loop = all_pairs_loop(d);
    if (!loop || !can_split_terms(kernel))
        return;
    IrVar *other = make_variable(b, VAR_INDEX, "other", I64_TYPE);
    IrStmt *moved = moved_terms(d, loop, other);
    // A loop in there would run for each pair, and not once for each index.
    if (ir_count_statements(moved, IR_WHILE, IR_FOR))
        return;
    IrStmt *rest = clone_chain(&(Cloner){.session = b->session, .owner = kernel}, kernel->body);
    keep_terms(d, kernel->body, &rest, loop->var, false);
    ir_append(&b->out, rest);
    add_for(b, other, make_copy(b, loop->value), make_copy(b, loop->end), NULL, moved)->facts = 0;
    kernel->body = end_chain(b, (IrChain){0});
    remove_dead_code(d, &kernel->body);
}
