// Rewrites a map kernel over several axes as one over a single axis that counts through them all.
//
// Groups laid over short rows are mostly idle, and their threads cannot move 16 bytes at a time.
// A view that each index touches only at its own place is read flat. Any other use of an index
// costs a division.
#include "lower/rewrite.h"

typedef struct {
    const IrVar *var;
    uint32_t count;
} Mentions;

static void count_mention(IrExpr *expr, void *context) {
    Mentions *mentions = context;
    mentions->count += expr->kind == IR_VARIABLE && expr->var == mentions->var;
}

static uint32_t mentions_of(const IrFunction *kernel, const IrVar *var) {
    Mentions mentions = {var, 0};
    ir_walk(kernel->body, &(IrWalk){.expr = count_mention, .context = &mentions});
    return mentions.count;
}

static bool can_be_flat(const IrFunction *kernel, const IrVar *view) {
    if (view->mode == MODE_VALUE || view->type->count != kernel->axes.count)
        return false;
    for (uint32_t i = 0; i < kernel->axes.count; i++) {
        const IrAxis *axis = &kernel->axes.items[i];
        if (!is_constant(axis->start, 0) || !ir_same(axis->end, view->dims[i]))
            return false;
    }
    return view_is_elementwise(kernel, view);
}

bool merging_divides(const IrFunction *kernel) {
    uint32_t flat_elements = 0;
    for (uint32_t i = 0; i < kernel->parameters.count; i++)
        if (can_be_flat(kernel, kernel->parameters.items[i]))
            flat_elements += mentions_of(kernel, kernel->parameters.items[i]);
    for (uint32_t i = 0; i < kernel->axes.count; i++)
        if (mentions_of(kernel, kernel->axes.items[i].index) > flat_elements)
            return true;
    return false;
}

typedef struct {
    Builder b;
    IrVar *place, *total; // the new axis' index and length
    const Type *counter;  // the type to divide in
    IrVar *view;          // being made flat
} Merger;

static void index_flatly(IrExpr *expr, void *context) {
    Merger *merger = context;
    if (!is_element_of(expr, merger->view))
        return;
    expr->operands[0] = make_ref(&merger->b, merger->view);
    expr->operands[1] = make_ref(&merger->b, merger->place);
    expr->operand_count = 2;
}

static void make_flat(Merger *merger, IrVar *view) {
    Builder *b = &merger->b;
    const Type *type = view->type;
    view->type = type_view(b->session, type->element, 1, type->space, type->read_only);
    view->dims[0] = make_ref(b, merger->total);
    merger->view = view;
    ir_walk(b->function->body, &(IrWalk){.expr = index_flatly, .context = merger});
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

// What range analysis would have learnt from the axis itself.
static void require_ends(Builder *b, const IrAxis *axis, bool is_small) {
    if (is_small) {
        require(b, OP_GREATER_EQUAL, make_unchecked_copy(b, axis->start),
                make_int(b, I64_TYPE, -SMALL_LENGTH));
        require(b, OP_LESS_EQUAL, make_unchecked_copy(b, axis->end),
                make_int(b, I64_TYPE, SMALL_LENGTH));
    }
    require(b, OP_LESS, make_unchecked_copy(b, axis->start), make_unchecked_copy(b, axis->end));
}

// The `min` changes nothing, but shows that the index is within its axis.
static void declare_index(Merger *merger, const IrAxis *axis, IrExpr *offset) {
    Builder *b = &merger->b;
    IrExpr *within = make_binary(b, OP_MIN, make_cast(b, I64_TYPE, offset),
                                 make_plus(b, length_of(b, axis), -1));
    axis->index->kind = VAR_LET;
    add_declaration(b, axis->index,
                    make_binary(b, OP_ADD, make_unchecked_copy(b, axis->start), within));
}

// Each index comes from the place alone, so one that is not used costs nothing.
static void declare_indexes(Merger *merger, const IrAxisList *axes) {
    Builder *b = &merger->b;
    IrExpr *stride = NULL;
    for (uint32_t i = axes->count; i-- > 0;) {
        const IrAxis *axis = &axes->items[i];
        IrExpr *length = make_cast(b, merger->counter, length_of(b, axis));
        IrExpr *offset = make_cast(b, merger->counter, make_ref(b, merger->place));
        if (stride)
            offset = divided(b, OP_DIVIDE, offset, make_copy(b, stride));
        if (i > 0)
            offset = divided(b, OP_REMAINDER, offset, make_copy(b, length));
        if (mentions_of(b->function, axis->index))
            declare_index(merger, axis, offset);
        stride = stride ? make_binary(b, OP_MULTIPLY, stride, length) : length;
    }
}

void merge_axes(Session *session, IrFunction *kernel, bool is_small) {
    Merger merger = {.b = {.session = session, .function = kernel, .span = kernel->span},
                     .counter = is_small ? U32_TYPE : I64_TYPE};
    Builder *b = &merger.b;
    merger.place = make_variable(b, VAR_INDEX, "place", I64_TYPE);
    merger.total = add_parameter(b, "total", I64_TYPE);
    for (uint32_t i = 0; i < kernel->parameters.count; i++)
        if (can_be_flat(kernel, kernel->parameters.items[i]))
            make_flat(&merger, kernel->parameters.items[i]);
    for (uint32_t i = 0; i < kernel->axes.count; i++)
        require_ends(b, &kernel->axes.items[i], is_small);
    declare_indexes(&merger, &kernel->axes);
    ir_append(&b->out, kernel->body);
    kernel->body = b->out.first;
    kernel->axes.items[0] =
        (IrAxis){merger.place, make_zero(b, I64_TYPE), make_ref(b, merger.total)};
    kernel->axes.count = 1;
}
