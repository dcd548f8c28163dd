// The operations that OpenCL C spells in its own way, with AMD's and Intel's extensions.
#include "emit/dialect.h"

#include "emit/form_macros.inc"

// clang-format off
#define NATIVE(id, name, ...) INLINE(id, "f32 fast", CALL("native_" name, __VA_ARGS__))
// The 64-bit ones are an extension's, with another prefix.
#define ATOMIC(id, when_wide, name, ...) \
    INLINE(id, "int 32", CALL("atomic_" name, __VA_ARGS__)), \
    INLINE(id, when_wide, CALL("atom_" name, __VA_ARGS__))
#define BOTH_FENCES OR(WORD("CLK_LOCAL_MEM_FENCE"), WORD("CLK_GLOBAL_MEM_FENCE"))
#define RELAXED WORD("__ATOMIC_RELAXED")

static const OperationForm opencl_table[] = {
    NATIVE(DIVIDE, "divide", A, B),
    NATIVE(SQRT, "sqrt", A),
    // Clang warns of `&` and `|` between two truths.
    INLINE(BIT_AND, "bool", AND(CAST("int", A), B)),
    INLINE(BIT_OR, "bool", OR(CAST("int", A), B)),
    INLINE(POPCOUNT, "int", CALL("popcount", A)),
    INLINE(CLZ, "int", CALL("clz", A)),
    INLINE(MUL_HI, "32|64", CALL("mul_hi", A, B)),

    NATIVE(EXP, "exp", A),
    NATIVE(EXP2, "exp2", A),
    NATIVE(LOG, "log", A),
    NATIVE(LOG2, "log2", A),
    NATIVE(LOG10, "log10", A),
    NATIVE(POW, "powr", A, B),
    NATIVE(RSQRT, "rsqrt", A),
    NATIVE(SIN, "sin", A),
    NATIVE(COS, "cos", A),
    NATIVE(TAN, "tan", A),

    INLINE(BARRIER, "", CALL("barrier", BOTH_FENCES)),
    INLINE(LANE, "amd", CALL("__builtin_amdgcn_mbcnt_hi", WORD("~0u"),
                             CALL("__builtin_amdgcn_mbcnt_lo", WORD("~0u"), WORD("0u")))),
    INLINE(LANE, "intel", CALL("get_sub_group_local_id", NULL)),
    INLINE(SHUFFLE, "u32 amd",
           AS_T(CALL("__builtin_amdgcn_ds_bpermute",
                     LEFT(AND(B, MINUS(WORD("$N"), WORD("1"))), WORD("2")), CAST("int", A)))),
    INLINE(SHUFFLE, "32 intel",
           CALL("intel_sub_group_shuffle", A, MODULO(CAST("uint", B), WORD("$N")))),
    INLINE(BALLOT, "amd", CALL("__builtin_amdgcn_uicmp", A, ZERO, WORD("33"))),
    INLINE(BALLOT, "intel",
           CALL("sub_group_reduce_add", LEFT(CAST("ulong", A), CALL("@LANE", NULL)))),
    INTRINSIC(WARP_BARRIER, "amd",
              "__builtin_amdgcn_fence(__ATOMIC_RELEASE, \"wavefront\"); "
              "__builtin_amdgcn_wave_barrier(); "
              "__builtin_amdgcn_fence(__ATOMIC_ACQUIRE, \"wavefront\");"),
    INLINE(WARP_BARRIER, "intel", CALL("sub_group_barrier", BOTH_FENCES)),

    ATOMIC(ATOMIC_ADD, "int", "add", A, B),
    ATOMIC(ATOMIC_MIN, "int extended_atomics", "min", A, B),
    ATOMIC(ATOMIC_MAX, "int extended_atomics", "max", A, B),
    ATOMIC(ATOMIC_AND, "extended_atomics", "and", A, B),
    ATOMIC(ATOMIC_OR, "extended_atomics", "or", A, B),
    ATOMIC(ATOMIC_XOR, "extended_atomics", "xor", A, B),
    ATOMIC(ATOMIC_EXCHANGE, "int", "xchg", A, B),
    INLINE(ATOMIC_EXCHANGE, "f32", CALL("atomic_xchg", A, B)),
    ATOMIC(ATOMIC_CAS, "int", "cmpxchg", A, B, C),
    HELPER(ATOMIC_LOAD, "amd",
           CALL("@FROM_BITS", CALL("__atomic_load_n", CAST("const $A$U *", A), RELAXED))),
    HELPER(ATOMIC_STORE, "amd", CALL("__atomic_store_n", CAST("$A$U *", A), BITS(B), RELAXED)),
    INLINE(FENCE, "amd",
           CALL("__builtin_amdgcn_fence", WORD("__ATOMIC_SEQ_CST"), WORD("\"agent\""))),
    INLINE(FENCE, "!ptx", CALL("mem_fence", BOTH_FENCES)),

    INLINE(LOCAL_ID, "", CAST("int", CALL("get_local_id", A))),
    INLINE(GROUP_ID, "", CAST("int", CALL("get_group_id", A))),
    INLINE(GROUP_COUNT, "", CAST("int", CALL("get_num_groups", A))),
    INTRINSIC(OPTIMIZATION_BARRIER, "", "volatile int own; own = 0; (void)own;"),
    END_OF_FORMS,
};
// clang-format on

const OperationForm *opencl_forms(void) {
    return opencl_table;
}
