// Chooses a map kernel's tile: the cheapest of those that are possible.
#include "schedule/cost.h"
#include "schedule/jam.h"

enum { MOST_UNSEEN = 4 }; // indexes in a tile, where the model cannot see some accesses
// Each doubling of a tile must win this much, in the square of its time.
#define COST_OF_DOUBLING 1.087

// Beyond 2^60, counting in tiles could overflow.
bool axes_are_moderate(const IrFunction *kernel) {
    const int64_t limit = (int64_t)1 << 60;
    for (uint32_t i = 0; i < kernel->axes.count; i++) {
        const IrAxis *axis = &kernel->axes.items[i];
        if (axis->start->low < -limit || axis->start->high > limit || axis->end->high > limit)
            return false;
    }
    return true;
}

static bool walks_own_row(const CostModel *model, const Access *access) {
    return walks_row(access) && access_is_uncoalesced(access, model->rank - 1);
}

// One index's loads would have to wait for the stores of the one before.
static bool reads_between_stores(const CostModel *model, const Access *access) {
    return access->is_read && access->is_conditional && access->view &&
           model->accesses->follows[access->view->id];
}

static const Access *find_access(const CostModel *model,
                                 bool (*has)(const CostModel *, const Access *)) {
    for (uint32_t i = 0; i < model->accesses->list.count; i++)
        if (has(model, model->accesses->list.items[i]))
            return model->accesses->list.items[i];
    return NULL;
}

// Strip-mining serves a kernel that walks rows better, and long loops need every thread they can
// get.
static bool can_coarsen(CostModel *model) {
    Scheduler *s = model->s;
    const IrFunction *kernel = s->unit->kernel;
    const Access *serial = find_access(model, reads_between_stores);
    if (model->shape.own_loop)
        remark(s, model->shape.own_loop->span,
               "not coarsened: this loop may run longer for one index than for the next");
    else if (kernel->effects & (EFFECT_ATOMIC | EFFECT_PRINTS))
        remark(s, kernel->span, "not coarsened: the kernel prints or uses atomics");
    else if (model->shape.has_long_loop && !jam_can_mask(s->unit, NULL))
        remark(s, kernel->span,
               "not coarsened: the kernel has loops, and reads or hands on a view that it writes");
    else if (serial)
        remark(s, serial->element->span,
               "not coarsened: this reads, under a condition, a view that the kernel writes");
    else
        return axes_are_moderate(kernel) && !model->shape.moves_blocks &&
               !find_access(model, walks_own_row) &&
               !(model->shape.has_long_loop && (s->result.variant & VARIANT_MODERATE));
    return false;
}

IrExpr *row_skew(Scheduler *s) {
    const Accesses *accesses = unit_accesses(s->unit);
    const uint32_t last = s->unit->kernel->axes.count - 1;
    for (uint32_t i = 0; i < accesses->list.count; i++) {
        const Access *access = accesses->list.items[i];
        if (!access->is_written)
            continue;
        if (!access->view || !access->row_rank || access_column(access)->strides[last] <= 0)
            return NULL;
        IrExpr *steps = steps_before_row(&s->b, access);
        return steps && !(axes_followed(accesses, steps) >> last & 1) ? steps : NULL;
    }
    return NULL;
}

// Whether the tile suits the kernel's axes. A constant length should be a multiple of its count.
static bool fits_axes(const CostModel *model, const Tile *tile) {
    const IrAxis *axes = model->s->unit->kernel->axes.items;
    for (uint32_t t = 0; t < TILE_RANK; t++) {
        if (tile->counts[t] == 1)
            continue;
        if (t >= model->rank || (t == LAYERS && model->rank > TILE_RANK))
            return false;
        const IrAxis *axis = &axes[model->rank - 1 - t];
        const uint64_t length = axis->end->bits - axis->start->bits;
        const uint32_t apart = t == COLUMNS && !tile->is_adjacent ? THREADS_IN_A_ROW : 1;
        if (axis->start->kind == IR_CONSTANT && axis->end->kind == IR_CONSTANT &&
            length % ((uint64_t)tile->counts[t] * apart) &&
            length < 16ULL * tile->counts[t] * apart)
            return false;
    }
    const IrExpr *start = axes[model->rank - 1].start;
    return !tile->is_adjacent || (start->kind == IR_CONSTANT && start->bits < INT32_MAX);
}

typedef struct {
    Tile tile;
    double cost;
} CostedTile;

static void consider(const CostModel *model, Tile tile, CostedTile *best) {
    const double cost = fits_axes(model, &tile) ? tile_cost(model, tile) : 0;
    if (cost > 0 && (best->cost == 0 || cost < best->cost))
        *best = (CostedTile){tile, cost};
}

static CostedTile best_of_size(const CostModel *model, uint32_t size, bool is_folded) {
    enum { MOST_COLUMNS = 16, MOST_STRIDED = 4, MOST_ROWS = 16, MOST_LAYERS = 4 };
    const Variant variant = model->s->result.variant;
    const bool may_skew = (variant & VARIANT_ALIGNED) && (variant & VARIANT_SMALL) &&
                          !(variant & VARIANT_EVEN_ROWS) && !model->shape.has_long_loop &&
                          !is_folded && row_skew(model->s);
    CostedTile best = {0};
    for (uint32_t columns = MOST_COLUMNS; columns; columns /= 2)
        for (uint32_t layers = 1; layers <= MOST_LAYERS && columns * layers <= size; layers *= 2) {
            const uint32_t rows = size / columns / layers;
            if (rows > (variant & VARIANT_FEW_ROWS ? 1 : MOST_ROWS))
                continue;
            const bool may_be_uneven =
                columns <= MOST_STRIDED && !is_folded && !model->is_crosswise;
            if (columns > 1 &&
                ((variant & VARIANT_EVEN_ROWS) || (may_be_uneven && !model->shape.has_long_loop)))
                consider(model, (Tile){{columns, rows, layers}, .is_adjacent = true}, &best);
            if (columns == size && may_skew)
                consider(model, (Tile){{columns, 1, 1}, .is_adjacent = true, .is_skewed = true},
                         &best);
            if (columns == 1 || may_be_uneven)
                consider(model, (Tile){.counts = {columns, rows, layers}}, &best);
        }
    return best;
}

Tile choose_tile(Scheduler *s, bool is_folded) {
    const IrFunction *kernel = s->unit->kernel;
    CostModel model = {s, unit_accesses(s->unit), .rank = kernel->axes.count,
                       .nodes = ir_size(kernel->body), .is_crosswise = kernel_is_crosswise(s)};
    model.shape = body_shape(s, &model.weights);
    CostedTile best = {.tile.counts = {1, 1, 1}};
    if (!can_coarsen(&model))
        return best.tile;
    best.cost = tile_cost(&model, best.tile);
    for (uint32_t size = 2; size <= (model.accesses->hidden ? MOST_UNSEEN : MOST_IN_TILE);
         size *= 2) {
        const CostedTile larger = best_of_size(&model, size, is_folded);
        best.cost /= COST_OF_DOUBLING;
        if (larger.cost > 0 && larger.cost < best.cost)
            best = larger;
    }
    Tile tile = best.tile;
    tile.masks_edges = model.shape.has_long_loop;
    if (tile.is_adjacent)
        tile.padding =
            (uint32_t)kernel->axes.items[model.rank - 1].start->bits % tile.counts[COLUMNS];
    return tile;
}
