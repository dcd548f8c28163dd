// What a device's tuning has chosen for one entry, and which of those choices a call takes.
#ifndef AMBI_CORE_CHOICE_H
#define AMBI_CORE_CHOICE_H

#include "core/plan.h"

// The class of a size: the least power of two that is no less.
int64_t choice_class(int64_t size);

// Inside a step of the plan's session, once it is checked with its defaults: lists its choices, and
// puts the latest one's values in its request. False if that leaves the defaults.
bool choice_gather(Plan *plan, const IrFunction *function);
void choice_release_all(Plan *plan);

// Sets `*plan` to one that it owns, if another choice suits these arguments better. Arguments that
// no choice takes are left for the call to refuse.
ambi_status choice_select(Plan **plan, const ambi_arg *args, size_t count, ambi_error **error);
// Whether a choice was made for the very class of these arguments' sizes.
bool choice_is_exact(Plan *plan, const ambi_arg *args, size_t count);

#endif
