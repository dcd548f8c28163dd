// Tells a child of `fork` from the process that started the drivers, whose threads it lacks.
#ifndef AMBI_CORE_FORK_H
#define AMBI_CORE_FORK_H

#include "ambi.h"

#include <stdbool.h>

// Call it before any device is made.
void fork_watch(void);
// Differs in a child from what it was in the parent. Cheaper than getpid, for the launch path.
unsigned fork_generation(void);

void fork_note_driver_started(void);
ambi_status fork_check_drivers(ambi_error **error);
ambi_status fork_refuse(ambi_error **error);

#endif
