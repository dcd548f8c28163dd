// The compiler of source at run time: NVRTC, or hiprtc behind NVRTC's names. It is found without
// being loaded, since loading it takes longer than all the rest of a run from a warm cache.
#ifndef AMBI_BACKENDS_CUDA_RTC_H
#define AMBI_BACKENDS_CUDA_RTC_H

#include "backends/search.h"

#include "backends/declare.inc"

#include "backends/cuda/nvrtc.def"

typedef struct {
#include "backends/members.inc"

#include "backends/cuda/nvrtc.def"
} NvrtcFunctions;

typedef struct RtcKind RtcKind;

// With only its kind set, it has not been found.
typedef struct {
    const RtcKind *kind;
    char path[LIBRARY_PATH_BYTES];
    bool is_loaded;
    int major, minor; // 0 where the kind has no nvrtcVersion
    NvrtcFunctions api;
} Rtc;

typedef struct {
    const char *arch;
    const Target *target;
    bool is_ahead; // of time, with no device
    const BuildRequest *request;
} RtcOrder;

struct RtcKind {
    const char *name, *file, *variable; // `NVRTC`, `libnvrtc.so`, `AMBI_NVRTC`
    const char *oldest;                 // that will do
    const char *if_missing;             // what was tried, and what to install
    bool has_companion;                 // a library that it opens by itself
    const char *const *settings;        // the variables that change its output, up to a NULL
    // The program's. A fixed one keeps the binary the same for the same text, wherever it came
    // from.
    const char *source_name;
    const LoaderSymbol *symbols;
    size_t symbol_count;

    // Sets the path, if there is one. With no device, `driver_version` is 0.
    void (*find)(Rtc *rtc, const Target *target, int driver_version);
    // Appends what the driver loads.
    bool (*compile)(const Rtc *rtc, const RtcOrder *order, Text *binary, BackendError *error);
    // Optional. Adds to the error of a driver that has rejected that.
    void (*explain_rejection)(const Rtc *rtc, int driver_version, BackendError *error);
};

// Appends what tells this file from any other version of the library.
void rtc_identity(const Rtc *rtc, Text *identity);

bool rtc_load(Rtc *rtc, BackendError *error);

// `flags` end in NULL, and go before the request's. Appends machine code, or else PTX.
bool rtc_run(const Rtc *rtc, const char *const *flags, const BuildRequest *request, bool is_ptx,
             Text *binary, BackendError *error);

#endif
