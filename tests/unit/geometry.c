// Which groups a map kernel is launched in, for launches of each shape.
#include "check/check.h"
#include "lower/lower.h"
#include "syntax/program.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

static const char source[] =
    "kernel twice(in a: f32[h, w], out b: f32[h, w]) for y in h, x in w { b[y, x] = 2 * a[y, x]; }"
    "kernel flip(in a: f32[h, w], out b: f32[h, w]) for y in h, x in w {"
    "    b[y, x] = a[h - 1 - y, x]; }"
    "kernel turn(in a: f32[h, w], out b: f32[w, h]) for y in h, x in w { b[x, y] = a[y, x]; }";

typedef struct {
    const char *entry;
    int64_t h, w;
    uint32_t block[2], groups[2];
} Case;

static void check_case(Session *session, void *context) {
    Case *found = context;
    Target target;
    target_named(DIALECT_CUDA, "sm_90", &target);
    static const Options options = {0};
    const ImportedFile file = {"test.ambi", "test.ambi", source, strlen(source)};
    const Program *program = program_load(session, &file, &(Importer){0});
    const IrFunction *kernel = check_entry(checker_create(session, program, &target, &options),
                                           &(EntryRequest){.spelling = found->entry});
    const bool turns = strcmp(found->entry, "turn") == 0;
    const EvalArgument arguments[] = {
        {.view.dims = {found->h, found->w}},
        {.view.dims = {turns ? found->w : found->h, turns ? found->h : found->w}}};
    const EvalBinding binding = {.counts = {found->h, found->w}};
    const Variant variant =
        variant_for_launch(kernel, arguments, &binding, VARIANT_ALIGNED | VARIANT_DISTINCT);
    const LoweredKernel *lowered = lower_kernel(session, kernel, &target, &options, variant);
    uint32_t groups[3];
    if (lowered->fault_sites.count == 0 && lowered_grid(lowered, &binding, groups)) {
        memcpy(found->block, lowered->block, sizeof found->block);
        memcpy(found->groups, groups, sizeof found->groups);
    }
}

static void expect(Case wanted) {
    Session session = {0};
    Case found = {wanted.entry, wanted.h, wanted.w, {0}, {0}};
    assert_true(session_run_deep(&session, check_case, &found));
    session_free(&session);
    for (int d = 0; d < 2; d++) {
        assert_int_equal(found.block[d], wanted.block[d]);
        assert_int_equal(found.groups[d], wanted.groups[d]);
    }
}

static void test_long_rows_keep_their_axes(void **state) {
    (void)state;
    expect((Case){"twice", 1024, 1024, {64, 2}, {4, 256}});
    expect((Case){"flip", 1024, 1024, {64, 2}, {4, 256}});
}

static void test_short_rows_are_collapsed_or_folded(void **state) {
    (void)state;
    expect((Case){"twice", 1024, 128, {128, 1}, {256, 1}});
    expect((Case){"flip", 1024, 128, {128, 1}, {128, 1}});
}

static void test_idle_groups_are_collapsed_at_a_cost(void **state) {
    (void)state;
    expect((Case){"twice", 1 << 20, 3, {128, 1}, {3 << 11, 1}});
    expect((Case){"twice", 1, 1 << 20, {128, 1}, {1 << 11, 1}});
    expect((Case){"flip", 1 << 20, 3, {128, 1}, {3 << 11, 1}});
    expect((Case){"flip", 100, 3, {64, 4}, {1, 25}});
}

static void test_a_transpose_has_square_warps_or_all_its_rows(void **state) {
    (void)state;
    expect((Case){"turn", 1024, 1024, {8, 32}, {64, 8}});
    expect((Case){"turn", 4, 1 << 20, {32, 8}, {1 << 13, 1}});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_long_rows_keep_their_axes),
        cmocka_unit_test(test_short_rows_are_collapsed_or_folded),
        cmocka_unit_test(test_idle_groups_are_collapsed_at_a_cost),
        cmocka_unit_test(test_a_transpose_has_square_warps_or_all_its_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
