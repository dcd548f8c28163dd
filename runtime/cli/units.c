// Quantities in the unit that suits their size.
#include "cli/units.h"

// `units` ends in NULL.
static const char *scaled(Arena *arena, double value, double step, const char *const *units) {
    for (; value >= step && units[1]; units++)
        value /= step;
    return arena_format(arena, value < 999 ? "%.3g %s" : "%.0f %s", value, *units);
}

const char *units_bytes(Arena *arena, double bytes) {
    return scaled(arena, bytes, 1024, (const char *[]){"B", "KiB", "MiB", "GiB", "TiB", NULL});
}

const char *units_rate(Arena *arena, double bytes_per_second) {
    return scaled(arena, bytes_per_second, 1000,
                  (const char *[]){"B/s", "kB/s", "MB/s", "GB/s", NULL});
}

const char *units_time(Arena *arena, double seconds) {
    return scaled(arena, seconds * 1e9, 1000, (const char *[]){"ns", "us", "ms", "s", NULL});
}
