// Whole files in and out.
#define _GNU_SOURCE
#include "cli/file.h"

#include "base/session.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_STEP = 1 << 16, MAX_TRANSFER = 1 << 30 };

// The static functions here return 0 or an errno.
static int read_all(Arena *arena, int file, size_t limit, const char *initials, Bytes *bytes) {
    struct stat status;
    if (fstat(file, &status) != 0)
        return errno;
    const size_t expected = S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    if (expected > limit)
        return EFBIG;
    size_t capacity = READ_STEP;
    *bytes = (Bytes){arena_allocate(arena, capacity + 1, 1), 0};
    while (bytes->length <= limit) {
        const size_t room = capacity - bytes->length;
        const ssize_t got =
            read(file, bytes->data + bytes->length, room < MAX_TRANSFER ? room : MAX_TRANSFER);
        if (got == 0)
            return 0;
        if (got < 0 && errno != EINTR)
            return errno;
        bytes->length += got < 0 ? 0 : (size_t)got;
        if (bytes->length < capacity)
            continue;
        if (initials && !strspn((const char *)bytes->data, initials))
            return 0;
        capacity = expected > capacity ? expected + READ_STEP : capacity * 2;
        bytes->data = memcpy(arena_allocate(arena, capacity + 1, 1), bytes->data, bytes->length);
    }
    return EFBIG;
}

// `stream` is what `-` stands for.
static bool refuse_file(Text *why, const char *action, const char *path, const char *stream,
                        const char *reason) {
    return strcmp(path, "-") == 0 ? REFUSE(why, "cannot %s %s: %s", action, stream, reason)
                                  : REFUSE(why, "cannot %s `%s`: %s", action, path, reason);
}

static bool read_path(Arena *arena, const char *path, size_t limit, const char *initials,
                      Bytes *bytes, Text *why) {
    const bool standard = strcmp(path, "-") == 0;
    const int file = standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    const int problem = file < 0 ? errno : read_all(arena, file, limit, initials, bytes);
    if (!standard && file >= 0)
        (void)close(file);
    return !problem ||
           refuse_file(why, "read", path, "standard input",
                       problem == EFBIG
                           ? arena_format(arena, "it is over the limit of %zu MiB", limit >> 20)
                           : strerror(problem));
}

bool file_read(Arena *arena, const char *path, size_t limit, Bytes *bytes, Text *why) {
    return read_path(arena, path, limit, NULL, bytes, why);
}

bool file_read_known(Arena *arena, const char *path, const char *initials, Bytes *bytes,
                     Text *why) {
    return read_path(arena, path, PTRDIFF_MAX, initials, bytes, why);
}

static bool same_node(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

// `/dev/stdout` may lead to a regular file that the shell has open.
static bool is_standard_output(const struct stat *file) {
    struct stat output;
    return fstat(STDOUT_FILENO, &output) == 0 && same_node(file, &output);
}

static const int ENDING_SIGNALS[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
static struct sigaction usual_actions[COUNT_OF(ENDING_SIGNALS)];
static pthread_t writer;

// A driver's thread may get the signal, but only the writer knows how far its draft has come.
static void end_without_draft(int number) {
    if (!pthread_equal(pthread_self(), writer)) {
        (void)pthread_kill(writer, number);
        return;
    }
    replace_abandon();
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

void file_begin_drafts(void) {
    const struct sigaction action = {.sa_handler = end_without_draft, .sa_flags = SA_RESTART};
    writer = pthread_self();
    for (size_t i = 0; i < COUNT_OF(ENDING_SIGNALS); i++)
        if (sigaction(ENDING_SIGNALS[i], NULL, &usual_actions[i]) == 0 &&
            usual_actions[i].sa_handler != SIG_IGN)
            (void)sigaction(ENDING_SIGNALS[i], &action, NULL);
}

void file_end_drafts(void) {
    for (size_t i = 0; i < COUNT_OF(ENDING_SIGNALS); i++)
        (void)sigaction(ENDING_SIGNALS[i], &usual_actions[i], NULL);
}

static int write_path(const char *path, const Bytes *pieces, size_t count,
                      const struct stat *as_read) {
    struct stat old;
    if (strcmp(path, "-") == 0 || (stat(path, &old) == 0 && is_standard_output(&old)))
        return fflush(stdout) != 0 ? errno : replace_write_all(STDOUT_FILENO, pieces, count);
    file_begin_drafts();
    const int problem = replace_file(path, pieces, count, as_read);
    file_end_drafts();
    return problem;
}

static bool report_writing(const char *path, int problem, Text *why) {
    return !problem || refuse_file(why, "write", path, "to standard output",
                                   problem == ESTALE ? "something else changed it meanwhile"
                                                     : strerror(problem));
}

bool file_write(const char *path, const Bytes *pieces, size_t count, Text *why) {
    return report_writing(path, write_path(path, pieces, count, NULL), why);
}

bool file_rewrite(const char *path, const struct stat *as_read, Bytes bytes, Text *why) {
    return report_writing(path, write_path(path, &bytes, 1, as_read), why);
}

static int writing_problem(const char *path) {
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (exists ? access(path, W_OK) != 0 : errno != ENOENT)
        return errno;
    if (exists && (!S_ISREG(old.st_mode) || is_standard_output(&old)))
        return S_ISDIR(old.st_mode) ? EISDIR : 0;
    Destination to;
    const int problem = replace_destination(path, &to);
    return problem || access(to.folder, W_OK) == 0 ? problem : errno;
}

bool file_check_writable(const char *path, Text *why) {
    return strcmp(path, "-") == 0 || report_writing(path, writing_problem(path), why);
}

bool file_write_text(const char *path, const Text *text, Text *why) {
    if (text->failed)
        arena_exhausted();
    return file_write(path, &(Bytes){(unsigned char *)text->data, text->length}, 1, why);
}

bool file_has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

bool file_is_same(const char *a, const char *b) {
    struct stat first, second;
    if (stat(a, &first) == 0 && stat(b, &second) == 0)
        return S_ISREG(first.st_mode) && same_node(&first, &second);
    Destination one, other;
    return !replace_destination(a, &one) && !replace_destination(b, &other) &&
           strcmp(one.path + one.name_start, other.path + other.name_start) == 0 &&
           stat(one.folder, &first) == 0 && stat(other.folder, &second) == 0 &&
           same_node(&first, &second);
}
