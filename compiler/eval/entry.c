// The ways into the interpreter: constants, binding, host functions, and a kernel's threads.
#include "base/floats.h"
#include "eval/builder.h"

#include <stdlib.h>

enum { MAX_CONSTANT_STEPS = 100000000, STEPS_BETWEEN_POLLS = 4096, SMALL_FRAME_WORDS = 512 };

// A small frame lives on the C stack.
typedef Bits SmallFrame[SMALL_FRAME_WORDS];

static uint8_t *open_frame(const Routine *routine, SmallFrame small) {
    uint8_t *frame = routine->end <= sizeof(SmallFrame) ? (uint8_t *)small : malloc(routine->end);
    if (frame) {
        frame_set(frame, SLOT_ZERO, 0);
        frame_set(frame, routine->way_back, 0);
    }
    return frame;
}

static void close_frame(uint8_t *frame, const SmallFrame small) {
    if (frame != (const uint8_t *)small)
        free(frame);
}

// A signature reads nothing of a view but its dimensions.
static void load_argument(uint8_t *to, const Type *type, const EvalArgument *argument,
                          bool is_for_signature) {
    if (type_is_scalar(type))
        frame_set(to, 0, bits_load(type, argument->value));
    else if (type->kind != TYPE_VIEW)
        memcpy(to, argument->value, type->size);
    else if (!is_for_signature)
        *frame_view(to, 0) = argument->view;
    else
        for (uint32_t i = 0; i < type->count; i++)
            frame_set(to, slot_of_dimension(0, i), (Bits)argument->view.dims[i]);
}

static void load_arguments(uint8_t *frame, const Routine *routine, const EvalArgument *arguments,
                           const int64_t *sizes) {
    const IrFunction *function = routine->function;
    for (uint32_t i = 0; i < function->parameters.count; i++) {
        const IrVar *parameter = function->parameters.items[i];
        load_argument(frame + routine->variables[parameter->id], parameter->type, &arguments[i],
                      routine->is_signature);
    }
    for (uint32_t i = 0; i < function->sizes.count; i++)
        frame_set(frame, routine->variables[function->sizes.items[i]->id], (Bits)sizes[i]);
}

void eval_thread_load(EvalThread *thread, const EvalCode *code, const EvalArgument *arguments,
                      const int64_t *sizes) {
    frame_set(thread->frame, SLOT_ZERO, 0);
    frame_set(thread->frame, code->routine->way_back, 0);
    frame_set(thread->frame, code->routine->path, 0);
    load_arguments(thread->frame, code->routine, arguments, sizes);
}

void eval_thread_start(EvalThread *thread, const EvalCode *code, const int64_t *indexes) {
    const Routine *routine = code->routine;
    const IrAxisList *axes = &routine->function->axes;
    const IrAxisList *threads = &routine->function->threads;
    for (uint32_t i = 0; i < axes->count; i++)
        frame_set(thread->frame, routine->variables[axes->items[i].index->id], (Bits)*indexes++);
    for (uint32_t i = 0; i < threads->count; i++)
        frame_set(thread->frame, routine->variables[threads->items[i].index->id], (Bits)*indexes++);
    thread->next = routine->body;
}

// Outside a kernel nobody answers a request, so it is a fault.
static EvalStatus run_alone(EvalThread *thread) {
    const EvalStatus status = eval_thread_run(thread);
    return status == EVAL_REQUESTED ? EVAL_FAULTED : status;
}

static const Routine *compile_constant(Session *session, IrExpr *expr) {
    if (!session->constant_evaluator) {
        session->constant_evaluator = NEW(session, CodeBuilder);
        session->constant_evaluator->session = session;
    }
    CodeBuilder *builder = session->constant_evaluator;
    CodeSurvey survey = {.builder = builder};
    ir_walk_expr(expr, &(IrWalk){.expr = eval_survey, .context = &survey});
    Routine *routine = eval_begin(&survey, NULL, expr->span);
    routine->result = eval_operand(builder, expr);
    // It runs once, at once, so the instructions can stay where they were built.
    EMIT(builder, RETURN, .a = routine->way_back);
    routine->entry = builder->code.items;
    return routine;
}

static void report_constant_failure(Session *session, const IrExpr *expr, EvalFailure *failure) {
    char words[1024];
    const size_t length =
        failure->message.length < sizeof words ? failure->message.length : sizeof words;
    const bool is_whole = !failure->message.failed;
    memcpy(words, text_string(&failure->message), length);
    // Reporting may leave this function by a jump, so nothing can be on the heap by then.
    text_free(&failure->message);
    if (!is_whole)
        session_out_of_memory(session);
    const Span at = failure->span;
    Diagnostic *error = report_error(session, at, "%.*s", (int)length, words);
    if (at.source != expr->span.source || at.start < expr->span.start || at.end > expr->span.end)
        report_note(session, error, expr->span, "while evaluating this constant");
}

bool eval_constant(Session *session, IrExpr *expr, void *result) {
    const Routine *routine = compile_constant(session, expr);
    SmallFrame small;
    EvalThread thread = {open_frame(routine, small), routine->entry, .fuel = MAX_CONSTANT_STEPS};
    if (!thread.frame)
        session_out_of_memory(session);
    EvalFailure failure;
    const EvalStatus status = run_alone(&thread);
    session->constant_steps = (uint64_t)(MAX_CONSTANT_STEPS - thread.fuel);
    if (status == EVAL_DONE)
        memcpy(result, thread.frame + routine->result, expr->type->size);
    else if (status == EVAL_FAULTED)
        eval_thread_failure(&thread, &failure);
    close_frame(thread.frame, small);

    if (status == EVAL_FAULTED)
        report_constant_failure(session, expr, &failure);
    else if (status == EVAL_PAUSED)
        report_error(session, expr->span,
                     "evaluating this constant passes the limit of 100 million steps");
    else if (status != EVAL_DONE)
        session_out_of_memory(session);
    return status == EVAL_DONE;
}

// Copies the dimensions of each omitted `out` from the frame, or marks them there as unknown.
static void exchange_omitted(uint8_t *frame, const Routine *routine, EvalArgument *arguments,
                             bool are_known) {
    const IrVarList *parameters = &routine->function->parameters;
    for (uint32_t p = 0; p < parameters->count; p++) {
        const IrVar *parameter = parameters->items[p];
        for (uint32_t i = 0; arguments[p].shape_unknown && i < parameter->type->count; i++) {
            const FrameSlot slot = slot_of_dimension(routine->variables[parameter->id], i);
            if (are_known)
                arguments[p].view.dims[i] = (int64_t)frame_get(frame, slot);
            else
                frame_set(frame, slot, (Bits)SIZE_UNKNOWN);
        }
        if (are_known && arguments[p].shape_unknown)
            view_make_contiguous(&arguments[p].view, parameter->type->count,
                                 parameter->type->element->size);
    }
}

static void store_binding(const uint8_t *frame, const Routine *routine, EvalBinding *binding) {
    const IrFunction *function = routine->function;
    const CodeGeometry *geometry = (const CodeGeometry *)(frame + routine->result);
    for (uint32_t i = 0; i < function->sizes.count; i++)
        binding->sizes[i] =
            (int64_t)frame_get(frame, routine->variables[function->sizes.items[i]->id]);
    for (uint32_t i = 0; i < function->axes.count; i++) {
        binding->starts[i] = geometry->starts[i];
        binding->counts[i] = geometry->counts[i];
    }
    binding->sized_shared_bytes = geometry->sized_shared_bytes;
}

bool eval_bind(const EvalCode *code, EvalArgument *arguments, EvalBinding *binding,
               EvalFailure *failure) {
    const Routine *routine = code->signature;
    SmallFrame small;
    EvalThread thread = {open_frame(routine, small), routine->entry, .fuel = INT64_MAX};
    EvalStatus status = EVAL_OUT_OF_MEMORY;
    if (thread.frame) {
        load_arguments(thread.frame, routine, arguments, binding->sizes);
        exchange_omitted(thread.frame, routine, arguments, false);
        status = run_alone(&thread);
    }
    if (status == EVAL_DONE) {
        exchange_omitted(thread.frame, routine, arguments, true);
        store_binding(thread.frame, routine, binding);
    } else if (status == EVAL_FAULTED) {
        eval_describe(&thread, failure, arguments, binding->sizes);
    } else {
        *failure = (EvalFailure){.message.failed = true};
    }
    close_frame(thread.frame, small);
    return status == EVAL_DONE;
}

static EvalStatus run_polling(EvalThread *thread) {
    for (;;) {
        thread->fuel = STEPS_BETWEEN_POLLS;
        const EvalStatus status = run_alone(thread);
        if (status != EVAL_PAUSED)
            return status;
        if (thread->host->poll && !thread->host->poll(thread->host->context))
            return EVAL_STOPPED_BY_HOST;
    }
}

EvalStatus eval_host_function(const EvalCode *code, const EvalArgument *arguments,
                              const EvalBinding *binding, const EvalHost *host, void *result,
                              EvalFailure *failure) {
    const Routine *routine = code->routine;
    SmallFrame small;
    EvalThread thread = {open_frame(routine, small), routine->body, .host = host};
    if (!thread.frame)
        return EVAL_OUT_OF_MEMORY;
    load_arguments(thread.frame, routine, arguments, binding->sizes);
    DEFAULT_FLOATS(floats);
    const EvalStatus status = run_polling(&thread);
    const uint64_t result_bytes = routine->function->result->size;
    if (status == EVAL_FAULTED)
        eval_thread_failure(&thread, failure);
    else if (status == EVAL_DONE && result && result_bytes)
        memcpy(result, thread.frame + routine->result, result_bytes);
    eval_release_buffers(&thread, UINT32_MAX);
    close_frame(thread.frame, small);
    return status;
}
