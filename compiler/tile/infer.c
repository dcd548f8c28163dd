// Chooses the spread of each variable. Those of products flow forward to what is made of them, then
// back to what those need. Each that is left gets the one that suits memory, and flows in turn.
#include "tile/spreader.h"

#include "analysis/effects.h"

// A thread keeps all of so short an array, if the kernel indexes it.
enum { MOST_KEPT_WHOLE = 16 };

ArrayVariable *array_variable(const Spreader *d, const IrVar *var) {
    return map_get_address(&d->arrays, var);
}

static void find_accumulation(IrExpr *expr, void *found) {
    *(bool *)found |= ir_is_operation(expr, OP_ACCUMULATE);
}

// Where elements of a scatter may meet, their order matters unless they are added atomically.
bool is_shared_out(const IrExpr *expr) {
    const ArrayKind kind = array_kind_of(expr);
    if (kind == ARRAY_NONE || kind == ARRAY_SCATTER)
        return false;
    bool is_atomic = false, scatters = false;
    for (uint32_t i = 0; i < expr->operand_count; i++) {
        if (expr->operands[i]->type->kind == TYPE_VIEW &&
            expr->operands[i]->type->space == SPACE_PRIVATE && kind >= ARRAY_STORE)
            return false;
        scatters |= kind == ARRAY_ADD && i + 1 < expr->operand_count && is_array(expr->operands[i]);
    }
    if (scatters)
        ir_walk(expr->callee->body, &(IrWalk){.expr = find_accumulation, .context = &is_atomic});
    return kind == ARRAY_STORE || kind == ARRAY_ADD ? !scatters || is_atomic
                                                    : !(expr->callee->effects & EFFECTS_ORDERED);
}

static ArrayVariable *shared_variable(const Spreader *d, const IrExpr *expr) {
    ArrayVariable *variable = expr->kind == IR_VARIABLE ? array_variable(d, expr->var) : NULL;
    return variable && !variable->is_whole ? variable : NULL;
}

static bool has_own_spread(Spreader *d, const IrExpr *expr, Spread *spread);

static bool loop_has_own_spread(Spreader *d, const IrExpr *call, Spread *spread) {
    const Shape shape = array_loop_shape(call->callee);
    for (uint32_t i = 0; i < call->operand_count; i++) {
        const Shape own = shape_of(call->operands[i]->type);
        if (own.rank && shape_count(&own) == shape_count(&shape) &&
            has_own_spread(d, call->operands[i], spread))
            return true;
    }
    return false;
}

static bool has_own_spread(Spreader *d, const IrExpr *expr, Spread *spread) {
    const ArrayVariable *variable = shared_variable(d, expr);
    const Shape shape = shape_of(expr->type);
    if (variable && variable->has_spread)
        *spread = variable->share.spread;
    if (expr->kind == IR_CHOOSE)
        return has_own_spread(d, expr->operands[1], spread) ||
               has_own_spread(d, expr->operands[2], spread);
    if (!is_shared_out(expr))
        return variable && variable->has_spread;
    const ArrayOperation *operation = &expr->callee->array;
    if (operation->kind == ARRAY_PRODUCT)
        *spread = spread_for_sums(d, expr, NULL);
    if (operation->kind < ARRAY_PERMUTE || operation->kind == ARRAY_PRODUCT)
        return operation->kind == ARRAY_PRODUCT || loop_has_own_spread(d, expr, spread);
    if (!has_own_spread(d, expr->operands[0], spread))
        return false;
    *spread = operation->kind == ARRAY_REDUCE
                  ? spread_projected(spread, &shape)
                  : spread_permuted(spread, operation->order, shape.rank, false);
    return true;
}

static Shape shape_of_work(const IrExpr *expr) {
    return is_shared_out(expr) && array_kind_of(expr) < ARRAY_PERMUTE
               ? array_loop_shape(expr->callee)
               : shape_of(expr->type);
}

Spread spread_of(Spreader *d, const IrExpr *expr, const Spread *wanted) {
    const Shape shape = shape_of_work(expr);
    Spread spread;
    return has_own_spread(d, expr, &spread) ? spread
           : wanted                         ? *wanted
                                            : spread_for_memory(d, &shape);
}

typedef struct {
    Spreader *d;
    bool has_changed;
    ArrayVariable *largest; // of those that have no spread
} SpreadFlow;

static void give_spread(SpreadFlow *inference, ArrayVariable *variable, const Spread *spread) {
    if (!variable || variable->is_whole || variable->has_spread)
        return;
    variable->share.spread = *spread;
    variable->has_spread = inference->has_changed = true;
}

static ArrayVariable *assigned_variable(const Spreader *d, const IrStmt *stmt) {
    return stmt->kind == IR_DECLARE  ? array_variable(d, stmt->var)
           : stmt->kind == IR_ASSIGN ? shared_variable(d, stmt->target)
                                     : NULL;
}

static void flow_forward(IrStmt *stmt, void *context) {
    SpreadFlow *inference = context;
    ArrayVariable *variable = assigned_variable(inference->d, stmt);
    Spread spread;
    if (!variable || variable->is_whole || variable->has_spread)
        return;
    if (stmt->value && has_own_spread(inference->d, stmt->value, &spread))
        give_spread(inference, variable, &spread);
    else if (!inference->largest ||
             shape_count(&variable->share.shape) > shape_count(&inference->largest->share.shape))
        inference->largest = variable;
}

static void demand_spread(SpreadFlow *inference, const IrExpr *expr, const Spread *wanted);

static void demand_of_product(SpreadFlow *inference, const IrExpr *call) {
    const Spread own = spread_of(inference->d, call, NULL);
    const uint32_t left = first_factor(call);
    const bool is_held = holds_left_factor(inference->d, call);
    const Spread held = is_held ? spread_for_held_factor(inference->d, call, NULL) : own;
    for (uint32_t i = 0; i < call->operand_count; i++)
        demand_spread(inference, call->operands[i],
                      i == left && is_held         ? &held
                      : i == left || i == left + 1 ? NULL
                                                   : &own);
}

static void demand_spread(SpreadFlow *inference, const IrExpr *expr, const Spread *wanted) {
    if (wanted)
        give_spread(inference, shared_variable(inference->d, expr), wanted);
    const ArrayKind kind = is_shared_out(expr) ? array_kind_of(expr) : ARRAY_NONE;
    Spread own;
    if (kind && has_own_spread(inference->d, expr, &own))
        wanted = &own;
    if (kind == ARRAY_PRODUCT) {
        demand_of_product(inference, expr);
        return;
    }
    for (uint32_t i = 0; i < expr->operand_count; i++) {
        const Shape shape = shape_of(expr->operands[i]->type);
        const bool follows =
            wanted && shape.rank && kind != ARRAY_REDUCE && (kind || expr->kind == IR_CHOOSE);
        Spread spread;
        if (follows)
            spread = kind == ARRAY_PERMUTE
                         ? spread_permuted(wanted, expr->callee->array.order, shape.rank, true)
                         : spread_projected(wanted, &shape);
        demand_spread(inference, expr->operands[i], follows ? &spread : NULL);
    }
}

static void flow_back(IrStmt *stmt, void *context) {
    SpreadFlow *inference = context;
    const ArrayVariable *variable = assigned_variable(inference->d, stmt);
    if (stmt->value)
        demand_spread(inference, stmt->value,
                      variable && variable->has_spread ? &variable->share.spread : NULL);
}

static bool is_written_out(const IrExpr *value) {
    return value &&
           (value->kind == IR_CONSTRUCT || (value->kind == IR_CONSTANT && value->constant->bytes));
}

static void note_variable(IrStmt *stmt, void *context) {
    Spreader *d = context;
    if (stmt->kind == IR_DECLARE && stmt->var->type->kind == TYPE_ARRAY) {
        ArrayVariable *variable = NEW(d->unit.scratch, ArrayVariable);
        variable->share.shape = shape_of(stmt->var->type);
        variable->value = stmt->var->kind == VAR_LET ? stmt->value : NULL;
        variable->is_whole =
            is_written_out(variable->value) || variable->share.shape.element->kind == TYPE_ARRAY;
        map_put_address(d->unit.scratch, &d->arrays, stmt->var, variable);
    }
    ArrayVariable *part = stmt->target && ir_is_part(stmt->target)
                              ? shared_variable(d, ir_whole(stmt->target))
                              : NULL;
    if (part)
        part->is_whole = true;
}

static void note_use(IrExpr *expr, void *context) {
    const Spreader *d = context;
    ArrayVariable *variable =
        shared_variable(d, expr->kind == IR_VIEW_OF ? ir_whole(expr->operands[0])
                           : expr->kind == IR_INDEX ? expr->operands[0]
                                                    : expr);
    if (variable) {
        variable->uses++;
        variable->is_whole =
            expr->kind == IR_VIEW_OF ||
            (expr->kind == IR_INDEX && shape_count(&variable->share.shape) <= MOST_KEPT_WHOLE);
    }
    for (uint32_t i = 0; array_kind_of(expr) == ARRAY_PRODUCT && i < 2; i++) {
        bool is_transposed;
        ArrayVariable *factor = shared_variable(
            d, without_transposes(expr->operands[first_factor(expr) + i], &is_transposed));
        if (factor)
            factor->uses_as_factor++;
    }
}

void infer_spreads(Spreader *d) {
    IrStmt *body = d->unit.kernel->body;
    ir_walk(body, &(IrWalk){note_variable, note_use, d});
    for (;;) {
        SpreadFlow inference = {.d = d};
        ir_walk(body, &(IrWalk){.stmt = flow_forward, .context = &inference});
        if (!inference.has_changed)
            ir_walk(body, &(IrWalk){.stmt = flow_back, .context = &inference});
        if (inference.has_changed)
            continue;
        if (!inference.largest)
            return;
        const Spread spread = spread_for_memory(d, &inference.largest->share.shape);
        give_spread(&inference, inference.largest, &spread);
    }
}
