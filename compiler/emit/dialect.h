// What CUDA and OpenCL C spell differently, apart from the operations of ir/operations.def.
#ifndef AMBI_EMIT_DIALECT_H
#define AMBI_EMIT_DIALECT_H

#include "lower/lower.h"

typedef LIST(const char *) NameList;

typedef struct {
    const char *name;
    const char *scalars[TYPE_F64 + 1]; // but for f16 and bf16, which are typedefs
    const char *words[5];              // types that move 1, 2, 4, 8 and 16 bytes at once
    const char *spaces[SPACE_DEVICE + 1];
    const char *i64_suffix, *u64_suffix;
    const char *zeros; // an initializer for any aggregate
    const char *function, *helper, *inlined, *table, *shared;
    const char *no_alias, *maybe_unused, *assembly;
    // How deep braces may nest before the printer turns to labels.
    uint32_t max_depth;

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

const Spelling *emit_cuda_spelling(void);
const Spelling *emit_opencl_spelling(void);

#endif
