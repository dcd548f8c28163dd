// Weighs each axis of a map kernel by how far a step along it moves through memory.
#include "analysis/axis_order.h"

// A scattered write costs more than a scattered read, which a cache forgives.
enum { WRITE_WEIGHT = 2, LOOP_WEIGHT = 16 };

typedef uint8_t AxisSet; // a bit for each axis

typedef struct {
    AxisSet *depends;         // for each variable, the axes that its value follows
    AxisSet seen;             // in some subscript
    AxisSet before[MAX_RANK]; // those that stand to the left of each axis in some element
    uint64_t costs[MAX_RANK];
    uint64_t weight;     // of the statement being read
    const IrExpr *write; // the element that it assigns
    bool is_unclear;     // the strides cannot be read from the subscripts
} Survey;

_Static_assert(MAX_RANK <= 8 * sizeof(AxisSet), "each axis needs a bit");

static AxisSet weigh(Survey *survey, const IrExpr *expr);

static AxisSet weigh_element(Survey *survey, const IrExpr *element) {
    const uint64_t weight = survey->weight * (element == survey->write ? WRITE_WEIGHT : 1);
    AxisSet all = 0;
    for (uint32_t i = 1; i < element->operand_count; i++) {
        const AxisSet axes = weigh(survey, element->operands[i]);
        survey->is_unclear |= (axes & (axes - 1)) != 0;
        if (axes) {
            survey->costs[__builtin_ctz(axes)] += weight * (element->operand_count - 1 - i);
            survey->before[__builtin_ctz(axes)] |= all & ~axes;
        }
        all |= axes;
    }
    survey->seen |= all;
    return all;
}

// Gives the axes that the expression follows.
static AxisSet weigh(Survey *survey, const IrExpr *expr) {
    if (expr->kind == IR_ELEMENT && expr->operands[0]->kind == IR_VARIABLE)
        return weigh_element(survey, expr);
    // A view that is passed on, or cut, is indexed out of sight.
    survey->is_unclear |= expr->type->kind == TYPE_VIEW && expr->type->space == SPACE_DEVICE;
    if (expr->kind == IR_VARIABLE)
        return survey->depends[expr->var->id];
    AxisSet axes = 0;
    for (uint32_t i = 0; i < expr->operand_count; i++)
        axes |= weigh(survey, expr->operands[i]);
    return axes;
}

typedef struct {
    Survey *survey;
    AxisSet axes;
} Slots;

static void weigh_slot(IrExpr **slot, void *context) {
    Slots *slots = context;
    slots->axes |= weigh(slots->survey, *slot);
}

static void weigh_chain(Survey *survey, IrStmt *chain, uint64_t weight) {
    EACH_STATEMENT (stmt, chain) {
        Slots slots = {survey, 0};
        survey->weight = weight;
        survey->write = stmt->kind == IR_ASSIGN ? ir_whole(stmt->target) : NULL;
        ir_visit_slots(stmt, weigh_slot, &slots);
        const IrVar *changed = !survey->write                       ? stmt->var
                               : survey->write->kind == IR_VARIABLE ? survey->write->var
                                                                    : NULL;
        if (changed)
            survey->depends[changed->id] |= slots.axes;
        weigh_chain(survey, stmt->body, ir_is_loop(stmt) ? LOOP_WEIGHT : weight);
        weigh_chain(survey, stmt->otherwise, weight);
    }
}

// As in a transpose. Which order is better then depends on the axes' lengths.
static bool has_conflict(const Survey *survey, uint32_t rank) {
    for (uint32_t a = 0; a < rank; a++)
        for (uint32_t b = 0; b < a; b++)
            if ((survey->before[a] >> b & 1) && (survey->before[b] >> a & 1))
                return true;
    return false;
}

void axis_order_choose(Session *session, IrFunction *kernel) {
    IrAxis *axes = kernel->axes.items;
    const uint32_t rank = kernel->axes.count;
    if (rank < 2)
        return;
    Survey survey = {.depends = NEW_ARRAY(session, AxisSet, kernel->variable_count)};
    for (uint32_t i = 0; i < rank; i++)
        survey.depends[axes[i].index->id] = (AxisSet)(1U << i);
    weigh_chain(&survey, kernel->body, 1);
    if (survey.is_unclear || survey.seen != (1U << rank) - 1 || has_conflict(&survey, rank))
        return;
    // The costliest first, and equals as they were written.
    for (uint32_t i = 1; i < rank; i++) {
        const IrAxis axis = axes[i];
        const uint64_t cost = survey.costs[i];
        uint32_t place = i;
        for (; place > 0 && survey.costs[place - 1] < cost; place--) {
            axes[place] = axes[place - 1];
            survey.costs[place] = survey.costs[place - 1];
        }
        axes[place] = axis;
        survey.costs[place] = cost;
    }
}
