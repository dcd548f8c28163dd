// `ambi devices`: what is there to run on, and why the rest is not.
#include "cli/json.h"
#include "cli/message.h"
#include "cli/units.h"

#include <inttypes.h>

static const char *const BACKENDS[] = {"cuda", "opencl", "hip", "cpu"};

static const char *const TEXT_KEYS[] = {
    [AMBI_INFO_ID] = "id",         [AMBI_INFO_BACKEND] = "backend",
    [AMBI_INFO_NAME] = "name",     [AMBI_INFO_PLATFORM] = "platform",
    [AMBI_INFO_DRIVER] = "driver", [AMBI_INFO_ARCH] = "arch",
};

static const struct {
    const char *key;
    bool is_flag;
} NUMBER_KEYS[] = {
    [AMBI_INFO_IS_GPU] = {"is_gpu", true},
    [AMBI_INFO_COMPUTE_UNITS] = {"compute_units", false},
    [AMBI_INFO_MEMORY_BYTES] = {"memory_bytes", false},
    [AMBI_INFO_MAX_ALLOCATION] = {"max_allocation", false},
    [AMBI_INFO_WARP] = {"warp", false},
    [AMBI_INFO_MAX_THREADS] = {"max_threads", false},
    [AMBI_INFO_SHARED_BYTES] = {"shared_bytes", false},
    [AMBI_INFO_DEVICE_SYNC] = {"device_sync", true},
    [AMBI_INFO_NVIDIA_SM] = {"nvidia_sm", false},
    [AMBI_INFO_ARGUMENT_BYTES] = {"argument_bytes", false},
    [AMBI_INFO_HAS_F64] = {"has_f64", true},
    [AMBI_INFO_HAS_ATOMICS64] = {"has_atomics64", true},
};

static json_t *describe(const ambi_device_info *info) {
    json_t *device = json_object();
    for (size_t i = 0; i < sizeof TEXT_KEYS / sizeof *TEXT_KEYS; i++)
        report_set(device, TEXT_KEYS[i],
                   report_string(ambi_device_info_text(info, (ambi_info_text)i)));
    for (size_t i = 0; i < sizeof NUMBER_KEYS / sizeof *NUMBER_KEYS; i++) {
        const int64_t number = ambi_device_info_number(info, (ambi_info_number)i);
        report_set(device, NUMBER_KEYS[i].key,
                   NUMBER_KEYS[i].is_flag ? json_boolean(number) : json_integer(number));
    }
    return device;
}

static void print_json(const ambi_device_list *list) {
    json_t *report = report_create("ambi-devices"), *devices = json_array(),
           *missing = json_object();
    for (size_t i = 0; i < ambi_device_list_count(list); i++)
        report_append(devices, describe(ambi_device_list_at(list, i)));
    for (size_t i = 0; i < sizeof BACKENDS / sizeof *BACKENDS; i++) {
        const char *problem = ambi_device_list_problem(list, BACKENDS[i]);
        if (problem)
            report_set(missing, BACKENDS[i], report_string(problem));
    }
    report_set(report, "devices", devices);
    report_set(report, "missing", missing);
    report_print(report);
}

static const char *bytes_of(Arena *arena, const ambi_device_info *info, ambi_info_number key) {
    return units_bytes(arena, (double)ambi_device_info_number(info, key));
}

static bool flushes_subnormals(const ambi_device_info *info) {
    ambi_target *target = NULL;
    const bool flushes = !ambi_device_info_target(info, &target, NULL) &&
                         !ambi_target_get(target, AMBI_TARGET_HAS_SUBNORMALS);
    ambi_target_release(target);
    return flushes;
}

static void print_device(Arena *arena, const ambi_device_info *info) {
    const char *arch = ambi_device_info_text(info, AMBI_INFO_ARCH);
    (void)printf("%-9s %s (%s%s%s)\n", ambi_device_info_text(info, AMBI_INFO_ID),
                 ambi_device_info_text(info, AMBI_INFO_NAME),
                 ambi_device_info_number(info, AMBI_INFO_IS_GPU) ? "GPU" : "CPU", *arch ? ", " : "",
                 arch);
    (void)printf("%10s%s %s\n", "", ambi_device_info_text(info, AMBI_INFO_PLATFORM),
                 ambi_device_info_text(info, AMBI_INFO_DRIVER));
    (void)printf("%10scompute units %" PRId64 ", memory %s, largest buffer %s\n", "",
                 ambi_device_info_number(info, AMBI_INFO_COMPUTE_UNITS),
                 bytes_of(arena, info, AMBI_INFO_MEMORY_BYTES),
                 bytes_of(arena, info, AMBI_INFO_MAX_ALLOCATION));
    (void)printf("%10swarp %" PRId64 ", threads in a group %" PRId64 ", shared memory %s%s%s%s\n",
                 "", ambi_device_info_number(info, AMBI_INFO_WARP),
                 ambi_device_info_number(info, AMBI_INFO_MAX_THREADS),
                 bytes_of(arena, info, AMBI_INFO_SHARED_BYTES),
                 ambi_device_info_number(info, AMBI_INFO_HAS_F64) ? "" : ", no f64",
                 ambi_device_info_number(info, AMBI_INFO_HAS_ATOMICS64) ? ""
                                                                        : ", no 64-bit atomics",
                 flushes_subnormals(info) ? ", flushes subnormals" : "");
}

static void print_text(Arena *arena, const ambi_device_list *list) {
    for (size_t i = 0; i < ambi_device_list_count(list); i++)
        print_device(arena, ambi_device_list_at(list, i));
    for (size_t i = 0; i < sizeof BACKENDS / sizeof *BACKENDS; i++) {
        const char *problem = ambi_device_list_problem(list, BACKENDS[i]);
        if (problem)
            (void)printf("\nNo %s device: %s\n", BACKENDS[i], problem);
    }
}

static Exit list_devices(Command *command) {
    ambi_device_list *list = NULL;
    if (ambi_device_list_create(&list, &command->error))
        return command_fail(command);
    if (command_option(command, OPTION_JSON))
        print_json(list);
    else
        print_text(&command->arena, list);
    ambi_device_list_release(list);
    return EXIT_OK;
}

const Subcommand DEVICES_SUBCOMMAND = {
    .name = "devices",
    .summary = "list the devices and their limits",
    .operands = "",
    .choices = "",
    .options = OPTION_BIT(JSON),
    .details = "Lists the devices and their limits. For a back end with none, it says what was\n"
               "tried and what to install.",
    .example = "--json",
    .run = list_devices,
};
