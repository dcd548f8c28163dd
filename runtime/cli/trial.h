// A call whose arguments stay on the device, to be run and timed many times from the same values.
#ifndef AMBI_CLI_TRIAL_H
#define AMBI_CLI_TRIAL_H

#include "cli/call.h"

enum { MAX_RUNS = 1000000 };

typedef struct {
    const Call *call;
    ambi_arg *args;
    ambi_buffer **originals; // of each parameter that is written
} Trial;

// In seconds. Eight in ten runs lie between `low` and `high`.
typedef struct {
    double fastest, low, median, high;
    size_t runs;
} Timing;

// Close it even if this fails. The program's `print` is silenced.
bool trial_open(Trial *trial, const Call *call);
void trial_close(Trial *trial);

// Runs once and waits, which also builds the code.
bool trial_run(Trial *trial, ambi_entry *entry);
// Runs the call's entry once, and times each of its commands. Release the profile even on failure.
bool trial_profile(Trial *trial, ambi_profile **profile);
// Copies out what the last run left in a parameter.
bool trial_read(Trial *trial, size_t parameter, void *memory);
// Times `runs` runs, or if that is 0 as many as fit in half a second.
bool trial_time(Trial *trial, ambi_entry *entry, size_t runs, Timing *timing);

#endif
