// Working memory for one call: on the stack, unless a signature is unusually large.
#ifndef AMBI_CORE_SCRATCH_H
#define AMBI_CORE_SCRATCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

enum { SCRATCH_WORDS = 1024 };

typedef struct ScratchSpill {
    struct ScratchSpill *next;
    uint64_t words[];
} ScratchSpill;

typedef struct {
    size_t used;
    ScratchSpill *spills;
    bool failed; // check it once, after taking all that is needed
    uint64_t words[SCRATCH_WORDS];
} Scratch;

static inline void scratch_open(Scratch *scratch) {
    scratch->used = 0;
    scratch->spills = NULL;
    scratch->failed = false;
}

// The memory is not cleared.
static inline void *scratch_take(Scratch *scratch, size_t bytes) {
    const size_t words = (bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    if (words <= SCRATCH_WORDS - scratch->used) {
        scratch->used += words;
        return scratch->words + scratch->used - words;
    }
    ScratchSpill *spill = malloc(sizeof *spill + words * sizeof(uint64_t));
    if (!spill) {
        scratch->failed = true;
        return NULL;
    }
    spill->next = scratch->spills;
    scratch->spills = spill;
    return spill->words;
}

static inline void scratch_close(Scratch *scratch) {
    while (scratch->spills) {
        ScratchSpill *next = scratch->spills->next;
        free(scratch->spills);
        scratch->spills = next;
    }
}

#endif
