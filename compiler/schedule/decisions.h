// What the scheduler has decided for a kernel.
#ifndef AMBI_SCHEDULE_DECISIONS_H
#define AMBI_SCHEDULE_DECISIONS_H

#include "schedule/variant.h"

enum { COLUMNS, ROWS, LAYERS, TILE_RANK }; // a map kernel's last axes, from the end
enum { MOST_IN_TILE = 64 };

// The indexes of a map kernel that each thread takes.
typedef struct {
    uint32_t counts[TILE_RANK];
    uint32_t padding; // columns before the first, which are skipped
    // The columns are neighbours, and move as vectors. Otherwise they are a group's width apart, so
    // that each access of a warp is still to neighbours.
    bool is_adjacent;
    bool is_skewed; // rows start anywhere, so each one's tiles are shifted to align its stores
    // The body has long loops, so a tile at an edge also takes its indexes together, with the
    // stores of those outside masked. Otherwise it takes them in turn.
    bool masks_edges;
} Tile;

// What a kernel got at a place in its source, or why it did not get more.
typedef struct {
    Span span;
    const char *text;
} Remark;

typedef LIST(Remark) RemarkList;

typedef struct {
    Variant variant; // with what follows from the schedule
    Tile tile;
    uint32_t block[2];          // of a map kernel
    bool is_collapsed;          // the kernel has one axis, whose length is a new last parameter
    bool is_folded;             // its threads are laid in one row over all of its axes
    uint32_t absorbed_axes;     // of its last, which have become loops in its body
    uint32_t least_groups;      // that a multiprocessor should have registers for; 0 leaves it open
    uint32_t indexes_in_a_part; // on a CPU: so many are worth giving to another thread; 0 for one
    RemarkList remarks;
} Schedule;

#endif
