// os.h on Linux and macOS.
#define _GNU_SOURCE
#include "os/os.h"

#ifndef _WIN32
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

int os_start_thread(OsThread *thread, size_t stack_bytes, void *(*run)(void *), void *context) {
    pthread_attr_t attributes;
    int problem = pthread_attr_init(&attributes);
    if (problem)
        return problem;
    problem = stack_bytes ? pthread_attr_setstacksize(&attributes, stack_bytes) : 0;
    if (!problem)
        problem = pthread_create(thread, &attributes, run, context);
    pthread_attr_destroy(&attributes);
    return problem;
}

int os_join_thread(OsThread thread) {
    return pthread_join(thread, NULL);
}

void os_detach_thread(OsThread thread) {
    pthread_detach(thread);
}

void *os_allocate_huge_page(size_t bytes) {
    void *page = NULL;
    if (posix_memalign(&page, bytes, bytes) != 0)
        return NULL;
#ifdef MADV_HUGEPAGE
    (void)madvise(page, bytes, MADV_HUGEPAGE);
#endif
    return memset(page, 0, bytes);
}

const char *os_setting(const char *name) {
#ifdef __APPLE__
    return issetugid() ? NULL : getenv(name);
#else
    return secure_getenv(name);
#endif
}

static int take_status(int result, const struct stat *from, OsFileStatus *to) {
    if (result != 0)
        return errno;
#ifdef __APPLE__
    const struct timespec modified = from->st_mtimespec;
#else
    const struct timespec modified = from->st_mtim;
#endif
    const OsFileKind other = S_ISDIR(from->st_mode) ? OS_FOLDER : OS_DEVICE;
    *to = (OsFileStatus){.kind = S_ISREG(from->st_mode) ? OS_FILE : other,
                         .volume = (uint64_t)from->st_dev,
                         .node = {from->st_ino},
                         .bytes = (uint64_t)from->st_size,
                         .modified = modified.tv_sec,
                         .modified_nanoseconds = modified.tv_nsec};
    return 0;
}

int os_status(const char *path, OsFileStatus *status) {
    struct stat found;
    return take_status(stat(path, &found), &found, status);
}

int os_status_of(int file, OsFileStatus *status) {
    struct stat found;
    return take_status(fstat(file, &found), &found, status);
}

int os_open_to_read(const char *path, int *file) {
    *file = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    return *file < 0 ? errno : 0;
}

int os_read(int file, void *bytes, size_t room, size_t *count) {
    ssize_t got;
    do
        got = read(file, bytes, room < OS_LARGEST_TRANSFER ? room : OS_LARGEST_TRANSFER);
    while (got < 0 && errno == EINTR);
    *count = got < 0 ? 0 : (size_t)got;
    return got < 0 ? errno : 0;
}

int os_close(int file) {
    return close(file) != 0 ? errno : 0;
}

bool os_is_absolute(const char *path) {
    return *path == '/';
}

size_t os_folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash - path) + 1 : 0;
}
#endif
