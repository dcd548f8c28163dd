// The forms for AMD's GPUs in any dialect: Clang's built-ins, and the ways around LLVM's bugs.
#include "emit/form.h"

#include "emit/form_macros.inc"

// clang-format off
#define GCN(name, ...) CALL("__builtin_amdgcn_" name, __VA_ARGS__)
#define RELAXED WORD("__ATOMIC_RELAXED")
#define AT_RISK "BUG_SHORT_DIVISION !easy "
// A u8 or u16 is too short to go wrong.
#define HIDDEN(id, when, operator) \
    INLINE(id, AT_RISK "i8|i16 " when, AS_T(operator(CALL("@OPAQUE<i32>", A), B))), \
    INLINE(id, AT_RISK "int !narrow " when, operator(CALL("@OPAQUE", A), B))
#define DIVISIBLE "narrow|exact|unsigned|positive"
// A quotient by a constant is a product, which LLVM may shift on its way to the remainder.
#define BY_QUOTIENT(id, when) \
    HELPER(id, "i64|u64 BUG_PRODUCT_SIGN_BITS !easy " when, \
           MINUS(A, TIMES(CALL("@SETTLE", OVER(CALL("@OPAQUE", A), B)), B)))
#define AS_HALF(x) CALL("__builtin_bit_cast", WORD("_Float16"), x)
#define ON_HALVES(id, tree) HELPER(id, "f16", CALL("__builtin_bit_cast", WORD("$T"), tree))
#define HALF2(id, operator) ON_HALVES(id, operator(AS_HALF(A), AS_HALF(B)))
#define KEEPS_ZERO(id, name) \
    HELPER(id, "!fast BUG_ZERO_SIGN", CHOICE(SAME(A, ZERO), A, CALL(name "$f", A)))
// HIP's own intrinsics for these are the precise functions.
#define FAST(id, tree) INLINE(id, "f32 fast cpp", tree)
#define LOG2(x) GCN("logf", x)
// Given one address for all lanes, LLVM would first sum their values, which rounds as no order of
// the threads does.
#define SUM(when, body) \
    INTRINSIC(ATOMIC_ADD, "float " when, \
              "$Q$T *place = ($Q$T *)a; @ASM(\"\" : \"+v\"(place)); " body)
#define NATIVE_SUM "return __builtin_amdgcn_global_atomic_fadd_$X(place, b);"

static const OperationForm amd_table[] = {
    BY_QUOTIENT(REMAINDER, DIVISIBLE),
    BY_QUOTIENT(MOD, "unsigned|natural"),
    HIDDEN(DIVIDE, DIVISIBLE, OVER),
    HIDDEN(REMAINDER, DIVISIBLE, MODULO),
    HIDDEN(FLOOR_DIV, "unsigned|natural", OVER),
    HIDDEN(MOD, "unsigned|natural", MODULO),
    INLINE(BIT_OR, "i64|u64 BUG_OR_WITH_ONES", OR(CALL("@OPAQUE", A), CALL("@OPAQUE", B))),
    HALF2(ADD, PLUS),
    HALF2(SUBTRACT, MINUS),
    HALF2(MULTIPLY, TIMES),
    ON_HALVES(FMA, CALL("__builtin_fmaf16", AS_HALF(A), AS_HALF(B), AS_HALF(C))),

    KEEPS_ZERO(EXPM1, "expm1"),
    KEEPS_ZERO(LOG1P, "log1p"),
    FAST(DIVIDE, TIMES(A, GCN("rcpf", B))),
    FAST(SQRT, GCN("sqrtf", A)),
    FAST(RSQRT, GCN("rsqf", A)),
    FAST(EXP2, GCN("exp2f", A)),
    FAST(LOG, TIMES(LOG2(A), WORD("0x1.62e43p-1f"))),
    FAST(LOG10, TIMES(LOG2(A), WORD("0x1.344136p-2f"))),
    FAST(POW, GCN("exp2f", TIMES(LOG2(A), B))),
    HELPER(TAN, "f32 fast cpp", TIMES(CALL("__sinf", A), GCN("rcpf", CALL("__cosf", A)))),

    INLINE(LANE, "", GCN("mbcnt_hi", WORD("~0u"), GCN("mbcnt_lo", WORD("~0u"), WORD("0u")))),
    INLINE(SHUFFLE, "u32",
           AS_T(GCN("ds_bpermute", LEFT(AND(B, MINUS(WORD("$N"), WORD("1"))), WORD("2")),
                    CAST("int", A)))),
    INLINE(BALLOT, "", GCN("uicmp", A, ZERO, WORD("33"))),
    INTRINSIC(WARP_BARRIER, "",
              "__builtin_amdgcn_fence(__ATOMIC_RELEASE, \"wavefront\"); "
              "__builtin_amdgcn_wave_barrier(); "
              "__builtin_amdgcn_fence(__ATOMIC_ACQUIRE, \"wavefront\");"),

    SUM("shared", "return __atomic_fetch_add(place, b, __ATOMIC_RELAXED);"),
    SUM("native_sum gfx12 BUG_UNSCOPED_ATOMIC",
        "if (__clang_major__ >= 21) " NATIVE_SUM " $T old; "
        "@ASM volatile(\"global_atomic_add_$X %0, %1, %2, off th:TH_ATOMIC_RETURN scope:SCOPE_DEV"
        "\\ns_wait_loadcnt 0\" : \"=&v\"(old) : \"v\"(place), \"v\"(b) : \"memory\"); return old;"),
    SUM("native_sum", NATIVE_SUM),
    HELPER(ATOMIC_LOAD, "",
           CALL("@FROM_BITS", CALL("__atomic_load_n", CAST("const $A$U *", A), RELAXED))),
    HELPER(ATOMIC_STORE, "", CALL("__atomic_store_n", CAST("$A$U *", A), BITS(B), RELAXED)),
    INLINE(FENCE, "", GCN("fence", WORD("__ATOMIC_SEQ_CST"), WORD("\"agent\""))),

    // A zero that is hidden in a scalar register leaves a value that all lanes share in one too.
    INTRINSIC(SETTLE, "", "unsigned zero = 0; @ASM(\"\" : \"+s\"(zero)); return a ^ zero;"),
    INTRINSIC(OPAQUE, "int", "$T zero = 0; @ASM(\"\" : \"+s\"(zero)); return a ^ zero;"),
    INTRINSIC(OPAQUE, "half", "unsigned word = a; @ASM(\"\" : \"+v\"(word)); return ($T)word;"),
    INTRINSIC(OPAQUE, "float", "@ASM(\"\" : \"+v\"(a)); return a;"),
    END_OF_FORMS,
};
// clang-format on

const OperationForm *amd_forms(void) {
    return amd_table;
}
