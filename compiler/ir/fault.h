// The words of each fault, which are the same on every device.
#ifndef AMBI_IR_FAULT_H
#define AMBI_IR_FAULT_H

#include "ir/ir.h"

// Each comes with up to three numbers, named here.
typedef enum {
    FAULT_INDEX,     // index, length
    FAULT_SLICE,     // low, length, high; `load` and `store` too
    FAULT_RESHAPE,   // elements wanted (-1 if no count), elements there
    FAULT_DIVISION,  //
    FAULT_STEP,      // step
    FAULT_ASSERTION, //
    FAULT_SHAPE,     // the argument's length, the length that the parameter needs
    FAULT_REQUIRES,  //
    FAULT_OVERFLOW,  // in a dimension: the first operand, the second, how many there are
} FaultKind;

typedef struct {
    FaultKind kind;
    // Of the index operand for FAULT_INDEX, of the argument for FAULT_SHAPE, of the statement for
    // FAULT_ASSERTION; else of the expression that faulted.
    Span span;
    // The source text of what was indexed, sliced or reshaped, or of the `requires` clause; the
    // parameter's name for FAULT_SHAPE.
    Span subject;
    // Of an assertion, or NULL; the callee's name for a shape or `requires`; the operator that
    // overflowed.
    const char *reason;
    bool is_unsigned; // the first number is a u64
} FaultSite;

enum { FAULT_NUMBERS = 3 };

// For an expression of which ir_must_not_overflow holds.
FaultSite fault_of_overflow(const IrExpr *expr);
FaultSite fault_of_view(const IrExpr *expr); // an IR_STEP or an IR_MERGE
void fault_describe(Text *out, const FaultSite *site, const int64_t numbers[FAULT_NUMBERS]);

// Appends the line that a `print` makes, line end included. `values` has one for each of `types`.
typedef struct {
    const char **pieces;
    const PrintFormat *formats;
    const Type **types;
    uint32_t value_count;
} PrintSite;

void print_describe(Text *out, const PrintSite *site, const void *const *values);

#endif
