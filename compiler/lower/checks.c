// Which of the checks that range analysis has left are made.
#include "analysis/effects.h"
#include "analysis/safety.h"
#include "lower/lowerer.h"

static bool makes_checks(const Lowerer *l) {
    return !l->is_trusted && !l->unit->options->unchecked;
}

bool index_is_checked(const Lowerer *l, const IrExpr *access, uint32_t operand) {
    return makes_checks(l) && index_is_unproved(access, operand);
}

bool node_is_checked(const Lowerer *l, const IrExpr *expr) {
    return makes_checks(l) && node_is_unproved(expr);
}

bool stmt_is_checked(const Lowerer *l, const IrStmt *stmt) {
    return makes_checks(l) && stmt_is_unproved(stmt);
}

bool chain_is_checked(const Lowerer *l, IrStmt *chain) {
    return makes_checks(l) && chain_may_fault(chain);
}

// A callee makes its checks even where the call itself is trusted.
bool is_droppable(const Lowerer *l, const IrExpr *expr) {
    const bool is_checked = !l->unit->options->unchecked && expr_may_fault((IrExpr *)expr) &&
                            (!l->is_trusted || ir_contains((IrExpr *)expr, IR_CALL));
    return !is_checked && !(effects_of_expr((IrExpr *)expr) & EFFECTS_ORDERED);
}
