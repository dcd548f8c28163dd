// Steers PoCL's kernel compiler away from its known bugs, which only its environment can do.
#include "backends/opencl/objects.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name, *value;
} PoclSetting;

// All of these change what PoCL builds. One with no value is left to the user.
static const PoclSetting SETTINGS[] = {
    // The default way of running a group's threads loses branches after a conditional barrier.
    {"POCL_WORK_GROUP_METHOD", "cbs"},
    // PoCL 7 repeats a load after a barrier, where the memory may have changed.
    {"POCL_PREGION_VALUE_REMAT", "0"},
    {"POCL_EXTRA_BUILD_FLAGS", NULL},
};

bool opencl_is_pocl(const char *platform) {
    return strcmp(platform, "Portable Computing Language") == 0;
}

static void set_defaults(void) {
    for (size_t i = 0; i < COUNT_OF(SETTINGS); i++)
        if (SETTINGS[i].value)
            (void)setenv(SETTINGS[i].name, SETTINGS[i].value, 0);
}

void opencl_steer_pocl(const DeviceDescription *description) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (opencl_is_pocl(description->platform) &&
        target_has_bug(&description->target, BUG_WORK_GROUP_METHOD))
        pthread_once(&once, set_defaults);
}

void opencl_append_pocl_settings(const DeviceDescription *description, Text *identity) {
    for (size_t i = 0; opencl_is_pocl(description->platform) && i < COUNT_OF(SETTINGS); i++) {
        const char *value = getenv(SETTINGS[i].name);
        text_format(identity, "%s\n", value ? value : "");
    }
}
