// What the printer must know before it prints: how arrays, variables and products are used.
#include "emit/printer.h"

typedef enum {
    ROLE_VALUE,
    ROLE_INITIALIZER, // braces will do
    ROLE_WHOLE,       // only a part of it, or its address, is taken
} ArrayRole;

// Pointers to C arrays are avoided too, so that every pointer type has a name without a declarator.
static void survey_type(Printer *printer, const Type *type) {
    if (type->kind == TYPE_POINTER)
        type = type->element;
    if (type->kind == TYPE_ARRAY)
        emit_wrap_array(printer, type);
}

static bool may_be_plain(const IrExpr *expr, ArrayRole role) {
    if (expr->type->kind != TYPE_ARRAY || role == ROLE_VALUE)
        return false;
    if (role == ROLE_INITIALIZER)
        return expr->kind == IR_CONSTANT || expr->kind == IR_CONSTRUCT;
    return expr->kind == IR_CONSTANT || expr->kind == IR_VARIABLE || ir_is_part(expr);
}

static void survey_expr(Printer *printer, const IrExpr *expr, ArrayRole role) {
    if (!expr)
        return;
    if (!may_be_plain(expr, role))
        survey_type(printer, expr->type);
    for (uint32_t i = 0; i < expr->operand_count; i++) {
        const bool is_whole = i == 0 && (ir_is_part(expr) || expr->kind == IR_ADDRESS);
        const ArrayRole other = expr->kind == IR_CONSTRUCT ? ROLE_INITIALIZER : ROLE_VALUE;
        survey_expr(printer, expr->operands[i], is_whole ? ROLE_WHOLE : other);
    }
}

static void survey_stmt(IrStmt *stmt, void *context) {
    Printer *printer = context;
    if (stmt->kind == IR_DECLARE && stmt->var->type->kind == TYPE_POINTER)
        survey_type(printer, stmt->var->type);
    survey_expr(printer, stmt->target, ROLE_VALUE);
    survey_expr(printer, stmt->value, stmt->kind == IR_DECLARE ? ROLE_INITIALIZER : ROLE_VALUE);
}

void survey_arrays(Printer *printer, const IrFunction *function) {
    survey_type(printer, function->result);
    for (uint32_t i = 0; i < function->parameters.count; i++)
        survey_type(printer, function->parameters.items[i]->type);
    ir_walk(function->body, &(IrWalk){.stmt = survey_stmt, .context = printer});
}

static const IrVar *variable_under(const IrExpr *expr) {
    expr = ir_whole(expr);
    return expr->kind == IR_VARIABLE ? expr->var : NULL;
}

// Reading `assigned` only to assign it does not count, since compilers warn of that too.
static void note_reads(Printer *printer, const IrExpr *expr, const IrVar *assigned) {
    if (!expr)
        return;
    if (expr->kind == IR_VARIABLE && expr->var != assigned)
        local_of(printer, expr->var)->is_read = true;
    if (expr->kind == IR_ADDRESS && expr->operands[0]->kind == IR_VARIABLE)
        local_of(printer, expr->operands[0]->var)->is_byte = true;
    for (uint32_t i = 0; i < expr->operand_count; i++)
        note_reads(printer, expr->operands[i], assigned);
}

static void note_variable(Printer *printer, const IrVar *var) {
    if (!var->is_made)
        namer_reserve(&printer->namer, var->name);
    if (var->kind == VAR_SHARED)
        local_of(printer, var)->is_byte = true;
}

static void note_stmt(IrStmt *stmt, void *context) {
    Printer *printer = context;
    if (stmt->var)
        note_variable(printer, stmt->var);
    const IrVar *assigned = stmt->target ? variable_under(stmt->target) : NULL;
    note_reads(printer, stmt->target, assigned);
    note_reads(printer, stmt->value, assigned);
    note_reads(printer, stmt->end, NULL);
    note_reads(printer, stmt->step, NULL);
}

void survey_locals(Printer *printer, const IrFunction *function) {
    printer->function.locals.count = 0;
    for (uint32_t i = 0; i < function->variable_count; i++)
        PUSH(printer->session, printer->function.locals, (Local){0});
    namer_begin_function(&printer->namer);
    for (uint32_t i = 0; i < function->parameters.count; i++)
        note_variable(printer, function->parameters.items[i]);
    ir_walk(function->body, &(IrWalk){.stmt = note_stmt, .context = printer});
}

typedef struct {
    bool fuses_division, is_found;
} FusableSearch;

// A library function, like a `fast` operation, may end in a product that is open to fusing.
static void find_fusable(IrExpr *expr, void *context) {
    FusableSearch *search = context;
    if (expr->kind != IR_OPERATION)
        return;
    const bool divides_f64 =
        expr->operation == OP_DIVIDE && type_lane(expr->type)->kind == TYPE_F64;
    search->is_found |= expr->is_fast || (divides_f64 && search->fuses_division) ||
                        operation_has(expr->operation, TRAIT_BY_MODE);
}

bool survey_is_unfusable(const Printer *printer, const LoweredKernel *kernel) {
    FusableSearch search = {.fuses_division = has_bug(printer, BUG_FUSED_DIVISION)};
    const IrWalk walk = {.expr = find_fusable, .context = &search};
    for (uint32_t i = 0; i < kernel->functions.count && !search.is_found; i++)
        ir_walk(kernel->functions.items[i]->body, &walk);
    return !search.is_found;
}
