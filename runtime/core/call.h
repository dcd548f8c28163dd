// Runs a plan on a caller's arguments.
#ifndef AMBI_CORE_CALL_H
#define AMBI_CORE_CALL_H

#include "core/plan.h"

// Moves host arrays as their modes require, and waits.
ambi_status call_and_wait(Plan *plan, ambi_stream *stream, const ambi_arg *args, size_t count,
                          ambi_error **error);
// Neither copies nor waits.
ambi_status call_queue(Plan *plan, ambi_stream *stream, const ambi_arg *args, size_t count,
                       ambi_error **error);

#endif
