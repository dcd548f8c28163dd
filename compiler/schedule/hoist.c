// Moves loads above branches, which a vendor's compiler does not do. The indexes of a tile would
// otherwise wait for memory in turn.
#include "schedule/scheduler.h"

enum { MOST_HOISTED = 64 }; // words, which stay in registers

// A run of statements that are all reached if the first is.
typedef struct {
    Scheduler *s;
    const Accesses *accesses;
    Map late;       // the variables that are declared from its first branch on
    IrStmt **first; // that branch's link, where loads are put; or NULL
    uint64_t words;
    bool changed;
} Hoister;

static void find_branch(IrExpr *expr, void *found) {
    const bool is_long = expr->kind == IR_OPERATION && type_is_float(type_lane(expr->type)) &&
                         (operation_has(expr->operation, TRAIT_BY_MODE) ||
                          expr->operation == OP_DIVIDE || expr->operation == OP_SQRT);
    *(bool *)found |= is_long || expr->kind == IR_CALL;
}

static bool may_branch(IrStmt *stmt) {
    bool found = stmt->body || stmt->otherwise;
    if (stmt->value)
        ir_walk_expr(stmt->value, &(IrWalk){.expr = find_branch, .context = &found});
    return found;
}

// Whether its value is known before the first branch.
static bool is_early(const Hoister *hoister, const IrExpr *index) {
    if (index->kind == IR_VARIABLE)
        return !map_get_address(&hoister->late, index->var);
    for (uint32_t i = 0; i < index->operand_count; i++)
        if (!is_early(hoister, index->operands[i]))
            return false;
    return true;
}

static uint64_t registers_for(const Type *type) {
    return type->size / (type->alignment < 4 ? type->alignment : 4);
}

static bool can_hoist(const Hoister *hoister, IrExpr *expr) {
    const Access *access = map_get_address(&hoister->accesses->by_element, expr);
    if (!access || !access->view || hoister->accesses->follows[access->view->id] ||
        access->is_borrowed || expr->is_unchecked || node_is_unproved(expr) ||
        hoister->words + registers_for(expr->type) > MOST_HOISTED)
        return false;
    for (uint32_t i = 1; i < expr->operand_count; i++)
        if (!expr_is_invariant(expr->operands[i]) || !is_early(hoister, expr->operands[i]))
            return false;
    return true;
}

static void hoist_in_slot(IrExpr **slot, void *context) {
    Hoister *hoister = context;
    Builder *b = &hoister->s->b;
    IrExpr *expr = *slot;
    if (!can_hoist(hoister, expr)) {
        for (uint32_t i = 0; i < (ir_branches(expr) ? 1 : expr->operand_count); i++)
            hoist_in_slot(&expr->operands[i], hoister);
        return;
    }
    b->span = expr->span;
    const char *name = viewed_variable(expr->operands[0])->name;
    *slot = make_frozen(b, session_format(b->session, "%s_element", name), expr);
    IrStmt *load = end_chain(b, (IrChain){0});
    load->next = *hoister->first;
    *hoister->first = load;
    hoister->first = &load->next;
    hoister->words += registers_for(expr->type);
    hoister->changed = true;
}

// What range analysis knows after a jump may not hold before it.
static bool ends_run(const IrStmt *stmt) {
    return ir_is_loop(stmt) || ir_is_jump(stmt) ||
           ir_count_statements(stmt->body, IR_WHILE, IR_RETURN) ||
           ir_count_statements(stmt->otherwise, IR_WHILE, IR_RETURN);
}

static bool hoist_in_chain(Scheduler *s, IrStmt **chain) {
    Hoister hoister = {s, unit_accesses(s->unit), .words = 0};
    bool changed = false;
    for (IrStmt **link = chain, *stmt; (stmt = *link); link = &stmt->next) {
        if (ends_run(stmt)) {
            hoister.first = NULL;
            hoister.late = (Map){0};
        } else if (hoister.first || may_branch(stmt)) {
            hoister.first = hoister.first ? hoister.first : link;
            ir_visit_slots(stmt, hoist_in_slot, &hoister);
            set_in_scope(s, &hoister.late, stmt->var, true);
        }
        changed |= hoist_in_chain(s, &stmt->body);
        changed |= hoist_in_chain(s, &stmt->otherwise);
    }
    return changed || hoister.changed;
}

bool hoist_loads(Scheduler *s) {
    return hoist_in_chain(s, &s->whole->body);
}
