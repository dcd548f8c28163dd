// The register bytecode that checked IR is compiled to.
//
// No function is recursive, so each value has one *slot*, a fixed offset in its thread's frame. A
// function's slots lie above those of all that it calls. A slot holds a scalar as Bits, a view as
// an EvalView, and any other value in its type's layout.
#ifndef AMBI_EVAL_BYTECODE_H
#define AMBI_EVAL_BYTECODE_H

#include "eval/thread.h"
#include "ir/arithmetic.h"

#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "The first bytes of a scalar's Bits must be that scalar in memory."
#endif

typedef uint32_t FrameSlot;

// `to`, `a`, `b` and `c` are slots, unless a comment says otherwise; `kind` is a scalar's TypeKind.
typedef enum {
    BC_CONSTANT,  // to = bits
    BC_MOVE,      // to = a, one word
    BC_COPY,      // to = a, `size` bytes
    BC_EXTEND,    // to = the scalar laid out at a
    BC_ZERO,      // to = `size` zero bytes
    BC_NORMALIZE, // to, a value of `type`

    BC_APPLY,   // to = evaluator(a, b, c)
    BC_CONVERT, // to = a, from `kind` to `type`
    // The commonest cases of those two, which are quicker in line.
    BC_WRAP,
    BC_ADD,
    BC_SUBTRACT,
    BC_MULTIPLY,
    BC_AND,
    BC_OR,
    BC_XOR,
    BC_SHIFT_LEFT,
    BC_SHIFT_RIGHT,
    BC_EQUAL,
    BC_NOT_EQUAL,
    BC_LESS,
    BC_LESS_EQUAL,
    BC_ADD_F32,
    BC_SUBTRACT_F32,
    BC_MULTIPLY_F32,
    BC_DIVIDE_F32,
    BC_FMA_F32,
    BC_LESS_F32,
    BC_ADD_F64,
    BC_SUBTRACT_F64,
    BC_MULTIPLY_F64,
    BC_DIVIDE_F64,
    BC_FMA_F64,
    BC_LESS_F64,

    BC_JUMP, // by `jump` instructions, from the next
    BC_JUMP_UNLESS,
    // a: the index; b: the distance left to the end; c: the step. Jumps if another turn follows.
    BC_LOOP_UP,
    BC_LOOP_DOWN,
    BC_LOOP_SIGNED, // by the step's sign
    BC_CALL,        // `call`; to = the way back
    BC_RETURN,      // a: the way back, or 0 to finish
    BC_MIX,         // to = a hash of a and bits
    BC_REQUEST,     // `expr` of a, b and c, at site `number`

    BC_REFER,    // to = a reference to slot a
    BC_ADVANCE,  // to = reference a, moved by b times `size` bytes
    BC_READ,     // to = `size` bytes at reference a plus the number c; b is the site's number
    BC_WRITE,    // the reverse
    BC_MOVE_RUN, // as one of those, for the `load` or `store` `expr` of view a from index c
    BC_ARRANGE,  // gives the view `to` the row-major strides of the view `type`
    BC_DERIVE,   // changes the view `to` as `expr` does, by a and b; a merge's EvalSplit goes in c
    BC_SHARED,   // to = a reference to `shared` array `number`, of a bytes

    // These may fault. `expr` or `stmt` is their source.
    BC_INDEX,         // to = a, if that is below b; it is operand `number`
    BC_SUBSCRIPT,     // to = reference c, moved to index a, likewise, in a dimension of view b
    BC_CHECK_STRIDE,  // a is a positive step
    BC_CHECK_LEADING, // a, a length of a leading axis, is b
    BC_CHECK_SLICE,   // a..c of length b
    BC_CHECK_RESHAPE, // the `number` dimensions from a hold b elements
    BC_CHECK_DIVISOR, // a
    BC_CHECK_EXACT,   // the operation of a and b does not overflow; a refusal if `number`
    BC_CHECK_STEP,    // a
    BC_ASSERT,        // a
    BC_MEASURE,       // to = the bytes of `var`, whose dimensions start at a
    BC_CLAIM_RANGE,   // of a
    BC_CLAIM_EXACT,   // of the operation or conversion of a and b
    BC_CLAIM_LOOP,    // index a can take one more step c
    // Of the signature of `routine`.
    BC_BIND,        // size `to` = a, unless it is known
    BC_CHECK_KNOWN, // size `number`, in a
    BC_MATCH,       // `to`, dimension b (a number) of parameter `number`, is a or becomes a
    BC_REQUIRE,     // a, for requirement `number`
    BC_COUNT_AXIS,  // to = how many indexes a..b has, for axis `number`

    BC_PRINT,    // `gather`
    BC_LAUNCH,   // `gather`
    BC_ALLOCATE, // the view `to`, for `var`, of a bytes; the word below links to the older buffer
    BC_RELEASE,  // the newest `number` buffers
    BC_PACK,   // the parameters of `routine`; a has room for a pointer to each; to = whether it did
    BC_UNPACK, // if a
    BC_FILL,   // view a with b, for `expr`
    BC_TRANSFER, // view a from view b, for `expr`; may fault
    BC_COMPUTE_UNITS,
} Opcode;

typedef struct Routine Routine;

typedef struct {
    const Instruction *entry;
    const IrExpr *expr;
} CallSite;

// A statement with any number of operands.
typedef struct {
    const IrStmt *stmt;
    const FrameSlot *slots;
    const Type **types;
    FrameSlot scratch; // room to line the operands up as the callee wants them
} Gather;

struct Instruction {
    uint8_t opcode;
    uint8_t kind;
    FrameSlot to, a, b, c;
    union {
        uint32_t size, number;
        int32_t jump;
    };
    union {
        Bits bits;
        ArithmeticEvaluator *evaluator;
        const Type *type;
        const IrExpr *expr;
        const IrStmt *stmt;
        const IrVar *var;
        const Routine *routine;
        const CallSite *call;
        const Gather *gather;
    };
};

// One function, compiled.
struct Routine {
    const IrFunction *function;
    const Instruction *entry; // checks the arguments, and goes on to `body`
    const Instruction *body;
    FrameSlot *variables; // by their ids
    FrameSlot way_back, result;
    FrameSlot path; // what `uniform` needs: see EvalRequest
    FrameSlot end;
    bool uses_uniform, is_signature;
};

// What the signature routine of an entry leaves in its `result`.
typedef struct {
    int64_t starts[MAX_RANK], counts[MAX_RANK];
    uint64_t sized_shared_bytes;
} CodeGeometry;

struct EvalCode {
    EvalOutline outline;
    const Routine *signature;
    const Routine *routine; // NULL from eval_compile_signature
};

// The first word of a frame always holds zero, and stands in for an operand that is not there.
enum { SLOT_ZERO = 0, WORD_BYTES = sizeof(Bits) };

static inline FrameSlot slot_of_dimension(FrameSlot view, uint32_t dimension) {
    return view + (uint32_t)sizeof(EvalReference) + dimension * WORD_BYTES;
}

static inline EvalView *frame_view(uint8_t *frame, FrameSlot slot) {
    return (EvalView *)(frame + slot);
}

static inline Bits frame_get(const uint8_t *frame, FrameSlot slot) {
    Bits bits;
    memcpy(&bits, frame + slot, sizeof bits);
    return bits;
}

static inline void frame_set(uint8_t *frame, FrameSlot slot, Bits bits) {
    memcpy(frame + slot, &bits, sizeof bits);
}

static inline EvalReference frame_reference(const uint8_t *frame, FrameSlot slot) {
    EvalReference reference;
    memcpy(&reference, frame + slot, sizeof reference);
    return reference;
}

static inline void frame_set_reference(uint8_t *frame, FrameSlot slot, void *memory,
                                       uint64_t offset) {
    const EvalReference reference = {memory, offset};
    memcpy(frame + slot, &reference, sizeof reference);
}

// What an instruction gives when the thread is to go on.
#define EVAL_GOES_ON EVAL_PAUSED

// checks.c: the instructions from BC_CHECK_STRIDE to BC_COUNT_AXIS.
EvalStatus eval_run_check(EvalThread *thread, const Instruction *in);
// Notes the numbers of a fault, and gives EVAL_FAULTED.
EvalStatus eval_fault(EvalThread *thread, Bits first, Bits second, Bits third);
// The product of `rank` dimensions and `unit`; -1 if one is out of range or that overflows.
int64_t eval_volume(const uint8_t *frame, FrameSlot dimensions, uint32_t rank, int64_t unit);

// services.c: the instructions from BC_PRINT on.
EvalStatus eval_run_service(EvalThread *thread, const Instruction *in);
void eval_release_buffers(EvalThread *thread, uint32_t count);

// failure.c. The last two are those of eval_bind, or NULL.
void eval_describe(const EvalThread *thread, EvalFailure *failure, const EvalArgument *arguments,
                   const int64_t *given_sizes);

#endif
