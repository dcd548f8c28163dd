// Replacing a user's file in one step, for the library and the command.
//
// Each function that gives an int gives 0 or an errno.
#ifndef AMBI_CORE_REPLACE_H
#define AMBI_CORE_REPLACE_H

#include <limits.h>
#include <stddef.h>
#include <sys/stat.h>

typedef struct {
    unsigned char *data;
    size_t length;
} Bytes;

// Leaves the file either whole or as it was. A device or a pipe is written to, a link is followed,
// and the owner and mode are kept. If `as_read` is not NULL and no longer describes the file,
// someone else has written it, and the result is ESTALE.
int replace_file(const char *path, const Bytes *pieces, size_t count, const struct stat *as_read);
int replace_write_all(int file, const Bytes *pieces, size_t count);

// For a signal's handler that ends the process: removes the draft that this thread has, if any.
void replace_abandon(void);

// Waits until no other thread or process holds the file, and holds it until it is replaced or
// unlocked. Each lock is to be unlocked.
int replace_lock(const char *path, int *lock);
void replace_unlock(int lock);

// Where the file is, or would be made: links are followed even to what does not exist yet.
typedef struct {
    char path[PATH_MAX], folder[PATH_MAX];
    size_t name_start; // in `path`
} Destination;

int replace_destination(const char *path, Destination *destination);

#endif
