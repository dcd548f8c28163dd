// What the runtime may know of the compiler's public handles.
#ifndef AMBI_API_API_H
#define AMBI_API_API_H

#include "ambi_compiler.h"
#include "base/map.h"
#include "check/check.h"
#include "ir/ir.h"
#include "syntax/program.h"

// Each of these stores a new error in `*error` unless `error` is NULL, and returns its status. If
// memory runs out, that is AMBI_ERROR_MEMORY. An error copies all that it needs.

// With no place: it renders as `error: message`.
ambi_status api_fail(ambi_error **error, ambi_status status, const char *format, ...)
    PRINTF_LIKE(3, 4);
ambi_status api_fail_at(ambi_error **error, ambi_status status, Severity severity, Span span,
                        const char *format, ...) PRINTF_LIKE(5, 6);
// From a chain of diagnostics with their notes, which may be on the caller's stack.
ambi_status api_fail_with(ambi_error **error, ambi_status status, const Diagnostic *first);
// After a step that failed: from all the session's diagnostics, which it then forgets, so that the
// session can be used again. The status gives way to AMBI_ERROR_MEMORY or AMBI_ERROR_INTERNAL.
ambi_status api_fail_session(ambi_error **error, ambi_status status, Session *session);
// Allocates nothing.
ambi_status api_fail_memory(ambi_error **error);

// An errno in words. The C library's own follow the locale.
typedef struct {
    char words[40];
} FileProblem;
FileProblem api_file_problem(int problem);

// A public handle on a copy of the description.
ambi_status api_target_create(const Target *description, ambi_target **target, ambi_error **error);

// They last as long as the program.
const Program *api_program_syntax(const ambi_program *program);
const Options *api_program_options(const ambi_program *program);
// A hold keeps a program's memory, but does not count as one of its user's references. Once those
// are all gone the program is released, and a device may evict what it has cached for it.
const ambi_program *api_program_hold(const ambi_program *program);
void api_program_drop(const ambi_program *program);
bool api_program_is_released(const ambi_program *program);

// AMBI_OK, or AMBI_ERROR_NOT_FOUND with an error that lists the program's entries.
ambi_status api_require_entry(const ambi_program *program, const char *entry, ambi_error **error);

// The kernels that some entries are or launch, each once.
typedef struct {
    IrFunctionList list;
    Map seen;
    // The first launch that is left out, since a compile-time argument is a run-time value.
    const IrStmt *unsettled;
    const IrFunction *unsettled_entry;
} KernelSet;

// Under session_run_deep. It reports what is wrong with the entry.
void api_add_kernels(Session *session, Checker *checker, const char *entry, KernelSet *kernels);
// Replaces each that reduces by the group kernels that serve any launch of it.
void api_tile_reductions(Session *session, const Target *target, const Options *options,
                         IrFunctionList *kernels);

// One pointer that the runtime may hang on a program, released with the program's memory. Safe
// from any thread: the first to attach wins, and all get back what is attached.
typedef struct ApiAttachment {
    void (*release)(struct ApiAttachment *attachment);
} ApiAttachment;

ApiAttachment *api_program_attach(const ambi_program *program, ApiAttachment *attachment);
ApiAttachment *api_program_attachment(const ambi_program *program);

// Inside a step. It lives in the session, refers to `function`, and is never released.
const ambi_signature *api_signature(Session *session, const IrFunction *function);

// ambi_kind has the values of TypeKind, ambi_mode of Mode, and ambi_severity of Severity.
ambi_kind api_kind_of(const Type *type);
// NULL unless `kind` is the ambi_kind of a scalar.
const Type *api_scalar(uint32_t kind);

static inline const Type *api_type(const ambi_type *type) {
    return (const Type *)type;
}

#endif
