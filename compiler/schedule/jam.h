// Unroll-and-jam: several of a map kernel's indexes go through its body together.
#ifndef AMBI_SCHEDULE_JAM_H
#define AMBI_SCHEDULE_JAM_H

#include "ir/clone.h"
#include "optimize/optimize.h"
#include "schedule/decisions.h"

// The indexes are a box, whose *positions* are counted with the last axis varying fastest.
typedef struct {
    Builder *b;
    Session *scratch;
    const Accesses *accesses;
    Map *shared_ifs; // gets those that several neighbours along the last axis pass through together
    uint32_t rank, counts[MAX_RANK];
    uint32_t size;
    bool is_masked;
    Cloner cloners[MOST_IN_TILE];
    IrExpr *active[MOST_IN_TILE]; // at a masked edge: whether the position is within the axes
} Jam;

void jam_begin(Jam *jam);
uint32_t jam_coordinate(const Jam *jam, uint32_t position, uint32_t axis);
// Gives the index its value at the positions that are `k`th along the axis. `is_active` may be
// NULL.
void jam_bind(Jam *jam, uint32_t axis, uint32_t k, const IrVar *index, IrExpr *value,
              const IrExpr *is_active);
// An index outside the axes repeats one inside, and reads zeros from the views that may change.
// `is_exempt`, unless NULL, marks the parameters that are only accumulated into.
bool jam_can_mask(KernelUnit *unit, const bool *is_exempt);

IrStmt *jam_chain(Jam *jam, IrStmt *chain);

#endif
