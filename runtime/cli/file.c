// Whole files in and out.
#define _GNU_SOURCE
#include "cli/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_STEP = 1 << 16, MAX_TRANSFER = 1 << 30, MAX_LINKS = 40 };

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

static int write_all(int file, const Bytes *pieces, size_t count) {
    for (const Bytes *piece = pieces; piece < pieces + count; piece++)
        for (size_t done = 0; done < piece->length;) {
            const size_t left = piece->length - done;
            const ssize_t put =
                write(file, piece->data + done, left < MAX_TRANSFER ? left : MAX_TRANSFER);
            if (put < 0 && errno != EINTR)
                return errno;
            done += put < 0 ? 0 : (size_t)put;
        }
    return 0;
}

static int write_special(const char *path, const Bytes *pieces, size_t count) {
    const int file = open(path, O_WRONLY | O_CLOEXEC);
    if (file < 0)
        return errno;
    const int problem = write_all(file, pieces, count);
    return close(file) != 0 && !problem ? errno : problem;
}

// The length of a path up to and including its last slash.
static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

static const char *folder_of(Arena *arena, const char *path) {
    return arena_format(arena, "%.*s.", folder_length(path), path);
}

// Unlike realpath, this follows a link to a file that does not exist yet.
static const char *follow_links(Arena *arena, const char *path) {
    char target[PATH_MAX];
    for (int hop = 0; hop < MAX_LINKS; hop++) {
        const ssize_t length = readlink(path, target, sizeof target);
        if (length <= 0)
            break;
        path = arena_format(arena, "%.*s%.*s", target[0] == '/' ? 0 : folder_length(path), path,
                            (int)length, target);
    }
    return path;
}

// As far as it may: only root can give a file away, and some file systems have no modes.
static void take_after(int file, const struct stat *old) {
    const mode_t mask = umask(0);
    (void)umask(mask);
    if (old && fchown(file, old->st_uid, old->st_gid) != 0)
        (void)!fchown(file, (uid_t)-1, old->st_gid);
    (void)fchmod(file, old ? old->st_mode & 0777 : 0666 & ~mask);
}

// `old` is NULL for a new file.
static int fill(int file, const struct stat *old, const Bytes *pieces, size_t count) {
    take_after(file, old);
    const int problem = write_all(file, pieces, count);
    return !problem && fsync(file) != 0 && errno != EINVAL ? errno : problem;
}

// A draft that gets its name only when it is whole leaves nothing if the command is killed. NULL
// on any failure, since not every file system can do this.
static char *link_whole_draft(Arena *arena, const char *folder, const struct stat *old,
                              const Bytes *pieces, size_t count) {
    const int file = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    if (file < 0)
        return NULL;
    struct stat status = {0};
    const bool is_whole = fstat(file, &status) == 0 && !fill(file, old, pieces, count);
    char *draft = arena_format(arena, "%s/.ambi-%ju", folder, (uintmax_t)status.st_ino);
    const char *open_file = arena_format(arena, "/proc/self/fd/%d", file);
    if (!is_whole || linkat(AT_FDCWD, open_file, AT_FDCWD, draft, AT_SYMLINK_FOLLOW) != 0)
        draft = NULL;
    (void)close(file);
    return draft;
}

static int replace(Arena *arena, const char *path, const struct stat *old, const Bytes *pieces,
                   size_t count) {
    const char *folder = folder_of(arena, path);
    char *draft = link_whole_draft(arena, folder, old, pieces, count);
    int problem = 0;
    if (!draft) {
        draft = arena_format(arena, "%s/.ambi-XXXXXX", folder);
        const int file = mkstemp(draft);
        if (file < 0)
            return errno;
        problem = fill(file, old, pieces, count);
        if (close(file) != 0 && !problem)
            problem = errno;
    }
    if (!problem && rename(draft, path) != 0)
        problem = errno;
    if (problem)
        (void)unlink(draft);
    return problem;
}

static bool same_node(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

// `/dev/stdout` may lead to a regular file that the shell has open.
static bool is_standard_output(const struct stat *file) {
    struct stat output;
    return fstat(STDOUT_FILENO, &output) == 0 && same_node(file, &output);
}

static int write_path(Arena *arena, const char *path, const Bytes *pieces, size_t count) {
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (!exists && errno != ENOENT)
        return errno;
    if (strcmp(path, "-") == 0 || (exists && is_standard_output(&old)))
        return fflush(stdout) != 0 ? errno : write_all(STDOUT_FILENO, pieces, count);
    if (exists && !S_ISREG(old.st_mode))
        return write_special(path, pieces, count);
    if (exists && access(path, W_OK) != 0)
        return errno;
    return replace(arena, follow_links(arena, path), exists ? &old : NULL, pieces, count);
}

bool file_write(const char *path, const Bytes *pieces, size_t count, Text *why) {
    Arena arena = {0};
    const int problem = write_path(&arena, path, pieces, count);
    arena_free(&arena);
    return !problem || refuse_file(why, "write", path, "to standard output", strerror(problem));
}

static int writing_problem(Arena *arena, const char *path) {
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (exists ? access(path, W_OK) != 0 : errno != ENOENT)
        return errno;
    if (exists && (!S_ISREG(old.st_mode) || is_standard_output(&old)))
        return S_ISDIR(old.st_mode) ? EISDIR : 0;
    return access(folder_of(arena, follow_links(arena, path)), W_OK) == 0 ? 0 : errno;
}

bool file_check_writable(const char *path, Text *why) {
    Arena arena = {0};
    const int problem = strcmp(path, "-") == 0 ? 0 : writing_problem(&arena, path);
    arena_free(&arena);
    return !problem || REFUSE(why, "cannot write `%s`: %s", path, strerror(problem));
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
    Arena arena = {0};
    a = follow_links(&arena, a);
    b = follow_links(&arena, b);
    const bool same = strcmp(a + folder_length(a), b + folder_length(b)) == 0 &&
                      stat(folder_of(&arena, a), &first) == 0 &&
                      stat(folder_of(&arena, b), &second) == 0 && same_node(&first, &second);
    arena_free(&arena);
    return same;
}
