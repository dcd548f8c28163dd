// Short ways to write IR. `make_` gives an expression, and `add_` appends a statement.
#ifndef AMBI_IR_BUILD_H
#define AMBI_IR_BUILD_H

#include "ir/ir.h"

#define BOOL_TYPE type_scalar(TYPE_BOOL)
#define I32_TYPE type_scalar(TYPE_I32)
#define I64_TYPE type_scalar(TYPE_I64)
#define U32_TYPE type_scalar(TYPE_U32)
#define U8_TYPE type_scalar(TYPE_U8)
#define VOID_TYPE type_scalar(TYPE_VOID)

typedef struct {
    Session *session;
    IrFunction *function; // owns the variables that are made
    IrChain out;
    Span span;
} Builder;

static inline bool is_constant(const IrExpr *expr, int64_t value) {
    return expr->kind == IR_CONSTANT && type_is_scalar(expr->type) && expr->bits == (Bits)value;
}

// A constant, or a variable that no other thread can change.
static inline bool is_private_leaf(const IrExpr *expr) {
    return expr->kind == IR_CONSTANT ||
           (expr->kind == IR_VARIABLE && expr->var->kind != VAR_SHARED);
}

IrExpr *make_int(Builder *b, const Type *type, int64_t value); // or bool
IrExpr *make_zero(Builder *b, const Type *type);
IrExpr *make_ref(Builder *b, IrVar *var);
IrExpr *make_copy(Builder *b, const IrExpr *expr);
IrExpr *make_copy_if_any(Builder *b, const IrExpr *expr);
// For what a launch has evaluated, such as an axis' ends, and so cannot fault.
IrExpr *make_unchecked_copy(Builder *b, const IrExpr *expr);
IrExpr *make_node(Builder *b, IrExprKind kind, const Type *type, IrExpr *first, IrExpr *second);
IrExpr *make_cast(Builder *b, const Type *type, IrExpr *value);
IrExpr *make_field(Builder *b, IrExpr *record, uint32_t field);
IrExpr *make_index(Builder *b, IrExpr *array, IrExpr *index);
IrExpr *make_deref(Builder *b, IrExpr *pointer, IrExpr *offset); // the offset may be NULL
IrExpr *make_offset(Builder *b, IrExpr *pointer, IrExpr *offset);
IrExpr *make_dimension(Builder *b, IrExpr *view, uint32_t dimension);
IrExpr *make_choice(Builder *b, IrExpr *condition, IrExpr *if_true, IrExpr *if_false);
IrExpr *make_call(Builder *b, IrFunction *callee, IrExpr *const *arguments);
IrExpr *make_not(Builder *b, IrExpr *condition);
IrExpr *make_operation(Builder *b, Operation operation, const Type *type, IrExpr *first,
                       IrExpr *second);
IrExpr *make_accumulation(Builder *b, Operation combine, IrExpr *place, IrExpr *term);
// `sum + left * right` as `matmul` takes it, in the type of the sum.
IrExpr *make_product_step(Builder *b, IrExpr *sum, IrExpr *left, IrExpr *right);
// The operand that an integer operation gives back unchanged, or NULL.
IrExpr *identity_of(Operation operation, IrExpr *left, IrExpr *right);
// Of the operands' type, or bool for a comparison. Where an i32 meets an i64 it is widened.
IrExpr *make_binary(Builder *b, Operation operation, IrExpr *left, IrExpr *right);
// The same with FACT_EXACT, for arithmetic that cannot overflow.
IrExpr *make_exact(Builder *b, Operation operation, IrExpr *left, IrExpr *right);
IrExpr *make_plus(Builder *b, IrExpr *value, int64_t constant); // which may wrap
// For both, NULL stands for true. `make_both` always evaluates both.
IrExpr *make_and(Builder *b, IrExpr *left, IrExpr *right);
IrExpr *make_both(Builder *b, IrExpr *left, IrExpr *right);

IrVar *make_variable(Builder *b, VarKind kind, const char *name, const Type *type);
IrVar *add_parameter(Builder *b, const char *name, const Type *type);
IrStmt *add_stmt(Builder *b, IrStmtKind kind, IrExpr *value);
void add_declaration(Builder *b, IrVar *var, IrExpr *value);
IrVar *add_let(Builder *b, const char *name, IrExpr *value);
IrVar *add_var(Builder *b, const char *name, const Type *type, IrExpr *value);
void add_assignment(Builder *b, IrExpr *target, IrExpr *value);
// With no condition, or a constant one, it adds just the chain that would run.
void add_if(Builder *b, IrExpr *condition, IrStmt *body, IrStmt *otherwise);
void add_exit_if(Builder *b, IrExpr *condition, IrStmtKind exit);
IrStmt *add_for(Builder *b, IrVar *index, IrExpr *start, IrExpr *end, IrExpr *step, IrStmt *body);

// An expression that may be copied, and keeps its value for good: a `let`, unless it is one
// already.
IrExpr *make_frozen(Builder *b, const char *name, IrExpr *value);

// Statements added between these two form a chain of their own.
IrChain begin_chain(Builder *b);
IrStmt *end_chain(Builder *b, IrChain outer);

#endif
