// Index-set splitting: a test of a thread's own index becomes the bounds of its parallel loop, so
// that what it guards needs no mask.
#include "analysis/effects.h"
#include "serialize/serialize.h"

enum { LARGEST_BOUND = 64 }; // in nodes

typedef struct {
    Builder *b;
    const ParallelNest *nest;
    int32_t budget;
    uint32_t depth; // of definitions, since which a variable may have changed
} BoundSolver;

// UNIT allows for wrapping, which a bound cannot.
static bool keeps_order(const IrExpr *expr) {
    const Type *from = expr->operands[0]->type;
    return (expr->facts & FACT_EXACT) ||
           (expr->kind == IR_CONVERT && type_is_signed_integer(expr->type) &&
            expr->type->size > from->size);
}

// Its value in the first thread of a row, with no variable that differs between threads but the
// indexes of outer loops. NULL if there is none, or if it may wrap along the row.
static IrExpr *in_first_thread(BoundSolver *solver, const IrExpr *expr) {
    const ParallelNest *nest = solver->nest;
    const Variance variance = variance_of(nest, expr);
    if (variance == VARIANCE_NONE && expr->kind == IR_VARIABLE)
        return solver->depth && expr->var->kind == VAR_MUTABLE ? NULL : make_copy(solver->b, expr);
    if (solver->budget-- < 0 || variance == VARIANCE_ANY || expr->kind == IR_CALL ||
        effects_of_node(expr))
        return NULL;
    if (expr->kind == IR_VARIABLE) {
        for (uint32_t i = 0; i < nest->rank; i++)
            if (expr->var == nest->loops[i]->var)
                return make_copy(solver->b, i + 1 == nest->rank ? nest->loops[i]->value : expr);
        const IrExpr *value = map_get_address(&nest->definitions, expr->var);
        solver->depth++;
        IrExpr *first = value ? in_first_thread(solver, value) : NULL;
        solver->depth--;
        return first;
    }
    if (variance == VARIANCE_UNIT && !keeps_order(expr))
        return NULL;
    IrExpr *copy = ir_copy_node(solver->b->session, expr);
    for (uint32_t i = 0; i < expr->operand_count; i++)
        if (!(copy->operands[i] = in_first_thread(solver, expr->operands[i])))
            return NULL;
    return copy;
}

static IrExpr *solve(Builder *b, const ParallelNest *nest, const IrExpr *expr) {
    return type_is_integer(expr->type) && expr->type->kind != TYPE_U64
               ? in_first_thread(&(BoundSolver){b, nest, LARGEST_BOUND, 0}, expr)
               : NULL;
}

// The first thread whose value is not below `limit`, or with `or_equal` is above it.
static IrExpr *first_beyond(Builder *b, const IrStmt *loop, const IrExpr *first,
                            const IrExpr *limit, bool or_equal) {
    const Type *wide = type_scalar(TYPE_U64);
    IrExpr *gap = make_binary(b, OP_SUBTRACT, make_cast(b, wide, make_copy(b, limit)),
                              make_cast(b, wide, make_copy(b, first)));
    gap = make_binary(b, OP_MIN, gap, make_int(b, wide, loop->most_threads));
    IrExpr *count =
        make_choice(b, make_binary(b, OP_LESS_EQUAL, make_copy(b, first), make_copy(b, limit)),
                    make_plus(b, make_cast(b, I64_TYPE, gap), or_equal), make_zero(b, I64_TYPE));
    IrExpr *beyond =
        make_binary(b, OP_ADD, make_cast(b, I64_TYPE, make_copy(b, loop->value)), count);
    return make_cast(b, loop->var->type, make_binary(b, OP_MIN, beyond, make_copy(b, loop->end)));
}

typedef enum { BELOW = 1, EQUAL = 2, ABOVE = 4 } Outcome;

static unsigned outcomes_of(const IrExpr *test) {
    static const Operation TESTS[] = {[BELOW] = OP_LESS,
                                      [EQUAL] = OP_EQUAL,
                                      [BELOW | EQUAL] = OP_LESS_EQUAL,
                                      [ABOVE] = OP_GREATER,
                                      [BELOW | ABOVE] = OP_NOT_EQUAL,
                                      [EQUAL | ABOVE] = OP_GREATER_EQUAL};
    for (unsigned outcomes = BELOW; outcomes < COUNT_OF(TESTS); outcomes++)
        if (ir_is_operation(test, TESTS[outcomes]))
            return outcomes;
    return 0;
}

static bool is_named(const IrExpr *expr) {
    return is_private_leaf(expr->kind == IR_CONVERT ? expr->operands[0] : expr);
}

// A test that only some threads come to may be safe to work out only in those.
static bool take_comparison(Builder *b, const ParallelNest *nest, const IrExpr *test, bool wanted,
                            ThreadBounds *bounds) {
    unsigned outcomes = outcomes_of(test);
    if (!outcomes ||
        (bounds->tests++ && !(is_named(test->operands[0]) && is_named(test->operands[1]))))
        return false;
    const bool is_mirrored = variance_of(nest, test->operands[1]) == VARIANCE_UNIT;
    const IrExpr *own = test->operands[is_mirrored], *other = test->operands[!is_mirrored];
    outcomes ^= wanted ? 0 : BELOW | EQUAL | ABOVE;
    if (is_mirrored)
        outcomes =
            (outcomes & EQUAL) | (outcomes & BELOW ? ABOVE : 0) | (outcomes & ABOVE ? BELOW : 0);
    if (outcomes == (BELOW | ABOVE) || variance_of(nest, own) != VARIANCE_UNIT ||
        variance_of(nest, other) > VARIANCE_ROWS)
        return false;
    const IrExpr *first = solve(b, nest, own), *limit = solve(b, nest, other);
    if (!first || !limit)
        return false;
    if (!(outcomes & BELOW)) {
        IrExpr *start = first_beyond(b, innermost_loop(nest), first, limit, !(outcomes & EQUAL));
        bounds->start = bounds->start ? make_binary(b, OP_MAX, bounds->start, start) : start;
    }
    if (!(outcomes & ABOVE)) {
        IrExpr *end = first_beyond(b, innermost_loop(nest), first, limit, outcomes & EQUAL);
        bounds->end = bounds->end ? make_binary(b, OP_MIN, bounds->end, end) : end;
    }
    return true;
}

// Gives what is left to be tested for `test` to be as `wanted`, or NULL.
static IrExpr *take_tests(Builder *b, const ParallelNest *nest, IrExpr *test, bool wanted,
                          ThreadBounds *bounds) {
    if (ir_is_operation(test, OP_NOT))
        return take_tests(b, nest, test->operands[0], !wanted, bounds);
    if (test->kind == (wanted ? IR_AND : IR_OR)) {
        IrExpr *left = take_tests(b, nest, test->operands[0], wanted, bounds);
        return make_and(b, left, take_tests(b, nest, test->operands[1], wanted, bounds));
    }
    if (take_comparison(b, nest, test, wanted, bounds))
        return NULL;
    bounds->tests++;
    return wanted ? test : make_not(b, test);
}

bool take_guard(Builder *b, const ParallelNest *nest, IrStmt **stmt, ThreadBounds *bounds) {
    IrStmt *guard = *stmt;
    if (guard->kind != IR_IF || guard->otherwise || ir_contains(guard->value, IR_CALL) ||
        !fills_a_vector(nest))
        return false;
    IrExpr *rest = take_tests(b, nest, guard->value, true, bounds);
    if (!bounds->start && !bounds->end)
        return false;
    guard->value = rest;
    *stmt = rest ? guard : guard->body;
    return true;
}

// The first thread starts lowest, and so takes the most trips.
bool rotate_strided_loop(Builder *b, const ParallelNest *nest, IrStmt *loop) {
    if (loop->kind != IR_FOR || loop->counts_down || nest->rank > 1 ||
        variance_of(nest, loop->value) != VARIANCE_UNIT || variance_of(nest, loop->end) ||
        variance_of(nest, loop->step) || loop->var->type->size < I32_TYPE->size ||
        !type_is_signed_integer(loop->var->type) ||
        ir_count_statements(loop->body, IR_BREAK, IR_RETURN))
        return false;
    const IrStmt *threads = innermost_loop(nest);
    IrExpr *first = solve(b, nest, loop->value);
    if (!first)
        return false;
    b->span = loop->span;
    IrVar *index = loop->var;
    loop->var = make_variable(b, VAR_INDEX, session_format(b->session, "%s_first", index->name),
                              index->type);
    IrExpr *lead =
        make_exact(b, OP_SUBTRACT, make_ref(b, threads->var), make_copy(b, threads->value));
    lead = make_cast(b, index->type, lead);
    IrChain outer = begin_chain(b);
    index->kind = VAR_LET;
    add_declaration(b, index, make_exact(b, OP_ADD, make_ref(b, loop->var), make_copy(b, lead)));
    ir_append(&b->out, loop->body);
    IrStmt *body = end_chain(b, outer);
    // The distance to the end may not fit the index's own type.
    const Type *distance = type_unsigned(index->type->size);
    IrExpr *left = make_binary(b, OP_SUBTRACT, make_cast(b, distance, make_copy(b, loop->end)),
                               make_cast(b, distance, make_ref(b, loop->var)));
    left = make_binary(b, OP_MIN, left, make_int(b, distance, threads->most_threads));
    outer = begin_chain(b);
    add_if(b, make_binary(b, OP_LESS, lead, make_cast(b, index->type, left)), body, NULL);
    loop->body = end_chain(b, outer);
    loop->value = first;
    return true;
}
