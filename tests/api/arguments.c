// How a caller's arguments reach an entry, and which are refused.
#include "support.h"

#include <math.h>

typedef struct {
    float pos[3];
    uint8_t id;
    float mass;
} Body;

static ambi_status call(const char *entry, const ambi_arg *args, size_t count) {
    return ambi_call(device, program, entry, args, count, &error);
}

#define REFUSED(entry, words, ...) FAILS(call(entry, ARGS(__VA_ARGS__)), AMBI_ERROR_REFUSED, words)

TEST(numbers_are_converted_by_value) {
    float single;
    const ambi_arg to_single = ambi_array(AMBI_F32, &single, 1);
    OK(call("as_f32", ARGS(ambi_float(5.0), to_single)));
    assert_true(single == 5);
    OK(call("as_f32", ARGS(ambi_int(-3), to_single)));
    assert_true(single == -3);
    // Through a double this would round twice, and down.
    OK(call("as_f32", ARGS(ambi_int((1LL << 60) + (1LL << 36) + 1), to_single)));
    assert_true(single == 0x1.000002p60F);
    OK(call("as_f32", ARGS(ambi_float(-INFINITY), to_single)));
    assert_true(single == -INFINITY);
    OK(call("as_f16", ARGS(ambi_float(65519), to_single)));
    assert_true(single == 65504);

    int8_t small;
    OK(call("as_i8", ARGS(ambi_int(-128), ambi_array(AMBI_I8, &small, 1))));
    assert_int_equal(small, -128);
    OK(call("as_i8", ARGS(ambi_float(127), ambi_array(AMBI_I8, &small, 1))));
    assert_int_equal(small, 127);
    uint64_t wide;
    OK(call("as_u64", ARGS(ambi_uint(UINT64_MAX), ambi_array(AMBI_U64, &wide, 1))));
    assert_true(wide == UINT64_MAX);
}

TEST(numbers_that_do_not_fit_are_refused) {
    REFUSED("as_i8", "`v` of `as_i8` is 128", ambi_int(128));
    REFUSED("as_i8", "is -129", ambi_int(-129));
    REFUSED("as_i8", "is 18446744073709551615", ambi_uint(UINT64_MAX));
    REFUSED("as_i8", "is 1.5", ambi_float(1.5));
    REFUSED("as_i8", "is nan", ambi_float(NAN));
    REFUSED("as_i8", "is true", ambi_bool(1));
    REFUSED("as_u64", "is -1", ambi_int(-1));
    REFUSED("as_u64", "u64", ambi_float(0x1p64));
    REFUSED("as_f32", "f32", ambi_float(1e39));
    REFUSED("as_f16", "f16", ambi_int(65520));
    REFUSED("as_bool", "is 2", ambi_int(2));
}

TEST(values_of_every_width_reach_a_kernel) {
    const Body body = {{1, 2, 3}, 200, 0.5F};
    Body copy = {0};
    int64_t sum = 0;
    OK(call("mixed", ARGS(ambi_bool(7), ambi_int(-100), ambi_float(1024), ambi_uint(UINT64_MAX),
                          ambi_value(&body, sizeof body), ambi_struct_array(sizeof copy, &copy, 1),
                          ambi_array(AMBI_I64, &sum, 1))));
    assert_int_equal(sum, 1 - 100 + 1024 + 15);
    assert_true(copy.pos[2] == 3 && copy.id == 200 && copy.mass == 0.5F);
    REFUSED("mixed", "Body (20 bytes)", ambi_bool(1), ambi_int(0), ambi_int(0), ambi_int(0),
            ambi_value(&body, sizeof body - 4));
}

TEST(mismatched_arrays_are_refused_and_untouched) {
    float x[] = {1, 2, 3, 4}, y[] = {10, 20, 30, 40};
    double wide[4] = {0};
    const ambi_arg a = ambi_int(2), xs = ambi_array(AMBI_F32, x, 4),
                   ys = ambi_array(AMBI_F32, y, 4);
    REFUSED("saxpy", "is f64[4]", a, ambi_array(AMBI_F64, wide, 4), ys);
    REFUSED("saxpy", "is f32[2, 2]", a, ambi_matrix(xs, 2, 2), ys);
    REFUSED("saxpy", "`y`", a, ambi_array(AMBI_F32, x, 3), ys);
    REFUSED("saxpy", "read-only", a, xs, ambi_read_only(ys));
    REFUSED("saxpy", "fresh", a, xs, ambi_fresh(ys));
    REFUSED("saxpy", "NULL", a, ambi_array(AMBI_F32, NULL, 4), ys);
    REFUSED("saxpy", "larger than any memory", a, ambi_array(AMBI_F32, x, INT64_MAX), ys);
    REFUSED("saxpy", "`y` of `saxpy` is missing", a, xs);
    REFUSED("saxpy", "takes 3 arguments, but was given 4", a, xs, ys, ys);
    REFUSED("saxpy", "given twice", a, xs, ys, ambi_named("y", ys));
    REFUSED("saxpy", "no parameter or size named `z`", a, xs, ambi_named("z", ys));
    FAILS(call("saxpi", ARGS(a, xs, ys)), AMBI_ERROR_NOT_FOUND, "saxpy");
    assert_true(y[0] == 10 && y[3] == 40);

    OK(call("saxpy", ARGS(a, ambi_named("y", ys), ambi_named("x", ambi_read_only(xs)))));
    assert_true(y[0] == 12 && y[3] == 48);
}

// A stride, which a later version may put in the reserved words, is refused rather than ignored.
TEST(malformed_arguments_are_refused) {
    int32_t x[4] = {0};
    ambi_arg strided = ambi_array(AMBI_I32, x, 2);
    strided.reserved[0] = 8;
    FAILS(call("bump", &strided, 1), AMBI_ERROR_USAGE, "later version");
    FAILS(call("bump", ARGS(ambi_array(AMBI_I32, x, -1))), AMBI_ERROR_USAGE, "negative");
    FAILS(call("bump", ARGS(ambi_array(AMBI_VECTOR, x, 1))), AMBI_ERROR_USAGE, "type");
    FAILS(call("bump", NULL, 1), AMBI_ERROR_USAGE, "NULL");
    FAILS(call(NULL, NULL, 0), AMBI_ERROR_USAGE, "NULL");
    FAILS(ambi_call(NULL, program, "bump", NULL, 0, &error), AMBI_ERROR_USAGE, "NULL");
    assert_int_equal(ambi_call(device, program, "bump", NULL, 0, NULL), AMBI_ERROR_REFUSED);
}

TEST(omitted_outs_get_their_shapes_from_named_sizes) {
    ambi_entry *paint = prepare_on(device, "paint");
    ambi_arg shapes[2];
    FAILS(ambi_entry_shapes(paint, ARGS(ambi_int(9), ambi_size("h", 2)), shapes, &error),
          AMBI_ERROR_REFUSED, "no argument of `paint` fixes the size `w`");
    FAILS(ambi_entry_shapes(paint, ARGS(ambi_int(9), ambi_size("h", -2)), shapes, &error),
          AMBI_ERROR_REFUSED, "`h`");
    OK(ambi_entry_shapes(paint, ARGS(ambi_int(9), ambi_size("h", 2), ambi_size("w", 5)), shapes,
                         &error));
    ambi_arg image = shapes[1];
    assert_true(image.type == AMBI_U8 && image.rank == 3 && image.element_size == 1);
    expect_bytes(image.shape, (int64_t[]){2, 5, 3}, 3 * sizeof(int64_t));

    uint8_t pixels[2][5][3];
    image.kind = AMBI_ARG_HOST;
    image.data = pixels;
    OK(ambi_entry_call(paint, NULL, ARGS(ambi_int(9), ambi_fresh(image)), &error));
    expect_bytes(pixels[1][4], (uint8_t[]){10, 13, 9}, 3);
    image.shape[2] = 2;
    FAILS(ambi_entry_call(paint, NULL, ARGS(ambi_int(9), image), &error), AMBI_ERROR_REFUSED,
          "u8x3");
    ambi_entry_release(paint);
}

TEST(an_out_keeps_what_is_not_written_unless_it_is_fresh) {
    int32_t y[] = {7, 7, 7, 7};
    OK(call("evens", ARGS(ambi_array(AMBI_I32, y, 4))));
    expect_bytes(y, INTS(1, 7, 1, 7));
    OK(call("evens", ARGS(ambi_fresh(ambi_array(AMBI_I32, y, 4)))));
    expect_bytes(y, INTS(1, 0, 1, 0));
    OK(call("evens", ARGS(ambi_size("n", 4))));
    OK(call("evens", ARGS(ambi_array(AMBI_I32, NULL, 0))));
}

TEST(only_what_can_matter_is_moved) {
    int32_t x[] = {1, 2, 3, 4}, at[] = {3, 0}, y[2];
    const int64_t up = ambi_device_counter(device, AMBI_COUNT_UPLOADED);
    const int64_t down = ambi_device_counter(device, AMBI_COUNT_DOWNLOADED);
    OK(call("gather", ARGS(ambi_array(AMBI_I32, x, 4), ambi_array(AMBI_I32, at, 2),
                           ambi_array(AMBI_I32, y, 2))));
    expect_bytes(y, INTS(4, 1));
    assert_int_equal(ambi_device_counter(device, AMBI_COUNT_UPLOADED) - up,
                     backend_is("cpu") ? 0 : sizeof x + sizeof at);
    assert_int_equal(ambi_device_counter(device, AMBI_COUNT_DOWNLOADED) - down, sizeof y);
}

TEST(a_cpu_writes_in_place_only_where_no_fault_can_come) {
    if (!backend_is("cpu"))
        skip();
    int32_t x[] = {1, 2, 3, 4}, at[] = {3, 9}, y[] = {-1, -1};
    const int64_t down = ambi_device_counter(device, AMBI_COUNT_DOWNLOADED);
    OK(call("double", ARGS(ambi_array(AMBI_I32, x, 4), ambi_array(AMBI_I32, x, 4))));
    expect_bytes(x, INTS(2, 4, 6, 8));
    assert_int_equal(ambi_device_counter(device, AMBI_COUNT_DOWNLOADED), down);
    FAILS(call("gather", ARGS(ambi_array(AMBI_I32, x, 4), ambi_array(AMBI_I32, at, 2),
                              ambi_array(AMBI_I32, y, 2))),
          AMBI_ERROR_FAULT, "index 9");
    expect_bytes(y, INTS(-1, -1));
}

TEST(host_arrays_obey_the_overlap_rule) {
    int32_t x[] = {1, 2, 3, 4, 5};
    const ambi_arg low = ambi_array(AMBI_I32, x, 4), high = ambi_array(AMBI_I32, x + 1, 4);
    REFUSED("double", "overlap", low, high);
    REFUSED("gather", "overlap", low, low, low);
    REFUSED("to_float", "of one type", low, ambi_array(AMBI_F32, x, 4));
    OK(call("double", ARGS(high, high)));
    expect_bytes(x, INTS(1, 4, 6, 8, 10));
    OK(call("shift", ARGS(low, high)));
    expect_bytes(x, INTS(1, 1, 4, 6, 8));
}

TEST(buffers_are_checked_like_arrays) {
    ambi_buffer *buffer = buffer_on(device, INTS(1, 2, 3, 4, 5)), *tail = NULL;
    OK(ambi_buffer_slice(buffer, 4, 16, &tail, &error));
    const ambi_arg four = ambi_view(AMBI_I32, buffer, 4);
    REFUSED("double", "overlap", four, ints_in(tail));
    REFUSED("bump", "out of range", ambi_at(four, 8));
    REFUSED("bump", "out of range", ambi_at(four, UINT64_MAX));
    REFUSED("bump", "aligned", ambi_at(four, 2));
    REFUSED("as_i8", "must be a value", ambi_view(AMBI_I8, buffer, 1));
    OK(call("double", ARGS(ambi_at(four, 4), ints_in(tail))));
    expect_contents(buffer, NULL, INTS(1, 4, 6, 8, 10));

    ambi_entry *last = prepare_on(device, "last");
    int32_t value = 0;
    OK(ambi_entry_launch(last, NULL, ARGS(four, ambi_array(AMBI_I32, &value, 1)), &error));
    assert_int_equal(value, 8);
    OK(ambi_entry_launch(last, NULL, ARGS(ints_in(tail), ambi_view(AMBI_I32, buffer, 1)), &error));
    expect_contents(buffer, NULL, INTS(10, 4, 6, 8, 10));
    FAILS(ambi_entry_launch(last, NULL, ARGS(ambi_array(AMBI_I32, &value, 1)), &error),
          AMBI_ERROR_REFUSED, "copies nothing");
    REFUSED("last", "n > 0", ambi_view(AMBI_I32, buffer, 0));
    ambi_entry_release(last);
    ambi_buffer_release(tail);
    ambi_buffer_release(buffer);
}

static int64_t size_inferred(const char *entry, ambi_arg arg) {
    int64_t size = 0;
    OK(call(entry, ARGS(arg, ambi_array(AMBI_I64, &size, 1))));
    return size;
}

TEST(each_call_infers_its_own_types) {
    ambi_arg typed = ambi_int(1);
    typed.type = AMBI_U16;
    assert_int_equal(size_inferred("size_of", ambi_int(1)), 4);
    assert_int_equal(size_inferred("size_of", ambi_int(1LL << 40)), 8);
    assert_int_equal(size_inferred("size_of", typed), 2);
    assert_int_equal(size_inferred("size_of[i8]", ambi_int(1)), 1);
    int16_t data[12] = {0};
    const ambi_arg flat = ambi_array(AMBI_I16, data, 12);
    assert_int_equal(size_inferred("length_of", flat), 12);
    assert_int_equal(size_inferred("length_of", ambi_array(AMBI_I16, data, 5)), 5);
    assert_int_equal(size_inferred("lanes_of", flat), 2);
    assert_int_equal(size_inferred("lanes_of", ambi_matrix(flat, 4, 3)), 6);
    assert_int_equal(size_inferred("lanes_of", ambi_matrix(flat, 3, 4)), 8);
}

TEST(shared_memory_is_sized_by_the_launch_up_to_the_limit) {
    const int64_t too_many = device_number(AMBI_INFO_SHARED_BYTES) / 4 + 1, most = too_many - 65;
    int32_t *x = calloc((size_t)too_many, sizeof *x);
    x[0] = 5;
    REFUSED("reverse", "kernels.ambi:29:8: error: `reverse` needs",
            ambi_array(AMBI_I32, x, too_many));
    OK(call("reverse", ARGS(ambi_array(AMBI_I32, x, most))));
    assert_true(x[0] == 0 && x[most - 1] == 5);
    OK(call("reverse", ARGS(ambi_array(AMBI_I32, x, 0))));
    free(x);
}

TEST(a_value_too_large_to_pass_is_refused) {
    if (backend_is("sim"))
        skip();
    static int32_t table[10000];
    int32_t last = 0;
    ambi_program *wide = NULL;
    OK(ambi_compile("wide.ambi", "kernel wide(t: i32[10000], out y: i32) { y = t[9999]; }", NULL,
                    &wide, &error));
    const ambi_status status =
        ambi_call(device, wide, "wide",
                  ARGS(ambi_value(table, sizeof table), ambi_array(AMBI_I32, &last, 1)), &error);
    FAILS(status, AMBI_ERROR_COMPILE, "bytes");
    ambi_program_release(wide);
}

// So a library may turn a kernel into a host function, and its callers see no change.
TEST(a_host_function_refuses_whoever_calls_it) {
    const ambi_arg one = ambi_array(AMBI_I32, (int32_t[1]){0}, 1);
    REFUSED("last_of_rest", "error: `last` requires `n > 0`", one);
    REFUSED("shift_short", "error: shape mismatch", one);
    FAILS(call("as_positive", ARGS(ambi_int(0))), AMBI_ERROR_FAULT, "fault: `positive` requires");
}

TEST(a_wrong_specialization_is_reported_each_time) {
    int32_t y = 0;
    const ambi_arg result = ambi_array(AMBI_I32, &y, 1);
    for (int round = 0; round < 3; round++) {
        FAILS(call("spread_over", ARGS(ambi_int(-1), result)), AMBI_ERROR_COMPILE, "-1");
        OK(call("spread_over", ARGS(ambi_int(2), result)));
        assert_int_equal(y, 8);
    }
}

TEST(lengths_and_ranges_never_wrap) {
    const ambi_arg huge = ambi_uint(UINT64_MAX), one = ambi_array(AMBI_I32, (int32_t[1]){0}, 1);
    REFUSED("count_to", "18446744073709551615 overflows `i64`", huge, ambi_int(1));
    REFUSED("count_to", "`*` of 4294967296 and 4294967296 overflows", ambi_int(1),
            ambi_int(1LL << 32));
    REFUSED("padded", "overflows `i64`", huge, one);
    REFUSED("pad_by", "overflows `i64`", huge, one);
}

TEST(arrays_of_structs_are_given_whole_or_by_their_axes) {
    Body pairs[3][2] = {[2][1].mass = 5};
    const ambi_arg bodies = ambi_struct_array(sizeof(Body), pairs, 6);
    const ambi_arg forms[] = {ambi_struct_array(sizeof pairs[0], pairs, 3),
                              ambi_matrix(bodies, 3, 2)};
    for (size_t i = 0; i < COUNT(forms); i++) {
        float mass = 0;
        OK(call("second_mass", ARGS(forms[i], ambi_array(AMBI_F32, &mass, 1))));
        assert_true(mass == 5);
    }
    REFUSED("second_mass", "Body[2]", bodies);
    REFUSED("second_mass", "Body[2]", ambi_matrix(bodies, 2, 3));
    REFUSED("second_mass", "Body[2]", ambi_matrix(ambi_struct_array(4, pairs, 6), 3, 2));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_converted_by_value),
        cmocka_unit_test(numbers_that_do_not_fit_are_refused),
        cmocka_unit_test(values_of_every_width_reach_a_kernel),
        cmocka_unit_test(mismatched_arrays_are_refused_and_untouched),
        cmocka_unit_test(malformed_arguments_are_refused),
        cmocka_unit_test(omitted_outs_get_their_shapes_from_named_sizes),
        cmocka_unit_test(an_out_keeps_what_is_not_written_unless_it_is_fresh),
        cmocka_unit_test(only_what_can_matter_is_moved),
        cmocka_unit_test(a_cpu_writes_in_place_only_where_no_fault_can_come),
        cmocka_unit_test(host_arrays_obey_the_overlap_rule),
        cmocka_unit_test(buffers_are_checked_like_arrays),
        cmocka_unit_test(each_call_infers_its_own_types),
        cmocka_unit_test(a_value_too_large_to_pass_is_refused),
        cmocka_unit_test(shared_memory_is_sized_by_the_launch_up_to_the_limit),
        cmocka_unit_test(a_host_function_refuses_whoever_calls_it),
        cmocka_unit_test(a_wrong_specialization_is_reported_each_time),
        cmocka_unit_test(lengths_and_ranges_never_wrap),
        cmocka_unit_test(arrays_of_structs_are_given_whole_or_by_their_axes),
    };
    return RUN_TESTS(tests);
}
