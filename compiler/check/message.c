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

typedef struct {
    LIST(const char *) pieces;
    LIST(PrintFormat) formats;
} Template;

// Reads the `{}` or `{:...}` at `at`, and gives its closing brace. NULL after an error.
static const char *read_field(Checker *checker, const char *at, Span span, Template *template) {
    const char *end = strchr(at, '}');
    PrintFormat format = {0};
    if (*at != '{' || !end || (end != at + 1 && at[1] != ':')) {
        check_error(checker, span,
                    "a brace in a format is part of `{}` or `{:...}`, or is doubled");
        return NULL;
    }
    const char *flaw =
        end - at > 2
            ? format_parse(session_string(checker->session, at + 2, (size_t)(end - at - 2)),
                           &format)
            : NULL;
    if (flaw)
        check_error(checker, span, "in `{:%s}`, %s", format.text, flaw);
    PUSH(checker->session, template->formats, format);
    return flaw ? NULL : end;
}

// A doubled brace stands for itself.
static bool split_format(Checker *checker, const char *format, Span span, Template *template) {
    Text piece = {.session = checker->session};
    for (const char *at = format; *at; at++) {
        const bool is_brace = *at == '{' || *at == '}';
        if (!is_brace || at[1] == at[0]) {
            text_put_char(&piece, *at);
            at += is_brace;
            continue;
        }
        at = read_field(checker, at, span, template);
        if (!at)
            return false;
        PUSH(checker->session, template->pieces, text_string(&piece));
        piece = (Text){.session = checker->session};
    }
    PUSH(checker->session, template->pieces, text_string(&piece));
    return true;
}

static void check_formats(Checker *checker, const IrPrint *print) {
    for (uint32_t i = 0; i < print->value_count; i++) {
        const PrintFormat *format = &print->formats[i];
        const IrExpr *value = print->values[i];
        if (value && !format_suits(format, value->type))
            check_error(checker, value->span, "`{:%s}` is for %s, not `%s`", format->text,
                        strchr("efg", format->style) ? "floats" : "integers",
                        name_of(checker, value->type));
    }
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
    Template template = {0};
    if (!format || !split_format(checker, format, args[0].span, &template))
        return poison(call->span);
    if (template.formats.count != print->value_count)
        return check_fail(checker, call->span, "the format has %u `{}`, but is given %u value%s%s",
                          template.formats.count, print->value_count, plural(print->value_count),
                          strchr(format, '%')
                              ? "; write `{}` for a value of any type, where C has `%d` or `%f`"
                              : "");
    print->pieces = template.pieces.items;
    print->formats = template.formats.items;
    check_formats(checker, print);
    IrStmt *stmt = check_new_stmt(checker, IR_PRINT, call->span, NULL);
    stmt->print = print;
    return statement_value(stmt, call->span);
}
