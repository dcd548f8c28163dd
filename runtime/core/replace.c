// Replacing a user's file in one step: a draft is written beside it, and renamed.
#define _GNU_SOURCE
#include "core/replace.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MAX_TRANSFER = 1 << 30, MAX_LINKS = 40, DRAFT_NAME_BYTES = 64 };

typedef struct {
    const Bytes *pieces;
    size_t count;
    const struct stat *old; // NULL for a new file
    char path[PATH_MAX + DRAFT_NAME_BYTES];
} Draft;

static _Thread_local const char *volatile current_draft;

void replace_abandon(void) {
    if (current_draft)
        (void)unlink(current_draft);
}

int replace_write_all(int file, const Bytes *pieces, size_t count) {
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

static int close_after(int file, int problem) {
    return close(file) != 0 && !problem ? errno : problem;
}

static size_t folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash - path) + 1 : 0;
}

int replace_destination(const char *path, Destination *destination) {
    char *found = destination->path, target[PATH_MAX];
    if (snprintf(found, PATH_MAX, "%s", path) >= PATH_MAX - 1)
        return ENAMETOOLONG;
    for (int hop = 0; hop < MAX_LINKS; hop++) {
        const ssize_t length = readlink(found, target, sizeof target);
        if (length <= 0)
            break;
        const size_t kept = target[0] == '/' ? 0 : folder_length(found);
        if (kept + (size_t)length >= PATH_MAX - 1)
            return ENAMETOOLONG;
        memcpy(found + kept, target, (size_t)length);
        found[kept + (size_t)length] = '\0';
    }
    destination->name_start = folder_length(found);
    memcpy(destination->folder, found, destination->name_start);
    memcpy(destination->folder + destination->name_start, ".", sizeof ".");
    return 0;
}

// Only root can give a file away, and some file systems have no modes.
static int fill(int file, const Draft *draft) {
    const struct stat *old = draft->old;
    if (old && fchown(file, old->st_uid, old->st_gid) != 0)
        (void)!fchown(file, (uid_t)-1, old->st_gid);
    if (old)
        (void)fchmod(file, old->st_mode & ACCESSPERMS);
    const int problem = replace_write_all(file, draft->pieces, draft->count);
    return !problem && fsync(file) != 0 && errno != EINVAL ? errno : problem;
}

static mode_t first_mode(const Draft *draft) {
    return draft->old ? S_IRUSR | S_IWUSR : DEFFILEMODE;
}

// A draft that gets its name only when it is whole leaves nothing if the process is killed. Not
// every file system can do this.
static bool write_unnamed(const char *folder, const Draft *draft) {
    const int file = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, first_mode(draft));
    if (file < 0)
        return false;
    char link[DRAFT_NAME_BYTES];
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    const bool is_whole =
        !fill(file, draft) && linkat(AT_FDCWD, link, AT_FDCWD, draft->path, AT_SYMLINK_FOLLOW) == 0;
    (void)close(file);
    return is_whole;
}

static int write_named(const Draft *draft) {
    const int file = open(draft->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, first_mode(draft));
    return file < 0 ? errno : close_after(file, fill(file, draft));
}

static bool same_node(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_unchanged(const char *path, const struct stat *then) {
    struct stat now;
    return stat(path, &now) == 0 && same_node(&now, then) && now.st_size == then->st_size &&
           now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
           now.st_mtim.tv_nsec == then->st_mtim.tv_nsec;
}

static int rename_draft(const Destination *to, Draft *draft, const struct stat *as_read) {
    struct timespec now = {0};
    (void)timespec_get(&now, TIME_UTC);
    // The time tells apart the processes of two machines or containers that share the folder.
    (void)snprintf(draft->path, sizeof draft->path, "%s/.ambi-%jx-%" PRIxPTR "-%lx", to->folder,
                   (uintmax_t)getpid(), (uintptr_t)draft, (unsigned long)now.tv_nsec);
    current_draft = draft->path;
    int problem = write_unnamed(to->folder, draft) ? 0 : write_named(draft);
    if (!problem && as_read && !is_unchanged(to->path, as_read))
        problem = ESTALE;
    if (!problem && rename(draft->path, to->path) != 0)
        problem = errno;
    if (problem)
        replace_abandon();
    current_draft = NULL;
    return problem;
}

int replace_file(const char *path, const Bytes *pieces, size_t count, const struct stat *as_read) {
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (exists ? access(path, W_OK) != 0 : errno != ENOENT)
        return errno;
    if (exists && !S_ISREG(old.st_mode)) {
        const int file = open(path, O_WRONLY | O_CLOEXEC);
        return file < 0 ? errno : close_after(file, replace_write_all(file, pieces, count));
    }
    Destination to;
    Draft draft = {.pieces = pieces, .count = count, .old = exists ? &old : NULL};
    const int problem = replace_destination(path, &to);
    return problem ? problem : rename_draft(&to, &draft, as_read);
}

// The lock belongs to the open file, so threads exclude each other too. It is not flock's, which a
// script around this process may hold. A file system that has no locks is written without one.
static void set_lock(int file, short type) {
    const struct flock whole = {.l_type = type, .l_whence = SEEK_SET};
    while (fcntl(file, F_OFD_SETLKW, &whole) != 0 && errno == EINTR)
        continue;
}

int replace_lock(const char *path, int *lock) {
    for (;;) {
        struct stat held = {0}, named = {0};
        if ((*lock = open(path, O_WRONLY | O_CLOEXEC)) < 0)
            return errno;
        set_lock(*lock, F_WRLCK);
        const int problem = fstat(*lock, &held) == 0 && stat(path, &named) == 0 ? 0 : errno;
        // Whoever held it before may have put another file in its place.
        if (!problem && same_node(&held, &named))
            return 0;
        replace_unlock(*lock);
        if (problem)
            return problem;
    }
}

// Closing would not be enough if another thread had forked meanwhile.
void replace_unlock(int lock) {
    set_lock(lock, F_UNLCK);
    (void)close(lock);
}
