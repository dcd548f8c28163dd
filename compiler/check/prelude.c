// The outermost scope, and the built-ins that are written in Ambi.
#include "analysis/effects.h"
#include "check/checker.h"

#include <math.h>
#include <string.h>

typedef enum {
    NAME_PUBLIC = 0,
    NAME_PRIVATE = 1 << 0, // only the library sees it
    NAME_OF_TARGET = 1 << 1,
    NAME_GROUP_SIZE = 1 << 2,
} NameFlag;

typedef struct {
    unsigned flags; // NameFlag
    Value value;
} BuiltinName;

static void declare(Checker *checker, const char *name, unsigned flags, Value value) {
    const BuiltinName builtin = {flags, value};
    map_put_string(checker->session, &checker->builtins, name,
                   session_copy(checker->session, &builtin, sizeof builtin));
    if (!(flags & NAME_PRIVATE))
        PUSH(checker->session, checker->builtin_names, name);
}

static void declare_callable(Checker *checker, unsigned flags, Callable callable) {
    const Callable *kept = session_copy(checker->session, &callable, sizeof callable);
    declare(checker, callable.spelling, flags, (Value){.kind = VALUE_CALLABLE, .callable = kept});
}

Operator check_operator_of(Operation operation) {
    const OperationInfo *info = operation_info(operation);
    return (Operator){BUILTIN_OPERATION, operation, info->name, info->operand_count, info->domain};
}

static void declare_functions(Checker *checker) {
    static const char *const names[] = {
        [BUILTIN_VEC] = "vec",
        [BUILTIN_BITCAST] = "bitcast",
        [BUILTIN_NO_GRADIENT] = "no_gradient",
        [BUILTIN_SIZEOF] = "sizeof",
        [BUILTIN_IS_FLOAT] = "is_float",
        [BUILTIN_IS_INT] = "is_int",
        [BUILTIN_IS_SIGNED] = "is_signed",
        [BUILTIN_MIN_VALUE] = "min_value",
        [BUILTIN_MAX_VALUE] = "max_value",
        [BUILTIN_EPSILON] = "epsilon",
        [BUILTIN_LANE_TYPE] = "lane_type",
        [BUILTIN_LANE_COUNT] = "lane_count",
        [BUILTIN_BITS_TYPE] = "bits_type",
        [BUILTIN_LEN] = "len",
        [BUILTIN_FLAT] = "flat",
        [BUILTIN_RESHAPE] = "reshape",
        [BUILTIN_TRANSPOSED] = "transposed",
        [BUILTIN_PERMUTED] = "permuted",
        [BUILTIN_ASSERT] = "assert",
        [BUILTIN_PRINT] = "print",
        [BUILTIN_IOTA] = "iota",
        [BUILTIN_MAP] = "map",
        [BUILTIN_SUM] = "sum",
        [BUILTIN_REDUCE] = "reduce",
        [BUILTIN_MATMUL] = "matmul",
        [BUILTIN_LOAD_PADDED] = "load_padded",
        [BUILTIN_STORE_CLIPPED] = "store_clipped",
        [BUILTIN_ADD_CLIPPED] = "add_clipped",
    };
    for (Builtin builtin = BUILTIN_VEC; builtin < COUNT_OF(names); builtin++) {
        const bool is_private = builtin >= BUILTIN_LANE_TYPE && builtin <= BUILTIN_BITS_TYPE;
        declare_callable(checker, is_private ? NAME_PRIVATE : NAME_PUBLIC,
                         (Callable){.spelling = names[builtin], .builtin = builtin});
    }
}

static void declare_operator(Checker *checker, Operator op) {
    declare_callable(checker, NAME_PUBLIC,
                     (Callable){.spelling = op.name, .builtin = op.builtin, .op = op});
}

static void declare_operators(Checker *checker) {
    static const struct {
        const char *name;
        uint32_t operand_count;
        Domain domain;
    } geometry[] = {
        {"dot", 2, DOMAIN_NUMBERS},       {"cross", 2, DOMAIN_NUMBERS},
        {"length", 1, DOMAIN_FLOATS},     {"distance", 2, DOMAIN_FLOATS},
        {"normalize", 1, DOMAIN_FLOATS},  {"mix", 3, DOMAIN_FLOATS},
        {"smoothstep", 3, DOMAIN_FLOATS},
    };
    for (size_t i = 0; i < COUNT_OF(geometry); i++)
        declare_operator(checker, (Operator){BUILTIN_GEOMETRY, OP_COUNT, geometry[i].name,
                                             geometry[i].operand_count, geometry[i].domain});
    for (Operation operation = 0; operation < OP_COUNT; operation++)
        if (!operation_has(operation, TRAIT_OPERATOR) &&
            operation_info(operation)->signature != SIGNATURE_LOWERED)
            declare_operator(checker, check_operator_of(operation));
}

static void declare_constants(Checker *checker) {
    const Target *target = &checker->target;
    const Span nowhere = {0};
    declare(checker, "PI", NAME_PUBLIC, untyped_float(0x1.921fb54442d18p1, nowhere));
    declare(checker, "INF", NAME_PUBLIC, untyped_float(INFINITY, nowhere));
    declare(checker, "NAN", NAME_PUBLIC, untyped_float(NAN, nowhere));
    declare(checker, "GROUP_SIZE", NAME_GROUP_SIZE, poison(nowhere));
    declare(checker, "WARP", NAME_OF_TARGET, untyped_count(target->warp, nowhere));
    declare(checker, "MAX_THREADS", NAME_OF_TARGET, untyped_count(target->max_threads, nowhere));
    declare(checker, "SHARED_BYTES", NAME_OF_TARGET, untyped_count(target->shared_bytes, nowhere));
    declare(checker, "NVIDIA_SM", NAME_OF_TARGET, untyped_count(target->nvidia_sm, nowhere));
#define DIALECT(id, ...)                                                                           \
    declare(checker, "IS_" #id, NAME_OF_TARGET,                                                    \
            truth_value(checker, target->dialect == DIALECT_##id, nowhere));
#include "ir/dialects.def"
#undef DIALECT
    declare(checker, "IS_SIMULATED", NAME_OF_TARGET | NAME_PRIVATE,
            truth_value(checker, target->capabilities.is_simulated, nowhere));
    declare(checker, "HAS_MATRIX_CORES", NAME_OF_TARGET | NAME_PRIVATE,
            truth_value(checker, has_matrix_cores(target), nowhere));
    declare(checker, "IS_CPU", NAME_OF_TARGET, truth_value(checker, target->is_cpu, nowhere));
    declare(checker, "DEVICE_SYNC", NAME_OF_TARGET,
            truth_value(checker, target->device_sync, nowhere));
}

void check_declare_builtins(Checker *checker) {
    for (uint32_t lanes = 1; lanes <= MAX_LANES; lanes++) {
        for (TypeKind kind = TYPE_BOOL; kind <= TYPE_F64; kind++) {
            const Type *type = with_lanes(type_scalar(kind), lanes);
            declare(checker, type->name, NAME_PUBLIC, type_value(type, (Span){0}));
        }
    }
    declare_functions(checker);
    declare_operators(checker);
    declare_constants(checker);
}

static Value group_size(Checker *checker, Span span) {
    if (is_inside(checker, FUNCTION_GROUP_KERNEL) && !checker->context->has_geometry)
        return check_fail(checker, span, "`GROUP_SIZE` is not known until after `threads`");
    if (!check_in_group(checker, "GROUP_SIZE", span, span))
        return poison(span);
    Instance *instance = checker->context->instance;
    instance->needs.group_size = true;
    return instance->group_size ? untyped_count(instance->group_size, span) : poison(span);
}

bool check_builtin_name(Checker *checker, const char *name, Span span, Value *value) {
    const BuiltinName *builtin = map_get_string(&checker->builtins, name);
    if (!builtin || ((builtin->flags & NAME_PRIVATE) && !span.source->is_library))
        return false;
    checker->context->uses_target |= (builtin->flags & NAME_OF_TARGET) != 0;
    if (builtin->flags & NAME_GROUP_SIZE)
        *value = group_size(checker, span);
    else if ((builtin->flags & NAME_OF_TARGET) && !checker->has_target)
        *value = poison(span);
    else
        *value = check_reuse(checker, builtin->value, span);
    return true;
}

Value check_builtin_value(const Checker *checker, const char *name) {
    const BuiltinName *builtin = map_get_string(&checker->builtins, name);
    return builtin->value;
}

static IrExpr *call_prelude(Checker *checker, const char *name, IrExpr **operands, uint32_t count,
                            Span span) {
    const Global *global = check_find_global(checker, &checker->prelude, name);
    if (!global || global->decl->parameters.count != count)
        report_bug(checker->session, span, "the prelude has no function `%s`", name);
    Value values[MAX_OPERANDS];
    for (uint32_t i = 0; i < count; i++)
        values[i] = typed(operands[i], operands[i]->span);
    const Value result = check_call_values(checker, &global->callable, values, span);
    return result.kind == VALUE_TYPED ? result.expr : NULL;
}

IrExpr *check_geometry_call(Checker *checker, const Operator *op, IrExpr **operands, Span span) {
    if (strcmp(op->name, "cross") == 0 && lanes_in(operands[0]->type) != 3) {
        check_error(checker, span, "`cross` needs vectors of 3 lanes, not `%s`",
                    name_of(checker, operands[0]->type));
        return NULL;
    }
    return call_prelude(checker, op->name, operands, op->operand_count, span);
}

IrFunction *check_make_function(Checker *checker, const char *name, const Type *result,
                                IrExpr *const *operands, uint32_t count) {
    IrFunction *function = NEW(checker->session, IrFunction);
    const Span span = operands[0]->span;
    *function = (IrFunction){
        .name = name, .spelling = name, .span = span, .result = result, .is_made = true};
    for (uint32_t i = 0; i < count; i++) {
        IrVar *var = ir_new_var(checker->session, function, VAR_PARAMETER, i ? "y" : "x",
                                operands[i]->type, span);
        var->is_made = true;
        PUSH(checker->session, function->parameters, var);
    }
    return function;
}

void check_give_result(Checker *checker, IrFunction *function, IrExpr *result) {
    function->body = check_new_stmt(checker, IR_RETURN, function->span, result);
    function->effects = effects_of_chain(function->body);
}

static MathMode math_mode(Checker *checker) {
    if (checker->context->in_constant)
        return MATH_REPRODUCIBLE;
    // Without a target nothing else runs, so there is no need to read the prelude.
    return checker->has_target || checker->context->on_host ? checker->context->math : MATH_PRECISE;
}

// Whether some library lacks it, or the device's has an error there that is beyond what the mode
// promises. A CPU's differ from one system to the next, and a call of one keeps a loop from being
// vectorized.
static bool avoids_library(const Checker *checker, Operation operation, const Type *type) {
    const bool is_circular = operation == OP_SIN || operation == OP_COS || operation == OP_TAN;
    const bool is_special = operation >= OP_ERFINV && operation <= OP_LGAMMA;
    if (checker->has_target && (checker->target.is_cpu || is_special))
        return true;
    return is_circular && type->kind == TYPE_F64 && checker->has_target &&
           checker->context->math == MATH_PRECISE &&
           target_has_bug(&checker->target, BUG_HUGE_ANGLE);
}

// Outside `reproducible` mode, a CPU may have a function of its own that can be vectorized.
static const char *own_function(Checker *checker, const char *name, const Type *type) {
    const char *for_cpus = session_format(checker->session, "%s_cpu_%s", name, type->name);
    return math_mode(checker) != MATH_REPRODUCIBLE && checker->target.is_cpu &&
                   check_find_global(checker, &checker->prelude, for_cpus)
               ? for_cpus
               : session_format(checker->session, "%s_%s", name, type->name);
}

// Each use has a function of its own, so that a fault names its line.
static IrExpr *integer_power(Checker *checker, IrExpr **operands, Span span) {
    static const char reason[] = "an integer's exponent cannot be negative";
    const Type *type = operands[0]->type;
    if (is_constant(operands[1]) && type_is_signed_integer(type) && (int64_t)operands[1]->bits < 0)
        return check_fail(checker, span, "%s; make the base a float", reason).expr;
    if (is_constant(operands[1]) || !type_is_signed_integer(type))
        return call_prelude(checker, "pow_of_integers", operands, 2, span);
    IrFunction *function = check_make_function(checker, "pow", type, operands, 2);
    IrExpr *given[2];
    for (uint32_t i = 0; i < 2; i++)
        given[i] = ir_variable(checker->session, function->parameters.items[i], span);
    IrExpr *const sides[] = {ir_copy(checker->session, given[1]),
                             ir_scalar(checker->session, type, 0, span)};
    IrStmt *test = check_new_stmt(
        checker, IR_ASSERT, span,
        check_operation(checker, OP_GREATER_EQUAL, type_scalar(TYPE_BOOL), span, sides));
    IrExpr *power = call_prelude(checker, "pow_of_integers", given, 2, span);
    if (!power)
        return NULL;
    test->text = reason;
    test->next = check_new_stmt(checker, IR_RETURN, span, power);
    function->body = test;
    function->effects = effects_of_chain(test);
    IrExpr *call = ir_node(checker->session, IR_CALL, type, span, operands[0], operands[1], NULL);
    call->callee = function;
    return call;
}

static IrExpr *scalar_math(Checker *checker, Operation operation, IrExpr **operands, Span span) {
    const OperationInfo *info = operation_info(operation);
    const Type *type = operands[0]->type;
    if (type_is_integer(type) && operands[1])
        return integer_power(checker, operands, span);
    const Type *wide = type_scalar(type->kind == TYPE_F64 ? TYPE_F64 : TYPE_F32);
    for (uint32_t i = 0; i < info->operand_count; i++)
        operands[i] = check_cast(checker, wide, operands[i]);
    IrExpr *result =
        math_mode(checker) != MATH_REPRODUCIBLE && !avoids_library(checker, operation, wide)
            ? check_operation(checker, operation, wide, span, operands)
            : call_prelude(checker, own_function(checker, info->name, wide), operands,
                           info->operand_count, span);
    if (result && result->kind == IR_CALL) {
        result->callee->gradient = GRADIENT_OF_OPERATION;
        result->callee->computes = operation;
    }
    return result ? check_cast(checker, type, result) : NULL;
}

// A function, so that each operand is evaluated once.
static IrFunction *make_lane_function(Checker *checker, Operation operation, IrExpr **operands,
                                      Span span) {
    const OperationInfo *info = operation_info(operation);
    const Type *type = operands[0]->type;
    const char *name = session_format(checker->session, "%s_%s", info->name, type->name);
    IrFunction *function = check_make_function(checker, name, type, operands, info->operand_count);
    function->is_fast = math_mode(checker) == MATH_FAST;
    IrExpr *result = ir_new_expr(checker->session, IR_CONSTRUCT, type, span, type->count);
    for (uint32_t lane = 0; lane < type->count; lane++) {
        IrExpr *lanes[MAX_OPERANDS] = {0};
        for (uint32_t i = 0; i < info->operand_count; i++) {
            IrExpr *vector = ir_variable(checker->session, function->parameters.items[i], span);
            lanes[i] =
                ir_node(checker->session, IR_SWIZZLE, type->element, span, vector, NULL, NULL);
            lanes[i]->lanes[0] = (uint8_t)lane;
        }
        result->operands[lane] = lanes[0] ? scalar_math(checker, operation, lanes, span) : NULL;
        if (!result->operands[lane])
            return NULL;
    }
    check_give_result(checker, function, result);
    return function;
}

IrExpr *check_math_call(Checker *checker, Operation operation, IrExpr **operands, Span span) {
    const Type *type = operands[0]->type;
    if (type->kind != TYPE_VECTOR)
        return scalar_math(checker, operation, operands, span);
    const uint32_t key[] = {operation, type->element->kind, type->count, math_mode(checker)};
    IrFunction *function = map_get(&checker->lane_functions, key, sizeof key);
    if (!function)
        function = make_lane_function(checker, operation, operands, span);
    if (!function)
        return NULL;
    if (type_is_float(type->element))
        map_put(checker->session, &checker->lane_functions, key, sizeof key, function);
    IrExpr *call = ir_node(checker->session, IR_CALL, type, span, operands[0], operands[1], NULL);
    call->callee = function;
    return call;
}
