// An emulated AMD card, for mocks of its drivers. Any thread may call these, and work is done when
// they return. A function that fails says why on standard error.
//
// The environment chooses the card; emulate.py sets it.
//
//   AMD_ARCH       gfx90a, gfx942, gfx950, gfx1030, gfx1100 or gfx1201
//   AMD_COMPILER   comgr, which is ROCm's own compile path, or clang
//   AMD_SEED       of the order of groups and waves; with 0, groups run one by one, in order
//   AMD_IDLE       if set, a launch does nothing, so that a test which still passes is found out
#ifndef AMBI_TESTS_AMD_EMULATOR_H
#define AMBI_TESTS_AMD_EMULATOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    const char *arch;   // gfx90a
    const char *target; // gfx90a:sramecc+:xnack-
    int generation;     // 9 to 12
    uint32_t wave_size, compute_units, lds_bytes;
    bool float_atomics_flush;      // adding f32 in global memory flushes subnormals
    bool float_atomics_reach_host; // they also work on the host's memory
} AmdCard;

const AmdCard *amd_card(void);

// An address on the card is a pointer on the host. New memory is full of poison.
void *amd_allocate(size_t bytes, bool is_on_host);
void amd_free(void *memory);

// Whether the address is in a live allocation, and if so which.
bool amd_find_allocation(const void *address, void **start, size_t *bytes);

typedef struct {
    char *code, *log; // the caller frees both; no code means that the build failed
    size_t code_bytes;
} AmdBuild;

#define AMD_EXTENSIONS                                                                             \
    "cl_khr_fp64 cl_khr_fp16 cl_khr_global_int32_base_atomics "                                    \
    "cl_khr_global_int32_extended_atomics "                                                        \
    "cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics "                         \
    "cl_khr_int64_base_atomics "                                                                   \
    "cl_khr_int64_extended_atomics cl_khr_byte_addressable_store cl_khr_subgroups "                \
    "cl_amd_device_attribute_query"

const char *amd_compiler(void);

// Compiles OpenCL C to a code object, or finds it in the cache.
AmdBuild amd_build(const char *source, const char *options);

typedef struct AmdModule AmdModule;

typedef enum { AMD_VALUE, AMD_BUFFER, AMD_LDS_POINTER } AmdParameterKind;

typedef struct {
    AmdParameterKind kind;
    uint32_t offset, bytes;
    uint32_t lds_alignment; // of what an AMD_LDS_POINTER points to
} AmdParameter;

typedef struct {
    uint32_t max_threads, required_block[3]; // zeros if any will do
    uint32_t lds_bytes, scratch_bytes, vgprs, sgprs;
    uint32_t parameter_count, argument_bytes; // without the hidden ones, which a launch fills in
    const AmdParameter *parameters;
} AmdKernel;

// Gives NULL unless this is a code object for the card. `bytes` is SIZE_MAX if it is not known.
AmdModule *amd_load(const void *code, size_t bytes);
void amd_unload(AmdModule *module);

// Gives NULL, silently, if there is none. A kernel lasts as long as its module.
const AmdKernel *amd_find_kernel(const AmdModule *module, const char *name);

typedef struct {
    uint32_t groups[3], block[3];
    uint32_t dynamic_lds_bytes; // these follow the kernel's own
    const void *arguments;      // each at its parameter's offset
} AmdLaunch;

// Fails on an unknown instruction or modifier, a bad address, a trap, or groups that never end.
bool amd_launch(const AmdKernel *kernel, const AmdLaunch *launch);

#ifdef __cplusplus
}
#endif

#endif
