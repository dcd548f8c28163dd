// Names for the output: the author's, with a suffix, and a number where that is taken.
#include "emit/namer.h"

#include <string.h>

// Vendors' tools put a kernel's symbol in file names.
enum { MAX_STEM = 100 };

struct Name {
    const char *text;
    bool is_taken;
    uint32_t reserved_in; // a Namer.function
    uint32_t number;      // the last that was put after this stem
};

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

// Leaves in `scratch` the words of `wanted`, each followed by one underscore.
static size_t write_stem(Namer *namer, const char *wanted) {
    char stem[MAX_STEM + 2];
    size_t length = 0;
    for (const char *at = wanted; *at && length < MAX_STEM; at++) {
        if (length == 0 && is_digit(*at))
            stem[length++] = 'n';
        if (is_letter(*at) || is_digit(*at))
            stem[length++] = *at;
        else if (length > 0 && stem[length - 1] != '_')
            stem[length++] = '_';
    }
    if (length == 0)
        stem[length++] = 'n';
    if (stem[length - 1] != '_')
        stem[length++] = '_';
    namer->scratch.session = namer->session;
    namer->scratch.length = 0;
    text_append(&namer->scratch, stem, length);
    return length;
}

static Name *intern_scratch(Namer *namer, const char *suffix) {
    text_put(&namer->scratch, suffix);
    Name *name = map_get(&namer->names, namer->scratch.data, namer->scratch.length);
    if (!name) {
        name = NEW(namer->session, Name);
        name->text = session_string(namer->session, namer->scratch.data, namer->scratch.length);
        name->number = 1;
        map_put_string(namer->session, &namer->names, name->text, name);
    }
    return name;
}

static bool is_reserved(const Namer *namer, const Name *name) {
    return name->reserved_in != 0 && name->reserved_in == namer->function;
}

static NameClaim claim(Namer *namer, const char *wanted, const char *suffix, bool yields) {
    const size_t stem_length = write_stem(namer, wanted);
    Name *stem = intern_scratch(namer, suffix);
    NameClaim made = {stem, stem, stem->number};
    while (made.name->is_taken || (yields && is_reserved(namer, made.name))) {
        namer->scratch.length = stem_length;
        text_format(&namer->scratch, "%u_", ++stem->number);
        made.name = intern_scratch(namer, suffix);
        yields = true;
    }
    made.name->is_taken = true;
    return made;
}

const char *namer_global(Namer *namer, const char *wanted) {
    return claim(namer, wanted, "", false).name->text;
}

const char *namer_kernel(Namer *namer, const char *wanted) {
    return claim(namer, wanted, "ambi", false).name->text;
}

void namer_begin_function(Namer *namer) {
    namer->function++;
}

void namer_reserve(Namer *namer, const char *wanted) {
    write_stem(namer, wanted);
    intern_scratch(namer, "")->reserved_in = namer->function;
}

const char *namer_local(Namer *namer, const char *wanted, bool is_made) {
    const NameClaim made = claim(namer, wanted, "", is_made);
    PUSH(namer->session, namer->claims, made);
    return made.name->text;
}

void namer_close_scope(Namer *namer, uint32_t scope) {
    while (namer->claims.count > scope) {
        const NameClaim *last = &namer->claims.items[--namer->claims.count];
        last->name->is_taken = false;
        last->stem->number = last->old_number;
    }
}
