// Forms: how an operation is spelt, for one lane. The table of software is searched if subnormals
// need it, AMD's if the target is theirs,
// then the dialect's, that of PTX, and the one of plain C; the first form whose guards all hold is
// printed. Vectors go lane by lane; an f16 or bf16 with no form is computed in f32, and a shuffled
// value with none goes word by word. form_macros.inc has the macros that the tables are written in.
//
// Guards are words; `a|b` is either, and `!a` is not.
//   the type T    bool, i8 ... f64, int, signed, unsigned, narrow (an integer below 32 bits),
//                 half (f16, bf16), float (f32, f64), 32, 64
//   the operands  exact (FACT_EXACT), natural (none is negative), positive (the second is not),
//                 near (the second is from 0 to below T's width, or for a shuffle WARP), shared,
//                 computed (the first is the result of float arithmetic), easy (a division that
//                 BUG_SHORT_DIVISION leaves alone)
//   the program   fast, unfusable (the kernel has no product that a vendor's compiler may fuse)
//   the target    ptx (NVIDIA in any dialect), smNN (that or later), gfx12 (or later), intel, cpp,
//                 exact_division, extended_atomics, native_sum (target_adds_natively), and
//                 BUG_ID for a row of ir/bugs.def
//
// In any text of a form, these stand for what depends on the use:
//   $T $U $S $W   T in C, its unsigned and signed kin, and the unsigned one of at least 32 bits
//   $B $M $N      T's width in bits, one less than that, and WARP
//   $f $D         the suffix of a math function; `x`, `y` or `z` for the constant first operand
//   $A $Q         the address space of an atomic's place; for AMD, even with generic pointers
//   $X $R $G $P   for PTX: T's name, its asm constraint, the state space, and an address's cast
//   @ID, @ID<u32> the helper for an operation, at T or at the type named
//   @BITS, @FROM_BITS   casts between T and the unsigned integer of its width
//   @ASM          the keyword that opens inline assembly
//   @WRAP         of an `int`: the i16 with its low bits, in spite of BUG_I16_ARITHMETIC
#ifndef AMBI_EMIT_FORM_H
#define AMBI_EMIT_FORM_H

#include "ir/operation.h"

// How tightly a printed expression binds, as in C.
typedef enum {
    PRECEDENCE_ANY,
    PRECEDENCE_CHOICE,
    PRECEDENCE_OR,
    PRECEDENCE_AND,
    PRECEDENCE_BIT_OR,
    PRECEDENCE_BIT_XOR,
    PRECEDENCE_BIT_AND,
    PRECEDENCE_EQUALITY,
    PRECEDENCE_ORDER,
    PRECEDENCE_SHIFT,
    PRECEDENCE_SUM,
    PRECEDENCE_PRODUCT,
    PRECEDENCE_NOT, // a prefix that compilers warn of beside a comparison or a bitwise operator
    PRECEDENCE_PREFIX,
    PRECEDENCE_POSTFIX,
} Precedence;

typedef enum {
    TERM_OPERAND, // number `position`; an atomic's first is a pointer
    TERM_WORD,    // `text`: a name or a literal
    TERM_CALL,    // `text`(parts)
    TERM_CAST,    // (`text`)part
    TERM_PREFIX,  // `text` part
    TERM_INFIX,   // part `text` part
    TERM_CHOICE,  // part ? part : part
} TermKind;

enum { MAX_TERM_PARTS = 3 };

// An expression of C, as a tree, so that the printer knows where parentheses are needed.
typedef struct FormTerm {
    TermKind kind;
    Precedence precedence;
    const char *text;
    uint32_t position;
    const struct FormTerm *parts[MAX_TERM_PARTS];
} FormTerm;

typedef enum {
    FORM_INLINE,    // `term`, where it is used; each operand is in it once
    FORM_HELPER,    // `term`, as the result of a helper
    FORM_INTRINSIC, // `text`: statements that only a vendor can say, of a, b and c, as a helper
    FORM_AMBI,      // `text` names the helper, in stdlib/builtin/helper_*.ambi
} FormKind;

// A table of them ends with one that has no guards.
typedef struct {
    Operation operation;
    const char *guards;
    FormKind kind;
    const FormTerm *term;
    const char *text;
    Operation argument; // for a helper in Ambi that takes a function
} OperationForm;

const OperationForm *software_forms(void);
const OperationForm *amd_forms(void);
const OperationForm *ptx_forms(void);
const OperationForm *common_forms(void);

#endif
