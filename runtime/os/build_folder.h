// A private folder for one run of a compiler, and for all that it writes.
//
// One that a killed process has left is removed when the next is made. Each function that gives an
// int gives 0 or an errno.
#ifndef AMBI_OS_BUILD_FOLDER_H
#define AMBI_OS_BUILD_FOLDER_H

#include "os/files.h"

#define BUILD_LOG "log"
#define BUILD_FOLDER_STEM "ambi-build-"
#define BUILD_FOLDER_MODEL BUILD_FOLDER_STEM "XXXXXX"

typedef struct BuildFolder BuildFolder;

// If this succeeds, build_folder_close must follow, which but for Windows is on the same thread.
int build_folder_open(BuildFolder **folder);
// It may be NULL.
void build_folder_close(BuildFolder *folder);
const char *build_folder_path(const BuildFolder *folder);

int build_folder_write(const BuildFolder *folder, const char *name, const void *bytes, size_t size);
// Appends a file, if it is there.
void build_folder_read(const BuildFolder *folder, const char *name, Text *contents);

// Both are 0 where the host ignores SIGCHLD, or reaps children itself.
typedef struct {
    int code, signal;
} ProgramEnd;

// Appends the name by which a program that is run here knows a file of the folder.
void build_folder_put_name(const BuildFolder *folder, const char *name, Text *argument);
// Runs a program to its end, with its output going to the log. The words end in NULL.
int build_folder_run(const BuildFolder *folder, const char *const *words, ProgramEnd *end);

// What each system provides for the functions above.

typedef struct FolderLock FolderLock;

// Shows others that the folder is in use. NULL if it cannot, or if the folder is another user's.
FolderLock *folder_lock(const char *path, bool is_new);
// Removes the folder too.
void folder_unlock(FolderLock *lock, const char *path);

#endif
