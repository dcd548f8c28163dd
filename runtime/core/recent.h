// The plans that ambi_call has made, kept on their device for the next call.
#ifndef AMBI_CORE_RECENT_H
#define AMBI_CORE_RECENT_H

#include "core/plan.h"

// Finds or makes the plan, and gives a reference to it.
ambi_status recent_plan(ambi_device *device, const ambi_program *program,
                        const PlanRequest *request, Plan **plan, ambi_error **error);
void recent_forget(ambi_device *device);

#endif
