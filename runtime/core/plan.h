// An entry or test, checked for one device, with the kernels that have been built for it.
#ifndef AMBI_CORE_PLAN_H
#define AMBI_CORE_PLAN_H

#include "api/for_runtime.h"
#include "core/device.h"
#include "core/translation.h"

// One variant of a kernel, ready to launch. It never changes.
struct Build {
    Plan *plan;
    const IrFunction *function;
    Session session;
    const LoweredKernel *lowered; // NULL on sim
    BackendModule *module;
    BackendKernel *kernel;
    KernelResources resources;
    uint64_t shared_bytes; // of each group, without the arrays that a launch sizes
    uint32_t tag;          // not 0, and unique on the device
    bool may_fault, may_print;
    Build *next; // of the plan's, in the order built
};

typedef struct Kernel Kernel;

// Makes a function from a kernel, which may be NULL, and some bytes. Under session_run_deep.
typedef IrFunction *KernelMaker(Session *session, const Kernel *parent, const void *key);

typedef enum { AHEAD_UNKNOWN, AHEAD_NO, AHEAD_YES } Aheadness;

struct Kernel {
    IrFunction *function;
    const EvalCode *signature;
    bool *overwrites; // for each parameter: every launch writes all of it and reads none
    const ReductionSurvey *survey; // or NULL
    _Atomic int aheadness;
    // Those that plan_derive has made from it, and what this one was made by.
    _Atomic(Kernel *) derived;
    Kernel *next;
    KernelMaker *maker;
    const void *key;
    _Atomic(const Build *) builds[BUILT_VARIANT_COUNT];
};

// As a host sees it.
typedef struct {
    const char *name;
    Span span;
    Mode mode;
    uint32_t rank;
    const Type *element;
    bool has_leading_axes;
    bool is_overwritten;  // by the kernel
    bool is_in_signature; // of a kernel: a shape, a `requires` or its geometry depends on it
} Parameter;

typedef struct {
    EntryRequest entry; // with no spelling, it is a test
    size_t test;
    // With entry.tuned: how the entry is spelt under its defaults, which is its key in a tuning.
    const char *untuned;
    bool is_from_tuning; // the device's, which chose those values or the defaults
} PlanRequest;

typedef struct TunedChoice TunedChoice;

// It does not count its device.
struct Plan {
    Counted counted;
    ambi_device *device;
    const ambi_program *program;
    PlanRequest request; // a copy, with `untuned` and any tuning filled in
    IrFunction *function;
    const EvalCode *code;
    Kernel *kernel; // NULL for a host function
    const ambi_signature *signature;
    Parameter *parameters; // the function's, and then its result
    uint32_t parameter_count;
    TuneAxisList tune_axes;
    ambi_tuning *tuning; // the device's when it was made, or NULL
    // What that holds for the entry. The last is this plan's own.
    LIST(TunedChoice *) choices;
    Plan *next_recent;
    _Atomic(Kernel *) derived; // from no kernel

    pthread_mutex_t lock; // for the rest; taken after a stream's
    Session session;
    Checker *checker; // NULL once memory has run out under it
    Map kernels;      // by function
    Map sites;        // kernels, by launch statement and specializers
    Build *builds, **builds_end;
};

ambi_status plan_create(ambi_device *device, const ambi_program *program,
                        const PlanRequest *request, Plan **plan, ambi_error **error);
// The kernel that one of the host function's statements launches.
ambi_status plan_kernel_at(Plan *plan, const IrStmt *launch, const Bits *specializers,
                           Kernel **kernel, ambi_error **error);

// The kernel that `maker` makes of these, once for each key. Its keys are all of one size.
ambi_status plan_derive(Plan *plan, Kernel *parent, KernelMaker *maker, const void *key,
                        size_t key_bytes, Kernel **kernel, ambi_error **error);
// Likewise for a function that the compiler made along with the parent's.
ambi_status plan_adopt(Plan *plan, Kernel *parent, IrFunction *function, Kernel **kernel,
                       ambi_error **error);

#endif
