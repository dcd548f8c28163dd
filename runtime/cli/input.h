// One `name=value` of a call: a literal, a generated array or a file.
#ifndef AMBI_CLI_INPUT_H
#define AMBI_CLI_INPUT_H

#include "ambi.h"
#include "cli/array.h"

typedef struct {
    const char *name, *text;
    enum { INPUT_WRITTEN, INPUT_NPY, INPUT_PNG } kind;
    Array file; // as it was read
} Input;

// Reads the file, if the value names one.
bool input_open(Arena *arena, Input *input, Text *why);
// The type and shape of a file of numbers, from which type parameters are inferred.
bool input_probe(const Input *input, ambi_arg *probe);
// For a parameter with `...`: changes the array's rank from the declared one to the value's.
bool input_choose_rank(Arena *arena, const Input *input, Array *array, Text *why);
// Fills an array whose element and rank are set.
bool input_read(Arena *arena, const Input *input, uint64_t seed, Array *array, Text *why);

const Layout *input_layout(Arena *arena, const ambi_type *type);

#endif
