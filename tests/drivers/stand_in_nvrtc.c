// A stand-in for NVRTC 13.0, which says when it is loaded. See stand_in.h.
#include "stand_in.h"

#include "backends/declare.inc"

#include "backends/cuda/nvrtc.def"

#define ANSWERS(name, parameters, work)                                                            \
    nvrtcResult name parameters {                                                                  \
        const int failure = injected_failure(#name, NVRTC_ERROR_OUT_OF_MEMORY);                    \
        if (!failure)                                                                              \
            work;                                                                                  \
        return failure;                                                                            \
    }

static const char log_text[] = "the stand-in's log", cubin[] = "\177ELF";

__attribute__((constructor)) static void announce(void) {
    puts("loaded: NVRTC");
}

const char *nvrtcGetErrorString(void) {
    return "NVRTC_ERROR_INJECTED";
}

nvrtcResult nvrtcVersion(int *major, int *minor) {
    *major = 13;
    *minor = 0;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(void **program) {
    return free_object(*program);
}

// clang-format off
ANSWERS(nvrtcGetNumSupportedArchs, (int *count), *count = 1)
ANSWERS(nvrtcGetSupportedArchs, (int *archs), *archs = 90)
ANSWERS(nvrtcCreateProgram, (void **program), *program = make_object(1))
ANSWERS(nvrtcCompileProgram, (void *program), (void)program)
ANSWERS(nvrtcGetProgramLogSize, (void *program, size_t *size), *size = sizeof log_text)
ANSWERS(nvrtcGetProgramLog, (void *program, char *log), memcpy(log, log_text, sizeof log_text))
ANSWERS(nvrtcGetCUBINSize, (void *program, size_t *size), *size = sizeof cubin)
ANSWERS(nvrtcGetCUBIN, (void *program, char *bytes), memcpy(bytes, cubin, sizeof cubin))
ANSWERS(nvrtcGetPTXSize, (void *program, size_t *size), *size = 1)
ANSWERS(nvrtcGetPTX, (void *program, char *text), *text = '\0')
