// Candidates, choices, and the file that keeps them.
#include "support.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static char path[] = "/tmp/ambi-tuning-XXXXXX";

static int32_t step_at(const char *entry, int64_t length) {
    int32_t x[1024] = {0};
    OK(ambi_call(device, program, entry, ARGS(ambi_array(AMBI_I32, x, length)), &error));
    return x[0];
}

static int32_t step_of(const char *entry) {
    return step_at(entry, 3);
}

static void choose_step(ambi_tuning *tuning, ambi_entry *entry, int64_t step) {
    ambi_entry *tuned = NULL;
    OK(ambi_entry_retune(entry, &step, 1, &tuned, &error));
    OK(ambi_tuning_choose(tuning, tuned, &error));
    ambi_entry_release(tuned);
}

static void apply_file(void) {
    ambi_tuning *tuning = NULL;
    OK(ambi_tuning_load(path, &tuning, &error));
    OK(ambi_device_set_tuning(device, tuning, &error));
    ambi_tuning_release(tuning);
}

TEST(the_last_choice_is_saved_and_applied) {
    ambi_entry *stride = prepare_on(device, "stride");
    size_t count = 0;
    assert_int_equal(ambi_entry_tune_count(stride), 1);
    assert_string_equal(ambi_entry_tune_name(stride, 0), "STEP");
    const int64_t *values = ambi_entry_tune_values(stride, 0, &count);
    assert_true(count == 3 && values[2] == 4);

    ambi_tuning *tuning = NULL;
    OK(ambi_tuning_create(&tuning, &error));
    choose_step(tuning, stride, 4);
    choose_step(tuning, stride, 2);
    FAILS(ambi_tuning_save(tuning, "/nowhere/tuning", &error), AMBI_ERROR_FILE,
          "`/nowhere/tuning`: there is no such folder");
    OK(ambi_tuning_save(tuning, path, &error));
    ambi_tuning_release(tuning);
    ambi_entry_release(stride);

    assert_int_equal(step_of("stride"), 1);
    apply_file();
    assert_int_equal(step_of("stride"), 2);
    assert_int_equal(step_of("stride[STEP = 1]"), 1);
    OK(ambi_device_set_tuning(device, NULL, &error));
    assert_int_equal(step_of("stride"), 1);
}

TEST(what_the_spelling_settles_is_not_tuned) {
    const char *spellings[] = {"stride[2]", "stride[STEP = 1]"};
    for (size_t i = 0; i < COUNT(spellings); i++) {
        ambi_entry *entry = prepare_on(device, spellings[i]);
        assert_int_equal(ambi_entry_tune_count(entry), 0);
        ambi_entry_release(entry);
    }
}

static void write_file(const char *before, const char *after) {
    const ambi_device_info *info = ambi_device_get_info(device);
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    fprintf(file, "%s%s %s%s", before, ambi_device_info_text(info, AMBI_INFO_BACKEND),
            ambi_device_info_text(info, AMBI_INFO_NAME), after);
    fclose(file);
}

TEST(a_file_is_read_as_editors_save_it) {
    write_file("\xEF\xBB\xBF"
               "ambi-tuning 1 \r\n \t\r\ncuda Other\tstride[1]\tSTEP=4\r\n",
               "\tstride[1]\tGONE=-3 STEP=2");
    apply_file();
    assert_int_equal(step_of("stride"), 2);
    write_file("ambi-tuning 1\n", " Mark II\tstride[1]\tSTEP=2\n");
    apply_file();
    assert_int_equal(step_of("stride"), 1);
}

TEST(a_value_that_no_longer_suits_is_blamed_on_the_tuning) {
    ambi_entry *entry = NULL;
    write_file("ambi-tuning 1\n", "\tstride[1]\tSTEP=99999999999\n");
    apply_file();
    FAILS(ambi_entry_prepare(device, program, "stride", NULL, 0, &entry, &error),
          AMBI_ERROR_COMPILE, "the device's tuning");
    OK(ambi_device_set_tuning(device, NULL, &error));
}

TEST(a_damaged_file_is_refused) {
    ambi_tuning *tuning = NULL;
    write_file("ambi-tuning 10\n", "\tstride[1]\tSTEP=2\n");
    FAILS(ambi_tuning_load(path, &tuning, &error), AMBI_ERROR_FILE, "later release");
    write_file("", "\tstride[1]\tSTEP=2\n");
    FAILS(ambi_tuning_load(path, &tuning, &error), AMBI_ERROR_FILE, "not a tuning file");
    const char *endings[] = {"",
                             "\tstride[1]\t",
                             "\tstride[1]\tSTEP=",
                             "\tstride[1]\tSTEP=2x",
                             "\tstride[1]\tSTEP=9223372036854775808",
                             "\tstride[1]\tn=4\tSTEP",
                             "\tstride[1]\tn=4\tn=4\tSTEP=2",
                             "\tstride[1]\tdefaults\tSTEP=2"};
    for (size_t i = 0; i < COUNT(endings); i++) {
        write_file("ambi-tuning 1\n", endings[i]);
        FAILS(ambi_tuning_load(path, &tuning, &error), AMBI_ERROR_FILE, "line 2");
    }
    FAILS(ambi_tuning_load("tests", &tuning, &error), AMBI_ERROR_FILE, "it is a folder");
}

TEST(saving_keeps_links_pipes_and_permissions) {
    char other[sizeof path + 8], text[32] = "";
    struct stat status;
    ambi_tuning *empty = NULL;
    OK(ambi_tuning_create(&empty, &error));
    snprintf(other, sizeof other, "%s.other", path);
    write_file("ambi-tuning 1\n", "\tstride[1]\tSTEP=2\n");
    assert_true(chmod(path, 0640) == 0 && symlink(path, other) == 0);
    OK(ambi_tuning_save(empty, other, &error));
    assert_true(lstat(other, &status) == 0 && S_ISLNK(status.st_mode));
    assert_true(stat(path, &status) == 0 && (status.st_mode & 0777) == 0640);
    assert_int_equal(status.st_size, strlen("ambi-tuning 1\n"));

    assert_true(unlink(other) == 0 && mkfifo(other, 0600) == 0);
    const int reader = open(other, O_RDONLY | O_NONBLOCK);
    OK(ambi_tuning_save(empty, other, &error));
    assert_true(read(reader, text, sizeof text - 1) > 0);
    assert_string_equal(text, "ambi-tuning 2\n");
    close(reader);
    unlink(other);
    ambi_tuning_release(empty);
}

TEST(the_defaults_may_be_chosen_and_a_file_may_be_empty) {
    ambi_entry *stride = prepare_on(device, "stride"), *bump = prepare_on(device, "bump");
    ambi_tuning *tuning = NULL;
    assert_int_equal(truncate(path, 0), 0);
    OK(ambi_tuning_load(path, &tuning, &error));
    FAILS(ambi_tuning_choose(tuning, bump, &error), AMBI_ERROR_USAGE, "no parameter to tune");
    choose_step(tuning, stride, 4);
    OK(ambi_tuning_choose(tuning, stride, &error));
    OK(ambi_tuning_save(tuning, path, &error));
    apply_file();
    assert_int_equal(step_of("stride"), 1);
    ambi_tuning_release(tuning);
    ambi_entry_release(stride);
    ambi_entry_release(bump);
}

static void expect_file(const char *present, const char *absent) {
    char text[1024] = "";
    FILE *file = fopen(path, "rb");
    assert_true(file && fread(text, 1, sizeof text - 1, file) > 0);
    fclose(file);
    assert_non_null(strstr(text, present));
    assert_null(strstr(text, absent));
}

TEST(a_set_changes_only_what_it_chose_in_the_file_that_it_came_from) {
    ambi_entry *stride = prepare_on(device, "stride");
    ambi_tuning *tuning = NULL;
    write_file("ambi-tuning 1\ncuda A\tk\tN=1\ncuda Gone\tk\tN=1\n", "\tstride[1]\tSTEP=2\n");
    OK(ambi_tuning_load(path, &tuning, &error));
    choose_step(tuning, stride, 4);
    write_file("ambi-tuning 1\ncuda A\tk\tN=7\ncuda B\tk\tN=8\n", "\tstride[1]\tSTEP=3\n");
    OK(ambi_tuning_save(tuning, path, &error));
    expect_file("cuda A\tk\tN=7\ncuda B\tk\tN=8\n", "Gone");
    expect_file("STEP=4\n", "STEP=3");

    write_file("ambi-tuning 1\n", "\tstride[1]\tSTEP=3\n");
    OK(ambi_tuning_save(tuning, path, &error));
    expect_file("STEP=3\n", "STEP=4");
    OK(ambi_tuning_choose(tuning, stride, &error));
    OK(ambi_tuning_save(tuning, path, &error));
    expect_file("ambi-tuning 2\n", "STEP");

    write_file("ambi-tuning 3\n", "\n");
    FAILS(ambi_tuning_save(tuning, path, &error), AMBI_ERROR_FILE, "later release");
    assert_int_equal(unlink(path), 0);
    OK(ambi_tuning_save(tuning, path, &error));
    expect_file("cuda A\tk\tN=1\ncuda Gone\tk\tN=1\n", "STEP");
    ambi_tuning_release(tuning);
    ambi_entry_release(stride);
}

// With no step, it chooses the defaults.
static void choose_at(ambi_tuning *tuning, int64_t length, int64_t step) {
    ambi_entry *stride = prepare_on(device, "stride"), *tuned = NULL;
    OK(ambi_entry_retune(stride, &step, step != 0, &tuned, &error));
    OK(ambi_tuning_choose_for(tuning, tuned, ARGS(ambi_array(AMBI_I32, &step, length)), &error));
    OK(ambi_tuning_save(tuning, path, &error));
    apply_file();
    ambi_entry_release(tuned);
    ambi_entry_release(stride);
}

TEST(a_call_takes_the_choice_of_the_nearest_size_class) {
    ambi_tuning *tuning = NULL;
    OK(ambi_tuning_create(&tuning, &error));
    choose_at(tuning, 1000, 2);
    choose_at(tuning, 3, 2);
    choose_at(tuning, 33, 0);
    choose_at(tuning, 4, 4);
    expect_file("\tstride[1]\tn=1024\tSTEP=2\n", "n=4\tSTEP=2");
    const int32_t steps[][2] = {{1, 4}, {8, 4}, {17, 1}, {128, 1}, {257, 2}, {1024, 2}};
    for (size_t i = 0; i < COUNT(steps); i++)
        assert_int_equal(step_at("stride", steps[i][0]), steps[i][1]);

    ambi_entry *stride = prepare_on(device, "stride"), *selected = NULL;
    assert_true(ambi_entry_is_tuned_for(stride, ARGS(ambi_array(AMBI_I32, path, 513))));
    assert_false(ambi_entry_is_tuned_for(stride, ARGS(ambi_array(AMBI_I32, path, 512))));
    OK(ambi_entry_select(stride, ARGS(ambi_array(AMBI_I32, path, 512)), &selected, &error));
    assert_string_equal(ambi_signature_entry(ambi_entry_signature(stride)), "stride[4]");
    ambi_entry_release(stride);
    assert_string_equal(ambi_signature_entry(ambi_entry_signature(selected)), "stride[2]");
    OK(ambi_tuning_choose(tuning, selected, &error));
    OK(ambi_tuning_save(tuning, path, &error));
    expect_file("\tstride[1]\tSTEP=2\n", "n=");
    ambi_entry_release(selected);

    choose_at(tuning, 4, 4);
    assert_int_equal(step_at("stride", 4), 4);
    assert_int_equal(step_at("stride", 5), 2);
    ambi_tuning_release(tuning);
    OK(ambi_device_set_tuning(device, NULL, &error));
}

TEST(a_choice_whose_requirement_fails_yields_to_another) {
    const ambi_device_info *info = ambi_device_get_info(device);
    char rest[512];
    snprintf(rest, sizeof rest,
             "\teven_stride[1]\tn=8\tSTEP=2\n%s %s\teven_stride[1]\tn=512\tSTEP=4\n",
             ambi_device_info_text(info, AMBI_INFO_BACKEND),
             ambi_device_info_text(info, AMBI_INFO_NAME));
    write_file("ambi-tuning 2\n", rest);
    apply_file();
    assert_int_equal(step_at("even_stride", 6), 2);
    assert_int_equal(step_at("even_stride", 510), 2);
    assert_int_equal(step_at("even_stride", 508), 4);
    OK(ambi_device_set_tuning(device, NULL, &error));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_last_choice_is_saved_and_applied),
        cmocka_unit_test(a_call_takes_the_choice_of_the_nearest_size_class),
        cmocka_unit_test(a_choice_whose_requirement_fails_yields_to_another),
        cmocka_unit_test(what_the_spelling_settles_is_not_tuned),
        cmocka_unit_test(a_set_changes_only_what_it_chose_in_the_file_that_it_came_from),
        cmocka_unit_test(a_file_is_read_as_editors_save_it),
        cmocka_unit_test(a_value_that_no_longer_suits_is_blamed_on_the_tuning),
        cmocka_unit_test(a_damaged_file_is_refused),
        cmocka_unit_test(saving_keeps_links_pipes_and_permissions),
        cmocka_unit_test(the_defaults_may_be_chosen_and_a_file_may_be_empty),
    };
    close(mkstemp(path));
    const int failures = RUN_TESTS(tests);
    unlink(path);
    return failures;
}
