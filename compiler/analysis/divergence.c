// Builds the graph of what depends on what, keeps its divergence current, and explains it.
#include "analysis/divergence.h"

enum { MAX_CHAIN_NOTES = 8 };

struct DivergenceEdge {
    DivergenceNode *input, *user;
    DivergenceEdge *next_input, *next_user;
};

DivergenceNode *divergence_node(DivergenceGraph *graph, DivergenceRole role, Span span,
                                const char *name) {
    DivergenceNode *node = NEW(graph->session, DivergenceNode);
    *node = (DivergenceNode){.role = role, .span = span, .name = name};
    return node;
}

DivergenceNode *divergence_source(DivergenceGraph *graph, Divergence divergence,
                                  DivergenceRole role, Span span, const char *name) {
    DivergenceNode *node = divergence_node(graph, role, span, name);
    node->divergence = divergence;
    return node;
}

static void raise_to(DivergenceGraph *graph, DivergenceNode *node, DivergenceNode *input) {
    if (input->divergence <= node->divergence)
        return;
    node->divergence = input->divergence;
    node->cause[node->divergence] = input;
    PUSH(graph->session, graph->pending, node);
}

// A node rises at most twice, so all the calls together follow each edge at most twice.
void divergence_inherit(DivergenceGraph *graph, DivergenceNode *node, DivergenceNode *input) {
    if (!input)
        return;
    raise_to(graph, node, input);
    while (graph->pending.count) {
        DivergenceNode *risen = graph->pending.items[--graph->pending.count];
        for (DivergenceEdge *edge = risen->users; edge; edge = edge->next_user)
            raise_to(graph, edge->user, risen);
    }
}

void divergence_depend(DivergenceGraph *graph, DivergenceNode *node, DivergenceNode *input) {
    if (!input || input == node || (node->inputs && node->inputs->input == input))
        return;
    DivergenceEdge *edge = NEW(graph->session, DivergenceEdge);
    *edge = (DivergenceEdge){input, node, node->inputs, input->users};
    node->inputs = input->users = edge;
    divergence_inherit(graph, node, input);
}

static DivergenceNode *silent_node(DivergenceGraph *graph) {
    return divergence_node(graph, ROLE_SILENT, (Span){0}, NULL);
}

DivergenceNode *divergence_join(DivergenceGraph *graph, DivergenceNode *a, DivergenceNode *b) {
    if (!a || !b || a == b)
        return a ? a : b;
    DivergenceNode *node = silent_node(graph);
    divergence_depend(graph, node, a);
    divergence_depend(graph, node, b);
    return node;
}

DivergenceNode *divergence_label(DivergenceGraph *graph, DivergenceNode *value, DivergenceRole role,
                                 Span span, const char *name) {
    if (!value)
        return NULL;
    DivergenceNode *node = divergence_node(graph, role, span, name);
    divergence_depend(graph, node, value);
    return node;
}

DivergenceNodeList divergence_formals(DivergenceGraph *graph, DivergenceNode *node) {
    DivergenceNodeList formals = {0};
    uint32_t visit = ++graph->visit;
    if (node)
        PUSH(graph->session, graph->pending, node);
    while (graph->pending.count) {
        node = graph->pending.items[--graph->pending.count];
        if (node->visit == visit)
            continue;
        node->visit = visit;
        if (node->is_formal)
            PUSH(graph->session, formals, node);
        for (DivergenceEdge *edge = node->inputs; edge; edge = edge->next_input)
            PUSH(graph->session, graph->pending, edge->input);
    }
    return formals;
}

void divergence_set(DivergenceGraph *graph, DivergenceCell *cell, DivergenceNode *value) {
    if (cell->value == value)
        return;
    PUSH(graph->session, graph->history, ((DivergenceBinding){cell, cell->value}));
    cell->value = value;
}

void divergence_rewind(DivergenceGraph *graph, uint32_t mark) {
    uint32_t visit = ++graph->visit;
    for (uint32_t end = graph->history.count; mark < end; mark++) {
        DivergenceBinding change = graph->history.items[mark];
        if (change.cell->visit != visit)
            divergence_set(graph, change.cell, change.value);
        change.cell->visit = visit;
    }
}

DivergenceMeeting divergence_meeting(const DivergenceGraph *graph) {
    return (DivergenceMeeting){.seen = graph->history.count};
}

// `earlier` is the cell's value on every path that has arrived so far.
static DivergenceNode *merged_value(DivergenceGraph *graph, DivergenceMeeting *meeting,
                                    DivergenceCell *cell, DivergenceNode *earlier) {
    DivergenceNode *merged = map_get_address(&meeting->by_cell, cell);
    if (merged)
        return merged;
    merged = silent_node(graph);
    if (meeting->arrivals)
        divergence_depend(graph, merged, earlier);
    map_put_address(graph->session, &meeting->by_cell, cell, merged);
    PUSH(graph->session, meeting->merged, ((DivergenceBinding){cell, merged}));
    return merged;
}

void divergence_arrive(DivergenceGraph *graph, DivergenceMeeting *meeting) {
    for (; meeting->seen < graph->history.count; meeting->seen++) {
        DivergenceBinding change = graph->history.items[meeting->seen];
        divergence_depend(graph, merged_value(graph, meeting, change.cell, change.value),
                          change.cell->value);
    }
    meeting->arrivals++;
}

void divergence_carry(DivergenceGraph *graph, DivergenceMeeting *meeting, DivergenceCell *cell) {
    divergence_set(graph, cell, merged_value(graph, meeting, cell, cell->value));
}

void divergence_resume(DivergenceGraph *graph, const DivergenceMeeting *meeting) {
    for (uint32_t i = 0; i < meeting->merged.count; i++)
        divergence_set(graph, meeting->merged.items[i].cell, meeting->merged.items[i].value);
}

static const char *note_text(Session *session, const DivergenceNode *node, Divergence divergence) {
    const char *who = divergence == DIVERGENCE_WARPS ? "warps" : "threads";
    const char *name = node->name;
    switch (node->role) {
    case ROLE_CONDITION: return session_format(session, "this condition varies between %s", who);
    case ROLE_BOUNDS: return session_format(session, "this loop's range varies between %s", who);
    case ROLE_JUMP: return session_format(session, "only some %s take this `%s`", who, name);
    case ROLE_VARIABLE: return session_format(session, "`%s` gets a varying value here", name);
    case ROLE_RESULT: return session_format(session, "what `%s` gives varies", name);
    case ROLE_INDEX: return session_format(session, "`%s` is a thread's own index", name);
    case ROLE_BUILT_IN: return session_format(session, "`%s` varies between %s", name, who);
    case ROLE_MEMORY:
        return session_format(session,
                              "`%s` may be written, so what is read from it counts as varying; "
                              "`uniform(...)` vouches that a value is the same across the group",
                              name);
    default: return NULL;
    }
}

typedef LIST(const CallChain *) CallSiteList;

// From the operation out to the kernel: the calls that pass the difference in, then any others.
static CallSiteList calls_on_the_way(Session *session, const DivergenceNode *control,
                                     const CallChain *caller) {
    CallSiteList calls = {0};
    for (const DivergenceNode *node = control; node; node = node->cause[control->divergence]) {
        if (node->role == ROLE_ARGUMENT) {
            PUSH(session, calls, node->call);
            caller = node->call->outer;
        }
    }
    for (; caller; caller = caller->outer)
        PUSH(session, calls, caller);
    return calls;
}

static bool is_in_library(Span span) {
    return span.source && span.source->is_library;
}

static void note_chain(Session *session, Diagnostic *error, const DivergenceNode *control,
                       UniformityNeed need) {
    Divergence divergence = control->divergence;
    uint32_t count = 0;
    for (const DivergenceNode *node = control; node; node = node->cause[divergence]) {
        bool is_origin = !node->cause[divergence];
        if (!is_origin && count >= MAX_CHAIN_NOTES)
            continue;
        const char *text = note_text(session, node, divergence);
        if (text) {
            const bool may_mean_warps = need == NEED_WARP && node->role == ROLE_INDEX;
            report_note(session, error, node->span, "%s%s", text,
                        may_mean_warps ? "; to pick whole warps, use `warp_index()`" : "");
            count++;
        }
    }
}

static Diagnostic *report_need(Session *session, Span span, const char *operation,
                               UniformityNeed need, const CallChain *blamed) {
    const char *scope = need == NEED_WARP ? "warp" : "group";
    if (need == NEED_SOURCE)
        return report_error(session, span,
                            "all threads must name the same thread in `%s`, but this one varies",
                            operation);
    if (blamed)
        return report_error(session, span,
                            "only some threads of the %s may reach this call of `%s`, and all must "
                            "meet at its `%s`",
                            scope, blamed->callee, operation);
    return report_error(session, span,
                        "only some threads of the %s may reach this `%s`, and all must", scope,
                        operation);
}

void divergence_report(Session *session, const DivergenceNode *control, Span span,
                       const char *operation, UniformityNeed need, const CallChain *caller) {
    CallSiteList calls = calls_on_the_way(session, control, caller);
    // An operation inside the standard library is the mistake of the call that leads there.
    const CallChain *blamed = NULL;
    uint32_t next = 0;
    for (; is_in_library(span) && next < calls.count; next++) {
        blamed = calls.items[next];
        span = blamed->span;
    }
    Diagnostic *error = report_need(session, span, operation, need, blamed);
    note_chain(session, error, control, need);
    for (; next < calls.count; next++)
        report_note(session, error, calls.items[next]->span, "`%s` is called here",
                    calls.items[next]->callee);
}
