// Times each command of a stream, and adds them up by name.
#ifndef AMBI_CORE_PROFILE_H
#define AMBI_CORE_PROFILE_H

#include "core/command.h"

// Around a command on the stream's own queue, under its lock. The second is called only if both
// the first and the command succeeded.
ambi_status profile_before(ambi_stream *stream, const Command *command, ambi_error **error);
ambi_status profile_after(ambi_stream *stream, ambi_error **error);

#endif
