// Declarations inside a function: `let`, `var`, `const`, `shared` and `buffer`.
#include "check/checker.h"

static void append_declaration(Checker *checker, IrVar *var, IrExpr *value, Span span,
                               IrChain *out) {
    ir_append(out, check_new_stmt(checker, IR_DECLARE, span, value));
    out->last->var = var;
}

IrExpr *check_hold(Checker *checker, const char *name, IrExpr *value, IrChain *out) {
    IrVar *var = ir_new_var(checker->session, current_function(checker), VAR_LET, name, value->type,
                            value->span);
    var->is_made = true;
    append_declaration(checker, var, value, value->span, out);
    return ir_variable(checker->session, var, value->span);
}

static const Type *variable_type(Checker *checker, const AstExpr *type) {
    const AstExpr *length = check_run_time_length(checker, type);
    const NameBinding *local = length ? check_find_local(checker, length->name) : NULL;
    // A `let` may only need to be a `const`, which the usual message says.
    if (!local || local->var->kind == VAR_LET)
        return check_type(checker, type);
    check_error(checker, length->span,
                "an array's length must be a constant, but `%s` is known only at run time; %s",
                length->name,
                is_inside(checker, FUNCTION_HOST) ? "a `buffer` may have any length"
                : is_inside(checker, FUNCTION_GROUP_KERNEL)
                    ? "a `shared` array's may vary"
                    : "take a view as a parameter, or make the length a compile-time parameter");
    return NULL;
}

static void check_variable(Checker *checker, const AstStmt *stmt, IrChain *out) {
    const AstBinding *binding = &stmt->binding;
    const Type *type = binding->type ? variable_type(checker, binding->type) : NULL;
    IrExpr *initial = NULL;
    bool is_guessed = false;
    if (binding->value) {
        Value value = check_expr(checker, binding->value);
        if (stmt->kind == AST_VAR && !binding->type && is_view(value))
            value = check_fail(checker, value.span,
                               "a `var` cannot hold a view; name it with `let`, which can also "
                               "choose: `let from = even ? a : b;`");
        initial = binding->type ? check_filled(checker, value, type) : check_settle(checker, value);
        type = initial ? initial->type : type;
        is_guessed = !binding->type && is_untyped(value);
    }
    const VarKind kind = stmt->kind == AST_VAR ? VAR_MUTABLE : VAR_LET;
    IrVar *var = check_bind_variable(checker, binding->name, "variable", kind, type);
    if (initial && type->kind == TYPE_VIEW)
        check_name_view(checker, var, initial);
    if (is_guessed && var)
        check_find_local(checker, var->name)->is_guessed = true;
    append_declaration(checker, var, initial, stmt->span, out);
}

static IrExpr *shared_length(Checker *checker, const AstExpr *expr) {
    IrExpr *length = check_launch_dimension(checker, expr, "the size of a `shared` array");
    if (length && !is_constant(length) && is_inside(checker, FUNCTION_PLAIN)) {
        check_error(checker, expr->span,
                    "the size of a function's `shared` array must be a constant; only a kernel's "
                    "may vary");
        return NULL;
    }
    return check_least_length(checker, length, 1);
}

static IrExpr **check_lengths(Checker *checker, ViewSyntax syntax, bool is_shared) {
    IrExpr **dims = NEW_ARRAY(checker->session, IrExpr *, syntax.rank);
    for (uint32_t d = 0; d < syntax.rank; d++)
        dims[d] = is_shared ? shared_length(checker, syntax.dims[d].value)
                            : check_least_length(checker,
                                                 check_dimension(checker, syntax.dims[d].value), 0);
    return dims;
}

// The same for the same declaration in each instance with these compile-time arguments.
static const void *shared_key(Checker *checker, const AstStmt *stmt) {
    const uint64_t key[] = {(uintptr_t)checker->context->instance->identity, (uintptr_t)stmt,
                            current_function(checker)->shared.count};
    void *unique = map_get(&checker->shared_keys, key, sizeof key);
    if (!unique) {
        unique = NEW(checker->session, char);
        map_put(checker->session, &checker->shared_keys, key, sizeof key, unique);
    }
    return unique;
}

// The library's tests show on `sim` that it reads only what it has written.
static bool starts_as_zero(const Checker *checker, const AstStmt *stmt) {
    return !checker->context->is_unchecked && !stmt->span.source->is_library;
}

static void check_shared(Checker *checker, const AstStmt *stmt, IrChain *out) {
    const ViewSyntax syntax = check_split_view(checker, NULL, stmt->binding.type);
    check_in_group(checker, "shared", stmt->span, stmt->span);
    const Type *type = check_view_type(checker, syntax, SPACE_SHARED, false);
    IrExpr **dims = check_lengths(checker, syntax, true);
    if (type && syntax.rank)
        check_warn_c_order(checker, stmt->binding.type, type->element);
    IrVar *var = check_bind_variable(checker, stmt->binding.name, "variable", VAR_SHARED, type);
    if (!var)
        return;
    var->dims = dims;
    var->shared_key = shared_key(checker, stmt);
    var->starts_as_zero = starts_as_zero(checker, stmt);
    PUSH(checker->session, current_function(checker)->shared, var);
    append_declaration(checker, var, NULL, stmt->span, out);
}

static uint32_t type_rank(const Type *type) {
    uint32_t rank = 0;
    for (; type->kind == TYPE_ARRAY; type = type->element)
        rank++;
    return rank;
}

static uint32_t value_rank(Value value) {
    if (value.kind == VALUE_LIST)
        return 1 + value_rank(value.items[0]);
    return value.kind == VALUE_TYPED ? type_rank(value.expr->type) : 0;
}

// The array that gives each element of a buffer. Its own lengths stand in for run-time ones, which
// the copy then checks.
static IrExpr *buffer_contents(Checker *checker, const IrVar *buffer, Value value) {
    int64_t lengths[MAX_RANK];
    const Value *row = &value;
    const Type *given = NULL;
    for (uint32_t d = 0; d < buffer->type->count; d++) {
        if (!given && row->kind == VALUE_TYPED)
            given = row->expr->type;
        if (given ? given->kind != TYPE_ARRAY : row->kind != VALUE_LIST) {
            check_error(checker, value.span, "`%s` has rank %u, but this array has rank %u",
                        buffer->name, buffer->type->count, d);
            return NULL;
        }
        lengths[d] = given ? given->count : row->item_count;
        if (is_constant(buffer->dims[d]) && buffer->dims[d]->bits < MAX_VALUE_BYTES)
            lengths[d] = (int64_t)buffer->dims[d]->bits;
        if (given)
            given = given->element;
        else
            row = row->items;
    }
    const Type *type = buffer->type->element;
    for (uint32_t d = buffer->type->count; d-- > 0 && type;)
        type = check_array_of(checker, type, (uint64_t)lengths[d], value.span);
    return check_coerce(checker, value, type);
}

static void initialise_buffer(Checker *checker, IrVar *buffer, Value value, IrChain *out) {
    const Type *type = buffer->type;
    const bool is_fill = type->count == 0 || value_rank(value) <= type_rank(type->element);
    IrExpr *source = is_fill ? check_coerce(checker, value, type->element)
                             : buffer_contents(checker, buffer, value);
    if (source && !is_fill) {
        source = is_constant(source) ? source : check_hold(checker, "contents", source, out);
        source = check_view_argument(checker, typed(source, value.span), type, false, buffer->name);
    }
    IrExpr *const operands[] = {ir_variable(checker->session, buffer, buffer->span), source};
    IrExpr *write = check_operation(checker, is_fill ? OP_FILL : OP_COPY, type_scalar(TYPE_VOID),
                                    value.span, operands);
    if (write)
        ir_append(out, check_evaluate_stmt(checker, write));
}

static void check_buffer(Checker *checker, const AstStmt *stmt, IrChain *out) {
    const AstBinding *binding = &stmt->binding;
    const ViewSyntax syntax = check_split_view(checker, NULL, binding->type);
    if (!is_inside(checker, FUNCTION_HOST))
        check_error(checker, stmt->span,
                    "only a host function or a test can declare a `buffer`; use `var` or `shared`");
    const Type *type = check_view_type(checker, syntax, SPACE_DEVICE, false);
    IrExpr **dims = check_lengths(checker, syntax, false);
    const Value value = binding->value ? check_expr(checker, binding->value) : poison(stmt->span);
    IrVar *var = check_bind_variable(checker, binding->name, "variable", VAR_BUFFER, type);
    if (!var)
        return;
    var->dims = dims;
    var->starts_as_zero = starts_as_zero(checker, stmt);
    append_declaration(checker, var, NULL, stmt->span, out);
    if (is_view(value))
        check_error(checker, value.span,
                    "a view cannot be the value of a `buffer`; declare it, and then call `copy`");
    else if (value.kind != VALUE_POISON)
        initialise_buffer(checker, var, value, out);
}

void check_local(Checker *checker, const AstStmt *stmt, IrChain *out) {
    const AstBinding *binding = &stmt->binding;
    switch (stmt->kind) {
    case AST_SHARED: check_shared(checker, stmt, out); break;
    case AST_BUFFER: check_buffer(checker, stmt, out); break;
    case AST_CONST:
        check_bind_value(
            checker, binding->name, "constant",
            check_named_constant(checker, binding->name, binding->type, binding->value));
        break;
    default: check_variable(checker, stmt, out); break;
    }
}
