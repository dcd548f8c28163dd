// The typed, structured tree that the checker makes, sim runs, and lowering rewrites for printing.
//
// Checked IR says what the source says. Operands are evaluated once, left to right, and may have
// side effects. Views are values, and every index, slice, shape and divisor is implicitly checked.
//
// Lowered IR is close to C. It has pointers and no views, and nothing in it is implicitly checked.
// A side effect, other than noting a fault, is the whole expression of an IR_EVALUATE, IR_DECLARE,
// IR_RETURN, or IR_ASSIGN to a variable, so the order of operands does not matter.
//
// Both are trees: no expression or statement is reachable twice.
#ifndef AMBI_IR_IR_H
#define AMBI_IR_IR_H

#include "ir/format.h"
#include "ir/operation.h"
#include "ir/target.h"

typedef struct IrExpr IrExpr;
typedef struct IrStmt IrStmt;
typedef struct IrFunction IrFunction;

typedef enum {
    VAR_LET,       // never changes; the only kind of local that may hold a view
    VAR_MUTABLE,   // `var`
    VAR_PARAMETER, // never changes, though what a view refers to may
    VAR_SIZE,      // an i64 that a signature binds
    VAR_INDEX,     // of a `for`, or of a kernel's axis
    VAR_SHARED,    // a view; after lowering, the array or value itself
    VAR_BUFFER,    // a view
} VarKind;

typedef enum { MODE_VALUE, MODE_IN, MODE_OUT, MODE_INOUT } Mode;

// How a view's elements lie; see layout.h. All zeros is contiguous and row-major.
typedef struct {
    // A step in dimension d passes over all of dimension d + 1 + inner[d], or over one element if
    // that is the rank. Where nothing is known of it, this is INT8_MIN.
    int8_t inner[MAX_RANK];
    // A *split* dimension counts through several axes whose strides do not merge. Its position p
    // lies at p * stride, plus p / period * jump for each of so many *carries*.
    uint8_t carries[MAX_RANK];
} Layout;

// What a function needs of a view's layout. A launch or a host function packs one that lacks it.
typedef enum { DEMAND_NOTHING, DEMAND_UNSPLIT, DEMAND_DENSE } LayoutDemand;

// TMA's descriptor of the parameter at that position, for boxes of so many rows by 128 bytes.
typedef struct {
    uint32_t view, rows;
} IrTensorMap;

enum { TENSOR_MAP_BYTES = 128, TENSOR_MAP_ALIGNMENT = 64 };

typedef struct {
    const char *name; // the author's, or a hint for a made one; not unique
    const Type *type;
    VarKind kind;
    Mode mode;         // of a parameter
    uint32_t id;       // below its function's variable_count
    bool is_made;      // by the compiler, so an author's variable has the first claim to the name
    bool no_alias;     // lowered pointer: nothing else reaches memory that is written through it
    bool is_exposed;   // a `var` that a view or an atomic may write; see ir_mark_exposed
    bool takes_totals; // a reduction updates this view by elements, or is yet to read this term
    bool is_written_first; // an array that needs no zeros, since no element is read unwritten
    bool is_small;         // range analysis found that this integer always fits an i32
    // Of `shared` and `buffer`: what nothing has written must read as zero on a device.
    bool starts_as_zero;
    bool is_pipelined; // a parameter whose rows a tile kernel fetches ahead, as products' factors
    bool has_leading_axes; // a parameter whose first dimension is written `...name`
    uint8_t demand;        // a LayoutDemand
    Layout layout;         // of a view; the checker takes each parameter to be contiguous
    // Unless it has no rows, a launch passes this in place of a u64, which is then its address.
    IrTensorMap tensor_map;
    Span span;
    // For a parameter, `shared` or `buffer` of view type: an i64 for each dimension. A parameter's
    // are made of constants, sizes and integer parameters, and a bare VAR_SIZE binds or matches it.
    // A `shared` array's may use any value parameter, and calls. Only a buffer's have side effects.
    IrExpr **dims;
    // Of `shared` in a function: equal in the instances that are to have one copy between them.
    const void *shared_key;
} IrVar;

// A *place* is an IR_VARIABLE that is no view, an IR_ELEMENT, an IR_DEREFERENCE, or an IR_FIELD,
// IR_SWIZZLE or IR_INDEX of a place. It is read where it stands, unless it is an assignment's
// target, an atomic's first operand, or the operand of IR_VIEW_OF or IR_ADDRESS.
typedef enum {
    IR_CONSTANT,  // `bits` for a scalar, else `constant`
    IR_VARIABLE,  // `var`
    IR_OPERATION, // `operation` of the operands
    IR_CONVERT,   // (scalar or vector) to a type of as many lanes
    IR_BITCAST,   // (value) to a type of the same size
    IR_AND,       // (bool, bool), the second only if needed
    IR_OR,        // likewise
    IR_CHOOSE,    // (bool, if_true, if_false), only the one needed; values or views
    IR_SPLAT,     // (scalar) in every lane
    IR_CONSTRUCT, // (each element or field); for a vector, scalars and vectors that fill its lanes
    IR_FIELD,     // (struct), field `number`
    IR_SWIZZLE,   // (vector), `lanes`; one lane gives a scalar
    IR_INDEX,     // (array or vector, any integer)
    IR_CALL,      // `callee` of the arguments, one for each of its `parameters`

    // Only before lowering.
    IR_TARGET,  // in a compound assignment's value: the target's old value, read first of all
    IR_ELEMENT, // (view, any integer for each dimension); so (view) alone at rank 0
    IR_ROW,     // (view, integers for some leading dimensions): a view of the rest
    IR_SLICE,   // (view, i64 low, i64 high) of dimension `number`; with no `high`, to its end
    IR_STEP,    // (view, i64 step), which must be positive: every so many in dimension `number`
    IR_PERMUTE, // (view), whose dimension `order[d]` becomes dimension d
    // (view) with its first dimensions, which may be none and are not split, as one. Any further
    // operands are the i64 lengths that those must have, for the parameter of `callee` that
    // `subjects` names.
    IR_MERGE,
    IR_RESHAPE,   // (contiguous view, i64 for each new dimension), which must hold as many elements
    IR_FLATTEN,   // (contiguous view) at rank 1
    IR_DIMENSION, // (view), the i64 length of dimension `number`
    // (place, or IR_CONSTANT) as a view, whose dimensions are the outer `rank` levels of the
    // place's array type. At rank 0 it refers to the place itself. Never of a swizzle of several
    // lanes.
    IR_VIEW_OF,

    // Only after lowering.
    IR_DEREFERENCE, // (pointer, integer): `p[i]`; or (pointer): `*p`
    IR_OFFSET,      // (pointer, integer): `p + i`
    IR_ADDRESS,     // (place, or IR_CONSTANT): its address, as this expression's pointer type
} IrExprKind;

// What range analysis has proved. Nothing is claimed until it has run.
typedef enum {
    FACT_RANGE = 1 << 0, // of an integer or bool scalar: low <= value <= high
    // Of an integer operation: C's own operator is right. The exact result fits the type, a shift's
    // count is below the width, and no division is MIN / -1. Of IR_CONVERT: the value is kept.
    FACT_EXACT = 1 << 1,
    // It cannot fault. On an operand of IR_ELEMENT, IR_ROW or IR_INDEX see FACT_IN_RANGE instead.
    // Otherwise: a division, slice, step, merge, reshape, load, store, or the shapes and `requires`
    // of a call.
    FACT_SAFE = 1 << 2,
    FACT_IN_RANGE = 1 << 3, // of an index operand: it is within its dimension
    FACT_ASCENDS = 1 << 4, // of a loop with a signed step: it makes no trip unless that is positive
} Fact;

// A cheaper way to the value of an integer operation on `a` and `b`, that range analysis has
// proved.
typedef enum {
    SHORTCUT_NONE,
    SHORTCUT_FIRST,      // a
    SHORTCUT_SECOND,     // b
    SHORTCUT_DIFFERENCE, // a - b
    SHORTCUT_WRAP_UP,    // a < 0 ? a + b : a
    SHORTCUT_WRAP_DOWN,  // a < b ? a : a - b
    SHORTCUT_WRAP_BOTH,
} Shortcut;

typedef struct {
    const void *bytes; // in the type's layout; NULL for all zeros
    const char *name;  // of the author's `const`, or NULL
} IrConstant;

struct IrExpr {
    IrExprKind kind;
    Operation operation;
    const Type *type;
    Span span;
    IrExpr **operands;
    uint32_t operand_count;
    uint8_t facts;     // Fact flags
    uint8_t shortcut;  // a Shortcut
    bool is_fast;      // a float operation in `fast` mode
    bool is_unchecked; // written in an @unchecked declaration
    union {
        Bits bits;
        const IrConstant *constant; // equal addresses mean the same constant
        IrVar *var;
        IrFunction *callee;
        uint32_t number;
        uint8_t lanes[MAX_LANES];
        uint8_t order[MAX_RANK];

        struct {
            uint8_t combine; // an Operation
            bool is_compensated;
            uint16_t channel; // of its view, from 1; 0 if the order does not matter
        } accumulation;       // see reduce/reduce.h
    };
    int64_t low, high;
    // Of an access whose views were folded: for each index, the view that its fault names.
    const Span *subjects;
};

typedef enum {
    IR_BLOCK,    // `body`
    IR_DECLARE,  // `var` = `value`, or zeros. A VAR_SHARED or VAR_BUFFER has no value;
                 // a buffer is freed when its block is left.
    IR_ASSIGN,   // `target` = `value`; the target's indexes are evaluated first
    IR_EVALUATE, // `value`, for its effects
    IR_IF,       // `value`, `body`, `otherwise`; an `else if` is an `otherwise` of one IR_IF
    IR_WHILE,    // `value`, `body`
    IR_FOR,      // `var` from `value` toward `end` by `step`, `body`; see IrStmt
    IR_BREAK,
    IR_CONTINUE,
    IR_RETURN, // `value` or NULL

    // Only before lowering.
    IR_ASSERT, // `value`, with `text` or NULL as the reason
    IR_PRINT,  // `print`
    IR_LAUNCH, // `launch`
} IrStmtKind;

typedef struct {
    const char **pieces; // the text before each value, and after the last; a line end follows
    const PrintFormat *formats;
    IrExpr **values;
    uint32_t value_count;
} IrPrint;

// A host function's call of a kernel.
typedef struct {
    // NULL when some compile-time arguments are run-time values: check_specialize gives it then.
    IrFunction *kernel;
    const void *pending;   // the checker's record of such a call
    IrExpr **specializers; // those values, evaluated first
    uint32_t specializer_count;
    IrExpr **arguments; // a value or a device view for each parameter
    uint32_t argument_count;
} IrLaunch;

enum { UNROLL_FULLY = -1 };

// Statements are chained by `next`; NULL is the empty chain. Each chain is a scope.
struct IrStmt {
    IrStmtKind kind;
    int32_t unroll;        // of a loop: 0, a count, or UNROLL_FULLY
    uint32_t most_threads; // of a parallel loop, else 0; see serialize/serialize.h
    // IR_FOR: `value`, `end` and `step` have the index's type, and `step` is its magnitude, which
    // is a fault unless positive. After lowering it is C's loop, and `end` and `step` are constants
    // or variables that do not change; the index cannot overflow.
    bool counts_down;
    // Instead the step's sign gives the direction, and only zero is a fault. Such a step is never a
    // constant, and none is left after lowering.
    bool has_signed_step;
    bool is_rare;       // of an `if`: its test seldom holds
    bool is_whole_tile; // of an `if` in a reduction: its `otherwise` is right for any thread
    bool is_unchecked;  // written in an @unchecked declaration
    uint8_t facts;      // FACT_SAFE: the step is no fault, or the assertion holds.
                        // FACT_EXACT: a step past the last index fits the type.
    Span span;
    IrStmt *next;
    IrVar *var;
    IrExpr *target, *value, *end, *step;
    IrStmt *body, *otherwise;
    union {
        const char *text;
        IrPrint *print;
        IrLaunch *launch;
    };
};

#define EACH_STATEMENT(stmt, chain) for (IrStmt *stmt = (chain); stmt; stmt = stmt->next)

// `start` and `end` have the index's type, and are made as a `shared` array's dimensions are. For a
// thread axis they are constants.
typedef struct {
    IrVar *index;
    IrExpr *start, *end;
} IrAxis;

typedef LIST(IrVar *) IrVarList;
typedef LIST(IrExpr *) IrExprList;
typedef LIST(IrAxis) IrAxisList;
typedef LIST(IrFunction *) IrFunctionList;

typedef enum {
    FUNCTION_PLAIN,
    FUNCTION_HOST,       // a test too
    FUNCTION_MAP_KERNEL, // with no axes, the body runs once
    FUNCTION_GROUP_KERNEL,
} FunctionKind;

typedef enum {
    EFFECT_READS = 1 << 0,    // through a view
    EFFECT_WRITES = 1 << 1,   // through a view
    EFFECT_ATOMIC = 1 << 2,   // or a fence
    EFFECT_IN_GROUP = 1 << 3, // needs a group kernel: a group built-in or a `shared` array
    EFFECT_MEETS_GROUP = 1 << 4,
    EFFECT_MEETS_WARP = 1 << 5,
    EFFECT_PRINTS = 1 << 6,
    EFFECT_ON_HOST = 1 << 7,
    // Those that make the order of evaluation matter.
    EFFECTS_ORDERED = EFFECT_WRITES | EFFECT_ATOMIC | EFFECT_MEETS_GROUP | EFFECT_MEETS_WARP |
                      EFFECT_PRINTS | EFFECT_ON_HOST,
} Effect;

// Two of a kernel's parameters, by position, that may be the very same view.
typedef struct {
    uint32_t first, second;
} IrInPlace;

typedef enum {
    PTX_VALUE,    // a parameter, or an element of it
    PTX_VARIABLE, // what a view of a thread's variable refers to, or an element of that
    PTX_ADDRESS,  // of a view: a u32 in shared memory, a u64 in a buffer
    PTX_RESULT,   // the result, or an element of it
} PtxRole;

typedef struct {
    PtxRole role;
    const Type *type;   // of the register
    uint32_t parameter; // its position, which lowering keeps
    int32_t element;    // -1 for the whole
    bool is_written;
} PtxOperand;

// Inline assembly that is printed in place of a function's body, which says what it does.
typedef struct {
    const char *text;          // with `%0` for the first operand
    LIST(PtxOperand) operands; // those that are written come first
    bool is_ordered;           // it keeps its place among others that are
    bool touches_memory;
    uint32_t toolkit; // 1206 if CUDA's compilers before 12.6 must compile the body instead; or 0
} IrPtx;

// What a function that the compiler made does with whole arrays; see arrays.h.
typedef enum {
    ARRAY_NONE,
    ARRAY_MAP,   // gives each element from those of its operands, from its indexes, or by a gather
    ARRAY_LOAD,  // (view, i64 for each dimension) and, if it is clipped, the pad
    ARRAY_STORE, // (view, i64 for each dimension, array)
    ARRAY_SCATTER, // the same with some arrays of indexes
    ARRAY_ADD,     // either of those two, accumulating
    ARRAY_PERMUTE,
    ARRAY_REDUCE,
    ARRAY_PRODUCT,
} ArrayKind;

typedef enum { START_NONE, START_BEFORE, START_AFTER } ArrayStart;

enum { ALL_AXES = MAX_RANK };

typedef struct {
    uint8_t kind, rank, axis, start, order[MAX_RANK];
    bool is_clipped, allows_tf32;
    IrFunction *combine;
} ArrayOperation;

// Where the gradient of a call comes from.
typedef enum {
    GRADIENT_DERIVED,      // from the callee's body
    GRADIENT_WRITTEN,      // its `@backward`
    GRADIENT_OF_OPERATION, // it is a math function, which `computes` names
    GRADIENT_OF_GRADIENT,  // none, since it is derived, and its tests for zero would mislead
    GRADIENT_NONE,         // `no_gradient`
} GradientSource;

// One instance of a declaration: its compile-time arguments and its views' spaces are settled.
struct IrFunction {
    FunctionKind kind;
    const char *name;     // as declared
    const char *spelling; // with its compile-time arguments: `transpose[f32, 32]`
    Span span;            // of the name
    IrVarList parameters;
    IrVarList sizes;
    IrExprList requirements; // bools, made as a `shared` array's dimensions are
    const Type *result;      // void if none
    IrAxisList axes;         // of a map kernel's indexes, or a group kernel's groups
    IrAxisList threads;
    LIST(IrInPlace) in_place;
    IrVarList shared; // every VAR_SHARED that its own body declares
    IrStmt *body;
    const IrPtx *ptx;   // or NULL
    IrFunction *finish; // see reduction_kernel; or NULL
    bool is_reduction;  // it came from that
    ArrayOperation array;
    GradientSource gradient;
    Operation computes;
    const void *origin; // the checker's record of what it is an instance of; or NULL
    // Of a tile kernel: a faster one, whose further parameters are tensor maps; or NULL.
    IrFunction *with_tensor_maps;
    const char *tile_remark; // on what its schedule did, at `tile_span`; or NULL
    Span tile_span;
    bool is_tiled; // a map kernel of which a group may take each index
    uint32_t variable_count;
    unsigned effects; // Effect flags, its callees' included
    bool is_fast;     // declared in `fast` mode
    // Range analysis: its threads must meet even in a call whose views, shapes or `requires`
    // failed.
    bool runs_after_refusal;
    bool may_fault; // range analysis: a check is left in its body, or in a callee's
    bool is_made;   // by the compiler, so an author's function has the first claim to the name
};

// Constructors. Operands are taken, not copied.
IrVar *ir_new_var(Session *session, IrFunction *owner, VarKind kind, const char *name,
                  const Type *type, Span span);
// With room for `operand_count` operands, which the caller fills in.
IrExpr *ir_new_expr(Session *session, IrExprKind kind, const Type *type, Span span,
                    uint32_t operand_count);
// Trailing operands may be NULL.
IrExpr *ir_node(Session *session, IrExprKind kind, const Type *type, Span span, IrExpr *first,
                IrExpr *second, IrExpr *third);
IrExpr *ir_operation(Session *session, Operation operation, const Type *type, Span span,
                     IrExpr *first, IrExpr *second, IrExpr *third);
IrExpr *ir_scalar(Session *session, const Type *type, Bits bits, Span span);
IrExpr *ir_zero(Session *session, const Type *type, Span span);
IrExpr *ir_variable(Session *session, IrVar *var, Span span);
// The operand itself if it has the type already.
IrExpr *ir_convert(Session *session, const Type *type, IrExpr *operand);
IrStmt *ir_new_stmt(Session *session, IrStmtKind kind, Span span);

// Builds a chain of statements. All zeros is empty.
typedef struct {
    IrStmt *first, *last;
} IrChain;

// Appends `stmt` and whatever is chained to it.
void ir_append(IrChain *chain, IrStmt *stmt);

// Unchains the first statement, and gives it; NULL for the empty chain.
static inline IrStmt *ir_take_first(IrStmt **chain) {
    IrStmt *first = *chain;
    if (first) {
        *chain = first->next;
        first->next = NULL;
    }
    return first;
}

// A deep copy that refers to the same variables and functions.
IrExpr *ir_copy(Session *session, const IrExpr *expr);
// A copy of one node, whose operands the caller fills in.
IrExpr *ir_copy_node(Session *session, const IrExpr *expr);

static inline bool ir_is_operation(const IrExpr *expr, Operation operation) {
    return expr->kind == IR_OPERATION && expr->operation == operation;
}

static inline bool ir_is_integer_division(const IrExpr *expr) {
    return expr->kind == IR_OPERATION && operation_has(expr->operation, TRAIT_DIVIDES) &&
           type_is_integer(type_lane(expr->type));
}

// Whether it selects part of the value or place that is its first operand.
static inline bool ir_is_part(const IrExpr *expr) {
    return expr->kind == IR_FIELD || expr->kind == IR_SWIZZLE || expr->kind == IR_INDEX;
}

// Whether its operands after the first are evaluated only if needed.
static inline bool ir_branches(const IrExpr *expr) {
    return expr->kind == IR_AND || expr->kind == IR_OR || expr->kind == IR_CHOOSE;
}

// Whether its first operand is a place that is not read where it stands.
static inline bool ir_takes_place(const IrExpr *expr) {
    return expr->kind == IR_VIEW_OF || (expr->kind == IR_OPERATION && expr->operand_count &&
                                        operation_has(expr->operation, TRAIT_ATOMIC));
}

// The view that a fault of this index operand names.
static inline Span ir_subject(const IrExpr *access, uint32_t operand) {
    return access->subjects ? access->subjects[operand - 1] : access->operands[0]->span;
}

// What it is a part of, or a part of a part of; else itself.
static inline const IrExpr *ir_whole(const IrExpr *expr) {
    while (ir_is_part(expr))
        expr = expr->operands[0];
    return expr;
}

// NULL for the empty chain.
static inline const IrStmt *ir_last(const IrStmt *chain) {
    while (chain && chain->next)
        chain = chain->next;
    return chain;
}

static inline bool ir_is_loop(const IrStmt *stmt) {
    return stmt->kind == IR_FOR || stmt->kind == IR_WHILE;
}

static inline bool ir_is_jump(const IrStmt *stmt) {
    return stmt->kind >= IR_BREAK && stmt->kind <= IR_RETURN;
}

// The IR_IF that is all of an IR_IF's `otherwise`, or NULL.
static inline IrStmt *ir_else_if(const IrStmt *stmt) {
    IrStmt *otherwise = stmt->otherwise;
    return otherwise && otherwise->kind == IR_IF && !otherwise->next ? otherwise : NULL;
}

// Whether two trees are written alike.
bool ir_same(const IrExpr *a, const IrExpr *b);
bool ir_is_place(const IrExpr *expr);
// Whether, in a dimension or a kernel's range, it fails unless its exact result fits an i64.
bool ir_must_not_overflow(const IrExpr *expr);
// The variable that a place or view is part of; NULL if there is none, or it may be one of two.
IrVar *ir_root(const IrExpr *expr);
uint32_t ir_axis_length(const IrAxis *axis); // of a thread axis
// Whether constants show that it has one index at most.
static inline bool ir_axis_is_single(const IrAxis *axis) {
    return axis->start->kind == IR_CONSTANT && axis->end->kind == IR_CONSTANT &&
           ((int64_t)axis->end->bits <= (int64_t)axis->start->bits ||
            axis->end->bits - axis->start->bits == 1);
}

// Whether it is a view whose address counts for a launch's alignment. One scalar is never moved in
// a vector, and nor are totals.
static inline bool view_minds_alignment(const IrVar *parameter) {
    const Type *type = parameter->type;
    return type->kind == TYPE_VIEW && !parameter->takes_totals &&
           (type->count || !type_is_scalar(type->element));
}

uint32_t ir_group_size(const IrFunction *kernel);

// Calls `visit` on the slot of each expression that a statement itself holds, in the order of
// evaluation. A declared variable's dimensions are among them.
typedef void IrSlotVisitor(IrExpr **slot, void *context);
void ir_visit_slots(IrStmt *stmt, IrSlotVisitor *visit, void *context);

// Walks a chain or a tree in order, parents first. Either visitor may be NULL.
typedef struct {
    void (*stmt)(IrStmt *stmt, void *context);
    void (*expr)(IrExpr *expr, void *context);
    void *context;
} IrWalk;

void ir_walk(IrStmt *chain, const IrWalk *walk);
void ir_walk_expr(IrExpr *expr, const IrWalk *walk);
bool ir_contains(IrExpr *expr, IrExprKind kind);
// How many statements in a chain, at any depth, have a kind from `first` to `last`.
uint32_t ir_count_statements(const IrStmt *chain, IrStmtKind first, IrStmtKind last);
// How many `break`s or `continue`s in a loop's body belong to that loop.
uint32_t ir_leaves_loop(const IrStmt *body, IrStmtKind jump);
uint32_t ir_size(IrStmt *chain);        // in statements and expressions
uint32_t ir_depth(const IrStmt *chain); // of its chains within chains
// The signature's expressions, and then the body.
void ir_walk_function(const IrFunction *function, const IrWalk *walk);

// Sets `is_exposed` of the function's variables.
void ir_mark_exposed(const IrFunction *function);

// `root` and every function that it calls, callees before callers. Launches are not followed.
IrFunctionList ir_reachable(Session *session, IrFunction *root);

// Reports a bug if `function` breaks a rule of this file.
void ir_verify(Session *session, const IrFunction *function, bool is_lowered);

#endif
