// Values written on the command line: `2.5`, `[[1, 2], [3, 4]]`.
#ifndef AMBI_CLI_LITERAL_H
#define AMBI_CLI_LITERAL_H

#include "cli/array.h"

// Fills in the shape and the data of an array whose element and rank are set.
bool literal_read(Arena *arena, const char *text, Array *array, Text *why);
// The rank that its opening brackets show. An empty list shows too little, and has `usual` or more.
int literal_rank(const char *text, const Layout *element, int usual);
// Reads one number of a given type, which must hold it.
bool literal_scalar(const char *text, size_t length, const Layout *scalar, uint64_t *bits,
                    Text *why);
// Says what a literal of this rank looks like, and is false.
bool literal_refuse_rank(int rank, Text *why);

#endif
