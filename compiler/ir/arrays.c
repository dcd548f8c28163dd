// Makes the functions that operate on whole arrays.
#include "ir/arrays.h"

#include "analysis/effects.h"
#include "ir/build.h"

#include <string.h>

// The elements of a smaller array can then stay in registers.
enum { MOST_UNROLLED = 64 };

Shape shape_of(const Type *type) {
    Shape shape = {.element = type};
    for (; shape.element->kind == TYPE_ARRAY && shape.rank < MAX_RANK;
         shape.element = shape.element->element)
        shape.lengths[shape.rank++] = shape.element->count;
    return shape;
}

uint64_t shape_count(const Shape *shape) {
    uint64_t count = 1;
    for (uint32_t d = 0; d < shape->rank; d++)
        count *= shape->lengths[d];
    return count;
}

static void add_view_sizes(Builder *b, IrVar *view, bool is_written) {
    view->mode = is_written ? MODE_INOUT : MODE_IN;
    view->type = type_view(b->session, view->type->element, view->type->count, view->type->space,
                           !is_written);
    view->dims = NEW_ARRAY(b->session, IrExpr *, view->type->count);
    for (uint32_t d = 0; d < view->type->count; d++) {
        IrVar *size = make_variable(b, VAR_SIZE, "length", I64_TYPE);
        PUSH(b->session, b->function->sizes, size);
        view->dims[d] = make_ref(b, size);
    }
}

static Builder begin_function(Session *session, ArrayKind kind, const char *name,
                              IrExpr *const *operands, uint32_t count, bool is_written, Span span) {
    Builder b = {session, NEW(session, IrFunction), .span = span};
    *b.function = (IrFunction){.name = name,
                               .spelling = name,
                               .span = span,
                               .result = VOID_TYPE,
                               .is_made = true,
                               .array.kind = (uint8_t)kind};
    for (uint32_t i = 0; i < count; i++) {
        const bool is_view = operands[i]->type->kind == TYPE_VIEW;
        IrVar *parameter = add_parameter(
            &b, is_view ? "view" : session_format(session, "%c", 'a' + i % 26), operands[i]->type);
        // A fault then names what the caller wrote.
        parameter->span = operands[i]->span;
        if (is_view)
            add_view_sizes(&b, parameter, is_written);
    }
    return b;
}

static IrExpr *end_function(Builder *b, IrExpr *const *operands, IrExpr *result) {
    if (result) {
        add_stmt(b, IR_RETURN, result);
        b->function->result = result->type;
    }
    b->function->body = end_chain(b, (IrChain){0});
    b->function->effects = effects_of_chain(b->function->body);
    return make_call(b, b->function, operands);
}

static IrExpr *at(Builder *b, IrExpr *array, IrExpr *index) {
    IrExpr *part = make_index(b, array, index);
    part->is_unchecked = true;
    return part;
}

// `indexes` are those of the last axes of a shape that the array is broadcast to.
static IrExpr *element_of(Builder *b, IrVar *array, IrVar *const *indexes) {
    IrExpr *part = make_ref(b, array);
    for (uint32_t d = 0, rank = shape_of(array->type).rank; d < rank; d++)
        part =
            at(b, part, part->type->count == 1 ? make_zero(b, I32_TYPE) : make_ref(b, indexes[d]));
    return part;
}

static void make_indexes(Builder *b, IrVar **indexes, uint32_t rank) {
    for (uint32_t d = 0; d < rank; d++)
        indexes[d] =
            make_variable(b, VAR_INDEX, session_format(b->session, "%c", 'i' + d), I32_TYPE);
}

// Wraps the chain so far.
static void add_loops(Builder *b, IrVar *const *indexes, const Shape *shape, uint64_t work) {
    for (uint32_t d = shape->rank; d-- > 0;)
        add_for(b, indexes[d], make_zero(b, I32_TYPE), make_int(b, I32_TYPE, shape->lengths[d]),
                NULL, end_chain(b, (IrChain){0}))
            ->unroll = work <= MOST_UNROLLED ? UNROLL_FULLY : 0;
}

// Declares it before the chain so far.
static void prepend_array(Builder *b, IrVar *array, IrExpr *value) {
    IrStmt *rest = end_chain(b, (IrChain){0});
    add_declaration(b, array, value);
    ir_append(&b->out, rest);
}

static IrVar *make_result(Builder *b, const char *name, const Type *type) {
    IrVar *result = make_variable(b, VAR_MUTABLE, name, type);
    result->is_written_first = true;
    return result;
}

ArrayLoop array_loop_begin(Session *session, ArrayKind kind, const char *name, const Shape *shape,
                           IrExpr *const *operands, uint32_t count, bool is_written, Span span) {
    Builder b = begin_function(session, kind, name, operands, count, is_written, span);
    ArrayLoop loop = {session, b.function, make_call(&b, b.function, operands), *shape,
                      .elements = NEW_ARRAY(session, IrVar *, count)};
    b.function->array.rank = (uint8_t)shape->rank;
    make_indexes(&b, loop.indexes, shape->rank);
    for (uint32_t i = 0; i < count; i++) {
        IrVar *parameter = b.function->parameters.items[i];
        const uint32_t rank = shape_of(parameter->type).rank;
        loop.elements[i] =
            rank ? add_let(&b, "x", element_of(&b, parameter, loop.indexes + shape->rank - rank))
                 : parameter;
    }
    loop.work = b.out;
    return loop;
}

IrExpr *array_loop_end(ArrayLoop *loop, const Type *type, IrExpr *value) {
    Builder b = {loop->session, loop->function, loop->work, loop->function->span};
    IrVar *result = type ? make_result(&b, "result", type) : NULL;
    if (result)
        add_assignment(&b, element_of(&b, result, loop->indexes), value);
    add_loops(&b, loop->indexes, &loop->shape, shape_count(&loop->shape));
    if (result)
        prepend_array(&b, result, NULL);
    return end_function(&b, loop->call->operands, result ? make_ref(&b, result) : NULL);
}

static IrStmt *first_loop(const IrFunction *function) {
    return function->body->kind == IR_FOR ? function->body : function->body->next;
}

IrStmt *array_loop_work(const IrFunction *function, IrVar **indexes) {
    IrStmt *chain = first_loop(function);
    for (uint32_t d = 0; d < function->array.rank; d++, chain = chain->body)
        indexes[d] = chain->var;
    return chain;
}

Shape array_loop_shape(const IrFunction *function) {
    Shape shape = {function->array.rank, .element = shape_of(function->result).element};
    const IrStmt *loop = first_loop(function);
    for (uint32_t d = 0; d < shape.rank; d++, loop = loop->body)
        shape.lengths[d] = (uint32_t)loop->end->bits;
    return shape;
}

IrExpr *array_permuted(Session *session, IrExpr *array, const uint8_t *order, const Type *type,
                       Span span) {
    Builder b = begin_function(session, ARRAY_PERMUTE, "permuted", &array, 1, false, span);
    const Shape shape = shape_of(type);
    IrVar *result = make_result(&b, "result", type), *from[MAX_RANK] = {0}, *to[MAX_RANK] = {0};
    memcpy(b.function->array.order, order, MAX_RANK);
    make_indexes(&b, to, shape.rank);
    for (uint32_t d = 0; d < shape.rank; d++)
        from[order[d]] = to[d];
    add_assignment(&b, element_of(&b, result, to),
                   element_of(&b, b.function->parameters.items[0], from));
    add_loops(&b, to, &shape, shape_count(&shape));
    prepend_array(&b, result, NULL);
    return end_function(&b, &array, make_ref(&b, result));
}

// The terms of one total: an array's elements along an axis, or all of them; or else `work`.
typedef struct {
    IrVar *array, *work;
    IrVar *const *indexes;
    uint32_t axis;
} Terms;

static IrExpr *term_at(Builder *b, const Terms *terms, IrExpr *position) {
    if (terms->work)
        return at(b, make_ref(b, terms->work), position);
    const Shape shape = shape_of(terms->array->type);
    uint64_t below = shape_count(&shape);
    IrExpr *part = make_ref(b, terms->array);
    for (uint32_t d = 0; d < shape.rank; d++) {
        IrExpr *index = d == terms->axis          ? position
                        : terms->axis == ALL_AXES ? NULL
                                                  : make_ref(b, terms->indexes[d]);
        below /= shape.lengths[d];
        if (!index)
            index = make_binary(b, OP_DIVIDE, make_copy(b, position),
                                make_int(b, I32_TYPE, (int64_t)below));
        if (terms->axis == ALL_AXES && d)
            index = make_binary(b, OP_REMAINDER, index, make_int(b, I32_TYPE, shape.lengths[d]));
        part = at(b, part, index);
    }
    return part;
}

// Combines neighbours, then neighbouring pairs, and so on.
static IrExpr *add_tree(Builder *b, Terms terms, uint32_t count, IrFunction *combine,
                        uint64_t all) {
    IrVar *work = count > 1 ? make_result(b, "totals",
                                          type_array(b->session, combine->result, (count + 1) / 2))
                            : NULL;
    if (work)
        add_declaration(b, work, NULL);
    for (; count > 1; count = (count + 1) / 2, terms.work = work) {
        IrVar *index = make_variable(b, VAR_INDEX, "pair", I32_TYPE);
        IrExpr *left = make_binary(b, OP_MULTIPLY, make_ref(b, index), make_int(b, I32_TYPE, 2));
        IrExpr *const pair[] = {term_at(b, &terms, make_copy(b, left)),
                                term_at(b, &terms, make_plus(b, left, 1))};
        const IrChain outer = begin_chain(b);
        add_assignment(b, at(b, make_ref(b, work), make_ref(b, index)),
                       make_call(b, combine, pair));
        add_loops(b, &index, &(Shape){1, {count / 2}, NULL}, all);
        IrStmt *level = end_chain(b, outer);
        ir_append(&b->out, level);
        if (count % 2)
            add_assignment(b, at(b, make_ref(b, work), make_int(b, I32_TYPE, count / 2)),
                           term_at(b, &terms, make_int(b, I32_TYPE, count - 1)));
    }
    return term_at(b, &terms, make_zero(b, I32_TYPE));
}

IrExpr *array_reduced(Session *session, IrExpr *array, IrFunction *combine, uint32_t axis,
                      const Type *type, Span span) {
    Builder b = begin_function(session, ARRAY_REDUCE, "reduce", &array, 1, false, span);
    const Shape given = shape_of(array->type), shape = shape_of(type);
    IrVar *indexes[MAX_RANK] = {0};
    b.function->array.axis = (uint8_t)axis;
    b.function->array.combine = combine;
    make_indexes(&b, indexes, shape.rank);
    const Terms terms = {b.function->parameters.items[0], NULL, indexes, axis};
    const uint64_t all = shape_count(&given);
    IrExpr *total =
        add_tree(&b, terms, axis == ALL_AXES ? (uint32_t)all : given.lengths[axis], combine, all);
    if (axis == ALL_AXES)
        return end_function(&b, &array, total);
    IrVar *result = make_result(&b, "result", type);
    add_assignment(&b, element_of(&b, result, indexes), total);
    add_loops(&b, indexes, &shape, all);
    prepend_array(&b, result, NULL);
    return end_function(&b, &array, make_ref(&b, result));
}

IrExpr *make_product_step(Builder *b, IrExpr *sum, IrExpr *left, IrExpr *right) {
    const Type *type = sum->type;
    left = make_cast(b, type, left);
    right = make_cast(b, type, right);
    return type_is_float(type) ? ir_operation(b->session, OP_FMA, type, b->span, left, right, sum)
                               : make_operation(b, OP_ADD, type, sum,
                                                make_operation(b, OP_MULTIPLY, type, left, right));
}

// The columns are innermost, so that a CPU's vectors lie along them.
IrExpr *array_product(Session *session, IrExpr *const *operands, ArrayStart start, const Type *type,
                      Span span) {
    Builder b =
        begin_function(session, ARRAY_PRODUCT, "matmul", operands, start ? 3 : 2, false, span);
    IrVar *const *all = b.function->parameters.items, *const *factors =
                                                          all + (start == START_BEFORE);
    IrVar *sums = make_variable(&b, VAR_MUTABLE, "sums", type), *index[MAX_RANK + 1] = {0};
    const Shape loops = {3, {type->count, factors[1]->type->count, type->element->count}, NULL};
    b.function->array.start = (uint8_t)start;
    make_indexes(&b, index, 3);
    IrExpr *sum = element_of(&b, sums, (IrVar *[MAX_RANK]){index[0], index[2]});
    add_assignment(&b, sum,
                   make_product_step(&b, make_copy(&b, sum), element_of(&b, factors[0], index),
                                     element_of(&b, factors[1], index + 1)));
    add_loops(&b, index, &loops, shape_count(&loops));
    prepend_array(&b, sums, start ? make_ref(&b, all[start == START_BEFORE ? 0 : 2]) : NULL);
    return end_function(&b, operands, make_ref(&b, sums));
}

static void add_array_bytes(IrExpr *expr, void *bytes) {
    for (uint32_t i = 0; array_kind_of(expr) && i <= expr->operand_count; i++) {
        const Type *type = (i ? expr->operands[i - 1] : expr)->type;
        *(uint64_t *)bytes += type->kind == TYPE_ARRAY ? type->size : 0;
    }
}

uint64_t array_bytes_in(const IrFunction *function) {
    uint64_t bytes = 0;
    ir_walk(function->body, &(IrWalk){.expr = add_array_bytes, .context = &bytes});
    return bytes;
}
