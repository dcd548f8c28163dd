// `ambi build`: a C header with a program embedded, and typed functions for its entries.
#include "cli/c_text.h"
#include "cli/depfile.h"
#include "cli/file.h"
#include "cli/header.h"
#include "cli/load.h"
#include "cli/message.h"
#include "cli/outputs.h"

#include <string.h>

// Raised when the names or the parameters of what a header declares change.
enum { HEADER_FORMAT = 1 };

typedef struct {
    Text header, source, fortran;
} Outputs;

static void note_left_out(Command *command, const ambi_program *program) {
    for (size_t i = 0; i < ambi_program_entry_count(program); i++) {
        const ambi_declaration *entry = ambi_program_entry(program, i);
        const char *name = ambi_declaration_name(entry);
        if (ambi_declaration_needs_generics(entry))
            message_at(
                command, "ambi", AMBI_SEVERITY_NOTE,
                "`%s` gets no C function until --entry '%s[...]' gives its compile-time arguments",
                name, name);
    }
}

typedef void EntryWriter(Header *header, const char *name, const char *spelling,
                         const ambi_signature *signature);

static bool write_entries(Header *header, Words entries, Words names, EntryWriter *write) {
    for (size_t i = 0; i < entries.count; i++) {
        ambi_signature *signature = NULL;
        if (ambi_reflect(header->program, NULL, entries.items[i], &signature,
                         &header->command->error))
            return false;
        header->met = json_object();
        write(header, names.items[i], entries.items[i], signature);
        json_decref(header->met);
        ambi_signature_release(signature);
    }
    return true;
}

// Entries choose their names first, so that nothing derived from another displaces one. What takes
// layouts chooses last, so that the other names are those of headers that did not have it.
static bool add_entries(Header *header, Words entries) {
    Words names = {0};
    for (size_t i = 0; i < entries.count; i++) {
        const char *spelling = entries.items[i];
        const char *own = ambi_declaration_name(ambi_program_find_entry(header->program, spelling));
        words_add(header->arena, &names,
                  header_claim(header, strchr(spelling, '[')
                                           ? c_word(header->arena, spelling, strlen(spelling))
                                           : own));
    }
    return write_entries(header, entries, names, header_add_entry) &&
           write_entries(header, entries, names, header_add_strided);
}

static bool add_loader(Header *header, const char *name) {
    Command *command = header->command;
    const Words archs = command->options[OPTION_ARCH], entries = command->options[OPTION_ENTRY];
    ambi_bytes **binaries = arena_allocate(header->arena, archs.count, sizeof(ambi_bytes *));
    size_t built = 0;
    while (built < archs.count &&
           !ambi_binaries_build(header->program, archs.items[built], entries.items, entries.count,
                                &binaries[built], &command->error))
        built++;
    if (built == archs.count)
        header_write_loader(header, name, binaries, built);
    for (size_t i = 0; i < built; i++)
        ambi_bytes_release(binaries[i]);
    return built == archs.count;
}

static void put_opening(Header *header, Text *out, const char *loader) {
    const char *prefix = header->prefix;
    c_comment(
        out,
        arena_format(header->arena,
                     "Made by `ambi build` from %s. Edit that, not this.\n"
                     "%s compiles the embedded program. For each entry, %s_NAME runs it on "
                     "host memory\nand waits, and %s_NAME_launch queues it on buffers, "
                     "after %s_NAME_prepare.\nTheir _strided forms take a layout after each view.",
                     header->command->operands.items[0], loader, prefix, prefix, prefix));
    text_format(out,
                "#ifndef AMBI_HEADER_FORMAT_%s\n#define AMBI_HEADER_FORMAT_%s %d\n\n"
                "#include <ambi.h>\n#include <stdbool.h>\n#include <stdint.h>\n"
                "#include <string.h>\n\n",
                prefix, prefix, HEADER_FORMAT);
}

// With --source the header only declares the functions. That file repeats the header and does not
// include it, so that either may be moved.
static void put_files(Header *header, const char *loader, Outputs *outputs) {
    Text *out = &outputs->header;
    const char *functions = arena_take(header->arena, &header->functions);
    put_opening(header, out, loader);
    text_put(out, arena_take(header->arena, &header->types));
    if (header->has_symbols)
        text_format(out,
                    "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n%s"
                    "#ifdef __cplusplus\n}\n#endif\n\n",
                    arena_take(header->arena, &header->prototypes));
    else
        text_put(out, functions);
    text_put(out, "#endif\n");
    if (header->has_symbols)
        text_format(&outputs->source, "%s\n%s", text_string(out), functions);
}

static bool write_header(Command *command, ambi_program *program, const char *prefix,
                         Outputs *outputs) {
    Header header = {.command = command,
                     .arena = &command->arena,
                     .program = program,
                     .prefix = prefix,
                     .has_symbols = command_option(command, OPTION_SOURCE) != NULL,
                     .names = json_object(),
                     .type_names = json_object()};
    const char *loader = header_claim(&header, "load");
    if (!command_option(command, OPTION_ENTRY))
        note_left_out(command, program);
    header_fortran_begin(&header);
    const bool written =
        add_entries(&header, load_chosen_entries(command, program)) && add_loader(&header, loader);
    put_files(&header, loader, outputs);
    header_fortran_end(&header, &outputs->fortran);
    json_decref(header.names);
    json_decref(header.type_names);
    return written;
}

static bool write_if_asked(Command *command, OptionId option, const Text *text) {
    const char *path = command_option(command, option);
    return !path || file_write_text(path, text, &command->why);
}

// Of a CUDA, HIP or `cpu` device, the architecture decides the whole target.
static bool add_device_arch(Command *command) {
    ambi_device *device = NULL;
    if (!command_option(command, OPTION_DEVICE))
        return true;
    if (!load_device(command, &device))
        return false;
    const ambi_device_info *info = ambi_device_get_info(device);
    const char *backend = ambi_device_info_text(info, AMBI_INFO_BACKEND);
    const bool takes_binaries = strcmp(backend, "opencl") != 0 && strcmp(backend, "sim") != 0;
    if (takes_binaries)
        words_add(&command->arena, &command->options[OPTION_ARCH],
                  arena_format(&command->arena, "%s", ambi_device_info_text(info, AMBI_INFO_ARCH)));
    ambi_device_release(device);
    return takes_binaries ||
           REFUSE(&command->why, "binaries are built ahead only for CUDA, HIP and `cpu`");
}

static Exit run_build(Command *command) {
    const char *path = command_option(command, OPTION_OUTPUT);
    const char *depfile = command_option(command, OPTION_DEPFILE);
    if (!path)
        return command_misuse(command, "`ambi build` needs -o and the header's name");
    if (command_option(command, OPTION_FORTRAN) && !command_option(command, OPTION_SOURCE))
        return command_misuse(command, "--fortran needs --source, which defines the functions");
    const char *prefix = c_choose_prefix(command, path);
    if (!prefix)
        return EXIT_USAGE;
    ambi_program *program = NULL;
    const char *const paths[] = {path, depfile, command_option(command, OPTION_SOURCE),
                                 command_option(command, OPTION_FORTRAN)};
    Outputs outputs = {0};
    const bool built = add_device_arch(command) &&
                       load_program(command, command->operands.items[0], &program) &&
                       load_check_entries(command, program) &&
                       outputs_check(command, program, paths, sizeof paths / sizeof *paths) &&
                       write_header(command, program, prefix, &outputs) &&
                       (!depfile || depfile_write(command, program, depfile, path)) &&
                       write_if_asked(command, OPTION_SOURCE, &outputs.source) &&
                       write_if_asked(command, OPTION_FORTRAN, &outputs.fortran) &&
                       write_if_asked(command, OPTION_OUTPUT, &outputs.header);
    text_free(&outputs.header);
    text_free(&outputs.source);
    text_free(&outputs.fortran);
    ambi_program_release(program);
    return built ? EXIT_OK : command_fail(command);
}

const Subcommand BUILD_SUBCOMMAND = {
    .name = "build",
    .summary = "write a C header with typed functions for a program",
    .operands = "FILE",
    .least_operands = 1,
    .most_operands = 1,
    .options = SOURCE_OPTIONS | OPTION_BIT(OUTPUT) | OPTION_BIT(ENTRY) | OPTION_BIT(ARCH) |
               OPTION_BIT(DEPFILE) | OPTION_BIT(PREFIX) | OPTION_BIT(DEVICE) | OPTION_BIT(SOURCE) |
               OPTION_BIT(FORTRAN),
    .repeatable = OPTION_BIT(ENTRY) | OPTION_BIT(ARCH),
    .details =
        "Writes a header for C and C++ that holds the program and its imports, its structs,\n"
        "and typed functions for each --entry, or else for every entry that needs no\n"
        "compile-time argument. Link with libambi. With --arch it also holds binaries for\n"
        "CUDA, HIP or `cpu`, so that the program runs there with no compiler. With --source\n"
        "the functions are symbols that Fortran and other languages can link to.",
    .example = "examples/saxpy.ambi -o kernels.h --depfile kernels.d",
    .run = run_build,
};
