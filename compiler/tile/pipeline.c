// A loop's factors are fetched some trips ahead, into a ring of *stages*.
//
// Either every thread copies its part and the group meets in each trip, or one warp asks TMA for
// all, and each stage has two mbarriers that say when it is full and when it is free. Warps then
// drift apart, so that one multiplies while another does something else.
#include "tile/staging.h"

#include "analysis/effects.h"

typedef struct {
    IrExpr *load;
    IrVar *ring;
    uint32_t length; // of a stage
} Prefetch;

typedef struct {
    Spreader *d;
    IrStmt *loop;
    Map inside; // the variables that the loop declares: the value of each that can be known ahead
    LIST(Prefetch) loads;
    IrVar *mbarriers, *is_asker; // NULL without TMA
    IrVar *turn; // counts through the stages; with TMA twice, for the mbarriers' two phases
} Pipeline;

static bool is_known_ahead(const Pipeline *pipeline, const IrExpr *expr) {
    if (expr->kind == IR_VARIABLE) {
        const IrStmt *declaration = map_get_address(&pipeline->inside, expr->var);
        if (expr->var->kind == VAR_MUTABLE || is_array(expr) ||
            (expr->type->kind == TYPE_VIEW && !expr->type->read_only) ||
            (expr->type->kind == TYPE_VIEW && expr->var->kind != VAR_PARAMETER &&
             pipeline->d->names_written_views))
            return false;
        return !declaration || is_known_ahead(pipeline, declaration->value);
    }
    bool is_known =
        !(effects_of_node(expr) & EFFECTS_ORDERED) && !is_array(expr) && expr->kind != IR_TARGET;
    for (uint32_t i = 0; is_known && i < expr->operand_count; i++)
        is_known = is_known_ahead(pipeline, expr->operands[i]);
    return is_known;
}

static void consider_load(Pipeline *pipeline, IrExpr *expr) {
    bool is_transposed;
    IrExpr *load = without_transposes(expr, &is_transposed);
    bool suits = is_fetchable(pipeline->d, load);
    for (uint32_t i = 0; suits && i < load->operand_count; i++)
        suits = is_known_ahead(pipeline, load->operands[i]);
    if (suits)
        PUSH(pipeline->d->unit.scratch, pipeline->loads, ((Prefetch){.load = load}));
}

static void find_loads(Pipeline *pipeline, IrExpr *expr) {
    for (uint32_t i = 0; i < (ir_branches(expr) ? 1 : expr->operand_count); i++) {
        if (array_kind_of(expr) == ARRAY_PRODUCT && i - first_factor(expr) < 2)
            consider_load(pipeline, expr->operands[i]);
        find_loads(pipeline, expr->operands[i]);
    }
}

static void survey_loop(Pipeline *pipeline) {
    const Spreader *d = pipeline->d;
    EACH_STATEMENT (stmt, pipeline->loop->body) {
        const ArrayVariable *variable =
            stmt->kind == IR_DECLARE ? array_variable(d, stmt->var) : NULL;
        if (variable && !variable->is_whole && variable->value &&
            variable->uses == variable->uses_as_factor)
            consider_load(pipeline, variable->value);
        if (stmt->value && stmt->kind != IR_WHILE)
            find_loads(pipeline, stmt->value);
        if (stmt->kind == IR_DECLARE)
            map_put_address(d->unit.scratch, &pipeline->inside, stmt->var, stmt);
    }
}

// Declares again what it needs of the loop's `let`s.
static IrExpr *value_ahead(Pipeline *pipeline, Cloner *cloner, const IrExpr *expr) {
    const IrStmt *declaration =
        expr->kind == IR_VARIABLE ? map_get_address(&pipeline->inside, expr->var) : NULL;
    if (declaration && !map_get_address(&cloner->replacements, expr->var))
        clone_replace(cloner, expr->var,
                      make_frozen(&pipeline->d->b, expr->var->name,
                                  value_ahead(pipeline, cloner, declaration->value)));
    for (uint32_t i = 0; i < expr->operand_count; i++)
        value_ahead(pipeline, cloner, expr->operands[i]);
    return clone_expr(cloner, expr);
}

// For a value below twice the period.
static IrExpr *wrapped(Builder *b, const IrExpr *value, uint32_t period) {
    return make_choice(b, make_binary(b, OP_LESS, make_copy(b, value), int_of(b, period)),
                       make_copy(b, value), make_plus(b, make_copy(b, value), -(int64_t)period));
}

// The mask changes nothing, but proves the stage's tiles aligned, which plain loads of them need.
static IrExpr *stage_in(const Pipeline *pipeline, const IrExpr *turn) {
    Spreader *d = pipeline->d;
    Builder *b = &d->b;
    IrExpr *stage = pipeline->mbarriers ? wrapped(b, turn, d->stages) : make_copy(b, turn);
    if (!d->request->target->nvidia_sm)
        stage = make_binary(b, OP_BIT_AND, stage, int_of(b, (1 << bits_to_count(d->stages)) - 1));
    return make_frozen(b, "stage", stage);
}

static IrExpr *tile_in(Builder *b, const Prefetch *prefetch, const IrExpr *stage) {
    return slice_of(b, make_ref(b, prefetch->ring),
                    make_binary(b, OP_MULTIPLY, make_copy(b, stage), int_of(b, prefetch->length)),
                    prefetch->length);
}

static IrExpr *turn_after(const Pipeline *pipeline, IrExpr *trips) {
    Builder *b = &pipeline->d->b;
    const uint32_t turns = pipeline->d->stages << (pipeline->mbarriers != NULL);
    IrExpr *next =
        make_frozen(b, "next", make_binary(b, OP_ADD, make_ref(b, pipeline->turn), trips));
    return wrapped(b, next, turns);
}

static IrExpr *call_on_ring(const Pipeline *pipeline, const char *name, const IrExpr *turn) {
    Spreader *d = pipeline->d;
    uint32_t bytes = 0;
    EACH_ITEM (each, pipeline->loads)
        bytes += bytes_by_tma(each->load);
    const HelperArgument given[] = {{.number = d->stages}, {.number = bytes}};
    return call_helper(d, name, given, COUNT_OF(given),
                       (IrExpr *[]){make_ref(&d->b, pipeline->mbarriers), make_copy(&d->b, turn)});
}

static void add_copies(Pipeline *pipeline, Cloner *cloner, const IrExpr *turn) {
    Spreader *d = pipeline->d;
    Builder *b = &d->b;
    const IrExpr *stage = stage_in(pipeline, turn);
    if (pipeline->mbarriers)
        add_stmt(b, IR_EVALUATE, call_on_ring(pipeline, "tile_claim_stage", turn));
    EACH_ITEM (each, pipeline->loads) {
        IrExpr **operands = NEW_ARRAY(d->unit.scratch, IrExpr *, each->load->operand_count);
        for (uint32_t i = 0; i < each->load->operand_count; i++)
            operands[i] = value_ahead(pipeline, cloner, each->load->operands[i]);
        if (pipeline->mbarriers)
            add_fetch_by_tma(d, each->load, operands, tile_in(b, each, stage),
                             slice_of(b, make_ref(b, pipeline->mbarriers), make_copy(b, stage), 1));
        else
            add_fetch(d, each->load, operands, tile_in(b, each, stage));
    }
}

// Fetches for the trip that is so many after the one with this index, if there is one. Without TMA
// each trip has a batch of copies, though it may be empty.
static void add_fetches(Pipeline *pipeline, const IrExpr *index, IrExpr *trips) {
    Spreader *d = pipeline->d;
    Builder *b = &d->b;
    const IrStmt *loop = pipeline->loop;
    IrExpr *distance = make_frozen(b, "distance",
                                   make_binary(b, OP_MULTIPLY, make_cast(b, I64_TYPE, trips),
                                               make_cast(b, I64_TYPE, make_copy(b, loop->step))));
    IrExpr *ahead = make_frozen(
        b, "ahead", make_binary(b, OP_ADD, make_cast(b, I64_TYPE, make_copy(b, index)), distance));
    Cloner cloner = {.session = b->session, .owner = b->function};
    clone_replace(&cloner, loop->var, make_cast(b, loop->var->type, make_copy(b, ahead)));
    const IrChain outer = begin_chain(b);
    add_copies(pipeline, &cloner,
               make_frozen(b, "spare", turn_after(pipeline, make_copy(b, trips))));
    IrExpr *is_asker = pipeline->mbarriers ? make_ref(b, pipeline->is_asker) : NULL;
    add_if(b,
           make_and(b, is_asker,
                    make_binary(b, OP_LESS, make_copy(b, ahead),
                                make_cast(b, I64_TYPE, make_copy(b, loop->end)))),
           end_chain(b, outer), NULL);
    if (!pipeline->mbarriers)
        add_stmt(b, IR_EVALUATE, call_helper(d, "tile_commit_copies", NULL, 0, NULL));
}

// An mbarrier is made once, so a loop that runs again goes on round its ring.
static void open_ring(Pipeline *pipeline) {
    Spreader *d = pipeline->d;
    Builder *b = &d->b;
    const IrChain outer = begin_chain(b);
    const Type *type = type_view(b->session, type_scalar(TYPE_U64), 1, SPACE_SHARED, false);
    pipeline->mbarriers =
        declare_shared(b, make_variable(b, VAR_SHARED, "mbarriers", type), 2 * (uint64_t)d->stages);
    d->ring_bytes += 2 * d->stages * (uint32_t)sizeof(uint64_t);
    pipeline->is_asker =
        add_let(b, "is_asker",
                call_helper(d, "tile_open_ring", &(HelperArgument){.number = d->stages}, 1,
                            (IrExpr *[]){make_ref(b, pipeline->mbarriers)}));
    pipeline->turn = add_var(b, "turn", I32_TYPE, NULL);
    ir_append(&d->rings, end_chain(b, outer));
}

// A barrier does not order a thread's own reads of shared memory before TMA's writes.
static void add_fence_before_tma(const Pipeline *pipeline) {
    Spreader *d = pipeline->d;
    if (pipeline->mbarriers)
        add_stmt(&d->b, IR_EVALUATE, call_helper(d, "tile_fence_shared", NULL, 0, NULL));
}

static void add_prologue(Pipeline *pipeline) {
    Spreader *d = pipeline->d;
    Builder *b = &d->b;
    IrStmt *loop = pipeline->loop;
    bool suits = true;
    loop->value = make_frozen(b, "start", loop->value);
    loop->end = make_frozen(b, "end", loop->end);
    EACH_ITEM (each, pipeline->loads) {
        each->ring = add_tiles(d, (Shape[]){shape_of(each->load->type)}, d->stages, &each->length);
        IrVar *parameter = parameter_of_rows(each->load->operands[0]);
        if (parameter)
            parameter->is_pipelined = true;
        suits &= suits_tma(d, each->load, pipeline->loads.count);
    }
    d->could_use_tma |= suits;
    if (suits && d->uses_tma)
        open_ring(pipeline);
    else
        pipeline->turn = add_var(b, "turn", I32_TYPE, NULL);
    if (reuses_tiles(d)) {
        add_fence_before_tma(pipeline);
        add_group_barrier(d);
    }
    IrVar *trip = make_variable(b, VAR_INDEX, "trip", I32_TYPE);
    const IrChain outer = begin_chain(b);
    add_fetches(pipeline, loop->value, make_ref(b, trip));
    IrStmt *body = end_chain(b, outer);
    add_for(b, trip, int_of(b, 0), int_of(b, d->stages - 1), NULL, body)->unroll = 1;
}

static bool holds_product(const IrExpr *expr) {
    bool found = array_kind_of(expr) == ARRAY_PRODUCT;
    for (uint32_t i = 0; !found && i < expr->operand_count; i++)
        found = holds_product(expr->operands[i]);
    return found;
}

static bool holds_branch(IrExpr *expr) {
    return ir_contains(expr, IR_CHOOSE) || ir_contains(expr, IR_AND) || ir_contains(expr, IR_OR);
}

// Whether the first product is one that every trip reaches.
static bool starts_with_product(const IrStmt *chain) {
    while (chain && !chain->body && !chain->otherwise &&
           !(chain->value && holds_product(chain->value)))
        chain = chain->next;
    return chain && !chain->body && !chain->otherwise && !holds_branch(chain->value);
}

// Each trip fills the stage of the one before, once all have done with that.
static IrStmt *pipelined_body(Pipeline *pipeline) {
    Spreader *d = pipeline->d;
    Builder *b = &d->b;
    const IrExpr *turn = make_ref(b, pipeline->turn);
    const IrChain outer = begin_chain(b);
    add_fetches(pipeline, make_ref(b, pipeline->loop->var), int_of(b, d->stages - 1));
    IrStmt *fetches = end_chain(b, (IrChain){0});
    add_stmt(
        b, IR_EVALUATE,
        pipeline->mbarriers
            ? call_on_ring(pipeline, "tile_await_stage", turn)
            : call_helper(d, "tile_receive", &(HelperArgument){.number = d->stages - 2}, 1, NULL));
    const IrExpr *stage = stage_in(pipeline, turn);
    EACH_ITEM (each, pipeline->loads)
        map_put_address(d->unit.scratch, &d->prefetched, each->load,
                        add_let(b, "tile", tile_in(b, each, stage)));
    const bool overlaps = starts_with_product(pipeline->loop->body);
    ir_append(&b->out, overlaps ? NULL : fetches);
    d->next_fetch = overlaps ? fetches : NULL;
    d->loop_depth++;
    IrStmt *work = distribute_chain(d, pipeline->loop->body);
    d->loop_depth--;
    ir_append(&b->out, work);
    if (d->cores_used != 1U << CORES_WARPGROUP)
        add_fence_before_tma(pipeline);
    if (pipeline->mbarriers)
        add_stmt(b, IR_EVALUATE, call_on_ring(pipeline, "tile_free_stage", turn));
    add_assignment(b, make_copy(b, turn), turn_after(pipeline, int_of(b, 1)));
    return end_chain(b, outer);
}

bool add_pipelined_loop(Spreader *d, IrStmt *loop) {
    Pipeline pipeline = {d, loop, .loads = {0}};
    if (d->stages < 2 || loop->counts_down || loop->step->kind != IR_CONSTANT ||
        loop->var->type->kind == TYPE_U64 || ir_leaves_loop(loop->body, IR_BREAK) ||
        ir_leaves_loop(loop->body, IR_CONTINUE) ||
        ir_count_statements(loop->body, IR_RETURN, IR_RETURN))
        return false;
    survey_loop(&pipeline);
    if (!pipeline.loads.count)
        return false;
    add_prologue(&pipeline);
    if (pipeline.mbarriers)
        await_copies(d);
    // Otherwise the first trip waits for those too, but there may be none.
    const bool had_copies = d->has_copies;
    d->has_copies = false;
    loop->body = pipelined_body(&pipeline);
    loop->unroll = 1;
    ir_append(&d->b.out, loop);
    d->has_copies = had_copies;
    await_copies(d);
    d->has_pipeline = true;
    return true;
}
