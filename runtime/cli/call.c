// `FILE ENTRY name=value...` as a prepared entry and its arguments.
#include "cli/call.h"
#include "cli/input.h"
#include "cli/literal.h"
#include "cli/load.h"
#include "cli/message.h"

#include <string.h>

enum { FIRST_VALUE = 2 }; // among the operands

typedef struct {
    Call call;
    const char *spelling; // of the entry, as it was typed
    const ambi_declaration *declaration;
    ambi_entry *prepared; // which owns the parameters' names
    Input *inputs;
    size_t input_count;
    uint64_t seed;
} Builder;

static const char NAME_CHARACTERS[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

const char *call_split(Arena *arena, const char *word, const char **value) {
    const size_t length = strspn(word, NAME_CHARACTERS);
    if (length == 0 || word[length] != '=' || !word[length + 1])
        return NULL;
    *value = word + length + 1;
    return arena_copy(arena, word, length);
}

static const Input *find_input(const Builder *builder, const char *name) {
    for (size_t i = 0; i < builder->input_count; i++)
        if (strcmp(builder->inputs[i].name, name) == 0)
            return &builder->inputs[i];
    return NULL;
}

static bool split_inputs(Builder *builder) {
    Command *command = builder->call.command;
    builder->inputs = arena_allocate(&command->arena, command->operands.count, sizeof(Input));
    size_t piped = strcmp(command->operands.items[0], "-") == 0;
    for (size_t i = FIRST_VALUE; i < command->operands.count; i++) {
        const char *word = command->operands.items[i];
        Input input = {0};
        input.name = call_split(&command->arena, word, &input.text);
        if (!input.name)
            return MISUSED(command, "`%s` is not NAME=VALUE (quote a value that has spaces)", word);
        if (find_input(builder, input.name))
            return MISUSED(command, "`%s` is given twice", input.name);
        if (strcmp(input.text, "-") == 0 && piped++)
            return MISUSED(command, "`%s` would read standard input a second time", word);
        builder->inputs[builder->input_count++] = input;
    }
    return command_number(command, OPTION_SEED, 0, UINT64_MAX, &builder->seed);
}

static bool mentions(const char *text, const char *name) {
    while (*text) {
        const size_t length = strspn(text, NAME_CHARACTERS);
        if (length == strlen(name) && memcmp(text, name, length) == 0)
            return true;
        text += length ? length : 1;
    }
    return false;
}

static bool has_generic_type(const ambi_declaration *entry, size_t parameter) {
    for (size_t i = 0; i < ambi_declaration_generic_count(entry); i++)
        if (mentions(ambi_declaration_parameter_type(entry, parameter),
                     ambi_declaration_generic_name(entry, i)))
            return true;
    return false;
}

static bool prepare(Builder *builder) {
    const ambi_declaration *entry = builder->declaration;
    const char *spelling = builder->spelling;
    Call *call = &builder->call;
    Command *command = call->command;
    ambi_arg *probes = arena_allocate(&command->arena, builder->input_count, sizeof *probes);
    size_t generic_inputs = 0, count = 0;
    for (size_t i = 0; i < ambi_declaration_parameter_count(entry); i++) {
        const Input *input = find_input(builder, ambi_declaration_parameter_name(entry, i));
        if (input && has_generic_type(entry, i)) {
            generic_inputs++;
            count += input_probe(input, &probes[count]);
        }
    }
    if (!ambi_entry_prepare(call->device, call->program, spelling, probes, count, &call->entry,
                            &command->error))
        return true;
    const bool spelt = strchr(spelling, '[') != NULL;
    if (!spelt && generic_inputs && !count && ambi_declaration_needs_generics(entry))
        text_put(&command->why, "a type is inferred only from a file of numbers, not from a "
                                "literal or a generated value");
    return false;
}

static bool apply_tuning(Call *call, const char *path) {
    ambi_tuning *tuning = NULL;
    ambi_error **error = &call->command->error;
    const bool applied = !path || (!ambi_tuning_load(path, &tuning, error) &&
                                   !ambi_device_set_tuning(call->device, tuning, error));
    ambi_tuning_release(tuning);
    return applied;
}

static void warn_if_untuned(const Call *call, const char *path) {
    if (path && !ambi_entry_is_tuned(call->entry))
        message_at(call->command, "ambi", AMBI_SEVERITY_WARNING,
                   "`%s` holds no choice for `%s` on %s, so it changes nothing", path,
                   ambi_signature_entry(ambi_entry_signature(call->entry)),
                   load_device_id(call->device));
}

// A compile-time argument written as a value would otherwise be called unknown, or missing.
static bool check_generics(Builder *builder) {
    const ambi_declaration *entry = builder->declaration;
    for (size_t i = 0; i < ambi_declaration_generic_count(entry); i++) {
        const Input *input = find_input(builder, ambi_declaration_generic_name(entry, i));
        if (input)
            return REFUSE(
                &builder->call.command->why,
                "`%s` is a compile-time parameter, so it goes with the entry: '%s[%s = %s]'",
                input->name, ambi_declaration_name(entry), input->name, input->text);
    }
    return true;
}

static bool open_entry(Builder *builder, const char *tuning) {
    Call *call = &builder->call;
    Command *command = call->command;
    if (!load_program(command, command->operands.items[0], &call->program))
        return false;
    builder->declaration = load_entry(command, call->program, builder->spelling);
    if (!builder->declaration || !check_generics(builder))
        return false;
    for (size_t i = 0; i < builder->input_count; i++)
        if (!input_open(&command->arena, &builder->inputs[i], &command->why))
            return false;
    if (!load_device(command, &call->device) || !apply_tuning(call, tuning) || !prepare(builder))
        return false;
    warn_if_untuned(call, tuning);
    return true;
}

static bool check_names(Builder *builder, const ambi_signature *signature) {
    Command *command = builder->call.command;
    Words names = {0};
    for (size_t i = 0; i < ambi_signature_parameter_count(signature); i++)
        words_add(&command->arena, &names, ambi_signature_parameter_name(signature, i));
    for (size_t i = 0; i < ambi_signature_size_count(signature); i++)
        words_add(&command->arena, &names, ambi_signature_size_name(signature, i));
    for (size_t i = 0; i < builder->input_count; i++) {
        const char *name = builder->inputs[i].name;
        size_t known = 0;
        while (known < names.count && strcmp(names.items[known], name) != 0)
            known++;
        if (known == names.count)
            return REFUSE(&command->why, "`%s` has no parameter or size `%s`%s", builder->spelling,
                          name, message_alternatives(&command->arena, name, names, "it has"));
    }
    return true;
}

static bool is_allocated(const Builder *builder, const ambi_signature *signature, size_t index) {
    return ambi_signature_parameter_mode(signature, index) == AMBI_MODE_OUT &&
           !find_input(builder, ambi_signature_parameter_name(signature, index));
}

static bool is_fixed_by_input(const Builder *builder, const ambi_signature *signature,
                              size_t size) {
    for (size_t i = 0; i < ambi_signature_parameter_count(signature); i++)
        for (size_t axis = 0; axis < ambi_signature_parameter_rank(signature, i); axis++)
            if (ambi_signature_dimension_size(signature, i, axis) == (int64_t)size &&
                !is_allocated(builder, signature, i))
                return true;
    return false;
}

// Names all that is missing at once, where the library would name the first.
static bool check_complete(Builder *builder, const ambi_signature *signature) {
    Command *command = builder->call.command;
    Arena *arena = &command->arena;
    Words missing = {0};
    for (size_t i = 0; i < ambi_signature_parameter_count(signature); i++) {
        const char *name = ambi_signature_parameter_name(signature, i);
        if (!find_input(builder, name) && !is_allocated(builder, signature, i))
            words_add(arena, &missing,
                      arena_format(arena, "`%s: %s`", name,
                                   ambi_declaration_parameter_type(builder->declaration, i)));
    }
    for (size_t i = 0; i < ambi_signature_size_count(signature); i++) {
        const char *name = ambi_signature_size_name(signature, i);
        if (!find_input(builder, name) && !is_fixed_by_input(builder, signature, i))
            words_add(arena, &missing, arena_format(arena, "the size `%s`", name));
    }
    if (!missing.count)
        return true;
    text_format(&command->why, "`%s` needs NAME=VALUE for %s", builder->spelling, missing.items[0]);
    for (size_t i = 1; i < missing.count; i++)
        text_format(&command->why, i + 1 < missing.count ? ", %s" : " and %s", missing.items[i]);
    return false;
}

static ambi_arg host_arg(const Parameter *parameter) {
    const Array *array = &parameter->array;
    if (parameter->mode == AMBI_MODE_VALUE)
        return ambi_value(array->data, array->element->size);
    return ambi_shaped(ambi_struct_array(array->element->size, array->data, 0), (size_t)array->rank,
                       array->shape);
}

static bool read_parameter(Builder *builder, const ambi_signature *signature, size_t index) {
    Call *call = &builder->call;
    Command *command = call->command;
    Parameter *parameter = &call->parameters[index];
    *parameter = (Parameter){
        .name = ambi_signature_parameter_name(signature, index),
        .mode = ambi_signature_parameter_mode(signature, index),
        .array = {.element = input_layout(&command->arena,
                                          ambi_signature_parameter_type(signature, index)),
                  .rank = (int)ambi_signature_parameter_rank(signature, index)},
    };
    const Input *input = find_input(builder, parameter->name);
    if (!input)
        return true;
    if (ambi_signature_parameter_flags(signature, index) & AMBI_LEADING_AXES &&
        !input_choose_rank(&command->arena, input, &parameter->array, &command->why))
        return false;
    if (!input_read(&command->arena, input, builder->seed, &parameter->array, &command->why))
        return false;
    call->args[index] = host_arg(parameter);
    return true;
}

static bool read_size(Builder *builder, const char *name) {
    Call *call = &builder->call;
    const Input *input = find_input(builder, name);
    Array size = {.element = layout_scalar("i64")};
    if (!input)
        return true;
    if (!input_read(&call->command->arena, input, 0, &size, &call->command->why))
        return false;
    call->args[call->arg_count++] = ambi_size(name, (int64_t)scalar_load(size.element, size.data));
    return true;
}

static bool allocate_outputs(Call *call) {
    Command *command = call->command;
    ambi_arg *shapes = arena_allocate(&command->arena, call->parameter_count, sizeof *shapes);
    if (ambi_entry_shapes(call->entry, call->args, call->arg_count, shapes, &command->error))
        return false;
    for (size_t i = 0; i < call->parameter_count; i++) {
        Array *array = &call->parameters[i].array;
        if (call->args[i].kind != AMBI_ARG_OMITTED)
            continue;
        array->rank =
            (int)shapes[i].rank - (shapes[i].type == AMBI_STRUCT ? 0 : layout_axes(array->element));
        memcpy(array->shape, shapes[i].shape, (size_t)array->rank * sizeof *array->shape);
        if (!array_allocate(&command->arena, array, &command->why))
            return false;
        call->args[i] = ambi_fresh(host_arg(&call->parameters[i]));
    }
    return true;
}

// So that its name and its kernels are those of the tuning's choice for these sizes.
static bool select_entry(Builder *builder) {
    Call *call = &builder->call;
    builder->prepared = call->entry;
    return !ambi_entry_select(builder->prepared, call->args, call->arg_count, &call->entry,
                              &call->command->error);
}

static bool read_arguments(Builder *builder) {
    Call *call = &builder->call;
    Arena *arena = &call->command->arena;
    const ambi_signature *signature = ambi_entry_signature(call->entry);
    const size_t sizes = ambi_signature_size_count(signature);
    call->arg_count = call->parameter_count = ambi_signature_parameter_count(signature);
    call->parameters = arena_allocate(arena, call->parameter_count, sizeof *call->parameters);
    call->args = arena_allocate(arena, call->parameter_count + sizes, sizeof *call->args);
    if (!check_names(builder, signature) || !check_complete(builder, signature))
        return false;
    for (size_t i = 0; i < call->parameter_count; i++)
        if (!read_parameter(builder, signature, i))
            return false;
    for (size_t i = 0; i < sizes; i++)
        if (!read_size(builder, ambi_signature_size_name(signature, i)))
            return false;
    return allocate_outputs(call) && select_entry(builder);
}

static void put_declaration(Text *out, const ambi_declaration *entry) {
    static const char *const MODES[] = {[AMBI_MODE_VALUE] = "",
                                        [AMBI_MODE_IN] = "in ",
                                        [AMBI_MODE_OUT] = "out ",
                                        [AMBI_MODE_INOUT] = "inout "};
    const size_t generics = ambi_declaration_generic_count(entry);
    text_put(out, ambi_declaration_name(entry));
    for (size_t i = 0; i < generics; i++) {
        const char *preset = ambi_declaration_generic_default(entry, i);
        text_format(out, "%s%s: %s%s%s", i ? ", " : "[", ambi_declaration_generic_name(entry, i),
                    ambi_declaration_generic_constraint(entry, i), preset ? " = " : "",
                    preset ? preset : "");
    }
    text_put(out, generics ? "](" : "(");
    for (size_t i = 0; i < ambi_declaration_parameter_count(entry); i++)
        text_format(
            out, "%s%s%s: %s", i ? ", " : "", MODES[ambi_declaration_parameter_mode(entry, i)],
            ambi_declaration_parameter_name(entry, i), ambi_declaration_parameter_type(entry, i));
    text_put_char(out, ')');
}

static Exit ask_for_entry(Command *command) {
    const char *file = command->operands.items[0];
    ambi_program *program = NULL;
    if (!load_program(command, file, &program))
        return command_fail(command);
    Text list = {0};
    for (size_t i = 0; i < ambi_program_entry_count(program); i++) {
        text_put(&list, i ? "\n    " : "these:\n    ");
        put_declaration(&list, ambi_program_entry(program, i));
    }
    ambi_program_release(program);
    return command_misuse(
        command, "the name of a kernel or host function must follow `%s`, which has %s",
        load_name(file), list.length ? arena_take(&command->arena, &list) : "none");
}

Exit call_with(Command *command, const char *tuning, bool (*use)(Call *call, void *context),
               void *context) {
    const Words operands = command->operands;
    if (operands.count < FIRST_VALUE ||
        call_split(&command->arena, operands.items[1], &(const char *){NULL}))
        return ask_for_entry(command);
    Builder builder = {.call = {.command = command}, .spelling = operands.items[1]};
    if (!split_inputs(&builder))
        return EXIT_USAGE;
    const bool done =
        open_entry(&builder, tuning) && read_arguments(&builder) && use(&builder.call, context);
    ambi_entry_release(builder.call.entry);
    ambi_entry_release(builder.prepared);
    ambi_device_release(builder.call.device);
    ambi_program_release(builder.call.program);
    return done ? EXIT_OK : command_fail(command);
}
