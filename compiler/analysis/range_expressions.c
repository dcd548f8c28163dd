// Range analysis of expressions, and what a condition teaches.
#include "analysis/range_state.h"

// Each side of a choice reads its condition again, so nesting them would cost exponential time.
enum { DEEPEST_CONDITION = 4 };

void range_mark(const Analysis *analysis, IrExpr *expr, unsigned facts) {
    if (!analysis->is_silent)
        expr->facts |= facts;
}

static void mark_range(const Analysis *analysis, IrExpr *expr, Interval range) {
    if (analysis->is_silent || !is_followed(expr->type) || range.high > INT64_MAX)
        return;
    expr->facts |= FACT_RANGE;
    expr->low = (int64_t)range.low;
    expr->high = (int64_t)range.high;
}

static void forget(const Analysis *analysis, IrExpr *expr) {
    if (analysis->is_silent)
        return;
    expr->facts = 0;
    expr->shortcut = SHORTCUT_NONE;
}

static Known unknown(Analysis *analysis, const Type *type) {
    if (type->kind == TYPE_BOOL)
        return (Known){.range = {0, 1}};
    return type_is_integer(type) ? known_within(analysis, interval_of_type(type))
                                 : known_constant(0);
}

// A bool has an interval and no form.
static Known truth_value(bool may_be_false, bool may_be_true) {
    return (Known){.range = {!may_be_false, may_be_true || !may_be_false}};
}

static Known constant_of(const Type *type, Bits bits) {
    return known_constant(type_is_signed_integer(type) ? (Wide)(int64_t)bits : (Wide)bits);
}

static Known variable_value(Analysis *analysis, const IrVar *var) {
    const Slot *slot = &analysis->slots[var->id];
    if (!slot->value || slot->is_ignored)
        return unknown(analysis, var->type);
    return var->type->kind == TYPE_BOOL ? *slot->value : known_now(slot->value);
}

static bool is_comparison(const IrExpr *expr) {
    return expr->kind == IR_OPERATION && expr->operation >= OP_EQUAL &&
           expr->operation <= OP_GREATER_EQUAL && type_is_integer(expr->operands[0]->type);
}

// A comparison as `low + gap <= high`, or as an equality, either of which it may deny.
typedef struct {
    Known low, high;
    int gap;
    bool is_equality, is_denied;
} Relation;

static Relation relation_of(Analysis *analysis, IrExpr *comparison) {
    const Operation operation = comparison->operation;
    const Known left = range_of(analysis, comparison->operands[0]);
    const Known right = range_of(analysis, comparison->operands[1]);
    const bool is_turned = operation == OP_GREATER || operation == OP_GREATER_EQUAL;
    return (Relation){is_turned ? right : left, is_turned ? left : right,
                      operation == OP_LESS || operation == OP_GREATER,
                      operation == OP_EQUAL || operation == OP_NOT_EQUAL,
                      operation == OP_NOT_EQUAL};
}

static Known decide(const Relation *relation) {
    const Known *low = &relation->low, *high = &relation->high;
    if (!relation->is_equality) {
        const bool holds = known_at_most(low, relation->gap, high);
        return truth_value(!holds, holds || !known_at_most(high, 1 - relation->gap, low));
    }
    const bool differ = known_at_most(low, 1, high) || known_at_most(high, 1, low);
    const bool same = !differ && known_equal(low, high);
    return relation->is_denied ? truth_value(!differ, !same) : truth_value(!same, !differ);
}

static void learn(Analysis *analysis, const Relation *relation, bool truth) {
    Solver *solver = &analysis->solver;
    const Form *low = &relation->low.form, *high = &relation->high.form;
    if (truth != relation->is_denied) {
        solver_assume(solver, low, relation->gap, high);
        if (relation->is_equality)
            solver_assume(solver, high, 0, low);
    } else if (!relation->is_equality) {
        solver_assume(solver, high, 1 - relation->gap, low);
    } else if (known_at_most(&relation->low, 0, &relation->high)) {
        solver_assume(solver, low, 1, high);
    } else if (known_at_most(&relation->high, 0, &relation->low)) {
        solver_assume(solver, high, 1, low);
    }
}

static Known both_or_either(bool is_and, Interval a, Interval b) {
    return is_and ? truth_value(!(a.low && b.low), a.high && b.high)
                  : truth_value(!(a.low || b.low), a.high || b.high);
}

static Known logical(Analysis *analysis, IrExpr *expr, bool keeps_learning) {
    const bool is_and = expr->kind == IR_AND;
    const uint32_t before = analysis->solver.trail.count;
    const Interval a = range_assuming(analysis, expr->operands[0], is_and).range;
    const Interval b = keeps_learning ? range_assuming(analysis, expr->operands[1], is_and).range
                                      : range_of(analysis, expr->operands[1]).range;
    if (!keeps_learning)
        solver_restore(&analysis->solver, before);
    return both_or_either(is_and, a, b);
}

static void learn_definition(Analysis *analysis, const IrVar *var, bool truth) {
    IrExpr *definition = analysis->slots[var->id].condition;
    if (!definition || analysis->condition_depth >= DEEPEST_CONDITION)
        return;
    const bool was_silent = analysis->is_silent;
    analysis->is_silent = true;
    analysis->condition_depth++;
    range_assuming(analysis, definition, truth);
    analysis->condition_depth--;
    analysis->is_silent = was_silent;
}

Known range_assuming(Analysis *analysis, IrExpr *condition, bool truth) {
    Known value;
    if (condition->kind == (truth ? IR_AND : IR_OR)) {
        value = logical(analysis, condition, true);
    } else if (ir_is_operation(condition, OP_NOT)) {
        const Interval inner = range_assuming(analysis, condition->operands[0], !truth).range;
        value = truth_value(inner.high != 0, inner.low == 0);
    } else if (is_comparison(condition)) {
        const Relation relation = relation_of(analysis, condition);
        value = decide(&relation);
        learn(analysis, &relation, truth);
    } else {
        if (condition->kind == IR_VARIABLE)
            learn_definition(analysis, condition->var, truth);
        return range_of(analysis, condition);
    }
    forget(analysis, condition);
    mark_range(analysis, condition, value.range);
    return value;
}

static Outline arm_of(Analysis *analysis, IrExpr *choice, bool truth, Known *value) {
    const uint32_t before = analysis->solver.trail.count;
    if (analysis->condition_depth < DEEPEST_CONDITION) {
        analysis->condition_depth++;
        range_assuming(analysis, choice->operands[0], truth);
        analysis->condition_depth--;
    }
    *value = range_of(analysis, choice->operands[truth ? 1 : 2]);
    const Outline outline =
        type_is_integer(choice->type) ? outline_of(analysis, value) : (Outline){value->range, 0};
    solver_restore(&analysis->solver, before);
    return outline;
}

static Known chosen(Analysis *analysis, IrExpr *choice) {
    analysis->condition_depth++;
    const Interval condition = range_of(analysis, choice->operands[0]).range;
    analysis->condition_depth--;
    Known if_true, if_false;
    const Outline a = arm_of(analysis, choice, true, &if_true);
    const Outline b = arm_of(analysis, choice, false, &if_false);
    if (condition.low == condition.high)
        return condition.low ? if_true : if_false;
    if (!type_is_integer(choice->type))
        return (Known){.range = interval_join(a.range, b.range)};
    const Known either = known_either(analysis, a, b);
    if (either.form.count) {
        Atom *atom = either.form.terms[0].atom;
        atom->operation = OP_SELECT;
        atom->left = session_copy(analysis->session, &if_true.form, sizeof(Form));
        atom->right = session_copy(analysis->session, &if_false.form, sizeof(Form));
    }
    return either;
}

static Known thread_query(Analysis *analysis, Operation operation) {
    const Wide threads = ir_group_size(analysis->kernel), warp = analysis->premises->warp;
    const Wide count = operation == OP_THREAD_INDEX ? threads
                       : operation == OP_LANE       ? wide_min(warp, threads)
                                                    : (threads + warp - 1) / warp;
    const Form none = form_constant(0);
    Atom **cell = solver_cell(&analysis->solver, operation, &none, &none);
    if (!*cell)
        *cell = solver_atom(&analysis->solver, (Interval){0, count - 1});
    return (Known){(*cell)->range, form_atom(*cell)};
}

static void mark_arithmetic(Analysis *analysis, IrExpr *expr, unsigned facts) {
    range_mark(analysis, expr, facts);
    if (expr->kind == IR_OPERATION && operation_has(expr->operation, TRAIT_DIVIDES) &&
        !(facts & FACT_SAFE))
        analysis->doubts += !expr->is_unchecked;
    analysis->doubts += analysis->in_shape && !(facts & FACT_EXACT) && ir_must_not_overflow(expr);
}

static Known integer_operation(Analysis *analysis, IrExpr *expr) {
    Known operands[3];
    for (uint32_t i = 0; i < expr->operand_count; i++)
        operands[i] = range_of(analysis, expr->operands[i]);
    unsigned facts = 0;
    Shortcut shortcut = SHORTCUT_NONE;
    const Known result = known_operation(analysis, expr, operands, &facts, &shortcut);
    // The operation may have asked for a sign that the interval alone did not show.
    for (uint32_t i = 0; i < expr->operand_count; i++)
        mark_range(analysis, expr->operands[i], operands[i].range);
    mark_arithmetic(analysis, expr, facts);
    if (!analysis->is_silent)
        expr->shortcut = shortcut;
    return (Known){interval_meet(interval_of_type(expr->type), result.range), result.form};
}

static Known opaque(Analysis *analysis, IrExpr *expr) {
    for (uint32_t i = 0; i < expr->operand_count; i++)
        range_of(analysis, expr->operands[i]);
    return unknown(analysis, expr->type);
}

static bool has_no_zero_lane(const IrExpr *divisor) {
    if (divisor->kind == IR_SPLAT) {
        const IrExpr *lane = divisor->operands[0];
        return (lane->facts & FACT_RANGE) && (lane->low > 0 || lane->high < 0);
    }
    const char *bytes = divisor->kind == IR_CONSTANT ? divisor->constant->bytes : NULL;
    for (uint32_t i = 0; bytes && i < divisor->type->count; i++)
        if (bits_load(divisor->type->element, bytes + type_part_offset(divisor->type, i)) == 0)
            return false;
    return bytes != NULL;
}

static Known operated(Analysis *analysis, IrExpr *expr) {
    const Operation operation = expr->operation;
    if (is_comparison(expr)) {
        const Relation relation = relation_of(analysis, expr);
        return decide(&relation);
    }
    if (operation == OP_THREAD_INDEX || operation == OP_LANE || operation == OP_WARP_INDEX)
        return thread_query(analysis, operation);
    if (operation == OP_UNIFORM)
        return range_of(analysis, expr->operands[0]);
    if (operation == OP_LOAD || operation == OP_STORE) {
        range_mark(analysis, expr, range_of_block_access(analysis, expr));
        return known_constant(0);
    }
    if (type_is_integer(expr->type) && operation <= OP_SELECT)
        return integer_operation(analysis, expr);
    const Known result = opaque(analysis, expr);
    if (operation_has(operation, TRAIT_DIVIDES) && expr->type->kind == TYPE_VECTOR &&
        type_is_integer(expr->type->element))
        mark_arithmetic(analysis, expr, has_no_zero_lane(expr->operands[1]) ? FACT_SAFE : 0);
    return result;
}

static Known converted(Analysis *analysis, IrExpr *expr) {
    const Type *from = expr->operands[0]->type;
    if (!type_is_integer(expr->type) || !is_followed(from))
        return opaque(analysis, expr);
    const Known value = range_of(analysis, expr->operands[0]);
    if (from->kind == TYPE_BOOL)
        return known_within(analysis, value.range);
    unsigned facts = 0;
    const bool was_exact = analysis->is_exact;
    analysis->is_exact = false;
    const Known result = known_wrapped(analysis, &value, expr->type, &facts);
    analysis->is_exact = was_exact;
    mark_arithmetic(analysis, expr, facts);
    return result;
}

// An entry of a small constant table lies between the least and the greatest, or is the zero that
// a failed access gives.
static Known table_entry(Analysis *analysis, const IrExpr *table, const Type *type) {
    enum { LARGEST_TABLE = 256 };
    while (table->kind == IR_INDEX)
        table = table->operands[0];
    if (table->kind != IR_CONSTANT || !table->constant->bytes || !type_is_integer(type) ||
        table->type->size / type->size > LARGEST_TABLE)
        return unknown(analysis, type);
    Interval range = {0, 0};
    for (uint64_t at = 0; at < table->type->size; at += type->size) {
        const Bits entry = bits_load(type, (const char *)table->constant->bytes + at);
        range = interval_join(range, constant_of(type, entry).range);
    }
    return known_within(analysis, range);
}

static Known indexed(Analysis *analysis, IrExpr *expr) {
    range_of(analysis, expr->operands[0]);
    const Known length = known_constant(expr->operands[0]->type->count);
    range_of_index(analysis, expr, 1, &length);
    return table_entry(analysis, expr->operands[0], expr->type);
}

static Known evaluate(Analysis *analysis, IrExpr *expr) {
    switch (expr->kind) {
    case IR_CONSTANT: return constant_of(expr->type, is_followed(expr->type) ? expr->bits : 0);
    case IR_VARIABLE: return variable_value(analysis, expr->var);
    case IR_TARGET:
        return analysis->target->kind == IR_VARIABLE
                   ? variable_value(analysis, analysis->target->var)
                   : unknown(analysis, expr->type);
    case IR_OPERATION: return operated(analysis, expr);
    case IR_CONVERT: return converted(analysis, expr);
    case IR_AND:
    case IR_OR: return logical(analysis, expr, false);
    case IR_CHOOSE: return chosen(analysis, expr);
    case IR_INDEX: return indexed(analysis, expr);
    case IR_ELEMENT: return range_of_element(analysis, expr);
    case IR_DIMENSION:
        return known_now(&range_of_view(analysis, expr->operands[0]).dims[expr->number]);
    case IR_CALL:
        range_mark(analysis, expr, range_of_call(analysis, expr));
        return unknown(analysis, expr->type);
    case IR_BITCAST:
    case IR_SPLAT:
    case IR_CONSTRUCT:
    case IR_FIELD:
    case IR_SWIZZLE:
    case IR_ROW:
    case IR_SLICE:
    case IR_STEP:
    case IR_PERMUTE:
    case IR_MERGE:
    case IR_RESHAPE:
    case IR_FLATTEN:
    case IR_VIEW_OF:
    case IR_DEREFERENCE:
    case IR_OFFSET:
    case IR_ADDRESS: break;
    }
    return opaque(analysis, expr);
}

Known range_of(Analysis *analysis, IrExpr *expr) {
    if (expr->type->kind == TYPE_VIEW) {
        range_of_view(analysis, expr);
        return known_constant(0);
    }
    forget(analysis, expr);
    const Known value = evaluate(analysis, expr);
    mark_range(analysis, expr, value.range);
    return value;
}
