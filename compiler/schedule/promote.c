// Scalar promotion: an element that an index writes in a branch or a loop is kept in a variable,
// and stored once at the end. There it can join a vector, and no loop waits on memory for it.
#include "schedule/scheduler.h"

enum { MOST_PROMOTED = 8 }; // elements of one view

typedef struct {
    const Access *first;
    bool is_read;
    IrVar *var;
} Promoted;

typedef struct {
    const Accesses *accesses;
    Promoted elements[MOST_PROMOTED];
    uint32_t count;
} Promotion;

static bool is_same_element(const Access *a, const Access *b) {
    bool same = a->view == b->view && a->row_rank == b->row_rank;
    for (uint32_t d = 0; same && d <= a->row_rank; d++)
        same = form_equal(&a->subscripts[d].form, &b->subscripts[d].form);
    return same;
}

static Promoted *element_for(Promotion *promotion, const Access *access) {
    for (uint32_t i = 0; i < promotion->count; i++)
        if (is_same_element(promotion->elements[i].first, access))
            return &promotion->elements[i];
    // Only elements that differ by a constant are known to be different.
    if (promotion->count == MOST_PROMOTED ||
        (promotion->count && !accesses_are_parallel(promotion->elements[0].first, access)))
        return NULL;
    promotion->elements[promotion->count].first = access;
    return &promotion->elements[promotion->count++];
}

static bool always_writes(const Accesses *accesses, IrStmt *chain, const Access *element) {
    EACH_STATEMENT (stmt, chain) {
        const Access *written =
            stmt->target ? map_get_address(&accesses->by_element, ir_whole(stmt->target)) : NULL;
        if ((written && written->is_whole && is_same_element(written, element)) ||
            (stmt->kind == IR_IF && always_writes(accesses, stmt->body, element) &&
             always_writes(accesses, stmt->otherwise, element)))
            return true;
    }
    return false;
}

// Whether each index has an element of its own that exists, so that writing it back harms nothing.
static bool is_own_element(const IrFunction *kernel, const Access *access) {
    bool is_own = access->view->type->count == kernel->axes.count &&
                  access->element->operands[0]->kind != IR_FLATTEN;
    for (uint32_t d = 0; is_own && d < kernel->axes.count; d++) {
        const IrAxis *axis = &kernel->axes.items[d];
        is_own = form_is_variable(&access->indexes[d], axis->index) && axis->start->low >= 0 &&
                 ir_same(axis->end, access->view->dims[d]);
    }
    return is_own;
}

static IrExpr *make_element(Builder *b, const Access *access) {
    IrExpr *element = ir_copy_node(b->session, access->element);
    element->operands[0] = make_copy(b, access->element->operands[0]);
    element->is_unchecked = true;
    for (uint32_t i = 1; i < element->operand_count; i++) {
        element->operands[i] = expr_of_form(b, &access->indexes[i - 1], NULL);
        if (!element->operands[i])
            return NULL;
    }
    return element;
}

// True if all of the view's accesses can be promoted, and one of its stores needs it.
static bool find_elements(Promotion *promotion, const IrVar *view) {
    const Accesses *accesses = promotion->accesses;
    uint32_t mentions = 0;
    bool is_needed = false;
    for (uint32_t i = 0; i < accesses->list.count; i++) {
        const Access *access = accesses->list.items[i];
        if (access->view != view)
            continue;
        Promoted *element = element_for(promotion, access);
        if (!element || access->is_borrowed || !expr_is_droppable(access->element))
            return false;
        element->is_read |= access->is_read || !access->is_whole;
        is_needed |= access->is_written && (access->is_conditional || access->loop);
        mentions++;
    }
    return is_needed && mentions == accesses->mentions[view->id];
}

// An element that is only sometimes written is left alone unless it is read anyway.
static bool can_promote(Scheduler *s, const Promotion *promotion) {
    IrFunction *kernel = s->unit->kernel;
    for (uint32_t i = 0; i < promotion->count; i++) {
        const Promoted *element = &promotion->elements[i];
        if (!make_element(&s->b, element->first) ||
            !(always_writes(promotion->accesses, kernel->body, element->first) ||
              (promotion->count == 1 && element->is_read &&
               is_own_element(kernel, element->first))))
            return false;
    }
    return true;
}

static void promote(Scheduler *s, Promotion *promotion) {
    Builder *b = &s->b;
    IrFunction *kernel = s->unit->kernel;
    const IrVar *view = promotion->elements[0].first->view;
    const IrChain outer = begin_chain(b);
    for (Promoted *each = promotion->elements; each < promotion->elements + promotion->count;
         each++)
        each->var =
            add_var(b, session_format(b->session, "%s_value", view->name), view->type->element,
                    each->is_read ? make_element(b, each->first) : NULL);
    ir_append(&b->out, kernel->body);
    for (Promoted *each = promotion->elements; each < promotion->elements + promotion->count;
         each++)
        add_assignment(b, make_element(b, each->first), make_ref(b, each->var));
    kernel->body = end_chain(b, outer);
    for (uint32_t i = 0; i < promotion->accesses->list.count; i++) {
        const Access *access = promotion->accesses->list.items[i];
        if (access->view == view)
            *access->element = *ir_variable(b->session, element_for(promotion, access)->var,
                                            access->element->span);
    }
}

bool promote_stores(Scheduler *s) {
    const IrFunction *kernel = s->unit->kernel;
    const Accesses *accesses = unit_accesses(s->unit);
    bool changed = false;
    for (uint32_t i = 0; !(kernel->effects & EFFECT_ATOMIC) && i < kernel->parameters.count; i++) {
        const IrVar *view = kernel->parameters.items[i];
        Promotion promotion = {.accesses = accesses};
        if (view->mode <= MODE_IN ||
            ranges_may_alias(kernel, view, s->unit->premises.is_distinct) ||
            !find_elements(&promotion, view) || !can_promote(s, &promotion))
            continue;
        promote(s, &promotion);
        changed = true;
    }
    return changed;
}
