// Loads a shared object from its bytes. A BackendModule is an OsImage.
#include "backends/cpu/cpu.h"

#include <errno.h>
#include <string.h>

typedef struct {
    const void *binary;
    size_t size;
    bool is_for_debugger;
    OsImage *image;
    Text reason;
    bool is_out_of_memory;
} ModuleLoad;

static void open_library(Session *session, void *context) {
    (void)session;
    ModuleLoad *load = context;
    load->image = os_load_image(load->binary, load->size, load->is_for_debugger, &load->reason);
    load->is_out_of_memory = load->reason.failed || strcmp(text_string(&load->reason),
                                                           api_file_problem(ENOMEM).words) == 0;
}

static bool has_flag(const BuildRequest *request, const char *wanted) {
    for (const char *const *flag = request->flags; flag && *flag; flag++)
        if (strcmp(*flag, wanted) == 0)
            return true;
    return false;
}

void cpu_free_module(BackendModule *module) {
    os_unload_image((OsImage *)module);
}

bool cpu_load(BackendDevice *device, const BuildRequest *request, const void *binary, size_t size,
              BackendModule **module, BackendError *error) {
    (void)device;
    ModuleLoad load = {.binary = binary, .size = size, .is_for_debugger = has_flag(request, "-g")};
    if (loader_run_compiler(open_library, &load, error) && !load.image)
        backend_fail(error, load.is_out_of_memory ? BACKEND_OUT_OF_MEMORY : BACKEND_FAILED,
                     "cannot load the compiled kernel: %s", text_string(&load.reason));
    text_free(&load.reason);
    if (load.image)
        *module = (BackendModule *)load.image;
    return load.image != NULL;
}

bool cpu_build(BackendDevice *device, const BuildRequest *request, BackendModule **module,
               Text *binary, BackendError *error) {
    Text object = {0};
    const bool is_built =
        cpu_run_compiler(&((CpuDevice *)device)->compiler, NULL, request, &object, error) &&
        cpu_load(device, request, object.data, object.length, module, error);
    if (is_built && binary)
        text_append(binary, object.data, object.length);
    text_free(&object);
    return is_built;
}

bool cpu_find_kernel(BackendModule *module, const char *symbol, BackendKernel **kernel,
                     KernelResources *resources, BackendError *error) {
    Text name = {0};
    text_format(&name, "%s_packed", symbol);
    if (name.failed)
        return backend_fail(error, BACKEND_OUT_OF_MEMORY, "out of host memory");
    *kernel = os_find_symbol(os_image_library((OsImage *)module), name.data);
    *resources = (KernelResources){-1, -1, -1, -1};
    text_free(&name);
    return *kernel || backend_fail(error, BACKEND_FAILED, "the library has no kernel `%s`", symbol);
}
