// How each way of deriving a view changes its layout.
#include "ir/layout.h"

#include <string.h>

enum { UNRELATED = INT8_MIN, GONE = -1 };

// `places` gives each old dimension's new position, or GONE.
static Layout moved(const Layout *old, uint32_t old_rank, const int *places, uint32_t rank) {
    Layout layout = {0};
    for (int d = 0; d < (int)old_rank; d++) {
        if (places[d] == GONE)
            continue;
        const int inner = d + 1 + old->inner[d];
        const int place = old->inner[d] == UNRELATED ? GONE
                          : inner == (int)old_rank   ? (int)rank
                                                     : places[inner];
        layout.inner[places[d]] = (int8_t)(place == GONE ? UNRELATED : place - places[d] - 1);
        layout.carries[places[d]] = old->carries[d];
    }
    return layout;
}

// No step passes exactly over a dimension whose length has changed.
static Layout shortened(Layout layout, uint32_t rank, uint32_t dimension) {
    for (int d = 0; d < (int)rank; d++)
        if (d + 1 + layout.inner[d] == (int)dimension)
            layout.inner[d] = UNRELATED;
    return layout;
}

// Drops the first dimensions, and leaves room for `added` new ones.
static Layout without_first(const Layout *old, uint32_t old_rank, uint32_t count, uint32_t added) {
    int places[MAX_RANK];
    for (uint32_t d = 0; d < old_rank; d++)
        places[d] = d < count ? GONE : (int)(d - count + added);
    return moved(old, old_rank, places, old_rank - count + added);
}

static Layout merged(const Layout *old, const IrExpr *merge) {
    const uint32_t count = merged_count(merge);
    Layout layout = without_first(old, merge->operands[0]->type->count, count, 1);
    for (uint32_t d = 0; d + 1 < count; d++)
        layout.carries[0] += !layout_merges(old, d);
    if (layout.carries[0] || (count && !layout_merges(old, count - 1)))
        layout.inner[0] = UNRELATED;
    return layout;
}

static Layout permuted(const Layout *old, const IrExpr *permute) {
    const uint32_t rank = permute->type->count;
    int places[MAX_RANK] = {0};
    for (uint32_t d = 0; d < rank; d++)
        places[permute->order[d]] = (int)d;
    return moved(old, rank, places, rank);
}

static Layout joined(Layout a, const Layout *b) {
    for (uint32_t d = 0; d < MAX_RANK; d++) {
        if (a.inner[d] != b->inner[d])
            a.inner[d] = UNRELATED;
        if (a.carries[d] < b->carries[d])
            a.carries[d] = b->carries[d];
    }
    return a;
}

Layout layout_of(const IrExpr *view) {
    if (view->kind == IR_VARIABLE)
        return view->var->layout;
    if (view->kind == IR_CHOOSE) {
        const Layout other = layout_of(view->operands[2]);
        return joined(layout_of(view->operands[1]), &other);
    }
    if (view->kind < IR_ROW || view->kind > IR_MERGE)
        return (Layout){0};
    const uint32_t rank = view->operands[0]->type->count;
    Layout layout = layout_of(view->operands[0]);
    if (view->kind == IR_ROW)
        return without_first(&layout, rank, view->operand_count - 1, 0);
    if (view->kind == IR_STEP)
        layout.inner[view->number] = UNRELATED;
    return view->kind == IR_MERGE     ? merged(&layout, view)
           : view->kind == IR_PERMUTE ? permuted(&layout, view)
                                      : shortened(layout, rank, view->number);
}

Layout layout_strided(uint32_t first_packed) {
    Layout layout = {0};
    memset(layout.inner, UNRELATED, first_packed);
    return layout;
}

uint32_t layout_first_packed(const Layout *layout, uint32_t rank) {
    while (rank && layout_merges(layout, rank - 1))
        rank--;
    return rank;
}

bool layout_is_split(const Layout *layout) {
    for (uint32_t d = 0; d < MAX_RANK; d++)
        if (layout->carries[d])
            return true;
    return false;
}

bool layout_word(const Layout *layout, uint32_t rank, uint32_t position, LayoutWord *word) {
    for (uint32_t d = 0; d < layout_first_packed(layout, rank); d++) {
        const uint32_t count = layout->carries[d] ? WORD_PERIOD + 2U * layout->carries[d] : 1;
        if (position < count) {
            const uint32_t past = position < WORD_PERIOD ? 0 : position - WORD_PERIOD;
            *word = (LayoutWord){(LayoutWordKind)(position - past / 2 * 2), d, past / 2};
            return true;
        }
        position -= count;
    }
    return false;
}

int view_kept_dimension(const IrExpr *view, uint32_t dimension) {
    if (view->kind == IR_ROW)
        return (int)(dimension + view->operand_count - 1);
    if (view->kind == IR_PERMUTE)
        return view->order[dimension];
    if (view->kind == IR_MERGE)
        return dimension ? (int)(dimension + merged_count(view) - 1) : -1;
    const bool is_cut = view->kind == IR_SLICE || view->kind == IR_STEP;
    return is_cut && dimension != view->number ? (int)dimension : -1;
}

static void lay_out_let(IrStmt *stmt, void *context) {
    (void)context;
    if (stmt->kind == IR_DECLARE && stmt->value && stmt->var->type->kind == TYPE_VIEW)
        stmt->var->layout = layout_of(stmt->value);
}

static void lay_out_parameters(IrExpr *call, void *context) {
    (void)context;
    for (uint32_t i = 0; call->kind == IR_CALL && i < call->operand_count; i++) {
        IrVar *parameter = call->callee->parameters.items[i];
        if (parameter->mode != MODE_VALUE)
            parameter->layout = joined(layout_of(call->operands[i]), &parameter->layout);
    }
}

// A layout that is joined with the contiguous one keeps all that a callee can use of it.
void layouts_propagate(IrFunctionList functions) {
    for (uint32_t i = 0; i + 1 < functions.count; i++)
        for (uint32_t p = 0; p < functions.items[i]->parameters.count; p++)
            functions.items[i]->parameters.items[p]->layout = (Layout){0};
    for (uint32_t i = functions.count; i-- > 0;)
        ir_walk_function(functions.items[i], &(IrWalk){lay_out_let, lay_out_parameters, NULL});
}

IrExpr *make_permuted(Session *session, IrExpr *view, const uint8_t *order, Span span) {
    const uint32_t rank = view->type->count;
    uint32_t unmoved = 0;
    while (unmoved < rank && order[unmoved] == unmoved)
        unmoved++;
    if (unmoved == rank)
        return view;
    IrExpr *permute = ir_node(session, IR_PERMUTE, view->type, span, view, NULL, NULL);
    memcpy(permute->order, order, rank);
    return permute;
}
