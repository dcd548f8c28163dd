// The disk cache of built binaries. Whatever goes wrong with it is a miss, never a failure.
#ifndef AMBI_CORE_CACHE_H
#define AMBI_CORE_CACHE_H

#include "backends/backend.h"

// Loads the binary stored for this request and device, or else builds and stores it.
bool cache_build(BackendDevice *device, const BuildRequest *request, BackendModule **module,
                 bool *was_cached, BackendError *error);

// Appends the folder's path, whether or not it exists. False if the cache is off or has no home.
bool cache_directory(Text *path);

bool cache_measure(uint64_t *entries, uint64_t *bytes, BackendError *error);
// Removes the cache's own files, and no others.
bool cache_clear(BackendError *error);

#endif
