// Deep copies of checked IR, with fresh variables and none of range analysis' marks.
#ifndef AMBI_IR_CLONE_H
#define AMBI_IR_CLONE_H

#include "base/map.h"
#include "ir/ir.h"

// Variables that it has not met being declared, and functions, are kept unless replaced.
typedef struct {
    Session *session;
    IrFunction *owner; // of the new variables
    Map replacements;  // IrVar to the IrExpr that is copied in its place
    const Map *callees;
    bool keeps_facts; // for lowered IR, where they cannot be found again
} Cloner;

void clone_replace(Cloner *cloner, const IrVar *var, IrExpr *replacement);
// A new variable that takes this one's place from now on.
IrVar *clone_variable(Cloner *cloner, const IrVar *var);
IrExpr *clone_expr(Cloner *cloner, const IrExpr *expr);
IrStmt *clone_stmt(Cloner *cloner, const IrStmt *stmt); // without those after it
IrStmt *clone_chain(Cloner *cloner, const IrStmt *chain);

// A copy of each of ir_reachable(root), calling each other.
IrFunctionList clone_reachable(Session *session, const IrFunction *root);
IrFunction *clone_root(Session *session, const IrFunction *root); // the last of those
// It calls the copies in `callees`, or if that is NULL the same functions.
IrFunction *clone_function(Session *session, const IrFunction *function, const Map *callees);

#endif
