// Operations on whole arrays. Each is a call of a function that the compiler makes, whose loops say
// what it means. So only the scheduler of tile kernels needs to know of them, by `array.kind`.
#ifndef AMBI_IR_ARRAYS_H
#define AMBI_IR_ARRAYS_H

#include "ir/ir.h"

// Of anything but an array, the rank is 0.
typedef struct {
    uint32_t rank, lengths[MAX_RANK];
    const Type *element;
} Shape;

Shape shape_of(const Type *type); // its element is still an array if it has over MAX_RANK axes
uint64_t shape_count(const Shape *shape);

// A function that does something for each element of a shape. Its body has a loop for each axis.
// The innermost first declares the element of each operand that is an array, which is broadcast.
typedef struct {
    Session *session;
    IrFunction *function;
    IrExpr *call;
    Shape shape;
    IrVar *indexes[MAX_RANK]; // each an i32
    IrVar **elements;         // for each operand: its element, or else its parameter
    IrChain work;
} ArrayLoop;

// `is_written` says of a view among the operands.
ArrayLoop array_loop_begin(Session *session, ArrayKind kind, const char *name, const Shape *shape,
                           IrExpr *const *operands, uint32_t count, bool is_written, Span span);
// Gives the call. With no `type` it has no result; otherwise `value` is each element of that.
IrExpr *array_loop_end(ArrayLoop *loop, const Type *type, IrExpr *value);

// The innermost chain of such a function, and its indexes.
IrStmt *array_loop_work(const IrFunction *function, IrVar **indexes);
Shape array_loop_shape(const IrFunction *function);

// Each of these gives a call, with a result of that type.
IrExpr *array_permuted(Session *session, IrExpr *array, const uint8_t *order, const Type *type,
                       Span span);
// `axis` is ALL_AXES, or one that stays with length 1. `combine` takes two elements.
IrExpr *array_reduced(Session *session, IrExpr *array, IrFunction *combine, uint32_t axis,
                      const Type *type, Span span);
// `operands` are two matrices, with the sums' start before or after them as `start` says.
IrExpr *array_product(Session *session, IrExpr *const *operands, ArrayStart start, const Type *type,
                      Span span);

// Of all the operands and results of its operations on arrays.
uint64_t array_bytes_in(const IrFunction *function);

// update.c. Gives statements to stand for the assignment, which may be just itself.
IrStmt *array_update_by_elements(Session *session, IrFunction *function, IrStmt *assignment);

static inline ArrayKind array_kind_of(const IrExpr *expr) {
    return expr->kind == IR_CALL ? (ArrayKind)expr->callee->array.kind : ARRAY_NONE;
}

#endif
