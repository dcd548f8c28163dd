// Programs and devices, as the command line names them.
#include "cli/load.h"
#include "cli/file.h"
#include "cli/message.h"

#include <string.h>

const char *load_name(const char *file) {
    return strcmp(file, "-") == 0 ? "<stdin>" : file;
}

ambi_math load_math_mode(const Command *command) {
    const char *mode = command_option(command, OPTION_MATH);
    if (!mode || strcmp(mode, "precise") == 0)
        return AMBI_MATH_PRECISE;
    return strcmp(mode, "fast") == 0 ? AMBI_MATH_FAST : AMBI_MATH_REPRODUCIBLE;
}

static bool fill_options(Command *command, ambi_options *options) {
    const Words folders = command->options[OPTION_INCLUDE];
    for (size_t i = 0; i < folders.count; i++)
        if (ambi_options_add_include(options, folders.items[i], &command->error))
            return false;
    ambi_options_set_math(options, load_math_mode(command));
    ambi_options_set_unchecked(options, command_option(command, OPTION_UNCHECKED) != NULL);
    ambi_options_set_debug(options, command_option(command, OPTION_DEBUG) != NULL);
    return true;
}

static bool compile(Command *command, const char *file, const ambi_options *options,
                    ambi_program **program) {
    if (strcmp(file, "std") == 0)
        return !ambi_compile_std(options, program, &command->error);
    if (strcmp(file, "-") != 0)
        return !ambi_compile_file(file, options, program, &command->error);
    Bytes text;
    return file_read(&command->arena, file, MAX_SOURCE_BYTES, &text, &command->why) &&
           !ambi_compile_bytes(load_name(file), text.data, text.length, options, program,
                               &command->error);
}

bool load_quietly(Command *command, const char *file, ambi_program **program) {
    ambi_options *options = NULL;
    *program = NULL;
    const bool loaded = !ambi_options_create(&options, &command->error) &&
                        fill_options(command, options) && compile(command, file, options, program);
    ambi_options_release(options);
    return loaded;
}

bool load_program(Command *command, const char *file, ambi_program **program) {
    if (!load_quietly(command, file, program))
        return false;
    message_diagnostics(command, ambi_program_warnings(*program));
    return true;
}

const ambi_declaration *load_entry(Command *command, const ambi_program *program,
                                   const char *entry) {
    const ambi_declaration *found = ambi_program_find_entry(program, entry);
    if (found)
        return found;
    Arena *arena = &command->arena;
    const char *name = arena_copy(arena, entry, strcspn(entry, "["));
    Words names = {0};
    for (size_t i = 0; i < ambi_program_entry_count(program); i++)
        words_add(arena, &names, ambi_declaration_name(ambi_program_entry(program, i)));
    text_format(&command->why, "the program has no kernel or host function `%s`%s", name,
                message_alternatives(arena, name, names, "it has"));
    return NULL;
}

Words load_chosen_entries(Command *command, const ambi_program *program) {
    Words entries = command->options[OPTION_ENTRY];
    if (entries.count)
        return entries;
    for (size_t i = 0; i < ambi_program_entry_count(program); i++) {
        const ambi_declaration *entry = ambi_program_entry(program, i);
        if (!ambi_declaration_needs_generics(entry))
            words_add(&command->arena, &entries, ambi_declaration_name(entry));
    }
    return entries;
}

bool load_check_entries(Command *command, const ambi_program *program) {
    const Words entries = command->options[OPTION_ENTRY];
    for (size_t i = 0; i < entries.count; i++)
        if (!load_entry(command, program, entries.items[i]))
            return false;
    return true;
}

bool load_check_output(Command *command, const ambi_program *program, const char *path) {
    if (!path)
        return true;
    bool is_source = file_has_extension(path, ".ambi");
    for (size_t i = 0; i < ambi_program_file_count(program); i++)
        is_source |= file_is_same(path, ambi_program_file_name(program, i));
    return is_source ? REFUSE(&command->why, "`%s` names Ambi source, so it is not replaced", path)
                     : file_check_writable(path, &command->why);
}

bool load_check_outputs(Command *command, const ambi_program *program, const char *first,
                        const char *second) {
    if (second && file_is_same(first, second))
        return REFUSE(&command->why, "two outputs would both be written to `%s`", second);
    return load_check_output(command, program, first) &&
           load_check_output(command, program, second);
}

uint32_t load_assumptions(const Command *command) {
    const Words facts = command->options[OPTION_ASSUME];
    uint32_t flags = 0;
    for (size_t i = 0; i < facts.count; i++)
        flags |= strcmp(facts.items[i], "small") == 0           ? AMBI_ASSUME_SMALL
                 : strcmp(facts.items[i], "aligned") == 0       ? AMBI_ASSUME_ALIGNED
                 : strcmp(facts.items[i], "distinct") == 0      ? AMBI_ASSUME_DISTINCT
                 : strcmp(facts.items[i], "device-memory") == 0 ? AMBI_ASSUME_DEVICE_MEMORY
                                                                : AMBI_ASSUME_EVEN_ROWS;
    return flags;
}

bool load_device(Command *command, ambi_device **device) {
    if (ambi_device_open(command_option(command, OPTION_DEVICE), device, &command->error))
        return false;
    const char *reason = ambi_device_fallback_reason(*device);
    if (reason)
        message_at(command, "ambi", AMBI_SEVERITY_NOTE,
                   "running on `sim`, the built-in interpreter, which is slow: %s", reason);
    return true;
}

const char *load_device_id(const ambi_device *device) {
    return ambi_device_info_text(ambi_device_get_info(device), AMBI_INFO_ID);
}

bool load_target_of(Command *command, const ambi_device *device, ambi_target **target) {
    const ambi_device_info *info = ambi_device_get_info(device);
    if (strcmp(ambi_device_info_text(info, AMBI_INFO_BACKEND), "sim") == 0)
        return REFUSE(&command->why, "`sim` is an interpreter, and no code is made for it");
    return !ambi_device_info_target(info, target, &command->error);
}
