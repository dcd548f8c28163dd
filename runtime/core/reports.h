// What a stream's kernels have to tell the host: a fault, and the lines that they print.
#ifndef AMBI_CORE_REPORTS_H
#define AMBI_CORE_REPORTS_H

#include "backends/backend.h"
#include "core/handle.h"
#include "lower/lower.h"

typedef struct Build Build;

// All zeros is a stream that has launched nothing that could report.
typedef struct {
    BackendMemory *fault_memory, *print_memory;
    bool may_have_faulted, may_have_printed; // since the last wait
    // The kernels that may have, in order of tag, each with a reference to its plan.
    const Build **suspects;
    size_t suspect_count, suspect_capacity;
    // Where they land when the host cannot read them in place.
    FaultRecord fault;
    uint32_t print_header[PRINT_HEADER_WORDS];
} Reports;

// All of these are called under the stream's lock.

// Readies the stream for a launch of a kernel that has checks or prints.
ambi_status reports_expect(ambi_stream *stream, const Build *build, ambi_error **error);
// A wait calls the first before the queue finishes, and the second after.
bool reports_request(ambi_stream *stream, BackendError *cause);
ambi_status reports_deliver(ambi_stream *stream, ambi_error **error);
void reports_free(ambi_stream *stream);

#endif
