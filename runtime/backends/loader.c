// Opens vendors' libraries and looks up their functions.
#include "backends/loader.h"

#include "os/libraries.h"

#include <stdlib.h>
#include <string.h>

void *loader_open(const char *const *names, Text *reason) {
    for (const char *const *name = names; *name; name++) {
        void *library = os_open_library(*name, name == names ? reason : NULL);
        if (library)
            return library;
    }
    return NULL;
}

const char *loader_bind(void *library, const LoaderSymbol *symbols, size_t count, void *table) {
    for (size_t i = 0; i < count; i++) {
        void *address = os_find_symbol(library, symbols[i].name);
        if (!address)
            return symbols[i].name;
        memcpy((char *)table + symbols[i].offset, &address, sizeof address);
    }
    return NULL;
}

void *loader_allocate(size_t bytes, BackendError *error) {
    void *memory = calloc(1, bytes);
    if (!memory)
        backend_fail(error, BACKEND_OUT_OF_MEMORY, "out of host memory");
    return memory;
}

bool loader_run_compiler(SessionStep *step, void *context, BackendError *error) {
    Session session = {0};
    const bool ran = session_run_deep(&session, step, context);
    session_free(&session);
    return ran || backend_fail(error, BACKEND_OUT_OF_MEMORY, "out of host memory");
}
