// Rewrites of checked IR that come before lowering. None drops a check: each only arranges the code
// so that range analysis, run again, can prove more.
#ifndef AMBI_LOWER_REWRITE_H
#define AMBI_LOWER_REWRITE_H

#include "analysis/ranges.h"
#include "lower/build.h"
#include "lower/lower.h"

enum { THREADS_IN_A_ROW = 256 }; // of a map kernel with one axis, on a GPU
enum { THREADS_ACROSS = 64 };    // of one with more, unless its tiles ask for fewer
enum { THREADS_CROSSWISE = 8 };  // of one that is crosswise
enum { FEWEST_ROWS_IN_A_GROUP = THREADS_IN_A_ROW / THREADS_ACROSS };
enum { MOST_TILE_ROWS = 4 };

// The indexes of a map kernel that each thread takes.
typedef struct {
    uint32_t rows, columns;
    uint32_t padding; // columns before the first, which are skipped
    uint32_t stride;  // between the columns, or 0 if they are neighbours
    bool is_wide;     // the columns are neighbours, and move 16 bytes at a time; else a group apart
    bool diverges;    // its threads may take very different times
    bool is_crosswise;    // and has rows enough for a square warp
    bool gathers_in_loop; // a loop reads device memory
} Tile;

// The threads in a group of a map kernel.
static inline uint32_t map_group_size(const Target *target) {
    uint32_t threads = THREADS_IN_A_ROW;
    while (threads > target->max_threads)
        threads /= 2;
    return threads;
}

// variant.c
Variant variant_completed(const IrFunction *kernel, Variant variant); // with what follows from it
bool variant_needs_loops(Variant variant);
Premises variant_premises(Variant variant, const Target *target);
// For one group an index.
GridRule grid_rule(uint32_t dimension, uint32_t axis_count);

// returns.c: a kernel's body without `return`, so that a thread can go on to more work after it.
void remove_returns(Session *session, IrFunction *kernel);

// merge.c: makes a map kernel one with a single axis, whose length is a new last parameter.
void merge_axes(Session *session, IrFunction *kernel, bool is_small);
// Whether the merged kernel would have to work out any of its old indexes.
bool merging_divides(const IrFunction *kernel);

// hoist.c: gives each small loop that has checks left a copy that needs none, chosen by one test
// of its ends. Needs the marks of range analysis. False if it found no such loop.
bool hoist_checks(Session *session, IrFunction *function);

// tile_plan.c. Whether each index of the kernel touches only its own element of the view.
bool view_is_elementwise(const IrFunction *kernel, const IrVar *view);
// Whether neighbouring columns touch different rows of some view, as in a transpose.
bool kernel_is_crosswise(const IrFunction *kernel);
// The rest need the marks of range analysis.
Tile plan_tile(const IrFunction *kernel, const Target *target, Variant variant, bool may_tile);
// How often a `for` that a tile unrolls runs; negative for any other statement.
int64_t unrolled_trips(IrStmt *stmt);

// How a kernel writes a view if each index touches just its own element of it.
typedef enum { OWNED_NOT, OWNED_WRITTEN, OWNED_UPDATED } Ownership;

Ownership view_ownership(const IrFunction *kernel, const IrVar *view);

// tile.c: makes the kernel, the last of `functions`, a map over tiles.
void apply_tile(Session *session, IrFunctionList functions, Tile tile, const Premises *premises);

// wide_loads.c: in `whole`, the `if` that runs a whole tile, reads neighbouring elements of the
// kernel's inputs as blocks. The tile's first column is `tile_column` times `width`.
void combine_loads(Session *session, IrFunctionList functions, IrStmt *whole, IrVar *tile_column,
                   uint32_t width, const Premises *premises);

#endif
