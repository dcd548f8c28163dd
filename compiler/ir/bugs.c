// Which of the vendors' bugs a target has.
#include "ir/target.h"

#include <stdlib.h>

#define VERSION(major, minor) ((major)*1000 + (minor))

enum { MOST_BUG_RANGES = 3, LARGEST_VERSION_PART = 999 };

typedef struct {
    unsigned compilers;    // VendorCompiler flags
    uint32_t first, fixed; // 0 if open
} BugRange;

static const BugRange bug_ranges[][MOST_BUG_RANGES] = {
#define BUG(id, ...) [BUG_##id] = {__VA_ARGS__},
#include "ir/bugs.def"
#undef BUG
};

// 0 unless the text starts as `3.1` or `22.3.6-1` does.
static uint32_t version_in(const char *text) {
    char *rest = NULL;
    const unsigned long major = strtoul(text, &rest, 10);
    if (rest == text || *rest != '.')
        return 0;
    const unsigned long minor = strtoul(rest + 1, NULL, 10);
    return major > LARGEST_VERSION_PART || minor > LARGEST_VERSION_PART
               ? 0
               : (uint32_t)VERSION(major, minor);
}

void target_identify(Target *target, VendorCompiler compiler, const char *version) {
    target->identified |= compiler;
    target->compiler_version = version_in(version);
}

// Source may be taken anywhere that it compiles, so it must suit each compiler that takes it.
static unsigned possible_compilers(const Target *target) {
    const unsigned *by_style = dialect_info(target->dialect)->compilers;
    unsigned compilers = by_style[target->warp_style] | target->identified;
    if (target->nvidia_sm)
        compilers |= by_style[WARP_STYLE_PTX];
    return target->is_cpu ? compilers & ~(unsigned)COMPILER_ANY_GPU : compilers;
}

bool target_is_amd(const Target *target) {
    return possible_compilers(target) & COMPILERS_AMD;
}

static bool range_holds(const BugRange *range, const Target *target) {
    const unsigned met = range->compilers & possible_compilers(target);
    const uint32_t version = target->compiler_version;
    if (!version || (met & ~target->identified))
        return met != 0;
    return met && version >= range->first && (!range->fixed || version < range->fixed);
}

bool target_has_bug(const Target *target, VendorBug bug) {
    for (uint32_t i = 0; i < MOST_BUG_RANGES && bug_ranges[bug][i].compilers; i++)
        if (range_holds(&bug_ranges[bug][i], target))
            return true;
    return false;
}

bool target_is_serial(const Target *target) {
    return target->is_cpu && target->warp == 1 && !target_has_bug(target, BUG_CUT_LOOPS);
}

bool target_shares_argument(const Target *target, const Type *type) {
    return type_part_count(type) > 0 && target_has_bug(target, BUG_UNCOPIED_ARGUMENT);
}
