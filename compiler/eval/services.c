// Runs the instructions that leave the interpreter: printing, launches, and the host's buffers.
#include "eval/bytecode.h"
#include "ir/fault.h"

static EvalStatus unless_stopped(bool succeeded) {
    return succeeded ? EVAL_GOES_ON : EVAL_STOPPED_BY_HOST;
}

static EvalStatus print_line(EvalThread *thread, const Gather *gather) {
    const IrPrint *print = gather->stmt->print;
    const PrintSite site = {print->pieces, print->formats, gather->types, print->value_count};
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
            memcpy(&arguments[i].view, value, sizeof(EvalView));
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

static EvalStatus fill_view(EvalThread *thread, const Instruction *in) {
    const EvalHost *host = thread->host;
    return unless_stopped(host->fill(host->context, frame_view(thread->frame, in->a),
                                     in->expr->operands[0]->type, thread->frame + in->b));
}

// Most calls have only contiguous views, and then the host hears nothing.
static EvalStatus pack_arguments(EvalThread *thread, const Instruction *in) {
    const IrFunction *function = in->routine->function;
    EvalView **views = (EvalView **)(thread->frame + in->a);
    bool is_strided = false;
    for (uint32_t i = 0; i < function->parameters.count; i++) {
        const IrVar *parameter = function->parameters.items[i];
        views[i] = frame_view(thread->frame, in->routine->variables[parameter->id]);
        is_strided |= parameter->demand && view_first_contiguous(views[i], parameter->type->count,
                                                                 parameter->type->element->size);
    }
    frame_set(thread->frame, in->to, is_strided);
    return unless_stopped(!is_strided ||
                          thread->host->pack(thread->host->context, function, views));
}

static EvalStatus transfer_view(EvalThread *thread, const Instruction *in) {
    const Type *type = in->expr->operands[0]->type;
    for (uint32_t i = 0; i < type->count; i++) {
        const Bits room = frame_get(thread->frame, slot_of_dimension(in->a, i));
        const Bits length = frame_get(thread->frame, slot_of_dimension(in->b, i));
        if (room != length)
            return eval_fault(thread, room, length, i);
    }
    const EvalHost *host = thread->host;
    return unless_stopped(host->copy(host->context, frame_view(thread->frame, in->a),
                                     frame_view(thread->frame, in->b), type, in->expr->span));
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
    if (in->opcode == BC_PACK)
        return pack_arguments(thread, in);
    if (in->opcode == BC_UNPACK)
        return unless_stopped(!frame_get(thread->frame, in->a) ||
                              thread->host->unpack(thread->host->context));
    const EvalStatus status = run_service(thread, in);
    return status == EVAL_GOES_ON && thread->host ? EVAL_PAUSED : status;
}
