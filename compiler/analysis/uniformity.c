// Finds the group and warp operations that only some threads reach.
//
// Each function is walked once, into a graph in which a value depends on its operands and an
// assignment on the threads that reach it. A call's results depend on just those arguments that
// they do inside the callee, so calls do not taint each other. Only when every graph is built are
// arguments joined to parameters, since an operation is wrong if any one call makes it so.
//
// The warp's width plays no part, so that what one device accepts, all do.
#include "analysis/uniformity.h"

#include "analysis/spread.h"

typedef SpreadNode Node;
typedef LIST(SpreadCell *) CellList;

// A value, place or view.
typedef struct {
    Node *fixed;    // all that decides what is read from it, but for its cells
    Node **dims;    // of a view; NULL if none of them varies
    CellList cells; // the thread's own variables that it may be part of
    bool is_whole;  // it is all of its one cell
} Reference;

typedef struct {
    Node *value;
    SpreadNodeList formals;
} Output;

// A function's formals are its control, then these for each parameter, then its sizes.
enum { FORMAL_FIXED, FORMAL_CONTENTS, FORMALS_PER_PARAMETER };

typedef struct {
    Node **formals;
    Output result;
    Output *written; // for each parameter that lets it write a caller's variable
} Summary;

typedef struct {
    const IrExpr *operation;
    Node *control;
    const CallSite *caller;
} Demand;

typedef struct {
    Node *formal, *actual;
} Passing;

typedef struct {
    SpreadGraph graph;
    Map summaries[2]; // by function; the second for calls whose views share a variable
    LIST(Demand) demands;
    LIST(Passing) passings;
} Analysis;

typedef struct {
    SpreadMeeting head, exit;
    Node *control; // of a trip
    Node *returns;
} Loop;

// The walk of one function.
typedef struct {
    Analysis *analysis;
    SpreadGraph *graph;
    const CallSite *caller;
    Reference *variables;
    Node *control; // which threads are here
    Node *target;  // what IR_TARGET reads
    Node *result;
    Loop *loop;
    SpreadMeeting exit;
    uint32_t jumps;    // so far, but for those that stayed inside a finished loop
    uint32_t optional; // depth of expressions that may not be evaluated, and so erase nothing
    bool is_dead;
} Flow;

static Node *value_of(Flow *flow, const IrExpr *expr);
static Reference reference_to(Flow *flow, const IrExpr *expr);
static void walk_chain(Flow *flow, IrStmt *chain);
static const Summary *summarize(Analysis *analysis, IrFunction *function, bool is_aliased,
                                const CallSite *caller);

static Node *join(Flow *flow, Node *a, Node *b) {
    return spread_join(flow->graph, a, b);
}

static Node *join_operands(Flow *flow, const IrExpr *expr, uint32_t first) {
    Node *all = NULL;
    for (uint32_t i = first; i < expr->operand_count; i++)
        all = join(flow, all, value_of(flow, expr->operands[i]));
    return all;
}

static Node *read_from(Flow *flow, const Reference *reference) {
    Node *value = reference->fixed;
    for (uint32_t i = 0; i < reference->cells.count; i++)
        value = join(flow, value, reference->cells.items[i]->value);
    return value;
}

static void write_to(Flow *flow, const Reference *reference, Node *value, const IrExpr *place) {
    if (!reference->cells.count)
        return;
    const IrVar *root = ir_root(place);
    value = join(flow, join(flow, value, reference->fixed), flow->control);
    if (root)
        value = spread_label(flow->graph, value, ROLE_VARIABLE, place->span, root->name);
    bool erases = reference->is_whole && !flow->optional;
    for (uint32_t i = 0; i < reference->cells.count; i++) {
        SpreadCell *cell = reference->cells.items[i];
        spread_set(flow->graph, cell, erases ? value : join(flow, value, cell->value));
    }
}

static Node *dimension(const Reference *view, uint32_t axis) {
    return view->dims ? view->dims[axis] : NULL;
}

static Node **new_dims(Flow *flow) {
    return NEW_ARRAY(flow->graph->session, Node *, MAX_RANK);
}

// Narrows the control to the threads for which a condition holds, or fails.
static Node *branch_on(Flow *flow, const IrExpr *condition) {
    Node *value = value_of(flow, condition);
    Node *label = spread_label(flow->graph, value, ROLE_CONDITION, condition->span, NULL);
    flow->control = join(flow, label, flow->control);
    return value;
}

static CellList cell_union(Flow *flow, const CellList *a, const CellList *b) {
    CellList both = {0};
    uint32_t visit = ++flow->graph->visit;
    for (uint32_t i = 0; i < a->count + b->count; i++) {
        SpreadCell *cell = i < a->count ? a->items[i] : b->items[i - a->count];
        if (cell->visit != visit)
            PUSH(flow->graph->session, both, cell);
        cell->visit = visit;
    }
    return both;
}

// `&&`, `||` and `? :`.
static Node *conditional_value(Flow *flow, const IrExpr *expr) {
    Node *outer = flow->control;
    Node *condition = branch_on(flow, expr->operands[0]);
    flow->optional++;
    Node *rest = join_operands(flow, expr, 1);
    flow->optional--;
    flow->control = outer;
    return join(flow, condition, rest);
}

static Reference chosen_view(Flow *flow, const IrExpr *expr) {
    Node *outer = flow->control;
    Node *condition = branch_on(flow, expr->operands[0]);
    flow->optional++;
    Reference a = reference_to(flow, expr->operands[1]);
    Reference b = reference_to(flow, expr->operands[2]);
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
    Reference whole = reference_to(flow, expr->operands[0]);
    Reference part = {.fixed = whole.fixed, .cells = whole.cells};
    Node *operands[MAX_RANK] = {0}, *all = NULL;
    for (uint32_t i = 1; i < expr->operand_count; i++) {
        operands[i - 1] = value_of(flow, expr->operands[i]);
        all = join(flow, all, operands[i - 1]);
    }
    part.fixed = join(flow, part.fixed, all);
    if (expr->type->kind != TYPE_VIEW) {
        part.is_whole = whole.is_whole && expr->kind == IR_ELEMENT && expr->operand_count == 1;
        return part;
    }
    uint32_t rank = expr->type->count, old_rank = expr->operands[0]->type->count;
    part.dims = new_dims(flow);
    if (expr->kind == IR_FLATTEN) {
        for (uint32_t i = 0; i < old_rank; i++)
            part.dims[0] = join(flow, part.dims[0], dimension(&whole, i));
        return part;
    }
    for (uint32_t i = 0; i < rank; i++)
        part.dims[i] =
            expr->kind == IR_RESHAPE ? operands[i] : dimension(&whole, old_rank - rank + i);
    if (expr->kind == IR_SLICE)
        part.dims[0] = all;
    return part;
}

static Reference reference_to(Flow *flow, const IrExpr *expr) {
    switch (expr->kind) {
    case IR_VARIABLE: return flow->variables[expr->var->id];
    case IR_VIEW_OF: return reference_to(flow, expr->operands[0]);
    case IR_FIELD:
    case IR_SWIZZLE:
    case IR_INDEX:
    case IR_ELEMENT:
    case IR_ROW:
    case IR_SLICE:
    case IR_RESHAPE:
    case IR_FLATTEN: return part_of(flow, expr);
    default:
        if (expr->kind == IR_CHOOSE && expr->type->kind == TYPE_VIEW)
            return chosen_view(flow, expr);
        return (Reference){.fixed = value_of(flow, expr)};
    }
}

static Node *built_in_source(Flow *flow, const IrExpr *expr, Spread spread) {
    return spread_source(flow->graph, spread, ROLE_BUILT_IN, expr->span,
                         operation_info(expr->operation)->name);
}

static Node *operation_value(Flow *flow, const IrExpr *expr) {
    Operation operation = expr->operation;
    if (operation == OP_STORE) {
        Reference view = reference_to(flow, expr->operands[0]);
        view.is_whole = false;
        write_to(flow, &view, join_operands(flow, expr, 1), expr->operands[0]);
        return NULL;
    }
    if (operation == OP_LOAD) {
        Reference view = reference_to(flow, expr->operands[0]);
        Node *index = value_of(flow, expr->operands[1]);
        return join(flow, index, read_from(flow, &view));
    }
    // Every lane gets the one lane's value, however much the lanes differ.
    if (operation == OP_SHUFFLE)
        value_of(flow, expr->operands[0]);
    Node *operands = join_operands(flow, expr, operation == OP_SHUFFLE);
    if (operation_has(operation, TRAIT_MEETS_GROUP | TRAIT_MEETS_WARP))
        PUSH(flow->graph->session, flow->analysis->demands,
             ((Demand){expr, flow->control, flow->caller}));
    if (operation == OP_SHUFFLE)
        return join(flow, operands, built_in_source(flow, expr, SPREAD_WARPS));
    if (operation_has(operation, TRAIT_GROUP_UNIFORM))
        return NULL;
    if (operation_has(operation, TRAIT_WARP_UNIFORM))
        return built_in_source(flow, expr, SPREAD_WARPS);
    if (operation == OP_THREAD_INDEX || operation == OP_LANE ||
        operation_has(operation, TRAIT_ATOMIC))
        return built_in_source(flow, expr, SPREAD_THREADS);
    return operands;
}

static bool is_private_view(const IrVar *var) {
    return var->type->kind == TYPE_VIEW && var->type->space == SPACE_PRIVATE;
}

static bool writes_variable(const IrVar *parameter) {
    return is_private_view(parameter) && parameter->mode != MODE_IN;
}

static uint32_t parameter_formal(uint32_t parameter, uint32_t which) {
    return 1 + parameter * FORMALS_PER_PARAMETER + which;
}

static uint32_t size_formal(const IrFunction *function, uint32_t size) {
    return parameter_formal(function->parameters.count, 0) + size;
}

// Whether a variable that the callee may write is passed to it twice.
static bool arguments_alias(Flow *flow, const IrFunction *callee, const Reference *arguments) {
    uint32_t visit = ++flow->graph->visit;
    for (int writers = 1; writers >= 0; writers--) {
        for (uint32_t i = 0; i < callee->parameters.count; i++) {
            if (writes_variable(callee->parameters.items[i]) != writers)
                continue;
            for (uint32_t c = 0; c < arguments[i].cells.count; c++) {
                SpreadCell *cell = arguments[i].cells.items[c];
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
                             const Summary *summary, const CallSite *site) {
    uint32_t count = size_formal(callee, callee->sizes.count);
    Node **actuals = NEW_ARRAY(flow->graph->session, Node *, count);
    actuals[0] = flow->control;
    for (uint32_t i = 0; i < callee->parameters.count; i++) {
        actuals[parameter_formal(i, FORMAL_FIXED)] = arguments[i].fixed;
        if (arguments[i].cells.count)
            actuals[parameter_formal(i, FORMAL_CONTENTS)] = read_from(flow, &arguments[i]);
    }
    bind_sizes(flow, callee, arguments, actuals);
    if (!(callee->effects & (EFFECT_MEETS_GROUP | EFFECT_MEETS_WARP)))
        return actuals;
    for (uint32_t i = 0; i < count; i++) {
        Node *actual = spread_label(flow->graph, actuals[i], ROLE_ARGUMENT, site->span, NULL);
        if (!actual)
            continue;
        actual->call = site;
        PUSH(flow->graph->session, flow->analysis->passings,
             ((Passing){summary->formals[i], actual}));
    }
    return actuals;
}

static Node *output_at(Flow *flow, const Output *output, Node **actuals, const CallSite *site) {
    if (!output->value)
        return NULL;
    Node *node = spread_node(flow->graph, ROLE_RESULT, site->span, site->callee);
    spread_inherit(flow->graph, node, output->value);
    for (uint32_t i = 0; i < output->formals.count; i++)
        spread_depend(flow->graph, node, actuals[output->formals.items[i]->position]);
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
                           ? reference_to(flow, argument)
                           : (Reference){.fixed = value_of(flow, argument)};
    }
    CallSite *site = NEW(session, CallSite);
    *site = (CallSite){call->span, callee->name, flow->caller};
    const Summary *summary =
        summarize(flow->analysis, callee, arguments_alias(flow, callee, arguments), site);
    Node **actuals = pass_arguments(flow, callee, arguments, summary, site);
    for (uint32_t i = 0; i < call->operand_count; i++)
        if (writes_variable(callee->parameters.items[i]))
            write_to(flow, &arguments[i], output_at(flow, &summary->written[i], actuals, site),
                     call->operands[i]);
    return output_at(flow, &summary->result, actuals, site);
}

static Node *value_of(Flow *flow, const IrExpr *expr) {
    Reference reference;
    switch (expr->kind) {
    case IR_TARGET: return flow->target;
    case IR_OPERATION: return operation_value(flow, expr);
    case IR_CALL: return call_value(flow, expr);
    case IR_AND:
    case IR_OR:
    case IR_CHOOSE: return conditional_value(flow, expr);
    case IR_DIMENSION:
        reference = reference_to(flow, expr->operands[0]);
        return dimension(&reference, expr->number);
    case IR_VARIABLE:
    case IR_FIELD:
    case IR_SWIZZLE:
    case IR_INDEX:
    case IR_ELEMENT: reference = reference_to(flow, expr); return read_from(flow, &reference);
    default: return join_operands(flow, expr, 0);
    }
}

static Node *written_memory(Flow *flow, const IrVar *view) {
    return spread_source(flow->graph, SPREAD_THREADS, ROLE_MEMORY, view->span, view->name);
}

static Node **declared_dims(Flow *flow, const IrVar *view) {
    Node **dims = new_dims(flow);
    for (uint32_t i = 0; i < view->type->count; i++)
        dims[i] = value_of(flow, view->dims[i]);
    return dims;
}

static void give_cell(Flow *flow, Reference *reference, SpreadCell *cell, Node *value) {
    cell->value = join(flow, cell->value, value);
    PUSH(flow->graph->session, reference->cells, cell);
}

static void walk_declaration(Flow *flow, const IrStmt *stmt) {
    const IrVar *var = stmt->var;
    Reference *variable = &flow->variables[var->id];
    if (var->kind == VAR_SHARED) {
        *variable = (Reference){.fixed = written_memory(flow, var)};
    } else if (var->type->kind == TYPE_VIEW) {
        *variable = reference_to(flow, stmt->value);
    } else {
        Node *value = stmt->value ? value_of(flow, stmt->value) : NULL;
        if (!var->is_made)
            value = spread_label(flow->graph, value, ROLE_VARIABLE, var->span, var->name);
        variable->is_whole = true;
        if (var->kind == VAR_MUTABLE)
            give_cell(flow, variable, NEW(flow->graph->session, SpreadCell), value);
        else
            variable->fixed = value;
    }
}

static void walk_assignment(Flow *flow, const IrStmt *stmt) {
    Reference target = reference_to(flow, stmt->target);
    flow->target = read_from(flow, &target);
    write_to(flow, &target, value_of(flow, stmt->value), stmt->target);
}

// Walks one way through an `if`, then undoes it. Gives the control at its end.
static Node *walk_arm(Flow *flow, IrStmt *body, SpreadMeeting *after) {
    Node *start = flow->control;
    uint32_t mark = flow->graph->history.count;
    walk_chain(flow, body);
    if (!flow->is_dead)
        spread_arrive(flow->graph, after);
    spread_rewind(flow->graph, mark);
    Node *end = flow->control;
    flow->control = start;
    flow->is_dead = false;
    return end;
}

// Threads meet again after an `if`, unless some of them jump out of it.
static void walk_if(Flow *flow, const IrStmt *stmt) {
    Node *rejoined = flow->control;
    SpreadMeeting after = spread_meeting(flow->graph);
    for (bool is_last = false; !is_last; stmt = stmt->otherwise) {
        flow->optional++;
        branch_on(flow, stmt->value);
        flow->optional--;
        is_last = !stmt->otherwise || stmt->otherwise->kind != IR_IF || stmt->otherwise->next;
        for (int side = 0; side <= is_last; side++) {
            uint32_t jumps = flow->jumps;
            Node *end = walk_arm(flow, side ? stmt->otherwise : stmt->body, &after);
            if (flow->jumps != jumps)
                rejoined = join(flow, end, rejoined);
        }
    }
    spread_resume(flow->graph, &after);
    flow->control = rejoined;
    flow->is_dead = !after.arrivals;
}

static void carry_variable(IrExpr *expr, void *context) {
    Flow *flow = context;
    if (expr->kind != IR_VARIABLE)
        return;
    const CellList *cells = &flow->variables[expr->var->id].cells;
    for (uint32_t i = 0; i < cells->count; i++)
        spread_carry(flow->graph, &flow->loop->head, cells->items[i]);
}

static Node *walk_range(Flow *flow, const IrStmt *stmt) {
    Node *start = value_of(flow, stmt->value);
    Node *end = value_of(flow, stmt->end);
    Node *index = join(flow, start, stmt->step ? value_of(flow, stmt->step) : NULL);
    flow->variables[stmt->var->id].fixed = index;
    return spread_label(flow->graph, join(flow, index, end), ROLE_BOUNDS, stmt->var->span, NULL);
}

// Those that take a `break` miss the later trips, and those that `return` miss all that follows.
static void walk_loop(Flow *flow, const IrStmt *stmt) {
    SpreadGraph *graph = flow->graph;
    Node *outer_control = flow->control;
    Loop *outer = flow->loop;
    uint32_t jumps = flow->jumps;
    Loop loop = {.control = spread_node(graph, ROLE_SILENT, stmt->span, NULL)};
    if (stmt->kind == IR_FOR)
        spread_depend(graph, loop.control, walk_range(flow, stmt));
    spread_depend(graph, loop.control, outer_control);
    flow->control = loop.control;
    flow->loop = &loop;

    loop.head = spread_meeting(graph);
    spread_arrive(graph, &loop.head);
    IrWalk carry = {.expr = carry_variable, .context = flow};
    ir_walk(stmt->body, &carry);
    if (stmt->kind == IR_WHILE) {
        ir_walk_expr(stmt->value, &carry);
        branch_on(flow, stmt->value);
        spread_depend(graph, loop.control, flow->control);
    }
    loop.exit = spread_meeting(graph);
    spread_arrive(graph, &loop.exit);
    walk_arm(flow, stmt->body, &loop.head);
    spread_resume(graph, &loop.exit);

    flow->loop = outer;
    flow->control = join(flow, loop.returns, outer_control);
    flow->jumps = jumps + (loop.returns != NULL);
    if (outer) {
        spread_depend(graph, outer->control, loop.returns);
        outer->returns = join(flow, outer->returns, loop.returns);
    }
}

static void jump(Flow *flow, const IrStmt *stmt, const char *keyword, SpreadMeeting *to) {
    flow->control = spread_label(flow->graph, flow->control, ROLE_JUMP, stmt->span, keyword);
    spread_arrive(flow->graph, to);
    flow->jumps++;
    flow->is_dead = true;
    if (flow->loop && stmt->kind != IR_CONTINUE)
        spread_depend(flow->graph, flow->loop->control, flow->control);
}

static void walk_return(Flow *flow, const IrStmt *stmt) {
    if (stmt->value) {
        Node *value = value_of(flow, stmt->value);
        flow->result = join(flow, flow->result, join(flow, value, flow->control));
    }
    jump(flow, stmt, "return", &flow->exit);
    if (flow->loop)
        flow->loop->returns = join(flow, flow->loop->returns, flow->control);
}

static void walk_slot(IrExpr **slot, void *context) {
    value_of(context, *slot);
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
        default: ir_visit_slots(stmt, walk_slot, flow);
        }
    }
}

static Flow start_flow(Analysis *analysis, const IrFunction *function, const CallSite *caller) {
    SpreadGraph *graph = &analysis->graph;
    return (Flow){.analysis = analysis,
                  .graph = graph,
                  .caller = caller,
                  .variables = NEW_ARRAY(graph->session, Reference, function->variable_count),
                  .exit = spread_meeting(graph)};
}

// Where views may share a variable, one cell stands for all of them.
static Node **bind_formals(Flow *flow, const IrFunction *function, bool is_aliased) {
    Session *session = flow->graph->session;
    uint32_t count = size_formal(function, function->sizes.count);
    Node **formals = NEW_ARRAY(session, Node *, count);
    for (uint32_t i = 0; i < count; i++) {
        formals[i] = spread_node(flow->graph, ROLE_SILENT, function->span, NULL);
        formals[i]->is_formal = true;
        formals[i]->position = i;
    }
    flow->control = formals[0];
    for (uint32_t i = 0; i < function->sizes.count; i++)
        flow->variables[function->sizes.items[i]->id].fixed = formals[size_formal(function, i)];
    SpreadCell *common = is_aliased ? NEW(session, SpreadCell) : NULL;
    for (uint32_t i = 0; i < function->parameters.count; i++) {
        const IrVar *parameter = function->parameters.items[i];
        Reference *variable = &flow->variables[parameter->id];
        variable->fixed = formals[parameter_formal(i, FORMAL_FIXED)];
        variable->is_whole = !is_aliased;
        if (is_private_view(parameter))
            give_cell(flow, variable, common ? common : NEW(session, SpreadCell),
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
    return (Output){value, spread_formals(flow->graph, value)};
}

static const Summary *summarize(Analysis *analysis, IrFunction *function, bool is_aliased,
                                const CallSite *caller) {
    Session *session = analysis->graph.session;
    Summary *summary = map_get_address(&analysis->summaries[is_aliased], function);
    if (summary)
        return summary;
    summary = NEW(session, Summary);
    Flow flow = start_flow(analysis, function, caller);
    uint32_t mark = flow.graph->history.count;
    summary->formals = bind_formals(&flow, function, is_aliased);
    walk_arm(&flow, function->body, &flow.exit);
    spread_resume(flow.graph, &flow.exit);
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

static void walk_kernel(Analysis *analysis, const IrFunction *kernel) {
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
            flow.variables[axis->index->id].fixed = spread_source(
                flow.graph, SPREAD_THREADS, ROLE_INDEX, axis->index->span, axis->index->name);
    }
    walk_chain(&flow, kernel->body);
}

static void check_demand(Session *session, const Demand *demand) {
    const IrExpr *expr = demand->operation;
    bool is_of_group = operation_has(expr->operation, TRAIT_MEETS_GROUP);
    if (demand->control && demand->control->spread > (is_of_group ? SPREAD_NONE : SPREAD_WARPS))
        spread_report(session, demand->control, expr->span, operation_info(expr->operation)->name,
                      is_of_group ? "group" : "warp", demand->caller);
}

static void check_whole_warps(Analysis *analysis, const IrFunction *kernel, uint32_t warp) {
    uint32_t size = ir_group_size(kernel);
    for (uint32_t i = 0; size % warp && i < analysis->demands.count; i++) {
        const Demand *demand = &analysis->demands.items[i];
        if (!operation_has(demand->operation->operation, TRAIT_MEETS_WARP))
            continue;
        Session *session = analysis->graph.session;
        Span span = demand->operation->span;
        for (const CallSite *call = demand->caller; call && span.source->is_library;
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
    Analysis analysis = {.graph.session = session};
    walk_kernel(&analysis, kernel);
    for (uint32_t i = 0; i < analysis.passings.count; i++)
        spread_depend(&analysis.graph, analysis.passings.items[i].formal,
                      analysis.passings.items[i].actual);
    for (uint32_t i = 0; i < analysis.demands.count; i++)
        check_demand(session, &analysis.demands.items[i]);
    check_whole_warps(&analysis, kernel, target->warp);
}
