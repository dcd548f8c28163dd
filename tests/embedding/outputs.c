// Targets, checking, emitting and reflection through the public interface.
#include "support.h"

#include <pthread.h>

static const char kernels[] =
    "struct Body { tag: u8, pos: f32x3, history: f64[2, 3] }\n"
    "kernel gather(in x: f32[n], in at: i32[m], out y: f32[m]) for i in m {\n"
    "    y[i] = x[at[i]] * 0.45;\n"
    "}\n"
    "kernel slide[T: type, K: i32 = 3](in x: T[n, 4], out y: T[n - K + 1], first: bool)\n"
    "    for i in n - K + 1 { y[i] = x[i, first ? 0 : 1]; }\n"
    "host fn both(in x: u8[n, 4], out y: u8[n - 2]) -> i64 {\n"
    "    slide(x, y, true);\n"
    "    slide(x, y, false);\n"
    "    return n;\n"
    "}\n";

static ambi_target *named_target(ambi_dialect dialect, const char *arch) {
    ambi_target *target = NULL;
    SUCCEEDS(ambi_target_create(dialect, arch, &target, &error));
    return target;
}

// Releases the program and the target, which an output does not need.
static ambi_output *emitted(ambi_program *program, ambi_dialect dialect, const char *entry,
                            uint32_t assumptions) {
    ambi_target *target = named_target(dialect, NULL);
    ambi_output *output = NULL;
    SUCCEEDS(ambi_emit(program, target, &entry, entry != NULL, assumptions, &output, &error));
    ambi_target_release(target);
    ambi_program_release(program);
    return output;
}

TEST(a_target_is_named_or_set_and_must_agree_with_itself) {
    ambi_target *target = NULL;
    FAILS(ambi_target_create(AMBI_DIALECT_CUDA, "gfx90a", &target, &error), AMBI_ERROR_NOT_FOUND,
          "unknown architecture `gfx90a`");
    target = named_target(AMBI_DIALECT_OPENCL, NULL);
    ambi_program *program =
        compiled("kernel k(out y: i32) { const if WARP == 16 { y = nothing; } }");
    SUCCEEDS(ambi_check(program, target, NULL, &error));
    FAILS(ambi_target_set(target, AMBI_TARGET_WARP, 24, &error), AMBI_ERROR_USAGE, "power of two");
    FAILS(ambi_target_set(target, AMBI_TARGET_HAS_F64, 2, &error), AMBI_ERROR_USAGE, "from 0 to 1");
    FAILS(ambi_target_set(target, 99, 1, &error), AMBI_ERROR_USAGE, "no target property 99");
    SUCCEEDS(ambi_target_set(target, AMBI_TARGET_WARP, 16, &error));
    assert_int_equal(ambi_target_get(target, AMBI_TARGET_WARP), 16);
    FAILS(ambi_check(program, target, NULL, &error), AMBI_ERROR_USAGE, "disagree");
    SUCCEEDS(ambi_target_set(target, AMBI_TARGET_WARP_STYLE, AMBI_WARP_INTEL, &error));
    FAILS(ambi_check(program, target, NULL, &error), AMBI_ERROR_COMPILE, "nothing");
    ambi_program_release(program);
    ambi_target_release(target);
}

TEST(what_a_target_lacks_warns_when_checking_and_fails_when_emitting) {
    ambi_program *program = compiled("kernel k(inout y: f64) { let spare = 1; y *= y; }");
    ambi_target *target = named_target(AMBI_DIALECT_OPENCL, NULL);
    ambi_report *report = NULL;
    ambi_output *output = NULL;
    SUCCEEDS(ambi_check(program, target, &report, &error));
    assert_null(ambi_report_warnings(report));
    ambi_report_release(report);
    SUCCEEDS(ambi_target_set(target, AMBI_TARGET_HAS_F64, 0, &error));
    SUCCEEDS(ambi_check(program, target, &report, &error));
    assert_holds(ambi_diagnostic_message(ambi_report_warnings(report)), "f64");
    FAILS(ambi_emit(program, target, NULL, 0, 0, &output, &error), AMBI_ERROR_COMPILE, "f64");
    ambi_report_release(report);
    ambi_target_release(target);
    ambi_program_release(program);
}

static uint32_t line_holding(const char *text, const char *words) {
    const char *found = strstr(text, words);
    assert_non_null(found);
    uint32_t line = 1;
    for (; text < found; text++)
        line += *text == '\n';
    return line;
}

TEST(an_output_has_text_symbols_lines_and_checks) {
    for (ambi_dialect dialect = AMBI_DIALECT_CUDA; dialect <= AMBI_DIALECT_HIP; dialect++) {
        ambi_output *output = emitted(compiled(kernels), dialect, NULL, 0);
        const char *text = ambi_output_text(output);
        assert_int_equal(ambi_output_length(output), strlen(text));
        assert_int_equal(ambi_output_kernel_count(output), 1);
        assert_string_equal(ambi_output_kernel_entry(output, 0), "gather");
        assert_holds(text, ambi_output_kernel_symbol(output, 0));
        assert_holds(ambi_output_reflection(output), ambi_output_kernel_symbol(output, 0));
        for (size_t i = 0; i < ambi_output_flag_count(output); i++)
            assert_int_equal(ambi_output_flag(output, i)[0], '-');

        const uint32_t line = line_holding(text, "0.45");
        assert_string_equal(ambi_output_source_file(output, line), "main.ambi");
        assert_int_equal(ambi_output_source_line(output, line), 3);
        assert_null(ambi_output_source_file(output, UINT32_MAX));

        const ambi_diagnostic *check = ambi_output_checks(output);
        assert_string_equal(ambi_diagnostic_message(check),
                            "this index into `x` is checked at run time");
        assert_int_equal(ambi_diagnostic_column(check), 14);
        assert_null(ambi_diagnostic_next(check));
        ambi_output_release(output);
    }
}

TEST(options_and_assumptions_reach_the_output) {
    ambi_options *options = NULL;
    ambi_program *program = NULL;
    SUCCEEDS(ambi_options_create(&options, &error));
    ambi_options_set_unchecked(options, 1);
    ambi_options_set_debug(options, 1);
    SUCCEEDS(ambi_compile("main.ambi", kernels, options, &program, &error));
    ambi_options_release(options);
    ambi_output *any = emitted(ambi_program_retain(program), AMBI_DIALECT_CUDA, NULL, 0);
    ambi_output *small = emitted(program, AMBI_DIALECT_CUDA, NULL, AMBI_ASSUME_SMALL);
    assert_null(ambi_output_checks(any));
    assert_holds(ambi_output_text(any), "#line");
    assert_string_not_equal(ambi_output_text(any), ambi_output_text(small));
    ambi_output_release(any);
    ambi_output_release(small);
}

TEST(an_entry_is_an_instance_or_the_kernels_of_a_host_function) {
    ambi_output *output = emitted(compiled(kernels), AMBI_DIALECT_CUDA, "slide[f16, K = 1 + 1]", 0);
    assert_string_equal(ambi_output_kernel_entry(output, 0), "slide[f16, 2]");
    ambi_output_release(output);
    output = emitted(compiled(kernels), AMBI_DIALECT_CUDA, "both", 0);
    assert_int_equal(ambi_output_kernel_count(output), 1);
    assert_string_equal(ambi_output_kernel_entry(output, 0), "slide[u8, 3]");
    ambi_output_release(output);

    ambi_program *program = compiled(kernels);
    ambi_target *target = named_target(AMBI_DIALECT_CUDA, "sm_90");
    const char *entries[] = {"gater", "slide[f32"};
    FAILS(ambi_emit(program, target, entries, 1, 0, &output, &error), AMBI_ERROR_NOT_FOUND,
          "has no entry `gater`; its entries are `gather`, `slide`, `both`");
    FAILS(ambi_emit(program, target, entries + 1, 1, 0, &output, &error), AMBI_ERROR_COMPILE,
          "`[` is never closed");
    FAILS(ambi_emit(program, target, NULL, 0, 1U << 30, &output, &error), AMBI_ERROR_USAGE,
          "unknown assumptions");
    ambi_target_release(target);
    ambi_program_release(program);
}

static ambi_signature *reflected(const char *entry) {
    ambi_program *program = compiled(kernels);
    ambi_signature *signature = NULL;
    SUCCEEDS(ambi_reflect(program, NULL, entry, &signature, &error));
    ambi_program_release(program);
    return signature;
}

TEST(a_signature_gives_parameters_and_dimensions) {
    ambi_signature *signature = reflected("both");
    assert_int_equal(ambi_signature_size_count(signature), 1);
    assert_string_equal(ambi_signature_size_name(signature, 0), "n");
    assert_int_equal(ambi_signature_parameter_rank(signature, 0), 2);
    assert_int_equal(ambi_signature_dimension_size(signature, 0, 0), 0);
    assert_int_equal(ambi_signature_dimension_constant(signature, 0, 0), -1);
    assert_int_equal(ambi_signature_dimension_constant(signature, 0, 1), 4);
    assert_int_equal(ambi_signature_dimension_size(signature, 1, 0), -1);
    assert_string_equal(ambi_signature_dimension_text(signature, 1, 0), "n - 2");
    assert_int_equal(ambi_signature_parameter_count(signature), 3);
    assert_string_equal(ambi_signature_parameter_name(signature, 2), "result");
    assert_int_equal(ambi_signature_parameter_mode(signature, 2), AMBI_MODE_OUT);
    assert_int_equal(ambi_type_kind(ambi_signature_parameter_type(signature, 2)), AMBI_I64);
    ambi_signature_release(signature);
}

TEST(a_struct_is_laid_out_as_in_c) {
    typedef struct {
        uint8_t tag;
        float pos[3];
        double history[2][3];
    } Body;
    ambi_signature *signature = reflected("slide[Body]");
    const ambi_type *body = ambi_signature_parameter_type(signature, 0);
    assert_string_equal(ambi_type_name(body), "Body");
    assert_int_equal(ambi_type_size(body), sizeof(Body));
    assert_int_equal(ambi_type_alignment(body), _Alignof(Body));
    assert_int_equal(ambi_type_part_count(body), 3);
    assert_string_equal(ambi_type_part_name(body, 1), "pos");
    assert_int_equal(ambi_type_kind(ambi_type_part(body, 1)), AMBI_VECTOR);
    assert_int_equal(ambi_type_part_offset(body, 1), offsetof(Body, pos));
    assert_int_equal(ambi_type_part_offset(body, 2), offsetof(Body, history));
    assert_int_equal(ambi_type_part_offset(ambi_type_part(body, 2), 1), sizeof(double[3]));
    assert_null(ambi_type_part(body, 3));
    ambi_signature_release(signature);
}

static void *emit_on_thread(void *program) {
    ambi_target *target = NULL;
    ambi_output *output = NULL;
    if (ambi_target_create(AMBI_DIALECT_CUDA, NULL, &target, NULL) == AMBI_OK)
        ambi_emit(program, target, NULL, 0, 0, &output, NULL);
    ambi_target_release(target);
    ambi_program_release(program);
    return output;
}

TEST(threads_share_a_program_and_get_the_same_text) {
    enum { THREADS = 8 };
    ambi_program *program = compiled(kernels);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(
            pthread_create(&threads[i], NULL, emit_on_thread, ambi_program_retain(program)), 0);
    ambi_output *expected = emitted(program, AMBI_DIALECT_CUDA, NULL, 0);
    for (int i = 0; i < THREADS; i++) {
        void *output = NULL;
        assert_int_equal(pthread_join(threads[i], &output), 0);
        assert_non_null(output);
        assert_string_equal(ambi_output_text(output), ambi_output_text(expected));
        ambi_output_release(output);
    }
    ambi_output_release(expected);
}

TEST(a_host_function_that_leaves_nothing_to_emit_is_an_error) {
    ambi_program *program = compiled("kernel put[K: i32](out y: i32) { y = K; }\n"
                                     "host fn put_any(k: i32, out y: i32) { put[k](y); }");
    ambi_target *target = named_target(AMBI_DIALECT_CUDA, "sm_90");
    ambi_output *output = NULL;
    const char *entry = "put_any";
    FAILS(ambi_emit(program, target, &entry, 1, 0, &output, &error), AMBI_ERROR_COMPILE,
          ":2:39: error: `put_any` leaves no kernel to emit");
    ambi_target_release(target);
    ambi_program_release(program);
}

TEST(lines_are_mapped_past_a_function_that_two_kernels_share) {
    ambi_program *program = compiled("fn f(x: i32) -> i32 {\n return x + 111;\n}\n"
                                     "kernel a(inout y: i32) { y = f(y); }\n"
                                     "kernel b(inout y: i32) {\n y = f(y) ^ 222;\n}\n");
    ambi_output *output = emitted(program, AMBI_DIALECT_CUDA, NULL, 0);
    const char *text = ambi_output_text(output);
    assert_int_equal(ambi_output_source_line(output, line_holding(text, "111")), 2);
    assert_int_equal(ambi_output_source_line(output, line_holding(text, "222")), 6);
    ambi_output_release(output);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_target_is_named_or_set_and_must_agree_with_itself),
        cmocka_unit_test(what_a_target_lacks_warns_when_checking_and_fails_when_emitting),
        cmocka_unit_test(an_output_has_text_symbols_lines_and_checks),
        cmocka_unit_test(options_and_assumptions_reach_the_output),
        cmocka_unit_test(an_entry_is_an_instance_or_the_kernels_of_a_host_function),
        cmocka_unit_test(a_signature_gives_parameters_and_dimensions),
        cmocka_unit_test(a_struct_is_laid_out_as_in_c),
        cmocka_unit_test(threads_share_a_program_and_get_the_same_text),
        cmocka_unit_test(a_host_function_that_leaves_nothing_to_emit_is_an_error),
        cmocka_unit_test(lines_are_mapped_past_a_function_that_two_kernels_share),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
