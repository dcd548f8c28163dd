// Finds races by running the first few indexes of a launch whose axes are long, on what is known
// whatever its arguments. It passes over code that might not run, so each race that it finds is
// real.
#include "analysis/effects.h"
#include "ir/arithmetic.h"
#include "reduce/uses.h"

enum { MOST_POINTS = 256, MOST_WORK = 200000, SHORTEST_LONG_AXIS = 1 << 28 };

// `number` more than something that is not known, but that equal symbols share. The symbol of a
// plain number is 0.
typedef struct {
    uint64_t symbol, number;
    bool is_huge; // the symbol is the length of an axis
} Sample;

typedef struct {
    const IrExpr *place;
    uint32_t point;
    Sample value;
    bool is_write;
} Touch;

typedef struct {
    Session *session, *scratch;
    const IrFunction *kernel;
    const ViewUses **watched; // by id, as are the samples
    Sample *samples;
    Map touches;
    uint32_t point;
    uint64_t strangers;
    bool warns;
} RaceFinder;

static uint64_t stirred(uint64_t hash, uint64_t value) {
    hash = (hash + value + 1) * UINT64_C(0x9E3779B97F4A7C15);
    return (hash ^ hash >> 29) | 1;
}

static uint64_t with_sample(uint64_t hash, Sample sample) {
    return stirred(stirred(hash, sample.symbol), sample.number);
}

// Equal to nothing else.
static Sample stranger(RaceFinder *finder) {
    return (Sample){.symbol = stirred(UINT64_MAX / 3, ++finder->strangers)};
}

static void report_race(RaceFinder *finder, IrVar *view, const Touch *first, const Touch *second) {
    Session *session = finder->session;
    const Touch *write = first->is_write ? first : second, *other = write == first ? second : first;
    const char *written = span_text(session, write->place->span);
    const bool is_harmless = other->is_write && write->place == other->place &&
                             with_sample(0, write->value) == with_sample(0, other->value);
    const ViewUses *uses = finder->watched[view->id];
    finder->watched[view->id] = is_harmless ? uses : NULL;
    if (is_harmless && finder->warns && !uses->sites.count)
        report_warning(session, write->place->span,
                       "several indexes of `%s` write `%s` at once, which is a data race; use "
                       "`atomic_store`",
                       finder->kernel->name, written);
    finder->warns = false;
    if (is_harmless)
        return;
    const bool is_one_place = ir_same(write->place, other->place),
               is_near_miss = is_one_place && uses->sites.count;
    Diagnostic *error = report_error(
        session, write->place->span,
        "data race: one index of `%s` writes `%s`, and another %s that element; %s",
        finder->kernel->name, written, other->is_write ? "writes" : "reads",
        is_near_miss   ? "a reduction has one operator for all of a view, and no other use of it"
        : is_one_place ? "to combine their values, use the view only with `+=`, `min` or the like"
                       : "write the results to another view");
    if (is_near_miss)
        report_note(session, error, uses->other_use, "`%s` is also used in another way here",
                    view->name);
    else
        report_note(session, error, other->place->span, "the other index %s it here",
                    other->is_write ? "writes" : "reads");
}

static void note_touch(RaceFinder *finder, IrVar *view, uint64_t cell, Touch touch) {
    for (int is_write = 1; is_write >= !touch.is_write && finder->watched[view->id]; is_write--) {
        const uint64_t key = stirred(cell, (uint64_t)is_write);
        const Touch *earlier = map_get(&finder->touches, &key, sizeof key);
        if (earlier && earlier->point != touch.point)
            report_race(finder, view, earlier, &touch);
    }
    const uint64_t key = stirred(cell, touch.is_write);
    if (!map_get(&finder->touches, &key, sizeof key))
        map_put(finder->scratch, &finder->touches, &key, sizeof key,
                session_copy(finder->scratch, &touch, sizeof touch));
}

static Sample sample_of(RaceFinder *finder, const IrExpr *expr);

static uint64_t with_node(uint64_t hash, const IrExpr *expr) {
    hash = stirred(stirred(hash, expr->kind), expr->operation);
    const bool has_payload = expr->kind != IR_ELEMENT && !ir_is_operation(expr, OP_LOAD);
    return stirred(stirred(hash, has_payload ? expr->bits : 0), (uintptr_t)expr->type);
}

// A name for the memory of a place in a parameter. 0 if it may be out of range.
static uint64_t cell_of(RaceFinder *finder, const IrExpr *place) {
    uint64_t cell = ir_is_part(place) ? cell_of(finder, place->operands[0])
                                      : stirred(0, viewed_parameter(place->operands[0])->id);
    bool exists = cell;
    for (uint32_t i = 1; i < place->operand_count; i++) {
        const Sample index = sample_of(finder, place->operands[i]);
        exists &= index.symbol || (int64_t)index.number >= 0;
        cell = with_sample(cell, index);
    }
    return exists ? with_node(cell, place) : 0;
}

static IrVar *parameter_of(const IrExpr *place) {
    place = ir_whole(place);
    return place->kind == IR_ELEMENT ? viewed_parameter(place->operands[0]) : NULL;
}

static Sample read_place(RaceFinder *finder, const IrExpr *place) {
    IrVar *view = parameter_of(place);
    const uint64_t cell = cell_of(finder, place);
    if (cell && finder->watched[view->id])
        note_touch(finder, view, cell, (Touch){place, finder->point, .is_write = false});
    return cell && view->mode == MODE_IN && !finder->kernel->in_place.count
               ? (Sample){.symbol = cell}
               : stranger(finder);
}

static Sample sample_branch(RaceFinder *finder, const IrExpr *expr) {
    const Sample condition = sample_of(finder, expr->operands[0]);
    if (condition.symbol)
        return stranger(finder);
    if (expr->kind == IR_CHOOSE)
        return sample_of(finder, expr->operands[condition.number ? 1 : 2]);
    return condition.number == (expr->kind == IR_AND) ? sample_of(finder, expr->operands[1])
                                                      : condition;
}

// A length stands in for any great number, unless the result would depend on which.
static bool apply_to_samples(const IrExpr *expr, const Sample *operands, Sample *result) {
    const Operation operation = expr->operation;
    Bits first[3] = {0}, second[3] = {0};
    for (uint32_t i = 0; i < expr->operand_count; i++) {
        if ((operands[i].symbol && !operands[i].is_huge) ||
            !type_is_scalar(expr->operands[i]->type) ||
            (operands[i].is_huge && i == 0 && expr->operand_count > 1 && operands[1].is_huge))
            return false;
        first[i] = operands[i].number + (operands[i].is_huge ? SHORTEST_LONG_AXIS : 0);
        second[i] = operands[i].number + (operands[i].is_huge ? SHORTEST_LONG_AXIS + 1 : 0);
    }
    const bool has_huge = first[0] != second[0] || first[1] != second[1] || first[2] != second[2];
    const bool is_monotonic = operation_info(operation)->signature == SIGNATURE_TEST ||
                              operation == OP_MIN || operation == OP_CLAMP || operation == OP_MOD ||
                              (operation == OP_REMAINDER && !operands[0].is_huge);
    if ((has_huge && (!is_monotonic || (operation == OP_MOD && operands[0].is_huge))) ||
        (operation_has(operation, TRAIT_DIVIDES) && !first[1]))
        return false;
    *result = (Sample){.number = arithmetic_apply(operation, expr->operands[0]->type, first)};
    return result->number == arithmetic_apply(operation, expr->operands[0]->type, second);
}

static bool fold_samples(const IrExpr *expr, const Sample *operands, Sample *result) {
    const Type *type = expr->operand_count ? expr->operands[0]->type : VOID_TYPE;
    if (!type_is_integer(type) && type != BOOL_TYPE)
        return false;
    if (expr->kind == IR_CONVERT && type_is_integer(expr->type)) {
        *result = operands[0];
        result->number = arithmetic_convert(type, expr->type, result->number);
        return !result->symbol || (expr->type == I64_TYPE && type != U32_TYPE);
    }
    if (expr->kind != IR_OPERATION || expr->operation > OP_SELECT ||
        !arithmetic_has(expr->operation))
        return false;
    const bool adds = expr->operation == OP_ADD;
    if ((adds || expr->operation == OP_SUBTRACT) && type == I64_TYPE &&
        (!operands[1].symbol || (adds && !operands[0].symbol))) {
        *result = operands[operands[1].symbol != 0];
        result->number = operands[0].number + (adds ? operands[1].number : -operands[1].number);
        return true;
    }
    return apply_to_samples(expr, operands, result);
}

static Sample sample_of(RaceFinder *finder, const IrExpr *expr) {
    if (expr->kind == IR_CONSTANT)
        return (Sample){type_is_scalar(expr->type) ? 0 : with_node(0, expr), expr->bits, false};
    if (expr->kind == IR_VARIABLE)
        return expr->var->kind == VAR_MUTABLE ? stranger(finder) : finder->samples[expr->var->id];
    if (parameter_of(expr))
        return read_place(finder, expr);
    if (ir_branches(expr))
        return sample_branch(finder, expr);
    Sample operands[3] = {0}, result;
    uint64_t symbol = with_node(0, expr);
    for (uint32_t i = ir_takes_place(expr); i < expr->operand_count; i++)
        symbol =
            with_sample(symbol, operands[i < 3 ? i : 0] = sample_of(finder, expr->operands[i]));
    if (expr->kind == IR_TARGET || ir_takes_place(expr) || effects_of_node(expr))
        return stranger(finder);
    return fold_samples(expr, operands, &result) ? result : (Sample){.symbol = symbol};
}

static void run_assignment(RaceFinder *finder, const IrStmt *stmt) {
    IrVar *view = parameter_of(stmt->target);
    const uint64_t cell = view ? cell_of(finder, stmt->target) : 0;
    const Sample value = sample_of(finder, stmt->value);
    if (cell && finder->watched[view->id])
        note_touch(finder, view, cell, (Touch){stmt->target, finder->point, value, true});
}

static bool run_chain(RaceFinder *finder, const IrStmt *chain);

static void run_first_trip(RaceFinder *finder, const IrStmt *loop) {
    const Sample start = sample_of(finder, loop->value), end = sample_of(finder, loop->end);
    finder->samples[loop->var->id] = start;
    if (!loop->counts_down && !loop->has_signed_step && !start.symbol &&
        type_is_signed_integer(loop->var->type) &&
        (end.is_huge || (!end.symbol && (int64_t)start.number < (int64_t)end.number)))
        run_chain(finder, loop->body);
}

// False unless the next statement is sure to run.
static bool run_statement(RaceFinder *finder, const IrStmt *stmt) {
    if (stmt->kind == IR_ASSIGN) {
        run_assignment(finder, stmt);
        return true;
    }
    if (stmt->kind == IR_FOR)
        run_first_trip(finder, stmt);
    if (ir_is_loop(stmt))
        return !ir_count_statements(stmt->body, IR_RETURN, IR_RETURN);
    const Sample value = stmt->value ? sample_of(finder, stmt->value) : (Sample){.number = 1};
    if (stmt->kind == IR_DECLARE)
        finder->samples[stmt->var->id] = value;
    if (stmt->kind == IR_IF && value.symbol)
        return !ir_count_statements(stmt->body, IR_BREAK, IR_RETURN) &&
               !ir_count_statements(stmt->otherwise, IR_BREAK, IR_RETURN);
    if (stmt->kind == IR_IF || stmt->kind == IR_BLOCK)
        return run_chain(finder, value.number ? stmt->body : stmt->otherwise);
    return !ir_is_jump(stmt);
}

static bool run_chain(RaceFinder *finder, const IrStmt *chain) {
    while (chain && run_statement(finder, chain))
        chain = chain->next;
    return !chain;
}

// How many of an axis' first indexes exist in every long launch; 0 if that is not known.
static uint64_t enter_axis(RaceFinder *finder, const IrAxis *axis, uint64_t side) {
    const IrExpr *end = axis->end;
    if (axis->start->kind == IR_CONSTANT && end->kind == IR_CONSTANT)
        return (uint64_t)wide_max(
            0, wide_min(side, (Wide)(int64_t)end->bits - (int64_t)axis->start->bits));
    if (end->high < SHORTEST_LONG_AXIS || axis->start->kind != IR_CONSTANT)
        return axis->start->kind != IR_CONSTANT && end->kind != IR_CONSTANT;
    while (end->kind == IR_CONVERT ||
           ((ir_is_operation(end, OP_ADD) || ir_is_operation(end, OP_SUBTRACT)) &&
            end->operands[1]->kind == IR_CONSTANT))
        end = end->operands[0];
    if (end->kind == IR_VARIABLE)
        finder->samples[end->var->id].is_huge = true;
    return side;
}

// The side of a cube of indexes that the budget allows.
static uint64_t side_of_corner(const IrFunction *kernel) {
    const uint64_t most = (uint64_t)wide_min(MOST_POINTS, MOST_WORK / (ir_size(kernel->body) + 1));
    for (uint64_t side = 2;; side++) {
        uint64_t points = 1;
        for (uint32_t a = 0; a < kernel->axes.count; a++)
            points *= side + 1;
        if (points > most)
            return side;
    }
}

void races_report(Session *session, const KernelUnit *unit, const ViewUses *const *watched,
                  bool warns) {
    const IrFunction *kernel = unit->kernel;
    RaceFinder finder = {session,
                         unit->scratch,
                         kernel,
                         NEW_ARRAY(unit->scratch, const ViewUses *, kernel->variable_count),
                         NEW_ARRAY(unit->scratch, Sample, kernel->variable_count),
                         .warns = warns};
    for (uint32_t id = 0; id < kernel->variable_count; id++)
        finder.samples[id] = stranger(&finder);
    for (uint32_t i = 0; i < kernel->parameters.count; i++)
        finder.watched[kernel->parameters.items[i]->id] = watched[i];
    const uint64_t side = side_of_corner(kernel);
    uint64_t sides[MAX_RANK], points = 1;
    for (uint32_t a = 0; a < kernel->axes.count; a++)
        points *= sides[a] = enter_axis(&finder, &kernel->axes.items[a], side);
    for (; finder.point < points; finder.point++) {
        uint64_t rest = finder.point;
        for (uint32_t a = kernel->axes.count; a-- > 0; rest /= sides[a]) {
            Sample *index = &finder.samples[kernel->axes.items[a].index->id];
            *index = sample_of(&finder, kernel->axes.items[a].start);
            index->number += rest % sides[a];
        }
        run_chain(&finder, kernel->body);
    }
}
