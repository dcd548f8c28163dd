// Floats to and from text, against the C library in the "C" locale.
#include "base/number.h"

#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static uint64_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state ^ *state >> 29;
}

static void assert_parses_as_strtod(const char *text) {
    double value = 0;
    if (!float_parse(text, strlen(text), &value) ||
        float_encode(FLOAT_F64, value) != float_encode(FLOAT_F64, strtod(text, NULL)))
        fail_msg("%s gave %a", text, value);
}

static void parsing_agrees_with_strtod(void **state) {
    (void)state;
    static const char *const edges[] = {"0",
                                        "-0.0",
                                        ".5",
                                        "+1.",
                                        "1E5",
                                        "0x1.8p1",
                                        "0X.8P-1073",
                                        "0xAbC",
                                        "1e-400",
                                        "1e400",
                                        "2.4703282292062327e-324",
                                        "2.4703282292062328e-324",
                                        "1.7976931348623158e308",
                                        "9007199254740993",
                                        "0e99999999999999999999999",
                                        "1e-99999999999999999999999"};
    for (size_t i = 0; i < sizeof edges / sizeof *edges; i++)
        assert_parses_as_strtod(edges[i]);
    uint64_t seed = 1;
    for (int i = 0; i < 20000; i++) {
        char text[64];
        const double value = float_decode(FLOAT_F64, next_random(&seed));
        snprintf(text, sizeof text, i % 2 ? "%.*e" : "%.*a", i / 2 % 24,
                 isfinite(value) ? value : 1);
        assert_parses_as_strtod(text);
    }
}

static void a_distant_digit_breaks_a_tie(void **state) {
    (void)state;
    char text[3000];
    double value = 0;
    const int length = snprintf(text, sizeof text, "9007199254740993.%02000d", 1);
    assert_true(float_parse(text, (size_t)length, &value) && value == 9007199254740994.0);
    assert_true(float_parse(text, (size_t)length - 1, &value) && value == 9007199254740992.0);
    snprintf(text, sizeof text, "0.%02000de2000", 7);
    assert_parses_as_strtod(text);
}

static void other_text_is_refused(void **state) {
    (void)state;
    static const char *const texts[] = {"",    "-",     ".",  "1e", "1e+", "0x", "0xp1",
                                        "1,5", "1.2.3", " 1", "1f", "inf", "e5"};
    double value = 0;
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        assert_false(float_parse(texts[i], strlen(texts[i]), &value));
}

static void narrowing_agrees_with_a_cast(void **state) {
    (void)state;
    uint64_t seed = 2;
    for (int i = 0; i < 200000; i++) {
        // With 25 bits, many are ties.
        const double significand = (double)((int64_t)next_random(&seed) >> (i % 2 ? 38 : 11));
        const double value = ldexp(significand, i % 340 - 210);
        const float narrow = (float)value;
        uint32_t bits;
        memcpy(&bits, &narrow, sizeof bits);
        assert_int_equal(float_encode(FLOAT_F32, value), bits);
        assert_true(float_decode(FLOAT_F32, bits) == narrow);
    }
}

static void assert_prints(FloatFormat format, double value, const char *expected) {
    Text text = {0};
    float_print(&text, format, float_encode(format, value));
    assert_string_equal(text.data, expected);
    text_free(&text);
}

static void printing_has_one_form(void **state) {
    (void)state;
    assert_prints(FLOAT_F32, 12, "12");
    assert_prints(FLOAT_F32, 0.1, "0.1");
    assert_prints(FLOAT_F32, -1e-7, "-1e-07");
    assert_prints(FLOAT_F32, 0.000125, "0.000125");
    assert_prints(FLOAT_F32, 16777216, "16777216");
    assert_prints(FLOAT_F64, 1e15, "1000000000000000");
    assert_prints(FLOAT_F64, 1e16, "1e+16");
    assert_prints(FLOAT_F64, 0.1 + 0.2, "0.30000000000000004");
    assert_prints(FLOAT_F64, 0x1p-1074, "5e-324");
    assert_prints(FLOAT_F64, 0x1p-44, "5.684341886080802e-14");
    assert_prints(FLOAT_F16, 0.1, "0.1");
    assert_prints(FLOAT_BF16, 3.14159, "3.14");
    assert_prints(FLOAT_F16, -0.0, "-0");
    assert_prints(FLOAT_F16, -1e9, "-inf");
    assert_prints(FLOAT_F64, -NAN, "nan");
}

static int significant_digits(const char *text) {
    int count = 0, zeros = 0;
    for (; *text && *text != 'e'; text++)
        if (*text == '0') {
            zeros += count > 0;
        } else if (*text >= '1' && *text <= '9') {
            count += zeros + 1;
            zeros = 0;
        }
    return count;
}

static void assert_shortest(FloatFormat format, uint64_t bits) {
    const double value = float_decode(format, bits);
    if (!isfinite(value))
        return;
    Text text = {0};
    float_print(&text, format, bits);
    assert_int_equal(float_encode(format, strtod(text.data, NULL)), bits);
    const int digits = significant_digits(text.data);
    char shorter[40];
    snprintf(shorter, sizeof shorter, "%.*e", digits - 2, value);
    if (digits > 1 && float_encode(format, strtod(shorter, NULL)) == bits)
        fail_msg("%s is longer than %s", text.data, shorter);
    text_free(&text);
}

static void printing_is_shortest_and_reads_back(void **state) {
    (void)state;
    uint64_t seed = 3;
    for (uint64_t bits = 0; bits < 0x8000; bits++) {
        assert_shortest(FLOAT_F16, bits);
        assert_shortest(FLOAT_BF16, bits);
        assert_shortest(FLOAT_F32, next_random(&seed) >> 32);
        assert_shortest(FLOAT_F64, bits < 0x800 ? bits << 52 : next_random(&seed));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parsing_agrees_with_strtod),
        cmocka_unit_test(a_distant_digit_breaks_a_tie),
        cmocka_unit_test(other_text_is_refused),
        cmocka_unit_test(narrowing_agrees_with_a_cast),
        cmocka_unit_test(printing_has_one_form),
        cmocka_unit_test(printing_is_shortest_and_reads_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
