// Checks each access to shared or device memory for a race, and for bytes not yet written.
#include "backends/sim/launch.h"

#include <stdlib.h>
#include <string.h>

enum { TIME_BITS = 40, SITE_BITS = 24, CELLS_IN_A_PAGE = 128 };

typedef struct {
    ThreadId thread;
    uint64_t time : TIME_BITS;
    uint64_t site : SITE_BITS;
} Stamp;

// A plain write follows all before it or is a race, so one is enough. Of accesses that need not be
// in order two are kept, since then no thread is the only one on record.
typedef union {
    struct {
        Stamp write, reads[2];
    };
    struct {
        Stamp atomic_read, atomic_writes[2]; // the latest first
    };
} Cell;

// A region's pages come in pairs, plain and atomic, and each is made when it is first needed.
struct ShadowPage {
    Cell cells[CELLS_IN_A_PAGE];
};

static uint64_t smallest_scalar(const Type *type) {
    if (type->kind != TYPE_STRUCT)
        return type_is_scalar(type) ? type->size : smallest_scalar(type->element);
    uint64_t smallest = sizeof(Bits);
    for (uint32_t i = 0; i < type->count; i++) {
        const uint64_t size = smallest_scalar(type->fields[i].type);
        smallest = size < smallest ? size : smallest;
    }
    return smallest;
}

static size_t page_count(const Region *region) {
    return ((region->size >> region->cell_shift) / CELLS_IN_A_PAGE + 1) * 2;
}

bool sim_open_shadow(Region *region) {
    region->cell_shift = (unsigned)__builtin_ctzll(smallest_scalar(region->var->type->element));
    region->memory.is_watched = true;
    region->pages = calloc(page_count(region), sizeof(ShadowPage *));
    return region->pages != NULL;
}

void sim_close_shadow(Region *region) {
    for (size_t i = 0; region->pages && i < page_count(region); i++)
        free(region->pages[i]);
    free(region->pages);
}

static bool is_live(const Region *region, Stamp stamp) {
    return stamp.time && stamp.time >= region->born;
}

static bool is_concurrent(const SimRun *launch, const Region *region, Stamp stamp) {
    return is_live(region, stamp) && !sim_is_ordered(launch, stamp.thread, stamp.time);
}

static inline bool follows(SimRun *launch, const SimAccess *access, Stamp stamp, AccessKind kind) {
    if (!is_concurrent(launch, access->region, stamp))
        return true;
    // A thread that has seen an atomic write comes after it, with no need of a fence.
    if (kind == ACCESS_ATOMIC_WRITE && stamp.time <= launch->thread->seen)
        return true;
    return sim_report_race(launch, access, &(SimAccess){.kind = kind, .site = stamp.site},
                           stamp.thread);
}

static bool follows_plain(SimRun *launch, const SimAccess *access, const Cell *cell) {
    const bool writes = access->kind == ACCESS_WRITE || access->kind == ACCESS_ATOMIC_WRITE;
    return follows(launch, access, cell->write, ACCESS_WRITE) &&
           (!writes || (follows(launch, access, cell->reads[0], ACCESS_READ) &&
                        follows(launch, access, cell->reads[1], ACCESS_READ)));
}

static bool follows_atomics(SimRun *launch, const SimAccess *access, const Cell *cell) {
    return follows(launch, access, cell->atomic_writes[0], ACCESS_ATOMIC_WRITE) &&
           follows(launch, access, cell->atomic_writes[1], ACCESS_ATOMIC_WRITE) &&
           (access->kind == ACCESS_READ ||
            follows(launch, access, cell->atomic_read, ACCESS_ATOMIC_READ));
}

// Of three readers it keeps the two farthest apart, which a barrier is least likely to cover.
static void record_read(const SimRun *launch, const Region *region, Stamp reads[2], Stamp stamp) {
    if (!is_concurrent(launch, region, reads[0]))
        reads[0] = stamp;
    else if ((reads[0].thread ^ stamp.thread) >= (reads[0].thread ^ reads[1].thread) ||
             !is_concurrent(launch, region, reads[1]))
        reads[1] = stamp;
}

static void record_atomic(SimRun *launch, const SimAccess *access, Cell *cell, Stamp stamp) {
    const Stamp latest = cell->atomic_writes[0];
    if (is_live(access->region, latest) && latest.time > launch->thread->seen)
        launch->thread->seen = latest.time;
    if (access->kind == ACCESS_ATOMIC_READ) {
        cell->atomic_read = stamp;
        return;
    }
    if (latest.thread != stamp.thread)
        cell->atomic_writes[1] = latest;
    cell->atomic_writes[0] = stamp;
}

static bool check_cell(SimRun *launch, const SimAccess *access, uint64_t number, Stamp stamp) {
    const bool is_atomic = access->kind >= ACCESS_ATOMIC_READ;
    ShadowPage **pair = &access->region->pages[number / CELLS_IN_A_PAGE * 2];
    if (!pair[is_atomic])
        pair[is_atomic] = calloc(1, sizeof(ShadowPage));
    if (!pair[is_atomic])
        return sim_out_of_memory(launch->error);
    number %= CELLS_IN_A_PAGE;
    if ((pair[0] && !follows_plain(launch, access, &pair[0]->cells[number])) ||
        (pair[1] && !is_atomic && !follows_atomics(launch, access, &pair[1]->cells[number])))
        return false;

    Cell *cell = &pair[is_atomic]->cells[number];
    if (is_atomic)
        record_atomic(launch, access, cell, stamp);
    else if (access->kind == ACCESS_READ)
        record_read(launch, access->region, cell->reads, stamp);
    else
        *cell = (Cell){.write = stamp};
    return true;
}

static bool check_races(SimRun *launch, const SimAccess *access) {
    const Region *region = access->region;
    const Stamp stamp = {launch->thread->id, launch->now, access->site};
    const uint64_t step = (uint64_t)1 << region->cell_shift;
    SimAccess part = *access;
    for (; part.offset < access->offset + access->bytes; part.offset += step)
        if (!check_cell(launch, &part, (part.offset - region->start) >> region->cell_shift, stamp))
            return false;
    return true;
}

static bool check_written(SimRun *launch, const SimAccess *access, bool reads) {
    uint8_t *written = access->region->written + access->offset;
    const uint8_t *gap = memchr(written, 0, access->bytes);
    if (gap && reads) {
        SimAccess part = *access;
        part.offset += (uint64_t)(gap - written);
        return sim_report_unwritten(launch, &part);
    }
    if (gap)
        memset(written, 1, access->bytes);
    return true;
}

static inline bool check_access(SimRun *launch, const SimAccess *access, bool reads) {
    const Region *region = access->region;
    if (region->pages && !check_races(launch, access))
        return false;
    // Most accesses are of four bytes that have been written.
    return !region->written ||
           (access->bytes == 4 && memcmp(region->written + access->offset, "\1\1\1\1", 4) == 0) ||
           check_written(launch, access, reads);
}

bool sim_observe(void *launch, EvalMemory *memory, uint64_t offset, uint64_t bytes, bool is_write,
                 uint32_t site) {
    const SimAccess access = {(Region *)memory, offset, bytes,
                              is_write ? ACCESS_WRITE : ACCESS_READ, site};
    return check_access(launch, &access, !is_write);
}

bool sim_observe_atomic(SimRun *launch, const SimAccess *access, bool needs_old_value) {
    launch->now += access->kind == ACCESS_ATOMIC_WRITE;
    return check_access(launch, access, needs_old_value);
}
