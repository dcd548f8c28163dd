// Gives some of a call's views contiguous memory for as long as it runs.
#ifndef AMBI_CORE_PACKING_H
#define AMBI_CORE_PACKING_H

#include "core/view_copy.h"

typedef struct {
    const char *name;
    SizedView given; // all zeros for a value
    bool is_written, is_needed;
    // What packing_begin makes of it. Views that are the same have one copy, which the first owns.
    SizedView packed;
    bool is_packed, is_owner;
} PackedView;

typedef struct {
    Mover mover;
    const char *callee;
    PackedView *views; // one for each parameter
    uint32_t count;
} Packing;

// As `parameter` takes it. Whether it `is_needed` follows from the parameter's LayoutDemand.
PackedView packing_describe(const IrVar *parameter, const EvalView *view);
// Call packing_close afterwards, whatever this returns.
ambi_status packing_begin(Packing *packing, ambi_error **error);
// Copies back those that may have been written.
ambi_status packing_finish(const Packing *packing, ambi_error **error);
void packing_close(Packing *packing);

#endif
