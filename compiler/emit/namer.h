// Names for the output, which stay recognisable and clash with nothing.
//
// A name from the source ends in one underscore and starts with none, which is true of no keyword,
// built-in or macro of either target. A kernel's symbol ends in `_ambi`. What the printer makes for
// itself starts with `ambi_` and ends in neither.
#ifndef AMBI_EMIT_NAMER_H
#define AMBI_EMIT_NAMER_H

#include "base/map.h"

typedef struct Name Name;

typedef struct {
    Name *name, *stem;
    uint32_t old_number;
} NameClaim;

// All zeros, but for the session, is fresh.
typedef struct {
    Session *session;
    Map names;
    LIST(NameClaim) claims; // of the locals in scope, innermost last
    uint32_t function;      // counts the functions begun
    Text scratch;
} Namer;

const char *namer_global(Namer *namer, const char *wanted);
const char *namer_kernel(Namer *namer, const char *wanted);

void namer_begin_function(Namer *namer);
// Keeps a name, in the function begun, from the variables that the compiler made.
void namer_reserve(Namer *namer, const char *wanted);
// Differs from every name in scope, so that nothing is ever shadowed.
const char *namer_local(Namer *namer, const char *wanted, bool is_made);

static inline uint32_t namer_open_scope(const Namer *namer) {
    return namer->claims.count;
}

void namer_close_scope(Namer *namer, uint32_t scope);

#endif
