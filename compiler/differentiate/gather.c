// Where the primal reads `x[i + c]`, its adjoint adds to `d_x[i + c]`, and indexes meet. So the
// kernel is turned inside out: the index `i` runs the adjoint of index `i - c` for each such
// offset, and keeps only the terms for `d_x[i]`. Each copy is cut down to what those terms need.
#include "differentiate/differentiator.h"
#include "ir/clone.h"

#include <string.h>

// Past this many statements and expressions, a reduction is likely to be faster.
enum { MOST_STENCIL_OFFSETS = 32, LARGEST_GATHER = 4000, LARGEST_STENCIL_REACH = 1024 };

typedef struct {
    int64_t along[MAX_RANK]; // each axis
} StencilOffset;

// How a gradient is indexed.
typedef struct {
    const IrExpr *first;
    uint8_t axes[MAX_RANK]; // of each dimension
    int64_t uses;           // other than as the target of such a sum
    bool has_neighbours;
} StencilView;

typedef struct {
    Differentiator *d;
    StencilView *views; // by id
    Map offsets;        // of each sum
    LIST(StencilOffset) distinct;
} StencilFinder;

// Whether each subscript is an axis plus a constant, and each axis is in one.
static bool read_offset(Differentiator *d, const IrExpr *element, uint8_t *axes,
                        StencilOffset *offset) {
    const IrAxisList all = d->b.function->axes;
    unsigned seen = 0;
    if (element->operand_count - 1 != all.count || element->operands[0]->kind != IR_VARIABLE)
        return false;
    for (uint32_t i = 0; i < all.count; i++) {
        const LinearIndex s = subscript_of(d, element->operands[i + 1]);
        if (s.count != 1 || s.terms[0].factor != 1 || s.terms[0].atom->kind != IR_VARIABLE ||
            s.constant > LARGEST_STENCIL_REACH || s.constant < -LARGEST_STENCIL_REACH)
            return false;
        for (uint32_t a = 0; a < all.count; a++)
            if (all.items[a].index == s.terms[0].atom->var) {
                axes[i] = (uint8_t)a;
                offset->along[a] = s.constant;
                seen |= 1U << a;
            }
    }
    return seen == (1U << all.count) - 1;
}

static void find_stencil_sum(IrStmt *stmt, void *context) {
    StencilFinder *finder = context;
    const IrExpr *element = is_sum_assignment(stmt) ? ir_whole(stmt->target) : NULL;
    StencilOffset offset = {0};
    uint8_t axes[MAX_RANK] = {0};
    if (!element || element->kind != IR_ELEMENT || !read_offset(finder->d, element, axes, &offset))
        return;
    StencilView *view = &finder->views[ir_root(element)->id];
    if (!view->first) {
        view->first = element;
        memcpy(view->axes, axes, sizeof axes);
    }
    view->uses -= memcmp(view->axes, axes, sizeof axes) == 0;
    Session *session = finder->d->b.session;
    map_put_address(session, &finder->offsets, stmt, session_copy(session, &offset, sizeof offset));
    StencilOffset first = {0};
    read_offset(finder->d, view->first, axes, &first);
    view->has_neighbours |= memcmp(&first, &offset, sizeof offset) != 0;
}

static void count_stencil_use(IrExpr *expr, void *context) {
    StencilFinder *finder = context;
    if (expr->kind == IR_VARIABLE)
        finder->views[expr->var->id].uses++;
}

static StencilFinder find_stencils(Differentiator *d) {
    const IrFunction *kernel = d->b.function;
    StencilFinder finder = {d,
                            .views = NEW_ARRAY(d->b.session, StencilView, kernel->variable_count)};
    ir_walk(kernel->body, &(IrWalk){find_stencil_sum, count_stencil_use, &finder});
    return finder;
}

// NULL unless the statement adds to a view that is to be gathered.
static const StencilOffset *gathered_offset(const StencilFinder *finder, const IrStmt *stmt) {
    const StencilOffset *offset = map_get_address(&finder->offsets, stmt);
    const StencilView *view = offset ? &finder->views[ir_root(stmt->target)->id] : NULL;
    return view && !view->uses && view->has_neighbours ? offset : NULL;
}

static void list_offset(IrStmt *stmt, void *context) {
    StencilFinder *finder = context;
    const StencilOffset *offset = gathered_offset(finder, stmt);
    EACH_ITEM (known, finder->distinct)
        offset = offset && memcmp(known, offset, sizeof *offset) != 0 ? offset : NULL;
    if (offset)
        PUSH(finder->d->b.session, finder->distinct, *offset);
}

// Walks the body and its copy together. All other gradients are left to the copy with no offset.
static void keep_offset(const StencilFinder *finder, const IrStmt *chain, IrStmt **copy,
                        const StencilOffset *kept) {
    Builder *b = &finder->d->b;
    for (; chain; chain = chain->next) {
        const StencilOffset *offset = gathered_offset(finder, chain);
        const bool is_written = chain->target && ir_root(chain->target)->kind == VAR_PARAMETER;
        if (is_written &&
            memcmp(offset ? offset : finder->distinct.items, kept, sizeof *kept) != 0) {
            *copy = (*copy)->next;
            continue;
        }
        const IrExpr *element = offset ? ir_whole((*copy)->target) : NULL;
        for (uint32_t i = 1; element && i < element->operand_count; i++) {
            const uint32_t axis = finder->views[ir_root(element)->id].axes[i - 1];
            element->operands[i] = make_ref(b, b->function->axes.items[axis].index);
        }
        keep_offset(finder, chain->body, &(*copy)->body, kept);
        keep_offset(finder, chain->otherwise, &(*copy)->otherwise, kept);
        copy = &(*copy)->next;
    }
}

static void add_neighbour(const StencilFinder *finder, const StencilOffset *offset) {
    Builder *b = &finder->d->b;
    const IrFunction *kernel = b->function;
    Cloner cloner = {.session = b->session, .owner = b->function};
    IrExpr *is_inside = NULL;
    for (uint32_t a = 0; a < kernel->axes.count; a++) {
        const IrAxis *axis = &kernel->axes.items[a];
        IrExpr *index = make_plus(b, make_ref(b, axis->index), -offset->along[a]);
        clone_replace(&cloner, axis->index, index);
        is_inside = make_and(b, is_inside,
                             make_binary(b, OP_GREATER_EQUAL, make_copy(b, index),
                                         make_unchecked_copy(b, axis->start)));
        is_inside = make_and(
            b, is_inside,
            make_binary(b, OP_LESS, make_copy(b, index), make_unchecked_copy(b, axis->end)));
    }
    IrStmt *copy = clone_chain(&cloner, kernel->body);
    keep_offset(finder, kernel->body, &copy, offset);
    add_if(b, is_inside, copy, NULL);
}

// An index may not read a `d_s` that its neighbour replaces, and a rule's writes cannot be split.
static void find_unmovable(IrStmt *stmt, void *found) {
    const IrVar *target = stmt->target ? ir_root(stmt->target) : NULL;
    *(bool *)found |= target && target->mode == MODE_INOUT;
    for (uint32_t i = 0; stmt->kind == IR_EVALUATE && i < stmt->value->operand_count; i++) {
        const IrVar *root = ir_root(stmt->value->operands[i]);
        *(bool *)found |= root && root->mode > MODE_IN;
    }
}

bool can_split_terms(const IrFunction *kernel) {
    bool is_unmovable = false;
    ir_walk(kernel->body, &(IrWalk){.stmt = find_unmovable, .context = &is_unmovable});
    return !is_unmovable;
}

void gather_stencils(Differentiator *d) {
    Builder *b = &d->b;
    IrFunction *kernel = b->function;
    StencilFinder finder = find_stencils(d);
    PUSH(b->session, finder.distinct, (StencilOffset){0});
    ir_walk(kernel->body, &(IrWalk){.stmt = list_offset, .context = &finder});
    if (!can_split_terms(kernel) || finder.distinct.count == 1 ||
        finder.distinct.count > MOST_STENCIL_OFFSETS || ir_size(kernel->body) > LARGEST_GATHER)
        return;
    EACH_ITEM (offset, finder.distinct)
        add_neighbour(&finder, offset);
    IrStmt *body = end_chain(b, (IrChain){0});
    remove_dead_code(d, &body);
    if (ir_size(body) > LARGEST_GATHER)
        return;
    kernel->body = body;
    for (uint32_t a = 0; a < kernel->axes.count; a++) {
        int64_t least = 0, greatest = 0;
        EACH_ITEM (offset, finder.distinct) {
            least = offset->along[a] < least ? offset->along[a] : least;
            greatest = offset->along[a] > greatest ? offset->along[a] : greatest;
        }
        IrAxis *axis = &kernel->axes.items[a];
        LinearIndex end = subscript_of(d, axis->end);
        end.constant += greatest;
        axis->start = make_plus(b, axis->start, least);
        axis->end = subscript_value(b, &end);
    }
}

void allow_shared_gradients(Differentiator *d) {
    IrFunction *kernel = d->b.function;
    const StencilFinder finder = find_stencils(d);
    for (uint32_t i = 0; i < kernel->parameters.count; i++)
        for (uint32_t k = 0; k < i; k++) {
            const IrVar *first = kernel->parameters.items[k], *second = kernel->parameters.items[i];
            const StencilView *a = &finder.views[first->id], *b = &finder.views[second->id];
            bool is_alike = first->mode == MODE_OUT && second->mode == MODE_OUT && a->first &&
                            b->first && !a->uses && !b->uses && !a->has_neighbours &&
                            !b->has_neighbours;
            for (uint32_t n = 1; is_alike && n < a->first->operand_count; n++)
                is_alike = ir_same(a->first->operands[n], b->first->operands[n]);
            if (is_alike)
                PUSH(d->b.session, kernel->in_place, ((IrInPlace){k, i}));
        }
}
