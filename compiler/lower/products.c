// Keeps a 64-bit product from being the last thing written to a register that another path leaves
// zero; see BUG_EARLY_PRODUCT.
//
// One that the program joins with another value goes through one more instruction first. The
// operands of any other are hidden from NVVM, which would move it into the paths that they come by.
#include "lower/lowerer.h"

enum { DEEPEST_LOOK = 4 };

static bool is_wide_integer(const Type *type) {
    return type_is_integer(type_lane(type)) && type_lane(type)->size == 8;
}

static bool multiplies(const IrExpr *expr) {
    return ir_is_operation(expr, OP_MULTIPLY) ||
           (ir_is_operation(expr, OP_SHIFT_LEFT) && expr->operands[1]->kind == IR_CONSTANT &&
            expr->operands[1]->bits < 32);
}

// A sum may be a product's last step, and `a + a` becomes one.
static bool may_be_product(const Lowerer *l, const IrExpr *expr, int depth) {
    if (expr->kind == IR_VARIABLE)
        return l->bindings[expr->var->id].is_product;
    if (expr->kind == IR_CONVERT && is_wide_integer(expr->operands[0]->type))
        return may_be_product(l, expr->operands[0], depth);
    if (!ir_is_operation(expr, OP_ADD))
        return multiplies(expr) && !fits_i32(expr);
    return depth == DEEPEST_LOOK || ir_same(expr->operands[0], expr->operands[1]) ||
           may_be_product(l, expr->operands[0], depth + 1) ||
           may_be_product(l, expr->operands[1], depth + 1);
}

// Arithmetic on a kernel's indexes and parameters is not, and so stays readable.
static bool may_be_joined(const Lowerer *l, const IrExpr *expr, int depth) {
    if (expr->kind == IR_VARIABLE)
        return expr->var->kind == VAR_MUTABLE || l->bindings[expr->var->id].is_joined ||
               (expr->var->kind == VAR_PARAMETER && l != l->unit->kernel);
    if (expr->kind != IR_OPERATION && expr->kind != IR_CONVERT && !ir_is_part(expr))
        return expr->kind != IR_CONSTANT && expr->kind != IR_DIMENSION;
    bool found = depth == DEEPEST_LOOK;
    for (uint32_t i = 0; !found && i < expr->operand_count; i++)
        found = may_be_joined(l, expr->operands[i], depth + 1);
    return found;
}

// The barriers would keep addresses from being folded and narrowed, and the library's code is
// tested as it is.
static bool needs_barriers(const Lowerer *l) {
    const Source *source = l->b.span.source;
    return target_has_bug(l->unit->target, BUG_EARLY_PRODUCT) && !l->is_trusted && !l->in_shape &&
           !l->subscript_depth && source && !source->is_library;
}

void note_products(Lowerer *l, const IrVar *var, const IrExpr *value) {
    l->bindings[var->id].is_product = is_wide_integer(var->type) && may_be_product(l, value, 0);
    l->bindings[var->id].is_joined = may_be_joined(l, value, 0);
}

IrExpr *lower_joined(Lowerer *l, const Type *type, const IrExpr *expr) {
    IrExpr *value = lower_as(l, type, expr);
    return is_wide_integer(type) && needs_barriers(l) && may_be_product(l, expr, 0)
               ? make_operation(&l->b, OP_SETTLE, type, value, NULL)
               : value;
}

void hide_factors(Lowerer *l, const IrExpr *source, IrExpr *product) {
    if (!multiplies(source) || !is_wide_integer(product->type) || !needs_barriers(l))
        return;
    for (uint32_t i = 0; i < product->operand_count; i++) {
        // Beneath a widening, so that the product is still one instruction.
        IrExpr **factor = &product->operands[i];
        if ((*factor)->kind == IR_CONVERT && type_lane((*factor)->operands[0]->type)->size == 4 &&
            type_is_integer(type_lane((*factor)->operands[0]->type)))
            factor = &(*factor)->operands[0];
        if (may_be_joined(l, source->operands[i], 0))
            *factor = make_operation(&l->b, OP_OPAQUE, (*factor)->type, *factor, NULL);
    }
}
