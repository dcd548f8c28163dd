// What the kernels of a stream, or of a captured graph, have to tell the host: a fault, and the
// lines that they print.
#ifndef AMBI_CORE_REPORTS_H
#define AMBI_CORE_REPORTS_H

#include "api/for_runtime.h"
#include "backends/backend.h"
#include "core/handle.h"

typedef struct Build Build;

// All zeros until something is launched that could report. Other threads may look for a fault, so
// its owner changes it under the device's `reports_lock`.
typedef struct {
    BackendMemory *fault_memory, *print_memory;
    BackendMemory *arrivals;                 // see reports_arrivals
    bool may_have_faulted, may_have_printed; // since the last wait
    // The kernels that may have, in order of tag, each with a reference to its plan.
    const Build **suspects;
    size_t suspect_count, suspect_capacity;
    FaultRecord requested; // where the record lands when the host cannot read it in place
} Reports;

// Readies them for a launch of a kernel that has checks or prints.
ambi_status reports_expect(ambi_device *device, Reports *reports, const Build *build,
                           ambi_error **error);
// A word in which a reduction counts the groups that have ended. It is 0 between launches.
ambi_status reports_arrivals(ambi_device *device, Reports *reports, BackendMemory **memory,
                             ambi_error **error);
// A wait calls this before its queue finishes, which saves a round trip.
bool reports_request(ambi_device *device, Reports *reports, BackendQueue *queue,
                     BackendError *cause);
// Under `reports_lock`. Gives the fault or NULL, and clears the record. `is_finished` says that
// such a wait has ended, and nothing has been launched since.
ambi_error *reports_take_fault(ambi_device *device, Reports *reports, bool is_finished);
ambi_status reports_take_prints(ambi_device *device, Reports *reports, Text *lines,
                                ambi_error **error);
// Once they hold nothing, and `may_have_faulted` is cleared.
void reports_forget(Reports *reports);
void reports_free(ambi_device *device, Reports *reports);

#endif
