// memory.h on Linux and macOS. machine_linux.c has the rest for Linux.
#define _GNU_SOURCE
#include "os/memory.h"

#ifndef _WIN32
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef MAP_STACK
#define MAP_STACK 0
#endif

void *os_allocate_aligned(size_t alignment, size_t bytes) {
    void *memory = NULL;
    return posix_memalign(&memory, alignment, bytes) == 0 ? memory : NULL;
}

void os_free_aligned(void *memory) {
    free(memory);
}

static void *map_with(size_t bytes, int flags) {
    void *memory =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

void *os_map_pages(size_t bytes) {
    void *memory = map_with(bytes, 0);
#ifdef MADV_HUGEPAGE
    if (memory)
        (void)madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    return memory;
}

void *os_map_stack(size_t bytes, size_t guard_bytes) {
    void *stack = map_with(bytes, MAP_NORESERVE | MAP_STACK);
    if (stack)
        (void)mprotect(stack, guard_bytes, PROT_NONE);
    return stack;
}

void os_unmap(void *memory, size_t bytes) {
    munmap(memory, bytes);
}

#ifdef __APPLE__
#include <sys/sysctl.h>

uint32_t machine_cores(const char *root) {
    (void)root;
    return (uint32_t)sysconf(_SC_NPROCESSORS_ONLN);
}

// It compresses and swaps, rather than kill a process.
MachineMemory machine_memory(const char *root) {
    (void)root;
    const uint64_t bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    return (MachineMemory){bytes, bytes};
}

void os_identify_arm(Text *identity) {
    char model[128] = "";
    (void)sysctlbyname("machdep.cpu.brand_string", model, &(size_t){sizeof model - 1}, NULL, 0);
    text_format(identity, "%s\n", model);
}
#endif
#endif
