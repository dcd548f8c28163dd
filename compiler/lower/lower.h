// Lowering: a checked kernel in, and out a kernel close to C, with the plan for launching it.
#ifndef AMBI_LOWER_LOWER_H
#define AMBI_LOWER_LOWER_H

#include "eval/eval.h"
#include "ir/fault.h"

// What a kernel's code may assume of its launches. With none of these it is right for all.
typedef enum {
    // Each view has fewer than 2^31 elements; its dimensions are at most 2^30 at rank 1, and 2^29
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
    VARIANT_COUNT = 1 << 9,
    // With one of these, VARIANT_SMALL also says that there are at most 2^30 indexes in all.
    VARIANT_MAY_MERGE = VARIANT_SHORT_ROWS | VARIANT_SPARSE,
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

// What is passed for one parameter of the lowered kernel.
typedef enum {
    PASS_VALUE,  // parameter `index`, in its type's layout; a bool goes as a u8
    PASS_VIEW,   // the memory of parameter `index`: in CUDA the address of its first element
    PASS_OFFSET, // OpenCL only: the i64 offset in bytes of parameter `index` in its cl_mem
    PASS_SIZE,   // size `index`, as the variable's integer type
    PASS_START,  // where axis `index` starts, likewise
    PASS_COUNT,  // how long axis `index` is, likewise
    PASS_SHARED, // the dynamic shared memory: a `__local` argument; in CUDA no parameter at all
    PASS_FAULT,  // the memory of a FaultRecord
    PASS_PRINT,  // the memory of a print buffer
    PASS_TAG,    // a u32 of the launcher's choice, which comes back in those two
    PASS_TOTAL,  // the product of the axes' lengths, an i64; only in a variant with a hint
} PassKind;

typedef struct {
    PassKind kind;
    uint32_t index;
} Pass;

// Zero before a launch. The first thread to fault fills it in.
typedef struct {
    uint32_t site; // 1 more than a position in `fault_sites`
    uint32_t tag;
    int64_t numbers[FAULT_NUMBERS];
} FaultRecord;

// A print buffer is u32 words. A launcher sets PRINT_CAPACITY to their number and the rest of the
// header to zero. Records follow the header: the tag, a position in `print_sites`, and the values.
// The ones that did not fit are counted in PRINT_LOST.
enum { PRINT_USED, PRINT_CAPACITY, PRINT_LOST, PRINT_HEADER_WORDS };

// How many groups one dimension of the grid has: the product of the counts of `axis_count` axes
// from `first_axis`, plus `padding`, over `per_group`, rounded up, and at most `limit`.
typedef struct {
    uint32_t first_axis, axis_count;
    uint32_t padding, per_group;
    uint32_t limit;
} GridRule;

typedef struct {
    const IrFunction *checked;
    Variant variant;
    IrFunction *kernel;       // lowered; its `axes` and `threads` are empty
    IrFunctionList functions; // all that it calls, callees first, and last itself
    const Pass *passes;       // one for each of kernel->parameters
    uint32_t block[3];        // threads in a group; [0] varies fastest
    GridRule grid[3];
    // The groups of grid[0], without its limit, are laid over all three dimensions: as many as the
    // limit allows in [0], then as many as are needed, likewise, in [1] and [2].
    bool grid_is_folded;
    // Each thread loops over memory by itself, so registers for loads in flight are worth more than
    // room for other groups.
    bool prefers_registers;
    uint64_t static_shared_bytes;
    uint64_t dynamic_shared_bytes; // pass this plus the binding's sized_shared_bytes
    LIST(FaultSite) fault_sites;
    LIST(PrintSite) print_sites;
} LoweredKernel;

// Under session_run_deep. It only reads `kernel`, which may belong to another session and must
// outlive the result. NULL, with an error reported, if the target cannot run the kernel.
LoweredKernel *lower_kernel(Session *session, const IrFunction *kernel, const Target *target,
                            const Options *options, Variant variant);

// The groups to launch, for a binding none of whose counts is 0. False if there are too many.
bool lowered_grid(const LoweredKernel *kernel, const EvalBinding *binding, uint32_t groups[3]);

// Appends the line of the print record whose tag `record` points at, and gives its size in words.
// 0 if `available` words do not hold a whole record.
uint32_t lowered_print(Text *out, const LoweredKernel *kernel, const uint32_t *record,
                       uint32_t available);

// A copy of a checked kernel and its callees, marked with the facts that lowering for this variant
// would rely on, so that sim can assert them. Under session_run_deep.
IrFunction *kernel_with_facts(Session *session, const IrFunction *kernel, const Target *target,
                              Variant variant);

#endif
