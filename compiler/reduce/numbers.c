// Numbers the channels whose order matters, once and for every device.
#include "ir/clone.h"
#include "reduce/channels.h"
#include "reduce/reduce.h"

// Of the calls that may accumulate in a tile kernel, for its arrays to stay as they are.
enum { MOST_CALLS = 1000 };

typedef struct {
    Session *session; // which is given if each call is to get its own copy of its callee
    uint32_t calls, ordered;
    LIST(IrExpr *) sites; // of those copies, and of the kernel
} SiteCensus;

static void count_site(IrExpr *expr, void *context) {
    SiteCensus *census = context;
    if (expr->kind == IR_CALL && (expr->callee->effects & EFFECT_ATOMIC) &&
        ++census->calls <= MOST_CALLS) {
        if (census->session)
            expr->callee = clone_function(census->session, expr->callee, NULL);
        ir_walk(expr->callee->body, &(IrWalk){.expr = count_site, .context = census});
    }
    if (!ir_is_operation(expr, OP_ACCUMULATE))
        return;
    census->ordered += expr->accumulation.channel != 0;
    if (census->session)
        PUSH(census->session, census->sites, expr);
}

static SiteCensus census_of(Session *session, const IrFunction *kernel) {
    SiteCensus census = {.session = session};
    if (kernel->effects & EFFECT_ATOMIC)
        ir_walk(kernel->body, &(IrWalk){.expr = count_site, .context = &census});
    return census;
}

uint32_t ordered_sites_in(const IrFunction *kernel) {
    return census_of(NULL, kernel).ordered;
}

bool reductions_are_ordered(const IrFunction *kernel) {
    return ordered_sites_in(kernel);
}

typedef struct {
    Session *scratch;
    SiteCensus census;
    Map originals; // of the sites in the working copy
} SiteTracer;

// While they are copied and inlined, sites carry their place in the census where the number goes.
static void trace_site(IrExpr *expr, void *context) {
    SiteTracer *tracer = context;
    if (!ir_is_operation(expr, OP_ACCUMULATE) || !expr->accumulation.channel)
        return;
    map_put_address(tracer->scratch, &tracer->originals, expr,
                    tracer->census.sites.items[expr->accumulation.channel - 1]);
    expr->accumulation.channel = 0;
}

static KernelUnit inlined_copy(Session *session, SiteTracer *tracer, const IrFunction *kernel) {
    for (uint32_t i = 0; i < tracer->census.sites.count; i++)
        tracer->census.sites.items[i]->accumulation.channel = (uint16_t)(i + 1);
    KernelUnit unit = unit_create(session, tracer->scratch, kernel);
    EACH_ITEM (site, tracer->census.sites)
        (*site)->accumulation.channel = 0;
    unit.premises.warp = 1;
    unit.is_scheduled = true;
    optimize_spelling(&unit);
    ir_walk(unit.kernel->body, &(IrWalk){.expr = trace_site, .context = tracer});
    return unit;
}

// Channels are read from a copy in which each accumulation names its parameter. A view for which a
// check stands in the way of that stays unordered. The copy replaces a map kernel. A tile kernel's
// schedule needs its operations on arrays, so there the numbers go back to the sites in those.
void channels_number(Session *session, Session *scratch, IrFunction *kernel,
                     const bool *is_ordered) {
    SiteTracer tracer = {scratch, kernel->is_tiled ? census_of(session, kernel) : (SiteCensus){0},
                         .originals = {0}};
    if (tracer.census.calls > MOST_CALLS || tracer.census.sites.count > UINT16_MAX)
        tracer.census.sites.count = 0;
    KernelUnit unit = inlined_copy(session, &tracer, kernel);
    const FunctionUses *uses = uses_of(&(UseFinder){scratch, .finds_atomics = true}, unit.kernel);
    PatternFinder *patterns = patterns_find(&unit);
    for (uint32_t p = 0; p < unit.kernel->parameters.count; p++) {
        IrVar *view = unit.kernel->parameters.items[p];
        const ChannelList channels =
            is_ordered[p] ? channels_of(patterns, view, &uses->views[view->id]) : (ChannelList){0};
        for (uint32_t c = 0; c < channels.count; c++)
            EACH_ITEM (site, channels.items[c]->sites) {
                IrExpr *original = map_get_address(&tracer.originals, site->stmt->value),
                       *numbered = original ? original : site->stmt->value;
                numbered->accumulation.channel = (uint16_t)(c + 1);
                numbered->accumulation.is_compensated = channels.items[c]->is_compensated;
            }
    }
    if (!tracer.census.sites.count)
        *kernel = *clone_root(session, unit.kernel);
}
