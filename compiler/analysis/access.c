// Describes accesses, from the forms that range analysis gives their indexes.
#include "analysis/access.h"

#include "analysis/effects.h"

enum { DEEPEST_ATOM = 6, SHORTEST_PERIOD = 64 };

typedef struct {
    Session *session;
    const IrFunction *kernel;
    Accesses *accesses;
    const IrStmt *loop;
    uint32_t conditions;
    const IrStmt *stmt;
} Describer;

static void keep_forms(void *context, IrExpr *access, const Form *indexes) {
    Describer *describer = context;
    const size_t bytes = access->operands[0]->type->count * sizeof(Form);
    map_put_address(describer->session, &describer->accesses->indexes, access,
                    session_copy(describer->session, indexes, bytes));
}

AxisSet axes_followed(const Accesses *accesses, const IrExpr *expr) {
    if (expr->kind == IR_VARIABLE)
        return accesses->follows[expr->var->id];
    if (expr->kind == IR_DIMENSION && viewed_parameter(expr->operands[0]))
        return 0;
    AxisSet axes =
        expr->kind == IR_TARGET || (effects_of_node(expr) & EFFECTS_ORDERED) ? ANY_AXIS : 0;
    for (uint32_t i = 0; i < expr->operand_count; i++)
        axes |= axes_followed(accesses, expr->operands[i]);
    return axes;
}

static bool moves(const Form *form, int depth) {
    for (uint32_t i = 0; depth < DEEPEST_ATOM && i < form->count; i++) {
        const Atom *atom = form->terms[i].atom;
        if (atom->left ? moves(atom->left, depth + 1) || moves(atom->right, depth + 1)
                       : atom->var && atom->var->kind == VAR_INDEX)
            return true;
    }
    return false;
}

// What an atom that keeps an index within its edges is, away from them.
static bool inner_form(const Atom *atom, Form *inner) {
    if (!atom->left)
        return false;
    const bool left_moves = moves(atom->left, 0), right_moves = moves(atom->right, 0);
    *inner = left_moves ? *atom->left : *atom->right;
    if (atom->operation == OP_SELECT && left_moves && right_moves &&
        atom->right->count < inner->count)
        *inner = *atom->right;
    if (atom->operation == OP_SELECT)
        return left_moves || right_moves;
    if (atom->operation == OP_MIN || atom->operation == OP_MAX)
        return left_moves != right_moves;
    if (atom->operation != OP_MOD || !left_moves || right_moves)
        return false;
    Form reduced; // as in `(x + w - 1) % w`
    if (form_add(inner, -1, atom->right, &reduced) && reduced.count < inner->count)
        *inner = reduced;
    return atom->right->count || atom->right->constant >= SHORTEST_PERIOD;
}

static int64_t *stride_of(const Describer *describer, Subscript *subscript, const IrVar *var) {
    for (uint32_t a = 0; a < describer->kernel->axes.count; a++)
        if (describer->kernel->axes.items[a].index == var)
            return &subscript->strides[a];
    return var && describer->loop && describer->loop->var == var ? &subscript->loop_stride : NULL;
}

static void add_capped(int64_t *sum, Wide amount) {
    *sum = (int64_t)wide_max(-MAX_FACTOR, wide_min(*sum + amount, MAX_FACTOR));
}

// A stand-in for a size or a product of sizes, so that `y * w + x` has strides too; 0 for none.
static Wide usual_value(const Form *form, int depth) {
    enum { USUAL_LENGTH = 512, LENGTHS = 7 };
    const Atom *atom = form_is_atom(form) && depth < DEEPEST_ATOM ? form->terms[0].atom : NULL;
    if (atom && atom->left && atom->operation == OP_MULTIPLY)
        return wide_min(usual_value(atom->left, depth + 1) * usual_value(atom->right, depth + 1),
                        MAX_FACTOR);
    const bool is_fixed =
        atom && atom->var && (atom->var->kind == VAR_SIZE || atom->var->kind == VAR_PARAMETER);
    return is_fixed ? USUAL_LENGTH * (Wide)(1 + atom->var->id % LENGTHS) : 0;
}

// Of a product with such a size: the other factor, with `scale` multiplied by the size.
static const Form *scaled_form(const Atom *atom, int64_t *scale) {
    if (!atom->left || atom->operation != OP_MULTIPLY)
        return NULL;
    const Wide left = usual_value(atom->left, 0), size = left ? left : usual_value(atom->right, 0);
    if (size)
        add_capped(scale, *scale * (size - 1));
    return !size ? NULL : left ? atom->right : atom->left;
}

static void add_form(const Describer *describer, Subscript *subscript, const Form *form,
                     int64_t factor, int depth) {
    add_capped(&subscript->offset, form->constant * factor);
    for (uint32_t i = 0; i < form->count; i++) {
        const Atom *atom = form->terms[i].atom;
        int64_t scaled = 0, *stride = stride_of(describer, subscript, atom->var);
        add_capped(&scaled, (Wide)form->terms[i].factor * factor);
        const Form alone = form_atom(form->terms[i].atom);
        const Form *other = NULL;
        Form inner;
        if (stride) {
            add_capped(stride, scaled);
        } else if (usual_value(&alone, 0)) {
            add_capped(&subscript->offset, usual_value(&alone, 0) * scaled);
        } else if (depth < DEEPEST_ATOM && (other = scaled_form(atom, &scaled))) {
            add_form(describer, subscript, other, scaled, depth + 1);
        } else if (depth < DEEPEST_ATOM && inner_form(atom, &inner)) {
            subscript->is_bounded = true;
            add_form(describer, subscript, &inner, scaled, depth + 1);
        } else {
            subscript->rest +=
                (atom->id * UINT64_C(0x9E3779B97F4A7C15) ^ atom->id) * (uint64_t)scaled;
        }
    }
}

static Subscript describe_subscript(const Describer *describer, const Form *form, AxisSet axes) {
    Subscript subscript = {.form = *form};
    add_form(describer, &subscript, form, 1, 0);
    for (uint32_t a = 0; subscript.rest && a < describer->kernel->axes.count; a++)
        if (!subscript.strides[a])
            subscript.irregular |= axes & 1U << a;
    return subscript;
}

uint32_t view_row_rank(const IrVar *view) {
    uint32_t rank = view->type->count ? view->type->count - 1 : 0;
    while (rank > view_first_packed(view) && view->dims[rank]->kind == IR_CONSTANT)
        rank--;
    return rank;
}

// False if the position in the run does not fit a form.
static bool describe_subscripts(const Describer *describer, Access *access) {
    const uint32_t rank = access->element->operand_count - 1;
    access->subscripts = NEW_ARRAY(describer->session, Subscript, access->row_rank + 1);
    Form column = form_constant(0);
    AxisSet column_axes = 0;
    for (uint32_t d = 0; d < rank; d++) {
        const AxisSet axes = axes_followed(describer->accesses, access->element->operands[d + 1]);
        if (d < access->row_rank) {
            access->subscripts[d] = describe_subscript(describer, &access->indexes[d], axes);
            continue;
        }
        const Wide length = access->view && d > access->row_rank ? access->view->dims[d]->bits : 0;
        if (!form_add(&access->indexes[d], length, &column, &column))
            return false;
        column_axes |= axes;
    }
    access->subscripts[access->row_rank] = describe_subscript(describer, &column, column_axes);
    return true;
}

static void add_access(Describer *describer, IrExpr *element, Access access) {
    const IrExpr *view = element->operands[0];
    const uint32_t last = view->type->count ? view->type->count - 1 : 0;
    access.element = element;
    access.view = viewed_parameter(view);
    access.indexes = access_indexes(describer->accesses, element);
    access.row_rank = access.view && view->kind == IR_VARIABLE ? view_row_rank(access.view) : last;
    access.is_contiguous = access.view && view_first_packed(access.view) <= access.row_rank;
    access.loop = describer->loop;
    access.is_conditional = describer->conditions > 0;
    if (!describe_subscripts(describer, &access)) {
        access.row_rank = last;
        describe_subscripts(describer, &access);
    }
    Access *kept = session_copy(describer->session, &access, sizeof access);
    PUSH(describer->session, describer->accesses->list, kept);
    map_put_address(describer->session, &describer->accesses->by_element, element, kept);
}

// `use` says what becomes of the expression, if it is an element or a part of one.
static void describe_expr(Describer *describer, IrExpr *expr, Access use) {
    static const Access read = {.is_read = true, .is_whole = true};
    static const Access borrowed = {.is_read = true, .is_written = true, .is_borrowed = true};
    Access part = use;
    part.is_whole = !use.is_written;
    if (expr->kind == IR_VARIABLE)
        describer->accesses->mentions[expr->var->id]++;
    for (uint32_t i = 0; i < expr->operand_count; i++) {
        const IrExpr *view = expr->operands[i];
        const bool is_seen = expr->kind == IR_DIMENSION ||
                             (expr->kind == IR_CALL && !expr->callee->body) ||
                             (expr->kind == IR_ELEMENT && viewed_parameter(view));
        describer->accesses->hidden += view->type->kind == TYPE_VIEW &&
                                       view->type->space == SPACE_DEVICE && !is_seen &&
                                       expr->type->kind != TYPE_VIEW;
    }
    for (uint32_t i = 0; i < expr->operand_count; i++) {
        describer->conditions += i > 0 && ir_branches(expr);
        describe_expr(describer, expr->operands[i],
                      i > 0                  ? read
                      : ir_takes_place(expr) ? borrowed
                      : ir_is_part(expr)     ? part
                                             : read);
        describer->conditions -= i > 0 && ir_branches(expr);
    }
    if (expr->kind == IR_ELEMENT && expr->operands[0]->type->space == SPACE_DEVICE)
        add_access(describer, expr, use);
}

static void describe_slot(IrExpr **slot, void *context) {
    Describer *describer = context;
    const IrStmt *stmt = describer->stmt;
    const bool is_target = slot == &stmt->target;
    describe_expr(describer, *slot,
                  (Access){.is_read = !is_target || ir_contains(stmt->value, IR_TARGET),
                           .is_written = is_target,
                           .is_whole = true});
    const IrVar *changed = stmt->target ? ir_root(stmt->target) : stmt->var;
    if (changed && changed->kind != VAR_PARAMETER)
        describer->accesses->follows[changed->id] |= axes_followed(describer->accesses, *slot);
}

static void describe_chain(Describer *describer, IrStmt *chain) {
    EACH_STATEMENT (stmt, chain) {
        const Describer outer = *describer;
        if (stmt->var && stmt->var->kind == VAR_MUTABLE)
            describer->accesses->follows[stmt->var->id] = ANY_AXIS;
        describer->stmt = stmt;
        ir_visit_slots(stmt, describe_slot, describer);
        describer->loop = ir_is_loop(stmt) ? stmt : outer.loop;
        describer->conditions = ir_is_loop(stmt) ? 0 : outer.conditions + (stmt->kind == IR_IF);
        describe_chain(describer, stmt->body);
        describe_chain(describer, stmt->otherwise);
        *describer = outer;
    }
}

const Accesses *accesses_describe(Session *session, IrFunctionList functions, Premises premises) {
    const IrFunction *kernel = functions.items[functions.count - 1];
    Accesses *accesses = NEW(session, Accesses);
    accesses->follows = NEW_ARRAY(session, AxisSet, kernel->variable_count);
    accesses->mentions = NEW_ARRAY(session, uint32_t, kernel->variable_count);
    for (uint32_t a = 0; a < kernel->axes.count; a++)
        accesses->follows[kernel->axes.items[a].index->id] = (AxisSet)(1U << a);
    for (uint32_t i = 0; i < kernel->parameters.count; i++) {
        const IrVar *view = kernel->parameters.items[i];
        if (view->mode > MODE_IN || ranges_may_alias(kernel, view, premises.is_distinct))
            accesses->follows[view->id] = ANY_AXIS;
    }
    Describer describer = {.session = session, .kernel = kernel, .accesses = accesses};
    premises.observe = keep_forms;
    premises.context = &describer;
    ranges_analyse(session, functions, &premises);
    describe_chain(&describer, kernel->body);
    return accesses;
}

bool access_changes_row(const Access *access, uint32_t axis) {
    for (uint32_t d = 0; d < access->row_rank; d++)
        if (subscript_follows(&access->subscripts[d], axis))
            return true;
    return false;
}
