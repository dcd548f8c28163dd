// Runs host functions against callbacks that count, to see that each buffer is released once.
#include "check/check.h"
#include "eval/eval.h"
#include "syntax/program.h"

#include <fenv.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

static const char source[] = "host fn leave(how: i32) -> i64 {\n"
                             "    buffer outer: u8[1];\n"
                             "    for i in 2 {\n"
                             "        buffer inner: u8[2];\n"
                             "        if how == 0 { continue; }\n"
                             "        if how == 1 { buffer last: u8[3]; break; }\n"
                             "        if how == 2 { return len(inner); }\n"
                             "        assert(how != 3);\n"
                             "        print(\"stop\");\n"
                             "    }\n"
                             "    return len(outer);\n"
                             "}\n"
                             "host fn ways(how: i32) -> i64 {\n"
                             "    buffer first: u8[4];\n"
                             "    return leave(how) + len(first);\n"
                             "}\n"
                             "host fn third(x: i32) -> f64 { return f64(x) / 3; }\n";

// Each allocation adds its size as a digit to the log, and each release that as a letter.
static bool log_allocation(void *log, const IrVar *buffer, uint64_t bytes, void **memory) {
    (void)buffer;
    text_put_char(log, (char)('0' + bytes));
    *memory = (void *)(uintptr_t)bytes;
    return true;
}

static void log_release(void *log, void *memory) {
    text_put_char(log, (char)('a' - 1 + (uintptr_t)memory));
}

static bool refuse_to_print(void *log, const char *line, size_t length) {
    (void)log, (void)line, (void)length;
    return false;
}

typedef struct {
    const char *entry;
    const EvalCode *code;
} Job;

static void compile(Session *session, void *context) {
    Job *job = context;
    const Target target = target_sim(1);
    static const Options options = {0};
    const ImportedFile file = {"test.ambi", "test.ambi", source, strlen(source)};
    const Program *program = program_load(session, &file, &(Importer){0});
    Checker *checker = program ? checker_create(session, program, &target, &options) : NULL;
    IrFunction *entry =
        checker ? check_entry(checker, &(EntryRequest){.spelling = job->entry}) : NULL;
    job->code = entry ? eval_compile(session, entry) : NULL;
}

static void expect_run(const char *entry, int32_t argument, EvalStatus status, Bits result,
                       const char *events) {
    Session session = {0};
    Job job = {.entry = entry};
    assert_true(session_run_deep(&session, compile, &job));
    Text log = {0};
    const EvalHost host = {&log, log_allocation, log_release, .print = refuse_to_print};
    EvalFailure failure = {0};
    Bits returned = 0;
    assert_int_equal(eval_host_function(job.code, &(EvalArgument){.value = &argument},
                                        &(EvalBinding){0}, &host, &returned, &failure),
                     status);
    assert_int_equal(returned, result);
    assert_string_equal(text_string(&log), events);
    text_free(&log);
    text_free(&failure.message);
    session_free(&session);
}

static void test_buffers_are_released_on_every_path(void **state) {
    (void)state;
    expect_run("ways", 0, EVAL_DONE, 5, "412b2bad");
    expect_run("ways", 1, EVAL_DONE, 5, "4123cbad");
    expect_run("ways", 2, EVAL_DONE, 6, "412bad");
    expect_run("ways", 3, EVAL_FAULTED, 0, "412bad");
    expect_run("ways", 4, EVAL_STOPPED_BY_HOST, 0, "412bad");
}

static void test_the_callers_rounding_is_ignored_and_kept(void **state) {
    (void)state;
    fesetround(FE_UPWARD);
    expect_run("third", 1, EVAL_DONE, 0x3FD5555555555555, "");
    assert_int_equal(fegetround(), FE_UPWARD);
    fesetround(FE_TONEAREST);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_buffers_are_released_on_every_path),
        cmocka_unit_test(test_the_callers_rounding_is_ignored_and_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
