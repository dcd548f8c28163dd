// Lowers functions and their calls: sizes, shape checks, and hidden parameters.
#include "ir/clone.h"
#include "lower/lowerer.h"

Lowerer *lowerer_create(Lowering *unit, const IrFunction *source) {
    Session *session = unit->session;
    IrFunction *function = NEW(session, IrFunction);
    *function = (IrFunction){.kind = source->kind,
                             .name = source->name,
                             .spelling = source->spelling,
                             .span = source->span,
                             .result = source->result,
                             .ptx = source->ptx,
                             .effects = source->effects,
                             .is_fast = source->is_fast,
                             .is_made = source->is_made};
    Lowerer *l = NEW(unit->scratch, Lowerer);
    *l = (Lowerer){.b = {.session = session, .function = function, .span = source->span},
                   .unit = unit,
                   .source = source,
                   .bindings = NEW_ARRAY(unit->scratch, Binding, source->variable_count)};
    map_put_address(unit->scratch, &unit->lowerers, source, l);
    return l;
}

IrVar *lower_variable(Lowerer *l, const IrVar *var, const Type *type) {
    const VarKind kind = var->kind == VAR_SIZE ? VAR_PARAMETER : var->kind;
    IrVar *lowered = ir_new_var(l->b.session, l->b.function, kind, var->name, type, var->span);
    lowered->is_made = var->is_made;
    lowered->is_written_first = var->is_written_first;
    l->bindings[var->id].value = ir_variable(l->unit->scratch, lowered, l->b.span);
    return lowered;
}

static void add_layout_parameters(Lowerer *l, uint32_t position, View *view) {
    static const char *const names[] = {"stride", "start", "step", "period", "jump"};
    const IrVar *parameter = l->source->parameters.items[position];
    IrExprList words = {0};
    for (LayoutWord word; layout_word(&parameter->layout, view->rank, words.count, &word);) {
        const char *name = session_format(l->b.session, "%s_%s_%u", parameter->name,
                                          names[word.kind], word.dimension);
        const KernelArgument argument = {ARGUMENT_LAYOUT, position};
        IrVar *var = l == l->unit->kernel
                         ? add_passed(l->unit, name, offset_type(l, view), argument)
                         : add_parameter(&l->b, name, offset_type(l, view));
        PUSH(l->unit->scratch, words, make_ref(&l->b, var));
    }
    take_view_words(l, view, &parameter->layout, words.items);
}

void lower_parameter_view(Lowerer *l, uint32_t position, IrVar *pointer, IrExpr *valid) {
    const IrVar *parameter = l->source->parameters.items[position];
    View view = {
        .pointer = make_ref(&l->b, pointer), .rank = parameter->type->count, .valid = valid};
    l->is_trusted = !l->source->runs_after_refusal;
    for (uint32_t d = 0; d < view.rank; d++) {
        const IrExpr *dimension = parameter->dims[d];
        IrExpr *length =
            fits_i32(dimension) ? lower_as(l, I32_TYPE, dimension) : lower_compact(l, dimension);
        if (length->operand_count)
            length = make_frozen(&l->b, session_format(l->b.session, "%s_length", parameter->name),
                                 length);
        view.dims[d] = length;
    }
    l->is_trusted = false;
    add_layout_parameters(l, position, &view);
    bind_view(l, parameter, view);
}

static void add_own_parameters(Lowerer *l, const IrVarList *vars) {
    for (uint32_t i = 0; i < vars->count; i++) {
        const IrVar *var = vars->items[i];
        const Type *type = var->mode == MODE_VALUE ? narrowed_type(var) : pointer_for(l, var->type);
        PUSH(l->b.session, l->b.function->parameters, lower_variable(l, var, type));
    }
}

static void copy_shared_arguments(Lowerer *l) {
    const IrVarList *parameters = &l->source->parameters;
    bool writes_variables = false;
    for (uint32_t i = 0; i < parameters->count; i++)
        writes_variables |= type_writes_variables(parameters->items[i]->type);
    for (uint32_t i = 0; writes_variables && !l->source->ptx && i < parameters->count; i++) {
        IrVar *given = l->b.function->parameters.items[i];
        if (!target_shares_argument(l->unit->target, given->type))
            continue;
        IrVar *copy = lower_variable(l, parameters->items[i], given->type);
        copy->kind = VAR_LET;
        add_declaration(&l->b, copy, make_ref(&l->b, given));
    }
}

// Its parameters are the source's, then the sizes, whether the call was valid, the words of its
// views' layouts, and the ambients.
void lower_function(Lowering *unit, const IrFunction *source) {
    Lowerer *l = map_get_address(&unit->lowerers, source);
    Builder *b = &l->b;
    add_own_parameters(l, &source->parameters);
    add_own_parameters(l, &source->sizes);
    IrExpr *valid =
        source->runs_after_refusal ? make_ref(b, add_parameter(b, "valid", BOOL_TYPE)) : NULL;
    for (uint32_t i = 0; i < source->parameters.count; i++)
        if (source->parameters.items[i]->mode != MODE_VALUE)
            lower_parameter_view(l, i, b->function->parameters.items[i], valid);
    copy_shared_arguments(l);
    lower_chain(l, source->body);
    b->function->body = b->out.first;
}

static IrExpr *reach_ambient(Lowerer *l, const Ambient *ambient) {
    if (l == l->unit->kernel)
        return make_copy(&l->b, ambient->in_kernel);
    for (uint32_t i = 0; i < l->ambients.count; i++)
        if (l->ambients.items[i].ambient == ambient)
            return make_ref(&l->b, l->ambients.items[i].parameter);
    const AmbientUse use = {ambient, add_parameter(&l->b, ambient->name, ambient->in_kernel->type)};
    PUSH(l->b.session, l->ambients, use);
    return make_ref(&l->b, use.parameter);
}

IrExpr *lower_ambient(Lowerer *l, const void *key, const char *name, AmbientMaker *create) {
    Lowering *unit = l->unit;
    Ambient *ambient = map_get_address(&unit->ambients, key);
    if (!ambient) {
        Builder *kernel = &unit->kernel->b;
        const IrChain outer = begin_chain(kernel);
        ambient = NEW(unit->session, Ambient);
        *ambient = (Ambient){name, create(unit->kernel, key)};
        ir_append(&unit->prologue, end_chain(kernel, outer));
        map_put_address(unit->scratch, &unit->ambients, key, ambient);
    }
    return reach_ambient(l, ambient);
}

IrVar *add_passed(Lowering *unit, const char *name, const Type *type, KernelArgument argument) {
    PUSH(unit->session, unit->arguments, argument);
    return add_parameter(&unit->kernel->b, name, type);
}

static IrExpr *create_tag(Lowerer *kernel, const void *key) {
    (void)key;
    return make_ref(&kernel->b,
                    add_passed(kernel->unit, "tag", U32_TYPE, (KernelArgument){ARGUMENT_TAG, 0}));
}

IrExpr *lower_tag(Lowerer *l) {
    static const char key = 0;
    return lower_ambient(l, &key, "tag", create_tag);
}

// One call's arguments, as the bindings of its callee's signature.
typedef struct {
    const IrExpr *call;
    Binding *bindings;
    IrExpr *guard;
} Call;

// The callee's marks assume that its signature holds, so they are left behind.
static IrExpr *lower_in_signature(Lowerer *l, const Call *call, const IrExpr *expr) {
    Binding *const own = l->bindings;
    Cloner cloner = {.session = l->b.session};
    l->bindings = call->bindings;
    IrExpr *value = lower_compact(l, clone_expr(&cloner, expr));
    l->bindings = own;
    return value;
}

static void check_shape(Lowerer *l, Call *call, uint32_t position) {
    Builder *b = &l->b;
    const IrFunction *callee = call->call->callee;
    const IrVar *parameter = callee->parameters.items[position];
    const FaultSite site = {FAULT_SHAPE, call->call->operands[position]->span, parameter->span,
                            callee->name, false};
    for (uint32_t d = 0; d < parameter->type->count; d++) {
        const IrExpr *given = call->bindings[parameter->id].view->dims[d];
        IrExpr *wanted = lower_in_signature(l, call, parameter->dims[d]);
        if (ir_same(given, wanted))
            continue;
        wanted = lower_repeatable(l, "wanted", wanted);
        IrExpr *const numbers[] = {make_copy(b, given), make_copy(b, wanted), NULL};
        IrExpr *matches = make_binary(b, OP_EQUAL, make_copy(b, given), wanted);
        call->guard = make_both(b, call->guard, fault_check(l, site, matches, numbers));
    }
}

static void check_signature(Lowerer *l, Call *call) {
    const IrFunction *callee = call->call->callee;
    const bool was_in_shape = l->in_shape;
    l->in_shape = true;
    for (uint32_t i = 0; i < callee->parameters.count; i++)
        if (callee->parameters.items[i]->mode != MODE_VALUE)
            check_shape(l, call, i);
    l->in_shape = false;
    for (uint32_t i = 0; i < callee->requirements.count; i++) {
        const IrExpr *requirement = callee->requirements.items[i];
        const FaultSite site = {FAULT_REQUIRES, call->call->span, requirement->span, callee->name,
                                false};
        IrExpr *holds = fault_check(l, site, lower_in_signature(l, call, requirement), NULL);
        call->guard = make_and(&l->b, call->guard, holds);
    }
    l->in_shape = was_in_shape;
}

static IrExpr *lower_view_argument(Lowerer *l, Call *call, uint32_t position) {
    const IrVar *parameter = call->call->callee->parameters.items[position];
    const View view = lower_view(l, call->call->operands[position]);
    call->bindings[parameter->id].view = session_copy(l->unit->scratch, &view, sizeof view);
    call->guard = make_both(&l->b, call->guard, make_copy_if_any(&l->b, view.valid));
    for (uint32_t d = 0; d < view.rank; d++) {
        const IrExpr *dimension = parameter->dims[d];
        if (dimension->kind == IR_VARIABLE && dimension->var->kind == VAR_SIZE &&
            !call->bindings[dimension->var->id].value)
            call->bindings[dimension->var->id].value = view.dims[d];
    }
    return make_copy(&l->b, view.pointer);
}

static IrExpr *lower_value_argument(Lowerer *l, Call *call, uint32_t position,
                                    bool may_be_guarded) {
    const IrVar *parameter = call->call->callee->parameters.items[position];
    const IrExpr *argument = call->call->operands[position];
    IrExpr *value = lower_as(l, narrowed_type(parameter), argument);
    if (node_is_checked(l, call->call) || (may_be_guarded && !is_droppable(l, argument)))
        value = lower_repeatable(l, parameter->name, value);
    call->bindings[parameter->id].value = value;
    return value;
}

static bool takes_views(const IrFunction *callee) {
    for (uint32_t i = 0; i < callee->parameters.count; i++)
        if (callee->parameters.items[i]->mode != MODE_VALUE)
            return true;
    return false;
}

IrExpr *lower_call(Lowerer *l, const IrExpr *expr) {
    Builder *b = &l->b;
    const IrFunction *callee = expr->callee;
    const Lowerer *lowered = map_get_address(&l->unit->lowerers, callee);
    const bool has_views = takes_views(callee);
    const uint32_t signature_count = callee->parameters.count + callee->sizes.count;
    Call call = {expr, NEW_ARRAY(l->unit->scratch, Binding, signature_count), NULL};
    IrExpr **arguments = NEW_ARRAY(b->session, IrExpr *, lowered->b.function->parameters.count);
    uint32_t count = 0;
    for (; count < callee->parameters.count; count++)
        arguments[count] = callee->parameters.items[count]->mode == MODE_VALUE
                               ? lower_value_argument(l, &call, count, has_views)
                               : lower_view_argument(l, &call, count);
    for (uint32_t i = 0; i < callee->sizes.count; i++) {
        const IrVar *size = callee->sizes.items[i];
        arguments[count++] =
            make_cast(b, narrowed_type(size), make_copy(b, call.bindings[size->id].value));
    }
    if (node_is_checked(l, expr))
        check_signature(l, &call);
    if (callee->runs_after_refusal) {
        arguments[count++] = call.guard ? call.guard : make_int(b, BOOL_TYPE, true);
        call.guard = NULL;
    }
    for (uint32_t i = 0; i < callee->parameters.count; i++) {
        const IrVar *parameter = callee->parameters.items[i];
        if (parameter->mode == MODE_VALUE)
            continue;
        const IrExprList words =
            view_words(l, *call.bindings[parameter->id].view, &parameter->layout);
        for (uint32_t k = 0; k < words.count; k++)
            arguments[count++] = words.items[k];
    }
    for (uint32_t i = 0; i < lowered->ambients.count; i++)
        arguments[count++] = reach_ambient(l, lowered->ambients.items[i].ambient);
    return lower_guarded(l, expr, make_call(b, lowered->b.function, arguments), call.guard);
}
