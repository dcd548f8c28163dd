// `ambi check`: diagnostics for several targets, each given once.
#include "cli/json.h"
#include "cli/load.h"
#include "cli/message.h"

#include <string.h>

typedef struct {
    ambi_dialect dialect;
    const char *arch;
    const char *note;  // on what earlier passes did not find
    const char *where; // for a pass whose errors are only warnings
} Pass;

static const Pass PASSES[] = {
    {.dialect = AMBI_DIALECT_CUDA},
    {.dialect = AMBI_DIALECT_OPENCL,
     .note =
         "CUDA accepts this, but a plain OpenCL device does not; --device checks for one alone"},
    {.dialect = AMBI_DIALECT_OPENCL, .arch = "gfx90a", .where = "where `WARP` is 64"},
    {.dialect = AMBI_DIALECT_HIP, .arch = "gfx1100", .where = "in HIP"},
    {.dialect = AMBI_DIALECT_C, .where = "on `cpu`"},
};

typedef struct {
    Command *command;
    json_t *diagnostics, *checks, *remarks; // NULL without --json
    json_t *said;                           // places with their messages
    json_t *settled, *places;               // of earlier passes, and of this one
    size_t errors;
} Checker;

static json_t *describe_at(const ambi_diagnostic *where, ambi_severity severity,
                           const char *message) {
    json_t *notes = json_array();
    for (const ambi_diagnostic *note = ambi_diagnostic_notes(where); note;
         note = ambi_diagnostic_next(note))
        report_append(notes, describe_at(note, AMBI_SEVERITY_NOTE, ambi_diagnostic_message(note)));
    return json_pack("{s:s, s:o, s:o, s:i, s:i, s:i, s:i, s:o}",           //
                     "severity", message_severity(severity),               //
                     "message", report_string(message),                    //
                     "file", report_string(ambi_diagnostic_file(where)),   //
                     "line", (int)ambi_diagnostic_line(where),             //
                     "column", (int)ambi_diagnostic_column(where),         //
                     "end_line", (int)ambi_diagnostic_end_line(where),     //
                     "end_column", (int)ambi_diagnostic_end_column(where), //
                     "notes", notes);
}

static const char *place_of(Arena *arena, const ambi_diagnostic *diagnostic) {
    const char *file = ambi_diagnostic_file(diagnostic);
    return file ? arena_format(arena, "%s:%u:%u", file, ambi_diagnostic_line(diagnostic),
                               ambi_diagnostic_column(diagnostic))
                : "ambi";
}

// Two targets often word one mistake with different numbers, so a place is left to the first.
static bool is_news(Checker *checker, const ambi_diagnostic *diagnostic) {
    Arena *arena = &checker->command->arena;
    const char *place = arena_format(arena, "%d %s", (int)ambi_diagnostic_severity(diagnostic),
                                     place_of(arena, diagnostic));
    if (ambi_diagnostic_file(diagnostic) && json_object_get(checker->settled, place))
        return false;
    set_add(checker->places, place);
    return set_add(checker->said,
                   arena_format(arena, "%s %s", place, ambi_diagnostic_message(diagnostic)));
}

static void warn_of_error(Checker *checker, const ambi_diagnostic *diagnostic, const char *where) {
    Command *command = checker->command;
    const char *message = arena_format(&command->arena, "this fails %s: %s", where,
                                       ambi_diagnostic_message(diagnostic));
    const char *rest = strstr(ambi_diagnostic_render(diagnostic, command->style),
                              ambi_diagnostic_message(diagnostic));
    rest = rest ? rest + strlen(ambi_diagnostic_message(diagnostic)) : "";
    if (checker->diagnostics)
        report_append(checker->diagnostics,
                      describe_at(diagnostic, AMBI_SEVERITY_WARNING, message));
    else
        message_at(command, place_of(&command->arena, diagnostic), AMBI_SEVERITY_WARNING, "%s%s",
                   message, rest);
}

static void say(Checker *checker, const ambi_diagnostic *diagnostic, const char *note) {
    if (checker->diagnostics) {
        json_t *described = describe_at(diagnostic, ambi_diagnostic_severity(diagnostic),
                                        ambi_diagnostic_message(diagnostic));
        if (note)
            report_append(json_object_get(described, "notes"),
                          describe_at(NULL, AMBI_SEVERITY_NOTE, note));
        report_append(checker->diagnostics, described);
        return;
    }
    message_diagnostic(checker->command, diagnostic);
    if (note)
        message_at(checker->command, "ambi", AMBI_SEVERITY_NOTE, "%s", note);
}

static void say_all(Checker *checker, const ambi_diagnostic *diagnostic, const Pass *pass) {
    for (; diagnostic; diagnostic = ambi_diagnostic_next(diagnostic)) {
        const bool is_error = ambi_diagnostic_severity(diagnostic) == AMBI_SEVERITY_ERROR;
        if (!is_news(checker, diagnostic))
            continue;
        if (is_error && pass->where)
            warn_of_error(checker, diagnostic, pass->where);
        else
            say(checker, diagnostic, is_error ? pass->note : NULL);
    }
}

static void say_failure(Checker *checker, const Pass *pass) {
    Command *command = checker->command;
    if (ambi_error_status(command->error) != AMBI_ERROR_COMPILE &&
        ambi_error_status(command->error) != AMBI_ERROR_UNSUPPORTED)
        pass = &PASSES[0]; // it is not the target's doing
    checker->errors += !pass->where;
    if (command->error)
        say_all(checker, ambi_error_diagnostics(command->error), pass);
    else if (checker->diagnostics)
        report_append(checker->diagnostics,
                      describe_at(NULL, AMBI_SEVERITY_ERROR, text_string(&command->why)));
    else
        command_fail(command);
    command_recover(command);
}

// An architecture of AMD's is reached in two dialects.
static Pass pass_for_arch(const Command *command, ambi_dialect for_amd) {
    const char *arch = command_option(command, OPTION_ARCH);
    const bool is_amd = arch && strncmp(arch, "gfx", strlen("gfx")) == 0;
    return (Pass){.dialect = is_amd ? for_amd : AMBI_DIALECT_CUDA, .arch = arch};
}

static bool create_target(Command *command, Pass pass, ambi_target **target) {
    return !ambi_target_create(pass.dialect, pass.arch, target, &command->error);
}

static void check_target(Checker *checker, const ambi_program *program, const Pass *pass) {
    Command *command = checker->command;
    const Words entries = command->options[OPTION_ENTRY];
    ambi_target *target = NULL;
    ambi_report *report = NULL;
    ambi_output *output = NULL;
    if (!create_target(command, *pass, &target) ||
        ambi_check(program, target, &report, &command->error) ||
        (entries.count &&
         ambi_emit(program, target, entries.items, entries.count, 0, &output, &command->error)))
        say_failure(checker, pass);
    say_all(checker, ambi_report_warnings(report), pass);
    if (json_object_update(checker->settled, checker->places) != 0)
        arena_exhausted();
    ambi_output_release(output);
    ambi_report_release(report);
    ambi_target_release(target);
}

static void check_targets(Checker *checker, const ambi_program *program) {
    const size_t errors = checker->errors;
    const Pass named[] = {pass_for_arch(checker->command, AMBI_DIALECT_OPENCL),
                          pass_for_arch(checker->command, AMBI_DIALECT_HIP)};
    if (named[0].arch) {
        check_target(checker, program, &named[0]);
        if (named[1].dialect != named[0].dialect && checker->errors == errors)
            check_target(checker, program, &named[1]);
        return;
    }
    for (size_t i = 0; i < sizeof PASSES / sizeof *PASSES; i++)
        if (!PASSES[i].where || checker->errors == errors)
            check_target(checker, program, &PASSES[i]);
}

static void check_device(Checker *checker, ambi_program *program, ambi_device *device) {
    Command *command = checker->command;
    const Words entries = load_chosen_entries(command, program);
    for (size_t i = 0; i < entries.count; i++) {
        ambi_entry *prepared = NULL;
        if (ambi_entry_prepare(device, program, entries.items[i], NULL, 0, &prepared,
                               &command->error))
            say_failure(checker, &PASSES[0]);
        ambi_entry_release(prepared);
    }
}

// Of `sim`, which checks everything, it is the portable target's checks that are of interest.
static bool target_for_checks(Command *command, const ambi_device *device, ambi_target **target) {
    return device && strncmp(load_device_id(device), "sim", strlen("sim")) != 0
               ? load_target_of(command, device, target)
               : create_target(command, pass_for_arch(command, AMBI_DIALECT_OPENCL), target);
}

static size_t list_notes(Checker *checker, const ambi_diagnostic *note, json_t *list) {
    size_t count = 0;
    for (; note; note = ambi_diagnostic_next(note), count++) {
        if (list)
            report_append(list,
                          describe_at(note, AMBI_SEVERITY_NOTE, ambi_diagnostic_message(note)));
        else
            message_diagnostic(checker->command, note);
    }
    return count;
}

// Remarks are about the code that a usual launch gets, unless the user names another.
static uint32_t assumptions_for(const Command *command) {
    const uint32_t usual =
        AMBI_ASSUME_SMALL | AMBI_ASSUME_ALIGNED | AMBI_ASSUME_EVEN_ROWS | AMBI_ASSUME_DISTINCT;
    return command_option(command, OPTION_REMARKS) && !command_option(command, OPTION_ASSUME)
               ? usual
               : load_assumptions(command);
}

static void list_checks(Checker *checker, const ambi_program *program, const char *file,
                        const ambi_device *device) {
    Command *command = checker->command;
    const Words entries = command->options[OPTION_ENTRY];
    ambi_target *target = NULL;
    ambi_output *output = NULL;
    if (!target_for_checks(command, device, &target) ||
        ambi_emit(program, target, entries.items, entries.count, assumptions_for(command), &output,
                  &command->error))
        say_failure(checker, &PASSES[0]);
    if (command_option(command, OPTION_REMARKS))
        list_notes(checker, ambi_output_remarks(output), checker->remarks);
    const size_t count = list_notes(checker, ambi_output_checks(output), checker->checks);
    const size_t kernels = ambi_output_kernel_count(output);
    if (output && !checker->checks)
        (void)printf("%s: %zu %s in %zu kernel%s\n", file, count,
                     count == 1 ? "check remains" : "checks remain", kernels,
                     kernels == 1 ? "" : "s");
    ambi_output_release(output);
    ambi_target_release(target);
}

static bool lists_checks(const Command *command) {
    return command_option(command, OPTION_CHECKS) || command_option(command, OPTION_REMARKS);
}

static void check_file(Checker *checker, const char *file, ambi_device *device) {
    Command *command = checker->command;
    const size_t errors = checker->errors;
    ambi_program *program = NULL;
    json_object_clear(checker->settled);
    json_object_clear(checker->places);
    if (load_quietly(command, file, &program) && load_check_entries(command, program)) {
        say_all(checker, ambi_program_warnings(program), &PASSES[0]);
        if (device)
            check_device(checker, program, device);
        else
            check_targets(checker, program);
    } else {
        say_failure(checker, &PASSES[0]);
    }
    if (checker->errors == errors && lists_checks(command))
        list_checks(checker, program, load_name(file), device);
    ambi_program_release(program);
}

static Exit run_check(Command *command) {
    ambi_device *device = NULL;
    if (command_option(command, OPTION_DEVICE) && command_option(command, OPTION_ARCH))
        return command_misuse(command, "--device stands for --arch: give one or the other");
    if (command_option(command, OPTION_DEVICE) && !load_device(command, &device))
        return command_fail(command);
    Checker checker = {.command = command,
                       .said = json_object(),
                       .settled = json_object(),
                       .places = json_object()};
    json_t *report = command_option(command, OPTION_JSON) ? report_create("ambi-check") : NULL;
    if (report)
        report_set(report, "diagnostics", checker.diagnostics = json_array());
    if (report && lists_checks(command))
        report_set(report, "checks", checker.checks = json_array());
    if (report && command_option(command, OPTION_REMARKS))
        report_set(report, "remarks", checker.remarks = json_array());
    for (size_t i = 0; i < command->operands.count; i++)
        check_file(&checker, command->operands.items[i], device);
    if (report)
        report_print(report);
    json_decref(checker.said);
    json_decref(checker.settled);
    json_decref(checker.places);
    ambi_device_release(device);
    return checker.errors ? EXIT_FAILED : EXIT_OK;
}

const Subcommand CHECK_SUBCOMMAND = {
    .name = "check",
    .summary = "find mistakes, and run nothing",
    .operands = "FILE...",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .options = SOURCE_OPTIONS | OPTION_BIT(JSON) | OPTION_BIT(CHECKS) | OPTION_BIT(ENTRY) |
               OPTION_BIT(ASSUME) | OPTION_BIT(DEVICE) | OPTION_BIT(REMARKS) | OPTION_BIT(ARCH),
    .repeatable = OPTION_BIT(ENTRY) | OPTION_BIT(ASSUME),
    .details = "Checks each file for CUDA and for a plain OpenCL device, and warns of what would\n"
               "fail where WARP is 64, in HIP or on `cpu`. --device or --arch checks that alone.\n"
               "A generic kernel's types are checked where it is used, or for each --entry.",
    .example = "examples/saxpy.ambi --checks",
    .run = run_check,
};
