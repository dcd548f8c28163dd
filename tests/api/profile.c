// Timing a stream's commands.
#include "support.h"

static double number_at(const ambi_profile *profile, size_t row, const char *name,
                        ambi_profile_key key) {
    assert_string_equal(ambi_profile_name(profile, row), name);
    return ambi_profile_number(profile, row, key);
}

TEST(launches_and_replays_are_counted_and_recording_is_not) {
    ambi_stream *stream = ambi_device_stream(device);
    ambi_entry *bump = prepare_on(device, "bump");
    ambi_buffer *x = NULL;
    ambi_graph *graph = NULL;
    ambi_profile *profile = NULL;
    OK(ambi_buffer_create(device, 3 * sizeof(int32_t), &x, &error));
    OK(ambi_profile_begin(stream, &error));
    OK(ambi_buffer_fill(x, 0, INTS(5), 3, stream, &error));
    for (int i = 0; i < 3; i++)
        OK(ambi_entry_launch(bump, stream, ARGS(ambi_view(AMBI_I32, x, 3)), &error));
    OK(ambi_graph_begin(stream, &error));
    OK(ambi_entry_launch(bump, stream, ARGS(ambi_view(AMBI_I32, x, 1)), &error));
    OK(ambi_graph_end(stream, &graph, &error));
    OK(ambi_graph_launch(graph, &error));
    OK(ambi_graph_launch(graph, &error));
    OK(ambi_profile_end(stream, &profile, &error));
    ambi_graph_release(graph);
    ambi_buffer_release(x);
    ambi_entry_release(bump);

    assert_int_equal(ambi_profile_count(profile), 2);
    assert_true(number_at(profile, 0, "(fill)", AMBI_PROFILE_BYTES) == 12);
    assert_true(number_at(profile, 1, "bump", AMBI_PROFILE_LAUNCHES) == 5);
    assert_true(number_at(profile, 1, "bump", AMBI_PROFILE_BYTES) == 2 * (3 * 12 + 2 * 4));
    assert_null(ambi_profile_name(profile, 2));
    ambi_profile_release(profile);
}

TEST(profiles_do_not_nest_and_may_be_left_open) {
    ambi_stream *stream = NULL;
    ambi_profile *profile = NULL;
    ambi_entry *bump = prepare_on(device, "bump");
    int32_t x = 0;
    OK(ambi_stream_create(device, &stream, &error));
    FAILS(ambi_profile_end(stream, &profile, &error), AMBI_ERROR_USAGE, "not being profiled");
    OK(ambi_profile_begin(stream, &error));
    FAILS(ambi_profile_begin(stream, &error), AMBI_ERROR_USAGE, "already");
    OK(ambi_entry_call(bump, stream, ARGS(ambi_array(AMBI_I32, &x, 1)), &error));
    assert_int_equal(x, 1);
    ambi_stream_release(stream);
    ambi_entry_release(bump);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(launches_and_replays_are_counted_and_recording_is_not),
        cmocka_unit_test(profiles_do_not_nest_and_may_be_left_open),
    };
    return RUN_TESTS(tests);
}
