// A libFuzzer target for the .npy reader. Whatever it accepts must also print and conform.
#include "cli/npy.h"
#include "cli/show.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void use(Arena *arena, Array *array, Text *why) {
    // An empty array may have axes of any length, and printing walks them.
    if (array_count(array) > 0) {
        char *printed = NULL;
        size_t length = 0;
        FILE *out = open_memstream(&printed, &length);
        if (!out)
            abort();
        show_json(out, array);
        show_array(out, "x", array);
        (void)fclose(out);
        free(printed);
    }
    Array unfolded;
    if (array_unfold(array, &unfolded) &&
        !array_conform(arena, array, array->element, array->rank, why))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Arena arena = {0};
    Text why = {0};
    Array array;
    // No byte to spare, so that reading past the end is seen.
    const Bytes file = {memcpy(arena_allocate(&arena, size, 1), data, size), size};
    if (npy_decode(&arena, file, &array, &why))
        use(&arena, &array, &why);
    else if (why.length == 0)
        abort();
    text_free(&why);
    arena_free(&arena);
    return 0;
}
