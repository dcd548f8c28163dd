// The command's memory: taken as needed and given back all at once.
#include "cli/pool.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct PoolBlock {
    PoolBlock *older;
    max_align_t bytes[];
};

_Noreturn void pool_exhausted(void) {
    (void)fputs("ambi: error: out of memory\n", stderr);
    exit(1);
}

void *pool_allocate(Pool *pool, size_t count, size_t size) {
    if (size && count > (PTRDIFF_MAX - sizeof(PoolBlock)) / size)
        pool_exhausted();
    PoolBlock *block = calloc(1, sizeof *block + count * size);
    if (!block)
        pool_exhausted();
    block->older = pool->newest;
    pool->newest = block;
    return block->bytes;
}

void *pool_extend(Pool *pool, void *items, size_t count, size_t size) {
    const bool full = (count & (count - 1)) == 0;
    if (!full)
        return items;
    void *grown = pool_allocate(pool, count ? count * 2 : 1, size);
    return count ? memcpy(grown, items, count * size) : grown;
}

char *pool_copy(Pool *pool, const char *bytes, size_t length) {
    return memcpy(pool_allocate(pool, length + 1, 1), bytes, length);
}

char *pool_take(Pool *pool, Text *text) {
    if (text->failed)
        pool_exhausted();
    char *copy = pool_copy(pool, text_string(text), text->length);
    text_free(text);
    return copy;
}

char *pool_format(Pool *pool, const char *format, ...) {
    Text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&text, format, arguments);
    va_end(arguments);
    return pool_take(pool, &text);
}

void pool_free(Pool *pool) {
    while (pool->newest) {
        PoolBlock *block = pool->newest;
        pool->newest = block->older;
        free(block);
    }
}
