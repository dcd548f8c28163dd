// Which checks range analysis has left, and what may be evaluated away from where it stands.
#ifndef AMBI_ANALYSIS_SAFETY_H
#define AMBI_ANALYSIS_SAFETY_H

#include "ir/ir.h"

// Each is about one node's own check: its operands, and a callee's body, are not looked at.
bool index_is_unproved(const IrExpr *access, uint32_t operand);
bool node_is_unproved(const IrExpr *expr);
bool stmt_is_unproved(const IrStmt *stmt);

// These are about whole trees, and go by each callee's `may_fault`.
bool expr_may_fault(IrExpr *expr);
bool chain_may_fault(IrStmt *chain);
// Whether it has no effect and cannot fault where it stands, so that only its value matters.
bool expr_is_droppable(IrExpr *expr);

// Whether it reads no memory and cannot fault anywhere, whatever conditions stand around it.
bool expr_is_speculatable(const IrExpr *expr);
// Whether it also has one value wherever its variables are in scope.
bool expr_is_invariant(const IrExpr *expr);

#endif
