// Copy propagation. An adjoint with one term is only another name for it, and emitted code should
// not show those.
#include "differentiate/differentiator.h"

typedef struct {
    Session *session;
    Map written, originals; // both from IrVar
} CopyFinder;

static void note_assigned(IrStmt *stmt, void *context) {
    CopyFinder *finder = context;
    if (stmt->target)
        map_put_address(finder->session, &finder->written, ir_root(stmt->target), stmt);
}

static void note_viewed(IrExpr *expr, void *context) {
    CopyFinder *finder = context;
    if (expr->kind == IR_VIEW_OF)
        map_put_address(finder->session, &finder->written, ir_root(expr), expr);
}

static IrVar *original_of(const CopyFinder *finder, IrVar *var) {
    IrVar *original = map_get_address(&finder->originals, var);
    return original ? original : var;
}

static void note_copy(IrStmt *stmt, void *context) {
    CopyFinder *finder = context;
    if (stmt->kind != IR_DECLARE || !stmt->value || map_get_address(&finder->written, stmt->var))
        return;
    stmt->var->kind = VAR_LET;
    if (stmt->value->kind == IR_VARIABLE && stmt->value->var->kind != VAR_MUTABLE &&
        type_holds_floats(stmt->var->type))
        map_put_address(finder->session, &finder->originals, stmt->var,
                        original_of(finder, stmt->value->var));
}

static void use_original(IrExpr *expr, void *finder) {
    if (expr->kind == IR_VARIABLE)
        expr->var = original_of(finder, expr->var);
}

void propagate_copies(Differentiator *d, IrStmt *body) {
    CopyFinder finder = {.session = d->b.session};
    ir_walk(body, &(IrWalk){note_assigned, note_viewed, &finder});
    ir_walk(body, &(IrWalk){note_copy, use_original, &finder});
}
