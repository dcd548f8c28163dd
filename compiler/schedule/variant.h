// The variants that a kernel is built in, and which of them a launch gets.
#ifndef AMBI_SCHEDULE_VARIANT_H
#define AMBI_SCHEDULE_VARIANT_H

#include "eval/eval.h"

// The threads in a group of a map kernel, on a GPU.
enum { THREADS_IN_A_ROW = 256 }; // with one axis
enum { THREADS_ACROSS = 64 };    // with more, unless its tiles ask for fewer
enum { THREADS_CROSSWISE = 8 };  // of one that is crosswise
enum { FEWEST_ROWS_IN_A_GROUP = THREADS_IN_A_ROW / THREADS_ACROSS };
// The most groups in a grid's outer dimensions. With more in a row, a launch could have 2^32
// threads in it, which AMD cannot count.
enum { OUTER_GROUPS = 65535, INNER_GROUPS = (1 << 22) - 1 };
enum {
    FEWEST_OF_MANY = 1 << 18,
};
enum { CACHE_LINE = 128, SECTOR = 32 }; // in bytes

// What a kernel's code may assume of its launches. With none of these it is right for all.
typedef enum {
    // Each view has, and spans, fewer than 2^31 elements; its dimensions are at most 2^30 at rank
    // 1, and 2^29
    // above; each axis' ends are within 2^30 of zero; and the groups fit the hardware's grid.
    VARIANT_SMALL = 1 << 0,
    VARIANT_ALIGNED = 1 << 1, // each view starts at a multiple of 16 bytes
    // Also, so does each row of a view whose last dimension is not a constant.
    VARIANT_EVEN_ROWS = 1 << 2,
    VARIANT_DISTINCT = 1 << 3, // no @in_place pair is the same view
    VARIANT_TALL = 1 << 4,     // takes back what VARIANT_SMALL says of the grid
    // Hints about a map kernel.
    VARIANT_FEW = 1 << 5,        // it has too few indexes to give a thread several
    VARIANT_FEW_ROWS = 1 << 6,   // it has enough, in a few long rows
    VARIANT_SHORT_ROWS = 1 << 7, // it has enough, in short rows
    VARIANT_SPARSE = 1 << 8,     // groups laid over its last two axes would be largely idle
    VARIANT_MODERATE = 1 << 9,   // it has enough, unless each runs long loops
    VARIANT_MANY = 1 << 10,      // it has more, up to 2^30
    VARIANT_LONG_ROWS = 1 << 11, // they are uneven too, and few enough for a group to have just one
    VARIANT_COUNT = 1 << 12,
    // With one of these, VARIANT_SMALL also says that there are at most 2^30 indexes in all.
    VARIANT_COUNTED =
        VARIANT_FEW | VARIANT_MODERATE | VARIANT_MANY | VARIANT_SHORT_ROWS | VARIANT_SPARSE,
    VARIANT_PROMISES = VARIANT_SMALL | VARIANT_ALIGNED | VARIANT_EVEN_ROWS | VARIANT_DISTINCT,
} VariantFlag;

typedef unsigned Variant;

// The variant to run a bound launch with. The caller says whether VARIANT_ALIGNED and
// VARIANT_DISTINCT hold, since only it knows addresses.
Variant variant_for_launch(const IrFunction *kernel, const EvalArgument *arguments,
                           const EvalBinding *binding, Variant addresses);

// The product of the axes' lengths, or INT64_MAX if that is less.
int64_t variant_index_count(const IrFunction *kernel, const EvalBinding *binding);

// Appends the names of the promises that a user can make, between quotes and with commas.
void variant_print_promises(Text *out, Variant variant, const char *quote);

// Without the flags that make no difference there, so that fewer variants are built.
Variant variant_for_target(const Target *target, Variant variant);
Variant variant_completed(const IrFunction *kernel, Variant variant); // with what follows from it
bool variant_needs_loops(Variant variant);

#endif
