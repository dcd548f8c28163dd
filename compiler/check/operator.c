// Operators, `? :` and the numeric built-ins: their common type, and the rule of fusing.
#include "check/checker.h"

static Signature signature_of(const Operator *op) {
    if (op->builtin == BUILTIN_OPERATION)
        return operation_info(op->operation)->signature;
    return op->builtin == BUILTIN_CHOOSE ? SIGNATURE_SELECT : SIGNATURE_SAME;
}

// The operands that share one type: all but a condition and a shift's count.
static uint32_t first_joined(const Operator *op) {
    return signature_of(op) == SIGNATURE_SELECT;
}

static uint32_t joined_count(const Operator *op) {
    return signature_of(op) == SIGNATURE_SHIFT ? 1 : op->operand_count - first_joined(op);
}

bool check_is_joined(const Operator *op, uint32_t operand) {
    return operand - first_joined(op) < joined_count(op);
}

// Whether it works on its operands' values, where a choice only passes one on.
static bool computes(const Operator *op) {
    return signature_of(op) != SIGNATURE_SELECT;
}

const char *check_operator_word(Checker *checker, const Operator *op) {
    if (op->builtin != BUILTIN_OPERATION)
        return op->name;
    char *word = session_format(checker->session, "%s", operation_info(op->operation)->id);
    for (char *letter = word; *letter; letter++)
        *letter = (char)(*letter >= 'A' && *letter <= 'Z' ? *letter - 'A' + 'a' : *letter);
    return word;
}

static const char *domain_words(unsigned domain) {
    switch (domain) {
    case DOMAIN_BOOLS: return "`bool`";
    case DOMAIN_INTEGERS: return "integers";
    case DOMAIN_FLOATS: return "floats";
    case DOMAIN_NUMBERS: return "numbers";
    case DOMAIN_INTEGERS | DOMAIN_BOOLS: return "integers or `bool`";
    default: return "numbers or `bool`";
    }
}

bool check_domain(Checker *checker, const Operator *op, const Type *type, Span span) {
    const Type *lane = type_lane(type);
    const unsigned domain = lane->kind == TYPE_BOOL ? DOMAIN_BOOLS
                            : type_is_integer(lane) ? DOMAIN_INTEGERS
                            : type_is_float(lane)   ? DOMAIN_FLOATS
                                                    : DOMAIN_VALUES;
    if ((op->domain & domain) == domain)
        return true;
    const char *hint = "";
    const bool mixes =
        op->builtin == BUILTIN_OPERATION && (op->operation == OP_POW || op->operation == OP_MOD);
    if (op->domain == DOMAIN_FLOATS && domain == DOMAIN_INTEGERS)
        hint = session_format(checker->session, "; convert it with `%s(...)`",
                              check_float_to_advise(checker));
    else if (op->operation == OP_NOT && domain == DOMAIN_INTEGERS)
        hint = "; write `== 0`, or `~` to flip bits";
    else if (op->operation == OP_BIT_XOR && domain == DOMAIN_FLOATS)
        hint = "; write `pow(x, y)` for a power";
    check_error(checker, span, "`%s` works on %s, not `%s`%s", op->name,
                mixes && op->domain == DOMAIN_FLOATS ? "floats where one operand is a float"
                                                     : domain_words(op->domain),
                name_of(checker, type), hint);
    return false;
}

IrExpr *check_operation(Checker *checker, Operation operation, const Type *type, Span span,
                        IrExpr *const *operands) {
    const uint32_t count = operation_info(operation)->operand_count;
    IrExpr *expr = ir_new_expr(checker->session, IR_OPERATION, type, span, count);
    expr->operation = operation;
    expr->is_unchecked = checker->context->is_unchecked;
    for (uint32_t i = 0; i < count && i < MAX_OPERANDS; i++) {
        if (!operands[i])
            return NULL;
        expr->operands[i] = operands[i];
        expr->is_fast |= checker->context->math == MATH_FAST && !checker->context->in_constant &&
                         type_is_float(type_lane(operands[i]->type));
    }
    return expr;
}

static bool divisor_is_valid(Checker *checker, const IrExpr *divisor, Span span) {
    if (!divisor || !is_constant(divisor) || !type_is_integer(type_lane(divisor->type)))
        return true;
    for (uint32_t lane = 0; lane < lanes_in(divisor->type); lane++) {
        if (check_lane_bits(divisor, lane) == 0) {
            check_error(checker, span, "division by zero");
            return false;
        }
    }
    return true;
}

static IrExpr *shift_count(Checker *checker, const Operator *op, Value count, const Type *shifted) {
    const bool is_vector = check_lanes(count) > 1;
    IrExpr *expr =
        is_vector ? check_settle(checker, count) : check_integer(checker, count, "a shift's count");
    if (!expr || !check_domain(checker, op, expr->type, count.span))
        return NULL;
    const Type *lane = type_lane(expr->type);
    const uint64_t width = type_lane(shifted)->size * 8;
    const bool is_limited = is_constant(expr) && operation_has(op->operation, TRAIT_OPERATOR);
    for (uint32_t i = 0; is_limited && i < lanes_in(expr->type); i++) {
        if (check_lane_bits(expr, i) >= width) {
            check_error(
                checker, count.span, "a shift by %s is out of range for `%s` (0 to %u)",
                exact_text(checker->session, exact_from_scalar(lane, check_lane_bits(expr, i))),
                shifted->name, (unsigned)width - 1);
            return NULL;
        }
    }
    return check_coerce(checker, typed(expr, count.span), with_lanes(lane, lanes_in(shifted)));
}

static const Type *truth_of(const Type *type) {
    return with_lanes(type_scalar(TYPE_BOOL), lanes_in(type));
}

static bool convert_operands(Checker *checker, const Operator *op, const Value *values,
                             const Type *type, IrExpr **operands) {
    bool are_valid = true;
    for (uint32_t i = 0; i < op->operand_count; i++) {
        if (i < first_joined(op))
            operands[i] = op->builtin == BUILTIN_CHOOSE
                              ? values[i].expr
                              : check_coerce(checker, values[i], truth_of(type));
        else if (i >= first_joined(op) + joined_count(op))
            operands[i] = shift_count(checker, op, values[i], type);
        else
            operands[i] = check_coerce(checker, values[i], type);
        are_valid &= operands[i] != NULL;
    }
    return are_valid;
}

static bool can_fuse(const Type *type) {
    return type_lane(type)->kind == TYPE_F32 || type_lane(type)->kind == TYPE_F64;
}

static Value build_operation(Checker *checker, Operation operation, const Type *type,
                             IrExpr **operands, Span span) {
    if (operation_has(operation, TRAIT_BY_MODE))
        return typed(check_math_call(checker, operation, operands, span), span);
    if (operation_has(operation, TRAIT_DIVIDES) && !divisor_is_valid(checker, operands[1], span))
        return poison(span);
    const bool is_test = operation_info(operation)->signature == SIGNATURE_TEST;
    IrExpr *expr =
        check_operation(checker, operation, is_test ? truth_of(type) : type, span, operands);
    Value result = typed(check_fold(checker, expr), span);
    if (operation == OP_MULTIPLY && can_fuse(type))
        result.product = expr;
    return result;
}

static Value build(Checker *checker, const Operator *op, const Value *values, const Type *type,
                   Span span) {
    IrExpr *operands[MAX_OPERANDS] = {0};
    if (!check_domain(checker, op, type, span) ||
        !convert_operands(checker, op, values, type, operands))
        return poison(span);
    if (op->builtin == BUILTIN_GEOMETRY)
        return typed(check_geometry_call(checker, op, operands, span), span);
    if (op->builtin == BUILTIN_OPERATION)
        return build_operation(checker, op->operation, type, operands, span);
    IrExpr *choice =
        ir_node(checker->session, IR_CHOOSE, type, span, operands[0], operands[1], operands[2]);
    return typed(check_fold(checker, choice), span);
}

bool check_is_whole_power(Value value) {
    return value.kind == VALUE_DEFERRED && value.deferred->is_whole_power;
}

static bool makes_whole_power(const Operator *op, const Value *operands) {
    const Operation operation = op->operation;
    bool is_whole = op->builtin == BUILTIN_OPERATION &&
                    (operation == OP_POW || operation == OP_ADD || operation == OP_SUBTRACT ||
                     operation == OP_MULTIPLY || operation == OP_NEGATE);
    for (uint32_t i = 0; is_whole && i < op->operand_count; i++)
        is_whole = operands[i].kind == VALUE_INTEGER || check_is_whole_power(operands[i]);
    return is_whole;
}

IrExpr *check_resume(Checker *checker, Value value, const Type *lane) {
    Deferred *deferred = value.deferred;
    const Type *type = with_lanes(lane, deferred->lanes);
    if (type_is_f8(lane) && computes(&deferred->op)) {
        IrExpr *wide = check_resume(checker, value, type_scalar(TYPE_F32));
        return deferred->shape.rank ? check_spread(checker, wide, &deferred->shape, type)
               : wide               ? check_cast(checker, type, wide)
                                    : NULL;
    }
    if (deferred->last_type == type)
        return ir_scalar(checker->session, type, deferred->last_bits, value.span);
    session_check_stack(checker->session, value.span);
    check_spend(checker, 1, value.span);
    Operator op = deferred->op;
    op.domain |= check_is_whole_power(value) ? DOMAIN_INTEGERS : 0;
    const Value result = (deferred->shape.rank ? check_lifted : build)(
        checker, &op, deferred->operands, type, value.span);
    if (result.kind == VALUE_POISON)
        return NULL;
    if (is_constant(result.expr) && type_is_scalar(result.expr->type)) {
        deferred->last_type = type;
        deferred->last_bits = result.expr->bits;
    }
    return result.expr;
}

bool check_is_known(Value value) {
    if (value.kind == VALUE_DEFERRED)
        return value.deferred->is_constant;
    return value.kind != VALUE_TYPED || is_constant(value.expr);
}

static Value defer(Checker *checker, const Operator *op, const Value *operands, Span span) {
    Deferred *deferred = NEW(checker->session, Deferred);
    *deferred = (Deferred){.op = *op,
                           .lanes = 1,
                           .is_whole_power = makes_whole_power(op, operands),
                           .needs_float = !(op->domain & DOMAIN_INTEGERS),
                           .needs_integer = !(op->domain & DOMAIN_FLOATS),
                           .is_constant = op->builtin != BUILTIN_GEOMETRY};
    for (uint32_t i = 0; i < op->operand_count; i++) {
        const Value operand = deferred->operands[i] = operands[i];
        if (check_lanes(operand) > deferred->lanes)
            deferred->lanes = check_lanes(operand);
        deferred->is_constant &= check_is_known(operand);
        if (i >= first_joined(op) + joined_count(op))
            continue;
        deferred->needs_float |= check_needs_float(operand);
        deferred->needs_integer |=
            operand.kind == VALUE_DEFERRED && operand.deferred->needs_integer;
    }
    return (Value){.kind = VALUE_DEFERRED, .span = span, .deferred = deferred};
}

static IrExpr *negated(Checker *checker, IrExpr *expr) {
    if (!expr)
        return NULL;
    IrExpr *const operands[MAX_OPERANDS] = {expr};
    return check_fold(checker,
                      check_operation(checker, OP_NEGATE, expr->type, expr->span, operands));
}

static bool is_product(Value value) {
    return value.kind == VALUE_TYPED && value.product;
}

// Of a sum or difference in `type`, whose operands are not both products of a difference.
static Value fuse(Checker *checker, Operation operation, const Value *values, const Type *type,
                  Span span) {
    const bool is_right = is_product(values[1]);
    const IrExpr *product = values[is_right].product;
    IrExpr *a = check_cast(checker, type, product->operands[0]);
    IrExpr *b = check_cast(checker, type, product->operands[1]);
    IrExpr *addend = check_coerce(checker, values[!is_right], type);
    if (operation == OP_SUBTRACT && is_right)
        a = negated(checker, a);
    else if (operation == OP_SUBTRACT)
        addend = negated(checker, addend);
    IrExpr *sum =
        is_right ? check_operation(checker, OP_ADD_PRODUCT, type, span, (IrExpr *[]){addend, a, b})
                 : check_operation(checker, OP_FMA, type, span, (IrExpr *[]){a, b, addend});
    return typed(sum ? check_fold(checker, sum) : NULL, span);
}

static bool fuses(Operation operation, const Value *values) {
    if (operation == OP_ADD)
        return is_product(values[0]) || is_product(values[1]);
    return operation == OP_SUBTRACT && is_product(values[0]) != is_product(values[1]);
}

// So that `w * h` of two i32s is exact in a dimension.
static void widen_operands(Checker *checker, const Operator *op, Value *operands) {
    const bool may_overflow =
        op->operation != OP_COUNT && exact_has(op->operation) && signature_of(op) != SIGNATURE_TEST;
    for (uint32_t i = 0; may_overflow && i < joined_count(op); i++)
        if (operands[i].kind == VALUE_TYPED && type_is_integer(operands[i].expr->type))
            operands[i].expr = check_cast(checker, type_scalar(TYPE_I64), operands[i].expr);
}

static bool operands_are_values(Checker *checker, const Operator *op, const Value *operands) {
    for (uint32_t i = 0; i < op->operand_count; i++) {
        const Value operand = operands[i];
        const bool is_list = operand.kind == VALUE_LIST && op->builtin != BUILTIN_GEOMETRY;
        if (operand.kind == VALUE_POISON)
            return false;
        if (is_list || is_untyped(operand) || (operand.kind == VALUE_TYPED && !is_view(operand)))
            continue;
        check_error(checker, operand.span, "`%s` works on %s, not %s%s", op->name,
                    op->builtin == BUILTIN_CHOOSE ? "values" : domain_words(op->domain),
                    check_describe(checker, operand),
                    is_view(operand) ? "; index it to get an element, or `load` an array" : "");
        return false;
    }
    return true;
}

static bool all_untyped(const Value *values, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        if (!is_untyped(values[i]))
            return false;
    return true;
}

// Whether the operator can wait for its context's type: its result has that type, and its operands
// do not rule it out already.
static bool can_wait(const Operator *op, const Value *joined, uint32_t count) {
    if (signature_of(op) == SIGNATURE_TEST || !(op->domain & DOMAIN_NUMBERS))
        return false;
    for (uint32_t i = 0; i < count; i++)
        if (check_needs_float(joined[i]) && !(op->domain & DOMAIN_FLOATS))
            return false;
    return true;
}

// `? :` chooses whole values, and geometry takes vectors.
static bool is_on_arrays(const Operator *op, const Value *operands) {
    bool has_array = false;
    for (uint32_t i = 0; i < op->operand_count; i++)
        has_array |= op->builtin == BUILTIN_OPERATION && check_shape_of(operands[i]).rank;
    return has_array;
}

static Value check_on_arrays(Checker *checker, const Operator *op, const Value *operands,
                             Span span) {
    const Value sum =
        op->operation == OP_ADD ? check_sum_of_products(checker, operands, span) : poison(span);
    const ValueList leaves = check_leaves(checker, operands + first_joined(op), joined_count(op));
    Shape shape;
    if (sum.kind != VALUE_POISON ||
        !check_broadcast(checker, operands, op->operand_count, op->name, span, &shape))
        return sum;
    if (all_untyped(leaves.items, leaves.count) && can_wait(op, leaves.items, leaves.count)) {
        const Value deferred = defer(checker, op, operands, span);
        deferred.deferred->shape = shape;
        deferred.deferred->is_constant = false;
        EACH_ITEM (leaf, leaves)
            deferred.deferred->needs_float |= check_needs_float(*leaf);
        return deferred;
    }
    for (uint32_t i = 0; computes(op) && i < leaves.count; i++)
        leaves.items[i] = check_widen_f8(checker, leaves.items[i]);
    const Type *type = check_common_type(checker, leaves.items, leaves.count, op->name, span);
    return type ? check_lifted(checker, op, operands, type, span) : poison(span);
}

// Of untyped integers, `pow` gives a float and `mod` an integer. So only an operand that says so
// makes either take the other kind of number.
static Domain domain_for(Checker *checker, const Operator *op, const Value *operands) {
    if (op->builtin != BUILTIN_OPERATION || (op->operation != OP_POW && op->operation != OP_MOD))
        return op->domain;
    bool has_integer = false, has_float = false;
    const ValueList leaves = check_leaves(checker, operands, op->operand_count);
    EACH_ITEM (leaf, leaves) {
        const Type *lane = leaf->kind == VALUE_TYPED ? type_lane(leaf->expr->type) : NULL;
        has_integer |= lane && type_is_integer(lane);
        has_float |= lane ? type_is_float(lane) : check_needs_float(*leaf);
    }
    return has_float || (op->operation == OP_POW && !has_integer) ? DOMAIN_FLOATS : DOMAIN_INTEGERS;
}

Value check_operator(Checker *checker, const Operator *given, Value *operands, Span span) {
    if (!operands_are_values(checker, given, operands))
        return poison(span);
    Operator narrowed = *given;
    const Operator *op = &narrowed;
    narrowed.domain = domain_for(checker, given, operands);
    if (is_on_arrays(op, operands))
        return check_on_arrays(checker, op, operands, span);
    for (uint32_t i = 0; computes(op) && i < op->operand_count; i++)
        operands[i] = check_widen_f8(checker, operands[i]);
    if (checker->context->in_dimension)
        widen_operands(checker, op, operands);
    const Value *joined = operands + first_joined(op);
    const bool has_no_type = all_untyped(joined, joined_count(op));
    Value folded;
    if (has_no_type && op->builtin == BUILTIN_OPERATION && !first_joined(op) &&
        check_fold_untyped(checker, op->operation, operands, span, &folded))
        return folded;
    if (has_no_type && can_wait(op, joined, joined_count(op)))
        return defer(checker, op, operands, span);
    const Type *type = check_common_type(checker, joined, joined_count(op), op->name, span);
    if (!type)
        return poison(span);
    if (has_no_type && op->domain == DOMAIN_FLOATS)
        type = with_lanes(type_scalar(TYPE_F32), lanes_in(type));
    for (uint32_t i = 0; i < op->operand_count && type_is_scalar(type); i++)
        type = with_lanes(type, check_lanes(operands[i]));
    if (fuses(op->operation, operands))
        return fuse(checker, op->operation, operands, type, span);
    return build(checker, op, operands, type, span);
}

static Value check_logical(Checker *checker, IrExprKind kind, Value left, Value right, Span span) {
    IrExpr *first = check_condition(checker, left), *second = check_condition(checker, right);
    if (!first || !second)
        return poison(span);
    return typed(check_fold(checker, ir_node(checker->session, kind, first->type, span, first,
                                             second, NULL)),
                 span);
}

Value check_binary(Checker *checker, AstOperator op, Value left, Value right, Span span) {
    static const Operation operations[] = {
        [AST_OP_MULTIPLY] = OP_MULTIPLY,
        [AST_OP_DIVIDE] = OP_DIVIDE,
        [AST_OP_REMAINDER] = OP_REMAINDER,
        [AST_OP_ADD] = OP_ADD,
        [AST_OP_SUBTRACT] = OP_SUBTRACT,
        [AST_OP_SHIFT_LEFT] = OP_SHIFT_LEFT,
        [AST_OP_SHIFT_RIGHT] = OP_SHIFT_RIGHT,
        [AST_OP_BIT_AND] = OP_BIT_AND,
        [AST_OP_BIT_XOR] = OP_BIT_XOR,
        [AST_OP_BIT_OR] = OP_BIT_OR,
        [AST_OP_EQUAL] = OP_EQUAL,
        [AST_OP_NOT_EQUAL] = OP_NOT_EQUAL,
        [AST_OP_LESS] = OP_LESS,
        [AST_OP_LESS_EQUAL] = OP_LESS_EQUAL,
        [AST_OP_GREATER] = OP_GREATER,
        [AST_OP_GREATER_EQUAL] = OP_GREATER_EQUAL,
    };
    if (op == AST_OP_AND || op == AST_OP_OR)
        return check_logical(checker, op == AST_OP_AND ? IR_AND : IR_OR, left, right, span);
    if (left.kind == VALUE_TYPE && (op == AST_OP_EQUAL || op == AST_OP_NOT_EQUAL)) {
        if (right.kind != VALUE_TYPE)
            return check_mismatch(checker, right, "a type");
        return truth_value(checker, (left.type == right.type) == (op == AST_OP_EQUAL), span);
    }
    const Operator binary = check_operator_of(operations[op]);
    return check_operator(checker, &binary, (Value[]){left, right}, span);
}

static Value choose_view(Checker *checker, const Value *operands, Span span) {
    const Type *a = operands[1].expr->type, *b = operands[2].expr->type;
    if (a->element != b->element || a->count != b->count)
        return check_fail(checker, span, "`? :` cannot mix views of `%s` and `%s`",
                          name_of(checker, a), name_of(checker, b));
    if (a->space != b->space && checker->context->guesses_caller) {
        checker->context->instance->is_provisional = true;
        return poison(span);
    }
    if (a->space != b->space)
        return check_fail_for_caller(
            checker, span, "`? :` cannot choose between views of different kinds of memory");
    return typed(ir_node(checker->session, IR_CHOOSE, a->read_only ? a : b, span, operands[0].expr,
                         operands[1].expr, operands[2].expr),
                 span);
}

// It waits for its context's type, as either arm would alone.
static Value choose_list(Checker *checker, const Value *operands, Span span) {
    Value list = operands[1];
    list.span = span;
    list.choice = session_copy(checker->session, operands, 3 * sizeof *operands);
    return list;
}

static Value choose_constant(Checker *checker, const Value *operands, Span span) {
    Value chosen = operands[operands[0].expr->bits ? 1 : 2];
    double real;
    if (chosen.kind == VALUE_INTEGER && operands[1].kind != operands[2].kind)
        return check_real(checker, chosen, &real) ? untyped_float(real, span) : poison(span);
    chosen.span = span;
    return chosen;
}

static bool is_literal(Value value) {
    return value.kind == VALUE_INTEGER || value.kind == VALUE_FLOAT;
}

Value check_choose(Checker *checker, Value *operands, Span span) {
    static const Operator choose = {BUILTIN_CHOOSE, OP_COUNT, "? :", 3, DOMAIN_VALUES};
    operands[0] = typed(check_condition(checker, operands[0]), operands[0].span);
    if (operands[0].kind == VALUE_POISON)
        return poison(span);
    const bool are_types = operands[1].kind == operands[2].kind &&
                           (operands[1].kind == VALUE_TYPE || operands[1].kind == VALUE_CALLABLE);
    const bool are_literals = is_literal(operands[1]) && is_literal(operands[2]);
    if ((are_types || are_literals) && checker->context->in_constant &&
        !check_run_time_part(operands[0].expr))
        operands[0] = check_evaluate(checker, operands[0], "a condition");
    if (operands[0].kind == VALUE_POISON)
        return poison(span);
    if ((are_types || are_literals) && is_constant(operands[0].expr))
        return choose_constant(checker, operands, span);
    if (are_types)
        return check_fail(
            checker, operands[0].span,
            "the condition of a choice between types or functions must be a constant");
    for (int i = 1; i < 3; i++)
        if (operands[i].kind == VALUE_DEFERRED && operands[i].deferred->shape.rank)
            operands[i] = typed(operands[3 - i].kind == VALUE_TYPED
                                    ? check_coerce(checker, operands[i], operands[3 - i].expr->type)
                                    : check_settle(checker, operands[i]),
                                operands[i].span);
    if (is_view(operands[1]) && is_view(operands[2]))
        return choose_view(checker, operands, span);
    if (operands[1].kind == VALUE_LIST && operands[2].kind == VALUE_LIST &&
        operands[1].item_count == operands[2].item_count)
        return choose_list(checker, operands, span);
    return check_operator(checker, &choose, operands, span);
}
