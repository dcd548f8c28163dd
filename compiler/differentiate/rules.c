// The adjoint of a call or a launch is a call of its rule. `fill` and `copy` have those of kernels
// that do the same.
#include "differentiate/differentiator.h"

#include <string.h>

struct RecordedCall {
    const IrExpr *call;
    IrVar *result; // or NULL
    IrExpr *
        *values; // of each argument before the call, or for an `out` of a written rule, after it
    bool *is_varied;
    bool varies, is_overwrite; // it is a `fill` or `copy` of what is not varied
};

IrExpr *launch_as_call(Differentiator *d, const IrStmt *stmt) {
    Session *session = d->b.session;
    IrLaunch *launch = stmt->launch;
    const uint32_t first = launch->specializer_count, count = first + launch->argument_count;
    IrExpr *call = ir_new_expr(session, IR_CALL, VOID_TYPE, stmt->span, count);
    for (uint32_t i = 0; i < count; i++)
        call->operands[i] = i < first ? launch->specializers[i] : launch->arguments[i - first];
    call->callee = launch->kernel;
    if (call->callee)
        return call;
    call->callee = NEW(session, IrFunction);
    *call->callee = (IrFunction){.kind = FUNCTION_GROUP_KERNEL, .result = VOID_TYPE};
    Builder stand_in = {session, call->callee, .span = stmt->span};
    for (uint32_t i = 0; i < count; i++) {
        const Type *type = call->operands[i]->type;
        add_parameter(&stand_in, "argument", type)->mode = type->kind != TYPE_VIEW ? MODE_VALUE
                                                           : type->read_only       ? MODE_IN
                                                                                   : MODE_INOUT;
    }
    map_put_address(session, &d->pending, call->callee, launch);
    return call;
}

static void call_as_launch(IrStmt *stmt, void *context) {
    Differentiator *d = context;
    const IrExpr *call = stmt->value;
    if (stmt->kind != IR_EVALUATE || call->kind != IR_CALL ||
        call->callee->kind < FUNCTION_MAP_KERNEL)
        return;
    const IrLaunch *pending = map_get_address(&d->pending, call->callee);
    IrLaunch *launch = NEW(d->b.session, IrLaunch);
    *launch = pending ? *pending : (IrLaunch){.kernel = call->callee};
    launch->specializers = call->operands;
    launch->arguments = call->operands + launch->specializer_count;
    launch->argument_count = call->operand_count - launch->specializer_count;
    *stmt = (IrStmt){IR_LAUNCH, .span = call->span, .next = stmt->next, .launch = launch};
}

void calls_as_launches(Differentiator *d, IrStmt *body) {
    ir_walk(body, &(IrWalk){.stmt = call_as_launch, .context = d});
}

static void launch_as_evaluation(IrStmt *stmt, void *d) {
    if (stmt->kind == IR_LAUNCH) {
        stmt->value = launch_as_call(d, stmt);
        stmt->kind = IR_EVALUATE;
    }
}

static void require_device_memory(Differentiator *d, const IrExpr *view) {
    if (view->type->kind == TYPE_VIEW && view->type->space != SPACE_DEVICE)
        refuse_gradient(d, view->span,
                        "a gradient cannot pass between a host's array and a buffer here; pass the "
                        "array to a kernel as a value, or assign each element");
}

static const IrExpr *as_helper_launch(Differentiator *d, const IrExpr *transfer) {
    IrExpr *operands[2];
    for (int i = 0; i < 2; i++) {
        require_device_memory(d, transfer->operands[i]);
        operands[i] = make_copy(&d->b, transfer->operands[i]);
    }
    return call_gradient_helper(
        d, transfer->operation == OP_FILL ? "fill_elements" : "copy_elements", operands);
}

static IrExpr *kept_value(Differentiator *d, const IrExpr *argument, IrVarList changing) {
    Builder *b = &d->b;
    IrVar *root = ir_root(argument);
    if (argument->type->kind != TYPE_VIEW || !has_variable(changing, root))
        return make_copy(b, argument);
    const bool is_buffer = root->kind == VAR_BUFFER;
    IrVar *kept =
        add_snapshot(d, root->name, is_buffer ? make_copy(b, argument) : make_ref(b, root));
    return is_buffer ? make_ref(b, kept) : rerooted(b, argument, kept);
}

static bool is_seen_afterwards(const IrExpr *call, uint32_t position) {
    return call->callee->gradient == GRADIENT_WRITTEN &&
           call->callee->parameters.items[position]->mode == MODE_OUT;
}

RecordedCall *add_recorded_call(Differentiator *d, const IrStmt *stmt, IrVarList changing) {
    Builder *b = &d->b;
    const IrExpr *call = stmt->value;
    RecordedCall *record = NEW(b->session, RecordedCall);
    *record = (RecordedCall){call, stmt->var, NEW_ARRAY(b->session, IrExpr *, call->operand_count),
                             .is_varied = NEW_ARRAY(b->session, bool, call->operand_count)};
    for (uint32_t i = 0; i < call->operand_count; i++)
        record->varies |= record->is_varied[i] = is_varied(d, call->operands[i]);
    record->is_overwrite = call->kind == IR_OPERATION && !record->is_varied[1];
    const bool needs_values = record->varies && !record->is_overwrite;
    if (needs_values && call->kind == IR_OPERATION)
        call = record->call = as_helper_launch(d, call);
    for (uint32_t i = 0; needs_values && i < call->operand_count; i++)
        if (!is_seen_afterwards(call, i))
            record->values[i] = kept_value(d, call->operands[i], changing);
    add_stmt(b, stmt->kind, make_copy(b, stmt->value))->var = stmt->var;
    for (uint32_t i = 0; needs_values && i < call->operand_count; i++)
        if (is_seen_afterwards(call, i))
            record->values[i] = kept_value(d, call->operands[i], changing);
    return record;
}

// A rule's call in the making.
typedef struct {
    Differentiator *d;
    const RecordedCall *record;
    const GradientRule *rule;
    IrChain afterwards;
} RuleCaller;

// Where a rule adds the gradient of a value, or of a view that cannot take it directly.
static IrVar *add_scratch_total(Differentiator *d, const IrExpr *like, bool is_on_device) {
    Builder *b = &d->b;
    if (!is_on_device)
        return add_var(b, "total", like->type, NULL);
    const Type *element = like->type;
    uint32_t rank = 0;
    for (; element->kind == TYPE_ARRAY && rank < MAX_RANK; element = element->element)
        rank++;
    const Type *whole = type_view(b->session, element, rank, SPACE_PRIVATE, true);
    const IrExpr *shape = like->type->kind == TYPE_VIEW
                              ? like
                              : make_node(b, IR_VIEW_OF, whole, make_copy(b, like), NULL);
    IrVar *total = add_buffer_like(d, "total", shape, NULL);
    add_zeroing(d, make_ref(b, total));
    return total;
}

static bool shares_root(const IrExpr *call, uint32_t position) {
    for (uint32_t i = 0; i < call->operand_count; i++)
        if (i != position && ir_root(call->operands[i]) == ir_root(call->operands[position]))
            return true;
    return false;
}

// A value parameter's gradient stays on the device, so that a loop of launches never waits.
static IrExpr *total_for_value(RuleCaller *caller, uint32_t position) {
    Differentiator *d = caller->d;
    Builder *b = &d->b;
    const IrExpr *call = caller->record->call, *value = call->operands[position];
    const bool is_on_device = call->callee->kind != FUNCTION_PLAIN;
    IrVar *total = value->kind == IR_VARIABLE ? notes_on(d, value->var)->total : NULL;
    if (total && is_on_device && total->type->space == SPACE_DEVICE &&
        !shares_root(call, position) &&
        (total->type->count > 0) == (value->type->kind == TYPE_ARRAY))
        return make_ref(b, total);
    total = add_scratch_total(d, value, is_on_device);
    const IrChain outer = b->out;
    b->out = caller->afterwards;
    if (is_varied(d, value) && !is_on_device)
        add_floats(d, adjoint_of(d, value), make_ref(b, total), false);
    else if (is_varied(d, value))
        add_across(d, make_ref(b, total), adjoint_of(d, value), false);
    caller->afterwards = b->out;
    b->out = outer;
    return make_ref(b, total);
}

static IrStmt *call_of_rule(Differentiator *d, const GradientRule *rule, IrExpr **arguments) {
    IrStmt *stmt = require_service(
        d, d->services->call_rule(d->services->context, rule, arguments, d->b.span));
    ir_walk(stmt, &(IrWalk){.stmt = launch_as_evaluation, .context = d});
    return stmt;
}

// Adds a buffer to a view's adjoint. The rule of a copy does that for any type of element.
static IrStmt *adding_of(Differentiator *d, IrVar *total, const IrExpr *view) {
    Builder *b = &d->b;
    require_device_memory(d, view);
    const IrExpr *copy = call_gradient_helper(d, "copy_elements",
                                              (IrExpr *[]){make_ref(b, total), make_copy(b, view)});
    const GradientRule *rule =
        d->services->rule_of(d->services->context, copy->callee, (bool[]){true, true});
    return call_of_rule(d, rule,
                        (IrExpr *[]){make_copy(b, view), make_copy(b, view), make_ref(b, total),
                                     adjoint_of(d, view)});
}

static IrExpr *total_for_view(RuleCaller *caller, uint32_t position) {
    Differentiator *d = caller->d;
    Builder *b = &d->b;
    const IrExpr *call = caller->record->call, *view = call->operands[position];
    const bool is_plain = call->callee->kind == FUNCTION_PLAIN;
    const bool varies = caller->record->is_varied[position];
    if (varies && (is_plain || writes_operand(call, position) || !shares_root(call, position)))
        return adjoint_of(d, view);
    IrVar *root = ir_root(view);
    if (is_plain && (!root || root->type->kind == TYPE_VIEW))
        refuse_gradient(d, view->span, "`%s` writes a gradient for this view, which has none",
                        caller->rule->name);
    if (is_plain)
        return rerooted(b, view, add_var(b, "total", root->type, NULL));
    IrVar *total = add_scratch_total(d, view, true);
    if (varies)
        ir_append(&caller->afterwards, adding_of(d, total, view));
    return make_ref(b, total);
}

// A written rule takes the gradient of an `out`, and the value that was overwritten gets none.
static IrExpr *taken_gradient(RuleCaller *caller, uint32_t position) {
    Differentiator *d = caller->d;
    const IrExpr *view = caller->record->call->operands[position];
    if (!caller->record->is_varied[position])
        return total_for_view(caller, position);
    if (view->kind == IR_VIEW_OF) {
        IrExpr *adjoint = adjoint_of(d, view);
        IrVar *whole = add_snapshot(d, "gradient", make_ref(&d->b, ir_root(adjoint)));
        add_zeroing(d, adjoint->operands[0]);
        return rerooted(&d->b, view, whole);
    }
    if (view->type->space != SPACE_DEVICE)
        refuse_gradient(d, view->span, "an `out` of `%s` must be a whole array or a buffer",
                        caller->record->call->callee->name);
    IrVar *taken = add_snapshot(d, "gradient", adjoint_of(d, view));
    add_zeroing(d, adjoint_of(d, view));
    return make_ref(&d->b, taken);
}

static IrExpr *gradient_of_result(RuleCaller *caller) {
    Differentiator *d = caller->d;
    IrVar *result = caller->record->result;
    IrVar *adjoint = notes_on(d, result)->adjoint;
    return make_ref(&d->b, adjoint ? adjoint : add_var(&d->b, "d_result", result->type, NULL));
}

static bool names_gradient_of(const char *name, const IrFunction *callee, const IrVar *parameter) {
    EACH_ITEM (own, callee->parameters)
        if (strcmp(name, (*own)->name) == 0)
            return false;
    return strncmp(name, "d_", 2) == 0 && strcmp(name + 2, parameter->name) == 0;
}

static IrExpr *rule_argument(RuleCaller *caller, const char *name) {
    const RecordedCall *record = caller->record;
    const IrVarList parameters = record->call->callee->parameters;
    for (uint32_t i = 0; i < parameters.count; i++)
        if (strcmp(name, parameters.items[i]->name) == 0)
            return make_copy(&caller->d->b, record->values[i]);
    for (uint32_t i = 0; i < parameters.count; i++)
        if (names_gradient_of(name, record->call->callee, parameters.items[i]))
            return parameters.items[i]->mode == MODE_VALUE ? total_for_value(caller, i)
                   : is_seen_afterwards(record->call, i)   ? taken_gradient(caller, i)
                                                           : total_for_view(caller, i);
    if (record->result && strcmp(name, "d_result") == 0)
        return gradient_of_result(caller);
    if (record->result && strcmp(name, "result") == 0)
        return make_ref(&caller->d->b, record->result);
    refuse_gradient(caller->d, record->call->span, "`%s` has nothing for `%s` of `%s`",
                    record->call->callee->name, name, caller->rule->name);
}

static void require_whole_rule(const RuleCaller *caller) {
    const IrExpr *call = caller->record->call;
    const IrFunction *callee = call->callee;
    for (uint32_t i = 0; i < call->operand_count; i++) {
        const IrVar *parameter = callee->parameters.items[i];
        bool is_given = !caller->record->is_varied[i];
        for (uint32_t k = 0; k < caller->rule->parameter_count; k++)
            is_given |= names_gradient_of(caller->rule->parameters[k], callee, parameter);
        if (!is_given)
            refuse_gradient(caller->d, call->operands[i]->span,
                            "this needs a gradient, but `%s` has no parameter `d_%s`",
                            caller->rule->name, parameter->name);
    }
    EACH_ITEM (pair, callee->in_place)
        if (caller->rule->is_derived && !callee->span.source->is_library &&
            ir_root(call->operands[pair->first]) == ir_root(call->operands[pair->second]))
            refuse_gradient(caller->d, call->span,
                            "this may run `%s` in place; give it another buffer", callee->name);
}

static bool has_gradient_to_pass(Differentiator *d, const RecordedCall *record) {
    bool passes = record->result && notes_on(d, record->result)->adjoint;
    for (uint32_t i = 0; i < record->call->operand_count; i++)
        passes |= writes_operand(record->call, i) && record->is_varied[i];
    return passes && record->varies;
}

static const GradientRule *rule_for(Differentiator *d, const RecordedCall *record) {
    const IrFunction *callee = record->call->callee;
    if (map_get_address(&d->pending, callee))
        refuse_gradient(d, record->call->span,
                        "this launch has a compile-time argument that is known only at run time");
    if (callee->gradient == GRADIENT_OF_GRADIENT)
        refuse_gradient(d, record->call->span, "`%s` is itself a derived gradient, and has none",
                        callee->name);
    const GradientRule *rule =
        d->services->rule_of(d->services->context, callee, record->is_varied);
    if (!rule)
        refuse_gradient(d, record->call->span,
                        callee->span.source->is_library
                            ? "`std.%s` has no gradient; call it from a function with `@backward`"
                            : "`%s` is a group kernel, and so needs `@backward`",
                        callee->name);
    return rule;
}

void add_rule_call(Differentiator *d, const RecordedCall *record) {
    Builder *b = &d->b;
    const IrExpr *call = record->call;
    b->span = call->span;
    if (!has_gradient_to_pass(d, record))
        return;
    if (record->is_overwrite) {
        add_zeroing(d, adjoint_of(d, call->operands[0]));
        return;
    }
    RuleCaller caller = {d, record, .rule = rule_for(d, record)};
    require_whole_rule(&caller);
    IrExpr **arguments = NEW_ARRAY(b->session, IrExpr *, caller.rule->parameter_count);
    for (uint32_t i = 0; i < caller.rule->parameter_count; i++)
        arguments[i] = rule_argument(&caller, caller.rule->parameters[i]);
    ir_append(&b->out, call_of_rule(d, caller.rule, arguments));
    ir_append(&b->out, caller.afterwards.first);
}
