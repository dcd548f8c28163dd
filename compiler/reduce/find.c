// Decides what each view that a map kernel accumulates into means, and rewrites its statements.
#include "analysis/effects.h"
#include "ir/clone.h"
#include "reduce/channels.h"
#include "reduce/reduce.h"

typedef enum {
    TREAT_AS_WRITTEN,
    TREAT_UNFUSED,   // no indexes meet, but its products are rounded as if they did
    TREAT_UNORDERED, // as by atomics
    TREAT_ORDERED,
} Treatment;

typedef struct {
    Session *session;
    IrFunction *kernel;
    bool warns;
    UseFinder finder;
    Map treated; // callees, by the function and the treatment of each of its parameters
} Classifier;

const Type *reduction_type(const Type *type) {
    const Type *lane = type_lane(type);
    if (lane->kind != TYPE_F16 && lane->kind != TYPE_BF16)
        return type;
    return type == lane ? type_scalar(TYPE_F32) : type_vector(type_scalar(TYPE_F32), type->count);
}

typedef struct {
    const IrFunction *kernel;
    const IrExpr **firsts; // by id: an element that names every axis
    int64_t others;        // mentions of written views
} OwnElements;

static bool names_every_axis(const IrFunction *kernel, const IrExpr *element) {
    for (uint32_t a = 0; a < kernel->axes.count; a++) {
        bool is_named = ir_axis_is_single(&kernel->axes.items[a]);
        for (uint32_t i = 1; i < element->operand_count; i++)
            is_named |= element->operands[i]->kind == IR_VARIABLE &&
                        element->operands[i]->var == kernel->axes.items[a].index;
        if (!is_named)
            return false;
    }
    return true;
}

static void count_own_element(IrExpr *expr, void *context) {
    OwnElements *own = context;
    own->others += expr->kind == IR_VARIABLE && expr->var->mode > MODE_IN;
    const IrExpr *view = expr->kind == IR_ELEMENT ? expr->operands[0] : NULL;
    if (!view || view->kind != IR_VARIABLE || view->var->mode <= MODE_IN)
        return;
    if (!own->firsts[view->var->id] && names_every_axis(own->kernel, expr))
        own->firsts[view->var->id] = expr;
    own->others -= own->firsts[view->var->id] && ir_same(own->firsts[view->var->id], expr);
}

// As in most kernels, which then need no analysis.
static bool writes_only_own_elements(Session *scratch, const IrFunction *kernel) {
    OwnElements own = {kernel, NEW_ARRAY(scratch, const IrExpr *, kernel->variable_count), 0};
    ir_walk(kernel->body, &(IrWalk){.expr = count_own_element, .context = &own});
    return own.others == 0;
}

static void drop_check(IrExpr *expr, void *context) {
    (void)context;
    expr->is_unchecked = true;
}

// With no checks to keep, every slice folds and every call is inlined.
static KernelUnit transparent_copy(Session *scratch, const IrFunction *kernel) {
    KernelUnit unit = unit_create(scratch, scratch, kernel);
    unit.premises = (Premises){.is_small = true, .is_distinct = true, .warp = 1};
    unit.is_scheduled = true;
    for (uint32_t i = 0; i < unit.functions.count; i++) {
        unit.functions.items[i]->is_fast = false;
        ir_walk(unit.functions.items[i]->body, &(IrWalk){.expr = drop_check});
    }
    optimize_spelling(&unit);
    unit_accesses(&unit);
    return unit;
}

static bool has_inexact_order(const ViewUses *view) {
    bool found = false;
    EACH_ITEM (site, view->sites)
        found |= site->place && type_is_float(type_lane(site->place->type)) &&
                 (site->combine == OP_ADD || site->combine == OP_MULTIPLY);
    return found;
}

// Whether the terms of one index are enough to need the order.
static bool needs_order_alone(ChannelList channels) {
    for (uint32_t i = 0; i < channels.count; i++)
        if (channels.items[i]->is_compensated ||
            reduction_type(channels.items[i]->place->type) != channels.items[i]->place->type)
            return true;
    return false;
}

// Indexes that each have blocks of their own are the commonest tile kernels, and add in place.
static bool has_blocks(ChannelList channels) {
    EACH_ITEM (channel, channels)
        for (uint32_t d = 0; d < (*channel)->view->type->count; d++)
            if ((*channel)->patterns[d].scale > 1 || (*channel)->patterns[d].width)
                return true;
    return false;
}

static Treatment treatment_for(KernelUnit *unit, PatternFinder *patterns, const FunctionUses *uses,
                               IrVar *parameter) {
    const ViewUses *view = &uses->views[parameter->id];
    bool is_direct = true;
    for (uint32_t i = 0; i < view->sites.count; i++)
        is_direct &= view->sites.items[i].is_direct;
    if (!view->sites.count || !is_direct)
        return view->sites.count ? TREAT_UNORDERED : TREAT_AS_WRITTEN;
    const bool is_disjoint = sites_are_disjoint(unit, uses, view);
    if (is_disjoint && sites_are_alike(unit, view))
        return TREAT_AS_WRITTEN;
    const ChannelList channels =
        has_inexact_order(view) ? channels_of(patterns, parameter, view) : (ChannelList){0};
    if (is_disjoint && (has_blocks(channels) || !needs_order_alone(channels)))
        return TREAT_UNFUSED;
    return channels.count ? TREAT_ORDERED : TREAT_UNORDERED;
}

static void require_start(Session *session, const IrVar *view, const Accumulation *site) {
    const Operation combine = site->combine;
    if (view->mode != MODE_OUT || combine == OP_ADD || combine == OP_BIT_OR ||
        combine == OP_BIT_XOR)
        return;
    Diagnostic *error = report_error(
        session, site->stmt ? site->place->span : view->span,
        "a reduction by `%s%s` starts from the old value, and an `out` may start as zeros; declare "
        "`%s` `inout`",
        operation_info(combine)->name, combine == OP_MIN || combine == OP_MAX ? "" : "=",
        view->name);
    report_note(session, error, view->span, "`%s` is declared here", view->name);
}

typedef struct {
    Classifier *classifier;
    Builder b;
    const FunctionUses *uses;
    const uint8_t *treatments; // by the id of each parameter
} SiteRewriter;

static Treatment treatment_of(const SiteRewriter *rewriter, const IrExpr *expr) {
    const OriginList origins =
        origins_of(rewriter->classifier->finder.session, rewriter->uses, expr);
    Treatment treatment = TREAT_AS_WRITTEN;
    for (uint32_t i = 0; i < origins.count; i++)
        if (rewriter->treatments[origins.items[i].view->id] > treatment)
            treatment = rewriter->treatments[origins.items[i].view->id];
    return treatment;
}

static void rewrite_site(IrStmt *stmt, void *context) {
    SiteRewriter *rewriter = context;
    Builder *b = &rewriter->b;
    Accumulation site;
    const Treatment treatment =
        accumulation_of(stmt, false, &site) ? treatment_of(rewriter, site.place) : TREAT_AS_WRITTEN;
    b->span = stmt->span;
    if (treatment == TREAT_UNFUSED && site.factors[1])
        stmt->value = make_operation(b, OP_ADD, site.place->type, stmt->value->operands[0],
                                     accumulation_term(b, &site));
    if (treatment < TREAT_UNORDERED)
        return;
    b->span = site.place->span;
    stmt->kind = IR_EVALUATE;
    stmt->target = NULL;
    stmt->value = make_accumulation(b, site.combine, site.place, accumulation_term(b, &site));
}

static void treat_function(Classifier *classifier, IrFunction *function, const uint8_t *treatments);

// The callee may serve other calls as it is written, so this one gets a copy.
static void rewrite_call(IrExpr *call, void *context) {
    const SiteRewriter *rewriter = context;
    Classifier *classifier = rewriter->classifier;
    if (call->kind != IR_CALL)
        return;
    Text key = {.session = classifier->finder.session};
    bool is_treated = false;
    for (uint32_t i = 0; i < call->operand_count; i++) {
        const bool is_view = call->operands[i]->type->kind == TYPE_VIEW;
        text_put_char(&key, (char)(is_view ? treatment_of(rewriter, call->operands[i]) : 0));
        is_treated |= key.data[i];
    }
    if (!is_treated)
        return;
    text_append(&key, (const char *)&call->callee, sizeof(IrFunction *));
    IrFunction *copy = map_get(&classifier->treated, key.data, key.length);
    if (!copy) {
        copy = clone_function(classifier->session, call->callee, NULL);
        map_put(key.session, &classifier->treated, key.data, key.length, copy);
        treat_function(classifier, copy, (const uint8_t *)key.data);
    }
    call->callee = copy;
}

// `treatments` has one for each parameter.
static void treat_function(Classifier *classifier, IrFunction *function,
                           const uint8_t *treatments) {
    uint8_t *by_id = NEW_ARRAY(classifier->finder.session, uint8_t, function->variable_count);
    for (uint32_t i = 0; i < function->parameters.count; i++)
        by_id[function->parameters.items[i]->id] = treatments[i];
    SiteRewriter rewriter = {classifier,
                             {.session = classifier->session, .function = function},
                             uses_of(&classifier->finder, function),
                             by_id};
    ir_walk(function->body, &(IrWalk){rewrite_site, rewrite_call, &rewriter});
    function->effects = effects_of_chain(function->body);
}

static bool reads_memory(const FunctionUses *uses, const IrExpr *expr, uint32_t *budget) {
    const IrExpr *value =
        expr->kind == IR_VARIABLE ? map_get_address(&uses->lets, expr->var) : NULL;
    if (!*budget || (expr->kind == IR_ELEMENT && expr->operand_count > 1))
        return *budget;
    --*budget;
    bool reads = value && reads_memory(uses, value, budget);
    for (uint32_t i = 0; !reads && i < expr->operand_count; i++)
        reads = reads_memory(uses, expr->operands[i], budget);
    return reads;
}

// Where the data chooses the element, no race can be proved, though one is likely.
static void warn_of_near_miss(Session *session, const FunctionUses *uses, const IrVar *view) {
    enum { MOST_NODES = 1000 };
    const ViewUses *own = &uses->views[view->id];
    EACH_ITEM (site, own->sites) {
        const IrExpr *element = site->place ? ir_whole(site->place) : NULL;
        for (uint32_t i = 1; element && i < element->operand_count; i++) {
            if (!reads_memory(uses, element->operands[i], &(uint32_t){MOST_NODES}))
                continue;
            Diagnostic *warning =
                report_warning(session, site->place->span,
                               "this is a data race if two indexes meet, since `%s` is not a "
                               "reduction; use atomics, or a view for each kind of use",
                               view->name);
            report_note(session, warning, own->other_use, "`%s` is also used in another way here",
                        view->name);
            return;
        }
    }
}

// The accumulations are marked first, since optimizing could disguise them.
static KernelUnit marked_copy(Session *scratch, const IrFunction *kernel,
                              const uint8_t *treatments) {
    Classifier marker = {scratch, clone_root(scratch, kernel), .finder.session = scratch};
    treat_function(&marker, marker.kernel, treatments);
    return transparent_copy(scratch, marker.kernel);
}

static void classify(Session *scratch, void *context) {
    Classifier *classifier = context;
    IrFunction *kernel = classifier->kernel;
    const uint32_t count = kernel->parameters.count,
                   errors_before = classifier->session->diagnostics.error_count;
    if (writes_only_own_elements(scratch, kernel))
        return;
    classifier->finder.session = scratch;
    const FunctionUses *written = uses_of(&classifier->finder, kernel);
    uint8_t *treatments = NEW_ARRAY(scratch, uint8_t, count);
    const ViewUses **watched = NEW_ARRAY(scratch, const ViewUses *, count);
    for (uint32_t p = 0; p < count; p++) {
        const ViewUses *uses = &written->views[kernel->parameters.items[p]->id];
        treatments[p] = is_only_accumulated(uses) ? TREAT_UNORDERED : TREAT_AS_WRITTEN;
        watched[p] = kernel->parameters.items[p]->mode > MODE_IN && !treatments[p] ? uses : NULL;
    }
    KernelUnit unit = marked_copy(scratch, kernel, treatments);
    const FunctionUses *seen = uses_of(&(UseFinder){scratch, .finds_atomics = true}, unit.kernel);
    PatternFinder *patterns = patterns_find(&unit);
    races_report(classifier->session, &unit, watched, classifier->warns);
    bool has_ordered = false, *is_ordered = NEW_ARRAY(scratch, bool, count);
    for (uint32_t p = 0; p < count; p++) {
        const IrVar *view = kernel->parameters.items[p];
        if (treatments[p])
            treatments[p] =
                (uint8_t)treatment_for(&unit, patterns, seen, unit.kernel->parameters.items[p]);
        if (treatments[p] >= TREAT_UNORDERED)
            require_start(classifier->session, view, written->views[view->id].sites.items);
        if (watched[p] && classifier->warns &&
            classifier->session->diagnostics.error_count == errors_before)
            warn_of_near_miss(classifier->session, written, view);
        has_ordered |= is_ordered[p] = treatments[p] == TREAT_ORDERED;
    }
    treat_function(classifier, kernel, treatments);
    if (has_ordered)
        channels_number(classifier->session, scratch, kernel, is_ordered);
}

void reductions_find(Session *session, IrFunction *kernel, bool warns) {
    bool has_many = false;
    for (uint32_t a = 0; a < kernel->axes.count; a++)
        has_many |= !ir_axis_is_single(&kernel->axes.items[a]);
    if (has_many)
        session_with_scratch(session, classify, &(Classifier){session, kernel, .warns = warns});
}
