// The command's memory: taken as needed and given back all at once.
#ifndef AMBI_CLI_POOL_H
#define AMBI_CLI_POOL_H

#include "base/text.h"

typedef struct PoolBlock PoolBlock;

typedef struct {
    PoolBlock *newest;
} Pool;

// Zeroed, and never NULL: the command ends with a message when memory runs out.
void *pool_allocate(Pool *pool, size_t count, size_t size);
// Returns `items`, moved if need be, with room for one more after the first `count`. It must be
// called for every count from 0 up.
void *pool_extend(Pool *pool, void *items, size_t count, size_t size);
char *pool_copy(Pool *pool, const char *bytes, size_t length);
char *pool_format(Pool *pool, const char *format, ...) PRINTF_LIKE(2, 3);
// Moves a text into the pool, and empties it.
char *pool_take(Pool *pool, Text *text);
void pool_free(Pool *pool);

_Noreturn void pool_exhausted(void);

// Appends the reason for a failure to `why`, and is false.
#define REFUSE(why, ...) (text_format(why, __VA_ARGS__), false)

#endif
