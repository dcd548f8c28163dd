// The HIP dialect, which is CUDA's but for the top of a file, its words, and the head of a kernel.
#include "emit/printer.h"

// HIP's second launch bound counts wavefronts on a SIMD, and not groups, so it is left out.
static void kernel_head(Text *out, const LoweredKernel *kernel, uint32_t sub_group) {
    LoweredKernel unbounded = *kernel;
    unbounded.least_groups = 0;
    cuda_spelling().kernel_head(out, &unbounded, sub_group);
}

static void preamble(Text *out, unsigned needs) {
    text_put(out, "#ifndef __HIPCC_RTC__\n#include <hip/hip_runtime.h>\n#endif\n"
                  "#pragma clang fp contract(off)\n");
    emit_clang_pragmas(out, needs);
    // Unlike NVIDIA's compilers, Clang takes it that accesses of two types cannot meet.
    if (needs & NEED_WORDS)
        text_put(out,
                 "typedef unsigned short ambi_word2 __attribute__((may_alias));\n"
                 "typedef unsigned ambi_word4 __attribute__((may_alias));\n"
                 "typedef unsigned ambi_word8 __attribute__((may_alias, vector_size(8)));\n"
                 "typedef unsigned ambi_word16 __attribute__((may_alias, vector_size(16)));\n");
}

static void build_flags(const char **flags, unsigned needs, const Target *target, bool debug) {
    (void)needs;
    *flags++ = "-std=c++17";
    *flags++ = "-O3";
    if ((!target->amd_gfx || target->amd_gfx >= 0x1100) &&
        target_has_bug(target, BUG_HALF_REGISTERS)) {
        *flags++ = "-Xclang";
        *flags++ = "-target-feature";
        *flags++ = "-Xclang";
        *flags++ = "-real-true16";
    }
    if (debug)
        *flags = "-g";
}

Spelling hip_spelling(void) {
    static const char *const words[] = {"unsigned char", "ambi_word2", "ambi_word4", "ambi_word8",
                                        "ambi_word16"};
    Spelling hip = cuda_spelling();
    memcpy(hip.words, words, sizeof words);
    hip.toolkit_version = NULL;
    hip.max_depth = CLANG_MAX_DEPTH;
    hip.kernel_head = kernel_head;
    hip.preamble = preamble;
    hip.build_flags = build_flags;
    return hip;
}
