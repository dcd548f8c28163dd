// All that depends on the processor's family: what it can run, what it is, and its stack pointer.
#include "backends/cpu/cpu.h"
#include "os/memory.h"

#include <stdio.h>
#include <string.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

// Each level of x86-64 runs the code of those before it.
static const char *const PORTABLE_ARCHS[] = {"x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4",
                                             "armv8-a"};

enum { X86_LEVELS = 4 };

bool cpu_is_arch(const char *arch) {
    for (size_t i = 0; i < COUNT_OF(PORTABLE_ARCHS); i++)
        if (strcmp(arch, PORTABLE_ARCHS[i]) == 0)
            return true;
    return false;
}

const char *cpu_older_arch(const char *arch) {
    for (size_t i = 1; i < X86_LEVELS; i++)
        if (strcmp(arch, PORTABLE_ARCHS[i]) == 0)
            return PORTABLE_ARCHS[i - 1];
    return NULL;
}

#if defined(__x86_64__)

#define EXTENDED_LEAVES 0x80000000U

enum { EAX, EBX, ECX, EDX };

typedef struct {
    unsigned words[4];
} CpuidLeaf;

// Zeros if there is no such leaf.
static CpuidLeaf ask_cpuid(unsigned leaf, unsigned subleaf) {
    CpuidLeaf answer = {0};
    unsigned *words = answer.words;
    (void)__get_cpuid_count(leaf, subleaf, &words[EAX], &words[EBX], &words[ECX], &words[EDX]);
    return answer;
}

// The registers that the operating system keeps for each thread.
static unsigned saved_registers(void) {
    unsigned low = 0, high = 0;
    if (ask_cpuid(1, 0).words[ECX] & bit_OSXSAVE)
        __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}

// The levels are those of the x86-64 psABI.
const char *cpu_own_arch(void) {
    enum { YMM_STATE = 0x06, ZMM_STATE = 0xE0, LZCNT = 1 << 5 };
    static const unsigned NEEDS[X86_LEVELS - 1][4] = {
        {bit_SSE3 | bit_SSSE3 | bit_CMPXCHG16B | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT, 0,
         bit_LAHF_LM, 0},
        {bit_FMA | bit_MOVBE | bit_AVX | bit_F16C, bit_BMI | bit_AVX2 | bit_BMI2, LZCNT, YMM_STATE},
        {0, bit_AVX512F | bit_AVX512DQ | bit_AVX512CD | bit_AVX512BW | bit_AVX512VL, 0, ZMM_STATE},
    };
    const unsigned has[] = {ask_cpuid(1, 0).words[ECX], ask_cpuid(7, 0).words[EBX],
                            ask_cpuid(EXTENDED_LEAVES + 1, 0).words[ECX], saved_registers()};
    for (size_t level = 0; level < COUNT_OF(NEEDS); level++)
        for (size_t i = 0; i < COUNT_OF(has); i++)
            if (NEEDS[level][i] & ~has[i])
                return PORTABLE_ARCHS[level];
    return PORTABLE_ARCHS[X86_LEVELS - 1];
}

void cpu_name_processor(char name[DESCRIPTION_TEXT]) {
    const CpuidLeaf parts[4] = {ask_cpuid(EXTENDED_LEAVES + 2, 0),
                                ask_cpuid(EXTENDED_LEAVES + 3, 0),
                                ask_cpuid(EXTENDED_LEAVES + 4, 0)};
    const char *brand = (const char *)parts + strspn((const char *)parts, " ");
    int length = (int)strlen(brand);
    while (length && brand[length - 1] == ' ')
        length--;
    (void)snprintf(name, DESCRIPTION_TEXT, "%.*s", length, brand);
}

void cpu_identify_processor(Text *identity) {
    // Leaf, subleaf, and a mask of the words that are the same on each core.
    static const unsigned LEAVES[][3] = {
        {0, 0, 0xF},
        {1, 0, 0xD},
        {7, 0, 0x7},
        {7, 1, 0xF},
        {0xD, 1, 0x1},
        {0x24, 0, 0x2},
        {EXTENDED_LEAVES + 1, 0, 0xC},
        {EXTENDED_LEAVES + 8, 0, 0x2},
    };
    for (size_t i = 0; i < COUNT_OF(LEAVES); i++) {
        const CpuidLeaf leaf = ask_cpuid(LEAVES[i][0], LEAVES[i][1]);
        for (unsigned word = EAX; word <= EDX; word++)
            if (LEAVES[i][2] >> word & 1)
                text_format(identity, "%x ", leaf.words[word]);
    }
    text_format(identity, "%x\n", saved_registers());
}

#else

const char *cpu_own_arch(void) {
#if defined(__aarch64__)
    return PORTABLE_ARCHS[X86_LEVELS];
#else
    return NULL;
#endif
}

void cpu_name_processor(char name[DESCRIPTION_TEXT]) {
    (void)snprintf(name, DESCRIPTION_TEXT, "Arm processor");
}

void cpu_identify_processor(Text *identity) {
    os_identify_arm(identity);
}

#endif

// swapcontext would add two system calls. The call may change any register that a callee may, so
// callers must know nothing of this body. The frame pointer lets a debugger see past it.
#if defined(__clang__)
__attribute__((noinline))
#else
__attribute__((noipa))
#endif
void cpu_call_on_stack(void (*function)(void *context), void *context, char *top) {
    void *frame = __builtin_frame_address(0);
#if defined(__x86_64__)
    // Microsoft's convention has the argument in rcx, and 32 bytes for the callee above it.
    __asm__ volatile(
        "mov %%rsp, %%rbx; lea -32(%2), %%rsp; mov %0, %%rcx; call *%1; mov %%rbx, %%rsp"
        : "+D"(context), "+S"(function), "+d"(top), "+c"(frame)
        :
        : "rax", "rbx", "r8", "r9", "r10", "r11", "cc", "memory");
#elif defined(__aarch64__)
    __asm__ volatile("mov x19, sp; mov sp, %2; mov x0, %0; blr %1; mov sp, x19"
                     : "+r"(context), "+r"(function), "+r"(top), "+r"(frame)
                     :
                     : "x0", "x19", "x30", "cc", "memory");
#else
    (void)function, (void)context, (void)top, (void)frame; // there is no such device here
#endif
}
