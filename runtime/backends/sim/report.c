// The words of what sim finds.
#include "backends/sim/launch.h"

#include <inttypes.h>
#include <string.h>

static void put_indexes(Text *out, const char *noun, const IrAxisList *axes,
                        const int64_t *indexes) {
    text_format(out, "%s %s", noun, axes->count > 1 ? "(" : "");
    for (uint32_t i = 0; i < axes->count; i++)
        text_format(out, "%s%s = %" PRId64, i ? ", " : "", axes->items[i].index->name, indexes[i]);
    text_put(out, axes->count > 1 ? ")" : "");
}

// Appends `thread t = 3 of group (gy = 0, gx = 1)`, or in a map kernel `index i = 7`.
static void put_thread(Text *out, const SimRun *launch, ThreadId id) {
    const IrFunction *kernel = launch->outline->function;
    int64_t indexes[2 * MAX_RANK] = {0};
    sim_indexes(launch, id, indexes);
    if (kernel->kind == FUNCTION_GROUP_KERNEL) {
        put_indexes(out, "thread", &kernel->threads, indexes + kernel->axes.count);
        put_indexes(out, " of group", &kernel->axes, indexes);
    } else if (kernel->axes.count) {
        put_indexes(out, "index", &kernel->axes, indexes);
    } else {
        text_format(out, "`%s`", kernel->name);
    }
}

static void put_element(Text *out, const SimAccess *access) {
    const Region *region = access->region;
    const Type *view = region->var->type;
    if (region->is_strided)
        text_put(out, "an element of ");
    else if (view->count)
        text_format(out, "element %" PRIu64 " of ",
                    (access->offset - region->start) / view->element->size);
    text_format(out, "`%s`", region->var->name);
}

static const char *const present_verbs[] = {"reads", "writes", "atomically reads",
                                            "atomically writes"};
static const char *const past_verbs[] = {"read", "wrote", "atomically read", "atomically wrote"};

static Span span_of_site(const SimRun *launch, uint32_t site) {
    return launch->outline->sites.items[site]->span;
}

// Gives the message, for the caller to go on with.
static Text *begin_fault(SimRun *launch, Span span, const char *opening, ThreadId id) {
    backend_fail(launch->error, BACKEND_FAULTED, "%s", opening);
    launch->error->span = span;
    put_thread(&launch->error->message, launch, id);
    return &launch->error->message;
}

static Text *begin_note(SimRun *launch, Span span, ThreadId id) {
    launch->error->note_span = span;
    put_thread(&launch->error->note, launch, id);
    return &launch->error->note;
}

bool sim_report_fault(SimRun *launch) {
    EvalFailure failure;
    eval_thread_failure(&launch->thread->eval, &failure);
    if (failure.message.failed)
        sim_out_of_memory(launch->error);
    else
        backend_fail(launch->error, BACKEND_FAULTED, "%s", text_string(&failure.message));
    launch->error->span = failure.span;
    text_free(&failure.message);
    return false;
}

bool sim_report_race(SimRun *launch, const SimAccess *access, const SimAccess *earlier,
                     ThreadId by) {
    Text *out =
        begin_fault(launch, span_of_site(launch, access->site), "data race: ", launch->thread->id);
    text_format(out, " %s ", present_verbs[access->kind]);
    put_element(out, access);
    text_put(out, ", which ");
    put_thread(out, launch, by);
    text_format(out, " %s, and no barrier or fence orders them", past_verbs[earlier->kind]);
    text_format(begin_note(launch, span_of_site(launch, earlier->site), by), " %s it here",
                past_verbs[earlier->kind]);
    return false;
}

bool sim_report_unwritten(SimRun *launch, const SimAccess *access) {
    const Region *region = access->region;
    Text *out = begin_fault(launch, span_of_site(launch, access->site), "", launch->thread->id);
    text_put(out, " reads ");
    put_element(out, access);
    text_put(out, ", which is uninitialized");
    if (region->buffer_name && strcmp(region->buffer_name, region->var->name) != 0)
        text_format(out, " (it is in the buffer `%s`)", region->buffer_name);
    return false;
}

bool sim_report_not_uniform(SimRun *launch, const IrExpr *expr, ThreadId other) {
    Text *out =
        begin_fault(launch, expr->span, "this value is not uniform: it differs between ", other);
    text_put(out, " and ");
    put_thread(out, launch, launch->thread->id);
    return false;
}

bool sim_report_parted(SimRun *launch, const SimThread *waiting, const SimThread *absent) {
    const IrExpr *meeting = waiting->request.expr;
    Text *out = begin_fault(launch, meeting->span, "control flow is not uniform: ", waiting->id);
    text_format(out, " waits at this `%s`, but ", operation_info(meeting->operation)->name);
    put_thread(out, launch, absent->id);
    text_put(out, absent->state == THREAD_DONE ? " has ended" : " waits elsewhere");
    if (absent->state != THREAD_DONE)
        text_put(begin_note(launch, absent->request.expr->span, absent->id), " waits here");
    return false;
}

bool sim_report_endless_wait(SimRun *launch) {
    backend_fail(launch->error, BACKEND_FAULTED,
                 "this waits forever: every running thread is waiting, and a group that has not "
                 "started cannot be waited for");
    launch->error->span = launch->last_poll->span;
    return false;
}
