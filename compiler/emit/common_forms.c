// The forms that any dialect of C takes.
#include "emit/form.h"

#include "emit/form_macros.inc"

// clang-format off
#define LIBRARY(id, name, ...) INLINE(id, "float", CALL(name "$f", __VA_ARGS__))
#define WRAPPING(id, operator) \
    INLINE(id, "narrow", AS_T(operator(A, B))), \
    INLINE(id, "float|exact|unsigned !half", operator(A, B)), \
    HELPER(id, "int", AS_T(operator(AS_U(A), AS_U(B))))
#define BITWISE(id, operator) \
    INLINE(id, "narrow", AS_T(operator(A, B))), \
    INLINE(id, "int|bool", operator(A, B))
#define NATURAL(id, operator) \
    INLINE(id, "narrow unsigned|natural", AS_T(operator(A, B))), \
    INLINE(id, "unsigned|natural", operator(A, B))
#define EXTREME(id, name) \
    INLINE(id, "narrow", AS_T(CALL(name, A, B))), \
    INLINE(id, "int", CALL(name, A, B)), \
    INLINE(id, "float fast", CALL("f" name "$f", A, B)), \
    AMBI(id, "float", name "_of")
#define RETRIED(id, combine) \
    FORM(id, "", .kind = FORM_AMBI, .text = "atomic_update", .argument = OP_##combine)
#define COUNT AND(B, WORD("$M"))
#define AT_BITS CAST("$A$U *", A)

static const OperationForm common_table[] = {
    WRAPPING(ADD, PLUS),
    WRAPPING(SUBTRACT, MINUS),
    // C would multiply two u16s as `int`s, which may overflow.
    INLINE(MULTIPLY, "u16 !exact", AS_T(TIMES(AS_W(A), B))),
    WRAPPING(MULTIPLY, TIMES),
    INLINE(DIVIDE, "narrow", AS_T(OVER(A, B))),
    INLINE(DIVIDE, "int exact|unsigned|positive", OVER(A, B)),
    AMBI(DIVIDE, "int", "quotient_of"),
    INLINE(DIVIDE, "float f64|exact_division", OVER(A, B)),
    AMBI(DIVIDE, "f32", "divide_in_integers"),
    INLINE(REMAINDER, "narrow", AS_T(MODULO(A, B))),
    INLINE(REMAINDER, "int exact|unsigned|positive", MODULO(A, B)),
    AMBI(REMAINDER, "int", "remainder_of"),
    LIBRARY(REMAINDER, "fmod", A, B),
    INLINE(NEGATE, "narrow", AS_T(PREFIX("-", A))),
    HELPER(NEGATE, "signed !exact", AS_T(MINUS(ZERO, AS_U(A)))),
    INLINE(NEGATE, "int|float", PREFIX("-", A)),
    INLINE(NEGATE, "half", AS_T(XOR(A, WORD("0x8000")))),
    INLINE(NOT, "bool", NOT(A)),
    INLINE(COMPLEMENT, "narrow", AS_T(PREFIX("~", A))),
    INLINE(COMPLEMENT, "int", PREFIX("~", A)),
    BITWISE(BIT_AND, AND),
    BITWISE(BIT_OR, OR),
    INLINE(BIT_XOR, "bool", DIFFER(A, B)),
    BITWISE(BIT_XOR, XOR),
    INLINE(SHIFT_LEFT, "narrow near", AS_T(LEFT(AS_W(A), B))),
    INLINE(SHIFT_LEFT, "int near exact|unsigned", LEFT(A, B)),
    INLINE(SHIFT_LEFT, "u32|u64", LEFT(A, COUNT)),
    HELPER(SHIFT_LEFT, "int", AS_T(LEFT(AS_W(A), COUNT))),
    INLINE(SHIFT_RIGHT, "narrow near", AS_T(RIGHT(A, B))),
    INLINE(SHIFT_RIGHT, "narrow", AS_T(RIGHT(A, COUNT))),
    INLINE(SHIFT_RIGHT, "int near", RIGHT(A, B)),
    INLINE(SHIFT_RIGHT, "int", RIGHT(A, COUNT)),
    INLINE(EQUAL, "!half", SAME(A, B)),
    INLINE(NOT_EQUAL, "!half", DIFFER(A, B)),
    INLINE(LESS, "!half", ORDER(A, "<", B)),
    INLINE(LESS_EQUAL, "!half", ORDER(A, "<=", B)),
    INLINE(GREATER, "!half", ORDER(A, ">", B)),
    INLINE(GREATER_EQUAL, "!half", ORDER(A, ">=", B)),
    LIBRARY(ADD_PRODUCT, "fma", B, C, A),
    HELPER(ADD_PRODUCT, "half", CALL("@FMA", B, C, A)),

    NATURAL(MOD, MODULO),
    AMBI(MOD, "signed", "mod_of"),
    AMBI(MOD, "float", "mod_of_floats"),
    NATURAL(FLOOR_DIV, OVER),
    AMBI(FLOOR_DIV, "signed", "floor_div_of"),
    AMBI(CEIL_DIV, "signed natural", "ceil_div_of_naturals"),
    AMBI(CEIL_DIV, "int", "ceil_div_of"),
    INLINE(ABS, "unsigned", AS_T(A)),
    INLINE(ABS, "i32|i64 exact", AS_T(CALL("abs", A))),
    HELPER(ABS, "signed", CHOICE(IS_NEGATIVE(A), AS_T(MINUS(ZERO, AS_W(A))), A)),
    LIBRARY(ABS, "fabs", A),
    INLINE(ABS, "half", AS_T(AND(A, WORD("0x7fff")))),
    EXTREME(MIN, "min"),
    EXTREME(MAX, "max"),
    INLINE(CLAMP, "float fast", CALL("fmin$f", CALL("fmax$f", A, B), C)),
    INLINE(CLAMP, "int !narrow", CALL("min", CALL("max", A, B), C)),
    HELPER(CLAMP, "!half", CALL("@MIN", CALL("@MAX", A, B), C)),
    INLINE(SIGN, "unsigned", AS_T(DIFFER(A, ZERO))),
    HELPER(SIGN, "signed", MINUS(ORDER(A, ">", ZERO), IS_NEGATIVE(A))),
    AMBI(SIGN, "float", "sign_of"),
    LIBRARY(FLOOR, "floor", A),
    LIBRARY(CEIL, "ceil", A),
    LIBRARY(TRUNC, "trunc", A),
    LIBRARY(ROUND, "round", A),
    AMBI(ROUND_EVEN, "float BUG_CONSTANT_RINT", "round_even_of"),
    LIBRARY(ROUND_EVEN, "rint", A),
    AMBI(FRACT, "", "fract_of"),
    LIBRARY(COPYSIGN, "copysign", A, B),
    HELPER(COPYSIGN, "half", OR(AND(A, WORD("0x7fff")), AND(B, WORD("0x8000")))),
    INLINE(SQRT, "float f64|exact_division", CALL("sqrt$f", A)),
    AMBI(SQRT, "f32", "sqrt_in_integers"),
    LIBRARY(FMA, "fma", A, B, C),
    AMBI(FMA, "half", "fma_of_halves"),
    INLINE(IS_NAN, "float", CALL("isnan", A)),
    INLINE(IS_INF, "float", CALL("isinf", A)),
    INLINE(IS_FINITE, "float", CALL("isfinite", A)),
    AMBI(CTZ, "int", "ctz_of"),
    AMBI(REVERSE_BITS, "int", "reverse_bits_of"),
    AMBI(ROTATE_LEFT, "int", "rotate_left_of"),
    AMBI(ROTATE_RIGHT, "int", "rotate_right_of"),
    INLINE(MUL_HI, "narrow", AS_T(RIGHT(TIMES(AS_W(A), AS_W(B)), WORD("$B")))),
    HELPER(SELECT, "", CHOICE(A, B, C)),
    INLINE(ALL, "bool", INFIX(AND, "&&", A, B)),
    INLINE(ANY, "bool", INFIX(OR, "||", A, B)),

    LIBRARY(EXP, "exp", A),
    LIBRARY(EXP2, "exp2", A),
    LIBRARY(EXPM1, "expm1", A),
    LIBRARY(LOG, "log", A),
    LIBRARY(LOG2, "log2", A),
    LIBRARY(LOG10, "log10", A),
    LIBRARY(LOG1P, "log1p", A),
    LIBRARY(POW, "pow", A, B),
    LIBRARY(RSQRT, "rsqrt", A),
    LIBRARY(CBRT, "cbrt", A),
    LIBRARY(HYPOT, "hypot", A, B),
    LIBRARY(SIN, "sin", A),
    LIBRARY(COS, "cos", A),
    LIBRARY(TAN, "tan", A),
    LIBRARY(ASIN, "asin", A),
    LIBRARY(ACOS, "acos", A),
    LIBRARY(ATAN, "atan", A),
    LIBRARY(ATAN2, "atan2", A, B),
    LIBRARY(SINH, "sinh", A),
    LIBRARY(COSH, "cosh", A),
    LIBRARY(TANH, "tanh", A),
    LIBRARY(ASINH, "asinh", A),
    LIBRARY(ACOSH, "acosh", A),
    LIBRARY(ATANH, "atanh", A),
    LIBRARY(ERF, "erf", A),
    LIBRARY(ERFC, "erfc", A),

    AMBI(SHUFFLE_XOR, "u32", "shuffle_xor_of"),
    AMBI(SHUFFLE_UP, "u32", "shuffle_up_of"),
    AMBI(SHUFFLE_DOWN, "u32", "shuffle_down_of"),
    HELPER(WARP_ANY, "", DIFFER(CALL("@BALLOT", A), ZERO)),
    HELPER(WARP_ALL, "", SAME(CALL("@BALLOT", NOT(A)), ZERO)),

    RETRIED(ATOMIC_ADD, ADD),
    // Not CUDA's `atomicSub`, which negates a signed integer and so may overflow.
    HELPER(ATOMIC_SUB, "", CALL("@ATOMIC_ADD", A, CALL("@NEGATE", B))),
    RETRIED(ATOMIC_MIN, MIN),
    RETRIED(ATOMIC_MAX, MAX),
    RETRIED(ATOMIC_AND, BIT_AND),
    RETRIED(ATOMIC_OR, BIT_OR),
    RETRIED(ATOMIC_XOR, BIT_XOR),
    HELPER(ATOMIC_EXCHANGE, "!unsigned",
           CALL("@FROM_BITS", CALL("@ATOMIC_EXCHANGE<u$B>", AT_BITS, BITS(B)))),
    HELPER(ATOMIC_CAS, "!unsigned",
           CALL("@FROM_BITS", CALL("@ATOMIC_CAS<u$B>", AT_BITS, BITS(B), BITS(C)))),
    HELPER(ATOMIC_LOAD, "", CALL("@FROM_BITS", CALL("@ATOMIC_ADD<u$B>", AT_BITS, ZERO))),
    HELPER(ATOMIC_STORE, "", CALL("@ATOMIC_EXCHANGE", A, B)),
    END_OF_FORMS,
};
// clang-format on

const OperationForm *common_forms(void) {
    return common_table;
}
