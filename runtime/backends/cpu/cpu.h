// The objects of the cpu back end, and its functions, which backend.h describes.
//
// A BackendQueue is a CpuQueue, a BackendEvent a CpuEvent, and a BackendKernel a PackedKernel.
#ifndef AMBI_BACKENDS_CPU_CPU_H
#define AMBI_BACKENDS_CPU_CPU_H

#include "backends/cpu/workers.h"
#include "backends/search.h"

// The system's C compiler. Its path is empty if there is none.
typedef struct {
    char path[LIBRARY_PATH_BYTES];
} SystemCompiler;

typedef struct {
    BackendDevice base;
    SystemCompiler compiler;
    ThreadPool pool;
} CpuDevice;

typedef void PackedKernel(void *const *arguments, int part, int parts);

// processor.c

// The newest portable arch that this processor runs, or NULL if it is of an unknown family.
const char *cpu_own_arch(void);
const char *cpu_older_arch(const char *arch);
void cpu_name_processor(char name[DESCRIPTION_TEXT]);
// Appends all that a compiler's `native` can depend on.
void cpu_identify_processor(Text *identity);
// `top` is the end of a stack, at a multiple of 16.
void cpu_call_on_stack(void (*function)(void *context), void *context, char *top);

// compiler.c
void cpu_find_compiler(SystemCompiler *compiler);
// Fails, saying what to install, if none was found.
bool cpu_require_compiler(const SystemCompiler *compiler, BackendError *error);
void cpu_build_identity(BackendDevice *device, Text *identity);
// Appends a shared object. With no `arch` it is for this very processor.
bool cpu_run_compiler(const SystemCompiler *compiler, const char *arch, const BuildRequest *request,
                      Text *binary, BackendError *error);
bool cpu_compile(const char *arch, const BuildRequest *request, Text *binary, BackendError *error);

// module.c
bool cpu_build(BackendDevice *device, const BuildRequest *request, BackendModule **module,
               Text *binary, BackendError *error);
bool cpu_load(BackendDevice *device, const BuildRequest *request, const void *binary, size_t size,
              BackendModule **module, BackendError *error);
bool cpu_find_kernel(BackendModule *module, const char *symbol, BackendKernel **kernel,
                     KernelResources *resources, BackendError *error);
void cpu_free_module(BackendModule *module);

// memory.c

// Committed memory, at a multiple of CPU_LINE. NULL with `error` filled in.
void *cpu_take_pages(uint64_t bytes, BackendError *error);
void cpu_give_pages(void *memory, uint64_t bytes);
bool cpu_allocate(BackendDevice *device, MemoryKind kind, uint64_t bytes, BackendMemory **memory,
                  BackendError *error);
bool cpu_wrap_memory(BackendDevice *device, void *native, uint64_t bytes, BackendMemory **memory,
                     BackendError *error);
void cpu_free_memory(BackendDevice *device, BackendMemory *memory);
bool cpu_write(BackendQueue *queue, BackendMemory *to, uint64_t offset, const void *from,
               uint64_t bytes, bool borrowed, BackendError *error);
bool cpu_read(BackendQueue *queue, void *to, BackendMemory *from, uint64_t offset, uint64_t bytes,
              bool awaited, BackendError *error);
bool cpu_copy(BackendQueue *queue, BackendMemory *to, uint64_t to_offset, BackendMemory *from,
              uint64_t from_offset, uint64_t bytes, BackendError *error);
bool cpu_fill(BackendQueue *queue, BackendMemory *to, uint64_t offset, const void *pattern,
              uint32_t pattern_bytes, uint64_t bytes, BackendError *error);

// queue.c

enum { LARGEST_TASK = 64 << 10 };

// Room for a task of so many bytes, which begins with a Task. It is for workers_submit, before
// anything else is queued. If the queue is full, it first waits for some of the work.
void *cpu_reserve(CpuQueue *queue, size_t bytes, Task task);
bool cpu_create_queue(BackendDevice *device, BackendQueue **queue, BackendError *error);
void cpu_free_queue(BackendQueue *queue);
bool cpu_finish(BackendQueue *queue, BackendError *error);
void cpu_watch(BackendQueue *queue, bool (*is_interrupted)(void *context), void *context);
bool cpu_record_event(BackendQueue *queue, BackendEvent **event, BackendError *error);
void cpu_free_event(BackendEvent *event);
bool cpu_query_event(BackendEvent *event, bool wait, bool *reached, BackendError *error);
bool cpu_queue_after(BackendQueue *queue, BackendEvent *event, BackendError *error);
bool cpu_elapsed(BackendEvent *start, BackendEvent *end, double *seconds, BackendError *error);

// launch.c
void cpu_free_stack(CpuQueue *queue);
void cpu_free_scratch(KernelScratch *scratch);
// The queue is empty.
void cpu_free_outgrown_scratch(CpuQueue *queue);
bool cpu_launch(BackendQueue *queue, const BackendLaunch *launch, BackendError *error);

#endif
