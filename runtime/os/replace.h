// Replacing a user's file in one step, for the library and the command.
//
// Each function that gives an int gives 0 or an errno.
#ifndef AMBI_OS_REPLACE_H
#define AMBI_OS_REPLACE_H

#include "os/files.h"

typedef struct {
    unsigned char *data;
    size_t length;
} Bytes;

enum { REPLACE_STALE = -1 };

// Leaves the file either whole or as it was. A device or a pipe is written to, a link is followed,
// and the owner and mode are kept. If `as_read` is not NULL and no longer describes the file,
// someone else has written it, and the result is REPLACE_STALE.
int replace_file(const char *path, const Bytes *pieces, size_t count, const OsFileStatus *as_read);

static inline int replace_write_all(int file, const Bytes *pieces, size_t count) {
    int problem = 0;
    for (size_t i = 0; !problem && i < count; i++)
        problem = os_write(file, pieces[i].data, pieces[i].length);
    return problem;
}

static inline bool replace_is_unchanged(const char *path, const OsFileStatus *then) {
    OsFileStatus now;
    return !os_status(path, &now) && os_is_same_file(&now, then) && now.bytes == then->bytes &&
           now.modified == then->modified && now.modified_nanoseconds == then->modified_nanoseconds;
}

// For the command. Between these, a signal that ends it first removes the draft that this thread is
// writing. At other times it has no handler, so it ends the command even inside a driver.
void replace_begin_drafts(void);
void replace_end_drafts(void);

// Waits until no other thread or process holds the file, and holds it until it is replaced or
// unlocked. Each lock is to be unlocked.
int replace_lock(const char *path, int *lock);
void replace_unlock(int lock);

// Where the file is, or would be made: links are followed even to what does not exist yet.
typedef struct {
    char path[OS_PATH_BYTES], folder[OS_PATH_BYTES];
    size_t name_start; // in `path`
} Destination;

int replace_destination(const char *path, Destination *destination);
// Whether two names in one folder would be one file.
bool replace_is_same_name(const char *a, const char *b);

#endif
