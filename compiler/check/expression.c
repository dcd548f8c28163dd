// The walk over an expression.
#include "check/checker.h"

static Value check_list(Checker *checker, const AstExpr *expr) {
    const uint32_t count = expr->elements.count;
    if (count == 0)
        return check_fail(checker, expr->span, "an array needs at least one element");
    Value *items = NEW_ARRAY(checker->session, Value, count);
    bool are_known = true;
    for (uint32_t i = 0; i < count; i++) {
        items[i] = check_expr(checker, expr->elements.items[i]);
        are_known &= items[i].kind != VALUE_POISON;
    }
    if (!are_known)
        return poison(expr->span);
    return (Value){.kind = VALUE_LIST, .span = expr->span, .items = items, .item_count = count};
}

static Value check_unary(Checker *checker, const AstExpr *expr) {
    const Operator op = check_operator_of(expr->op == AST_OP_NEGATE ? OP_NEGATE
                                          : expr->op == AST_OP_NOT  ? OP_NOT
                                                                    : OP_COMPLEMENT);
    const bool was_dimension = checker->context->in_dimension;
    checker->context->in_dimension &= expr->op != AST_OP_COMPLEMENT;
    Value operand = check_expr(checker, expr->operand);
    checker->context->in_dimension = was_dimension;
    return check_operator(checker, &op, &operand, expr->span);
}

static Value check_sides(Checker *checker, const AstExpr *expr) {
    const Value left = check_expr(checker, expr->left);
    const Value right = check_expr(checker, expr->right);
    return check_binary(checker, expr->op, left, right, expr->span);
}

static Value check_arms(Checker *checker, const AstExpr *expr) {
    Value operands[3];
    operands[0] = check_expr(checker, expr->condition);
    operands[1] = check_expr(checker, expr->if_true);
    operands[2] = check_expr(checker, expr->if_false);
    return check_choose(checker, operands, expr->span);
}

static Value check_selection(Checker *checker, const AstExpr *expr) {
    const bool was_dimension = checker->context->in_dimension;
    checker->context->in_dimension = false;
    const Value base = check_expr(checker, expr->base);
    const Value value = expr->kind == AST_INDEX ? check_brackets(checker, base, expr)
                                                : check_member(checker, base, expr);
    checker->context->in_dimension = was_dimension;
    return value;
}

static Value check_node(Checker *checker, const AstExpr *expr) {
    switch (expr->kind) {
    case AST_NAME: return check_name(checker, expr->name, expr->span);
    case AST_INTEGER:
        return untyped_integer(exact_from_halves(expr->integer.high, expr->integer.low),
                               expr->span);
    case AST_FLOAT: return untyped_float(expr->real, expr->span);
    case AST_BOOL: return truth_value(checker, expr->truth, expr->span);
    case AST_STRING:
        return check_fail(
            checker, expr->span,
            "a string is not a value; it is only the format of `print` or the reason of `assert`");
    case AST_ARRAY: return check_list(checker, expr);
    case AST_UNARY: return check_unary(checker, expr);
    case AST_BINARY: return check_sides(checker, expr);
    case AST_CHOOSE: return check_arms(checker, expr);
    case AST_CALL: return check_call(checker, expr);
    default: return check_selection(checker, expr);
    }
}

Value check_expr(Checker *checker, const AstExpr *expr) {
    Value value = check_node(checker, expr);
    value.span = expr->span;
    checker->context->is_incomplete |= value.kind == VALUE_POISON;
    if (checker->observer.see && (expr->kind == AST_NAME || expr->kind >= AST_CALL))
        checker->observer.see(checker, checker->observer.context, expr->span, &value);
    return value;
}

Value *check_arguments(Checker *checker, const AstArgList *args) {
    Value *values = NEW_ARRAY(checker->session, Value, args->count);
    for (uint32_t i = 0; i < args->count; i++)
        values[i] = check_expr(checker, args->items[i].value);
    return values;
}

bool check_positional(Checker *checker, const AstArgList *args, const char *owner) {
    for (uint32_t i = 0; i < args->count; i++) {
        if (args->items[i].name.text) {
            check_error(checker, args->items[i].name.span, "`%s` takes no named arguments", owner);
            return false;
        }
    }
    return true;
}

bool check_names_come_last(Checker *checker, const AstArgList *args) {
    for (uint32_t i = 1; i < args->count; i++) {
        if (args->items[i - 1].name.text && !args->items[i].name.text) {
            check_error(checker, args->items[i].span,
                        "this follows a named argument, so it needs a name too");
            return false;
        }
    }
    return true;
}

IrExpr *check_dimension(Checker *checker, const AstExpr *expr) {
    const bool was_dimension = checker->context->in_dimension;
    checker->context->in_dimension = true;
    const Value value = check_expr(checker, expr);
    checker->context->in_dimension = was_dimension;
    return check_integer_i64(checker, value, "a dimension");
}
