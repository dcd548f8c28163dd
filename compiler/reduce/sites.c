// Sends the terms of each accumulation to its index's own variable, or to its cell.
#include "reduce/reducer.h"

// `sum += term`, with what rounding took from the sum so far in `lost`.
static void add_compensated(Builder *b, const IrExpr *sum, const IrExpr *lost, IrExpr *term) {
    const Type *type = term->type,
               *truth = type->kind == TYPE_VECTOR ? type_vector(BOOL_TYPE, type->count) : BOOL_TYPE;
    IrExpr *due = make_frozen(b, "due", combined(b, OP_SUBTRACT, term, make_copy(b, lost)));
    IrExpr *next =
        make_frozen(b, "next", combined(b, OP_ADD, make_copy(b, sum), make_copy(b, due)));
    IrExpr *error = combined(b, OP_SUBTRACT,
                             combined(b, OP_SUBTRACT, make_copy(b, next), make_copy(b, sum)), due);
    error = make_frozen(b, "error", error);
    IrExpr *is_finite = make_operation(b, OP_IS_FINITE, truth, make_copy(b, error), NULL);
    add_assignment(
        b, make_copy(b, lost),
        ir_operation(b->session, OP_SELECT, type, b->span, is_finite, error, make_zero(b, type)));
    add_assignment(b, make_copy(b, sum), next);
}

// The same lanes of `whole` as the place has of its own vector. Their indexes are evaluated once.
static IrExpr *same_lanes(Builder *b, IrExpr *place, IrExpr *whole, bool is_first) {
    if (whole_vector(place) == place) {
        whole->span = place->span;
        return whole;
    }
    IrExpr *part = ir_copy_node(b->session, place);
    part->type = reduction_type(place->type);
    part->operands[0] = same_lanes(b, place->operands[0], whole, is_first);
    if (place->kind == IR_INDEX && is_first)
        replace_operand(b->session, &place->operands[1],
                        make_frozen(b, "lane", place->operands[1]));
    if (place->kind == IR_INDEX)
        part->operands[1] = make_copy(b, place->operands[1]);
    return part;
}

// A subscript that is out of range has faulted, and may then have any cell.
static IrExpr *key_of(Reducer *r, const Channel *channel, const IrExpr *element) {
    Builder *b = &r->b;
    IrExpr *key = long_of(b, 0);
    for (uint32_t d = 0; d < channel->view->type->count; d++) {
        if (!channel->patterns[d].loop)
            continue;
        const int axis = channel->patterns[d].axis;
        IrExpr *index = axis < 0 ? NULL : make_ref(b, r->axes.items[axis].index);
        IrExpr *digit = make_binary(b, OP_SUBTRACT,
                                    make_cast(b, I64_TYPE, make_copy(b, element->operands[d + 1])),
                                    first_subscript(b, channel, d, index));
        digit = make_binary(b, OP_MIN, at_least(b, digit, 0),
                            make_plus(b, keys_along(b, channel, d), -1));
        key = plus(b, times(b, key, keys_along(b, channel, d)), digit);
    }
    return make_frozen(b, "key", key);
}

// The element is still evaluated, for its checks.
static void redirect_site(Reducer *r, const Reduction *reduction, const Accumulation *site) {
    Builder *b = &r->b;
    const Channel *channel = reduction->channel;
    const IrChain outer = begin_chain(b);
    b->span = site->stmt->span;
    add_stmt(b, IR_EVALUATE, make_copy(b, ir_whole(site->place)));
    IrExpr *key = channel->has_keys ? key_of(r, channel, ir_whole(site->place)) : NULL;
    IrExpr *sum = key ? cell_at(r, reduction, key, slot_of_index(r, reduction))
                      : make_ref(b, reduction->term);
    sum = same_lanes(b, site->place, sum, true);
    IrExpr *term = make_cast(b, sum->type, accumulation_term(b, site));
    if (reduction->is_assigned_once) {
        add_declaration(b, reduction->term, term);
    } else if (channel->is_compensated) {
        IrExpr *lost =
            key ? cell_at(r, reduction, key,
                          make_plus(b, slot_of_index(r, reduction), slot_count(reduction)))
                : make_ref(b, reduction->lost);
        add_compensated(b, sum, same_lanes(b, site->place, lost, false),
                        make_frozen(b, "term", term));
    } else {
        add_assignment(
            b, sum, combined(b, channel->combine, make_copy(b, sum), make_frozen(b, "term", term)));
    }
    ir_append(&b->out, site->stmt->next);
    IrStmt *first = end_chain(b, outer);
    *site->stmt = *first;
}

// Whether each index has exactly one term.
static bool has_one_term(const Reducer *r, const Reduction *reduction) {
    const Accumulation *site = reduction->channel->sites.items;
    if (reduction->is_private || reduction->channel->sites.count > 1 ||
        whole_vector(site->place) != site->place)
        return false;
    const IrStmt *stmt = r->unit.kernel->body;
    while (stmt && stmt != site->stmt)
        stmt = stmt->next;
    return stmt;
}

void declare_terms(Reducer *r, bool are_private) {
    Builder *b = &r->b;
    EACH_ITEM (each, r->reductions) {
        if (each->channel->has_keys || each->is_private != are_private)
            continue;
        const char *name = session_format(b->session, "%s_term", each->channel->view->name);
        each->term = make_variable(b, VAR_MUTABLE, name, each->type);
        each->term->takes_totals = true;
        each->is_assigned_once = has_one_term(r, each);
        if (each->is_assigned_once)
            each->term->kind = VAR_LET;
        else
            add_declaration(b, each->term, identity_for(b, each->channel->combine, each->type));
        if (each->channel->is_compensated)
            each->lost = add_var(b, "lost", each->type, NULL);
    }
}

IrStmt *redirected_body(Reducer *r) {
    Builder *b = &r->b;
    IrFunction *kernel = r->unit.kernel;
    const IrChain outer = begin_chain(b);
    declare_terms(r, false);
    EACH_ITEM (each, r->reductions)
        EACH_ITEM (site, each->channel->sites)
            redirect_site(r, each, site);
    b->span = kernel->span;
    ir_append(&b->out, kernel->body);
    kernel->body = end_chain(b, outer);
    if (is_jammed(r)) {
        unit_changed(&r->unit, "redirect");
        optimize_loops(&r->unit);
        unit_accesses(&r->unit);
    }
    return kernel->body;
}
