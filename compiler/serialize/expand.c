// Carries each thread's variables from one region to another: by computing them again where that is
// cheap, which keeps subscripts plain, and else by scalar expansion.
#include "analysis/effects.h"
#include "serialize/serialize.h"

enum { LARGEST_RECOMPUTED = 24 }; // in nodes

// A variable that a region declares at its own level.
typedef struct {
    IrStmt *declaration;
    uint32_t region;
    uint32_t size; // of its value with all that it recomputes; 0 if it cannot be recomputed
    bool crosses;
    IrVar *array;
} RegionVariable;

typedef struct {
    Distributor *distributor;
    const ParallelNest *nest;
    Map carried;
    const ParallelRegion *region;
    uint32_t position;
} ScalarExpander;

static RegionVariable *carried_by(const ScalarExpander *expander, const IrExpr *expr) {
    return expr->kind == IR_VARIABLE ? map_get_address(&expander->carried, expr->var) : NULL;
}

// A variable that changes is only a place here, whose address stays the same.
static bool can_recompute(const ScalarExpander *expander, const IrExpr *expr, uint32_t *size) {
    const RegionVariable *carried = carried_by(expander, expr);
    *size += carried && carried->size ? carried->size : 1;
    if (expr->kind == IR_ADDRESS && expr->operands[0]->kind == IR_VARIABLE)
        return true;
    if (expr->kind == IR_VARIABLE)
        return expr->var->kind != VAR_MUTABLE && expr->var->kind != VAR_SHARED;
    bool can =
        expr->kind != IR_CALL && !effects_of_node(expr) && !type_is_float(type_lane(expr->type));
    for (uint32_t i = 0; can && i < expr->operand_count; i++)
        can = can_recompute(expander, expr->operands[i], size);
    return can;
}

static void note_declarations(ScalarExpander *expander) {
    Session *scratch = expander->distributor->scratch;
    EACH_STATEMENT (stmt, *expander->region->body) {
        if (stmt->kind != IR_DECLARE)
            continue;
        RegionVariable *carried = NEW(scratch, RegionVariable);
        *carried = (RegionVariable){stmt, expander->position, .size = 0};
        uint32_t size = 0;
        if (stmt->var->kind == VAR_LET && stmt->value &&
            can_recompute(expander, stmt->value, &size) && size <= LARGEST_RECOMPUTED)
            carried->size = size;
        map_put_address(scratch, &expander->carried, stmt->var, carried);
    }
}

static void mark_crossing(IrExpr *expr, void *context) {
    RegionVariable *carried = carried_by(context, expr);
    if (!carried || carried->crosses)
        return;
    carried->crosses = true;
    if (carried->size)
        ir_walk_expr(carried->declaration->value,
                     &(IrWalk){.expr = mark_crossing, .context = context});
}

static void find_crossing(IrExpr *expr, void *context) {
    const ScalarExpander *expander = context;
    const RegionVariable *carried = carried_by(expander, expr);
    if (carried && carried->region != expander->position)
        mark_crossing(expr, context);
}

static void find_escape(IrExpr *expr, void *context) {
    if (expr->kind == IR_ADDRESS)
        mark_crossing((IrExpr *)ir_whole(expr->operands[0]), context);
}

// A pointer that is kept may be used in any later region.
static void find_escapes(IrStmt *stmt, void *context) {
    if (stmt->value && stmt->value->type->kind == TYPE_POINTER)
        ir_walk_expr(stmt->value, &(IrWalk){.expr = find_escape, .context = context});
}

static IrExpr *thread_in_region(const ScalarExpander *expander) {
    Builder *b = expander->distributor->b;
    IrExpr *flat = NULL;
    for (uint32_t i = 0; i < expander->nest->rank; i++) {
        const IrStmt *loop = expander->nest->loops[i];
        IrExpr *own = make_exact(b, OP_SUBTRACT, make_ref(b, expander->region->indexes[i]),
                                 make_copy(b, loop->value));
        flat = flat ? make_exact(b, OP_ADD,
                                 make_exact(b, OP_MULTIPLY, flat,
                                            make_int(b, flat->type, loop->most_threads)),
                                 own)
                    : own;
    }
    return flat;
}

// An array of pointers has no name in C that the printer knows, so they are kept as integers.
static IrExpr *element_of(const ScalarExpander *expander, RegionVariable *carried) {
    Distributor *distributor = expander->distributor;
    Builder *b = distributor->b;
    const IrVar *var = carried->declaration->var;
    if (!carried->array) {
        uint32_t threads = 1;
        for (uint32_t i = 0; i < expander->nest->rank; i++)
            threads *= expander->nest->loops[i]->most_threads;
        const Type *type = var->type->kind == TYPE_POINTER ? type_scalar(TYPE_U64) : var->type;
        const IrChain outer = b->out;
        b->out = distributor->arrays;
        carried->array = add_var(b, var->name, type_array(b->session, type, threads), NULL);
        carried->array->is_written_first = true;
        distributor->arrays = b->out;
        b->out = outer;
    }
    return make_index(b, make_ref(b, carried->array), thread_in_region(expander));
}

static IrExpr *as_type(Builder *b, const Type *type, IrExpr *value) {
    const bool is_alike = (type->kind == TYPE_POINTER) == (value->type->kind == TYPE_POINTER);
    return is_alike ? value : make_node(b, IR_BITCAST, type, value, NULL);
}

static void rewrite_use(IrExpr **slot, void *context) {
    const ScalarExpander *expander = context;
    Builder *b = expander->distributor->b;
    IrExpr *expr = *slot;
    RegionVariable *carried = carried_by(expander, expr);
    for (uint32_t i = 0; i < expr->operand_count; i++)
        rewrite_use(&expr->operands[i], context);
    for (uint32_t i = 0; expr->kind == IR_VARIABLE && i < expander->nest->rank; i++)
        if (expr->var == expander->nest->loops[i]->var)
            expr->var = expander->region->indexes[i];
    if (!carried || !carried->crosses)
        return;
    if (!carried->size) {
        *slot = as_type(b, expr->type, element_of(expander, carried));
        return;
    }
    *slot = make_copy(b, carried->declaration->value);
    rewrite_use(slot, context);
}

static void rewrite_statement(IrStmt *stmt, void *context) {
    const ScalarExpander *expander = context;
    Builder *b = expander->distributor->b;
    RegionVariable *assigned = stmt->target ? carried_by(expander, stmt->target) : NULL;
    b->span = stmt->span;
    ir_visit_slots(stmt, rewrite_use, context);
    if (assigned && assigned->crosses) {
        stmt->target = element_of(expander, assigned);
        stmt->value = as_type(b, stmt->target->type, stmt->value);
    }
}

static void rewrite_region(ScalarExpander *expander) {
    Builder *b = expander->distributor->b;
    const IrChain outer = begin_chain(b);
    for (IrStmt *rest = *expander->region->body, *stmt; (stmt = ir_take_first(&rest));) {
        RegionVariable *carried = stmt->var ? map_get_address(&expander->carried, stmt->var) : NULL;
        b->span = stmt->span;
        if (carried && carried->crosses && carried->size)
            continue;
        if (carried && carried->crosses)
            add_assignment(b, make_ref(b, stmt->var),
                           stmt->value ? stmt->value : make_zero(b, stmt->var->type));
        else
            ir_append(&b->out, stmt);
    }
    *expander->region->body = end_chain(b, outer);
    ir_walk(*expander->region->body, &(IrWalk){.stmt = rewrite_statement, .context = expander});
}

void expand_variables(Distributor *distributor, const ParallelNest *nest,
                      ParallelRegionList regions) {
    ScalarExpander expander = {distributor, nest, .position = 0};
    for (; expander.position < regions.count; expander.position++) {
        expander.region = &regions.items[expander.position];
        note_declarations(&expander);
        ir_walk(*expander.region->body,
                &(IrWalk){regions.count > 1 ? find_escapes : NULL, find_crossing, &expander});
    }
    for (uint32_t i = 0; i < regions.count; i++) {
        expander.region = &regions.items[i];
        rewrite_region(&expander);
    }
}
