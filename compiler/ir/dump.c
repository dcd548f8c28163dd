// Prints checked IR as nested calls, a statement to a line. A `!` marks a proved index.
#include "ir/dump.h"

#include <stdio.h>

static const char *expr_name(const IrExpr *expr) {
    static const char *const names[] = {
        "constant", "variable", "operation", "convert", "bitcast", "and",     "or",
        "choose",   "splat",    "construct", "field",   "swizzle", "index",   "call",
        "target",   "element",  "row",       "slice",   "step",    "permute", "merge",
        "reshape",  "flatten",  "dimension", "view_of", "deref",   "offset",  "address"};
    _Static_assert(COUNT_OF(names) == IR_ADDRESS + 1, "each kind needs a name");
    return expr->kind == IR_OPERATION ? operation_info(expr->operation)->id
           : expr->kind == IR_CALL    ? expr->callee->spelling
                                      : names[expr->kind];
}

static void dump_expr(Text *out, const IrExpr *expr) {
    if (expr->kind == IR_VARIABLE)
        text_format(out, "%s.%u", expr->var->name, expr->var->id);
    else if (expr->kind == IR_CONSTANT && type_is_scalar(expr->type))
        value_print(out, expr->type, &expr->bits);
    else if (expr->kind == IR_FIELD || expr->kind == IR_DIMENSION || expr->kind == IR_SLICE ||
             expr->kind == IR_STEP)
        text_format(out, "%s%u", expr_name(expr), expr->number);
    else
        text_format(out, "%s", expr_name(expr));
    for (uint32_t i = 0; i < expr->operand_count; i++) {
        text_format(out, i ? ", " : "(");
        dump_expr(out, expr->operands[i]);
    }
    text_format(out, "%s%s", expr->operand_count ? ")" : "",
                expr->facts & FACT_IN_RANGE ? "!" : "");
}

static void dump_slot(IrExpr **slot, void *out) {
    text_format(out, " ");
    dump_expr(out, *slot);
}

static void dump_chain(Text *out, IrStmt *chain, int depth) {
    static const char *const names[] = {"block",  "declare", "assign", "evaluate", "if",
                                        "while",  "for",     "break",  "continue", "return",
                                        "assert", "print",   "launch"};
    _Static_assert(COUNT_OF(names) == IR_LAUNCH + 1, "each kind needs a name");
    EACH_STATEMENT (stmt, chain) {
        text_format(out, "%*s%s", 2 * depth, "", names[stmt->kind]);
        if (stmt->var) {
            text_format(out, " %s.%u: ", stmt->var->name, stmt->var->id);
            type_print(out, stmt->var->type);
        }
        ir_visit_slots(stmt, dump_slot, out);
        text_format(out, "\n");
        dump_chain(out, stmt->body, depth + 1);
        if (stmt->otherwise)
            text_format(out, "%*selse\n", 2 * depth, "");
        dump_chain(out, stmt->otherwise, depth + 1);
    }
}

void ir_dump(Session *session, const IrFunction *function, const char *pass) {
    Text out = {.session = session};
    text_format(&out, "== %s, after %s\n", function->spelling, pass);
    for (uint32_t i = 0; i < function->axes.count; i++) {
        IrAxis *axis = &function->axes.items[i];
        text_format(&out, "axis %s.%u", axis->index->name, axis->index->id);
        dump_slot(&axis->start, &out);
        dump_slot(&axis->end, &out);
        text_format(&out, "\n");
    }
    dump_chain(&out, function->body, 1);
    fputs(text_string(&out), stderr);
}
