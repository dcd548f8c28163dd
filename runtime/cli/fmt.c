// `ambi fmt`: rewrites files in the one style, or lists those that are not in it.
#include "api/api.h"
#include "cli/file.h"
#include "cli/format/format.h"
#include "cli/load.h"
#include "cli/message.h"

#include <string.h>

typedef struct {
    const char *name;
    OsFileStatus as_read;
    Bytes old;
    const char *formatted;
} Formatting;

static void format_step(Session *session, void *context) {
    Formatting *job = context;
    job->formatted = format_file(session, job->name, (const char *)job->old.data, job->old.length);
}

static Exit deliver(Command *command, const char *path, const Formatting *job) {
    const Bytes result = {(unsigned char *)job->formatted, strlen(job->formatted)};
    const bool is_same = strcmp(job->formatted, (const char *)job->old.data) == 0;
    if (command_option(command, OPTION_CHECK)) {
        if (!is_same)
            (void)puts(job->name);
        return is_same ? EXIT_OK : EXIT_FAILED;
    }
    if (is_same && strcmp(path, "-") != 0)
        return EXIT_OK;
    return file_rewrite(path, &job->as_read, result, &command->why) ? EXIT_OK
                                                                    : command_fail(command);
}

static Exit format_path(Command *command, const char *path) {
    Arena arena = {0};
    Session session = {0};
    Formatting job = {.name = load_name(path)};
    // Before reading, so that no edit can fall between the two unseen.
    (void)os_status(path, &job.as_read);
    const bool is_read = file_read(&arena, path, MAX_SOURCE_BYTES, &job.old, &command->why);
    const bool is_formatted = is_read && session_run(&session, format_step, &job);
    if (is_read && !is_formatted)
        api_fail_session(&command->error, AMBI_ERROR_COMPILE, &session);
    const Exit status = is_formatted ? deliver(command, path, &job) : command_fail(command);
    session_free(&session);
    arena_free(&arena);
    return status;
}

static Exit run_fmt(Command *command) {
    Exit status = EXIT_OK;
    for (size_t i = 0; i < command->operands.count; i++)
        if (format_path(command, command->operands.items[i]) != EXIT_OK)
            status = EXIT_FAILED;
    return status;
}

const Subcommand FMT_SUBCOMMAND = {
    .name = "fmt",
    .summary = "lay out source files in the one style",
    .operands = "FILE...",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .options = OPTION_BIT(CHECK),
    .details =
        "Rewrites each file in place; - goes from standard input to standard output. Only\n"
        "white space and a list's last comma change. A file that does not parse is left alone.",
    .example = "--check examples/saxpy.ambi",
    .run = run_fmt,
};
