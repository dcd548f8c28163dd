// The backward kernel has no memory for the primal's outputs, so each element that an index
// overwrites becomes a variable, a *cell*, which is stored once after its last use.
//
// The primal has no races, so no other index touches such an element. What must be proved is that
// one index never reaches it through two cells, or through one cell in two trips of a loop.
#include "differentiate/differentiator.h"
#include "ir/clone.h"
#include "reduce/reduce.h"

#include <stdlib.h>

// Where a statement stands: in a chain, which belongs to the statement of the outer position.
typedef struct CellSite {
    const struct CellSite *outer;
    IrStmt **chain, *stmt;
    uint32_t depth;
} CellSite;

typedef struct {
    const IrExpr *element; // of its first use
    LinearIndex subscripts[MAX_RANK];
    LIST(const CellSite *) uses;
    const CellSite *first, *last; // in one chain, around all the uses
    bool is_written;
} OutputCell;

typedef LIST(OutputCell *) OutputCellList;

typedef struct {
    Differentiator *d;
    Map sites; // of each variable's declaration, or loop
    LIST(const CellSite *) uses;
    IrVarList outputs;
} Promoter;

static IrExpr **place_used(IrStmt *stmt) {
    return stmt->target ? &stmt->target : &stmt->value;
}

static void refuse_passed_output(IrExpr *expr, void *context) {
    Differentiator *d = context;
    if (expr->kind == IR_VARIABLE && notes_on(d, expr->var)->is_output)
        refuse_gradient(d, expr->span, "a function with `@backward` is given `%s`, which changes",
                        expr->var->name);
}

static void find_output_uses(Promoter *p, IrStmt **chain, const CellSite *outer) {
    Session *session = p->d->b.session;
    EACH_STATEMENT (stmt, *chain) {
        CellSite *site = NEW(session, CellSite);
        *site = (CellSite){outer, chain, stmt, outer ? outer->depth + 1 : 0};
        if (stmt->var)
            map_put_address(session, &p->sites, stmt->var, site);
        IrExpr *place = *place_used(stmt);
        IrVar *root = place ? ir_root(place) : NULL;
        if (root && notes_on(p->d, root)->is_output) {
            PUSH(session, p->uses, site);
            if (!has_variable(p->outputs, root))
                PUSH(session, p->outputs, root);
        } else if (place && place->kind == IR_CALL) {
            ir_walk_expr(place, &(IrWalk){.expr = refuse_passed_output, .context = p->d});
        }
        find_output_uses(p, &stmt->body, site);
        find_output_uses(p, &stmt->otherwise, site);
    }
}

static bool are_equal_subscripts(LinearIndex a, const LinearIndex *b) {
    return subscript_minus(&a, b) && !a.count && !a.constant;
}

static uint32_t cell_rank(const OutputCell *cell) {
    return cell->element->operand_count - 1;
}

// Moves two sites outward until they are in one chain.
static void meet_sites(const CellSite **a, const CellSite **b) {
    while ((*a)->chain != (*b)->chain)
        if ((*a)->depth >= (*b)->depth)
            *a = (*a)->outer;
        else
            *b = (*b)->outer;
}

static void join_cell(Promoter *p, OutputCellList *cells, const CellSite *use) {
    Session *session = p->d->b.session;
    OutputCell *cell = NEW(session, OutputCell);
    *cell = (OutputCell){ir_whole(*place_used(use->stmt)), .first = use};
    for (uint32_t i = 0; i < cell_rank(cell); i++)
        cell->subscripts[i] = subscript_of(p->d, cell->element->operands[i + 1]);
    EACH_ITEM (known, *cells) {
        bool is_same = ir_same((*known)->element->operands[0], cell->element->operands[0]);
        for (uint32_t i = 0; is_same && i < cell_rank(cell); i++)
            is_same = are_equal_subscripts(cell->subscripts[i], &(*known)->subscripts[i]);
        cell = is_same ? *known : cell;
    }
    if (!cell->uses.count)
        PUSH(session, *cells, cell);
    PUSH(session, cell->uses, use);
    cell->last = use;
    meet_sites(&cell->first, &cell->last);
    cell->is_written |= use->stmt->kind == IR_ASSIGN;
}

// The innermost statement around a variable's declaration, or its loop; NULL for none.
static const CellSite *owner_of(const Promoter *p, const IrVar *var) {
    const CellSite *site = map_get_address(&p->sites, var);
    return site && site->stmt->kind != IR_FOR ? site->outer : site;
}

static bool is_within(const CellSite *site, const CellSite *outer) {
    while (site && site != outer)
        site = site->outer;
    return site != NULL;
}

// Whether an atom uses a variable of that statement, or if that is NULL of any loop. The indexes
// among `settled` do not count.
static bool varies_in(const Promoter *p, const IrExpr *atom, const CellSite *around,
                      IrVarList settled) {
    if (atom->kind == IR_VARIABLE && notes_on(p->d, atom->var)->definition)
        return varies_in(p, notes_on(p->d, atom->var)->definition, around, settled);
    const bool counts = atom->kind == IR_VARIABLE && !has_variable(settled, atom->var);
    for (const CellSite *site = counts ? owner_of(p, atom->var) : NULL; site; site = site->outer)
        if (around ? site == around : site->stmt->kind == IR_FOR)
            return true;
    for (uint32_t i = 0; i < atom->operand_count; i++)
        if (varies_in(p, atom->operands[i], around, settled))
            return true;
    return false;
}

static const IrStmt *loop_indexed_by(const Promoter *p, const IrExpr *atom) {
    const CellSite *site = atom->kind == IR_VARIABLE ? map_get_address(&p->sites, atom->var) : NULL;
    return site && site->stmt->kind == IR_FOR ? site->stmt : NULL;
}

// The index that a subscript's value shows, as the leading digit of a number does; or NULL.
static IrVar *index_shown(const Promoter *p, const LinearIndex *subscript, IrVarList settled) {
    const IrStmt *top = NULL;
    double top_factor = 0, spread = 0;
    for (int pass = 0; pass < 2; pass++)
        for (uint32_t i = 0; i < subscript->count; i++) {
            const IrStmt *loop = loop_indexed_by(p, subscript->terms[i].atom);
            const double factor = (double)llabs(subscript->terms[i].factor);
            if (!varies_in(p, subscript->terms[i].atom, NULL, settled) || (loop && loop == top))
                continue;
            if (!loop ||
                (pass && (loop->value->kind != IR_CONSTANT || loop->end->kind != IR_CONSTANT)))
                return NULL;
            if (pass)
                spread += factor * (double)(loop->end->bits - loop->value->bits - 1);
            top = !pass && factor > top_factor ? loop : top;
            top_factor = !pass && factor > top_factor ? factor : top_factor;
        }
    return top && spread < top_factor ? top->var : NULL;
}

// The outermost loop around a cell in which two trips may reach one element, or NULL.
static const CellSite *repeating_loop(const Promoter *p, const OutputCell *cell) {
    IrVarList settled = {0};
    const bool moves = varies_in(p, cell->element->operands[0], NULL, settled);
    for (uint32_t round = 0; round < cell->first->depth && !moves; round++)
        for (uint32_t i = 0; i < cell_rank(cell); i++) {
            IrVar *index = index_shown(p, &cell->subscripts[i], settled);
            if (index)
                PUSH(p->d->b.session, settled, index);
        }
    const CellSite *found = NULL;
    for (const CellSite *site = cell->first->outer; site; site = site->outer)
        if (site->stmt->kind == IR_FOR && !has_variable(settled, site->stmt->var))
            found = site;
    return found;
}

static bool is_in_scope(const Promoter *p, const IrExpr *expr, const CellSite *site) {
    const CellSite *owner = expr->kind == IR_VARIABLE ? owner_of(p, expr->var) : NULL;
    bool is_visible = !owner || is_within(site->outer, owner);
    for (uint32_t i = 0; i < expr->operand_count; i++)
        is_visible &= is_in_scope(p, expr->operands[i], site);
    return is_visible;
}

static IrExpr *cell_element(Builder *b, const OutputCell *cell) {
    IrExpr *element = make_copy(b, cell->element);
    element->span = b->span;
    for (uint32_t i = 0; i < cell_rank(cell); i++)
        element->operands[i + 1] = subscript_value(b, &cell->subscripts[i]);
    return element;
}

// A cell that a loop comes back to must outlive that loop.
static bool hoist_cell(const Promoter *p, OutputCell *cell) {
    const CellSite *loop = cell->is_written ? repeating_loop(p, cell) : NULL;
    if (loop)
        cell->first = cell->last = loop;
    return is_in_scope(p, cell_element(&p->d->b, cell), cell->first);
}

static bool is_extent(const Promoter *p, LinearIndex gap, const IrExpr *start, const IrExpr *end) {
    LinearIndex extent = subscript_of(p->d, end), reversed = {0};
    const LinearIndex first = subscript_of(p->d, start);
    return !varies_in(p, start, NULL, (IrVarList){0}) && !varies_in(p, end, NULL, (IrVarList){0}) &&
           subscript_minus(&extent, &first) && subscript_minus(&reversed, &extent) &&
           (are_equal_subscripts(gap, &extent) || are_equal_subscripts(gap, &reversed));
}

// Whether they differ, in whichever trips of its loops each is evaluated.
static bool never_meet(const Promoter *p, const LinearIndex *a, const LinearIndex *b) {
    LinearIndex gap = *a;
    if (!subscript_minus(&gap, b))
        return false;
    for (uint32_t i = 0; i < gap.count; i++)
        if (varies_in(p, gap.terms[i].atom, NULL, (IrVarList){0}))
            return false;
    int64_t divisor = 0;
    uint32_t varying = 0;
    const IrStmt *loop = NULL;
    for (uint32_t i = 0; i < a->count; i++) {
        if (!varies_in(p, a->terms[i].atom, NULL, (IrVarList){0}))
            continue;
        loop = varying++ ? NULL : loop_indexed_by(p, a->terms[i].atom);
        for (int64_t other = llabs(a->terms[i].factor), rest; other; divisor = other, other = rest)
            rest = divisor % other;
    }
    if (!gap.count && (divisor ? gap.constant % divisor : gap.constant))
        return true;
    if (varying)
        return loop && divisor == 1 && is_extent(p, gap, loop->value, loop->end);
    EACH_ITEM (axis, p->d->b.function->axes)
        if (is_extent(p, gap, axis->start, axis->end))
            return true;
    return false;
}

static bool are_apart(const Promoter *p, const OutputCell *a, const OutputCell *b) {
    const CellSite *x = a->first, *y = b->first;
    meet_sites(&x, &y);
    // Then they are in the two arms of an `if`, which runs once unless it is in a loop.
    bool are_exclusive = x == y && x != a->first && x != b->first;
    for (const CellSite *site = x; site; site = site->outer)
        are_exclusive &= site->stmt->kind != IR_FOR;
    if (are_exclusive || (!a->is_written && !b->is_written))
        return true;
    const IrExpr *view = a->element->operands[0];
    if (!ir_same(view, b->element->operands[0]) || varies_in(p, view, NULL, (IrVarList){0}))
        return false;
    for (uint32_t i = 0; i < cell_rank(a); i++)
        if (never_meet(p, &a->subscripts[i], &b->subscripts[i]))
            return true;
    return false;
}

static bool always_writes(const OutputCell *cell, const IrStmt *chain) {
    for (; chain; chain = chain->next) {
        EACH_ITEM (use, cell->uses)
            if ((*use)->stmt == chain && chain->kind == IR_ASSIGN)
                return true;
        if (always_writes(cell, chain->body) && always_writes(cell, chain->otherwise))
            return true;
    }
    return false;
}

static bool depends_on(const Promoter *p, const IrExpr *expr, const IrVar *axis, int *budget) {
    const CellSite *site = expr->kind == IR_VARIABLE ? map_get_address(&p->sites, expr->var) : NULL;
    bool depends = --*budget < 0 || (expr->kind == IR_VARIABLE && expr->var == axis);
    if (site && !depends)
        return expr->var->kind == VAR_MUTABLE || depends_on(p, site->stmt->value, axis, budget);
    for (uint32_t i = 0; !depends && i < expr->operand_count; i++)
        depends = depends_on(p, expr->operands[i], axis, budget);
    return depends;
}

// Several indexes may store one value with only a warning, but each would take the whole gradient.
static void refuse_shared_store(const Promoter *p, const OutputCell *cell) {
    enum { MOST_NODES = 1000 };
    EACH_ITEM (axis, p->d->b.function->axes) {
        bool is_own = ir_axis_is_single(axis) ||
                      depends_on(p, cell->element, axis->index, &(int){MOST_NODES});
        EACH_ITEM (use, cell->uses)
            for (const CellSite *site = (*use)->outer; site; site = site->outer)
                is_own |= depends_on(p, site->stmt->value, axis->index, &(int){MOST_NODES}) ||
                          (site->stmt->end &&
                           depends_on(p, site->stmt->end, axis->index, &(int){MOST_NODES}));
        if (!is_own)
            refuse_gradient(p->d, cell->element->span,
                            "every `%s` stores to this one element, which is a data race",
                            axis->index->name);
    }
}

static void insert_before(const CellSite *site, IrChain added) {
    IrStmt **slot = site->chain;
    while (*slot != site->stmt)
        slot = &(*slot)->next;
    if (added.first) {
        added.last->next = site->stmt;
        *slot = added.first;
    }
}

// Where the store is not certain, the element is left alone until the first write, since it may
// be out of range or another index's.
static void use_cell(Differentiator *d, const OutputCell *cell, const CellSite *use, IrVar *value,
                     IrVar *written, bool has_old_value) {
    Builder *b = &d->b;
    const IrChain outer = begin_chain(b);
    const bool is_store = use->stmt->kind == IR_ASSIGN;
    IrExpr **place = place_used(use->stmt);
    b->span = (*place)->span;
    if (written && has_old_value &&
        (!is_store || ir_is_part(*place) || is_sum_assignment(use->stmt))) {
        IrExpr *is_written = make_ref(b, add_let(b, "written", make_ref(b, written)));
        const IrChain before = begin_chain(b);
        add_assignment(b, make_ref(b, value),
                       make_ref(b, add_let(b, value->name, cell_element(b, cell))));
        add_if(b, is_written, NULL, end_chain(b, before));
    }
    if (written && is_store)
        add_assignment(b, make_ref(b, written), make_int(b, BOOL_TYPE, true));
    insert_before(use, b->out);
    end_chain(b, outer);
    while (ir_is_part(*place))
        place = &(*place)->operands[0];
    *place = make_ref(b, value);
}

static void promote_cell(Differentiator *d, const OutputCell *cell, const IrVar *view,
                         bool has_old_value) {
    Builder *b = &d->b;
    const bool is_certain = always_writes(cell, *cell->first->chain);
    const IrChain outer = begin_chain(b);
    b->span = cell->element->span;
    IrVar *old = is_certain && has_old_value ? add_let(b, view->name, cell_element(b, cell)) : NULL;
    IrVar *value = add_var(b, view->name, cell->element->type, old ? make_ref(b, old) : NULL);
    IrVar *written = is_certain ? NULL : add_var(b, "written", BOOL_TYPE, NULL);
    insert_before(cell->first, begin_chain(b));
    IrExpr *is_written = written ? make_ref(b, add_let(b, "written", make_ref(b, written))) : NULL;
    const IrChain before = begin_chain(b);
    add_assignment(b, cell_element(b, cell),
                   make_ref(b, add_let(b, view->name, make_ref(b, value))));
    add_if(b, is_written, end_chain(b, before), NULL);
    b->out.last->next = cell->last->stmt->next;
    cell->last->stmt->next = end_chain(b, outer);
    EACH_ITEM (use, cell->uses)
        use_cell(d, cell, *use, value, written, has_old_value);
}

static bool is_own_element(const IrFunction *kernel, const OutputCell *cell) {
    bool is_own = true;
    EACH_ITEM (axis, kernel->axes) {
        bool is_named = false;
        for (const LinearIndex *s = cell->subscripts; s < cell->subscripts + cell_rank(cell); s++)
            is_named |= s->count == 1 && s->terms[0].atom->kind == IR_VARIABLE &&
                        s->terms[0].atom->var == axis->index;
        is_own &= is_named;
    }
    return is_own && cell->element->operands[0]->kind == IR_VARIABLE;
}

// Gives the element that stands in the way, or NULL.
static const IrExpr *separate_cells(const Promoter *p, OutputCellList cells) {
    EACH_ITEM (cell, cells) {
        bool is_apart = hoist_cell(p, *cell);
        for (OutputCell **other = cells.items; other < cell; other++)
            is_apart &= are_apart(p, *cell, *other);
        if (!is_apart)
            return (*cell)->element;
    }
    return NULL;
}

static void promote_output(Promoter *p, IrVar *view) {
    Differentiator *d = p->d;
    VarNotes *notes = notes_on(d, view);
    const bool has_old_value = has_variable(d->b.function->parameters, view);
    const bool is_atomic = notes->is_atomic;
    OutputCellList cells = {0};
    bool is_only_summed = true;
    EACH_ITEM (use, p->uses)
        if (ir_root(*place_used((*use)->stmt)) == view) {
            join_cell(p, &cells, *use);
            is_only_summed &= is_sum_assignment((*use)->stmt);
        }
    if (is_only_summed)
        return;
    const IrExpr *obstacle = is_atomic ? NULL : separate_cells(p, cells);
    if (obstacle) {
        notes->problem = "may be overwritten here and used again by the same index; keep the value "
                         "in a variable, or give the second use a kernel of its own";
        notes->problem_span = obstacle->span;
    }
    if ((obstacle || is_atomic) && notes->is_varied)
        refuse_gradient(d, notes->problem_span, "`%s` %s", view->name, notes->problem);
    for (uint32_t i = 0; i < cells.count && !obstacle && !is_atomic; i++) {
        const OutputCell *cell = cells.items[i];
        if (cell->is_written && notes->is_varied)
            refuse_shared_store(p, cell);
        notes->has_readers |= !always_writes(cell, *cell->first->chain) &&
                              (cells.count > 1 || !is_own_element(d->b.function, cell));
        if (cell->is_written || !has_old_value)
            promote_cell(d, cell, view, has_old_value);
    }
}

static void refuse_other_reduction(IrExpr *expr, void *d) {
    if (ir_is_operation(expr, OP_ACCUMULATE) && expr->accumulation.combine != OP_ADD &&
        type_holds_floats(ir_whole(expr->operands[0])->type))
        refuse_gradient(d, expr->span,
                        "of the reductions across indexes only sums have a gradient; use a loop in "
                        "one index, `std.maximum`, `std.minimum` or `@backward`");
}

void promote_outputs(Differentiator *d, IrStmt **body) {
    Session *session = d->b.session;
    IrFunction *reduced = clone_root(session, d->primal);
    reductions_find(session, reduced, false);
    const IrFunctionList functions = ir_reachable(session, reduced);
    EACH_ITEM (function, functions)
        ir_walk((*function)->body, &(IrWalk){.expr = refuse_other_reduction, .context = d});
    Promoter p = {.d = d};
    find_output_uses(&p, body, NULL);
    EACH_ITEM (view, p.outputs)
        promote_output(&p, *view);
}
