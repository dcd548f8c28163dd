// Buffers: the caller's handles on ranges of blocks.
#ifndef AMBI_CORE_BUFFER_H
#define AMBI_CORE_BUFFER_H

#include "core/pool.h"

struct ambi_buffer {
    Counted counted;
    ambi_device *device;
    Block *block; // may be NULL if the size is 0
    uint64_t offset, size;
    bool is_pinned;
};

#endif
