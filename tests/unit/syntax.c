// Decoding of sources, the shape of the syntax tree, and the rendering of diagnostics.
#include "syntax/parse.h"

#include <string.h>

#include <cmocka.h>

static void run_in_session(SessionStep *step, bool is_clean) {
    Session session = {0};
    assert_int_equal(session_run(&session, step, NULL), is_clean);
    session_free(&session);
}

// A test whose body runs as a step, and must report errors or not.
#define STEP_TEST(name, is_clean)                                                                  \
    static SessionStep name##_step;                                                                \
    static void name(void **state __attribute__((unused))) {                                       \
        run_in_session(name##_step, is_clean);                                                     \
    }                                                                                              \
    static void name##_step(Session *session, void *context __attribute__((unused)))

#define DECODE(literal) source_decode(session, "f", literal, sizeof(literal) - 1)

static const Source *decoded(Session *session, const char *text) {
    return source_decode(session, "f", text, strlen(text));
}

static const char *rendered(Session *session, const Diagnostic *diagnostic) {
    Text text = {.session = session};
    diagnostic_render(&text, diagnostic, false);
    return text.data;
}

static void assert_refused(const Session *session, const Source *source, const char *words) {
    assert_null(source);
    assert_non_null(strstr(session->diagnostics.last->message, words));
}

STEP_TEST(encodings_and_line_ends_are_unified, true) {
    assert_string_equal(DECODE("\xEF\xBB\xBFx\r\ny\rz\n\r")->text, "x\ny\nz\n\n");
    assert_string_equal(DECODE("\xFF\xFE\xE9\0\r\0\n\0\x3D\xD8\x00\xDE")->text, "é\n😀");
    assert_string_equal(DECODE("\xFE\xFF\xD8\x3D\xDE\x00\0x")->text, "😀x");
    assert_string_equal(DECODE("\xFF\xFE")->text, "");
    assert_int_equal(DECODE("\xEF\xBB\xBF")->line_count, 1);
}

STEP_TEST(what_is_not_text_is_named, false) {
    assert_refused(session, DECODE("\xFF\xFE\0\0x\0\0\0"), "UTF-32");
    assert_refused(session, DECODE("f\0n\0"), "UTF-16 with no byte-order mark");
    assert_refused(session, DECODE("\xFF\xFEx\0y"), "middle of a character");
    assert_refused(session, DECODE("\r\n// a\0b"), "NUL");
    assert_non_null(strstr(rendered(session, session->diagnostics.last), "f:2:5: error"));
    assert_refused(session,
                   (const void *)parse_file(session, decoded(session, "test \"caf\xE9\" {}")),
                   "the byte 0xE9 is not UTF-8");
}

STEP_TEST(columns_count_characters_on_a_line_of_any_length, true) {
    static const char *const characters[] = {"a", "é", "\t", "漢", "\xB0", "😀", "\xE9"};
    Text text = {.session = session};
    uint32_t offsets[1000];
    text_put(&text, "é\n");
    for (uint32_t i = 0; i < COUNT_OF(offsets); i++) {
        offsets[i] = (uint32_t)text.length;
        text_put(&text, characters[i % COUNT_OF(characters)]);
    }
    const Source *source = decoded(session, text.data);
    for (uint32_t i = 0; i < COUNT_OF(offsets); i++) {
        assert_int_equal(source_position(source, offsets[i]).line, 2);
        assert_int_equal(source_position(source, offsets[i]).column, i + 1);
    }
}

static const char *pointing_at(Session *session, const char *text, const char *part) {
    const uint32_t start = (uint32_t)(strstr(text, part) - text);
    const Span span = {decoded(session, text), start, start + (uint32_t)strlen(part)};
    return strchr(rendered(session, &(Diagnostic){.span = span, .message = "m"}), '\n') + 1;
}

STEP_TEST(the_underline_stands_under_its_text, true) {
    assert_string_equal(pointing_at(session, "\ta\t= bad;", "bad"),
                        "    1 | \ta\t= bad;\n      | \t \t  ^~~\n");
    assert_string_equal(pointing_at(session, "漢e\u0301 字x", "字x"),
                        "    1 | 漢e\u0301 字x\n      |     ^~~\n");
    assert_string_equal(pointing_at(session, "\033[2J\xE9 x", "x"),
                        "    1 | \uFFFD[2J\uFFFD x\n      |       ^\n");
    assert_string_equal(pointing_at(session, "\nf(a,\n b)", "(a,\n b)"),
                        "    2 | f(a,\n      |  ^~~\n");
}

STEP_TEST(a_long_line_is_cut_around_the_place, true) {
    const char *line = session_format(session, "%05000d bad %05000d", 0, 0);
    assert_string_equal(
        pointing_at(session, line, "bad"),
        session_format(session, "    1 | ...%049d bad %076d...\n      | %53s^~~\n", 0, 0, ""));
    const Source *source = decoded(session, line);
    assert_string_equal(span_text(session, (Span){source, 0, source->length}),
                        session_format(session, "%060d...", 0));
}

static void show_expression(Text *out, const AstExpr *expr) {
    const AstExpr *parts[3] = {0};
    if (expr->kind == AST_UNARY)
        parts[0] = expr->operand;
    else if (expr->kind == AST_BINARY)
        parts[0] = expr->left, parts[1] = expr->right;
    else if (expr->kind == AST_CHOOSE)
        parts[0] = expr->condition, parts[1] = expr->if_true, parts[2] = expr->if_false;
    if (!parts[0]) {
        text_put(out, span_text(out->session, expr->span));
        return;
    }
    text_format(out, "(%s", expr->kind == AST_CHOOSE ? "?" : ast_operator_text(expr->op));
    for (size_t i = 0; i < COUNT_OF(parts) && parts[i]; i++) {
        text_put_char(out, ' ');
        show_expression(out, parts[i]);
    }
    text_put_char(out, ')');
}

static const AstExpr *expression(Session *session, const char *text) {
    const AstExpr *expr = parse_expression(session, decoded(session, text));
    assert_non_null(expr);
    return expr;
}

STEP_TEST(operators_bind_as_the_manual_says, true) {
    static const char *const cases[][2] = {
        {"a || b && c == d | e ^ f & g << h + i * -j.k[0]",
         "(|| a (&& b (== c (| d (^ e (& f (<< g (+ h (* i (- j.k[0]))))))))))"},
        {"a * b + c >> d & e ^ f | g < h && i || j",
         "(|| (&& (< (| (^ (& (>> (+ (* a b) c) d) e) f) g) h) i) j)"},
        {"a - b - c / d % e", "(- (- a b) (% (/ c d) e))"},
        {"a ? b ? c : d : e || f ? g : h", "(? a (? b c d) (? (|| e f) g h))"},
        {"!a == ~b", "(== (! a) (~ b))"},
        {"a--b - --1", "(- (- a (- b)) (- (- 1)))"},
        {"0x1e-3", "(- 0x1e 3)"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Text shown = {.session = session};
        show_expression(&shown, expression(session, cases[i][0]));
        assert_string_equal(shown.data, cases[i][1]);
    }
    assert_int_equal(expression(session, "((a))")->parentheses, 2);
}

STEP_TEST(literals_have_their_values, true) {
    assert_int_equal(expression(session, "1_000")->integer.low, 1000);
    assert_int_equal(expression(session, "0b101")->integer.low, 5);
    assert_int_equal(expression(session, "0Xf_F")->integer.low, 255);
    const AstInteger largest =
        expression(session, "170141183460469231731687303715884105727")->integer;
    assert_true(largest.high == INT64_MAX && largest.low == UINT64_MAX);
    assert_true(expression(session, "0x1.8p1")->real == 3);
    assert_true(expression(session, ".5")->real == 0.5);
    assert_true(expression(session, "1_0.2_5e-0_1")->real == 1.025);
    assert_string_equal(expression(session, "\"é\\n\\t\\\"\\\\//\"")->string.text, "é\n\t\"\\//");
    assert_string_equal(expression(session, "`\\n\r\n\"`")->string.text, "\\n\n\"");
    const AstArg range = expression(session, "x[0..5,]")->args.items[0];
    assert_true(range.value->kind == AST_INTEGER && range.end->integer.low == 5);
}

static const AstFile *file_of(Session *session, const char *text) {
    const AstFile *file = parse_file(session, decoded(session, text));
    if (!file)
        fail_msg("%s", rendered(session, session->diagnostics.first));
    return file;
}

STEP_TEST(contextual_keywords_are_names_elsewhere, true) {
    const AstFile *file = file_of(
        session, "kernel test(out: i32, out inout: i32, inout out: host) groups groups in threads\n"
                 "threads threads in requires requires requires {\n"
                 "shared shared: step; buffer buffer: i32; shared[0] <<= buffer; buffer -= 1;\n"
                 "for step in step..step step step {}\ntest(out = host.step);\n}");
    const AstDecl *kernel = file->decls.items[0];
    assert_int_equal(kernel->parameters.items[0].mode, AST_MODE_VALUE);
    assert_string_equal(kernel->parameters.items[1].name.text, "inout");
    assert_int_equal(kernel->requirements.count, 1);
    AstStmt *const *stmts = kernel->body->stmts.items;
    assert_true(stmts[0]->kind == AST_SHARED && stmts[1]->kind == AST_BUFFER);
    assert_true(stmts[2]->assign.op == AST_OP_SHIFT_LEFT && stmts[3]->assign.op == AST_OP_SUBTRACT);
    assert_non_null(stmts[4]->loop->step);
}

STEP_TEST(comments_are_kept_and_documentation_is_attached, true) {
    const AstFile *file =
        file_of(session, "/// Of the file.\n\n/// One.\n///two\xE9\n@a pub fn f() {\n"
                         "/// Stray.\n}\nconst A = 1; /* /* ** */\n"
                         "//// Rule.\nconst B = 1;\n@a\n/// Late.\nfn g() {}");
    assert_int_equal(file->comments.count, 7);
    assert_string_equal(file->decls.items[0]->doc, "One.\ntwo\uFFFD");
    assert_string_equal(span_text(session, file->decls.items[1]->span), "const A = 1;");
    assert_null(file->decls.items[1]->doc);
    assert_null(file->decls.items[2]->doc);
    assert_string_equal(file->decls.items[3]->doc, "Late.");
}

STEP_TEST(a_missing_brace_is_found_by_indentation, false) {
    assert_null(parse_file(session, decoded(session, "fn f() {\n    if a {\n    g();\n}\n")));
    const Diagnostic *note = session->diagnostics.first->notes;
    assert_int_equal(source_position(note->span.source, note->span.start).line, 2);
}

STEP_TEST(repeats_are_dropped_and_floods_are_cut, false) {
    const Diagnostics *list = &session->diagnostics;
    for (int i = 0; i < 1000; i++) {
        report_error(session, (Span){0}, "the same");
        report_warning(session, (Span){0}, "number %d", i);
    }
    assert_true(list->error_count == 1000 && list->listed_errors == 1);
    assert_string_equal(list->last->message, "only the first 200 warnings are shown");
    for (int i = 0; i < 200; i++)
        report_error(session, (Span){0}, "number %d", i);
    fail_msg("the step went on");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(encodings_and_line_ends_are_unified),
        cmocka_unit_test(what_is_not_text_is_named),
        cmocka_unit_test(columns_count_characters_on_a_line_of_any_length),
        cmocka_unit_test(the_underline_stands_under_its_text),
        cmocka_unit_test(a_long_line_is_cut_around_the_place),
        cmocka_unit_test(operators_bind_as_the_manual_says),
        cmocka_unit_test(literals_have_their_values),
        cmocka_unit_test(contextual_keywords_are_names_elsewhere),
        cmocka_unit_test(comments_are_kept_and_documentation_is_attached),
        cmocka_unit_test(a_missing_brace_is_found_by_indentation),
        cmocka_unit_test(repeats_are_dropped_and_floods_are_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
