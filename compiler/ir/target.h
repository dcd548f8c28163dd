// A plain-data description of the device that code is checked and generated for.
#ifndef AMBI_IR_TARGET_H
#define AMBI_IR_TARGET_H

#include "ir/type.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    DIALECT_SIM, // which runs checked IR, and prints nothing
#define DIALECT(id, ...) DIALECT_##id,
#include "ir/dialects.def"
#undef DIALECT
    DIALECT_COUNT
} Dialect;

// How warp operations are spelt.
typedef enum {
    WARP_STYLE_NONE, // width 1, or sim
    WARP_STYLE_CUDA,
    WARP_STYLE_PTX, // NVIDIA's OpenCL
    WARP_STYLE_AMD,
    WARP_STYLE_INTEL,
    WARP_STYLE_COUNT
} WarpStyle;

// What turns printed source into a binary, and runs it.
typedef enum {
    COMPILER_NVRTC = 1 << 0, // or nvcc
    COMPILER_NVIDIA_OPENCL = 1 << 1,
    COMPILER_AMD_OPENCL = 1 << 2,
    COMPILER_INTEL_OPENCL = 1 << 3,
    COMPILER_POCL = 1 << 4,
    COMPILER_RUSTICL = 1 << 5,  // Mesa's OpenCL
    COMPILER_LLVMPIPE = 1 << 6, // Mesa's driver for CPUs
    COMPILER_ANY_GPU = 1 << 7,  // one that is given portable source, and may end in ptxas
    COMPILER_HIPRTC = 1 << 8,   // or hipcc
    COMPILER_C = 1 << 9,
    COMPILERS_AMD = COMPILER_HIPRTC | COMPILER_AMD_OPENCL,
    COMPILERS_NVIDIA = COMPILER_NVRTC | COMPILER_NVIDIA_OPENCL,
    COMPILERS_OPENCL = COMPILER_NVIDIA_OPENCL | COMPILER_AMD_OPENCL | COMPILER_INTEL_OPENCL |
                       COMPILER_POCL | COMPILER_RUSTICL,
} VendorCompiler;

typedef enum {
#define BUG(id, ...) BUG_##id,
#include "ir/bugs.def"
#undef BUG
} VendorBug;

// What a dialect can do, on any of its devices.
typedef struct {
    bool is_simulated;
    bool is_for_cpu;
    bool passes_addresses;   // a view goes as one pointer, and not as a buffer and an offset
    bool has_group_vote;     // a barrier that also tells whether any thread's value is true
    bool has_narrow_atomics; // on 8 and 16 bits
    // Shared arrays past this total must lie in the block that a launch gives.
    uint32_t static_shared_bytes;
} Capabilities;

typedef struct {
    const char *name;
    const char *architectures; // what to tell someone who gave an unknown one
    // VendorCompiler flags: those that take each warp style. The dialect has no other styles.
    unsigned compilers[WARP_STYLE_COUNT];
    Capabilities capabilities;
    uint32_t shared_bytes, argument_bytes; // the least that any of its devices has
} DialectInfo;

const DialectInfo *dialect_info(Dialect dialect);

// The instructions that only some of AMD's GPUs have.
typedef enum {
    AMD_ROW_DPP = 1 << 0,   // moves within four lanes, and rotations and mirrors of sixteen
    AMD_WAVE_DPP = 1 << 1,  // shifts and rotations of a whole wavefront, by one lane
    AMD_ROW_SHARE = 1 << 2, // any lane of sixteen to all of them, and any `xor` within sixteen
    AMD_ROTATION = 1 << 3,  // a swizzle that rotates 32 lanes
    AMD_ADD_F32 = 1 << 4,   // an atomic sum in device memory, which gives the old value
    AMD_ADD_F64 = 1 << 5,   // likewise
    // Those also work in fine-grained memory, such as the host's, where other GPUs drop them.
    AMD_REMOTE_ADD = 1 << 6,
} AmdFeature;

typedef enum { MATH_PRECISE, MATH_REPRODUCIBLE, MATH_FAST } MathMode;

typedef struct {
    Dialect dialect; // passes ask for a capability or a bug, and never for this
    Capabilities capabilities;
    WarpStyle warp_style;
    uint32_t warp;
    uint32_t max_threads;
    uint32_t shared_bytes;
    uint32_t argument_bytes;
    uint32_t nvidia_sm;
    uint32_t amd_gfx;      // 0x90a for gfx90a; 0 if the target names no such GPU
    unsigned amd_features; // AmdFeature flags
    bool is_cpu;
    bool views_are_local; // all that a kernel writes is coarse-grained memory of the device itself
    bool device_sync;
    bool has_f64;
    bool has_atomics64;
    bool has_extended_atomics64; // minimum, maximum and the bitwise ones too
    bool has_subnormals;         // in f32
    bool has_exact_division;     // and square root, in f32
    unsigned identified;         // VendorCompiler flags; see target_identify
    uint32_t compiler_version;   // of those, or 0 if it is unknown
} Target;

// What the author of a program chose for all of it.
typedef struct {
    MathMode math;
    bool is_reproducible_anywhere; // in that mode, or by some function's attribute
    bool unchecked;
    bool debug;           // -g
    bool no_analysis;     // trust no range, so that tests can compare results with and without
    bool always_coarsen;  // however few the indexes, so that small tests reach that code
    bool always_collapse; // likewise
    bool dumps_ir;        // after each pass, to standard error
} Options;

// The target that a name stands for: `sm_90` in CUDA or OpenCL; `gfx90a` or `gfx90a:xnack-` in HIP
// or OpenCL; NULL for the most portable one. False if the dialect has no such family.
bool target_named(Dialect dialect, const char *arch, Target *target);
Target target_sim(uint32_t warp);

// Only NVIDIA's GPUs are known to go on after an integer is divided by zero.
static inline bool target_may_trap(const Target *target) {
    return !target->nvidia_sm;
}

// Whether `views_are_local` can change the code.
static inline bool target_minds_remote_views(const Target *target) {
    return (target->amd_features & (AMD_ADD_F32 | AMD_REMOTE_ADD)) == AMD_ADD_F32;
}

// Whether AMD's atomic sum of such floats is there, and right for any view.
static inline bool target_adds_natively(const Target *target, const Type *type) {
    return (target->amd_features & (type->kind == TYPE_F64 ? AMD_ADD_F64 : AMD_ADD_F32)) &&
           (target->views_are_local || !target_minds_remote_views(target));
}

// bugs.c

// For a back end that knows its compiler. `version` is the driver's own text, such as `22.3.6`.
void target_identify(Target *target, VendorCompiler compiler, const char *version);
// Whether one thread runs whole groups, in loops.
bool target_is_serial(const Target *target);
// Whether only AMD's compilers take the source.
bool target_is_amd(const Target *target);
bool target_has_bug(const Target *target, VendorBug bug);
// Whether a callee that writes the variable that such an argument came from must first copy it.
bool target_shares_argument(const Target *target, const Type *type);

static inline bool target_has_ptx(const Target *target) {
    return target->warp_style == WARP_STYLE_CUDA || target->warp_style == WARP_STYLE_PTX;
}

// To how many bytes such a vector in device memory must be aligned, for NVIDIA's atomic sums of
// several lanes at once; 0 if there is none. Those of f32 came with CUDA 12.1, which only CUDA can
// test for.
static inline uint32_t target_vector_sum_alignment(const Target *target, const Type *vector) {
    const TypeKind lane = vector->element->kind;
    const uint32_t sm = target_has_ptx(target) && vector->count != 3 ? target->nvidia_sm : 0;
    if (lane == TYPE_F32)
        return sm >= 90 && target->warp_style == WARP_STYLE_CUDA ? (uint32_t)vector->size : 0;
    return (lane == TYPE_F16 && sm >= 60) || (lane == TYPE_BF16 && sm >= 90) ? 4 : 0;
}

#endif
