// The reverse sweep. There is no tape: a chain is run again, and its `let`s are then still in scope
// for its adjoint. A branch or a loop in it is run once more when its own turn comes, from a
// snapshot of the variables that it started with. Most of this is dead, and is removed later.
#include "differentiate/differentiator.h"
#include "ir/clone.h"

static const char *adjoint_name(Differentiator *d, const IrVar *var) {
    return session_format(d->b.session, "d_%s", var->name);
}

IrExpr *adjoint_of(Differentiator *d, const IrExpr *place) {
    Builder *b = &d->b;
    IrVar *root = ir_root(place);
    VarNotes *notes = notes_on(d, root);
    if (!notes->adjoint) {
        const IrChain outer = b->out;
        b->out = *notes->adjoints;
        if (root->kind == VAR_BUFFER) {
            notes->adjoint = add_buffer_like(d, adjoint_name(d, root), make_ref(b, root), NULL);
            add_zeroing(d, make_ref(b, notes->adjoint));
        } else {
            notes->adjoint = add_var(b, adjoint_name(d, root), root->type, NULL);
        }
        *notes->adjoints = b->out;
        b->out = outer;
    }
    return rerooted(b, place, notes->adjoint);
}

static void add_float_parts(Differentiator *d, IrExpr *place, IrExpr *term, bool is_atomic) {
    enum { MOST_WRITTEN_OUT = 16 };
    Builder *b = &d->b;
    const Type *type = place->type;
    term = ir_is_place(term) ? term : make_frozen(b, "term", term);
    if (type->kind == TYPE_ARRAY && type->count > MOST_WRITTEN_OUT) {
        IrVar *index = make_variable(b, VAR_INDEX, "k", I64_TYPE);
        const IrChain outer = begin_chain(b);
        add_floats(d, make_index(b, place, make_ref(b, index)),
                   make_index(b, term, make_ref(b, index)), is_atomic);
        IrStmt *body = end_chain(b, outer);
        add_for(b, index, make_zero(b, I64_TYPE), make_int(b, I64_TYPE, type->count), NULL, body)
            ->facts = 0;
        return;
    }
    for (uint32_t i = 0; i < type->count; i++) {
        IrExpr *sides[] = {make_copy(b, place), make_copy(b, term)};
        for (int k = 0; k < 2; k++)
            sides[k] = type->kind == TYPE_STRUCT
                           ? make_field(b, sides[k], i)
                           : make_index(b, sides[k], make_int(b, I32_TYPE, i));
        add_floats(d, sides[0], sides[1], is_atomic);
    }
}

void add_floats(Differentiator *d, IrExpr *place, IrExpr *term, bool is_atomic) {
    Builder *b = &d->b;
    const Type *type = place->type;
    if (!type_holds_floats(type))
        return;
    if (type->kind > TYPE_VECTOR) {
        add_float_parts(d, place, term, is_atomic);
        return;
    }
    if (type_is_f8(type_lane(type)))
        refuse_gradient(d, b->span, "an 8-bit float is too narrow to hold a gradient");
    IrExpr *old = make_node(b, IR_TARGET, type, NULL, NULL);
    if (is_atomic)
        add_stmt(b, IR_EVALUATE, make_operation(b, OP_ATOMIC_ADD, type, place, term));
    else if (ir_is_operation(term, OP_MULTIPLY) && type_lane(type)->kind >= TYPE_F32)
        add_assignment(b, place,
                       ir_operation(b->session, OP_ADD_PRODUCT, type, b->span, old,
                                    term->operands[0], term->operands[1]));
    else
        add_assignment(b, place, make_operation(b, OP_ADD, type, old, term));
}

void add_gradient(Differentiator *d, const IrExpr *place, IrExpr *gradient) {
    if (!is_varied(d, place))
        return;
    const IrVar *root = ir_root(place);
    VarNotes *notes = notes_on(d, root);
    if (type_is_f8(type_lane(place->type)))
        refuse_gradient(d, d->b.span, "an 8-bit float is too narrow to hold a gradient");
    // No compiler may drop an addition to zero, so the first term is the adjoint's initial value.
    if (!notes->adjoint && place->kind == IR_VARIABLE && notes->adjoints == d->scope)
        notes->adjoint = add_var(&d->b, adjoint_name(d, root), root->type, gradient);
    else
        add_floats(d, adjoint_of(d, place), gradient, notes->has_readers);
}

static void reverse_assignment(Differentiator *d, const IrStmt *stmt) {
    Builder *b = &d->b;
    if (!is_varied(d, stmt->target))
        return;
    IrExpr *adjoint = adjoint_of(d, stmt->target);
    const IrVar *root = ir_root(adjoint);
    IrVar *gradient = add_let(b, root->name, make_copy(b, adjoint));
    if (is_sum_assignment(stmt)) {
        add_pullback(d, stmt->value, NULL, gradient);
        return;
    }
    if (root->mode != MODE_IN)
        add_zeroing(d, adjoint);
    add_gradient(d, stmt->value, make_ref(b, gradient));
}

static IrStmt *reversed_arm(Differentiator *d, IrStmt *chain) {
    const IrChain outer = begin_chain(&d->b);
    add_reversed(d, chain);
    return end_chain(&d->b, outer);
}

// A statement that has been run, and what its adjoint needs from that time.
typedef struct {
    IrStmt *stmt;
    IrVarList changing; // by it, or by those after it
    IrVarList saved, snapshots;
    RecordedCall *call;
} SweepStep;

static bool is_call_statement(const IrStmt *stmt) {
    const IrExpr *value = stmt->value;
    return stmt->kind == IR_EVALUATE ||
           (stmt->kind == IR_DECLARE && value && value->kind == IR_CALL &&
            operation_computed(value) == OP_COUNT);
}

static void run_forward(Differentiator *d, SweepStep *step) {
    Builder *b = &d->b;
    IrStmt *stmt = step->stmt;
    b->span = stmt->span;
    if (stmt->kind == IR_DECLARE)
        notes_on(d, stmt->var)->adjoints = d->scope;
    if (is_call_statement(stmt)) {
        step->call = add_recorded_call(d, stmt, step->changing);
        return;
    }
    if (stmt->kind == IR_DECLARE) {
        add_declaration(b, stmt->var, make_copy_if_any(b, stmt->value));
        return;
    }
    const IrVarList used = stmt->target ? (IrVarList){0} : outer_variables(d, stmt, false);
    EACH_ITEM (var, used) {
        if (!has_variable(step->changing, *var))
            continue;
        PUSH(b->session, step->saved, *var);
        PUSH(b->session, step->snapshots, add_snapshot(d, (*var)->name, make_ref(b, *var)));
    }
    ir_append(&b->out, clone_stmt(&(Cloner){.session = b->session, .owner = b->function}, stmt));
}

static void run_backward(Differentiator *d, const SweepStep *step) {
    Builder *b = &d->b;
    IrStmt *stmt = step->stmt;
    b->span = stmt->span;
    for (uint32_t i = 0; i < step->saved.count; i++)
        add_copying(d, make_ref(b, step->saved.items[i]), make_ref(b, step->snapshots.items[i]));
    if (step->call) {
        add_rule_call(d, step->call);
    } else if (stmt->kind == IR_ASSIGN) {
        reverse_assignment(d, stmt);
    } else if (stmt->kind == IR_FOR) {
        add_reversed_loop(d, stmt);
    } else if (stmt->kind == IR_IF) {
        IrStmt *body = reversed_arm(d, stmt->body);
        add_if(b, make_copy(b, stmt->value), body, reversed_arm(d, stmt->otherwise));
    } else if (stmt->kind == IR_DECLARE && stmt->value && notes_on(d, stmt->var)->adjoint) {
        add_pullback(d, stmt->value, stmt->var, notes_on(d, stmt->var)->adjoint);
    }
}

void add_reversed(Differentiator *d, IrStmt *chain) {
    Builder *b = &d->b;
    IrChain *outer_scope = d->scope;
    d->scope = NEW(b->session, IrChain);
    LIST(SweepStep) steps = {0};
    EACH_STATEMENT (stmt, chain)
        PUSH(b->session, steps, ((SweepStep){.stmt = stmt}));
    IrVarList changing = {0};
    for (uint32_t i = steps.count; i-- > 0;) {
        const IrVarList written = outer_variables(d, steps.items[i].stmt, true);
        EACH_ITEM (var, written)
            if (!has_variable(changing, *var))
                PUSH(b->session, changing, *var);
        steps.items[i].changing = changing;
    }
    EACH_ITEM (step, steps)
        run_forward(d, step);
    const IrChain forward = begin_chain(b);
    for (uint32_t i = steps.count; i-- > 0;)
        run_backward(d, &steps.items[i]);
    IrStmt *backward = end_chain(b, forward);
    ir_append(&b->out, d->scope->first);
    ir_append(&b->out, backward);
    d->scope = outer_scope;
}
