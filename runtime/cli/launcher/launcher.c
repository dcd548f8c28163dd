// A launcher header: its types, a function for each kernel, and the words for faults.
#include "cli/launcher/launcher.h"
#include "cli/c_text.h"

#include <string.h>

const char *launcher_text(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

const json_t *launcher_find(const json_t *list, const char *name) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (strcmp(launcher_text(json_array_get(list, i), "name"), name) == 0)
            return json_array_get(list, i);
    return NULL;
}

const char *launcher_local(const Launcher *launcher, const char *name) {
    const json_t *parameters = json_object_get(launcher->kernel, "parameters");
    for (size_t i = 0; strchr(name, ' ') && i < json_array_size(parameters); i++)
        if (strcmp(launcher_text(json_array_get(parameters, i), "name"), name) == 0)
            return arena_format(launcher->arena, "ambi_scratch%zu", i); // the compiler's own
    // A parameter must hide neither a kernel's symbol nor a type of OpenCL's.
    if (strstr(name, "_ambi") || strncmp(name, "cl_", 3) == 0)
        return arena_format(launcher->arena, "ambi_own_%s", name);
    return c_local_name(launcher->arena, name, launcher->prefix, true);
}

const char *launcher_claim(Launcher *launcher, const char *name) {
    return c_claim(launcher->arena, launcher->names, launcher->prefix, name);
}

void launcher_fill_in(Text *out, const char *text, const char *word) {
    for (; *text; text++)
        text_append(out, *text == '@' ? word : text, *text == '@' ? strlen(word) : 1);
}

static const char *scalar_type(Launcher *launcher, const char *name) {
    if (strcmp(name, "bool") == 0)
        return name;
    if (*name == 'i' || *name == 'u')
        return arena_format(launcher->arena, "%sint%s_t", *name == 'u' ? "u" : "", name + 1);
    if (strcmp(name, "f32") == 0 || strcmp(name, "f64") == 0)
        return name[1] == '3' ? "float" : "double";
    return name[1] == '8' ? "uint8_t" : "uint16_t";
}

static void put_fields(Launcher *launcher, Text *out, const json_t *fields) {
    for (size_t i = 0; i < json_array_size(fields); i++) {
        const json_t *field = json_array_get(fields, i), *type = json_object_get(field, "type");
        const char *name = launcher_text(field, "name");
        text_format(out, "    %s %s", launcher_type(launcher, type),
                    c_local_name(launcher->arena, name, launcher->prefix, false));
        for (; json_object_get(type, "length"); type = json_object_get(type, "element"))
            text_format(out, "[%s]", launcher_describe(launcher, json_object_get(type, "length")));
        text_put(out, ";\n");
    }
}

static const char *define_type(Launcher *launcher, const json_t *type) {
    const json_t *record =
        json_array_get(json_object_get(launcher->reflection, "structs"),
                       (size_t)json_integer_value(json_object_get(type, "struct")));
    const char *vector = json_string_value(type);
    const char *own = vector ? vector : launcher_text(record, "name");
    Text fields = {0};
    if (vector) {
        const char *cross = strchr(vector, 'x');
        const char *lane = arena_copy(launcher->arena, vector, (size_t)(cross - vector));
        text_format(&fields, "    %s %.*s;\n", scalar_type(launcher, lane),
                    3 * (cross[1] - '0') - 2, "x, y, z, w");
    } else {
        put_fields(launcher, &fields, json_object_get(record, "fields"));
    }
    const char *name = launcher_claim(launcher, c_word(launcher->arena, own, strlen(own)));
    text_format(&launcher->types, "typedef struct {\n%s} %s;\n\n",
                arena_take(launcher->arena, &fields), name);
    return name;
}

const char *launcher_type(Launcher *launcher, const json_t *type) {
    while (json_object_get(type, "element"))
        type = json_object_get(type, "element");
    const char *name = json_string_value(type);
    if (name && !strchr(name, 'x'))
        return scalar_type(launcher, name);
    const char *key = name ? name : launcher_describe(launcher, json_object_get(type, "struct"));
    if (!json_object_get(launcher->type_names, key))
        report_set(launcher->type_names, key, json_string(define_type(launcher, type)));
    return launcher_text(launcher->type_names, key);
}

// S is the subject, R the reason, and a digit one of the record's numbers.
static const char *wording(const json_t *site) {
    static const char *const WORDS[][2] = {
        {"index", "index 0 is out of range for `S` (length 1)"},
        {"slice", "the slice 0..2 is out of range for `S` (length 1)"},
        {"reshape", "a shape of 0 elements is out of range for `S`, which has 1"},
        {"step", "the step 0 is out of range"},
        {"shape", "shape mismatch: `S` has the length 0, but `R` needs 1"},
        {"overflow", "overflow in `R`"},
        {"division", "division by zero"},
        {"requires", "`R` requires `S`"}};
    for (size_t i = 0; i < sizeof WORDS / sizeof *WORDS; i++)
        if (strcmp(WORDS[i][0], launcher_text(site, "kind")) == 0)
            return WORDS[i][1];
    return *launcher_text(site, "reason") ? "assertion failed: R" : "assertion failed";
}

// The user's own text goes in as arguments, and never into the format.
static void put_site(Launcher *launcher, Text *out, const json_t *site) {
    Text arguments = {0};
    text_format(out, "return snprintf(text, size, \"%%s:%s:%s: fault: ",
                launcher_describe(launcher, json_object_get(site, "line")),
                launcher_describe(launcher, json_object_get(site, "column")));
    c_string(&arguments, launcher_text(site, "file"));
    for (const char *at = wording(site); *at; at++) {
        const bool is_unsigned = *at == '0' && json_is_true(json_object_get(site, "is_unsigned"));
        if (*at == 'S' || *at == 'R') {
            text_put(out, "%s");
            text_put(&arguments, ", ");
            c_string(&arguments, launcher_text(site, *at == 'S' ? "subject" : "reason"));
        } else if (strchr("012", *at)) {
            text_put(out, is_unsigned ? "%llu" : "%lld");
            text_format(&arguments, ", (%slong long)fault->numbers[%c]",
                        is_unsigned ? "unsigned " : "", *at);
        } else {
            text_put_char(out, *at);
        }
    }
    text_format(out, "\",\n            %s);\n", arena_take(launcher->arena, &arguments));
}

static void put_describer(Launcher *launcher, Text *out, const char *name) {
    const json_t *kernels = json_object_get(launcher->reflection, "kernels");
    text_format(out,
                "/* As snprintf, with the message for a fault record that is in host memory. */\n"
                "static inline int %s(const ambi_fault_record *fault, char *text, size_t size) {\n",
                name);
    for (size_t tag = 0; tag < json_array_size(kernels); tag++) {
        const json_t *sites = json_object_get(json_array_get(kernels, tag), "fault_sites");
        for (size_t i = 0; i < json_array_size(sites); i++) {
            text_format(out, "    if (fault->tag == %zu && fault->site == %zu)\n        ", tag,
                        i + 1);
            put_site(launcher, out, json_array_get(sites, i));
        }
    }
    text_put(out,
             "    return snprintf(text, size, \"%s\", fault->site ? \"a fault\" : \"no fault\");\n"
             "}\n\n");
}

static void put_builder(Launcher *launcher, Text *out, const char *name,
                        const ambi_output *output) {
    Text flags = {0};
    for (size_t i = 0; i < ambi_output_flag_count(output); i++)
        text_format(&flags, "%s%s", i ? " " : "", ambi_output_flag(output, i));
    text_format(out,
                "/* Builds the source. Even after a failure, release `*program` if it is set. */\n"
                "static inline ambi_launch_status %s(cl_context context, cl_program *program) {\n",
                name);
    c_bytes(out, "bytes", ambi_output_text(output), ambi_output_length(output));
    text_put(out, "    ambi_launch_status s = {NULL, 0};\n"
                  "    const char *source = (const char *)bytes;\n"
                  "    cl_int code = CL_SUCCESS;\n"
                  "    *program = clCreateProgramWithSource(context, 1, &source, NULL, &code);\n"
                  "    if (ambi_launch_check(&s, code, \"clCreateProgramWithSource failed\"))\n"
                  "        code = clBuildProgram(*program, 0, NULL, ");
    c_string(out, arena_take(launcher->arena, &flags));
    text_put(out, ", NULL, NULL);\n"
                  "    ambi_launch_check(&s, code, \"clBuildProgram failed\");\n"
                  "    return s;\n}\n\n");
}

// What a kernel names in its `then` has no function of its own.
static bool put_functions(Launcher *launcher, Text *out, Text *why) {
    const json_t *kernels = json_object_get(launcher->reflection, "kernels");
    json_t *finishers = json_object();
    for (size_t i = 0; i < json_array_size(kernels); i++) {
        set_add(finishers, launcher_text(json_array_get(kernels, i), "then"));
        set_add(launcher->names, launcher_text(json_array_get(kernels, i), "symbol"));
    }
    const char *name = NULL;
    for (size_t i = 0; i < json_array_size(kernels) && !launcher->unknown; i++) {
        launcher->kernel = json_array_get(kernels, i);
        name = launcher_text(launcher->kernel, "name");
        const char *word =
            strpbrk(name, "[. ") ? c_word(launcher->arena, name, strlen(name)) : name;
        if (!json_object_get(finishers, name))
            launcher_put_function(launcher, out, launcher_claim(launcher, word));
    }
    json_decref(finishers);
    return !launcher->unknown ||
           REFUSE(why,
                  "a launcher cannot work out `%s`, which the lengths, ranges or requirements of "
                  "`%s` use; make that value a parameter, or leave the kernel out with --entry",
                  launcher->unknown, name);
}

static void put_opening(Launcher *launcher, Text *out, const char *file) {
    const HostApi *api = launcher->api;
    c_comment(out, arena_format(launcher->arena,
                                "Made by `ambi emit` from %s. Edit that, not this.\n%s", file,
                                api->memory ? "It holds the emitted source."
                                            : "Include it after the emitted source."));
    text_format(out,
                "#ifndef AMBI_LAUNCHER_FORMAT_%s\n#define AMBI_LAUNCHER_FORMAT_%s 1\n\n"
                "#include <stdbool.h>\n#include <stdint.h>\n#include <stdio.h>\n"
                "#include <stdlib.h>\n%s\n%s"
                "#ifndef AMBI_LAUNCHER_1_%s\n#define AMBI_LAUNCHER_1_%s\n",
                launcher->prefix, launcher->prefix, api->includes, LAUNCHER_SUPPORT, api->target,
                api->target);
    launcher_fill_in(out, api->support, api->target);
    text_put(out, "#endif\n\n");
}

bool launcher_write(Command *command, const ambi_output *output, const char *prefix, Text *out) {
    json_error_t error;
    json_t *reflection = json_loads(ambi_output_reflection(output), 0, &error);
    if (!reflection)
        return REFUSE(&command->why, "a launcher cannot be written: %s", error.text);
    Launcher launcher = {.arena = &command->arena,
                         .prefix = prefix,
                         .api = launcher_api(launcher_text(reflection, "target")),
                         .reflection = reflection,
                         .names = json_object(),
                         .type_names = json_object()};
    Text functions = {0};
    put_describer(&launcher, &functions, launcher_claim(&launcher, "describe_fault"));
    const char *builder = launcher_claim(&launcher, "build");
    const bool written = put_functions(&launcher, &functions, &command->why);
    if (launcher.api->memory)
        put_builder(&launcher, &functions, builder, output);
    put_opening(&launcher, out, command->operands.items[0]);
    text_format(out, "%s%s#endif\n", arena_take(launcher.arena, &launcher.types),
                arena_take(launcher.arena, &functions));
    json_decref(reflection);
    json_decref(launcher.names);
    json_decref(launcher.type_names);
    return written;
}
