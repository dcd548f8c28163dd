// The checker: names, types, instantiation and constants. AST in, checked IR out.
//
// Everything here runs under session_run_deep, reports errors in the session, and gives NULL after
// one. A checker stays usable after an error, but not after its session ran out of memory.
#ifndef AMBI_CHECK_CHECK_H
#define AMBI_CHECK_CHECK_H

#include "ir/ir.h"

typedef struct Program Program; // syntax/program.h: parsed files, immutable
typedef struct Checker Checker;

// Reports every error and warning that depends on neither a target nor a compile-time argument.
void check_program(Session *session, const Program *program, const Options *options);

Checker *checker_create(Session *session, const Program *program, const Target *target,
                        const Options *options);

// What check_program does, with a checker that has no target.
void check_modules(Checker *checker);

// Checks, for the checker's target, each declaration of the main file that needs no compile-time
// argument, tests included.
void check_declarations(Checker *checker);

// What a host knows of an argument, from which compile-time arguments are inferred.
typedef struct {
    const Type *scalar; // NULL if the argument is omitted, or says nothing of its type
    bool is_weak;       // a number with no type of its own, used only if nothing else decides
    uint32_t rank;      // of the host's array, whose last axes may be the element's lanes
    const int64_t *dims;
} ArgumentHint;

// A compile-time argument that stands in for a parameter's default.
typedef struct {
    const char *name;
    int64_t value;
} TunedValue;

typedef struct {
    const char *spelling;      // `saxpy`, `transpose[f32, TILE = 16]`, as the main file sees names
    const ArgumentHint *hints; // by position of parameter
    uint32_t hint_count;
    const TunedValue *tuned;
    uint32_t tuned_count;
    // If not NULL, it receives for each compile-time parameter whether that was neither given nor
    // inferred, and so was left to tuning or to its default.
    bool *is_open;
} EntryRequest;

// A kernel or host function of the main file. A kernel has passed uniformity_check.
IrFunction *check_entry(Checker *checker, const EntryRequest *request);

// The host function of the main file's `index`th test.
IrFunction *check_test(Checker *checker, uint32_t index);

// The kernel of a launch with specializers, given their values. The same values give the same one.
IrFunction *check_specialize(Checker *checker, const IrLaunch *launch, const Bits *values);

// A function of stdlib/builtin/ that the printer wants.
typedef struct {
    const char *name;
    const Type *types[2]; // for its compile-time parameters that are types, in order
    Operation operation;  // for one that is a function
    Space space;          // of its first parameter, if that is a view
} HelperRequest;

// A checker of no program, for check_helper.
Checker *checker_for_helpers(Session *session, const Target *target);
// Never NULL: an error here is a bug.
IrFunction *check_helper(Checker *checker, const HelperRequest *request);

// The candidates of an entry's @tune.
typedef struct {
    const char *name;
    const int64_t *values;
    uint32_t value_count;
} TuneAxis;

typedef LIST(TuneAxis) TuneAxisList;

TuneAxisList check_tune_axes(Checker *checker, const char *entry_name);

#endif
