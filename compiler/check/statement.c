// Blocks, assignments, branches and returns.

#include "check/checker.h"

IrStmt *check_new_stmt(Checker *checker, IrStmtKind kind, Span span, IrExpr *value) {
    IrStmt *stmt = ir_new_stmt(checker->session, kind, span);
    stmt->value = value;
    stmt->is_unchecked = checker->context->is_unchecked;
    return stmt;
}

void check_append_scope(Checker *checker, IrChain *out, IrStmt *chain, Span span) {
    EACH_STATEMENT (stmt, chain) {
        if (stmt->kind == IR_DECLARE) {
            ir_append(out, check_new_stmt(checker, IR_BLOCK, span, NULL));
            out->last->body = chain;
            return;
        }
    }
    ir_append(out, chain);
}

static const char declaration_advice[] =
    "; a new variable is declared with `let`, or with `var` if it changes";

static IrExpr *assignment_target(Checker *checker, const AstExpr *expr) {
    if (expr->kind == AST_NAME && !check_is_declared(checker, expr->name)) {
        check_unknown_name(checker, expr->name, expr->span, declaration_advice);
        // So that its uses are not reported too.
        check_bind_variable(checker, (AstName){expr->name, expr->span}, NULL, VAR_MUTABLE, NULL);
        return NULL;
    }
    const Value target = check_expr(checker, expr);
    if (is_view(target))
        check_error(checker, target.span,
                    "cannot assign to the view `%s`; give an index for each dimension to assign "
                    "an element, or use `store`, `fill` or `copy`",
                    text_of(checker, target.span));
    else if (target.kind == VALUE_TYPED)
        return check_writable(checker, target.expr, target.span, "assign to") ? target.expr : NULL;
    else if (target.kind != VALUE_POISON)
        check_error(checker, target.span, "cannot assign to `%s`: it is not a variable%s",
                    text_of(checker, target.span),
                    target.kind == VALUE_CALLABLE ? declaration_advice : "");
    return NULL;
}

static void check_assignment(Checker *checker, const AstStmt *stmt, IrChain *out) {
    IrExpr *target = assignment_target(checker, stmt->assign.target);
    Value value = check_expr(checker, stmt->assign.value);
    const Span span = stmt->assign.target->span;
    const bool is_shift =
        stmt->assign.op == AST_OP_SHIFT_LEFT || stmt->assign.op == AST_OP_SHIFT_RIGHT;
    if (!target || (!is_shift && check_blame_guess(checker, typed(target, span), value)))
        return;
    if (stmt->assign.op != AST_OP_NONE) {
        const Span whole = {span.source, span.start, value.span.end};
        const Value old =
            typed(ir_new_expr(checker->session, IR_TARGET, target->type, span, 0), span);
        const Span right = value.span;
        // Sums that started from an element of a view could not accumulate into it.
        if (value.kind == VALUE_TYPED && value.product &&
            array_kind_of(value.product) == ARRAY_PRODUCT && ir_whole(target)->kind == IR_ELEMENT)
            value.product = NULL;
        value = check_binary(checker, stmt->assign.op, old, value, whole);
        value.span = right;
    }
    IrStmt *assignment =
        check_new_stmt(checker, IR_ASSIGN, stmt->span, check_filled(checker, value, target->type));
    assignment->target = target;
    ir_append(
        out, assignment->value && !checker->context->on_host
                 ? array_update_by_elements(checker->session, current_function(checker), assignment)
                 : assignment);
}

static bool has_result(Checker *checker) {
    const Type *result = current_function(checker)->result;
    return result && result->kind != TYPE_VOID;
}

static void check_call_stmt(Checker *checker, const AstExpr *expr, IrChain *out) {
    const Value value = check_expr(checker, expr);
    if (value.kind == VALUE_POISON)
        return;
    if (expr->kind != AST_CALL) {
        const bool meant_assignment = expr->kind == AST_BINARY && expr->op == AST_OP_EQUAL;
        check_error(checker, expr->span,
                    "this does nothing: an expression statement must be a call%s",
                    meant_assignment               ? "; `=` assigns"
                    : value.kind == VALUE_CALLABLE ? "; add `()`"
                    : has_result(checker)          ? "; to give a result, write `return` before it"
                                                   : "");
    } else if (value.kind == VALUE_STATEMENT) {
        ir_append(out, value.stmt);
    } else {
        IrExpr *result = check_settle_data(checker, value);
        if (result)
            check_warn_dropped(checker, expr, result);
        if (result && !is_constant(result))
            ir_append(out, check_evaluate_stmt(checker, result));
    }
}

static void check_return(Checker *checker, const AstStmt *stmt, IrChain *out) {
    const IrFunction *function = current_function(checker);
    const Type *result = function->result;
    const bool gives_nothing = result && result->kind == TYPE_VOID;
    IrExpr *value = NULL;
    if (stmt->value && gives_nothing)
        check_error(checker, stmt->value->span, "`%s` returns no value; %s", function->name,
                    function->kind >= FUNCTION_MAP_KERNEL
                        ? "a kernel writes its results to `out` parameters"
                        : "only a function with `-> type` does");
    else if (stmt->value)
        value = check_coerce(checker, check_expr(checker, stmt->value), result);
    else if (!gives_nothing)
        check_error(checker, stmt->span, "`%s` must return a value", function->name);
    ir_append(out, check_new_stmt(checker, IR_RETURN, stmt->span, value));
}

static void skip_arms(Checker *checker, const AstStmt *stmt, uint32_t first) {
    for (uint32_t i = first; i < stmt->branch.arms.count; i++) {
        check_skip_expr(checker, stmt->branch.arms.items[i].condition);
        check_skip_block(checker, stmt->branch.arms.items[i].body);
    }
    check_skip_block(checker, stmt->branch.otherwise);
}

// Builds the chain of `else if` in `slot`, leaving out what `const if` discards.
static bool check_arms(Checker *checker, const AstStmt *stmt, IrStmt **slot) {
    bool reaches_end = false;
    for (uint32_t i = 0; i < stmt->branch.arms.count; i++) {
        const AstArm *arm = &stmt->branch.arms.items[i];
        if (!arm->is_const) {
            IrExpr *condition = check_condition(checker, check_expr(checker, arm->condition));
            *slot = check_new_stmt(checker, IR_IF, arm->span, condition);
            reaches_end |= check_block(checker, arm->body, &(*slot)->body);
            slot = &(*slot)->otherwise;
            continue;
        }
        const Value truth = check_constant(checker, arm->condition, type_scalar(TYPE_BOOL),
                                           "the condition of `const if`");
        if (truth.kind == VALUE_POISON) {
            skip_arms(checker, stmt, i);
            return reaches_end;
        }
        if (truth.expr->bits) {
            skip_arms(checker, stmt, i + 1);
            return check_block(checker, arm->body, slot) || reaches_end;
        }
        check_skip_block(checker, arm->body);
    }
    return !stmt->branch.otherwise || check_block(checker, stmt->branch.otherwise, slot) ||
           reaches_end;
}

static bool check_scoped(Checker *checker, const AstStmt *stmt, IrChain *out) {
    IrStmt *chain = NULL;
    const bool reaches_end = stmt->kind == AST_IF ? check_arms(checker, stmt, &chain)
                                                  : check_block(checker, stmt->block, &chain);
    check_append_scope(checker, out, chain, stmt->span);
    return reaches_end;
}

static bool check_stmt(Checker *checker, const AstStmt *stmt, IrChain *out) {
    checker->context->statement = stmt->span;
    switch (stmt->kind) {
    case AST_ASSIGN: check_assignment(checker, stmt, out); return true;
    case AST_EVALUATE: check_call_stmt(checker, stmt->value, out); return true;
    case AST_BLOCK:
    case AST_IF: return check_scoped(checker, stmt, out);
    case AST_FOR: return check_for(checker, stmt, out);
    case AST_WHILE: return check_while(checker, stmt, out);
    case AST_BREAK:
    case AST_CONTINUE: check_jump(checker, stmt, out); return false;
    case AST_RETURN: check_return(checker, stmt, out); return false;
    default: check_local(checker, stmt, out); return true;
    }
}

bool check_block(Checker *checker, const AstBlock *block, IrStmt **chain) {
    const uint32_t outer = check_open_scope(checker);
    IrChain out = {0};
    bool reaches_end = true;
    for (uint32_t i = 0; i < block->stmts.count; i++)
        reaches_end &= check_stmt(checker, block->stmts.items[i], &out);
    check_close_scope(checker, outer);
    *chain = out.first;
    return reaches_end;
}
