// Runs the instructions that leave the interpreter: printing, launches, and the host's buffers.
#include "eval/bytecode.h"
#include "ir/fault.h"

static EvalStatus unless_stopped(bool succeeded) {
    return succeeded ? EVAL_GOES_ON : EVAL_STOPPED_BY_HOST;
}

static EvalStatus print_line(EvalThread *thread, const Gather *gather) {
    const IrPrint *print = gather->stmt->print;
    const PrintSite site = {print->pieces, gather->types, print->value_count};
    const void **values = (const void **)(thread->frame + gather->scratch);
    for (uint32_t i = 0; i < print->value_count; i++)
        values[i] = thread->frame + gather->slots[i];
    Text own = {0};
    Text *line = thread->device ? thread->device->printed : &own;
    print_describe(line, &site, values);
    EvalStatus status = line->failed ? EVAL_OUT_OF_MEMORY : EVAL_GOES_ON;
    if (thread->host && !line->failed)
        status = unless_stopped(thread->host->print(thread->host->context, own.data, own.length));
    text_free(&own);
    return status;
}

static EvalStatus launch_kernel(EvalThread *thread, const Gather *gather) {
    const IrLaunch *launch = gather->stmt->launch;
    Bits *specializers = (Bits *)(thread->frame + gather->scratch);
    EvalArgument *arguments = (EvalArgument *)(specializers + launch->specializer_count);
    for (uint32_t i = 0; i < launch->specializer_count; i++)
        specializers[i] = frame_get(thread->frame, gather->slots[i]);
    for (uint32_t i = 0; i < launch->argument_count; i++) {
        const Type *type = launch->arguments[i]->type;
        const uint8_t *value = thread->frame + gather->slots[launch->specializer_count + i];
        arguments[i] = (EvalArgument){0};
        if (type->kind == TYPE_VIEW)
            memcpy(&arguments[i].view, value, slot_of_dimension(0, type->count));
        else
            arguments[i].value = value;
    }
    const EvalHost *host = thread->host;
    return unless_stopped(host->launch(host->context, gather->stmt, specializers, arguments));
}

static EvalStatus allocate_buffer(EvalThread *thread, const Instruction *in) {
    const EvalHost *host = thread->host;
    void *memory = NULL;
    if (!host->allocate(host->context, in->var, frame_get(thread->frame, in->a), &memory))
        return EVAL_STOPPED_BY_HOST;
    frame_set_reference(thread->frame, in->to, memory, 0);
    frame_set(thread->frame, in->to - WORD_BYTES, thread->last_buffer);
    thread->last_buffer = in->to;
    return EVAL_GOES_ON;
}

void eval_release_buffers(EvalThread *thread, uint32_t count) {
    for (; count && thread->last_buffer; count--) {
        const FrameSlot view = thread->last_buffer;
        thread->host->release(thread->host->context, frame_reference(thread->frame, view).memory);
        thread->last_buffer = (FrameSlot)frame_get(thread->frame, view - WORD_BYTES);
    }
}

static uint64_t element_count(const EvalThread *thread, FrameSlot view, const Type *type) {
    return (uint64_t)eval_volume(thread->frame, slot_of_dimension(view, 0), type->count, 1);
}

static uint8_t *host_address(EvalReference reference) {
    return (uint8_t *)(uintptr_t)reference.offset;
}

static EvalStatus fill_view(EvalThread *thread, const Instruction *in) {
    const Type *type = in->expr->operands[0]->type;
    const EvalReference to = frame_reference(thread->frame, in->a);
    const uint64_t count = element_count(thread, in->a, type);
    const uint64_t size = type->element->size;
    const uint8_t *element = thread->frame + in->b;
    const EvalHost *host = thread->host;
    if (to.memory && count)
        return unless_stopped(
            host->fill(host->context, to.memory, to.offset, element, size, count));
    for (uint64_t i = 0; i < count; i++)
        memmove(host_address(to) + i * size, element, size);
    return EVAL_GOES_ON;
}

static bool transfer_bytes(const EvalHost *host, EvalReference to, EvalReference from,
                           uint64_t bytes, Span where) {
    if (to.memory && from.memory)
        return host->copy(host->context, to.memory, to.offset, from.memory, from.offset, bytes,
                          where);
    if (to.memory)
        return host->write(host->context, to.memory, to.offset, host_address(from), bytes);
    if (from.memory)
        return host->read(host->context, from.memory, from.offset, host_address(to), bytes, where);
    memmove(host_address(to), host_address(from), bytes);
    return true;
}

static EvalStatus transfer_view(EvalThread *thread, const Instruction *in) {
    const Type *type = in->expr->operands[0]->type;
    for (uint32_t i = 0; i < type->count; i++) {
        const Bits room = frame_get(thread->frame, slot_of_dimension(in->a, i));
        const Bits length = frame_get(thread->frame, slot_of_dimension(in->b, i));
        if (room != length)
            return eval_fault(thread, room, length, i);
    }
    const uint64_t bytes = element_count(thread, in->a, type) * type->element->size;
    return unless_stopped(
        !bytes || transfer_bytes(thread->host, frame_reference(thread->frame, in->a),
                                 frame_reference(thread->frame, in->b), bytes, in->expr->span));
}

static EvalStatus run_service(EvalThread *thread, const Instruction *in) {
    switch (in->opcode) {
    case BC_PRINT: return print_line(thread, in->gather);
    case BC_LAUNCH: return launch_kernel(thread, in->gather);
    case BC_ALLOCATE: return allocate_buffer(thread, in);
    case BC_RELEASE: eval_release_buffers(thread, in->number); return EVAL_GOES_ON;
    case BC_FILL: return fill_view(thread, in);
    case BC_TRANSFER: return transfer_view(thread, in);
    default: frame_set(thread->frame, in->to, (Bits)thread->host->compute_units);
    }
    return EVAL_GOES_ON;
}

// A service may take any time, so steps are no measure of when a host function should poll.
EvalStatus eval_run_service(EvalThread *thread, const Instruction *in) {
    const EvalStatus status = run_service(thread, in);
    return status == EVAL_GOES_ON && thread->host ? EVAL_PAUSED : status;
}
