// Loop distribution. What all threads run together stays outside, and each run of other statements
// gets its own copy of the parallel loops.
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

static bool is_independent(const Distributor *distributor, IrStmt *body) {
    return distributor->are_independent && !may_fault(distributor, body) &&
           !ir_count_statements(body, IR_WHILE, IR_FOR);
}

// No thread passes a barrier after a fault, when uniform values may no longer be so.
static void close_region(Distribution *d, OpenRegion *open) {
    Builder *b = d->distributor->b;
    IrStmt *body = open->chain.first, *loop = NULL;
    if (!body)
        return;
    ParallelRegion region = {0};
    for (uint32_t i = d->nest.rank; i-- > 0;) {
        const IrStmt *model = d->nest.loops[i];
        IrStmt *outer = session_copy(b->session, model, sizeof *model);
        outer->var = region.indexes[i] =
            make_variable(b, VAR_INDEX, model->var->name, model->var->type);
        outer->var->is_made = model->var->is_made;
        outer->value = make_copy(b, model->value);
        outer->end = make_copy(b, model->end);
        outer->step = make_copy(b, model->step);
        outer->body = loop ? loop : body;
        if (loop || open->hands_over || !is_independent(d->distributor, body))
            outer->most_threads = 0;
        region.body = loop ? region.body : &outer->body;
        loop = outer;
    }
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
            ir_append(&open.chain, stmt);
    }
    close_region(d, &open);
    return end_chain(b, outer);
}

static void add_nest(Distributor *distributor, IrStmt *loop) {
    Builder *b = distributor->b;
    Distribution d = {distributor, .nest = {distributor->scratch, .fault = distributor->fault}};
    b->span = loop->span;
    loop->value = make_frozen(b, "first", loop->value);
    for (; loop && loop->most_threads; loop = loop->body)
        d.nest.loops[d.nest.rank++] = loop;
    classify_nest(&d.nest);
    ir_append(&b->out, distributed(&d, d.nest.loops[d.nest.rank - 1]->body));
    expand_variables(distributor, &d.nest, d.regions);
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
