// A plain-data description of the device that code is checked and generated for.
#ifndef AMBI_IR_TARGET_H
#define AMBI_IR_TARGET_H

#include "ir/type.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum { DIALECT_SIM, DIALECT_CUDA, DIALECT_OPENCL } Dialect;

// How warp operations are spelt.
typedef enum {
    WARP_STYLE_NONE, // width 1, or sim
    WARP_STYLE_CUDA,
    WARP_STYLE_PTX, // NVIDIA's OpenCL
    WARP_STYLE_AMD,
    WARP_STYLE_INTEL,
} WarpStyle;

typedef enum { MATH_PRECISE, MATH_REPRODUCIBLE, MATH_FAST } MathMode;

typedef struct {
    Dialect dialect;
    WarpStyle warp_style;
    uint32_t warp;
    uint32_t max_threads;
    uint32_t shared_bytes;
    uint32_t argument_bytes;
    uint32_t nvidia_sm;
    bool is_cpu;
    bool device_sync;
    bool has_f64;
    bool has_atomics64;
    bool has_extended_atomics64; // minimum, maximum and the bitwise ones too
    bool has_subnormals;         // in f32
    bool has_exact_division;     // and square root, in f32
    // Bugs of Mesa's.
    bool cuts_long_loops;    // once a thread has made so many trips in all, each loop makes one
    bool drops_tail_padding; // of a struct, from its size
} Target;

// What the author of a program chose for all of it.
typedef struct {
    MathMode math;
    bool unchecked;
    bool debug;        // -g
    bool no_analysis;  // trust no range, so that tests can compare results with and without
    bool always_tile;  // however few the indexes, so that small tests reach that code
    bool always_merge; // likewise
} Options;

// The target that a name stands for: `sm_90` in either dialect; `gfx90a` or `gfx1030` in OpenCL;
// NULL for the most portable one. False if the dialect has no such family.
bool target_named(Dialect dialect, const char *arch, Target *target);
Target target_sim(uint32_t warp);

// NVIDIA's OpenCL passes a struct without copying it, so a callee that writes the variable that it
// came from must first copy it itself.
bool target_shares_argument(const Target *target, const Type *type);

#endif
