// The card's memory: poisoned allocations, and the check that an access lies within one.
#include "machine.h"

#include <sys/mman.h>
#include <unistd.h>

// The gap after each allocation keeps a small overrun from landing in the next.
constexpr size_t POISON_BYTES = 1 << 20, GAP = 1 << 16;

// By start, downwards, so that lower_bound finds the one below an address.
static std::map<u64, Allocation, std::greater<>> allocations;
static const Allocation *latest;

static int make_poison_file() {
    const int file = memfd_create("poison", MFD_CLOEXEC);
    const std::string poison(POISON_BYTES, '\xCD');
    return write(file, poison.data(), POISON_BYTES) == POISON_BYTES ? file : -1;
}

// Private copies of one file cost nothing until they are written, however large the allocation.
static bool poison(char *memory, size_t bytes) {
    static const int file = make_poison_file();
    for (size_t at = 0; at < bytes; at += POISON_BYTES)
        if (mmap(memory + at, std::min(POISON_BYTES, bytes - at), PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, file, 0) == MAP_FAILED)
            return false;
    return true;
}

void *amd_allocate(size_t bytes, bool is_on_host) {
    const std::lock_guard lock(card_lock);
    void *memory = mmap(nullptr, bytes + GAP, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return nullptr;
    if (!poison(static_cast<char *>(memory), bytes)) {
        munmap(memory, bytes + GAP);
        return nullptr;
    }
    allocations[u64(memory)] = {u64(memory), bytes, is_on_host};
    return memory;
}

void amd_free(void *memory) {
    const std::lock_guard lock(card_lock);
    if (!memory)
        return;
    munmap(memory, allocations.at(u64(memory)).bytes + GAP);
    allocations.erase(u64(memory));
    latest = nullptr;
}

static const Allocation *allocation_below(u64 address) {
    const auto found = allocations.lower_bound(address);
    return found == allocations.end() ? nullptr : &found->second;
}

static bool holds(const Allocation *allocation, u64 address, u64 bytes, u64 unit) {
    if (!allocation)
        return false;
    const u64 offset = address - allocation->start, size = (allocation->bytes + unit - 1) & -unit;
    return offset < size && bytes <= size - offset;
}

bool amd_find_allocation(const void *address, void **start, size_t *bytes) {
    const std::lock_guard lock(card_lock);
    const Allocation *allocation = allocation_below(u64(address));
    if (!holds(allocation, u64(address), 1, 1))
        return false;
    *start = reinterpret_cast<void *>(allocation->start);
    *bytes = allocation->bytes;
    return true;
}

const Allocation &allocation_of(u64 address, u64 bytes, u64 unit) {
    if (holds(latest, address, bytes, unit))
        return *latest;
    latest = allocation_below(address);
    if (holds(latest, address, bytes, unit))
        return *latest;
    if (!latest || address - latest->start > latest->bytes + GAP)
        fail("bad address " + hex(address));
    fail("bad address: " + std::to_string(bytes) + " bytes at " +
         std::to_string(address - latest->start) + " of an allocation of " +
         std::to_string(latest->bytes));
}
