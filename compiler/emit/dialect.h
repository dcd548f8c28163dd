// What each dialect spells in its own way. Each has a folder here, and a row in ir/dialects.def.
#ifndef AMBI_EMIT_DIALECT_H
#define AMBI_EMIT_DIALECT_H

#include "emit/form.h"
#include "lower/lower.h"

typedef LIST(const char *) NameList;

typedef struct {
    const char *scalars[TYPE_F64 + 1]; // but for floats below 32 bits, which are typedefs
    const char *words[5]; // types that move 1, 2, 4, 8 and 16 bytes at once; else `memcpy`
    const char *spaces[SPACE_DEVICE + 1];
    const char *i64_suffix, *u64_suffix;
    const char *zeros; // an initializer for any aggregate
    const char *function, *helper, *inlined, *table, *shared;
    const char *no_alias, *maybe_unused, *assembly;
    const char *unroll, *independent; // the lines before such loops; the second may be NULL
    const char *unroll_by[2];         // around a count
    const char *unlikely;             // a macro for a test that seldom holds, or NULL
    const char *epilogue;             // or NULL
    const char *f32_suffix;           // of a math function
    // Dynamic shared memory, as `ambi_shared`, is a kernel's parameter or else declared in its
    // body.
    const char *shared_parameter, *shared_declaration;
    // For inline PTX: what makes a pointer an address in a state space.
    const char *ptx_shared_address, *ptx_global_address;
    const char *toolkit_version; // for `#if`, as 1206 for 12.6; NULL if the source cannot tell
    bool has_generic_pointers;   // which reach every space
    bool is_called;              // a kernel is a function, which is told its part of the work
    bool is_cpp;                 // a literal is `T{...}`, and what is in braces may not narrow
    bool has_constant_memory;    // for tables, of which a GPU has only 64 KiB
    // How deep braces may nest before the printer turns to labels.
    uint32_t max_depth;

    const OperationForm *(*forms)(void);
    // The function, or cast, that reads an f32 or f64 as an integer or the reverse; or NULL.
    const char *(*reinterpreter)(const Type *from, const Type *to);
    // `sub_group` is the width to ask the driver for, or 0.
    void (*kernel_head)(Text *out, const LoweredKernel *kernel, uint32_t sub_group);
    // `needs` are the printer's Need flags.
    void (*preamble)(Text *out, unsigned needs);
    // These stand around all else, so that the file's own names clash with none of another's.
    // `first_symbol`, being a kernel's, is in no other file.
    void (*open_scope)(Text *out, const char *first_symbol, NameList names);
    void (*close_scope)(Text *out, const char *first_symbol, NameList names);
    // Fills in fewer than MAX_BUILD_FLAGS.
    void (*build_flags)(const char **flags, unsigned needs, const Target *target, bool debug);
} Spelling;

enum { MAX_BUILD_FLAGS = 8 };
enum { CLANG_MAX_DEPTH = 100 }; // it refuses 256

// What each dialect's folder defines.
Spelling cuda_spelling(void);
const OperationForm *cuda_forms(void);
Spelling hip_spelling(void);
Spelling c_spelling(void);
const OperationForm *c_forms(void);
Spelling opencl_spelling(void);
const OperationForm *opencl_forms(void);

Spelling emit_spelling(Session *session, const Target *target);
// Appends the names of what a kernel's code assumes, between quotes and with commas.
void emit_assumptions(Text *out, const LoweredKernel *kernel, const Target *target,
                      const char *quote);

#endif
