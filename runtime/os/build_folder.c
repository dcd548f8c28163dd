// What a build's folder is on every system.
#include "os/build_folder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct BuildFolder {
    Text path;
    FolderLock *lock;
};

static int stop_at_any(const char *name, void *context) {
    (void)name, (void)context;
    return EEXIST;
}

// A folder is locked before anything is put in it, so one with a file and no lock is that of a
// process that was killed.
static int remove_if_abandoned(const char *name, void *place) {
    if (strlen(name) != strlen(BUILD_FOLDER_MODEL) ||
        strncmp(name, BUILD_FOLDER_STEM, strlen(BUILD_FOLDER_STEM)) != 0)
        return 0;
    Text path = {0};
    text_format(&path, "%s/%s", (const char *)place, name);
    FolderLock *lock = !path.failed && os_list_folder(path.data, stop_at_any, NULL) == EEXIST
                           ? folder_lock(path.data, false)
                           : NULL;
    if (lock)
        folder_unlock(lock, path.data);
    text_free(&path);
    return 0;
}

static int make_folder_in(BuildFolder *folder, const char *place) {
    text_format(&folder->path, "%s/" BUILD_FOLDER_MODEL, place);
    int problem = folder->path.failed ? ENOMEM : os_make_unique_folder(folder->path.data);
    if (!problem && !(folder->lock = folder_lock(folder->path.data, true))) {
        os_remove_tree(folder->path.data);
        problem = EACCES;
    }
    if (problem)
        text_free(&folder->path);
    else
        os_list_folder(place, remove_if_abandoned, (void *)place);
    return problem;
}

int build_folder_open(BuildFolder **folder) {
    if (!(*folder = calloc(1, sizeof **folder)))
        return ENOMEM;
    int problem = ENOENT;
    for (unsigned rank = 0; problem && os_temporary_folder(rank); rank++)
        problem = make_folder_in(*folder, os_temporary_folder(rank));
    if (problem) {
        free(*folder);
        *folder = NULL;
    }
    return problem;
}

void build_folder_close(BuildFolder *folder) {
    if (!folder)
        return;
    folder_unlock(folder->lock, folder->path.data);
    text_free(&folder->path);
    free(folder);
}

const char *build_folder_path(const BuildFolder *folder) {
    return folder->path.data;
}

int build_folder_write(const BuildFolder *folder, const char *name, const void *bytes,
                       size_t size) {
    Text path = {0};
    text_format(&path, "%s/%s", folder->path.data, name);
    int file;
    int problem = path.failed ? ENOMEM : os_create(path.data, OS_PRIVATE, &file);
    if (!problem) {
        problem = os_allows_size(size) ? os_write(file, bytes, size) : EFBIG;
        os_close(file);
    }
    text_free(&path);
    return problem;
}

void build_folder_read(const BuildFolder *folder, const char *name, Text *contents) {
    Text path = {0};
    text_format(&path, "%s/%s", folder->path.data, name);
    contents->failed |= path.failed;
    int file;
    if (!path.failed && !os_open_to_read(path.data, &file)) {
        char piece[4096];
        for (size_t size; !os_read(file, piece, sizeof piece, &size) && size;)
            text_append(contents, piece, size);
        os_close(file);
    }
    text_free(&path);
}
