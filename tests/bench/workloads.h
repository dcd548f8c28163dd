// The arguments of each kernel of workloads.ambi, and how its twin is launched.
#ifndef AMBI_BENCH_WORKLOADS_H
#define AMBI_BENCH_WORKLOADS_H

#include "harness.h"

typedef enum { ROLE_NONE, ROLE_SCALAR, ROLE_INPUT, ROLE_ROW_STARTS, ROLE_OUTPUT } Role;

// An output starts random too, so that an element left unwritten is noticed.
typedef struct {
    Role role;
    ambi_kind type;
    int64_t rows, columns; // no rows at rank 1
    double low, high;      // a scalar is `low`
} Operand;

typedef enum { KIND_STREAMING_MAP, KIND_MAP, KIND_GROUP } WorkloadKind;

enum { MOST_OPERANDS = 7, MOST_SIZES = 3 };

typedef struct {
    const char *name;
    WorkloadKind kind;
    Operand operands[MOST_OPERANDS];
    int64_t sizes[MOST_SIZES]; // the twin's further arguments
    // Its block, and how many indexes there are and each of its groups takes; columns first.
    uint32_t threads[2];
    int64_t extent[2], per_group[2];
    double tolerance;
    double chaotic_share;   // of the results, which may differ because the twin fuses otherwise
    int64_t streamed_bytes; // read and written
} Workload;

enum { WORKLOAD_COUNT = 17 };

// At full size, for a GPU, if `shrink` is 0. Each step quarters the data.
void describe_workloads(Workload workloads[WORKLOAD_COUNT], int shrink);

#endif
