// Runs a program in a build's folder on Linux and macOS, whatever the host does with signals.
#define _GNU_SOURCE
#include "os/build_folder.h"

#ifndef _WIN32
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __APPLE__
#include <crt_externs.h>
#define environ (*_NSGetEnviron())
#endif

struct FolderLock {
    int handle;
    sigset_t callers_signals;
};

// A file system that has no locks is used without one, and never swept.
static bool take_lock(int handle, bool is_new) {
    struct stat status;
    if (is_new)
        (void)flock(handle, LOCK_EX);
    return is_new || (fstat(handle, &status) == 0 && status.st_uid == geteuid() &&
                      flock(handle, LOCK_EX | LOCK_NB) == 0);
}

// The signals that ask a process to end wait for the folder to go. Ctrl-C reaches the program too.
FolderLock *folder_lock(const char *path, bool is_new) {
    FolderLock *lock = malloc(sizeof *lock);
    const int handle = lock ? open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : -1;
    if (handle >= 0 && take_lock(handle, is_new)) {
        sigset_t endings;
        sigemptyset(&endings);
        sigaddset(&endings, SIGINT);
        sigaddset(&endings, SIGTERM);
        sigaddset(&endings, SIGHUP);
        pthread_sigmask(SIG_BLOCK, &endings, &lock->callers_signals);
        lock->handle = handle;
        return lock;
    }
    if (handle >= 0)
        close(handle);
    free(lock);
    return NULL;
}

void folder_unlock(FolderLock *lock, const char *path) {
    os_remove_tree(path);
    close(lock->handle);
    pthread_sigmask(SIG_SETMASK, &lock->callers_signals, NULL);
    free(lock);
}

void build_folder_put_name(const BuildFolder *folder, const char *name, Text *argument) {
    text_format(argument, "%s/%s", build_folder_path(folder), name);
}

// The variables by which compilers choose where to write.
static const char *const PLACE_SETTINGS[] = {
    "TMPDIR=", "ZIG_GLOBAL_CACHE_DIR=", "ZIG_LOCAL_CACHE_DIR="};

static bool is_place_setting(const char *setting) {
    for (size_t i = 0; i < COUNT_OF(PLACE_SETTINGS); i++)
        if (strncmp(setting, PLACE_SETTINGS[i], strlen(PLACE_SETTINGS[i])) == 0)
            return true;
    return false;
}

// NULL if memory ran out. The new settings live in `storage`.
static char **make_environment(const BuildFolder *own, Text *storage) {
    size_t count = 0, kept = 0;
    while (environ && environ[count])
        count++;
    for (size_t i = 0; i < COUNT_OF(PLACE_SETTINGS); i++)
        text_format(storage, "%s%s%c", PLACE_SETTINGS[i], build_folder_path(own), '\0');
    char **settings =
        storage->failed ? NULL : calloc(count + COUNT_OF(PLACE_SETTINGS) + 1, sizeof *settings);
    for (size_t at = 0; settings && at < storage->length; at += strlen(storage->data + at) + 1)
        settings[kept++] = storage->data + at;
    for (size_t i = 0; settings && i < count; i++)
        if (!is_place_setting(environ[i]))
            settings[kept++] = environ[i];
    return settings;
}

// A compiler waits for children of its own, so it must not inherit an ignored SIGCHLD.
static int spawn_with(const posix_spawn_file_actions_t *actions, const char *const *words,
                      char *const *settings, pid_t *child) {
    sigset_t none, restored;
    sigemptyset(&none);
    sigemptyset(&restored);
    sigaddset(&restored, SIGCHLD);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &restored);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    const int problem =
        posix_spawn(child, words[0], actions, &attributes, (char *const *)words, settings);
    posix_spawnattr_destroy(&attributes);
    return problem;
}

// The log is a file, since a child that another thread forks would hold a pipe open.
static int spawn(const BuildFolder *own, const char *const *words, pid_t *child) {
    Text storage = {0}, log = {0};
    text_format(&log, "%s/" BUILD_LOG, build_folder_path(own));
    char **settings = make_environment(own, &storage);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    const bool is_ready =
        settings && !log.failed &&
        !posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) &&
        !posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.data, O_WRONLY | O_CREAT,
                                          S_IRUSR | S_IWUSR) &&
        !posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    const int problem = is_ready ? spawn_with(&actions, words, settings, child) : ENOMEM;
    posix_spawn_file_actions_destroy(&actions);
    free(settings);
    text_free(&storage);
    text_free(&log);
    return problem;
}

// Whoever reaps the child, waitpid returns only once it has ended.
int build_folder_run(const BuildFolder *folder, const char *const *words, ProgramEnd *end) {
    pid_t child = 0;
    int status = 0;
    const int problem = spawn(folder, words, &child);
    while (!problem && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    *end = WIFSIGNALED(status) ? (ProgramEnd){.signal = WTERMSIG(status)}
                               : (ProgramEnd){.code = WEXITSTATUS(status)};
    return problem;
}
#endif
