// Visiting every node of a tree, and every function that a function calls.
#include "base/map.h"
#include "ir/ir.h"

static void visit_each(IrExpr **slots, uint32_t count, IrSlotVisitor *visit, void *context) {
    for (uint32_t i = 0; i < count; i++)
        visit(&slots[i], context);
}

void ir_visit_slots(IrStmt *stmt, IrSlotVisitor *visit, void *context) {
    if (stmt->kind == IR_DECLARE && stmt->var->dims && stmt->var->type->kind == TYPE_VIEW)
        visit_each(stmt->var->dims, stmt->var->type->count, visit, context);
    IrExpr **const slots[] = {&stmt->target, &stmt->value, &stmt->end, &stmt->step};
    for (size_t i = 0; i < COUNT_OF(slots); i++)
        if (*slots[i])
            visit(slots[i], context);
    if (stmt->kind == IR_PRINT)
        visit_each(stmt->print->values, stmt->print->value_count, visit, context);
    if (stmt->kind == IR_LAUNCH) {
        visit_each(stmt->launch->specializers, stmt->launch->specializer_count, visit, context);
        visit_each(stmt->launch->arguments, stmt->launch->argument_count, visit, context);
    }
}

void ir_walk_expr(IrExpr *expr, const IrWalk *walk) {
    if (!walk->expr)
        return;
    walk->expr(expr, walk->context);
    for (uint32_t i = 0; i < expr->operand_count; i++)
        ir_walk_expr(expr->operands[i], walk);
}

bool ir_contains(IrExpr *expr, IrExprKind kind) {
    bool found = expr->kind == kind;
    for (uint32_t i = 0; !found && i < expr->operand_count; i++)
        found = ir_contains(expr->operands[i], kind);
    return found;
}

uint32_t ir_count_statements(const IrStmt *chain, IrStmtKind first, IrStmtKind last) {
    uint32_t count = 0;
    for (; chain; chain = chain->next)
        count += (chain->kind >= first && chain->kind <= last) +
                 ir_count_statements(chain->body, first, last) +
                 ir_count_statements(chain->otherwise, first, last);
    return count;
}

static void walk_slot(IrExpr **slot, void *walk) {
    ir_walk_expr(*slot, walk);
}

void ir_walk(IrStmt *chain, const IrWalk *walk) {
    EACH_STATEMENT (stmt, chain) {
        if (walk->stmt)
            walk->stmt(stmt, walk->context);
        if (walk->expr)
            ir_visit_slots(stmt, walk_slot, (void *)walk);
        ir_walk(stmt->body, walk);
        ir_walk(stmt->otherwise, walk);
    }
}

uint32_t ir_leaves_loop(const IrStmt *body, IrStmtKind jump) {
    uint32_t count = 0;
    for (; body; body = body->next)
        if (!ir_is_loop(body))
            count += (body->kind == jump) + ir_leaves_loop(body->body, jump) +
                     ir_leaves_loop(body->otherwise, jump);
    return count;
}

static void count_expr(IrExpr *expr, void *count) {
    (void)expr;
    ++*(uint32_t *)count;
}

uint32_t ir_size(IrStmt *chain) {
    uint32_t count = ir_count_statements(chain, IR_BLOCK, IR_LAUNCH);
    ir_walk(chain, &(IrWalk){.expr = count_expr, .context = &count});
    return count;
}

uint32_t ir_depth(const IrStmt *chain) {
    uint32_t deepest = 0;
    for (; chain; chain = chain->next) {
        const uint32_t body = ir_depth(chain->body), otherwise = ir_depth(chain->otherwise);
        const uint32_t depth = 1 + (body > otherwise ? body : otherwise);
        deepest = depth > deepest ? depth : deepest;
    }
    return deepest;
}

static void walk_axes(const IrAxisList *axes, const IrWalk *walk) {
    for (uint32_t i = 0; i < axes->count; i++) {
        ir_walk_expr(axes->items[i].start, walk);
        ir_walk_expr(axes->items[i].end, walk);
    }
}

void ir_walk_function(const IrFunction *function, const IrWalk *walk) {
    for (uint32_t i = 0; i < function->parameters.count; i++) {
        const IrVar *parameter = function->parameters.items[i];
        if (parameter->type->kind == TYPE_VIEW)
            visit_each(parameter->dims, parameter->type->count, walk_slot, (void *)walk);
    }
    visit_each(function->requirements.items, function->requirements.count, walk_slot, (void *)walk);
    walk_axes(&function->axes, walk);
    walk_axes(&function->threads, walk);
    ir_walk(function->body, walk);
}

static void forget_exposure(IrStmt *stmt, void *context) {
    (void)context;
    if (stmt->var)
        stmt->var->is_exposed = false;
}

static void mark_exposed(IrExpr *expr, void *context) {
    (void)context;
    IrVar *root = ir_takes_place(expr) ? ir_root(expr->operands[0]) : NULL;
    if (root && root->kind == VAR_MUTABLE)
        root->is_exposed = true;
}

void ir_mark_exposed(const IrFunction *function) {
    ir_walk(function->body, &(IrWalk){forget_exposure, mark_exposed, NULL});
}

typedef struct {
    Session *session;
    IrFunctionList callees;
} CallFinder;

static void note_callee(IrExpr *expr, void *context) {
    CallFinder *finder = context;
    if (expr->kind == IR_CALL)
        PUSH(finder->session, finder->callees, expr->callee);
}

// The walk ends before a callee is entered, so the depths of trees and of calls do not multiply.
static void reach(Session *session, IrFunction *function, Map *seen, IrFunctionList *order) {
    if (map_get_address(seen, function))
        return;
    map_put_address(session, seen, function, function);
    CallFinder finder = {.session = session};
    ir_walk_function(function, &(IrWalk){.expr = note_callee, .context = &finder});
    for (uint32_t i = 0; i < finder.callees.count; i++)
        reach(session, finder.callees.items[i], seen, order);
    PUSH(session, *order, function);
}

IrFunctionList ir_reachable(Session *session, IrFunction *root) {
    Map seen = {0};
    IrFunctionList order = {0};
    reach(session, root, &seen, &order);
    return order;
}
