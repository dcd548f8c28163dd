// What a target lacks is made up for or refused by name.
#include "../embedding/support.h"

typedef struct {
    ambi_output *output;
    ambi_error *error;
} Outcome;

static Outcome emit_without(ambi_target_property lacking, const char *source) {
    Outcome outcome = {0};
    ambi_program *program = compiled(source);
    ambi_target *target = NULL;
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
    assert_holds(ambi_error_message(outcome.error), words);
    assert_int_equal(ambi_diagnostic_line(ambi_error_diagnostics(outcome.error)), 2);
    ambi_error_release(outcome.error);
}

TEST(missing_features_are_named) {
    expect_refusal(AMBI_TARGET_HAS_F64, "kernel k(inout y: f32) {\n y = f32(f64(y) / 3); }",
                   "`f64`");
    expect_refusal(AMBI_TARGET_HAS_ATOMICS64, "kernel k(inout y: i64) {\n atomic_add(y, 1); }",
                   "64-bit atomics");
}

static void expect_flags(ambi_target_property lacking, const char *source, size_t count) {
    const Outcome outcome = emit_without(lacking, source);
    assert_non_null(outcome.output);
    assert_int_equal(ambi_output_flag_count(outcome.output), count);
    ambi_output_release(outcome.output);
}

TEST(only_what_is_used_is_asked_for) {
    const char *divides = "kernel k(inout y: f32) { y = 1 / y; }";
    expect_flags(AMBI_TARGET_HAS_F64, divides, 2);
    expect_flags(AMBI_TARGET_HAS_EXACT_DIVISION, divides, 1);
    expect_flags(AMBI_TARGET_HAS_SUBNORMALS, "@math(fast) kernel k(inout y: f32) { y = 1 / y; }",
                 1);
}

TEST(basic_atomics_stand_for_the_extended_ones) {
    const Outcome outcome =
        emit_without(AMBI_TARGET_HAS_EXTENDED_ATOMICS64,
                     "kernel k(inout y: i64[5]) { atomic_min(y[0], 1); atomic_max(y[1], 1); "
                     "atomic_and(y[2], 1); atomic_or(y[3], 1); atomic_xor(y[4], 1); }");
    const char *text = ambi_output_text(outcome.output);
    assert_holds(text, "atom_cmpxchg(");
    static const char *const absent[] = {"extended", "atom_min", "atom_max",
                                         "atom_and", "atom_or",  "atom_xor"};
    for (size_t i = 0; i < sizeof absent / sizeof *absent; i++)
        assert_null(strstr(text, absent[i]));
    ambi_output_release(outcome.output);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(missing_features_are_named),
        cmocka_unit_test(only_what_is_used_is_asked_for),
        cmocka_unit_test(basic_atomics_stand_for_the_extended_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
