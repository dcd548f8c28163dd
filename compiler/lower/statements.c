// Lowers statements, other than loops.
#include "analysis/effects.h"
#include "lower/lowerer.h"

static void count_ordered_node(IrExpr *expr, void *count) {
    *(uint32_t *)count += (effects_of_node(expr) & EFFECTS_ORDERED) != 0;
}

static void count_ordered(IrExpr **slot, void *count) {
    ir_walk_expr(*slot, &(IrWalk){.expr = count_ordered_node, .context = count});
}

static bool can_hold_effect(const IrStmt *stmt) {
    return stmt->kind == IR_DECLARE || stmt->kind == IR_EVALUATE || stmt->kind == IR_RETURN ||
           (stmt->kind == IR_ASSIGN && stmt->target->kind == IR_VARIABLE);
}

// Call before lowering the expressions of a statement.
static void begin_statement(Lowerer *l, IrStmt *stmt) {
    uint32_t ordered = 0;
    ir_visit_slots(stmt, count_ordered, &ordered);
    const bool root_may_stay =
        stmt->value && can_hold_effect(stmt) && (effects_of_node(stmt->value) & EFFECTS_ORDERED);
    l->root = root_may_stay ? stmt->value : NULL;
    l->is_strict = ordered > (uint32_t)root_may_stay;
    l->b.span = stmt->span;
}

static void lower_declaration(Lowerer *l, const IrStmt *stmt) {
    const IrVar *var = stmt->var;
    if (var->kind == VAR_SHARED) {
        bind_shared(l, var);
    } else if (var->type->kind == TYPE_VIEW) {
        bind_view(l, var, lower_view(l, stmt->value));
    } else {
        IrExpr *value = stmt->value ? lower_as(l, narrowed_type(var), stmt->value) : NULL;
        add_declaration(&l->b, lower_variable(l, var, narrowed_type(var)), value);
        if (value)
            note_products(l, var, stmt->value);
    }
}

// A compound assignment names its target twice, and should compute its indexes once.
static void share_indexes(Lowerer *l, IrExpr *place) {
    for (; ir_is_part(place) || place->kind == IR_DEREFERENCE; place = place->operands[0])
        if (place->operand_count == 2 && (ir_contains(place->operands[1], IR_CALL) ||
                                          ir_contains(place->operands[1], IR_DEREFERENCE)))
            place->operands[1] = lower_repeatable(l, "index", place->operands[1]);
}

// Where the right side is only a value, it is computed under the target's guard, like the store.
static void lower_assignment(Lowerer *l, const IrStmt *stmt) {
    Builder *b = &l->b;
    Place target = lower_place(l, stmt->target);
    const bool runs_anyway = target.guard && !is_droppable(l, stmt->value);
    if (runs_anyway)
        target.guard = make_frozen(b, "valid", target.guard);
    IrChain outer = runs_anyway ? (IrChain){0} : begin_chain(b);
    if (ir_contains(stmt->value, IR_TARGET)) {
        share_indexes(l, target.expr);
        const Place old = {make_copy(b, target.expr),
                           runs_anyway ? make_copy(b, target.guard) : NULL};
        l->old_value = lower_read(l, stmt->target, old);
    }
    const bool is_local = ir_whole(stmt->target)->kind == IR_VARIABLE ||
                          ir_whole(stmt->target)->operands[0]->type->space == SPACE_PRIVATE;
    IrExpr *value = (is_local ? lower_joined : lower_as)(l, target.expr->type, stmt->value);
    if (runs_anyway) {
        value = lower_repeatable(l, "value", value);
        outer = begin_chain(b);
    }
    lower_write(l, stmt->target, target.expr, value);
    add_if(b, target.guard, end_chain(b, outer), NULL);
}

static IrStmt *lower_block(Lowerer *l, IrStmt *chain) {
    const Span span = l->b.span;
    const IrChain outer = begin_chain(&l->b);
    lower_chain(l, chain);
    l->b.span = span;
    return end_chain(&l->b, outer);
}

// The part of an `else if` chain from `stmt` on, as separate statements under a flag. Conditions
// that need statements of their own would otherwise nest as deep as the chain is long.
static void lower_flat_chain(Lowerer *l, IrStmt *stmt) {
    Builder *b = &l->b;
    IrVar *pending = add_var(b, "pending", BOOL_TYPE, make_int(b, BOOL_TYPE, true));
    for (;; stmt = stmt->otherwise) {
        const IrChain outer = begin_chain(b);
        begin_statement(l, stmt);
        IrExpr *condition = lower_value(l, stmt->value);
        const IrChain test = begin_chain(b);
        add_assignment(b, make_ref(b, pending), make_int(b, BOOL_TYPE, false));
        lower_chain(l, stmt->body);
        IrStmt *body = end_chain(b, test);
        add_if(b, condition, body, ir_else_if(stmt) ? NULL : lower_block(l, stmt->otherwise));
        add_if(b, make_ref(b, pending), end_chain(b, outer), NULL);
        if (!ir_else_if(stmt))
            return;
    }
}

static void lower_if(Lowerer *l, IrStmt *stmt, uint32_t links_before) {
    enum { LONGEST_CHAIN = 48 };
    Builder *b = &l->b;
    begin_statement(l, stmt);
    IrExpr *condition = lower_value(l, stmt->value);
    const IrChain outer = begin_chain(b);
    if (!is_constant(condition, false))
        lower_chain(l, stmt->body);
    IrStmt *body = end_chain(b, (IrChain){0});
    if (!is_constant(condition, true)) {
        if (!ir_else_if(stmt))
            lower_chain(l, stmt->otherwise);
        else if (links_before < LONGEST_CHAIN)
            lower_if(l, stmt->otherwise, links_before + 1);
        else
            lower_flat_chain(l, stmt->otherwise);
    }
    b->span = stmt->span;
    add_if(b, condition, body, end_chain(b, outer));
}

static void lower_assertion(Lowerer *l, const IrStmt *stmt) {
    if (!stmt_is_checked(l, stmt)) {
        lower_discarded(l, stmt->value);
        return;
    }
    const FaultSite site = {.kind = FAULT_ASSERTION, .span = stmt->span, .reason = stmt->text};
    IrExpr *check = fault_check(l, site, lower_value(l, stmt->value), NULL);
    if (check->kind != IR_CONSTANT)
        add_stmt(&l->b, IR_EVALUATE, check);
}

static void lower_return(Lowerer *l, const IrStmt *stmt) {
    IrExpr *value = stmt->value ? lower_joined(l, stmt->value->type, stmt->value) : NULL;
    if (l == l->unit->kernel)
        add_fault_report(l);
    add_stmt(&l->b, IR_RETURN, value);
}

// One that ends its chain, as a `const if` often does, hides nothing and needs no braces.
static void lower_nested_block(Lowerer *l, const IrStmt *stmt) {
    IrStmt *body = lower_block(l, stmt->body);
    if (stmt->next)
        add_stmt(&l->b, IR_BLOCK, NULL)->body = body;
    else
        ir_append(&l->b.out, body);
}

static void lower_statement(Lowerer *l, IrStmt *stmt) {
    if (stmt->kind == IR_IF) {
        lower_if(l, stmt, 0);
        return;
    }
    begin_statement(l, stmt);
    switch (stmt->kind) {
    case IR_BLOCK: lower_nested_block(l, stmt); break;
    case IR_DECLARE: lower_declaration(l, stmt); break;
    case IR_ASSIGN: lower_assignment(l, stmt); break;
    case IR_EVALUATE:
        (is_crowded_sum(l, stmt->value) ? lower_crowded_sum : lower_discarded)(l, stmt->value);
        break;
    case IR_WHILE: lower_while(l, stmt); break;
    case IR_FOR: lower_for(l, stmt); break;
    case IR_RETURN: lower_return(l, stmt); break;
    case IR_ASSERT: lower_assertion(l, stmt); break;
    case IR_PRINT: lower_print(l, stmt); break;
    case IR_BREAK:
    case IR_CONTINUE: add_stmt(&l->b, stmt->kind, NULL); break;
    case IR_IF:
    case IR_LAUNCH: report_bug(l->b.session, stmt->span, "a statement that cannot be lowered");
    }
}

static bool ends_in_jump(const IrChain *chain) {
    return chain->last && ir_is_jump(chain->last);
}

// What follows a jump is left out, as vendors' compilers warn of it.
void lower_chain(Lowerer *l, IrStmt *chain) {
    for (IrStmt *stmt = chain; stmt && !ends_in_jump(&l->b.out); stmt = stmt->next)
        lower_statement(l, stmt);
}
