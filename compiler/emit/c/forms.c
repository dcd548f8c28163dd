// The operations that C spells in its own way, or lacks.
#include "emit/dialect.h"

#include "emit/form_macros.inc"

// clang-format off
#define PLACE CAST("_Atomic $T *", A)
#define RELAXED WORD("memory_order_relaxed")
#define ATOMIC(id, when, name) INLINE(id, when, CALL("atomic_" name "_explicit", PLACE, B, RELAXED))
#define EXTREME(id, sign, name) \
    HELPER(id, "int", AS_T(CHOICE(ORDER(A, sign, B), A, B))), \
    AMBI(id, "float", name)
#define INFINITE WORD("INFINITY")

static const OperationForm c_table[] = {
    // Compilers warn of `&` and `|` between two truths.
    INLINE(BIT_AND, "bool", AND(CAST("int", A), B)),
    INLINE(BIT_OR, "bool", OR(CAST("int", A), B)),
    HELPER(ABS, "signed", CHOICE(IS_NEGATIVE(A), AS_T(MINUS(ZERO, AS_W(A))), A)),
    HELPER(NEGATE, "float BUG_NEGATED_ZERO !exact",
           CALL("@FROM_BITS", XOR(BITS(A), LEFT(AS_U(WORD("1")), WORD("$M"))))),
    HELPER(OPAQUE, "float", CHOICE(SAME(A, A), A, WORD("NAN"))),
    EXTREME(MIN, "<", "min_of"),
    EXTREME(MAX, ">", "max_of"),
    HELPER(CLAMP, "!half", CALL("@MIN", CALL("@MAX", A, B), C)),
    // The library's give any `int` for true.
    HELPER(IS_NAN, "float", DIFFER(A, A)),
    HELPER(IS_INF, "float", SAME(CALL("fabs$f", A), INFINITE)),
    HELPER(IS_FINITE, "float", ORDER(CALL("fabs$f", A), "<", INFINITE)),
    // Compilers know this sum for the instruction.
    INTRINSIC(POPCOUNT, "int",
              "unsigned long long r = ($U)a; r -= (r >> 1) & 0x5555555555555555ull; "
              "r = (r & 0x3333333333333333ull) + ((r >> 2) & 0x3333333333333333ull); "
              "return ($T)((((r + (r >> 4)) & 0x0f0f0f0f0f0f0f0full) * 0x0101010101010101ull) >> 56);"),
    INTRINSIC(CLZ, "int",
              "$W r = ($U)a; for (int i = 1; i < $B; i *= 2) { r |= r >> i; } "
              "return ($T)($B - @POPCOUNT<u$B>(($U)r));"),
    INLINE(MUL_HI, "i32", AS_T(RIGHT(TIMES(CAST("long long", A), B), WORD("32")))),
    INLINE(MUL_HI, "u32", AS_T(RIGHT(TIMES(CAST("unsigned long long", A), B), WORD("32")))),
    INTRINSIC(MUL_HI, "u64",
              "const $T low = 0xffffffffu; "
              "const $T middle = (a >> 32) * (b & low) + (((a & low) * (b & low)) >> 32); "
              "const $T other = (a & low) * (b >> 32) + (middle & low); "
              "return (a >> 32) * (b >> 32) + (middle >> 32) + (other >> 32);"),
    INTRINSIC(MUL_HI, "i64",
              "return ($T)(@MUL_HI<u64>(($U)a, ($U)b) - (a < 0 ? ($U)b : 0) - (b < 0 ? ($U)a : 0));"),

    ATOMIC(ATOMIC_ADD, "int", "fetch_add"),
    ATOMIC(ATOMIC_AND, "", "fetch_and"),
    ATOMIC(ATOMIC_OR, "", "fetch_or"),
    ATOMIC(ATOMIC_XOR, "", "fetch_xor"),
    ATOMIC(ATOMIC_EXCHANGE, "int", "exchange"),
    INTRINSIC(ATOMIC_CAS, "int",
              "atomic_compare_exchange_strong_explicit((_Atomic $T *)a, &b, c, "
              "memory_order_relaxed, memory_order_relaxed); return b;"),
    HELPER(ATOMIC_LOAD, "",
           CALL("@FROM_BITS", CALL("atomic_load_explicit", CAST("_Atomic $U *", A), RELAXED))),
    HELPER(ATOMIC_STORE, "",
           CALL("atomic_store_explicit", CAST("_Atomic $U *", A), BITS(B), RELAXED)),
    INLINE(FENCE, "", CALL("atomic_thread_fence", WORD("memory_order_seq_cst"))),

    INLINE(GROUP_ID, "", CAST("int", WORD("ambi_part"))),
    INLINE(GROUP_COUNT, "", CAST("int", WORD("ambi_parts"))),
    END_OF_FORMS,
};
// clang-format on

const OperationForm *c_forms(void) {
    return c_table;
}
