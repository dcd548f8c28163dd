// replace.h on Linux and macOS: a draft is written beside it, and renamed.
#define _GNU_SOURCE
#include "os/replace.h"

#ifndef _WIN32
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { MAX_LINKS = 40, DRAFT_NAME_BYTES = 64 };

typedef struct {
    const Bytes *pieces;
    size_t count;
    const struct stat *old; // NULL for a new file
    char path[OS_PATH_BYTES + DRAFT_NAME_BYTES];
} Draft;

static _Thread_local const char *volatile current_draft;

static void replace_abandon(void) {
    if (current_draft)
        (void)unlink(current_draft);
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

void replace_begin_drafts(void) {
    const struct sigaction action = {.sa_handler = end_without_draft, .sa_flags = SA_RESTART};
    writer = pthread_self();
    for (size_t i = 0; i < COUNT_OF(ENDING_SIGNALS); i++)
        if (sigaction(ENDING_SIGNALS[i], NULL, &usual_actions[i]) == 0 &&
            usual_actions[i].sa_handler != SIG_IGN)
            (void)sigaction(ENDING_SIGNALS[i], &action, NULL);
}

void replace_end_drafts(void) {
    for (size_t i = 0; i < COUNT_OF(ENDING_SIGNALS); i++)
        (void)sigaction(ENDING_SIGNALS[i], &usual_actions[i], NULL);
}

static int close_after(int file, int problem) {
    return close(file) != 0 && !problem ? errno : problem;
}

int replace_destination(const char *path, Destination *destination) {
    char *found = destination->path, target[OS_PATH_BYTES];
    if (snprintf(found, OS_PATH_BYTES, "%s", path) >= OS_PATH_BYTES - 1)
        return ENAMETOOLONG;
    for (int hop = 0; hop < MAX_LINKS; hop++) {
        const ssize_t length = readlink(found, target, sizeof target);
        if (length <= 0)
            break;
        const size_t kept = target[0] == '/' ? 0 : os_folder_length(found);
        if (kept + (size_t)length >= OS_PATH_BYTES - 1)
            return ENAMETOOLONG;
        memcpy(found + kept, target, (size_t)length);
        found[kept + (size_t)length] = '\0';
    }
    destination->name_start = os_folder_length(found);
    memcpy(destination->folder, found, destination->name_start);
    memcpy(destination->folder + destination->name_start, ".", sizeof ".");
    return 0;
}

bool replace_is_same_name(const char *a, const char *b) {
#ifdef __APPLE__
    return strcasecmp(a, b) == 0;
#else
    return strcmp(a, b) == 0;
#endif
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
#ifdef O_TMPFILE
    const int file = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, first_mode(draft));
    if (file < 0)
        return false;
    char link[DRAFT_NAME_BYTES];
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    const bool is_whole =
        !fill(file, draft) && linkat(AT_FDCWD, link, AT_FDCWD, draft->path, AT_SYMLINK_FOLLOW) == 0;
    (void)close(file);
    return is_whole;
#else
    (void)folder, (void)draft;
    return false;
#endif
}

static int write_named(const Draft *draft) {
    const int file = open(draft->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, first_mode(draft));
    return file < 0 ? errno : close_after(file, fill(file, draft));
}

static bool same_node(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static int rename_draft(const Destination *to, Draft *draft, const OsFileStatus *as_read) {
    struct timespec now = {0};
    (void)timespec_get(&now, TIME_UTC);
    // The time tells apart the processes of two machines or containers that share the folder.
    (void)snprintf(draft->path, sizeof draft->path, "%s/.ambi-%jx-%" PRIxPTR "-%lx", to->folder,
                   (uintmax_t)getpid(), (uintptr_t)draft, (unsigned long)now.tv_nsec);
    current_draft = draft->path;
    int problem = write_unnamed(to->folder, draft) ? 0 : write_named(draft);
    if (!problem && as_read && !replace_is_unchanged(to->path, as_read))
        problem = REPLACE_STALE;
    if (!problem && rename(draft->path, to->path) != 0)
        problem = errno;
    if (problem)
        replace_abandon();
    current_draft = NULL;
    return problem;
}

int replace_file(const char *path, const Bytes *pieces, size_t count, const OsFileStatus *as_read) {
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
#ifdef F_OFD_SETLKW
    const struct flock whole = {.l_type = type, .l_whence = SEEK_SET};
    while (fcntl(file, F_OFD_SETLKW, &whole) != 0 && errno == EINTR)
        continue;
#else
    while (flock(file, type == F_UNLCK ? LOCK_UN : LOCK_EX) != 0 && errno == EINTR)
        continue;
#endif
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
#endif
