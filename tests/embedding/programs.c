// Compiling through the public interface: errors, imports by callback, and declarations.
#include "support.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

TEST(an_error_has_a_place_notes_and_two_renderings) {
    char *source = strdup("// é\nconst É = 1;\nconst B = (2;\n");
    ambi_program *program = (ambi_program *)source;
    ambi_error *error = NULL;
    assert_int_equal(ambi_compile("a.ambi", source, NULL, &program, &error), AMBI_ERROR_COMPILE);
    free(source);
    assert_null(program);

    const ambi_diagnostic *first = ambi_error_diagnostics(error);
    assert_string_equal(ambi_diagnostic_file(first), "a.ambi");
    assert_int_equal(ambi_diagnostic_line(first), 2);
    assert_int_equal(ambi_diagnostic_column(first), 7);
    assert_int_equal(ambi_diagnostic_end_line(first), 2);
    assert_int_equal(ambi_diagnostic_end_column(first), 8);

    const ambi_diagnostic *second = ambi_diagnostic_next(first);
    assert_null(ambi_diagnostic_next(second));
    assert_string_equal(ambi_diagnostic_message(second), "expected `)`, found `;`");
    assert_int_equal(ambi_diagnostic_severity(ambi_diagnostic_notes(second)), AMBI_SEVERITY_NOTE);
    assert_string_equal(ambi_diagnostic_render(second, AMBI_STYLE_PLAIN),
                        "a.ambi:3:13: error: expected `)`, found `;`\n"
                        "    3 | const B = (2;\n"
                        "      |             ^\n"
                        "a.ambi:3:11: note: this `(` is still open\n"
                        "    3 | const B = (2;\n"
                        "      |           ^");
    assert_holds(ambi_error_message(error), "^\na.ambi:3:13: error");
    assert_null(strchr(ambi_error_message(error), '\033'));
    assert_holds(ambi_error_render(error, AMBI_STYLE_COLOR), "\033[1;31merror");

    ambi_error_release(ambi_error_retain(error));
    assert_int_equal(ambi_error_status(error), AMBI_ERROR_COMPILE);
    ambi_error_release(error);
}

TEST(warnings_do_not_fail_and_follow_errors) {
    ambi_program *program = compiled("kernel k() { let spare = 1; }");
    const ambi_diagnostic *warning = ambi_program_warnings(program);
    assert_int_equal(ambi_diagnostic_severity(warning), AMBI_SEVERITY_WARNING);
    assert_holds(ambi_diagnostic_message(warning), "spare");
    ambi_program_release(program);

    ambi_error *error = NULL;
    const char *source = "kernel k() { let spare = 1; }\nkernel j(out y: i32) { y = nothing; }";
    assert_int_equal(ambi_compile("a", source, NULL, &program, &error), AMBI_ERROR_COMPILE);
    assert_int_equal(ambi_diagnostic_line(ambi_error_diagnostics(error)), 2);
    ambi_error_release(error);
}

TEST(misuse_is_an_error_and_queries_of_nothing_give_nothing) {
    ambi_program *program = NULL;
    ambi_options *options = NULL;
    FAILS(ambi_compile("a", NULL, NULL, &program, &error), AMBI_ERROR_USAGE, "`source` is NULL");
    FAILS(ambi_compile(NULL, "", NULL, &program, &error), AMBI_ERROR_USAGE, "`name` is NULL");
    FAILS(ambi_compile("a", "", NULL, NULL, &error), AMBI_ERROR_USAGE, "`program` is NULL");
    FAILS(ambi_compile_file("absent.ambi", NULL, &program, &error), AMBI_ERROR_FILE,
          "no such file");
    FAILS(ambi_compile_file(".", NULL, &program, &error), AMBI_ERROR_FILE, "it is a folder");
    assert_int_equal(ambi_compile("a", "?", NULL, &program, NULL), AMBI_ERROR_COMPILE);
    SUCCEEDS(ambi_options_create(&options, &error));
    ambi_options_set_math(options, (ambi_math)3);
    FAILS(ambi_compile("a", "", options, &program, &error), AMBI_ERROR_USAGE, "no math mode 3");
    ambi_options_release(options);

    SUCCEEDS(ambi_compile_bytes("empty", NULL, 0, NULL, &program, &error));
    assert_null(ambi_program_entry(program, 0));
    assert_null(ambi_program_file_name(program, 1));
    assert_null(ambi_declaration_parameter_name(NULL, 0));
    assert_string_equal(ambi_error_message(NULL), "");
    ambi_program_release(program);
    ambi_program_release(NULL);
}

static void provide_under_a_longer_name(const char *importer, ambi_import *import) {
    static const char source[] = "import \"again\" as again;";
    char name[8192];
    snprintf(name, sizeof name, "../lib/%s", importer);
    ambi_import_provide(import, name, source, sizeof source - 1);
}

static void answer_import(void *context, const char *importer, const char *path,
                          ambi_import *import) {
    static const char shapes[] = "import \"units\" as u;\r\npub const SIDE = 2 * u.ONE;\r\n";
    static const char units[] = "pub const ONE = 1;";
    assert_true(pthread_equal(pthread_self(), *(pthread_t *)context));
    if (strcmp(path, "shapes") == 0 || strcmp(path, "./shapes") == 0)
        ambi_import_provide(import, "lib:shapes", shapes, sizeof shapes - 1);
    else if (strcmp(path, "units") == 0 && strcmp(importer, "lib:shapes") == 0)
        ambi_import_provide(import, "lib:units", units, sizeof units - 1);
    else if (strcmp(path, "again") == 0)
        provide_under_a_longer_name(importer, import);
    else if (strcmp(path, "secret") == 0)
        ambi_import_refuse(import, "100%s private");
}

static ambi_status compile_with_callback(const char *source, ambi_program **program,
                                         ambi_error **error) {
    pthread_t caller = pthread_self();
    ambi_options *options = NULL;
    assert_int_equal(ambi_options_create(&options, NULL), AMBI_OK);
    ambi_options_set_import_callback(options, answer_import, &caller);
    const ambi_status status = ambi_compile("main", source, options, program, error);
    ambi_options_release(options);
    return status;
}

TEST(a_callback_supplies_imports_and_the_program_keeps_them) {
    ambi_program *program = NULL;
    SUCCEEDS(compile_with_callback("import \"shapes\" as a; import \"./shapes\" as b;"
                                   "kernel k(out y: i32) { y = a.SIDE + b.SIDE; }",
                                   &program, &error));
    assert_int_equal(ambi_program_file_count(program), 3);
    assert_string_equal(ambi_program_file_name(program, 0), "main");
    assert_int_equal(ambi_program_import_count(program, 0), 2);
    assert_string_equal(ambi_program_import_path(program, 0, 1), "./shapes");
    const size_t shapes = ambi_program_import_file(program, 0, 0);
    assert_int_equal(ambi_program_import_file(program, 0, 1), shapes);
    assert_holds(ambi_program_file_text(program, shapes), "as u;\npub");
    const size_t units = ambi_program_import_file(program, shapes, 0);
    assert_string_equal(ambi_program_file_name(program, units), "lib:units");
    ambi_program_release(program);
}

TEST(a_callback_may_refuse_and_hides_the_file_system) {
    ambi_program *program = NULL;
    FAILS(compile_with_callback("import \"secret\" as s;", &program, &error), AMBI_ERROR_COMPILE,
          "main:1:8: error: cannot import `secret`: 100%s private");
    FAILS(compile_with_callback("import \"Makefile\" as m;", &program, &error), AMBI_ERROR_COMPILE,
          "cannot find `Makefile`");
}

TEST(entries_and_tests_are_listed_as_declared) {
    ambi_program *program =
        compiled("/// Copies.\n///\n///  Twice.\n"
                 "kernel twin[T: number, N: i32 = 2 * 2, op: fn = max](in x: T[n], out y: T[n])\n"
                 "    for i in n { y[i] = op(x[i], T(N)); }\n"
                 "pub fn plain() {}\n"
                 "host fn half(a: f32) -> f32 { return a / 2; }\n"
                 "@faults(\"say \\\"no\\\"\") test \"stops\" { assert(false); }\n");
    assert_int_equal(ambi_program_entry_count(program), 2);
    assert_null(ambi_program_find_entry(program, "plain"));
    const ambi_declaration *twin = ambi_program_find_entry(program, "twin[f32]");
    assert_ptr_equal(twin, ambi_program_entry(program, 0));
    assert_int_equal(ambi_declaration_get_kind(twin), AMBI_DECLARATION_KERNEL);
    assert_string_equal(ambi_declaration_doc(twin), "Copies.\n\n Twice.");
    assert_int_equal(ambi_declaration_line(twin), 4);
    assert_int_equal(ambi_declaration_column(twin), 8);
    assert_true(ambi_declaration_needs_generics(twin));
    assert_int_equal(ambi_declaration_generic_kind(twin, 0), AMBI_GENERIC_TYPE);
    assert_int_equal(ambi_declaration_generic_kind(twin, 1), AMBI_GENERIC_VALUE);
    assert_int_equal(ambi_declaration_generic_kind(twin, 2), AMBI_GENERIC_FN);
    assert_string_equal(ambi_declaration_generic_constraint(twin, 0), "number");
    assert_string_equal(ambi_declaration_generic_default(twin, 1), "2 * 2");
    assert_string_equal(ambi_declaration_parameter_type(twin, 1), "T[n]");

    const ambi_declaration *half = ambi_program_entry(program, 1);
    assert_null(ambi_declaration_doc(half));
    assert_int_equal(ambi_declaration_parameter_count(half), 2);
    assert_string_equal(ambi_declaration_parameter_name(half, 1), "result");
    assert_int_equal(ambi_declaration_parameter_mode(half, 1), AMBI_MODE_OUT);

    assert_int_equal(ambi_program_test_count(program), 1);
    assert_string_equal(ambi_declaration_name(ambi_program_test(program, 0)), "stops");
    assert_string_equal(ambi_declaration_faults(ambi_program_test(program, 0)), "say \"no\"");
    ambi_program_release(program);
}

TEST(the_standard_library_is_embedded) {
    ambi_program *program = NULL;
    SUCCEEDS(ambi_compile_std(NULL, &program, &error));
    assert_null(ambi_program_warnings(program));
    assert_int_equal(ambi_program_file_count(program), 0);
    ambi_program_release(program);
}

TEST(a_cycle_under_ever_new_names_comes_to_an_end) {
    ambi_program *program = NULL;
    FAILS(compile_with_callback("import \"again\" as a;", &program, &error), AMBI_ERROR_COMPILE,
          "give one file many names");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_error_has_a_place_notes_and_two_renderings),
        cmocka_unit_test(warnings_do_not_fail_and_follow_errors),
        cmocka_unit_test(misuse_is_an_error_and_queries_of_nothing_give_nothing),
        cmocka_unit_test(a_callback_supplies_imports_and_the_program_keeps_them),
        cmocka_unit_test(a_callback_may_refuse_and_hides_the_file_system),
        cmocka_unit_test(entries_and_tests_are_listed_as_declared),
        cmocka_unit_test(the_standard_library_is_embedded),
        cmocka_unit_test(a_cycle_under_ever_new_names_comes_to_an_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
