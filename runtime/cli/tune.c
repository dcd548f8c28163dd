// `ambi tune`: tries every combination of an entry's @tune candidates, and keeps the fastest.
#include "cli/file.h"
#include "cli/json.h"
#include "cli/literal.h"
#include "cli/load.h"
#include "cli/message.h"
#include "cli/trial.h"
#include "cli/units.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MAX_COMBINATIONS = 100000 };

typedef struct {
    Command *command;
    const char *path;
    uint64_t runs;
    double tolerance;

    const Call *call;
    Trial trial;
    unsigned char **expected, **found; // of each parameter that is written
    size_t combinations;
    int64_t *values;
    json_t *candidates;

    ambi_entry *best;
    const char *best_name;
    json_t *best_candidate;
    double best_seconds, default_seconds;
    bool defaults_timed; // as one of the candidates
} Tuner;

static bool same_value(const Layout *layout, const unsigned char *a, const unsigned char *b,
                       double tolerance) {
    for (size_t i = 0; i < layout->count; i++) {
        const size_t offset = layout_offset(layout, i);
        if (!same_value(layout_part(layout, i), a + offset, b + offset, tolerance))
            return false;
    }
    if (!layout_is_scalar(layout) || memcmp(a, b, layout->size) == 0)
        return true;
    if (layout->kind != LAYOUT_FLOAT)
        return false;
    const double x = float_decode(layout->format, scalar_load(layout, a));
    const double y = float_decode(layout->format, scalar_load(layout, b));
    return (isnan(x) && isnan(y)) ||
           (tolerance > 0 && isfinite(x - y) && fabs(x - y) <= tolerance * fmax(fabs(x), fabs(y)));
}

static bool read_results(Tuner *tuner, unsigned char **results) {
    for (size_t i = 0; i < tuner->call->parameter_count; i++) {
        const Parameter *parameter = &tuner->call->parameters[i];
        if (!parameter_is_written(parameter))
            continue;
        if (!results[i])
            results[i] = arena_allocate(&tuner->command->arena, array_bytes(&parameter->array), 1);
        if (!trial_read(&tuner->trial, i, results[i]))
            return false;
    }
    return true;
}

static bool check_results(Tuner *tuner) {
    for (size_t i = 0; i < tuner->call->parameter_count; i++) {
        const Parameter *parameter = &tuner->call->parameters[i];
        const Layout *element = parameter->array.element;
        const size_t bytes = tuner->found[i] ? array_bytes(&parameter->array) : 0;
        for (size_t at = 0; at < bytes; at += element->size)
            if (!same_value(element, tuner->expected[i] + at, tuner->found[i] + at,
                            tuner->tolerance))
                return REFUSE(&tuner->command->why, "a different answer, at element %zu of `%s`",
                              at / element->size, parameter->name);
    }
    return true;
}

// Sets `values` to a combination, notes it in `described`, and returns it as text.
static const char *choose(Tuner *tuner, size_t combination, json_t *described) {
    const ambi_entry *entry = tuner->call->entry;
    const size_t names = ambi_entry_tune_count(entry);
    for (size_t i = names; i-- > 0;) {
        size_t count = 0;
        const int64_t *candidates = ambi_entry_tune_values(entry, i, &count);
        tuner->values[i] = candidates[combination % count];
        combination /= count;
    }
    Text text = {0};
    for (size_t i = 0; i < names; i++) {
        const char *name = ambi_entry_tune_name(entry, i);
        text_format(&text, "%s%s = %" PRId64, i ? ", " : "", name, tuner->values[i]);
        report_set(described, name, json_integer(tuner->values[i]));
    }
    return arena_take(&tuner->command->arena, &text);
}

// NULL if the failure is not the candidate's own, so that the search cannot go on.
static const char *reason_to_drop(Command *command) {
    if (!command->error)
        return text_string(&command->why);
    const ambi_status status = ambi_error_status(command->error);
    if (status == AMBI_ERROR_DEVICE || status == AMBI_ERROR_INTERNAL)
        return NULL;
    const ambi_diagnostic *first = ambi_error_diagnostics(command->error);
    while (ambi_diagnostic_severity(first) == AMBI_SEVERITY_WARNING && ambi_diagnostic_next(first))
        first = ambi_diagnostic_next(first);
    return ambi_diagnostic_message(first);
}

static bool try_entry(Tuner *tuner, ambi_entry **entry, Timing *timing) {
    ambi_entry *base = tuner->call->entry;
    return !ambi_entry_retune(base, tuner->values, ambi_entry_tune_count(base), entry,
                              &tuner->command->error) &&
           trial_run(&tuner->trial, *entry) && read_results(tuner, tuner->found) &&
           check_results(tuner) && trial_time(&tuner->trial, *entry, tuner->runs, timing);
}

static const char *spelling_of(const ambi_entry *entry) {
    return ambi_signature_entry(ambi_entry_signature(entry));
}

// Takes over the entry.
static void keep_if_fastest(Tuner *tuner, ambi_entry *entry, const char *name, json_t *candidate,
                            double seconds) {
    report_set(candidate, "seconds", json_real(seconds));
    if (strcmp(spelling_of(entry), spelling_of(tuner->call->entry)) == 0) {
        tuner->defaults_timed = true;
        tuner->default_seconds = seconds;
    }
    if (tuner->best && seconds >= tuner->best_seconds) {
        ambi_entry_release(entry);
        return;
    }
    ambi_entry_release(tuner->best);
    tuner->best = entry;
    tuner->best_name = name;
    tuner->best_candidate = candidate;
    tuner->best_seconds = seconds;
}

static bool try_combination(Tuner *tuner, size_t index) {
    json_t *candidate = json_object(), *values = json_object();
    const char *name = choose(tuner, index, values);
    report_set(candidate, "values", values);
    report_append(tuner->candidates, candidate);
    (void)fprintf(stderr, "[%zu/%zu] %s: ", index + 1, tuner->combinations, name);
    ambi_entry *entry = NULL;
    Timing timing;
    if (!try_entry(tuner, &entry, &timing)) {
        const char *reason = reason_to_drop(tuner->command);
        (void)fprintf(stderr, "dropped: %s\n", reason ? reason : "the search ends here");
        report_set(candidate, "dropped", report_string(reason));
        ambi_entry_release(entry);
        if (reason)
            command_recover(tuner->command);
        return reason != NULL;
    }
    (void)fprintf(stderr, "%s\n", units_time(&tuner->command->arena, timing.median));
    keep_if_fastest(tuner, entry, name, candidate, timing.median);
    return true;
}

static bool count_combinations(Tuner *tuner) {
    const ambi_entry *entry = tuner->call->entry;
    const char *name = tuner->command->operands.items[1];
    if (ambi_entry_tune_count(entry) == 0)
        return REFUSE(&tuner->command->why,
                      "`%s` has nothing to tune; list candidates as in @tune(TILE = [16, 32])",
                      name);
    tuner->combinations = 1;
    for (size_t i = 0; i < ambi_entry_tune_count(entry); i++) {
        size_t count = 0;
        (void)ambi_entry_tune_values(entry, i, &count);
        if (count && tuner->combinations > MAX_COMBINATIONS / count)
            return REFUSE(&tuner->command->why, "`%s` has over %d combinations to tune", name,
                          MAX_COMBINATIONS);
        tuner->combinations *= count;
    }
    return true;
}

// The defaults need not be among the candidates, and a choice that is slower would be a loss.
static bool try_defaults(Tuner *tuner) {
    Timing timing;
    if (!trial_time(&tuner->trial, tuner->call->entry, tuner->runs, &timing))
        return false;
    json_t *candidate = json_pack("{s:{}}", "values");
    report_append(tuner->candidates, candidate);
    keep_if_fastest(tuner, ambi_entry_retain(tuner->call->entry), "the defaults", candidate,
                    timing.median);
    return true;
}

static bool search(Tuner *tuner) {
    if (!trial_run(&tuner->trial, tuner->call->entry) || !read_results(tuner, tuner->expected))
        return false;
    for (size_t i = 0; i < tuner->combinations; i++)
        if (!try_combination(tuner, i))
            return false;
    if (!tuner->best)
        return REFUSE(&tuner->command->why, "every candidate was dropped; if floats may differ, as "
                                            "a sum in another order does, give --tolerance");
    return tuner->defaults_timed || try_defaults(tuner);
}

static void print_outcome(Tuner *tuner) {
    Arena *arena = &tuner->command->arena;
    const char *device = load_device_id(tuner->call->device);
    if (!command_option(tuner->command, OPTION_JSON)) {
        (void)printf("best on %s: %s, in %s against %s for the defaults\nsaved in %s\n", device,
                     tuner->best_name, units_time(arena, tuner->best_seconds),
                     units_time(arena, tuner->default_seconds), tuner->path);
        return;
    }
    json_t *report = report_create("ambi-tune");
    report_set(report, "entry", report_string(spelling_of(tuner->call->entry)));
    report_set(report, "device", report_string(device));
    report_set(report, "file", report_string(tuner->path));
    report_set(report, "default_seconds", json_real(tuner->default_seconds));
    report_set(report, "best", json_incref(tuner->best_candidate));
    report_set(report, "candidates", json_incref(tuner->candidates));
    report_print(report);
}

// A file that holds anything but choices is refused before any time is spent.
static bool check_choices(Tuner *tuner) {
    ambi_tuning *tuning = NULL;
    const bool is_usable =
        !os_exists(tuner->path) || !ambi_tuning_load(tuner->path, &tuning, &tuner->command->error);
    ambi_tuning_release(tuning);
    return is_usable;
}

// Only a set that was loaded from the file is merged with what other runs save there, so a file
// that is missing is first made, empty.
static bool save_choice(Tuner *tuner) {
    ambi_error **error = &tuner->command->error;
    ambi_tuning *tuning = NULL;
    int made;
    Destination to;
    if (!replace_destination(tuner->path, &to) && !os_create(to.path, OS_SHARED, &made))
        os_close(made);
    replace_begin_drafts();
    const bool is_saved = !ambi_tuning_load(tuner->path, &tuning, error) &&
                          !ambi_tuning_choose_for(tuning, tuner->best, tuner->call->args,
                                                  tuner->call->arg_count, error) &&
                          !ambi_tuning_save(tuning, tuner->path, error);
    replace_end_drafts();
    ambi_tuning_release(tuning);
    return is_saved;
}

static bool tune_call(Call *call, void *context) {
    Tuner *tuner = context;
    Command *command = call->command;
    tuner->call = call;
    if (!count_combinations(tuner) || !load_check_output(command, call->program, tuner->path) ||
        !check_choices(tuner))
        return false;
    tuner->expected =
        arena_allocate(&command->arena, call->parameter_count, sizeof(unsigned char *));
    tuner->found = arena_allocate(&command->arena, call->parameter_count, sizeof(unsigned char *));
    tuner->values =
        arena_allocate(&command->arena, ambi_entry_tune_count(call->entry), sizeof(int64_t));
    tuner->candidates = json_array();
    const bool tuned = trial_open(&tuner->trial, call) && search(tuner) && save_choice(tuner);
    if (tuned)
        print_outcome(tuner);
    trial_close(&tuner->trial);
    json_decref(tuner->candidates);
    ambi_entry_release(tuner->best);
    return tuned;
}

static bool read_tolerance(Command *command, double *tolerance) {
    const char *text = command_option(command, OPTION_TOLERANCE);
    return !text || (float_parse(text, strlen(text), tolerance) && *tolerance >= 0) ||
           MISUSED(command, "--tolerance takes a number such as 1e-5, not `%s`", text);
}

static Exit run_tune(Command *command) {
    const char *output = command_option(command, OPTION_OUTPUT);
    const char *tuning = command_option(command, OPTION_TUNING);
    if (output && tuning)
        return command_misuse(command, "-o and --tuning both name the file to update: give one");
    Tuner tuner = {.command = command, .path = output ? output : tuning ? tuning : "ambi.tuning"};
    if (strcmp(tuner.path, "-") == 0)
        return command_misuse(command, "`ambi tune` updates a file, which cannot be `-`");
    if (!command_number(command, OPTION_RUNS, 1, MAX_RUNS, &tuner.runs) ||
        !read_tolerance(command, &tuner.tolerance))
        return EXIT_USAGE;
    return call_with(command, NULL, tune_call, &tuner);
}

const Subcommand TUNE_SUBCOMMAND = {
    .name = "tune",
    .summary = "find the fastest compile-time arguments for a device",
    .operands = CALL_OPERANDS,
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .options = CALL_OPTIONS | OPTION_BIT(OUTPUT) | OPTION_BIT(RUNS) | OPTION_BIT(TOLERANCE) |
               OPTION_BIT(JSON),
    .details =
        "Times every combination of an entry's @tune candidates, with values as for\n"
        "`ambi run`. It drops those that do not fit the device or whose answer differs from\n"
        "that of the defaults, and notes the fastest for these sizes in a file\n"
        "(ambi.tuning, or -o) that --tuning applies to `ambi run` and `ambi bench`.",
    .example = "examples/matmul.ambi matmul a=random:64x64 b=random:64x64 -o matmul.tuning",
    .run = run_tune,
};
