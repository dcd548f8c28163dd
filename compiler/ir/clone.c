// Deep copies of checked device code.
#include "ir/clone.h"

void clone_replace(Cloner *cloner, const IrVar *var, IrExpr *replacement) {
    map_put_address(cloner->session, &cloner->replacements, var, replacement);
}

static IrExpr **clone_exprs(Cloner *cloner, IrExpr *const *exprs, uint32_t count) {
    IrExpr **copies = NEW_ARRAY(cloner->session, IrExpr *, count);
    for (uint32_t i = 0; i < count; i++)
        copies[i] = clone_expr(cloner, exprs[i]);
    return copies;
}

static void clone_dimensions(Cloner *cloner, IrVar *copy) {
    if (copy->dims && copy->type->kind == TYPE_VIEW)
        copy->dims = clone_exprs(cloner, copy->dims, copy->type->count);
}

IrVar *clone_variable(Cloner *cloner, const IrVar *var) {
    IrVar *copy = session_copy(cloner->session, var, sizeof *var);
    copy->id = cloner->owner->variable_count++;
    copy->is_small = false;
    clone_replace(cloner, var, ir_variable(cloner->session, copy, var->span));
    return copy;
}

IrExpr *clone_expr(Cloner *cloner, const IrExpr *expr) {
    if (!expr)
        return NULL;
    const IrExpr *replacement =
        expr->kind == IR_VARIABLE ? map_get_address(&cloner->replacements, expr->var) : NULL;
    IrExpr *copy =
        replacement ? ir_copy(cloner->session, replacement) : ir_copy_node(cloner->session, expr);
    copy->span = expr->span;
    copy->facts = cloner->keeps_facts ? copy->facts : 0;
    copy->shortcut = SHORTCUT_NONE;
    for (uint32_t i = 0; i < expr->operand_count; i++)
        copy->operands[i] = clone_expr(cloner, expr->operands[i]);
    if (expr->kind == IR_CALL && cloner->callees)
        copy->callee = map_get_address(cloner->callees, expr->callee);
    return copy;
}

IrStmt *clone_chain(Cloner *cloner, const IrStmt *chain) {
    IrChain copy = {0};
    for (; chain; chain = chain->next)
        ir_append(&copy, clone_stmt(cloner, chain));
    return copy.first;
}

IrStmt *clone_stmt(Cloner *cloner, const IrStmt *stmt) {
    IrStmt *copy = session_copy(cloner->session, stmt, sizeof *stmt);
    copy->next = NULL;
    copy->facts = cloner->keeps_facts ? copy->facts : 0;
    copy->target = clone_expr(cloner, stmt->target);
    copy->value = clone_expr(cloner, stmt->value);
    copy->end = clone_expr(cloner, stmt->end);
    copy->step = clone_expr(cloner, stmt->step);
    if (stmt->kind == IR_PRINT) {
        copy->print = session_copy(cloner->session, stmt->print, sizeof *stmt->print);
        copy->print->values = clone_exprs(cloner, stmt->print->values, stmt->print->value_count);
    }
    if (stmt->var) {
        copy->var = clone_variable(cloner, stmt->var);
        clone_dimensions(cloner, copy->var);
        if (stmt->var->kind == VAR_SHARED)
            PUSH(cloner->session, cloner->owner->shared, copy->var);
    }
    copy->body = clone_chain(cloner, stmt->body);
    copy->otherwise = clone_chain(cloner, stmt->otherwise);
    return copy;
}

static IrVarList clone_variables(Cloner *cloner, IrVarList vars) {
    IrVarList copies = {0};
    for (uint32_t i = 0; i < vars.count; i++)
        PUSH(cloner->session, copies, clone_variable(cloner, vars.items[i]));
    return copies;
}

static IrAxisList clone_axes(Cloner *cloner, IrAxisList axes) {
    IrAxisList copies = {0};
    for (uint32_t i = 0; i < axes.count; i++) {
        IrAxis axis = {.start = clone_expr(cloner, axes.items[i].start)};
        axis.end = clone_expr(cloner, axes.items[i].end);
        axis.index = clone_variable(cloner, axes.items[i].index);
        PUSH(cloner->session, copies, axis);
    }
    return copies;
}

IrFunction *clone_function(Session *session, const IrFunction *function, const Map *callees) {
    IrFunction *copy = session_copy(session, function, sizeof *function);
    Cloner cloner = {.session = session, .owner = copy, .callees = callees};
    copy->variable_count = 0;
    copy->may_fault = true;
    copy->shared = (IrVarList){0};
    copy->parameters = clone_variables(&cloner, function->parameters);
    copy->sizes = clone_variables(&cloner, function->sizes);
    for (uint32_t i = 0; i < copy->parameters.count; i++)
        clone_dimensions(&cloner, copy->parameters.items[i]);
    const uint32_t count = function->requirements.count;
    copy->requirements =
        (IrExprList){clone_exprs(&cloner, function->requirements.items, count), count, count};
    copy->axes = clone_axes(&cloner, function->axes);
    copy->threads = clone_axes(&cloner, function->threads);
    copy->body = clone_chain(&cloner, function->body);
    return copy;
}

IrFunctionList clone_reachable(Session *session, const IrFunction *root) {
    IrFunctionList functions = ir_reachable(session, (IrFunction *)root);
    Map copies = {0};
    for (uint32_t i = 0; i < functions.count; i++) {
        IrFunction *copy = clone_function(session, functions.items[i], &copies);
        map_put_address(session, &copies, functions.items[i], copy);
        functions.items[i] = copy;
    }
    return functions;
}

IrFunction *clone_root(Session *session, const IrFunction *root) {
    const IrFunctionList functions = clone_reachable(session, root);
    return functions.items[functions.count - 1];
}
