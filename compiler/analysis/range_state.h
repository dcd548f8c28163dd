// What the parts of range analysis share.
#ifndef AMBI_ANALYSIS_RANGE_STATE_H
#define AMBI_ANALYSIS_RANGE_STATE_H

#include "analysis/ranges.h"

// An integer or bool. It equals `form`, and lies in `range`, which may be tighter than the form's.
typedef struct {
    Interval range;
    Form form;
} Known;

typedef struct {
    const Type *type;
    Known *dims;
    uint32_t alignment;        // in bytes, of its first element
    uint32_t row_alignment;    // in bytes, of the length of its last dimension
    uint32_t first_packed;     // as its Layout has it, or less exactly
    uint32_t stride_alignment; // in bytes, of the strides before that dimension
    bool may_be_invalid;       // it was made by an index that may have failed its check
    bool is_frozen;            // nothing writes it during the launch
} KnownView;

typedef struct {
    const Known *value;
    const KnownView *view;
    IrExpr *condition; // what a `let` of a bool stands for, if that cannot change
    bool is_ignored;   // its value is not followed, usually since a view may write it
} Slot;

// What all of a function's calls have in common.
typedef struct {
    Slot *slots;       // by variable id
    Interval *ranges;  // likewise, of parameters and sizes
    uint8_t *low_bits; // likewise: each is a multiple of the lowest bit set
    KnownView *views;  // by position of parameter: the alignments alone
    bool is_called;
    bool may_be_refused; // for its signature, or for an invalid view
} Summary;

typedef struct LoopState LoopState;

enum { MAX_LIMITS = 8 };

typedef struct {
    Session *session;
    Solver solver;
    const Premises *premises;
    IrFunction *kernel, *function;
    Map summaries;
    Slot *slots;
    // The function's sizes: where two paths join, a value that is below one on both stays so.
    Form limits[MAX_LIMITS];
    uint32_t limit_count;
    const IrExpr *target; // of the assignment being read
    IrVar *assigned;      // the latest; the trail holds those before it
    LoopState *loop;
    uint32_t hopeful_loops;   // around here, each of which may be read several times
    uint32_t condition_depth; // likewise for conditions
    uint32_t doubts;          // how many things that may fault, and invalid views, have been met
    bool is_silent;           // reading an expression away from where it stands, so marking nothing
    bool is_exact;            // reading a kernel's dimension, which its launch has worked out
    bool in_shape;            // reading a callee's dimension, where an overflow is a fault
    bool in_signature;
} Analysis;

static inline bool is_followed(const Type *type) {
    return type_is_integer(type) || type->kind == TYPE_BOOL;
}

static inline bool known_is_constant(const Known *known) {
    return known->range.low == known->range.high;
}

static inline bool interval_is_small(Interval range) {
    return range.low >= INT32_MIN && range.high <= INT32_MAX;
}

// range_integers.c
Known known_constant(Wide value);
Known known_within(Analysis *analysis, Interval range);
// The same value, with what has been learnt since.
Known known_now(const Known *known);
bool known_at_most(const Known *a, Wide gap, const Known *b); // a + gap <= b
bool known_at_least(const Known *a, Wide least);
bool known_equal(const Known *a, const Known *b);
Known known_sum(Analysis *analysis, const Known *a, int sign, const Known *b);
Known known_product(Analysis *analysis, const Known *a, const Known *b);
// The exact value `exact` as a `type`. Sets FACT_EXACT in `facts` if it is kept.
Known known_wrapped(Analysis *analysis, const Known *exact, const Type *type, unsigned *facts);
Known known_operation(Analysis *analysis, const IrExpr *expr, Known *operands, unsigned *facts,
                      Shortcut *shortcut);

// One side of a join.
typedef struct {
    Interval range;
    unsigned below; // a bit for each of the limits
} Outline;

Outline outline_of(const Analysis *analysis, const Known *known);
Known known_either(Analysis *analysis, Outline a, Outline b);

// range_expressions.c. The result means nothing unless the type is followed.
Known range_of(Analysis *analysis, IrExpr *expr);
// Also learns that the condition is `truth`, until the trail is restored.
Known range_assuming(Analysis *analysis, IrExpr *condition, bool truth);
void range_mark(const Analysis *analysis, IrExpr *expr, unsigned facts);

// range_views.c
KnownView range_of_view(Analysis *analysis, IrExpr *expr);
// In bytes, of every step along the dimensions before `end`.
uint32_t range_stride_alignment(const KnownView *view, uint32_t end);
KnownView range_new_view(Analysis *analysis, const Type *type);
Known range_of_element(Analysis *analysis, IrExpr *element);
Known range_of_index(Analysis *analysis, IrExpr *access, uint32_t operand, const Known *length);
unsigned range_of_block_access(Analysis *analysis, IrExpr *access);

// range_calls.c
Summary *range_summary(Analysis *analysis, IrFunction *function);
unsigned range_of_call(Analysis *analysis, IrExpr *call);
void range_enter(Analysis *analysis, IrFunction *function);

// ranges.c
void range_bind(Analysis *analysis, IrVar *var, const Known *value);
void range_bind_view(Analysis *analysis, const IrVar *var, const KnownView *view);
// Binds a variable to a value of its own, which is known only to lie in `range`.
Known range_bind_unknown(Analysis *analysis, IrVar *var, Interval range);
void range_bind_counter(Analysis *analysis, IrVar *index, const Known *start, const Known *end);

#endif
