// Runs a program's `test` blocks.
#include "core/call.h"

#include <string.h>

// Only the words count: a rendered error also quotes source, which may hold the text by chance.
static bool is_expected(const ambi_error *failure, const char *text) {
    const ambi_status status = ambi_error_status(failure);
    if (status != AMBI_ERROR_FAULT && status != AMBI_ERROR_REFUSED &&
        status != AMBI_ERROR_UNSUPPORTED)
        return false;
    return strstr(ambi_diagnostic_message(ambi_error_diagnostics(failure)), text);
}

static ambi_status run_expecting(Plan *plan, const char *text, ambi_error **error) {
    const Span where = plan->function->span;
    ambi_error *failure = NULL;
    ambi_status status = call_and_wait(plan, NULL, NULL, 0, &failure);
    if (status == AMBI_OK)
        return api_fail_at(error, AMBI_ERROR_FAULT, SEVERITY_ERROR, where,
                           "this test should end in a fault that says \"%s\", but had none", text);
    if (status != AMBI_ERROR_FAULT && !is_expected(failure, text))
        return fail_again(error, failure);
    status = is_expected(failure, text)
                 ? AMBI_OK
                 : api_fail_at(error, status, SEVERITY_ERROR, where,
                               "this test should end in a fault that says \"%s\", but had "
                               "another:\n%s",
                               text, ambi_error_message(failure));
    ambi_error_release(failure);
    return status;
}

ambi_status ambi_test_run(ambi_device *device, const ambi_program *program, size_t index,
                          ambi_error **error) {
    TRY(device_check(device, error));
    if (!program)
        return fail_null(error, "the program");
    const ambi_declaration *test = ambi_program_test(program, index);
    if (!test)
        return api_fail(error, AMBI_ERROR_NOT_FOUND, "there is no test %zu: the program has %zu",
                        index, ambi_program_test_count(program));
    Plan *plan = NULL;
    TRY(plan_create(device, program, &(PlanRequest){.test = index}, &plan, error));
    const char *text = ambi_declaration_faults(test);
    const ambi_status status =
        text ? run_expecting(plan, text, error) : call_and_wait(plan, NULL, NULL, 0, error);
    counted_release(plan);
    return status;
}
