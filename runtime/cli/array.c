// Arrays in the host's memory, and the layout of their elements.
#include "cli/array.h"

#include <inttypes.h>
#include <string.h>

static const Layout SCALARS[] = {
    {.kind = LAYOUT_BOOL, .name = "bool", .size = 1},
    {.kind = LAYOUT_SIGNED, .name = "i8", .size = 1},
    {.kind = LAYOUT_SIGNED, .name = "i16", .size = 2},
    {.kind = LAYOUT_SIGNED, .name = "i32", .size = 4},
    {.kind = LAYOUT_SIGNED, .name = "i64", .size = 8},
    {.kind = LAYOUT_UNSIGNED, .name = "u8", .size = 1},
    {.kind = LAYOUT_UNSIGNED, .name = "u16", .size = 2},
    {.kind = LAYOUT_UNSIGNED, .name = "u32", .size = 4},
    {.kind = LAYOUT_UNSIGNED, .name = "u64", .size = 8},
    {.kind = LAYOUT_FLOAT, .name = "f8e4m3", .size = 1, .format = FLOAT_E4M3},
    {.kind = LAYOUT_FLOAT, .name = "f8e5m2", .size = 1, .format = FLOAT_E5M2},
    {.kind = LAYOUT_FLOAT, .name = "f16", .size = 2, .format = FLOAT_F16},
    {.kind = LAYOUT_FLOAT, .name = "bf16", .size = 2, .format = FLOAT_BF16},
    {.kind = LAYOUT_FLOAT, .name = "f32", .size = 4, .format = FLOAT_F32},
    {.kind = LAYOUT_FLOAT, .name = "f64", .size = 8, .format = FLOAT_F64},
    // All that a file of NumPy's says of either 8-bit float.
    {.kind = LAYOUT_UNSIGNED, .name = RAW_BYTE, .size = 1},
};

const Layout *layout_scalar(const char *name) {
    for (size_t i = 0; i < sizeof SCALARS / sizeof *SCALARS; i++)
        if (strcmp(SCALARS[i].name, name) == 0)
            return &SCALARS[i];
    return NULL;
}

Layout *layout_list(Arena *arena, const Layout *element, size_t count) {
    const char *inner = element->kind == LAYOUT_LIST ? strrchr(element->name, '[') : NULL;
    Layout *list = arena_allocate(arena, 1, sizeof *list);
    *list = (Layout){
        .kind = LAYOUT_LIST, .size = element->size * count, .count = count, .element = element};
    list->name = inner ? arena_format(arena, "%.*s[%zu, %s", (int)(inner - element->name),
                                      element->name, count, inner + 1)
                       : arena_format(arena, "%s[%zu]", element->name, count);
    return list;
}

typedef union {
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
} Word;

uint64_t scalar_load(const Layout *scalar, const void *memory) {
    Word word = {.u64 = 0};
    memcpy(&word, memory, scalar->size);
    const size_t size = scalar->size;
    const uint64_t bits = size == 1   ? word.u8
                          : size == 2 ? word.u16
                          : size == 4 ? word.u32
                                      : word.u64;
    const uint64_t sign = scalar->kind == LAYOUT_SIGNED ? (uint64_t)1 << (8 * size - 1) : 0;
    return (bits ^ sign) - sign;
}

void scalar_store(const Layout *scalar, void *memory, uint64_t bits) {
    Word word;
    switch (scalar->size) {
    case 1: word.u8 = (uint8_t)bits; break;
    case 2: word.u16 = (uint16_t)bits; break;
    case 4: word.u32 = (uint32_t)bits; break;
    default: word.u64 = bits; break;
    }
    memcpy(memory, &word, scalar->size);
}

bool array_measure(const Array *array, size_t *bytes) {
    // Empty axes are left to the end, so that no partial product of a shape can overflow.
    uint64_t product = array->element->size ? array->element->size : 1;
    for (int axis = 0; axis < array->rank; axis++) {
        const uint64_t length = array->shape[axis] ? (uint64_t)array->shape[axis] : 1;
        if (length > PTRDIFF_MAX / product)
            return false;
        product *= length;
    }
    *bytes = array_bytes(array);
    return true;
}

size_t array_count(const Array *array) {
    size_t count = 1;
    for (int axis = 0; axis < array->rank; axis++)
        count *= (size_t)array->shape[axis];
    return count;
}

size_t array_bytes(const Array *array) {
    return array_count(array) * array->element->size;
}

bool array_allocate(Arena *arena, Array *array, Text *why) {
    size_t bytes;
    array->data = array_measure(array, &bytes) ? arena_try_allocate(arena, bytes, 1) : NULL;
    return array->data ||
           REFUSE(why, "%s is too large for this machine's memory", array_type_name(arena, array));
}

bool array_unfold(const Array *array, Array *unfolded) {
    *unfolded = *array;
    while (unfolded->element->kind == LAYOUT_LIST) {
        if (unfolded->rank == MAX_AXES)
            return false;
        unfolded->shape[unfolded->rank++] = (int64_t)unfolded->element->count;
        unfolded->element = unfolded->element->element;
    }
    return true;
}

const char *array_type_name(Arena *arena, const Array *array) {
    Text name = {0};
    text_put(&name, array->element->name);
    for (int axis = 0; axis < array->rank; axis++)
        text_format(&name, "%s%" PRId64, axis ? ", " : "[", array->shape[axis]);
    text_put(&name, array->rank ? "]" : "");
    return arena_take(arena, &name);
}

// Whether two layouts hold the same numbers under the same names, wherever they put them.
static bool same_parts(const Layout *a, const Layout *b) {
    if (a == layout_scalar(RAW_BYTE))
        return a == b || (b->kind == LAYOUT_FLOAT && b->size == 1);
    if (layout_is_scalar(a) || a->kind != b->kind || a->count != b->count)
        return a == b;
    if (a->kind == LAYOUT_LIST)
        return same_parts(a->element, b->element);
    for (size_t i = 0; i < a->count; i++)
        if (strcmp(a->members[i].name, b->members[i].name) != 0 ||
            !same_parts(a->members[i].layout, b->members[i].layout))
            return false;
    return true;
}

static void copy_parts(const Layout *to, unsigned char *target, const Layout *from,
                       const unsigned char *source) {
    if (layout_is_scalar(to))
        memcpy(target, source, to->size);
    for (size_t i = 0; i < to->count; i++)
        copy_parts(layout_part(to, i), target + layout_offset(to, i), layout_part(from, i),
                   source + layout_offset(from, i));
}

static void describe_element(Text *out, const Layout *layout) {
    if (layout->kind != LAYOUT_STRUCT) {
        text_put(out, layout->name);
        return;
    }
    for (size_t i = 0; i < layout->count; i++) {
        text_format(out, "%s%s: ", i ? ", " : "{ ", layout->members[i].name);
        describe_element(out, layout->members[i].layout);
    }
    text_put(out, " }");
}

static bool refuse_element(const Layout *held, const Layout *wanted, Text *why) {
    text_put(why, "it holds ");
    describe_element(why, held);
    text_put(why, ", but the parameter takes ");
    describe_element(why, wanted);
    return REFUSE(why, "; nothing is cast, so convert it with NumPy's `astype`");
}

static bool refuse_shape(Arena *arena, const Array *held, const Array *wanted, int rank,
                         Text *why) {
    text_format(why, "it holds %s, but the parameter takes %s", array_type_name(arena, held),
                wanted->element->name);
    for (int axis = 0; axis < wanted->rank; axis++) {
        text_put(why, axis ? ", " : "[");
        if (axis < rank)
            text_put(why, "_");
        else
            text_format(why, "%" PRId64, wanted->shape[axis]);
    }
    return REFUSE(why, "%s", wanted->rank ? "]" : "");
}

bool array_conform(Arena *arena, Array *array, const Layout *element, int rank, Text *why) {
    Array result = {.element = element, .rank = rank, .data = array->data}, held, wanted;
    memcpy(result.shape, array->shape, sizeof result.shape);
    if (!array_unfold(array, &held) || !array_unfold(&result, &wanted))
        return REFUSE(why, "it has more than %d axes", MAX_AXES);
    if (!same_parts(held.element, wanted.element))
        return refuse_element(held.element, wanted.element, why);
    memcpy(wanted.shape, held.shape, (size_t)rank * sizeof *held.shape);
    if (held.rank != wanted.rank ||
        memcmp(held.shape, wanted.shape, (size_t)held.rank * sizeof *held.shape) != 0)
        return refuse_shape(arena, &held, &wanted, rank, why);
    memcpy(result.shape, held.shape, sizeof result.shape);
    if (wanted.element->kind == LAYOUT_STRUCT) { // NumPy packs fields unless asked not to
        if (!array_allocate(arena, &result, why))
            return false;
        for (size_t i = 0, count = array_count(&held); i < count; i++)
            copy_parts(wanted.element, result.data + i * wanted.element->size, held.element,
                       held.data + i * held.element->size);
    }
    *array = result;
    return true;
}
