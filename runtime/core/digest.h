// SHA-256, which names and checks the cache's entries and ahead-of-time binaries.
#ifndef AMBI_CORE_DIGEST_H
#define AMBI_CORE_DIGEST_H

#include <stddef.h>
#include <stdint.h>

enum { DIGEST_BYTES = 32 };

void digest_compute(const void *bytes, size_t size, uint8_t digest[DIGEST_BYTES]);

#endif
