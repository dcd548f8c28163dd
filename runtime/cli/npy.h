// NumPy's .npy files.
#ifndef AMBI_CLI_NPY_H
#define AMBI_CLI_NPY_H

#include "cli/array.h"
#include "cli/file.h"

// Reads versions 1 to 3 into row-major order and the host's byte order. The array may take over the
// file's memory, which must be aligned as malloc's is.
bool npy_decode(Arena *arena, Bytes file, Array *array, Text *why);
bool npy_save(const char *path, const Array *array, Text *why);

static inline char npy_host_order(void) {
    const uint16_t one = 1;
    return *(const unsigned char *)&one ? '<' : '>';
}

#endif
