// Makes a half-typed text parse, keeping as much of it as can be kept.
#ifndef AMBI_CLI_LSP_MEND_H
#define AMBI_CLI_LSP_MEND_H

#include "base/session.h"

typedef struct {
    uint32_t real, mended; // where it starts in each text
    uint32_t length;
} Insertion;

// The mended text is the real one with some tokens blanked, and some inserted.
typedef struct {
    const Source *real;
    Text text;
    LIST(Insertion) insertions;
} Mending;

// Inside a step. It reports nothing.
const Mending *mend(Session *session, const Source *source);

// A place where something was inserted comes before that, and all of it maps back to the place.
uint32_t mend_offset_from_real(const Mending *mending, uint32_t offset);
uint32_t mend_offset_to_real(const Mending *mending, uint32_t offset);

#endif
