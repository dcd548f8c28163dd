// The OpenCL C 1.2 dialect.
#include "emit/printer.h"

static const char *reinterpreter(const Type *from, const Type *to) {
    static const char *const names[] = {
        [TYPE_I32] = "as_int",   [TYPE_I64] = "as_long",  [TYPE_U32] = "as_uint",
        [TYPE_U64] = "as_ulong", [TYPE_F32] = "as_float", [TYPE_F64] = "as_double"};
    (void)from;
    return names[to->kind];
}

static void kernel_head(Text *out, const LoweredKernel *kernel, uint32_t sub_group) {
    const uint32_t *block = kernel->block;
    if (sub_group)
        text_format(out, "__attribute__((intel_reqd_sub_group_size(%u))) ", sub_group);
    text_format(out, "__kernel __attribute__((reqd_work_group_size(%u, %u, %u))) void", block[0],
                block[1], block[2]);
}

static void preamble(Text *out, unsigned needs) {
    text_put(out, "#pragma OPENCL FP_CONTRACT OFF\n");
    if (needs & NEED_F64)
        text_put(out, "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n");
    if (needs & NEED_ATOMICS64)
        text_put(out, "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n");
    if (needs & NEED_EXTENDED_ATOMICS64)
        text_put(out, "#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable\n");
    emit_clang_pragmas(out, needs);
}

// C has no namespaces, so a file that is included after another renames what it defines.
static void open_scope(Text *out, const char *first_symbol, NameList names) {
    text_put(out, "\n#ifdef AMBI_INCLUDED // after another file, which may have these names too\n");
    for (uint32_t i = 0; i < names.count; i++)
        text_format(out, "#define %s %s_%s\n", names.items[i], first_symbol, names.items[i]);
    text_put(out, "#endif\n");
}

static void close_scope(Text *out, const char *first_symbol, NameList names) {
    (void)first_symbol;
    text_put(out, "\n#define AMBI_INCLUDED\n");
    for (uint32_t i = 0; i < names.count; i++)
        text_format(out, "#undef %s\n", names.items[i]);
}

static void build_flags(const char **flags, unsigned needs, const Target *target, bool debug) {
    *flags++ = "-cl-std=CL1.2";
    if (needs & NEED_EXACT_DIVISION)
        *flags++ = "-cl-fp32-correctly-rounded-divide-sqrt";
    // AMD's driver hands each `-Wf,` option to Clang.
    if (target->amd_gfx >= 0x1100 && target_has_bug(target, BUG_HALF_REGISTERS)) {
        *flags++ = "-Wf,-Xclang";
        *flags++ = "-Wf,-target-feature";
        *flags++ = "-Wf,-Xclang";
        *flags++ = "-Wf,-real-true16";
    }
    // `-g` is not an option of OpenCL 1.2, and only the CPU drivers have a debugger to serve.
    if (debug && target->is_cpu) {
        *flags++ = "-g";
        *flags = "-cl-opt-disable";
    }
}

Spelling opencl_spelling(void) {
    return (Spelling){
        .scalars = {"void", "bool", "char", "short", "int", "long", "uchar", "ushort", "uint",
                    "ulong", [TYPE_F32] = "float", "double"},
        // Clang lets a vector alias any type, as it does a char.
        .words = {"uchar", "uchar2", "uchar4", "uint2", "uint4"},
        .spaces = {"", "__constant ", "__local ", "__global "},
        .i64_suffix = "L",
        .u64_suffix = "UL",
        .zeros = "{0}",
        .function = "static ",
        .helper = "static inline ",
        .inlined = "static inline __attribute__((always_inline)) ",
        .table = "__constant ",
        .shared = "__local __attribute__((aligned(16))) ",
        .no_alias = "restrict ",
        .maybe_unused = "__attribute__((unused)) ",
        .assembly = "__asm__",
        .unroll = "#pragma unroll",
        .unroll_by = {"#pragma unroll ", ""},
        .f32_suffix = "",
        // A `__local` argument is aligned only as its type asks.
        .shared_parameter = "__local uint4 *ambi_shared",
        .ptx_shared_address = "(ulong)",
        .ptx_global_address = "(ulong)",
        .has_constant_memory = true,
        .max_depth = CLANG_MAX_DEPTH,
        .forms = opencl_forms,
        .reinterpreter = reinterpreter,
        .kernel_head = kernel_head,
        .preamble = preamble,
        .open_scope = open_scope,
        .close_scope = close_scope,
        .build_flags = build_flags,
    };
}
