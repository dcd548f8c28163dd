// NVTX ranges. Version 3 of NVTX has no library: a tool names one of its own in the environment,
// and that fills in its client's tables of functions. A test holds this against NVIDIA's header.
#include "core/nvtx.h"

#include "backends/loader.h"
#include "os/threads.h"

#include <stdlib.h>

enum { CLIENT_VERSION = 3, TABLE_OF_CALLBACKS = 1, TABLE_OF_VERSIONS = 3 };
enum { CORE_MODULE = 1, RANGE_PUSH = 9, RANGE_POP = 11, MOST_FUNCTIONS = 16 };

// By the number of each module: core, CUDA, OpenCL, the CUDA runtime, domains and synchronization.
// A tool may insist on them all.
static const unsigned FUNCTION_COUNTS[] = {0, 16, 9, 15, 7, 16, 7};

typedef void (*NvtxFunction)(void);
static NvtxFunction nvtx_functions[COUNT_OF(FUNCTION_COUNTS)][MOST_FUNCTIONS];
static NvtxFunction *nvtx_places[COUNT_OF(FUNCTION_COUNTS)][MOST_FUNCTIONS + 1];
static int (*range_push)(const char *name);
static int (*range_pop)(void);

static int give_functions(unsigned module, NvtxFunction ***table, unsigned *count) {
    if (!module || module >= COUNT_OF(FUNCTION_COUNTS))
        return 0;
    for (unsigned i = 1; i < FUNCTION_COUNTS[module]; i++)
        nvtx_places[module][i] = &nvtx_functions[module][i];
    if (table)
        *table = nvtx_places[module];
    if (count)
        *count = FUNCTION_COUNTS[module];
    return 1;
}

static void take_version(uint32_t version) {
    (void)version;
}

static const void *give_table(uint32_t table) {
    static const struct {
        size_t size;
        int (*give)(unsigned, NvtxFunction ***, unsigned *);
    } callbacks = {sizeof callbacks, give_functions};
    static const struct {
        size_t size;
        uint32_t version, reserved;
        void (*take)(uint32_t);
    } versions = {sizeof versions, CLIENT_VERSION, 0, take_version};
    if (table == TABLE_OF_CALLBACKS)
        return &callbacks;
    return table == TABLE_OF_VERSIONS ? &versions : NULL;
}

static void attach_tool(void) {
    const char *path = os_setting("NVTX_INJECTION64_PATH");
    void *tool = path && *path ? loader_open((const char *[]){path, NULL}, NULL) : NULL;
    int (*initialize)(const void *(*give)(uint32_t)) = NULL;
    if (!tool ||
        loader_bind(tool, &(LoaderSymbol){"InitializeInjectionNvtx2", 0}, 1, (void *)&initialize) ||
        !initialize(give_table))
        return;
    const NvtxFunction *core = nvtx_functions[CORE_MODULE];
    if (core[RANGE_PUSH] && core[RANGE_POP]) {
        range_push = (int (*)(const char *))core[RANGE_PUSH];
        range_pop = (int (*)(void))core[RANGE_POP];
    }
}

void nvtx_attach(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, attach_tool);
}

void nvtx_push(const char *name) {
    if (range_push)
        (void)range_push(name);
}

void nvtx_pop(void) {
    if (range_pop)
        (void)range_pop();
}
