// Prepared entries: the caller's handles on plans.
#ifndef AMBI_CORE_ENTRY_H
#define AMBI_CORE_ENTRY_H

#include "core/plan.h"

struct ambi_entry {
    Counted counted;
    Plan *plan;
};

#endif
