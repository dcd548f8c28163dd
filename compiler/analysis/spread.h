// The graph behind uniformity analysis: how far each value may differ between threads, and why.
#ifndef AMBI_ANALYSIS_SPREAD_H
#define AMBI_ANALYSIS_SPREAD_H

#include "base/map.h"

typedef enum { SPREAD_NONE, SPREAD_WARPS, SPREAD_THREADS, SPREAD_COUNT } Spread;

// What a node has to say when it lies between an operation and the value that varies.
typedef enum {
    ROLE_SILENT,
    ROLE_CONDITION,
    ROLE_BOUNDS,
    ROLE_JUMP,     // `name` is its keyword
    ROLE_VARIABLE, // `name` is given a value
    ROLE_RESULT,   // of a call of `name`
    ROLE_ARGUMENT, // passes from `call` into the callee
    ROLE_INDEX,    // this and the rest are where a difference starts
    ROLE_BUILT_IN,
    ROLE_MEMORY,
} Role;

typedef struct CallSite CallSite;
struct CallSite {
    Span span;
    const char *callee;
    const CallSite *outer; // one way to reach the caller; NULL in the kernel
};

typedef struct SpreadEdge SpreadEdge;

// A value, or the set of threads that reach a point. NULL is one that never differs.
typedef struct SpreadNode SpreadNode;
struct SpreadNode {
    Spread spread;
    Role role;
    Span span;
    const char *name;
    const CallSite *call;
    SpreadNode *cause[SPREAD_COUNT]; // what first raised it that far
    SpreadEdge *inputs, *users;
    bool is_formal; // stands for what any caller passes
    uint32_t position, visit;
};

typedef LIST(SpreadNode *) SpreadNodeList;

// A variable that may change, as the walk finds it at its present point.
typedef struct {
    SpreadNode *value;
    uint32_t visit;
} SpreadCell;

typedef struct {
    SpreadCell *cell;
    SpreadNode *value;
} SpreadBinding;

typedef LIST(SpreadBinding) SpreadBindingList;

typedef struct {
    Session *session;
    SpreadBindingList history; // each change of a cell, with the value that it replaced
    SpreadNodeList pending;
    uint32_t visit;
} SpreadGraph;

SpreadNode *spread_node(SpreadGraph *graph, Role role, Span span, const char *name);
SpreadNode *spread_source(SpreadGraph *graph, Spread spread, Role role, Span span,
                          const char *name);
// `node` differs wherever `input` does, now or later.
void spread_depend(SpreadGraph *graph, SpreadNode *node, SpreadNode *input);
// `node` differs as `input` does now, whatever becomes of `input`.
void spread_inherit(SpreadGraph *graph, SpreadNode *node, SpreadNode *input);
SpreadNode *spread_join(SpreadGraph *graph, SpreadNode *a, SpreadNode *b);
SpreadNode *spread_label(SpreadGraph *graph, SpreadNode *value, Role role, Span span,
                         const char *name);
// The formal nodes that `node` depends on.
SpreadNodeList spread_formals(SpreadGraph *graph, SpreadNode *node);

void spread_set(SpreadGraph *graph, SpreadCell *cell, SpreadNode *value);
// Gives every cell the value that it had when the history was `mark` long.
void spread_rewind(SpreadGraph *graph, uint32_t mark);

// A point where paths join. An arrival costs only as much as has changed since the one before.
typedef struct {
    uint32_t seen, arrivals;
    Map by_cell;
    SpreadBindingList merged;
} SpreadMeeting;

SpreadMeeting spread_meeting(const SpreadGraph *graph);
void spread_arrive(SpreadGraph *graph, SpreadMeeting *meeting);
// For the head of a loop, which paths yet to be walked will reach: the cell takes their values too.
void spread_carry(SpreadGraph *graph, SpreadMeeting *meeting, SpreadCell *cell);
// Goes on from the meeting.
void spread_resume(SpreadGraph *graph, const SpreadMeeting *meeting);

// What an operation needs to be the same.
typedef enum {
    NEED_WARP,   // whether the threads of a warp reach it
    NEED_GROUP,  // whether those of the group do
    NEED_SOURCE, // the thread that a broadcast names
} Need;

// Reports that `control` differs where an operation needs it not to, with the chain that shows why.
// `caller` is one way to reach the operation's function.
void spread_report(Session *session, const SpreadNode *control, Span span, const char *operation,
                   Need need, const CallSite *caller);

#endif
