// Range analysis of statements: variables, joins and loops.
#include "analysis/range_state.h"
#include "analysis/safety.h"

#include <string.h>

// A loop is read again each time a guess about its variables fails, and nested loops multiply.
enum { MOST_GUESSES = 3, DEEPEST_HOPEFUL_LOOP = 3 };

enum { FEWEST_FOLLOWED = 16, JOINS_OF_VARIABLES = 100000 };

// A variable that a loop assigns: what it is guessed to stay within, and what has been seen.
typedef struct {
    IrVar *var;
    Interval guess, seen;
} Carried;

struct LoopState {
    Analysis *analysis;
    Map is_listed;
    LIST(Carried) carried;
};

typedef struct {
    IrVar *var;
    Outline outline;
} Change;

// Where a branch ended.
typedef struct {
    LIST(Change) changes;
    Map positions;
    bool falls_through;
} Branch;

static bool analyse_chain(Analysis *analysis, IrStmt *chain);

static void set_value(Analysis *analysis, const IrVar *var, const Known *value) {
    Slot *slot = &analysis->slots[var->id];
    solver_save(&analysis->solver, (void *)&slot->value, sizeof(const Known *));
    slot->value = session_copy(analysis->session, value, sizeof *value);
}

static void reassign(Analysis *analysis, IrVar *var, const Known *value) {
    set_value(analysis, var, value);
    solver_save(&analysis->solver, (void *)&analysis->assigned, sizeof(IrVar *));
    analysis->assigned = var;
}

void range_bind(Analysis *analysis, IrVar *var, const Known *value) {
    var->is_small = interval_is_small(value->range) && !analysis->slots[var->id].is_ignored;
    set_value(analysis, var, value);
}

void range_bind_view(Analysis *analysis, const IrVar *var, const KnownView *view) {
    analysis->slots[var->id].view = session_copy(analysis->session, view, sizeof *view);
}

Known range_bind_unknown(Analysis *analysis, IrVar *var, Interval range) {
    const Known value = known_within(analysis, range);
    if (value.form.count)
        value.form.terms[0].atom->var = var;
    range_bind(analysis, var, &value);
    return value;
}

// For `low <= index < high`. Code that learns this runs only if there is such an index.
static void bind_between(Analysis *analysis, IrVar *index, const Known *low, const Known *high) {
    const Interval range = {low->range.low, wide_max(low->range.low, high->range.high - 1)};
    const Known value =
        range_bind_unknown(analysis, index, interval_meet(interval_of_type(index->type), range));
    solver_assume(&analysis->solver, &low->form, 0, &value.form);
    solver_assume(&analysis->solver, &value.form, 1, &high->form);
}

void range_bind_counter(Analysis *analysis, IrVar *index, const Known *start, const Known *end) {
    bind_between(analysis, index, start, end);
    // Its count is worked out in the index's type too.
    const bool count_fits =
        analysis->premises->is_small || end->range.high - start->range.low <= INT32_MAX;
    index->is_small =
        count_fits && interval_is_small(start->range) && interval_is_small(end->range);
}

static void note_change(IrExpr *expr, void *can_change) {
    const bool is_mutable = expr->kind == IR_VARIABLE && expr->var->kind == VAR_MUTABLE;
    *(bool *)can_change |= is_mutable || expr->kind == IR_TARGET;
}

static bool can_change(IrExpr *expr) {
    bool found = false;
    ir_walk_expr(expr, &(IrWalk){.expr = note_change, .context = &found});
    return found;
}

static KnownView shared_view(Analysis *analysis, const IrVar *var) {
    KnownView view = range_new_view(analysis, var->type);
    view.alignment = WIDEST_ACCESS;
    // The kernel works these out at its start, whatever conditions stand around the declaration.
    analysis->in_signature = true;
    for (uint32_t d = 0; d < var->type->count; d++) {
        view.dims[d] = range_of(analysis, var->dims[d]);
        view.dims[d].range = interval_meet(view.dims[d].range, (Interval){0, MAX_DIMENSION});
    }
    analysis->in_signature = false;
    return view;
}

static void analyse_declaration(Analysis *analysis, IrStmt *stmt) {
    IrVar *var = stmt->var;
    if (var->type->kind == TYPE_VIEW) {
        const KnownView view =
            stmt->value ? range_of_view(analysis, stmt->value) : shared_view(analysis, var);
        range_bind_view(analysis, var, &view);
        return;
    }
    const Known value = stmt->value ? range_of(analysis, stmt->value) : known_constant(0);
    const bool is_bool = var->type->kind == TYPE_BOOL;
    if (is_bool && var->kind == VAR_LET && stmt->value && !can_change(stmt->value))
        analysis->slots[var->id].condition = stmt->value;
    if (type_is_integer(var->type) && var->kind == VAR_LET && form_is_atom(&value.form) &&
        !value.form.terms[0].atom->var)
        value.form.terms[0].atom->var = var;
    if (type_is_integer(var->type) || (is_bool && var->kind == VAR_LET))
        range_bind(analysis, var, &value);
}

static IrVar *assigned_integer(const IrStmt *stmt) {
    const bool assigns = stmt->kind == IR_ASSIGN && stmt->target->kind == IR_VARIABLE &&
                         type_is_integer(stmt->target->type);
    return assigns ? stmt->target->var : NULL;
}

static void analyse_assignment(Analysis *analysis, IrStmt *stmt) {
    range_of(analysis, stmt->target);
    stmt->target->facts &= ~FACT_RANGE;
    analysis->target = stmt->target;
    const Known value = range_of(analysis, stmt->value);
    IrVar *var = assigned_integer(stmt);
    if (!var || analysis->slots[var->id].is_ignored)
        return;
    var->is_small &= interval_is_small(value.range);
    reassign(analysis, var, &value);
}

static void note_branch_change(Analysis *analysis, Branch *branch, IrVar *var) {
    if (map_get_address(&branch->positions, var))
        return;
    const Change change = {var, outline_of(analysis, analysis->slots[var->id].value)};
    PUSH(analysis->session, branch->changes, change);
    map_put_address(analysis->session, &branch->positions, var,
                    session_copy(analysis->session, &change.outline, sizeof change.outline));
}

// Each assignment leaves on the trail the variable that was assigned before it.
static void collect_changes(Analysis *analysis, Branch *branch, uint32_t trail_length) {
    IrVar *var = analysis->assigned;
    for (uint32_t i = analysis->solver.trail.count; i-- > trail_length;) {
        const Undo *undo = &analysis->solver.trail.items[i];
        if (undo->address != (void *)&analysis->assigned)
            continue;
        note_branch_change(analysis, branch, var);
        memcpy((void *)&var, undo->bytes, sizeof(IrVar *));
    }
}

static Branch analyse_branch(Analysis *analysis, IrStmt *stmt, bool truth, const Branch *other) {
    const uint32_t before = analysis->solver.trail.count;
    range_assuming(analysis, stmt->value, truth);
    Branch branch = {.falls_through =
                         analyse_chain(analysis, truth ? stmt->body : stmt->otherwise)};
    if (other && !other->falls_through)
        return branch;
    collect_changes(analysis, &branch, before);
    // What the condition says of a variable that only the other branch assigns is worth keeping.
    for (uint32_t i = 0; other && i < other->changes.count; i++)
        if (analysis->slots[other->changes.items[i].var->id].value)
            note_branch_change(analysis, &branch, other->changes.items[i].var);
    solver_restore(&analysis->solver, before);
    return branch;
}

static void join_branches(Analysis *analysis, const Branch *first, const Branch *second) {
    for (uint32_t i = 0; i < second->changes.count; i++) {
        const Change *change = &second->changes.items[i];
        const Known *before = analysis->slots[change->var->id].value;
        if (!before)
            continue;
        const Outline *changed = map_get_address(&first->positions, change->var);
        const Outline other = changed ? *changed : outline_of(analysis, before);
        const Known joined =
            known_either(analysis, other, second->falls_through ? change->outline : other);
        reassign(analysis, change->var, &joined);
    }
}

static bool analyse_if(Analysis *analysis, IrStmt *stmt) {
    const Branch first = analyse_branch(analysis, stmt, true, NULL);
    const Branch second = analyse_branch(analysis, stmt, false, &first);
    if (!first.falls_through)
        return second.falls_through;
    if (!second.falls_through)
        range_assuming(analysis, stmt->value, true);
    join_branches(analysis, &first, &second);
    return true;
}

static void note_carried(IrStmt *stmt, void *context) {
    LoopState *loop = context;
    Analysis *analysis = loop->analysis;
    IrVar *var = assigned_integer(stmt);
    if (!var || !analysis->slots[var->id].value || analysis->slots[var->id].is_ignored ||
        map_get_address(&loop->is_listed, var))
        return;
    map_put_address(analysis->session, &loop->is_listed, var, var);
    const Interval now = known_now(analysis->slots[var->id].value).range;
    PUSH(analysis->session, loop->carried, ((Carried){var, now, now}));
}

// At each place where a trip ends.
static void observe_carried(const Analysis *analysis) {
    for (uint32_t i = 0; i < analysis->loop->carried.count; i++) {
        Carried *carried = &analysis->loop->carried.items[i];
        const Known now = known_now(analysis->slots[carried->var->id].value);
        carried->seen = interval_join(carried->seen, now.range);
    }
}

// True if every guess held.
static bool widen_guesses(LoopState *loop, bool gives_up) {
    bool held = true;
    for (uint32_t i = 0; i < loop->carried.count; i++) {
        Carried *carried = &loop->carried.items[i];
        const Interval whole = interval_of_type(carried->var->type);
        held &= interval_within(carried->seen, carried->guess);
        if (carried->seen.low < carried->guess.low)
            carried->guess.low = carried->seen.low >= 0 ? 0 : whole.low;
        if (carried->seen.high > carried->guess.high)
            carried->guess.high = whole.high;
        if (gives_up)
            carried->guess = whole;
    }
    return held;
}

typedef struct {
    Known start, end, step;
    bool may_rise, may_fall;
} Counting;

// The index starts at one end, and lies strictly within the other.
static void bind_either_way(Analysis *analysis, const IrStmt *loop, const Counting *counting) {
    const Interval start = counting->start.range, end = counting->end.range;
    range_bind_unknown(
        analysis, loop->var,
        (Interval){wide_min(start.low, end.low + 1), wide_max(start.high, end.high - 1)});
}

// With a constant step the index is `start + step * trips`, which shows its alignment.
static void bind_stepped(Analysis *analysis, const IrStmt *loop, const Counting *counting) {
    const Known *start = &counting->start, *end = &counting->end;
    const Known one = known_constant(1);
    const Known low = counting->may_fall ? known_sum(analysis, end, 1, &one) : *start;
    const Known high = counting->may_fall ? known_sum(analysis, start, 1, &one) : *end;
    const Wide step = counting->step.range.low;
    if (!known_is_constant(&counting->step) || step <= 1 || step > MAX_FACTOR) {
        bind_between(analysis, loop->var, &low, &high);
        return;
    }
    const Interval range = {low.range.low, wide_max(low.range.low, high.range.high - 1)};
    const Known trips = known_within(analysis, (Interval){0, (range.high - range.low) / step});
    const Known moved = known_product(analysis, &trips, &counting->step);
    Known index = known_sum(analysis, start, loop->counts_down ? -1 : 1, &moved);
    solver_assume(&analysis->solver, &low.form, 0, &index.form);
    solver_assume(&analysis->solver, &index.form, 1, &high.form);
    index.range =
        interval_meet(interval_meet(interval_of_type(loop->var->type), range), index.range);
    range_bind(analysis, loop->var, &index);
}

static Counting analyse_counting(Analysis *analysis, IrStmt *loop) {
    Counting counting;
    counting.start = range_of(analysis, loop->value);
    counting.end = range_of(analysis, loop->end);
    counting.step = range_of(analysis, loop->step);
    // A step that fails its check is replaced by 1.
    const Interval step = counting.step.range;
    const bool is_signed = loop->has_signed_step;
    counting.may_rise = is_signed ? step.high >= 0 : !loop->counts_down;
    counting.may_fall = is_signed
                            ? step.low < 0 && !known_at_most(&counting.start, 0, &counting.end)
                            : loop->counts_down;
    const Wide overshoot = wide_max(step.high, 1) - 1;
    Interval reach = interval_join(counting.start.range, counting.end.range);
    if (loop->counts_down)
        reach.low = wide_min(reach.low, counting.end.range.low - overshoot);
    else
        reach.high = wide_max(reach.high, counting.end.range.high + overshoot);
    const bool is_exact = interval_within(reach, interval_of_type(loop->var->type)) &&
                          !(is_signed && counting.may_fall);
    loop->facts = (step.low > 0 || (is_signed && step.high < 0) ? FACT_SAFE : 0) |
                  (is_exact ? FACT_EXACT : 0) |
                  (is_signed && !counting.may_fall ? FACT_ASCENDS : 0);
    loop->var->is_small = interval_is_small(interval_join(reach, step));
    return counting;
}

static void analyse_trip(Analysis *analysis, IrStmt *stmt, const Counting *counting) {
    const uint32_t before = analysis->solver.trail.count;
    for (uint32_t i = 0; i < analysis->loop->carried.count; i++) {
        const Carried *carried = &analysis->loop->carried.items[i];
        const Known value = known_within(analysis, carried->guess);
        set_value(analysis, carried->var, &value);
    }
    if (counting) {
        const bool is_small = stmt->var->is_small;
        (counting->may_rise && counting->may_fall ? bind_either_way : bind_stepped)(analysis, stmt,
                                                                                    counting);
        stmt->var->is_small = is_small;
    } else {
        range_assuming(analysis, stmt->value, true);
    }
    if (analyse_chain(analysis, stmt->body))
        observe_carried(analysis);
    solver_restore(&analysis->solver, before);
}

// Guesses that each variable stays within the interval it had, and widens the guess until it holds.
static void analyse_loop(Analysis *analysis, IrStmt *stmt, const Counting *counting) {
    LoopState loop = {.analysis = analysis};
    ir_walk(stmt->body, &(IrWalk){.stmt = note_carried, .context = &loop});
    LoopState *const outer = analysis->loop;
    const uint32_t hopeful_outside = analysis->hopeful_loops;
    analysis->loop = &loop;
    analysis->hopeful_loops += loop.carried.count > 0;
    widen_guesses(&loop, analysis->hopeful_loops > DEEPEST_HOPEFUL_LOOP);
    int guesses = 0;
    do
        analyse_trip(analysis, stmt, counting);
    while (!widen_guesses(&loop, ++guesses == MOST_GUESSES));
    analysis->loop = outer;
    analysis->hopeful_loops = hopeful_outside;
    for (uint32_t i = 0; i < loop.carried.count; i++) {
        const Known value = known_within(analysis, loop.carried.items[i].seen);
        reassign(analysis, loop.carried.items[i].var, &value);
    }
}

static void analyse_slot(IrExpr **slot, void *analysis) {
    range_of(analysis, *slot);
}

// False if control never passes from it to the next statement.
static bool analyse_stmt(Analysis *analysis, IrStmt *stmt) {
    switch (stmt->kind) {
    case IR_BLOCK: return analyse_chain(analysis, stmt->body);
    case IR_DECLARE: analyse_declaration(analysis, stmt); return true;
    case IR_ASSIGN: analyse_assignment(analysis, stmt); return true;
    case IR_IF: return analyse_if(analysis, stmt);
    case IR_WHILE: analyse_loop(analysis, stmt, NULL); return true;
    case IR_FOR: {
        const Counting counting = analyse_counting(analysis, stmt);
        analyse_loop(analysis, stmt, &counting);
        return true;
    }
    case IR_BREAK:
    case IR_CONTINUE: observe_carried(analysis); return false;
    case IR_ASSERT:
        stmt->facts = range_of(analysis, stmt->value).range.low ? FACT_SAFE : 0;
        return true;
    case IR_EVALUATE:
    case IR_RETURN:
    case IR_PRINT:
    case IR_LAUNCH: break;
    }
    ir_visit_slots(stmt, analyse_slot, analysis);
    return stmt->kind != IR_RETURN;
}

static bool analyse_chain(Analysis *analysis, IrStmt *chain) {
    bool falls_through = true;
    EACH_STATEMENT (stmt, chain)
        falls_through &= analyse_stmt(analysis, stmt);
    return falls_through;
}

// Each join of paths looks at each variable that may have changed. Where a function has very many
// of both, only its first variables are followed, which keeps the time linear.
typedef struct {
    Slot *slots;
    uint64_t joins, followed;
} Ration;

static void ration_variable(IrStmt *stmt, void *context) {
    Ration *ration = context;
    const IrVar *var = stmt->var;
    if (stmt->kind != IR_DECLARE || var->kind != VAR_MUTABLE || !type_is_integer(var->type))
        return;
    ration->slots[var->id].is_ignored =
        var->is_exposed ||
        ++ration->followed > FEWEST_FOLLOWED + JOINS_OF_VARIABLES / (ration->joins + 1);
}

static void choose_followed(IrFunction *function, Slot *slots) {
    Ration ration = {slots, ir_count_statements(function->body, IR_IF, IR_CONTINUE), 0};
    ir_walk(function->body, &(IrWalk){.stmt = ration_variable, .context = &ration});
}

void ranges_analyse(Session *session, IrFunctionList functions, const Premises *premises) {
    const SessionMark mark = session_mark(session);
    Analysis analysis = {.session = session,
                         .solver = {.session = session},
                         .premises = premises,
                         .kernel = functions.items[functions.count - 1]};
    for (uint32_t i = functions.count; i-- > 0;) {
        IrFunction *function = functions.items[i];
        analysis.function = function;
        analysis.slots = range_summary(&analysis, function)->slots;
        choose_followed(function, analysis.slots);
        range_enter(&analysis, function);
        analyse_chain(&analysis, function->body);
        solver_restore(&analysis.solver, 0);
    }
    for (uint32_t i = 0; i < functions.count; i++)
        functions.items[i]->may_fault = chain_may_fault(functions.items[i]->body);
    if (!premises->observe)
        session_rewind(session, mark);
}
