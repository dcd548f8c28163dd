// What the files that compile IR to bytecode share.
#ifndef AMBI_EVAL_BUILDER_H
#define AMBI_EVAL_BUILDER_H

#include "base/map.h"
#include "eval/bytecode.h"

typedef struct Loop Loop;

typedef struct EvalBuilder {
    Session *session;
    Map routines;      // by IrFunction
    Map shared_arrays; // by key, to a position in the outline's `shared`
    EvalOutline outline;
    LIST(Instruction) code;

    // Of the routine being built.
    Routine *routine;
    Span span;
    bool *is_exposed; // by variable id: a view may write it, so it is read from memory
    FrameSlot top;    // the first free slot; put it back to free those taken since
    FrameSlot target; // the value of IR_TARGET
    FrameSlot path;
    FrameSlot is_packed; // or 0 if it never packs its parameters
    Loop *loop;
    uint32_t live_buffers;
    bool in_dimension; // or a kernel's range, where integers must not overflow
    bool refuses;      // this checks the arguments of a kernel or host function
} CodeBuilder;

// builder.c
const Routine *eval_routine(CodeBuilder *builder, IrFunction *function);

// What must be known of a routine's expressions before it is begun. eval_survey visits each.
typedef struct {
    CodeBuilder *builder;
    IrFunctionList callees;
    bool *is_exposed;
    bool uses_uniform;
} CodeSurvey;
void eval_survey(IrExpr *expr, void *context);
// Compiles the callees first, so that its slots can lie above theirs.
Routine *eval_begin(CodeSurvey *survey, const IrFunction *function, Span span);
void eval_finish(CodeBuilder *builder, uint32_t body_start);

FrameSlot eval_reserve(CodeBuilder *builder, uint64_t bytes);
uint32_t eval_slot_bytes(const Type *type);
FrameSlot eval_temporary(CodeBuilder *builder, const Type *type);
void eval_declare(CodeBuilder *builder, const IrVar *var);
uint32_t eval_add_site(CodeBuilder *builder, const IrExpr *expr);

// These give the position of the instruction.
uint32_t eval_emit(CodeBuilder *builder, Instruction instruction);
#define EMIT(builder, name, ...) eval_emit(builder, (Instruction){.opcode = BC_##name, __VA_ARGS__})
void eval_aim(CodeBuilder *builder, uint32_t jump, uint32_t destination);
void eval_land(CodeBuilder *builder, uint32_t jump); // aims it at the next instruction

void eval_emit_move(CodeBuilder *builder, FrameSlot to, FrameSlot from, const Type *type);
FrameSlot eval_emit_constant(CodeBuilder *builder, Bits bits);

static inline FrameSlot slot_of(const CodeBuilder *builder, const IrVar *var) {
    return builder->routine->variables[var->id];
}

// expression.c
// A scalar's `to` is written last, so it may be a variable that the expression reads.
void eval_into(CodeBuilder *builder, IrExpr *expr, FrameSlot to);
// A slot that holds the value until the statement ends. It must not be written.
FrameSlot eval_operand(CodeBuilder *builder, IrExpr *expr);

// lanes.c: operations and conversions that work lane by lane.
void eval_lanewise(CodeBuilder *builder, IrExpr *expr, FrameSlot to);
void eval_emit_scalar(CodeBuilder *builder, Operation operation, const Type *type, FrameSlot to,
                      const FrameSlot x[3]);

// place.c
typedef struct {
    const IrExpr *expr;
    const Type *type;
    bool is_indirect; // `base` holds a reference to the place, and not the place
    bool is_register; // a scalar variable whose Bits are always whole
    FrameSlot base;
    uint32_t offset;
    const uint8_t *lanes; // if the place is these lanes of the vector there
} CodePlace;

// Anything that is not a place is put in a temporary one.
CodePlace eval_place(CodeBuilder *builder, IrExpr *expr);
void eval_read(CodeBuilder *builder, const CodePlace *place, FrameSlot to);
void eval_write(CodeBuilder *builder, const CodePlace *place, FrameSlot from);
void eval_refer(CodeBuilder *builder, const CodePlace *place, FrameSlot to);
// For any view but a variable or a choice.
void eval_view(CodeBuilder *builder, IrExpr *expr, FrameSlot to);
// OP_LOAD or OP_STORE.
void eval_block_access(CodeBuilder *builder, IrExpr *expr, FrameSlot to);

// statement.c
void eval_body(CodeBuilder *builder, const IrFunction *function);

// signature.c
// Works out the dimensions of a `shared` array or a buffer in `view`; gives the slot of its bytes.
FrameSlot eval_shape(CodeBuilder *builder, const IrVar *var, FrameSlot view);
bool eval_has_constant_shape(const IrVar *var);
void eval_check_call(CodeBuilder *builder);
const Routine *eval_signature_routine(CodeBuilder *builder, IrFunction *function);

#endif
