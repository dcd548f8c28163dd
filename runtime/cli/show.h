// Prints arrays, for people and as JSON.
#ifndef AMBI_CLI_SHOW_H
#define AMBI_CLI_SHOW_H

#include "cli/array.h"

#include <stdio.h>

// `name = value` and a line end. A long array is abridged, and followed by its type.
void show_array(FILE *out, const char *name, const Array *array);
// The whole value. Jansson cannot hold it: it has no u64, and prints floats as f64.
void show_json(FILE *out, const Array *array);

#endif
