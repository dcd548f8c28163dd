// Makes neighbouring accesses one vector load or store.
//
// It works on a *region*: a chain of statements, with the branches that single indexes take in it.
// A block is loaded as early in its region as its address is known, and stored where the last of
// its elements was. Neither passes a statement that could notice.
#include "schedule/scheduler.h"

// A bit for each parameter that may change. Those that may be the same view share the last.
typedef uint64_t ViewSet;

typedef struct VectorRegion VectorRegion;

// Where a variable is declared.
typedef struct {
    const VectorRegion *region;
    uint32_t next; // the position after it
} Declared;

typedef struct {
    VectorBlock block;
    uint32_t earliest, first, last; // positions: where it could be loaded, and of its accesses
    IrStmt *stores[WIDEST_ACCESS];
    ViewSet view;
} Pending;

typedef LIST(Pending *) PendingList;

struct VectorRegion {
    Scheduler *s;
    const Accesses *accesses;
    Map *scope;
    bool is_in_tile; // so that the test for a whole tile can vouch for a block
    uint32_t at;
    IrChain *before; // what goes in front of each statement, and after the last
    Map blocks;
    PendingList loads, stores;
    uint32_t changed_at[64]; // for each bit of a ViewSet: the position after its latest write
    ViewSet being_written;   // by the statement being read
    bool *changed;
};

static ViewSet view_bit(const VectorRegion *region, const IrVar *view) {
    const KernelUnit *unit = region->s->unit;
    if (view->kind != VAR_PARAMETER)
        return ~(ViewSet)0;
    const bool is_shared =
        view->id >= 63 || ranges_may_alias(unit->kernel, view, unit->premises.is_distinct);
    return region->accesses->follows[view->id] ? (ViewSet)1 << (is_shared ? 63 : view->id) : 0;
}

typedef struct {
    const VectorRegion *region;
    ViewSet views;
    uint32_t position;
    bool is_outside_tile;
} Mentioned;

static void note_mention(IrExpr *expr, void *context) {
    Mentioned *found = context;
    if (expr->kind != IR_VARIABLE)
        return;
    if (expr->type->kind == TYPE_VIEW && expr->type->space == SPACE_DEVICE)
        found->views |= view_bit(found->region, expr->var);
    const Declared *declared = map_get_address(found->region->scope, expr->var);
    if (declared && declared->region == found->region && declared->next > found->position)
        found->position = declared->next;
    found->is_outside_tile &= !declared || !declared->region->is_in_tile;
}

static Mentioned mentioned_in(const VectorRegion *region, IrExpr *const *exprs, uint32_t count) {
    Mentioned found = {region, .is_outside_tile = region->is_in_tile};
    for (uint32_t i = 0; i < count; i++)
        ir_walk_expr(exprs[i], &(IrWalk){.expr = note_mention, .context = &found});
    return found;
}

// As wide as the steps of the tile or loop allow. Other terms leave its alignment to run time.
static uint32_t width_for(const Access *access, bool *is_aligned) {
    Form column = access_column(access)->form, stepping = form_constant(0);
    column.constant = 0;
    for (uint32_t i = 0; i < column.count; i++)
        if (column.terms[i].atom->var && column.terms[i].atom->var->kind == VAR_INDEX)
            stepping.terms[stepping.count++] = column.terms[i];
    const uint32_t width =
        form_alignment(stepping.count ? &stepping : &column, widest_block(access->element->type));
    *is_aligned = form_alignment(&column, width) == width;
    return width;
}

// Its place in the run stands for its inner indexes only if those are in range.
static bool can_join_block(const Access *access) {
    if (!access || !access->is_contiguous || !access->is_whole ||
        access->element->operand_count < 2 || !indexes_are_droppable(access))
        return false;
    for (uint32_t i = access->row_rank + 2; i < access->element->operand_count; i++)
        if (index_is_unproved(access->element, i))
            return false;
    return true;
}

static size_t put_form(int64_t *key, const Form *form) {
    key[0] = form->count;
    key[1] = (int64_t)form->constant;
    for (uint32_t i = 0; i < form->count; i++) {
        key[2 + 2 * i] = form->terms[i].atom->id;
        key[3 + 2 * i] = form->terms[i].factor;
    }
    return 2 + 2 * form->count;
}

static Pending *new_block(VectorRegion *region, const Access *access, VectorBlock block,
                          const Form *column) {
    Builder *b = &region->s->b;
    block.column = expr_of_form(b, column, region->scope);
    bool is_known = block.column != NULL;
    for (uint32_t d = 0; is_known && d < access->row_rank; d++) {
        block.rows[d] = expr_of_form(b, &access->indexes[d], region->scope);
        is_known = block.rows[d] != NULL;
    }
    if (!is_known)
        return NULL;
    Pending *pending = NEW(region->s->unit->scratch, Pending);
    *pending = (Pending){block, .first = region->at, .view = view_bit(region, access->view)};
    const uint32_t positions[] = {mentioned_in(region, &block.column, 1).position,
                                  mentioned_in(region, block.rows, access->row_rank).position,
                                  pending->view ? region->changed_at[__builtin_ctzll(pending->view)]
                                                : 0};
    for (size_t i = 0; i < COUNT_OF(positions); i++)
        pending->earliest = positions[i] > pending->earliest ? positions[i] : pending->earliest;
    return pending;
}

// Accesses join one block only within one `epoch` of their view. NULL if there is no such block.
static Pending *join_block(VectorRegion *region, const Access *access, int64_t epoch,
                           PendingList *list) {
    Session *scratch = region->s->unit->scratch;
    VectorBlock block = {.first = access};
    block.width = width_for(access, &block.is_aligned);
    Form column = access_column(access)->form;
    const uint32_t lane = (uint32_t)column.constant & (block.width - 1);
    column.constant -= lane;
    int64_t key[3 + MAX_RANK * (2 + 2 * MAX_TERMS)] = {access->view->id, epoch,
                                                       list == &region->stores};
    size_t length = 3 + put_form(key + 3, &column);
    for (uint32_t d = 0; d < access->row_rank; d++)
        length += put_form(key + length, &access->indexes[d]);
    Pending *pending = map_get(&region->blocks, key, length * sizeof *key);
    if (!pending) {
        pending = block.width > 1 ? new_block(region, access, block, &column) : NULL;
        if (!pending)
            return NULL;
        map_put(scratch, &region->blocks, key, length * sizeof *key, pending);
        PUSH(scratch, *list, pending);
    }
    pending->last = region->at;
    pending->block.lanes[lane] = access;
    PUSH(scratch, pending->block.accesses, access);
    return pending;
}

static uint32_t lane_of(const VectorBlock *block, const Access *access) {
    return (uint32_t)access_column(access)->form.constant & (block->width - 1);
}

static uint32_t lanes_used(const VectorBlock *block) {
    uint32_t used = 0;
    for (uint32_t lane = 0; lane < block->width; lane++)
        used += block->lanes[lane] != NULL;
    return used;
}

static bool is_proved(const VectorBlock *block) {
    for (uint32_t i = 0; i < block->accesses.count; i++)
        if (node_is_unproved(block->accesses.items[i]->element))
            return false;
    return true;
}

// Makes the test part of the one for a whole tile, if it can be known there.
static bool vouch(VectorRegion *region, IrExpr *test) {
    if (!test)
        return true;
    if (!mentioned_in(region, &test, 1).is_outside_tile)
        return false;
    IrStmt *whole = region->s->whole;
    for (const IrExpr *known = whole->value; known->kind == IR_AND; known = known->operands[0])
        if (ir_same(known->operands[1], test))
            return true;
    whole->value = make_and(&region->s->b, whole->value, test);
    return true;
}

static void remark_on_block(VectorRegion *region, const VectorBlock *block, const char *verb) {
    remark(region->s, block->first->element->span, "vectorized: `%s` is %s %u elements at a time",
           block->first->view->name, verb, block->width);
    *region->changed = true;
}

// In even rows, an aligned block is inside if any of its elements is.
static bool cannot_straddle(const VectorRegion *region, const VectorBlock *block) {
    const IrVar *view = block->first->view;
    const uint32_t last = view->type->count - 1;
    return block->is_aligned && region->s->unit->premises.has_even_rows && last > 0 &&
           view->dims[last]->kind != IR_CONSTANT;
}

static bool needs_realigning(VectorRegion *region, const VectorBlock *block) {
    const Type *element = block->first->element->type;
    return region->s->result.tile.is_skewed && block->first->row_rank &&
           !view_first_packed(block->first->view) &&
           element->size * block->width == WIDEST_ACCESS && type_lane(element)->kind != TYPE_BOOL &&
           element->kind <= TYPE_VECTOR && vouch(region, block_can_realign(&region->s->b, block));
}

// Where neither the tile's test nor the read's own proof shows that the block exists, the read
// stays, for when it does not.
static void load_block(VectorRegion *region, const Pending *pending) {
    Builder *b = &region->s->b;
    const VectorBlock *block = &pending->block;
    const bool proved = is_proved(block), is_whole = proved && cannot_straddle(region, block);
    IrExpr *rows = block_rows_exist(b, block), *columns = block_columns_exist(b, block);
    rows = !proved && vouch(region, rows) ? NULL : rows;
    columns = !is_whole && vouch(region, columns) ? NULL : columns;
    const bool keeps_reads = (rows && !proved) || (columns && !is_whole);
    // What all threads read alike is cheap, and would only hold registers if it came early.
    const bool is_early = access_column(block->first)->form.count > 0;
    IrChain *before = &region->before[is_early ? pending->earliest : pending->first];
    b->out = *before;
    b->span = block->first->element->span;
    IrExpr *exists = make_and(b, rows, columns);
    exists = exists ? make_frozen(b, "exists", exists) : NULL;
    IrExpr *load = block_access(b, block, NULL);
    load = needs_realigning(region, block)
               ? block_realigned(b, block, exists)
               : make_choice(b, make_copy_if_any(b, exists), load, make_zero(b, load->type));
    IrVar *loaded =
        add_let(b, session_format(b->session, "%s_block", block->first->view->name), load);
    *before = b->out;
    for (uint32_t i = 0; i < block->accesses.count; i++) {
        IrExpr *read = block->accesses.items[i]->element;
        b->span = read->span;
        IrExpr *lane = make_index(b, make_ref(b, loaded),
                                  make_int(b, I32_TYPE, lane_of(block, block->accesses.items[i])));
        *read =
            *(keeps_reads ? make_choice(b, make_copy(b, exists), lane, make_copy(b, read)) : lane);
    }
}

static void store_block(VectorRegion *region, const Pending *pending) {
    Builder *b = &region->s->b;
    const VectorBlock *block = &pending->block;
    const Type *type = type_array(b->session, block->first->element->type, block->width);
    b->span = block->first->element->span;
    IrExpr *values = ir_new_expr(b->session, IR_CONSTRUCT, type, b->span, block->width);
    for (uint32_t lane = 0; lane < block->width; lane++) {
        IrStmt *store = pending->stores[lane];
        store->kind = IR_DECLARE;
        store->target = NULL;
        store->var = make_variable(b, VAR_LET, "stored", type->element);
        values->operands[lane] = make_ref(b, store->var);
    }
    // It goes ahead of any load that was placed after its last element.
    IrChain *after = &region->before[pending->last + 1];
    b->out = (IrChain){0};
    add_stmt(b, IR_EVALUATE, block_access(b, block, values));
    ir_append(&b->out, after->first);
    *after = b->out;
}

static void finish_blocks(VectorRegion *region) {
    Builder *b = &region->s->b;
    for (uint32_t i = 0; i < region->loads.count; i++) {
        const VectorBlock *block = &region->loads.items[i]->block;
        const uint32_t used = lanes_used(block);
        const bool rows_are_aligned =
            region->s->unit->premises.has_even_rows || !block->first->row_rank;
        if (used < block->width &&
            (!block->is_aligned || !rows_are_aligned || used < 2 || used * 2 < block->width))
            continue;
        remark_on_block(region, block, "read");
        load_block(region, region->loads.items[i]);
    }
    for (uint32_t i = 0; i < region->stores.count; i++) {
        const VectorBlock *block = &region->stores.items[i]->block;
        if (lanes_used(block) < block->width || block->accesses.count > block->width ||
            !(is_proved(block) || vouch(region, make_and(b, block_rows_exist(b, block),
                                                         block_columns_exist(b, block)))))
            continue;
        remark_on_block(region, block, "written");
        store_block(region, region->stores.items[i]);
    }
}

static void find_reads(IrExpr *expr, void *context) {
    VectorRegion *region = context;
    const Access *access = map_get_address(&region->accesses->by_element, expr);
    if (!can_join_block(access) || access->is_written)
        return;
    const ViewSet view = view_bit(region, access->view);
    if (!(view & region->being_written))
        join_block(region, access, view ? region->changed_at[__builtin_ctzll(view)] : 0,
                   &region->loads);
}

static void find_reads_in_slot(IrExpr **slot, void *region) {
    ir_walk_expr(*slot, &(IrWalk){.expr = find_reads, .context = region});
}

static bool starts_region(const Scheduler *s, const IrStmt *stmt) {
    return ir_is_loop(stmt) || stmt == s->whole || map_get_address(&s->shared_ifs, stmt);
}

static void find_reads_in(VectorRegion *region, IrStmt *stmt) {
    ir_visit_slots(stmt, find_reads_in_slot, region);
    if (starts_region(region->s, stmt))
        return;
    EACH_STATEMENT (inner, stmt->body)
        find_reads_in(region, inner);
    EACH_STATEMENT (inner, stmt->otherwise)
        find_reads_in(region, inner);
}

// The stores to one view that may still be joined. They differ only by constants, so that their
// order does not matter.
typedef struct {
    const Access *model;
    uint32_t epoch;
} OpenStores;

static void find_store(VectorRegion *region, IrStmt *stmt, OpenStores *open) {
    const Access *access =
        stmt->target ? map_get_address(&region->accesses->by_element, stmt->target) : NULL;
    const bool is_plain = can_join_block(access) && !access->is_read &&
                          (!node_is_unproved(access->element) || !expr_may_fault(stmt->value));
    Mentioned found = {.region = region};
    const IrWalk walk = {.expr = note_mention, .context = &found};
    for (uint32_t i = 1; is_plain && i < stmt->target->operand_count; i++)
        ir_walk_expr(stmt->target->operands[i], &walk);
    if (is_plain)
        ir_walk_expr(stmt->value, &walk);
    else
        ir_walk(stmt, &walk);
    if (ir_is_jump(stmt) || ir_leaves_loop(stmt, IR_BREAK) || ir_leaves_loop(stmt, IR_CONTINUE))
        found.views = ~(ViewSet)0;
    for (; found.views; found.views &= found.views - 1)
        open[__builtin_ctzll(found.views)].model = NULL;
    if (!is_plain)
        return;
    OpenStores *own = &open[__builtin_ctzll(view_bit(region, access->view))];
    if (!own->model || !accesses_are_parallel(own->model, access))
        *own = (OpenStores){access, region->at};
    Pending *pending = join_block(region, access, own->epoch, &region->stores);
    if (pending)
        pending->stores[lane_of(&pending->block, access)] = stmt;
}

static ViewSet views_written(const VectorRegion *region, IrStmt *stmt) {
    Mentioned found = {.region = region};
    if (effects_of_chain(stmt) & EFFECTS_ORDERED)
        ir_walk(stmt, &(IrWalk){.expr = note_mention, .context = &found});
    return found.views;
}

static void declare(VectorRegion *region, const IrVar *var, bool is_in) {
    Session *scratch = region->s->unit->scratch;
    const Declared declared = {region, region->at + 1};
    if (var)
        map_put_address(scratch, region->scope, var,
                        is_in ? session_copy(scratch, &declared, sizeof declared) : NULL);
}

static IrStmt *vectorize_chain(const VectorRegion *outer, IrStmt *chain, bool takes_reads,
                               bool is_in_tile);

static void read_statement(VectorRegion *region, IrStmt *stmt, bool takes_reads, OpenStores *open) {
    const Scheduler *s = region->s;
    region->being_written = views_written(region, stmt);
    if (takes_reads)
        find_reads_in(region, stmt);
    find_store(region, stmt, open);
    for (ViewSet views = region->being_written; views; views &= views - 1)
        region->changed_at[__builtin_ctzll(views)] = region->at + 1;
    declare(region, stmt->var, true);
    const bool is_new = starts_region(s, stmt);
    stmt->body =
        vectorize_chain(region, stmt->body, is_new, region->is_in_tile || stmt == s->whole);
    if (stmt != s->whole)
        stmt->otherwise = vectorize_chain(region, stmt->otherwise, is_new, region->is_in_tile);
    if (ir_is_loop(stmt))
        declare(region, stmt->var, false);
}

static IrStmt *vectorize_chain(const VectorRegion *outer, IrStmt *chain, bool takes_reads,
                               bool is_in_tile) {
    if (!chain)
        return NULL;
    Session *scratch = outer->s->unit->scratch;
    LIST(IrStmt *) statements = {0};
    for (IrStmt *stmt; (stmt = ir_take_first(&chain));)
        PUSH(scratch, statements, stmt);
    VectorRegion region = {outer->s,
                           outer->accesses,
                           outer->scope,
                           is_in_tile,
                           .changed = outer->changed,
                           .before = NEW_ARRAY(scratch, IrChain, statements.count + 1)};
    OpenStores open[64] = {0};
    for (; region.at < statements.count; region.at++)
        read_statement(&region, statements.items[region.at], takes_reads, open);
    finish_blocks(&region);
    IrChain result = {0};
    for (uint32_t i = 0; i < statements.count; i++) {
        declare(&region, statements.items[i]->var, false);
        ir_append(&result, region.before[i].first);
        ir_append(&result, statements.items[i]);
    }
    ir_append(&result, region.before[statements.count].first);
    return result.first;
}

bool vectorize_accesses(Scheduler *s) {
    bool changed = false;
    Map scope = {0};
    const VectorRegion top = {s, unit_accesses(s->unit), &scope, .changed = &changed};
    IrFunction *kernel = s->unit->kernel;
    if (!(kernel->effects & EFFECT_ATOMIC) || kernel->is_reduction)
        kernel->body = vectorize_chain(&top, kernel->body, true, false);
    s->b.out = (IrChain){0};
    return changed;
}
