// The part of a header that holds the program, its imports and its binaries, and compiles them.
#include "cli/c_text.h"
#include "cli/header.h"
#include "cli/load.h"

#include <string.h>

static void put_text(Header *header, Text *out, size_t file) {
    const char *text = ambi_program_file_text(header->program, file);
    c_bytes(out, arena_format(header->arena, "file%zu", file), text, strlen(text));
}

static void put_import(Header *header, Text *out, size_t file, size_t import) {
    const size_t found = ambi_program_import_file(header->program, file, import);
    text_put(out, "    if (strcmp(importer, ");
    c_string(out, ambi_program_file_name(header->program, file));
    text_put(out, ") == 0 &&\n        strcmp(path, ");
    c_string(out, ambi_program_import_path(header->program, file, import));
    text_put(out, ") == 0)\n        ambi_import_provide(answer, ");
    c_string(out, ambi_program_file_name(header->program, found));
    text_format(out, ", file%zu, sizeof file%zu - 1);\n", found, found);
}

// Returns the callback's name.
static const char *put_importer(Header *header, Text *out) {
    const size_t files = ambi_program_file_count(header->program);
    const char *name = header_claim(header, "import");
    text_format(
        out,
        "static inline void %s(\n"
        "    void *context, const char *importer, const char *path, ambi_import *answer) {\n",
        name);
    for (size_t file = 1; file < files; file++)
        put_text(header, out, file);
    text_put(out, "    (void)context;\n");
    for (size_t file = 0; file < files; file++)
        for (size_t i = 0; i < ambi_program_import_count(header->program, file); i++)
            put_import(header, out, file, i);
    text_put(out, "}\n\n");
    return name;
}

static void put_options(Header *header, Text *out, const char *importer) {
    static const char *const MODES[] = {"AMBI_MATH_PRECISE", "AMBI_MATH_REPRODUCIBLE",
                                        "AMBI_MATH_FAST"};
    const Command *command = header->command;
    text_format(out,
                "    ambi_options *options = NULL;\n"
                "    ambi_status status = ambi_options_create(&options, error);\n"
                "    *program = NULL;\n"
                "    if (status != AMBI_OK)\n"
                "        return status;\n"
                "    ambi_options_set_math(options, %s);\n",
                MODES[load_math_mode(command)]);
    if (command_option(command, OPTION_UNCHECKED))
        text_put(out, "    ambi_options_set_unchecked(options, 1);\n");
    if (command_option(command, OPTION_DEBUG))
        text_put(out, "    ambi_options_set_debug(options, 1);\n");
    if (importer)
        text_format(out, "    ambi_options_set_import_callback(options, %s, NULL);\n", importer);
}

static void put_attaching(Text *out, size_t count) {
    for (size_t i = 0; i < count; i++)
        text_format(out,
                    "    if (status == AMBI_OK)\n"
                    "        status = ambi_binaries_attach(*program, binaries%zu,\n"
                    "                                      sizeof binaries%zu - 1, error);\n",
                    i, i);
    if (count)
        text_put(out, "    if (status != AMBI_OK) {\n"
                      "        ambi_program_release(*program);\n"
                      "        *program = NULL;\n"
                      "    }\n");
}

void header_write_loader(Header *header, const char *name, ambi_bytes *const *binaries,
                         size_t count) {
    static const HeaderMember PARAMETERS[] = {{.name = "program", .mode = AMBI_MODE_OUT},
                                              {.name = "error", .mode = AMBI_MODE_OUT}};
    Text *out = &header->functions;
    const bool is_std = strcmp(header->command->operands.items[0], "std") == 0;
    const bool imports = !is_std && ambi_program_file_count(header->program) > 1;
    const char *importer = imports ? put_importer(header, out) : NULL;
    header_open_function(header, name, "ambi_program **program, ambi_error **error");
    header_fortran_add_function(header, name, PARAMETERS, 2);
    if (!is_std)
        put_text(header, out, 0);
    for (size_t i = 0; i < count; i++)
        c_bytes(out, arena_format(header->arena, "binaries%zu", i), ambi_bytes_data(binaries[i]),
                ambi_bytes_size(binaries[i]));
    put_options(header, out, importer);
    if (is_std) {
        text_put(out, "    status = ambi_compile_std(options, program, error);\n");
    } else {
        text_put(out, "    status = ambi_compile_bytes(");
        c_string(out, ambi_program_file_name(header->program, 0));
        text_put(out, ",\n        file0, sizeof file0 - 1, options, program, error);\n");
    }
    text_put(out, "    ambi_options_release(options);\n");
    put_attaching(out, count);
    text_put(out, "    return status;\n}\n\n");
}
