// Finds what a kernel has to combine.
#include "analysis/effects.h"
#include "reduce/reducer.h"
#include "schedule/axis_order.h"
#include "schedule/jam.h"

enum { LARGEST_JAM = 6000, BYTES_IN_FLIGHT = 128 };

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
    return true;
}

static void find_fence(IrExpr *expr, void *found) {
    *(bool *)found |= ir_is_operation(expr, OP_FENCE);
}

static uint32_t position_of(const IrFunction *kernel, const IrVar *view) {
    uint32_t position = 0;
    while (kernel->parameters.items[position] != view)
        position++;
    return position;
}

static bool has_loops(const KernelUnit *unit) {
    EACH_ITEM (function, unit->functions)
        if (!(*function)->is_made && ir_count_statements((*function)->body, IR_WHILE, IR_FOR))
            return true;
    return false;
}

// The schedule of tile kernels has inlined all that accumulates, and only the order is at stake.
static void open_group_kernel(Reducer *r, const Target *target) {
    KernelUnit *unit = &r->unit;
    unit->premises.warp = target->warp;
    if (propagate_values(unit))
        unit_changed(unit, "propagate");
    if (remove_kernel_returns(unit))
        unit_changed(unit, "remove returns");
    unit_analyse(unit);
    const FunctionUses *uses =
        uses_of(&(UseFinder){unit->scratch, .finds_atomics = true}, unit->kernel);
    PatternFinder *patterns = patterns_find(unit);
    EACH_ITEM (view, unit->kernel->parameters) {
        const ChannelList channels = channels_of(patterns, *view, &uses->views[(*view)->id]);
        EACH_ITEM (channel, channels)
            if ((*channel)->is_ordered)
                PUSH(unit->scratch, r->channels, *channel);
    }
}

Reducer reducer_open(Session *session, Session *scratch, const IrFunction *kernel,
                     const Target *target) {
    Reducer r = {.unit = unit_create(session, scratch, kernel)};
    KernelUnit *unit = &r.unit;
    r.b = builder_for(unit, unit->kernel);
    unit->is_scheduled = true;
    if (kernel->kind == FUNCTION_GROUP_KERNEL) {
        open_group_kernel(&r, target);
        return r;
    }
    unit->premises.warp = 1;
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
        if (channels.count && gain_from_tiles(channels, kernel->axes.count) &&
            (may_wait || channels.items[0]->is_ordered)) {
            for (uint32_t i = 0; i < channels.count; i++)
                PUSH(scratch, r.channels, channels.items[i]);
        } else if (may_wait && is_only_accumulated(own) && can_have_bins(view, own) &&
                   r.binned.count < MOST_BINNED) {
            const bool has_few_terms = !target_is_serial(target) && !has_loops(unit);
            PUSH(scratch, r.binned,
                 ((Binned){view, p, bin_type(own, view->type->element, has_few_terms)}));
        }
    }
    return r;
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

// Enough to keep memory busy. More would only take registers.
static uint32_t jam_for_reads(const Accesses *accesses, uint32_t log_vector) {
    uint64_t bytes = 0;
    EACH_ITEM (each, accesses->list)
        if ((*each)->is_read && !(*each)->is_borrowed && (*each)->element->operand_count > 1)
            bytes += (*each)->element->type->size;
    const uint32_t least = log_vector > 2 ? log_vector : 2,
                   fitting = floor_log(BYTES_IN_FLIGHT / (bytes ? bytes : 1));
    return lesser(LOG_MOST_EACH, fitting > least ? fitting : least);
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
    Reducer r = reducer_open(scratch, scratch, survey->kernel, &survey->target);
    bool may_jam = job->may_jam,
         *is_combined = NEW_ARRAY(scratch, bool, survey->kernel->parameters.count);
    EACH_ITEM (channel, r.channels) {
        PUSH(job->session, survey->channels, sketch_channel(&r, *channel));
        is_combined[position_of(r.unit.kernel, (*channel)->view)] = true;
        may_jam &= !(*channel)->has_keys;
    }
    EACH_ITEM (binned, r.binned) {
        IrVar *view = survey->kernel->parameters.items[binned->position];
        PUSH(job->session, survey->binned, ((Binned){view, binned->position, binned->type}));
        is_combined[binned->position] = true;
    }
    if (!r.channels.count && !r.binned.count)
        return;
    optimize_loops(&r.unit);
    IrStmt *body = r.unit.kernel->body;
    axis_order_rank(r.unit.kernel, unit_accesses(&r.unit), survey->ranking);
    survey->log_vector = vector_along(unit_accesses(&r.unit), survey->ranking[0]);
    survey->is_heavy = has_loops(&r.unit);
    Leftovers left = {0};
    ir_walk(body, &(IrWalk){discount_site, count_leftover, &left});
    survey->has_own_terms = left.has_own_terms;
    if (may_jam && !survey->is_heavy && !left.unmatched && jam_can_mask(&r.unit, is_combined))
        survey->log_jam = (uint8_t)lesser(jam_for_reads(r.unit.accesses, survey->log_vector),
                                          floor_log(LARGEST_JAM / (ir_size(body) + 1)));
}

bool reductions_keep_order(Session *scratch, const IrFunction *kernel, const Target *target) {
    const Reducer r = reducer_open(scratch, scratch, kernel, target);
    uint32_t sites = 0;
    EACH_ITEM (channel, r.channels)
        sites += (*channel)->sites.count;
    return sites == ordered_sites_in(r.unit.kernel);
}

const ReductionSurvey *reduction_survey(Session *session, const IrFunction *kernel,
                                        const Target *target, const Options *options) {
    const bool is_group = kernel->kind == FUNCTION_GROUP_KERNEL;
    if (is_group ? !kernel->is_tiled || !reductions_are_ordered(kernel)
                 : kernel->kind != FUNCTION_MAP_KERNEL || !kernel->axes.count ||
                       !(kernel->effects & EFFECT_ATOMIC) || target->capabilities.is_simulated)
        return NULL;
    ReductionSurvey *survey = NEW(session, ReductionSurvey);
    *survey = (ReductionSurvey){kernel, *target, .is_heavy = false};
    for (uint8_t a = 0; is_group && a < kernel->axes.count; a++)
        survey->ranking[a] = a;
    if (is_group)
        return survey;
    const bool may_jam = !options->debug && !options->no_analysis && !target_is_serial(target);
    session_with_scratch(session, survey_kernel, &(Surveying){session, survey, may_jam});
    survey->always_tiles = options->always_coarsen;
    return survey->channels.count || survey->binned.count ? survey : NULL;
}
