// Puts into words why a thread stopped at a fault, or why a call was refused.
#include "eval/bytecode.h"
#include "ir/fault.h"

#include <inttypes.h>

typedef struct {
    const EvalThread *thread;
    const Instruction *in;
    const int64_t *numbers;
    EvalFailure *failure;
    Text *out;
    const EvalArgument *arguments; // these two only for eval_bind
    const int64_t *given_sizes;
} Report;

static void put_integer(Text *out, const Type *type, int64_t value) {
    if (type->kind == TYPE_U64)
        text_format(out, "%" PRIu64, (uint64_t)value);
    else
        text_format(out, "%" PRId64, value);
}

static void put_shape(Text *out, const uint8_t *frame, FrameSlot dimensions, uint32_t rank) {
    for (uint32_t i = 0; i < rank; i++)
        text_format(out, "%s%" PRId64, i ? ", " : "[",
                    (int64_t)frame_get(frame, dimensions + i * WORD_BYTES));
    text_put(out, rank ? "]" : "[]");
}

static void describe_fault(const Report *report, FaultSite site, bool was_claimed_safe) {
    report->failure->span = site.span;
    if (was_claimed_safe)
        text_put(report->out, "analysis claimed that this cannot fault, but ");
    fault_describe(report->out, &site, report->numbers);
}

static void describe_index(const Report *report) {
    const IrExpr *expr = report->in->expr;
    const IrExpr *index = expr->operands[report->in->number];
    describe_fault(report,
                   (FaultSite){FAULT_INDEX, index->span, ir_subject(expr, report->in->number),
                               .is_unsigned = index->type->kind == TYPE_U64},
                   index->facts & FACT_IN_RANGE);
}

static void describe_operation(const Report *report, FaultKind kind) {
    const IrExpr *expr = report->in->expr;
    const bool is_unsigned = kind == FAULT_SLICE && expr->operands[1]->type->kind == TYPE_U64;
    describe_fault(report,
                   (FaultSite){kind, expr->span, expr->operands[0]->span, NULL, is_unsigned},
                   expr->facts & FACT_SAFE);
}

static void describe_statement(const Report *report) {
    const IrStmt *stmt = report->in->stmt;
    describe_fault(report,
                   stmt->kind == IR_FOR
                       ? (FaultSite){FAULT_STEP, .span = stmt->step->span}
                       : (FaultSite){FAULT_ASSERTION, stmt->span, .reason = stmt->text},
                   stmt->facts & FACT_SAFE);
}

static bool is_size(const IrExpr *dimension, const IrVar *size) {
    return dimension->kind == IR_VARIABLE && dimension->var == size;
}

// The first parameter that has a size as a dimension; with `given`, the first that was not omitted.
static const IrVar *size_owner(const Report *report, const IrVar *size, bool given) {
    const IrVarList *parameters = &report->in->routine->function->parameters;
    for (uint32_t p = 0; p < parameters->count; p++) {
        const IrVar *parameter = parameters->items[p];
        if (parameter->type->kind != TYPE_VIEW ||
            (given && report->arguments && report->arguments[p].shape_unknown))
            continue;
        for (uint32_t i = 0; i < parameter->type->count; i++)
            if (is_size(parameter->dims[i], size))
                return parameter;
    }
    return NULL;
}

static void put_variable(const Report *report, const IrVar *var, bool is_first) {
    const Bits value = frame_get(report->thread->frame, report->in->routine->variables[var->id]);
    text_format(report->out, "%s%s = ", is_first ? " (" : ", ", var->name);
    put_integer(report->out, var->type, (int64_t)value);
}

// Appends the sizes and the integer parameters: ` (n = 3 from `x`, k = 2)`.
static void put_bindings(const Report *report) {
    const IrFunction *function = report->in->routine->function;
    uint32_t count = 0;
    for (uint32_t i = 0; i < function->sizes.count; i++) {
        const IrVar *owner = size_owner(report, function->sizes.items[i], true);
        put_variable(report, function->sizes.items[i], count++ == 0);
        if (report->given_sizes && report->given_sizes[i] != SIZE_UNKNOWN)
            text_put(report->out, " as given");
        else if (owner)
            text_format(report->out, " from `%s`", owner->name);
    }
    for (uint32_t i = 0; i < function->parameters.count; i++)
        if (type_is_integer(function->parameters.items[i]->type))
            put_variable(report, function->parameters.items[i], count++ == 0);
    text_put(report->out, count ? ")" : "");
}

// The call whose arguments are being checked; NULL for an entry.
static const IrExpr *current_call(const Report *report) {
    const Bits way_back = frame_get(report->thread->frame, report->in->routine->way_back);
    return way_back ? ((const Instruction *)(uintptr_t)way_back)[-1].call->expr : NULL;
}

// A call of a `fn` may run on any device, so its faults have only the words that all can give.
static bool is_refusal(const Report *report) {
    return report->in->routine->function->kind != FUNCTION_PLAIN;
}

static void describe_refused_shape(const Report *report, const IrVar *parameter) {
    const Instruction *in = report->in;
    const char *callee = in->routine->function->name;
    const IrExpr *dimension = parameter->dims[in->b];
    text_put(report->out, "shape mismatch: ");
    if (parameter->type->count > 1)
        text_format(report->out, "dimension %" PRIu32 " of ", in->b);
    if (report->numbers[0] == SIZE_UNKNOWN || report->numbers[0] == report->numbers[1]) {
        text_format(report->out, "`%s` of `%s` would have length %" PRId64 ", which is %s",
                    parameter->name, callee, report->numbers[1],
                    report->numbers[1] < 0 ? "negative" : "past the limit of 2^56");
    } else {
        text_format(report->out, "`%s` has length %" PRId64 ", but `%s` needs ", parameter->name,
                    report->numbers[0], callee);
        if (dimension->kind == IR_VARIABLE)
            text_format(report->out, "`%s`, which is ", dimension->var->name);
        text_format(report->out, "%" PRId64, report->numbers[1]);
    }
    if (dimension->kind != IR_CONSTANT)
        put_bindings(report);
}

static void describe_mismatch(const Report *report) {
    const IrFunction *function = report->in->routine->function;
    const IrVar *parameter = function->parameters.items[report->in->number];
    const IrExpr *call = current_call(report);
    const Span span = call ? call->operands[report->in->number]->span : parameter->span;
    report->failure->span = span;
    report->failure->is_refusal = is_refusal(report);
    if (is_refusal(report))
        describe_refused_shape(report, parameter);
    else
        describe_fault(report, (FaultSite){FAULT_SHAPE, span, parameter->span, function->name, 0},
                       call && (call->facts & FACT_SAFE));
}

static void describe_requirement(const Report *report) {
    const IrFunction *function = report->in->routine->function;
    const Span clause = function->requirements.items[report->in->number]->span;
    const IrExpr *call = current_call(report);
    describe_fault(
        report, (FaultSite){FAULT_REQUIRES, call ? call->span : clause, clause, function->name, 0},
        call && (call->facts & FACT_SAFE));
    report->failure->is_refusal = is_refusal(report);
    if (is_refusal(report))
        put_bindings(report);
}

static void describe_unknown_size(const Report *report) {
    const IrFunction *function = report->in->routine->function;
    const IrVar *size = function->sizes.items[report->in->number];
    const IrVar *owner = size_owner(report, size, false);
    report->failure->span = size->span;
    if (report->numbers[0] != SIZE_UNKNOWN)
        text_format(report->out, "the size `%s` of `%s` cannot be negative, but is %" PRId64,
                    size->name, function->name, report->numbers[0]);
    else
        text_format(report->out,
                    "no argument of `%s` fixes the size `%s`: give it by name, or pass `%s`",
                    function->name, size->name, owner ? owner->name : "an array of that size");
}

static void describe_bad_shape(const Report *report) {
    const IrVar *var = report->in->var;
    bool is_negative = false;
    for (uint32_t i = 0; i < var->type->count; i++)
        is_negative |= frame_get(report->thread->frame, report->in->a + i * WORD_BYTES) > INT64_MAX;
    report->failure->span = var->span;
    text_put(report->out, "the shape ");
    put_shape(report->out, report->thread->frame, report->in->a, var->type->count);
    text_format(report->out, " of `%s` is out of range: %s", var->name,
                is_negative ? "a length cannot be negative" : "it is too large");
}

static void describe_long_axis(const Report *report) {
    const IrVar *index = report->in->routine->function->axes.items[report->in->number].index;
    report->failure->span = index->span;
    text_format(report->out,
                "the range %" PRId64 "..%" PRId64 " of `%s` is too long: its length overflows",
                report->numbers[0], report->numbers[1], index->name);
}

static void describe_transfer(const Report *report) {
    const Instruction *in = report->in;
    const uint32_t rank = in->expr->operands[0]->type->count;
    const IrVar *to = ir_root(in->expr->operands[0]);
    const IrVar *from = ir_root(in->expr->operands[1]);
    report->failure->span = in->expr->span;
    text_put(report->out, "shape mismatch: cannot copy ");
    put_shape(report->out, report->thread->frame, slot_of_dimension(in->b, 0), rank);
    if (from)
        text_format(report->out, " of `%s`", from->name);
    text_put(report->out, " to ");
    put_shape(report->out, report->thread->frame, slot_of_dimension(in->a, 0), rank);
    if (to)
        text_format(report->out, " of `%s`", to->name);
}

// Appends `+` of 1 and 2.
static void put_operation(const Report *report) {
    const IrExpr *expr = report->in->expr;
    report->failure->span = expr->span;
    text_format(report->out, "`%s` of ",
                expr->kind == IR_CONVERT ? expr->type->name
                                         : operation_info(expr->operation)->name);
    for (uint32_t i = 0; i < expr->operand_count && i < 2; i++) {
        text_put(report->out, i ? " and " : "");
        put_integer(report->out, type_lane(expr->operands[i]->type), report->numbers[i]);
    }
}

static void describe_overflow(const Report *report) {
    const IrExpr *expr = report->in->expr;
    const FaultSite site = fault_of_overflow(expr);
    const int64_t numbers[] = {report->numbers[0], report->numbers[1], expr->operand_count};
    report->failure->is_refusal = report->in->number;
    report->failure->span = site.span;
    fault_describe(report->out, &site, numbers);
}

static void describe_claim(const Report *report) {
    const Instruction *in = report->in;
    text_put(report->out, "analysis claimed that ");
    if (in->opcode == BC_CLAIM_EXACT) {
        put_operation(report);
        text_put(report->out, " is exact");
        return;
    }
    if (in->opcode == BC_CLAIM_RANGE) {
        report->failure->span = in->expr->span;
        text_format(report->out, "this is from %" PRId64 " to %" PRId64 ", but it is ",
                    in->expr->low, in->expr->high);
    } else {
        report->failure->span = in->stmt->span;
        text_put(report->out, "this loop's index cannot overflow, but it does after ");
    }
    put_integer(report->out, type_scalar(in->kind), report->numbers[0]);
}

static void describe_misplaced(const Report *report) {
    report->failure->span = report->in->expr->span;
    text_format(report->out, "`%s` can run only in the body of a kernel",
                operation_info(report->in->expr->operation)->name);
}

void eval_describe(const EvalThread *thread, EvalFailure *failure, const EvalArgument *arguments,
                   const int64_t *given_sizes) {
    *failure = (EvalFailure){0};
    const Report report = {thread,    thread->next - 1, thread->numbers, failure, &failure->message,
                           arguments, given_sizes};
    switch (report.in->opcode) {
    case BC_INDEX:
    case BC_SUBSCRIPT: describe_index(&report); break;
    case BC_CHECK_STRIDE:
    case BC_CHECK_LEADING:
        describe_fault(&report, fault_of_view(report.in->expr), report.in->expr->facts & FACT_SAFE);
        break;
    case BC_CHECK_SLICE: describe_operation(&report, FAULT_SLICE); break;
    case BC_CHECK_RESHAPE: describe_operation(&report, FAULT_RESHAPE); break;
    case BC_CHECK_DIVISOR: describe_operation(&report, FAULT_DIVISION); break;
    case BC_CHECK_EXACT: describe_overflow(&report); break;
    case BC_CHECK_STEP:
    case BC_ASSERT: describe_statement(&report); break;
    case BC_MEASURE: describe_bad_shape(&report); break;
    case BC_CHECK_KNOWN: describe_unknown_size(&report); break;
    case BC_MATCH: describe_mismatch(&report); break;
    case BC_REQUIRE: describe_requirement(&report); break;
    case BC_COUNT_AXIS: describe_long_axis(&report); break;
    case BC_TRANSFER: describe_transfer(&report); break;
    case BC_REQUEST: describe_misplaced(&report); break;
    default: describe_claim(&report);
    }
}

void eval_thread_failure(const EvalThread *thread, EvalFailure *failure) {
    eval_describe(thread, failure, NULL, NULL);
}
