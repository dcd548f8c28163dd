// Finds what a kernel has to combine, and chooses the tile for a launch.
#include "analysis/effects.h"
#include "reduce/reducer.h"
#include "schedule/axis_order.h"

// Logarithms. A GPU's tile has up to 2^8 threads of 2^4 indexes, and a CPU's has one thread.
enum { LOG_THREADS = 8, LOG_MOST_EACH = 4, LOG_CPU_TILE = 15, LOG_CPU_ROW = 10, LOG_LINE = 5 };
enum { LOG_FILLS_A_GPU = 17, LOG_MOST_CELLS = 26, LOG_NOMINAL_LENGTH = 12 };
enum { GPU_CELL_BYTES = 28 << 10, CPU_CELL_BYTES = 160 << 10, LARGEST_JAM = 12000 };
// Floats have no atomic of their own in shared memory.
enum { GPU_BIN_BYTES = 16 << 10, FLOAT_BIN_BYTES = 4 << 10, COPIED_BIN_BYTES = 8 << 10 };
enum { FEWEST_COMBINED = 1024, TERMS_FOR_A_BIN = 8, MOST_TILES_ALONE = 4096 };

static bool can_have_bins(const IrVar *view, const ViewUses *uses) {
    bool can = view->type->count < MAX_RANK && view->type->element->kind <= TYPE_VECTOR;
    for (uint32_t i = 0; can && i < uses->sites.count; i++) {
        const Accumulation *site = &uses->sites.items[i];
        can = site->is_direct && site->place->kind == IR_ELEMENT &&
              site->place->operands[0]->kind == IR_VARIABLE &&
              site->place->operands[0]->var == view;
    }
    return can;
}

// In any order, atomics do as well unless a tile has many terms for each element.
static bool gain_from_tiles(ChannelList channels, uint32_t rank) {
    for (uint32_t i = 0; i < channels.count; i++)
        if (!channels.items[i]->is_ordered &&
            (channels.items[i]->has_keys || channels.items[i]->kept == (1U << rank) - 1))
            return false;
    return channels.count;
}

static void find_fence(IrExpr *expr, void *found) {
    *(bool *)found |= ir_is_operation(expr, OP_FENCE);
}

Reducer reducer_open(Session *session, Session *scratch, const IrFunction *kernel) {
    Reducer r = {.unit = unit_create(session, scratch, kernel)};
    KernelUnit *unit = &r.unit;
    r.b = builder_for(unit, unit->kernel);
    unit->premises.warp = 1;
    unit->is_scheduled = true;
    optimize_spelling(unit);
    if (remove_kernel_returns(unit))
        unit_changed(unit, "remove returns");
    bool has_fence = false;
    for (uint32_t i = 0; i < unit->functions.count; i++)
        ir_walk(unit->functions.items[i]->body,
                &(IrWalk){.expr = find_fence, .context = &has_fence});
    const FunctionUses *uses = uses_of(&(UseFinder){scratch, .finds_atomics = true}, unit->kernel);
    PatternFinder *patterns = patterns_find(unit);
    for (uint32_t p = 0; p < unit->kernel->parameters.count; p++) {
        IrVar *view = unit->kernel->parameters.items[p];
        const ViewUses *own = &uses->views[view->id];
        const ChannelList channels =
            is_only_accumulated(own) ? channels_of(patterns, view, own) : (ChannelList){0};
        // An atomic that another access could notice stays where it is.
        const bool may_wait = !has_fence && !ranges_may_alias(unit->kernel, view, false);
        if (gain_from_tiles(channels, kernel->axes.count) &&
            (may_wait || channels.items[0]->is_ordered)) {
            for (uint32_t i = 0; i < channels.count; i++)
                PUSH(scratch, r.channels, channels.items[i]);
        } else if (may_wait && is_only_accumulated(own) && can_have_bins(view, own) &&
                   r.binned.count < MOST_BINNED) {
            PUSH(scratch, r.binned, view);
        }
    }
    return r;
}

static uint32_t position_of(const IrFunction *kernel, const IrVar *view) {
    uint32_t position = 0;
    while (kernel->parameters.items[position] != view)
        position++;
    return position;
}

static ChannelSketch sketch_channel(Reducer *r, const Channel *channel) {
    const uint64_t planes = channel->has_keys && channel->is_compensated ? 2 : 1;
    ChannelSketch sketch = {channel->kept, reduction_type(channel->place->type)->size * planes,
                            position_of(r->unit.kernel, channel->view), 0, channel->is_ordered};
    for (uint32_t d = 0; d < channel->view->type->count; d++) {
        const IrExpr *keys = channel->patterns[d].loop ? keys_along(&r->b, channel, d) : NULL;
        if (keys && keys->kind != IR_CONSTANT)
            sketch.open_keys |= 1U << d;
        else if (keys)
            sketch.slot_bytes = (uint64_t)wide_min((Wide)sketch.slot_bytes * keys->bits, INT32_MAX);
    }
    return sketch;
}

static uint32_t floor_log(uint64_t value) {
    return 63 - (uint32_t)__builtin_clzll(value | 1);
}

static uint32_t ceil_log(uint64_t value) {
    return value > 1 ? floor_log(value - 1) + 1 : 0;
}

static uint32_t lesser(uint32_t a, uint32_t b) {
    return a < b ? a : b;
}

static uint8_t vector_along(const Accesses *accesses, uint32_t axis) {
    uint32_t width = 0;
    for (uint32_t i = 0; i < accesses->list.count; i++) {
        const Access *access = accesses->list.items[i];
        if (access->is_contiguous && !access->is_borrowed &&
            access_column(access)->strides[axis] == 1)
            width = lesser(width ? width : WIDEST_ACCESS, widest_block(access->element->type));
    }
    return (uint8_t)floor_log(width);
}

typedef struct {
    int64_t unmatched; // atomics and prints, less the sites that will be combined
    bool has_own_terms;
} Leftovers;

static void count_leftover(IrExpr *expr, void *context) {
    Leftovers *left = context;
    left->unmatched += (effects_of_node(expr) & (EFFECT_ATOMIC | EFFECT_PRINTS)) != 0;
    left->has_own_terms |= ir_is_operation(expr, OP_ACCUMULATE);
}

static void discount_site(IrStmt *stmt, void *context) {
    Leftovers *left = context;
    Accumulation site;
    left->unmatched += (stmt->kind == IR_PRINT) - accumulation_of(stmt, true, &site);
}

typedef struct {
    Session *session;
    ReductionSurvey *survey;
    bool may_jam;
} Surveying;

static void survey_kernel(Session *scratch, void *context) {
    const Surveying *job = context;
    ReductionSurvey *survey = job->survey;
    Reducer r = reducer_open(scratch, scratch, survey->kernel);
    bool may_jam = job->may_jam;
    for (uint32_t i = 0; i < r.channels.count; i++) {
        PUSH(job->session, survey->channels, sketch_channel(&r, r.channels.items[i]));
        may_jam &= !r.channels.items[i]->has_keys;
    }
    for (uint32_t i = 0; i < r.binned.count; i++)
        PUSH(job->session, survey->binned, position_of(r.unit.kernel, r.binned.items[i]));
    if (!r.channels.count && !r.binned.count)
        return;
    optimize_loops(&r.unit);
    IrStmt *body = r.unit.kernel->body;
    axis_order_rank(&r.unit, survey->ranking);
    survey->log_vector = vector_along(unit_accesses(&r.unit), survey->ranking[0]);
    for (uint32_t i = 0; i < r.unit.functions.count; i++)
        survey->is_heavy |= !r.unit.functions.items[i]->is_made &&
                            ir_count_statements(r.unit.functions.items[i]->body, IR_WHILE, IR_FOR);
    Leftovers left = {0};
    ir_walk(body, &(IrWalk){discount_site, count_leftover, &left});
    survey->has_own_terms = left.has_own_terms;
    if (may_jam && !survey->is_heavy && !left.unmatched)
        survey->log_jam =
            (uint8_t)lesser(LOG_MOST_EACH, floor_log(LARGEST_JAM / (ir_size(body) + 1)));
}

const ReductionSurvey *reduction_survey(Session *session, const IrFunction *kernel,
                                        const Target *target, const Options *options) {
    if (kernel->kind != FUNCTION_MAP_KERNEL || !kernel->axes.count ||
        !(kernel->effects & EFFECT_ATOMIC) || target->capabilities.is_simulated)
        return NULL;
    ReductionSurvey *survey = NEW(session, ReductionSurvey);
    *survey = (ReductionSurvey){kernel, *target, .is_heavy = false};
    const bool may_jam = !options->debug && !options->no_analysis && !target_is_serial(target);
    session_with_scratch(session, survey_kernel, &(Surveying){session, survey, may_jam});
    survey->always_tiles = options->always_coarsen;
    return survey->channels.count || survey->binned.count ? survey : NULL;
}

typedef struct {
    const ReductionSurvey *survey;
    ReductionTile *tile;
    uint64_t counts[MAX_RANK];
    uint32_t rank, log_total;
    AxisSet kept; // by the channel that has the most to reduce
    AxisSet kept_by_any;
    uint32_t lanes, each; // the bits that are yet to be dealt out
} Tiler;

static void deal(Tiler *tiler, uint32_t axis, uint8_t *part, uint32_t most) {
    uint32_t *pool = part == &tiler->tile->sides[axis].lanes ? &tiler->lanes : &tiler->each;
    const uint32_t room = ceil_log(tiler->counts[axis]) - side_bits(tiler->tile->sides[axis]);
    const uint32_t bits = lesser(lesser(most, *pool), room);
    *part = (uint8_t)(*part + bits);
    *pool -= bits;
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

// A thread that has any index outside its axis takes them in turn, and a CPU loses nothing by it.
static void deal_to_axis(Tiler *tiler, uint32_t axis, bool is_fastest) {
    TileSide *side = &tiler->tile->sides[axis];
    const bool could_cover = ceil_log(tiler->counts[axis]) <= side_bits(*side) + tiler->lanes;
    const uint32_t least = side_bits(*side) < LOG_LINE ? LOG_LINE - side_bits(*side) : 0;
    const uint32_t tidy = bits_without_waste(tiler, axis);
    deal(tiler, axis, &side->lanes, could_cover ? LOG_THREADS : tidy > least ? tidy : least);
    const bool is_serial = target_is_serial(&tiler->survey->target);
    deal(tiler, axis, is_fastest || is_serial ? &side->repeats : &side->run,
         is_serial ? LOG_CPU_TILE : bits_without_waste(tiler, axis));
}

// Neighbouring threads lie along the axis that memory does. Then the tile grows in the order of the
// reduction, since it can fold an axis only once it has all of the one before.
static void deal_out(Tiler *tiler, bool may_use_vectors) {
    const uint32_t fastest = tiler->survey->ranking[0];
    TileSide *side = &tiler->tile->sides[fastest];
    const uint32_t vector = may_use_vectors ? lesser(tiler->survey->log_vector, tiler->each) : 0;
    if (tiler->counts[fastest] % (1U << vector) == 0 || tiler->rank == 1)
        deal(tiler, fastest, &side->run, vector);
    if (target_is_serial(&tiler->survey->target))
        deal(tiler, fastest, &side->repeats, lesser(LOG_CPU_ROW, tiler->each * 2 / 3));
    else
        deal(tiler, fastest, &side->lanes, side->run ? LOG_LINE - 2 : LOG_LINE);
    const bool shares_tile = (tiler->kept_by_any & ~tiler->kept) >> fastest & 1;
    for (uint32_t axis = tiler->rank; axis-- > 0;)
        if (!(tiler->kept >> axis & 1) && !(shares_tile && axis == fastest))
            deal_to_axis(tiler, axis, axis == fastest);
    for (uint32_t i = 0; i < tiler->rank; i++)
        deal_to_axis(tiler, tiler->survey->ranking[i], true);
    for (uint32_t i = 0; i < tiler->rank; i++) {
        const uint32_t axis = tiler->survey->ranking[i];
        deal(tiler, axis, &tiler->tile->sides[axis].lanes, LOG_THREADS);
    }
}

// The logarithm of the most indexes whose cells fit.
static uint32_t room_for_cells(const ReductionSurvey *survey, const EvalArgument *arguments) {
    const bool is_serial = target_is_serial(&survey->target);
    uint64_t bytes = 1;
    uint32_t most = LOG_CPU_TILE;
    for (const ChannelSketch *channel = survey->channels.items;
         channel < survey->channels.items + survey->channels.count; channel++) {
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
    const uint64_t room =
        wide_min(is_serial ? CPU_CELL_BYTES : GPU_CELL_BYTES, survey->target.shared_bytes / 2);
    const uint32_t fitting = floor_log(room * 8 / 9 / (bytes > 1 ? bytes - 1 : 1));
    return lesser(most, fitting > LOG_LINE ? fitting : LOG_LINE);
}

static void count_bits(Tiler *tiler, const EvalArgument *arguments) {
    const ReductionSurvey *survey = tiler->survey;
    const uint32_t room = room_for_cells(survey, arguments);
    if (target_is_serial(&survey->target)) {
        const uint32_t parts = survey->is_heavy ? 6 : 3, least = survey->is_heavy ? 0 : LOG_CPU_ROW;
        tiler->each =
            lesser(room, tiler->log_total > parts + least ? tiler->log_total - parts : least);
        return;
    }
    const uint32_t filling = LOG_FILLS_A_GPU + (survey->is_heavy ? 2 : 0);
    const uint32_t spare = survey->always_tiles         ? LOG_MOST_EACH
                           : tiler->log_total > filling ? tiler->log_total - filling
                                                        : 0;
    tiler->lanes = lesser(lesser(LOG_THREADS, floor_log(survey->target.max_threads)), room);
    tiler->each = lesser(lesser(spare, survey->log_jam ? survey->log_jam : LOG_MOST_EACH),
                         room - tiler->lanes);
    // Each tile is another build, so a thread takes 1, 4, 8 or 16 indexes.
    tiler->each = tiler->each == 1 ? 0 : tiler->each;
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
        wide_min(is_serial ? CPU_CELL_BYTES : GPU_BIN_BYTES, survey->target.shared_bytes / 3);
    uint64_t used = 0;
    for (uint32_t i = 0; i < survey->binned.count; i++) {
        const IrVar *view = survey->kernel->parameters.items[survey->binned.items[i]];
        const uint64_t count =
            bin_count(view, arguments ? &arguments[survey->binned.items[i]] : NULL);
        const uint64_t bytes = count * bin_type(view->type->element)->size;
        const bool is_slow =
            !is_serial && type_is_float(type_lane(view->type->element)) && bytes > FLOAT_BIN_BYTES;
        const bool has_terms = survey->always_tiles || !arguments ||
                               ceil_log(count * TERMS_FOR_A_BIN) <= tiler->log_total;
        if (!count || used + bytes > room || is_slow || !has_terms)
            continue;
        used += bytes;
        tiler->tile->binned |= (uint8_t)(1U << i);
    }
    if (used && !is_serial)
        tiler->tile->bin_copies =
            (uint8_t)lesser(LOG_LINE, floor_log(wide_min(room, COPIED_BIN_BYTES) / used));
}

// The last group then has little to do, and takes less time than a launch.
static bool may_finish_alone(const Tiler *tiler) {
    const Target *target = &tiler->survey->target;
    Wide tiles = 1, partials = 0;
    for (uint32_t a = 0; a < tiler->rank; a++)
        tiles = wide_min(
            INT32_MAX, tiles * (((tiler->counts[a] - 1) >> side_bits(tiler->tile->sides[a])) + 1));
    for (uint32_t i = 0; i < tiler->survey->channels.count; i++) {
        const ChannelSketch *channel = &tiler->survey->channels.items[i];
        bool is_folding = true;
        Wide count = channel->open_keys ? INT32_MAX : tiles;
        for (uint32_t a = tiler->rank; a-- > 0;) {
            const bool is_kept = channel->kept >> a & 1;
            count <<= is_kept || !is_folding ? side_bits(tiler->tile->sides[a]) : 0;
            is_folding &= is_kept || tiler->tile->sides[a].covers;
        }
        partials += channel->is_ordered ? count : 0;
    }
    return target->device_sync && !target->is_cpu && partials && partials <= MOST_TILES_ALONE;
}

bool reduction_tile(const ReductionSurvey *survey, const EvalArgument *arguments,
                    const EvalBinding *binding, ReductionTile *tile) {
    *tile = (ReductionTile){0};
    Tiler tiler = {survey, tile, .rank = survey->kernel->axes.count, .kept = ANY_AXIS * 2 - 1};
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
    for (const ChannelSketch *channel = survey->channels.items;
         channel < survey->channels.items + survey->channels.count; channel++) {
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
    count_bits(&tiler, arguments);
    deal_out(&tiler, binding && survey->log_jam);
    for (uint32_t a = 0; binding && a < tiler.rank; a++)
        tile->sides[a].covers = ceil_log(tiler.counts[a]) == side_bits(tile->sides[a]);
    tile->finishes_alone = binding && may_finish_alone(&tiler);
    return true;
}
