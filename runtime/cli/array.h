// Arrays in the host's memory, and the layout of their elements.
#ifndef AMBI_CLI_ARRAY_H
#define AMBI_CLI_ARRAY_H

#include "base/number.h"
#include "cli/arena.h"

enum { MAX_AXES = 32 };

typedef enum {
    LAYOUT_BOOL,
    LAYOUT_SIGNED,
    LAYOUT_UNSIGNED,
    LAYOUT_FLOAT,
    LAYOUT_LIST, // a vector or an array
    LAYOUT_STRUCT,
} LayoutKind;

typedef struct Layout Layout;

typedef struct {
    const char *name;
    const Layout *layout;
    size_t offset;
} Member;

struct Layout {
    LayoutKind kind;
    const char *name; // as the language spells it
    size_t size;
    FloatFormat format;    // float
    size_t count;          // list, struct
    const Layout *element; // list
    const Member *members; // struct
};

// Row-major and contiguous.
typedef struct {
    const Layout *element;
    int rank;
    int64_t shape[MAX_AXES];
    unsigned char *data;
} Array;

#define RAW_BYTE "V1"

// The scalar called `name` in the language, or NULL.
const Layout *layout_scalar(const char *name);
// The caller keeps the size from overflowing.
Layout *layout_list(Arena *arena, const Layout *element, size_t count);

static inline bool layout_is_scalar(const Layout *layout) {
    return layout->kind < LAYOUT_LIST;
}

static inline const Layout *layout_part(const Layout *layout, size_t part) {
    return layout->kind == LAYOUT_LIST ? layout->element : layout->members[part].layout;
}

static inline size_t layout_offset(const Layout *layout, size_t part) {
    return layout->kind == LAYOUT_LIST ? part * layout->element->size
                                       : layout->members[part].offset;
}

// How many axes it adds to an array that is unfolded.
static inline int layout_axes(const Layout *layout) {
    return layout->kind == LAYOUT_LIST ? 1 + layout_axes(layout->element) : 0;
}

// A scalar's bits, a signed integer's extended by its sign.
uint64_t scalar_load(const Layout *scalar, const void *memory);
void scalar_store(const Layout *scalar, void *memory, uint64_t bits);

// False if the array could not be addressed.
bool array_measure(const Array *array, size_t *bytes);
// These two are for arrays that have been measured.
size_t array_count(const Array *array);
size_t array_bytes(const Array *array);
// Gives an array with its element and shape set the memory for them, zeroed.
bool array_allocate(Arena *arena, Array *array, Text *why);
// The same memory with the element's vector lanes and array dimensions as further axes. False if
// that makes too many.
bool array_unfold(const Array *array, Array *unfolded);
// `f32x3[4, 5]`
const char *array_type_name(Arena *arena, const Array *array);
// Presents an array from a file as `rank` axes of `element`. No number is ever converted.
bool array_conform(Arena *arena, Array *array, const Layout *element, int rank, Text *why);

#endif
