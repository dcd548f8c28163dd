// The graph behind uniformity analysis: how far each value may differ between threads, and why.
#ifndef AMBI_ANALYSIS_DIVERGENCE_H
#define AMBI_ANALYSIS_DIVERGENCE_H

#include "base/map.h"

typedef enum { DIVERGENCE_NONE, DIVERGENCE_WARPS, DIVERGENCE_THREADS, DIVERGENCE_COUNT } Divergence;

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
} DivergenceRole;

typedef struct CallChain CallChain;
struct CallChain {
    Span span;
    const char *callee;
    const CallChain *outer; // one way to reach the caller; NULL in the kernel
};

typedef struct DivergenceEdge DivergenceEdge;

// A value, or the set of threads that reach a point. NULL is one that never differs.
typedef struct DivergenceNode DivergenceNode;
struct DivergenceNode {
    Divergence divergence;
    DivergenceRole role;
    Span span;
    const char *name;
    const CallChain *call;
    DivergenceNode *cause[DIVERGENCE_COUNT]; // what first raised it that far
    DivergenceEdge *inputs, *users;
    bool is_formal; // stands for what any caller passes
    uint32_t position, visit;
};

typedef LIST(DivergenceNode *) DivergenceNodeList;

// A variable that may change, as the walk finds it at its present point.
typedef struct {
    DivergenceNode *value;
    uint32_t visit;
} DivergenceCell;

typedef struct {
    DivergenceCell *cell;
    DivergenceNode *value;
} DivergenceBinding;

typedef LIST(DivergenceBinding) DivergenceBindingList;

typedef struct {
    Session *session;
    DivergenceBindingList history; // each change of a cell, with the value that it replaced
    DivergenceNodeList pending;
    uint32_t visit;
} DivergenceGraph;

DivergenceNode *divergence_node(DivergenceGraph *graph, DivergenceRole role, Span span,
                                const char *name);
DivergenceNode *divergence_source(DivergenceGraph *graph, Divergence divergence,
                                  DivergenceRole role, Span span, const char *name);
// `node` differs wherever `input` does, now or later.
void divergence_depend(DivergenceGraph *graph, DivergenceNode *node, DivergenceNode *input);
// `node` differs as `input` does now, whatever becomes of `input`.
void divergence_inherit(DivergenceGraph *graph, DivergenceNode *node, DivergenceNode *input);
DivergenceNode *divergence_join(DivergenceGraph *graph, DivergenceNode *a, DivergenceNode *b);
DivergenceNode *divergence_label(DivergenceGraph *graph, DivergenceNode *value, DivergenceRole role,
                                 Span span, const char *name);
// The formal nodes that `node` depends on.
DivergenceNodeList divergence_formals(DivergenceGraph *graph, DivergenceNode *node);

void divergence_set(DivergenceGraph *graph, DivergenceCell *cell, DivergenceNode *value);
// Gives every cell the value that it had when the history was `mark` long.
void divergence_rewind(DivergenceGraph *graph, uint32_t mark);

// A point where paths join. An arrival costs only as much as has changed since the one before.
typedef struct {
    uint32_t seen, arrivals;
    Map by_cell;
    DivergenceBindingList merged;
} DivergenceMeeting;

DivergenceMeeting divergence_meeting(const DivergenceGraph *graph);
void divergence_arrive(DivergenceGraph *graph, DivergenceMeeting *meeting);
// For the head of a loop, which paths yet to be walked will reach: the cell takes their values too.
void divergence_carry(DivergenceGraph *graph, DivergenceMeeting *meeting, DivergenceCell *cell);
// Goes on from the meeting.
void divergence_resume(DivergenceGraph *graph, const DivergenceMeeting *meeting);

// What an operation needs to be the same.
typedef enum {
    NEED_WARP,   // whether the threads of a warp reach it
    NEED_GROUP,  // whether those of the group do
    NEED_SOURCE, // the thread that a broadcast names
} UniformityNeed;

// Reports that `control` differs where an operation needs it not to, with the chain that shows why.
// `caller` is one way to reach the operation's function.
void divergence_report(Session *session, const DivergenceNode *control, Span span,
                       const char *operation, UniformityNeed need, const CallChain *caller);

#endif
