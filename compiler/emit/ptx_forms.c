// The forms for NVIDIA's GPUs in any dialect: inline PTX, and the ways around its compilers' bugs.
#include "emit/form.h"

#include "emit/form_macros.inc"

// clang-format off
#define PTX(id, when, instruction, operands) \
    INTRINSIC(id, when, "$T r; @ASM(\"" instruction ";\" : \"=$R\"(r) : " operands "); return r;")
#define PTX1(id, when, name) PTX(id, when, name " %0, %1", "\"$R\"(a)")
#define PTX2(id, when, name) PTX(id, when, name " %0, %1, %2", "\"$R\"(a), \"$R\"(b)")
// The `mov` costs nothing, and is for BUG_HALF_BYTES.
#define HALF(instruction) "{ .reg .b16 h; " instruction "; mov.b16 %0, h; }"
#define HALF_PTX(id, when, instruction, operands) \
    INTRINSIC(id, when, "$T r; @ASM(\"" HALF(instruction) "\" : \"=h\"(r) : " operands "); return r;")
#define HALF2(id, when, name) HALF_PTX(id, when, name " h, %1, %2", "\"h\"(a), \"h\"(b)")
#define HALF3(id, when, name) \
    HALF_PTX(id, when, name " h, %1, %2, %3", "\"h\"(a), \"h\"(b), \"h\"(c)")
#define ARITHMETIC(id, name, operator) \
    INLINE(id, "i16 BUG_I16_ARITHMETIC !exact", CALL("@WRAP", operator(A, B))), \
    HALF2(id, "f16 sm53", name ".rn.f16"), \
    HALF2(id, "bf16 sm90", name ".rn.bf16")
#define EXTREME(id, name) \
    INTRINSIC(id, "i16 BUG_I16_ARITHMETIC", \
              "int r = a; @ASM(\"" name ".s32 %0, %0, %1;\" : \"+r\"(r) : \"r\"((int)b)); " \
              "return ($T)r;"), \
    PTX2(id, "float ptx !fast", name ".$X")
#define ROUNDING(id, name) \
    INLINE(id, "float BUG_FLOAT_CVT !computed", CALL(name "$f", CALL("@OPAQUE", A)))
#define SHUFFLE(id, when, mode, limit) \
    INTRINSIC(id, when, \
              "$T r; @ASM volatile(\"shfl.sync." mode ".b32 %0, %1, %2, " limit ", -1;\" : " \
              "\"=$R\"(r) : \"$R\"(a), \"r\"(b) : \"memory\"); return r;")
#define VOLATILE_PLACE(qualifier) PREFIX("*", CAST(qualifier "volatile $A$T *", A))

static const OperationForm ptx_table[] = {
    // Without `.rn`, ptxas may fuse a sum with a product.
    ARITHMETIC(ADD, "add", PLUS),
    PTX2(ADD, "float ptx !fast !unfusable", "add.rn.$X"),
    ARITHMETIC(SUBTRACT, "sub", MINUS),
    PTX2(SUBTRACT, "float ptx !fast !unfusable", "sub.rn.$X"),
    ARITHMETIC(MULTIPLY, "mul", TIMES),
    INLINE(DIVIDE, "i16 BUG_I16_ARITHMETIC !exact !positive", CALL("@WRAP", OVER(A, B))),
    PTX2(DIVIDE, "f32 ptx fast", "div.approx.ftz.f32"),
    PTX2(DIVIDE, "f32 ptx", "div.rn.f32"),
    INLINE(NEGATE, "i16 BUG_I16_ARITHMETIC !exact", CALL("@WRAP", PREFIX("-", A))),
    HELPER(NEGATE, "i32|i64 BUG_LEAST_INTEGER !exact", CALL("@OPAQUE", AS_T(MINUS(ZERO, AS_U(A))))),
    HELPER(ABS, "i16 BUG_I16_ARITHMETIC", CALL("@WRAP", CHOICE(IS_NEGATIVE(A), PREFIX("-", A), A))),
    HELPER(ABS, "i32|i64 BUG_LEAST_INTEGER !exact",
           CHOICE(IS_NEGATIVE(A), CALL("@NEGATE", A), A)),
    EXTREME(MIN, "min"),
    EXTREME(MAX, "max"),
    ROUNDING(FLOOR, "floor"),
    ROUNDING(CEIL, "ceil"),
    ROUNDING(TRUNC, "trunc"),
    ROUNDING(ROUND, "round"),
    ROUNDING(ROUND_EVEN, "rint"),
    PTX1(SQRT, "f32 ptx fast", "sqrt.approx.ftz.f32"),
    PTX1(SQRT, "f32 ptx", "sqrt.rn.f32"),
    HALF3(FMA, "f16 sm53", "fma.rn.f16"),
    HALF3(FMA, "bf16 sm80", "fma.rn.bf16"),
    PTX1(REVERSE_BITS, "32|64 ptx", "brev.b$B"),
    PTX1(EXP2, "f32 ptx fast", "ex2.approx.ftz.f32"),
    PTX(EXP, "f32 ptx fast", "ex2.approx.ftz.f32 %0, %1", "\"f\"(a * 1.44269504f)"),
    PTX1(RSQRT, "f32 ptx fast", "rsqrt.approx.ftz.f32"),
    PTX1(TANH, "f32 fast sm75", "tanh.approx.f32"),

    INTRINSIC(LANE, "ptx", "int r; @ASM(\"mov.u32 %0, %%laneid;\" : \"=r\"(r)); return r;"),
    SHUFFLE(SHUFFLE, "32 ptx", "idx", "31"),
    SHUFFLE(SHUFFLE_XOR, "32 ptx near", "bfly", "31"),
    SHUFFLE(SHUFFLE_UP, "32 ptx near", "up", "0"),
    SHUFFLE(SHUFFLE_DOWN, "32 ptx near", "down", "31"),
    INTRINSIC(BALLOT, "ptx",
              "uint r; @ASM volatile(\"{ .reg .pred p; setp.ne.u32 p, %1, 0; "
              "vote.sync.ballot.b32 %0, p, -1; }\" : \"=r\"(r) : \"r\"((uint)a) : \"memory\"); "
              "return r;"),
    INTRINSIC(ACTIVE_LANES, "ptx",
              "int r; @ASM volatile(\"activemask.b32 %0;\" : \"=r\"(r)); return r;"),
    INTRINSIC(WARP_BARRIER, "ptx", "@ASM volatile(\"bar.warp.sync -1;\" ::: \"memory\");"),

    INTRINSIC(ATOMIC_ADD, "float ptx f32|sm60",
              "$T r; @ASM volatile(\"atom$G.add.$X %0, [%1], %2;\" : \"=$R\"(r) : "
              "\"l\"($Pa), \"$R\"(b) : \"memory\"); return r;"),
    INTRINSIC(ATOMIC_LOAD, "sm70 !shared",
              "$T r; @ASM volatile(\"ld.relaxed.gpu$G.b$B %0, [%1];\" : \"=$R\"(r) : "
              "\"l\"($Pa) : \"memory\"); return r;"),
    INLINE(ATOMIC_LOAD, "ptx", VOLATILE_PLACE("const ")),
    INTRINSIC(ATOMIC_STORE, "sm70 !shared",
              "@ASM volatile(\"st.relaxed.gpu$G.b$B [%0], %1;\" :: \"l\"($Pa), \"$R\"(b) : "
              "\"memory\");"),
    HELPER(ATOMIC_STORE, "ptx", INFIX(ANY, "=", VOLATILE_PLACE(""), B)),
    INTRINSIC(FENCE, "ptx", "@ASM volatile(\"membar.gl;\" ::: \"memory\");"),

    // An empty `asm` hides an integer from NVVM. ptxas sees through that, but not a sum with -0.0.
    INTRINSIC(SETTLE, "64",
              "@ASM(\"{ .reg .b32 l, h; mov.b64 {l, h}, %0; prmt.b32 l, l, l, 0x3210; "
              "mov.b64 %0, {l, h}; }\" : \"+l\"(a)); return a;"),
    INTRINSIC(OPAQUE, "int", "@ASM(\"\" : \"+$R\"(a)); return a;"),
    INTRINSIC(OPAQUE, "f32", "@ASM(\"add.rn.f32 %0, %0, 0f80000000;\" : \"+f\"(a)); return a;"),
    INTRINSIC(OPAQUE, "f64",
              "@ASM(\"add.rn.f64 %0, %0, 0d8000000000000000;\" : \"+d\"(a)); return a;"),
    END_OF_FORMS,
};
// clang-format on

const OperationForm *ptx_forms(void) {
    return ptx_table;
}
