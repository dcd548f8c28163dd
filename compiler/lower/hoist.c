// Moves the checks of an innermost loop out of it, where its indexes move in step with it.
#include "analysis/effects.h"
#include "ir/clone.h"
#include "lower/rewrite.h"

enum { LARGEST_LOOP = 400, LARGEST_INDEX = 40, MOST_ACCESSES = 12 };

typedef struct {
    IrExpr *view, *index;
    uint32_t dimension;
    uint32_t extent; // elements from the index on
} Access;

typedef struct {
    Builder *b;
    IrStmt *loop;
    Map declared; // inside the loop, to the declaration
    LIST(Access) accesses;
    uint32_t size;
    bool has_inner_loop;
    int budget;
} Hoister;

static void survey_stmt(IrStmt *stmt, void *context) {
    Hoister *hoister = context;
    hoister->has_inner_loop |= ir_is_loop(stmt);
    if (stmt->var && hoister->size < LARGEST_LOOP)
        map_put_address(hoister->b->session, &hoister->declared, stmt->var, stmt);
}

static bool is_linear(const IrExpr *expr) {
    if (expr->kind != IR_OPERATION)
        return expr->kind == IR_CONVERT || expr->kind == IR_CONSTANT;
    return expr->operation == OP_ADD || expr->operation == OP_SUBTRACT ||
           expr->operation == OP_MULTIPLY || expr->operation == OP_NEGATE;
}

// An index as it would read outside the loop, with the loop's index at `at`. NULL if it depends on
// anything else that changes.
static IrExpr *index_at(Hoister *hoister, const IrExpr *expr, const IrExpr *at) {
    if (!type_is_integer(expr->type) || hoister->budget-- <= 0)
        return NULL;
    if (expr->kind == IR_VARIABLE) {
        if (expr->var == hoister->loop->var)
            return make_copy(hoister->b, at);
        const IrStmt *declaration = map_get_address(&hoister->declared, expr->var);
        if (expr->var->kind == VAR_MUTABLE)
            return NULL;
        return declaration ? index_at(hoister, declaration->value, at)
                           : make_ref(hoister->b, expr->var);
    }
    IrExpr *copy = is_linear(expr) ? ir_copy_node(hoister->b->session, expr) : NULL;
    for (uint32_t i = 0; copy && i < expr->operand_count; i++) {
        copy->operands[i] = index_at(hoister, expr->operands[i], at);
        if (!copy->operands[i])
            return NULL;
    }
    return copy;
}

static IrExpr *wide_index_at(Hoister *hoister, const IrExpr *index, const IrExpr *at) {
    hoister->budget = LARGEST_INDEX;
    IrExpr *moved = index->type->kind == TYPE_U64 ? NULL : index_at(hoister, index, at);
    return moved ? make_cast(hoister->b, I64_TYPE, moved) : NULL;
}

static void note_access(Hoister *hoister, Access access) {
    for (uint32_t i = 0; i < hoister->accesses.count; i++) {
        const Access *other = &hoister->accesses.items[i];
        if (other->dimension == access.dimension && other->extent == access.extent &&
            ir_same(other->view, access.view) && ir_same(other->index, access.index))
            return;
    }
    if (hoister->accesses.count < MOST_ACCESSES &&
        wide_index_at(hoister, access.index, hoister->loop->value))
        PUSH(hoister->b->session, hoister->accesses, access);
}

static void count_node(IrExpr *expr, void *context) {
    (void)expr;
    ((Hoister *)context)->size++;
}

static void find_accesses(IrExpr *expr, void *context) {
    Hoister *hoister = context;
    const bool is_block = ir_is_operation(expr, OP_LOAD) || ir_is_operation(expr, OP_STORE);
    if ((expr->kind != IR_ELEMENT && !is_block) || expr->is_unchecked)
        return;
    IrExpr *view = expr->operands[0];
    if (view->kind != IR_VARIABLE || map_get_address(&hoister->declared, view->var))
        return;
    if (is_block && !(expr->facts & FACT_SAFE)) {
        const IrExpr *block = expr->operation == OP_LOAD ? expr : expr->operands[2];
        note_access(hoister, (Access){view, expr->operands[1], 0, block->type->count});
    }
    for (uint32_t i = 1; !is_block && i < expr->operand_count; i++)
        if (!(expr->operands[i]->facts & FACT_IN_RANGE))
            note_access(hoister, (Access){view, expr->operands[i], i - 1, 1});
}

static IrExpr *all_inside_at(Hoister *hoister, IrExpr *test, const IrExpr *at) {
    Builder *b = hoister->b;
    for (uint32_t i = 0; i < hoister->accesses.count; i++) {
        const Access *access = &hoister->accesses.items[i];
        IrExpr *index = wide_index_at(hoister, access->index, at);
        IrExpr *last =
            make_plus(b, make_dimension(b, make_copy(b, access->view), access->dimension),
                      -(int64_t)access->extent);
        test = make_and(
            b, test, make_binary(b, OP_GREATER_EQUAL, make_copy(b, index), make_zero(b, I64_TYPE)));
        test = make_and(b, test, make_binary(b, OP_LESS_EQUAL, index, last));
    }
    return test;
}

static bool is_candidate(Hoister *hoister) {
    IrStmt *loop = hoister->loop;
    if (loop->kind != IR_FOR || loop->step->kind != IR_CONSTANT)
        return false;
    ir_walk(loop->body, &(IrWalk){survey_stmt, count_node, hoister});
    if (hoister->has_inner_loop || hoister->size >= LARGEST_LOOP ||
        (effects_of_chain(loop->body) & (EFFECT_IN_GROUP | EFFECT_PRINTS)))
        return false;
    ir_walk(loop->body, &(IrWalk){.expr = find_accesses, .context = hoister});
    return hoister->accesses.count > 0;
}

static void add_both_versions(Hoister *hoister) {
    Builder *b = hoister->b;
    IrStmt *loop = hoister->loop;
    b->span = loop->span;
    loop->value =
        make_frozen(b, session_format(b->session, "%s_start", loop->var->name), loop->value);
    loop->end = make_frozen(b, session_format(b->session, "%s_end", loop->var->name), loop->end);
    IrExpr *test = make_binary(b, loop->counts_down ? OP_GREATER : OP_LESS,
                               make_copy(b, loop->value), make_copy(b, loop->end));
    test = all_inside_at(hoister, test, loop->value);
    test = all_inside_at(hoister, test,
                         make_plus(b, make_copy(b, loop->end), loop->counts_down ? 1 : -1));
    Cloner cloner = {.session = b->session, .owner = b->function};
    add_if(b, test, clone_stmt(&cloner, loop), loop);
}

static bool hoist_in_chain(Builder *b, IrStmt **chain) {
    const IrChain outer = begin_chain(b);
    bool changed = false;
    for (IrStmt *stmt = *chain, *next; stmt; stmt = next) {
        next = stmt->next;
        stmt->next = NULL;
        Hoister hoister = {.b = b, .loop = stmt};
        if (is_candidate(&hoister)) {
            add_both_versions(&hoister);
            changed = true;
            continue;
        }
        changed |= hoist_in_chain(b, &stmt->body);
        changed |= hoist_in_chain(b, &stmt->otherwise);
        ir_append(&b->out, stmt);
    }
    *chain = end_chain(b, outer);
    return changed;
}

bool hoist_checks(Session *session, IrFunction *function) {
    Builder b = {.session = session, .function = function};
    return hoist_in_chain(&b, &function->body);
}
