// The operations that OpenCL C spells in its own way, with Intel's extensions.
#include "emit/dialect.h"

#include "emit/form_macros.inc"

// clang-format off
#define NATIVE(id, name, ...) INLINE(id, "f32 fast", CALL("native_" name, __VA_ARGS__))
// The 64-bit ones are an extension's, with another prefix.
#define ATOMIC(id, when_wide, name, ...) \
    INLINE(id, "int 32", CALL("atomic_" name, __VA_ARGS__)), \
    INLINE(id, when_wide, CALL("atom_" name, __VA_ARGS__))
#define BOTH_FENCES OR(WORD("CLK_LOCAL_MEM_FENCE"), WORD("CLK_GLOBAL_MEM_FENCE"))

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
    HELPER(TAN, "f32 fast BUG_NATIVE_TAN",
           CALL("native_divide", CALL("native_sin", A), CALL("native_cos", A))),
    NATIVE(TAN, "tan", A),

    INLINE(BARRIER, "", CALL("barrier", BOTH_FENCES)),
    INLINE(LANE, "intel", CALL("get_sub_group_local_id", NULL)),
    INLINE(SHUFFLE, "32 intel",
           CALL("intel_sub_group_shuffle", A, MODULO(CAST("uint", B), WORD("$N")))),
    INLINE(BALLOT, "intel",
           CALL("sub_group_reduce_add", LEFT(CAST("ulong", A), CALL("@LANE", NULL)))),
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
    INLINE(FENCE, "!ptx", CALL("mem_fence", BOTH_FENCES)),

    INLINE(LOCAL_ID, "", CAST("int", CALL("get_local_id", A))),
    INLINE(GROUP_ID, "", CAST("int", CALL("get_group_id", A))),
    INLINE(GROUP_COUNT, "", CAST("int", CALL("get_num_groups", A))),
    END_OF_FORMS,
};
// clang-format on

const OperationForm *opencl_forms(void) {
    return opencl_table;
}
