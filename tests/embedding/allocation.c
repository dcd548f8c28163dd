// Fails each allocation of a compilation in turn, from the heap or from an arena. Each time there
// must be an error that says so, and no leak. The linker sends the library's calls here.
#include "support.h"

#include "base/session.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

static long countdown; // the allocation that takes it to 0 fails
static long live_blocks;

static bool fails_now(void) {
    return --countdown == 0;
}

#define WRAP(result, name, ...)                                                                    \
    result __real_##name(__VA_ARGS__);                                                             \
    result __wrap_##name(__VA_ARGS__);                                                             \
    result __wrap_##name(__VA_ARGS__)

static void *counted(void *block) {
    live_blocks += block != NULL;
    return block;
}

WRAP(void *, malloc, size_t size) {
    return fails_now() ? NULL : counted(__real_malloc(size));
}

WRAP(void *, calloc, size_t count, size_t size) {
    return fails_now() ? NULL : counted(__real_calloc(count, size));
}

WRAP(void *, realloc, void *block, size_t size) {
    if (fails_now())
        return NULL;
    return block ? __real_realloc(block, size) : counted(__real_malloc(size));
}

WRAP(void, free, void *block) {
    live_blocks -= block != NULL;
    __real_free(block);
}

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
     void *argument) {
    return fails_now() ? EAGAIN : __real_pthread_create(thread, attributes, run, argument);
}

static Session *unless_failing(Session *session) {
    if (fails_now())
        session_out_of_memory(session);
    return session;
}

WRAP(void *, session_allocate, Session *session, size_t count, size_t size) {
    return __real_session_allocate(unless_failing(session), count, size);
}

WRAP(void *, session_copy, Session *session, const void *bytes, size_t size) {
    return __real_session_copy(unless_failing(session), bytes, size);
}

WRAP(char *, session_string, Session *session, const char *text, size_t length) {
    return __real_session_string(unless_failing(session), text, length);
}

WRAP(void *, session_grow, Session *session, void *items, uint32_t count, uint32_t *capacity,
     size_t size) {
    return __real_session_grow(count < *capacity ? session : unless_failing(session), items, count,
                               capacity, size);
}

static const char sample[] =
    "import \"tests/embedding/imported.ambi\" as m;\n"
    "const THREE = m.twice(1) + 1;\n"
    "/// Looks up.\n"
    "kernel look(in x: m.Pair[n], in at: i32[g], out y: f32[g]) groups j in g threads t in 32 {\n"
    "    shared s: f32[32];\n"
    "    let spare = THREE;\n"
    "    s[t] = x[at[j] + t].second;\n"
    "    barrier();\n"
    "    if t == 0 { y[j] = s[31] * 0.5; }\n"
    "}\n";

static ambi_program *sample_program;

static void provide_import(void *context, const char *importer, const char *path,
                           ambi_import *import) {
    (void)importer;
    ambi_import_provide(import, path, context, strlen(context));
}

static ambi_status compile_sample(ambi_error **error) {
    ambi_options *options = NULL;
    ambi_program *program = NULL;
    ambi_status status = ambi_options_create(&options, error);
    status = status ? status : ambi_options_add_include(options, ".", error);
    status = status ? status : ambi_compile("elsewhere/a", sample, options, &program, error);
    assert_int_equal(program == NULL, status != AMBI_OK);
    ambi_program_release(program);
    ambi_options_release(options);
    return status;
}

static ambi_status compile_mistakes(ambi_error **error) {
    ambi_options *options = NULL;
    ambi_program *program = NULL;
    ambi_status status = ambi_options_create(&options, error);
    ambi_options_set_import_callback(options, provide_import, "fn f() { float x = 1.0f; g(1; }");
    status = status ? status : ambi_compile("a", "import \"b\" as b;", options, &program, error);
    ambi_options_release(options);
    return status;
}

static ambi_status check_sample(ambi_error **error) {
    ambi_target *target = NULL;
    ambi_report *report = NULL;
    ambi_status status = ambi_target_create(AMBI_DIALECT_CUDA, NULL, &target, error);
    status = status ? status : ambi_check(sample_program, target, &report, error);
    ambi_report_release(report);
    ambi_target_release(target);
    return status;
}

static ambi_status emit_sample(ambi_error **error) {
    ambi_target *target = NULL;
    ambi_output *output = NULL;
    ambi_status status = ambi_target_create(AMBI_DIALECT_OPENCL, NULL, &target, error);
    status = status ? status : ambi_emit(sample_program, target, NULL, 0, 0, &output, error);
    ambi_output_release(output);
    ambi_target_release(target);
    return status;
}

static ambi_status reflect_sample(ambi_error **error) {
    ambi_signature *signature = NULL;
    const ambi_status status = ambi_reflect(sample_program, NULL, "look", &signature, error);
    ambi_signature_release(signature);
    return status;
}

static void fail_each_allocation(ambi_status (*job)(ambi_error **), ambi_status with_memory) {
    const long blocks_before = live_blocks;
    for (long failing = 1;; failing++) {
        ambi_error *error = NULL;
        countdown = failing;
        const ambi_status status = job(&error);
        const bool has_failed = countdown <= 0;
        countdown = 0;
        if (status != (has_failed ? AMBI_ERROR_MEMORY : with_memory))
            fail_msg("allocation %ld: status %d: %s", failing, status, ambi_error_message(error));
        if (has_failed)
            assert_string_equal(ambi_error_message(error), "error: out of memory");
        ambi_error_release(error);
        assert_int_equal(live_blocks, blocks_before);
        if (!has_failed) {
            assert_true(failing > 50);
            return;
        }
    }
}

TEST(compiling) {
    fail_each_allocation(compile_sample, AMBI_OK);
    fail_each_allocation(compile_mistakes, AMBI_ERROR_COMPILE);
}

TEST(using_a_program) {
    sample_program = compiled(sample);
    fail_each_allocation(check_sample, AMBI_OK);
    fail_each_allocation(emit_sample, AMBI_OK);
    fail_each_allocation(reflect_sample, AMBI_OK);
    ambi_program_release(sample_program);
    assert_int_equal(live_blocks, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(compiling),
                                       cmocka_unit_test(using_a_program)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
