// The helpers that are written in Ambi, in stdlib/builtin/helper_*.ambi.
//
// Each is checked when a file first needs it. They hold only scalars and have nothing that can
// fault, so checked IR is all but lowered already, and ir_verify sees to it that it stays so.
#include "emit/printer.h"

#include <string.h>

typedef struct {
    Session *session;
    Operation defined;
    const IrExpr *target; // of the assignment in hand
} HelperLowering;

static void lower_helper_stmt(IrStmt *stmt, void *context) {
    HelperLowering *lowering = context;
    lowering->target = stmt->target;
}

static void lower_helper_expr(IrExpr *expr, void *context) {
    const HelperLowering *lowering = context;
    if (expr->kind == IR_TARGET)
        *expr = *ir_copy(lowering->session, lowering->target);
    if (expr->kind == IR_ELEMENT)
        expr->kind = IR_DEREFERENCE;
    if (expr->kind == IR_VARIABLE)
        expr->type = expr->var->type;
    // In the helper for `/`, a `/` is C's own.
    if (ir_is_operation(expr, lowering->defined))
        expr->facts |= FACT_EXACT;
}

// An atomic's place, a view of rank 0, becomes a pointer.
static void lower_helper(Session *session, IrFunction *function, Operation defined) {
    for (uint32_t i = 0; i < function->parameters.count; i++) {
        IrVar *var = function->parameters.items[i];
        if (var->mode == MODE_VALUE)
            continue;
        var->type = type_pointer(session, var->type->element, var->type->space, false);
        var->mode = MODE_VALUE;
        var->dims = NULL;
    }
    HelperLowering lowering = {session, defined, NULL};
    ir_walk(function->body, &(IrWalk){lower_helper_stmt, lower_helper_expr, &lowering});
    ir_verify(session, function, true);
}

// It is printed in the middle of another function, whose state is set aside meanwhile.
static void print_helper(Printer *printer, PrintedHelper *helper, const IrFunction *function) {
    const FunctionState outer = printer->function;
    const Namer outer_namer = printer->namer;
    printer->function = (FunctionState){.is_helper = true};
    printer->namer = (Namer){.session = printer->session};
    emit_helper_function(printer, function, helper->name);
    printer->function = outer;
    printer->namer = outer_namer;
    printer->out = helper->outer;
    PUSH(printer->session, printer->file_names, helper->name);
    text_append(&printer->helpers, helper->body.data, helper->body.length);
}

static void print_callee(Printer *printer, IrFunction *callee) {
    const bool is_generic = strcmp(callee->spelling, callee->name) != 0;
    PrintedHelper helper = {0};
    if (emit_begin_helper(printer, &helper, "%s%s%s", callee->name, is_generic ? "_" : "",
                          is_generic ? callee->parameters.items[0]->type->name : "")) {
        lower_helper(printer->session, callee, OP_COUNT);
        print_helper(printer, &helper, callee);
    }
    map_put_address(printer->session, &printer->function_names, callee, (void *)helper.name);
}

void emit_end_ambi_helper(Printer *printer, PrintedHelper *helper, const HelperRequest *request,
                          Operation defined) {
    if (!printer->helper_checker)
        printer->helper_checker = checker_for_helpers(printer->session, printer->target);
    IrFunction *function = check_helper(printer->helper_checker, request);
    const IrFunctionList functions = ir_reachable(printer->session, function);
    for (uint32_t i = 0; i + 1 < functions.count; i++)
        print_callee(printer, functions.items[i]);
    lower_helper(printer->session, function, defined);
    print_helper(printer, helper, function);
}
