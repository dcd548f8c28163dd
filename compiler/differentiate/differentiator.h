// What the files of this folder share.
//
// They work on a *normal form* of the primal, in the variables of the backward function:
//
// - An *atom* is a constant, a variable that never changes, or a tree over atoms whose value holds
//   no float. So an adjoint can use any atom in scope, however much later it runs.
// - A `let` holds one operation or call on atoms, or reads a place. Nothing else reads a `var` or
//   memory, but that an assignment may be a *sum*: `+=` or `-=` of an atom or of a product of two.
// - Calls are inlined unless they have a rule, and no `let` holds a view. A launch is an IR_CALL.
// - Each loop is a `for` over i64 by 1. The only jump is its *exit*: a last `if stop { break; }`.
#ifndef AMBI_DIFFERENTIATE_DIFFERENTIATOR_H
#define AMBI_DIFFERENTIATE_DIFFERENTIATOR_H

#include "base/map.h"
#include "differentiate/differentiate.h"
#include "ir/build.h"

typedef struct {
    IrVar *adjoint;
    IrVar *total;        // of a value parameter: the view that its adjoint is added to
    IrChain *adjoints;   // where the adjoints of its scope are declared
    IrExpr *definition;  // of a `let` that holds an atom
    bool is_varied;      // it may depend on something whose gradient is wanted
    bool is_singular;    // it may be infinite or NaN though the arguments are finite
    bool is_output;      // a view that the primal kernel writes, and the backward one does not
    bool has_readers;    // other indexes may add to the same element of its adjoint
    bool is_atomic;      // the primal has an atomic on it
    const char *problem; // why the backward function cannot read it, if it cannot
    Span problem_span;
} VarNotes;

typedef struct {
    Builder b;
    const GradientServices *services;
    const IrFunction *primal;
    Map notes;       // from IrVar
    Map pending;     // from the stand-in for a kernel that is chosen at run time, to its IrLaunch
    Map descending;  // the loops that were reversed
    IrChain *scope;  // the `adjoints` of the chain being reversed
    bool has_choice; // some value may be computed and then not used
    bool is_unchecked, has_given_up, is_done;
} Differentiator;

static inline bool is_on_host(const Differentiator *d) {
    return d->b.function->kind == FUNCTION_HOST;
}

// ---- differentiate.c

VarNotes *notes_on(Differentiator *d, const IrVar *var);
_Noreturn void refuse_gradient(Differentiator *d, Span span, const char *format, ...)
    PRINTF_LIKE(3, 4);
// Stops unless the checker gave a result.
void *require_service(Differentiator *d, void *result);
IrExpr *call_gradient_helper(Differentiator *d, const char *name, IrExpr **arguments);
// Adds a value to a view that holds one, or the reverse. An array's axes are those of the view.
void add_across(Differentiator *d, IrExpr *view, IrExpr *value, bool is_to_view);

// ---- normalize.c

// `values` maps each of the primal's parameters, sizes and indexes to what stands for it. Gives the
// result, or NULL.
IrExpr *add_normal_form(Differentiator *d, Map values);
bool is_sum_assignment(const IrStmt *stmt);
IrStmt **loop_exit_of(IrStmt *loop); // or NULL

// ---- places.c

IrExpr *view_length(Builder *b, const IrExpr *view, uint32_t dimension);
// The same place, with rows, slices and views of arrays folded into its subscripts.
IrExpr *folded_place(Builder *b, IrExpr *place);
// The same part or view of another variable.
IrExpr *rerooted(Builder *b, const IrExpr *place, IrVar *root);
// Passes what the views in a tree need of their layouts on to the parameters.
void demand_layouts(Differentiator *d, IrExpr *expr);
// Whether a call, `fill` or `copy` may write that operand.
bool writes_operand(const IrExpr *call, uint32_t position);
// The variables from outside a statement that it may write, and those that it mentions.
IrVarList outer_variables(Differentiator *d, IrStmt *stmt, bool only_written);
bool has_variable(IrVarList vars, const IrVar *var);

// ---- subscripts.c

enum { MOST_SUBSCRIPT_TERMS = 8 };

// A sum of multiples of atoms that are not sums themselves.
typedef struct {
    int64_t constant;
    uint32_t count;
    struct {
        const IrExpr *atom;
        int64_t factor;
    } terms[MOST_SUBSCRIPT_TERMS];
} LinearIndex;

LinearIndex subscript_of(Differentiator *d, const IrExpr *index);
// False if the difference has too many terms.
bool subscript_minus(LinearIndex *left, const LinearIndex *right);
IrExpr *subscript_value(Builder *b, const LinearIndex *subscript);

// ---- cells.c

// Keeps in a variable each element that a kernel overwrites, so that it is stored once, last.
void promote_outputs(Differentiator *d, IrStmt **body);

// ---- activity.c

void find_varied(Differentiator *d, IrStmt *body);
bool is_varied(Differentiator *d, const IrExpr *expr); // an atom, a place or a view
// The operation that a node or the built-in that it calls computes, or OP_COUNT.
Operation operation_computed(const IrExpr *expr);
bool has_singular_slope(Operation operation);

// ---- reverse.c

// Adds code that runs the chain, and then takes the adjoints back through it. That code may change
// whatever the chain does, and nothing else but adjoints.
void add_reversed(Differentiator *d, IrStmt *chain);
IrExpr *adjoint_of(Differentiator *d, const IrExpr *place);
// Adds a gradient to the adjoint of an atom or a place, if that is varied.
void add_gradient(Differentiator *d, const IrExpr *place, IrExpr *gradient);
void add_floats(Differentiator *d, IrExpr *place, IrExpr *term, bool is_atomic);

// ---- slopes.c

// Sends the gradient of a node's result, which is `result`, to its operands.
void add_pullback(Differentiator *d, const IrExpr *node, IrVar *result, IrVar *gradient);

// ---- checkpoints.c

// A buffer with the shape of a view, or with `slots` of those.
IrVar *add_buffer_like(Differentiator *d, const char *name, const IrExpr *view, IrExpr *slots);
void add_zeroing(Differentiator *d, IrExpr *to);               // a place or a view
void add_copying(Differentiator *d, IrExpr *to, IrExpr *from); // likewise
IrVar *add_snapshot(Differentiator *d, const char *name, IrExpr *value);
void add_reversed_loop(Differentiator *d, IrStmt *loop);
// Turns a reversed loop around again if its order does not matter.
void restore_loop_order(Differentiator *d, IrStmt *body);

// ---- rules.c

// Adds a call, `fill` or `copy`, with copies of the arguments that its rule will need and that
// `changing` may overwrite. Gives what add_rule_call takes.
typedef struct RecordedCall RecordedCall;
RecordedCall *add_recorded_call(Differentiator *d, const IrStmt *stmt, IrVarList changing);
void add_rule_call(Differentiator *d, const RecordedCall *record);
IrExpr *launch_as_call(Differentiator *d, const IrStmt *stmt);
void calls_as_launches(Differentiator *d, IrStmt *body);

// ---- liveness.c

// Removes what no `out` or `inout` parameter depends on.
void remove_dead_code(Differentiator *d, IrStmt **body);

// ---- copies.c

void propagate_copies(Differentiator *d, IrStmt *body);

// ---- gather.c

// Turns a stencil's adjoint, which scatters to neighbours, into a kernel that gathers from them.
void gather_stencils(Differentiator *d);
// Whether one index can make some of the additions of another.
bool can_split_terms(const IrFunction *kernel);
// Lets two gradients be the very same view, if each index then adds only to its own element.
void allow_shared_gradients(Differentiator *d);

// ---- interchange.c

// Does as much for a sum over all pairs of indexes.
void interchange_pairs(Differentiator *d);

#endif
