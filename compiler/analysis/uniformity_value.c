// Follows differences between threads through expressions and calls.
#include "analysis/uniformity_flow.h"
#include "ir/layout.h"

static Node *join_operands(Flow *flow, const IrExpr *expr, uint32_t first) {
    Node *all = NULL;
    for (uint32_t i = first; i < expr->operand_count; i++)
        all = join(flow, all, uniformity_value(flow, expr->operands[i]));
    return all;
}

Node *uniformity_read(Flow *flow, const Reference *reference) {
    Node *value = reference->fixed;
    for (uint32_t i = 0; i < reference->cells.count; i++)
        value = join(flow, value, reference->cells.items[i]->value);
    return value;
}

void uniformity_write(Flow *flow, const Reference *reference, Node *value, const IrExpr *place) {
    if (!reference->cells.count)
        return;
    const IrVar *root = ir_root(place);
    value = join(flow, join(flow, value, reference->fixed), flow->control);
    if (root)
        value = divergence_label(flow->graph, value, ROLE_VARIABLE, place->span, root->name);
    bool erases = reference->is_whole && !flow->optional;
    for (uint32_t i = 0; i < reference->cells.count; i++) {
        DivergenceCell *cell = reference->cells.items[i];
        divergence_set(flow->graph, cell, erases ? value : join(flow, value, cell->value));
    }
}

static Node *dimension(const Reference *view, uint32_t axis) {
    return view->dims ? view->dims[axis] : NULL;
}

Node *uniformity_branch(Flow *flow, const IrExpr *condition) {
    Node *value = uniformity_value(flow, condition);
    Node *label = divergence_label(flow->graph, value, ROLE_CONDITION, condition->span, NULL);
    flow->control = join(flow, label, flow->control);
    return value;
}

static CellList cell_union(Flow *flow, const CellList *a, const CellList *b) {
    CellList both = {0};
    uint32_t visit = ++flow->graph->visit;
    for (uint32_t i = 0; i < a->count + b->count; i++) {
        DivergenceCell *cell = i < a->count ? a->items[i] : b->items[i - a->count];
        if (cell->visit != visit)
            PUSH(flow->graph->session, both, cell);
        cell->visit = visit;
    }
    return both;
}

// `&&`, `||` and `? :`.
static Node *conditional_value(Flow *flow, const IrExpr *expr) {
    Node *outer = flow->control;
    Node *condition = uniformity_branch(flow, expr->operands[0]);
    flow->optional++;
    Node *rest = join_operands(flow, expr, 1);
    flow->optional--;
    flow->control = outer;
    return join(flow, condition, rest);
}

static Reference chosen_view(Flow *flow, const IrExpr *expr) {
    Node *outer = flow->control;
    Node *condition = uniformity_branch(flow, expr->operands[0]);
    flow->optional++;
    Reference a = uniformity_reference(flow, expr->operands[1]);
    Reference b = uniformity_reference(flow, expr->operands[2]);
    flow->optional--;
    flow->control = outer;
    Reference view = {.fixed = join(flow, condition, join(flow, a.fixed, b.fixed)),
                      .dims = new_dims(flow),
                      .cells = cell_union(flow, &a.cells, &b.cells)};
    for (uint32_t i = 0; i < expr->type->count; i++)
        view.dims[i] = join(flow, condition, join(flow, dimension(&a, i), dimension(&b, i)));
    return view;
}

// A field, lanes, an element, a row, or the same elements in another shape.
static Reference part_of(Flow *flow, const IrExpr *expr) {
    Reference whole = uniformity_reference(flow, expr->operands[0]);
    Reference part = {.fixed = whole.fixed, .cells = whole.cells};
    Node *all = join_operands(flow, expr, 1);
    part.fixed = join(flow, part.fixed, all);
    if (expr->type->kind != TYPE_VIEW) {
        part.is_whole = whole.is_whole && expr->kind == IR_ELEMENT && expr->operand_count == 1;
        return part;
    }
    part.dims = new_dims(flow);
    // A slice or a reshape that fails is empty, so its lengths follow all that its check does.
    for (uint32_t i = 0; i < expr->operands[0]->type->count; i++)
        if (expr->kind == IR_SLICE || expr->kind == IR_STEP ? i == expr->number
            : expr->kind == IR_MERGE                        ? i < merged_count(expr)
                                                            : expr->kind > IR_MERGE)
            all = join(flow, all, dimension(&whole, i));
    for (uint32_t i = 0; i < expr->type->count; i++) {
        const int from = view_kept_dimension(expr, i);
        part.dims[i] = from < 0 ? all : dimension(&whole, (uint32_t)from);
    }
    return part;
}

Reference uniformity_reference(Flow *flow, const IrExpr *expr) {
    switch (expr->kind) {
    case IR_VARIABLE: return flow->variables[expr->var->id];
    case IR_VIEW_OF: return uniformity_reference(flow, expr->operands[0]);
    case IR_FIELD:
    case IR_SWIZZLE:
    case IR_INDEX:
    case IR_ELEMENT:
    case IR_ROW:
    case IR_SLICE:
    case IR_STEP:
    case IR_PERMUTE:
    case IR_MERGE:
    case IR_RESHAPE:
    case IR_FLATTEN: return part_of(flow, expr);
    case IR_CONSTANT:
    case IR_OPERATION:
    case IR_CONVERT:
    case IR_BITCAST:
    case IR_AND:
    case IR_OR:
    case IR_CHOOSE:
    case IR_SPLAT:
    case IR_CONSTRUCT:
    case IR_CALL:
    case IR_TARGET:
    case IR_DIMENSION:
    case IR_DEREFERENCE:
    case IR_OFFSET:
    case IR_ADDRESS: break;
    }
    if (expr->kind == IR_CHOOSE && expr->type->kind == TYPE_VIEW)
        return chosen_view(flow, expr);
    return (Reference){.fixed = uniformity_value(flow, expr)};
}

static Node *built_in_source(Flow *flow, const IrExpr *expr, Divergence divergence) {
    return divergence_source(flow->graph, divergence, ROLE_BUILT_IN, expr->span,
                             operation_info(expr->operation)->name);
}

static void demand(Flow *flow, const IrExpr *operation, UniformityNeed need, Node *node) {
    PUSH(flow->graph->session, flow->analysis->demands,
         ((Demand){operation, need, node, flow->caller}));
}

static Node *operation_value(Flow *flow, const IrExpr *expr) {
    Operation operation = expr->operation;
    if (operation == OP_STORE) {
        Reference view = uniformity_reference(flow, expr->operands[0]);
        view.is_whole = false;
        uniformity_write(flow, &view, join_operands(flow, expr, 1), expr->operands[0]);
        return NULL;
    }
    if (operation == OP_LOAD) {
        Reference view = uniformity_reference(flow, expr->operands[0]);
        Node *index = uniformity_value(flow, expr->operands[1]);
        return join(flow, index, uniformity_read(flow, &view));
    }
    // All get the one thread's value, however much the threads differ.
    const bool picks_one = operation == OP_SHUFFLE || operation == OP_GROUP_BROADCAST;
    if (picks_one)
        uniformity_value(flow, expr->operands[0]);
    Node *operands = join_operands(flow, expr, picks_one);
    if (operation_has(operation, TRAIT_MEETS_GROUP | TRAIT_MEETS_WARP))
        demand(flow, expr, operation_has(operation, TRAIT_MEETS_GROUP) ? NEED_GROUP : NEED_WARP,
               flow->control);
    if (operation == OP_GROUP_BROADCAST)
        demand(flow, expr, NEED_SOURCE, operands);
    if (operation == OP_SHUFFLE)
        return join(flow, operands, built_in_source(flow, expr, DIVERGENCE_WARPS));
    if (operation_has(operation, TRAIT_GROUP_UNIFORM))
        return NULL;
    if (operation_has(operation, TRAIT_WARP_UNIFORM))
        return built_in_source(flow, expr, DIVERGENCE_WARPS);
    if (operation == OP_THREAD_INDEX || operation == OP_LANE ||
        operation_has(operation, TRAIT_ATOMIC))
        return built_in_source(flow, expr, DIVERGENCE_THREADS);
    return operands;
}

// Whether a variable that the callee may write is passed to it twice.
static bool arguments_alias(Flow *flow, const IrFunction *callee, const Reference *arguments) {
    uint32_t visit = ++flow->graph->visit;
    for (int writers = 1; writers >= 0; writers--) {
        for (uint32_t i = 0; i < callee->parameters.count; i++) {
            if (writes_variable(callee->parameters.items[i]) != writers)
                continue;
            for (uint32_t c = 0; c < arguments[i].cells.count; c++) {
                DivergenceCell *cell = arguments[i].cells.items[c];
                if (cell->visit == visit)
                    return true;
                if (writers)
                    cell->visit = visit;
            }
        }
    }
    return false;
}

// A size is the first dimension that names it.
static void bind_sizes(Flow *flow, const IrFunction *callee, const Reference *arguments,
                       Node **actuals) {
    if (!callee->sizes.count)
        return;
    Map slots = {0};
    for (uint32_t i = 0; i < callee->sizes.count; i++)
        map_put_address(flow->graph->session, &slots, callee->sizes.items[i],
                        &actuals[size_formal(callee, i)]);
    for (uint32_t i = callee->parameters.count; i-- > 0;) {
        const IrVar *parameter = callee->parameters.items[i];
        uint32_t rank = parameter->type->kind == TYPE_VIEW ? parameter->type->count : 0;
        while (rank-- > 0) {
            const IrExpr *dim = parameter->dims[rank];
            Node **slot = dim->kind == IR_VARIABLE ? map_get_address(&slots, dim->var) : NULL;
            if (slot)
                *slot = dimension(&arguments[i], rank);
        }
    }
}

static Node **pass_arguments(Flow *flow, const IrFunction *callee, const Reference *arguments,
                             const UniformitySummary *summary, const CallChain *site) {
    uint32_t count = size_formal(callee, callee->sizes.count);
    Node **actuals = NEW_ARRAY(flow->graph->session, Node *, count);
    actuals[0] = flow->control;
    for (uint32_t i = 0; i < callee->parameters.count; i++) {
        actuals[parameter_formal(i, FORMAL_FIXED)] = arguments[i].fixed;
        if (arguments[i].cells.count)
            actuals[parameter_formal(i, FORMAL_CONTENTS)] = uniformity_read(flow, &arguments[i]);
    }
    bind_sizes(flow, callee, arguments, actuals);
    if (!(callee->effects & (EFFECT_MEETS_GROUP | EFFECT_MEETS_WARP)))
        return actuals;
    for (uint32_t i = 0; i < count; i++) {
        Node *actual = divergence_label(flow->graph, actuals[i], ROLE_ARGUMENT, site->span, NULL);
        if (!actual)
            continue;
        actual->call = site;
        PUSH(flow->graph->session, flow->analysis->passings,
             ((Passing){summary->formals[i], actual}));
    }
    return actuals;
}

static Node *output_at(Flow *flow, const Output *output, Node **actuals, const CallChain *site) {
    if (!output->value)
        return NULL;
    Node *node = divergence_node(flow->graph, ROLE_RESULT, site->span, site->callee);
    divergence_inherit(flow->graph, node, output->value);
    for (uint32_t i = 0; i < output->formals.count; i++)
        divergence_depend(flow->graph, node, actuals[output->formals.items[i]->position]);
    return node;
}

static Node *call_value(Flow *flow, const IrExpr *call) {
    Session *session = flow->graph->session;
    IrFunction *callee = call->callee;
    session_check_stack(session, call->span);
    Reference *arguments = NEW_ARRAY(session, Reference, call->operand_count);
    for (uint32_t i = 0; i < call->operand_count; i++) {
        const IrExpr *argument = call->operands[i];
        arguments[i] = argument->type->kind == TYPE_VIEW
                           ? uniformity_reference(flow, argument)
                           : (Reference){.fixed = uniformity_value(flow, argument)};
    }
    CallChain *site = NEW(session, CallChain);
    *site = (CallChain){call->span, callee->name, flow->caller};
    const UniformitySummary *summary =
        uniformity_summary(flow->analysis, callee, arguments_alias(flow, callee, arguments), site);
    Node **actuals = pass_arguments(flow, callee, arguments, summary, site);
    for (uint32_t i = 0; i < call->operand_count; i++)
        if (writes_variable(callee->parameters.items[i]))
            uniformity_write(flow, &arguments[i],
                             output_at(flow, &summary->written[i], actuals, site),
                             call->operands[i]);
    return output_at(flow, &summary->result, actuals, site);
}

Node *uniformity_value(Flow *flow, const IrExpr *expr) {
    Reference reference;
    switch (expr->kind) {
    case IR_TARGET: return flow->target;
    case IR_OPERATION: return operation_value(flow, expr);
    case IR_CALL: return call_value(flow, expr);
    case IR_AND:
    case IR_OR:
    case IR_CHOOSE: return conditional_value(flow, expr);
    case IR_DIMENSION:
        reference = uniformity_reference(flow, expr->operands[0]);
        return dimension(&reference, expr->number);
    case IR_VARIABLE:
    case IR_FIELD:
    case IR_SWIZZLE:
    case IR_INDEX:
    case IR_ELEMENT:
        reference = uniformity_reference(flow, expr);
        return uniformity_read(flow, &reference);
    case IR_CONSTANT:
    case IR_CONVERT:
    case IR_BITCAST:
    case IR_SPLAT:
    case IR_CONSTRUCT:
    case IR_ROW:
    case IR_SLICE:
    case IR_STEP:
    case IR_PERMUTE:
    case IR_MERGE:
    case IR_RESHAPE:
    case IR_FLATTEN:
    case IR_VIEW_OF:
    case IR_DEREFERENCE:
    case IR_OFFSET:
    case IR_ADDRESS: break;
    }
    return join_operands(flow, expr, 0);
}
