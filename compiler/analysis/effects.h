// What evaluating a piece of IR may do, as Effect flags.
#ifndef AMBI_ANALYSIS_EFFECTS_H
#define AMBI_ANALYSIS_EFFECTS_H

#include "ir/ir.h"

// A call contributes its callee's `effects`, which must be set already.
unsigned effects_of_node(const IrExpr *expr); // its operands aside
unsigned effects_of_expr(IrExpr *expr);
unsigned effects_of_slots(IrStmt *stmt); // its own expressions', without the chains inside it
unsigned effects_of_chain(IrStmt *chain);

// How a kernel uses one of its view parameters, so that the runtime can skip a transfer.
// True only if every launch writes every element and reads none.
bool effects_overwrite(const IrFunction *kernel, const IrVar *parameter);

#endif
