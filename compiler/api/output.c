// Emits a program's kernels for a target, and keeps only what a user can ask of the result.
#include "api/handle.h"
#include "emit/emit.h"
#include "schedule/layouts.h"

#include <string.h>

_Static_assert((int)AMBI_ASSUME_SMALL == VARIANT_SMALL &&
                   (int)AMBI_ASSUME_ALIGNED == VARIANT_ALIGNED &&
                   (int)AMBI_ASSUME_EVEN_ROWS == VARIANT_EVEN_ROWS &&
                   (int)AMBI_ASSUME_DISTINCT == VARIANT_DISTINCT,
               "assumptions are variants");

enum {
    KNOWN_ASSUMPTIONS = AMBI_ASSUME_SMALL | AMBI_ASSUME_ALIGNED | AMBI_ASSUME_EVEN_ROWS |
                        AMBI_ASSUME_DISTINCT | AMBI_ASSUME_DEVICE_MEMORY
};

typedef struct {
    const char *file;
    Position position;
} LineOrigin;

typedef LIST(const char *) StringList;

struct ambi_output {
    Handle handle;
    const char *text, *reflection;
    size_t length;
    StringList entries, symbols, flags;
    LineOrigin *origins; // by line of the text
    uint32_t origin_count;
    const ambi_diagnostic *checks, *remarks;
};

typedef struct {
    const ambi_program *program;
    Target target;
    const char *const *entries;
    size_t entry_count;
    const char *const *strided;
    size_t strided_count;
    Variant variant;

    Session work;
    LIST(LoweredKernel *) kernels;
    const Emitted *emitted;
    Text reflection;
    Diagnostic *checks, *remarks;
    ambi_output *output;
} Emission;

static KernelSet find_kernels(Session *session, const Emission *emission) {
    const ambi_program *program = emission->program;
    Checker *checker =
        checker_create(session, program->syntax, &emission->target, &program->choices);
    KernelSet kernels = {0};
    for (size_t i = 0; i < emission->entry_count; i++)
        api_add_kernels(session, checker, emission->entries[i], &kernels);
    for (uint32_t i = 0; !emission->entry_count && i < program->entries.count; i++) {
        const ambi_declaration *entry = program->entries.items[i];
        if (entry->syntax->kind == AST_DECL_KERNEL && !ambi_declaration_needs_generics(entry))
            api_add_kernels(session, checker, entry->syntax->name.text, &kernels);
    }
    if (!kernels.list.count && kernels.unsettled)
        report_error(session, kernels.unsettled->span,
                     "`%s` leaves no kernel to emit, since a compile-time argument of this launch "
                     "is known only at run time; name the kernel itself, with its arguments",
                     kernels.unsettled_entry->spelling);
    return kernels;
}

// `is_used` has a place for each of the names.
static IrFunction *with_strides(Session *session, const Emission *emission, IrFunction *kernel,
                                bool *is_used) {
    ArgumentLayout *layouts = NULL;
    for (uint32_t p = 0; p < kernel->parameters.count; p++)
        for (size_t i = 0; i < emission->strided_count; i++) {
            const IrVar *view = kernel->parameters.items[p];
            if (view->mode == MODE_VALUE || strcmp(view->name, emission->strided[i]) != 0)
                continue;
            if (view->demand == DEMAND_DENSE)
                report_error(session, view->span,
                             "`%s` cannot have strides, since `%s` needs it to be contiguous",
                             view->name, kernel->name);
            layouts =
                layouts ? layouts : NEW_ARRAY(session, ArgumentLayout, kernel->parameters.count);
            layouts[p].layout = layout_strided(view->type->count);
            is_used[i] = true;
        }
    return layouts ? kernel_for_layouts(session, kernel, layouts, true) : kernel;
}

static void give_strides(Session *session, const Emission *emission, IrFunctionList kernels) {
    bool *is_used = NEW_ARRAY(session, bool, emission->strided_count);
    for (uint32_t k = 0; k < kernels.count; k++)
        kernels.items[k] = with_strides(session, emission, kernels.items[k], is_used);
    for (size_t i = 0; i < emission->strided_count && !session->diagnostics.error_count; i++)
        if (!is_used[i])
            report_error(session, (Span){0}, "no kernel that is emitted has a view named `%s`",
                         emission->strided[i]);
}

static const char *describe_check(Session *session, const FaultSite *site) {
    const char *subject = span_text(session, site->subject);
    switch (site->kind) {
    case FAULT_INDEX: return session_format(session, "this index into `%s`", subject);
    case FAULT_SLICE: return session_format(session, "this range of `%s`", subject);
    case FAULT_RESHAPE: return session_format(session, "this shape for `%s`", subject);
    case FAULT_SHAPE:
        return session_format(session, "the shape of this argument for `%s`", subject);
    case FAULT_REQUIRES: return session_format(session, "the requirement `%s`", subject);
    case FAULT_DIVISION: return "this divisor";
    case FAULT_OVERFLOW: return "the overflow of this length";
    case FAULT_STEP: return "this step";
    default: return "this assertion";
    }
}

// Gives the list's new end.
static Diagnostic **add_note(Session *session, Diagnostic **end, Span span, const char *message) {
    *end = NEW(session, Diagnostic);
    **end = (Diagnostic){.severity = SEVERITY_NOTE, .span = span, .message = message};
    return &(*end)->next;
}

// One note for each place, however many kernels or unrolled copies check it.
static void list_checks(Session *session, Emission *emission) {
    Map seen = {0};
    Diagnostic **end = &emission->checks;
    for (uint32_t k = 0; k < emission->kernels.count; k++)
        for (uint32_t i = 0; i < emission->kernels.items[k]->fault_sites.count; i++) {
            const FaultSite *site = &emission->kernels.items[k]->fault_sites.items[i];
            const uintptr_t key[] = {(uintptr_t)site->span.source, site->span.start, site->span.end,
                                     site->subject.start, site->kind};
            if (map_get(&seen, key, sizeof key))
                continue;
            map_put(session, &seen, key, sizeof key, emission);
            end = add_note(session, end, site->span,
                           session_format(session, "%s is checked at run time",
                                          describe_check(session, site)));
        }
}

// Each is given once, however many kernels come from the place that it is about.
static void list_remarks(Session *session, Emission *emission) {
    Map seen = {0};
    Diagnostic **end = &emission->remarks;
    for (uint32_t k = 0; k < emission->kernels.count; k++) {
        const RemarkList *remarks = &emission->kernels.items[k]->remarks;
        for (uint32_t i = 0; i < remarks->count; i++) {
            const Span span = remarks->items[i].span;
            const char *key = session_format(session, "%p %u %s", (const void *)span.source,
                                             span.start, remarks->items[i].text);
            if (!map_get_string(&seen, key))
                end = add_note(session, end, span, remarks->items[i].text);
            map_put_string(session, &seen, key, emission);
        }
    }
}

static void emit_entries(Session *session, void *context) {
    Emission *emission = context;
    const Options *choices = &emission->program->choices;
    const Target *target = &emission->target;
    KernelSet kernels = find_kernels(session, emission);
    give_strides(session, emission, kernels.list);
    api_tile_reductions(session, target, choices, &kernels.list);
    for (uint32_t i = 0; i < kernels.list.count; i++)
        PUSH(session, emission->kernels,
             lower_kernel(session, kernels.list.items[i], target, choices, emission->variant));
    if (session->diagnostics.error_count)
        return;
    LoweredKernel *const *lowered = emission->kernels.items;
    emission->emitted = emit_kernels(session, lowered, emission->kernels.count, target, choices);
    if (!emission->emitted)
        return;
    emission->reflection.session = session;
    emit_reflection(session, &emission->reflection, emission->emitted, lowered,
                    emission->kernels.count, target);
    list_checks(session, emission);
    list_remarks(session, emission);
}

static void keep_string(Session *session, StringList *list, const char *text) {
    PUSH(session, *list, session_string(session, text, strlen(text)));
}

static const char *kept_name(Session *session, Map *names, const Source *source) {
    char *name = map_get_address(names, source);
    if (!name) {
        name = session_string(session, source->name, strlen(source->name));
        map_put_address(session, names, source, name);
    }
    return name;
}

static void keep_origins(Session *session, ambi_output *output, const Emitted *emitted) {
    for (uint32_t i = 0; i < emitted->lines.count; i++)
        if (emitted->lines.items[i].line >= output->origin_count)
            output->origin_count = emitted->lines.items[i].line + 1;
    output->origins = NEW_ARRAY(session, LineOrigin, output->origin_count);
    Map names = {0};
    Span last = {0};
    LineOrigin origin = {0};
    for (uint32_t i = 0; i < emitted->lines.count; i++) {
        const Span span = emitted->lines.items[i].span;
        if (!span.source)
            continue;
        if (span.source != last.source)
            origin.file = kept_name(session, &names, span.source);
        if (span.source != last.source || span.start != last.start)
            origin.position = source_position(span.source, span.start);
        output->origins[emitted->lines.items[i].line] = origin;
        last = span;
    }
}

static void fill_output(Session *session, void *context) {
    const Emission *emission = context;
    const Emitted *emitted = emission->emitted;
    ambi_output *output = emission->output;
    output->text = session_string(session, emitted->text, emitted->length);
    output->length = emitted->length;
    output->reflection =
        session_string(session, emission->reflection.data, emission->reflection.length);
    for (uint32_t i = 0; i < emission->kernels.count; i++) {
        keep_string(session, &output->entries, emission->kernels.items[i]->checked->spelling);
        keep_string(session, &output->symbols, emitted->symbols[i]);
    }
    for (const char **flag = emitted->build_flags; *flag; flag++)
        keep_string(session, &output->flags, *flag);
    keep_origins(session, output, emitted);
    output->checks = api_publish(session, emission->checks);
    output->remarks = api_publish(session, emission->remarks);
}

static ambi_status run_emission(Emission *emission, ambi_output **output, ambi_error **error) {
    if (!session_run_deep(&emission->work, emit_entries, emission)) {
        api_drop_known_warnings(&emission->work, emission->program);
        return api_fail_session(error, AMBI_ERROR_COMPILE, &emission->work);
    }
    emission->output = handle_create(sizeof *emission->output);
    if (!emission->output ||
        !session_run(&emission->output->handle.session, fill_output, emission)) {
        handle_release(emission->output);
        return api_fail_memory(error);
    }
    *output = emission->output;
    return AMBI_OK;
}

ambi_status ambi_emit(const ambi_program *program, const ambi_target *target,
                      const char *const *entries, size_t entry_count, uint32_t assumptions,
                      ambi_output **output, ambi_error **error) {
    return ambi_emit_strided(program, target, entries, entry_count, assumptions, NULL, 0, output,
                             error);
}

ambi_status ambi_emit_strided(const ambi_program *program, const ambi_target *target,
                              const char *const *entries, size_t entry_count, uint32_t assumptions,
                              const char *const *strided, size_t strided_count,
                              ambi_output **output, ambi_error **error) {
    if (!output)
        return api_fail_null(error, "ambi_emit", "output");
    *output = NULL;
    for (size_t i = 0; i < strided_count; i++)
        if (!strided || !strided[i])
            return api_fail_null(error, __func__, "strided");
    if (!program || (!entries && entry_count))
        return api_fail_null(error, "ambi_emit", program ? "entries" : "program");
    if (assumptions & ~(uint32_t)KNOWN_ASSUMPTIONS)
        return api_fail(error, AMBI_ERROR_USAGE, "unknown assumptions 0x%x",
                        assumptions & ~(uint32_t)KNOWN_ASSUMPTIONS);
    Emission emission = {.program = program,
                         .entries = entries,
                         .entry_count = entry_count,
                         .strided = strided,
                         .strided_count = strided_count};
    emission.variant = (assumptions & VARIANT_PROMISES) |
                       (assumptions & AMBI_ASSUME_EVEN_ROWS ? VARIANT_ALIGNED : 0);
    ambi_status status = api_target_read(target, &emission.target, error);
    emission.target.views_are_local = assumptions & AMBI_ASSUME_DEVICE_MEMORY;
    for (size_t i = 0; i < entry_count && status == AMBI_OK; i++)
        status = api_require_entry(program, entries[i], error);
    if (status == AMBI_OK)
        status = run_emission(&emission, output, error);
    session_free(&emission.work);
    return status;
}

ambi_output *ambi_output_retain(ambi_output *output) {
    return handle_retain(output);
}

void ambi_output_release(ambi_output *output) {
    handle_release(output);
}

const char *ambi_output_text(const ambi_output *output) {
    return output ? output->text : NULL;
}

size_t ambi_output_length(const ambi_output *output) {
    return output ? output->length : 0;
}

const char *ambi_output_reflection(const ambi_output *output) {
    return output ? output->reflection : NULL;
}

static const char *string_at(const StringList *list, size_t index) {
    return index < list->count ? list->items[index] : NULL;
}

size_t ambi_output_kernel_count(const ambi_output *output) {
    return output ? output->symbols.count : 0;
}

const char *ambi_output_kernel_entry(const ambi_output *output, size_t index) {
    return output ? string_at(&output->entries, index) : NULL;
}

const char *ambi_output_kernel_symbol(const ambi_output *output, size_t index) {
    return output ? string_at(&output->symbols, index) : NULL;
}

size_t ambi_output_flag_count(const ambi_output *output) {
    return output ? output->flags.count : 0;
}

const char *ambi_output_flag(const ambi_output *output, size_t index) {
    return output ? string_at(&output->flags, index) : NULL;
}

static LineOrigin origin_of(const ambi_output *output, uint32_t line) {
    return output && line < output->origin_count ? output->origins[line] : (LineOrigin){0};
}

const char *ambi_output_source_file(const ambi_output *output, uint32_t line) {
    return origin_of(output, line).file;
}

uint32_t ambi_output_source_line(const ambi_output *output, uint32_t line) {
    return origin_of(output, line).position.line;
}

uint32_t ambi_output_source_column(const ambi_output *output, uint32_t line) {
    return origin_of(output, line).position.column;
}

const ambi_diagnostic *ambi_output_checks(const ambi_output *output) {
    return output ? output->checks : NULL;
}

const ambi_diagnostic *ambi_output_remarks(const ambi_output *output) {
    return output ? output->remarks : NULL;
}
