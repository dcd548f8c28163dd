// The HIP dialect, which is CUDA's but for the top of a file and the head of a kernel.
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
}

static void build_flags(const char **flags, unsigned needs, const Target *target, bool debug) {
    (void)needs;
    (void)target;
    *flags++ = "-std=c++17";
    *flags++ = "-O3";
    if (debug)
        *flags = "-g";
}

Spelling hip_spelling(void) {
    Spelling hip = cuda_spelling();
    hip.toolkit_version = NULL;
    hip.max_depth = CLANG_MAX_DEPTH;
    hip.kernel_head = kernel_head;
    hip.preamble = preamble;
    hip.build_flags = build_flags;
    return hip;
}
