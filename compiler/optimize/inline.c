// Inlines the functions that hide an access or an index from range analysis and the scheduler.
//
// A callee's statements go in front of the statement that calls it. Whatever that statement would
// have evaluated before the call goes in front of those, unless the order cannot be noticed.
#include "analysis/effects.h"
#include "analysis/safety.h"
#include "ir/clone.h"
#include "optimize/optimize.h"

// In nodes. A tree of calls may be exponential in the program, so a kernel has a budget.
enum { LARGEST_CALLEE = 4000, MOST_INLINED = 30000 };
// Vendors' compilers limit how deeply blocks nest.
enum { DEEPEST_CALL = 24, DEEPEST_CALLEE = 24 };

typedef struct {
    uint32_t size;
    bool is_wanted;
    bool is_expression;    // nothing but speculatable `let`s, and `if`s that choose what to return
    bool trusts_signature; // it has unchecked code, which must not run if the call is refused
    IrFunction *signature; // alone, with no body; made when first needed
} Callee;

typedef struct {
    Builder b;
    KernelUnit *unit;
    Map callees;
    uint32_t budget, depth;
} Inliner;

// The statement whose expressions are being read, in their order of evaluation.
typedef struct {
    Inliner *inliner;
    LIST(IrExpr **) pending; // evaluated, and not yet used
    uint32_t settled;        // so many of those need not be looked at again
    uint32_t conditions;     // around the expression being read
    bool has_effects;        // so that what it reads may change as it runs
    bool is_pinned;          // it has made a check that cannot be moved
    const IrStmt *stmt;
} InlineSite;

static void inline_in_chain(Inliner *inliner, IrStmt **chain);

static bool is_expression(const IrStmt *chain, int choices) {
    while (chain && chain->kind == IR_DECLARE && chain->var->kind == VAR_LET && chain->value &&
           expr_is_speculatable(chain->value))
        chain = chain->next;
    if (!chain || chain->kind != IR_IF)
        return chain && chain->kind == IR_RETURN && chain->value;
    return choices > 0 && is_expression(chain->body, choices - 1) &&
           is_expression(chain->otherwise ? chain->otherwise : chain->next, choices - 1);
}

static bool holds_index(const Type *type) {
    if (type->kind != TYPE_STRUCT)
        return type_is_integer(type) || type->kind == TYPE_BOOL ||
               (type->element && holds_index(type->element));
    for (uint32_t i = 0; i < type->count; i++)
        if (type_is_integer(type->fields[i].type))
            return true;
    return false;
}

// The library's functions are left alone unless they hide a map kernel's accesses.
static bool hides_something(const IrFunction *callee, const KernelUnit *unit) {
    const bool is_own = callee->span.source && !callee->span.source->is_library;
    if (unit->keeps_arrays && (callee->array.kind || callee->result->kind == TYPE_ARRAY))
        return !callee->array.kind;
    for (uint32_t i = 0; i < callee->parameters.count; i++) {
        const Type *type = callee->parameters.items[i]->type;
        if (type->kind == TYPE_ARRAY && unit->keeps_arrays)
            return true;
        if (type->kind == TYPE_VIEW && unit->is_scheduled &&
            (is_own || type->space == SPACE_DEVICE))
            return true;
        if (type->kind == TYPE_VIEW && is_own && type->count > 0)
            return true;
    }
    return is_own && holds_index(callee->result);
}

static void find_unchecked(IrExpr *expr, void *found) {
    *(bool *)found |= expr->is_unchecked;
}

static Callee *describe(Inliner *inliner, const IrFunction *function) {
    enum { MOST_CHOICES = 6 };
    Callee *callee = map_get_address(&inliner->callees, function);
    if (callee)
        return callee;
    callee = NEW(inliner->unit->scratch, Callee);
    callee->size = ir_size(function->body);
    callee->is_wanted = hides_something(function, inliner->unit) && function->body &&
                        !function->ptx && !(function->effects & EFFECT_IN_GROUP) &&
                        callee->size <= LARGEST_CALLEE &&
                        ir_depth(function->body) <= DEEPEST_CALLEE;
    ir_walk(function->body,
            &(IrWalk){.expr = find_unchecked, .context = &callee->trusts_signature});
    callee->is_expression = is_expression(function->body, MOST_CHOICES);
    map_put_address(inliner->unit->scratch, &inliner->callees, function, callee);
    return callee;
}

static bool can_inline(Inliner *inliner, const IrExpr *expr) {
    if (expr->kind != IR_CALL ||
        (expr->callee->is_fast != inliner->b.function->is_fast && !inliner->unit->keeps_arrays))
        return false;
    const Callee *callee = describe(inliner, expr->callee);
    // A body that is checked anyway needs its signature only for what that tells range analysis.
    if (node_is_unproved(expr) && (callee->trusts_signature || !inliner->unit->is_scheduled))
        return false;
    return callee->is_wanted && callee->size < inliner->budget && inliner->depth <= DEEPEST_CALL;
}

static IrVar *bind_parameter(Builder *b, Cloner *cloner, const IrVar *parameter, IrExpr *value) {
    IrVar *var = add_let(b, parameter->name, value);
    clone_replace(cloner, parameter, make_ref(b, var));
    return var;
}

static void bind_arguments(Builder *b, Cloner *cloner, const IrExpr *call) {
    for (uint32_t i = 0; i < call->operand_count; i++) {
        const IrVar *parameter = call->callee->parameters.items[i];
        IrVar *given = bind_parameter(b, cloner, parameter, call->operands[i]);
        for (uint32_t d = 0; parameter->mode != MODE_VALUE && d < parameter->type->count; d++) {
            const IrExpr *length = parameter->dims[d];
            if (length->kind == IR_VARIABLE && length->var->kind == VAR_SIZE &&
                !map_get_address(&cloner->replacements, length->var))
                bind_parameter(b, cloner, length->var, make_dimension(b, make_ref(b, given), d));
        }
    }
}

// A call of a function that does nothing makes the checks of the call, with its messages.
static void check_signature(Inliner *inliner, Cloner *cloner, const IrExpr *call) {
    Builder *b = &inliner->b;
    Callee *callee = describe(inliner, call->callee);
    if (!callee->signature) {
        IrFunction head = *call->callee;
        head.body = NULL;
        head.result = VOID_TYPE;
        head.effects = 0;
        callee->signature = clone_root(inliner->unit->scratch, &head);
    }
    IrExpr *check = ir_new_expr(b->session, IR_CALL, VOID_TYPE, call->span, call->operand_count);
    check->callee = callee->signature;
    for (uint32_t i = 0; i < call->operand_count; i++) {
        IrVar *parameter = call->callee->parameters.items[i];
        check->operands[i] =
            clone_expr(cloner, ir_variable(b->session, parameter, call->operands[i]->span));
    }
    add_stmt(b, IR_EVALUATE, check);
}

static IrExpr *as_expression(Builder *b, IrStmt *chain) {
    for (; chain->kind == IR_DECLARE; chain = chain->next)
        add_declaration(b, chain->var, chain->value);
    if (chain->kind == IR_RETURN)
        return chain->value;
    IrExpr *if_true = as_expression(b, chain->body);
    IrExpr *if_false = as_expression(b, chain->otherwise ? chain->otherwise : chain->next);
    return make_choice(b, chain->value, if_true, if_false);
}

static void assign_results(Builder *b, IrStmt *chain, IrVar *result) {
    EACH_STATEMENT (stmt, chain) {
        assign_results(b, stmt->body, result);
        assign_results(b, stmt->otherwise, result);
        if (stmt->kind != IR_RETURN || !stmt->value)
            continue;
        stmt->kind = IR_ASSIGN;
        stmt->target = make_ref(b, result);
        stmt->next = ir_new_stmt(b->session, IR_RETURN, stmt->span);
    }
}

IrExpr *add_inlined_body(Builder *b, IrStmt *body, const IrFunction *callee) {
    IrStmt **last = &body;
    while (*last && (*last)->next)
        last = &(*last)->next;
    if (*last && (*last)->kind == IR_RETURN &&
        ir_count_statements(body, IR_RETURN, IR_RETURN) == 1) {
        IrExpr *value = (*last)->value;
        *last = NULL;
        ir_append(&b->out, body);
        return value;
    }
    IrVar *result = callee->result == VOID_TYPE
                        ? NULL
                        : add_var(b, session_format(b->session, "%s_result", callee->name),
                                  callee->result, NULL);
    assign_results(b, body, result);
    ir_append(&b->out, without_returns(b, body));
    return result ? make_ref(b, result) : NULL;
}

static bool can_wait(const InlineSite *site, IrExpr *value) {
    return site->has_effects ? expr_is_invariant(value) : !expr_may_fault(value);
}

// Makes room for statements, by evaluating the first `count` pending values before them.
static bool spill(InlineSite *site, uint32_t count) {
    if (site->conditions || site->is_pinned)
        return false;
    for (; site->settled < count; site->settled++) {
        IrExpr **slot = site->pending.items[site->settled];
        if (can_wait(site, *slot))
            continue;
        site->is_pinned = ir_contains(*slot, IR_TARGET);
        if (site->is_pinned)
            return false;
        Builder *b = &site->inliner->b;
        replace_operand(b->session, slot, make_ref(b, add_let(b, "operand", *slot)));
    }
    return true;
}

// Whether all that would go in front of the statement may be evaluated at any time.
static bool needs_no_room(const InlineSite *site, const IrExpr *call) {
    for (uint32_t i = 0; i < call->operand_count; i++) {
        const IrExpr *argument = call->operands[i];
        if (site->has_effects ? !expr_is_invariant(argument) || argument->type->kind == TYPE_VIEW
                              : !expr_is_speculatable(argument))
            return false;
    }
    return describe(site->inliner, call->callee)->is_expression && !node_is_unproved(call);
}

static void inline_call(InlineSite *site, IrExpr **slot, uint32_t earlier) {
    Inliner *inliner = site->inliner;
    Builder *b = &inliner->b;
    IrExpr *call = *slot;
    const bool is_light = needs_no_room(site, call);
    if (!is_light && (ir_contains(call, IR_TARGET) || !spill(site, earlier)))
        return;
    const Callee *callee = describe(inliner, call->callee);
    inliner->budget -= callee->size + 1;
    b->function->is_fast &= call->callee->is_fast;
    Cloner cloner = {.session = b->session, .owner = b->function};
    bind_arguments(b, &cloner, call);
    if (node_is_unproved(call))
        check_signature(inliner, &cloner, call);
    IrStmt *body = clone_chain(&cloner, call->callee->body);
    IrExpr *result =
        callee->is_expression ? as_expression(b, body) : add_inlined_body(b, body, call->callee);
    // A place would be read only when its part has been chosen, which may be after a write.
    if (result && !is_light && site->has_effects)
        result =
            make_frozen(b, session_format(b->session, "%s_result", call->callee->name), result);
    if (result && type_is_integer(result->type))
        replace_operand(b->session, slot, result);
    else
        *slot = result;
}

static bool holds_call(Inliner *inliner, const IrExpr *expr) {
    bool found = can_inline(inliner, expr);
    for (uint32_t i = 0; !found && i < expr->operand_count; i++)
        found = holds_call(inliner, expr->operands[i]);
    return found;
}

static IrStmt *arm_of(Inliner *inliner, IrVar *result, IrExpr *value) {
    Builder *b = &inliner->b;
    const IrChain outer = begin_chain(b);
    add_assignment(b, make_ref(b, result), value);
    IrStmt *arm = end_chain(b, outer);
    inline_in_chain(inliner, &arm);
    return arm;
}

// A call that runs only under a condition needs an `if` to put its statements in.
static void branch_for_calls(InlineSite *site, IrExpr **slot, uint32_t earlier) {
    Inliner *inliner = site->inliner;
    Builder *b = &inliner->b;
    IrExpr *expr = *slot, **operands = expr->operands;
    if (site->conditions || site->is_pinned || expr->type == VOID_TYPE ||
        expr->type->kind == TYPE_VIEW ||
        !(holds_call(inliner, operands[1]) ||
          holds_call(inliner, operands[expr->operand_count - 1])) ||
        ir_contains(expr, IR_TARGET) || !spill(site, earlier))
        return;
    IrVar *result = add_var(b, "chosen", expr->type, NULL);
    IrExpr *if_true = expr->kind == IR_OR ? make_int(b, BOOL_TYPE, true) : operands[1];
    IrExpr *if_false =
        expr->kind == IR_AND ? make_int(b, BOOL_TYPE, false) : operands[expr->operand_count - 1];
    IrStmt *body = arm_of(inliner, result, if_true);
    add_if(b, operands[0], body, arm_of(inliner, result, if_false));
    replace_operand(b->session, slot, make_ref(b, result));
}

static void inline_in_expr(InlineSite *site, IrExpr **slot, bool is_place) {
    IrExpr *expr = *slot;
    const uint32_t earlier = site->pending.count;
    const bool branches = ir_branches(expr);
    for (uint32_t i = 0; i < expr->operand_count; i++) {
        site->conditions += branches && i > 0;
        inline_in_expr(site, &expr->operands[i],
                       i == 0 && (ir_takes_place(expr) || ir_is_part(expr)) &&
                           ir_is_place(expr->operands[0]));
        site->conditions -= branches && i > 0;
    }
    if (is_place) {
        site->is_pinned |= !site->conditions && node_is_unproved(expr);
        return;
    }
    if (branches)
        branch_for_calls(site, slot, earlier);
    else if (can_inline(site->inliner, expr))
        inline_call(site, slot, earlier);
    site->pending.count = earlier;
    site->settled = site->settled < earlier ? site->settled : earlier;
    if (*slot)
        PUSH(site->inliner->unit->scratch, site->pending, slot);
}

static void inline_in_slot(IrExpr **slot, void *context) {
    InlineSite *site = context;
    inline_in_expr(site, slot, slot == &site->stmt->target);
}

static void inline_in_chain(Inliner *inliner, IrStmt **chain) {
    Builder *b = &inliner->b;
    const IrChain outer = begin_chain(b);
    inliner->depth++;
    for (IrStmt *rest = *chain, *stmt; (stmt = ir_take_first(&rest));) {
        // A `while` evaluates its condition again and again, between writes.
        const bool repeats = stmt->kind == IR_WHILE;
        InlineSite site = {inliner, .conditions = repeats,
                           .has_effects = repeats || (effects_of_slots(stmt) & EFFECTS_ORDERED),
                           .stmt = stmt};
        b->span = stmt->span;
        if (!stmt->var || stmt->var->kind != VAR_SHARED)
            ir_visit_slots(stmt, inline_in_slot, &site);
        inline_in_chain(inliner, &stmt->body);
        inline_in_chain(inliner, &stmt->otherwise);
        if (stmt->kind != IR_EVALUATE || stmt->value)
            ir_append(&b->out, stmt);
    }
    inliner->depth--;
    *chain = end_chain(b, outer);
}

bool inline_calls(KernelUnit *unit) {
    Inliner inliner = {.unit = unit, .budget = MOST_INLINED};
    bool is_needed = false;
    for (uint32_t i = 0; i + 1 < unit->functions.count; i++)
        is_needed |= describe(&inliner, unit->functions.items[i])->is_wanted;
    if (!is_needed)
        return false;
    unit_analyse(unit);
    if (!unit->is_scheduled && !unit->kernel->may_fault)
        return false;
    inliner.callees = (Map){0};
    for (uint32_t i = 0; i < unit->functions.count; i++) {
        IrFunction *function = unit->functions.items[i];
        inliner.b = builder_for(unit, function);
        if (!function->ptx)
            inline_in_chain(&inliner, &function->body);
    }
    return inliner.budget < MOST_INLINED;
}
