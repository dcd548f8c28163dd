// Sets of the values chosen for entries' @tune parameters.
//
// A set is a line for each choice, whose fields have tabs between: the kind of device, the entry
// under its defaults, its size class unless the choice is for all, and the values. The last two are
// `NAME=VALUE` settings with spaces between. A key is a line's start, up to one of its tabs.
#ifndef AMBI_CORE_TUNING_H
#define AMBI_CORE_TUNING_H

#include "core/plan.h"

#include <string.h>

// In place of values.
#define TUNING_DEFAULTS "defaults\n"

struct ambi_tuning {
    Counted counted;
    pthread_mutex_t lock;
    Text lines; // each ends in a line feed
    // The file that it was loaded from or first saved to, and the keys chosen since it was last
    // there, a line each. Only those are this set's to change in that file.
    char *home;
    Text chosen;
};

// Takes over the lines, even on failure.
ambi_status tuning_make(Text *lines, ambi_tuning **tuning, ambi_error **error);
// A reference to what the device applies, or NULL.
ambi_tuning *tuning_of(ambi_device *device);

static inline const char *tuning_next_line(const char *line) {
    return strchr(line, '\n') + 1;
}

// The plan's device and entry.
void tuning_put_key(Text *out, const Plan *plan);
// Puts those of the lines that have one of the keys, or else those that have none.
void tuning_put_lines(Text *out, const char *lines, const char *keys, bool with_key);
// Reads `NAME=VALUE` and the spaces after it. NULL if it is anything else.
const char *tuning_read_setting(const char *at, size_t *name_length, int64_t *value);

#endif
