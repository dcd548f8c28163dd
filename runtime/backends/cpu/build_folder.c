// Runs a program in a private folder that does not outlast it, whatever the host does with signals.
#define _GNU_SOURCE
#include "backends/cpu/cpu.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define FOLDER_STEM "ambi-build-"
#define FOLDER_MODEL FOLDER_STEM "XXXXXX"

enum { FOLDER_FLAGS = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC };

static void remove_tree(int parent, const char *name) {
    if (unlinkat(parent, name, 0) == 0)
        return;
    const int handle = openat(parent, name, FOLDER_FLAGS);
    DIR *folder = handle < 0 ? NULL : fdopendir(handle);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            remove_tree(handle, entry->d_name);
    if (folder)
        closedir(folder);
    else if (handle >= 0)
        close(handle);
    unlinkat(parent, name, AT_REMOVEDIR);
}

// A folder is locked before anything is put in it, so one with a source and no lock is that of a
// process that was killed.
static void remove_if_abandoned(int parent, const char *name) {
    const int handle = openat(parent, name, FOLDER_FLAGS);
    struct stat status;
    if (handle < 0)
        return;
    if (fstat(handle, &status) == 0 && status.st_uid == geteuid() &&
        faccessat(handle, BUILD_SOURCE, F_OK, 0) == 0 && flock(handle, LOCK_EX | LOCK_NB) == 0)
        remove_tree(parent, name);
    close(handle);
}

static void sweep(const char *place) {
    DIR *folder = opendir(place);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (strlen(entry->d_name) == strlen(FOLDER_MODEL) &&
            strncmp(entry->d_name, FOLDER_STEM, strlen(FOLDER_STEM)) == 0)
            remove_if_abandoned(dirfd(folder), entry->d_name);
    if (folder)
        closedir(folder);
}

static bool make_folder_in(BuildFolder *own, const char *place) {
    if (!place || *place != '/')
        return false;
    text_format(&own->path, "%s/" FOLDER_MODEL, place);
    if (!own->path.failed && mkdtemp(own->path.data)) {
        if ((own->handle = open(own->path.data, FOLDER_FLAGS)) >= 0) {
            (void)flock(own->handle, LOCK_EX);
            sweep(place);
            return true;
        }
        rmdir(own->path.data);
    }
    text_free(&own->path);
    return false;
}

static bool fail_on_system(BackendError *error, int cause, const char *action, const char *object) {
    return backend_fail(error, cause == ENOMEM ? BACKEND_OUT_OF_MEMORY : BACKEND_FAILED,
                        "cannot %s %s: %s", action, object, api_file_problem(cause).words);
}

// The signals that ask a process to end wait for the folder to go. Ctrl-C reaches the program too.
bool build_folder_open(BuildFolder *own, BackendError *error) {
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    sigaddset(&endings, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &endings, &own->callers_signals);
    if (make_folder_in(own, secure_getenv("TMPDIR")) || make_folder_in(own, "/tmp") ||
        make_folder_in(own, "/dev/shm"))
        return true;
    fail_on_system(error, errno, "make a folder for the C compiler in", "TMPDIR or /tmp");
    pthread_sigmask(SIG_SETMASK, &own->callers_signals, NULL);
    return false;
}

void build_folder_close(BuildFolder *own) {
    remove_tree(AT_FDCWD, own->path.data);
    close(own->handle);
    text_free(&own->path);
    pthread_sigmask(SIG_SETMASK, &own->callers_signals, NULL);
}

bool build_folder_fill_file(int file, const char *bytes, size_t size) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur) {
        errno = EFBIG; // to try would raise SIGXFSZ
        return false;
    }
    for (size_t done = 0; done < size;) {
        const ssize_t written = write(file, bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            return false;
        done += written > 0 ? (size_t)written : 0;
    }
    return true;
}

bool build_folder_write(const BuildFolder *own, const char *text, size_t length,
                        BackendError *error) {
    const int file =
        openat(own->handle, BUILD_SOURCE, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    const bool is_written = (file >= 0 && build_folder_fill_file(file, text, length)) ||
                            fail_on_system(error, errno, "write in", own->path.data);
    if (file >= 0)
        close(file);
    return is_written;
}

void build_folder_read(const BuildFolder *own, const char *name, Text *contents) {
    const int file = openat(own->handle, name, O_RDONLY | O_CLOEXEC);
    char piece[4096];
    for (ssize_t size; file >= 0 && (size = read(file, piece, sizeof piece)) > 0;)
        text_append(contents, piece, (size_t)size);
    if (file >= 0)
        close(file);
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
        text_format(storage, "%s%s%c", PLACE_SETTINGS[i], own->path.data, '\0');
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
    text_format(&log, "%s/" BUILD_LOG, own->path.data);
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
bool build_folder_run(const BuildFolder *own, const char *const *words, int *status,
                      BackendError *error) {
    pid_t child = 0;
    const int problem = spawn(own, words, &child);
    if (problem)
        return fail_on_system(error, problem, "start the C compiler", words[0]);
    *status = 0;
    while (waitpid(child, status, 0) < 0 && errno == EINTR)
        continue;
    return true;
}
