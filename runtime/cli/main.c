// The `ambi` command: finds the subcommand, and runs it.
#include "cli/file.h"
#include "cli/message.h"
#include "os/console.h"

#include <errno.h>
#include <string.h>

static bool find_subcommand(Command *command, const char *name) {
    Words names = {0};
    for (const Subcommand *const *each = SUBCOMMANDS; *each; each++) {
        if (strcmp((*each)->name, name) == 0) {
            command->subcommand = *each;
            return true;
        }
        words_add(&command->arena, &names, (*each)->name);
    }
    if (*name == '-' || file_has_extension(name, ".ambi"))
        return MISUSED(command, "a command, such as `run` or `check`, must come before `%s`", name);
    return MISUSED(command, "there is no command `%s`%s", name,
                   message_alternatives(&command->arena, name, names, "there are"));
}

static Exit show_version(void) {
    (void)printf("ambi %s\n", ambi_version());
    return EXIT_OK;
}

static Exit show_help(Command *command, const char *topic) {
    if (!topic || *topic == '-')
        help_overview(stdout);
    else if (find_subcommand(command, topic))
        help_subcommand(stdout, command->subcommand);
    else
        return EXIT_USAGE;
    return EXIT_OK;
}

// `arguments` starts after the program's name.
static Exit dispatch(Command *command, int count, char **arguments) {
    if (count <= 0) {
        help_overview(stderr);
        return EXIT_USAGE;
    }
    const char *first = arguments[0];
    if (strcmp(first, "--version") == 0)
        return show_version();
    if (strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0 || strcmp(first, "help") == 0)
        return show_help(command, arguments[1]);
    if (!find_subcommand(command, first) || !command_parse(command, count, arguments))
        return EXIT_USAGE;
    if (command_option(command, OPTION_HELP))
        return show_help(command, first);
    if (command_option(command, OPTION_VERSION))
        return show_version();
    return command->subcommand->run(command);
}

int main(int count, char **arguments) {
    console_start(&count, &arguments);
    Command command = {.style = message_style()};
    Exit status = dispatch(&command, count - 1, arguments + 1);
    const bool flushed = fflush(stdout) == 0;
    if (!flushed || ferror(stdout)) {
        text_format(&command.why, "cannot write to standard output: %s",
                    strerror(flushed ? EIO : errno));
        status = command_fail(&command);
    }
    command_recover(&command);
    arena_free(&command.arena);
    return (int)status;
}
