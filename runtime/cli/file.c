// Whole files in and out.
#include "cli/file.h"

#include "base/session.h"

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { READ_STEP = 1 << 16 };

// The static functions here return 0 or an errno.
static int read_all(Arena *arena, int file, size_t limit, const char *initials, Bytes *bytes) {
    OsFileStatus status;
    int problem = os_status_of(file, &status);
    if (problem)
        return problem;
    const size_t expected = status.kind == OS_FILE ? status.bytes : 0;
    if (expected > limit)
        return EFBIG;
    size_t capacity = READ_STEP;
    *bytes = (Bytes){arena_allocate(arena, capacity + 1, 1), 0};
    while (bytes->length <= limit) {
        size_t got = 0;
        problem = os_read(file, bytes->data + bytes->length, capacity - bytes->length, &got);
        if (!got)
            return problem;
        bytes->length += got;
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
    int file = OS_INPUT;
    int problem = standard ? 0 : os_open_to_read(path, &file);
    if (!problem) {
        problem = read_all(arena, file, limit, initials, bytes);
        if (!standard)
            os_close(file);
    }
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

// `/dev/stdout` may lead to a regular file that the shell has open.
static bool is_standard_output(const OsFileStatus *file) {
    OsFileStatus output;
    return !os_status_of(OS_OUTPUT, &output) && os_is_same_file(file, &output);
}

static int write_path(const char *path, const Bytes *pieces, size_t count,
                      const OsFileStatus *as_read) {
    OsFileStatus old;
    if (strcmp(path, "-") == 0 || (!os_status(path, &old) && is_standard_output(&old)))
        return fflush(stdout) != 0 ? errno : replace_write_all(OS_OUTPUT, pieces, count);
    replace_begin_drafts();
    const int problem = replace_file(path, pieces, count, as_read);
    replace_end_drafts();
    return problem;
}

static bool report_writing(const char *path, int problem, Text *why) {
    return !problem || refuse_file(why, "write", path, "to standard output",
                                   problem == REPLACE_STALE ? "something else changed it meanwhile"
                                                            : strerror(problem));
}

bool file_write(const char *path, const Bytes *pieces, size_t count, Text *why) {
    return report_writing(path, write_path(path, pieces, count, NULL), why);
}

bool file_rewrite(const char *path, const OsFileStatus *as_read, Bytes bytes, Text *why) {
    return report_writing(path, write_path(path, &bytes, 1, as_read), why);
}

static int writing_problem(const char *path) {
    OsFileStatus old;
    int problem = os_status(path, &old);
    const bool exists = !problem;
    if (exists ? (problem = os_check_writable(path)) != 0 : problem != ENOENT)
        return problem;
    if (exists && (old.kind != OS_FILE || is_standard_output(&old)))
        return old.kind == OS_FOLDER ? EISDIR : 0;
    Destination to;
    problem = replace_destination(path, &to);
    return problem ? problem : os_check_writable(to.folder);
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
    OsFileStatus first, second;
    if (!os_status(a, &first) && !os_status(b, &second))
        return first.kind == OS_FILE && os_is_same_file(&first, &second);
    Destination one, other;
    return !replace_destination(a, &one) && !replace_destination(b, &other) &&
           replace_is_same_name(one.path + one.name_start, other.path + other.name_start) &&
           !os_status(one.folder, &first) && !os_status(other.folder, &second) &&
           os_is_same_file(&first, &second);
}
