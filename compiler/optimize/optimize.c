// The optimizer's passes in their order, and the unit that they work on.
#include "optimize/optimize.h"

#include "ir/clone.h"
#include "ir/dump.h"

// A call whose shapes could not be proved may be provable once others have been inlined.
enum { MOST_INLINING_ROUNDS = 3 };
// The bounds of an inner loop may become constant as an outer one is unrolled.
enum { MOST_UNROLLING_ROUNDS = 2 };

KernelUnit unit_create(Session *session, Session *scratch, const IrFunction *kernel) {
    KernelUnit unit = {.session = session, .scratch = scratch};
    unit.functions = clone_reachable(scratch, kernel);
    unit.kernel = unit.functions.items[unit.functions.count - 1];
    for (uint32_t i = 0; i < unit.functions.count; i++)
        ir_mark_exposed(unit.functions.items[i]);
    layouts_propagate(unit.functions);
    return unit;
}

void unit_changed(KernelUnit *unit, const char *pass) {
    unit->functions = ir_reachable(unit->scratch, unit->kernel);
    unit->has_facts = false;
    unit->accesses = NULL;
    for (uint32_t i = 0; i < unit->functions.count; i++) {
        IrFunction *function = unit->functions.items[i];
        if (unit->dumps)
            ir_dump(unit->scratch, function, pass);
        ir_verify(unit->scratch, function, false);
        ir_mark_exposed(function);
    }
    layouts_propagate(unit->functions);
}

void unit_analyse(KernelUnit *unit) {
    if (!unit->has_facts)
        ranges_analyse(unit->scratch, unit->functions, &unit->premises);
    unit->has_facts = true;
}

const Accesses *unit_accesses(KernelUnit *unit) {
    if (!unit->accesses)
        unit->accesses = accesses_describe(unit->scratch, unit->functions, unit->premises);
    unit->has_facts = true;
    return unit->accesses;
}

// A node whose own fault names its own text keeps that, inside a conversion that does nothing.
void replace_operand(Session *session, IrExpr **slot, IrExpr *value) {
    const bool has_own_site = ir_is_integer_division(value) || value->kind == IR_CALL ||
                              value->kind == IR_SLICE || value->kind == IR_MERGE ||
                              value->kind == IR_RESHAPE || ir_is_operation(value, OP_LOAD);
    if (!has_own_site)
        value->span = (*slot)->span;
    else if (type_is_integer(value->type))
        value = ir_node(session, IR_CONVERT, value->type, (*slot)->span, value, NULL, NULL);
    *slot = value;
}

static bool run(KernelUnit *unit, OptimizerPass *pass, const char *name) {
    const bool changed = pass(unit);
    if (changed)
        unit_changed(unit, name);
    return changed;
}

void optimize_spelling(KernelUnit *unit) {
    if (unit->is_scheduled)
        run(unit, propagate_values, "propagate");
    for (int round = 0; round < MOST_INLINING_ROUNDS && run(unit, inline_calls, "inline"); round++)
        run(unit, propagate_values, "propagate");
}

void optimize_loops(KernelUnit *unit) {
    run(unit, remove_continues, "remove continues");
    for (int round = 0; round < MOST_UNROLLING_ROUNDS && run(unit, unroll_loops, "unroll"); round++)
        run(unit, propagate_values, "propagate");
    run(unit, name_subscripts, "name subscripts");
}
