// Quantities in the unit that suits their size.
#include "cli/units.h"

// `units` ends in NULL.
static const char *scaled(Pool *pool, double value, double step, const char *const *units) {
    for (; value >= step && units[1]; units++)
        value /= step;
    return pool_format(pool, value < 999 ? "%.3g %s" : "%.0f %s", value, *units);
}

const char *units_bytes(Pool *pool, double bytes) {
    return scaled(pool, bytes, 1024, (const char *[]){"B", "KiB", "MiB", "GiB", "TiB", NULL});
}

const char *units_rate(Pool *pool, double bytes_per_second) {
    return scaled(pool, bytes_per_second, 1000,
                  (const char *[]){"B/s", "kB/s", "MB/s", "GB/s", NULL});
}

const char *units_time(Pool *pool, double seconds) {
    return scaled(pool, seconds * 1e9, 1000, (const char *[]){"ns", "us", "ms", "s", NULL});
}
