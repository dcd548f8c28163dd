// The dialect of C11, for a CPU.
#include "emit/printer.h"

static const char *no_reinterpreter(const Type *from, const Type *to) {
    (void)from;
    (void)to;
    return NULL;
}

static void kernel_head(Text *out, const LoweredKernel *kernel, uint32_t sub_group) {
    (void)kernel;
    (void)sub_group;
    text_put(out, "void");
}

// A kernel may well ignore a size, and what the printer cannot see to be dead, a compiler may.
static void put_diagnostics(Text *out, unsigned needs) {
    static const char *const lenient[] = {"array-bounds", "tautological-compare", "type-limits"};
    text_put(out, "#ifdef __GNUC__\n#pragma GCC diagnostic push\n"
                  "#pragma GCC diagnostic ignored \"-Wunused-parameter\"\n"
                  "#pragma GCC diagnostic ignored \"-Wunused-function\"\n");
    for (size_t i = 0; (needs & NEED_LENIENCE) && i < COUNT_OF(lenient); i++)
        text_format(out, "#pragma GCC diagnostic ignored \"-W%s\"\n", lenient[i]);
    text_put(out, "#endif\n#ifdef __clang__\n#pragma STDC FP_CONTRACT OFF\n");
    emit_clang_pragmas(out, needs);
    text_put(out, "#endif\n");
}

// Outside its ISO modes, GCC fuses products with sums.
#define IF_GCC_FUSES "#if defined __GNUC__ && !defined __clang__ && !defined __STRICT_ANSI__\n"

// Clang would not vectorize a loop that it is told to unroll by a count. GCC's pragma needs one.
static const char HINTS[] = "#ifndef AMBI_PRAGMA\n"
                            "#define AMBI_PRAGMA(text) _Pragma(#text)\n"
                            "#if defined __GNUC__ && !defined __clang__\n"
                            "#define AMBI_INDEPENDENT AMBI_PRAGMA(GCC ivdep)\n"
                            "#define AMBI_UNROLL_BY(count) AMBI_PRAGMA(GCC unroll count)\n"
                            "#else\n"
                            "#define AMBI_INDEPENDENT\n"
                            "#define AMBI_UNROLL_BY(count)\n"
                            "#endif\n"
                            "#define AMBI_UNROLL AMBI_UNROLL_BY(64)\n"
                            "#ifdef __GNUC__\n"
                            "#define AMBI_INLINE inline __attribute__((always_inline))\n"
                            "#define AMBI_UNUSED __attribute__((unused))\n"
                            "#define AMBI_UNLIKELY(test) __builtin_expect(test, 0)\n"
                            "#else\n"
                            "#define AMBI_INLINE inline\n"
                            "#define AMBI_UNUSED\n"
                            "#define AMBI_UNLIKELY(test) (test)\n"
                            "#endif\n"
                            "#endif\n";

// See emit/decoy.c. The empty `asm` reads the decoy as its function returns, so that it is kept.
static const char DECOY[] =
    "#ifndef AMBI_DECOY\n"
    "#if defined __GNUC__ && !defined __clang__ && \\\n"
    "    ((__GNUC__ == 11 && __GNUC_MINOR__ < 4) || (__GNUC__ == 12 && __GNUC_MINOR__ < 3))\n"
    "static AMBI_INLINE void ambi_keep_decoy(unsigned *at) { __asm__(\"\" : : \"r\"(*at)); }\n"
    "#define AMBI_DECLARE_DECOY \\\n"
    "    __attribute__((cleanup(ambi_keep_decoy))) unsigned ambi_decoy = 0;\n"
    "#define AMBI_DECOY(bit) ambi_decoy ^= 1u << (bit);\n"
    "#else\n"
    "#define AMBI_DECLARE_DECOY\n"
    "#define AMBI_DECOY(bit)\n"
    "#endif\n"
    "#endif\n";

static void preamble(Text *out, unsigned needs) {
    text_put(out, "#include <math.h>\n#include <stdbool.h>\n");
    text_put(out, needs & NEED_ATOMICS ? "#include <stdatomic.h>\n#include <stddef.h>\n" : "");
    text_put(out, needs & NEED_WORDS ? "#include <string.h>\n" : "");
    put_diagnostics(out, needs);
    text_put(out, IF_GCC_FUSES "#pragma GCC push_options\n"
                               "#pragma GCC optimize(\"fp-contract=off\")\n#endif\n");
    text_put(out, HINTS);
    text_put(out, needs & NEED_DECOY ? DECOY : "");
}

static void build_flags(const char **flags, unsigned needs, const Target *target, bool debug) {
    (void)needs;
    (void)target;
    *flags++ = "-std=c11";
    *flags++ = "-ffp-contract=off";
    *flags++ = "-fno-math-errno";
    *flags++ = "-fno-trapping-math";
    if (debug) {
        *flags++ = "-g";
        *flags = "-O0";
    }
}

Spelling c_spelling(void) {
    const Spelling opencl = opencl_spelling();
    return (Spelling){
        .scalars = {"void", "bool", "signed char", "short", "int", "long long", "unsigned char",
                    "unsigned short", "unsigned", "unsigned long long", [TYPE_F32] = "float",
                    "double"},
        .spaces = {"", "", "", ""},
        .i64_suffix = "ll",
        .u64_suffix = "ull",
        .zeros = "{0}",
        .function = "static ",
        .helper = "static AMBI_INLINE ",
        .inlined = "static AMBI_INLINE ",
        .table = "static const ",
        .shared = "_Alignas(16) ",
        .no_alias = "restrict ",
        .maybe_unused = "AMBI_UNUSED ",
        .unroll = "AMBI_UNROLL",
        .unroll_by = {"AMBI_UNROLL_BY(", ")"},
        .unlikely = "AMBI_UNLIKELY",
        .independent = "AMBI_INDEPENDENT",
        .f32_suffix = "f",
        .shared_parameter = "void *ambi_shared",
        .epilogue = IF_GCC_FUSES "#pragma GCC pop_options\n#endif\n"
                                 "#ifdef __GNUC__\n#pragma GCC diagnostic pop\n#endif\n",
        .has_generic_pointers = true,
        .is_called = true,
        .max_depth = CLANG_MAX_DEPTH,
        .forms = c_forms,
        .reinterpreter = no_reinterpreter,
        .kernel_head = kernel_head,
        .preamble = preamble,
        .open_scope = opencl.open_scope,
        .close_scope = opencl.close_scope,
        .build_flags = build_flags,
    };
}
