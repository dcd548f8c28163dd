// Chooses the shape of a map kernel's groups, and how many registers they may take.
#include "schedule/scheduler.h"

// Whether neighbouring rows of threads read the same memory.
static bool rows_share_reads(Scheduler *s) {
    const Accesses *accesses = unit_accesses(s->unit);
    Map first_reads = {0};
    for (uint32_t i = 0; i < accesses->list.count; i++) {
        const Access *access = accesses->list.items[i];
        if (!access->view || !access->row_rank || !access->is_read)
            continue;
        const uint32_t row = access->row_rank - 1;
        const int64_t key[] = {access->view->id, row ? access->subscripts[row - 1].offset : 0};
        const Subscript *own = &access->subscripts[row];
        const Subscript *first = map_get(&first_reads, key, sizeof key);
        if (own->loop_stride || (first && first->offset != own->offset))
            return true;
        map_put(s->unit->scratch, &first_reads, key, sizeof key, (void *)own);
    }
    return false;
}

static bool writes_across_rows(Scheduler *s) {
    const Accesses *accesses = unit_accesses(s->unit);
    EACH_ITEM (each, accesses->list)
        if ((*each)->is_written && access_is_uncoalesced(*each, s->unit->kernel->axes.count - 1))
            return true;
    return false;
}

static uint32_t threads_across(Scheduler *s) {
    const uint32_t *counts = s->result.tile.counts;
    Map weights = {0};
    // A squarer warp uses more of what it fetches from both rows and columns. What it only reads
    // across rows waits in the cache for the next warp.
    if (kernel_is_crosswise(s) && !(s->result.variant & VARIANT_FEW_ROWS))
        return THREADS_CROSSWISE * (writes_across_rows(s) ? 1 : 2);
    // Neighbours in two dimensions tend to take the same time, so a squarer warp also waits less.
    if (body_shape(s, &weights).diverges)
        return 16;
    // In uneven rows, each end of a group's row has a sector that two groups must move.
    if ((s->result.variant & VARIANT_LONG_ROWS) && tile_size(&s->result.tile) == 1 &&
        !rows_share_reads(s))
        return THREADS_IN_A_ROW;
    const bool is_flat = counts[ROWS] > 1 && counts[LAYERS] == 1 && !s->result.tile.masks_edges;
    return tile_size(&s->result.tile) == 1 || is_flat ? THREADS_ACROSS : 32;
}

void fit_group(Scheduler *s, uint32_t across) {
    uint32_t *block = s->result.block;
    const bool is_row = s->unit->kernel->axes.count == 1 || s->result.is_folded;
    // Tiles take many registers, and more of those are in use if they are dealt out in small lots.
    const bool is_halved = tile_size(&s->result.tile) > 1 &&
                           (is_row || s->result.tile.counts[ROWS] > 1) && across >= 32;
    const uint32_t threads = THREADS_IN_A_ROW >> is_halved;
    block[0] = is_row ? threads : across;
    block[1] = threads / block[0];
    // Rows go first, but the launch counts on a few while the group has room for them.
    while (block[0] * block[1] > s->target->max_threads)
        block[block[1] > FEWEST_ROWS_IN_A_GROUP || block[0] == 1] /= 2;
}

// Loads in flight are worth more than room for other groups where each takes long, and no branch
// lies between them. A tile's loops have a limit, since its other registers are many too.
static uint32_t least_groups(Scheduler *s) {
    const uint32_t resident = s->result.tile.is_adjacent ? 384 : 512; // threads of tiles
    const Accesses *accesses = unit_accesses(s->unit);
    const uint32_t threads = s->result.block[0] * s->result.block[1];
    const IrStmt *branching = NULL;
    for (uint32_t i = 0; i < accesses->list.count; i++) {
        const Access *access = accesses->list.items[i];
        if (access->loop && tile_size(&s->result.tile) > 1)
            return (resident + threads - 1) / threads;
        if (!access->loop || access->loop == branching ||
            !(access_column(access)->rest ||
              access_is_uncoalesced(access, s->unit->kernel->axes.count - 1)))
            continue;
        if (!ir_count_statements(access->loop->body, IR_IF, IR_IF))
            return 1;
        branching = access->loop;
    }
    return 0;
}

void choose_group(Scheduler *s) {
    fit_group(s, threads_across(s));
    s->result.least_groups = least_groups(s);
}
