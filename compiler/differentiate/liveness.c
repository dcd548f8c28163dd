// Dead code elimination, by strong liveness: a variable is live only if a statement that is itself
// needed reads it. That is what makes it cheap to recompute everything.
#include "analysis/effects.h"
#include "differentiate/differentiator.h"

#include <string.h>

typedef uint64_t *LiveSet; // a bit for each variable

typedef struct {
    Differentiator *d;
    size_t words;
    LiveSet mentioned;  // by a needed statement, if only as its target
    Map needed, valued; // statements; and the declarations whose values are needed too
    Map heads;          // the LiveSet of each loop, which only grows
} Liveness;

static bool is_in_set(const uint64_t *set, const IrVar *var) {
    return set[var->id / 64] >> var->id % 64 & 1;
}

static void put_in_set(LiveSet set, const IrVar *var, bool is_member) {
    const uint64_t bit = (uint64_t)1 << var->id % 64;
    set[var->id / 64] = is_member ? set[var->id / 64] | bit : set[var->id / 64] & ~bit;
}

// True if `to` grew.
static bool unite_sets(const Liveness *l, LiveSet to, const uint64_t *from) {
    bool grew = false;
    for (size_t i = 0; i < l->words; i++) {
        grew |= (from[i] & ~to[i]) != 0;
        to[i] |= from[i];
    }
    return grew;
}

static LiveSet copy_of_set(const Liveness *l, const uint64_t *set) {
    return session_copy(l->d->b.session, set, l->words * sizeof *set);
}

// With `is_read` false, the root of a place or a view is only named.
static void note_reads(Liveness *l, LiveSet live, const IrExpr *expr, bool is_read) {
    if (expr->kind == IR_VARIABLE) {
        put_in_set(l->mentioned, expr->var, true);
        if (is_read)
            put_in_set(live, expr->var, true);
    }
    for (uint32_t i = 0; i < expr->operand_count; i++)
        note_reads(l, live, expr->operands[i], is_read || i);
}

// A kernel's stores to the primal's outputs are not repeated.
static bool is_observed(const uint64_t *live, const IrExpr *written) {
    const IrVar *root = ir_root(written);
    return root->kind == VAR_PARAMETER ? root->mode > MODE_IN : is_in_set(live, root);
}

typedef struct {
    const IrVar *parameter;
    bool is_found;
} ParameterSearch;

static void find_parameter_use(IrExpr *expr, void *context) {
    ParameterSearch *search = context;
    search->is_found |= expr->kind == IR_VARIABLE && expr->var == search->parameter;
}

static bool overwrites_operand(const IrExpr *call, uint32_t position) {
    return writes_operand(call, position) &&
           (call->kind != IR_CALL ||
            effects_overwrite(call->callee, call->callee->parameters.items[position]));
}

// A derived kernel takes all of its primal's arguments, but may read few of them.
static bool reads_operand(const IrExpr *call, uint32_t position) {
    if (call->kind != IR_CALL || call->callee->kind != FUNCTION_MAP_KERNEL ||
        call->operands[position]->type->kind != TYPE_VIEW)
        return !overwrites_operand(call, position);
    ParameterSearch search = {call->callee->parameters.items[position], false};
    ir_walk(call->callee->body, &(IrWalk){.expr = find_parameter_use, .context = &search});
    return search.is_found && !overwrites_operand(call, position);
}

static bool has_live_effect(const uint64_t *live, const IrExpr *value) {
    bool has = ir_is_operation(value, OP_ATOMIC_ADD);
    for (uint32_t i = 0; i < value->operand_count; i++)
        has |= writes_operand(value, i) && is_observed(live, value->operands[i]);
    return has;
}

static void note_value(Liveness *l, LiveSet live, const IrExpr *value) {
    if (value->kind != IR_CALL && value->type != VOID_TYPE) {
        note_reads(l, live, value, true);
        return;
    }
    for (uint32_t i = 0; i < value->operand_count; i++)
        if (value->operands[i]->kind == IR_VARIABLE && overwrites_operand(value, i))
            put_in_set(live, value->operands[i]->var, false);
    for (uint32_t i = 0; i < value->operand_count; i++)
        note_reads(l, live, value->operands[i], reads_operand(value, i));
}

static bool flow_declaration(Liveness *l, LiveSet live, IrStmt *stmt) {
    const IrVar *var = stmt->var;
    const bool is_valued =
        stmt->value && (is_in_set(live, var) || has_live_effect(live, stmt->value) ||
                        (var->kind == VAR_LET && is_in_set(l->mentioned, var)));
    put_in_set(live, var, false);
    if (is_valued) {
        map_put_address(l->d->b.session, &l->valued, stmt, stmt);
        note_value(l, live, stmt->value);
    }
    if (!is_valued && !is_in_set(l->mentioned, var))
        return false;
    for (uint32_t i = 0; var->kind == VAR_BUFFER && i < var->type->count; i++)
        note_reads(l, live, var->dims[i], true);
    return true;
}

static bool flow_assignment(Liveness *l, LiveSet live, const IrStmt *stmt) {
    if (!is_observed(live, stmt->target))
        return false;
    if (stmt->target->kind == IR_VARIABLE && !ir_contains(stmt->value, IR_TARGET))
        put_in_set(live, stmt->target->var, false);
    note_reads(l, live, stmt->target, false);
    note_reads(l, live, stmt->value, true);
    return true;
}

static bool flow_chain(Liveness *l, LiveSet live, IrStmt *chain);

// An exit is last in its body, so what is live there is live at the loop's head too.
static bool flow_loop(Liveness *l, LiveSet live, IrStmt *loop) {
    IrStmt **exit = loop_exit_of(loop);
    LiveSet head = map_get_address(&l->heads, loop);
    if (!head)
        map_put_address(l->d->b.session, &l->heads, loop, head = copy_of_set(l, live));
    unite_sets(l, head, live);
    bool is_needed = false, has_grown = true;
    while (has_grown) {
        memcpy(live, head, l->words * sizeof *live);
        is_needed = flow_chain(l, live, loop->body);
        if (is_needed && exit) {
            note_reads(l, live, (*exit)->value, true);
            map_put_address(l->d->b.session, &l->needed, *exit, *exit);
            map_put_address(l->d->b.session, &l->needed, (*exit)->body, *exit);
        }
        if (is_needed && loop->kind == IR_WHILE)
            note_reads(l, live, loop->value, true);
        has_grown = unite_sets(l, head, live);
    }
    memcpy(live, head, l->words * sizeof *live);
    if (is_needed && loop->kind == IR_FOR) {
        note_reads(l, live, loop->value, true);
        note_reads(l, live, loop->end, true);
    }
    return is_needed;
}

static bool flow_branch(Liveness *l, LiveSet live, IrStmt *stmt) {
    LiveSet other = copy_of_set(l, live);
    const bool has_body = flow_chain(l, live, stmt->body);
    const bool is_needed = flow_chain(l, other, stmt->otherwise) || has_body;
    unite_sets(l, live, other);
    if (is_needed && stmt->value)
        note_reads(l, live, stmt->value, true);
    return is_needed;
}

static bool flow_statement(Liveness *l, LiveSet live, IrStmt *stmt) {
    switch (stmt->kind) {
    case IR_DECLARE: return flow_declaration(l, live, stmt);
    case IR_ASSIGN: return flow_assignment(l, live, stmt);
    case IR_BLOCK:
    case IR_IF: return flow_branch(l, live, stmt);
    case IR_WHILE:
    case IR_FOR: return flow_loop(l, live, stmt);
    case IR_EVALUATE:
        if (!has_live_effect(live, stmt->value))
            return false;
        note_value(l, live, stmt->value);
        return true;
    case IR_BREAK:
    case IR_CONTINUE:
    case IR_RETURN:
    case IR_ASSERT:
    case IR_PRINT:
    case IR_LAUNCH: break;
    }
    return false;
}

// Turns what is live after the chain into what is live before it. True if any of it is needed.
static bool flow_chain(Liveness *l, LiveSet live, IrStmt *chain) {
    if (!chain)
        return false;
    session_check_stack(l->d->b.session, chain->span);
    const bool has_more = flow_chain(l, live, chain->next);
    const bool is_needed = flow_statement(l, live, chain);
    if (is_needed)
        map_put_address(l->d->b.session, &l->needed, chain, chain);
    return is_needed || has_more;
}

static void sweep_dead(const Liveness *l, IrStmt **chain) {
    while (*chain) {
        IrStmt *stmt = *chain;
        if (!map_get_address(&l->needed, stmt)) {
            *chain = stmt->next;
            continue;
        }
        if (stmt->kind == IR_DECLARE && !map_get_address(&l->valued, stmt))
            stmt->value = NULL;
        sweep_dead(l, &stmt->body);
        sweep_dead(l, &stmt->otherwise);
        chain = &stmt->next;
    }
}

void remove_dead_code(Differentiator *d, IrStmt **body) {
    Liveness l = {d, .words = d->b.function->variable_count / 64 + 1};
    l.mentioned = NEW_ARRAY(d->b.session, uint64_t, l.words);
    flow_chain(&l, copy_of_set(&l, l.mentioned), *body);
    sweep_dead(&l, body);
}
