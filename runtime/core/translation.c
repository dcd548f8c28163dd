// One checked kernel, lowered and printed for a vendor's compiler.
#include "core/translation.h"

static void translate(Session *session, void *context) {
    Translation *translation = context;
    const Options *options = api_program_options(translation->program);
    Target *target = NEW(session, Target);
    *target = *translation->target;
    target->views_are_local = !(translation->variant & VARIANT_REMOTE);
    translation->lowered = lower_kernel(session, translation->kernel, target, options,
                                        translation->variant & ~(Variant)VARIANT_REMOTE);
    if (!translation->lowered)
        session_stop(session);
    const Emitted *emitted = emit_kernels(session, &translation->lowered, 1, target, options);
    if (!emitted)
        session_stop(session);
    const IrFunctionList functions = ir_reachable(session, (IrFunction *)translation->kernel);
    EACH_ITEM (each, functions)
        if ((*each)->ptx && !(*each)->span.source->is_library)
            translation->assembly = *each;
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
    const IrFunction *assembly = translation->assembly;
    const ambi_status status = api_fail_at(
        error, assembly ? AMBI_ERROR_COMPILE : AMBI_ERROR_INTERNAL, SEVERITY_ERROR,
        (assembly ? assembly : translation->kernel)->span,
        "%s: the vendor's compiler refused the code emitted for `%s`\n"
        "--- its log ---\n%s\n--- the emitted source ---\n%s",
        assembly ? "a `@ptx` may be wrong" : "this is a bug in Ambi", translation->kernel->spelling,
        text_string(&cause->message), translation->request.text);
    backend_error_free(cause);
    return status;
}
