// Loop versioning: an innermost loop whose indexes move in step with it gets a copy that needs no
// checks, chosen by one test of its ends.
#include "ir/clone.h"
#include "schedule/scheduler.h"

enum { LARGEST_LOOP = 400, LARGEST_INDEX = 40, MOST_ACCESSES = 12 };

typedef struct {
    IrExpr *view, *index;
    uint32_t dimension;
    uint32_t extent; // elements from the index on
} CheckedIndex;

typedef struct {
    Builder *b;
    IrStmt *loop;
    Map declared; // inside the loop, to the declaration
    LIST(CheckedIndex) accesses;
    uint32_t size;
    bool has_inner_loop;
    int budget;
} Versioner;

static void survey_stmt(IrStmt *stmt, void *context) {
    Versioner *versioner = context;
    versioner->has_inner_loop |= ir_is_loop(stmt);
    if (stmt->var && versioner->size < LARGEST_LOOP)
        map_put_address(versioner->b->session, &versioner->declared, stmt->var, stmt);
}

static bool is_linear(const IrExpr *expr) {
    if (expr->kind != IR_OPERATION)
        return expr->kind == IR_CONVERT || expr->kind == IR_CONSTANT;
    return expr->operation == OP_ADD || expr->operation == OP_SUBTRACT ||
           expr->operation == OP_MULTIPLY || expr->operation == OP_NEGATE;
}

// An index as it would read outside the loop, with the loop's index at `at`. NULL if it depends on
// anything else that changes.
static IrExpr *index_at(Versioner *versioner, const IrExpr *expr, const IrExpr *at) {
    if (!type_is_integer(expr->type) || versioner->budget-- <= 0)
        return NULL;
    if (expr->kind == IR_VARIABLE) {
        if (expr->var == versioner->loop->var)
            return make_copy(versioner->b, at);
        const IrStmt *declaration = map_get_address(&versioner->declared, expr->var);
        if (expr->var->kind == VAR_MUTABLE)
            return NULL;
        return declaration ? index_at(versioner, declaration->value, at)
                           : make_ref(versioner->b, expr->var);
    }
    IrExpr *copy = is_linear(expr) ? ir_copy_node(versioner->b->session, expr) : NULL;
    for (uint32_t i = 0; copy && i < expr->operand_count; i++) {
        copy->operands[i] = index_at(versioner, expr->operands[i], at);
        if (!copy->operands[i])
            return NULL;
    }
    return copy;
}

static IrExpr *wide_index_at(Versioner *versioner, const IrExpr *index, const IrExpr *at) {
    versioner->budget = LARGEST_INDEX;
    IrExpr *moved = index->type->kind == TYPE_U64 ? NULL : index_at(versioner, index, at);
    return moved ? make_cast(versioner->b, I64_TYPE, moved) : NULL;
}

static void note_access(Versioner *versioner, CheckedIndex access) {
    for (uint32_t i = 0; i < versioner->accesses.count; i++) {
        const CheckedIndex *other = &versioner->accesses.items[i];
        if (other->dimension == access.dimension && other->extent == access.extent &&
            ir_same(other->view, access.view) && ir_same(other->index, access.index))
            return;
    }
    if (versioner->accesses.count < MOST_ACCESSES &&
        wide_index_at(versioner, access.index, versioner->loop->value))
        PUSH(versioner->b->session, versioner->accesses, access);
}

static void count_node(IrExpr *expr, void *context) {
    (void)expr;
    ((Versioner *)context)->size++;
}

static void find_accesses(IrExpr *expr, void *context) {
    Versioner *versioner = context;
    const bool is_block = ir_is_operation(expr, OP_LOAD) || ir_is_operation(expr, OP_STORE);
    if ((expr->kind != IR_ELEMENT && !is_block) || expr->is_unchecked)
        return;
    IrExpr *view = expr->operands[0];
    if (view->kind != IR_VARIABLE || map_get_address(&versioner->declared, view->var))
        return;
    if (is_block && !(expr->facts & FACT_SAFE)) {
        const IrExpr *block = expr->operation == OP_LOAD ? expr : expr->operands[2];
        note_access(versioner, (CheckedIndex){view, expr->operands[1], 0, block->type->count});
    }
    for (uint32_t i = 1; !is_block && i < expr->operand_count; i++)
        if (!(expr->operands[i]->facts & FACT_IN_RANGE))
            note_access(versioner, (CheckedIndex){view, expr->operands[i], i - 1, 1});
}

static IrExpr *all_inside_at(Versioner *versioner, IrExpr *test, const IrExpr *at) {
    Builder *b = versioner->b;
    for (uint32_t i = 0; i < versioner->accesses.count; i++) {
        const CheckedIndex *access = &versioner->accesses.items[i];
        IrExpr *index = wide_index_at(versioner, access->index, at);
        IrExpr *last =
            make_plus(b, make_dimension(b, make_copy(b, access->view), access->dimension),
                      -(int64_t)access->extent);
        test = make_and(
            b, test, make_binary(b, OP_GREATER_EQUAL, make_copy(b, index), make_zero(b, I64_TYPE)));
        test = make_and(b, test, make_binary(b, OP_LESS_EQUAL, index, last));
    }
    return test;
}

static bool is_candidate(Versioner *versioner) {
    IrStmt *loop = versioner->loop;
    if (loop->kind != IR_FOR || loop->step->kind != IR_CONSTANT)
        return false;
    ir_walk(loop->body, &(IrWalk){survey_stmt, count_node, versioner});
    if (versioner->has_inner_loop || versioner->size >= LARGEST_LOOP ||
        (effects_of_chain(loop->body) & (EFFECT_IN_GROUP | EFFECT_PRINTS)))
        return false;
    ir_walk(loop->body, &(IrWalk){.expr = find_accesses, .context = versioner});
    return versioner->accesses.count > 0;
}

static void add_both_versions(Versioner *versioner) {
    Builder *b = versioner->b;
    IrStmt *loop = versioner->loop;
    b->span = loop->span;
    loop->value =
        make_frozen(b, session_format(b->session, "%s_start", loop->var->name), loop->value);
    loop->end = make_frozen(b, session_format(b->session, "%s_end", loop->var->name), loop->end);
    IrExpr *test = make_binary(b, loop->counts_down ? OP_GREATER : OP_LESS,
                               make_copy(b, loop->value), make_copy(b, loop->end));
    test = all_inside_at(versioner, test, loop->value);
    test = all_inside_at(versioner, test,
                         make_plus(b, make_copy(b, loop->end), loop->counts_down ? 1 : -1));
    Cloner cloner = {.session = b->session, .owner = b->function};
    add_if(b, test, clone_stmt(&cloner, loop), loop);
}

static bool version_in_chain(Builder *b, IrStmt **chain) {
    const IrChain outer = begin_chain(b);
    bool changed = false;
    for (IrStmt *rest = *chain, *stmt; (stmt = ir_take_first(&rest));) {
        Versioner versioner = {.b = b, .loop = stmt};
        if (is_candidate(&versioner)) {
            add_both_versions(&versioner);
            changed = true;
            continue;
        }
        changed |= version_in_chain(b, &stmt->body);
        changed |= version_in_chain(b, &stmt->otherwise);
        ir_append(&b->out, stmt);
    }
    *chain = end_chain(b, outer);
    return changed;
}

bool version_loops(Scheduler *s) {
    bool changed = false;
    for (uint32_t i = 0; i < s->unit->functions.count; i++) {
        IrFunction *function = s->unit->functions.items[i];
        if (!ir_count_statements(function->body, IR_FOR, IR_FOR))
            continue;
        unit_analyse(s->unit);
        Builder b = builder_for(s->unit, function);
        // The loops over the indexes of a tile at an edge are not worth a copy.
        IrStmt **chain =
            function == s->unit->kernel && s->whole ? &s->whole->body : &function->body;
        changed |= version_in_chain(&b, chain);
    }
    return changed;
}
