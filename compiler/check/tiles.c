// Hands a tile kernel to its scheduler, and checks the helpers that this calls.
#include "check/checker.h"

static Argument *given_arguments(Checker *checker, const Global *global, const HelperCall *call) {
    Argument *arguments = check_given_arguments(checker, &global->callable);
    for (uint32_t i = 0; i < call->given_count; i++)
        arguments[i] =
            call->given[i].type
                ? (Argument){.kind = ARGUMENT_TYPE, .type = call->given[i].type}
                : (Argument){.kind = ARGUMENT_TUNED, .bits = (Bits)call->given[i].number};
    return arguments;
}

// The checker tells types apart by their addresses, and the scheduler has made some of its own.
static void give_own_type(Checker *checker, IrExpr *expr) {
    const Shape shape = shape_of(expr->type);
    if (shape.rank)
        expr->type = check_shaped(checker, &shape, shape.element, expr->span);
}

static IrExpr *call_helper_by_name(void *context, const HelperCall *call) {
    Checker *checker = context;
    Global *global = check_find_global(checker, &checker->prelude, call->name);
    const uint32_t count = global->decl->parameters.count;
    Value *values = NEW_ARRAY(checker->session, Value, count);
    for (uint32_t i = 0; i < count; i++) {
        give_own_type(checker, call->operands[i]);
        values[i] = typed(call->operands[i], call->span);
    }
    Callable callable = global->callable;
    callable.arguments = given_arguments(checker, global, call);
    Instance *instance = checker->context->instance;
    instance->group_size = call->threads;
    const FunctionKind kind = instance->function.kind;
    instance->function.kind = FUNCTION_GROUP_KERNEL;
    const Value result = check_call_values(checker, &callable, values, call->span);
    instance->function.kind = kind;
    if (result.kind == VALUE_POISON)
        report_bug(checker->session, call->span, "the schedule cannot call `%s`", call->name);
    IrExpr *expr = result.kind == VALUE_STATEMENT ? result.stmt->value : result.expr;
    expr->is_unchecked = true;
    return expr;
}

void check_schedule_tiles(Checker *checker, TileRequest *request) {
    const Target *target = &checker->target;
    checker->context->uses_target = true;
    if (!checker->has_target || target_is_serial(target) ||
        (target->capabilities.is_simulated && !checker->options.always_coarsen))
        return;
    request->target = target;
    request->call = call_helper_by_name;
    request->context = checker;
    checker->context->is_incomplete |=
        !tile_schedule(checker->session, current_function(checker), request);
}
