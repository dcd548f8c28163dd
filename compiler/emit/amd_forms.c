// The forms for AMD's GPUs in any dialect: Clang's built-ins, and the ways around LLVM's bugs.
#include "emit/form.h"

#include "emit/form_macros.inc"

// clang-format off
#define GCN(name, ...) CALL("__builtin_amdgcn_" name, __VA_ARGS__)
#define RELAXED WORD("__ATOMIC_RELAXED")

static const OperationForm amd_table[] = {
    INLINE(LANE, "", GCN("mbcnt_hi", WORD("~0u"), GCN("mbcnt_lo", WORD("~0u"), WORD("0u")))),
    INLINE(SHUFFLE, "u32",
           AS_T(GCN("ds_bpermute", LEFT(AND(B, MINUS(WORD("$N"), WORD("1"))), WORD("2")),
                    CAST("int", A)))),
    INLINE(BALLOT, "", GCN("uicmp", A, ZERO, WORD("33"))),
    INTRINSIC(WARP_BARRIER, "",
              "__builtin_amdgcn_fence(__ATOMIC_RELEASE, \"wavefront\"); "
              "__builtin_amdgcn_wave_barrier(); "
              "__builtin_amdgcn_fence(__ATOMIC_ACQUIRE, \"wavefront\");"),

    HELPER(ATOMIC_LOAD, "",
           CALL("@FROM_BITS", CALL("__atomic_load_n", CAST("const $A$U *", A), RELAXED))),
    HELPER(ATOMIC_STORE, "", CALL("__atomic_store_n", CAST("$A$U *", A), BITS(B), RELAXED)),
    INLINE(FENCE, "", GCN("fence", WORD("__ATOMIC_SEQ_CST"), WORD("\"agent\""))),
    END_OF_FORMS,
};
// clang-format on

const OperationForm *amd_forms(void) {
    return amd_table;
}
