// Each thread does the work of an array's function for its own elements.
#include "tile/spreader.h"

#include "analysis/safety.h"

typedef struct {
    Spreader *d;
    const IrFunction *callee;
    Cloner cloner;
    Shape shape;
    Spread spread;
    Fragment *shares;  // for each operand that is an array
    IrExpr **operands; // for each of the others
    Fragment result;
} ElementJob;

static void bind_operand(ElementJob *job, uint32_t position, IrExpr *operand) {
    Spreader *d = job->d;
    Builder *b = &d->b;
    const IrVar *parameter = job->callee->parameters.items[position];
    if (is_array(operand)) {
        const Shape shape = shape_of(operand->type);
        const Spread spread = spread_projected(&job->spread, &shape);
        job->shares[position] = distribute(d, operand, &spread);
        return;
    }
    IrExpr *value = job->operands[position] =
        make_frozen(b, parameter->mode ? "view" : "operand", for_every_thread(d, operand));
    value->span = operand->span;
    clone_replace(&job->cloner, parameter, value);
    for (uint32_t axis = 0; parameter->mode && axis < parameter->type->count; axis++)
        clone_replace(&job->cloner, parameter->dims[axis]->var,
                      make_dimension(b, make_copy(b, value), axis));
    if (!parameter->mode)
        add_barrier_after(d, operand);
}

static void add_each_element(ElementJob *job) {
    Spreader *d = job->d;
    Builder *b = &d->b;
    IrVar *indexes[MAX_RANK];
    const IrStmt *work = array_loop_work(job->callee, indexes);
    RegisterLoop loop = registers_begin(d, &job->spread);
    const IrChain outer = begin_chain(b);
    for (uint32_t axis = 0; axis < job->shape.rank; axis++)
        clone_replace(&job->cloner, indexes[axis],
                      coordinate_of(d, &loop, job->shape.rank - 1 - axis));
    for (uint32_t i = 0; i < job->callee->parameters.count; i++)
        if (job->shares[i].registers) {
            clone_replace(&job->cloner, work->var, register_of(d, &loop, &job->shares[i]));
            work = work->next;
        }
    for (; work && (work->next || !job->result.registers); work = work->next)
        ir_append(&b->out, clone_stmt(&job->cloner, work));
    if (work)
        add_assignment(b, register_of(d, &loop, &job->result),
                       clone_expr(&job->cloner, work->value));
    add_if(b, is_real_element(d, &loop, &job->shape), end_chain(b, outer), NULL);
    registers_end(d, &loop, 1);
}

// In the view's dimension, which the block's axes are the last of. `offset` may be NULL.
static IrExpr *index_along(const ElementJob *job, uint32_t dimension, IrExpr *offset) {
    Builder *b = &job->d->b;
    IrExpr *origin = make_copy(b, job->operands[dimension + 1]);
    return offset ? make_binary(b, OP_ADD, origin, make_cast(b, I64_TYPE, offset)) : origin;
}

// Whether all of the thread's elements are in both the array and the view.
static IrExpr *is_interior(const ElementJob *job) {
    Spreader *d = job->d;
    Builder *b = &d->b;
    const uint32_t rank = job->operands[0]->type->count;
    IrExpr *test = NULL;
    for (uint32_t dimension = 0; dimension < rank; dimension++) {
        const uint32_t axis = rank - 1 - dimension, length = length_from_last(&job->shape, axis);
        IrExpr *last = corner_of(d, &job->spread, axis, true);
        IrExpr *room = make_binary(b, OP_SUBTRACT,
                                   make_dimension(b, make_copy(b, job->operands[0]), dimension),
                                   make_cast(b, I64_TYPE, make_copy(b, last)));
        test = make_and(
            b, test,
            make_binary(b, OP_GREATER_EQUAL,
                        index_along(job, dimension, corner_of(d, &job->spread, axis, false)),
                        make_zero(b, I64_TYPE)));
        test = make_and(b, test, make_binary(b, OP_LESS, index_along(job, dimension, NULL), room));
        if (length & (length - 1))
            test = make_and(b, test, make_binary(b, OP_LESS, last, int_of(b, length)));
    }
    return test;
}

// Whether each run lies all inside the view or all outside, which a launch's alignment may prove.
static IrExpr *has_whole_runs(const ElementJob *job, uint32_t run) {
    Builder *b = &job->d->b;
    const uint32_t last = job->operands[0]->type->count - 1;
    IrExpr *test = NULL;
    for (int i = 0; i < 2; i++) {
        IrExpr *edge = i ? index_along(job, last, NULL)
                         : make_dimension(b, make_copy(b, job->operands[0]), last);
        test = make_and(b, test,
                        make_binary(b, OP_EQUAL,
                                    make_binary(b, OP_MOD, edge, make_int(b, I64_TYPE, run)),
                                    make_zero(b, I64_TYPE)));
    }
    return test;
}

static IrExpr *is_inside(const ElementJob *job, const RegisterLoop *loop) {
    Builder *b = &job->d->b;
    const uint32_t rank = job->operands[0]->type->count;
    IrExpr *test = is_real_element(job->d, loop, &job->shape);
    for (uint32_t dimension = 0; dimension < rank; dimension++) {
        IrExpr *index =
            index_along(job, dimension, coordinate_of(job->d, loop, rank - 1 - dimension));
        test = make_and(
            b, test, make_binary(b, OP_GREATER_EQUAL, make_copy(b, index), make_zero(b, I64_TYPE)));
        test = make_and(b, test,
                        make_binary(b, OP_LESS, index,
                                    make_dimension(b, make_copy(b, job->operands[0]), dimension)));
    }
    return test;
}

static IrExpr *row_of(const ElementJob *job, const RegisterLoop *loop) {
    Builder *b = &job->d->b;
    const Type *type = job->operands[0]->type;
    if (type->count == 1)
        return make_copy(b, job->operands[0]);
    IrExpr *row = ir_new_expr(b->session, IR_ROW,
                              type_view(b->session, type->element, 1, type->space, type->read_only),
                              b->span, type->count);
    row->operands[0] = make_copy(b, job->operands[0]);
    for (uint32_t dimension = 0; dimension + 1 < type->count; dimension++)
        row->operands[dimension + 1] =
            index_along(job, dimension, coordinate_of(job->d, loop, type->count - 1 - dimension));
    row->is_unchecked = true;
    return row;
}

static IrExpr *part_of_run(Builder *b, IrExpr *first, uint32_t k) {
    first->operands[1] = make_plus(b, first->operands[1], k);
    return first;
}

static IrExpr *move_of_run(ElementJob *job, const RegisterLoop *loop, const Type *type,
                           IrExpr *values) {
    IrExpr *column =
        index_along(job, job->operands[0]->type->count - 1, coordinate_of(job->d, loop, 0));
    IrExpr *move =
        ir_operation(job->d->b.session, values ? OP_STORE : OP_LOAD, values ? VOID_TYPE : type,
                     job->d->b.span, row_of(job, loop), column, values);
    move->is_unchecked = true;
    return move;
}

static IrExpr *cast_bits(Builder *b, const Type *type, IrExpr *value) {
    return type_equal(type, value->type) ? value : make_node(b, IR_BITCAST, type, value, NULL);
}

// Narrow elements stay packed in words until after the branch, so that nothing in it waits for the
// load.
static IrExpr *loaded_run(ElementJob *job, const RegisterLoop *loop, const Type *type,
                          bool is_padded) {
    Builder *b = &job->d->b;
    if (!is_padded)
        return make_frozen(b, "run", move_of_run(job, loop, type, NULL));
    const bool is_narrow = type->element->size < 4 && type->size >= 4 &&
                           type_is_scalar(type->element) && type->element->kind != TYPE_BOOL;
    const Type *words =
        is_narrow ? type_array(b->session, type_scalar(TYPE_U32), (uint32_t)type->size / 4) : type;
    IrExpr *pads = ir_new_expr(b->session, IR_CONSTRUCT, type, b->span, type->count);
    for (uint32_t k = 0; k < type->count; k++)
        pads->operands[k] = make_copy(b, job->operands[job->callee->parameters.count - 1]);
    IrVar *packed = add_var(b, "packed", words, cast_bits(b, words, pads));
    const IrChain outer = begin_chain(b);
    add_assignment(b, make_ref(b, packed), cast_bits(b, words, move_of_run(job, loop, type, NULL)));
    add_if(b, is_inside(job, loop), end_chain(b, outer), NULL);
    return make_frozen(b, "run", cast_bits(b, type, make_ref(b, packed)));
}

static void add_each_run(ElementJob *job, const Fragment *share, uint32_t run, bool is_clipped) {
    Spreader *d = job->d;
    Builder *b = &d->b;
    const Type *type = type_array(b->session, share->shape.element, run);
    RegisterLoop loop = registers_begin(d, &share->spread);
    if (job->result.registers) {
        const IrExpr *loaded = loaded_run(job, &loop, type, is_clipped);
        for (uint32_t k = 0; k < run; k++)
            add_assignment(b, part_of_run(b, register_of(d, &loop, share), k),
                           make_index(b, make_copy(b, loaded), int_of(b, k)));
    } else {
        IrExpr *values = ir_new_expr(b->session, IR_CONSTRUCT, type, b->span, run);
        for (uint32_t k = 0; k < run; k++)
            values->operands[k] = part_of_run(b, register_of(d, &loop, share), k);
        const IrChain outer = begin_chain(b);
        add_stmt(b, IR_EVALUATE, move_of_run(job, &loop, type, values));
        add_if(b, is_clipped ? is_inside(job, &loop) : NULL, end_chain(b, outer), NULL);
    }
    registers_end(d, &loop, run);
}

// A thread moves its part of a block in vectors, unless one of them may straddle an edge.
static void add_block(ElementJob *job) {
    Builder *b = &job->d->b;
    const Fragment *share =
        job->result.registers ? &job->result : &job->shares[job->callee->parameters.count - 1];
    const uint32_t held = 1U << spread_run(&share->spread),
                   widest = widest_block(share->shape.element), run = held < widest ? held : widest;
    const bool clips_runs =
        job->callee->array.is_clipped && length_from_last(&job->shape, 0) % run == 0;
    const IrChain outer = begin_chain(b);
    add_each_run(job, share, run, clips_runs);
    IrStmt *runs = end_chain(b, (IrChain){0});
    add_each_element(job);
    IrStmt *elements = end_chain(b, outer);
    add_if(b,
           clips_runs ? make_choice(b, has_whole_runs(job, run), make_int(b, BOOL_TYPE, true),
                                    is_interior(job))
                      : is_interior(job),
           runs, elements);
}

Fragment distribute_loop(Spreader *d, IrExpr *call, const Spread *wanted) {
    Builder *b = &d->b;
    const uint32_t count = call->operand_count;
    ElementJob job = {d,
                      call->callee,
                      {.session = b->session, .owner = b->function},
                      array_loop_shape(call->callee),
                      spread_of(d, call, wanted),
                      NEW_ARRAY(d->unit.scratch, Fragment, count),
                      NEW_ARRAY(d->unit.scratch, IrExpr *, count),
                      .result.registers = NULL};
    for (uint32_t i = 0; i < count; i++)
        bind_operand(&job, i, call->operands[i]);
    b->span = call->span;
    if (is_array(call))
        job.result = new_share(d, call->callee->name, &job.shape, &job.spread);
    const ArrayKind kind = array_kind_of(call);
    if (kind == ARRAY_STORE) {
        job.shares[count - 1] = with_long_runs(d, &job.shares[count - 1]);
        job.spread = job.shares[count - 1].spread;
    }
    const IrChain outer = begin_chain(b);
    (kind == ARRAY_LOAD || kind == ARRAY_STORE ? add_block : add_each_element)(&job);
    add_if(b, is_array(call) ? NULL : is_owner(d, &job.spread), end_chain(b, outer), NULL);
    if (count && call->operands[0]->type->kind == TYPE_VIEW)
        add_barrier_after(d, call->operands[0]);
    return job.result;
}
