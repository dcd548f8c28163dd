// files.h on Linux and macOS.
#define _GNU_SOURCE
#include "os/files.h"

#ifndef _WIN32
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static int problem_of(int result) {
    return result < 0 ? errno : 0;
}

int os_check_writable(const char *path) {
    return problem_of(access(path, W_OK));
}

bool os_resolve_path(const char *path, char real[OS_PATH_BYTES]) {
    return realpath(path, real) != NULL;
}

char *os_real_path(const char *path) {
    return realpath(path, NULL);
}

bool os_working_folder(char path[OS_PATH_BYTES]) {
    return getcwd(path, OS_PATH_BYTES) != NULL;
}

static bool is_dots(const char *name) {
    return strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
}

int os_list_folder(const char *path, int (*visit)(const char *name, void *context), void *context) {
    DIR *folder = opendir(path);
    if (!folder)
        return errno;
    int problem = 0;
    for (const struct dirent *entry; !problem && (entry = readdir(folder));)
        problem = is_dots(entry->d_name) ? 0 : visit(entry->d_name, context);
    closedir(folder);
    return problem;
}

int os_remove(const char *path) {
    return problem_of(unlink(path));
}

static void remove_below(int parent, const char *name) {
    if (unlinkat(parent, name, 0) == 0)
        return;
    const int handle = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = handle < 0 ? NULL : fdopendir(handle);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (!is_dots(entry->d_name))
            remove_below(handle, entry->d_name);
    if (folder)
        closedir(folder);
    else if (handle >= 0)
        close(handle);
    unlinkat(parent, name, AT_REMOVEDIR);
}

void os_remove_tree(const char *path) {
    remove_below(AT_FDCWD, path);
}

int os_rename(const char *from, const char *to) {
    return problem_of(rename(from, to));
}

int os_create(const char *path, OsPrivacy privacy, int *file) {
    static const mode_t MODES[] = {
        [OS_SHARED] = DEFFILEMODE, [OS_PRIVATE] = S_IRUSR | S_IWUSR, [OS_READ_ONLY] = S_IRUSR};
    return problem_of(*file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, MODES[privacy]));
}

int os_write(int file, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        const size_t left = size - done;
        const ssize_t put = write(file, (const char *)bytes + done,
                                  left < OS_LARGEST_TRANSFER ? left : OS_LARGEST_TRANSFER);
        if (put < 0 && errno != EINTR)
            return errno;
        done += put < 0 ? 0 : (size_t)put;
    }
    return 0;
}

bool os_allows_size(uint64_t bytes) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || bytes <= limit.rlim_cur;
}

int os_make_private_folder(const char *path) {
    return problem_of(mkdir(path, S_IRWXU));
}

int os_make_unique_folder(char *path) {
    return mkdtemp(path) ? 0 : errno;
}

int os_create_unique(char *path, int *file) {
    return problem_of(*file = mkostemp(path, O_CLOEXEC));
}

static bool is_own(const struct stat *found) {
    return S_ISREG(found->st_mode) && found->st_uid == geteuid();
}

bool os_is_own_file(const char *path, OsFileStatus *status) {
    struct stat found;
    return lstat(path, &found) == 0 && is_own(&found) && !os_status(path, status);
}

bool os_open_trusted(const char *path, int *file, OsFileStatus *status) {
    struct stat found;
    if ((*file = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK)) < 0)
        return false;
    if (fstat(*file, &found) == 0 && is_own(&found) && !(found.st_mode & (S_IWGRP | S_IWOTH)) &&
        !os_status_of(*file, status))
        return true;
    close(*file);
    return false;
}

void os_touch(int file) {
    futimens(file, NULL);
}

bool os_put_cache_folder(Text *path) {
#ifdef __APPLE__
    const char *below_home = "Library/Caches";
#else
    const char *below_home = ".cache";
#endif
    const char *base = os_setting("XDG_CACHE_HOME"), *home = os_setting("HOME");
    if (base && *base == '/') // the XDG specification says to ignore a relative one
        text_format(path, "%s/ambi", base);
    else if (home && *home)
        text_format(path, "%s/%s/ambi", home, below_home);
    else
        return false;
    return true;
}

const char *os_temporary_folder(unsigned rank) {
    const char *const places[] = {os_setting("TMPDIR"), "/tmp", "/dev/shm"};
    rank += !places[0] || *places[0] != '/';
    return rank < COUNT_OF(places) ? places[rank] : NULL;
}
#endif
