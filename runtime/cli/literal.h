// Values written on the command line: `2.5`, `[[1, 2], [3, 4]]`, `random:64x64`.
#ifndef AMBI_CLI_LITERAL_H
#define AMBI_CLI_LITERAL_H

#include "cli/array.h"

// Each of these fills in the shape and the data of an array whose element and rank are set.
bool literal_read(Arena *arena, const char *text, Array *array, Text *why);
// `name` goes into the random numbers, so that two parameters differ under one seed.
bool generator_read(Arena *arena, const char *text, const char *name, uint64_t seed, Array *array,
                    Text *why);

// Whether a value starts with `zeros:`, `ones:`, `iota:` or `random:`.
bool generator_named(const char *text);
// Reads one number of a given type, which must hold it.
bool literal_scalar(const char *text, size_t length, const Layout *scalar, uint64_t *bits,
                    Text *why);

#endif
