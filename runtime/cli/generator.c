// Makes arrays of zeros, ones, counting numbers and random numbers.
#include "cli/generator.h"
#include "cli/literal.h"

#include <math.h>
#include <string.h>

typedef enum { ZEROS, ONES, IOTA, RANDOM, GENERATOR_COUNT } GeneratorKind;

static const char *const PREFIXES[] = {"zeros:", "ones:", "iota:", "random:"};

typedef struct {
    GeneratorKind kind;
    uint64_t state;
} Generator;

static GeneratorKind kind_of(const char *text) {
    GeneratorKind kind = ZEROS;
    while (kind < GENERATOR_COUNT && strncmp(text, PREFIXES[kind], strlen(PREFIXES[kind])) != 0)
        kind++;
    return kind;
}

bool generator_named(const char *text) {
    return kind_of(text) != GENERATOR_COUNT;
}

// SplitMix64.
static uint64_t next_random(uint64_t *state) {
    uint64_t bits = *state += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
}

static uint64_t random_scalar(uint64_t *state, const Layout *scalar) {
    // With no more bits than the format holds, nothing rounds up to 1.
    static const int PRECISION[] = {[FLOAT_E4M3] = 4, [FLOAT_E5M2] = 3, [FLOAT_F16] = 11,
                                    [FLOAT_BF16] = 8, [FLOAT_F32] = 24, [FLOAT_F64] = 53};
    const uint64_t bits = next_random(state);
    if (scalar->kind != LAYOUT_FLOAT)
        return scalar->kind == LAYOUT_BOOL ? bits >> 63 : bits;
    const int precision = PRECISION[scalar->format];
    return float_encode(scalar->format, ldexp((double)(bits >> (64 - precision)), -precision));
}

static uint64_t next_scalar(Generator *generator, const Layout *scalar) {
    if (generator->kind == RANDOM)
        return random_scalar(&generator->state, scalar);
    const uint64_t number = generator->kind == IOTA ? generator->state++ : 1;
    if (scalar->kind == LAYOUT_FLOAT)
        return float_encode(scalar->format, (double)number);
    return scalar->kind == LAYOUT_BOOL ? number != 0 : number;
}

static void fill(Generator *generator, const Layout *layout, unsigned char *memory) {
    if (layout_is_scalar(layout))
        scalar_store(layout, memory, next_scalar(generator, layout));
    for (size_t i = 0; i < layout->count; i++)
        fill(generator, layout_part(layout, i), memory + layout_offset(layout, i));
}

int generator_rank(const char *text) {
    const char *lengths = strchr(text, ':') + 1;
    int rank = *lengths != '\0';
    for (; *lengths; lengths++)
        rank += *lengths == 'x';
    return rank;
}

static bool read_shape(const char *text, Array *array, Text *why) {
    int rank = 0;
    for (bool more = *text != '\0'; more; rank++) {
        const size_t length = strcspn(text, "x");
        uint64_t bits = 0;
        if (!literal_scalar(text, length, layout_scalar("i64"), &bits, why))
            return REFUSE(why, "; lengths are written as in zeros:4x4");
        if ((int64_t)bits < 0)
            return REFUSE(why, "a length cannot be negative");
        if (rank < array->rank)
            array->shape[rank] = (int64_t)bits;
        more = text[length] != '\0';
        text += length + more;
    }
    return rank == array->rank || REFUSE(why, "it gives %d length%s, but the parameter has rank %d",
                                         rank, rank == 1 ? "" : "s", array->rank);
}

bool generator_read(Arena *arena, const char *text, const char *name, uint64_t seed, Array *array,
                    Text *why) {
    Generator generator = {.kind = kind_of(text)};
    if (!read_shape(strchr(text, ':') + 1, array, why) || !array_allocate(arena, array, why))
        return false;
    if (generator.kind == RANDOM)
        for (generator.state = seed; *name; name++)
            generator.state = next_random(&generator.state) ^ (unsigned char)*name;
    const size_t bytes = generator.kind == ZEROS ? 0 : array_bytes(array);
    for (size_t at = 0; at < bytes; at += array->element->size)
        fill(&generator, array->element, array->data + at);
    return true;
}
