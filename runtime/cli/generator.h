// Arrays that the command line asks for by their shape: `zeros:4`, `random:64x64`.
#ifndef AMBI_CLI_GENERATOR_H
#define AMBI_CLI_GENERATOR_H

#include "cli/array.h"

// Whether a value starts with `zeros:`, `ones:`, `iota:` or `random:`.
bool generator_named(const char *text);
// How many lengths it gives.
int generator_rank(const char *text);
// Fills in the shape and the data of an array whose element and rank are set. `name` goes into the
// random numbers, so that two parameters differ under one seed.
bool generator_read(Arena *arena, const char *text, const char *name, uint64_t seed, Array *array,
                    Text *why);

#endif
