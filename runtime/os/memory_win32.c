// memory.h on Windows.
#include "os/memory.h"
#include "os/win32.h"

#ifdef _WIN32
#include <malloc.h>

// A mask covers one group of up to 64 processors, and is whole unless the process is confined.
uint32_t machine_cores(const char *root) {
    (void)root;
    DWORD_PTR own = 0, all = 0;
    if (GetProcessAffinityMask(GetCurrentProcess(), &own, &all) && own && own != all)
        return (uint32_t)__builtin_popcountll(own);
    return GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

// Windows grants no memory that it cannot provide, so all that it can still commit is available.
MachineMemory machine_memory(const char *root) {
    (void)root;
    MEMORYSTATUSEX status = {.dwLength = sizeof status};
    GlobalMemoryStatusEx(&status);
    return (MachineMemory){status.ullTotalPhys, status.ullAvailPageFile};
}

void os_identify_arm(Text *identity) {
    const char *model = os_setting("PROCESSOR_IDENTIFIER");
    text_format(identity, "%s\n", model ? model : "");
}

void *os_allocate_aligned(size_t alignment, size_t bytes) {
    return _aligned_malloc(bytes, alignment);
}

void os_free_aligned(void *memory) {
    _aligned_free(memory);
}

void *os_map_pages(size_t bytes) {
    return VirtualAlloc(NULL, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void *os_map_stack(size_t bytes, size_t guard_bytes) {
    void *stack = os_map_pages(bytes);
    if (stack)
        VirtualFree(stack, guard_bytes, MEM_DECOMMIT);
    return stack;
}

void os_unmap(void *memory, size_t bytes) {
    (void)bytes;
    VirtualFree(memory, 0, MEM_RELEASE);
}
#endif
