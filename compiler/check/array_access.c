// Moving arrays to and from views: blocks, which may hang over the edges, gathers and scatters.
#include "check/checker.h"

typedef struct {
    const char *name;
    bool is_store, is_clipped, adds;
    IrExpr *operands[MAX_RANK + 2]; // the view, its indexes, and the array or the pad
    uint32_t rank;                  // of the view
    bool is_block;                  // or else its indexes are arrays
    Shape shape;
    Span span;
} Transfer;

static IrExpr *index_operand(Checker *checker, Value value) {
    const Shape shape = check_shape_of(value);
    if (!shape.rank)
        return check_integer_i64(checker, value, "an index");
    IrExpr *indexes = check_settle(checker, value);
    if (!indexes || type_is_integer(shape_of(indexes->type).element))
        return indexes;
    check_error(checker, value.span, "an index must be an integer, not %s",
                check_describe(checker, value));
    return NULL;
}

static bool read_view(Checker *checker, Transfer *transfer, Value value, uint32_t count) {
    IrExpr *view = transfer->operands[0] = check_any_view(checker, value);
    if (!view || (transfer->is_store && !check_writable(checker, view, value.span, "write to")))
        return false;
    transfer->rank = view->type->count;
    const uint32_t wanted = transfer->rank + 1 + (transfer->is_store || transfer->is_clipped);
    if (view->type->element->kind == TYPE_ARRAY || !transfer->rank)
        check_error(checker, value.span,
                    "`%s` needs a view with axes, whose elements are not arrays, not `%s`",
                    transfer->name, name_of(checker, view->type));
    else if (count != wanted)
        check_error(checker, transfer->span,
                    "`%s` takes %u arguments here, but is given %u: the view, %u ind%s%s",
                    transfer->name, wanted, count, transfer->rank,
                    transfer->rank == 1 ? "ex" : "exes",
                    transfer->is_store     ? " and an array"
                    : transfer->is_clipped ? " and a value for what lies outside"
                                           : "");
    else if (view->type->space == SPACE_DEVICE && is_inside(checker, FUNCTION_HOST))
        check_error(checker, value.span, "the host cannot `%s` device memory; use `copy`",
                    transfer->name);
    else
        return true;
    return false;
}

static bool find_shape(Checker *checker, Transfer *transfer, const Callable *callable,
                       const Value *values) {
    const Span span = transfer->span;
    if (!check_broadcast(checker, values + 1, transfer->rank, transfer->name, span,
                         &transfer->shape))
        return false;
    transfer->is_block = !transfer->shape.rank;
    if (!transfer->is_block && callable->arguments)
        return check_fail(checker, span,
                          "`%s` takes its shape from arrays of indexes, and then no brackets",
                          transfer->name)
            .kind;
    if (transfer->is_store && !check_broadcast(checker, values + 1, transfer->rank + 1,
                                               transfer->name, span, &transfer->shape))
        return false;
    if (!transfer->is_store && transfer->is_block)
        transfer->shape = check_given_shape(callable);
    if (!transfer->shape.rank)
        return (transfer->is_store ? check_mismatch(checker, values[transfer->rank + 1], "an array")
                                   : check_fail(checker, span, "`%s` needs a count: `%s[4](...)`",
                                                transfer->name, transfer->name))
            .kind;
    const Shape *shape = &transfer->shape;
    for (uint32_t d = transfer->rank; transfer->is_block && d < shape->rank; d++)
        if (shape->lengths[d - transfer->rank] != 1)
            return check_fail(checker, span, "a block of %u axes does not fit `%s`, which has %u%s",
                              shape->rank, text_of(checker, values[0].span), transfer->rank,
                              shape->lengths[shape->rank - 1] == 1
                                  ? "; `transposed` makes a column into a row, which does"
                                  : "")
                .kind;
    return check_shaped(checker, &transfer->shape, transfer->operands[0]->type->element, span);
}

static Value held(Checker *checker, ArrayLoop *loop, IrExpr *value) {
    IrStmt *stmt = check_new_stmt(checker, IR_DECLARE, value->span, value);
    stmt->var =
        ir_new_var(checker->session, loop->function, VAR_LET, "index", value->type, value->span);
    stmt->var->is_made = true;
    ir_append(&loop->work, stmt);
    return typed(ir_variable(checker->session, stmt->var, value->span), value->span);
}

// Gives the element, and in `is_inside` whether the view has it.
static IrExpr *find_element(Checker *checker, const Transfer *transfer, ArrayLoop *loop,
                            Value *is_inside) {
    Session *session = checker->session;
    const Span span = transfer->span;
    IrVar *view = loop->elements[0];
    IrExpr *element =
        ir_new_expr(session, IR_ELEMENT, view->type->element, span, transfer->rank + 1);
    element->operands[0] = ir_variable(session, view, view->span);
    element->is_unchecked = transfer->is_clipped || checker->context->is_unchecked;
    *is_inside = truth_value(checker, true, span);
    for (uint32_t d = 0; d < transfer->rank; d++) {
        Value index = typed(
            check_cast(checker, type_scalar(TYPE_I64), check_element(checker, loop, d + 1).expr),
            span);
        const uint32_t axis = d + transfer->shape.rank - transfer->rank;
        if (transfer->is_block && axis < transfer->shape.rank)
            index =
                check_binary(checker, AST_OP_ADD, index,
                             typed(ir_variable(session, loop->indexes[axis], span), span), span);
        index = held(checker, loop, index.expr);
        element->operands[d + 1] = ir_copy(session, index.expr);
        const Value tests[] = {check_binary(checker, AST_OP_GREATER_EQUAL,
                                            typed(ir_copy(session, index.expr), span),
                                            untyped_count(0, span), span),
                               check_binary(checker, AST_OP_LESS, index,
                                            typed(ir_copy(session, view->dims[d]), span), span)};
        for (int i = 0; i < 2; i++)
            *is_inside =
                d || i ? check_binary(checker, AST_OP_AND, *is_inside, tests[i], span) : tests[i];
    }
    return element;
}

static Value finish_store(Checker *checker, const Transfer *transfer, ArrayLoop *loop,
                          IrExpr *element, Value is_inside) {
    const Span span = transfer->span;
    Value value = check_element(checker, loop, transfer->rank + 1);
    if (transfer->adds)
        value = check_binary(
            checker, AST_OP_ADD,
            typed(ir_new_expr(checker->session, IR_TARGET, element->type, span, 0), span), value,
            span);
    IrStmt *store =
        check_new_stmt(checker, IR_ASSIGN, span, check_coerce(checker, value, element->type));
    if (!store->value)
        return poison(span);
    store->target = element;
    ir_append(&loop->work,
              transfer->is_clipped ? check_new_stmt(checker, IR_IF, span, is_inside.expr) : store);
    if (transfer->is_clipped)
        loop->work.last->body = store;
    return statement_value(check_evaluate_stmt(checker, array_loop_end(loop, NULL, NULL)), span);
}

static ArrayKind kind_of_transfer(const Transfer *transfer) {
    if (!transfer->is_store)
        return transfer->is_block ? ARRAY_LOAD : ARRAY_MAP;
    return transfer->adds ? ARRAY_ADD : transfer->is_block ? ARRAY_STORE : ARRAY_SCATTER;
}

Value check_transfer(Checker *checker, const Callable *callable, const Value *values,
                     uint32_t count, Span span) {
    static const char *const names[] = {"load_padded", "store_clipped", "add_clipped"};
    const bool is_clipped = callable->builtin != BUILTIN_OPERATION;
    Transfer transfer = {
        is_clipped ? names[callable->builtin - BUILTIN_LOAD_PADDED] : callable->op.name,
        is_clipped ? callable->builtin != BUILTIN_LOAD_PADDED : callable->op.operation == OP_STORE,
        is_clipped, callable->builtin == BUILTIN_ADD_CLIPPED, .span = span};
    if (!count)
        return check_fail(checker, span, "`%s` needs a view, and an index for each of its axes",
                          transfer.name);
    for (uint32_t i = 0; i < count; i++)
        if (values[i].kind == VALUE_POISON)
            return poison(span);
    if (!read_view(checker, &transfer, values[0], count) ||
        !find_shape(checker, &transfer, callable, values))
        return poison(span);
    for (uint32_t i = 1; i < count; i++) {
        const Shape shape = transfer.is_store ? check_shape_of(values[i]) : (Shape){0};
        transfer.operands[i] =
            i <= transfer.rank
                ? index_operand(checker, values[i])
                : check_coerce(
                      checker, values[i],
                      check_shaped(checker, &shape, transfer.operands[0]->type->element, span));
        if (!transfer.operands[i])
            return poison(span);
    }
    ArrayLoop loop =
        array_loop_begin(checker->session, kind_of_transfer(&transfer), transfer.name,
                         &transfer.shape, transfer.operands, count, transfer.is_store, span);
    loop.function->array.is_clipped = is_clipped;
    Value is_inside;
    IrExpr *element = find_element(checker, &transfer, &loop, &is_inside);
    if (transfer.is_store)
        return finish_store(checker, &transfer, &loop, element, is_inside);
    if (is_clipped)
        element = ir_node(checker->session, IR_CHOOSE, element->type, span, is_inside.expr, element,
                          check_element(checker, &loop, count - 1).expr);
    return check_end_loop(checker, &loop, typed(element, span));
}
