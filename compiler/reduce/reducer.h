// What the files that turn a reducing map kernel into group kernels share.
#ifndef AMBI_REDUCE_REDUCER_H
#define AMBI_REDUCE_REDUCER_H

#include "reduce/channels.h"
#include "reduce/reduce.h"

enum { MOST_BINNED = 8, LOG_RADIX = 3, LOG_MOST_EACH = 4, LOG_MOST_TURNS = 4 };
// A group on a GPU takes no more, so its counts fit 32 bits.
enum { MOST_TILES_FOR_BINS = 256 };

// Enough of a channel to choose a tile.
typedef struct {
    AxisSet kept;
    uint64_t slot_bytes; // for each index of a tile
    uint32_t position;   // of its parameter
    uint8_t open_keys;   // a bit for each dimension that is a key over all of a run-time length
    bool is_ordered;
} ChannelSketch;

typedef struct {
    IrVar *view;
    uint32_t position; // of that parameter
    const Type *type;  // of its bins
} Binned;

typedef LIST(Binned) BinnedList;

struct ReductionSurvey {
    const IrFunction *kernel;
    Target target;
    uint8_t ranking[MAX_RANK]; // the axes, from the one whose steps through memory are shortest
    uint8_t log_vector;        // of the neighbours along that one that move at once
    uint8_t log_jam;           // of the indexes that may share a thread's statements
    bool is_heavy;             // each index runs long loops
    bool always_tiles;         // for tests
    bool has_own_terms;        // as against its author's atomics alone
    LIST(ChannelSketch) channels;
    BinnedList binned;
};

// A channel in a tile. Its terms go to *cells*: for each key a row, which has a *slot* for each
// index, and then room to fold them.
typedef struct {
    const Channel *channel;
    const Type *type;
    uint8_t sides[MAX_RANK];        // of its slots, as logarithms
    uint8_t in_registers[MAX_RANK]; // of the runs that a thread folds into one slot
    AxisSet folded;                 // the axes that a group reduces
    bool is_private;                // a thread combines all of its terms in one variable
    bool leaves_partials;           // for the finish
    bool is_atomic;                 // or else it updates its view itself
    bool is_shared;                 // its cells are, rather than in scratch memory
    bool is_assigned_once;          // its `term` is, and so needs no start
    uint32_t row;                   // in cells
    IrVar *term, *lost;             // of an index, unless it has keys; `lost` is Kahan's
    IrVar *cells, *partials;
    IrExpr *first_cell, *first_partial;
} Reduction;

typedef struct {
    KernelUnit unit;
    Builder b;
    ChannelList channels;
    BinnedList binned;
    // The rest is for one tile.
    const ReductionSurvey *survey;
    const ReductionTile *tile;
    IrAxisList axes; // the map kernel's
    uint32_t threads;
    IrVar *thread;
    IrExpr *corners[MAX_RANK]; // of the tile, counted in tiles
    IrVar *offsets[MAX_RANK];  // of an index in it
    LIST(Reduction) reductions;
} Reducer;

static inline uint32_t side_bits(TileSide side) {
    return (uint32_t)side.run + side.lanes + side.repeats + side.turns;
}

// Whether it is of a tile kernel, in which a group has one index.
static inline bool survey_is_of_groups(const ReductionSurvey *survey) {
    return survey->kernel->kind == FUNCTION_GROUP_KERNEL;
}

static inline bool tile_is_jammed(const ReductionSurvey *survey, const ReductionTile *tile) {
    bool has_several = false;
    for (uint32_t a = 0; a < MAX_RANK; a++)
        has_several |= tile->sides[a].run || tile->sides[a].repeats;
    return survey->log_jam && has_several;
}

static inline bool is_jammed(const Reducer *r) {
    return tile_is_jammed(r->survey, r->tile);
}

static inline uint32_t floor_log(uint64_t value) {
    return 63 - (uint32_t)__builtin_clzll(value | 1);
}

static inline uint32_t lesser(uint32_t a, uint32_t b) {
    return a < b ? a : b;
}

static inline IrExpr *long_of(Builder *b, int64_t value) {
    return make_int(b, I64_TYPE, value);
}

static inline IrExpr *shifted_up(Builder *b, IrExpr *value, uint32_t bits) {
    return make_binary(b, OP_MULTIPLY, value, long_of(b, (int64_t)1 << bits));
}

// The product of values that cannot fault.
static inline IrExpr *times(Builder *b, IrExpr *left, IrExpr *right) {
    return is_constant(left, 0) || is_constant(right, 0) ? long_of(b, 0)
                                                         : make_binary(b, OP_MULTIPLY, left, right);
}

static inline IrExpr *plus(Builder *b, IrExpr *left, IrExpr *right) {
    return make_binary(b, OP_ADD, left, right);
}

static inline IrExpr *at_least(Builder *b, IrExpr *value, int64_t least) {
    return make_binary(b, OP_MAX, value, long_of(b, least));
}

static inline void add_barrier_for(Reducer *r) {
    if (r->threads > 1)
        add_stmt(&r->b, IR_EVALUATE, make_operation(&r->b, OP_BARRIER, VOID_TYPE, NULL, NULL));
}

// survey.c: a working copy of the kernel, with its channels and the views that could have bins.
Reducer reducer_open(Session *session, Session *scratch, const IrFunction *kernel,
                     const Target *target);

// tiling.c: the logarithm of the neighbours along the axis that a thread folds before it has a
// slot.
uint32_t bits_in_registers(const ReductionSurvey *survey, const ReductionTile *tile, AxisSet kept,
                           uint32_t axis);

// sites.c
void declare_terms(Reducer *r, bool are_private);
IrStmt *redirected_body(Reducer *r); // of one index

// indexes.c
void add_indexes(Reducer *r, IrStmt *body);
void add_index_of_group(Reducer *r, IrStmt *body);
IrStmt *slot_stores(Reducer *r, bool are_private, bool stores_identity);

// terms.c. Each expression that takes no variable is one that a host can evaluate.
IrExpr *bits_of(Builder *b, const IrExpr *value, uint32_t width, uint32_t first, uint32_t count);
IrExpr *identity_for(Builder *b, Operation combine, const Type *type);
IrExpr *combined(Builder *b, Operation combine, IrExpr *left, IrExpr *right);
IrExpr *pairwise(Builder *b, Operation combine, IrExpr **terms, uint32_t count);
IrExpr *element_at(Builder *b, IrVar *view, IrExpr *const *indexes); // which is unchecked
// The channel's place in the element at those subscripts.
IrExpr *place_at(Builder *b, const Channel *channel, IrExpr *const *subscripts);
IrExpr *axis_length(Reducer *r, uint32_t axis); // which may be negative
IrExpr *tiles_along(Reducer *r, uint32_t axis);
// The first subscript that the channel may have where the dimension's axis, if it has one, is at
// `index`; and how many there are from it on.
IrExpr *first_subscript(Builder *b, const Channel *channel, uint32_t dimension, IrExpr *index);
IrExpr *keys_along(Builder *b, const Channel *channel, uint32_t dimension);
IrExpr *key_count(Builder *b, const Channel *channel);
IrVar *add_shared(Builder *b, const char *name, const Type *element, uint32_t rank, IrExpr **dims);
void add_meeting(Builder *b, Operation operation); // a barrier or a fence

// The threads of a group share out `keys` times 2^outer times 2^inner items.
typedef struct {
    IrExpr *key, *outer, *inner;
    IrVar *indexes[3];
    IrExpr *ends[3], *guard;
    IrChain before;
} Sweep;

Sweep sweep_begin(Reducer *r, IrExpr *keys, uint32_t outer, uint32_t inner);
void sweep_end(Reducer *r, Sweep *sweep);

// cells.c
void plan_reductions(Reducer *r);
// Adds the scratch parameters, and declares where each reduction is in them. Only a kernel that has
// a `group`, of so many, has cells.
void place_reductions(Reducer *r, IrVar *group, const IrExpr *groups);
IrExpr *cells_of_a_group(Reducer *r); // in scratch memory; NULL if there are none
// For an axis that is not kept: how many partial totals lie along it.
IrExpr *partials_along(Reducer *r, const Reduction *reduction, uint32_t axis);
IrExpr *partial_count(Reducer *r, const Reduction *reduction);
IrExpr *kept_count(Reducer *r, const Channel *channel);
IrExpr *cell_at(Reducer *r, const Reduction *reduction, IrExpr *key, IrExpr *place);
IrExpr *slot_at(Reducer *r, const Reduction *reduction, IrExpr *const *slots); // along each axis
IrExpr *slot_of_index(Reducer *r, const Reduction *reduction);
uint32_t slot_count(const Reduction *reduction);

// fold.c: from a tile's cells to its view or its partial totals.
void add_folds(Reducer *r);
// Among the channel's elements, from a position along each axis that it keeps.
IrExpr *kept_position(Reducer *r, const Channel *channel, IrExpr *const *positions, IrExpr *key);

// bins.c
const Type *bin_type(const ViewUses *uses, const Type *element, bool has_few_terms);
Map add_bins(Reducer *r, IrStmt *body); // by view
void send_to_bins(Reducer *r, const Map *bins, IrStmt *body);
void add_flushes(Reducer *r, const Map *bins);

// finish.c: for the parts `first`, `first + step` and so on.
void add_finish(Reducer *r, IrExpr *first, IrExpr *step);
IrExpr *groups_to_finish(Reducer *r);

#endif
