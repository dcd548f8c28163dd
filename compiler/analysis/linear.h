// Linear forms over unknown integers, and a small prover for inequalities between them.
//
// Everything here is exact mathematics: nothing wraps. What is known grows as a walk enters a scope
// and is taken back when it leaves.
#ifndef AMBI_ANALYSIS_LINEAR_H
#define AMBI_ANALYSIS_LINEAR_H

#include "base/map.h"
#include "ir/ir.h"

// Holds any 64-bit value times any factor. The arena aligns only to 8.
__extension__ typedef __int128 Wide __attribute__((aligned(8)));

typedef struct {
    Wide low, high;
} Interval;

typedef struct Atom Atom;
typedef struct Bound Bound;

typedef struct {
    Atom *atom;
    int64_t factor;
} Term;

enum { MAX_TERMS = 6 };
#define MAX_FACTOR ((int64_t)1 << 31)

// The constant plus the terms, which are ordered from the newest atom to the oldest.
typedef struct {
    Wide constant;
    uint32_t count;
    Term terms[MAX_TERMS];
} Form;

// An integer that never changes and is not known exactly.
struct Atom {
    uint32_t id;
    Interval range;
    const Bound *bounds; // the inequalities that mention it, newest first
    IrVar *var;          // a variable that has this value wherever it is in scope, or NULL
    // If `left` is set, it is this operation on the two; OP_SELECT stands for either of them.
    Operation operation;
    const Form *left, *right;
};

// `form` is at least 0.
struct Bound {
    const Form *form;
    const Bound *next;
};

typedef struct {
    void *address;
    uint32_t size;
    unsigned char bytes[sizeof(Interval)];
} Undo;

typedef struct {
    Session *session;
    LIST(Undo) trail;
    Map named_atoms;
    uint32_t atom_count;
} Solver;

static inline Wide wide_min(Wide a, Wide b) {
    return a < b ? a : b;
}

static inline Wide wide_max(Wide a, Wide b) {
    return a > b ? a : b;
}

static inline Wide wide_floor_div(Wide a, Wide positive) {
    return a / positive - (a % positive < 0);
}

static inline Interval interval_join(Interval a, Interval b) {
    return (Interval){wide_min(a.low, b.low), wide_max(a.high, b.high)};
}

// Two that do not meet describe code that never runs, where anything may be claimed.
static inline Interval interval_meet(Interval a, Interval b) {
    const Interval both = {wide_max(a.low, b.low), wide_min(a.high, b.high)};
    return both.low <= both.high ? both : a;
}

static inline bool interval_within(Interval inner, Interval outer) {
    return inner.low >= outer.low && inner.high <= outer.high;
}

Interval interval_of_type(const Type *type); // an integer or bool

Form form_constant(Wide constant);
Form form_atom(Atom *atom);
// a + factor * b. False if the result would not fit a Form.
bool form_add(const Form *a, Wide factor, const Form *b, Form *sum);
bool form_equal(const Form *a, const Form *b);
bool form_is_parallel(const Form *a, const Form *b); // they differ at most in their constants

static inline bool form_is_atom(const Form *form) {
    return form->count == 1 && form->terms[0].factor == 1 && form->constant == 0;
}

static inline bool form_is_variable(const Form *form, const IrVar *var) {
    return form_is_atom(form) && form->terms[0].atom->var == var;
}

Interval form_interval(const Form *form);
// The largest power of two, up to `most`, that always divides it.
uint32_t form_alignment(const Form *form, uint32_t most);

Atom *solver_atom(Solver *solver, Interval range);

// The atom that stands for `tag` of two forms in this scope, so that a repeated expression is known
// to be equal. The caller fills an empty cell through solver_save.
Atom **solver_cell(Solver *solver, uintptr_t tag, const Form *left, const Form *right);

// Call before changing up to an Interval's worth of memory, for solver_restore to change it back.
void solver_save(Solver *solver, void *address, uint32_t size);
void solver_restore(Solver *solver, uint32_t trail_length);

// Of `a + gap <= b`. A false answer only means that no proof was found.
void solver_assume(Solver *solver, const Form *a, Wide gap, const Form *b);
bool solver_proves(const Form *a, Wide gap, const Form *b);

#endif
