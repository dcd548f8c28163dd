// The arguments of each kernel that is timed, and how its baseline is launched.
#ifndef AMBI_BENCH_WORKLOADS_H
#define AMBI_BENCH_WORKLOADS_H

#include "harness.h"

typedef enum { ROLE_NONE, ROLE_SCALAR, ROLE_INPUT, ROLE_OUTPUT } Role;

enum { MOST_RANK = 4, MOST_OPERANDS = 7, MOST_SIZES = 6, MOST_SPELLINGS = 2 };

// An output starts random too, so that an element left unwritten is noticed.
typedef struct {
    Role role;
    ambi_kind type;
    double low, high;         // a scalar is `low`
    int64_t shape[MOST_RANK]; // with a vector's lanes, or a struct's fields, as the last axis
    bool is_struct;
    // A kernel of data.ambi that gives the random numbers a structure, and its first argument.
    const char *shaper;
    int64_t shaper_argument;
} Operand;

typedef enum {
    KIND_MAP,
    KIND_VARIANT,        // a map kernel too like another to count in the mean
    KIND_AGAINST_WARPS,  // a map kernel whose baseline gives each row a warp
    KIND_AGAINST_STRIPS, // one for CPUs alone, whose baseline has a strip innermost
    KIND_GROUP,
} WorkloadKind;

typedef struct {
    const char *name;
    Operand operands[MOST_OPERANDS];
    int64_t sizes[MOST_SIZES]; // the baseline's further arguments
    // Its block, how many indexes there are, and how many a group takes if not one for each thread.
    // Columns come first. A third extent is that of the grid.
    uint32_t threads[2];
    int64_t extent[3], per_group[2];
    WorkloadKind kind;
    const char *baseline;                  // if it has another name than the kernel
    const char *spellings[MOST_SPELLINGS]; // other kernels that do the same
    bool is_also_odd;                      // time it too with each size, a power of two, one less
    double tolerance;
    double chaotic_share;   // of the results, which may differ because the baseline fuses otherwise
    int64_t streamed_bytes; // read and written, if it is to be compared with a copy
} Workload;

enum { MOST_WORKLOADS = 64 };

typedef struct {
    Workload items[MOST_WORKLOADS];
    size_t count;
    int shrink; // 0 for a GPU; each step quarters the data
    int less;   // taken from each size
} Workloads;

// Fills in `items` and `count`.
void describe_workloads(Workloads *all);

#endif
