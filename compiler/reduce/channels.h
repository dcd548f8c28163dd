// The channels of a kernel whose accumulations name its parameters.
#ifndef AMBI_REDUCE_CHANNELS_H
#define AMBI_REDUCE_CHANNELS_H

#include "reduce/uses.h"

// A subscript that is the same in all of a launch, but for one axis and one loop at most. If it
// has both, each index of the axis has a *block* of subscripts, which no other reaches.
typedef struct {
    IrExpr *offset;     // an i64 made of parameters
    int axis;           // which is added to it, times `scale`; or -1
    const IrStmt *loop; // whose index is; or NULL. Such a subscript is a *key*.
    int64_t scale;
    int64_t width; // of a channel's blocks, whose `offset` then includes the first key; or 0
} Pattern;

typedef struct {
    IrVar *view;
    const IrExpr *place;   // at one site: the scalar or whole vector that it is in
    uint64_t place_offset; // in its element
    Pattern patterns[MAX_RANK];
    Operation combine;
    AxisSet kept; // the axes that its subscripts name
    bool is_ordered, is_compensated, has_keys;
    LIST(Accumulation) sites;
} Channel;

typedef LIST(Channel *) ChannelList;

typedef struct PatternFinder PatternFinder;

PatternFinder *patterns_find(KernelUnit *unit);
// Those of one view, in the order of the code; none unless each of its sites has a pattern.
ChannelList channels_of(PatternFinder *finder, IrVar *view, const ViewUses *uses);

// False unless constants show the least index of the loop, and how many there are from it on.
bool loop_range(const IrStmt *loop, Wide *low, Wide *length);

// numbers.c: gives each site of the parameters that are marked, by position, its channel's number.
void channels_number(Session *session, Session *scratch, IrFunction *kernel,
                     const bool *is_ordered);
uint32_t ordered_sites_in(const IrFunction *kernel);

// The scalar or vector that a place is, or is some lanes of.
static inline IrExpr *whole_vector(IrExpr *place) {
    while (ir_is_part(place) && place->operands[0]->type->kind == TYPE_VECTOR)
        place = place->operands[0];
    return place;
}

#endif
