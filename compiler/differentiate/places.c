// Places and views in normal form, where each is one tree from its root variable.
#include "differentiate/differentiator.h"
#include "ir/layout.h"

static IrExpr *leading_count(Builder *b, const IrExpr *view, uint32_t dimensions) {
    IrExpr *count = make_int(b, I64_TYPE, 1);
    for (uint32_t i = 0; i < dimensions; i++)
        count = make_binary(b, OP_MULTIPLY, count, view_length(b, view, i));
    return count;
}

// How many dimensions beneath it an IR_MERGE or IR_FLATTEN makes into its first.
static uint32_t merged_rank(const IrExpr *view) {
    return view->operands[0]->type->count + 1 - view->type->count;
}

IrExpr *view_length(Builder *b, const IrExpr *view, uint32_t dimension) {
    if (view->kind == IR_VARIABLE)
        return make_copy(b, view->var->dims[dimension]);
    IrExpr *const *operands = view->operands;
    if (view->kind == IR_CHOOSE)
        return make_choice(b, make_copy(b, operands[0]), view_length(b, operands[1], dimension),
                           view_length(b, operands[2], dimension));
    if (view->kind == IR_RESHAPE)
        return make_copy(b, operands[dimension + 1]);
    if (view->kind == IR_MERGE || view->kind == IR_FLATTEN)
        return dimension ? view_length(b, operands[0], dimension + merged_rank(view) - 1)
                         : leading_count(b, operands[0], merged_rank(view));
    if (view->kind == IR_VIEW_OF) {
        const Type *array = operands[0]->type;
        for (; dimension; dimension--)
            array = array->element;
        return make_int(b, I64_TYPE, array->count);
    }
    IrExpr *length = view_length(b, operands[0],
                                 view->kind == IR_ROW       ? dimension + view->operand_count - 1
                                 : view->kind == IR_PERMUTE ? view->order[dimension]
                                                            : dimension);
    if (view->kind == IR_STEP && view->number == dimension)
        return make_binary(b, OP_CEIL_DIV, length, make_copy(b, operands[1]));
    if (view->kind == IR_SLICE && view->number == dimension)
        return make_binary(b, OP_SUBTRACT,
                           view->operand_count > 2 ? make_copy(b, operands[2]) : length,
                           make_copy(b, operands[1]));
    return length;
}

static bool is_view_of_array(const IrExpr *view) {
    while (view->kind != IR_VIEW_OF && view->kind != IR_VARIABLE)
        view = view->operands[0];
    return view->kind == IR_VIEW_OF;
}

// The indexes beneath a view that only has another shape.
static void unravel(Builder *b, const IrExpr *view, IrExpr **indexes, IrExpr **below) {
    const IrExpr *base = view->operands[0];
    const bool is_reshape = view->kind == IR_RESHAPE;
    const uint32_t rank = is_reshape ? base->type->count : merged_rank(view);
    IrExpr *position = make_zero(b, I64_TYPE);
    for (uint32_t i = 0; i < view->type->count; i++)
        if (!i)
            position = make_cast(b, I64_TYPE, indexes[0]);
        else if (is_reshape)
            position = make_binary(b, OP_ADD,
                                   make_binary(b, OP_MULTIPLY, position, view_length(b, view, i)),
                                   indexes[i]);
        else
            below[rank + i - 1] = indexes[i];
    for (uint32_t i = rank; i-- > 0;) {
        below[i] = i ? make_binary(b, OP_REMAINDER, make_copy(b, position), view_length(b, base, i))
                     : position;
        position = i ? make_binary(b, OP_DIVIDE, position, view_length(b, base, i)) : NULL;
    }
}

static IrExpr *folded_element(Builder *b, IrExpr *view, IrExpr **indexes) {
    const uint32_t rank = view->type->count;
    const bool is_reshaped = view->kind >= IR_MERGE && view->kind <= IR_FLATTEN;
    if (view->kind == IR_VIEW_OF) {
        IrExpr *place = folded_place(b, view->operands[0]);
        for (uint32_t i = 0; i < rank; i++)
            place = make_index(b, place, indexes[i]);
        return place;
    }
    if (view->kind == IR_VARIABLE || (is_reshaped && !is_view_of_array(view) &&
                                      (view->kind == IR_RESHAPE || merged_rank(view) > 1))) {
        IrExpr *element =
            ir_new_expr(b->session, IR_ELEMENT, view->type->element, b->span, rank + 1);
        for (uint32_t i = 0; i <= rank; i++)
            element->operands[i] = i ? indexes[i - 1] : view;
        return element;
    }
    IrExpr *below[MAX_RANK] = {0};
    const uint32_t fixed = view->kind == IR_ROW ? view->operand_count - 1 : 0;
    for (uint32_t i = 0; i < fixed; i++)
        below[i] = view->operands[i + 1];
    for (uint32_t i = 0; i < rank && !is_reshaped; i++)
        below[view->kind == IR_PERMUTE ? view->order[i] : fixed + i] = indexes[i];
    if (is_reshaped)
        unravel(b, view, indexes, below);
    if (view->kind == IR_SLICE || view->kind == IR_STEP)
        below[view->number] = make_binary(b, view->kind == IR_SLICE ? OP_ADD : OP_MULTIPLY,
                                          indexes[view->number], view->operands[1]);
    return folded_element(b, view->operands[0], below);
}

IrExpr *folded_place(Builder *b, IrExpr *place) {
    b->span = place->span;
    if (place->kind == IR_ELEMENT)
        return folded_element(b, place->operands[0], place->operands + 1);
    if (ir_is_part(place))
        place->operands[0] = folded_place(b, place->operands[0]);
    return place;
}

IrExpr *rerooted(Builder *b, const IrExpr *place, IrVar *root) {
    if (place->kind == IR_VARIABLE)
        return ir_variable(b->session, root, place->span);
    IrExpr *copy = ir_copy_node(b->session, place);
    for (uint32_t i = 0; i < place->operand_count; i++)
        copy->operands[i] =
            i ? make_copy(b, place->operands[i]) : rerooted(b, place->operands[0], root);
    const bool is_view = root->type->kind == TYPE_VIEW;
    if (copy->type->kind == TYPE_VIEW)
        copy->type = type_view(b->session, copy->type->element, copy->type->count,
                               is_view ? root->type->space : SPACE_PRIVATE,
                               is_view ? root->type->read_only : root->kind != VAR_MUTABLE);
    return copy;
}

void demand_layouts(Differentiator *d, IrExpr *expr) {
    if (expr->kind < IR_MERGE || expr->kind > IR_FLATTEN || !expr->operands[0]->type->count)
        return;
    const IrExpr *base = expr->operands[0];
    const Layout layout = layout_of(base);
    const LayoutDemand demand = expr->kind == IR_MERGE ? DEMAND_UNSPLIT : DEMAND_DENSE;
    if (demand == DEMAND_DENSE ? layout_first_packed(&layout, base->type->count) != 0
                               : layout_is_split(&layout))
        refuse_gradient(d, expr->span,
                        "this is given a view that is not contiguous; `copy` that to a `buffer`");
    IrVar *root = ir_root(base);
    if (root && root->type->kind == TYPE_VIEW && root->demand < demand)
        root->demand = (uint8_t)demand;
}

bool writes_operand(const IrExpr *call, uint32_t position) {
    if (call->kind == IR_CALL)
        return call->callee->parameters.items[position]->mode > MODE_IN;
    return (ir_is_operation(call, OP_FILL) || ir_is_operation(call, OP_COPY)) && position == 0;
}

bool has_variable(IrVarList vars, const IrVar *var) {
    EACH_ITEM (item, vars)
        if (*item == var)
            return true;
    return false;
}

typedef struct {
    Session *session;
    bool only_written;
    Map seen; // those that it declares too
    IrVarList found;
} OuterFinder;

// Only what can change is of interest.
static void note_outer(OuterFinder *finder, IrVar *var) {
    if (!var || (var->kind != VAR_MUTABLE && var->kind != VAR_BUFFER) ||
        map_get_address(&finder->seen, var))
        return;
    map_put_address(finder->session, &finder->seen, var, var);
    PUSH(finder->session, finder->found, var);
}

static void find_outer_in_stmt(IrStmt *stmt, void *context) {
    OuterFinder *finder = context;
    if (stmt->var)
        map_put_address(finder->session, &finder->seen, stmt->var, stmt->var);
    if (stmt->target)
        note_outer(finder, ir_root(stmt->target));
}

static void find_outer_in_expr(IrExpr *expr, void *context) {
    OuterFinder *finder = context;
    if (expr->kind == IR_VARIABLE && !finder->only_written)
        note_outer(finder, expr->var);
    for (uint32_t i = 0; i < expr->operand_count; i++)
        if (writes_operand(expr, i))
            note_outer(finder, ir_root(expr->operands[i]));
}

IrVarList outer_variables(Differentiator *d, IrStmt *stmt, bool only_written) {
    OuterFinder finder = {d->b.session, .only_written = only_written};
    IrStmt alone = *stmt;
    alone.next = NULL;
    ir_walk(&alone, &(IrWalk){find_outer_in_stmt, find_outer_in_expr, &finder});
    return finder.found;
}
