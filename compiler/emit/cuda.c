// The CUDA dialect.
#include "emit/printer.h"

static void kernel_head(Text *out, const LoweredKernel *kernel, uint32_t sub_group) {
    const uint32_t *block = kernel->block;
    (void)sub_group;
    text_format(out, "extern \"C\" __global__ void __launch_bounds__(%u%s)",
                block[0] * block[1] * block[2], kernel->prefers_registers ? ", 1" : "");
}

static void preamble(Text *out, unsigned needs) {
    if (needs & NEED_LENIENCE)
        text_put(out,
                 "// The source has code that is unreachable, or a test whose result is known.\n"
                 "#pragma nv_diag_suppress 111, 128, 175, 177, 186, 514\n");
}

static void open_scope(Text *out, const char *first_symbol, NameList names) {
    (void)names;
    text_format(out, "\nnamespace %s_file {\n", first_symbol);
}

static void close_scope(Text *out, const char *first_symbol, NameList names) {
    (void)names;
    text_format(out, "\n}\nusing namespace %s_file;\n", first_symbol);
}

static void build_flags(const char **flags, unsigned needs, const Target *target, bool debug) {
    (void)needs;
    (void)target;
    *flags++ = "--std=c++17"; // NVRTC 11 starts from C++14, which has no hexadecimal floats
    if (debug)
        *flags = "--device-debug";
}

const Spelling *emit_cuda_spelling(void) {
    static const Spelling cuda = {
        .name = "cuda",
        .scalars = {"void", "bool", "signed char", "short", "int", "long long", "unsigned char",
                    "unsigned short", "unsigned", "unsigned long long", NULL, NULL, "float",
                    "double"},
        .words = {"unsigned char", "unsigned short", "unsigned", "uint2", "uint4"},
        .spaces = {"", "", "", ""},
        .i64_suffix = "ll",
        .u64_suffix = "ull",
        .zeros = "{}",
        .function = "static __device__ ",
        .helper = "static __device__ __forceinline__ ",
        .inlined = "static __device__ __forceinline__ ",
        // Not __constant__, which holds 64 KiB and serves a warp one address at a time.
        .table = "static __device__ const ",
        .shared = "__shared__ __align__(16) ",
        .no_alias = "__restrict__ ",
        .maybe_unused = "[[maybe_unused]] ",
        .assembly = "asm",
        .max_depth = UINT32_MAX,
        .kernel_head = kernel_head,
        .preamble = preamble,
        .open_scope = open_scope,
        .close_scope = close_scope,
        .build_flags = build_flags,
    };
    return &cuda;
}
