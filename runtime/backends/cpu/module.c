// Loads a shared object from memory, so that no folder need be writable or allow execution.
#define _GNU_SOURCE
#include "backends/cpu/cpu.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    void *library;
    int file; // stays open only for a debugger, since a process may have few; else -1
} CpuModule;

typedef struct {
    CpuModule *module;
    bool is_for_debugger;
    BackendError *error;
} ModuleLoad;

// The dynamic loader takes a path that it has seen for the library that it had there.
static void respell_until_new(Text *path, int file) {
    for (size_t stem = path->length; !path->failed; stem++) {
        path->length = stem;
        text_format(path, "/%d", file);
        void *earlier = path->failed ? NULL : dlopen(path->data, RTLD_LAZY | RTLD_NOLOAD);
        if (!earlier)
            return;
        dlclose(earlier);
    }
}

// Debuggers open the path too, from their own process, so it cannot go through /proc/self. Once the
// file is closed they must find nothing, rather than wait on a pipe that has taken its number, so
// such a path goes through this thread, which ends.
static void open_library(Session *session, void *context) {
    (void)session;
    const ModuleLoad *load = context;
    char owner[64] = "";
    (void)!readlink(load->is_for_debugger ? "/proc/self" : "/proc/thread-self", owner,
                    sizeof owner - 1);
    Text path = {0};
    text_format(&path, "/proc/%s/fd", owner);
    respell_until_new(&path, load->module->file);
    if (path.failed)
        backend_fail(load->error, BACKEND_OUT_OF_MEMORY, "out of host memory");
    else if (!(load->module->library = dlopen(path.data, RTLD_NOW | RTLD_LOCAL)))
        backend_fail(load->error, BACKEND_FAILED, "cannot load the compiled kernel: %s", dlerror());
    text_free(&path);
}

static bool has_flag(const BuildRequest *request, const char *wanted) {
    for (const char *const *flag = request->flags; flag && *flag; flag++)
        if (strcmp(*flag, wanted) == 0)
            return true;
    return false;
}

void cpu_free_module(BackendModule *module) {
    CpuModule *own = (CpuModule *)module;
    if (own->library)
        dlclose(own->library);
    if (own->file >= 0)
        close(own->file);
    free(own);
}

bool cpu_load(BackendDevice *device, const BuildRequest *request, const void *binary, size_t size,
              BackendModule **module, BackendError *error) {
    (void)device;
    CpuModule *made = loader_allocate(sizeof *made, error);
    if (!made)
        return false;
    ModuleLoad load = {made, has_flag(request, "-g"), error};
    made->file = memfd_create("ambi-kernel", MFD_CLOEXEC);
    if (made->file < 0 || !build_folder_fill_file(made->file, binary, size))
        backend_fail(error, BACKEND_FAILED, "cannot load the compiled kernel: %s",
                     api_file_problem(errno).words);
    else
        (void)loader_run_compiler(open_library, &load, error);
    if (!made->library) {
        cpu_free_module((BackendModule *)made);
        return false;
    }
    if (!load.is_for_debugger) {
        close(made->file);
        made->file = -1;
    }
    *module = (BackendModule *)made;
    return true;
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
    *kernel = dlsym(((CpuModule *)module)->library, name.data);
    *resources = (KernelResources){-1, -1, -1, -1};
    text_free(&name);
    return *kernel || backend_fail(error, BACKEND_FAILED, "the library has no kernel `%s`", symbol);
}
