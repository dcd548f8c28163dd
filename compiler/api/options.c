// The options of a compilation.
#include "api/handle.h"

#include <string.h>

_Static_assert((int)AMBI_MATH_FAST == MATH_FAST, "math modes are numbered alike");

ambi_status ambi_options_create(ambi_options **options, ambi_error **error) {
    if (!options)
        return api_fail_null(error, __func__, "options");
    *options = handle_create(sizeof **options);
    return *options ? AMBI_OK : api_fail_memory(error);
}

typedef struct {
    ambi_options *options;
    const char *folder;
} NewFolder;

static void add_folder(Session *session, void *context) {
    const NewFolder *request = context;
    const char *copy = session_string(session, request->folder, strlen(request->folder));
    PUSH(session, request->options->folders, copy);
}

ambi_status ambi_options_add_include(ambi_options *options, const char *folder,
                                     ambi_error **error) {
    if (!options || !folder)
        return api_fail_null(error, __func__, options ? "folder" : "options");
    const bool added =
        session_run(&options->handle.session, add_folder, &(NewFolder){options, folder});
    return added ? AMBI_OK : api_fail_memory(error);
}

void ambi_options_set_import_callback(ambi_options *options, ambi_import_callback *callback,
                                      void *context) {
    if (options) {
        options->callback = callback;
        options->callback_context = context;
    }
}

void ambi_options_set_math(ambi_options *options, ambi_math math) {
    if (options)
        options->choices.math = (MathMode)math;
}

void ambi_options_set_unchecked(ambi_options *options, int unchecked) {
    if (options)
        options->choices.unchecked = unchecked;
}

void ambi_options_set_debug(ambi_options *options, int debug) {
    if (options)
        options->choices.debug = debug;
}

ambi_options *ambi_options_retain(ambi_options *options) {
    return handle_retain(options);
}

void ambi_options_release(ambi_options *options) {
    handle_release(options);
}
