// Rewrites a tile kernel's statements for a group. Every thread computes all the scalars, and takes
// the same branches. The first alone does what must happen once.
#include "tile/spreader.h"

#include "analysis/effects.h"
#include "analysis/safety.h"

void refuse_tiles(Spreader *d, Span span, const char *reason) {
    d->refused_at = d->refusal ? d->refused_at : span;
    d->refusal = d->refusal ? d->refusal : reason;
}

void add_group_barrier(Spreader *d) {
    if (!d->b.out.last || d->b.out.last->kind != IR_EVALUATE ||
        !ir_is_operation(d->b.out.last->value, OP_BARRIER))
        add_stmt(&d->b, IR_EVALUATE, make_operation(&d->b, OP_BARRIER, VOID_TYPE, NULL, NULL));
}

typedef struct {
    const Spreader *d;
    bool is_found;
} Hazard;

// A view that a `let` names may be any of them.
static void find_hazard(IrExpr *expr, void *context) {
    Hazard *hazard = context;
    const Spreader *d = hazard->d;
    if (expr->kind != IR_VARIABLE || expr->type->kind != TYPE_VIEW ||
        expr->type->space != SPACE_DEVICE ||
        (expr->type->read_only && !d->unit.kernel->in_place.count &&
         (expr->var->kind == VAR_PARAMETER || !d->names_written_views)))
        return;
    hazard->is_found |= expr->var->kind != VAR_PARAMETER || d->loop_depth ||
                        d->mentions[expr->var->id] > 1 || d->unit.kernel->in_place.count;
}

static bool has_hazard(const Spreader *d, IrExpr *expr) {
    Hazard hazard = {d, false};
    if (expr)
        ir_walk_expr(expr, &(IrWalk){.expr = find_hazard, .context = &hazard});
    return hazard.is_found;
}

void add_barrier_after(Spreader *d, IrExpr *expr) {
    if (has_hazard(d, expr))
        add_group_barrier(d);
}

void assign_share(Spreader *d, const Fragment *to, const Fragment *from) {
    RegisterLoop loop = registers_begin(d, &to->spread);
    add_assignment(&d->b, register_of(d, &loop, to), register_of(d, &loop, from));
    registers_end(d, &loop, 1);
}

static ArrayVariable *spread_variable(const Spreader *d, const IrExpr *expr) {
    ArrayVariable *variable = expr->kind == IR_VARIABLE ? array_variable(d, expr->var) : NULL;
    return variable && !variable->is_whole ? variable : NULL;
}

static IrStmt *assignment_of(Spreader *d, const Fragment *to, IrExpr *value) {
    const IrChain outer = begin_chain(&d->b);
    const Fragment from = distribute(d, value, &to->spread);
    assign_share(d, to, &from);
    await_copies(d);
    return end_chain(&d->b, outer);
}

static Fragment distribute_choice(Spreader *d, IrExpr *choice, const Spread *wanted) {
    const Shape shape = shape_of(choice->type);
    const Spread spread = spread_of(d, choice, wanted);
    IrExpr *condition = make_frozen(&d->b, "condition", for_every_thread(d, choice->operands[0]));
    const Fragment chosen = new_share(d, "chosen", &shape, &spread);
    add_barrier_after(d, choice->operands[0]);
    await_copies(d);
    IrStmt *if_true = assignment_of(d, &chosen, choice->operands[1]);
    add_if(&d->b, condition, if_true, assignment_of(d, &chosen, choice->operands[2]));
    return chosen;
}

static Fragment distribute_permutation(Spreader *d, IrExpr *call, const Spread *wanted) {
    const Shape shape = shape_of(call->type);
    const uint8_t *order = call->callee->array.order;
    const Spread before = wanted ? spread_permuted(wanted, order, shape.rank, true) : (Spread){0};
    // What comes from memory is read along its rows.
    const bool is_load = array_kind_of(call->operands[0]) == ARRAY_LOAD;
    const Fragment share = distribute(d, call->operands[0], wanted && !is_load ? &before : NULL);
    return (Fragment){shape, spread_permuted(&share.spread, order, shape.rank, false),
                      share.registers};
}

static Fragment distribute_as_it_is(Spreader *d, IrExpr *expr, const Spread *wanted) {
    const ArrayVariable *variable = spread_variable(d, expr);
    if (variable)
        return variable->share;
    if (expr->kind == IR_CHOOSE)
        return distribute_choice(d, expr, wanted);
    if (!is_shared_out(expr)) {
        const Spread spread = spread_of(d, expr, wanted);
        return share_of_whole(d, for_every_thread(d, expr), &spread);
    }
    const ArrayKind kind = array_kind_of(expr);
    return kind == ARRAY_PRODUCT   ? distribute_product(d, expr, wanted)
           : kind == ARRAY_REDUCE  ? distribute_reduction(d, expr)
           : kind == ARRAY_PERMUTE ? distribute_permutation(d, expr, wanted)
                                   : distribute_loop(d, expr, wanted);
}

Fragment distribute(Spreader *d, IrExpr *expr, const Spread *wanted) {
    session_check_stack(d->b.session, expr->span);
    const Fragment share = distribute_as_it_is(d, expr, wanted);
    return !wanted || spreads_share_threads(&share.spread, wanted) ? share
                                                                   : respread(d, &share, wanted);
}

static bool is_spread(const Spreader *d, const IrExpr *expr) {
    return spread_variable(d, expr) || is_shared_out(expr);
}

static bool holds_spread(const Spreader *d, const IrExpr *expr) {
    bool found = is_spread(d, expr);
    for (uint32_t i = 0; !found && i < expr->operand_count; i++)
        found = holds_spread(d, expr->operands[i]);
    return found;
}

// NULL unless it is one element of an array that the group shares out.
static IrExpr *indexed_element(Spreader *d, IrExpr *expr) {
    IrExpr *parts[MAX_RANK], *indexes[MAX_RANK], *array = expr;
    uint32_t count = 0;
    for (; !is_array(expr) && array->kind == IR_INDEX && is_array(array->operands[0]) &&
           count < MAX_RANK;
         array = array->operands[0])
        parts[count++] = array;
    if (!count || !is_spread(d, array))
        return NULL;
    const Fragment share = distribute(d, array, NULL);
    for (uint32_t axis = count; axis-- > 0;) {
        IrExpr *part = parts[axis];
        indexes[axis] = make_frozen(&d->b, "index", for_every_thread(d, part->operands[1]));
        // An array of nothing makes the check.
        IrExpr *check = ir_copy_node(d->b.session, part);
        check->type = BOOL_TYPE;
        check->operands[0] = ir_zero(
            d->b.session, type_array(d->b.session, BOOL_TYPE, part->operands[0]->type->count),
            part->operands[0]->span);
        check->operands[1] = make_copy(&d->b, indexes[axis]);
        check->operands[1]->span = part->operands[1]->span;
        if (node_is_unproved(part))
            add_stmt(&d->b, IR_EVALUATE, check);
    }
    return element_of_share(d, &share, indexes);
}

static IrStmt *arm_for_every_thread(Spreader *d, IrVar *result, IrExpr *value) {
    const IrChain outer = begin_chain(&d->b);
    add_assignment(&d->b, make_ref(&d->b, result), for_every_thread(d, value));
    add_barrier_after(d, value);
    await_copies(d);
    return end_chain(&d->b, outer);
}

static IrExpr *branch_for_every_thread(Spreader *d, IrExpr *expr) {
    Builder *b = &d->b;
    IrExpr *condition = make_frozen(b, "condition", for_every_thread(d, expr->operands[0]));
    IrVar *result = add_var(b, "chosen", expr->type, NULL);
    add_barrier_after(d, expr->operands[0]);
    await_copies(d);
    IrStmt *body = arm_for_every_thread(
        d, result, expr->kind == IR_OR ? make_int(b, BOOL_TYPE, true) : expr->operands[1]);
    add_if(b, condition, body,
           arm_for_every_thread(d, result,
                                expr->kind == IR_AND ? make_int(b, BOOL_TYPE, false)
                                                     : expr->operands[expr->operand_count - 1]));
    return make_ref(b, result);
}

IrExpr *for_every_thread(Spreader *d, IrExpr *expr) {
    if (!holds_spread(d, expr))
        return expr;
    if (is_spread(d, expr)) {
        const Fragment share = distribute(d, expr, NULL);
        return is_array(expr) ? whole_of_share(d, &share, expr->type)
                              : register_of(d, &(RegisterLoop){.spread = &share.spread}, &share);
    }
    if (ir_branches(expr) && expr->type->kind == TYPE_VIEW)
        refuse_tiles(d, expr->span, "this chooses a view by whole arrays");
    else if (ir_branches(expr))
        return branch_for_every_thread(d, expr);
    IrExpr *element = indexed_element(d, expr);
    if (element)
        return element;
    IrExpr *copy = ir_copy_node(d->b.session, expr);
    for (uint32_t i = 0; i < expr->operand_count; i++)
        copy->operands[i] = for_every_thread(d, expr->operands[i]);
    return copy;
}

// What a statement's own expressions do, apart from their shared-out calls.
typedef struct {
    uint32_t lasting; // effects on memory, or prints
    bool writes_variables;
} Deeds;

static void count_deed(IrExpr *expr, void *context) {
    Deeds *deeds = context;
    bool has_memory = expr->kind != IR_CALL && !ir_is_operation(expr, OP_STORE),
         has_variable = false;
    for (uint32_t i = 0; i < expr->operand_count; i++) {
        const Type *type = expr->operands[i]->type;
        has_memory |= type->kind == TYPE_VIEW && type->space == SPACE_DEVICE && !type->read_only;
        has_variable |= type_writes_variables(type);
    }
    const unsigned effects = is_shared_out(expr) ? 0 : effects_of_node(expr);
    deeds->lasting +=
        (effects & (EFFECT_ATOMIC | EFFECT_PRINTS)) || ((effects & EFFECT_WRITES) && has_memory);
    deeds->writes_variables |= (effects & EFFECT_WRITES) && has_variable;
}

static void count_deeds_in(IrExpr **slot, void *deeds) {
    ir_walk_expr(*slot, &(IrWalk){.expr = count_deed, .context = deeds});
}

static void rewrite_slot(IrExpr **slot, void *d) {
    *slot = for_every_thread(d, *slot);
}

static void find_hazard_in(IrExpr **slot, void *hazard) {
    ir_walk_expr(*slot, &(IrWalk){.expr = find_hazard, .context = hazard});
}

static void add_for_first_thread(Spreader *d, IrStmt *stmt) {
    add_if(&d->b, make_binary(&d->b, OP_EQUAL, make_ref(&d->b, d->thread), int_of(&d->b, 0)), stmt,
           NULL);
}

// The first thread evaluates it, and tells the others.
static IrExpr *evaluated_once(Spreader *d, IrExpr *expr) {
    Builder *b = &d->b;
    IrVar *result = add_var(b, "once", expr->type, NULL);
    const IrChain outer = begin_chain(b);
    add_assignment(b, make_ref(b, result), expr);
    add_for_first_thread(d, end_chain(b, outer));
    return make_frozen(
        b, "told",
        make_operation(b, OP_GROUP_BROADCAST, expr->type, make_ref(b, result), int_of(b, 0)));
}

typedef struct {
    Spreader *d;
    IrStmt *stmt;
} SlotSettler;

// Afterwards the slot has no effect, and reads nothing that another thread may change.
static void settle_slot(IrExpr **slot, void *context) {
    const SlotSettler *settler = context;
    Spreader *d = settler->d;
    Deeds deeds = {0};
    count_deeds_in(slot, &deeds);
    if (slot == &settler->stmt->target || (*slot)->type->kind == TYPE_VIEW) {
        if (deeds.lasting)
            refuse_tiles(d, (*slot)->span, "this index or view has a side effect");
    } else if (deeds.lasting) {
        *slot = evaluated_once(d, *slot);
    } else if (ir_is_loop(settler->stmt) || settler->stmt->kind == IR_IF) {
        *slot = has_hazard(d, *slot) ? make_frozen(&d->b, "read", *slot) : *slot;
    }
}

// Gives whether threads must meet after it.
static bool add_scalar_statement(Spreader *d, IrStmt *stmt) {
    Deeds deeds = {0};
    Hazard hazard = {d, false};
    ir_visit_slots(stmt, rewrite_slot, d);
    ir_visit_slots(stmt, count_deeds_in, &deeds);
    ir_visit_slots(stmt, find_hazard_in, &hazard);
    const bool is_once = stmt->kind == IR_PRINT || (stmt->kind == IR_EVALUATE && deeds.lasting) ||
                         (stmt->target && is_in_memory(stmt->target));
    if (deeds.writes_variables && (is_once || deeds.lasting))
        refuse_tiles(d, stmt->span, "this changes both memory and a variable");
    if (is_once) {
        add_for_first_thread(d, stmt);
        return hazard.is_found;
    }
    ir_visit_slots(stmt, settle_slot, &(SlotSettler){d, stmt});
    if (!stmt->body && !stmt->otherwise)
        ir_append(&d->b.out, stmt);
    return hazard.is_found;
}

static void declare_array(Spreader *d, const IrStmt *stmt, ArrayVariable *variable) {
    bool is_transposed;
    IrExpr *source = variable->value ? without_transposes(variable->value, &is_transposed) : NULL;
    if (source && variable->uses == variable->uses_as_factor && is_fetchable(d, source)) {
        variable->staged = stage_load(d, source);
        return;
    }
    const Fragment share =
        stmt->value ? distribute(d, stmt->value, &variable->share.spread) : variable->share;
    // What a call has just made needs no copy.
    if (source && is_shared_out(source) && array_kind_of(source) != ARRAY_PERMUTE &&
        array_kind_of(source) != ARRAY_REDUCE) {
        share.registers->name = stmt->var->name;
        variable->share = share;
        return;
    }
    variable->share = new_share(d, stmt->var->name, &share.shape, &variable->share.spread);
    if (stmt->value)
        assign_share(d, &variable->share, &share);
}

// False if it is not a statement about arrays that the group shares out.
static bool add_array_statement(Spreader *d, IrStmt *stmt) {
    ArrayVariable *declared = stmt->kind == IR_DECLARE ? array_variable(d, stmt->var) : NULL;
    const ArrayVariable *assigned =
        stmt->kind == IR_ASSIGN ? spread_variable(d, stmt->target) : NULL;
    if (!(declared && !declared->is_whole) && !assigned &&
        !(stmt->kind == IR_EVALUATE && is_shared_out(stmt->value)))
        return false;
    Deeds deeds = {0};
    ir_visit_slots(stmt, count_deeds_in, &deeds);
    if (deeds.lasting || deeds.writes_variables)
        refuse_tiles(d, stmt->span,
                     "an operand here has a side effect; give it a `let` of its own");
    if (declared)
        declare_array(d, stmt, declared);
    else if (assigned)
        assign_share(d, &assigned->share,
                     (Fragment[]){distribute(d, stmt->value, &assigned->share.spread)});
    else
        distribute(d, stmt->value, NULL);
    return true;
}

// Its condition may need statements of its own.
static void open_condition(Spreader *d, IrStmt *loop) {
    Builder *b = &d->b;
    const IrChain outer = begin_chain(b);
    add_exit_if(b, make_not(b, loop->value), IR_BREAK);
    ir_append(&b->out, loop->body);
    loop->body = end_chain(b, outer);
    loop->value = make_int(b, BOOL_TYPE, true);
}

static void add_statement(Spreader *d, IrStmt *stmt) {
    if (add_array_statement(d, stmt))
        return;
    if (stmt->kind == IR_WHILE && stmt->value->kind != IR_CONSTANT)
        open_condition(d, stmt);
    if (ir_is_jump(stmt))
        await_copies(d);
    if (add_scalar_statement(d, stmt))
        add_group_barrier(d);
    if ((!stmt->body && !stmt->otherwise) || (stmt->kind == IR_FOR && add_pipelined_loop(d, stmt)))
        return;
    await_copies(d);
    d->loop_depth += ir_is_loop(stmt);
    stmt->body = distribute_chain(d, stmt->body);
    stmt->otherwise = distribute_chain(d, stmt->otherwise);
    d->loop_depth -= ir_is_loop(stmt);
    ir_append(&d->b.out, stmt);
}

// Its tiles are free afterwards, unless a variable lies in them.
static void add_and_release(Spreader *d, IrStmt *stmt) {
    const uint32_t count = d->pools.count;
    uint64_t *before = NEW_ARRAY(d->unit.scratch, uint64_t, count + 1);
    for (uint32_t i = 0; i < count; i++)
        before[i] = d->pools.items[i]->tiles_in_use;
    const ArrayVariable *declared = stmt->kind == IR_DECLARE ? array_variable(d, stmt->var) : NULL;
    add_statement(d, stmt);
    for (uint32_t i = 0; i < d->pools.count && !(declared && declared->staged); i++)
        d->pools.items[i]->tiles_in_use = i < count ? before[i] : 0;
}

IrStmt *distribute_chain(Spreader *d, IrStmt *chain) {
    const IrChain outer = begin_chain(&d->b);
    for (IrStmt *stmt; (stmt = ir_take_first(&chain));) {
        d->b.span = stmt->span;
        add_and_release(d, stmt);
    }
    await_copies(d);
    return end_chain(&d->b, outer);
}
