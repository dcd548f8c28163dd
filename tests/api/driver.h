// The vendor's driver, for tests that act as other code beside Ambi.
#ifndef AMBI_TESTS_API_DRIVER_H
#define AMBI_TESTS_API_DRIVER_H

#include "support.h"

#include <dlfcn.h>

static void *driver;

// Calls a driver's function that has this result and these parameters.
#define DRIVER(result, name, ...) (__extension__(result(*)(__VA_ARGS__)) dlsym(driver, #name))

static inline void load_driver(const char *backend, const char *library) {
    if (!backend_is(backend))
        skip();
    driver = dlopen(library, RTLD_NOW);
    assert_non_null(driver);
}

#endif
