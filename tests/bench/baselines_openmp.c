// The baselines of map kernels, as loops in C with OpenMP. Each has ended when it returns.
#include "baselines.h"

#include <ffi.h>
#include <stdlib.h>
#include <string.h>

#include "dialects.inc"

#include "baselines.inc"
#include "fields.inc"
#include "strips.inc"

static const struct {
    const char *name;
    void (*function)(void);
} KERNELS[] = {
#define ROW(name)                                                                                  \
    { #name, FFI_FN(name) }
#include "openmp_names.inc"
};

void baseline_launch_openmp(void *context) {
    Baseline *baseline = context;
    size_t found = 0;
    while (strcmp(KERNELS[found].name, baseline->name) != 0)
        if (++found == sizeof KERNELS / sizeof *KERNELS)
            bench_fail("%s has no baseline in C", baseline->name);
    void *pointers[MOST_BASELINE_ARGUMENTS], *values[MOST_BASELINE_ARGUMENTS];
    ffi_type *types[MOST_BASELINE_ARGUMENTS];
    for (size_t i = 0; i < baseline->argument_count; i++) {
        const ambi_buffer *buffer = baseline->arguments[i].buffer;
        const ambi_kind type = baseline->arguments[i].type;
        pointers[i] = buffer ? bench_native_memory(buffer) : NULL;
        values[i] = buffer ? (void *)&pointers[i] : &baseline->arguments[i].value;
        types[i] = buffer             ? &ffi_type_pointer
                   : type == AMBI_F64 ? &ffi_type_double
                   : type == AMBI_F32 ? &ffi_type_float
                                      : &ffi_type_sint32;
    }
    ffi_cif call;
    if (ffi_prep_cif(&call, FFI_DEFAULT_ABI, (unsigned)baseline->argument_count, &ffi_type_void,
                     types) != FFI_OK)
        bench_fail("cannot call %s", baseline->name);
    bench_check(ambi_stream_wait(ambi_device_stream(baseline->device), bench_error()));
    ffi_call(&call, KERNELS[found].function, NULL, values);
}
