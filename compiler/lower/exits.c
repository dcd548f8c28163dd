// Gives each loop one way out, for BUG_LOOP_EXITS. The flag that takes it is hidden, or LLVM would
// part the ways again.
#include "lower/lowerer.h"
#include "optimize/optimize.h"
#include "serialize/serialize.h"

static bool returns_from_loop(const IrStmt *stmt) {
    if (ir_is_loop(stmt))
        return ir_count_statements(stmt->body, IR_RETURN, IR_RETURN);
    const IrStmt *const chains[] = {stmt->body, stmt->otherwise};
    for (size_t i = 0; i < COUNT_OF(chains); i++)
        for (const IrStmt *inner = chains[i]; inner; inner = inner->next)
            if (returns_from_loop(inner))
                return true;
    return false;
}

// What comes before stays outside any new block, as `shared` arrays must.
static void remove_returns_from_loops(Builder *b) {
    IrStmt **rest = &b->function->body;
    while (*rest && !returns_from_loop(*rest))
        rest = &(*rest)->next;
    if (!*rest)
        return;
    const IrChain outer = begin_chain(b);
    IrExpr *result = add_inlined_body(b, *rest, b->function);
    if (result)
        add_stmt(b, IR_RETURN, result);
    *rest = end_chain(b, outer);
}

static void join_exits_in(Builder *b, IrStmt *chain) {
    EACH_STATEMENT (stmt, chain) {
        join_exits_in(b, stmt->body);
        join_exits_in(b, stmt->otherwise);
        if (!ir_is_loop(stmt) || stmt->unroll == UNROLL_FULLY ||
            !ir_leaves_loop(stmt->body, IR_BREAK))
            continue;
        flag_jumps_of_loop(b, stmt);
        IrStmt *way_out = (IrStmt *)ir_last(stmt->body);
        IrExpr *flag = make_cast(b, I32_TYPE, way_out->value);
        way_out->value =
            make_binary(b, OP_NOT_EQUAL, make_operation(b, OP_OPAQUE, I32_TYPE, flag, NULL),
                        make_zero(b, I32_TYPE));
    }
}

void join_loop_exits(Session *session, IrFunction *function) {
    Builder b = {.session = session, .function = function, .span = function->span};
    remove_returns_from_loops(&b);
    join_exits_in(&b, function->body);
}
