// Runs IR that is built by hand: the interpreter's in-line arithmetic, and its checks of facts.
#include "eval/eval.h"
#include "unit/samples.h"

#include <string.h>

enum { ROUNDS = 300 };

static IrExpr *operation_on(Session *session, Operation operation, const Type *type,
                            const Bits x[3]) {
    IrExpr *operands[3] = {NULL};
    for (uint32_t i = 0; i < operation_info(operation)->operand_count; i++)
        operands[i] = ir_scalar(session, type, x[i], (Span){0});
    return ir_operation(session, operation, result_type(operation, type), (Span){0}, operands[0],
                        operands[1], operands[2]);
}

// Converting the result to 64 bits shows whether it was extended as Bits must be.
static Bits evaluate(Session *session, IrExpr *expr) {
    Bits result = 0;
    if (!type_is_float(expr->type))
        expr = ir_convert(session, type_scalar(TYPE_U64), expr);
    assert_true(eval_constant(session, expr, &result));
    return result;
}

static bool takes(Operation operation, const Type *type) {
    const OperationInfo *info = operation_info(operation);
    const unsigned domain = type_is_float(type)     ? DOMAIN_FLOATS
                            : type_is_integer(type) ? DOMAIN_INTEGERS
                                                    : DOMAIN_BOOLS;
    return arithmetic_has(operation) && info->signature <= SIGNATURE_SHIFT &&
           (info->domain & domain);
}

static void compare_operations(Session *session, void *context) {
    const Type *type = context;
    for (int round = 0; round < ROUNDS; round++) {
        const Bits x[3] = {sample(type), sample(type), sample(type)};
        for (Operation operation = 0; operation < OP_COUNT; operation++)
            if (takes(operation, type) && (x[1] || !operation_has(operation, TRAIT_DIVIDES)))
                expect_operation(operation, type, x,
                                 evaluate(session, operation_on(session, operation, type, x)));
        for (TypeKind kind = TYPE_BOOL; kind <= TYPE_F64; kind++) {
            const Type *to = type_scalar(kind);
            IrExpr *expr = ir_convert(session, to, ir_scalar(session, type, x[0], (Span){0}));
            expect_bits(to->name, type, x, to, evaluate(session, expr),
                        arithmetic_convert(type, to, x[0]));
        }
    }
}

static void test_arithmetic_is_the_one_definition(void **state) {
    (void)state;
    for (TypeKind kind = TYPE_BOOL; kind <= TYPE_F64; kind++) {
        Session session = {0};
        assert_true(session_run(&session, compare_operations, (void *)type_scalar(kind)));
        session_free(&session);
    }
}

typedef struct {
    Operation operation;
    TypeKind kind;
    int64_t a, b;
    Fact fact;
    bool is_true;
    int64_t low, high;
} Claim;

static const Claim claims[] = {
    {OP_ADD, TYPE_I8, 100, 27, FACT_EXACT, .is_true = true},
    {OP_ADD, TYPE_I8, 100, 28, FACT_EXACT, .is_true = false},
    {OP_SUBTRACT, TYPE_U64, 5, 5, FACT_EXACT, .is_true = true},
    {OP_SUBTRACT, TYPE_U64, 5, 6, FACT_EXACT, .is_true = false},
    {OP_MULTIPLY, TYPE_I64, INT64_MIN / 2, 2, FACT_EXACT, .is_true = true},
    {OP_MULTIPLY, TYPE_I64, INT64_MIN / 2, -2, FACT_EXACT, .is_true = false},
    {OP_MULTIPLY, TYPE_U64, -1, -1, FACT_EXACT, .is_true = false},
    {OP_NEGATE, TYPE_I32, INT32_MIN, 0, FACT_EXACT, .is_true = false},
    {OP_SHIFT_LEFT, TYPE_I32, 1, 30, FACT_EXACT, .is_true = true},
    {OP_SHIFT_LEFT, TYPE_I32, 1, 31, FACT_EXACT, .is_true = false},
    {OP_SHIFT_RIGHT, TYPE_I32, 1, 32, FACT_EXACT, .is_true = false},
    {OP_DIVIDE, TYPE_I16, -32767, -1, FACT_EXACT, .is_true = true},
    {OP_REMAINDER, TYPE_I16, -32768, -1, FACT_EXACT, .is_true = false},
    {OP_DIVIDE, TYPE_I32, 1, 0, FACT_SAFE, .is_true = false},
    {OP_ADD, TYPE_I32, -3, 1, FACT_RANGE, true, -2, -2},
    {OP_ADD, TYPE_I32, -3, 1, FACT_RANGE, false, -1, 9},
    {OP_ADD, TYPE_U64, -3, 1, FACT_RANGE, false, -9, 9},
};

static void evaluate_claim(Session *session, void *context) {
    const Claim *claim = context;
    IrExpr *expr = operation_on(session, claim->operation, type_scalar(claim->kind),
                                (Bits[3]){(Bits)claim->a, (Bits)claim->b});
    expr->facts = claim->fact;
    expr->low = claim->low;
    expr->high = claim->high;
    Bits result;
    eval_constant(session, expr, &result);
}

static void test_facts_are_asserted(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(claims); i++) {
        Session session = {0};
        if (session_run(&session, evaluate_claim, (void *)&claims[i]) != claims[i].is_true)
            fail_msg("claim %zu was judged wrongly", i);
        if (!claims[i].is_true)
            assert_non_null(strstr(session.diagnostics.first->message, "analysis claimed"));
        session_free(&session);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_arithmetic_is_the_one_definition),
        cmocka_unit_test(test_facts_are_asserted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
