// Collapsing: rewrites a map kernel over several axes as one over a single axis.
//
// Groups laid over short rows are mostly idle, and their threads cannot move 16 bytes at a time.
// A view that each index touches only at its own place is read flat. Any other use of an index
// costs a division.
#include "schedule/scheduler.h"

typedef struct {
    Builder *b;
    IrVar *place, *total; // the new axis' index and length
    const Type *counter;  // the type to divide in
} Collapser;

static bool is_at_own_place(const IrFunction *kernel, const Access *access) {
    if (access->element->operands[0]->kind == IR_FLATTEN)
        return false;
    for (uint32_t i = 0; i < kernel->axes.count; i++)
        if (!form_is_variable(&access->indexes[i], kernel->axes.items[i].index) ||
            !expr_is_droppable(access->element->operands[i + 1]))
            return false;
    return true;
}

static bool can_be_flat(const IrFunction *kernel, const Accesses *accesses, const IrVar *view) {
    if (view->mode == MODE_VALUE || view->type->count < kernel->axes.count ||
        view_first_packed(view))
        return false;
    for (uint32_t i = 0; i < kernel->axes.count; i++) {
        const IrAxis *axis = &kernel->axes.items[i];
        if (!is_constant(axis->start, 0) || !ir_same(axis->end, view->dims[i]))
            return false;
    }
    uint32_t own = 0;
    for (uint32_t i = 0; i < accesses->list.count; i++)
        own += accesses->list.items[i]->view == view &&
               is_at_own_place(kernel, accesses->list.items[i]);
    return own == accesses->mentions[view->id];
}

typedef struct {
    const IrFunction *kernel;
    uint32_t count;
} AxisUses;

static void count_axis(IrExpr *expr, void *context) {
    AxisUses *uses = context;
    for (uint32_t i = 0; expr->kind == IR_VARIABLE && i < uses->kernel->axes.count; i++)
        uses->count += uses->kernel->axes.items[i].index == expr->var;
}

bool collapsing_divides(Scheduler *s) {
    const IrFunction *kernel = s->unit->kernel;
    const Accesses *accesses = unit_accesses(s->unit);
    AxisUses flat = {kernel, 0}, all = {kernel, 0};
    ir_walk(kernel->body, &(IrWalk){.expr = count_axis, .context = &all});
    for (uint32_t p = 0; p < kernel->parameters.count; p++) {
        const IrVar *view = kernel->parameters.items[p];
        const uint32_t count = can_be_flat(kernel, accesses, view) ? accesses->list.count : 0;
        for (uint32_t i = 0; i < count; i++)
            for (uint32_t d = 0; accesses->list.items[i]->view == view && d < kernel->axes.count;
                 d++)
                ir_walk_expr(accesses->list.items[i]->element->operands[d + 1],
                             &(IrWalk){.expr = count_axis, .context = &flat});
    }
    return all.count > flat.count;
}

static void flatten_parameter(Collapser *collapser, const Accesses *accesses, IrVar *view) {
    Builder *b = collapser->b;
    const Type *type = view->type;
    const uint32_t dropped = b->function->axes.count - 1;
    view->type =
        type_view(b->session, type->element, type->count - dropped, type->space, type->read_only);
    view->dims += dropped;
    view->dims[0] = make_ref(b, collapser->total);
    for (uint32_t i = 0; i < accesses->list.count; i++) {
        IrExpr *element = accesses->list.items[i]->element;
        if (accesses->list.items[i]->view != view)
            continue;
        const Span span = element->operands[0]->span;
        element->operands += dropped;
        element->operand_count -= dropped;
        element->subjects = element->subjects ? element->subjects + dropped : NULL;
        element->operands[0] = ir_variable(b->session, view, span);
        element->operands[1] = make_ref(b, collapser->place);
    }
}

static IrExpr *length_of(Builder *b, const IrAxis *axis) {
    return make_binary(b, OP_SUBTRACT, make_unchecked_copy(b, axis->end),
                       make_unchecked_copy(b, axis->start));
}

// A launch with an empty axis does not happen, so no divisor here is zero.
static IrExpr *divided(Builder *b, Operation operation, IrExpr *value, IrExpr *divisor) {
    IrExpr *result = make_binary(b, operation, value, divisor);
    result->is_unchecked = true;
    return result;
}

static void require(Builder *b, Operation comparison, IrExpr *left, IrExpr *right) {
    PUSH(b->session, b->function->requirements, make_binary(b, comparison, left, right));
}

void require_axis_ends(Builder *b, const IrAxis *axis, bool is_small) {
    if (is_small) {
        require(b, OP_GREATER_EQUAL, make_unchecked_copy(b, axis->start),
                make_int(b, I64_TYPE, -SMALL_LENGTH));
        require(b, OP_LESS_EQUAL, make_unchecked_copy(b, axis->end),
                make_int(b, I64_TYPE, SMALL_LENGTH));
    }
    require(b, OP_LESS, make_unchecked_copy(b, axis->start), make_unchecked_copy(b, axis->end));
}

// The `min` changes nothing, but shows that the index is within its axis.
static void declare_index(Collapser *collapser, const IrAxis *axis, IrExpr *offset) {
    Builder *b = collapser->b;
    IrExpr *within = make_binary(b, OP_MIN, make_cast(b, I64_TYPE, offset),
                                 make_plus(b, length_of(b, axis), -1));
    axis->index->kind = VAR_LET;
    add_declaration(b, axis->index,
                    make_binary(b, OP_ADD, make_unchecked_copy(b, axis->start), within));
}

// Each index comes from the place alone, so one that is not used costs nothing.
static void declare_indexes(Collapser *collapser, const IrAxisList *axes) {
    Builder *b = collapser->b;
    IrExpr *stride = NULL;
    for (uint32_t i = axes->count; i-- > 0;) {
        const IrAxis *axis = &axes->items[i];
        IrExpr *length = make_cast(b, collapser->counter, length_of(b, axis));
        IrExpr *offset = make_cast(b, collapser->counter, make_ref(b, collapser->place));
        if (stride)
            offset = divided(b, OP_DIVIDE, offset, make_copy(b, stride));
        if (i > 0)
            offset = divided(b, OP_REMAINDER, offset, make_copy(b, length));
        declare_index(collapser, axis, offset);
        stride = stride ? make_binary(b, OP_MULTIPLY, stride, length) : length;
    }
}

bool collapse_axes(Scheduler *s) {
    Builder *b = &s->b;
    IrFunction *kernel = s->unit->kernel;
    const Accesses *accesses = unit_accesses(s->unit);
    const bool is_small = s->result.variant & VARIANT_SMALL;
    remark(s, kernel->span, "collapsed: its %u axes are counted as one", kernel->axes.count);
    b->span = kernel->span;
    const uint32_t declared = kernel->parameters.count;
    Collapser collapser = {b, make_variable(b, VAR_INDEX, "place", I64_TYPE),
                           .counter = is_small ? U32_TYPE : I64_TYPE};
    collapser.total = add_parameter(b, "total", I64_TYPE);
    for (uint32_t i = 0; i < declared; i++)
        if (can_be_flat(kernel, accesses, kernel->parameters.items[i]))
            flatten_parameter(&collapser, accesses, kernel->parameters.items[i]);
    for (uint32_t i = 0; i < kernel->axes.count; i++)
        require_axis_ends(b, &kernel->axes.items[i], is_small);
    declare_indexes(&collapser, &kernel->axes);
    ir_append(&b->out, kernel->body);
    kernel->body = end_chain(b, (IrChain){0});
    kernel->axes.items[0] =
        (IrAxis){collapser.place, make_zero(b, I64_TYPE), make_ref(b, collapser.total)};
    kernel->axes.count = 1;
    prune_variables(s->unit->scratch, kernel, false);
    return true;
}

// A last axis over a pixel's channels becomes a loop, so that one division serves them all.
bool absorb_channels(Scheduler *s) {
    enum { MOST_CHANNELS = 4 };
    Builder *b = &s->b;
    IrFunction *kernel = s->unit->kernel;
    const IrAxis *last = &kernel->axes.items[kernel->axes.count - 1];
    if (kernel->axes.count < (target_is_serial(s->target) ? 2 : 3) ||
        !is_constant(last->start, 0) || last->end->kind != IR_CONSTANT ||
        last->end->bits > MOST_CHANNELS)
        return false;
    b->span = kernel->span;
    add_for(b, last->index, last->start, last->end, NULL, kernel->body);
    kernel->body = end_chain(b, (IrChain){0});
    kernel->axes.count--;
    return true;
}
