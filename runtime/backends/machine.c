// Makes sure of the host's memory when it is allocated.
#include "backends/machine.h"

#include <inttypes.h>
#include <stdatomic.h>

enum {
    SMALLEST_PAGE = 4096,
    BYTES_BETWEEN_LOOKS = 16 << 20,
    RESERVE_SHARE = 32, // of all memory, left for the rest of the process and for page tables
};

static uint64_t least_of(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static bool check_room(uint64_t bytes, uint64_t committed, BackendError *error) {
    const MachineMemory memory = machine_memory("");
    const uint64_t reserve = memory.total / RESERVE_SHARE + BYTES_BETWEEN_LOOKS;
    const uint64_t room = committed + memory.available - least_of(memory.available, reserve);
    return bytes <= room ||
           backend_fail(error, BACKEND_OUT_OF_MEMORY,
                        "cannot allocate %" PRIu64 " bytes: this machine is out of memory, with "
                        "%" PRIu64 " to spare",
                        bytes, room);
}

// Others allocate meanwhile, so it keeps looking. Small allocations share one look.
bool machine_commit(void *memory, uint64_t bytes, BackendError *error) {
    static _Atomic uint64_t since_look;
    for (uint64_t done = 0; done < bytes;) {
        const uint64_t end = least_of(bytes, done + BYTES_BETWEEN_LOOKS);
        if (atomic_fetch_add(&since_look, end - done) + end - done >= BYTES_BETWEEN_LOOKS) {
            if (!check_room(bytes, done, error))
                return false;
            since_look = 0;
        }
        for (; done < end; done += SMALLEST_PAGE)
            ((volatile char *)memory)[done] = 0;
    }
    return true;
}
