// Puts the primal into the normal form of differentiator.h. Each float keeps its exact value, so
// that the backward function takes the branches that the primal took.
#include "differentiate/normalizer.h"

// A short loop is unrolled, so that a stencil's offsets are constants and no state need be saved.
enum { MOST_UNROLLED_TRIPS = 5, MOST_UNROLLED_COPIES = 27 };

// The statements that follow those of a block.
typedef struct Continuation {
    const IrStmt *chain;
    const struct Continuation *outer;
} Continuation;

static void normal_chain(Normalizer *n, const IrStmt *chain, const Continuation *rest);

bool is_sum_assignment(const IrStmt *stmt) {
    const IrExpr *value = stmt->value;
    return stmt->kind == IR_ASSIGN &&
           (ir_is_operation(value, OP_ADD) || ir_is_operation(value, OP_SUBTRACT) ||
            ir_is_operation(value, OP_ADD_PRODUCT)) &&
           value->operands[0]->kind == IR_TARGET;
}

static bool may_have_root(const IrExpr *place, const IrVar *root) {
    while (place->operand_count && place->kind != IR_CHOOSE)
        place = place->operands[0];
    if (place->kind == IR_CHOOSE)
        return may_have_root(place->operands[1], root) || may_have_root(place->operands[2], root);
    return place->kind == IR_VARIABLE && place->var == root;
}

// Whether a view, of the primal or in normal form, may share memory with a place in normal form.
static bool may_share_root(const Normalizer *n, const IrExpr *view, const IrExpr *place) {
    while (view->operand_count && view->kind != IR_CHOOSE)
        view = view->operands[0];
    if (view->kind == IR_CHOOSE)
        return may_share_root(n, view->operands[1], place) ||
               may_share_root(n, view->operands[2], place);
    const IrExpr *bound = map_get_address(&n->values, view->var);
    return bound ? may_share_root(n, bound, place) : may_have_root(place, view->var);
}

static bool may_write_place(const Normalizer *n, const IrExpr *expr, const IrExpr *place) {
    for (uint32_t i = 0; i < expr->operand_count; i++)
        if ((writes_operand(expr, i) && may_share_root(n, expr->operands[i], place)) ||
            may_write_place(n, expr->operands[i], place))
            return true;
    return false;
}

static void normal_assignment(Normalizer *n, const IrStmt *stmt) {
    IrExpr *place = normal_place(n, stmt->target);
    // A sum reads its target last, which is too late if its terms may write that.
    const bool is_sum = is_sum_assignment(stmt) && !may_write_place(n, stmt->value, place);
    if (!is_sum && is_sum_assignment(stmt) && !is_on_host(n->d) &&
        ir_whole(place)->kind == IR_ELEMENT &&
        ir_whole(place)->operands[0]->type->space == SPACE_DEVICE)
        refuse_gradient(n->d, stmt->span,
                        "this adds to a view that its right side writes; name that with `let`");
    n->old_value = !is_sum && ir_contains(stmt->value, IR_TARGET)
                       ? for_each_choice(n, make_copy(n->b, place), read_one_place)
                       : NULL;
    write_place(n, place, (is_sum ? with_normal_operands : normal_value)(n, stmt->value));
}

// An atomic whose result is unused is a sum, or else only matters to whoever reads that view.
static void normal_atomic(Normalizer *n, const IrExpr *atomic) {
    const Operation operation = atomic->operation;
    const bool is_sum = operation == OP_ATOMIC_ADD || operation == OP_ATOMIC_SUB;
    IrExpr *place = normal_place(n, atomic->operands[0]);
    IrVar *root = ir_root(place);
    if (!root || (!is_sum && type_holds_floats(root->type)))
        refuse_gradient(n->d, atomic->span, "`%s` has no gradient here",
                        operation_info(operation)->name);
    notes_on(n->d, root)->problem = "is changed by an atomic, and also used in another way";
    notes_on(n->d, root)->problem_span = atomic->span;
    notes_on(n->d, root)->is_atomic = true;
    IrExpr *term = NULL;
    for (uint32_t i = 1; i < atomic->operand_count; i++)
        term = normal_value(n, atomic->operands[i]);
    if (is_sum)
        write_place(n, place,
                    make_operation(n->b, operation == OP_ATOMIC_ADD ? OP_ADD : OP_SUBTRACT,
                                   place->type, make_node(n->b, IR_TARGET, place->type, NULL, NULL),
                                   term));
}

static void normal_declaration(Normalizer *n, const IrStmt *stmt) {
    Builder *b = n->b;
    const IrVar *var = stmt->var;
    IrExpr *value = stmt->value ? normal_operand(n, stmt->value) : NULL;
    if (var->kind == VAR_LET) {
        bind_atom(n, var, value ? value : make_zero(b, var->type));
        return;
    }
    IrVar *copy = ir_new_var(b->session, b->function, var->kind, var->name, var->type, var->span);
    if (var->kind == VAR_BUFFER) {
        copy->dims = NEW_ARRAY(b->session, IrExpr *, var->type->count);
        for (uint32_t i = 0; i < var->type->count; i++)
            copy->dims[i] = normal_value(n, var->dims[i]);
    }
    add_declaration(b, copy, value);
    if (var->kind == VAR_BUFFER)
        add_zeroing(n->d, make_ref(b, copy));
    bind_atom(n, var, make_ref(b, copy));
}

static void set_flag(Normalizer *n, IrVar *flag) {
    if (flag)
        add_assignment(n->b, make_ref(n->b, flag), make_int(n->b, BOOL_TYPE, true));
}

static void normal_jump(Normalizer *n, const IrStmt *jump) {
    IrExpr *value = jump->value ? normal_value(n, jump->value) : NULL;
    JumpFrame *frame = n->frame;
    for (; jump->kind == IR_RETURN && frame->outer; frame = frame->outer) {
        set_flag(n, frame->skip);
        set_flag(n, frame->stop);
    }
    set_flag(n, frame->skip);
    set_flag(n, jump->kind == IR_BREAK ? frame->stop : NULL);
    if (frame->result)
        add_assignment(n->b, make_ref(n->b, frame->result), value);
    frame->value = value;
}

// The indexes of a `for` are `first + k * step`, for each k from `low` up to `high`.
typedef struct {
    IrExpr *low, *high, *first, *step;
} TripRange;

static IrExpr *trips_between(Builder *b, const IrExpr *from, const IrExpr *to, IrExpr *step) {
    const bool fits_i64 =
        from->type->size < sizeof(int64_t) || (from->type == I64_TYPE && is_constant(from, 0));
    const Type *wide = type_scalar(fits_i64 ? TYPE_I64 : TYPE_U64);
    IrExpr *distance = make_binary(b, OP_SUBTRACT, make_cast(b, wide, make_copy(b, to)),
                                   make_cast(b, wide, make_copy(b, from)));
    IrExpr *trips = make_binary(b, OP_CEIL_DIV, distance, make_cast(b, wide, step));
    return make_choice(b, make_binary(b, OP_LESS, make_copy(b, from), make_copy(b, to)),
                       make_cast(b, I64_TYPE, trips), make_zero(b, I64_TYPE));
}

static TripRange trip_range_of(Normalizer *n, const IrStmt *loop) {
    Builder *b = n->b;
    IrExpr *zero = make_zero(b, I64_TYPE), *one = make_int(b, I64_TYPE, 1);
    if (loop->kind == IR_WHILE)
        return (TripRange){.low = zero, .high = make_int(b, I64_TYPE, INT64_MAX)};
    IrExpr *start = normal_value(n, loop->value), *end = normal_value(n, loop->end);
    IrExpr *step = make_cast(b, I64_TYPE, normal_value(n, loop->step));
    if (is_constant(step, 1) && !loop->counts_down && start->type->kind != TYPE_U64)
        return (TripRange){make_cast(b, I64_TYPE, start), make_cast(b, I64_TYPE, end), zero, one};
    IrExpr *back = make_binary(b, OP_SUBTRACT, make_copy(b, zero), make_copy(b, step));
    IrExpr *trips = loop->counts_down ? trips_between(b, end, start, make_copy(b, step))
                                      : trips_between(b, start, end, make_copy(b, step));
    if (loop->has_signed_step)
        trips = make_choice(b, make_binary(b, OP_LESS, make_copy(b, step), make_copy(b, zero)),
                            trips_between(b, end, start, make_copy(b, back)), trips);
    return (TripRange){zero, trips, make_cast(b, I64_TYPE, start), loop->counts_down ? back : step};
}

static void bind_loop_index(Normalizer *n, const IrStmt *loop, const TripRange *range,
                            IrExpr *trip) {
    Builder *b = n->b;
    IrExpr *index = make_binary(b, OP_ADD, make_copy(b, range->first),
                                make_binary(b, OP_MULTIPLY, trip, make_copy(b, range->step)));
    bind_atom(n, loop->var, make_cast(b, loop->var->type, index));
}

static bool has_jump(const IrStmt *chain) {
    return ir_count_statements(chain, IR_RETURN, IR_RETURN) || ir_leaves_loop(chain, IR_BREAK) ||
           ir_leaves_loop(chain, IR_CONTINUE);
}

static bool unroll_short_loop(Normalizer *n, const IrStmt *loop, const TripRange *range) {
    const Bits trips = range->high->bits - range->low->bits;
    if (range->low->kind != IR_CONSTANT || range->high->kind != IR_CONSTANT || !trips ||
        trips > MOST_UNROLLED_TRIPS || n->copies * trips > MOST_UNROLLED_COPIES ||
        has_jump(loop->body))
        return false;
    n->copies *= (uint32_t)trips;
    for (int64_t k = (int64_t)range->low->bits; k < (int64_t)range->high->bits; k++) {
        bind_loop_index(n, loop, range, make_int(n->b, I64_TYPE, k));
        normal_chain(n, loop->body, NULL);
    }
    n->copies /= (uint32_t)trips;
    return true;
}

static IrStmt *normal_arm(Normalizer *n, const IrStmt *chain, const Continuation *rest) {
    const OpenChain open = open_chain(n);
    normal_chain(n, chain, rest);
    return close_chain(n, open);
}

static void normal_loop(Normalizer *n, const IrStmt *loop) {
    Builder *b = n->b;
    const TripRange range = trip_range_of(n, loop);
    if (unroll_short_loop(n, loop, &range))
        return;
    IrVar *trip = make_variable(b, VAR_INDEX, loop->var ? loop->var->name : "trip", I64_TYPE);
    const OpenChain open = open_chain(n);
    JumpFrame frame = {n->frame, .skip = add_var(b, "skipped", BOOL_TYPE, NULL)};
    if (loop->kind == IR_WHILE || ir_leaves_loop(loop->body, IR_BREAK) ||
        ir_count_statements(loop->body, IR_RETURN, IR_RETURN))
        frame.stop = add_var(b, "stopped", BOOL_TYPE, NULL);
    n->frame = &frame;
    if (loop->kind == IR_FOR) {
        bind_loop_index(n, loop, &range, make_ref(b, trip));
        normal_chain(n, loop->body, NULL);
    } else {
        IrExpr *condition = normal_value(n, loop->value);
        IrStmt *body = normal_arm(n, loop->body, NULL);
        add_if(b, condition, body, normal_arm(n, &(IrStmt){IR_BREAK, .span = loop->span}, NULL));
    }
    n->frame = frame.outer;
    b->span = loop->span;
    if (frame.stop)
        add_exit_if(b, make_ref(b, frame.stop), IR_BREAK);
    add_for(b, trip, range.low, range.high, NULL, close_chain(n, open))->facts = 0;
}

IrStmt **loop_exit_of(IrStmt *loop) {
    IrStmt **last = &loop->body;
    while (*last && (*last)->next)
        last = &(*last)->next;
    return *last && (*last)->body && (*last)->body->kind == IR_BREAK ? last : NULL;
}

static bool ends_in_jump(const IrStmt *chain) {
    return chain && ir_is_jump(ir_last(chain));
}

// Where one arm always jumps, what follows joins the other. True if it did.
static bool normal_branch(Normalizer *n, const IrStmt *stmt, const Continuation *after) {
    IrExpr *condition = normal_value(n, stmt->value);
    const bool takes_rest = ends_in_jump(stmt->body) || ends_in_jump(stmt->otherwise);
    const Continuation *rest = takes_rest ? after : NULL;
    IrStmt *body = normal_arm(n, stmt->body, rest);
    add_if(n->b, condition, body, normal_arm(n, stmt->otherwise, rest));
    return takes_rest;
}

static void normal_evaluation(Normalizer *n, const IrExpr *value) {
    if (value->kind == IR_OPERATION && operation_has(value->operation, TRAIT_ATOMIC) &&
        value->operand_count)
        normal_atomic(n, value);
    else
        normal_operand(n, value);
}

// Assertions and prints had their turn when the primal ran, but their operands may have effects.
static void normal_slot(IrExpr **slot, void *n) {
    normal_operand(n, *slot);
}

static void normal_chain(Normalizer *n, const IrStmt *chain, const Continuation *rest) {
    session_check_stack(n->b->session, n->b->span);
    for (const IrStmt *stmt = chain; stmt; stmt = stmt->next) {
        const Continuation after = {stmt->next, rest};
        n->b->span = stmt->span;
        switch (stmt->kind) {
        case IR_BLOCK: normal_chain(n, stmt->body, &after); return;
        case IR_BREAK:
        case IR_CONTINUE:
        case IR_RETURN: normal_jump(n, stmt); return;
        case IR_DECLARE: normal_declaration(n, stmt); break;
        case IR_ASSIGN: normal_assignment(n, stmt); break;
        case IR_EVALUATE: normal_evaluation(n, stmt->value); break;
        case IR_WHILE:
        case IR_FOR: normal_loop(n, stmt); break;
        case IR_ASSERT:
        case IR_PRINT: ir_visit_slots((IrStmt *)stmt, normal_slot, n); break;
        case IR_LAUNCH:
            for_each_choice(n, with_normal_operands(n, launch_as_call(n->d, stmt)), keep_call);
            break;
        case IR_IF:
            if (normal_branch(n, stmt, &after))
                return;
        }
        if (ir_is_loop(stmt) ? ir_count_statements(stmt->body, IR_RETURN, IR_RETURN) > 0
                             : has_jump(stmt->body) || has_jump(stmt->otherwise)) {
            IrExpr *skipped = hold_value(n, "skipped", make_ref(n->b, n->frame->skip));
            add_if(n->b, skipped, NULL, normal_arm(n, stmt->next, rest));
            return;
        }
    }
    if (rest)
        normal_chain(n, rest->chain, rest->outer);
}

IrExpr *normal_function(Normalizer *n, const IrFunction *function) {
    Builder *b = n->b;
    JumpFrame frame = {0}, *outer = n->frame;
    const IrStmt *last = ir_last(function->body);
    if (ir_count_statements(function->body, IR_RETURN, IR_RETURN) >
            (last && last->kind == IR_RETURN) ||
        (function->result != VOID_TYPE && (!last || last->kind != IR_RETURN))) {
        frame.skip = add_var(b, "returned", BOOL_TYPE, NULL);
        if (function->result != VOID_TYPE)
            frame.result = add_var(b, function->name, function->result, NULL);
    }
    IrExpr *old_value = n->old_value;
    n->frame = &frame;
    normal_chain(n, function->body, NULL);
    n->frame = outer;
    n->old_value = old_value;
    return frame.result ? hold_value(n, function->name, make_ref(b, frame.result)) : frame.value;
}

IrExpr *add_normal_form(Differentiator *d, Map values) {
    return normal_function(&(Normalizer){d, &d->b, values, .copies = 1}, d->primal);
}
