// The optimizer: checked IR to checked IR, after which a kernel's spelling no longer shows.
//
// No pass drops a check or changes the order of an index's arithmetic. Each only arranges the code
// so that range analysis, run again, can prove more.
#ifndef AMBI_OPTIMIZE_OPTIMIZE_H
#define AMBI_OPTIMIZE_OPTIMIZE_H

#include "analysis/access.h"
#include "ir/build.h"

// A working copy of a kernel and its callees, with what has been worked out about it.
typedef struct {
    Session *session;
    Session *scratch; // for what the IR does not refer to
    IrFunction *kernel;
    IrFunctionList functions; // callees first
    Premises premises;
    // The scheduler will reshape it. Otherwise it keeps its author's shape, except to lose checks.
    bool is_scheduled;
    bool keeps_arrays; // their functions are not inlined, but any that take or give one are
    bool has_facts;
    const Accesses *accesses; // or NULL
    bool dumps;               // the IR after each pass, to standard error
} KernelUnit;

KernelUnit unit_create(Session *session, Session *scratch, const IrFunction *kernel);
// Call after a pass that has changed the IR, to verify it and to forget what was known.
void unit_changed(KernelUnit *unit, const char *pass);
// These run an analysis, unless its result is still good. The second implies the first.
void unit_analyse(KernelUnit *unit);
const Accesses *unit_accesses(KernelUnit *unit);

static inline Builder builder_for(const KernelUnit *unit, IrFunction *function) {
    return (Builder){.session = unit->session, .function = function, .span = function->span};
}

// True if it has changed the IR.
typedef bool OptimizerPass(KernelUnit *unit);

// Inlines and propagates until neither finds more to do.
void optimize_spelling(KernelUnit *unit);
// Unrolls a map kernel's constant loops, and folds what that shows.
void optimize_loops(KernelUnit *unit);

OptimizerPass inline_calls, propagate_values, unroll_loops, name_subscripts;

// The fault of an index, a step or an argument goes on pointing at the text that stood there.
void replace_operand(Session *session, IrExpr **slot, IrExpr *value);

void prune_variables(Session *session, IrFunction *function, bool is_lowered);

// inline.c: adds a copy of the callee's body, with no `return`. Gives the result, or NULL for none.
IrExpr *add_inlined_body(Builder *b, IrStmt *body, const IrFunction *callee);

// unroll.c: how often a loop with constant bounds runs; negative for any other statement.
int64_t constant_trips(const IrStmt *loop);

// jumps.c. Both turn jumps into conditions, so that other work can follow the code.
OptimizerPass remove_kernel_returns, remove_continues;
IrStmt *without_returns(Builder *b, IrStmt *body); // which give no value

// views.c: what propagation does with views.
typedef struct {
    Builder *b;
    Map definitions; // of each `let` that has been seen through, as a pattern to copy
    Map cuts;        // likewise of each that holds a slice or a reshape which cannot fault
} Propagation;

IrExpr *make_flat(Builder *b, IrExpr *view); // at rank 1
// For a `let` of a view. True if its uses will no longer need it.
bool propagate_view(Propagation *propagation, IrStmt *declaration);
// An IR_ELEMENT or IR_ROW of a derived view, as one of the view beneath; or NULL.
IrExpr *fold_access(Propagation *propagation, IrExpr *access);

#endif
