// Loop distribution. What all threads run together stays outside, and each run of other statements
// gets its own copy of the parallel loops.
#include "ir/clone.h"
#include "serialize/serialize.h"

typedef struct {
    Distributor *distributor;
    ParallelNest nest;
    ParallelRegionList regions;
} Distribution;

// Statements that wait for their loops.
typedef struct {
    IrChain chain;
    bool hands_over; // a value to the code outside
    bool is_scalar;
    uint32_t nodes;
    ThreadBounds bounds;
} OpenRegion;

typedef struct {
    const IrVar *var;
    bool is_found;
} FaultSearch;

static void find_fault_state(IrExpr *expr, void *context) {
    FaultSearch *search = context;
    search->is_found |= is_fault_state(expr, search->var);
}

static bool may_fault(const Distributor *distributor, IrStmt *chain) {
    FaultSearch search = {distributor->fault, false};
    ir_walk(chain, &(IrWalk){.expr = find_fault_state, .context = &search});
    return search.is_found;
}

static bool may_split(const Distributor *distributor, const ParallelNest *nest) {
    return !distributor->is_for_debugger && fills_a_vector(nest);
}

static bool is_independent(const Distributor *distributor, IrStmt *body) {
    return distributor->are_independent && !may_fault(distributor, body) &&
           !ir_count_statements(body, IR_WHILE, IR_FOR);
}

static IrStmt *copy_loop(Builder *b, const IrStmt *model, IrStmt *body) {
    IrStmt *loop = session_copy(b->session, model, sizeof *model);
    loop->var = make_variable(b, VAR_INDEX, model->var->name, model->var->type);
    loop->var->is_made = model->var->is_made;
    loop->value = make_copy(b, model->value);
    loop->end = make_copy(b, model->end);
    loop->step = make_copy(b, model->step);
    loop->body = body;
    return loop;
}

// The innermost loop comes last in a block, after its bounds.
static void narrow_loop(Distribution *d, ParallelRegion *region, IrStmt *block,
                        const ThreadBounds *bounds) {
    Builder *b = d->distributor->b;
    Cloner cloner = {.session = b->session, .owner = b->function, .keeps_facts = true};
    for (uint32_t i = 0; i + 1 < d->nest.rank; i++)
        clone_replace(&cloner, d->nest.loops[i]->var, make_ref(b, region->indexes[i]));
    IrStmt *loop = block->body;
    const IrChain outer = begin_chain(b);
    if (bounds->start)
        loop->value = make_frozen(b, "first", clone_expr(&cloner, bounds->start));
    if (bounds->end)
        loop->end = make_frozen(b, "end", clone_expr(&cloner, bounds->end));
    add_if(b, make_binary(b, OP_LESS, make_copy(b, loop->value), make_copy(b, loop->end)), loop,
           NULL);
    block->body = end_chain(b, outer);
    region->guarded = &block->body;
}

// No thread passes a barrier after a fault, when uniform values may no longer be so.
static void close_region(Distribution *d, OpenRegion *open) {
    Builder *b = d->distributor->b;
    IrStmt *body = open->chain.first;
    if (!body)
        return;
    const uint32_t last = d->nest.rank - 1;
    const bool is_guarded = open->bounds.start || open->bounds.end;
    IrStmt *loop = copy_loop(b, d->nest.loops[last], body), *block = NULL;
    ParallelRegion region = {.body = &loop->body};
    region.indexes[last] = loop->var;
    if (is_guarded) {
        block = ir_new_stmt(b->session, IR_BLOCK, loop->span);
        block->body = loop;
        loop = block;
    } else if (open->hands_over || !is_independent(d->distributor, body)) {
        loop->most_threads = 0;
    }
    for (uint32_t i = last; i-- > 0;) {
        loop = copy_loop(b, d->nest.loops[i], loop);
        loop->most_threads = 0;
        region.indexes[i] = loop->var;
    }
    if (is_guarded)
        narrow_loop(d, &region, block, &open->bounds);
    PUSH(d->distributor->scratch, d->regions, region);
    ir_append(&b->out, loop);
    if (d->nest.meets && may_fault(d->distributor, body))
        d->distributor->add_fault_exit(d->distributor->context);
    *open = (OpenRegion){0};
}

// The checker has shown that all threads get the same value, so any one's will do.
static void hand_over(Distribution *d, OpenRegion *open, IrExpr **slot) {
    Builder *b = d->distributor->b;
    if (!*slot || !variance_of(&d->nest, *slot))
        return;
    IrVar *common = add_var(b, "common", (*slot)->type, NULL);
    const IrChain outer = begin_chain(b);
    add_assignment(b, make_ref(b, common), *slot);
    ir_append(&open->chain, end_chain(b, outer));
    open->hands_over = true;
    *slot = make_ref(b, common);
}

// The test of a `while` is made again for each trip.
static void move_test_inside(Distribution *d, IrStmt *loop) {
    Builder *b = d->distributor->b;
    const IrChain outer = begin_chain(b);
    add_exit_if(b, make_not(b, loop->value), IR_BREAK);
    IrStmt *test = end_chain(b, outer);
    map_put_address(d->nest.scratch, &d->nest.shared, test, test);
    map_put_address(d->nest.scratch, &d->nest.shared, test->body, test);
    test->next = loop->body;
    loop->body = test;
    loop->value = make_int(b, BOOL_TYPE, true);
}

static IrStmt *distributed(Distribution *d, IrStmt *chain);

static void add_shared_statement(Distribution *d, OpenRegion *open, IrStmt *stmt) {
    if (stmt->kind == IR_WHILE && variance_of(&d->nest, stmt->value))
        move_test_inside(d, stmt);
    if (stmt->kind == IR_IF || stmt->kind == IR_FOR) {
        hand_over(d, open, &stmt->value);
        hand_over(d, open, &stmt->end);
        hand_over(d, open, &stmt->step);
    }
    close_region(d, open);
    stmt->body = distributed(d, stmt->body);
    stmt->otherwise = distributed(d, stmt->otherwise);
    if (!is_barrier(stmt))
        ir_append(&d->distributor->b->out, stmt);
}

// The work of the statements from here to the next that is scalar or shared.
static uint32_t vector_work_ahead(Distribution *d, IrStmt *stmt, IrStmt *rest) {
    uint32_t nodes = 0;
    for (; stmt && !is_worth_a_loop(nodes); stmt = rest, rest = rest ? rest->next : NULL) {
        const Work work = work_of(d->distributor, stmt);
        if (work.is_scalar || map_get_address(&d->nest.shared, stmt))
            break;
        nodes += work.nodes;
    }
    return nodes;
}

static void add_threads_statement(Distribution *d, OpenRegion *open, IrStmt *stmt, IrStmt *rest) {
    ThreadBounds bounds = {0};
    if (take_guard(d->distributor->b, &d->nest, &stmt, &bounds)) {
        close_region(d, open);
        ir_append(&open->chain, stmt);
        open->bounds = bounds;
        close_region(d, open);
        *open = (OpenRegion){0};
        return;
    }
    const Work work = work_of(d->distributor, stmt);
    if (may_split(d->distributor, &d->nest) && work.is_scalar != open->is_scalar &&
        is_worth_a_loop(work.is_scalar ? open->nodes : vector_work_ahead(d, stmt, rest)))
        close_region(d, open);
    ir_append(&open->chain, stmt);
    open->is_scalar |= work.is_scalar;
    open->nodes += work.nodes;
}

// A uniform declaration goes ahead of the open region, which cannot change anything that it reads.
static IrStmt *distributed(Distribution *d, IrStmt *chain) {
    Builder *b = d->distributor->b;
    const IrChain outer = begin_chain(b);
    OpenRegion open = {0};
    for (IrStmt *stmt; (stmt = ir_take_first(&chain));) {
        b->span = stmt->span;
        if (map_get_address(&d->nest.shared, stmt))
            add_shared_statement(d, &open, stmt);
        else if (stmt->kind == IR_DECLARE && !variance_of_variable(&d->nest, stmt->var))
            ir_append(&b->out, stmt);
        else
            add_threads_statement(d, &open, stmt, chain);
    }
    close_region(d, &open);
    return end_chain(b, outer);
}

static bool rotate_loops(Distribution *d, IrStmt *chain) {
    bool has_changed = false;
    EACH_STATEMENT (stmt, chain) {
        if (map_get_address(&d->nest.shared, stmt)) {
            has_changed |= rotate_loops(d, stmt->body);
            has_changed |= rotate_loops(d, stmt->otherwise);
        } else if (is_worth_sharing(&d->nest, stmt)) {
            has_changed |= rotate_strided_loop(d->distributor->b, &d->nest, stmt);
        }
    }
    return has_changed;
}

static void add_nest(Distributor *distributor, IrStmt *loop) {
    Builder *b = distributor->b;
    Distribution d = {distributor, .nest = {distributor->scratch, .fault = distributor->fault}};
    b->span = loop->span;
    loop->value = make_frozen(b, "first", loop->value);
    d.nest.loops[d.nest.rank++] = loop;
    while (loop->body && loop->body->most_threads)
        d.nest.loops[d.nest.rank++] = loop = loop->body;
    IrStmt **body = &innermost_loop(&d.nest)->body;
    if (may_split(distributor, &d.nest))
        set_scalar_parts_apart(distributor, body);
    const ParallelNest blank = d.nest;
    classify_nest(&d.nest);
    if (rotate_loops(&d, *body)) {
        d.nest = blank;
        classify_nest(&d.nest);
    }
    ir_append(&b->out, distributed(&d, *body));
    expand_variables(distributor, &d.nest, d.regions);
    // Within its bounds, what a guard held is uniform in ways that it was not.
    for (uint32_t i = 0; i < d.regions.count; i++)
        if (d.regions.items[i].guarded)
            distribute_loops(distributor, d.regions.items[i].guarded);
}

void distribute_loops(Distributor *distributor, IrStmt **chain) {
    Builder *b = distributor->b;
    const IrChain outer = begin_chain(b);
    for (IrStmt *rest = *chain, *stmt; (stmt = ir_take_first(&rest));) {
        if (stmt->most_threads) {
            add_nest(distributor, stmt);
            continue;
        }
        distribute_loops(distributor, &stmt->body);
        distribute_loops(distributor, &stmt->otherwise);
        ir_append(&b->out, stmt);
    }
    *chain = end_chain(b, outer);
}
