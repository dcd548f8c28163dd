// How factors get to shared memory. stdlib/builtin/tiles.ambi says how they lie there.
#ifndef AMBI_TILE_STAGING_H
#define AMBI_TILE_STAGING_H

#include "tile/spreader.h"

enum { PANEL_BYTES = 128, PANEL_ROWS = 8 };

// ---- staging.c

uint32_t panel_bytes(const Spreader *d, const Shape *shape); // of a row of a tile's panels
// NULL unless it is a variable that lies in shared memory, or will.
ArrayVariable *staged_variable(const Spreader *d, const IrExpr *expr);
// Gives `count` tiles in a row, and the length of each.
IrVar *add_tiles(Spreader *d, const Shape *shape, uint32_t count, uint32_t *length);
// One that the group may fill, and read after await_copies.
IrVar *begin_tile(Spreader *d, const Shape *shape);
void add_fetch(Spreader *d, const IrExpr *load, IrExpr *const *operands, IrExpr *tile);

#endif
