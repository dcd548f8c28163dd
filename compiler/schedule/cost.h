// A model of what a tile costs.
#ifndef AMBI_SCHEDULE_COST_H
#define AMBI_SCHEDULE_COST_H

#include "schedule/scheduler.h"

typedef struct {
    Scheduler *s;
    const Accesses *accesses;
    Map weights; // by loop: how often its body runs
    BodyShape shape;
    uint32_t rank, nodes;
    bool is_crosswise;
} CostModel;

// The square of the time for each index; 0 if the tile is too large, or has no point.
double tile_cost(const CostModel *model, Tile tile);

#endif
