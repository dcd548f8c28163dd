// Arguments with strides and with leading axes, in the host's memory and in buffers.
#include "support.h"

enum { POOL_BYTES = 1024, MOST_AXES = 4 };

// Of i32, in one pool that holds all the arguments of a call. The numbers are bytes.
typedef struct {
    int64_t start;
    size_t rank;
    int64_t shape[MOST_AXES], strides[MOST_AXES];
} Part;

typedef struct {
    _Alignas(16) unsigned char bytes[POOL_BYTES];
} Pool;

static Pool new_pool(void) {
    Pool pool;
    for (size_t i = 0; i < POOL_BYTES; i++)
        pool.bytes[i] = (unsigned char)(i * 7 + i / 256);
    return pool;
}

static int64_t count_of(const Part *part) {
    int64_t count = 1;
    for (size_t axis = 0; axis < part->rank; axis++)
        count *= part->shape[axis];
    return count;
}

static int64_t place_of(const Part *part, int64_t index) {
    int64_t place = part->start;
    for (size_t axis = part->rank; axis-- > 0; index /= part->shape[axis])
        place += index % part->shape[axis] * part->strides[axis];
    return place;
}

// y = factor * x + slope * (the element's number).
static void compute(Pool *pool, const Part *x, const Part *y, uint32_t factor, uint32_t slope) {
    for (int64_t i = 0; i < count_of(x); i++) {
        uint32_t value;
        memcpy(&value, pool->bytes + place_of(x, i), sizeof value);
        value = factor * value + slope * (uint32_t)i;
        memcpy(pool->bytes + place_of(y, i), &value, sizeof value);
    }
}

static ambi_arg on_host(Pool *pool, const Part *part) {
    const ambi_arg array = ambi_array(AMBI_I32, pool->bytes + part->start, 0);
    return ambi_strided(ambi_shaped(array, part->rank, part->shape), part->strides);
}

static ambi_arg in_buffer(ambi_buffer *buffer, const Part *part) {
    const ambi_arg view = ambi_at(ambi_view(AMBI_I32, buffer, 0), (uint64_t)part->start);
    return ambi_strided(ambi_shaped(view, part->rank, part->shape), part->strides);
}

// The whole pool is compared, so a write to a gap shows.
static void expect_tripled_on_host(const char *entry, Part x, Part y) {
    Pool pool = new_pool(), wanted = pool;
    compute(&wanted, &x, &y, 3, 0);
    OK(ambi_call(device, program, entry, ARGS(on_host(&pool, &x), on_host(&pool, &y)), &error));
    expect_bytes(&pool, &wanted, sizeof pool);
}

static void expect_tripled(const char *entry, Part x, Part y) {
    expect_tripled_on_host(entry, x, y);
    Pool pool = new_pool();
    ambi_buffer *buffer = buffer_on(device, &pool, sizeof pool);
    compute(&pool, &x, &y, 3, 0);
    OK(ambi_call(device, program, entry, ARGS(in_buffer(buffer, &x), in_buffer(buffer, &y)),
                 &error));
    expect_contents(buffer, NULL, &pool, sizeof pool);
    ambi_buffer_release(buffer);
}

// In both kinds of memory, unless the host's has no such rule.
static void expect_refused(Part x, Part y, bool on_host_too, const char *words) {
    Pool pool = new_pool();
    ambi_buffer *buffer = buffer_on(device, &pool, sizeof pool);
    FAILS(ambi_call(device, program, "triple[i32]",
                    ARGS(in_buffer(buffer, &x), in_buffer(buffer, &y)), &error),
          AMBI_ERROR_REFUSED, words);
    if (on_host_too)
        FAILS(ambi_call(device, program, "triple[i32]",
                        ARGS(on_host(&pool, &x), on_host(&pool, &y)), &error),
              AMBI_ERROR_REFUSED, words);
    expect_contents(buffer, NULL, &pool, sizeof pool);
    ambi_buffer_release(buffer);
}

static const Part PLAIN = {512, 2, {3, 5}, {20, 4}};
static const Part EVENS = {0, 2, {3, 5}, {48, 8}}, ODDS = {4, 2, {3, 5}, {48, 8}};

TEST(sliced_transposed_reversed_and_broadcast) {
    const Part block = {36, 2, {3, 5}, {32, 4}}, transposed = {256, 2, {3, 5}, {4, 12}};
    const Part reversed = {56, 2, {3, 5}, {-20, -4}}, broadcast = {8, 2, {3, 5}, {0, 4}};
    expect_tripled("triple[i32]", block, transposed);
    expect_tripled("triple[i32]", transposed, reversed);
    expect_tripled("triple[i32]", broadcast, PLAIN);
    expect_tripled("triple[i32]", (Part){0, 2, {0, 5}, {-4000, 0}}, (Part){0, 2, {0, 5}, {0, 0}});
}

TEST(views_may_interleave_or_be_the_very_same) {
    expect_tripled("triple[i32]", EVENS, ODDS);
    expect_tripled("triple[i32]", ODDS, ODDS);
    expect_refused(EVENS, (Part){8, 2, {3, 5}, {48, 8}}, true, "overlap");
    expect_refused((Part){0, 2, {3, 3}, {12, 4}}, (Part){0, 2, {3, 3}, {4, 12}}, true, "overlap");
}

TEST(leading_axes) {
    const Part merging = {0, 4, {2, 3, 2, 2}, {96, 32, 16, 8}};
    const Part apart = {512, 4, {2, 3, 2, 2}, {-200, 8, 32, 4}};
    expect_tripled("triple[i32]", merging, apart);
    expect_tripled("triple[i32]", (Part){0, 1, {5}, {8}}, (Part){4, 1, {5}, {8}});
    expect_refused((Part){0, 3, {2, 3, 1}, {12, 4, 4}}, (Part){64, 3, {3, 2, 1}, {8, 4, 4}}, true,
                   "its leading axes are [3, 2], but `x` has [2, 3]");

    Pool pool = new_pool();
    ambi_arg shapes[2];
    ambi_entry *entry = prepare_on(device, "triple[i32]");
    OK(ambi_entry_shapes(entry, ARGS(on_host(&pool, &apart)), shapes, &error));
    assert_int_equal(shapes[1].rank, apart.rank);
    expect_bytes(shapes[1].shape, apart.shape, sizeof apart.shape);
    ambi_entry_release(entry);
}

TEST(the_lanes_of_vectors_may_be_apart) {
    const Part planes = {0, 3, {2, 4, 3}, {16, 4, 64}}, padded = {512, 3, {2, 4, 3}, {64, 16, 4}};
    expect_tripled("triple[i32x3]", planes, padded);
    expect_tripled("triple[i32x3]", padded, planes);
}

TEST(only_the_hosts_strides_may_be_misaligned) {
    const Part packed = {1, 2, {3, 5}, {25, 5}};
    expect_tripled_on_host("triple[i32]", packed, PLAIN);
    expect_tripled_on_host("triple[i32]", PLAIN, packed);
    expect_refused((Part){0, 2, {3, 5}, {40, 6}}, PLAIN, false, "not aligned to 4 bytes");
}

TEST(what_leaves_its_buffer_or_overlaps_itself_is_refused) {
    expect_refused((Part){36, 2, {3, 5}, {-20, 4}}, PLAIN, false, "out of range");
    expect_refused((Part){0, 2, {3, 5}, {4, 256}}, PLAIN, false, "out of range");
    expect_refused((Part){0, 2, {3, 5}, {INT64_MIN, 4}}, PLAIN, true, "past any memory");
    expect_refused(PLAIN, (Part){0, 2, {3, 5}, {0, 4}}, true, "overlaps itself");
    expect_refused(PLAIN, (Part){0, 2, {3, 5}, {16, 4}}, true, "overlaps itself");
}

TEST(a_fresh_argument_is_cleared_but_not_its_gaps) {
    int32_t y[] = {5, 6, 7, 8, 9};
    const int64_t backwards[] = {-8};
    ambi_buffer *buffer = buffer_on(device, y, sizeof y);
    const ambi_arg both[] = {ambi_array(AMBI_I32, y + 4, 3),
                             ambi_at(ambi_view(AMBI_I32, buffer, 3), 16)};
    for (size_t i = 0; i < COUNT(both); i++)
        OK(ambi_call(device, program, "evens", ARGS(ambi_fresh(ambi_strided(both[i], backwards))),
                     &error));
    expect_bytes(y, INTS(1, 6, 0, 8, 1));
    expect_contents(buffer, NULL, y, sizeof y);
    ambi_buffer_release(buffer);
}

TEST(a_graph_keeps_its_strides_and_packs_at_each_replay) {
    Pool pool = new_pool();
    Part x = EVENS, y = ODDS;
    ambi_buffer *buffer = buffer_on(device, &pool, sizeof pool);
    ambi_entry *triple = prepare_on(device, "triple[i32]"), *dense = prepare_on(device, "bump_all");
    assert_int_equal(ambi_signature_parameter_flags(ambi_entry_signature(dense), 0), AMBI_DENSE);
    ambi_stream *stream = ambi_device_stream(device);
    ambi_graph *graph = NULL;
    OK(ambi_graph_begin(stream, &error));
    OK(ambi_entry_launch(dense, stream, ARGS(in_buffer(buffer, &x)), &error));
    OK(ambi_entry_launch(triple, stream, ARGS(in_buffer(buffer, &x), in_buffer(buffer, &y)),
                         &error));
    memset(x.strides, 0, sizeof x.strides);
    OK(ambi_graph_end(stream, &graph, &error));
    for (int replay = 0; replay < 2; replay++) {
        OK(ambi_graph_launch(graph, &error));
        compute(&pool, &EVENS, &EVENS, 1, 1);
        compute(&pool, &EVENS, &ODDS, 3, 0);
        expect_contents(buffer, stream, &pool, sizeof pool);
    }
    ambi_graph_release(graph);
    ambi_entry_release(dense);
    ambi_entry_release(triple);
    ambi_buffer_release(buffer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sliced_transposed_reversed_and_broadcast),
        cmocka_unit_test(views_may_interleave_or_be_the_very_same),
        cmocka_unit_test(leading_axes),
        cmocka_unit_test(the_lanes_of_vectors_may_be_apart),
        cmocka_unit_test(only_the_hosts_strides_may_be_misaligned),
        cmocka_unit_test(what_leaves_its_buffer_or_overlaps_itself_is_refused),
        cmocka_unit_test(a_fresh_argument_is_cleared_but_not_its_gaps),
        cmocka_unit_test(a_graph_keeps_its_strides_and_packs_at_each_replay),
    };
    return RUN_TESTS(tests);
}
