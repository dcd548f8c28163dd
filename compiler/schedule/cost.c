// A model of the cycles that one multiprocessor of a GPU spends on a warp.
//
// Five things can limit a kernel: the bytes that it takes from memory, those that it takes from the
// L2 cache, the lines that its accesses touch in L1, the instructions that it issues, and the
// latency that too few resident warps cannot hide. A larger tile shares loads and moves vectors,
// and costs registers and the vendor compiler's time.
#include "schedule/cost.h"

#include <stdlib.h>

// Fitted to the times of some 500 tiles of the benchmark's kernels on an H200.
enum { LANES = 32 };
enum { MEMORY_BYTES_IN_A_CYCLE = 14, L2_BYTES_IN_A_CYCLE = 52, ISSUED_IN_A_CYCLE = 4 };
enum { LATENCY = 1600, INSTRUCTION_LATENCY = 2 }; // in cycles, under load
enum { MOST_WARPS = 64, REGISTERS_IN_A_LANE = 2048, MOST_REGISTERS = 225 };
// In words. Vectors staged for a loop take the registers that a strided tile has for more sums.
enum { MOST_LOADED = 256, MOST_CARRIED = 32, MOST_CARRIED_BESIDE_VECTORS = 16 };
enum { THREAD_INSTRUCTIONS = 30, THREAD_REGISTERS = 16 }; // whatever its tile
// As so many of the quickest instructions. An access includes its address.
enum { ACCESS_INSTRUCTIONS = 15, UNPACKING_INSTRUCTIONS = 7 };
#define CYCLES_FOR_A_LINE 1.15
#define REGISTERS_FOR_A_WORD 0.87 // not all are live at once
// In instructions and in nodes. These bound the compilers' time.
enum { LONGEST_TILE = 6000, LARGEST_TILE = 60000 };
enum { CODE_OF_A_CHECK = 40 };

typedef struct {
    double memory_bytes, l2_bytes, lines, instructions; // of a warp
    bool has_vector;
    double loaded_words, code; // of a thread
} Traffic;

// The elements of one block that a tile touches.
typedef struct {
    const Access *access;
    uint32_t lanes, vector_lanes; // a bit for each; for each that a vector could serve
} Touched;

// One tile, being weighed.
typedef struct {
    const CostModel *of;
    Tile tile;
    Map seen;
    LIST(Touched *) blocks;
    Traffic traffic;
} Weighing;

static double least(double a, double b) {
    return a < b ? a : b;
}

static double weight_of(const Weighing *w, const Access *access) {
    return access->loop ? *(const double *)map_get_address(&w->of->weights, access->loop) : 1;
}

static uint64_t mixed(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ hash >> 29;
}

// Where a subscript points for one index of the tile. All but its constant goes into `hash`.
static int64_t place_of(const Weighing *w, const Subscript *subscript, const uint32_t *at,
                        uint64_t *hash) {
    int64_t place = subscript->offset;
    *hash = mixed(mixed(*hash, subscript->rest), (uint64_t)subscript->loop_stride);
    for (uint32_t t = 0; t < w->of->rank; t++) {
        const uint32_t axis = w->of->rank - 1 - t, position = t < TILE_RANK ? at[t] : 0;
        const int64_t apart = t == COLUMNS && !w->tile.is_adjacent ? LANES : 1;
        place += subscript->strides[axis] * position * apart;
        *hash = mixed(*hash, (uint64_t)subscript->strides[axis]);
        *hash = mixed(*hash, subscript->irregular >> axis & 1 ? position + 1 : 0);
    }
    return place;
}

static bool is_first(Weighing *w, uint64_t key) {
    const bool is_new = !map_get(&w->seen, &key, sizeof key);
    if (is_new)
        map_put(w->of->s->unit->scratch, &w->seen, &key, sizeof key, w);
    return is_new;
}

// As wide as the steps between tiles allow.
static uint32_t block_width(const Weighing *w, const Access *access) {
    uint64_t steps = widest_block(access->element->type);
    for (uint32_t t = 0; t < w->of->rank; t++)
        steps |= (uint64_t)llabs(access_column(access)->strides[w->of->rank - 1 - t]) *
                 (t < TILE_RANK ? w->tile.counts[t] : 1);
    return alignment_of(steps);
}

static bool rows_are_aligned(const Weighing *w, const Access *access) {
    const Variant variant = w->of->s->result.variant;
    return (variant & VARIANT_EVEN_ROWS) || ((variant & VARIANT_ALIGNED) && !access->row_rank);
}

// An index that is kept within its edges is known to be unchanged only among the tile's columns.
static bool may_be_vector(const Weighing *w, const Access *access, int64_t place, bool is_write) {
    const Subscript *column = access_column(access);
    const uint32_t last = w->of->rank - 1;
    const int64_t reach = column->strides[last] * w->tile.counts[COLUMNS];
    return access->is_contiguous && access->is_whole && !(is_write && access->is_conditional) &&
           (rows_are_aligned(w, access) || w->tile.is_skewed) && (w->tile.is_adjacent || !reach) &&
           !(column->irregular >> last & 1) &&
           (!column->is_bounded || (place >= 0 && place < reach));
}

static void touch(Weighing *w, const Access *access, const uint32_t *at, bool is_write) {
    uint64_t key =
        mixed(mixed((uintptr_t)ir_root(access->element), (uintptr_t)access->loop), is_write);
    for (uint32_t d = 0; d < access->row_rank; d++) {
        const int64_t row = place_of(w, &access->subscripts[d], at, &key);
        key = mixed(key, (uint64_t)row);
    }
    const int64_t place = place_of(w, access_column(access), at, &key);
    const uint32_t width = block_width(w, access), lane = 1U << (place & (width - 1));
    key = mixed(key, (uint64_t)wide_floor_div(place, width));
    Touched *block = map_get(&w->seen, &key, sizeof key);
    if (!block) {
        block = NEW(w->of->s->unit->scratch, Touched);
        block->access = access;
        map_put(w->of->s->unit->scratch, &w->seen, &key, sizeof key, block);
        PUSH(w->of->s->unit->scratch, w->blocks, block);
    }
    block->lanes |= lane;
    block->vector_lanes |= may_be_vector(w, access, place, is_write) ? lane : 0;
}

// Between the addresses of neighbouring lanes, in bytes.
static double lane_distance(const Weighing *w, const Access *access) {
    const Subscript *column = access_column(access);
    const uint32_t last = w->of->rank - 1;
    // The warp of a crosswise kernel is only so wide.
    if (access_changes_row(access, last))
        return w->of->is_crosswise ? (double)CACHE_LINE * THREADS_CROSSWISE / LANES : CACHE_LINE;
    const int64_t stride = column->irregular >> last & 1 ? 2 : llabs(column->strides[last]);
    return (double)stride * (double)access->element->type->size *
           (w->tile.is_adjacent ? w->tile.counts[COLUMNS] : 1);
}

static void add_instructions(Weighing *w, const Access *access, double count, double bytes) {
    Traffic *traffic = &w->traffic;
    const double weight = weight_of(w, access), distance = lane_distance(w, access);
    const double straddled = distance > 0 && !rows_are_aligned(w, access) ? 0.5 : 0;
    const double lines = least(distance * LANES / CACHE_LINE, LANES) + straddled;
    traffic->lines += weight * count * (lines < 1 ? 1 : lines);
    traffic->instructions += weight * count * ACCESS_INSTRUCTIONS;
    traffic->code += count * 2;
    if (access->is_written)
        traffic->l2_bytes += weight * count * LANES * least(distance, SECTOR);
    else if (distance > 0 || access->loop)
        traffic->loaded_words += count * (bytes < 4 ? 1 : bytes / 4);
}

static void add_block(Weighing *w, const Touched *block) {
    const Access *access = block->access;
    const Type *element = access->element->type;
    const uint32_t width = block_width(w, access);
    const uint32_t served = (uint32_t)__builtin_popcount(block->vector_lanes);
    const bool is_realigned = !access->is_written && !rows_are_aligned(w, access);
    const bool is_vector = served == width || (served > 1 && served * 2 >= width &&
                                               !access->is_written && !is_realigned);
    const uint64_t bytes = element->size * width;
    const uint64_t vectors = bytes / alignment_of(bytes);
    const uint64_t parts = element->size / alignment_of(element->size);
    const int scalars = __builtin_popcount(block->lanes & (is_vector ? ~block->vector_lanes : ~0U));
    // In uneven rows, some are aligned all the same, and neighbours share their loads.
    w->traffic.has_vector |= lane_distance(w, access) > 0 &&
                             (is_vector || (access->view && !rows_are_aligned(w, access)));
    add_instructions(w, access, scalars * (double)parts, alignment_of(element->size));
    if (!is_vector)
        return;
    add_instructions(w, access, (double)vectors * (is_realigned ? 2 : 1), alignment_of(bytes));
    const double unpacking = element->size < 4 ? served : 0;
    w->traffic.instructions +=
        weight_of(w, access) * UNPACKING_INSTRUCTIONS * (unpacking + (is_realigned ? 16 : 0));
}

// A group's threads share what lies near in its rows and columns, so each view is fetched from
// memory once. Other layers are other groups', and come from L2 unless they are in the tile.
static void add_stream(Weighing *w, const Access *access, uint32_t layer, bool is_write) {
    const uint32_t at[TILE_RANK] = {0, 0, layer};
    uint64_t stream = mixed((uintptr_t)ir_root(access->element), is_write + 2), plane = 0;
    AxisSet followed = 0;
    for (uint32_t d = 0; d <= access->row_rank; d++) {
        const Subscript *subscript = &access->subscripts[d];
        const int64_t place = place_of(w, subscript, at, &stream);
        AxisSet axes = 0;
        for (uint32_t t = 0; t < w->of->rank; t++)
            axes |= subscript_follows(subscript, w->of->rank - 1 - t) ? 1U << t : 0;
        followed |= axes;
        stream = mixed(stream, axes || d == access->row_rank ? 0 : (uint64_t)place);
        plane = mixed(plane, axes && !(axes & (1 << COLUMNS | 1 << ROWS)) ? (uint64_t)place : 0);
    }
    if (followed != (1U << w->of->rank) - 1)
        return;
    const int64_t stride = llabs(access_column(access)->strides[w->of->rank - 1]);
    const double bytes = (double)access->element->type->size *
                         least(stride ? (double)stride : 1, 8) * LANES * w->tile.counts[COLUMNS] *
                         w->tile.counts[ROWS] * weight_of(w, access);
    // A store that leaves gaps between its lanes fills each sector in several steps.
    const double gap =
        is_write && !w->of->is_crosswise ? lane_distance(w, access) - WIDEST_ACCESS : 0;
    const double waste = gap > 0 ? least(gap / (2 * SECTOR), 1) : 0;
    if (is_first(w, stream))
        w->traffic.memory_bytes += bytes * w->tile.counts[LAYERS] * (1 + waste);
    if (!is_write && is_first(w, mixed(stream, plane + 1)))
        w->traffic.l2_bytes += bytes;
}

static void add_access(Weighing *w, const Access *access, bool is_write) {
    const uint32_t *counts = w->tile.counts;
    Access *use = session_copy(w->of->s->unit->scratch, access, sizeof *access);
    use->is_written = is_write;
    // No two indexes share a check, and a vendor's compiler is slow over many.
    w->traffic.code +=
        node_is_unproved(access->element) ? CODE_OF_A_CHECK * tile_size(&w->tile) : 0;
    uint32_t at[TILE_RANK];
    for (at[LAYERS] = 0; at[LAYERS] < counts[LAYERS]; at[LAYERS]++) {
        add_stream(w, use, at[LAYERS], is_write);
        for (at[ROWS] = 0; at[ROWS] < counts[ROWS]; at[ROWS]++)
            for (at[COLUMNS] = 0; at[COLUMNS] < counts[COLUMNS]; at[COLUMNS]++)
                touch(w, use, at, is_write);
    }
}

static void count_traffic(Weighing *w) {
    Session *scratch = w->of->s->unit->scratch;
    const SessionMark mark = session_mark(scratch);
    for (uint32_t i = 0; i < w->of->accesses->list.count; i++) {
        const Access *access = w->of->accesses->list.items[i];
        if (access->is_read)
            add_access(w, access, false);
        if (access->is_written)
            add_access(w, access, true);
    }
    for (uint32_t i = 0; i < w->blocks.count; i++)
        add_block(w, w->blocks.items[i]);
    session_rewind(scratch, mark);
}

// An operation is done once for all the indexes that lie along axes which it does not follow.
static double tile_operations(const BodyShape *shape, const Tile *tile) {
    double sum = 0;
    for (uint32_t followed = 0; followed < COUNT_OF(shape->operations); followed++) {
        double copies = 1;
        for (uint32_t t = 0; t < TILE_RANK; t++)
            copies *= followed >> t & 1 ? tile->counts[t] : 1;
        sum += copies * shape->operations[followed];
    }
    return sum;
}

// The limits overlap only in part, so they add as the sides of a box do.
double tile_cost(const CostModel *model, Tile tile) {
    const double size = tile_size(&tile);
    if (size > 1 && (size > MOST_IN_TILE || size * model->nodes > LARGEST_TILE))
        return 0;
    Weighing weighing = {model, .tile = tile};
    count_traffic(&weighing);
    const Traffic *traffic = &weighing.traffic;
    const double carried = size * model->shape.variable_words;
    const double registers = least(
        THREAD_REGISTERS + traffic->loaded_words * REGISTERS_FOR_A_WORD + carried, MOST_REGISTERS);
    const double operations = tile_operations(&model->shape, &tile);
    const double code = traffic->code + operations / model->shape.round_trips /
                                            (model->shape.has_long_loop ? 8 : 1);
    if (size > 1 && (carried > (tile.is_adjacent ? MOST_CARRIED_BESIDE_VECTORS : MOST_CARRIED) ||
                     traffic->loaded_words > MOST_LOADED ||
                     (tile.is_adjacent && !traffic->has_vector) || code > LONGEST_TILE))
        return 0;
    const double instructions = THREAD_INSTRUCTIONS + traffic->instructions + operations;
    const double limits[] = {
        traffic->memory_bytes / MEMORY_BYTES_IN_A_CYCLE, traffic->l2_bytes / L2_BYTES_IN_A_CYCLE,
        traffic->lines * CYCLES_FOR_A_LINE, instructions / ISSUED_IN_A_CYCLE,
        (LATENCY * model->shape.round_trips + INSTRUCTION_LATENCY * instructions) /
            least(MOST_WARPS, REGISTERS_IN_A_LANE / registers)};
    double sum = 0;
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        sum += limits[i] * limits[i];
    return sum / (size * size);
}
