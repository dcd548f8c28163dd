// Descriptions of targets, by name or property by property.
#include "api/handle.h"

#include <inttypes.h>

_Static_assert((int)AMBI_DIALECT_C == DIALECT_C, "dialects are numbered alike");
_Static_assert((int)AMBI_WARP_INTEL == WARP_STYLE_INTEL, "warp styles are numbered alike");

struct ambi_target {
    Handle handle;
    Target description;
};

// Each property's member of Target, and its least and greatest value.
#define TARGET_PROPERTIES(X)                                                                       \
    X(AMBI_TARGET_WARP, warp, 1, 64)                                                               \
    X(AMBI_TARGET_WARP_STYLE, warp_style, 0, AMBI_WARP_INTEL)                                      \
    X(AMBI_TARGET_MAX_THREADS, max_threads, 1, 1 << 16)                                            \
    X(AMBI_TARGET_SHARED_BYTES, shared_bytes, 0, INT32_MAX)                                        \
    X(AMBI_TARGET_ARGUMENT_BYTES, argument_bytes, 256, INT32_MAX)                                  \
    X(AMBI_TARGET_NVIDIA_SM, nvidia_sm, 0, 9999)                                                   \
    X(AMBI_TARGET_IS_CPU, is_cpu, 0, 1)                                                            \
    X(AMBI_TARGET_DEVICE_SYNC, device_sync, 0, 1)                                                  \
    X(AMBI_TARGET_HAS_F64, has_f64, 0, 1)                                                          \
    X(AMBI_TARGET_HAS_ATOMICS64, has_atomics64, 0, 1)                                              \
    X(AMBI_TARGET_HAS_EXTENDED_ATOMICS64, has_extended_atomics64, 0, 1)                            \
    X(AMBI_TARGET_HAS_SUBNORMALS, has_subnormals, 0, 1)                                            \
    X(AMBI_TARGET_HAS_EXACT_DIVISION, has_exact_division, 0, 1)

static const struct {
    const char *name;
    uint64_t least, greatest;
} property_ranges[] = {
#define RANGE_ROW(property, member, least, greatest) [property] = {#property, least, greatest},
    TARGET_PROPERTIES(RANGE_ROW)
#undef RANGE_ROW
};

ambi_status api_target_create(const Target *description, ambi_target **target, ambi_error **error) {
    *target = handle_create(sizeof **target);
    if (!*target)
        return api_fail_memory(error);
    (*target)->description = *description;
    return AMBI_OK;
}

ambi_status ambi_target_create(ambi_dialect dialect, const char *arch, ambi_target **target,
                               ambi_error **error) {
    if (!target)
        return api_fail_null(error, __func__, "target");
    *target = NULL;
    if ((int)dialect <= DIALECT_SIM || (int)dialect >= DIALECT_COUNT)
        return api_fail(error, AMBI_ERROR_USAGE, "there is no dialect %d", (int)dialect);
    Target description;
    if (!target_named((Dialect)dialect, arch, &description))
        return api_fail(error, AMBI_ERROR_NOT_FOUND, "unknown architecture `%s`: %s",
                        arch ? arch : "", dialect_info((Dialect)dialect)->architectures);
    return api_target_create(&description, target, error);
}

ambi_status ambi_target_set(ambi_target *target, ambi_target_property property, uint64_t value,
                            ambi_error **error) {
    if (!target)
        return api_fail_null(error, __func__, "target");
    if ((size_t)property >= COUNT_OF(property_ranges) || !property_ranges[property].name)
        return api_fail(error, AMBI_ERROR_USAGE, "there is no target property %d", (int)property);
    const uint64_t least = property_ranges[property].least,
                   greatest = property_ranges[property].greatest;
    const bool is_warp = property == AMBI_TARGET_WARP;
    if (value < least || value > greatest || (is_warp && (value & (value - 1))))
        return api_fail(error, AMBI_ERROR_USAGE,
                        "%s must be %sfrom %" PRIu64 " to %" PRIu64 ", not %" PRIu64,
                        property_ranges[property].name, is_warp ? "a power of two " : "", least,
                        greatest, value);
    switch (property) {
#define SET_CASE(property, member, least, greatest)                                                \
    case property: target->description.member = (uint32_t)value; break;
        TARGET_PROPERTIES(SET_CASE)
#undef SET_CASE
    }
    return AMBI_OK;
}

uint64_t ambi_target_get(const ambi_target *target, ambi_target_property property) {
    if (!target)
        return 0;
    switch (property) {
#define GET_CASE(property, member, least, greatest)                                                \
    case property: return target->description.member;
        TARGET_PROPERTIES(GET_CASE)
#undef GET_CASE
    }
    return 0;
}

static const char *target_contradiction(const Target *target) {
    const WarpStyle style = target->warp_style;
    if (!dialect_info(target->dialect)->compilers[style])
        return "the dialect has no such warp style; CUDA's is AMBI_WARP_CUDA, and no other's is";
    if ((style == WARP_STYLE_CUDA || style == WARP_STYLE_PTX) && target->warp != 32)
        return "NVIDIA's warps have 32 lanes";
    if ((style == WARP_STYLE_NONE) != (target->warp == 1))
        return "a warp of 1 and AMBI_WARP_NONE go only together";
    return target->max_threads < target->warp ? "a group must have room for a warp" : NULL;
}

ambi_status api_target_read(const ambi_target *target, Target *description, ambi_error **error) {
    if (!target)
        return api_fail(error, AMBI_ERROR_USAGE, "the target is NULL");
    const char *contradiction = target_contradiction(&target->description);
    if (contradiction)
        return api_fail(error, AMBI_ERROR_USAGE, "the target's properties disagree: %s",
                        contradiction);
    *description = target->description;
    return AMBI_OK;
}

ambi_target *ambi_target_retain(ambi_target *target) {
    return handle_retain(target);
}

void ambi_target_release(ambi_target *target) {
    handle_release(target);
}
