// Range analysis: marks a kernel's IR with the facts that hold in every run (see Fact in ir/ir.h).
//
// A thread goes on after a fault, so nothing is learnt from a check, an `assert` or the way that a
// loop ended, and the facts hold for the values that lowered code makes up after one.
#ifndef AMBI_ANALYSIS_RANGES_H
#define AMBI_ANALYSIS_RANGES_H

#include "analysis/linear.h"

enum { WIDEST_ACCESS = 16 }; // bytes

// The widest access that this many bytes are a multiple of.
static inline uint32_t alignment_of(uint64_t bytes) {
    bytes |= WIDEST_ACCESS;
    return (uint32_t)(bytes & -bytes);
}

#define SMALL_LENGTH ((int64_t)1 << 30) // of an axis, and of a view of rank 1
#define SMALL_SIDE ((int64_t)1 << 29)   // of each dimension at a higher rank
#define SMALL_ELEMENTS ((int64_t)INT32_MAX)

// Told the indexes of each IR_ELEMENT, `load` and `store`. A later call for the same expression
// replaces an earlier one.
typedef void AccessObserver(void *context, IrExpr *access, const Form *indexes);

// What holds at every launch; see VariantFlag.
typedef struct {
    bool is_small, is_aligned, has_even_rows, is_distinct;
    uint32_t warp;
    AccessObserver *observe;
    void *context;
} Premises;

// `functions` is ir_reachable of a kernel, after ir_mark_exposed. Earlier marks are replaced. It
// also sets `number` of each IR_ELEMENT, `load` and `store` to the alignment, in bytes, that its
// address is known to have.
void ranges_analyse(Session *session, IrFunctionList functions, const Premises *premises);

// Whether another parameter of the kernel may be the same view as this one.
bool ranges_may_alias(const IrFunction *kernel, const IrVar *parameter, bool is_distinct);

#endif
