// Chooses the tile for a launch of a kernel that reduces.
#include "reduce/reducer.h"

#include <string.h>

// Logarithms. A GPU's tile has up to 2^8 threads, and a CPU's has one.
enum { LOG_THREADS = 8, LOG_CPU_TILE = 15, LOG_CPU_ROW = 10, LOG_LINE = 5, LOG_SECTOR = 3 };
enum { LOG_FILLS_A_GPU = 17, LOG_MANY_GROUPS = 12, LOG_MOST_CELLS = 26, LOG_NOMINAL_LENGTH = 12 };
enum { GPU_CELL_BYTES = 20 << 10, CPU_CELL_BYTES = 160 << 10 };
// Floats have no atomic of their own in shared memory.
enum { GPU_BIN_BYTES = 32 << 10, FLOAT_BIN_BYTES = 4 << 10 };
enum {
    FEWEST_COMBINED = 1024,
    TERMS_FOR_A_BIN = 8,
    MOST_TILES_ALONE = 4096,
    MUCH_SCRATCH = 128 << 20
};

static uint32_t ceil_log(uint64_t value) {
    return value > 1 ? floor_log(value - 1) + 1 : 0;
}

static uint32_t excess(uint32_t value, uint32_t over) {
    return value > over ? value - over : 0;
}

uint32_t bits_in_registers(const ReductionSurvey *survey, const ReductionTile *tile, AxisSet kept,
                           uint32_t axis) {
    if ((kept >> axis & 1) || !tile_is_jammed(survey, tile))
        return 0;
    for (uint32_t inner = axis + 1; inner < survey->kernel->axes.count; inner++) {
        const TileSide side = tile->sides[inner];
        if (!(kept >> inner & 1) && (!side.covers || side_bits(side) > side.run))
            return 0;
    }
    return tile->sides[axis].run;
}

typedef struct {
    const ReductionSurvey *survey;
    ReductionTile *tile;
    uint64_t counts[MAX_RANK];
    uint32_t rank, log_total;
    bool is_bound; // to one launch
    AxisSet kept;  // by the channel that has the most to reduce
    AxisSet kept_by_any;
    uint32_t lanes, each; // the bits that are yet to be dealt out
} Tiler;

static void deal(Tiler *tiler, uint32_t axis, uint8_t *part, uint32_t most) {
    uint32_t *pool = part == &tiler->tile->sides[axis].lanes ? &tiler->lanes : &tiler->each;
    const uint32_t room = ceil_log(tiler->counts[axis]) - side_bits(tiler->tile->sides[axis]);
    const uint32_t bits = lesser(lesser(most, *pool), room);
    *part = (uint8_t)(*part + bits);
    *pool -= bits;
    tiler->tile->sides[axis].covers = tiler->is_bound && bits == room;
}

// How many more bits an axis can take, before an eighth of its tiles would lie outside it.
static uint32_t bits_without_waste(const Tiler *tiler, uint32_t axis) {
    const uint64_t count = tiler->counts[axis];
    const uint32_t has = side_bits(tiler->tile->sides[axis]);
    uint32_t bits = 0;
    while (has + bits < LOG_CPU_TILE && round_up(count, 2ULL << (has + bits)) - count <= count / 8)
        bits++;
    return bits;
}

// A thread's run along a slower axis makes its neighbours' accesses far apart, which costs nothing
// once each row of the tile fills a sector.
static void deal_to_axis(Tiler *tiler, uint32_t axis, bool may_run) {
    TileSide *side = &tiler->tile->sides[axis];
    const bool could_cover = ceil_log(tiler->counts[axis]) <= side_bits(*side) + tiler->lanes;
    const uint32_t least = excess(LOG_LINE, side_bits(*side)),
                   tidy = bits_without_waste(tiler, axis);
    deal(tiler, axis, &side->lanes, could_cover ? LOG_THREADS : tidy > least ? tidy : least);
    if (target_is_serial(&tiler->survey->target)) {
        deal(tiler, axis, &side->repeats,
             ceil_log(tiler->counts[axis]) < LOG_CPU_ROW ? LOG_CPU_ROW : tidy);
        return;
    }
    const uint32_t row = side_bits(tiler->tile->sides[tiler->survey->ranking[0]]);
    if (may_run && row >= LOG_SECTOR)
        deal(tiler, axis, &side->run, bits_without_waste(tiler, axis));
    deal(tiler, axis, &side->repeats, bits_without_waste(tiler, axis));
}

// A thread whose run crosses the end of a row is slow, so only long rows may have one.
static void deal_to_fastest(Tiler *tiler, uint32_t axis) {
    TileSide *side = &tiler->tile->sides[axis];
    const uint64_t count = tiler->counts[axis];
    const uint32_t vector =
        tiler->is_bound && tiler->survey->log_jam ? tiler->survey->log_vector : 0;
    if (target_is_serial(&tiler->survey->target)) {
        const uint32_t tidy = bits_without_waste(tiler, axis);
        deal(tiler, axis, &side->repeats,
             lesser(lesser(LOG_CPU_ROW, tiler->each * 2 / 3),
                    tidy > LOG_CPU_ROW - 1 ? tidy : LOG_CPU_ROW - 1));
        return;
    }
    deal(tiler, axis, &side->run,
         count >> vector >> (LOG_LINE + 1) ? vector
                                           : lesser(vector, (uint32_t)__builtin_ctzll(count)));
    deal(tiler, axis, &side->lanes, excess(LOG_LINE, side->run));
    deal(tiler, axis, &side->lanes,
         lesser(bits_without_waste(tiler, axis), LOG_LINE - side->lanes));
}

// Neighbouring threads lie along the axis that memory does. Then the tile grows in the order of the
// reduction, since it can fold an axis only once it has all of the one before.
static void deal_out(Tiler *tiler) {
    const uint32_t fastest = tiler->survey->ranking[0];
    deal_to_fastest(tiler, fastest);
    const bool shares_tile = (tiler->kept_by_any & ~tiler->kept) >> fastest & 1;
    for (uint32_t axis = tiler->rank; axis-- > 0;)
        if (!(tiler->kept >> axis & 1) && !(shares_tile && axis == fastest))
            deal_to_axis(tiler, axis, axis != fastest);
    for (uint32_t i = 0; i < tiler->rank; i++)
        deal_to_axis(tiler, tiler->survey->ranking[i], false);
    for (uint32_t i = 0; i < tiler->rank; i++) {
        const uint32_t axis = tiler->survey->ranking[i];
        deal(tiler, axis, &tiler->tile->sides[axis].lanes, LOG_THREADS);
    }
}

static uint64_t cell_budget(const Target *target) {
    return (uint64_t)wide_min(target_is_serial(target) ? CPU_CELL_BYTES : GPU_CELL_BYTES,
                              target->shared_bytes / 2) *
           8 / 9;
}

static bool cells_fit(const Tiler *tiler) {
    uint64_t bytes = 0;
    EACH_ITEM (channel, tiler->survey->channels) {
        uint32_t bits = 0;
        for (uint32_t a = 0; a < tiler->rank; a++)
            bits += side_bits(tiler->tile->sides[a]) -
                    bits_in_registers(tiler->survey, tiler->tile, channel->kept, a);
        bytes += channel->open_keys ? 0 : channel->slot_bytes << bits;
    }
    return bytes <= cell_budget(&tiler->survey->target);
}

// More turns leave fewer partial totals, so they go to reduced axes. Bins have no slots to fit.
static void deal_turns(Tiler *tiler) {
    uint32_t bits = 0;
    for (uint32_t a = 0; a < tiler->rank; a++)
        bits += side_bits(tiler->tile->sides[a]);
    tiler->each = tiler->survey->always_tiles
                      ? 1
                      : lesser(LOG_MOST_TURNS, excess(tiler->log_total, bits + LOG_MANY_GROUPS));
    for (uint32_t axis = tiler->rank; axis-- > 0;)
        for (uint32_t turn = 0; turn < LOG_MOST_TURNS && !(tiler->kept >> axis & 1); turn++) {
            const TileSide before = tiler->tile->sides[axis];
            deal(tiler, axis, &tiler->tile->sides[axis].turns, 1);
            if (!cells_fit(tiler))
                tiler->tile->sides[axis] = before;
        }
}

// The logarithm of the most indexes whose cells fit.
static uint32_t room_for_cells(const ReductionSurvey *survey, const EvalArgument *arguments) {
    const bool is_serial = target_is_serial(&survey->target);
    uint64_t bytes = 1;
    uint32_t most = LOG_CPU_TILE;
    EACH_ITEM (channel, survey->channels) {
        uint32_t log_keys = 0;
        for (uint32_t d = 0; d < MAX_RANK; d++)
            if (channel->open_keys >> d & 1)
                log_keys += arguments
                                ? ceil_log((uint64_t)arguments[channel->position].view.dims[d])
                                : LOG_NOMINAL_LENGTH;
        if (channel->open_keys)
            most = lesser(lesser(most, is_serial ? LOG_LINE : LOG_THREADS - 1),
                          LOG_MOST_CELLS - lesser(log_keys, LOG_MOST_CELLS - 1));
        else
            bytes += channel->slot_bytes;
    }
    const uint32_t fitting = floor_log(cell_budget(&survey->target) / (bytes > 1 ? bytes - 1 : 1));
    return lesser(most, fitting > LOG_LINE ? fitting : LOG_LINE);
}

static void choose_sides(Tiler *tiler, const EvalArgument *arguments) {
    const ReductionSurvey *survey = tiler->survey;
    const uint32_t room = room_for_cells(survey, arguments);
    if (target_is_serial(&survey->target)) {
        const uint32_t parts = survey->is_heavy ? 6 : 3, least = survey->is_heavy ? 0 : LOG_CPU_ROW;
        tiler->each = lesser(room, least + excess(tiler->log_total, parts + least));
        deal_out(tiler);
        return;
    }
    const uint32_t filling = LOG_FILLS_A_GPU + (survey->is_heavy ? 2 : 0);
    const uint32_t lanes = lesser(lesser(LOG_THREADS, floor_log(survey->target.max_threads)), room);
    uint32_t each = lesser(survey->always_tiles ? LOG_MOST_EACH : excess(tiler->log_total, filling),
                           survey->log_jam ? survey->log_jam : lesser(LOG_MOST_EACH, room - lanes));
    // Each tile is another build, so a thread takes 1, 4, 8 or 16 indexes.
    do {
        memset(tiler->tile->sides, 0, sizeof tiler->tile->sides);
        tiler->lanes = lanes;
        tiler->each = each == 1 ? 0 : each;
        deal_out(tiler);
    } while (each-- > 0 && !cells_fit(tiler));
    if (tile_is_jammed(survey, tiler->tile))
        deal_turns(tiler);
}

// 0 if the view's size is not known.
static uint64_t bin_count(const IrVar *view, const EvalArgument *argument) {
    Wide count = 1;
    for (uint32_t d = 0; d < view->type->count; d++) {
        const IrExpr *length = view->dims[d];
        count *= argument                      ? argument->view.dims[d]
                 : length->kind == IR_CONSTANT ? (int64_t)length->bits
                                               : 0;
        count = wide_min(count, INT32_MAX);
    }
    return (uint64_t)count;
}

static void choose_bins(const Tiler *tiler, const EvalArgument *arguments) {
    const ReductionSurvey *survey = tiler->survey;
    const bool is_serial = target_is_serial(&survey->target);
    const uint64_t room =
        wide_min(is_serial ? CPU_CELL_BYTES : GPU_BIN_BYTES,
                 survey->target.shared_bytes / 3 * (survey->channels.count ? 1 : 2));
    uint64_t used = 0;
    for (uint32_t i = 0; i < survey->binned.count; i++) {
        const Binned *binned = &survey->binned.items[i];
        const uint64_t count =
            bin_count(binned->view, arguments ? &arguments[binned->position] : NULL);
        const uint64_t bytes = count * binned->type->size;
        const bool is_slow =
            !is_serial && type_is_float(type_lane(binned->type)) && bytes > FLOAT_BIN_BYTES;
        const bool has_terms = survey->always_tiles || !arguments ||
                               ceil_log(count * TERMS_FOR_A_BIN) <= tiler->log_total;
        if (!count || used + bytes > room || is_slow || !has_terms)
            continue;
        used += bytes;
        tiler->tile->binned |= (uint8_t)(1U << i);
    }
    // Each copy must be cleared and added, so there are no more bytes of them than terms for a
    // group.
    const uint64_t terms = (uint64_t)1 << (arguments && !survey->always_tiles
                                               ? excess(tiler->log_total, LOG_THREADS + 2)
                                               : LOG_NOMINAL_LENGTH + 1);
    if (used && !is_serial)
        tiler->tile->bin_copies =
            (uint8_t)lesser(LOG_LINE, floor_log((uint64_t)wide_min(room, terms) / used));
}

// How many partial totals the tiles leave, or with `in_bytes` their size. It saturates.
static Wide partials_left(const Tiler *tiler, bool in_bytes) {
    Wide partials = 0;
    EACH_ITEM (channel, tiler->survey->channels) {
        bool is_folding = true;
        Wide count = channel->open_keys && !in_bytes ? INT32_MAX
                     : in_bytes                      ? channel->slot_bytes
                                                     : 1;
        for (uint32_t a = tiler->rank; a-- > 0;) {
            const TileSide side = tiler->tile->sides[a];
            const bool is_kept = channel->kept >> a & 1;
            count = wide_min(INT64_MAX, count * (((tiler->counts[a] - 1) >>
                                                  (is_kept || !is_folding ? 0 : side_bits(side))) +
                                                 1));
            is_folding &= is_kept || side.covers;
        }
        partials += channel->is_ordered ? count : 0;
    }
    return partials;
}

// Moves one bit between axes, if that leaves a quarter fewer bytes.
static bool move_bit(Tiler *tiler, uint32_t from, uint32_t to, bool is_lane) {
    const ReductionTile before = *tiler->tile;
    TileSide *sides = tiler->tile->sides;
    uint8_t *source = is_lane ? &sides[from].lanes : &sides[from].repeats;
    const Wide bytes = partials_left(tiler, true);
    if (from == to || !*source ||
        (from == tiler->survey->ranking[0] && side_bits(sides[from]) <= LOG_LINE))
        return false;
    --*source;
    sides[from].covers = false;
    tiler->lanes = tiler->each = 1;
    deal(tiler, to, is_lane ? &sides[to].lanes : &sides[to].repeats, 1);
    if (4 * partials_left(tiler, true) <= 3 * bytes && cells_fit(tiler))
        return true;
    *tiler->tile = before;
    return false;
}

// The tile that suits memory may leave nearly a total for each index, as where one channel keeps
// the axis that another reduces.
static void save_scratch(Tiler *tiler) {
    const Wide most = tiler->is_bound ? MUCH_SCRATCH : 0;
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        const bool is_much =
            partials_left(tiler, true) > most ||
            partials_left(tiler, false) >> excess(tiler->log_total, LOG_SECTOR) > 0;
        for (uint32_t i = 0; is_much && !has_moved && i < 2 * tiler->rank * tiler->rank; i++)
            has_moved = move_bit(tiler, i / 2 / tiler->rank, i / 2 % tiler->rank, i % 2);
    }
}

// The last group then has little to do, and takes less time than a launch.
static bool may_finish_alone(const Tiler *tiler) {
    const Target *target = &tiler->survey->target;
    const Wide partials = partials_left(tiler, false);
    return target->device_sync && !target->is_cpu && partials && partials <= MOST_TILES_ALONE;
}

bool reduction_tile(const ReductionSurvey *survey, const EvalArgument *arguments,
                    const EvalBinding *binding, ReductionTile *tile) {
    *tile = (ReductionTile){0};
    if (survey_is_of_groups(survey))
        return true;
    Tiler tiler = {survey, tile, .rank = survey->kernel->axes.count, .is_bound = binding,
                   .kept = ANY_AXIS * 2 - 1};
    Wide total = 1;
    for (uint32_t a = 0; a < tiler.rank; a++) {
        const IrAxis *axis = &survey->kernel->axes.items[a];
        const bool is_fixed = axis->start->kind == IR_CONSTANT && axis->end->kind == IR_CONSTANT;
        const Wide fixed = (Wide)(int64_t)axis->end->bits - (int64_t)axis->start->bits;
        tiler.counts[a] = binding    ? (uint64_t)binding->counts[a]
                          : is_fixed ? (uint64_t)wide_max(1, wide_min(fixed, INT64_MAX))
                                     : 1U << LOG_NOMINAL_LENGTH
                                          << (tiler.rank == 1 ? LOG_NOMINAL_LENGTH : 0);
        total = wide_min(total * tiler.counts[a], INT64_MAX);
    }
    tiler.log_total = floor_log((uint64_t)total);
    bool is_ordered = false;
    EACH_ITEM (channel, survey->channels) {
        if (__builtin_popcount(channel->kept) < __builtin_popcount(tiler.kept))
            tiler.kept = channel->kept;
        tiler.kept_by_any |= channel->kept;
        is_ordered |= channel->is_ordered;
    }
    choose_bins(&tiler, arguments);
    const bool is_worth_it =
        binding ? total >= FEWEST_COMBINED || survey->always_tiles : survey->has_own_terms;
    if (!is_ordered && !(is_worth_it && (survey->channels.count || tile->binned)))
        return false;
    choose_sides(&tiler, arguments);
    save_scratch(&tiler);
    tile->finishes_alone = binding && may_finish_alone(&tiler);
    return true;
}
