// Builds the graph of what depends on what, keeps its spreads up to date, and explains them.
#include "analysis/spread.h"

enum { MAX_CHAIN_NOTES = 8 };

struct SpreadEdge {
    SpreadNode *input, *user;
    SpreadEdge *next_input, *next_user;
};

SpreadNode *spread_node(SpreadGraph *graph, Role role, Span span, const char *name) {
    SpreadNode *node = NEW(graph->session, SpreadNode);
    *node = (SpreadNode){.role = role, .span = span, .name = name};
    return node;
}

SpreadNode *spread_source(SpreadGraph *graph, Spread spread, Role role, Span span,
                          const char *name) {
    SpreadNode *node = spread_node(graph, role, span, name);
    node->spread = spread;
    return node;
}

static void raise_to(SpreadGraph *graph, SpreadNode *node, SpreadNode *input) {
    if (input->spread <= node->spread)
        return;
    node->spread = input->spread;
    node->cause[node->spread] = input;
    PUSH(graph->session, graph->pending, node);
}

// A node rises at most twice, so all the calls together follow each edge at most twice.
void spread_inherit(SpreadGraph *graph, SpreadNode *node, SpreadNode *input) {
    if (!input)
        return;
    raise_to(graph, node, input);
    while (graph->pending.count) {
        SpreadNode *risen = graph->pending.items[--graph->pending.count];
        for (SpreadEdge *edge = risen->users; edge; edge = edge->next_user)
            raise_to(graph, edge->user, risen);
    }
}

void spread_depend(SpreadGraph *graph, SpreadNode *node, SpreadNode *input) {
    if (!input || input == node || (node->inputs && node->inputs->input == input))
        return;
    SpreadEdge *edge = NEW(graph->session, SpreadEdge);
    *edge = (SpreadEdge){input, node, node->inputs, input->users};
    node->inputs = input->users = edge;
    spread_inherit(graph, node, input);
}

static SpreadNode *silent_node(SpreadGraph *graph) {
    return spread_node(graph, ROLE_SILENT, (Span){0}, NULL);
}

SpreadNode *spread_join(SpreadGraph *graph, SpreadNode *a, SpreadNode *b) {
    if (!a || !b || a == b)
        return a ? a : b;
    SpreadNode *node = silent_node(graph);
    spread_depend(graph, node, a);
    spread_depend(graph, node, b);
    return node;
}

SpreadNode *spread_label(SpreadGraph *graph, SpreadNode *value, Role role, Span span,
                         const char *name) {
    if (!value)
        return NULL;
    SpreadNode *node = spread_node(graph, role, span, name);
    spread_depend(graph, node, value);
    return node;
}

SpreadNodeList spread_formals(SpreadGraph *graph, SpreadNode *node) {
    SpreadNodeList formals = {0};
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
        for (SpreadEdge *edge = node->inputs; edge; edge = edge->next_input)
            PUSH(graph->session, graph->pending, edge->input);
    }
    return formals;
}

void spread_set(SpreadGraph *graph, SpreadCell *cell, SpreadNode *value) {
    if (cell->value == value)
        return;
    PUSH(graph->session, graph->history, ((SpreadBinding){cell, cell->value}));
    cell->value = value;
}

void spread_rewind(SpreadGraph *graph, uint32_t mark) {
    uint32_t visit = ++graph->visit;
    for (uint32_t end = graph->history.count; mark < end; mark++) {
        SpreadBinding change = graph->history.items[mark];
        if (change.cell->visit != visit)
            spread_set(graph, change.cell, change.value);
        change.cell->visit = visit;
    }
}

SpreadMeeting spread_meeting(const SpreadGraph *graph) {
    return (SpreadMeeting){.seen = graph->history.count};
}

// `earlier` is the cell's value on every path that has arrived so far.
static SpreadNode *merged_value(SpreadGraph *graph, SpreadMeeting *meeting, SpreadCell *cell,
                                SpreadNode *earlier) {
    SpreadNode *merged = map_get_address(&meeting->by_cell, cell);
    if (merged)
        return merged;
    merged = silent_node(graph);
    if (meeting->arrivals)
        spread_depend(graph, merged, earlier);
    map_put_address(graph->session, &meeting->by_cell, cell, merged);
    PUSH(graph->session, meeting->merged, ((SpreadBinding){cell, merged}));
    return merged;
}

void spread_arrive(SpreadGraph *graph, SpreadMeeting *meeting) {
    for (; meeting->seen < graph->history.count; meeting->seen++) {
        SpreadBinding change = graph->history.items[meeting->seen];
        spread_depend(graph, merged_value(graph, meeting, change.cell, change.value),
                      change.cell->value);
    }
    meeting->arrivals++;
}

void spread_carry(SpreadGraph *graph, SpreadMeeting *meeting, SpreadCell *cell) {
    spread_set(graph, cell, merged_value(graph, meeting, cell, cell->value));
}

void spread_resume(SpreadGraph *graph, const SpreadMeeting *meeting) {
    for (uint32_t i = 0; i < meeting->merged.count; i++)
        spread_set(graph, meeting->merged.items[i].cell, meeting->merged.items[i].value);
}

static const char *note_text(Session *session, const SpreadNode *node, Spread spread) {
    const char *who = spread == SPREAD_WARPS ? "warps" : "threads";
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

typedef LIST(const CallSite *) CallSiteList;

// From the operation out to the kernel: the calls that pass the difference in, then any others.
static CallSiteList calls_on_the_way(Session *session, const SpreadNode *control,
                                     const CallSite *caller) {
    CallSiteList calls = {0};
    for (const SpreadNode *node = control; node; node = node->cause[control->spread]) {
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

static void note_chain(Session *session, Diagnostic *error, const SpreadNode *control, Need need) {
    Spread spread = control->spread;
    uint32_t count = 0;
    for (const SpreadNode *node = control; node; node = node->cause[spread]) {
        bool is_origin = !node->cause[spread];
        if (!is_origin && count >= MAX_CHAIN_NOTES)
            continue;
        const char *text = note_text(session, node, spread);
        if (text) {
            const bool may_mean_warps = need == NEED_WARP && node->role == ROLE_INDEX;
            report_note(session, error, node->span, "%s%s", text,
                        may_mean_warps ? "; to pick whole warps, use `warp_index()`" : "");
            count++;
        }
    }
}

static Diagnostic *report_need(Session *session, Span span, const char *operation, Need need,
                               const CallSite *blamed) {
    const char *team = need == NEED_WARP ? "warp" : "group";
    if (need == NEED_SOURCE)
        return report_error(session, span,
                            "all threads must name the same thread in `%s`, but this one varies",
                            operation);
    if (blamed)
        return report_error(session, span,
                            "only some threads of the %s may reach this call of `%s`, and all must "
                            "meet at its `%s`",
                            team, blamed->callee, operation);
    return report_error(session, span,
                        "only some threads of the %s may reach this `%s`, and all must", team,
                        operation);
}

void spread_report(Session *session, const SpreadNode *control, Span span, const char *operation,
                   Need need, const CallSite *caller) {
    CallSiteList calls = calls_on_the_way(session, control, caller);
    // An operation inside the standard library is the mistake of the call that leads there.
    const CallSite *blamed = NULL;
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
