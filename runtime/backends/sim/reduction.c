// Combines the terms of ordered reductions, as reduce/reduce.h says, and in a way that shares
// nothing with the kernels of other devices.
//
// Indexes run in ascending order. Each scalar has a stack of the subtrees that are not complete
// yet, for each of its channels.
#include "backends/sim/launch.h"

#include <stdlib.h>

typedef struct Subtree {
    struct Subtree *below;
    Wide position; // of an index in it, with each axis padded to a power of two
    Bits total;
    Bits lost; // by rounding, while it is that of the running index
} Subtree;

// One channel of one scalar.
struct SimTotal {
    SimTotal *older;
    SimTotal *next; // of the scalar, by channel
    const IrExpr *site;
    uint8_t *bytes;
    Subtree *top;
    bool is_first;
};

static Bits apply(Operation operation, const Type *type, Bits left, Bits right) {
    return arithmetic_apply(operation, type, (const Bits[]){left, right});
}

static const Type *scalar_of(const SimTotal *total) {
    return type_lane(total->site->operands[0]->type);
}

static void join_top(SimTotal *total) {
    Subtree *top = total->top;
    total->top = top->below;
    total->top->total = apply((Operation)total->site->accumulation.combine,
                              reduction_type(scalar_of(total)), total->top->total, top->total);
    free(top);
}

static Wide position_of(const SimRun *launch) {
    int64_t indexes[2 * MAX_RANK];
    sim_indexes(launch, launch->thread->id, indexes);
    Wide position = 0;
    for (uint32_t a = 0; a < launch->outline->function->axes.count; a++) {
        for (int64_t last = launch->binding->counts[a] - 1; last; last /= 2)
            position *= 2;
        position += indexes[a] - launch->binding->starts[a];
    }
    return position;
}

// NULL if memory ran out.
static SimTotal *total_for(SimRun *launch, const IrExpr *site, uint8_t *bytes) {
    SimEntry *entry = sim_table_enter(&launch->totals, (uintptr_t)bytes);
    SimTotal *first = entry ? (SimTotal *)(uintptr_t)entry->values[0] : NULL, **link = &first;
    while (*link && (*link)->site->accumulation.channel < site->accumulation.channel)
        link = &(*link)->next;
    if (*link && (*link)->site->accumulation.channel == site->accumulation.channel)
        return *link;
    SimTotal *total = entry ? malloc(sizeof *total) : NULL;
    if (!total)
        return NULL;
    *total = (SimTotal){launch->newest_total, *link, site, bytes, NULL, link == &first};
    if (total->next)
        total->next->is_first = false;
    launch->newest_total = *link = total;
    entry->values[0] = (uintptr_t)first;
    return total;
}

static void add_compensated(Subtree *own, const Type *type, Bits term) {
    const Bits due = apply(OP_SUBTRACT, type, term, own->lost);
    const Bits next = apply(OP_ADD, type, own->total, due);
    const Bits error = apply(OP_SUBTRACT, type, apply(OP_SUBTRACT, type, next, own->total), due);
    own->lost = apply(OP_IS_FINITE, type, error, 0) ? error : 0;
    own->total = next;
}

bool sim_add_term(SimRun *launch, const IrExpr *site, uint8_t *bytes, Bits term) {
    SimTotal *total = total_for(launch, site, bytes);
    if (!total)
        return sim_out_of_memory(launch->error);
    const Type *type = reduction_type(scalar_of(total));
    const Wide position = position_of(launch);
    Subtree *top = total->top;
    term = arithmetic_convert(scalar_of(total), type, term);
    if (top && top->position == position) {
        if (site->accumulation.is_compensated)
            add_compensated(top, type, term);
        else
            top->total = apply((Operation)site->accumulation.combine, type, top->total, term);
        return true;
    }
    // Two subtrees are joined once the new index is farther from them than they are apart.
    while (top && top->below &&
           (top->position ^ top->below->position) < (top->position ^ position)) {
        join_top(total);
        top = total->top;
    }
    Subtree *own = malloc(sizeof *own);
    if (!own)
        return sim_out_of_memory(launch->error);
    *own = (Subtree){top, position, term, 0};
    total->top = own;
    return true;
}

static void apply_totals(SimTotal *first) {
    const Type *scalar = scalar_of(first), *type = reduction_type(scalar);
    Bits sum = arithmetic_convert(scalar, type, bits_load(scalar, first->bytes));
    for (SimTotal *total = first; total; total = total->next) {
        while (total->top && total->top->below)
            join_top(total);
        if (total->top)
            sum = apply((Operation)total->site->accumulation.combine, type, sum, total->top->total);
        free(total->top);
    }
    bits_store(scalar, first->bytes, arithmetic_convert(type, scalar, sum));
}

void sim_close_totals(SimRun *launch) {
    for (SimTotal *total = launch->newest_total; total; total = total->older)
        if (total->is_first)
            apply_totals(total);
    for (SimTotal *total = launch->newest_total, *older; total; total = older) {
        older = total->older;
        free(total);
    }
    sim_table_clear(&launch->totals);
}
