// What evaluating a piece of IR may do.
#include "analysis/effects.h"

static unsigned effects_of_operation(Operation operation) {
    static const struct {
        unsigned trait, effect;
    } meanings[] = {
        {TRAIT_READS, EFFECT_READS},
        {TRAIT_WRITES, EFFECT_WRITES},
        {TRAIT_ATOMIC, EFFECT_ATOMIC | EFFECT_READS},
        {TRAIT_IN_GROUP, EFFECT_IN_GROUP},
        {TRAIT_MEETS_GROUP, EFFECT_MEETS_GROUP},
        {TRAIT_MEETS_WARP, EFFECT_MEETS_WARP},
        {TRAIT_ON_HOST, EFFECT_ON_HOST},
    };
    const unsigned traits = operation_info(operation)->traits;
    unsigned effects = 0;
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        if (traits & meanings[i].trait)
            effects |= meanings[i].effect;
    return effects;
}

unsigned effects_of_node(const IrExpr *expr) {
    switch (expr->kind) {
    case IR_OPERATION: return effects_of_operation(expr->operation);
    case IR_CALL:
        return expr->callee->effects | (expr->callee->kind == FUNCTION_HOST ? EFFECT_ON_HOST : 0);
    case IR_ELEMENT:
    case IR_DEREFERENCE: return EFFECT_READS;
    case IR_CONSTANT:
    case IR_VARIABLE:
    case IR_CONVERT:
    case IR_BITCAST:
    case IR_AND:
    case IR_OR:
    case IR_CHOOSE:
    case IR_SPLAT:
    case IR_CONSTRUCT:
    case IR_FIELD:
    case IR_SWIZZLE:
    case IR_INDEX:
    case IR_TARGET:
    case IR_ROW:
    case IR_SLICE:
    case IR_STEP:
    case IR_PERMUTE:
    case IR_MERGE:
    case IR_RESHAPE:
    case IR_FLATTEN:
    case IR_DIMENSION:
    case IR_VIEW_OF:
    case IR_OFFSET:
    case IR_ADDRESS: break;
    }
    return 0;
}

static bool is_through_view(const IrExpr *place) {
    while (ir_is_part(place))
        place = place->operands[0];
    return place->kind != IR_VARIABLE;
}

static unsigned effects_of_stmt(const IrStmt *stmt) {
    switch (stmt->kind) {
    case IR_ASSIGN: return is_through_view(stmt->target) ? EFFECT_WRITES : 0;
    case IR_PRINT: return EFFECT_PRINTS;
    case IR_LAUNCH: return EFFECT_ON_HOST | EFFECT_READS | EFFECT_WRITES;
    case IR_DECLARE:
        return stmt->var->kind == VAR_SHARED   ? EFFECT_IN_GROUP
               : stmt->var->kind == VAR_BUFFER ? EFFECT_ON_HOST
                                               : 0;
    case IR_BLOCK:
    case IR_EVALUATE:
    case IR_IF:
    case IR_WHILE:
    case IR_FOR:
    case IR_BREAK:
    case IR_CONTINUE:
    case IR_RETURN:
    case IR_ASSERT: break;
    }
    return 0;
}

static void add_expr_effects(IrExpr *expr, void *effects) {
    *(unsigned *)effects |= effects_of_node(expr);
}

static void add_stmt_effects(IrStmt *stmt, void *effects) {
    *(unsigned *)effects |= effects_of_stmt(stmt);
}

unsigned effects_of_expr(IrExpr *expr) {
    unsigned effects = 0;
    ir_walk_expr(expr, &(IrWalk){.expr = add_expr_effects, .context = &effects});
    return effects;
}

static void add_slot_effects(IrExpr **slot, void *effects) {
    *(unsigned *)effects |= effects_of_expr(*slot);
}

unsigned effects_of_slots(IrStmt *stmt) {
    unsigned effects = 0;
    ir_visit_slots(stmt, add_slot_effects, &effects);
    return effects;
}

unsigned effects_of_chain(IrStmt *chain) {
    unsigned effects = 0;
    ir_walk(chain, &(IrWalk){add_stmt_effects, add_expr_effects, &effects});
    return effects;
}

typedef struct {
    const IrVar *parameter;
    uint32_t mentions;
    bool returns_early;
} ParameterUses;

static void count_mention(IrExpr *expr, void *context) {
    ParameterUses *uses = context;
    uses->mentions += expr->kind == IR_VARIABLE && expr->var == uses->parameter;
}

static void note_return(IrStmt *stmt, void *context) {
    ((ParameterUses *)context)->returns_early |= stmt->kind == IR_RETURN;
}

// Whether `target` is `parameter[the kernel's indexes]`, and those run over all of it.
static bool covers(const IrFunction *kernel, const IrExpr *target, const IrVar *parameter) {
    if (target->kind != IR_ELEMENT || target->operands[0]->kind != IR_VARIABLE ||
        target->operands[0]->var != parameter || parameter->type->count != kernel->axes.count)
        return false;
    for (uint32_t i = 0; i < kernel->axes.count; i++) {
        const IrAxis *axis = &kernel->axes.items[i];
        const IrExpr *index = target->operands[i + 1];
        if (index->kind != IR_VARIABLE || index->var != axis->index ||
            axis->start->kind != IR_CONSTANT || axis->start->bits != 0 ||
            !ir_same(axis->end, parameter->dims[i]))
            return false;
    }
    return true;
}

bool effects_overwrite(const IrFunction *kernel, const IrVar *parameter) {
    if (kernel->kind != FUNCTION_MAP_KERNEL || kernel->in_place.count)
        return false;
    ParameterUses uses = {.parameter = parameter};
    ir_walk(kernel->body, &(IrWalk){note_return, count_mention, &uses});
    if (uses.mentions != 1 || uses.returns_early)
        return false;
    EACH_STATEMENT (stmt, kernel->body)
        if (stmt->kind == IR_ASSIGN && covers(kernel, stmt->target, parameter))
            return !ir_contains(stmt->value, IR_TARGET);
    return false;
}
