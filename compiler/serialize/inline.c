// Inlines the functions whose threads meet. In lowered IR such a call is all of its statement's
// value.
#include "ir/clone.h"
#include "optimize/optimize.h"
#include "serialize/serialize.h"

enum { MOST_INLINED_NODES = 1 << 21 };

IrExpr *add_body_of_call(Builder *b, const IrExpr *call) {
    const IrFunction *callee = call->callee;
    Cloner cloner = {.session = b->session, .owner = b->function, .keeps_facts = true};
    for (uint32_t i = 0; i < call->operand_count; i++) {
        IrVar *parameter = clone_variable(&cloner, callee->parameters.items[i]);
        parameter->kind = VAR_LET;
        add_declaration(b, parameter, call->operands[i]);
    }
    return add_inlined_body(b, clone_chain(&cloner, callee->body), callee);
}

static void inline_in(Builder *b, IrStmt **chain, int64_t *budget);

static IrExpr *add_body_of(Builder *b, const IrExpr *call, int64_t *budget) {
    *budget -= ir_size(call->callee->body) + 1;
    const IrChain outer = begin_chain(b);
    IrExpr *result = add_body_of_call(b, call);
    IrStmt *body = end_chain(b, outer);
    inline_in(b, &body, budget);
    ir_append(&b->out, body);
    return result;
}

static void inline_in(Builder *b, IrStmt **chain, int64_t *budget) {
    const IrChain outer = begin_chain(b);
    for (IrStmt *rest = *chain, *stmt; (stmt = ir_take_first(&rest));) {
        b->span = stmt->span;
        while (stmt->value && stmt->value->kind == IR_CALL && *budget > 0 &&
               (stmt->value->callee->effects & EFFECT_MEETS_GROUP))
            stmt->value = add_body_of(b, stmt->value, budget);
        inline_in(b, &stmt->body, budget);
        inline_in(b, &stmt->otherwise, budget);
        if (stmt->kind != IR_EVALUATE || stmt->value)
            ir_append(&b->out, stmt);
    }
    *chain = end_chain(b, outer);
}

bool inline_meetings(Builder *b, IrStmt **body) {
    int64_t budget = MOST_INLINED_NODES;
    inline_in(b, body, &budget);
    return budget > 0;
}
