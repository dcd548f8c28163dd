// Reverses a loop. Each trip's adjoint needs the state that the trip began with, which is computed
// again from the nearest of a stack of checkpoints; `checkpoint_stride` spaces those.
//
// Every loop gets this code. Where no adjoint reads the state, as in a loop that only accumulates,
// all of it is dead.
#include "differentiate/differentiator.h"
#include "ir/clone.h"

// A kernel's checkpoints are in its threads' own memory. The host takes what its trips need.
enum { MOST_THREAD_CHECKPOINTS = 32, FEWEST_CHECKPOINTS = 4, THREAD_CHECKPOINT_BYTES = 4096 };
enum { MOST_HOST_CHECKPOINTS = 256, HOST_CHECKPOINT_BYTES = 1 << 20 };

IrVar *add_buffer_like(Differentiator *d, const char *name, const IrExpr *view, IrExpr *slots) {
    Builder *b = &d->b;
    const uint32_t added = slots != NULL, rank = view->type->count + added;
    if (rank > MAX_RANK)
        refuse_gradient(d, b->span, "this loop changes `%s`, whose rank must then be below %d",
                        name, MAX_RANK);
    IrVar *buffer = make_variable(
        b, VAR_BUFFER, name, type_view(b->session, view->type->element, rank, SPACE_DEVICE, false));
    buffer->dims = NEW_ARRAY(b->session, IrExpr *, rank);
    for (uint32_t i = 0; i < rank; i++)
        buffer->dims[i] = i < added ? slots : view_length(b, view, i - added);
    add_declaration(b, buffer, NULL);
    return buffer;
}

void add_zeroing(Differentiator *d, IrExpr *to) {
    Builder *b = &d->b;
    if (to->type->kind == TYPE_VIEW)
        add_stmt(b, IR_EVALUATE,
                 make_operation(b, OP_FILL, VOID_TYPE, to, make_zero(b, to->type->element)));
    else
        add_assignment(b, to, make_zero(b, to->type));
}

void add_copying(Differentiator *d, IrExpr *to, IrExpr *from) {
    if (to->type->kind == TYPE_VIEW)
        add_stmt(&d->b, IR_EVALUATE, make_operation(&d->b, OP_COPY, VOID_TYPE, to, from));
    else
        add_assignment(&d->b, to, from);
}

IrVar *add_snapshot(Differentiator *d, const char *name, IrExpr *value) {
    name = session_format(d->b.session, "saved_%s", name);
    if (value->type->kind != TYPE_VIEW)
        return add_let(&d->b, name, value);
    IrVar *buffer = add_buffer_like(d, name, value, NULL);
    add_copying(d, make_ref(&d->b, buffer), value);
    return buffer;
}

typedef struct {
    Differentiator *d;
    IrStmt *loop;
    IrVarList state, stacks; // the first of the state is the index of the next trip
    IrExpr *slots;
    IrVar *top;
} CheckpointStack;

static IrStmt *add_loop_copy(Differentiator *d, const IrStmt *loop) {
    Builder *b = &d->b;
    ir_append(&b->out, clone_stmt(&(Cloner){.session = b->session, .owner = b->function}, loop));
    return b->out.last;
}

// Runs a loop that has an exit, and then gives it that end in place of the exit.
static void count_trips(Differentiator *d, IrStmt *loop, IrStmt **exit, IrVarList state) {
    Builder *b = &d->b;
    IrVarList snapshots = {0};
    EACH_ITEM (var, state)
        PUSH(b->session, snapshots, add_snapshot(d, (*var)->name, make_ref(b, *var)));
    IrVar *end = add_var(b, "end", I64_TYPE, make_copy(b, loop->value));
    IrStmt *counter = add_loop_copy(d, loop);
    const IrChain outer = begin_chain(b);
    add_assignment(b, make_ref(b, end), make_plus(b, make_ref(b, counter->var), 1));
    ir_append(&b->out, counter->body);
    counter->body = end_chain(b, outer);
    for (uint32_t i = 0; i < snapshots.count; i++)
        add_copying(d, make_ref(b, state.items[i]), make_ref(b, snapshots.items[i]));
    loop->end = make_frozen(b, "end", make_ref(b, end));
    *exit = NULL;
}

static uint32_t most_checkpoints(const CheckpointStack *s) {
    const bool on_host = is_on_host(s->d);
    uint64_t bytes = 0;
    EACH_ITEM (var, s->state)
        bytes += (*var)->type->size;
    uint64_t most = (on_host ? HOST_CHECKPOINT_BYTES : THREAD_CHECKPOINT_BYTES) / (bytes + 1);
    const uint64_t limit = on_host ? MOST_HOST_CHECKPOINTS : MOST_THREAD_CHECKPOINTS;
    most = most > limit ? limit : most < FEWEST_CHECKPOINTS ? FEWEST_CHECKPOINTS : most;
    if (bytes * most >= MAX_VALUE_BYTES)
        refuse_gradient(s->d, s->loop->span, "the variables that this loop changes are too large");
    const Bits trips = s->loop->end->bits - s->loop->value->bits;
    const bool is_fixed = s->loop->end->kind == IR_CONSTANT && s->loop->value->kind == IR_CONSTANT;
    return (uint32_t)(is_fixed && trips && trips < most ? trips : most);
}

static void declare_stacks(CheckpointStack *s) {
    Builder *b = &s->d->b;
    const uint32_t most = most_checkpoints(s);
    s->slots = make_int(b, I64_TYPE, most);
    if (is_on_host(s->d)) {
        IrExpr *arguments[] = {make_copy(b, s->loop->value), make_copy(b, s->loop->end), s->slots};
        s->slots =
            make_frozen(b, "slots", call_gradient_helper(s->d, "checkpoint_count", arguments));
    }
    s->top = add_var(b, "top", I64_TYPE, NULL);
    EACH_ITEM (var, s->state) {
        const char *name = session_format(b->session, "%s_checkpoints", (*var)->name);
        IrVar *stack = (*var)->kind == VAR_BUFFER
                           ? add_buffer_like(s->d, name, make_ref(b, *var), make_copy(b, s->slots))
                           : add_var(b, name, type_array(b->session, (*var)->type, most), NULL);
        stack->is_written_first = stack->kind == VAR_MUTABLE;
        PUSH(b->session, s->stacks, stack);
    }
}

static IrExpr *top_checkpoint(const CheckpointStack *s, uint32_t position) {
    Builder *b = &s->d->b;
    IrExpr *stack = make_ref(b, s->stacks.items[position]), *top = make_ref(b, s->top);
    return stack->type->kind == TYPE_VIEW
               ? make_node(b, IR_ROW, s->state.items[position]->type, stack, top)
               : make_index(b, stack, top);
}

static void move_state(const CheckpointStack *s, bool is_saved) {
    for (uint32_t i = 0; i < s->state.count; i++) {
        IrExpr *slot = top_checkpoint(s, i), *var = make_ref(&s->d->b, s->state.items[i]);
        add_copying(s->d, is_saved ? slot : var, is_saved ? var : slot);
    }
}

static void move_top(const CheckpointStack *s, IrExpr *condition, int64_t change) {
    Builder *b = &s->d->b;
    const IrChain outer = begin_chain(b);
    add_assignment(b, make_ref(b, s->top), make_plus(b, make_ref(b, s->top), change));
    if (change > 0)
        move_state(s, true);
    add_if(b, condition, end_chain(b, outer), NULL);
}

// Brings the state to the start of the trip whose turn it is.
static void add_replay(const CheckpointStack *s) {
    Builder *b = &s->d->b;
    IrVar *now = s->state.items[0], *trip = s->loop->var;
    move_top(s, make_binary(b, OP_GREATER, top_checkpoint(s, 0), make_ref(b, trip)), -1);
    move_state(s, false);
    const IrChain outer = begin_chain(b);
    IrVar *unused = add_let(
        b, "unused",
        make_binary(b, OP_SUBTRACT, make_plus(b, make_copy(b, s->slots), -1), make_ref(b, s->top)));
    IrExpr *arguments[] = {make_binary(b, OP_SUBTRACT, make_ref(b, trip), make_ref(b, now)),
                           make_ref(b, unused)};
    IrVar *from = add_let(b, "from", make_ref(b, now));
    add_assignment(b, make_ref(b, now),
                   make_binary(b, OP_ADD, make_ref(b, from),
                               call_gradient_helper(s->d, "checkpoint_stride", arguments)));
    IrStmt *advance = add_loop_copy(s->d, s->loop);
    advance->value = make_ref(b, from);
    advance->end = make_ref(b, now);
    move_top(s, make_binary(b, OP_GREATER, make_ref(b, unused), make_zero(b, I64_TYPE)), 1);
    IrStmt *body = end_chain(b, outer);
    add_stmt(b, IR_WHILE, make_binary(b, OP_LESS, make_ref(b, now), make_ref(b, trip)))->body =
        body;
}

void add_reversed_loop(Differentiator *d, IrStmt *loop) {
    Builder *b = &d->b;
    const IrVarList written = outer_variables(d, loop, true);
    IrStmt **exit = loop_exit_of(loop);
    if (exit)
        count_trips(d, loop, exit, written);
    CheckpointStack s = {.d = d, .loop = loop};
    PUSH(b->session, s.state, add_var(b, "now", I64_TYPE, make_copy(b, loop->value)));
    EACH_ITEM (var, written)
        PUSH(b->session, s.state, *var);
    declare_stacks(&s);
    move_state(&s, true);
    const IrChain outer = begin_chain(b);
    add_replay(&s);
    add_reversed(d, loop->body);
    b->span = loop->span;
    IrStmt *reversed =
        add_for(b, loop->var, make_plus(b, make_copy(b, loop->end), -1),
                make_plus(b, make_copy(b, loop->value), -1), NULL, end_chain(b, outer));
    reversed->counts_down = true;
    reversed->facts = 0;
    map_put_address(b->session, &d->descending, reversed, loop);
}

typedef struct {
    const IrVar *var;
    int64_t uses; // other than as the target of a sum
} SumCounter;

static void count_sum_target(IrStmt *stmt, void *context) {
    SumCounter *counter = context;
    counter->uses -= is_sum_assignment(stmt) && ir_root(stmt->target) == counter->var;
}

static void count_sum_mention(IrExpr *expr, void *context) {
    SumCounter *counter = context;
    counter->uses += expr->kind == IR_VARIABLE && expr->var == counter->var;
}

// A kernel's parameters are only added to, or else each trip has elements of its own.
static void restore_order_of(IrStmt *stmt, void *context) {
    Differentiator *d = context;
    const IrStmt *primal = map_get_address(&d->descending, stmt);
    if (!primal || is_on_host(d))
        return;
    const IrVarList written = outer_variables(d, stmt, true);
    EACH_ITEM (var, written) {
        SumCounter counter = {*var, 0};
        ir_walk(stmt->body, &(IrWalk){count_sum_target, count_sum_mention, &counter});
        if (counter.uses)
            return;
    }
    stmt->counts_down = false;
    stmt->value = make_copy(&d->b, primal->value);
    stmt->end = make_copy(&d->b, primal->end);
}

void restore_loop_order(Differentiator *d, IrStmt *body) {
    ir_walk(body, &(IrWalk){.stmt = restore_order_of, .context = d});
}
