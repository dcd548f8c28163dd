// A job for the standard library, which its peers do too, on the stream of an Ambi device.
#ifndef AMBI_BENCH_LIBRARY_H
#define AMBI_BENCH_LIBRARY_H

#include "harness.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    WORK_SUM,
    WORK_SCAN,
    WORK_COMPACT,
    WORK_HISTOGRAM,
    WORK_SORT,
    WORK_SORT_PAIRS,
    WORK_COMPLEX_SUM,
    WORK_VARIANCE,
    WORK_SEARCH,
    WORK_SEGMENTED_SUM,
    WORK_SEGMENTED_SCAN,
    WORK_TRANSPOSE,
    WORK_SOFTMAX,
    WORK_RANDOM,
} Work;

enum { BINS = 256, HISTOGRAM_LIMIT = 1000000 };

// A sort works in place on `y` and `values`, with `spare` and `spare_values` to use if it likes.
// A search has a `table` of `columns` sorted keys. Segments have a mean length of `columns`, with
// their starts in `table`, and for CUB's scan the number of each element's segment in `keys`.
typedef struct {
    ambi_device *device;
    Work work;
    ambi_kind type;
    int64_t count, columns, segments;
    ambi_buffer *x, *y, *values, *spare, *spare_values, *scratch, *table, *keys;
    int64_t kept; // by a compaction
    float variance;
    ambi_entry *entry;
} Job;

// Each is a BenchRun.
void run_with_cub(void *job);
void wait_for_cub(void *job);

#ifdef __cplusplus
}
#endif

#endif
