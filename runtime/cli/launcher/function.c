// The function that launches one kernel, by the steps of docs/generated-code.md.
#include "cli/c_text.h"
#include "cli/launcher/launcher.h"

#include <string.h>

static bool has(const json_t *object, const char *key, const char *text) {
    return strcmp(launcher_text(object, key), text) == 0;
}

static long long number(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static const json_t *list_of(const Launcher *launcher, const char *key) {
    return json_object_get(launcher->kernel, key);
}

static const json_t *finisher(const Launcher *launcher, const json_t *kernel) {
    return launcher_find(json_object_get(launcher->reflection, "kernels"),
                         launcher_text(kernel, "then"));
}

// Whether the kernel, or what finishes it, has such an argument.
static bool passes(const Launcher *launcher, const char *pass, const char *of) {
    for (const json_t *each = launcher->kernel; each; each = finisher(launcher, each)) {
        const json_t *arguments = json_object_get(each, "arguments");
        for (size_t i = 0; i < json_array_size(arguments); i++)
            if (has(json_array_get(arguments, i), "pass", pass) &&
                has(json_array_get(arguments, i), "of", of))
                return true;
    }
    return false;
}

static const char *memory_type(const Launcher *launcher, const char *pointer) {
    return launcher->api->memory ? arena_format(launcher->arena, "%s ", launcher->api->memory)
                                 : pointer;
}

static void put_view(Launcher *launcher, Text *out, const json_t *view, const char *type) {
    const char *name = launcher_text(view, "name");
    const json_t *shape = json_object_get(view, "shape");
    const char *pointer =
        arena_format(launcher->arena, "%s%s *", has(view, "mode", "in") ? "const " : "", type);
    text_format(out, "%s%s, ", memory_type(launcher, pointer), launcher_local(launcher, name));
    if (passes(launcher, "stride", name))
        text_format(out, "const int64_t *ambi_strides_%s, ", name);
    if (passes(launcher, "stride", name) && launcher->api->memory)
        text_format(out, "int64_t ambi_offset_%s, ", name);
    Text comment = {0};
    text_format(&comment, "%s %s", launcher_text(view, "mode"), type);
    for (size_t i = 0; i < json_array_size(shape); i++)
        text_format(&comment, "[%s]", launcher_describe(launcher, json_array_get(shape, i)));
    c_comment(out, arena_take(launcher->arena, &comment));
}

static void put_parameters(Launcher *launcher, Text *out) {
    const json_t *parameters = list_of(launcher, "parameters"), *sizes = list_of(launcher, "sizes");
    for (size_t i = 0; i < json_array_size(parameters); i++) {
        const json_t *each = json_array_get(parameters, i), *type = json_object_get(each, "type");
        const char *name = launcher_local(launcher, launcher_text(each, "name"));
        if (has(each, "mode", "scratch"))
            continue;
        text_put(out, "    ");
        if (has(each, "mode", "value"))
            text_format(out, json_object_get(type, "length") ? "const %s *%s,\n" : "%s %s,\n",
                        launcher_type(launcher, type), name);
        else
            put_view(launcher, out, each, launcher_type(launcher, type));
    }
    for (size_t i = 0; i < json_array_size(sizes); i++)
        text_format(out, "    int64_t %s,\n",
                    launcher_local(launcher, json_string_value(json_array_get(sizes, i))));
    if (passes(launcher, "print", ""))
        text_format(out, "    %sambi_print,\n", memory_type(launcher, "uint32_t *"));
    text_format(out, "    %sambi_fault", memory_type(launcher, "ambi_fault_record *"));
}

static void put_requirement(Text *out, const char *holds, const char *why) {
    text_format(out, "    ambi_launch_require(&ambi_s, %s, ", holds);
    c_string(out, why);
    text_put(out, ");\n");
}

static void put_not_negative(Launcher *launcher, Text *out, const json_t *lengths) {
    for (size_t i = 0; i < json_array_size(lengths); i++) {
        const json_t *length = json_array_get(lengths, i);
        const bool is_size =
            json_is_string(length) &&
            !launcher_find(list_of(launcher, "parameters"), json_string_value(length));
        if (json_is_integer(length) || (is_size && lengths != list_of(launcher, "sizes")))
            continue;
        put_requirement(
            out, arena_format(launcher->arena, "%s >= 0", launcher_formula(launcher, length)),
            arena_format(launcher->arena, "the length `%s` is out of range",
                         launcher_describe(launcher, length)));
    }
}

static void put_checks(Launcher *launcher, Text *out) {
    const json_t *parameters = list_of(launcher, "parameters");
    const json_t *requirements = list_of(launcher, "requires");
    put_not_negative(launcher, out, list_of(launcher, "sizes"));
    for (size_t i = 0; i < json_array_size(requirements); i++) {
        const json_t *each = json_array_get(requirements, i);
        put_requirement(
            out, launcher_formula(launcher, each),
            arena_format(launcher->arena, "it requires `%s`", launcher_describe(launcher, each)));
    }
    for (size_t i = 0; i < json_array_size(parameters); i++) {
        const json_t *each = json_array_get(parameters, i);
        const char *name = launcher_local(launcher, launcher_text(each, "name"));
        put_not_negative(launcher, out, json_object_get(each, "shape"));
        if (!has(each, "mode", "scratch"))
            text_format(out, "    (void)%s;\n", name);
    }
    if (passes(launcher, "fault", ""))
        put_requirement(out, "ambi_fault != NULL", "it needs a fault record");
    else
        text_put(out, "    (void)ambi_fault;\n");
}

static const char *apply(Launcher *launcher, const char *operation, const char *a, const char *b) {
    return arena_format(launcher->arena, "ambi_launch_%s(&ambi_s, %s, %s)", operation, a, b);
}

static const char *digits(Launcher *launcher, const json_t *object, const char *key) {
    return launcher_describe(launcher, json_object_get(object, key));
}

static const char *array_bytes(Launcher *launcher, const json_t *array) {
    const json_t *shape = json_object_get(array, "shape");
    const char *bytes = digits(launcher, array, "bytes");
    for (size_t i = 0; i < json_array_size(shape); i++)
        bytes = apply(launcher, "multiply", bytes,
                      launcher_formula(launcher, json_array_get(shape, i)));
    return bytes;
}

static void put_scratch(Launcher *launcher, Text *out, Text *ending) {
    const json_t *parameters = list_of(launcher, "parameters");
    const HostApi *api = launcher->api;
    for (size_t i = 0; i < json_array_size(parameters); i++) {
        const json_t *each = json_array_get(parameters, i);
        const char *name = launcher_local(launcher, launcher_text(each, "name"));
        if (!has(each, "mode", "scratch"))
            continue;
        text_format(out, "    %s%s = ambi_launch_allocate_%s(&ambi_s, %s%s);\n",
                    memory_type(launcher, "void *"), name, api->target, api->context,
                    array_bytes(launcher, each));
        text_format(ending, "    ambi_launch_free_%s(&ambi_s, %s%s);\n", api->target, api->context,
                    name);
    }
}

// Gives the condition that there is work.
static const char *put_axes(Launcher *launcher, Text *out) {
    const json_t *axes = list_of(launcher, "axes");
    Text has_work = {0};
    text_put(&has_work, "!ambi_s.failure");
    for (size_t i = 0; i < json_array_size(axes); i++) {
        const json_t *axis = json_array_get(axes, i);
        text_format(out,
                    "    const int64_t ambi_start%zu = %s;\n"
                    "    const int64_t ambi_count%zu = ambi_launch_subtract(&ambi_s, %s, "
                    "ambi_start%zu);\n",
                    i, launcher_formula(launcher, json_object_get(axis, "start")), i,
                    launcher_formula(launcher, json_object_get(axis, "end")), i);
        text_format(&has_work, " && ambi_count%zu > 0", i);
    }
    return arena_take(launcher->arena, &has_work);
}

// Of one that the launcher works out. The tag tells which kernel faulted or printed.
static const char *integer_argument(Launcher *launcher, const json_t *argument) {
    Arena *arena = launcher->arena;
    const char *pass = launcher_text(argument, "pass"), *of = launcher_text(argument, "of");
    if (has(argument, "pass", "size"))
        return launcher_local(launcher, of);
    if (has(argument, "pass", "start") || has(argument, "pass", "count"))
        return arena_format(arena, "ambi_%s%lld", pass, number(argument, "axis"));
    if (has(argument, "pass", "stride"))
        return arena_format(arena, "ambi_strides_%s[%lld]", of, number(argument, "dimension"));
    if (has(argument, "pass", "offset"))
        return passes(launcher, "stride", of) ? arena_format(arena, "ambi_offset_%s", of) : "0";
    if (!has(argument, "pass", "tag"))
        return launcher->unknown = pass;
    size_t tag = 0;
    while (json_array_get(json_object_get(launcher->reflection, "kernels"), tag) !=
           launcher->kernel)
        tag++;
    return arena_format(arena, "%zu", tag);
}

// Gives its address and its size.
static const char *put_argument(Launcher *launcher, Text *out, const json_t *argument, size_t at) {
    const json_t *type = json_object_get(argument, "type");
    const char *name = launcher_local(launcher, launcher_text(argument, "of"));
    if (has(argument, "pass", "shared"))
        return "NULL, 0";
    if (has(argument, "pass", "fault") || has(argument, "pass", "print")) {
        name = arena_format(launcher->arena, "ambi_%s", launcher_text(argument, "pass"));
    } else if (!has(argument, "pass", "value") && !has(argument, "pass", "view")) {
        const char *value = integer_argument(launcher, argument);
        const char *spelt = type ? launcher_type(launcher, type) : "int";
        name = arena_format(launcher->arena, "ambi_argument%zu", at);
        text_format(out, "        const %s %s = (%s)%s;\n", spelt, name, spelt, value);
    }
    if (json_object_get(type, "length"))
        return arena_format(launcher->arena, "%s, %lld", name, number(argument, "bytes"));
    return arena_format(launcher->arena, "&%s, sizeof %s", name, name);
}

static void put_arguments(Launcher *launcher, Text *out) {
    const json_t *arguments = list_of(launcher, "arguments");
    Text list = {0};
    for (size_t i = 0; i < json_array_size(arguments); i++)
        text_format(&list, "            {%s},\n",
                    put_argument(launcher, out, json_array_get(arguments, i), i));
    text_format(out, "        const ambi_launch_argument ambi_arguments[] = {\n%s%s",
                arena_take(launcher->arena, &list), "            {NULL, 0}};\n");
}

static const char *groups_of(Launcher *launcher, const json_t *rule) {
    const json_t *axes = json_object_get(rule, "axes");
    const char *total = "1";
    for (size_t i = 0; i < json_array_size(axes); i++) {
        const char *count = arena_format(launcher->arena, "ambi_count%s",
                                         launcher_describe(launcher, json_array_get(axes, i)));
        total = i ? apply(launcher, "multiply", total, count) : count;
    }
    if (number(rule, "padding"))
        total = apply(launcher, "add", total, digits(launcher, rule, "padding"));
    return number(rule, "per_group") == 1
               ? total
               : apply(launcher, "ceil_div", total, digits(launcher, rule, "per_group"));
}

static const char *shared_bytes(Launcher *launcher, Text *out) {
    const json_t *shared = list_of(launcher, "shared"), *arrays = json_object_get(shared, "arrays");
    const char *total = digits(launcher, shared, "dynamic_bytes");
    for (size_t i = 0; i < json_array_size(arrays); i++) {
        const json_t *array = json_array_get(arrays, i);
        put_not_negative(launcher, out, json_object_get(array, "shape"));
        const char *rounded =
            arena_format(launcher->arena, "%s & ~15",
                         apply(launcher, "add", array_bytes(launcher, array), "15"));
        total = apply(launcher, "add", total, rounded);
    }
    return total;
}

static void put_plan(Launcher *launcher, Text *out, const char *shared) {
    Text block = {0}, groups = {0}, limits = {0};
    for (size_t i = 0; i < 3; i++) {
        const json_t *rule = json_array_get(list_of(launcher, "grid"), i);
        const char *comma = i ? ", " : "";
        text_format(&block, "%s%s", comma,
                    launcher_describe(launcher, json_array_get(list_of(launcher, "block"), i)));
        text_format(&groups, "%s%s", comma, groups_of(launcher, rule));
        text_format(&limits, "%s%lld", comma, number(rule, "limit"));
    }
    text_format(out,
                "        ambi_launch_plan ambi_plan = {\n            ambi_arguments, %zu, {%s},\n"
                "            {%s},\n            {%s}, %s, %s};\n",
                json_array_size(list_of(launcher, "arguments")),
                arena_take(launcher->arena, &block), arena_take(launcher->arena, &groups),
                arena_take(launcher->arena, &limits), shared,
                digits(launcher, launcher->kernel, "grid_is_folded"));
}

static void put_launch(Launcher *launcher, Text *out) {
    const char *shared = shared_bytes(launcher, out);
    text_format(out, "    if (%s) {\n", put_axes(launcher, out));
    put_arguments(launcher, out);
    put_plan(launcher, out, shared);
    text_format(out, "        ambi_launch_run_%s(&ambi_s, %s", launcher->api->target,
                launcher->api->context);
    launcher_fill_in(out, launcher->api->kernel, launcher_text(launcher->kernel, "symbol"));
    text_put(out, ", &ambi_plan);\n    }\n");
}

// A block of its own lets it have the first launch's names.
static void put_block(Launcher *launcher, Text *out) {
    Text block = {0};
    put_launch(launcher, &block);
    text_put(out, "    {\n");
    for (const char *at = text_string(&block); *at; at += strcspn(at, "\n") + 1)
        text_format(out, "    %.*s\n", (int)strcspn(at, "\n"), at);
    text_put(out, "    }\n");
    text_free(&block);
}

void launcher_put_function(Launcher *launcher, Text *out, const char *name) {
    const json_t *first = launcher->kernel;
    Text ending = {0};
    text_format(out, "static inline ambi_launch_status %s(\n", name);
    if (*launcher->api->parameters)
        text_format(out, "    %s\n", launcher->api->parameters);
    put_parameters(launcher, out);
    text_put(out, ") {\n    ambi_launch_status ambi_s = {NULL, 0};\n");
    put_checks(launcher, out);
    put_scratch(launcher, out, &ending);
    for (; launcher->kernel; launcher->kernel = finisher(launcher, launcher->kernel))
        (finisher(launcher, first) ? put_block : put_launch)(launcher, out);
    text_format(out, "%s    return ambi_s;\n}\n\n", arena_take(launcher->arena, &ending));
}
