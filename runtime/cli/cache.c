// `ambi cache`: shows or clears the disk cache of built kernels.
#include "cli/json.h"
#include "cli/message.h"
#include "cli/units.h"

#include <inttypes.h>
#include <string.h>

static void print_cache(Command *command, const char *folder, uint64_t entries, uint64_t size) {
    if (command_option(command, OPTION_JSON)) {
        json_t *report = report_create("ambi-cache");
        report_set(report, "folder", report_string(*folder ? folder : NULL));
        report_set(report, "entries", json_integer((json_int_t)entries));
        report_set(report, "bytes", json_integer((json_int_t)size));
        report_print(report);
    } else if (*folder) {
        (void)printf("%s: %" PRIu64 " %s, %s\n", folder, entries,
                     entries == 1 ? "entry" : "entries",
                     units_bytes(&command->arena, (double)size));
    } else {
        (void)puts("the cache is off");
    }
}

static Exit run_cache(Command *command) {
    const bool clear = command->operands.count && strcmp(command->operands.items[0], "clear") == 0;
    ambi_bytes *folder = NULL;
    uint64_t entries = 0, size = 0;
    if ((clear && ambi_cache_clear(&command->error)) ||
        ambi_cache_query(&folder, &entries, &size, &command->error))
        return command_fail(command);
    print_cache(command, ambi_bytes_data(folder), entries, size);
    ambi_bytes_release(folder);
    return EXIT_OK;
}

const Subcommand CACHE_SUBCOMMAND = {
    .name = "cache",
    .summary = "show or clear the cache of built kernels",
    .operands = "[show | clear]",
    .most_operands = 1,
    .choices = "show clear",
    .options = OPTION_BIT(JSON),
    .details = "Shows where built kernels are kept and how much room they take, or removes them.\n"
               "AMBI_CACHE_DIR moves the cache, and AMBI_CACHE=off turns it off.",
    .example = "show",
    .run = run_cache,
};
