// Finds devices, and opens the one that a name means.
#ifndef AMBI_CORE_DISCOVERY_H
#define AMBI_CORE_DISCOVERY_H

#include "ambi.h"
#include "backends/backend.h"

struct ambi_device_info {
    const Backend *backend;
    DeviceDescription description;
    char id[96];
};

void discovery_describe(ambi_device_info *info, const Backend *backend,
                        const DeviceDescription *description);

// Adds the options of sim that `name`, or else AMBI_DEVICE, gave.
void discovery_note_options(ambi_device_info *info, const char *name);

// If it falls back to sim, it appends why to `fallback`.
ambi_status discovery_open(const char *name, BackendDevice **device, Text *fallback,
                           ambi_error **error);

#endif
