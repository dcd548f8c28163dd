// Reverse-mode automatic differentiation, from checked IR to checked IR.
//
// The *primal* is the function as it was written, and a value's *adjoint* is the gradient with
// respect to it. Whatever has no sound rule is refused at its line.
#ifndef AMBI_DIFFERENTIATE_DIFFERENTIATE_H
#define AMBI_DIFFERENTIATE_DIFFERENTIATE_H

#include "ir/ir.h"

// A function that gives another's gradient. Its parameters are matched by name: `x` takes the
// primal's `x`, and `d_x` the adjoint of that.
typedef struct {
    const char *name;
    const char **parameters;
    uint32_t parameter_count;
    bool is_derived; // it then treats each `out` as an `inout`, which an earlier launch may fill
    const void *handle;
} GradientRule;

// What only the checker can do. Each gives NULL after an error, or for want of a target.
typedef struct {
    // The callee's `@backward`, or for a map kernel one derived for the varied parameters.
    // NULL, with no error, if it can have none.
    const GradientRule *(*rule_of)(void *context, const IrFunction *callee, const bool *is_varied);
    IrStmt *(*call_rule)(void *context, const GradientRule *rule, IrExpr **arguments, Span span);
    IrExpr *(*call_math)(void *context, Operation operation, IrExpr **operands, Span span);
    // Of stdlib/builtin/gradients.ambi. The statement evaluates the call, or is the launch.
    IrStmt *(*call_helper)(void *context, const char *name, IrExpr **arguments, Span span);
    void *context;
} GradientServices;

// Gives `backward`, which has its signature, a body. `primal` is a host function, or a map kernel
// whose reductions have not been rewritten. False if it could not. Runs under session_run_deep.
bool differentiate(Session *session, const IrFunction *primal, IrFunction *backward,
                   const GradientServices *services, bool is_unchecked);

bool type_holds_floats(const Type *type);

#endif
