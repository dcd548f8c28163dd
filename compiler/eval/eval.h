// The IR interpreter, as the checker and the runtime see it. It calls nobody: memory, launches and
// printing leave through callbacks.
#ifndef AMBI_EVAL_EVAL_H
#define AMBI_EVAL_EVAL_H

#include "eval/view.h"
#include "ir/ir.h"

// Evaluates a checked expression that refers to no variable into `result`, in the layout of its
// type. False, with an error reported, after a fault or too many steps. Under session_run_deep.
bool eval_constant(Session *session, IrExpr *expr, void *result);

// A function and all that it calls, ready to run. Immutable, so threads may share it.
typedef struct EvalCode EvalCode;

// Both run under session_run_deep; what they return needs only a small stack. The second is
// cheaper, and good only for eval_bind.
const EvalCode *eval_compile(Session *session, IrFunction *function);
const EvalCode *eval_compile_signature(Session *session, IrFunction *function);

typedef struct {
    const void *value; // of a parameter with no mode, in its type's layout
    EvalView view;
    bool shape_unknown; // an omitted `out`: eval_bind fills in view.dims
} EvalArgument;

// A fault or refusal. The message is on the heap, and the caller frees it.
typedef struct {
    Span span;
    Text message;
    bool is_refusal; // a kernel or host function would not take its arguments
} EvalFailure;

#define SIZE_UNKNOWN ((int64_t)-1)

typedef struct {
    // The caller provides one for each of the function's sizes: SIZE_UNKNOWN, or given by the host.
    int64_t *sizes;
    // For a kernel: each of `axes`. A count is never negative.
    int64_t starts[MAX_RANK], counts[MAX_RANK];
    // For a kernel: its own `shared` arrays whose dimensions are not all constants, each rounded up
    // to 16 bytes.
    uint64_t sized_shared_bytes;
} EvalBinding;

// Binds sizes, checks shapes and `requires`, and works out a kernel's geometry. Dimensions are
// exact: one that overflows or is negative is refused. It is on the path of every launch, and
// allocates nothing for an ordinary signature.
bool eval_bind(const EvalCode *code, EvalArgument *arguments, EvalBinding *binding,
               EvalFailure *failure);

// What a host function asks of the runtime. A callback returns false to end the run; the runtime
// keeps its own record of why. `where` is the source that asked.
typedef struct {
    void *context;
    bool (*allocate)(void *context, const IrVar *buffer, uint64_t bytes, void **memory);
    void (*release)(void *context, void *memory);
    bool (*read)(void *context, void *memory, uint64_t offset, void *to, uint64_t bytes,
                 Span where);
    bool (*write)(void *context, void *memory, uint64_t offset, const void *from, uint64_t bytes);
    // These two take views in any memory, of that type; those that are copied may overlap.
    bool (*fill)(void *context, const EvalView *to, const Type *type, const void *element);
    bool (*copy)(void *context, const EvalView *to, const EvalView *from, const Type *type,
                 Span where);
    // Around the body of a host function that has a LayoutDemand. `views` has the place of each
    // view parameter, which `pack` may change. What is still packed when the run ends is the host's
    // to drop.
    bool (*pack)(void *context, const IrFunction *function, EvalView *const *views);
    bool (*unpack)(void *context);
    // The arguments are not bound yet.
    bool (*launch)(void *context, const IrStmt *launch, const Bits *specializers,
                   EvalArgument *arguments);
    bool (*print)(void *context, const char *line, size_t length);
    // Optional. Called after each launch, fill, copy and print, and every few thousand steps.
    bool (*poll)(void *context);
    int32_t compute_units;
} EvalHost;

typedef enum {
    EVAL_DONE,
    EVAL_FAULTED,
    EVAL_STOPPED_BY_HOST,
    EVAL_OUT_OF_MEMORY,
    // Never from eval_host_function: see eval/thread.h.
    EVAL_PAUSED,
    EVAL_REQUESTED,
} EvalStatus;

// Runs a host function on arguments that eval_bind accepted. Its buffers are released however it
// ends. `result` receives the returned value, if it has one.
EvalStatus eval_host_function(const EvalCode *code, const EvalArgument *arguments,
                              const EvalBinding *binding, const EvalHost *host, void *result,
                              EvalFailure *failure);

#endif
