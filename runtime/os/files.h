// Folders, and the files that are private to this user.
//
// Each function that gives an int gives 0 or an errno.
#ifndef AMBI_OS_FILES_H
#define AMBI_OS_FILES_H

#include "base/session.h"
#include "base/text.h"
#include "os/os.h"

static inline bool os_exists(const char *path) {
    return os_status(path, &(OsFileStatus){0}) == 0;
}

int os_check_writable(const char *path);
// The path with no link in it. False if there is no such file.
bool os_resolve_path(const char *path, char real[OS_PATH_BYTES]);
// The same on the heap, or NULL.
char *os_real_path(const char *path);
bool os_working_folder(char path[OS_PATH_BYTES]);

// Gives each name in the folder but `.` and `..`, until `visit` gives a problem.
int os_list_folder(const char *path, int (*visit)(const char *name, void *context), void *context);
int os_remove(const char *path);
// It follows no link.
void os_remove_tree(const char *path);
// Replaces `to` in one step.
int os_rename(const char *from, const char *to);

typedef enum {
    OS_SHARED,    // with the permissions that a new file usually gets
    OS_PRIVATE,   // for this user alone
    OS_READ_ONLY, // private, and not to be written again
} OsPrivacy;

// EEXIST if there is such a file.
int os_create(const char *path, OsPrivacy privacy, int *file);
int os_write(int file, const void *bytes, size_t size);
// Whether a file may be so large: to write past the process's limit would raise a signal.
bool os_allows_size(uint64_t bytes);

int os_make_private_folder(const char *path);
// These two replace the XXXXXX that ends the path with what makes it new.
int os_make_unique_folder(char *path);
int os_create_unique(char *path, int *file);

// Whether it is a regular file of this user's, and no link.
bool os_is_own_file(const char *path, OsFileStatus *status);
// Opens such a file if no other user may write it. Never waits on a pipe.
bool os_open_trusted(const char *path, int *file, OsFileStatus *status);
// Sets the time of a file that was opened so.
void os_touch(int file);

// Appends this user's folder for Ambi's cache, if there is one.
bool os_put_cache_folder(Text *path);
// The folder for temporary files that is so far down the order of preference, or NULL.
const char *os_temporary_folder(unsigned rank);

#endif
