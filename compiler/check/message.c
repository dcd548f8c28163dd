// `assert` and `print`, the two built-ins that take a string.
#include "check/checker.h"

#include <string.h>

static const char *string_argument(Checker *checker, const AstArg *arg, const char *problem) {
    if (arg->value->kind == AST_STRING)
        return arg->value->string.text;
    check_error(checker, arg->span, "%s", problem);
    return NULL;
}

Value check_assert(Checker *checker, const AstExpr *call) {
    const AstArg *args = call->args.items;
    if (call->args.count != 1 && call->args.count != 2)
        return check_fail(checker, call->span, "`assert` takes a condition, and perhaps a reason");
    const char *reason =
        call->args.count == 2
            ? string_argument(checker, &args[1], "an assertion's reason must be a string")
            : NULL;
    IrExpr *condition = check_condition(checker, check_expr(checker, args[0].value));
    if (!condition)
        return poison(call->span);
    if (is_constant(condition) && condition->bits)
        return statement_value(NULL, call->span);
    if (is_constant(condition) && args[0].value->kind != AST_BOOL)
        return check_fail(checker, call->span, "assertion failed: %s",
                          reason ? reason : text_of(checker, args[0].span));
    IrStmt *stmt = check_new_stmt(checker, IR_ASSERT, call->span, condition);
    stmt->text = reason;
    return statement_value(stmt, call->span);
}

typedef LIST(const char *) PieceList;

// Splits at each `{}`. A doubled brace stands for itself.
static bool split_format(Checker *checker, const char *format, Span span, PieceList *pieces) {
    Text piece = {.session = checker->session};
    for (const char *at = format; *at; at++) {
        const bool is_brace = *at == '{' || *at == '}';
        if (at[0] == '{' && at[1] == '}') {
            PUSH(checker->session, *pieces, text_string(&piece));
            piece = (Text){.session = checker->session};
        } else if (is_brace && at[1] != at[0]) {
            check_error(checker, span, "a brace in a format is part of `{}`, or is doubled");
            return false;
        } else {
            text_put_char(&piece, *at);
        }
        at += is_brace;
    }
    PUSH(checker->session, *pieces, text_string(&piece));
    return true;
}

Value check_print(Checker *checker, const AstExpr *call) {
    const AstArg *args = call->args.items;
    if (call->args.count == 0)
        return check_fail(checker, call->span, "`print` takes a format, and a value for each `{}`");
    const char *format = string_argument(
        checker, &args[0], "the format of `print` must be a string, as in `print(\"x = {}\", x)`");
    IrPrint *print = NEW(checker->session, IrPrint);
    print->value_count = call->args.count - 1;
    print->values = NEW_ARRAY(checker->session, IrExpr *, print->value_count);
    for (uint32_t i = 0; i < print->value_count; i++)
        print->values[i] = check_settle_data(checker, check_expr(checker, args[i + 1].value));
    PieceList pieces = {0};
    if (!format || !split_format(checker, format, args[0].span, &pieces))
        return poison(call->span);
    if (pieces.count != print->value_count + 1)
        return check_fail(checker, call->span, "the format has %u `{}`, but is given %u value%s%s",
                          pieces.count - 1, print->value_count, plural(print->value_count),
                          strchr(format, '%')
                              ? "; write `{}` for a value of any type, where C has `%d` or `%f`"
                              : "");
    print->pieces = pieces.items;
    IrStmt *stmt = check_new_stmt(checker, IR_PRINT, call->span, NULL);
    stmt->print = print;
    return statement_value(stmt, call->span);
}
