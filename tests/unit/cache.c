// The disk cache, over a back end whose binary is the source text, repeated.
#define _GNU_SOURCE
#include "core/cache.h"
#include "core/digest.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <cmocka.h>

typedef enum { FAILED, BUILT, LOADED, LOADED_DAMAGED } Outcome;
enum { PATH_BYTES = 512, MIB = 1 << 20 };

static char folder[64];
static const char *identity;
static size_t binary_bytes;
static bool was_damaged;

static void put_identity(BackendDevice *device, Text *text) {
    (void)device;
    text_put(text, identity);
}

static bool build_copy(BackendDevice *device, const BuildRequest *request, BackendModule **module,
                       Text *binary, BackendError *error) {
    (void)device, (void)module, (void)error;
    while (binary && binary->length < binary_bytes)
        text_put_char(binary, request->text[binary->length % request->length]);
    return true;
}

static bool load_copy(BackendDevice *device, const BuildRequest *request, const void *binary,
                      size_t size, BackendModule **module, BackendError *error) {
    (void)device, (void)module, (void)error;
    was_damaged = size != binary_bytes;
    for (size_t i = 0; i < size; i++)
        was_damaged |= ((const char *)binary)[i] != request->text[i % request->length];
    return true;
}

static Outcome fetch_with(const char *text, const char *const *flags) {
    static const Backend copier = {
        .name = "copier", .build_identity = put_identity, .build = build_copy, .load = load_copy};
    BackendDevice device = {.backend = &copier};
    BackendModule *module;
    bool was_cached;
    if (!cache_build(&device, &(BuildRequest){"name", text, strlen(text), flags}, &module,
                     &was_cached, &(BackendError){0}))
        return FAILED;
    return !was_cached ? BUILT : was_damaged ? LOADED_DAMAGED : LOADED;
}

static Outcome fetch(const char *text) {
    return fetch_with(text, NULL);
}

static uint64_t entry_count(void) {
    uint64_t entries, bytes;
    assert_true(cache_measure(&entries, &bytes, &(BackendError){0}));
    return entries;
}

static void find_only_entry(char path[PATH_BYTES]) {
    glob_t found;
    snprintf(path, PATH_BYTES, "%s/*", folder);
    assert_int_equal(glob(path, 0, NULL, &found), 0);
    assert_int_equal(found.gl_pathc, 1);
    snprintf(path, PATH_BYTES, "%s", found.gl_pathv[0]);
    globfree(&found);
}

static int make_folder(void **state) {
    (void)state;
    identity = "driver 1";
    binary_bytes = 100;
    strcpy(folder, "/tmp/ambi-cache-XXXXXX");
    unsetenv("AMBI_CACHE");
    return !mkdtemp(folder) || rmdir(folder) || setenv("AMBI_CACHE_DIR", folder, 1);
}

static int remove_folder(void **state) {
    (void)state;
    setenv("AMBI_CACHE_DIR", folder, 1);
    return !cache_clear(&(BackendError){0}) || (rmdir(folder) != 0 && access(folder, F_OK) == 0);
}

static void expect_digest(const char *text, size_t length, const char *expected) {
    uint8_t digest[DIGEST_BYTES];
    char digits[2 * DIGEST_BYTES + 1];
    digest_compute(text, length, digest);
    for (int i = 0; i < DIGEST_BYTES; i++)
        snprintf(digits + 2 * i, 3, "%02x", digest[i]);
    assert_string_equal(digits, expected);
}

// NIST's examples.
static void digests_are_sha256(void **state) {
    (void)state;
    static char million[1000000];
    memset(million, 'a', sizeof million);
    expect_digest("", 0, "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
    expect_digest("abc", 3, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    expect_digest("abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq", 56,
                  "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1");
    expect_digest(million, sizeof million,
                  "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0");
}

static void all_that_matters_is_in_the_key(void **state) {
    (void)state;
    assert_int_equal(fetch("a"), BUILT);
    assert_int_equal(fetch("a"), LOADED);
    assert_int_equal(fetch("b"), BUILT);
    assert_int_equal(fetch_with("a", (const char *[]){"-x", "-y", NULL}), BUILT);
    assert_int_equal(fetch_with("a", (const char *[]){"-x-y", NULL}), BUILT);
    identity = "driver 2";
    assert_int_equal(fetch("a"), BUILT);
    assert_int_equal(entry_count(), 5);
}

// If this fails, the format has changed, and needs a new version and a new sample.
static void an_entry_of_this_version_is_found_and_read(void **state) {
    (void)state;
    char entry[1024], path[PATH_BYTES];
    const int sample = open("tests/api/stored/cache-1.bin", O_RDONLY);
    const ssize_t size = read(sample, entry, sizeof entry);
    snprintf(path, sizeof path, "%s/%s.ambi-cache", folder,
             "c2fb38fe40e4141bd8889d66ac42ea8596cf0db348ac82e6bad881ac80a39587");
    assert_true(size > 0 && mkdir(folder, 0700) == 0);
    const int copy = open(path, O_WRONLY | O_CREAT, 0600);
    assert_int_equal(write(copy, entry, (size_t)size), size);
    close(sample);
    close(copy);
    assert_int_equal(fetch_with("text", (const char *[]){"-flag", NULL}), LOADED);
}

static void any_damage_is_a_miss(void **state) {
    (void)state;
    char path[PATH_BYTES];
    struct stat status;
    fetch("a");
    find_only_entry(path);
    assert_int_equal(stat(path, &status), 0);
    for (off_t at = 0; at < status.st_size; at++) {
        const int file = open(path, O_RDWR);
        char byte;
        assert_int_equal(pread(file, &byte, 1, at), 1);
        assert_int_equal(pwrite(file, &(char){byte ^ 1}, 1, at), 1);
        close(file);
        assert_int_equal(fetch("a"), BUILT);
        assert_int_equal(truncate(path, at), 0);
        assert_int_equal(fetch("a"), BUILT);
    }
    assert_int_equal(fetch("a"), LOADED);
}

static void entries_are_private(void **state) {
    (void)state;
    char path[PATH_BYTES];
    struct stat status;
    fetch("a");
    find_only_entry(path);
    assert_true(stat(folder, &status) == 0 && (status.st_mode & 077) == 0);
    assert_true(stat(path, &status) == 0 && (status.st_mode & 077) == 0);
    assert_int_equal(chmod(path, 0666), 0);
    assert_int_equal(fetch("a"), BUILT);
    if (chown(path, geteuid() + 1, (gid_t)-1) == 0) // only root can give a file away
        assert_int_equal(fetch("a"), BUILT);
    assert_true(unlink(path) == 0 && mkfifo(path, 0600) == 0);
    assert_int_equal(fetch("a"), BUILT);
    assert_int_equal(fetch("a"), LOADED);
}

static void off_or_unwritable_is_a_miss(void **state) {
    (void)state;
    setenv("AMBI_CACHE", "off", 1);
    assert_int_equal(fetch("a"), BUILT);
    assert_int_not_equal(access(folder, F_OK), 0);
    unsetenv("AMBI_CACHE");

    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, usual.rlim_max});
    const Outcome outcome = fetch("a");
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_int_equal(outcome, BUILT);

    setenv("AMBI_CACHE_DIR", "/dev/null/cache", 1);
    assert_int_equal(fetch("a"), BUILT);
    assert_int_equal(fetch("a"), BUILT);
}

static void plant_file(char path[PATH_BYTES], int number, const char *suffix, off_t bytes,
                       time_t age) {
    snprintf(path, PATH_BYTES, "%s/%064d%s", folder, number, suffix);
    const int file = open(path, O_WRONLY | O_CREAT, 0600);
    const struct timespec then = {.tv_sec = time(NULL) - age};
    assert_true(ftruncate(file, bytes) == 0 &&
                futimens(file, (struct timespec[]){then, then}) == 0);
    close(file);
}

static void trimming_and_clearing_take_only_what_they_should(void **state) {
    (void)state;
    char used[PATH_BYTES], recent[PATH_BYTES], old[PATH_BYTES], dead_draft[PATH_BYTES],
        live_draft[PATH_BYTES], stranger[PATH_BYTES];
    fetch("a");
    find_only_entry(used);
    assert_int_equal(utimensat(AT_FDCWD, used, (struct timespec[]){{1, 0}, {1, 0}}, 0), 0);
    assert_int_equal(fetch("a"), LOADED);
    plant_file(recent, 1, ".ambi-cache", 200 * MIB, 100);
    plant_file(old, 2, ".ambi-cache", 60 * MIB, 200);
    plant_file(dead_draft, 3, ".ambi-cache.abcdef", 1, 7200);
    plant_file(live_draft, 4, ".ambi-cache.abcdef", 1, 0);
    plant_file(stranger, 5, ".txt", 1, 7200);
    binary_bytes = 4 * MIB;
    assert_int_equal(fetch("b"), BUILT);
    assert_true(access(used, F_OK) == 0 && access(recent, F_OK) == 0 &&
                access(live_draft, F_OK) == 0);
    assert_true(access(old, F_OK) != 0 && access(dead_draft, F_OK) != 0);
    assert_true(cache_clear(&(BackendError){0}));
    assert_int_equal(unlink(stranger), 0);
    assert_int_equal(rmdir(folder), 0);
}

static void many_processes_share_an_empty_cache(void **state) {
    (void)state;
    enum { PROCESSES = 64 };
    int gate[2], status;
    binary_bytes = 50000;
    assert_int_equal(pipe(gate), 0);
    for (int i = 0; i < PROCESSES; i++)
        if (fork() == 0) {
            close(gate[1]);
            const bool is_open = read(gate[0], &status, 1) == 0;
            const Outcome first = fetch("shared");
            _exit(is_open && (first == BUILT || first == LOADED) && fetch("shared") == LOADED ? 0
                                                                                              : 1);
        }
    close(gate[0]);
    close(gate[1]);
    for (int i = 0; i < PROCESSES; i++)
        assert_true(wait(&status) > 0 && status == 0);
    assert_int_equal(entry_count(), 1);
}

static bool has_draft(void) {
    char pattern[PATH_BYTES];
    glob_t found = {0};
    snprintf(pattern, sizeof pattern, "%s/*.ambi-cache.*", folder);
    const bool exists = glob(pattern, 0, NULL, &found) == 0;
    globfree(&found);
    return exists;
}

static void a_killed_writer_harms_nobody(void **state) {
    (void)state;
    binary_bytes = MIB;
    for (int attempt = 0; attempt < 100 && !has_draft(); attempt++) {
        cache_clear(&(BackendError){0});
        const pid_t writer = fork();
        if (writer == 0)
            _exit(fetch("killed"));
        while (!has_draft() && !entry_count())
            nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
        kill(writer, SIGKILL);
        waitpid(writer, NULL, 0);
    }
    assert_true(has_draft());
    assert_int_equal(fetch("killed"), BUILT);
    assert_int_equal(fetch("killed"), LOADED);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(digests_are_sha256),
        IN_FOLDER(all_that_matters_is_in_the_key),
        IN_FOLDER(an_entry_of_this_version_is_found_and_read),
        IN_FOLDER(any_damage_is_a_miss),
        IN_FOLDER(entries_are_private),
        IN_FOLDER(off_or_unwritable_is_a_miss),
        IN_FOLDER(trimming_and_clearing_take_only_what_they_should),
        IN_FOLDER(many_processes_share_an_empty_cache),
        IN_FOLDER(a_killed_writer_harms_nobody),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
