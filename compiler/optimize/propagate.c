// Propagates copies, constants and the parts of aggregates, and folds what becomes constant.
//
// Other work on floats is left to the vendor's compiler: only indexes and conditions shape a
// schedule.
#include "analysis/safety.h"
#include "ir/arithmetic.h"
#include "optimize/optimize.h"

typedef struct {
    Propagation shared;
    Map parts; // of each `let` of an aggregate: an IR_CONSTRUCT of variables and constants
    bool changed;
} Propagator;

static bool is_exact(const Type *type) {
    return type_is_integer(type) || type->kind == TYPE_BOOL;
}

// Which element, field or lane it selects, or -1 if that is not a constant within bounds.
static int64_t selected_part(const IrExpr *expr) {
    if (expr->kind == IR_FIELD)
        return expr->number;
    if (expr->kind == IR_SWIZZLE)
        return type_is_scalar(expr->type) ? expr->lanes[0] : -1;
    const IrExpr *index = expr->operands[1];
    return index->kind == IR_CONSTANT && index->bits < expr->operands[0]->type->count
               ? (int64_t)index->bits
               : -1;
}

static IrExpr *table_entry(Builder *b, const IrExpr *expr) {
    const Type *type = expr->type;
    uint64_t offset = 0;
    for (; ir_is_part(expr); expr = expr->operands[0]) {
        const int64_t part = selected_part(expr);
        if (part < 0)
            return NULL;
        offset += type_part_offset(expr->operands[0]->type, (uint32_t)part);
    }
    if (expr->kind != IR_CONSTANT || !type_is_scalar(type))
        return NULL;
    const char *bytes = expr->constant->bytes;
    return ir_scalar(b->session, type, bytes ? bits_load(type, bytes + offset) : 0, b->span);
}

static bool lists_each_part(const IrExpr *expr) {
    return expr->kind == IR_CONSTRUCT && expr->operand_count == type_part_count(expr->type);
}

static IrExpr *fold_part(Propagator *propagator, IrExpr *expr) {
    IrExpr *whole = expr->operands[0];
    if (whole->kind == IR_VARIABLE && map_get_address(&propagator->parts, whole->var))
        whole = map_get_address(&propagator->parts, whole->var);
    const int64_t part = selected_part(expr);
    // A `var` in a value's stead would be read only once a part of it had been chosen.
    if (part >= 0 && lists_each_part(whole) && expr_is_invariant(whole))
        return make_copy(propagator->shared.b, whole->operands[part]);
    return table_entry(propagator->shared.b, expr);
}

// A float over a power of two is the same as its product with the inverse, if that is normal.
static IrExpr *as_product(Builder *b, const IrExpr *quotient) {
    const IrExpr *divisor = quotient->operands[1];
    if (divisor->kind != IR_CONSTANT ||
        (divisor->type->kind != TYPE_F32 && divisor->type->kind != TYPE_F64))
        return NULL;
    const int digits = divisor->type->kind == TYPE_F32 ? 23 : 52;
    const Bits twice_bias = divisor->type->kind == TYPE_F32 ? 254 : 2046,
               exponent = divisor->bits >> digits;
    if (divisor->bits != exponent << digits || exponent == 0 || exponent >= twice_bias)
        return NULL;
    IrExpr *product = ir_copy_node(b->session, quotient);
    product->operation = OP_MULTIPLY;
    product->operands[0] = quotient->operands[0];
    product->operands[1] =
        ir_scalar(b->session, divisor->type, (twice_bias - exponent) << digits, divisor->span);
    return product;
}

static IrExpr *fold_operation(Builder *b, const IrExpr *expr) {
    if (expr->operation == OP_DIVIDE && type_is_float(expr->type))
        return as_product(b, expr);
    const Signature signature = operation_info(expr->operation)->signature;
    if (signature > SIGNATURE_SHIFT || !is_exact(expr->type) || !arithmetic_has(expr->operation))
        return NULL;
    Bits operands[3];
    for (uint32_t i = 0; i < expr->operand_count; i++) {
        if (expr->operands[i]->kind != IR_CONSTANT || !is_exact(expr->operands[i]->type))
            return expr->operand_count == 2
                       ? identity_of(expr->operation, expr->operands[0], expr->operands[1])
                       : NULL;
        operands[i] = expr->operands[i]->bits;
    }
    if (operation_has(expr->operation, TRAIT_DIVIDES) && is_constant(expr->operands[1], 0))
        return NULL;
    return ir_scalar(b->session, expr->type,
                     arithmetic_apply(expr->operation, expr->operands[0]->type, operands), b->span);
}

static IrExpr *fold_branch(IrExpr *expr) {
    IrExpr *condition = expr->operands[0];
    if (condition->kind != IR_CONSTANT || expr->type->kind == TYPE_VIEW)
        return NULL;
    if (expr->kind != IR_CHOOSE)
        return condition->bits == (expr->kind == IR_AND) ? expr->operands[1] : condition;
    // A place that took a value's stead could be read later than the value was.
    IrExpr *chosen = expr->operands[condition->bits ? 1 : 2];
    const bool is_fixed =
        chosen->kind == IR_VARIABLE ? chosen->var->kind != VAR_MUTABLE : !ir_is_place(chosen);
    return type_is_scalar(chosen->type) || is_fixed ? chosen : NULL;
}

static IrExpr *fold_dimension(Builder *b, const IrExpr *expr) {
    const IrExpr *view = expr->operands[0];
    if (!expr_is_droppable((IrExpr *)view))
        return NULL;
    if ((expr->facts & FACT_RANGE) && expr->low == expr->high)
        return make_int(b, I64_TYPE, expr->low);
    int dimension = (int)expr->number;
    for (; view->kind != IR_VARIABLE; view = view->operands[0])
        if ((dimension = view_kept_dimension(view, (uint32_t)dimension)) < 0)
            return NULL;
    if (view->var->kind != VAR_PARAMETER)
        return NULL;
    const IrExpr *length = view->var->dims[dimension];
    return length->kind == IR_VARIABLE && length->var->kind == VAR_SIZE ? make_copy(b, length)
                                                                        : NULL;
}

static IrExpr *fold_value(Propagator *propagator, IrExpr *expr) {
    Builder *b = propagator->shared.b;
    if (expr->type == BOOL_TYPE && expr->kind != IR_CONSTANT && (expr->facts & FACT_RANGE) &&
        expr->low == expr->high && expr_is_droppable(expr))
        return make_int(b, BOOL_TYPE, expr->low);
    if (ir_is_part(expr))
        return fold_part(propagator, expr);
    if (ir_branches(expr))
        return fold_branch(expr);
    if (expr->kind == IR_OPERATION)
        return fold_operation(b, expr);
    if (expr->kind == IR_DIMENSION)
        return fold_dimension(b, expr);
    const IrExpr *operand = expr->kind == IR_CONVERT ? expr->operands[0] : NULL;
    return operand && operand->kind == IR_CONSTANT && type_is_integer(operand->type) &&
                   type_is_integer(expr->type)
               ? make_cast(b, expr->type, expr->operands[0])
               : NULL;
}

static void replace(Propagator *propagator, IrExpr **slot, IrExpr *value) {
    if (!value)
        return;
    const unsigned in_range = (*slot)->facts & FACT_IN_RANGE;
    replace_operand(propagator->shared.b->session, slot, value);
    (*slot)->facts = ((*slot)->facts & ~FACT_IN_RANGE) | in_range;
    propagator->changed = true;
}

// A place that a view refers to must stay one, and in the same space.
static void rewrite(Propagator *propagator, IrExpr **slot, bool is_place) {
    IrExpr *expr = *slot;
    for (uint32_t i = 0; i < expr->operand_count; i++)
        rewrite(propagator, &expr->operands[i],
                i == 0 && (ir_takes_place(expr) || (is_place && ir_is_part(expr))));
    if (expr->kind == IR_VARIABLE && !is_place) {
        const IrExpr *pattern = map_get_address(&propagator->shared.definitions, expr->var);
        replace(propagator, slot, make_copy_if_any(propagator->shared.b, pattern));
    }
    for (IrExpr *folded; ((*slot)->kind == IR_ELEMENT || (*slot)->kind == IR_ROW) &&
                         (folded = fold_access(&propagator->shared, *slot));)
        replace(propagator, slot, folded);
    if (!is_place)
        replace(propagator, slot, fold_value(propagator, *slot));
}

typedef struct {
    Propagator *propagator;
    IrStmt *stmt;
} Rewritten;

// A constant step is a positive magnitude. Zero must still be checked, and the least integer has
// none.
static void settle_step(Builder *b, IrStmt *loop) {
    IrExpr *step = loop->step;
    const bool is_negative = loop->has_signed_step && (int64_t)step->bits < 0;
    const Bits size =
        is_negative ? arithmetic_apply(OP_NEGATE, step->type, &step->bits) : step->bits;
    if (size == 0 || (is_negative && (int64_t)size < 0)) {
        loop->step = make_ref(b, add_let(b, "step", step));
    } else if (loop->has_signed_step) {
        loop->step = make_int(b, step->type, (int64_t)size);
        loop->counts_down = is_negative;
        loop->has_signed_step = false;
    }
    loop->step->span = step->span;
}

static void rewrite_slot(IrExpr **slot, void *context) {
    const Rewritten *at = context;
    Builder *b = at->propagator->shared.b;
    rewrite(at->propagator, slot, slot == &at->stmt->target);
    if (slot == &at->stmt->step && (*slot)->kind == IR_CONSTANT)
        settle_step(b, at->stmt);
}

// Gives each part a `let`, so that it keeps its value. False if that would show no index.
static bool split_aggregate(Propagator *propagator, const char *whole, IrExpr *value) {
    enum { MOST_PARTS = 16 };
    Builder *b = propagator->shared.b;
    bool has_index = false;
    for (uint32_t i = 0; i < value->operand_count; i++)
        has_index |= is_exact(value->operands[i]->type) || value->operands[i]->kind == IR_CONSTRUCT;
    if (!has_index || value->operand_count > MOST_PARTS)
        return false;
    for (uint32_t i = 0; i < value->operand_count; i++) {
        const char *name = whole;
        if (value->type->kind == TYPE_STRUCT)
            name = session_format(b->session, "%s_%s", name, value->type->fields[i].name);
        IrExpr *part = value->operands[i];
        const bool is_split = lists_each_part(part) && split_aggregate(propagator, name, part);
        value->operands[i] = make_frozen(b, name, part);
        propagator->changed |= value->operands[i] != part;
        if (is_split)
            map_put_address(b->session, &propagator->parts, value->operands[i]->var, part);
    }
    return true;
}

// True if the declaration is no longer needed.
static bool see_through(Propagator *propagator, IrStmt *declaration) {
    IrExpr *value = declaration->value;
    if (value->type->kind == TYPE_VIEW)
        return propagate_view(&propagator->shared, declaration);
    const bool is_copy = value->kind == IR_VARIABLE && value->var->kind != VAR_MUTABLE;
    if (is_copy || (value->kind == IR_CONSTANT && !type_is_float(type_lane(value->type))))
        map_put_address(propagator->shared.b->session, &propagator->shared.definitions,
                        declaration->var, value);
    else if (lists_each_part(value) && split_aggregate(propagator, declaration->var->name, value))
        map_put_address(propagator->shared.b->session, &propagator->parts, declaration->var, value);
    return false;
}

static void propagate_in_chain(Propagator *propagator, IrStmt **chain) {
    Builder *b = propagator->shared.b;
    const IrChain outer = begin_chain(b);
    for (IrStmt *rest = *chain, *stmt; (stmt = ir_take_first(&rest));) {
        b->span = stmt->span;
        if (!stmt->var || stmt->var->kind != VAR_SHARED)
            ir_visit_slots(stmt, rewrite_slot, &(Rewritten){propagator, stmt});
        propagate_in_chain(propagator, &stmt->body);
        propagate_in_chain(propagator, &stmt->otherwise);
        b->span = stmt->span;
        const bool is_let = stmt->kind == IR_DECLARE && stmt->var->kind == VAR_LET && stmt->value;
        if (is_let && see_through(propagator, stmt)) {
            propagator->changed = true;
        } else if (stmt->kind == IR_IF && stmt->value->kind == IR_CONSTANT &&
                   !b->function->shared.count) {
            add_if(b, stmt->value, stmt->body, stmt->otherwise);
            propagator->changed = true;
        } else {
            ir_append(&b->out, stmt);
        }
    }
    *chain = end_chain(b, outer);
}

bool propagate_values(KernelUnit *unit) {
    unit_analyse(unit);
    Builder b = builder_for(unit, unit->kernel);
    Propagator propagator = {.shared = {.b = &b}};
    propagate_in_chain(&propagator, &unit->kernel->body);
    if (propagator.changed)
        prune_variables(unit->scratch, unit->kernel, false);
    return propagator.changed;
}
