// `ambi emit`: standalone C, CUDA, HIP or OpenCL C.
#include "cli/c_text.h"
#include "cli/file.h"
#include "cli/launcher/launcher.h"
#include "cli/load.h"
#include "cli/message.h"
#include "cli/outputs.h"

#include <string.h>

static ambi_dialect dialect_named(const char *language) {
    return strcmp(language, "cuda") == 0  ? AMBI_DIALECT_CUDA
           : strcmp(language, "hip") == 0 ? AMBI_DIALECT_HIP
           : strcmp(language, "c") == 0   ? AMBI_DIALECT_C
                                          : AMBI_DIALECT_OPENCL;
}

static bool choose_target(Command *command, ambi_target **target) {
    const char *language = command_option(command, OPTION_TARGET);
    if (language)
        return !ambi_target_create(dialect_named(language), command_option(command, OPTION_ARCH),
                                   target, &command->error);
    ambi_device *device = NULL;
    const bool is_known = load_device(command, &device) && load_target_of(command, device, target);
    ambi_device_release(device);
    return is_known;
}

static bool write_string(Command *command, const char *path, const char *text) {
    return file_write(path, &(Bytes){(unsigned char *)text, strlen(text)}, 1, &command->why);
}

// Source with no kernel in it would only puzzle whoever asked for it.
static bool check_not_empty(Command *command, const ambi_program *program,
                            const ambi_output *output) {
    if (ambi_output_kernel_count(output) || command_option(command, OPTION_ENTRY))
        return true;
    for (size_t i = 0; i < ambi_program_entry_count(program); i++) {
        const ambi_declaration *entry = ambi_program_entry(program, i);
        if (ambi_declaration_needs_generics(entry))
            return REFUSE(&command->why,
                          "no kernel can be emitted without compile-time arguments; give them as "
                          "in --entry '%s[...]'",
                          ambi_declaration_name(entry));
    }
    return true;
}

static bool emit_program(Command *command, const ambi_program *program, const ambi_target *target,
                         const char *prefix) {
    const char *named = command_option(command, OPTION_OUTPUT), *path = named ? named : "-";
    const char *reflection = command_option(command, OPTION_REFLECT);
    const char *launcher = command_option(command, OPTION_LAUNCHER);
    const char *const paths[] = {path, reflection, launcher};
    const Words entries = command->options[OPTION_ENTRY],
                strided = command->options[OPTION_STRIDED];
    ambi_output *output = NULL;
    Text header = {0};
    const bool done =
        load_check_entries(command, program) &&
        outputs_check(command, program, paths, sizeof paths / sizeof *paths) &&
        !ambi_emit_strided(program, target, entries.items, entries.count, load_assumptions(command),
                           strided.items, strided.count, &output, &command->error) &&
        check_not_empty(command, program, output) &&
        (!launcher || (launcher_write(command, output, prefix, &header) &&
                       file_write_text(launcher, &header, &command->why))) &&
        write_string(command, path, ambi_output_text(output)) &&
        (!reflection || write_string(command, reflection, ambi_output_reflection(output)));
    text_free(&header);
    ambi_output_release(output);
    return done;
}

static Exit run_emit(Command *command) {
    const bool named = command_option(command, OPTION_TARGET) != NULL;
    if (!command_option(command, OPTION_DEVICE) && !named)
        return command_misuse(command, "`ambi emit` needs --target c, cuda, hip or opencl");
    if (command_option(command, OPTION_DEVICE) && (named || command_option(command, OPTION_ARCH)))
        return command_misuse(command,
                              "--device stands for --target and --arch: give one or the other");
    const char *launcher = command_option(command, OPTION_LAUNCHER);
    if (!launcher && command_option(command, OPTION_PREFIX))
        return command_misuse(command, "--prefix is for the names of a --launcher");
    const char *prefix = launcher ? c_choose_prefix(command, launcher) : "";
    if (!prefix)
        return EXIT_USAGE;
    ambi_target *target = NULL;
    ambi_program *program = NULL;
    const bool done = choose_target(command, &target) &&
                      load_program(command, command->operands.items[0], &program) &&
                      emit_program(command, program, target, prefix);
    ambi_program_release(program);
    ambi_target_release(target);
    return done ? EXIT_OK : command_fail(command);
}

const Subcommand EMIT_SUBCOMMAND = {
    .name = "emit",
    .summary = "write C, CUDA, HIP or OpenCL C that stands alone",
    .operands = "FILE",
    .least_operands = 1,
    .most_operands = 1,
    .options = SOURCE_OPTIONS | OPTION_BIT(TARGET) | OPTION_BIT(OUTPUT) | OPTION_BIT(ENTRY) |
               OPTION_BIT(ARCH) | OPTION_BIT(ASSUME) | OPTION_BIT(REFLECT) | OPTION_BIT(DEVICE) |
               OPTION_BIT(STRIDED) | OPTION_BIT(LAUNCHER) | OPTION_BIT(PREFIX),
    .repeatable = OPTION_BIT(ENTRY) | OPTION_BIT(ASSUME) | OPTION_BIT(STRIDED),
    .details =
        "Writes kernels as C, CUDA, HIP or OpenCL C that needs no library: each --entry,\n"
        "or else every kernel that needs no compile-time argument. The code is right for any\n"
        "contiguous arguments, unless --assume promises more or --strided allows more.\n"
        "--launcher writes a header with a typed function that launches each kernel.",
    .example = "examples/transpose.ambi --target cuda --entry 'transpose[f32]'",
    .run = run_emit,
};
