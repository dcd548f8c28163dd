// `ambi test`: runs `test` blocks on each device.
#include "cli/load.h"
#include "cli/message.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Command *command;
    ambi_device **devices;
    size_t device_count;
    size_t passed, failed;
} Tester;

static bool list_every_device(Command *command, Words *names) {
    ambi_device_list *list = NULL;
    if (ambi_device_list_create(&list, &command->error))
        return false;
    for (size_t i = 0; i < ambi_device_list_count(list); i++) {
        const char *id = ambi_device_info_text(ambi_device_list_at(list, i), AMBI_INFO_ID);
        words_add(&command->arena, names, arena_copy(&command->arena, id, strlen(id)));
    }
    ambi_device_list_release(list);
    return true;
}

static bool open_devices(Tester *tester) {
    Command *command = tester->command;
    Words names = command->options[OPTION_DEVICE];
    const char *setting = getenv("AMBI_DEVICE");
    if (!names.count && setting && *setting)
        words_add(&command->arena, &names, setting);
    if (!names.count && !list_every_device(command, &names))
        return false;
    tester->devices = arena_allocate(&command->arena, names.count, sizeof(ambi_device *));
    for (; tester->device_count < names.count; tester->device_count++)
        if (ambi_device_open(names.items[tester->device_count],
                             &tester->devices[tester->device_count], &command->error))
            return false;
    return true;
}

static void test_on(Tester *tester, const char *file, ambi_program *program, ambi_device *device) {
    Command *command = tester->command;
    const char *filter = command_option(command, OPTION_FILTER);
    size_t passed = 0, failed = 0;
    for (size_t i = 0; i < ambi_program_test_count(program); i++) {
        const ambi_declaration *test = ambi_program_test(program, i);
        if (filter && !strstr(ambi_declaration_name(test), filter))
            continue;
        if (ambi_test_run(device, program, i, &command->error) == AMBI_OK) {
            passed++;
            continue;
        }
        failed++;
        (void)printf("FAIL  %s:%u \"%s\" on %s\n", file, ambi_declaration_line(test),
                     ambi_declaration_name(test), load_device_id(device));
        command_fail(command);
    }
    if (passed && !failed)
        (void)printf("ok    %s on %s (%zu test%s)\n", file, load_device_id(device), passed,
                     passed == 1 ? "" : "s");
    (void)fflush(stdout);
    tester->passed += passed;
    tester->failed += failed;
}

static void test_file(Tester *tester, const char *file) {
    ambi_program *program = NULL;
    if (!load_program(tester->command, file, &program)) {
        (void)printf("FAIL  %s does not compile\n", load_name(file));
        command_fail(tester->command);
        tester->failed++;
        return;
    }
    for (size_t i = 0; i < tester->device_count; i++)
        test_on(tester, load_name(file), program, tester->devices[i]);
    ambi_program_release(program);
}

static Exit run_tests(Command *command) {
    Tester tester = {.command = command};
    const bool opened = open_devices(&tester);
    for (size_t i = 0; opened && i < command->operands.count; i++)
        test_file(&tester, command->operands.items[i]);
    for (size_t i = 0; i < tester.device_count; i++)
        ambi_device_release(tester.devices[i]);
    if (!opened)
        return command_fail(command);
    if (tester.passed + tester.failed == 0)
        message_at(command, "ambi", AMBI_SEVERITY_WARNING, "there was no test to run");
    (void)printf("%zu passed, %zu failed\n", tester.passed, tester.failed);
    return tester.failed ? EXIT_FAILED : EXIT_OK;
}

const Subcommand TEST_SUBCOMMAND = {
    .name = "test",
    .summary = "run test blocks on every device",
    .operands = "FILE...",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .options = SOURCE_OPTIONS | OPTION_BIT(DEVICE) | OPTION_BIT(FILTER),
    .repeatable = OPTION_BIT(DEVICE),
    .details = "Runs the test blocks of each file on each --device, or else on AMBI_DEVICE, or\n"
               "else on every device.",
    .example = "examples/saxpy.ambi --device sim --device sim:warp=8",
    .run = run_tests,
};
