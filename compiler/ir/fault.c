// The words of faults and of printed lines.
#include "ir/fault.h"

#include <inttypes.h>
#include <string.h>

// Source text in backquotes, up to the end of its first line and abridged if long.
static void quote_subject(Text *out, Span span) {
    enum { LONGEST = 60 };
    const char *text = span.source ? span.source->text + span.start : "";
    const size_t whole = span.source ? span.end - span.start : 0;
    size_t length = 0;
    while (length < whole && text[length] != '\n' &&
           (length < LONGEST || (text[length] & 0xC0) == 0x80))
        length++;
    text_format(out, "`%.*s%s`", (int)length, text, length < whole ? "..." : "");
}

static void put_number(Text *out, int64_t number, bool is_unsigned) {
    if (is_unsigned)
        text_format(out, "%" PRIu64, (uint64_t)number);
    else
        text_format(out, "%" PRId64, number);
}

static void describe_range(Text *out, const FaultSite *site, const int64_t *numbers) {
    text_put(out, site->kind == FAULT_INDEX ? "index " : "slice ");
    put_number(out, numbers[0], site->is_unsigned);
    if (site->kind == FAULT_SLICE) {
        text_put(out, "..");
        put_number(out, numbers[2], site->is_unsigned);
    }
    text_put(out, " is out of range for ");
    quote_subject(out, site->subject);
    text_format(out, " (length %" PRId64 ")", numbers[1]);
}

static void describe_reshape(Text *out, const FaultSite *site, const int64_t *numbers) {
    text_put(out, "the new shape ");
    if (numbers[0] >= 0)
        text_format(out, "of %" PRId64 " elements ", numbers[0]);
    text_put(out, "is out of range for ");
    quote_subject(out, site->subject);
    text_format(out, " (%" PRId64 " elements)", numbers[1]);
}

static void describe_shape(Text *out, const FaultSite *site, const int64_t *numbers) {
    text_format(out, "shape mismatch: the argument has length %" PRId64 " where ", numbers[0]);
    quote_subject(out, site->subject);
    text_format(out, " of `%s` needs %" PRId64, site->reason, numbers[1]);
}

FaultSite fault_of_overflow(const IrExpr *expr) {
    const bool converts = expr->kind == IR_CONVERT;
    return (FaultSite){.kind = FAULT_OVERFLOW,
                       .span = expr->span,
                       .reason = converts ? "i64" : operation_info(expr->operation)->name,
                       .is_unsigned = converts};
}

FaultSite fault_of_view(const IrExpr *expr) {
    if (expr->kind == IR_STEP)
        return (FaultSite){.kind = FAULT_STEP, .span = expr->operands[1]->span};
    return (FaultSite){FAULT_SHAPE, expr->span, *expr->subjects, expr->callee->name, false};
}

static void describe_overflow(Text *out, const FaultSite *site, const int64_t *numbers) {
    text_format(out, "a length is out of range: `%s` of ", site->reason);
    put_number(out, numbers[0], site->is_unsigned);
    if (numbers[2] > 1)
        text_format(out, " and %" PRId64, numbers[1]);
    text_put(out, " overflows `i64`");
}

void fault_describe(Text *out, const FaultSite *site, const int64_t numbers[FAULT_NUMBERS]) {
    switch (site->kind) {
    case FAULT_INDEX:
    case FAULT_SLICE: describe_range(out, site, numbers); break;
    case FAULT_RESHAPE: describe_reshape(out, site, numbers); break;
    case FAULT_DIVISION: text_put(out, "division by zero"); break;
    case FAULT_STEP:
        text_format(out, "step %" PRId64 " is out of range: %s", numbers[0],
                    numbers[0] ? "a slice's step must be positive" : "a step cannot be zero");
        break;
    case FAULT_ASSERTION:
        text_put(out, "assertion failed");
        if (site->reason)
            text_format(out, ": %s", site->reason);
        break;
    case FAULT_SHAPE: describe_shape(out, site, numbers); break;
    case FAULT_OVERFLOW: describe_overflow(out, site, numbers); break;
    case FAULT_REQUIRES:
        text_format(out, "`%s` requires ", site->reason);
        quote_subject(out, site->subject);
        text_put(out, ", which does not hold");
        break;
    }
}

void print_describe(Text *out, const PrintSite *site, const void *const *values) {
    for (uint32_t i = 0; i < site->value_count; i++) {
        text_put(out, site->pieces[i]);
        format_value(out, &site->formats[i], site->types[i], values[i]);
    }
    text_put(out, site->pieces[site->value_count]);
    text_put_char(out, '\n');
}
