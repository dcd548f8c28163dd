// The command's memory: taken as needed and given back all at once.
#include "cli/arena.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct ArenaBlock {
    ArenaBlock *older;
    max_align_t bytes[];
};

_Noreturn void arena_exhausted(void) {
    (void)fputs("ambi: error: out of memory\n", stderr);
    exit(1);
}

void *arena_try_allocate(Arena *arena, size_t count, size_t size) {
    if (size && count > (PTRDIFF_MAX - sizeof(ArenaBlock)) / size)
        return NULL;
    ArenaBlock *block = calloc(1, sizeof *block + count * size);
    if (!block)
        return NULL;
    block->older = arena->newest;
    arena->newest = block;
    return block->bytes;
}

void *arena_allocate(Arena *arena, size_t count, size_t size) {
    void *bytes = arena_try_allocate(arena, count, size);
    if (!bytes)
        arena_exhausted();
    return bytes;
}

void *arena_extend(Arena *arena, void *items, size_t count, size_t size) {
    const bool full = (count & (count - 1)) == 0;
    if (!full)
        return items;
    void *grown = arena_allocate(arena, count ? count * 2 : 1, size);
    return count ? memcpy(grown, items, count * size) : grown;
}

char *arena_copy(Arena *arena, const char *bytes, size_t length) {
    return memcpy(arena_allocate(arena, length + 1, 1), bytes, length);
}

char *arena_take(Arena *arena, Text *text) {
    if (text->failed)
        arena_exhausted();
    char *copy = arena_copy(arena, text_string(text), text->length);
    text_free(text);
    return copy;
}

char *arena_format(Arena *arena, const char *format, ...) {
    Text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&text, format, arguments);
    va_end(arguments);
    return arena_take(arena, &text);
}

void arena_free(Arena *arena) {
    while (arena->newest) {
        ArenaBlock *block = arena->newest;
        arena->newest = block->older;
        free(block);
    }
}
