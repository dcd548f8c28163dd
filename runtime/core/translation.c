// One checked kernel, lowered and printed for a vendor's compiler.
#include "core/translation.h"

#include <inttypes.h>

static uint64_t argument_bytes(const LoweredKernel *lowered) {
    uint64_t total = 0;
    for (uint32_t i = 0; i < lowered->kernel->parameters.count; i++) {
        const Type *type = lowered->kernel->parameters.items[i]->type;
        const bool is_pointer = type->kind == TYPE_POINTER;
        const uint64_t alignment = is_pointer ? sizeof(uint64_t) : type->alignment;
        total = (total + alignment - 1) / alignment * alignment;
        total += is_pointer ? sizeof(uint64_t) : type->size;
    }
    return total;
}

static void check_limits(Session *session, const Translation *translation) {
    const IrFunction *kernel = translation->kernel;
    const uint64_t bytes = argument_bytes(translation->lowered);
    if (bytes <= translation->target->argument_bytes)
        return;
    report_error(session, kernel->span,
                 "the arguments of `%s` take %" PRIu64 " bytes, but this device allows %" PRIu32
                 "; pass a large value as an `in` view",
                 kernel->name, bytes, translation->target->argument_bytes);
    session_stop(session);
}

static void translate(Session *session, void *context) {
    Translation *translation = context;
    const Options *options = api_program_options(translation->program);
    translation->lowered = lower_kernel(session, translation->kernel, translation->target, options,
                                        translation->variant);
    if (!translation->lowered)
        session_stop(session);
    check_limits(session, translation);
    const Emitted *emitted =
        emit_kernels(session, &translation->lowered, 1, translation->target, options);
    if (!emitted)
        session_stop(session);
    translation->symbol = emitted->symbols[0];
    translation->request = (BuildRequest){translation->kernel->name, emitted->text, emitted->length,
                                          emitted->build_flags};
}

ambi_status translation_run(Session *session, Translation *translation, ambi_error **error) {
    return session_run_deep(session, translate, translation)
               ? AMBI_OK
               : api_fail_session(error, AMBI_ERROR_COMPILE, session);
}

ambi_status translation_fail(const Translation *translation, BackendError *cause,
                             ambi_error **error) {
    if (cause->status != BACKEND_BAD_SOURCE)
        return fail_backend(error, cause);
    const ambi_status status = api_fail_at(
        error, AMBI_ERROR_INTERNAL, SEVERITY_ERROR, translation->kernel->span,
        "this is a bug in Ambi: the vendor's compiler refused the code emitted for `%s`\n"
        "--- its log ---\n%s\n--- the emitted source ---\n%s",
        translation->kernel->spelling, text_string(&cause->message), translation->request.text);
    backend_error_free(cause);
    return status;
}
