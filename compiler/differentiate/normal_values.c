// Puts expressions into normal form, and inlines their calls.
#include "differentiate/normalizer.h"

// Inlining may be exponential, and each level of nesting is run again by its adjoint.
enum { MOST_NORMAL_VARIABLES = 100000, DEEPEST_NORMAL_NESTING = 100 };

static IrExpr *normal_view(Normalizer *n, const IrExpr *view);

OpenChain open_chain(Normalizer *n) {
    if (++n->depth > DEEPEST_NORMAL_NESTING)
        refuse_gradient(n->d, n->b->span, "branches, loops and early exits nest past %d here",
                        DEEPEST_NORMAL_NESTING);
    return (OpenChain){begin_chain(n->b), n->loads.count};
}

IrStmt *close_chain(Normalizer *n, OpenChain open) {
    n->depth--;
    n->loads.count = open.load_count;
    return end_chain(n->b, open.outer);
}

IrExpr *hold_value(Normalizer *n, const char *name, IrExpr *value) {
    n->b->span = value->span;
    return make_ref(n->b, add_let(n->b, name, value));
}

void bind_atom(Normalizer *n, const IrVar *var, IrExpr *atom) {
    if (atom->type->kind != TYPE_VIEW && atom->operand_count) {
        IrExpr *named = hold_value(n, var->name, atom);
        notes_on(n->d, named->var)->definition = atom;
        atom = named;
    } else if (atom->kind == IR_VARIABLE && atom->var->is_made && !var->is_made &&
               atom->var->kind == VAR_LET) {
        atom->var->name = var->name;
    }
    map_put_address(n->b->session, &n->values, var, atom);
}

static IrExpr *bound_value(Normalizer *n, const IrExpr *use) {
    IrExpr *value = make_copy(n->b, map_get_address(&n->values, use->var));
    value->span = use->span;
    return value;
}

IrExpr *normal_operand(Normalizer *n, const IrExpr *operand) {
    return operand->type->kind == TYPE_VIEW ? normal_view(n, operand) : normal_value(n, operand);
}

IrExpr *with_normal_operands(Normalizer *n, const IrExpr *expr) {
    IrExpr *copy = ir_copy_node(n->b->session, expr);
    copy->facts = 0;
    copy->subjects = NULL;
    for (uint32_t i = 0; i < expr->operand_count; i++)
        copy->operands[i] = normal_operand(n, expr->operands[i]);
    n->b->span = expr->span;
    return copy;
}

IrExpr *normal_place(Normalizer *n, const IrExpr *place) {
    if (place->kind == IR_VARIABLE)
        return bound_value(n, place);
    if (place->kind == IR_ELEMENT)
        return with_normal_operands(n, place);
    if (!ir_is_part(place)) {
        IrExpr *atom = normal_value(n, place);
        return atom->operand_count ? hold_value(n, "whole", atom) : atom;
    }
    IrExpr *part = ir_copy_node(n->b->session, place);
    for (uint32_t i = 0; i < place->operand_count; i++)
        part->operands[i] = (i ? normal_value : normal_place)(n, place->operands[i]);
    return part;
}

static IrExpr *normal_view(Normalizer *n, const IrExpr *view) {
    if (view->kind == IR_VARIABLE)
        return bound_value(n, view);
    if (view->kind != IR_VIEW_OF && view->kind != IR_CHOOSE) {
        IrExpr *derived = with_normal_operands(n, view);
        // The lengths that leading axes must have were checked when the primal ran.
        derived->operand_count = view->kind == IR_MERGE ? 1 : view->operand_count;
        return derived;
    }
    IrExpr *copy = ir_copy_node(n->b->session, view);
    copy->operands[0] =
        (view->kind == IR_VIEW_OF ? normal_place : normal_value)(n, view->operands[0]);
    const OpenChain open = open_chain(n);
    for (uint32_t i = 1; i < view->operand_count; i++)
        copy->operands[i] = normal_view(n, view->operands[i]);
    if (close_chain(n, open))
        refuse_gradient(n->d, view->span, "name each of these views with `let` before choosing");
    return copy;
}

// One arm of a choice, with the statements that it needs.
typedef struct {
    IrStmt *chain;
    IrExpr *value;
} NormalArm;

static IrExpr *join_arms(Normalizer *n, IrExpr *condition, NormalArm *arms) {
    Builder *b = n->b;
    const Type *type = arms[0].value ? arms[0].value->type : NULL;
    if (type && !arms[0].chain && !arms[1].chain) {
        IrExpr *choice = make_choice(b, condition, arms[0].value, arms[1].value);
        return type_holds_floats(type) ? hold_value(n, "chosen", choice) : choice;
    }
    IrVar *chosen = type ? add_var(b, "chosen", type, NULL) : NULL;
    for (int i = 0; chosen && i < 2; i++) {
        const IrChain outer = begin_chain(b);
        ir_append(&b->out, arms[i].chain);
        add_assignment(b, make_ref(b, chosen), arms[i].value);
        arms[i].chain = end_chain(b, outer);
    }
    add_if(b, condition, arms[0].chain, arms[1].chain);
    return chosen ? hold_value(n, "chosen", make_ref(b, chosen)) : NULL;
}

static IrExpr *normal_choice(Normalizer *n, const IrExpr *expr) {
    IrExpr *condition = normal_value(n, expr->operands[0]);
    const IrExpr *sides[] = {expr->kind == IR_OR ? make_int(n->b, BOOL_TYPE, true)
                                                 : expr->operands[1],
                             expr->kind == IR_AND ? make_zero(n->b, BOOL_TYPE)
                                                  : expr->operands[expr->operand_count - 1]};
    if (condition->kind == IR_CONSTANT)
        return normal_value(n, sides[!condition->bits]);
    NormalArm arms[2];
    for (int i = 0; i < 2; i++) {
        const OpenChain open = open_chain(n);
        arms[i].value = normal_value(n, sides[i]);
        arms[i].chain = close_chain(n, open);
    }
    if (expr->kind == IR_CHOOSE || arms[0].chain || arms[1].chain)
        return join_arms(n, condition, arms);
    return make_node(n->b, expr->kind, BOOL_TYPE, condition, arms[expr->kind == IR_OR].value);
}

static void find_view_choice(IrExpr *expr, void *context) {
    IrExpr **condition = context;
    if (!*condition && expr->kind == IR_CHOOSE && expr->type->kind == TYPE_VIEW)
        *condition = expr->operands[0];
}

static IrExpr *assuming(Builder *b, const IrExpr *expr, const IrExpr *condition, bool holds) {
    if (expr->kind == IR_CHOOSE && ir_same(expr->operands[0], condition))
        return assuming(b, expr->operands[holds ? 1 : 2], condition, holds);
    IrExpr *copy = ir_copy_node(b->session, expr);
    for (uint32_t i = 0; i < expr->operand_count; i++)
        copy->operands[i] = assuming(b, expr->operands[i], condition, holds);
    return copy;
}

IrExpr *for_each_choice(Normalizer *n, IrExpr *node, NormalAction *act) {
    IrExpr *condition = NULL;
    ir_walk_expr(node, &(IrWalk){.expr = find_view_choice, .context = &condition});
    if (!condition)
        return act(n, node);
    NormalArm arms[2];
    for (int i = 0; i < 2; i++) {
        const OpenChain open = open_chain(n);
        arms[i].value = for_each_choice(n, assuming(n->b, node, condition, !i), act);
        arms[i].chain = close_chain(n, open);
    }
    return join_arms(n, make_copy(n->b, condition), arms);
}

// A swizzle may repeat a lane, so it is an operation on a value, and no part of a place.
static IrExpr *read_folded(Normalizer *n, IrExpr *place) {
    for (IrExpr *part = place; ir_is_part(part); part = part->operands[0])
        if (part->kind == IR_SWIZZLE && part->type->kind == TYPE_VECTOR) {
            part->operands[0] = read_folded(n, part->operands[0]);
            if (part == place)
                return hold_value(n, "lanes", place);
            *part = *hold_value(n, "lanes", make_copy(n->b, part));
            break;
        }
    const IrVar *root = ir_root(place);
    const bool is_view = root && root->type->kind == TYPE_VIEW;
    const bool is_fixed = !root || (root->kind != VAR_MUTABLE && root->kind != VAR_BUFFER &&
                                    !notes_on(n->d, root)->is_output);
    if (is_fixed && !is_view && (!place->operand_count || !type_holds_floats(place->type)))
        return place;
    EACH_ITEM (load, n->loads)
        if (ir_same((*load)->value, place))
            return make_ref(n->b, (*load)->var);
    IrExpr *value = hold_value(n, root ? root->name : "entry", place);
    if (is_fixed && is_view)
        PUSH(n->b->session, n->loads, n->b->out.last);
    return value;
}

IrExpr *read_one_place(Normalizer *n, IrExpr *place) {
    return read_folded(n, folded_place(n->b, place));
}

static IrExpr *write_one_place(Normalizer *n, IrExpr *pair) {
    add_assignment(n->b, folded_place(n->b, pair->operands[0]), pair->operands[1]);
    return NULL;
}

void write_place(Normalizer *n, IrExpr *place, IrExpr *value) {
    for_each_choice(n, make_node(n->b, IR_CONSTRUCT, VOID_TYPE, place, value), write_one_place);
}

IrExpr *keep_call(Normalizer *n, IrExpr *call) {
    if (call->type != VOID_TYPE)
        return hold_value(n, call->kind == IR_CALL ? call->callee->name : "value", call);
    add_stmt(n->b, IR_EVALUATE, call);
    return NULL;
}

static bool stays_a_call(const IrFunction *callee) {
    const bool is_library_host = callee->kind == FUNCTION_HOST && callee->span.source->is_library;
    if (callee->gradient != GRADIENT_DERIVED || is_library_host)
        return true;
    bool is_inert = callee->kind == FUNCTION_PLAIN && !(callee->effects & EFFECT_PRINTS) &&
                    !type_is_integer(callee->result); // which may be a subscript
    EACH_ITEM (parameter, callee->parameters)
        is_inert &= (*parameter)->mode == MODE_VALUE && !type_holds_floats((*parameter)->type);
    return is_inert;
}

static IrExpr *normal_call(Normalizer *n, const IrExpr *expr) {
    IrExpr *call = with_normal_operands(n, expr);
    const IrFunction *callee = call->callee;
    if (stays_a_call(callee))
        return for_each_choice(n, call, keep_call);
    if (n->b->function->variable_count + ++n->calls > MOST_NORMAL_VARIABLES)
        refuse_gradient(n->d, expr->span, "with its calls inlined it has over %d operations",
                        MOST_NORMAL_VARIABLES);
    for (uint32_t i = call->operand_count; i-- > 0;) {
        const IrVar *parameter = callee->parameters.items[i];
        bind_atom(n, parameter, call->operands[i]);
        for (uint32_t k = 0; parameter->mode != MODE_VALUE && k < parameter->type->count; k++)
            if (parameter->dims[k]->kind == IR_VARIABLE &&
                parameter->dims[k]->var->kind == VAR_SIZE)
                bind_atom(n, parameter->dims[k]->var, view_length(n->b, call->operands[i], k));
    }
    return normal_function(n, callee);
}

// `load` and `store`, an element at a time.
static IrExpr *normal_run(Normalizer *n, IrExpr *run) {
    enum { MOST_WRITTEN_OUT = 16 };
    Builder *b = n->b;
    const bool is_load = run->operation == OP_LOAD;
    IrExpr *array = is_load ? make_ref(b, add_var(b, "run", run->type, NULL)) : run->operands[2];
    const uint32_t count = array->type->count;
    IrVar *index = count > MOST_WRITTEN_OUT ? make_variable(b, VAR_INDEX, "k", I64_TYPE) : NULL;
    const OpenChain open = open_chain(n);
    for (uint32_t i = 0; i < (index ? 1 : count); i++) {
        IrExpr *offset = index ? make_ref(b, index) : make_int(b, I64_TYPE, i);
        IrExpr *part = make_index(b, make_copy(b, array), make_copy(b, offset));
        IrExpr *element = make_node(b, IR_ELEMENT, part->type, make_copy(b, run->operands[0]),
                                    make_binary(b, OP_ADD, make_copy(b, run->operands[1]), offset));
        write_place(n, is_load ? part : element,
                    for_each_choice(n, is_load ? element : part, read_one_place));
    }
    IrStmt *body = close_chain(n, open);
    if (index)
        add_for(b, index, make_zero(b, I64_TYPE), make_int(b, I64_TYPE, count), NULL, body);
    else
        ir_append(&b->out, body);
    return is_load ? hold_value(n, "run", array) : NULL;
}

static IrExpr *normal_operation(Normalizer *n, const IrExpr *expr) {
    const bool is_operation = expr->kind == IR_OPERATION;
    const Signature signature = operation_info(expr->operation)->signature;
    if (is_operation && operation_has(expr->operation, TRAIT_ATOMIC))
        refuse_gradient(n->d, expr->span,
                        "what `%s` does depends on the order of the indexes, which cannot be "
                        "repeated",
                        operation_info(expr->operation)->name);
    IrExpr *node = with_normal_operands(n, expr), **operands = node->operands;
    if (is_operation && (signature == SIGNATURE_LOAD || signature == SIGNATURE_STORE))
        return normal_run(n, node);
    if (is_operation && operation_has(expr->operation, TRAIT_ON_HOST))
        return for_each_choice(n, node, keep_call);
    if (type_holds_floats(node->type) || node->kind == IR_BITCAST)
        return hold_value(n, "t", node);
    if (node->kind == IR_CONVERT)
        return make_cast(n->b, node->type, operands[0]);
    const bool folds = is_operation && signature <= SIGNATURE_TEST && node->operand_count == 2 &&
                       type_is_integer(operands[0]->type);
    return folds ? make_binary(n->b, node->operation, operands[0], operands[1]) : node;
}

IrExpr *normal_value(Normalizer *n, const IrExpr *expr) {
    n->b->span = expr->span;
    if (expr->kind == IR_CONSTANT || expr->kind == IR_TARGET)
        return make_copy(n->b, expr->kind == IR_TARGET && n->old_value ? n->old_value : expr);
    if (expr->kind == IR_VARIABLE || expr->kind == IR_ELEMENT || ir_is_part(expr))
        return for_each_choice(n, normal_place(n, expr), read_one_place);
    if (expr->kind == IR_DIMENSION)
        return view_length(n->b, normal_view(n, expr->operands[0]), expr->number);
    if (ir_branches(expr))
        return normal_choice(n, expr);
    return expr->kind == IR_CALL ? normal_call(n, expr) : normal_operation(n, expr);
}
