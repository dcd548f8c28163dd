// Reductions in map kernels: finding them, and the kernels that run them.
//
// The checker turns each statement that accumulates into an OP_ACCUMULATE. Those with one view and
// one pattern of subscripts form a *channel*. Where the order of floats matters it is this:
//
// 1. An index combines its own terms of a channel as they come, in long loops by Kahan's method.
// 2. Those totals are combined in the pairwise tree of `std.reduce`: along the last axis that the
//    subscripts do not name, then along the one before it, and so on. An index with no term counts
//    as the identity.
// 3. The element takes in each channel's total in turn.
//
// Any tile whose sides are powers of two holds whole subtrees, so a device may choose its own.
// Where a group runs each index of a tile kernel, that index is the tile.
#ifndef AMBI_REDUCE_REDUCE_H
#define AMBI_REDUCE_REDUCE_H

#include "eval/eval.h"

// All of these run under session_run_deep, but for reduction_tile.

// Rewrites a checked map kernel's reductions, and reports the races that it can prove. Only where
// `warns` does it mention those that store one value.
void reductions_find(Session *session, IrFunction *kernel, bool warns);
bool reductions_are_ordered(const IrFunction *kernel);
// Whether reduction_kernel can find all the ordered sites of a scheduled tile kernel.
bool reductions_keep_order(Session *scratch, const IrFunction *kernel, const Target *target);
// The type in which terms of that type are combined in order.
const Type *reduction_type(const Type *type);

// A side of a group's tile: each thread takes `repeats` runs of `run` neighbours, with the runs of
// all the other `lanes` between them, in each of its `turns`. They are logarithms to base 2.
typedef struct {
    uint8_t run, lanes, repeats, turns;
    bool covers; // the whole axis
} TileSide;

// It has no padding, so that its bytes can be a key.
typedef struct {
    TileSide sides[MAX_RANK];
    uint8_t binned;      // a bit for each small view that is combined in shared memory
    uint8_t bin_copies;  // a logarithm
    bool finishes_alone; // the last group to end does what a second launch would
} ReductionTile;

typedef struct ReductionSurvey ReductionSurvey;

// NULL if the kernel has nothing to combine.
const ReductionSurvey *reduction_survey(Session *session, const IrFunction *kernel,
                                        const Target *target, const Options *options);
// The tile for a launch, or with no binding one for any. False if the kernel is best run as it is.
bool reduction_tile(const ReductionSurvey *survey, const EvalArgument *arguments,
                    const EvalBinding *binding, ReductionTile *tile);
// A group kernel that does the kernel's work. After the same parameters it may have `out` views
// that are its scratch memory, and then, if it finishes alone, an `inout u32` that is 0 before and
// after. Its `finish`, unless NULL, must be launched next with the same arguments.
IrFunction *reduction_kernel(Session *session, const ReductionSurvey *survey,
                             const ReductionTile *tile);

#endif
