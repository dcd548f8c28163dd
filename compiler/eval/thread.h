// The threads of a kernel, as sim sees them. A thread runs until it needs other threads, and then
// hands the scheduler a request.
#ifndef AMBI_EVAL_THREAD_H
#define AMBI_EVAL_THREAD_H

#include "eval/eval.h"

// In a kernel, the `memory` of each view is one of these.
typedef struct {
    uint8_t *bytes;
    bool is_watched; // each access is shown to `observe` first
} EvalMemory;

// Where a place is; the start of an EvalView. With no memory, `offset` is an address of the host.
typedef struct {
    void *memory;
    uint64_t offset;
} EvalReference;

// A callback returns false to end the run, and keeps its own record of why.
typedef struct {
    void *context;
    // `site` is a position in the code's `sites`.
    bool (*observe)(void *context, EvalMemory *memory, uint64_t offset, uint64_t bytes,
                    bool is_write, uint32_t site);
    // The running group's copy of a `shared` array, which is a position in the code's `shared`.
    bool (*find_shared)(void *context, uint32_t array, uint64_t bytes, EvalMemory **memory);
    Text *printed;
} EvalDevice;

typedef struct {
    const IrVar *var;
    uint64_t bytes; // 0 if its dimensions are not all constants
} EvalShared;

// What a scheduler needs to know of a kernel and its callees.
typedef struct {
    const IrFunction *function;
    uint32_t frame_bytes;
    bool has_ordered_terms;     // of a reduction
    LIST(const IrExpr *) sites; // that may touch shared or device memory
    LIST(EvalShared) shared;
} EvalOutline;

const EvalOutline *eval_outline(const EvalCode *code);

typedef struct Instruction Instruction;

typedef struct {
    uint8_t *frame; // the caller's `frame_bytes`, which hold all of the thread's values
    const Instruction *next;
    int64_t fuel;            // steps until it pauses
    bool has_changed_memory; // shared or device; only the scheduler clears this
    const EvalDevice *device;
    const EvalHost *host;
    uint32_t last_buffer; // the slot of the newest `buffer` that is not yet released, or 0
    int64_t numbers[3];   // of the fault that it stopped at
} EvalThread;

// Gives a thread its arguments, which then serve any number of runs.
void eval_thread_load(EvalThread *thread, const EvalCode *code, const EvalArgument *arguments,
                      const int64_t *sizes);
// Begins the body, with an index for each of the kernel's `axes` and then each of its `threads`.
void eval_thread_start(EvalThread *thread, const EvalCode *code, const int64_t *indexes);

// After EVAL_PAUSED or EVAL_REQUESTED, the thread may be run again.
EvalStatus eval_thread_run(EvalThread *thread);
// After EVAL_FAULTED.
void eval_thread_failure(const EvalThread *thread, EvalFailure *failure);

// A group or warp operation, an atomic or a fence. Scalars are Bits, and an atomic's place is an
// EvalReference. The second operand of `uniform` is a hash of the calls and the turns of loops that
// led to it. The scheduler writes `result`, which overlaps no operand, before the thread goes on.
typedef struct {
    const IrExpr *expr;
    uint32_t site;
    const void *operands[3];
    void *result;
} EvalRequest;

// After EVAL_REQUESTED.
EvalRequest eval_thread_request(const EvalThread *thread);

// Makes each bool of a value 0 or 1, and its padding zero, so that equal values have equal bytes.
void eval_normalize(const Type *type, void *value);

#endif
