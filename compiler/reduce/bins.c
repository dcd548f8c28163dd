// A small view whose subscripts the data chooses gets *bins*: a copy in each group's shared memory,
// which is added to the view at the end. Threads take several copies in turn, and so seldom
// collide.
#include "reduce/reducer.h"

typedef struct {
    IrVar *view;
    Operation combine;
    IrExpr *identity; // of the elements that they stand for
} Bins;

static bool only_counts(const ViewUses *uses) {
    enum { MOST_SITES = 8, LARGEST_STEP = 15 };
    EACH_ITEM (site, uses->sites)
        if (site->combine != OP_ADD || site->factors[1] || site->factors[0]->kind != IR_CONSTANT ||
            site->factors[0]->bits > LARGEST_STEP)
            return false;
    return uses->sites.count <= MOST_SITES;
}

// In shared memory, GPUs have fast atomics only for 32 bits.
const Type *bin_type(const ViewUses *uses, const Type *element, bool has_few_terms) {
    const Type *lane = type_lane(element);
    if (has_few_terms && type_is_integer(element) && only_counts(uses))
        return I32_TYPE;
    if (lane->size >= sizeof(uint32_t) || type_is_float(lane))
        return reduction_type(element);
    const Type *word = type_is_signed_integer(lane) ? I32_TYPE : U32_TYPE;
    return lane == element ? word : type_vector(word, element->count);
}

static IrExpr *element_count(Builder *b, const IrVar *view) {
    IrExpr *count = long_of(b, 1);
    for (uint32_t d = 0; d < view->type->count; d++)
        count = times(b, count, make_unchecked_copy(b, view->dims[d]));
    return count;
}

static IrExpr *flat_bin(Builder *b, IrVar *bins, IrExpr *index) {
    IrExpr *bin =
        make_node(b, IR_ELEMENT, bins->type->element, make_flat(b, make_ref(b, bins)), index);
    bin->is_unchecked = true;
    return bin;
}

static void find_combination(IrStmt *stmt, void *context) {
    Bins *bins = context;
    Accumulation site;
    if (accumulation_of(stmt, true, &site) && ir_root(site.place) == bins->view)
        bins->combine = site.combine;
}

Map add_bins(Reducer *r, IrStmt *body) {
    Builder *b = &r->b;
    Map all = {0};
    for (uint32_t i = 0; i < r->binned.count; i++) {
        IrVar *view = r->binned.items[i].view;
        const uint32_t rank = view->type->count;
        if (!(r->tile->binned >> i & 1))
            continue;
        IrExpr *dims[MAX_RANK];
        for (uint32_t d = 0; d < rank; d++)
            dims[d] = make_unchecked_copy(b, view->dims[d]);
        dims[rank] = long_of(b, 1 << r->tile->bin_copies);
        Bins bins = {view, OP_ADD, NULL};
        ir_walk(body, &(IrWalk){.stmt = find_combination, .context = &bins});
        bins.view = add_shared(b, session_format(b->session, "%s_bins", view->name),
                               r->binned.items[i].type, rank + 1, dims);
        bins.identity = make_cast(b, r->binned.items[i].type,
                                  identity_for(b, bins.combine, view->type->element));
        Sweep sweep =
            sweep_begin(r, shifted_up(b, element_count(b, view), r->tile->bin_copies), 0, 0);
        add_assignment(b, flat_bin(b, bins.view, sweep.key), make_copy(b, bins.identity));
        sweep_end(r, &sweep);
        map_put_address(r->unit.scratch, &all, view,
                        session_copy(r->unit.scratch, &bins, sizeof bins));
    }
    if (all.count)
        add_barrier_for(r);
    return all;
}

typedef struct {
    Reducer *r;
    const Map *all;
} BinSender;

// The subscripts keep their checks, whose faults go on naming the view.
static void send_site(IrStmt *stmt, void *context) {
    const BinSender *sender = context;
    Builder *b = &sender->r->b;
    Accumulation site;
    const Bins *bins = accumulation_of(stmt, true, &site)
                           ? map_get_address(sender->all, ir_root(site.place))
                           : NULL;
    if (!bins)
        return;
    const uint32_t count = site.place->operand_count;
    b->span = site.place->span;
    IrExpr *bin =
        ir_new_expr(b->session, IR_ELEMENT, bins->view->type->element, b->span, count + 1);
    Span *subjects = NEW_ARRAY(b->session, Span, count);
    for (uint32_t i = 1; i < count; i++) {
        bin->operands[i] = site.place->operands[i];
        subjects[i - 1] = ir_subject(site.place, i);
    }
    bin->operands[0] = make_ref(b, bins->view);
    bin->operands[count] = bits_of(b, make_ref(b, sender->r->thread), floor_log(sender->r->threads),
                                   0, sender->r->tile->bin_copies);
    bin->subjects = subjects;
    bin->is_unchecked = site.place->is_unchecked;
    stmt->value = make_accumulation(b, site.combine, bin,
                                    make_cast(b, bin->type, accumulation_term(b, &site)));
}

void send_to_bins(Reducer *r, const Map *bins, IrStmt *body) {
    ir_walk(body, &(IrWalk){.stmt = send_site, .context = &(BinSender){r, bins}});
}

// NULL for a vector.
static IrExpr *has_terms(Builder *b, const Bins *bins, const IrExpr *total) {
    const Type *bits = type_unsigned(total->type->size);
    if (!type_is_scalar(total->type))
        return NULL;
    return make_operation(b, OP_NOT_EQUAL, BOOL_TYPE,
                          make_node(b, IR_BITCAST, bits, make_copy(b, total), NULL),
                          make_node(b, IR_BITCAST, bits, make_copy(b, bins->identity), NULL));
}

static void add_flush(Reducer *r, IrVar *view, const Bins *bins) {
    Builder *b = &r->b;
    Sweep sweep = sweep_begin(r, element_count(b, view), 0, 0);
    const uint32_t copies = 1U << r->tile->bin_copies;
    IrExpr *terms[32], *subscripts[MAX_RANK], *rest = sweep.key;
    // Neighbouring threads start at other copies, which are in other banks.
    for (uint32_t k = 0; k < copies; k++) {
        IrExpr *copy =
            bits_of(b, make_plus(b, make_copy(b, sweep.key), k), 63, 0, r->tile->bin_copies);
        terms[k] =
            flat_bin(b, bins->view,
                     plus(b, shifted_up(b, make_copy(b, sweep.key), r->tile->bin_copies), copy));
    }
    IrExpr *total = make_frozen(b, "total", pairwise(b, bins->combine, terms, copies));
    for (uint32_t d = view->type->count; d-- > 0;) {
        IrExpr *length = at_least(b, make_unchecked_copy(b, view->dims[d]), 1);
        subscripts[d] =
            d ? make_binary(b, OP_REMAINDER, make_copy(b, rest), make_copy(b, length)) : rest;
        rest = make_binary(b, OP_DIVIDE, rest, length);
    }
    IrStmt *update = ir_new_stmt(b->session, IR_EVALUATE, b->span);
    update->value = make_accumulation(b, bins->combine, element_at(b, view, subscripts),
                                      make_cast(b, view->type->element, make_copy(b, total)));
    add_if(b, has_terms(b, bins, total), update, NULL);
    sweep_end(r, &sweep);
}

void add_flushes(Reducer *r, const Map *bins) {
    if (bins->count)
        add_barrier_for(r);
    for (uint32_t i = 0; i < r->binned.count; i++)
        if (r->tile->binned >> i & 1)
            add_flush(r, r->binned.items[i].view, map_get_address(bins, r->binned.items[i].view));
}
