// Quantities in the unit that suits their size.
#ifndef AMBI_CLI_UNITS_H
#define AMBI_CLI_UNITS_H

#include "cli/arena.h"

const char *units_bytes(Arena *arena, double bytes);
const char *units_rate(Arena *arena, double bytes_per_second);
const char *units_time(Arena *arena, double seconds);

#endif
