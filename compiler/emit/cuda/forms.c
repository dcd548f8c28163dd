// The operations that CUDA spells in its own way. HIP has the same names, but for those guarded by
// `ptx`, which it lacks or gives another meaning.
#include "emit/dialect.h"

#include "emit/form_macros.inc"

// clang-format off
// These intrinsics are never fused with another operation.
#define ROUNDED(id, when, name) \
    INLINE(id, "f32 ptx " when, CALL("__f" name "_rn", A, B)), \
    INLINE(id, "f64 ptx " when, CALL("__d" name "_rn", A, B))
#define FAST(id, name, ...) INLINE(id, "f32 fast", CALL(name, __VA_ARGS__))
#define ALL_LANES WORD("~0u")
// CUDA has these for `unsigned long long`, and not for `long long`.
#define AS_UNSIGNED(id, name) INLINE(id, "i64", AS_T(CALL(name, CAST("$U *", A), AS_U(B))))
#define BITWISE(id, name) AS_UNSIGNED(id, name), INLINE(id, "int", CALL(name, A, B))

static const OperationForm cuda_table[] = {
    ROUNDED(ADD, "!fast !unfusable", "add"),
    ROUNDED(SUBTRACT, "!fast !unfusable", "sub"),
    ROUNDED(MULTIPLY, "!fast", "mul"),
    INLINE(DIVIDE, "f32 ptx !fast", CALL("__fdiv_rn", A, B)),
    INLINE(DIVIDE, "f64 ptx", CALL("__ddiv_rn", A, B)),
    INLINE(SQRT, "f32 ptx !fast", CALL("__fsqrt_rn", A)),
    INLINE(POPCOUNT, "64", AS_T(CALL("__popcll", AS_U(A)))),
    INLINE(POPCOUNT, "int", AS_T(CALL("__popc", AS_U(A)))),
    INLINE(CLZ, "64", AS_T(CALL("__clzll", CAST("$S", A)))),
    INLINE(CLZ, "32", AS_T(CALL("__clz", CAST("$S", A)))),
    INLINE(CLZ, "narrow", AS_T(MINUS(CALL("__clz", AS_U(A)), MINUS(WORD("32"), WORD("$B"))))),
    INLINE(REVERSE_BITS, "64", AS_T(CALL("__brevll", AS_U(A)))),
    INLINE(REVERSE_BITS, "32", AS_T(CALL("__brev", AS_U(A)))),
    INLINE(MUL_HI, "i32", CALL("__mulhi", A, B)),
    INLINE(MUL_HI, "u32", CALL("__umulhi", A, B)),
    INLINE(MUL_HI, "i64", CALL("__mul64hi", A, B)),
    INLINE(MUL_HI, "u64", CALL("__umul64hi", A, B)),

    INLINE(EXP, "f32 fast !ptx", CALL("__expf", A)),
    FAST(LOG, "__logf", A),
    FAST(LOG2, "__log2f", A),
    FAST(LOG10, "__log10f", A),
    FAST(POW, "__powf", A, B),
    FAST(SIN, "__sinf", A),
    FAST(COS, "__cosf", A),
    FAST(TAN, "__tanf", A),

    INLINE(BARRIER, "", CALL("__syncthreads", NULL)),
    INLINE(GROUP_ANY, "", DIFFER(CALL("__syncthreads_or", A), ZERO)),
    INLINE(SHUFFLE, "32|64 ptx", CALL("__shfl_sync", ALL_LANES, A, B)),
    INLINE(SHUFFLE_XOR, "32|64 ptx near", CALL("__shfl_xor_sync", ALL_LANES, A, B)),
    INLINE(SHUFFLE_UP, "32|64 ptx near", CALL("__shfl_up_sync", ALL_LANES, A, B)),
    INLINE(SHUFFLE_DOWN, "32|64 ptx near", CALL("__shfl_down_sync", ALL_LANES, A, B)),
    INLINE(BALLOT, "ptx", CAST("unsigned long long", CALL("__ballot_sync", ALL_LANES, A))),
    INLINE(WARP_ANY, "ptx", DIFFER(CALL("__any_sync", ALL_LANES, A), ZERO)),
    INLINE(WARP_ALL, "ptx", DIFFER(CALL("__all_sync", ALL_LANES, A), ZERO)),
    INLINE(WARP_BARRIER, "ptx", CALL("__syncwarp", NULL)),

    AS_UNSIGNED(ATOMIC_ADD, "atomicAdd"),
    INLINE(ATOMIC_ADD, "int|ptx int|f32|sm60", CALL("atomicAdd", A, B)),
    INLINE(ATOMIC_MIN, "int", CALL("atomicMin", A, B)),
    INLINE(ATOMIC_MAX, "int", CALL("atomicMax", A, B)),
    BITWISE(ATOMIC_AND, "atomicAnd"),
    BITWISE(ATOMIC_OR, "atomicOr"),
    BITWISE(ATOMIC_XOR, "atomicXor"),
    INLINE(ATOMIC_EXCHANGE, "32|u64", CALL("atomicExch", A, B)),
    INLINE(ATOMIC_CAS, "i32|u32|u64", CALL("atomicCAS", A, B, C)),
    INLINE(FENCE, "", CALL("__threadfence", NULL)),

    INLINE(LOCAL_ID, "", CAST("int", WORD("threadIdx.$D"))),
    INLINE(GROUP_ID, "", CAST("int", WORD("blockIdx.$D"))),
    INLINE(GROUP_COUNT, "", CAST("int", WORD("gridDim.$D"))),
    END_OF_FORMS,
};
// clang-format on

const OperationForm *cuda_forms(void) {
    return cuda_table;
}
