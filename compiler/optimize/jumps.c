// Turns `return` and `continue` into conditions.
#include "optimize/optimize.h"

// Each early return that becomes an `else` nests the rest one level deeper.
enum { MOST_NESTED_RETURNS = 8 };

static uint32_t returns_in(const IrStmt *chain) {
    return ir_count_statements(chain, IR_RETURN, IR_RETURN);
}

static bool always_returns(IrStmt *chain) {
    EACH_STATEMENT (stmt, chain)
        if (stmt->kind == IR_RETURN)
            return true;
    return false;
}

static void move_rest_into(IrStmt **branch, IrStmt *stmt) {
    while (*branch)
        branch = &(*branch)->next;
    *branch = stmt->next;
    stmt->next = NULL;
}

// For a chain that the body ends with: `if c { return; } rest` becomes `if c {} else { rest }`.
static void drop_last_returns(IrStmt **chain) {
    for (; *chain && (*chain)->kind != IR_RETURN; chain = &(*chain)->next) {
        IrStmt *stmt = *chain;
        if (stmt->kind == IR_IF && always_returns(stmt->body))
            move_rest_into(&stmt->otherwise, stmt);
        else if (stmt->kind == IR_IF && always_returns(stmt->otherwise))
            move_rest_into(&stmt->body, stmt);
        if (!stmt->next && (stmt->kind == IR_IF || stmt->kind == IR_BLOCK)) {
            drop_last_returns(&stmt->body);
            drop_last_returns(&stmt->otherwise);
        }
    }
    *chain = NULL;
}

// Each `return` leaves its loop, and sets `done` so that the loops around it are left too. True if
// the chain had one.
static bool break_instead(Builder *b, IrStmt **chain, IrVar *done, bool in_loop) {
    const IrChain outer = begin_chain(b);
    bool found = false;
    for (IrStmt *rest = *chain, *stmt; (stmt = ir_take_first(&rest));) {
        const bool is_loop = ir_is_loop(stmt);
        bool returns = break_instead(b, &stmt->body, done, in_loop || is_loop);
        returns |= break_instead(b, &stmt->otherwise, done, in_loop);
        if (stmt->kind == IR_RETURN) {
            if (in_loop)
                add_assignment(b, make_ref(b, done), make_int(b, BOOL_TYPE, true));
            stmt->kind = IR_BREAK;
            returns = true;
        }
        ir_append(&b->out, stmt);
        if (is_loop && returns)
            add_exit_if(b, make_ref(b, done), IR_BREAK);
        found |= returns;
    }
    *chain = end_chain(b, outer);
    return found;
}

// Outside loops, what follows a possible `return` runs only while `done` is false.
static void skip_instead(Builder *b, IrStmt **chain, IrVar *done) {
    while (*chain) {
        IrStmt *stmt = *chain;
        b->span = stmt->span;
        chain = &stmt->next;
        if (stmt->kind == IR_RETURN) {
            *stmt = (IrStmt){.kind = IR_ASSIGN,
                             .span = stmt->span,
                             .target = make_ref(b, done),
                             .value = make_int(b, BOOL_TYPE, true)};
        } else if (returns_in(stmt->body) + returns_in(stmt->otherwise) > 0) {
            if (ir_is_loop(stmt)) {
                break_instead(b, &stmt->body, done, true);
            } else {
                skip_instead(b, &stmt->body, done);
                skip_instead(b, &stmt->otherwise, done);
            }
            if (!stmt->next)
                return;
            IrStmt *rest = ir_new_stmt(b->session, IR_IF, b->span);
            rest->value = make_not(b, make_ref(b, done));
            rest->body = stmt->next;
            stmt->next = rest;
            chain = &rest->body;
        }
    }
}

static void add_loop_once(Builder *b, IrStmt *body, IrVar *done) {
    break_instead(b, &body, done, false);
    const IrChain outer = begin_chain(b);
    ir_append(&b->out, body);
    add_stmt(b, IR_BREAK, NULL);
    IrStmt *once = end_chain(b, outer);
    add_stmt(b, IR_WHILE, make_int(b, BOOL_TYPE, true))->body = once;
}

IrStmt *without_returns(Builder *b, IrStmt *body) {
    const uint32_t count = returns_in(body);
    if (count && count <= MOST_NESTED_RETURNS)
        drop_last_returns(&body);
    if (returns_in(body) == 0)
        return body;
    const IrChain outer = begin_chain(b);
    IrVar *done = add_var(b, "done", BOOL_TYPE, NULL);
    if (count <= MOST_NESTED_RETURNS) {
        skip_instead(b, &body, done);
        ir_append(&b->out, body);
    } else {
        add_loop_once(b, body, done);
    }
    return end_chain(b, outer);
}

bool remove_kernel_returns(KernelUnit *unit) {
    Builder b = builder_for(unit, unit->kernel);
    const bool returns = returns_in(unit->kernel->body) > 0;
    unit->kernel->body = without_returns(&b, unit->kernel->body);
    return returns;
}

static void return_instead(IrStmt *stmt, void *context) {
    (void)context;
    stmt->kind = stmt->kind == IR_CONTINUE ? IR_RETURN : stmt->kind;
}

// A `continue` is to a loop's body what a `return` is to a function's. Inner loops come first.
static bool remove_continues_in(Builder *b, IrStmt *chain) {
    bool changed = false;
    EACH_STATEMENT (stmt, chain) {
        changed |= remove_continues_in(b, stmt->body);
        changed |= remove_continues_in(b, stmt->otherwise);
        if (stmt->kind != IR_FOR || !ir_leaves_loop(stmt->body, IR_CONTINUE))
            continue;
        const uint32_t count = ir_count_statements(stmt->body, IR_CONTINUE, IR_CONTINUE);
        if (count > MOST_NESTED_RETURNS || returns_in(stmt->body) ||
            count != ir_leaves_loop(stmt->body, IR_CONTINUE))
            continue;
        ir_walk(stmt->body, &(IrWalk){.stmt = return_instead});
        stmt->body = without_returns(b, stmt->body);
        changed = true;
    }
    return changed;
}

bool remove_continues(KernelUnit *unit) {
    Builder b = builder_for(unit, unit->kernel);
    return remove_continues_in(&b, unit->kernel->body);
}
