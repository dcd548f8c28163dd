// Finds the group and warp operations that only some threads reach.
//
// Each function is walked once, into a graph in which a value depends on its operands and an
// assignment on the threads that reach it. A call's results depend on just those arguments that
// they do inside the callee, so calls do not taint each other. Only when every graph is built are
// arguments joined to parameters, since an operation is wrong if any one call makes it so.
//
// The warp's width plays no part, so that what one device accepts, all do.
#include "analysis/uniformity.h"

#include "analysis/uniformity_flow.h"

static void walk_chain(Flow *flow, IrStmt *chain);

static Node *written_memory(Flow *flow, const IrVar *view) {
    return divergence_source(flow->graph, DIVERGENCE_THREADS, ROLE_MEMORY, view->span, view->name);
}

static Node **declared_dims(Flow *flow, const IrVar *view) {
    Node **dims = new_dims(flow);
    for (uint32_t i = 0; i < view->type->count; i++)
        dims[i] = uniformity_value(flow, view->dims[i]);
    return dims;
}

static void give_cell(Flow *flow, Reference *reference, DivergenceCell *cell, Node *value) {
    cell->value = join(flow, cell->value, value);
    PUSH(flow->graph->session, reference->cells, cell);
}

static void walk_declaration(Flow *flow, const IrStmt *stmt) {
    const IrVar *var = stmt->var;
    Reference *variable = &flow->variables[var->id];
    if (var->kind == VAR_SHARED) {
        *variable = (Reference){.fixed = written_memory(flow, var)};
    } else if (var->type->kind == TYPE_VIEW) {
        *variable = uniformity_reference(flow, stmt->value);
    } else {
        Node *value = stmt->value ? uniformity_value(flow, stmt->value) : NULL;
        if (!var->is_made)
            value = divergence_label(flow->graph, value, ROLE_VARIABLE, var->span, var->name);
        variable->is_whole = true;
        if (var->kind == VAR_MUTABLE)
            give_cell(flow, variable, NEW(flow->graph->session, DivergenceCell), value);
        else
            variable->fixed = value;
    }
}

static void walk_assignment(Flow *flow, const IrStmt *stmt) {
    Reference target = uniformity_reference(flow, stmt->target);
    flow->target = uniformity_read(flow, &target);
    uniformity_write(flow, &target, uniformity_value(flow, stmt->value), stmt->target);
}

// Walks one way through an `if`, then undoes it. Gives the control at its end.
static Node *walk_arm(Flow *flow, IrStmt *body, DivergenceMeeting *after) {
    Node *start = flow->control;
    uint32_t mark = flow->graph->history.count;
    walk_chain(flow, body);
    if (!flow->is_dead)
        divergence_arrive(flow->graph, after);
    divergence_rewind(flow->graph, mark);
    Node *end = flow->control;
    flow->control = start;
    flow->is_dead = false;
    return end;
}

// Threads meet again after an `if`, unless some of them jump out of it.
static void walk_if(Flow *flow, const IrStmt *stmt) {
    Node *rejoined = flow->control;
    DivergenceMeeting after = divergence_meeting(flow->graph);
    for (bool is_last = false; !is_last; stmt = stmt->otherwise) {
        flow->optional++;
        uniformity_branch(flow, stmt->value);
        flow->optional--;
        is_last = !stmt->otherwise || stmt->otherwise->kind != IR_IF || stmt->otherwise->next;
        for (int side = 0; side <= is_last; side++) {
            uint32_t jumps = flow->jumps;
            Node *end = walk_arm(flow, side ? stmt->otherwise : stmt->body, &after);
            if (flow->jumps != jumps)
                rejoined = join(flow, end, rejoined);
        }
    }
    divergence_resume(flow->graph, &after);
    flow->control = rejoined;
    flow->is_dead = !after.arrivals;
}

static void carry_variable(IrExpr *expr, void *context) {
    Flow *flow = context;
    if (expr->kind != IR_VARIABLE)
        return;
    const CellList *cells = &flow->variables[expr->var->id].cells;
    for (uint32_t i = 0; i < cells->count; i++)
        divergence_carry(flow->graph, &flow->loop->head, cells->items[i]);
}

static Node *walk_range(Flow *flow, const IrStmt *stmt) {
    Node *start = uniformity_value(flow, stmt->value);
    Node *end = uniformity_value(flow, stmt->end);
    Node *index = join(flow, start, stmt->step ? uniformity_value(flow, stmt->step) : NULL);
    flow->variables[stmt->var->id].fixed = index;
    return divergence_label(flow->graph, join(flow, index, end), ROLE_BOUNDS, stmt->var->span,
                            NULL);
}

// Those that take a `break` miss the later trips, and those that `return` miss all that follows.
static void walk_loop(Flow *flow, const IrStmt *stmt) {
    DivergenceGraph *graph = flow->graph;
    Node *outer_control = flow->control;
    FlowLoop *outer = flow->loop;
    uint32_t jumps = flow->jumps;
    FlowLoop loop = {.control = divergence_node(graph, ROLE_SILENT, stmt->span, NULL)};
    if (stmt->kind == IR_FOR)
        divergence_depend(graph, loop.control, walk_range(flow, stmt));
    divergence_depend(graph, loop.control, outer_control);
    flow->control = loop.control;
    flow->loop = &loop;

    loop.head = divergence_meeting(graph);
    divergence_arrive(graph, &loop.head);
    IrWalk carry = {.expr = carry_variable, .context = flow};
    ir_walk(stmt->body, &carry);
    if (stmt->kind == IR_WHILE) {
        ir_walk_expr(stmt->value, &carry);
        uniformity_branch(flow, stmt->value);
        divergence_depend(graph, loop.control, flow->control);
    }
    loop.exit = divergence_meeting(graph);
    divergence_arrive(graph, &loop.exit);
    walk_arm(flow, stmt->body, &loop.head);
    divergence_resume(graph, &loop.exit);

    flow->loop = outer;
    flow->control = join(flow, loop.returns, outer_control);
    flow->jumps = jumps + (loop.returns != NULL);
    if (outer) {
        divergence_depend(graph, outer->control, loop.returns);
        outer->returns = join(flow, outer->returns, loop.returns);
    }
}

static void jump(Flow *flow, const IrStmt *stmt, const char *keyword, DivergenceMeeting *to) {
    flow->control = divergence_label(flow->graph, flow->control, ROLE_JUMP, stmt->span, keyword);
    divergence_arrive(flow->graph, to);
    flow->jumps++;
    flow->is_dead = true;
    if (flow->loop && stmt->kind != IR_CONTINUE)
        divergence_depend(flow->graph, flow->loop->control, flow->control);
}

static void walk_return(Flow *flow, const IrStmt *stmt) {
    if (stmt->value) {
        Node *value = uniformity_value(flow, stmt->value);
        flow->result = join(flow, flow->result, join(flow, value, flow->control));
    }
    jump(flow, stmt, "return", &flow->exit);
    if (flow->loop)
        flow->loop->returns = join(flow, flow->loop->returns, flow->control);
}

static void walk_slot(IrExpr **slot, void *context) {
    uniformity_value(context, *slot);
}

static void walk_chain(Flow *flow, IrStmt *chain) {
    for (IrStmt *stmt = chain; stmt && !flow->is_dead; stmt = stmt->next) {
        switch (stmt->kind) {
        case IR_BLOCK: walk_chain(flow, stmt->body); break;
        case IR_DECLARE: walk_declaration(flow, stmt); break;
        case IR_ASSIGN: walk_assignment(flow, stmt); break;
        case IR_IF: walk_if(flow, stmt); break;
        case IR_WHILE:
        case IR_FOR: walk_loop(flow, stmt); break;
        case IR_BREAK: jump(flow, stmt, "break", &flow->loop->exit); break;
        case IR_CONTINUE: jump(flow, stmt, "continue", &flow->loop->head); break;
        case IR_RETURN: walk_return(flow, stmt); break;
        case IR_EVALUATE:
        case IR_ASSERT:
        case IR_PRINT:
        case IR_LAUNCH: ir_visit_slots(stmt, walk_slot, flow); break;
        }
    }
}

static Flow start_flow(UniformityAnalysis *analysis, const IrFunction *function,
                       const CallChain *caller) {
    DivergenceGraph *graph = &analysis->graph;
    return (Flow){.analysis = analysis,
                  .graph = graph,
                  .caller = caller,
                  .variables = NEW_ARRAY(graph->session, Reference, function->variable_count),
                  .exit = divergence_meeting(graph)};
}

// Where views may share a variable, one cell stands for all of them.
static Node **bind_formals(Flow *flow, const IrFunction *function, bool is_aliased) {
    Session *session = flow->graph->session;
    uint32_t count = size_formal(function, function->sizes.count);
    Node **formals = NEW_ARRAY(session, Node *, count);
    for (uint32_t i = 0; i < count; i++) {
        formals[i] = divergence_node(flow->graph, ROLE_SILENT, function->span, NULL);
        formals[i]->is_formal = true;
        formals[i]->position = i;
    }
    flow->control = formals[0];
    for (uint32_t i = 0; i < function->sizes.count; i++)
        flow->variables[function->sizes.items[i]->id].fixed = formals[size_formal(function, i)];
    DivergenceCell *common = is_aliased ? NEW(session, DivergenceCell) : NULL;
    for (uint32_t i = 0; i < function->parameters.count; i++) {
        const IrVar *parameter = function->parameters.items[i];
        Reference *variable = &flow->variables[parameter->id];
        variable->fixed = formals[parameter_formal(i, FORMAL_FIXED)];
        variable->is_whole = !is_aliased;
        if (is_private_view(parameter))
            give_cell(flow, variable, common ? common : NEW(session, DivergenceCell),
                      formals[parameter_formal(i, FORMAL_CONTENTS)]);
    }
    for (uint32_t i = 0; i < function->parameters.count; i++) {
        const IrVar *parameter = function->parameters.items[i];
        if (parameter->type->kind == TYPE_VIEW)
            flow->variables[parameter->id].dims = declared_dims(flow, parameter);
    }
    return formals;
}

static Output output_of(Flow *flow, Node *value) {
    return (Output){value, divergence_formals(flow->graph, value)};
}

const UniformitySummary *uniformity_summary(UniformityAnalysis *analysis, IrFunction *function,
                                            bool is_aliased, const CallChain *caller) {
    Session *session = analysis->graph.session;
    UniformitySummary *summary = map_get_address(&analysis->summaries[is_aliased], function);
    if (summary)
        return summary;
    summary = NEW(session, UniformitySummary);
    Flow flow = start_flow(analysis, function, caller);
    uint32_t mark = flow.graph->history.count;
    summary->formals = bind_formals(&flow, function, is_aliased);
    walk_arm(&flow, function->body, &flow.exit);
    divergence_resume(flow.graph, &flow.exit);
    flow.graph->history.count = mark; // its cells are nothing to the caller

    summary->result = output_of(&flow, flow.result);
    summary->written = NEW_ARRAY(session, Output, function->parameters.count);
    for (uint32_t i = 0; i < function->parameters.count; i++) {
        const IrVar *parameter = function->parameters.items[i];
        if (writes_variable(parameter))
            summary->written[i] =
                output_of(&flow, flow.variables[parameter->id].cells.items[0]->value);
    }
    map_put_address(session, &analysis->summaries[is_aliased], function, summary);
    return summary;
}

static void walk_kernel(UniformityAnalysis *analysis, const IrFunction *kernel) {
    Flow flow = start_flow(analysis, kernel, NULL);
    IrVar *const *parameters = kernel->parameters.items;
    for (uint32_t i = 0; i < kernel->parameters.count; i++)
        if (parameters[i]->mode == MODE_OUT || parameters[i]->mode == MODE_INOUT)
            flow.variables[parameters[i]->id].fixed = written_memory(&flow, parameters[i]);
    for (uint32_t i = 0; i < kernel->in_place.count; i++) {
        const IrVar *first = parameters[kernel->in_place.items[i].first];
        const IrVar *second = parameters[kernel->in_place.items[i].second];
        flow.variables[first->id].fixed = written_memory(&flow, first);
        flow.variables[second->id].fixed = written_memory(&flow, second);
    }
    for (uint32_t i = 0; i < kernel->threads.count; i++) {
        const IrAxis *axis = &kernel->threads.items[i];
        if (axis->end->bits - axis->start->bits != 1)
            flow.variables[axis->index->id].fixed = divergence_source(
                flow.graph, DIVERGENCE_THREADS, ROLE_INDEX, axis->index->span, axis->index->name);
    }
    walk_chain(&flow, kernel->body);
}

static void check_demand(Session *session, const Demand *demand) {
    const IrExpr *expr = demand->operation;
    const Span span = demand->need == NEED_SOURCE ? expr->operands[1]->span : expr->span;
    if (demand->control && demand->control->divergence >
                               (demand->need == NEED_WARP ? DIVERGENCE_WARPS : DIVERGENCE_NONE))
        divergence_report(session, demand->control, span, operation_info(expr->operation)->name,
                          demand->need, demand->caller);
}

static void check_whole_warps(UniformityAnalysis *analysis, const IrFunction *kernel,
                              uint32_t warp) {
    uint32_t size = ir_group_size(kernel);
    for (uint32_t i = 0; size % warp && i < analysis->demands.count; i++) {
        const Demand *demand = &analysis->demands.items[i];
        if (demand->need != NEED_WARP)
            continue;
        Session *session = analysis->graph.session;
        Span span = demand->operation->span;
        for (const CallChain *call = demand->caller; call && span.source->is_library;
             call = call->outer)
            span = call->span;
        Diagnostic *error = report_error(
            session, span,
            "`%s` needs whole warps, but a group of %u threads is no multiple of WARP (%u)",
            operation_info(demand->operation->operation)->name, size, warp);
        report_note(session, error, kernel->span, "the threads of `%s` are declared here",
                    kernel->name);
        return;
    }
}

void uniformity_check(Session *session, IrFunction *kernel, const Target *target) {
    if (!(kernel->effects & (EFFECT_MEETS_GROUP | EFFECT_MEETS_WARP)))
        return;
    UniformityAnalysis analysis = {.graph.session = session};
    walk_kernel(&analysis, kernel);
    for (uint32_t i = 0; i < analysis.passings.count; i++)
        divergence_depend(&analysis.graph, analysis.passings.items[i].formal,
                          analysis.passings.items[i].actual);
    for (uint32_t i = 0; i < analysis.demands.count; i++)
        check_demand(session, &analysis.demands.items[i]);
    check_whole_warps(&analysis, kernel, target->warp);
}
