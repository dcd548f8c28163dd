// What the files of the tile schedule share.
#ifndef AMBI_TILE_SPREADER_H
#define AMBI_TILE_SPREADER_H

#include "ir/arrays.h"
#include "ir/clone.h"
#include "optimize/optimize.h"
#include "tile/tile.h"

enum { NO_AXIS = UINT8_MAX, MOST_REGISTER_BITS = 30, MOST_THREAD_BITS = 10 };

// Axes are counted from the last, as broadcasting aligns them.
typedef struct {
    uint8_t axis, bit;
} IndexBit;

// Which thread holds each element of an array, and in which of its *registers*. Each axis is padded
// to a power of two. Each bit of an element's indexes is then a bit of its register's number or of
// its thread's. Threads that differ only in bits of NO_AXIS hold the same elements.
typedef struct {
    uint8_t register_bits;
    IndexBit registers[MOST_REGISTER_BITS], threads[MOST_THREAD_BITS];
} Spread;

// An array of which each thread has its share in a variable.
typedef struct {
    Shape shape;
    Spread spread;
    IrVar *registers;
} Fragment;

typedef struct {
    Fragment share;
    bool is_whole; // every thread has all of it, as in a map kernel
    bool has_spread;
    uint32_t uses, uses_as_factor;
    IrExpr *value; // of a `let`
    IrVar *staged; // the view of shared memory that it lies in, if only products use it
} ArrayVariable;

// Shared memory for one type of element.
typedef struct {
    const Type *element;
    IrVar *exchange; // through which arrays change their spread; or NULL
    IrVar *tiles;    // the factors of products, aligned for the tensor cores; or NULL
    uint64_t exchange_count, tile_count; // the most at any time
    uint64_t tiles_in_use;
} TilePool;

typedef enum { CORES_NONE, CORES_MFMA, CORES_WMMA, CORES_WARP, CORES_WARPGROUP } TensorCores;

// One of AMD's instructions, which gives 16 by 16 sums. See matrix_cores.ambi in stdlib/builtin.
typedef struct {
    uint32_t first_gfx, last_gfx;
    TensorCores cores;
    TypeKind element;     // of its factors
    uint8_t terms;        // that it takes from each lane
    uint8_t teams;        // of 16 lanes, that share out the terms; 1 if each must have them all
    uint8_t sum_run_bits; // a lane's sums are in runs of two to this power
    bool flushes;         // subnormals
} MatrixInstruction;

typedef struct {
    KernelUnit unit;
    Builder b;
    const TileRequest *request;
    uint32_t thread_bits, lane_bits, vector_bits, stages;
    bool is_fast;        // as the kernel was declared, whatever has been inlined
    bool has_free_order; // of sums
    bool has_pipeline;
    bool uses_tma, could_use_tma; // for the loads of a loop
    IrChain rings;                // sets up the mbarriers of those loops, when the group starts
    uint32_t ring_bytes;
    Map origins;              // the statement of each loop's index, and of each `let`
    uint32_t cores_used;      // a bit for each of TensorCores
    bool names_written_views; // by a `let`, through which they may be only read
    uint32_t *mentions;       // of each parameter, by id
    IrVar *thread;
    Map arrays;     // each variable's ArrayVariable
    Map prefetched; // from a load to the view of the stage that holds it
    LIST(TilePool *) pools;
    IrStmt *next_fetch; // which is yet to be placed, where it overlaps a product
    bool has_copies;    // under way, that nothing has waited for
    uint32_t loop_depth;
    const char *refusal; // why there is no schedule
    Span refused_at;
} Spreader;

static inline IrExpr *int_of(Builder *b, int64_t value) {
    return make_int(b, I32_TYPE, value);
}

static inline uint32_t bits_to_count(uint64_t count) {
    return count > 1 ? 64 - (uint32_t)__builtin_clzll(count - 1) : 0;
}

static inline uint32_t length_from_last(const Shape *shape, uint32_t axis) {
    return axis < shape->rank ? shape->lengths[shape->rank - 1 - axis] : 1;
}

static inline bool is_array(const IrExpr *expr) {
    return expr->type->kind == TYPE_ARRAY;
}

static inline bool is_in_memory(const IrExpr *place) {
    place = ir_whole(place);
    return place->kind == IR_ELEMENT && place->operands[0]->type->space == SPACE_DEVICE;
}

// Whether some thread may still be reading what a new tile would overwrite.
static inline bool reuses_tiles(const Spreader *d) {
    return d->loop_depth || d->cores_used;
}

// ---- tile.c

IrVar *declare_shared(Builder *b, IrVar *var, uint64_t count);

// ---- spread.c

// Neighbouring threads hold neighbouring vectors.
Spread spread_for_memory(const Spreader *d, const Shape *shape);
Spread spread_for_tensor_cores(const Spreader *d, const Shape *shape);
// AMD's: 16 lanes have 16 rows, and each such team of a wave takes runs of columns in turn.
Spread spread_for_matrix_cores(const Spreader *d, const Shape *shape, uint32_t run_bits);
// Each thread's rows and columns are about as many.
Spread spread_for_outer_products(const Spreader *d, const Shape *shape);
// Of an array that is broadcast to one with this spread.
Spread spread_projected(const Spread *spread, const Shape *shape);
Spread spread_permuted(const Spread *spread, const uint8_t *order, uint32_t rank, bool is_inverse);
Spread spread_without(const Spread *spread, IndexBit bit);
bool spreads_share_threads(const Spread *a, const Spread *b);
int register_bit_of(const Spread *spread, IndexBit bit); // -1 if it is none
int thread_bit_of(const Spread *spread, IndexBit bit);
// The logarithm of how many neighbours along the last axis are in neighbouring registers.
uint32_t spread_run(const Spread *spread);

// A loop over a thread's registers.
typedef struct {
    const Spread *spread;
    IrVar *index;
    IrChain outer;
} RegisterLoop;

RegisterLoop registers_begin(Spreader *d, const Spread *spread);
void registers_end(Spreader *d, RegisterLoop *loop, uint32_t step);
// Each of these is of the loop's element. Its coordinates are i32s.
IrExpr *coordinate_of(Spreader *d, const RegisterLoop *loop, uint32_t axis);
IrExpr *register_of(Spreader *d, const RegisterLoop *loop, const Fragment *share);
IrExpr *is_real_element(Spreader *d, const RegisterLoop *loop, const Shape *shape); // or NULL
// Its place among the elements that `of` has, in row-major order.
IrExpr *position_of_element(Spreader *d, const RegisterLoop *loop, const Spread *of);
// The least coordinate that the thread has, or the greatest.
IrExpr *corner_of(Spreader *d, const Spread *spread, uint32_t axis, bool is_last);
// Whether the thread is the first of those that hold its elements; NULL if it is the only one.
IrExpr *is_owner(Spreader *d, const Spread *spread);
Fragment new_share(Spreader *d, const char *name, const Shape *shape, const Spread *spread);

// ---- infer.c

ArrayVariable *array_variable(const Spreader *d, const IrVar *var); // NULL unless it is an array
void infer_spreads(Spreader *d);
// The spread that an expression has of itself, or else `wanted`, which may be NULL.
Spread spread_of(Spreader *d, const IrExpr *expr, const Spread *wanted);
// Whether the group shares out this call's work.
bool is_shared_out(const IrExpr *expr);

// ---- statements.c

void refuse_tiles(Spreader *d, Span span, const char *reason);
IrStmt *distribute_chain(Spreader *d, IrStmt *chain);
// `wanted` may be NULL. The result has its threads, but perhaps another order of registers.
Fragment distribute(Spreader *d, IrExpr *expr, const Spread *wanted);
// What every thread evaluates alike, once the arrays in it have been worked out.
IrExpr *for_every_thread(Spreader *d, IrExpr *expr);
void assign_share(Spreader *d, const Fragment *to, const Fragment *from);
void add_group_barrier(Spreader *d);
// Threads take turns with a view that is used at several places.
void add_barrier_after(Spreader *d, IrExpr *expr);

// ---- elements.c: a call that does something for each element. With no result it gives zeros.

Fragment distribute_loop(Spreader *d, IrExpr *call, const Spread *wanted);

// ---- exchange.c

TilePool *pool_for(Spreader *d, const Type *element);
Fragment respread(Spreader *d, const Fragment *share, const Spread *spread);
// The same array, in which lanes may have traded elements so that each has more neighbours.
Fragment with_long_runs(Spreader *d, const Fragment *share);
Fragment share_of_whole(Spreader *d, IrExpr *array, const Spread *spread);
IrExpr *whole_of_share(Spreader *d, const Fragment *share, const Type *type);
IrExpr *element_of_share(Spreader *d, const Fragment *share, IrExpr *const *indexes);
Fragment distribute_reduction(Spreader *d, IrExpr *call);

// ---- products.c

bool has_hopper_units(const Target *target); // `wgmma` and TMA
TensorCores cores_for(const Spreader *d, const IrExpr *product);
uint32_t first_factor(const IrExpr *product); // its position among the operands
// Whether the left factor is taken from its threads' registers.
bool holds_left_factor(const Spreader *d, const IrExpr *product);
// What suits a product's sums, and a left factor that is held. Where AMD's cores can work with the
// threads of `wanted`, which may be NULL, they do.
Spread spread_for_sums(const Spreader *d, const IrExpr *product, const Spread *wanted);
Spread spread_for_held_factor(const Spreader *d, const IrExpr *product, const Spread *wanted);
Fragment distribute_product(Spreader *d, IrExpr *call, const Spread *wanted);
IrExpr *call_helper(Spreader *d, const char *name, const HelperArgument *given, uint32_t count,
                    IrExpr **operands);

// ---- matrix_cores.c

// NULL unless AMD's cores can multiply such factors.
const MatrixInstruction *matrix_instruction_for(const Spreader *d, const IrExpr *product);
// Of the sums, or of a left factor: the spread that has the threads of `wanted`, if the cores can
// use one. Otherwise a lane has `width` times the instruction's own run, or as near as may be.
Spread matrix_spread(const Spreader *d, const MatrixInstruction *instruction, const Shape *shape,
                     uint32_t width, const Spread *wanted);
uint32_t matrix_run(const Spread *spread); // how many neighbours in a row a lane has

// ---- staging.c

IrExpr *without_transposes(IrExpr *factor, bool *is_transposed);
// Whether it is a load that can go straight to shared memory.
bool is_fetchable(const Spreader *d, const IrExpr *expr);
IrVar *stage_load(Spreader *d, IrExpr *load);
void await_copies(Spreader *d);
IrExpr *slice_of(Builder *b, IrExpr *view, IrExpr *first, uint32_t length);

// ---- tensor_maps.c

void note_origins(Spreader *d);

// ---- pipeline.c. False if the loop has no loads that can run ahead.

bool add_pipelined_loop(Spreader *d, IrStmt *loop);

#endif
