// What the two halves of normalization share.
#ifndef AMBI_DIFFERENTIATE_NORMALIZER_H
#define AMBI_DIFFERENTIATE_NORMALIZER_H

#include "differentiate/differentiator.h"

// A function's or a loop's body, which a jump leaves by setting flags.
typedef struct JumpFrame {
    struct JumpFrame *outer; // NULL for a function's
    IrVar *skip, *stop, *result;
    IrExpr *value; // of a function that has no `skip`
} JumpFrame;

typedef struct {
    Differentiator *d;
    Builder *b;
    Map values; // from the primal's variables to atoms, variables and views
    JumpFrame *frame;
    IrExpr *old_value;    // for IR_TARGET
    LIST(IrStmt *) loads; // in scope, from views that never change
    uint32_t copies, depth, calls;
} Normalizer;

typedef struct {
    IrChain outer;
    uint32_t load_count;
} OpenChain;

typedef IrExpr *NormalAction(Normalizer *n, IrExpr *node);

// ---- normalize.c

// Adds the body of a function whose parameters are bound. Gives its result, or NULL.
IrExpr *normal_function(Normalizer *n, const IrFunction *function);

// ---- normal_values.c

OpenChain open_chain(Normalizer *n);
IrStmt *close_chain(Normalizer *n, OpenChain open);
IrExpr *hold_value(Normalizer *n, const char *name, IrExpr *value);
void bind_atom(Normalizer *n, const IrVar *var, IrExpr *atom);
// Gives an atom, or NULL for no value.
IrExpr *normal_value(Normalizer *n, const IrExpr *expr);
IrExpr *normal_operand(Normalizer *n, const IrExpr *operand);
IrExpr *with_normal_operands(Normalizer *n, const IrExpr *expr);
// Its subscripts are evaluated, but it is not read. What is no place gives an atom.
IrExpr *normal_place(Normalizer *n, const IrExpr *place);
// Acts on a node in a branch for each choice between views, so that every view has one root.
IrExpr *for_each_choice(Normalizer *n, IrExpr *node, NormalAction *act);
IrExpr *read_one_place(Normalizer *n, IrExpr *place);
IrExpr *keep_call(Normalizer *n, IrExpr *call);
void write_place(Normalizer *n, IrExpr *place, IrExpr *value);

#endif
