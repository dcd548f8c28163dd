// The vendor's driver, for tests that act as other code beside Ambi.
#ifndef AMBI_TESTS_API_DRIVER_H
#define AMBI_TESTS_API_DRIVER_H

#include "support.h"

#include <dlfcn.h>

static void *driver;

// On HIP, a function of CUDA's stands for its like.
static inline void *driver_function(const char *name) {
    static const char *const alike[][2] = {
#define DRIVER(cuda, hip) {#cuda, #hip},
#define COMPILER(nvrtc, hiprtc)
#include "backends/hip/alike.def"
    };
    for (size_t i = 0; backend_is("hip") && i < COUNT(alike); i++) {
        const size_t length = strlen(alike[i][0]);
        if (strncmp(name, alike[i][0], length) == 0 && (!name[length] || name[length] == '_'))
            return dlsym(driver, alike[i][1]);
    }
    return dlsym(driver, name);
}

// Calls a driver's function that has this result and these parameters.
#define DRIVER(result, name, ...) (__extension__(result(*)(__VA_ARGS__)) driver_function(#name))

static inline void load_driver(const char *backend, const char *library) {
    if (!backend_is(backend))
        skip();
    driver = dlopen(library, RTLD_NOW);
    assert_non_null(driver);
}

// Takes the copy that Ambi has loaded.
static inline void load_hip(void) {
    char name[] = "libamdhip64.so.5";
    while (!dlopen(name, RTLD_NOW | RTLD_NOLOAD) && name[sizeof name - 2] < '9')
        name[sizeof name - 2]++;
    load_driver("hip", name);
}

#endif
