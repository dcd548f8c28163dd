// What lowering does for a CPU, where one thread runs whole groups: the parts of a launch, the
// loops over a group's threads, and the memory of large variables.
#include "lower/lowerer.h"
#include "serialize/serialize.h"

#include <inttypes.h>

// OpenCL has no pointer that reaches both kinds of memory, so there all stay on the driver's stack.
enum { MOST_FRAME_BYTES = 2047 << 20, MOST_STACK_BYTES = 4 << 20 };
// What is left of the stack: ours, and the 8 MiB of a driver's thread.
enum { MOST_PASSED_WITH_FRAME = 16 << 20, MOST_PASSED = 3 << 20 };

static IrExpr *create_thread_index(Lowerer *kernel, const void *key) {
    return make_ref(&kernel->b, *(IrVar *const *)key);
}

IrExpr *serial_thread_index(Lowerer *l, uint32_t dimension) {
    IrVar **index = &l->unit->thread_indexes[dimension];
    if (!*index)
        *index = make_variable(&l->unit->kernel->b, VAR_INDEX, "thread", I32_TYPE);
    return lower_ambient(l, (const void *)index, "thread", create_thread_index);
}

void add_thread_loops(Lowerer *kernel, IrStmt *body) {
    Builder *b = &kernel->b;
    const uint32_t *block = kernel->unit->result->block;
    const IrChain outer = begin_chain(b);
    kernel->unit->is_refused = !inline_meetings(b, &body);
    if (kernel->unit->is_refused)
        report_error(b->session, kernel->source->span,
                     "`%s` is too large for a CPU, where each call of a function that holds a "
                     "barrier is a copy of it",
                     kernel->source->name);
    replace_jumps_by_flags(b, body);
    b->span = kernel->source->span;
    for (uint32_t d = 0, loops = 0; d < 3; d++) {
        if (block[d] == 1 && (loops || d < 2))
            continue;
        add_for(b, serial_thread_index(kernel, d)->var, make_zero(b, I32_TYPE),
                make_int(b, I32_TYPE, block[d]), NULL, body)
            ->most_threads = block[d];
        body = end_chain(b, (IrChain){0});
        loops++;
    }
    b->out = outer;
    ir_append(&b->out, body);
}

static void add_exit_after_fault(void *context) {
    Lowerer *kernel = context;
    Builder *b = &kernel->b;
    const IrChain outer = begin_chain(b);
    add_fault_report(kernel);
    add_stmt(b, IR_RETURN, NULL);
    add_if(b, fault_gives_up(kernel), end_chain(b, outer), NULL);
}

// The first of `total` blocks that belong to a part. The first few parts have one more than the
// rest.
static IrExpr *start_of_part(Builder *b, const IrExpr *total, int64_t after) {
    IrExpr *parts = make_cast(b, I64_TYPE, make_hardware_id(b, OP_GROUP_COUNT, 0));
    IrExpr *part =
        make_exact(b, OP_ADD, make_cast(b, I64_TYPE, make_hardware_id(b, OP_GROUP_ID, 0)),
                   make_int(b, I64_TYPE, after));
    IrExpr *each = make_exact(b, OP_DIVIDE, make_copy(b, total), make_copy(b, parts));
    IrExpr *extra = make_exact(b, OP_REMAINDER, make_copy(b, total), parts);
    return make_exact(b, OP_ADD, make_exact(b, OP_MULTIPLY, each, make_copy(b, part)),
                      make_binary(b, OP_MIN, part, extra));
}

void add_loop_over_part(Lowerer *kernel, IrVar *block, const IrExpr *total, IrStmt *body) {
    Builder *b = &kernel->b;
    Lowering *unit = kernel->unit;
    Distributor distributor = {b,
                               unit->scratch,
                               unit->may_fault ? fault_state(kernel) : NULL,
                               add_exit_after_fault,
                               kernel,
                               .is_for_debugger = unit->options->debug,
                               .are_independent =
                                   !(kernel->source->effects & (EFFECT_ATOMIC | EFFECT_PRINTS))};
    if (!unit->is_refused)
        distribute_loops(&distributor, &body);
    b->span = kernel->source->span;
    ir_append(&b->out, distributor.arrays.first);
    IrExpr *end = make_frozen(b, "last_block", start_of_part(b, total, 1));
    const IrChain outer = begin_chain(b);
    ir_append(&b->out, body);
    if (unit->may_fault)
        add_exit_after_fault(kernel);
    body = end_chain(b, outer);
    add_for(b, block, start_of_part(b, total, 0), end, NULL, body);
}

// The frame comes first in the scratch memory, and dynamic shared memory after it.
static void join_scratch(Lowering *unit, IrVar *frame) {
    Builder b = {.session = unit->session, .function = unit->kernel->b.function};
    IrVarList *parameters = &b.function->parameters;
    if (!unit->shared_block) {
        PUSH(unit->session, unit->arguments, ((KernelArgument){ARGUMENT_SHARED, 0}));
        return;
    }
    parameters->count--;
    for (uint32_t i = 0; i < parameters->count; i++)
        parameters->items[i] =
            parameters->items[i] == unit->shared_block ? frame : parameters->items[i];
    unit->shared_block->kind = VAR_LET;
    add_declaration(&b, unit->shared_block,
                    make_offset(&b, make_ref(&b, frame),
                                make_int(&b, I64_TYPE, (int64_t)unit->result->frame_bytes)));
    ir_append(&b.out, b.function->body);
    b.function->body = b.out.first;
}

static void limit_bytes(Lowering *unit, const char *what, uint64_t bytes, uint64_t limit) {
    const IrFunction *kernel = unit->result->checked;
    if (bytes > limit && !unit->is_refused)
        report_error(unit->session, kernel->span,
                     "the %s of `%s` take %" PRIu64 " bytes on this CPU, and its limit is %" PRIu64,
                     what, kernel->name, bytes, limit);
    unit->is_refused |= bytes > limit;
}

void finish_serial_kernel(Lowering *unit, IrFunctionList functions) {
    LoweredKernel *result = unit->result;
    const bool has_frame = unit->target->capabilities.passes_addresses;
    const uint64_t bytes = bytes_of_variables(functions), passed = bytes_passed_in_calls(functions);
    limit_bytes(unit, "variables", bytes, has_frame ? MOST_FRAME_BYTES : MOST_STACK_BYTES);
    limit_bytes(unit, "temporary arrays", passed, has_frame ? MOST_PASSED_WITH_FRAME : MOST_PASSED);
    IrVar *frame = has_frame ? place_large_variables(unit->session, unit->scratch, functions,
                                                     &result->frame_bytes)
                             : NULL;
    if (frame)
        join_scratch(unit, frame);
    result->block[0] = result->block[1] = result->block[2] = 1;
}
