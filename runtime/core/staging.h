// Gives a call's views their memory on the device, and brings back what the host is to have.
#ifndef AMBI_CORE_STAGING_H
#define AMBI_CORE_STAGING_H

#include "core/binding.h"
#include "core/launch.h"

// `launch` is NULL for a host function. staging_end follows, whatever this returns.
ambi_status staging_begin(EntryCall *call, ambi_stream *stream, const Launch *launch,
                          ambi_error **error);
// Whether the device works in a host array that a failure must leave as it was.
bool staging_writes_in_place(const EntryCall *call);
ambi_status staging_fetch(const EntryCall *call, ambi_stream *stream, ambi_error **error);
// The host's arrays stay in use until the stream is drained.
void staging_end(const EntryCall *call, ambi_stream *stream);

#endif
