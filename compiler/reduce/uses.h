// Which of a function's view parameters it only accumulates into.
#ifndef AMBI_REDUCE_USES_H
#define AMBI_REDUCE_USES_H

#include "optimize/optimize.h"

// A statement that accumulates, taken apart. Its term is `factors`, multiplied if there are two.
typedef struct {
    IrStmt *stmt; // NULL for a call that does
    IrExpr *place, *factors[2];
    Operation combine;
    bool is_negated;
    bool is_direct; // its place's view is the whole parameter, perhaps flattened
} Accumulation;

typedef struct {
    LIST(Accumulation) sites;
    bool has_other_use;
    Span other_use; // the first
} ViewUses;

// A parameter that a view may be part of.
typedef struct {
    IrVar *view;
    bool is_whole;
} ViewOrigin;

typedef LIST(ViewOrigin) OriginList;

typedef struct {
    ViewUses *views; // by variable id
    Map origins;     // of each `let` of a view
    Map lets;        // the value of every `let`
} FunctionUses;

typedef struct {
    Session *session;
    // Rather than assignments, it finds OP_ACCUMULATE, and atomics whose results are unused.
    bool finds_atomics;
    Map functions;
} UseFinder;

const FunctionUses *uses_of(UseFinder *finder, const IrFunction *function);
// Of a view or a place.
OriginList origins_of(Session *session, const FunctionUses *uses, const IrExpr *expr);
bool accumulation_of(IrStmt *stmt, bool finds_atomics, Accumulation *site);
IrExpr *accumulation_term(Builder *b, const Accumulation *site);

static inline bool is_only_accumulated(const ViewUses *uses) {
    return uses->sites.count && !uses->has_other_use;
}

// disjoint.c. Whether no two indexes meet at an element of a view whose sites are all direct.
bool sites_are_disjoint(const KernelUnit *unit, const FunctionUses *uses, const ViewUses *view);
bool sites_are_alike(const KernelUnit *unit, const ViewUses *view);

// races.c. It looks at the parameters that have uses in `watched`, by position.
void races_report(Session *session, const KernelUnit *unit, const ViewUses *const *watched,
                  bool warns);

#endif
