// What a target lacks is made up for or refused by name, and emitted lines lead back to the source.
#include "ambi_compiler.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

typedef struct {
    ambi_output *output;
    ambi_error *error;
} Outcome;

static Outcome emit_without(ambi_target_property lacking, const char *source) {
    Outcome outcome = {0};
    ambi_program *program = NULL;
    ambi_target *target = NULL;
    assert_int_equal(ambi_compile("k.ambi", source, NULL, &program, NULL), AMBI_OK);
    assert_int_equal(ambi_target_create(AMBI_DIALECT_OPENCL, NULL, &target, NULL), AMBI_OK);
    assert_int_equal(ambi_target_set(target, lacking, 0, NULL), AMBI_OK);
    ambi_emit(program, target, NULL, 0, 0, &outcome.output, &outcome.error);
    ambi_target_release(target);
    ambi_program_release(program);
    return outcome;
}

static void expect_refusal(ambi_target_property lacking, const char *source, const char *words) {
    const Outcome outcome = emit_without(lacking, source);
    assert_null(outcome.output);
    assert_non_null(strstr(ambi_error_message(outcome.error), words));
    assert_int_equal(ambi_diagnostic_line(ambi_error_diagnostics(outcome.error)), 2);
    ambi_error_release(outcome.error);
}

static void missing_features_are_named(void **state) {
    (void)state;
    expect_refusal(AMBI_TARGET_HAS_F64, "kernel k(inout y: f32) {\n y = f32(f64(y) / 3); }",
                   "`f64`");
    expect_refusal(AMBI_TARGET_HAS_ATOMICS64, "kernel k(inout y: i64) {\n atomic_add(y, 1); }",
                   "64-bit atomics");
    expect_refusal(AMBI_TARGET_HAS_SUBNORMALS, "kernel k(inout y: f32) {\n y += 1; }",
                   "subnormals");
    expect_refusal(AMBI_TARGET_HAS_SUBNORMALS, "kernel k(x: f64, out y: f32) {\n y = f32(x); }",
                   "subnormals");
}

static void expect_flags(ambi_target_property lacking, const char *source, size_t count) {
    const Outcome outcome = emit_without(lacking, source);
    assert_non_null(outcome.output);
    assert_int_equal(ambi_output_flag_count(outcome.output), count);
    ambi_output_release(outcome.output);
}

static void only_what_is_used_is_asked_for(void **state) {
    (void)state;
    const char *divides = "kernel k(inout y: f32) { y = 1 / y; }";
    expect_flags(AMBI_TARGET_HAS_F64, divides, 2);
    expect_flags(AMBI_TARGET_HAS_EXACT_DIVISION, divides, 1);
    expect_flags(AMBI_TARGET_HAS_SUBNORMALS, "@math(fast) kernel k(inout y: f32) { y = 1 / y; }",
                 1);
}

static uint32_t line_holding(const char *text, const char *words) {
    const char *found = strstr(text, words);
    assert_non_null(found);
    uint32_t line = 1;
    for (; text < found; text++)
        line += *text == '\n';
    return line;
}

static void lines_lead_back_to_the_source(void **state) {
    (void)state;
    const Outcome outcome =
        emit_without(AMBI_TARGET_HAS_F64, "fn f(x: i32) -> i32 {\n"
                                          "    return x + 111;\n"
                                          "}\n"
                                          "kernel a(inout y: i32) { y = f(y); }\n"
                                          "kernel b(inout y: i32) {\n"
                                          "    y = f(y) ^ 222;\n"
                                          "}\n");
    const ambi_output *output = outcome.output;
    const char *text = ambi_output_text(output);
    assert_int_equal(ambi_output_source_line(output, line_holding(text, "111")), 2);
    assert_int_equal(ambi_output_source_line(output, line_holding(text, "222")), 6);
    assert_int_equal(ambi_output_source_line(output, line_holding(text, "static inline")), 0);
    ambi_output_release(outcome.output);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(missing_features_are_named),
        cmocka_unit_test(only_what_is_used_is_asked_for),
        cmocka_unit_test(lines_lead_back_to_the_source),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
