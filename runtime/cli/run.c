// `ambi run`: calls an entry, and prints or saves its results.
#include "cli/call.h"
#include "cli/image.h"
#include "cli/load.h"
#include "cli/message.h"
#include "cli/npy.h"
#include "cli/show.h"

#include <string.h>

enum { DEFAULT_FPS = 20, MAX_FPS = 1000 };

typedef struct {
    const char *name, *path;
    const Array *array;
} Save;

typedef struct {
    Save *saves;
    size_t save_count;
    uint64_t fps;
    bool json;
    bool output_taken; // a file goes to standard output
} Plan;

static bool has_other_extension(const char *path) {
    return strchr(path + os_folder_length(path), '.') && !file_has_extension(path, ".npy") &&
           !file_has_extension(path, ".png");
}

static bool read_plan(Command *command, Plan *plan) {
    const Words words = command->options[OPTION_SAVE];
    plan->saves = arena_allocate(&command->arena, words.count, sizeof *plan->saves);
    for (; plan->save_count < words.count; plan->save_count++) {
        Save *save = &plan->saves[plan->save_count];
        const char *word = words.items[plan->save_count];
        save->name = call_split(&command->arena, word, &save->path);
        if (!save->name)
            return MISUSED(command, "--save takes NAME=FILE, not `%s`", word);
        if (has_other_extension(save->path))
            return MISUSED(command, "--save writes .npy and .png files, not `%s`", save->path);
        for (const Save *earlier = plan->saves; earlier < save; earlier++)
            if (file_is_same(earlier->path, save->path))
                return MISUSED(command, "two results are to be saved as `%s`", save->path);
        plan->output_taken |= strcmp(save->path, "-") == 0;
    }
    return command_number(command, OPTION_FPS, 1, MAX_FPS, &plan->fps);
}

// Done before the call, so that a long run is not lost to a slip.
static bool aim_save(const Call *call, Save *save) {
    Command *command = call->command;
    Words names = {0};
    for (const Parameter *each = call->parameters; each < call->parameters + call->parameter_count;
         each++) {
        if (!parameter_is_written(each))
            continue;
        words_add(&command->arena, &names, each->name);
        if (strcmp(each->name, save->name) == 0)
            save->array = &each->array;
    }
    if (!save->array)
        return REFUSE(&command->why, "there is no result `%s` to save%s", save->name,
                      message_alternatives(&command->arena, save->name, names, "the results are"));
    return load_check_output(command, call->program, save->path) &&
           (!file_has_extension(save->path, ".png") ||
            image_check(save->path, save->array, &command->why));
}

static bool is_saved(const Plan *plan, const Parameter *parameter) {
    for (size_t i = 0; i < plan->save_count; i++)
        if (plan->saves[i].array == &parameter->array)
            return true;
    return false;
}

static void print_results(const Call *call, const Plan *plan) {
    FILE *out = plan->output_taken ? stderr : stdout;
    const char *separator = "";
    (void)fputs(plan->json ? "{" : "", out);
    for (const Parameter *each = call->parameters; each < call->parameters + call->parameter_count;
         each++) {
        if (!parameter_is_written(each) || is_saved(plan, each))
            continue;
        if (plan->json) {
            (void)fprintf(out, "%s\"%s\": ", separator, each->name);
            show_json(out, &each->array);
            separator = ", ";
        } else {
            show_array(out, each->name, &each->array);
        }
    }
    (void)fputs(plan->json ? "}\n" : "", out);
}

static void print_aside(void *context, const char *text, size_t length) {
    (void)context;
    (void)fwrite(text, 1, length, stderr);
}

static bool run_call(Call *call, void *context) {
    Command *command = call->command;
    const Plan *plan = context;
    for (size_t i = 0; i < plan->save_count; i++)
        if (!aim_save(call, &plan->saves[i]))
            return false;
    if (plan->json || plan->output_taken)
        ambi_device_set_print(call->device, print_aside, NULL);
    if (ambi_entry_call(call->entry, NULL, call->args, call->arg_count, &command->error))
        return false;
    print_results(call, plan);
    bool all_saved = true;
    for (const Save *save = plan->saves; save < plan->saves + plan->save_count; save++)
        if (!(file_has_extension(save->path, ".png")
                  ? image_save(save->path, save->array, (int)plan->fps, &command->why)
                  : npy_save(save->path, save->array, &command->why))) {
            command_fail(command);
            all_saved = false;
        }
    return all_saved;
}

static Exit run_entry(Command *command) {
    Plan plan = {.fps = DEFAULT_FPS, .json = command_option(command, OPTION_JSON) != NULL};
    if (!read_plan(command, &plan))
        return EXIT_USAGE;
    return call_with(command, command_option(command, OPTION_TUNING), run_call, &plan);
}

const Subcommand RUN_SUBCOMMAND = {
    .name = "run",
    .summary = "run a kernel or a host function, and print its results",
    .operands = CALL_OPERANDS,
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .options = CALL_OPTIONS | OPTION_BIT(SAVE) | OPTION_BIT(FPS) | OPTION_BIT(JSON),
    .repeatable = OPTION_BIT(SAVE),
    .details = "Runs a kernel or a host function, and prints its out and inout parameters.\n"
               "Compile-time arguments come from a file's elements, or as in 'sort[u32]'.\n"
               "With no ENTRY, it lists those that the file has.\n\n"
               "values:\n"
               "  a=2.5  on=true  n=1000      a scalar, or a size that no input fixes\n"
               "  x=[1,2,3]  m=[[1,2],[3,4]]  a literal; a vector or struct is an inner list\n"
               "  x=data.npy  img=photo.png   a file; vector lanes are the last axis\n"
               "  x=zeros:4x4                 generated; also ones:N, iota:N and random:N",
    .example = "examples/saxpy.ambi saxpy a=2 'x=[1,2,3]' 'y=[10,20,30]'",
    .run = run_entry,
};
