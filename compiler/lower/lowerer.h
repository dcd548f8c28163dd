// What the parts of lowering share.
#ifndef AMBI_LOWER_LOWERER_H
#define AMBI_LOWER_LOWERER_H

#include "base/map.h"
#include "ir/build.h"
#include "lower/lower.h"

// Of a split dimension: index i stands for the position `start + i * step`; see Layout.
typedef struct {
    IrExpr *start, *step;
    uint32_t count;
    IrExpr *periods[MAX_CARRIES], *jumps[MAX_CARRIES];
} Split;

// A view, taken apart. Each expression is a pattern to be copied where it is needed.
typedef struct {
    IrExpr *pointer;
    IrExpr *array;          // if set, a place of nested arrays that holds the same elements
    IrExpr *dims[MAX_RANK]; // i32 or i64
    // In elements. They are NULL for the last dimensions, as far as those are contiguous.
    IrExpr *strides[MAX_RANK];
    const Split *splits[MAX_RANK]; // or NULL
    uint32_t rank;
    IrExpr *valid; // false after a failed check, and then nothing may be touched; NULL for always
} View;

// `expr` may be touched only if `guard`, when there is one, is true. Each is used once.
typedef struct {
    IrExpr *expr, *guard;
} Place;

typedef struct {
    IrExpr *value; // a pattern
    View *view;
    bool is_product, is_joined; // of a `let`; see products.c
} Binding;

// Something of the kernel's that a function is given as a hidden parameter when it needs it.
typedef struct {
    const char *name;
    IrExpr *in_kernel;
} Ambient;

typedef struct {
    const Ambient *ambient;
    IrVar *parameter;
} AmbientUse;

typedef enum {
    HELPER_IN_RANGE,
    HELPER_IN_RANGE_64,
    HELPER_CHECK,
    HELPER_CHECK_WITH,
    HELPER_GIVES_UP,
    HELPER_REPORT,
    HELPER_COUNT,
} Helper;

typedef struct Lowerer Lowerer;
typedef struct Placement Placement;

// Whether one access may come to serve two of a kernel's views.
typedef enum { ALIASING_NONE, ALIASING_LOADS, ALIASING_VIEWS } Aliasing;

// One kernel and all that it calls.
typedef struct {
    Session *session;
    Session *scratch; // for what the result does not refer to, which is half of all
    const Target *target;
    const Options *options;
    Variant variant;
    Schedule schedule;
    LoweredKernel *result;
    Lowerer *kernel;
    IrChain prologue; // of the kernel: what ambients need
    LIST(KernelArgument) arguments;
    LIST(KernelArgument) axis_arguments; // for the parameters that were added to the checked kernel
    Map lowerers;                        // by checked function
    Map ambients;                        // by the address of what each stands for
    Map sites;
    Map shared_offsets; // each Placement, by its array's key
    LIST(Placement *) placements;
    IrFunction *helpers[HELPER_COUNT];
    const Type *fault_type, *record_type;
    IrVar *shared_block;
    IrVar *thread_indexes[3]; // of a serial target's parallel loops
    IrExprList emptiness;     // for it too: whether each axis is empty, with no facts assumed
    bool may_fault, is_serial;
    bool is_refused; // with an error reported
    Aliasing aliasing;
} Lowering;

// One function.
struct Lowerer {
    Builder b;
    Lowering *unit;
    const IrFunction *source;
    Binding *bindings; // by the source variable's id
    LIST(AmbientUse) ambients;
    // The statement has a side effect inside an expression, so each read of memory is a statement.
    bool is_strict;
    bool is_trusted;    // lowering what the launch has evaluated already, so that it cannot fault
    bool in_shape;      // lowering a callee's dimension, where an overflow is a fault
    const IrExpr *root; // the one expression whose side effect may stay where it is
    IrExpr *old_value;  // for IR_TARGET
    uint32_t depth, subscript_depth;
};

static inline const Type *narrowed_type(const IrVar *var) {
    return var->is_small && var->type == I64_TYPE ? I32_TYPE : var->type;
}

// values.c. NULL for no value. A compact value may be an i32 where the source has an i64.
IrExpr *lower_value(Lowerer *l, const IrExpr *expr);
IrExpr *lower_compact(Lowerer *l, const IrExpr *expr);
IrExpr *lower_as(Lowerer *l, const Type *type, const IrExpr *expr);
void lower_discarded(Lowerer *l, const IrExpr *expr);
// An expression that may be copied within the statement.
IrExpr *lower_repeatable(Lowerer *l, const char *name, IrExpr *value);
// Finishes `lowered`, made for `source`, which runs only if `guard` holds and is otherwise zero.
IrExpr *lower_guarded(Lowerer *l, const IrExpr *source, IrExpr *lowered, IrExpr *guard);
IrExpr *lower_either(Lowerer *l, IrExpr *condition, IrExpr *if_true, IrExpr *if_false);
bool fits_i32(const IrExpr *source);

// operations.c
IrExpr *lower_operation(Lowerer *l, const IrExpr *expr);

// products.c
void note_products(Lowerer *l, const IrVar *var, const IrExpr *value); // of a `let`
// As lower_as, for a value that meets those of other paths.
IrExpr *lower_joined(Lowerer *l, const Type *type, const IrExpr *expr);
void hide_factors(Lowerer *l, const IrExpr *source, IrExpr *product);

// zeros.c

IrExpr *keep_signs_of_zeros(Lowerer *l, IrExpr *expr);

// overflow.c: for an expression of which ir_must_not_overflow holds, with its operands lowered.
void check_overflow(Lowerer *l, const IrExpr *source, IrExpr **operands);

// places.c
Place lower_place(Lowerer *l, const IrExpr *expr);
IrExpr *lower_read(Lowerer *l, const IrExpr *source, Place place);
void lower_write(Lowerer *l, const IrExpr *source, IrExpr *place, IrExpr *value);
IrExpr *lower_block_access(Lowerer *l, const IrExpr *expr);

// atomics.c

// Its parts are lowered, and may be copied.
typedef struct {
    Operation operation; // an atomic, or OP_MULTIPLY
    Space space;
    IrExpr *place, *operands[2];
    IrExpr *old; // where the old value goes, if anywhere
} Atomic;

Atomic lower_atomic_operands(Lowerer *l, const IrExpr *expr, IrExpr **guard);
void add_atomic(Lowerer *l, const Atomic *atomic, IrExpr *guard);
IrExpr *lower_atomic(Lowerer *l, const IrExpr *expr);

// accumulate.c
IrExpr *lower_accumulation(Lowerer *l, const IrExpr *expr);
// For an `atomic_add` whose result is unused: whether the lanes of a warp should add up first.
bool is_crowded_sum(const Lowerer *l, const IrExpr *expr);
void lower_crowded_sum(Lowerer *l, const IrExpr *expr);

// views.c
// So that the place can be copied, without running its checks again.
void freeze_indexes(Builder *b, IrExpr *place);
View lower_view(Lowerer *l, const IrExpr *expr);
// Checks the index operands of an IR_ELEMENT or IR_ROW into `*guard`.
void lower_indexes(Lowerer *l, const IrExpr *expr, const View *view, IrExpr **indexes,
                   IrExpr **guard);
void bind_view(Lowerer *l, const IrVar *var, View view);
const Type *pointer_for(Lowerer *l, const Type *view_type);

// strides.c
const Type *offset_type(const Lowerer *l, const View *view);
// From the view's pointer to where its first `count` indexes lead.
IrExpr *view_offset(Lowerer *l, const View *view, IrExpr *const *indexes, uint32_t count);
// Spells out the strides of the dimensions before `end`.
void loosen_view(Lowerer *l, View *view, uint32_t end);
// For a slice, a step and a merge, before the dimensions change. The last takes `count` of them.
void advance_view(Lowerer *l, View *view, uint32_t dimension, IrExpr *low);
void stretch_view(Lowerer *l, View *view, uint32_t dimension, IrExpr *step);
void merge_strides(Lowerer *l, View *view, const Layout *layout, uint32_t count);
// The numbers that say where a view of some layout has its elements, as layout_word lists them.
IrExprList view_words(Lowerer *l, View view, const Layout *layout);
void take_view_words(Lowerer *l, View *view, const Layout *layout, IrExpr *const *words);

// calls.c
IrExpr *lower_call(Lowerer *l, const IrExpr *expr);
Lowerer *lowerer_create(Lowering *unit, const IrFunction *source);
IrVar *lower_variable(Lowerer *l, const IrVar *var, const Type *type);
// It adds a parameter for each word of the view's layout.
void lower_parameter_view(Lowerer *l, uint32_t position, IrVar *pointer, IrExpr *valid);
void lower_function(Lowering *unit, const IrFunction *source);
// `create` is called once, with the kernel's builder adding to its prologue.
typedef IrExpr *AmbientMaker(Lowerer *kernel, const void *key);
IrExpr *lower_ambient(Lowerer *l, const void *key, const char *name, AmbientMaker *create);
IrVar *add_passed(Lowering *unit, const char *name, const Type *type, KernelArgument argument);
IrExpr *lower_tag(Lowerer *l);

// statements.c
void lower_chain(Lowerer *l, IrStmt *chain);

// loops.c
void lower_while(Lowerer *l, IrStmt *loop);
void lower_for(Lowerer *l, IrStmt *loop);

// unrolling.c: the `unroll` to give a checked loop's lowered form.
int32_t unroll_count(const Target *target, IrStmt *loop);

// checks.c: where checks are needed. A node's own, its operands aside, or any in a tree.
bool node_is_checked(const Lowerer *l, const IrExpr *expr);
bool index_is_checked(const Lowerer *l, const IrExpr *access, uint32_t operand);
bool stmt_is_checked(const Lowerer *l, const IrStmt *stmt);
bool chain_is_checked(const Lowerer *l, IrStmt *chain);
// Whether it has no effect and no check, so that only its value matters.
bool is_droppable(const Lowerer *l, const IrExpr *expr);

// faults.c. Each gives whether all is well, and notes the thread's first fault if not.
IrExpr *fault_check_index(Lowerer *l, const IrExpr *access, uint32_t operand, IrExpr *index,
                          IrExpr *length);
// `numbers` is NULL, or FAULT_NUMBERS integers of which trailing ones may be NULL.
IrExpr *fault_check(Lowerer *l, FaultSite site, IrExpr *condition, IrExpr *const *numbers);
// True once a thread that has faulted has gone round loops for long enough.
IrExpr *fault_gives_up(Lowerer *l);
// True if the thread has faulted, and that unsigned number of trips is more than it would then
// make.
IrExpr *fault_skips(Lowerer *l, IrExpr *trips);
IrExpr *fault_seen_elsewhere(Lowerer *l);
IrVar *fault_state(Lowerer *kernel);
void add_fault_report(Lowerer *kernel);
// For the start of a kernel whose body has been lowered.
void add_fault_inheritance(Lowerer *kernel);

// group.c
IrExpr *lower_group_operation(Lowerer *l, const IrExpr *expr);
// Whether `condition` holds in any thread of those that `effects` says must stay together.
IrExpr *lower_vote(Lowerer *l, unsigned effects, IrExpr *condition);
void add_barrier(Builder *b);
IrExpr *local_id(Lowerer *l, uint32_t dimension);
IrExpr *flat_thread_index(Lowerer *l);
IrExpr *make_hardware_id(Builder *b, Operation operation, uint32_t dimension);

// shared.c
void place_shared(Lowering *unit, IrFunctionList functions);
void begin_shared(Lowerer *kernel); // where the whole group is sure to come
void bind_shared(Lowerer *l, const IrVar *var);
IrExpr *shared_scratch(Lowerer *l, const Type *type); // a pointer to one value

// print.c
void lower_print(Lowerer *l, const IrStmt *stmt);

// grid.c
void plan_geometry(Lowering *unit, const IrFunction *kernel);
GridRule grid_rule(uint32_t dimension, uint32_t axis_count); // for one group an index
bool threads_are_in_one_row(const Target *target, const IrFunction *kernel);

// geometry.c: lowers the kernel's body inside its axes.
void lower_kernel_body(Lowerer *kernel);

// aliasing.c
// `functions` are a kernel's callees, and then the kernel.
Aliasing aliasing_of(const Target *target, IrFunctionList functions, bool is_distinct);
bool aliasing_allows_restrict(Aliasing aliasing, const IrFunction *kernel, const IrVar *view);

// exits.c
void join_loop_exits(Session *session, IrFunction *function);

// serial.c
IrExpr *serial_thread_index(Lowerer *l, uint32_t dimension);
void add_thread_loops(Lowerer *kernel, IrStmt *body);
// Runs `body` for this part's share of `total` blocks, which are groups or a map kernel's indexes.
void add_loop_over_part(Lowerer *kernel, IrVar *block, const IrExpr *total, IrStmt *body);
void finish_serial_kernel(Lowering *unit, IrFunctionList functions);

#endif
