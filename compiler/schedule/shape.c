// Sums up a map kernel's body: its arithmetic, its loops and its variables.
#include "schedule/scheduler.h"

#include <stdlib.h>

// A loop whose length is not known is taken to be this long.
enum { USUAL_TRIPS = 256, LONGEST_SHORT_LOOP = 32, LOADS_IN_FLIGHT = 8 };

typedef struct {
    Scheduler *s;
    const Accesses *accesses; // NULL in a callee
    Map *weights, *callees;
    BodyShape shape;
    uint32_t followed; // by the branches and loops around the statement: a bit for each dimension
                       // of a tile
    double weight;     // how often the statement being read runs
    Map counted;       // variables, or those that need not be
} Measurer;

static void measure_chain(Measurer *measurer, IrStmt *chain);

AxisSet statement_follows(const Accesses *accesses, const IrStmt *stmt) {
    const bool is_let = stmt->kind == IR_DECLARE && stmt->var->kind == VAR_LET && stmt->value;
    if (is_let || stmt->kind == IR_IF || stmt->kind == IR_EVALUATE || stmt->kind == IR_ASSERT)
        return axes_followed(accesses, stmt->value);
    if (stmt->kind != IR_FOR || ir_leaves_loop(stmt->body, IR_BREAK) ||
        ir_leaves_loop(stmt->body, IR_CONTINUE))
        return ANY_AXIS;
    return accesses->follows[stmt->var->id];
}

// In instructions. Work on i64 is mostly on indexes, which folds into addresses.
static double operation_cost(const IrExpr *expr) {
    const Type *type = expr->operand_count ? expr->operands[0]->type : expr->type;
    const double lanes = type->kind == TYPE_VECTOR ? type->count : 1;
    const double width = type_lane(type)->size == 8 ? 2 : 1;
    if (type == I64_TYPE || type == BOOL_TYPE)
        return 0;
    if (operation_has(expr->operation, TRAIT_BY_MODE))
        return 20 * lanes * width;
    return (operation_has(expr->operation, TRAIT_DIVIDES) ? 8 : 1) * lanes * width;
}

static const BodyShape *callee_shape(const Measurer *caller, const IrFunction *callee) {
    BodyShape *shape = map_get_address(caller->callees, callee);
    if (shape)
        return shape;
    Measurer measurer = {caller->s, .weights = caller->weights, .callees = caller->callees,
                         .weight = 1};
    measure_chain(&measurer, callee->body);
    shape = session_copy(caller->s->unit->scratch, &measurer.shape, sizeof *shape);
    map_put_address(caller->s->unit->scratch, caller->callees, callee, shape);
    return shape;
}

// Those to and from integers are slower than other work on floats, and saturate too.
static double conversion_cost(const IrExpr *expr) {
    const Type *from = type_lane(expr->operands[0]->type), *to = type_lane(expr->type);
    const double lanes = expr->type->kind == TYPE_VECTOR ? expr->type->count : 1;
    return type_is_float(from) && type_is_integer(to) ? lanes * (to->size == 8 ? 24 : 4) : 0;
}

static uint32_t dimensions_of(const Measurer *measurer, AxisSet axes) {
    const uint32_t rank = measurer->s->unit->kernel->axes.count;
    uint32_t dimensions = 0;
    for (uint32_t t = 0; t < TILE_RANK && t < rank; t++)
        dimensions |= axes & (ANY_AXIS | 1U << (rank - 1 - t)) ? 1U << t : 0;
    return dimensions;
}

static double measure_call(Measurer *measurer, const IrExpr *call) {
    BodyShape *shape = &measurer->shape;
    const BodyShape *callee = callee_shape(measurer, call->callee);
    shape->own_loop = shape->own_loop ? shape->own_loop : callee->own_loop;
    shape->diverges |= callee->diverges;
    shape->moves_blocks |= callee->moves_blocks;
    return callee->operations[0];
}

// Gives the dimensions of a tile that it follows.
static uint32_t measure_expr(Measurer *measurer, const IrExpr *expr) {
    uint32_t followed = measurer->followed;
    if (measurer->accesses && (!expr->operand_count || expr->kind == IR_DIMENSION))
        return followed | dimensions_of(measurer, axes_followed(measurer->accesses, expr));
    for (uint32_t i = 0; i < expr->operand_count; i++)
        followed |= measure_expr(measurer, expr->operands[i]);
    const double cost = expr->kind == IR_OPERATION ? operation_cost(expr)
                        : expr->kind == IR_CONVERT ? conversion_cost(expr)
                        : expr->kind == IR_CALL    ? measure_call(measurer, expr)
                                                   : 0;
    measurer->shape.operations[followed] += measurer->weight * cost;
    measurer->shape.moves_blocks |=
        ir_is_operation(expr, OP_LOAD) || ir_is_operation(expr, OP_STORE);
    return followed;
}

static void measure_slot(IrExpr **slot, void *measurer) {
    measure_expr(measurer, *slot);
}

static void enter_loop(Measurer *measurer, const IrStmt *loop) {
    Session *scratch = measurer->s->unit->scratch;
    BodyShape *shape = &measurer->shape;
    const int64_t trips = constant_trips(loop);
    const bool leaves = loop->kind == IR_WHILE || ir_leaves_loop(loop->body, IR_BREAK);
    const bool is_short = trips >= 0 && trips <= LONGEST_SHORT_LOOP && !leaves;
    measurer->weight *= trips >= 0 && trips < USUAL_TRIPS ? (double)trips : USUAL_TRIPS;
    map_put_address(scratch, measurer->weights, loop,
                    session_copy(scratch, &measurer->weight, sizeof(double)));
    shape->diverges |= leaves;
    shape->has_long_loop |= !is_short;
    shape->round_trips += measurer->accesses ? measurer->weight / LOADS_IN_FLIGHT : 0;
    if (!is_short && !shape->own_loop &&
        (!measurer->accesses || statement_follows(measurer->accesses, loop)))
        shape->own_loop = loop;
}

static void measure_chain(Measurer *measurer, IrStmt *chain) {
    const uint32_t around = measurer->followed;
    EACH_STATEMENT (stmt, chain) {
        const double weight = measurer->weight;
        measurer->followed = around;
        ir_visit_slots(stmt, measure_slot, measurer);
        if (measurer->accesses && (stmt->body || stmt->otherwise))
            measurer->followed |=
                dimensions_of(measurer, statement_follows(measurer->accesses, stmt));
        const uint32_t followed = measurer->followed;
        const IrVar *carried = stmt->target && weight > 1 ? ir_root(stmt->target) : NULL;
        if (carried && carried->kind == VAR_MUTABLE &&
            !map_get_address(&measurer->counted, carried)) {
            map_put_address(measurer->s->unit->scratch, &measurer->counted, carried, stmt);
            measurer->shape.variable_words += (uint32_t)(carried->type->size + 3) / 4;
        }
        if (stmt->kind == IR_DECLARE && weight > 1)
            map_put_address(measurer->s->unit->scratch, &measurer->counted, stmt->var, stmt);
        if (ir_is_loop(stmt))
            enter_loop(measurer, stmt);
        measure_chain(measurer, stmt->body);
        measurer->weight = weight;
        measurer->followed = followed;
        measure_chain(measurer, stmt->otherwise);
    }
}

BodyShape body_shape(Scheduler *s, Map *weights) {
    Map callees = {0};
    Measurer measurer = {s,        unit_accesses(s->unit), weights,
                         &callees, {.round_trips = 1},     .weight = 1};
    measure_chain(&measurer, s->unit->kernel->body);
    return measurer.shape;
}

bool access_is_uncoalesced(const Access *access, uint32_t axis) {
    const uint64_t step = (uint64_t)llabs(access_column(access)->strides[axis]);
    return access_changes_row(access, axis) || step * access->element->type->size >= CACHE_LINE / 2;
}

bool kernel_is_crosswise(Scheduler *s) {
    const Accesses *accesses = unit_accesses(s->unit);
    const uint32_t last = s->unit->kernel->axes.count - 1;
    for (uint32_t i = 0; i < accesses->list.count; i++) {
        const Access *access = accesses->list.items[i];
        if (llabs(access_column(access)->strides[last]) > CACHE_LINE)
            return true;
        for (uint32_t d = 0; d < access->row_rank; d++)
            if (access->subscripts[d].strides[last])
                return true;
    }
    return false;
}
