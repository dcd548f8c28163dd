// Quantities in the unit that suits their size.
#ifndef AMBI_CLI_UNITS_H
#define AMBI_CLI_UNITS_H

#include "cli/pool.h"

const char *units_bytes(Pool *pool, double bytes);
const char *units_rate(Pool *pool, double bytes_per_second);
const char *units_time(Pool *pool, double seconds);

#endif
