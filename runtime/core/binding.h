// Matches a caller's arguments to an entry's parameters.
#ifndef AMBI_CORE_BINDING_H
#define AMBI_CORE_BINDING_H

#include "core/packing.h"
#include "core/scratch.h"

// Where a view's elements are, as the caller gave it.
typedef enum { SOURCE_VALUE, SOURCE_OMITTED, SOURCE_HOST, SOURCE_BUFFER } SourceKind;

typedef struct {
    const ambi_arg *arg; // NULL if there was none
    SourceKind source;
    bool is_fresh;   // it counts as zeros
    bool is_lent;    // the device works in the host's own array
    char *host;      // its first element
    uint64_t bytes;  // of its elements
    ViewReach reach; // on the host
    // The axes that its first dimension stands for, if that is written `...name`.
    const int64_t *leading;
    uint32_t leading_count;
    // Its scalars, if those of one element are not contiguous. Its own view then has no strides.
    SizedView *scattered;
    Block *borrowed; // for the caller to give back
} ArgumentSlot;

// Too large to clear on each call: binding_open does all that is needed.
typedef struct {
    Plan *plan;
    ArgumentSlot *slots;     // for each of the plan's parameters
    EvalArgument *arguments; // likewise; a view's memory is set only if it is a buffer
    EvalBinding binding;
    const ambi_arg *repeatable; // see Launch; the caller sets it
    Packing packing;            // of the arguments that staging cannot move as they are
    Scratch scratch;
} EntryCall;

// The parameters that come before `result`.
static inline uint32_t declared_count(const EntryCall *call) {
    return call->plan->function->parameters.count;
}

// Call binding_close afterwards, whatever this returns.
ambi_status binding_open(EntryCall *call, Plan *plan, const ambi_arg *args, size_t count,
                         ambi_error **error);

static inline void binding_close(EntryCall *call) {
    if (call->packing.count)
        packing_close(&call->packing);
    scratch_close(&call->scratch);
}

// The type and shape that one parameter's argument has, or would have.
ambi_arg binding_shape(const EntryCall *call, uint32_t index);

// Refuses an argument that is malformed, whatever it is for.
ambi_status binding_check_form(const ambi_arg *args, size_t count, ambi_error **error);

#endif
