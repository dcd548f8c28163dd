// Values that must be known at compile time, and the `const`s that name them.
#include "analysis/effects.h"
#include "check/checker.h"
#include "eval/eval.h"

#include <inttypes.h>

static void find_run_time_part(IrExpr *expr, void *context) {
    const IrExpr **found = context;
    const unsigned impure = EFFECT_ATOMIC | EFFECT_IN_GROUP | EFFECT_PRINTS | EFFECT_ON_HOST;
    if (!*found && (expr->kind == IR_VARIABLE || effects_of_node(expr) & impure))
        *found = expr;
}

const IrExpr *check_run_time_part(IrExpr *expr) {
    const IrExpr *found = NULL;
    ir_walk_expr(expr, &(IrWalk){.expr = find_run_time_part, .context = &found});
    return found;
}

static IrExpr *evaluate(Checker *checker, IrExpr *expr, const char *role) {
    if (!expr || is_constant(expr))
        return expr;
    const IrExpr *part = check_run_time_part(expr);
    if (part) {
        const bool is_let = part->kind == IR_VARIABLE && part->var->kind == VAR_LET;
        check_error(checker, part->span, "%s must be a constant, but `%s` %s%s", role,
                    text_of(checker, part->span),
                    part->kind == IR_VARIABLE ? "is known only at run time" : "has an effect",
                    is_let ? "; declare it with `const`, not `let`" : "");
        return NULL;
    }
    void *bytes = check_allocate_constant(checker, expr->type, expr->span);
    const bool is_known = eval_constant(checker->session, expr, bytes);
    check_spend(checker, checker->session->constant_steps, expr->span);
    if (is_known)
        return check_constant_from(checker, expr->type, bytes, expr->span);
    checker->context->is_incomplete = true;
    return NULL;
}

// It stays untyped: a float as its value in f64, an integer such as `~15` as it is.
static Value evaluate_deferred(Checker *checker, Value value, const char *role) {
    if (!value.deferred->needs_float)
        return value;
    const IrExpr *real =
        evaluate(checker, check_coerce(checker, value, type_scalar(TYPE_F64)), role);
    return real ? untyped_float(float_decode(FLOAT_F64, real->bits), value.span)
                : poison(value.span);
}

Value check_evaluate(Checker *checker, Value value, const char *role) {
    if (value.kind == VALUE_DEFERRED && value.deferred->is_constant && value.deferred->lanes == 1)
        return evaluate_deferred(checker, value, role);
    switch (value.kind) {
    case VALUE_TYPED:
    case VALUE_DEFERRED:
    case VALUE_LIST:
    case VALUE_STATEMENT:
        return typed(evaluate(checker, check_settle_data(checker, value), role), value.span);
    default: return value;
    }
}

Value check_constant(Checker *checker, const AstExpr *expr, const Type *type, const char *role) {
    const bool was_constant = checker->context->in_constant,
               was_dimension = checker->context->in_dimension;
    checker->context->in_constant = true;
    checker->context->in_dimension = false;
    Value value = check_expr(checker, expr);
    if (type)
        value = typed(type->kind == TYPE_BOOL ? check_condition(checker, value)
                                              : check_coerce(checker, value, type),
                      value.span);
    value = check_evaluate(checker, value, role);
    checker->context->in_constant = was_constant;
    checker->context->in_dimension = was_dimension;
    return value;
}

bool check_constant_integer(Checker *checker, const AstExpr *expr, const char *role, int64_t low,
                            int64_t high, int64_t *result) {
    const IrExpr *constant =
        check_integer(checker, check_constant(checker, expr, NULL, role), role);
    if (!constant)
        return false;
    const Exact exact = exact_from_scalar(constant->type, constant->bits);
    *result = (int64_t)constant->bits;
    if (exact_fits(exact, type_scalar(TYPE_I64)) && *result >= low && *result <= high)
        return true;
    check_error(checker, expr->span, "%s must be from %" PRId64 " to %" PRId64 ", not %s", role,
                low, high, exact_text(checker->session, exact));
    return false;
}

Value check_reuse(Checker *checker, Value value, Span span) {
    value.span = span;
    if (value.kind == VALUE_TYPED) {
        value = typed(ir_copy_node(checker->session, value.expr), span);
        value.expr->span = span;
    }
    return value;
}

Value check_named_constant(Checker *checker, AstName name, const AstExpr *type,
                           const AstExpr *value) {
    const Type *declared = type ? check_type(checker, type) : NULL;
    if (type && !declared) {
        check_expr(checker, value);
        return poison(name.span);
    }
    const Value result = check_constant(checker, value, declared, "the value of a `const`");
    if (result.kind == VALUE_CALLABLE || result.kind == VALUE_MODULE)
        return check_mismatch(checker, result, "a value or a type");
    if (result.kind == VALUE_TYPED && !type_is_scalar(result.expr->type) &&
        !result.expr->constant->name) {
        const IrConstant named = {result.expr->constant->bytes, name.text};
        result.expr->constant = session_copy(checker->session, &named, sizeof named);
    }
    return result;
}

Value check_global_constant(Checker *checker, Global *global, Span span) {
    const AstDecl *decl = global->decl;
    if (check_must_start(checker, &global->progress)) {
        Context context;
        check_enter(checker, &context, global->home, span);
        check_attributes(checker, decl);
        global->value = check_named_constant(checker, decl->name, decl->type, decl->value);
        context.is_incomplete |= global->value.kind == VALUE_POISON;
        check_finish(checker, &global->progress);
    }
    if (!global->progress.is_finished)
        return check_fail(checker, span, "the constant `%s` depends on itself", decl->name.text);
    checker->context->uses_target |= global->progress.uses_target;
    return global->progress.is_incomplete ? poison(span)
                                          : check_reuse(checker, global->value, span);
}
