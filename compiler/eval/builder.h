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
    Slot top;         // the first free slot; put it back to free those taken since
    Slot target;      // the value of IR_TARGET
    Slot path;
    Loop *loop;
    uint32_t live_buffers;
    bool in_dimension; // or a kernel's range, where integers must not overflow
    bool refuses;      // this checks the arguments of a kernel or host function
} Builder;

// builder.c
const Routine *eval_routine(Builder *builder, IrFunction *function);

// What must be known of a routine's expressions before it is begun. eval_survey visits each.
typedef struct {
    Builder *builder;
    IrFunctionList callees;
    bool *is_exposed;
    bool uses_uniform;
} Survey;
void eval_survey(IrExpr *expr, void *context);
// Compiles the callees first, so that its slots can lie above theirs.
Routine *eval_begin(Survey *survey, const IrFunction *function, Span span);
void eval_finish(Builder *builder, uint32_t body_start);

Slot eval_reserve(Builder *builder, uint64_t bytes);
uint32_t eval_slot_bytes(const Type *type);
Slot eval_temporary(Builder *builder, const Type *type);
void eval_declare(Builder *builder, const IrVar *var);
uint32_t eval_add_site(Builder *builder, const IrExpr *expr);

// These give the position of the instruction.
uint32_t eval_emit(Builder *builder, Instruction instruction);
#define EMIT(builder, name, ...) eval_emit(builder, (Instruction){.opcode = BC_##name, __VA_ARGS__})
void eval_aim(Builder *builder, uint32_t jump, uint32_t destination);
void eval_land(Builder *builder, uint32_t jump); // aims it at the next instruction

void eval_emit_move(Builder *builder, Slot to, Slot from, const Type *type);
Slot eval_emit_constant(Builder *builder, Bits bits);

static inline Slot slot_of(const Builder *builder, const IrVar *var) {
    return builder->routine->variables[var->id];
}

// expression.c
// A scalar's `to` is written last, so it may be a variable that the expression reads.
void eval_into(Builder *builder, IrExpr *expr, Slot to);
// A slot that holds the value until the statement ends. It must not be written.
Slot eval_operand(Builder *builder, IrExpr *expr);

// lanes.c: operations and conversions that work lane by lane.
void eval_lanewise(Builder *builder, IrExpr *expr, Slot to);
void eval_emit_scalar(Builder *builder, Operation operation, const Type *type, Slot to,
                      const Slot x[3]);

// place.c
typedef struct {
    const IrExpr *expr;
    const Type *type;
    bool is_indirect; // `base` holds a reference to the place, and not the place
    bool is_register; // a scalar variable whose Bits are always whole
    Slot base;
    uint32_t offset;
    const uint8_t *lanes; // if the place is these lanes of the vector there
} Place;

// Anything that is not a place is put in a temporary one.
Place eval_place(Builder *builder, IrExpr *expr);
void eval_read(Builder *builder, const Place *place, Slot to);
void eval_write(Builder *builder, const Place *place, Slot from);
void eval_refer(Builder *builder, const Place *place, Slot to);
// IR_ROW, IR_SLICE, IR_RESHAPE, IR_FLATTEN or IR_VIEW_OF.
void eval_view(Builder *builder, IrExpr *expr, Slot to);
// OP_LOAD or OP_STORE.
void eval_block_access(Builder *builder, IrExpr *expr, Slot to);

// statement.c
void eval_chain(Builder *builder, IrStmt *chain);

// signature.c
// Works out the dimensions of a `shared` array or a buffer in `view`; gives the slot of its bytes.
Slot eval_shape(Builder *builder, const IrVar *var, Slot view);
bool eval_has_constant_shape(const IrVar *var);
void eval_check_call(Builder *builder);
const Routine *eval_signature_routine(Builder *builder, IrFunction *function);

#endif
