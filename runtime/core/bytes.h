// Bytes handed to the caller.
#ifndef AMBI_CORE_BYTES_H
#define AMBI_CORE_BYTES_H

#include "ambi.h"
#include "api/for_runtime.h"

// Takes over a heap text, even on failure.
ambi_status bytes_from_text(Text *text, ambi_bytes **bytes, ambi_error **error);

#endif
