// Lowers loops to ones that never overflow their index, and that end after a fault.
#include "analysis/effects.h"
#include "lower/lowerer.h"

// A thread that must go round this often is as good as stuck.
#define ENDLESS_TRIPS ((uint64_t)1 << 32)

static bool has_range(const IrExpr *expr) {
    return (expr->facts & FACT_RANGE) != 0;
}

// Whether it is `v = v op c`, and always moves `v` the same way through a short range.
static bool makes_progress(const IrStmt *stmt) {
    const IrExpr *value = stmt->kind == IR_ASSIGN ? stmt->value : NULL;
    if (!value || stmt->target->kind != IR_VARIABLE || value->kind != IR_OPERATION ||
        value->operand_count != 2 || !(value->facts & FACT_EXACT))
        return false;
    const IrExpr *old = value->operands[0], *by = value->operands[1];
    if ((old->kind != IR_TARGET && !ir_same(old, stmt->target)) || !has_range(old) ||
        !has_range(by))
        return false;
    switch (value->operation) {
    case OP_ADD:
    case OP_SUBTRACT:
        return by->low > 0 && (uint64_t)old->high - (uint64_t)old->low < ENDLESS_TRIPS / 2;
    case OP_MULTIPLY:
    case OP_DIVIDE: return by->low > 1 && old->low > 0;
    case OP_SHIFT_LEFT:
    case OP_SHIFT_RIGHT: return by->low > 0 && old->low > 0;
    default: return false;
    }
}

typedef struct {
    const IrVar *counter;
    uint32_t count;
} Changes;

static void count_change(IrStmt *stmt, void *context) {
    Changes *changes = context;
    const IrVar *changed = stmt->kind == IR_ASSIGN ? ir_root(stmt->target) : stmt->var;
    changes->count += changed == changes->counter;
}

// Whether one statement of the loop is all that changes the counter. Its declaration would too.
static bool changes_once(IrStmt *loop, const IrVar *counter) {
    Changes changes = {counter, 0};
    ir_walk(loop->body, &(IrWalk){.stmt = count_change, .context = &changes});
    return changes.count == 1 && !counter->is_exposed;
}

// Facts hold after a fault too, so this loop ends whatever has gone wrong.
static bool while_ends_anyway(IrStmt *loop) {
    enum { MOST_CANDIDATES = 4 };
    if (ir_count_statements(loop->body, IR_CONTINUE, IR_CONTINUE))
        return false;
    int candidates = 0;
    for (IrStmt *stmt = loop->body; stmt && candidates < MOST_CANDIDATES; stmt = stmt->next) {
        if (stmt->kind != IR_BREAK && !makes_progress(stmt))
            continue;
        if (stmt->kind == IR_BREAK || changes_once(loop, stmt->target->var))
            return true;
        candidates++;
    }
    return false;
}

static bool goes_either_way(const IrStmt *loop) {
    return loop->has_signed_step && !(loop->facts & FACT_ASCENDS);
}

static uint64_t greatest_distance(const IrExpr *low, const IrExpr *high) {
    if (!has_range(low) || !has_range(high))
        return UINT64_MAX;
    return high->high > low->low ? (uint64_t)high->high - (uint64_t)low->low : 0;
}

static uint64_t most_trips(const IrStmt *loop) {
    const uint64_t up = loop->counts_down ? 0 : greatest_distance(loop->value, loop->end);
    const uint64_t down =
        loop->counts_down || goes_either_way(loop) ? greatest_distance(loop->end, loop->value) : 0;
    return up > down ? up : down;
}

static bool for_ends_anyway(const Lowerer *l, IrStmt *loop) {
    const uint64_t trips = most_trips(loop);
    if (!chain_is_checked(l, loop->body))
        return trips <= MAX_DIMENSION;
    // One that can leave early is a search, whose bound may be far beyond its array.
    const bool leaves = ir_count_statements(loop->body, IR_BREAK, IR_BREAK) ||
                        ir_count_statements(loop->body, IR_RETURN, IR_RETURN);
    return trips < (leaves ? UINT16_MAX : ENDLESS_TRIPS);
}

// A group that waits for another may wait for a write that a fault has cancelled.
static IrExpr *waited_in_vain(Lowerer *l, IrVar *spins) {
    enum { SPINS_BETWEEN_LOOKS = 0xFFFF };
    Builder *b = &l->b;
    add_assignment(b, make_ref(b, spins), make_plus(b, make_ref(b, spins), 1));
    IrVar *in_vain = add_var(b, "in_vain", BOOL_TYPE, NULL);
    IrExpr *phase =
        make_binary(b, OP_BIT_AND, make_ref(b, spins), make_int(b, U32_TYPE, SPINS_BETWEEN_LOOKS));
    const IrChain outer = begin_chain(b);
    add_assignment(b, make_ref(b, in_vain), fault_seen_elsewhere(l));
    add_if(b, make_binary(b, OP_EQUAL, phase, make_zero(b, U32_TYPE)), end_chain(b, outer), NULL);
    return make_ref(b, in_vain);
}

// Threads that meet inside the loop leave it together.
static void add_fault_exit(Lowerer *l, unsigned effects, IrVar *spins) {
    if (l->unit->is_serial && (effects & EFFECT_MEETS_GROUP) && !spins)
        return;
    IrExpr *stops = fault_gives_up(l);
    if (spins)
        stops = make_node(&l->b, IR_OR, BOOL_TYPE, stops, waited_in_vain(l, spins));
    add_exit_if(&l->b, lower_vote(l, effects, stops), IR_BREAK);
}

void lower_while(Lowerer *l, IrStmt *loop) {
    Builder *b = &l->b;
    const bool needs_exit = l->unit->may_fault && !while_ends_anyway(loop);
    const unsigned effects =
        needs_exit ? effects_of_expr(loop->value) | effects_of_chain(loop->body) : 0;
    const bool may_wait = (effects & EFFECT_ATOMIC) && l->unit->target->device_sync;
    IrVar *spins = may_wait ? add_var(b, "spins", U32_TYPE, NULL) : NULL;
    const IrChain outer = begin_chain(b);
    IrExpr *condition = lower_value(l, loop->value);
    if (b->out.first) {
        add_exit_if(b, make_not(b, condition), IR_BREAK);
        condition = make_int(b, BOOL_TYPE, true);
    }
    if (needs_exit)
        add_fault_exit(l, effects, spins);
    lower_chain(l, loop->body);
    IrStmt *body = end_chain(b, outer);
    b->span = loop->span;
    if (is_constant(condition, false))
        return;
    IrStmt *lowered = add_stmt(b, IR_WHILE, condition);
    lowered->body = body;
    lowered->unroll = unroll_count(l->unit->target, loop);
}

typedef struct {
    IrExpr *start, *end, *step;
} Bounds;

static Bounds lower_bounds(Lowerer *l, const IrStmt *loop, const Type *type) {
    Builder *b = &l->b;
    const char *name = loop->var->name;
    Bounds bounds = {.start = lower_as(l, type, loop->value)};
    if (!is_droppable(l, loop->value))
        bounds.start = make_frozen(b, "start", bounds.start);
    bounds.end = lower_as(l, type, loop->end);
    if (bounds.end->kind != IR_CONSTANT)
        bounds.end = make_frozen(b, session_format(b->session, "%s_end", name), bounds.end);
    bounds.step = make_frozen(b, "step", lower_as(l, type, loop->step));
    if (!stmt_is_checked(l, loop))
        return bounds;
    IrExpr *const numbers[] = {make_copy(b, bounds.step), NULL, NULL};
    IrExpr *moves = make_binary(b, OP_NOT_EQUAL, make_copy(b, bounds.step), make_zero(b, type));
    moves =
        fault_check(l, (FaultSite){.kind = FAULT_STEP, .span = loop->step->span}, moves, numbers);
    bounds.step = make_frozen(b, "step", make_choice(b, moves, bounds.step, make_int(b, type, 1)));
    return bounds;
}

static IrExpr *is_negative(Builder *b, const IrExpr *step) {
    return make_binary(b, OP_LESS, make_copy(b, step), make_zero(b, step->type));
}

// A loop that can only rise keeps C's form, and is given no trips if its step is negative.
static void skip_if_negative(Builder *b, const IrStmt *loop, Bounds *bounds) {
    if (!(loop->facts & FACT_ASCENDS) || (has_range(loop->step) && loop->step->low >= 0))
        return;
    bounds->start = make_frozen(b, "start", bounds->start);
    bounds->end = make_frozen(
        b, "end",
        make_choice(b, is_negative(b, bounds->step), make_copy(b, bounds->start), bounds->end));
}

static IrExpr *by_direction(Builder *b, const IrStmt *loop, const Bounds *bounds,
                            const IrExpr *if_up, const IrExpr *if_down) {
    if (!goes_either_way(loop))
        return make_copy(b, loop->counts_down ? if_down : if_up);
    return make_choice(b, is_negative(b, bounds->step), make_copy(b, if_down), make_copy(b, if_up));
}

// In the unsigned type, where the distance between the ends always fits.
static IrExpr *distance_of(Builder *b, const IrStmt *loop, const Bounds *bounds) {
    const Type *type = type_unsigned(bounds->start->type->size);
    IrExpr *low = by_direction(b, loop, bounds, bounds->start, bounds->end);
    IrExpr *high = by_direction(b, loop, bounds, bounds->end, bounds->start);
    return make_binary(b, OP_SUBTRACT, make_cast(b, type, high), make_cast(b, type, low));
}

static void find_data(IrExpr *expr, void *found) {
    *(bool *)found |=
        expr->kind == IR_ELEMENT || expr->kind == IR_CALL ||
        (expr->kind == IR_VARIABLE && expr->var->kind != VAR_SIZE && expr->type->kind != TYPE_VIEW);
}

// Unless they are made of constants and lengths alone.
static bool bounds_may_be_garbage(IrStmt *loop) {
    bool found = false;
    const IrWalk walk = {.expr = find_data, .context = &found};
    ir_walk_expr(loop->value, &walk);
    ir_walk_expr(loop->end, &walk);
    return found;
}

// The zero of a failed read, less an unsigned offset, is a bound of billions, and two such loops
// would never end. One test before the loop costs its trips nothing.
static void skip_if_runaway(Lowerer *l, IrStmt *loop, Bounds *bounds) {
    Builder *b = &l->b;
    if (most_trips(loop) <= INT32_MAX || !bounds_may_be_garbage(loop) ||
        (effects_of_chain(loop->body) & (EFFECT_MEETS_GROUP | EFFECT_MEETS_WARP)))
        return;
    bounds->start = make_frozen(b, "start", bounds->start);
    IrExpr *skips = fault_skips(l, distance_of(b, loop, bounds));
    bounds->end =
        make_frozen(b, "end", make_choice(b, skips, make_copy(b, bounds->start), bounds->end));
}

static IrExpr *trip_count(Builder *b, const IrStmt *loop, const Bounds *bounds) {
    IrExpr *distance = distance_of(b, loop, bounds);
    const Type *type = distance->type;
    IrExpr *low = by_direction(b, loop, bounds, bounds->start, bounds->end);
    IrExpr *high = by_direction(b, loop, bounds, bounds->end, bounds->start);
    IrExpr *step = make_cast(b, type, make_copy(b, bounds->step));
    if (goes_either_way(loop))
        step = by_direction(b, loop, bounds, step,
                            make_binary(b, OP_SUBTRACT, make_zero(b, type), step));
    if (step->kind != IR_CONSTANT)
        step = make_binary(b, OP_MAX, step, make_int(b, type, 1));
    return make_choice(b, make_binary(b, OP_LESS, low, high),
                       make_exact(b, OP_CEIL_DIV, distance, step), make_zero(b, type));
}

// `for r in ty..32 step 8` makes four trips for every `ty` below 8, which a vendor's compiler does
// not see, and so does not unroll. 0 if the count varies.
static int64_t fixed_trips(const IrStmt *loop) {
    const IrExpr *start = loop->value, *end = loop->end;
    if (loop->counts_down || start->kind == IR_CONSTANT || end->kind != IR_CONSTANT ||
        loop->step->kind != IR_CONSTANT || !fits_i32(start) || !fits_i32(end) ||
        !fits_i32(loop->step) || start->high >= end->low)
        return 0;
    const int64_t step = loop->step->low;
    const int64_t fewest = (end->low - start->high + step - 1) / step;
    return fewest == (end->low - start->low + step - 1) / step && fewest * step <= INT32_MAX
               ? fewest
               : 0;
}

// Counts trips from zero, and works the index out from them.
static IrVar *add_counted_index(Builder *b, const IrStmt *loop, IrVar *index, const Bounds *bounds,
                                const Type *type, bool is_exact) {
    IrExpr *(*arithmetic)(Builder *, Operation, IrExpr *, IrExpr *) =
        is_exact ? make_exact : make_binary;
    IrVar *trip =
        make_variable(b, VAR_INDEX, session_format(b->session, "%s_trip", index->name), type);
    IrExpr *moved = arithmetic(b, OP_MULTIPLY, make_cast(b, index->type, make_ref(b, trip)),
                               make_copy(b, bounds->step));
    index->kind = VAR_LET;
    add_declaration(b, index,
                    arithmetic(b, loop->counts_down ? OP_SUBTRACT : OP_ADD,
                               make_copy(b, bounds->start), moved));
    return trip;
}

void lower_for(Lowerer *l, IrStmt *loop) {
    Builder *b = &l->b;
    const Type *type = narrowed_type(loop->var);
    Bounds bounds = lower_bounds(l, loop, type);
    skip_if_negative(b, loop, &bounds);
    const bool may_run_away = l->unit->may_fault && !loop->most_threads;
    const bool needs_exit = may_run_away && !for_ends_anyway(l, loop);
    if (may_run_away && !needs_exit)
        skip_if_runaway(l, loop, &bounds);
    const int64_t fixed =
        type->size >= 4 && (l->unit->variant & VARIANT_SMALL) ? fixed_trips(loop) : 0;
    const bool is_plain = !fixed && ((loop->facts & FACT_EXACT) || is_constant(bounds.step, 1));
    IrExpr *trips = NULL;
    if (!is_plain) {
        bounds.start = make_frozen(b, "start", bounds.start);
        trips = fixed ? make_int(b, I32_TYPE, fixed)
                      : make_frozen(b, "trips", trip_count(b, loop, &bounds));
    }
    IrVar *index = lower_variable(l, loop->var, type);
    const IrChain outer = begin_chain(b);
    if (trips) {
        index = add_counted_index(b, loop, index, &bounds, trips->type, fixed != 0);
        bounds = (Bounds){make_zero(b, trips->type), trips, NULL};
    }
    if (needs_exit)
        add_fault_exit(l, effects_of_chain(loop->body), NULL);
    lower_chain(l, loop->body);
    b->span = loop->span;
    IrStmt *lowered = add_for(b, index, bounds.start, bounds.end, bounds.step, end_chain(b, outer));
    lowered->most_threads = loop->most_threads;
    lowered->counts_down = is_plain && loop->counts_down;
    lowered->unroll = unroll_count(l->unit->target, loop);
}
