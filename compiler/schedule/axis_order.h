// Orders a map kernel's axes so that neighbouring threads touch neighbouring memory.
#ifndef AMBI_SCHEDULE_AXIS_ORDER_H
#define AMBI_SCHEDULE_AXIS_ORDER_H

#include "analysis/access.h"

// The indexes of a map kernel run in any order, so this changes no meaning. The last axis varies
// fastest. The author's order stays unless the body's own subscripts show a better one.
void axis_order_choose(Session *session, IrFunction *kernel);

// Lists the axes from the one whose steps through memory are shortest.
void axis_order_rank(const IrFunction *kernel, const Accesses *accesses, uint8_t *ranking);

#endif
