// Lowering: a checked kernel in, and out a kernel close to C, with the plan for launching it.
#ifndef AMBI_LOWER_LOWER_H
#define AMBI_LOWER_LOWER_H

#include "ir/fault.h"
#include "schedule/decisions.h"

// What is passed for one parameter of the lowered kernel.
typedef enum {
    ARGUMENT_VALUE,  // parameter `index`, in its type's layout; a bool goes as a u8
    ARGUMENT_VIEW,   // the memory of parameter `index`: in CUDA the address of its first element
    ARGUMENT_OFFSET, // OpenCL only: the i64 offset in bytes of parameter `index` in its cl_mem
    ARGUMENT_SIZE,   // size `index`, as the variable's integer type
    ARGUMENT_START,  // where axis `index` starts, likewise
    ARGUMENT_COUNT,  // how long axis `index` is, likewise
    ARGUMENT_SHARED, // the dynamic shared memory: a `__local` argument; in CUDA no parameter at all
    ARGUMENT_FAULT,  // the memory of a FaultRecord
    ARGUMENT_PRINT,  // the memory of a print buffer
    ARGUMENT_TAG,    // a u32 of the launcher's choice, which comes back in those two
    ARGUMENT_LAYOUT, // the next word of the layout of parameter `index`; strides are in elements
    ARGUMENT_TOTAL,  // the product of the axes' lengths, an i64; only in a variant with a hint
} KernelArgumentKind;

typedef struct {
    KernelArgumentKind kind;
    uint32_t index;
} KernelArgument;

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
    // In a folded map kernel, the last axes' counts are first divided by these, rounded up. The
    // padding then goes with the last.
    uint32_t per_thread[TILE_RANK];
} GridRule;

typedef struct {
    const IrFunction *checked;
    Variant variant;
    IrFunction *kernel;              // lowered; its `axes` and `threads` are empty
    IrFunctionList functions;        // all that it calls, callees first, and last itself
    const KernelArgument *arguments; // one for each of kernel->parameters
    uint32_t block[3];               // threads in a group; [0] varies fastest
    GridRule grid[3];
    // The groups of grid[0], without its limit, are laid over all three dimensions: as many as the
    // limit allows in [0], then as many as are needed, likewise, in [1] and [2].
    bool grid_is_folded;
    uint32_t least_groups; // as in Schedule
    uint64_t static_shared_bytes;
    uint64_t dynamic_shared_bytes; // pass this plus the binding's sized_shared_bytes
    uint64_t frame_bytes;          // in C, of large variables; add it to those
    LIST(FaultSite) fault_sites;
    LIST(PrintSite) print_sites;
    RemarkList remarks;
} LoweredKernel;

// Under session_run_deep. It only reads `kernel`, which may belong to another session and must
// outlive the result. NULL, with an error reported, if the target cannot run the kernel.
LoweredKernel *lower_kernel(Session *session, const IrFunction *kernel, const Target *target,
                            const Options *options, Variant variant);

// Which word the ARGUMENT_LAYOUT at that position is.
LayoutWord lowered_word(const LoweredKernel *kernel, uint32_t position);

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
