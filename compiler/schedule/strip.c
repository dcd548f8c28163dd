// Strip-mines a loop that walks along rows, so that its loads become vectors, staged in registers.
//
// Where each thread has a row of its own, a warp's load touches a cache line for each lane,
// whatever its width. A strip then takes a whole line at once.
#include "ir/clone.h"
#include "schedule/scheduler.h"

// A launch of few threads hides latency only by the loads that each has in flight.
enum { LINES_FOR_FEW = 2 };
enum { LARGEST_STRIP = 6000 }; // in nodes
enum { STRIDED_TRIPS = 8 };

typedef struct {
    Scheduler *s;
    const Accesses *accesses;
    Map walks; // by loop: its first access that walks a row
    bool is_coarsened, changed;
} StripMiner;

bool walks_row(const Access *access) {
    const Subscript *column = access_column(access);
    for (uint32_t d = 0; d < access->row_rank; d++)
        if (access->subscripts[d].loop_stride)
            return false;
    return access->is_contiguous && !access->is_borrowed && !column->is_bounded &&
           column->loop_stride > 0 &&
           (uint64_t)column->loop_stride * access->element->type->size <= WIDEST_ACCESS;
}

static bool is_moderate(const IrExpr *bound) {
    return (bound->facts & FACT_RANGE) && bound->low >= -MAX_DIMENSION &&
           bound->high <= MAX_DIMENSION;
}

static bool can_strip_mine(const StripMiner *miner, IrStmt *loop) {
    return loop->kind == IR_FOR && !loop->counts_down && !loop->unroll &&
           is_constant(loop->step, 1) && is_moderate(loop->value) && is_moderate(loop->end) &&
           !statement_follows(miner->accesses, loop) &&
           !ir_count_statements(loop->body, IR_WHILE, IR_FOR);
}

// The trips in a strip of up to so many bytes.
static uint32_t strip_length(IrStmt *loop, const Access *walk, uint32_t bytes) {
    const uint64_t step = (uint64_t)access_column(walk)->loop_stride * walk->element->type->size;
    const uint64_t size = ir_size(loop->body);
    uint32_t length = bytes / alignment_of(step);
    while (length > 1 && length * size > LARGEST_STRIP)
        length /= 2;
    return length;
}

static void add_part(Builder *b, const IrStmt *loop, IrExpr *start, IrExpr *end) {
    Cloner cloner = {.session = b->session, .owner = b->function};
    IrStmt *part = clone_stmt(&cloner, loop);
    part->value = make_cast(b, loop->var->type, start);
    part->end = make_cast(b, loop->var->type, end);
    part->unroll = 1;
    ir_append(&b->out, part);
}

// The first index from `start` on at which the walk is aligned.
static IrExpr *aligned_start(StripMiner *miner, const Access *walk, IrExpr *start) {
    Builder *b = &miner->s->b;
    const int64_t width = widest_block(walk->element->type);
    IrExpr *before =
        miner->s->result.variant & VARIANT_EVEN_ROWS ? NULL : steps_before_row(b, walk);
    IrExpr *shift = before ? make_frozen(b, "shift", make_scaled(b, OP_BIT_AND, before, width - 1))
                           : make_long(b, 0);
    IrExpr *moved = make_plus(b, make_binary(b, OP_ADD, start, make_copy(b, shift)), width - 1);
    return make_binary(b, OP_SUBTRACT, make_scaled(b, OP_BIT_AND, moved, -width), shift);
}

// Runs as many whole strips as lie between the two, and gives where they end.
static IrExpr *add_strips(Builder *b, const IrStmt *loop, IrExpr *first, const IrExpr *end,
                          uint32_t length) {
    IrExpr *left = make_binary(b, OP_SUBTRACT, make_copy(b, end), make_copy(b, first));
    IrExpr *strips = make_frozen(b, "strips", make_scaled(b, OP_FLOOR_DIV, left, length));
    IrVar *strip = make_variable(b, VAR_INDEX, "strip", I64_TYPE);
    const IrChain outer = begin_chain(b);
    Cloner cloner = {.session = b->session, .owner = b->function};
    for (uint32_t k = 0; k < length; k++) {
        IrExpr *index = make_binary(b, OP_ADD, make_copy(b, first),
                                    make_scaled(b, OP_MULTIPLY, make_ref(b, strip), length));
        index = make_cast(b, loop->var->type, make_plus(b, index, k));
        clone_replace(&cloner, loop->var, make_ref(b, add_let(b, loop->var->name, index)));
        ir_append(&b->out, clone_chain(&cloner, loop->body));
    }
    IrStmt *body = end_chain(b, outer);
    add_for(b, strip, make_long(b, 0), make_copy(b, strips), NULL, body)->unroll = 1;
    IrExpr *done = make_scaled(b, OP_MULTIPLY, make_scaled(b, OP_MAX, strips, 0), length);
    return make_frozen(b, "rest", make_binary(b, OP_ADD, first, done));
}

// Trips up to the first that is aligned; long strips; strips of one vector; and what is left.
static void strip_mine(StripMiner *miner, IrStmt *loop, const Access *walk, uint32_t vector) {
    Scheduler *s = miner->s;
    Builder *b = &s->b;
    const uint32_t lines = s->result.variant & VARIANT_FEW ? LINES_FOR_FEW : 1;
    const uint32_t longest =
        strip_length(loop, walk, miner->is_coarsened ? SECTOR : lines * CACHE_LINE);
    remark(s, loop->span, "staged: this loop loads its rows of `%s` %u steps ahead",
           walk->view->name, longest);
    IrExpr *start = make_frozen(b, "start", make_cast(b, I64_TYPE, loop->value));
    IrExpr *end = make_frozen(b, "end", make_cast(b, I64_TYPE, loop->end));
    IrExpr *first = make_frozen(b, "first", aligned_start(miner, walk, make_copy(b, start)));
    if (!ir_same(start, first))
        add_part(b, loop, start, make_binary(b, OP_MIN, make_copy(b, first), make_copy(b, end)));
    if (longest > vector)
        first = add_strips(b, loop, first, end, longest);
    first = add_strips(b, loop, first, end, vector);
    add_part(b, loop, make_binary(b, OP_MIN, first, make_copy(b, end)), end);
    miner->changed = true;
}

static void strip_mine_chain(StripMiner *miner, IrStmt **chain) {
    Builder *b = &miner->s->b;
    const IrChain outer = begin_chain(b);
    for (IrStmt *rest = *chain, *stmt; (stmt = ir_take_first(&rest));) {
        const Access *walk = map_get_address(&miner->walks, stmt);
        const uint32_t vector =
            walk && can_strip_mine(miner, stmt) ? strip_length(stmt, walk, WIDEST_ACCESS) : 0;
        b->span = stmt->span;
        if (vector > (uint32_t)miner->is_coarsened) {
            strip_mine(miner, stmt, walk, vector);
            continue;
        }
        strip_mine_chain(miner, &stmt->body);
        strip_mine_chain(miner, &stmt->otherwise);
        ir_append(&b->out, stmt);
    }
    *chain = end_chain(b, outer);
}

// A strided tile has no vectors to load, but its loads should still be in flight together. A loop
// that does not run over a size may well be shorter than that.
static void unroll_shared_loop(IrStmt *stmt, void *context) {
    const StripMiner *miner = context;
    if (map_get_address(&miner->walks, stmt) && can_strip_mine(miner, stmt) &&
        stmt->end->kind == IR_VARIABLE && stmt->end->var->kind == VAR_SIZE &&
        ir_size(stmt->body) * STRIDED_TRIPS <= LARGEST_STRIP)
        stmt->unroll = STRIDED_TRIPS;
}

// In a tile, the rows that all of a warp's threads walk together are worth vectors too.
bool strip_mine_loops(Scheduler *s) {
    IrFunction *kernel = s->unit->kernel;
    const Tile *tile = &s->result.tile;
    StripMiner miner = {s, .is_coarsened = tile_size(tile) > 1};
    if (!(s->result.variant & VARIANT_ALIGNED) || (miner.is_coarsened && !tile->masks_edges))
        return false;
    miner.accesses = unit_accesses(s->unit);
    for (uint32_t i = miner.accesses->list.count; i-- > 0;) {
        Access *access = miner.accesses->list.items[i];
        if (walks_row(access) &&
            (miner.is_coarsened || access_is_uncoalesced(access, kernel->axes.count - 1)))
            map_put_address(s->unit->scratch, &miner.walks, access->loop, access);
    }
    if (miner.is_coarsened && !s->whole)
        ir_walk(kernel->body, &(IrWalk){.stmt = unroll_shared_loop, .context = &miner});
    else
        strip_mine_chain(&miner, s->whole ? &s->whole->body : &kernel->body);
    // Half a warp for each group, so that a few threads still keep every multiprocessor waiting on
    // several loads.
    if (miner.changed && !miner.is_coarsened && kernel->axes.count == 1 &&
        (s->result.variant & VARIANT_FEW)) {
        const uint32_t threads = s->target->warp > 32 ? s->target->warp / 2 : 16;
        s->result.block[0] = threads < s->result.block[0] ? threads : s->result.block[0];
    }
    return miner.changed;
}
