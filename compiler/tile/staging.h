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
// The last two dimensions of a view, where a block starts at those indexes. If there is no such
// matrix it gives another, and a `top` far above that.
IrExpr *matrix_of_block(Builder *b, IrExpr *view, IrExpr *const *indexes, IrExpr **top);

// ---- tensor_maps.c

IrVar *parameter_of_rows(const IrExpr *view); // that it is, or is a row of; or NULL
// Whether TMA can fetch it, as one of so many.
bool suits_tma(Spreader *d, const IrExpr *load, uint32_t loads);
uint32_t bytes_by_tma(const IrExpr *load);
// For one warp.
void add_fetch_by_tma(Spreader *d, const IrExpr *load, IrExpr *const *operands, IrExpr *tile,
                      IrExpr *mbarrier);

#endif
