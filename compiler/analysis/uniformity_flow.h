// What uniformity analysis knows as it walks a function. Private to its two files.
#ifndef AMBI_ANALYSIS_UNIFORMITY_FLOW_H
#define AMBI_ANALYSIS_UNIFORMITY_FLOW_H

#include "analysis/divergence.h"
#include "ir/ir.h"

typedef DivergenceNode Node;
typedef LIST(DivergenceCell *) CellList;

// A value, place or view.
typedef struct {
    Node *fixed;    // all that decides what is read from it, but for its cells
    Node **dims;    // of a view; NULL if none of them varies
    CellList cells; // the thread's own variables that it may be part of
    bool is_whole;  // it is all of its one cell
} Reference;

typedef struct {
    Node *value;
    DivergenceNodeList formals;
} Output;

// A function's formals are its control, then these for each parameter, then its sizes.
enum { FORMAL_FIXED, FORMAL_CONTENTS, FORMALS_PER_PARAMETER };

typedef struct {
    Node **formals;
    Output result;
    Output *written; // for each parameter that lets it write a caller's variable
} UniformitySummary;

typedef struct {
    const IrExpr *operation;
    UniformityNeed need;
    Node *control; // or the value that NEED_SOURCE is about
    const CallChain *caller;
} Demand;

typedef struct {
    Node *formal, *actual;
} Passing;

typedef struct {
    DivergenceGraph graph;
    Map summaries[2]; // by function; the second for calls whose views share a variable
    LIST(Demand) demands;
    LIST(Passing) passings;
} UniformityAnalysis;

typedef struct {
    DivergenceMeeting head, exit;
    Node *control; // of a trip
    Node *returns;
} FlowLoop;

// The walk of one function.
typedef struct {
    UniformityAnalysis *analysis;
    DivergenceGraph *graph;
    const CallChain *caller;
    Reference *variables;
    Node *control; // which threads are here
    Node *target;  // what IR_TARGET reads
    Node *result;
    FlowLoop *loop;
    DivergenceMeeting exit;
    uint32_t jumps;    // so far, but for those that stayed inside a finished loop
    uint32_t optional; // depth of expressions that may not be evaluated, and so erase nothing
    bool is_dead;
} Flow;

static inline Node *join(Flow *flow, Node *a, Node *b) {
    return divergence_join(flow->graph, a, b);
}

static inline Node **new_dims(Flow *flow) {
    return NEW_ARRAY(flow->graph->session, Node *, MAX_RANK);
}

static inline bool is_private_view(const IrVar *var) {
    return var->type->kind == TYPE_VIEW && var->type->space == SPACE_PRIVATE;
}

static inline bool writes_variable(const IrVar *parameter) {
    return is_private_view(parameter) && parameter->mode != MODE_IN;
}

static inline uint32_t parameter_formal(uint32_t parameter, uint32_t which) {
    return 1 + parameter * FORMALS_PER_PARAMETER + which;
}

static inline uint32_t size_formal(const IrFunction *function, uint32_t size) {
    return parameter_formal(function->parameters.count, 0) + size;
}

Node *uniformity_value(Flow *flow, const IrExpr *expr);
Reference uniformity_reference(Flow *flow, const IrExpr *expr);
Node *uniformity_read(Flow *flow, const Reference *reference);
void uniformity_write(Flow *flow, const Reference *reference, Node *value, const IrExpr *place);
// Narrows the control to the threads for which a condition holds, or fails.
Node *uniformity_branch(Flow *flow, const IrExpr *condition);
// Walks a function the first time that it is asked for.
const UniformitySummary *uniformity_summary(UniformityAnalysis *analysis, IrFunction *function,
                                            bool is_aliased, const CallChain *caller);

#endif
