// The steps of differentiation in their order, and how the two signatures meet.
#include "analysis/effects.h"
#include "differentiate/differentiator.h"
#include "ir/clone.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool type_holds_floats(const Type *type) {
    bool holds = type->element ? type_holds_floats(type->element) : type_is_float(type);
    for (uint32_t i = 0; type->kind == TYPE_STRUCT && i < type->count; i++)
        holds |= type_holds_floats(type->fields[i].type);
    return holds;
}

VarNotes *notes_on(Differentiator *d, const IrVar *var) {
    VarNotes *notes = map_get_address(&d->notes, var);
    if (!notes) {
        notes = NEW(d->b.session, VarNotes);
        map_put_address(d->b.session, &d->notes, var, notes);
    }
    return notes;
}

void *require_service(Differentiator *d, void *result) {
    if (result)
        return result;
    d->has_given_up = true;
    session_stop(d->b.session);
}

void refuse_gradient(Differentiator *d, Span span, const char *format, ...) {
    char reason[512];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    Diagnostic *error =
        report_error(d->b.session, span, "cannot differentiate `%s`: %s", d->primal->name, reason);
    if (span.source != d->primal->span.source)
        report_note(d->b.session, error, d->primal->span, "`%s` is declared here", d->primal->name);
    d->has_given_up = true;
    session_stop(d->b.session);
}

IrExpr *call_gradient_helper(Differentiator *d, const char *name, IrExpr **arguments) {
    const IrStmt *stmt = require_service(
        d, d->services->call_helper(d->services->context, name, arguments, d->b.span));
    return stmt->kind == IR_LAUNCH ? launch_as_call(d, stmt) : stmt->value;
}

static IrVar *variable_named(IrVarList vars, const char *name) {
    EACH_ITEM (var, vars)
        if (strcmp((*var)->name, name) == 0)
            return *var;
    return NULL;
}

static IrVar *gradient_parameter(Differentiator *d, const char *name) {
    name = session_format(d->b.session, "d_%s", name);
    return variable_named(d->primal->parameters, name)
               ? NULL
               : variable_named(d->b.function->parameters, name);
}

static void require_gradient_parameter(Differentiator *d, const char *name, const Type *type,
                                       Span span) {
    if (type_holds_floats(type) && !gradient_parameter(d, name))
        refuse_gradient(d, span, "`%s` holds floats, but its type reads as that of an integer",
                        name);
}

// For what the backward function is not given. It is a problem only if something needs it.
static IrVar *absent_variable(Differentiator *d, const IrVar *var) {
    IrVar *absent = make_variable(&d->b, var->kind, var->name, var->type);
    absent->mode = var->mode ? MODE_IN : MODE_VALUE;
    notes_on(d, absent)->problem = "is known only from an `out` that has no gradient";
    notes_on(d, absent)->problem_span = var->span;
    return absent;
}

static IrVar *bind_counterpart(Differentiator *d, Cloner *cloner, const IrVar *var,
                               IrVarList candidates) {
    IrVar *found = variable_named(candidates, var->name);
    found = found ? found : absent_variable(d, var);
    clone_replace(cloner, var, make_ref(&d->b, found));
    return found;
}

// A host function runs again on buffers of its own.
static IrVar *add_working_copy(Differentiator *d, IrVar *given, bool is_given) {
    IrVar *copy = add_buffer_like(d, given->name, make_ref(&d->b, given), NULL);
    if (is_given)
        add_copying(d, make_ref(&d->b, copy), make_ref(&d->b, given));
    else
        add_zeroing(d, make_ref(&d->b, copy));
    return copy;
}

static void bind_view(Differentiator *d, Cloner *cloner, const IrVar *parameter, IrVar *view) {
    IrVar *gradient = gradient_parameter(d, parameter->name);
    const bool is_given = has_variable(d->b.function->parameters, view);
    if (!is_given) {
        view->dims = NEW_ARRAY(d->b.session, IrExpr *, view->type->count);
        for (uint32_t i = 0; i < view->type->count; i++)
            view->dims[i] = clone_expr(cloner, parameter->dims[i]);
    }
    if (parameter->mode > MODE_IN) {
        require_gradient_parameter(d, parameter->name, parameter->type, parameter->span);
        notes_on(d, view)->is_output = !is_on_host(d);
    }
    if (is_on_host(d) && (parameter->mode > MODE_IN || view->type->space != SPACE_DEVICE)) {
        view = add_working_copy(d, view, is_given);
        clone_replace(cloner, parameter, make_ref(&d->b, view));
    }
    if (is_on_host(d) && gradient && gradient->mode == MODE_IN)
        gradient = add_working_copy(d, gradient, true);
    if (gradient && gradient->type->space != SPACE_DEVICE)
        refuse_gradient(d, parameter->span, "`%s` is given a host variable, but needs a `buffer`",
                        gradient->name);
    notes_on(d, view)->adjoint = gradient;
    notes_on(d, view)->is_varied = gradient && type_holds_floats(view->type) &&
                                   (parameter->mode != MODE_OUT || is_given || !is_on_host(d));
}

static void bind_value(Differentiator *d, IrVar *value) {
    VarNotes *notes = notes_on(d, value);
    notes->total = gradient_parameter(d, value->name);
    notes->is_varied = notes->total && type_holds_floats(value->type);
    if (notes->is_varied)
        notes->adjoint = add_var(&d->b, notes->total->name, value->type, NULL);
}

static Map bind_signature(Differentiator *d) {
    const IrFunction *primal = d->primal, *backward = d->b.function;
    Cloner cloner = {.session = d->b.session, .owner = d->b.function};
    IrVarList counterparts = {0};
    EACH_ITEM (size, primal->sizes)
        bind_counterpart(d, &cloner, *size, backward->sizes);
    for (uint32_t a = 0; a < backward->axes.count; a++)
        clone_replace(&cloner, primal->axes.items[a].index,
                      make_ref(&d->b, backward->axes.items[a].index));
    EACH_ITEM (parameter, primal->parameters)
        PUSH(d->b.session, counterparts,
             bind_counterpart(d, &cloner, *parameter, backward->parameters));
    for (uint32_t i = 0; i < counterparts.count; i++)
        if (counterparts.items[i]->mode == MODE_VALUE)
            bind_value(d, counterparts.items[i]);
        else
            bind_view(d, &cloner, primal->parameters.items[i], counterparts.items[i]);
    return cloner.replacements;
}

void add_across(Differentiator *d, IrExpr *view, IrExpr *value, bool is_to_view) {
    Builder *b = &d->b;
    if (view->type->count == 0) {
        IrExpr *element = folded_place(b, make_node(b, IR_ELEMENT, value->type, view, NULL));
        add_floats(d, is_to_view ? element : value, is_to_view ? value : element, false);
        return;
    }
    const Type *row = type_view(b->session, view->type->element, view->type->count - 1,
                                view->type->space, view->type->read_only);
    for (uint32_t i = 0; i < value->type->count; i++)
        add_across(d, make_node(b, IR_ROW, row, make_copy(b, view), make_int(b, I64_TYPE, i)),
                   make_index(b, make_copy(b, value), make_int(b, I64_TYPE, i)), is_to_view);
}

// The result is assigned to a variable whose adjoint starts as `d_result`.
static IrStmt *normal_body(Differentiator *d, Map values) {
    Builder *b = &d->b;
    IrVar *result = NULL;
    require_gradient_parameter(d, "result", d->primal->result, d->primal->span);
    if (type_holds_floats(d->primal->result)) {
        result = add_var(b, "result", d->primal->result, NULL);
        IrVar *seed = notes_on(d, result)->adjoint = add_var(b, "d_result", result->type, NULL);
        add_across(d, make_ref(b, gradient_parameter(d, "result")), make_ref(b, seed), false);
    }
    const IrChain outer = begin_chain(b);
    IrExpr *value = add_normal_form(d, values);
    if (result)
        add_assignment(b, make_ref(b, result), value);
    return end_chain(b, outer);
}

static void finish_node(IrExpr *expr, void *context) {
    Differentiator *d = context;
    const VarNotes *notes = expr->kind == IR_VARIABLE ? notes_on(d, expr->var) : NULL;
    if (notes && notes->problem)
        refuse_gradient(d, notes->problem_span, "`%s` %s", expr->var->name, notes->problem);
    // The primal's own exemptions may have rested on checks that inlining dropped.
    expr->is_unchecked = d->is_unchecked;
    demand_layouts(d, expr);
}

static void derive_body(Session *session, void *context) {
    Differentiator *d = context;
    Builder *b = &d->b;
    IrFunction *backward = b->function;
    IrStmt *body = normal_body(d, bind_signature(d));
    if (!is_on_host(d))
        promote_outputs(d, &body);
    find_varied(d, body);
    add_reversed(d, body);
    b->span = backward->span;
    EACH_ITEM (parameter, backward->parameters) {
        const VarNotes *notes = notes_on(d, *parameter);
        if (notes->total && notes->adjoint)
            add_across(d, make_ref(b, notes->total), make_ref(b, notes->adjoint), true);
    }
    backward->body = end_chain(b, (IrChain){0});
    remove_dead_code(d, &backward->body);
    propagate_copies(d, backward->body);
    remove_dead_code(d, &backward->body);
    restore_loop_order(d, backward->body);
    ir_walk(backward->body, &(IrWalk){.expr = finish_node, .context = d});
    if (is_on_host(d)) {
        calls_as_launches(d, backward->body);
    } else {
        interchange_pairs(d);
        gather_stencils(d);
        allow_shared_gradients(d);
    }
    backward->effects = effects_of_chain(backward->body);
    ir_verify(session, backward, false);
    d->is_done = true;
}

bool differentiate(Session *session, const IrFunction *primal, IrFunction *backward,
                   const GradientServices *services, bool is_unchecked) {
    Differentiator d = {{session, backward, .span = backward->span},
                        services,
                        primal,
                        .is_unchecked = is_unchecked};
    session_run(session, derive_body, &d);
    if (!d.is_done && !d.has_given_up)
        session_stop(session);
    return d.is_done;
}
