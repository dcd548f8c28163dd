// Holds a function against the rules of ir.h, so that a pass's mistake is found where it is made.
#include "ir/ir.h"

typedef struct {
    Session *session;
    const IrFunction *function;
    bool is_lowered;
    const IrVar **in_scope; // by id
    uint32_t loop_depth;
} Verifier;

static void require(Verifier *verifier, bool holds, Span span, const char *rule) {
    if (!holds)
        report_bug(verifier->session, span, "malformed %s IR in `%s`: %s",
                   verifier->is_lowered ? "lowered" : "checked", verifier->function->name, rule);
}

static uint32_t lane_count(const Type *type) {
    return type->kind == TYPE_VECTOR ? type->count : 1;
}

static const Type *operand_type(const IrExpr *expr, uint32_t operand) {
    return expr->operands[operand]->type;
}

static bool all_have_type(const IrExpr *expr, uint32_t first, const Type *type) {
    for (uint32_t i = first; i < expr->operand_count; i++)
        if (!type_equal(operand_type(expr, i), type))
            return false;
    return true;
}

static bool all_are_integers(const IrExpr *expr, uint32_t first) {
    for (uint32_t i = first; i < expr->operand_count; i++)
        if (!type_is_integer(operand_type(expr, i)))
            return false;
    return true;
}

static bool is_truth_of(const Type *truth, const Type *type) {
    return type_lane(truth)->kind == TYPE_BOOL && lane_count(truth) == lane_count(type);
}

// A view or pointer may also stand where a read-only one is wanted.
static bool fits(const Type *given, const Type *wanted) {
    if (given->kind < TYPE_VIEW || given->kind != wanted->kind)
        return type_equal(given, wanted);
    return given->count == wanted->count && given->space == wanted->space &&
           type_equal(given->element, wanted->element) && (wanted->read_only || !given->read_only);
}

static bool operation_is_typed(const IrExpr *expr) {
    const OperationInfo *info = operation_info(expr->operation);
    if (expr->operand_count != info->operand_count)
        return false;
    switch (info->signature) {
    case SIGNATURE_SAME:
    case SIGNATURE_IDENTITY: return all_have_type(expr, 0, expr->type);
    case SIGNATURE_TEST:
        return all_have_type(expr, 1, operand_type(expr, 0)) &&
               is_truth_of(expr->type, operand_type(expr, 0));
    case SIGNATURE_SHIFT:
        return expr->type == operand_type(expr, 0) &&
               type_is_integer(type_lane(operand_type(expr, 1))) &&
               lane_count(operand_type(expr, 1)) == lane_count(expr->type);
    case SIGNATURE_SELECT:
        return is_truth_of(operand_type(expr, 0), expr->type) && all_have_type(expr, 1, expr->type);
    case SIGNATURE_EXCHANGE:
        return type_equal(expr->type, operand_type(expr, 0)) &&
               operand_type(expr, 1)->kind == TYPE_I32;
    case SIGNATURE_ATOMIC:
    case SIGNATURE_ATOMIC_STORE:
        return ir_is_place(expr->operands[0]) && all_have_type(expr, 1, operand_type(expr, 0));
    case SIGNATURE_LOAD:
    case SIGNATURE_STORE:
        return operand_type(expr, 0)->kind == TYPE_VIEW && type_is_integer(operand_type(expr, 1));
    default: return true;
    }
}

static bool call_is_typed(const IrExpr *call) {
    const IrVarList *parameters = &call->callee->parameters;
    if (call->operand_count != parameters->count || !type_equal(call->type, call->callee->result))
        return false;
    for (uint32_t i = 0; i < parameters->count; i++)
        if (!fits(operand_type(call, i), parameters->items[i]->type))
            return false;
    return true;
}

static bool construction_is_typed(const IrExpr *expr) {
    uint32_t parts = 0;
    for (uint32_t i = 0; i < expr->operand_count; i++) {
        const Type *given = operand_type(expr, i);
        const bool is_lanes = expr->type->kind == TYPE_VECTOR;
        if (parts >= type_part_count(expr->type) ||
            !type_equal(is_lanes ? type_lane(given) : given, type_part(expr->type, parts)))
            return false;
        parts += is_lanes ? lane_count(given) : 1;
    }
    return parts == type_part_count(expr->type);
}

// For the kinds whose first operand is what they select from or are made of.
static bool derivation_is_typed(const IrExpr *expr) {
    const Type *from = operand_type(expr, 0);
    const uint32_t rest = expr->operand_count - 1;
    switch (expr->kind) {
    case IR_CONVERT: return lane_count(from) == lane_count(expr->type);
    case IR_BITCAST: return from->size == expr->type->size;
    case IR_SPLAT: return from == expr->type->element;
    case IR_FIELD:
        return from->kind == TYPE_STRUCT && expr->number < from->count &&
               type_equal(expr->type, type_part(from, expr->number));
    case IR_SWIZZLE: return from->kind == TYPE_VECTOR && from->element == type_lane(expr->type);
    case IR_INDEX:
    case IR_DEREFERENCE:
        return from->element && type_equal(expr->type, from->element) && all_are_integers(expr, 1);
    case IR_ELEMENT:
        return from->kind == TYPE_VIEW && rest == from->count && all_are_integers(expr, 1) &&
               type_equal(expr->type, from->element);
    case IR_ROW:
        return from->kind == TYPE_VIEW && rest + expr->type->count == from->count &&
               all_are_integers(expr, 1);
    case IR_SLICE:
    case IR_STEP:
    case IR_PERMUTE:
    case IR_MERGE:
    case IR_RESHAPE:
        return from->kind == TYPE_VIEW && all_have_type(expr, 1, type_scalar(TYPE_I64));
    case IR_FLATTEN: return from->kind == TYPE_VIEW;
    case IR_DIMENSION: return from->kind == TYPE_VIEW && expr->number < from->count;
    case IR_OFFSET: return from->kind == TYPE_POINTER && all_are_integers(expr, 1);
    case IR_CONSTANT:
    case IR_VARIABLE:
    case IR_OPERATION:
    case IR_AND:
    case IR_OR:
    case IR_CHOOSE:
    case IR_CONSTRUCT:
    case IR_CALL:
    case IR_TARGET:
    case IR_VIEW_OF:
    case IR_ADDRESS: break;
    }
    return ir_is_place(expr->operands[0]) || !ir_root(expr);
}

static bool expr_is_typed(const IrExpr *expr) {
    switch (expr->kind) {
    case IR_CONSTANT: return type_is_scalar(expr->type) || expr->constant;
    case IR_VARIABLE: return fits(expr->var->type, expr->type);
    case IR_TARGET: return true;
    case IR_OPERATION: return operation_is_typed(expr);
    case IR_CALL: return call_is_typed(expr);
    case IR_CONSTRUCT: return construction_is_typed(expr);
    case IR_AND:
    case IR_OR: return expr->operand_count == 2 && all_have_type(expr, 0, type_scalar(TYPE_BOOL));
    case IR_CHOOSE:
        return expr->operand_count == 3 && operand_type(expr, 0)->kind == TYPE_BOOL &&
               fits(operand_type(expr, 1), expr->type) && fits(operand_type(expr, 2), expr->type);
    case IR_CONVERT:
    case IR_BITCAST:
    case IR_SPLAT:
    case IR_FIELD:
    case IR_SWIZZLE:
    case IR_INDEX:
    case IR_ELEMENT:
    case IR_ROW:
    case IR_SLICE:
    case IR_STEP:
    case IR_PERMUTE:
    case IR_MERGE:
    case IR_RESHAPE:
    case IR_FLATTEN:
    case IR_DIMENSION:
    case IR_VIEW_OF:
    case IR_DEREFERENCE:
    case IR_OFFSET:
    case IR_ADDRESS: break;
    }
    return expr->operand_count > 0 && derivation_is_typed(expr);
}

static bool belongs_to_stage(const IrExpr *expr, bool is_lowered) {
    if (is_lowered)
        return expr->type->kind != TYPE_VIEW && (expr->kind < IR_TARGET || expr->kind > IR_VIEW_OF);
    return expr->type->kind != TYPE_POINTER && expr->kind <= IR_VIEW_OF;
}

static void verify_expr(IrExpr *expr, void *context) {
    Verifier *verifier = context;
    require(verifier, belongs_to_stage(expr, verifier->is_lowered), expr->span,
            "an expression of the other stage");
    require(verifier, expr_is_typed(expr), expr->span, "operands of the wrong type");
    if (expr->kind == IR_VARIABLE)
        require(verifier,
                expr->var->id < verifier->function->variable_count &&
                    verifier->in_scope[expr->var->id] == expr->var,
                expr->span, "a variable outside its scope");
}

static void verify_slot(IrExpr **slot, void *verifier) {
    ir_walk_expr(*slot, &(IrWalk){.expr = verify_expr, .context = verifier});
}

static void enter_variable(Verifier *verifier, const IrVar *var) {
    require(verifier, var->id < verifier->function->variable_count, var->span,
            "another function's variable");
    verifier->in_scope[var->id] = var;
}

static bool stmt_is_typed(const Verifier *verifier, const IrStmt *stmt) {
    switch (stmt->kind) {
    case IR_DECLARE: return !stmt->value || fits(stmt->value->type, stmt->var->type);
    case IR_ASSIGN: return ir_is_place(stmt->target) && fits(stmt->value->type, stmt->target->type);
    case IR_IF:
    case IR_WHILE:
    case IR_ASSERT: return stmt->value->type->kind == TYPE_BOOL;
    case IR_FOR:
        return type_is_integer(stmt->var->type) && stmt->value->type == stmt->var->type &&
               stmt->end->type == stmt->var->type && stmt->step->type == stmt->var->type &&
               !(stmt->has_signed_step && (stmt->counts_down || stmt->step->kind == IR_CONSTANT));
    case IR_BREAK:
    case IR_CONTINUE: return verifier->loop_depth > 0;
    case IR_RETURN:
        return type_equal(stmt->value ? stmt->value->type : type_scalar(TYPE_VOID),
                          verifier->function->result);
    case IR_BLOCK:
    case IR_EVALUATE:
    case IR_PRINT:
    case IR_LAUNCH: break;
    }
    return true;
}

static void verify_chain(Verifier *verifier, IrStmt *chain) {
    EACH_STATEMENT (stmt, chain) {
        require(verifier, !verifier->is_lowered || stmt->kind <= IR_RETURN, stmt->span,
                "a statement of the other stage");
        require(verifier, stmt_is_typed(verifier, stmt), stmt->span, "an ill-typed statement");
        ir_visit_slots(stmt, verify_slot, verifier);
        if (stmt->var)
            enter_variable(verifier, stmt->var);
        const uint32_t is_loop = ir_is_loop(stmt);
        verifier->loop_depth += is_loop;
        verify_chain(verifier, stmt->body);
        verify_chain(verifier, stmt->otherwise);
        verifier->loop_depth -= is_loop;
        if (stmt->var && is_loop)
            verifier->in_scope[stmt->var->id] = NULL;
    }
    EACH_STATEMENT (stmt, chain)
        if (stmt->var)
            verifier->in_scope[stmt->var->id] = NULL;
}

void ir_verify(Session *session, const IrFunction *function, bool is_lowered) {
    Verifier verifier = {session, function, is_lowered,
                         NEW_ARRAY(session, const IrVar *, function->variable_count), 0};
    for (uint32_t i = 0; i < function->parameters.count; i++)
        enter_variable(&verifier, function->parameters.items[i]);
    for (uint32_t i = 0; i < function->sizes.count; i++)
        enter_variable(&verifier, function->sizes.items[i]);
    for (uint32_t i = 0; i < function->axes.count; i++)
        enter_variable(&verifier, function->axes.items[i].index);
    for (uint32_t i = 0; i < function->threads.count; i++)
        enter_variable(&verifier, function->threads.items[i].index);
    for (uint32_t i = 0; i < function->requirements.count; i++)
        verify_slot(&function->requirements.items[i], &verifier);
    verify_chain(&verifier, function->body);
}
