// What the parts of the scheduler share.
#ifndef AMBI_SCHEDULE_SCHEDULER_H
#define AMBI_SCHEDULE_SCHEDULER_H

#include "analysis/effects.h"
#include "analysis/safety.h"
#include "schedule/schedule.h"

typedef struct {
    KernelUnit *unit;
    const Target *target;
    const Options *options;
    Schedule result;
    Builder b;      // for the kernel
    IrStmt *whole;  // the `if` that runs a whole tile, or a strip's interior; or NULL
    Map shared_ifs; // those that several columns of a tile pass through together
    Map remarked;
} Scheduler;

// True if it has changed the IR.
typedef bool SchedulerPass(Scheduler *s);

static inline uint32_t tile_size(const Tile *tile) {
    return tile->counts[COLUMNS] * tile->counts[ROWS] * tile->counts[LAYERS];
}

static inline IrExpr *make_long(Builder *b, int64_t value) {
    return make_int(b, I64_TYPE, value);
}

static inline IrExpr *make_scaled(Builder *b, Operation operation, IrExpr *value, int64_t by) {
    return make_binary(b, operation, value, make_long(b, by));
}

// remarks.c. A repeat of a text is dropped.
void remark(Scheduler *s, Span span, const char *format, ...) PRINTF_LIKE(3, 4);
void remark_on_accesses(Scheduler *s);

// shape.c: what a map kernel's body is like.
typedef struct {
    // For one index, with each loop taken to be long. They are listed by which of a tile's
    // dimensions they follow, a bit for each.
    double operations[1 << TILE_RANK];
    double round_trips;      // to memory, one after another
    uint32_t variable_words; // of the `var`s that its loops carry
    const IrStmt *own_loop;  // one whose trips differ between indexes, or NULL
    bool has_long_loop, diverges;
    bool moves_blocks; // by `load` or `store`, so that its author has coarsened it already
} BodyShape;

BodyShape body_shape(Scheduler *s, Map *weights); // which gets each loop's, as a double
// The axes along which indexes must run the statement apart. Its own body is not looked at.
AxisSet statement_follows(const Accesses *accesses, const IrStmt *stmt);
// Whether the threads of a warp, which lie along that axis, each touch a cache line of their own.
bool access_is_uncoalesced(const Access *access, uint32_t axis);
// Whether neighbouring columns touch different rows of some view, as in a transpose.
bool kernel_is_crosswise(Scheduler *s);

// tile.c: the best tile. For a folded grid, its columns must be adjacent.
bool axes_are_moderate(const IrFunction *kernel);
Tile choose_tile(Scheduler *s, bool is_folded);
// How many columns lie before the row of the first store; NULL unless that store runs along them.
IrExpr *row_skew(Scheduler *s);

// cpu.c. False if there is to be none.
bool choose_tile_on_cpu(Scheduler *s);
bool works_on_large_arrays(const IrFunction *kernel);

// group_shape.c. Both come after the choice of a tile.
void choose_group(Scheduler *s);
void fit_group(Scheduler *s, uint32_t across);

// forms.c. A form as an i64, made of parameters, axes and the `let`s and indexes in `scope`, which
// may be NULL. NULL if that cannot be done.
IrExpr *expr_of_form(Builder *b, const Form *form, const Map *scope);
bool is_in_scope(const IrFunction *function, const IrVar *var, const Map *scope);
void set_in_scope(Scheduler *s, Map *scope, IrVar *var, bool is_in); // `var` may be NULL
// How many steps of the run's first dimension lie before the access's row. NULL likewise.
IrExpr *steps_before_row(Builder *b, const Access *access);
// Whether the two differ at most in the constants of their subscripts.
bool accesses_are_parallel(const Access *a, const Access *b);
bool indexes_are_droppable(const Access *access);

// strip.c
bool walks_row(const Access *access); // with its loop, in short steps

// collapse.c. Whether the collapsed kernel would have to divide, to work out an old index.
bool collapsing_divides(Scheduler *s);
// Tells range analysis what it would have learnt from an axis that is replaced.
void require_axis_ends(Builder *b, const IrAxis *axis, bool is_small);

SchedulerPass collapse_axes, absorb_channels, promote_stores, coarsen_threads, strip_mine_loops,
    version_loops, version_body, vectorize_accesses, hoist_loads, cut_in_strips;

// blocks.c: neighbouring elements of one run, which one instruction can move.
typedef struct {
    const Access *first;             // any access to it
    IrExpr *rows[MAX_RANK], *column; // where it starts
    uint32_t width;
    bool is_aligned;                    // if its row is
    Access const *lanes[WIDEST_ACCESS]; // an access to each that has one
    LIST(const Access *) accesses;
} VectorBlock;

// The tests that it lies within its view; NULL for none. Each is a new expression.
IrExpr *block_rows_exist(Builder *b, const VectorBlock *block);
IrExpr *block_columns_exist(Builder *b, const VectorBlock *block);
// The caller vouches for those. It loads the block, or stores `value`.
IrExpr *block_access(Builder *b, const VectorBlock *block, IrExpr *value);
// For a block at any alignment: adds statements that load the aligned 16 bytes on each side of it,
// and gives it. `block_can_realign` must hold too.
IrExpr *block_realigned(Builder *b, const VectorBlock *block, IrExpr *condition);
IrExpr *block_can_realign(Builder *b, const VectorBlock *block);

#endif
