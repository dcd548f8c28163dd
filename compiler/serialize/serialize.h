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

// inline.c

// Gives the result, or NULL for none.
IrExpr *add_body_of_call(Builder *b, const IrExpr *call);
// Inlines each function that holds a barrier. False if the result would be too large.
bool inline_meetings(Builder *b, IrStmt **body);

// flags.c

// Turns its `break`s and `continue`s into flags, but for one `break` in an `if` at its end.
void flag_jumps_of_loop(Builder *b, IrStmt *loop);
// Does that to each loop that holds a barrier. True if the chain holds one.
bool replace_jumps_by_flags(Builder *b, IrStmt *chain);

// variance.c

// How a value differs between threads.
typedef enum {
    VARIANCE_NONE,
    VARIANCE_ROWS, // not along the innermost parallel loop
    VARIANCE_UNIT, // by 1, or by one element, along that loop
    VARIANCE_ANY,
} Variance;

enum { MOST_PARALLEL_LOOPS = 3, FEWEST_LANES = 4 };

typedef struct {
    Session *scratch;
    IrStmt *loops[MOST_PARALLEL_LOOPS]; // from the outermost
    uint32_t rank;
    const IrVar *fault;
    Map variables;   // those that are declared within, to their Variance
    Map definitions; // of the `let`s that all threads come to together
    Map meeting;     // the statements that hold a barrier
    Map serial;      // the loops that each thread runs by itself
    Map shared;      // the statements that are run once for all threads, or hold one that is
    bool meets, has_changed;
} ParallelNest;

static inline IrStmt *innermost_loop(const ParallelNest *nest) {
    return nest->loops[nest->rank - 1];
}

static inline bool fills_a_vector(const ParallelNest *nest) {
    return innermost_loop(nest)->most_threads >= FEWEST_LANES;
}

void classify_nest(ParallelNest *nest);
// Whether the threads would do well to take each trip of the loop together.
bool is_worth_sharing(const ParallelNest *nest, IrStmt *loop);
Variance variance_of(const ParallelNest *nest, const IrExpr *expr);
bool is_fault_state(const IrExpr *expr, const IrVar *fault); // or a pointer to it
Variance variance_of_variable(const ParallelNest *nest, const IrVar *var);

// guards.c

// Of the innermost parallel loop. Each is NULL where it is the nest's own.
typedef struct {
    IrExpr *start, *end;
    uint32_t tests; // seen so far
} ThreadBounds;

// If the statement is an `if` that tests a thread's index, leaves what those threads run.
bool take_guard(Builder *b, const ParallelNest *nest, IrStmt **stmt, ThreadBounds *bounds);
// Turns `for i in thread..n step s` into a uniform loop with such a guard.
bool rotate_strided_loop(Builder *b, const ParallelNest *nest, IrStmt *loop);

// distribute.c

typedef struct {
    Builder *b;
    Session *scratch;
    const IrVar *fault; // the threads' one state, or NULL
    // Adds statements that end the kernel if a thread has faulted.
    void (*add_fault_exit)(void *context);
    void *context;
    bool are_independent; // no thread can see another's work between barriers
    bool is_for_debugger; // so each statement stays whole
    Map callees;          // to their Work
    IrChain arrays;       // the declarations that are needed before all else
} Distributor;

// Loop distribution: moves each parallel loop inside its barriers' loops and branches, and inside
// other uniform loops where that lets it be vectorized.
void distribute_loops(Distributor *distributor, IrStmt **chain);

// fission.c

typedef struct {
    uint32_t nodes; // with those of callees
    bool is_scalar; // it keeps a loop from being vectorized
} Work;

Work work_of(Distributor *distributor, IrStmt *stmt);
bool is_worth_a_loop(uint32_t nodes);
// Gives the scalar parts of large statements, and of the functions that they call, statements of
// their own.
void set_scalar_parts_apart(Distributor *distributor, IrStmt **chain);

// expand.c

// Statements that one copy of the parallel loops runs.
typedef struct {
    IrStmt **body;
    IrVar *indexes[MOST_PARALLEL_LOOPS];
    IrStmt **guarded; // the innermost loop, if a guard gave its bounds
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
// Of the large arguments and results, which C copies on the stack.
uint64_t bytes_passed_in_calls(IrFunctionList functions);

#endif
