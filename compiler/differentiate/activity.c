// Activity analysis: which variables may depend on a parameter whose gradient is wanted. It judges
// a variable whole and for all time. What is varied but not useful is left to remove_dead_code.
#include "differentiate/differentiator.h"

typedef struct {
    Differentiator *d;
    bool has_changed;
} Activity;

bool is_varied(Differentiator *d, const IrExpr *expr) {
    const IrVar *root = ir_root(expr);
    return root && type_holds_floats(expr->type) && notes_on(d, root)->is_varied;
}

Operation operation_computed(const IrExpr *expr) {
    if (expr->kind == IR_CALL && expr->callee->gradient == GRADIENT_OF_OPERATION)
        return expr->callee->computes;
    return expr->kind == IR_OPERATION ? expr->operation : OP_COUNT;
}

bool has_singular_slope(Operation operation) {
    return operation == OP_DIVIDE || operation == OP_SQRT || operation == OP_REMAINDER ||
           operation == OP_MOD || (operation < OP_COUNT && operation_has(operation, TRAIT_BY_MODE));
}

static void inherit_activity(Activity *activity, const IrExpr *value, const IrVar *to) {
    Differentiator *d = activity->d;
    if (!to || !type_holds_floats(to->type) || !type_holds_floats(value->type))
        return;
    const IrVar *root = ir_root(value);
    VarNotes *notes = notes_on(d, to);
    const bool varies = is_varied(d, value), is_singular = root && notes_on(d, root)->is_singular;
    activity->has_changed |= (varies && !notes->is_varied) || (is_singular && !notes->is_singular);
    notes->is_varied |= varies;
    notes->is_singular |= is_singular;
}

static void flow_into(Activity *activity, const IrExpr *value, const IrVar *to) {
    if (!to || (value->kind == IR_CALL && value->callee->gradient == GRADIENT_NONE))
        return;
    inherit_activity(activity, value, to);
    for (uint32_t i = 0; i < value->operand_count && !ir_is_place(value); i++)
        inherit_activity(activity, value->operands[i], to);
    notes_on(activity->d, to)->is_singular |=
        has_singular_slope(operation_computed(value)) || value->kind == IR_CALL;
}

static _Noreturn void refuse_bitcast(Differentiator *d, const IrExpr *bitcast) {
    refuse_gradient(d, bitcast->span,
                    "a gradient cannot follow a float through its bits; if none is meant to, "
                    "write `bitcast[...](no_gradient(...))`");
}

static void refuse_any_bitcast(IrExpr *expr, void *d) {
    const IrExpr *operand = expr->kind == IR_BITCAST ? expr->operands[0] : NULL;
    if (operand && type_holds_floats(operand->type) && !expr->span.source->is_library &&
        (operand->kind != IR_CALL || operand->callee->gradient != GRADIENT_NONE))
        refuse_bitcast(d, expr);
}

// A kernel that writes only integers is not differentiated, yet may put a float's bits in them.
static void refuse_smuggling(IrStmt *stmt, void *context) {
    Differentiator *d = context;
    const IrExpr *call = stmt->value;
    if (stmt->kind != IR_EVALUATE || call->kind != IR_CALL ||
        call->callee->gradient != GRADIENT_DERIVED)
        return;
    bool varies = false, writes_integers = false;
    for (uint32_t i = 0; i < call->operand_count; i++) {
        varies |= is_varied(d, call->operands[i]);
        writes_integers |= writes_operand(call, i) && !type_holds_floats(call->operands[i]->type);
    }
    const IrFunctionList functions =
        varies && writes_integers ? ir_reachable(d->b.session, call->callee) : (IrFunctionList){0};
    EACH_ITEM (function, functions)
        ir_walk((*function)->body, &(IrWalk){.expr = refuse_any_bitcast, .context = d});
}

static void propagate_activity(IrStmt *stmt, void *context) {
    Activity *activity = context;
    Differentiator *d = activity->d;
    const IrExpr *value = stmt->value;
    if (!value)
        return;
    const Operation operation = operation_computed(value);
    d->has_choice |= stmt->kind == IR_IF || value->kind == IR_CHOOSE || operation == OP_SELECT ||
                     (operation >= OP_MIN && operation <= OP_CLAMP);
    if (value->kind == IR_BITCAST && is_varied(d, value->operands[0]))
        refuse_bitcast(d, value);
    flow_into(activity, value, stmt->target ? ir_root(stmt->target) : stmt->var);
    for (uint32_t i = 0; i < value->operand_count; i++)
        if (writes_operand(value, i))
            flow_into(activity, value, ir_root(value->operands[i]));
}

void find_varied(Differentiator *d, IrStmt *body) {
    for (Activity activity = {d, true}; activity.has_changed;) {
        activity.has_changed = false;
        ir_walk(body, &(IrWalk){.stmt = propagate_activity, .context = &activity});
    }
    ir_walk(body, &(IrWalk){.stmt = refuse_smuggling, .context = d});
}
