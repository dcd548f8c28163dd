// Turns a lowered kernel's threads into loops, for a CPU.
//
// A *parallel loop* is an IR_FOR with `most_threads`: each trip is a thread, and the threads may be
// interleaved in any way between barriers. A group is up to three of them, one directly in another.
#ifndef AMBI_SERIALIZE_SERIALIZE_H
#define AMBI_SERIALIZE_SERIALIZE_H

#include "base/map.h"
#include "ir/build.h"

static inline bool is_barrier(const IrStmt *stmt) {
    return stmt->kind == IR_EVALUATE && ir_is_operation(stmt->value, OP_BARRIER);
}

// inline.c. Inlines each function that holds a barrier. False if the result would be too large.
bool inline_meetings(Builder *b, IrStmt **body);

// flags.c. In each loop that holds a barrier, turns `break` and `continue` into flags, but for one
// `break` at its end. True if the chain holds a barrier.
bool replace_jumps_by_flags(Builder *b, IrStmt *chain);

// variance.c

// How a value differs between threads.
typedef enum {
    VARIANCE_NONE,
    VARIANCE_ROWS, // not along the innermost parallel loop
    VARIANCE_UNIT, // by 1, or by one element, along that loop
    VARIANCE_ANY,
} Variance;

enum { MOST_PARALLEL_LOOPS = 3 };

typedef struct {
    Session *scratch;
    IrStmt *loops[MOST_PARALLEL_LOOPS]; // from the outermost
    uint32_t rank;
    const IrVar *fault;
    Map variables; // those that are declared within, to their Variance
    Map meeting;   // the statements that hold a barrier
    Map serial;    // the loops that each thread runs by itself
    Map shared;    // the statements that are run once for all threads, or hold one that is
    bool meets, has_changed;
} ParallelNest;

void classify_nest(ParallelNest *nest);
Variance variance_of(const ParallelNest *nest, const IrExpr *expr);
bool is_fault_state(const IrExpr *expr, const IrVar *fault); // or a pointer to it
Variance variance_of_variable(const ParallelNest *nest, const IrVar *var);

// distribute.c

typedef struct {
    Builder *b;
    Session *scratch;
    const IrVar *fault; // the threads' one state, or NULL
    // Adds statements that end the kernel if a thread has faulted.
    void (*add_fault_exit)(void *context);
    void *context;
    bool are_independent; // no thread can see another's work between barriers
    IrChain arrays;       // the declarations that are needed before all else
} Distributor;

// Loop distribution: moves each parallel loop inside its barriers' loops and branches, and inside
// other uniform loops where that lets it be vectorized.
void distribute_loops(Distributor *distributor, IrStmt **chain);

// expand.c

// Statements that one copy of the parallel loops runs.
typedef struct {
    IrStmt **body;
    IrVar *indexes[MOST_PARALLEL_LOOPS];
} ParallelRegion;

typedef LIST(ParallelRegion) ParallelRegionList;

// Each variable that one region declares and another uses is computed again there, or else gets an
// element for each thread.
void expand_variables(Distributor *distributor, const ParallelNest *nest,
                      ParallelRegionList regions);

// frame.c. Each takes a kernel's callees, and then the kernel.

// Moves large variables to a frame of so many `bytes`. Gives the kernel's new last parameter, which
// points to it, or NULL if there is no need.
IrVar *place_large_variables(Session *session, Session *scratch, IrFunctionList functions,
                             uint64_t *bytes);
uint64_t bytes_of_variables(IrFunctionList functions);

#endif
