// The command's memory: taken as needed and given back all at once.
#ifndef AMBI_CLI_ARENA_H
#define AMBI_CLI_ARENA_H

#include "base/text.h"

typedef struct ArenaBlock ArenaBlock;

typedef struct {
    ArenaBlock *newest;
} Arena;

// Zeroed, and never NULL: the command ends with a message when memory runs out.
void *arena_allocate(Arena *arena, size_t count, size_t size);
// NULL instead, for sizes that the user chose.
void *arena_try_allocate(Arena *arena, size_t count, size_t size);
// Returns `items`, moved if need be, with room for one more after the first `count`. It must be
// called for every count from 0 up.
void *arena_extend(Arena *arena, void *items, size_t count, size_t size);
char *arena_copy(Arena *arena, const char *bytes, size_t length);
char *arena_format(Arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
// Moves a text into the arena, and empties it.
char *arena_take(Arena *arena, Text *text);
void arena_free(Arena *arena);

_Noreturn void arena_exhausted(void);

// Appends the reason for a failure to `why`, and is false.
#define REFUSE(why, ...) (text_format(why, __VA_ARGS__), false)

#endif
