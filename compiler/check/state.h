// The checker's state, and the values that it computes with.
//
// An expression is checked once, from its leaves up, into a Value. One whose type waits for its
// context stays untyped until check_coerce or check_settle gives it one.
//
// *Poison* stands for what is not known: after an error, or because it depends on a target or a
// compile-time argument that is not given. It makes no further error, and marks the function
// around it as incomplete, so that its IR is never used. Where a pointer is returned, NULL is
// poison.
#ifndef AMBI_CHECK_STATE_H
#define AMBI_CHECK_STATE_H

#include "base/map.h"
#include "check/check.h"
#include "check/exact.h"
#include "ir/arrays.h"
#include "syntax/program.h"

enum { MAX_CALL_DEPTH = 256, MAX_INSTANTIATIONS = 100000, MAX_OPERANDS = 3 };

typedef struct NameBinding NameBinding;
typedef struct Callable Callable;
typedef struct Context Context;
typedef struct Deferred Deferred;
typedef struct Global Global;
typedef struct Value Value;

// The names at the top of a module, or of all the prelude.
typedef struct {
    const Module *module;
    // By declaration, each made on first use: an entry has a checker of its own, whose cost must
    // not grow with the rest of the program.
    Map globals;
    bool is_prelude;
} Namespace;

typedef enum {
    VALUE_POISON,
    VALUE_TYPED,    // `expr`, which may be a view
    VALUE_INTEGER,  // `integer`, an untyped constant
    VALUE_FLOAT,    // `real`, an untyped constant
    VALUE_DEFERRED, // `deferred`, untyped and not yet computed
    VALUE_LIST,     // `items`, an array literal
    VALUE_TYPE,
    VALUE_CALLABLE,
    VALUE_MODULE,
    VALUE_STATEMENT, // `stmt` or NULL: a call that gives nothing
} ValueKind;

struct Value {
    ValueKind kind;
    bool is_inexact; // an untyped integer, made by a division that left a remainder
    Span span;
    union {
        struct {
            IrExpr *expr;
            IrExpr *product; // the multiplication, unfolded, if one is written here and may fuse
        };
        Exact integer;
        double real;
        Deferred *deferred;
        struct {
            Value *items;
            uint32_t item_count;
            // Of `c ? [...] : [...]`, its three operands; `items` is then the first arm's.
            const Value *choice;
        };
        const Type *type;
        const Callable *callable;
        Namespace *module;
        IrStmt *stmt;
    };
};

typedef LIST(Value) ValueList;

typedef enum {
    BUILTIN_NONE,      // a declaration
    BUILTIN_OPERATION, // a row of the table
    BUILTIN_GEOMETRY,  // written in the prelude
    BUILTIN_CHOOSE,    // `? :`, which has no name
    BUILTIN_VEC,
    BUILTIN_BITCAST,
    BUILTIN_NO_GRADIENT,
    BUILTIN_SIZEOF,
    BUILTIN_IS_FLOAT,
    BUILTIN_IS_INT,
    BUILTIN_IS_SIGNED,
    BUILTIN_MIN_VALUE,
    BUILTIN_MAX_VALUE,
    BUILTIN_EPSILON,
    BUILTIN_LANE_TYPE,
    BUILTIN_LANE_COUNT,
    BUILTIN_BITS_TYPE,
    BUILTIN_LEN,
    BUILTIN_FLAT,
    BUILTIN_RESHAPE,
    BUILTIN_TRANSPOSED,
    BUILTIN_PERMUTED,
    BUILTIN_ASSERT,
    BUILTIN_PRINT,
    BUILTIN_IOTA,
    BUILTIN_MAP,
    BUILTIN_SUM,
    BUILTIN_REDUCE,
    BUILTIN_MATMUL,
    BUILTIN_LOAD_PADDED,
    BUILTIN_STORE_CLIPPED,
    BUILTIN_ADD_CLIPPED,
} Builtin;

// Whatever takes numbers, converts them to one type, and passes its context on to them.
typedef struct {
    Builtin builtin; // an operation, geometry, or a choice
    Operation operation;
    const char *name;
    uint32_t operand_count;
    unsigned domain; // Domain flags
} Operator;

struct Deferred {
    Operator op;
    Value operands[MAX_OPERANDS];
    uint32_t lanes; // more than 1 if a condition or a shift's count is a vector
    Shape shape;    // if an operand is a list, or a condition or a count is an array
    bool needs_float, needs_integer;
    bool is_whole_power; // made of integers by `pow`, and perhaps by `+`, `-` and `*`
    bool is_constant;
    // Named constants share their parts, so each remembers its last result.
    const Type *last_type;
    Bits last_bits;
};

typedef enum {
    ARGUMENT_ABSENT,
    ARGUMENT_UNKNOWN,   // poison
    ARGUMENT_TYPE,      // `type`
    ARGUMENT_WEAK_TYPE, // `type`, guessed from a literal, so a default has the first claim
    ARGUMENT_CALLABLE,  // `callable`
    ARGUMENT_INTEGER,   // `bits`, and `type` once it is complete
    ARGUMENT_BOOL,      // `bits`
    ARGUMENT_TUNED,     // `bits`, an integer or a `bool` as its parameter turns out to be
    ARGUMENT_RUN_TIME,  // `expr`, in a launch
} ArgumentKind;

// A compile-time argument. It has no padding, and what it points at is unique, so that its bytes
// can be a key.
typedef struct {
    ArgumentKind kind;
    uint32_t is_negative;
    union {
        const Type *type;
        const Callable *callable;
        IrExpr *expr;
    };
    Bits bits;
} Argument;

// A function, kernel, built-in or generic struct, with the compile-time arguments given so far.
struct Callable {
    const char *spelling;
    Builtin builtin;
    Operator op; // of an operation or geometry
    Global *global;
    const Argument *arguments; // NULL, or one for each parameter
};

// Of a constant, struct or function. What was left unfinished or incomplete by an earlier request
// is checked again, so that each request reports its own errors.
typedef struct {
    uint32_t request; // 0 until it is started
    bool is_finished, is_incomplete;
    bool uses_target;
} Progress;

struct Global {
    const AstDecl *decl;
    Namespace *home;
    bool is_used;
    Callable callable;
    Progress progress; // of a constant, as is `value`
    Value value;
    Map fields; // of a struct, from name to AstParameter; made when first needed
};

typedef struct {
    Progress progress;
    const Type *type;
    Global *global;
    const Argument *arguments;
    Map fields; // from name to Field
    bool is_padded;
} Record;

// What a function needs of whoever calls it, with a place that shows why.
typedef struct {
    Span group;
    bool group_size;
    uint32_t call_depth;
} Needs;

typedef struct {
    Progress progress;
    // While it is incomplete, its result, parameters and expressions may be NULL.
    IrFunction function;
    Needs needs;
    uint32_t group_size;
    bool is_provisional;  // it is incomplete, and would be an error if its caller were no guess
    const void *identity; // common to instances with equal compile-time arguments
} Instance;

// What picks an instance.
typedef struct {
    Global *global;
    const Argument *arguments;
    const uint8_t *spaces; // a Space for each parameter; NULL if all are SPACE_DEVICE
    bool on_host;
    // It is checked for its own sake, so its views may be in other spaces, or it may never be
    // called.
    bool guesses_caller;
    bool is_as_written;  // a kernel to differentiate, so neither reduced nor tiled
    uint32_t group_size; // 0 if unknown
    Span site;
} InstanceKey;

typedef struct {
    bool is_unrolled;
    bool has_break;
} EnclosingLoop;

// The declaration being checked. They stack up, as one asks for another.
struct Context {
    Context *outer;
    Namespace *home;
    Instance *instance; // NULL outside functions
    const char *title;  // of an instantiation, for the notes of an error
    Span site;
    Span statement; // the one in hand, if any
    uint32_t depth;
    uint32_t scope_start; // of the innermost block, in the checker's `bindings`
    MathMode math;
    bool is_unchecked;
    bool on_host;
    bool in_constant;  // or anything else that the host computes ahead of a launch
    bool in_dimension; // integers are widened to i64 before arithmetic
    bool has_geometry; // a kernel's ranges have been checked
    bool expects_fault;
    bool guesses_caller;
    bool is_incomplete;
    bool uses_target;
    uint32_t unrolled_count;
    EnclosingLoop *loop;
    LIST(NameBinding) unused;
};

typedef struct {
    uint32_t binding; // one more than the index of the innermost with this name, or 0
} NameSlot;

struct NameBinding {
    AstName name;
    const char *role; // what to call it if it is never used; NULL if that is fine
    IrVar *var;       // or else `value`
    Value value;
    bool is_used;
    bool clashes;    // with another in its block, so a use may mean either
    bool is_guessed; // its type is only the default of a literal
    const Context *owner;
    NameSlot *slot;
    uint32_t shadowed;
};

// Is told the value of each name that is bound, and of each name, call, index and member that is
// checked. It is how an editor learns of types.
typedef struct {
    void (*see)(Checker *checker, void *context, Span span, const Value *value);
    void *context;
} Observer;

typedef struct {
    uint64_t shared_steps, own_steps; // allowed to any program, and to this one for its length
    uint64_t steps;                   // spent
    size_t bytes_counted;             // of the session's
    uint32_t instantiations;          // in this request
} Budget;

typedef struct {
    const IrExpr *view;
    int64_t lengths[MAX_RANK]; // those that are constants
} NamedView;

struct Checker {
    Session *session;
    Observer observer; // or all zeros
    const Program *program;
    bool has_target;
    Target target;
    Options options;
    uint32_t request;
    Budget budget;
    Context *context;
    Namespace *modules; // by index
    Namespace prelude;
    Module prelude_so_far;
    Map builtins, name_slots;
    LIST(const char *) builtin_names;
    LIST(NameBinding) bindings;
    // Each makes something unique, by its key.
    Map arrays, records, callables, instances, identities, shared_keys, lane_functions;
    Map records_by_type, prelude_files, derived_rules;
    Map copies;      // the places that stand for a call's result, as that of `x` does in `f32(x)`
    Map named_views; // from the IrVar of a `let` to its NamedView
};

static inline Value poison(Span span) {
    return (Value){.kind = VALUE_POISON, .span = span};
}

static inline Value typed(IrExpr *expr, Span span) {
    return (Value){.kind = expr ? VALUE_TYPED : VALUE_POISON, .span = span, .expr = expr};
}

static inline Value type_value(const Type *type, Span span) {
    return (Value){.kind = type ? VALUE_TYPE : VALUE_POISON, .span = span, .type = type};
}

static inline Value untyped_integer(Exact integer, Span span) {
    return (Value){.kind = VALUE_INTEGER, .span = span, .integer = integer};
}

static inline Value untyped_count(uint64_t count, Span span) {
    return untyped_integer(exact_from_halves(0, count), span);
}

static inline Value untyped_float(double real, Span span) {
    return (Value){.kind = VALUE_FLOAT, .span = span, .real = real};
}

static inline Value statement_value(IrStmt *stmt, Span span) {
    return (Value){.kind = VALUE_STATEMENT, .span = span, .stmt = stmt};
}

static inline Value truth_value(Checker *checker, bool truth, Span span) {
    return typed(ir_scalar(checker->session, type_scalar(TYPE_BOOL), truth, span), span);
}

static inline bool is_untyped(Value value) {
    return value.kind >= VALUE_INTEGER && value.kind <= VALUE_DEFERRED;
}

static inline bool is_view(Value value) {
    return value.kind == VALUE_TYPED && value.expr->type->kind == TYPE_VIEW;
}

static inline bool is_constant(const IrExpr *expr) {
    return expr && expr->kind == IR_CONSTANT;
}

static inline uint32_t lanes_in(const Type *type) {
    return type->kind == TYPE_VECTOR ? type->count : 1;
}

static inline const Type *with_lanes(const Type *lane, uint32_t lanes) {
    return lanes > 1 ? type_vector(lane, lanes) : lane;
}

static inline const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

static inline const char *name_of(Checker *checker, const Type *type) {
    return type_name(checker->session, type);
}

static inline const char *text_of(Checker *checker, Span span) {
    return span_text(checker->session, span);
}

static inline IrFunction *current_function(Checker *checker) {
    return &checker->context->instance->function;
}

static inline bool is_inside(Checker *checker, FunctionKind kind) {
    return checker->context->instance && current_function(checker)->kind == kind;
}

#endif
