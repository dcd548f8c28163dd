// Finds which variables and statements of a parallel nest are the same for all its threads.
//
// Each starts as uniform and can only rise, until nothing changes. What is read from memory is
// never uniform, since the order of a thread's own reads and writes would then matter.
#include "analysis/effects.h"
#include "serialize/serialize.h"

static Variance greater(Variance a, Variance b) {
    return a > b ? a : b;
}

static Variance *cell_of(const ParallelNest *nest, const IrVar *var) {
    return map_get_address(&nest->variables, var);
}

// One from outside that may change is shared memory, or the state of faults.
Variance variance_of_variable(const ParallelNest *nest, const IrVar *var) {
    const Variance *cell = cell_of(nest, var);
    return cell                                                  ? *cell
           : var->kind == VAR_SHARED || var->kind == VAR_MUTABLE ? VARIANCE_ROWS
                                                                 : VARIANCE_NONE;
}

bool is_fault_state(const IrExpr *expr, const IrVar *fault) {
    return fault &&
           (expr->type->kind == TYPE_POINTER ? expr->type->element : expr->type) == fault->type;
}

static bool keeps_unit(const IrExpr *expr, uint32_t operand) {
    return expr->kind == IR_OFFSET || (expr->kind == IR_CONVERT && type_is_integer(expr->type)) ||
           ir_is_operation(expr, OP_ADD) || (ir_is_operation(expr, OP_SUBTRACT) && operand == 0);
}

// A callee's `effects` leave out the state of faults, and the variables that it is lent.
static bool reaches_memory(const IrExpr *expr) {
    for (uint32_t i = 0; expr->kind == IR_CALL && i < expr->operand_count; i++)
        if (expr->operands[i]->type->kind == TYPE_POINTER)
            return true;
    return effects_of_node(expr) != 0;
}

Variance variance_of(const ParallelNest *nest, const IrExpr *expr) {
    if (expr->kind == IR_VARIABLE)
        return variance_of_variable(nest, expr->var);
    if (expr->kind == IR_ADDRESS && expr->operands[0]->kind == IR_VARIABLE &&
        !cell_of(nest, expr->operands[0]->var))
        return VARIANCE_NONE;
    Variance variance = reaches_memory(expr) ? VARIANCE_ROWS : VARIANCE_NONE;
    for (uint32_t i = 0; i < expr->operand_count; i++) {
        const Variance part = variance_of(nest, expr->operands[i]);
        const bool is_scaled =
            part == VARIANCE_UNIT && (variance == VARIANCE_UNIT || !keeps_unit(expr, i));
        variance = is_scaled ? VARIANCE_ANY : greater(variance, part);
    }
    return variance;
}

static void raise_variable(ParallelNest *nest, const IrVar *var, Variance least) {
    Variance *cell = cell_of(nest, var);
    nest->has_changed |= cell && *cell < least;
    if (cell)
        *cell = greater(*cell, least);
}

static void declare_variable(ParallelNest *nest, const IrVar *var, Variance least) {
    if (!cell_of(nest, var))
        map_put_address(nest->scratch, &nest->variables, var,
                        session_copy(nest->scratch, &least, sizeof least));
    raise_variable(nest, var, least);
}

static bool is_marked(const Map *marks, const IrStmt *stmt) {
    return map_get_address(marks, stmt) != NULL;
}

// What speaks for and against running a loop's trips for all threads together.
typedef struct {
    const ParallelNest *nest;
    uint32_t contiguous, scattered;
    bool is_hopeless; // no compiler would vectorize its threads
} Prospect;

static void weigh_expr(IrExpr *expr, void *context) {
    Prospect *prospect = context;
    const ParallelNest *nest = prospect->nest;
    prospect->is_hopeless |= is_fault_state(expr, nest->fault);
    prospect->is_hopeless |= (effects_of_node(expr) & (EFFECT_ATOMIC | EFFECT_PRINTS)) != 0;
    const bool is_indexed = expr->kind == IR_INDEX && expr->operands[0]->type->kind == TYPE_ARRAY;
    if ((expr->kind != IR_DEREFERENCE && !is_indexed) || expr->type->kind == TYPE_ARRAY)
        return;
    const Variance base = variance_of(nest, expr->operands[0]);
    const Variance index = expr->operand_count > 1 ? variance_of(nest, expr->operands[1]) : 0;
    const bool is_unit = greater(base, index) == VARIANCE_UNIT &&
                         (is_indexed ? base < VARIANCE_UNIT : base != index);
    prospect->contiguous += is_unit;
    prospect->scattered += !is_unit && greater(base, index) >= VARIANCE_UNIT;
}

static void weigh_stmt(IrStmt *stmt, void *context) {
    Prospect *prospect = context;
    prospect->is_hopeless |=
        ir_is_jump(stmt) || (ir_is_loop(stmt) && is_marked(&prospect->nest->serial, stmt));
}

bool is_worth_sharing(const ParallelNest *nest, IrStmt *loop) {
    Prospect prospect = {.nest = nest};
    if (loop->kind != IR_FOR || !fills_a_vector(nest))
        return false;
    ir_walk(loop->body, &(IrWalk){weigh_stmt, weigh_expr, &prospect});
    return !prospect.is_hopeless && prospect.scattered <= prospect.contiguous;
}

// Compilers unswitch only small loops, and cannot mask every kind of access.
static bool is_worth_unswitching(const ParallelNest *nest, IrStmt *choice) {
    Prospect prospect = {.nest = nest};
    if (choice->kind != IR_IF || !fills_a_vector(nest))
        return false;
    ir_walk(choice->body, &(IrWalk){weigh_stmt, weigh_expr, &prospect});
    ir_walk(choice->otherwise, &(IrWalk){weigh_stmt, weigh_expr, &prospect});
    return !prospect.is_hopeless && prospect.contiguous > prospect.scattered;
}

static void note_address(IrExpr *expr, void *nest) {
    const IrVar *var = expr->kind == IR_ADDRESS ? ir_root(expr->operands[0]) : NULL;
    if (var && ir_whole(expr->operands[0])->kind == IR_VARIABLE)
        raise_variable(nest, var, VARIANCE_ANY);
}

static void note_addresses(IrExpr **slot, void *nest) {
    ir_walk_expr(*slot, &(IrWalk){.expr = note_address, .context = nest});
}

static Variance variance_of_head(const ParallelNest *nest, const IrStmt *stmt) {
    const IrExpr *const parts[] = {stmt->value, stmt->end, stmt->step};
    Variance variance = VARIANCE_NONE;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        variance = parts[i] ? greater(variance, variance_of(nest, parts[i])) : variance;
    return variance;
}

// The variable that an assignment changes, if that is one of the nest's.
static const IrVar *assigned_variable(const ParallelNest *nest, const IrStmt *stmt) {
    const IrExpr *whole = stmt->target ? ir_whole(stmt->target) : NULL;
    return whole && whole->kind == IR_VARIABLE && cell_of(nest, whole->var) ? whole->var : NULL;
}

static bool classify_chain(ParallelNest *nest, IrStmt *chain, bool is_together);

// Whether the threads run the chains inside it together.
static bool holds_together(const ParallelNest *nest, const IrStmt *stmt, Variance head) {
    return is_marked(&nest->meeting, stmt) ||
           (head == VARIANCE_NONE && !is_marked(&nest->serial, stmt));
}

// True if it is shared.
static bool classify_stmt(ParallelNest *nest, IrStmt *stmt, bool is_together) {
    const Variance head = variance_of_head(nest, stmt);
    const IrVar *assigned = assigned_variable(nest, stmt);
    const bool is_inner_together = is_together && holds_together(nest, stmt, head);
    ir_visit_slots(stmt, note_addresses, nest);
    if (stmt->kind == IR_FOR)
        declare_variable(nest, stmt->var,
                         is_inner_together ? VARIANCE_NONE : greater(head, VARIANCE_ROWS));
    else if (stmt->var)
        declare_variable(nest, stmt->var, greater(head, is_together ? 0 : VARIANCE_ROWS));
    if (stmt->kind == IR_DECLARE && stmt->var->kind == VAR_LET)
        map_put_address(nest->scratch, &nest->definitions, stmt->var,
                        is_together ? stmt->value : NULL);
    if (assigned && (!is_together || head || variance_of(nest, stmt->target)))
        raise_variable(nest, assigned, VARIANCE_ANY);
    bool is_shared = classify_chain(nest, stmt->body, is_inner_together);
    is_shared |= classify_chain(nest, stmt->otherwise, is_inner_together);
    if (is_marked(&nest->meeting, stmt) || (ir_is_jump(stmt) && is_together))
        return true;
    if (ir_is_loop(stmt) && !is_marked(&nest->serial, stmt) &&
        !(is_inner_together && is_worth_sharing(nest, stmt))) {
        map_put_address(nest->scratch, &nest->serial, stmt, stmt);
        nest->has_changed = true;
    }
    return is_shared || (ir_is_loop(stmt) && !is_marked(&nest->serial, stmt)) ||
           (assigned && !variance_of_variable(nest, assigned)) ||
           (is_inner_together && is_worth_unswitching(nest, stmt));
}

static bool classify_chain(ParallelNest *nest, IrStmt *chain, bool is_together) {
    bool has_shared = false;
    EACH_STATEMENT (stmt, chain) {
        const bool is_shared = classify_stmt(nest, stmt, is_together);
        if (is_shared || is_marked(&nest->shared, stmt))
            map_put_address(nest->scratch, &nest->shared, stmt, is_shared ? stmt : NULL);
        has_shared |= is_shared;
    }
    return has_shared;
}

// The only `break` of a loop that holds a barrier is at its end, and is taken by all or by none.
static bool mark_meetings(ParallelNest *nest, IrStmt *chain) {
    bool meets = false;
    EACH_STATEMENT (stmt, chain) {
        bool holds = mark_meetings(nest, stmt->body);
        holds |= mark_meetings(nest, stmt->otherwise) || is_barrier(stmt);
        if (holds)
            map_put_address(nest->scratch, &nest->meeting, stmt, stmt);
        if (holds && ir_is_loop(stmt) && ir_leaves_loop(stmt->body, IR_BREAK))
            map_put_address(nest->scratch, &nest->meeting, ir_last(stmt->body), stmt);
        meets |= holds;
    }
    return meets;
}

void classify_nest(ParallelNest *nest) {
    IrStmt *body = innermost_loop(nest)->body;
    for (uint32_t i = 0; i < nest->rank; i++)
        declare_variable(nest, nest->loops[i]->var,
                         i + 1 == nest->rank ? VARIANCE_UNIT : VARIANCE_ROWS);
    nest->meets = mark_meetings(nest, body);
    do {
        nest->has_changed = false;
        classify_chain(nest, body, true);
    } while (nest->has_changed);
}
