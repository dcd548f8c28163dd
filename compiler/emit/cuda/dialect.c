// The CUDA dialect.
#include "emit/printer.h"

static const char *reinterpreter(const Type *from, const Type *to) {
    switch (to->kind) {
    case TYPE_I32: return "__float_as_int";
    case TYPE_U32: return "__float_as_uint";
    case TYPE_I64: return "__double_as_longlong";
    case TYPE_U64: return "(unsigned long long)__double_as_longlong";
    case TYPE_F32: return from->kind == TYPE_I32 ? "__int_as_float" : "__uint_as_float";
    default: return "__longlong_as_double";
    }
}

static void kernel_head(Text *out, const LoweredKernel *kernel, uint32_t sub_group) {
    const uint32_t *block = kernel->block;
    (void)sub_group;
    text_format(out, "extern \"C\" __global__ void __launch_bounds__(%u",
                block[0] * block[1] * block[2]);
    if (kernel->least_groups)
        text_format(out, ", %u)", kernel->least_groups);
    else
        text_format(out, ")");
}

static void preamble(Text *out, unsigned needs) {
    if (needs & NEED_LENIENCE)
        text_put(out,
                 "// The source has code that is unreachable, or a test whose result is known.\n"
                 "#pragma nv_diag_suppress 111, 128, 175, 177, 186, 514\n");
    if (needs & NEED_TENSOR_MAP)
        text_format(out, "struct __align__(%d) ambi_tensor_map { char bytes[%d]; };\n",
                    TENSOR_MAP_ALIGNMENT, TENSOR_MAP_BYTES);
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

Spelling cuda_spelling(void) {
    return (Spelling){
        .scalars = {"void", "bool", "signed char", "short", "int", "long long", "unsigned char",
                    "unsigned short", "unsigned", "unsigned long long", [TYPE_F32] = "float",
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
        .unroll = "#pragma unroll",
        .unroll_by = {"#pragma unroll ", ""},
        .f32_suffix = "f",
        .shared_declaration = "extern __shared__ __align__(16) uint4 ambi_shared[];",
        .ptx_shared_address = "__cvta_generic_to_shared",
        .ptx_global_address = "__cvta_generic_to_global",
        .toolkit_version = "__CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__",
        .has_generic_pointers = true,
        .is_cpp = true,
        .max_depth = UINT32_MAX,
        .forms = cuda_forms,
        .reinterpreter = reinterpreter,
        .kernel_head = kernel_head,
        .preamble = preamble,
        .open_scope = open_scope,
        .close_scope = close_scope,
        .build_flags = build_flags,
    };
}
