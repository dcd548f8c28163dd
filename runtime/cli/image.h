// PNG files as arrays.
#ifndef AMBI_CLI_IMAGE_H
#define AMBI_CLI_IMAGE_H

#include "cli/array.h"
#include "cli/file.h"

static inline bool image_holds(const Layout *scalar) {
    return scalar->kind == LAYOUT_FLOAT || scalar->kind == LAYOUT_BOOL ||
           (scalar->kind == LAYOUT_UNSIGNED && scalar->size <= 2);
}

// Gives u8 or u16 [height, width, channels]: grey, grey and alpha, RGB or RGBA. A palette is looked
// up, and a transparent colour becomes alpha.
bool image_decode(Arena *arena, Bytes file, Array *image, Text *why);
// Converts a decoded picture to the channels and the depth of a parameter.
bool image_conform(Arena *arena, Array *image, const Layout *element, int rank, Text *why);
// Whether the array's type and shape are those of a picture.
bool image_check(const char *path, const Array *array, Text *why);
// Saves a picture, or a stack of them as an animation.
bool image_save(const char *path, const Array *array, int frames_per_second, Text *why);

#endif
