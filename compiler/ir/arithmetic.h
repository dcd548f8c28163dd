// The one definition of arithmetic, for constant folding, host functions and sim.
#ifndef AMBI_IR_ARITHMETIC_H
#define AMBI_IR_ARITHMETIC_H

#include "ir/operation.h"

// Whether the operation has an evaluator. An atomic's combines the old value and the operand.
bool arithmetic_has(Operation operation);

// One lane of an operation, where `type` is the scalar T of its signature. The caller has ruled
// out a zero integer divisor.
Bits arithmetic_apply(Operation operation, const Type *type, const Bits *operands);

// What arithmetic_apply calls, for those who apply one operation many times. NULL if there is none.
typedef Bits ArithmeticEvaluator(const Type *type, const Bits *operands);
ArithmeticEvaluator *arithmetic_evaluator(Operation operation);

Bits arithmetic_convert(const Type *from, const Type *to, Bits value);

#endif
