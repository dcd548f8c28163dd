// Which compilers, of which versions, are taken to have a bug.
#include "../embedding/support.h"
#include "ir/target.h"

static Target named(Dialect dialect, const char *arch) {
    Target target;
    assert_true(target_named(dialect, arch, &target));
    return target;
}

static bool has(VendorCompiler compiler, const char *version, VendorBug bug) {
    Target target = named(DIALECT_OPENCL, NULL);
    target_identify(&target, compiler, version);
    return target_has_bug(&target, bug);
}

TEST(a_range_holds_its_first_version_and_not_the_fixed_one) {
    assert_false(has(COMPILER_RUSTICL, "21.9.9", BUG_LOW_GROUP_LIMIT));
    assert_true(has(COMPILER_RUSTICL, "22.0", BUG_LOW_GROUP_LIMIT));
    assert_true(has(COMPILER_RUSTICL, "22.3.6-1", BUG_LOW_GROUP_LIMIT));
    assert_false(has(COMPILER_RUSTICL, "23.0.0", BUG_LOW_GROUP_LIMIT));
}

TEST(an_unknown_version_has_every_bug_of_its_vendor_and_no_other) {
    static const char *const versions[] = {"", "main", "23", "99999999999999999999.1", "-1.0"};
    for (size_t i = 0; i < sizeof versions / sizeof *versions; i++) {
        assert_true(has(COMPILER_RUSTICL, versions[i], BUG_LOW_GROUP_LIMIT));
        assert_false(has(COMPILER_POCL, versions[i], BUG_LOW_GROUP_LIMIT));
    }
}

TEST(one_compilers_version_says_nothing_of_anothers) {
    assert_true(has(COMPILER_LLVMPIPE, "1.0", BUG_VISIBLE_NAN));
}

TEST(portable_source_suits_whatever_may_compile_it) {
    Target portable = named(DIALECT_OPENCL, NULL);
    const Target amd = named(DIALECT_OPENCL, "gfx90a"), sim = target_sim(1);
    assert_true(target_has_bug(&portable, BUG_VISIBLE_NAN));
    assert_true(target_has_bug(&portable, BUG_LOOP_UNROLLING));
    portable.is_cpu = true;
    assert_false(target_has_bug(&portable, BUG_LOOP_UNROLLING));
    assert_false(target_has_bug(&amd, BUG_LOOP_UNROLLING));
    assert_false(target_has_bug(&sim, BUG_VISIBLE_NAN));
}

TEST(amds_bugs_follow_its_compilers_into_both_dialects) {
    const Target hip = named(DIALECT_HIP, NULL), opencl = named(DIALECT_OPENCL, "gfx1151");
    const Target portable = named(DIALECT_OPENCL, NULL);
    assert_true(target_has_bug(&hip, BUG_SHORT_DIVISION));
    assert_true(target_has_bug(&opencl, BUG_SHORT_DIVISION));
    assert_false(target_has_bug(&portable, BUG_SHORT_DIVISION));
    assert_true(target_has_bug(&opencl, BUG_NATIVE_TAN));
    assert_false(target_has_bug(&hip, BUG_NATIVE_TAN));
    // A driver whose wavefronts are not its GPU's usual ones gets a portable target.
    assert_true(has(COMPILER_AMD_OPENCL, "", BUG_SHORT_DIVISION));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_range_holds_its_first_version_and_not_the_fixed_one),
        cmocka_unit_test(an_unknown_version_has_every_bug_of_its_vendor_and_no_other),
        cmocka_unit_test(one_compilers_version_says_nothing_of_anothers),
        cmocka_unit_test(portable_source_suits_whatever_may_compile_it),
        cmocka_unit_test(amds_bugs_follow_its_compilers_into_both_dialects),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
