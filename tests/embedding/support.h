// What the tests of the compiler's public interface share.
#ifndef AMBI_TESTS_EMBEDDING_SUPPORT_H
#define AMBI_TESTS_EMBEDDING_SUPPORT_H

#include <ambi_compiler.h>

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_holds(text, words)                                                                  \
    do {                                                                                           \
        const char *whole = (text);                                                                \
        if (!whole || !strstr(whole, words))                                                       \
            fail_msg("`%s` is not in:\n%s", words, whole ? whole : "NULL");                        \
    } while (0)

// The call names `error`, which these two declare.
#define SUCCEEDS(call)                                                                             \
    do {                                                                                           \
        ambi_error *error = NULL;                                                                  \
        if ((call) != AMBI_OK)                                                                     \
            fail_msg("%s", ambi_error_message(error));                                             \
        assert_null(error);                                                                        \
    } while (0)

#define FAILS(call, status, words)                                                                 \
    do {                                                                                           \
        ambi_error *error = NULL;                                                                  \
        assert_int_equal(call, status);                                                            \
        assert_int_equal(ambi_error_status(error), status);                                        \
        assert_holds(ambi_error_message(error), words);                                            \
        ambi_error_release(error);                                                                 \
    } while (0)

static inline ambi_program *compiled(const char *source) {
    ambi_program *program = NULL;
    SUCCEEDS(ambi_compile("main.ambi", source, NULL, &program, &error));
    return program;
}

#endif
