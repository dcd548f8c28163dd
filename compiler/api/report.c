// Checks a program for a target, and finds the kernels that its entries stand for.
#include "api/handle.h"
#include "emit/emit.h"
#include "reduce/reduce.h"

#include <string.h>

struct ambi_report {
    Handle handle;
    const ambi_diagnostic *warnings;
};

typedef struct {
    Session *session;
    KernelSet *kernels;
    const IrFunction *entry;
} LaunchSearch;

static bool is_first_visit(Session *session, KernelSet *kernels, IrFunction *function) {
    if (map_get_address(&kernels->seen, function))
        return false;
    map_put_address(session, &kernels->seen, function, function);
    return true;
}

static void add_launched(IrStmt *stmt, void *context) {
    const LaunchSearch *search = context;
    KernelSet *kernels = search->kernels;
    if (stmt->kind != IR_LAUNCH)
        return;
    IrFunction *kernel = stmt->launch->kernel;
    if (kernel && is_first_visit(search->session, kernels, kernel))
        PUSH(search->session, kernels->list, kernel);
    if (!kernel && !kernels->unsettled) {
        kernels->unsettled = stmt;
        kernels->unsettled_entry = search->entry;
    }
}

void api_add_kernels(Session *session, Checker *checker, const char *entry, KernelSet *kernels) {
    IrFunction *function = check_entry(checker, &(EntryRequest){.spelling = entry});
    if (!function)
        return;
    if (function->kind != FUNCTION_HOST) {
        if (is_first_visit(session, kernels, function))
            PUSH(session, kernels->list, function);
        return;
    }
    const IrFunctionList reached = ir_reachable(session, function);
    const IrWalk walk = {.stmt = add_launched,
                         .context = &(LaunchSearch){session, kernels, function}};
    for (uint32_t i = 0; i < reached.count; i++)
        if (is_first_visit(session, kernels, reached.items[i]))
            ir_walk(reached.items[i]->body, &walk);
}

void api_tile_reductions(Session *session, const Target *target, const Options *options,
                         IrFunctionList *kernels) {
    IrFunctionList launched = {0};
    for (uint32_t i = 0; i < kernels->count && !session->diagnostics.error_count; i++) {
        IrFunction *kernel = kernels->items[i];
        const ReductionSurvey *survey = reduction_survey(session, kernel, target, options);
        ReductionTile tile;
        if (survey && reduction_tile(survey, NULL, NULL, &tile))
            kernel = reduction_kernel(session, survey, &tile);
        for (; kernel; kernel = kernel->finish)
            PUSH(session, launched, kernel);
    }
    *kernels = launched;
}

static bool is_known_warning(const ambi_program *program, const Diagnostic *warning) {
    const Source *source = warning->span.source;
    if (warning->severity != SEVERITY_WARNING || !source)
        return false;
    const Position at = source_position(source, warning->span.start);
    for (const ambi_diagnostic *known = program->warnings; known;
         known = ambi_diagnostic_next(known))
        if (ambi_diagnostic_line(known) == at.line && ambi_diagnostic_column(known) == at.column &&
            strcmp(ambi_diagnostic_file(known), source->name) == 0 &&
            strcmp(ambi_diagnostic_message(known), warning->message) == 0)
            return true;
    return false;
}

void api_drop_known_warnings(Session *session, const ambi_program *program) {
    Diagnostics *list = &session->diagnostics;
    list->last = NULL;
    for (Diagnostic **link = &list->first; *link;) {
        if (is_known_warning(program, *link)) {
            *link = (*link)->next;
        } else {
            list->last = *link;
            link = &(*link)->next;
        }
    }
}

typedef struct {
    const ambi_program *program;
    Target target;
    Session checking;
    Session trial; // for one kernel at a time
    const IrFunction *kernel;
    ambi_report *report;
} TargetCheck;

static void build_kernel(Session *session, void *context) {
    const TargetCheck *check = context;
    const Options *choices = &check->program->choices;
    LoweredKernel *lowered = lower_kernel(session, check->kernel, &check->target, choices, 0);
    if (lowered)
        emit_kernels(session, &lowered, 1, &check->target, choices);
}

// A program is not wrong for needing more than one device has, so that is only a warning.
static void try_kernel(Session *session, TargetCheck *check, const IrFunction *kernel) {
    check->kernel = kernel;
    // The trial borrows the deep stack that this runs on.
    check->trial.stack_floor = session->stack_floor;
    session_run(&check->trial, build_kernel, check);
    if (check->trial.out_of_memory)
        session_out_of_memory(session);
    const Diagnostics *found = &check->trial.diagnostics;
    if (found->has_bug) {
        session->diagnostics.has_bug = true;
        report_error(session, found->last->span, "%s", found->last->message);
        session_stop(session);
    }
    for (const Diagnostic *each = found->first; each; each = each->next)
        report_warning(session, each->span, "%s", each->message);
    session_free(&check->trial);
}

static void check_for_target(Session *session, void *context) {
    TargetCheck *check = context;
    const ambi_program *program = check->program;
    Checker *checker = checker_create(session, program->syntax, &check->target, &program->choices);
    check_declarations(checker);
    if (session->diagnostics.error_count)
        return;
    KernelSet kernels = {0};
    for (uint32_t i = 0; i < program->entries.count; i++)
        if (!ambi_declaration_needs_generics(program->entries.items[i]))
            api_add_kernels(session, checker, program->entries.items[i]->syntax->name.text,
                            &kernels);
    api_tile_reductions(session, &check->target, &program->choices, &kernels.list);
    for (uint32_t i = 0; i < kernels.list.count; i++)
        try_kernel(session, check, kernels.list.items[i]);
}

static void fill_report(Session *session, void *context) {
    const TargetCheck *check = context;
    check->report->warnings = api_publish(session, check->checking.diagnostics.first);
}

static ambi_status make_report(TargetCheck *check, ambi_report **report, ambi_error **error) {
    check->report = handle_create(sizeof *check->report);
    if (!check->report || !session_run(&check->report->handle.session, fill_report, check)) {
        handle_release(check->report);
        return api_fail_memory(error);
    }
    *report = check->report;
    return AMBI_OK;
}

ambi_status ambi_check(const ambi_program *program, const ambi_target *target, ambi_report **report,
                       ambi_error **error) {
    TargetCheck check = {.program = program};
    if (report)
        *report = NULL;
    if (!program)
        return api_fail_null(error, __func__, "program");
    ambi_status status = api_target_read(target, &check.target, error);
    if (status != AMBI_OK)
        return status;
    const bool passed = session_run_deep(&check.checking, check_for_target, &check);
    api_drop_known_warnings(&check.checking, program);
    if (!passed)
        status = api_fail_session(error, AMBI_ERROR_COMPILE, &check.checking);
    else if (report)
        status = make_report(&check, report, error);
    session_free(&check.trial);
    session_free(&check.checking);
    return status;
}

const ambi_diagnostic *ambi_report_warnings(const ambi_report *report) {
    return report ? report->warnings : NULL;
}

ambi_report *ambi_report_retain(ambi_report *report) {
    return handle_retain(report);
}

void ambi_report_release(ambi_report *report) {
    handle_release(report);
}
