// Sets apart what no compiler vectorizes, such as a check or a slow path, so that the arithmetic
// around it can have loops of its own.
#include "analysis/effects.h"
#include "serialize/serialize.h"

// In nodes. Less work than that does not pay for keeping its values in arrays.
enum { LEAST_VECTOR_WORK = 60, LARGEST_INLINED = 2000, MOST_WORK = 1 << 20 };

static void add_work(Work *total, Work part) {
    total->nodes = total->nodes + part.nodes < MOST_WORK ? total->nodes + part.nodes : MOST_WORK;
    total->is_scalar |= part.is_scalar;
}

static Work work_of_chain(Distributor *distributor, IrStmt *chain) {
    Work work = {0};
    EACH_STATEMENT (stmt, chain)
        add_work(&work, work_of(distributor, stmt));
    return work;
}

static Work work_of_node(Distributor *distributor, const IrExpr *expr) {
    if (expr->kind == IR_CALL) {
        Work *known = map_get_address(&distributor->callees, expr->callee);
        if (!known) {
            const Work work = work_of_chain(distributor, expr->callee->body);
            known = session_copy(distributor->scratch, &work, sizeof work);
            map_put_address(distributor->scratch, &distributor->callees, expr->callee, known);
        }
        return *known;
    }
    return (Work){1, is_fault_state(expr, distributor->fault) ||
                         (effects_of_node(expr) & (EFFECT_ATOMIC | EFFECT_PRINTS)) ||
                         (ir_is_integer_division(expr) && expr->operands[1]->kind != IR_CONSTANT) ||
                         (ir_is_operation(expr, OP_MUL_HI) && expr->type->size == I64_TYPE->size)};
}

static Work work_of_expr(Distributor *distributor, const IrExpr *expr) {
    Work work = work_of_node(distributor, expr);
    for (uint32_t i = 0; i < expr->operand_count; i++)
        add_work(&work, work_of_expr(distributor, expr->operands[i]));
    return work;
}

Work work_of(Distributor *distributor, IrStmt *stmt) {
    Work work = {1, stmt->kind == IR_WHILE ||
                        (stmt->kind == IR_FOR && stmt->end->kind != IR_CONSTANT)};
    const IrExpr *const parts[] = {stmt->target, stmt->value};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i])
            add_work(&work, work_of_expr(distributor, parts[i]));
    add_work(&work, work_of_chain(distributor, stmt->body));
    add_work(&work, work_of_chain(distributor, stmt->otherwise));
    return work;
}

bool is_worth_a_loop(uint32_t nodes) {
    return nodes >= LEAST_VECTOR_WORK;
}

// A function that returns early, as a check does, would be one statement anyway.
static bool has_vector_work(Distributor *distributor, const IrExpr *call) {
    const Work work = work_of_node(distributor, call);
    return work.is_scalar && work.nodes <= LARGEST_INLINED && is_worth_a_loop(work.nodes) &&
           call->callee->body->next && call->callee->body->kind == IR_DECLARE;
}

static bool takes_fault_state(const Distributor *distributor, const IrExpr *expr) {
    for (uint32_t i = 0; i < expr->operand_count; i++)
        if (is_fault_state(expr->operands[i], distributor->fault))
            return true;
    return false;
}

// Only what is evaluated for certain may come ahead of its statement.
static void hoist_scalar_parts(Distributor *distributor, IrExpr **slot) {
    Builder *b = distributor->b;
    IrExpr *expr = *slot;
    if (expr->kind == IR_ADDRESS || expr->kind == IR_VARIABLE)
        return;
    const bool is_whole = ir_branches(expr) || takes_fault_state(distributor, expr);
    for (uint32_t i = 0; !is_whole && i < expr->operand_count; i++)
        hoist_scalar_parts(distributor, &expr->operands[i]);
    if (expr->type->kind == TYPE_VOID || expr->type->kind == TYPE_POINTER ||
        is_fault_state(expr, distributor->fault) ||
        !(is_whole ? work_of_expr : work_of_node)(distributor, expr).is_scalar)
        return;
    if (expr->kind == IR_CALL && has_vector_work(distributor, expr)) {
        const IrChain outer = begin_chain(b);
        *slot = make_ref(b, add_let(b, expr->callee->name, add_body_of_call(b, expr)));
        IrStmt *body = end_chain(b, outer);
        set_scalar_parts_apart(distributor, &body);
        ir_append(&b->out, body);
    } else {
        *slot = make_ref(b, add_let(b, "part", expr));
    }
}

void set_scalar_parts_apart(Distributor *distributor, IrStmt **chain) {
    Builder *b = distributor->b;
    const IrChain outer = begin_chain(b);
    for (IrStmt *rest = *chain, *stmt; (stmt = ir_take_first(&rest));) {
        b->span = stmt->span;
        const bool is_simple = !stmt->body && !stmt->otherwise && stmt->kind <= IR_EVALUATE;
        if (is_simple && stmt->value && !(effects_of_expr(stmt->value) & EFFECTS_ORDERED) &&
            is_worth_a_loop(work_of(distributor, stmt).nodes))
            hoist_scalar_parts(distributor, &stmt->value);
        set_scalar_parts_apart(distributor, &stmt->body);
        set_scalar_parts_apart(distributor, &stmt->otherwise);
        ir_append(&b->out, stmt);
    }
    *chain = end_chain(b, outer);
}
