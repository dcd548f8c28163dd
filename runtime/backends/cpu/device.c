// The cpu back end: the host's own cores, running C that the system's compiler has built.
#include "backends/cpu/cpu.h"
#include "backends/machine.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_POOL_THREADS = 1024 }; // no launch has more parts

static bool count_threads(uint32_t *count, BackendError *error) {
    const char *setting = os_setting("AMBI_THREADS");
    if (!setting || !*setting) {
        const uint32_t cores = machine_cores("");
        *count = cores < MOST_POOL_THREADS ? cores : MOST_POOL_THREADS;
        return true;
    }
    const unsigned long wanted = strtoul(setting, NULL, 10);
    *count = (uint32_t)wanted;
    return (!setting[strspn(setting, "0123456789")] && wanted && wanted <= MOST_POOL_THREADS) ||
           backend_fail(error, BACKEND_REFUSED, "AMBI_THREADS is a number from 1 to %d, not `%s`",
                        MOST_POOL_THREADS, setting);
}

static bool describe_cpu(SystemCompiler *compiler, DeviceDescription *description,
                         BackendError *error) {
    const char *arch = cpu_own_arch();
    if (!arch)
        return backend_fail(error, BACKEND_UNAVAILABLE, "it needs an x86-64 or AArch64 processor");
    const uint64_t bytes = machine_memory("").total;
    *description =
        (DeviceDescription){.platform = "Ambi", .memory_bytes = bytes, .max_allocation = bytes};
    cpu_find_compiler(compiler);
    cpu_name_processor(description->name);
    (void)snprintf(description->arch, sizeof description->arch, "%s", arch);
    (void)snprintf(description->driver, DESCRIPTION_TEXT, "with %.*s", DESCRIPTION_TEXT - 8,
                   compiler->path[0] ? compiler->path : "no compiler");
    target_named(DIALECT_C, NULL, &description->target);
    return count_threads(&description->compute_units, error);
}

static bool cpu_enumerate(DeviceVisitor *visit, void *context, BackendError *error) {
    SystemCompiler compiler;
    DeviceDescription description;
    if (!describe_cpu(&compiler, &description, error) || !cpu_require_compiler(&compiler, error))
        return false;
    visit(&description, context);
    return true;
}

// With no compiler it is not listed, but opens for the sake of binaries that were built ahead.
static bool cpu_open(uint32_t index, const char *options, BackendDevice **device,
                     BackendError *error) {
    (void)index;
    if (*options && strcmp(options, "0") != 0)
        return backend_fail(error, BACKEND_REFUSED, "there is no such device, only cpu");
    CpuDevice *made = cpu_take_pages(sizeof *made, error);
    if (!made)
        return false;
    *made = (CpuDevice){.base.backend = &cpu_backend};
    if (!describe_cpu(&made->compiler, &made->base.description, error) ||
        !workers_open(&made->pool, made->base.description.compute_units, error)) {
        cpu_give_pages(made, sizeof *made);
        return false;
    }
    *device = &made->base;
    return true;
}

static void cpu_close(BackendDevice *device) {
    workers_close(&((CpuDevice *)device)->pool);
    cpu_give_pages(device, sizeof(CpuDevice));
}

const Backend cpu_backend = {
    .name = "cpu",
    .is_built_in = true,
    .passes_shared = true,
    .reaches_host_memory = true,
    .enumerate = cpu_enumerate,
    .open = cpu_open,
    .close = cpu_close,
    .allocate = cpu_allocate,
    .wrap_memory = cpu_wrap_memory,
    .free_memory = cpu_free_memory,
    .create_queue = cpu_create_queue,
    .free_queue = cpu_free_queue,
    .finish = cpu_finish,
    .watch = cpu_watch,
    .write = cpu_write,
    .read = cpu_read,
    .copy = cpu_copy,
    .fill = cpu_fill,
    .record_event = cpu_record_event,
    .free_event = cpu_free_event,
    .query_event = cpu_query_event,
    .queue_after = cpu_queue_after,
    .elapsed = cpu_elapsed,
    .build_identity = cpu_build_identity,
    .build = cpu_build,
    .compile = cpu_compile,
    .older_arch = cpu_older_arch,
    .load = cpu_load,
    .find_kernel = cpu_find_kernel,
    .free_module = cpu_free_module,
    .launch = cpu_launch,
};
