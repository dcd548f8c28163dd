// The statement that launches a kernel, and the uploads of host variables that it reads.
#include "check/checker.h"

static bool needs_upload(const IrExpr *argument) {
    return argument->type->kind == TYPE_VIEW && argument->type->space != SPACE_DEVICE;
}

static IrExpr *upload(Checker *checker, IrExpr *source, IrChain *out) {
    const Span span = source->span;
    const uint32_t rank = source->type->count;
    const Type *type =
        type_view(checker->session, source->type->element, rank, SPACE_DEVICE, false);
    IrVar *buffer =
        ir_new_var(checker->session, current_function(checker), VAR_BUFFER, "upload", type, span);
    buffer->is_made = true;
    buffer->dims = NEW_ARRAY(checker->session, IrExpr *, rank);
    for (uint32_t d = 0; d < rank; d++)
        buffer->dims[d] = check_length(checker, ir_copy(checker->session, source), d, span);
    IrStmt *declaration = check_new_stmt(checker, IR_DECLARE, span, NULL);
    declaration->var = buffer;
    ir_append(out, declaration);
    IrExpr *const operands[] = {ir_variable(checker->session, buffer, span), source};
    ir_append(out,
              check_evaluate_stmt(checker, check_operation(checker, OP_COPY, type_scalar(TYPE_VOID),
                                                           span, operands)));
    return ir_variable(checker->session, buffer, span);
}

// Every operand is evaluated first, in order, since one may change what another refers to.
static IrStmt *with_uploads(Checker *checker, IrStmt *stmt) {
    IrLaunch *launch = stmt->launch;
    IrChain chain = {0};
    for (uint32_t i = 0; i < launch->specializer_count; i++)
        launch->specializers[i] = check_hold(checker, "argument", launch->specializers[i], &chain);
    for (uint32_t i = 0; i < launch->argument_count; i++)
        launch->arguments[i] = check_hold(checker, "argument", launch->arguments[i], &chain);
    for (uint32_t i = 0; i < launch->argument_count; i++)
        if (needs_upload(launch->arguments[i]))
            launch->arguments[i] = upload(checker, launch->arguments[i], &chain);
    ir_append(&chain, stmt);
    IrStmt *block = check_new_stmt(checker, IR_BLOCK, stmt->span, NULL);
    block->body = chain.first;
    return block;
}

// They are evaluated as they are written, which by name may be any order.
static void add_specializers(Checker *checker, IrLaunch *launch, const PendingLaunch *pending) {
    const uint32_t count = pending->global->decl->generics.count;
    IrExpr **values = launch->specializers = NEW_ARRAY(checker->session, IrExpr *, count);
    uint32_t *positions = NEW_ARRAY(checker->session, uint32_t, count);
    for (uint32_t i = 0; i < count; i++) {
        if (pending->arguments[i].kind != ARGUMENT_RUN_TIME)
            continue;
        IrExpr *value = pending->arguments[i].expr;
        uint32_t at = launch->specializer_count++;
        for (; at && values[at - 1]->span.start > value->span.start; at--) {
            values[at] = values[at - 1];
            positions[at] = positions[at - 1];
        }
        values[at] = value;
        positions[at] = i;
    }
    PendingLaunch *kept = session_copy(checker->session, pending, sizeof *pending);
    kept->positions = positions;
    launch->pending = kept;
}

IrStmt *check_launch(Checker *checker, IrFunction *kernel, const PendingLaunch *pending,
                     IrExpr **arguments, Span span) {
    IrStmt *stmt = check_new_stmt(checker, IR_LAUNCH, span, NULL);
    IrLaunch *launch = stmt->launch = NEW(checker->session, IrLaunch);
    launch->arguments = arguments;
    launch->argument_count = kernel->parameters.count;
    if (pending)
        add_specializers(checker, launch, pending);
    else
        launch->kernel = kernel;
    for (uint32_t i = 0; i < launch->argument_count; i++)
        if (needs_upload(arguments[i]))
            return with_uploads(checker, stmt);
    return stmt;
}
