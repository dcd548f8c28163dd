// A stream's last few launches, kept so that a loop does not check the same arguments again. A
// call of a host function counts as one if all that it did was to launch once.
//
// One is good only while the stream's `held` set has the epoch that it had then. For so long its
// plan and its blocks are alive, so their addresses name them, and its reports are expected.
#ifndef AMBI_CORE_REPEAT_H
#define AMBI_CORE_REPEAT_H

#include "core/command.h"
#include "core/plan.h"

// All are called under the stream's lock.

// Keeps a launch that has just been queued, if it is of a kind that can be repeated. There is an
// argument for each parameter.
void repeat_remember(ambi_stream *stream, const Plan *plan, const ambi_arg *args,
                     const EvalArgument *bound, const Command *command);
unsigned repeat_count(const ambi_stream *stream);
// Forgets those that were kept since there were so many.
void repeat_take_back(ambi_stream *stream, unsigned count);
// The command for these arguments, or NULL.
const Command *repeat_find(ambi_stream *stream, const Plan *plan, const ambi_arg *args);

#endif
