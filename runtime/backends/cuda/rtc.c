// Loads NVRTC or hiprtc, and runs it.
#include "backends/cuda/rtc.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_FLAGS = 32 };

typedef struct {
    const Rtc *rtc;
    nvrtcProgram program;
    const char *flags[MOST_FLAGS];
    int flag_count;
    nvrtcResult result;
} RtcJob;

typedef nvrtcResult NvrtcSizeQuery(nvrtcProgram, size_t *);
typedef nvrtcResult NvrtcBytesQuery(nvrtcProgram, char *);

void rtc_identity(const Rtc *rtc, Text *identity) {
    char *real_path = os_real_path(rtc->path);
    OsFileStatus status;
    if (real_path && !os_status(real_path, &status))
        text_format(identity, "%s %lld %lld\n", real_path, (long long)status.bytes,
                    (long long)status.modified);
    else
        text_format(identity, "no %s\n", rtc->kind->name);
    free(real_path);
    for (const char *const *name = rtc->kind->settings; name && *name; name++)
        if (os_setting(*name))
            text_format(identity, "%s=%s\n", *name, os_setting(*name));
}

// NVRTC asks for its companion by name alone, which finds it beside NVRTC only in some packages,
// and everywhere once it is loaded.
static void load_companion(const Rtc *rtc) {
    const size_t folder = os_folder_length(rtc->path);
    if (!folder || !rtc->kind->has_companion)
        return;
    Text path = {0};
    text_format(&path, "%.*s" OS_NVRTC_COMPANION, (int)folder, rtc->path, rtc->major, rtc->minor);
    if (!path.failed)
        loader_open((const char *const[]){path.data, NULL}, NULL);
    text_free(&path);
}

static void *open_rtc(const Rtc *rtc, BackendError *error) {
    const RtcKind *kind = rtc->kind;
    if (!*rtc->path) {
        backend_fail(error, BACKEND_UNAVAILABLE,
                     "cannot find %s (%s), %s, or set %s to the library's path", kind->name,
                     kind->file, kind->if_missing, kind->variable);
        return NULL;
    }
    Text reason = {0};
    void *library = loader_open((const char *const[]){rtc->path, NULL}, &reason);
    if (!library)
        backend_fail(error, BACKEND_UNAVAILABLE, "cannot load %s (%s); set %s to the path of a %s",
                     kind->name, text_string(&reason), kind->variable, kind->file);
    text_free(&reason);
    return library;
}

bool rtc_load(Rtc *rtc, BackendError *error) {
    if (rtc->is_loaded)
        return true;
    void *library = open_rtc(rtc, error);
    if (!library)
        return false;
    const RtcKind *kind = rtc->kind;
    const char *absent = loader_bind(library, kind->symbols, kind->symbol_count, &rtc->api);
    if (absent)
        return backend_fail(error, BACKEND_UNAVAILABLE, "%s lacks %s, so it is not %s %s or later",
                            rtc->path, absent, kind->name, kind->oldest);
    if (rtc->api.nvrtcVersion)
        rtc->api.nvrtcVersion(&rtc->major, &rtc->minor);
    load_companion(rtc);
    rtc->is_loaded = true;
    return true;
}

static nvrtcResult fetch_output(nvrtcProgram program, NvrtcSizeQuery *ask_size,
                                NvrtcBytesQuery *ask_bytes, Text *output) {
    size_t size = 0;
    nvrtcResult result = ask_size(program, &size);
    if (result != NVRTC_SUCCESS)
        return result;
    char *bytes = malloc(size + 1);
    result = bytes ? ask_bytes(program, bytes) : NVRTC_ERROR_OUT_OF_MEMORY;
    if (result == NVRTC_SUCCESS)
        text_append(output, bytes, size);
    free(bytes);
    return output->failed ? NVRTC_ERROR_OUT_OF_MEMORY : result;
}

static void fail_with_code(const RtcJob *job, const char *log, BackendError *error) {
    const Rtc *rtc = job->rtc;
    text_put(&error->message, rtc->kind->name);
    if (rtc->major)
        text_format(&error->message, " %d.%d", rtc->major, rtc->minor);
    backend_fail(error,
                 job->result == NVRTC_ERROR_OUT_OF_MEMORY ? BACKEND_OUT_OF_MEMORY : BACKEND_FAILED,
                 " (%s) failed with %s%s%s", rtc->path, rtc->api.nvrtcGetErrorString(job->result),
                 *log ? "\n" : "", log);
}

static bool fail_rtc_job(const RtcJob *job, BackendError *error) {
    const Rtc *rtc = job->rtc;
    Text log = {0};
    if (job->program)
        fetch_output(job->program, rtc->api.nvrtcGetProgramLogSize, rtc->api.nvrtcGetProgramLog,
                     &log);
    if (job->result == NVRTC_ERROR_COMPILATION)
        backend_fail(error, BACKEND_BAD_SOURCE, "%s", text_string(&log));
    else if (job->result == NVRTC_ERROR_BUILTIN_OPERATION_FAILURE && rtc->kind->has_companion)
        backend_fail(error, BACKEND_UNAVAILABLE,
                     "%s needs " OS_NVRTC_COMPANION " beside it; install %s again", rtc->path,
                     rtc->major, rtc->minor, rtc->kind->name);
    else
        fail_with_code(job, text_string(&log), error);
    text_free(&log);
    return false;
}

static void run_rtc_job(Session *session, void *context) {
    (void)session;
    RtcJob *job = context;
    job->result = job->rtc->api.nvrtcCompileProgram(job->program, job->flag_count, job->flags);
}

static nvrtcResult create_rtc_program(RtcJob *job, const BuildRequest *request) {
    Text source = {0};
    text_append(&source, request->text, request->length);
    const nvrtcResult result =
        source.failed ? NVRTC_ERROR_OUT_OF_MEMORY
                      : job->rtc->api.nvrtcCreateProgram(
                            &job->program, source.data, job->rtc->kind->source_name, 0, NULL, NULL);
    text_free(&source);
    return result;
}

static bool finish_rtc_job(RtcJob *job, bool is_ptx, Text *binary, BackendError *error) {
    const NvrtcFunctions *api = &job->rtc->api;
    if (!loader_run_compiler(run_rtc_job, job, error))
        return false;
    if (job->result == NVRTC_SUCCESS)
        job->result =
            is_ptx ? fetch_output(job->program, api->nvrtcGetPTXSize, api->nvrtcGetPTX, binary)
                   : fetch_output(job->program, api->nvrtcGetCUBINSize, api->nvrtcGetCUBIN, binary);
    return job->result == NVRTC_SUCCESS || fail_rtc_job(job, error);
}

static bool add_flags(RtcJob *job, const char *const *flags) {
    for (; flags && *flags; flags++) {
        if (job->flag_count == MOST_FLAGS)
            return false;
        job->flags[job->flag_count++] = *flags;
    }
    return true;
}

bool rtc_run(const Rtc *rtc, const char *const *flags, const BuildRequest *request, bool is_ptx,
             Text *binary, BackendError *error) {
    RtcJob job = {.rtc = rtc};
    if (!add_flags(&job, flags) || !add_flags(&job, request->flags))
        return backend_fail(error, BACKEND_REFUSED, "too many flags for %s", rtc->kind->name);
    job.result = create_rtc_program(&job, request);
    if (job.result != NVRTC_SUCCESS)
        return fail_rtc_job(&job, error);
    const bool compiled = finish_rtc_job(&job, is_ptx, binary, error);
    rtc->api.nvrtcDestroyProgram(&job.program);
    return compiled;
}
