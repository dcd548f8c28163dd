// An NVRTC, for AMBI_NVRTC, that gives an H100 the code of the optimizer that CUDA 13 uses from
// sm_100 on. It asks the NVRTC at REAL_NVRTC for that architecture's PTX, and calls it sm_90's.
#define _GNU_SOURCE // for RTLD_DEEPBIND, without which the real library would call this one
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    void *real;
    bool needs_hopper; // Blackwell has no wgmma, so such a program is compiled as usual
} Program;

static void *real_function(const char *name) {
    static void *library;
    if (!library)
        library = dlopen(getenv("REAL_NVRTC"), RTLD_LAZY | RTLD_DEEPBIND);
    return dlsym(library, name);
}

#define REAL(name) ((__typeof__(&(name)))real_function(#name))

int nvrtcVersion(int *major, int *minor) {
    return REAL(nvrtcVersion)(major, minor);
}

const char *nvrtcGetErrorString(int result) {
    return REAL(nvrtcGetErrorString)(result);
}

int nvrtcGetNumSupportedArchs(int *count) {
    return REAL(nvrtcGetNumSupportedArchs)(count);
}

int nvrtcGetSupportedArchs(int *archs) {
    return REAL(nvrtcGetSupportedArchs)(archs);
}

int nvrtcCreateProgram(void **program, const char *source, const char *name, int header_count,
                       const char *const *headers, const char *const *header_names) {
    Program *made = *program = calloc(1, sizeof(Program));
    made->needs_hopper = strstr(source, "wgmma");
    return REAL(nvrtcCreateProgram)(&made->real, source, name, header_count, headers, header_names);
}

int nvrtcDestroyProgram(void **program) {
    const int result = REAL(nvrtcDestroyProgram)(&((Program *)*program)->real);
    free(*program);
    return result;
}

int nvrtcCompileProgram(Program *program, int count, const char *const *flags) {
    const char *changed[count + 1];
    for (int i = 0; i < count; i++)
        changed[i] = strstr(flags[i], "--gpu-architecture") && !program->needs_hopper
                         ? "--gpu-architecture=compute_100"
                         : flags[i];
    return REAL(nvrtcCompileProgram)(program->real, count, changed);
}

int nvrtcGetProgramLogSize(Program *program, size_t *size) {
    return REAL(nvrtcGetProgramLogSize)(program->real, size);
}

int nvrtcGetProgramLog(Program *program, char *log) {
    return REAL(nvrtcGetProgramLog)(program->real, log);
}

int nvrtcGetPTXSize(Program *program, size_t *size) {
    return REAL(nvrtcGetPTXSize)(program->real, size);
}

int nvrtcGetPTX(Program *program, char *ptx) {
    const int result = REAL(nvrtcGetPTX)(program->real, ptx);
    char *target = result ? NULL : strstr(ptx, ".target sm_100");
    for (const char *older = ".target sm_90 "; target && *older;)
        *target++ = *older++;
    return result;
}

// The driver takes PTX wherever it takes a cubin.
int nvrtcGetCUBINSize(Program *program, size_t *size) {
    return program->needs_hopper ? REAL(nvrtcGetCUBINSize)(program->real, size)
                                 : nvrtcGetPTXSize(program, size);
}

int nvrtcGetCUBIN(Program *program, char *cubin) {
    return program->needs_hopper ? REAL(nvrtcGetCUBIN)(program->real, cubin)
                                 : nvrtcGetPTX(program, cubin);
}
