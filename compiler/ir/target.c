// The targets that have names.
#include "ir/target.h"

#include <stdlib.h>
#include <string.h>

enum { KIB = 1024 };

static const DialectInfo dialect_table[DIALECT_COUNT] = {
    [DIALECT_SIM] = {.name = "sim", .capabilities = {.is_simulated = true}},
#define DIALECT(id, word, ...) [DIALECT_##id] = {.name = #word, __VA_ARGS__},
#include "ir/dialects.def"
#undef DIALECT
};

const DialectInfo *dialect_info(Dialect dialect) {
    return &dialect_table[dialect];
}

// What OpenCL 1.2 promises or every GPU gives, with the optional features taken as present: the
// emitted source asks for each one that it needs.
static Target portable_target(Dialect dialect) {
    return (Target){.dialect = dialect,
                    .capabilities = dialect_table[dialect].capabilities,
                    .warp = 1,
                    .max_threads = 1024,
                    .shared_bytes = dialect_table[dialect].shared_bytes,
                    .argument_bytes = dialect_table[dialect].argument_bytes,
                    .is_cpu = dialect_table[dialect].capabilities.is_for_cpu,
                    .device_sync = dialect_table[dialect].capabilities.is_for_cpu,
                    .has_f64 = true,
                    .has_atomics64 = true,
                    .has_extended_atomics64 = true,
                    .has_subnormals = true,
                    .has_exact_division = true};
}

// The number in `sm_90` or `sm_90a`; 0 if the name has another form.
static uint32_t sm_number(const char *arch) {
    if (strncmp(arch, "sm_", 3) != 0)
        return 0;
    const char *digits = arch + 3;
    const size_t length = strspn(digits, "0123456789");
    if (length < 2 || length > 3 || (digits[length] && strcmp(digits + length, "a") != 0))
        return 0;
    uint32_t number = 0;
    for (size_t i = 0; i < length; i++)
        number = number * 10 + (uint32_t)(digits[i] - '0');
    return number >= 50 ? number : 0;
}

// The most that one block can opt in to, from the CUDA Programming Guide's table of limits.
static uint32_t cuda_shared_bytes(uint32_t sm) {
    switch (sm) {
    case 70:
    case 72: return 96 * KIB;
    case 75: return 64 * KIB;
    case 80:
    case 87: return 163 * KIB;
    case 86:
    case 89:
    case 120:
    case 121: return 99 * KIB;
    case 90:
    case 100:
    case 103: return 227 * KIB;
    default: return 48 * KIB;
    }
}

static Target nvidia_target(Dialect dialect, WarpStyle style, uint32_t sm) {
    Target target = portable_target(dialect);
    target.warp_style = style;
    target.warp = 32;
    target.shared_bytes = style == WARP_STYLE_CUDA ? cuda_shared_bytes(sm) : 48 * KIB;
    target.argument_bytes = 4096;
    target.nvidia_sm = sm;
    target.device_sync = true;
    return target;
}

// The hexadecimal number in `gfx90a` or `gfx1100:xnack-`; 0 if the name has another form.
static uint32_t gfx_number(const char *arch) {
    if (strncmp(arch, "gfx", 3) != 0)
        return 0;
    const char *digits = arch + 3;
    const size_t length = strspn(digits, "0123456789abcdef");
    if (length < 3 || length > 4 || strspn(digits, "0123456789") < length - 2 || *digits == '0' ||
        (digits[length] && digits[length] != ':'))
        return 0;
    const uint32_t number = (uint32_t)strtoul(digits, NULL, 16);
    return number >= 0x700 ? number : 0;
}

// From LLVM's AMDGPU.td. A GPU that is newer than all of these is taken to be like the last.
static unsigned amd_features(uint32_t gfx) {
    static const struct {
        uint32_t first, last;
        unsigned features;
    } families[] = {
        {0x800, UINT32_MAX, AMD_ROW_DPP},
        {0x800, 0x9ff, AMD_WAVE_DPP},
        {0x900, UINT32_MAX, AMD_ROTATION},
        {0x90a, 0x90a, AMD_ADD_F32 | AMD_ADD_F64},
        {0x940, 0x9ff, AMD_ADD_F32 | AMD_ADD_F64 | AMD_REMOTE_ADD},
        {0x1000, UINT32_MAX, AMD_ROW_SHARE},
        {0x1100, UINT32_MAX, AMD_ADD_F32},
        {0x1200, UINT32_MAX, AMD_REMOTE_ADD},
    };
    unsigned features = 0;
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (gfx >= families[i].first && gfx <= families[i].last)
            features |= families[i].features;
    return features;
}

static Target amd_target(Dialect dialect, uint32_t gfx) {
    Target target = portable_target(dialect);
    target.warp_style = WARP_STYLE_AMD;
    target.warp = gfx < 0x1000 ? 64 : 32;
    target.shared_bytes = gfx == 0x950 ? 160 * KIB : 64 * KIB;
    target.amd_gfx = gfx;
    target.amd_features = amd_features(gfx);
    return target;
}

bool target_named(Dialect dialect, const char *arch, Target *target) {
    const unsigned *takes = dialect_table[dialect].compilers;
    const WarpStyle nvidia = takes[WARP_STYLE_CUDA] ? WARP_STYLE_CUDA : WARP_STYLE_PTX;
    const uint32_t sm = sm_number(arch ? arch : "sm_50");
    if (!arch && takes[WARP_STYLE_NONE])
        *target = portable_target(dialect);
    else if (sm && takes[nvidia])
        *target = nvidia_target(dialect, nvidia, sm);
    else if (arch && gfx_number(arch) && takes[WARP_STYLE_AMD])
        *target = amd_target(dialect, gfx_number(arch));
    else
        return false;
    return true;
}

Target target_sim(uint32_t warp) {
    Target target = portable_target(DIALECT_SIM);
    target.warp = warp;
    target.shared_bytes = cuda_shared_bytes(90);
    target.argument_bytes = 32764;
    target.device_sync = true;
    return target;
}
