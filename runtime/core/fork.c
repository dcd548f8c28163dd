// Tells a child of `fork` from the process that started the drivers, whose threads it lacks.
#include "core/fork.h"

#include "api/for_runtime.h"
#include "os/threads.h"

#include <stdatomic.h>

// Like the driver tables, this belongs to the process.
static struct {
    pthread_once_t watching;
    atomic_uint generation;
    atomic_uint driver_generation; // 1 more than the generation that started one, or 0
} process = {.watching = PTHREAD_ONCE_INIT};

static void enter_child(void) {
    atomic_fetch_add(&process.generation, 1);
}

static void start_watching(void) {
    os_watch_forks(enter_child);
}

void fork_watch(void) {
    (void)pthread_once(&process.watching, start_watching);
}

unsigned fork_generation(void) {
    return atomic_load_explicit(&process.generation, memory_order_relaxed);
}

void fork_note_driver_started(void) {
    atomic_store(&process.driver_generation, fork_generation() + 1);
}

ambi_status fork_check_drivers(ambi_error **error) {
    const unsigned started = atomic_load(&process.driver_generation);
    return started && started != fork_generation() + 1 ? fork_refuse(error) : AMBI_OK;
}

ambi_status fork_refuse(ambi_error **error) {
    return api_fail(error, AMBI_ERROR_USAGE,
                    "devices do not survive `fork`, and this process was forked after one was "
                    "listed or opened; fork first, or start a new program");
}
