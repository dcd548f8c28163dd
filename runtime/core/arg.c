// The constructors of ambi_arg.
#include "ambi.h"

#include <string.h>

_Static_assert(sizeof(void *) != 8 || sizeof(ambi_arg) == 192, "callers have this size built in");

ambi_arg ambi_int(int64_t value) {
    return (ambi_arg){.kind = AMBI_ARG_SIGNED, .value.i = value};
}

ambi_arg ambi_uint(uint64_t value) {
    return (ambi_arg){.kind = AMBI_ARG_UNSIGNED, .value.u = value};
}

ambi_arg ambi_float(double value) {
    return (ambi_arg){.kind = AMBI_ARG_FLOAT, .value.f = value};
}

ambi_arg ambi_bool(int value) {
    return (ambi_arg){.kind = AMBI_ARG_BOOL, .value.u = value != 0};
}

ambi_arg ambi_value(const void *data, size_t size) {
    return (ambi_arg){.kind = AMBI_ARG_HOST,
                      .flags = AMBI_READ_ONLY,
                      .type = AMBI_STRUCT,
                      .data = (void *)data,
                      .element_size = size};
}

ambi_arg ambi_size(const char *name, int64_t value) {
    return ambi_named(name, ambi_int(value));
}

ambi_arg ambi_omitted(void) {
    return (ambi_arg){0};
}

ambi_arg ambi_array(ambi_kind type, void *data, int64_t length) {
    return (ambi_arg){
        .kind = AMBI_ARG_HOST, .type = type, .rank = 1, .data = data, .shape = {length}};
}

ambi_arg ambi_const_array(ambi_kind type, const void *data, int64_t length) {
    return ambi_read_only(ambi_array(type, (void *)data, length));
}

ambi_arg ambi_struct_array(size_t element_size, void *data, int64_t length) {
    ambi_arg arg = ambi_array(AMBI_STRUCT, data, length);
    arg.element_size = element_size;
    return arg;
}

ambi_arg ambi_view(ambi_kind type, ambi_buffer *buffer, int64_t length) {
    return (ambi_arg){
        .kind = AMBI_ARG_BUFFER, .type = type, .rank = 1, .buffer = buffer, .shape = {length}};
}

ambi_arg ambi_struct_view(size_t element_size, ambi_buffer *buffer, int64_t length) {
    ambi_arg arg = ambi_view(AMBI_STRUCT, buffer, length);
    arg.element_size = element_size;
    return arg;
}

// A shape that cannot be held leaves a rank that every call refuses.
ambi_arg ambi_shaped(ambi_arg arg, size_t rank, const int64_t *shape) {
    const int fits = rank <= AMBI_MAX_AXES && (shape || !rank);
    arg.rank = fits ? (uint32_t)rank : AMBI_MAX_AXES + 1;
    memset(arg.shape, 0, sizeof arg.shape);
    if (fits && rank)
        memcpy(arg.shape, shape, rank * sizeof *shape);
    return arg;
}

ambi_arg ambi_matrix(ambi_arg arg, int64_t rows, int64_t columns) {
    const int64_t shape[] = {rows, columns};
    return ambi_shaped(arg, 2, shape);
}

ambi_arg ambi_strided(ambi_arg arg, const int64_t *strides) {
    arg.strides = strides;
    return arg;
}

ambi_arg ambi_at(ambi_arg view, uint64_t offset) {
    view.offset = offset;
    return view;
}

ambi_arg ambi_named(const char *name, ambi_arg arg) {
    arg.name = name;
    return arg;
}

ambi_arg ambi_read_only(ambi_arg arg) {
    arg.flags |= AMBI_READ_ONLY;
    return arg;
}

ambi_arg ambi_fresh(ambi_arg arg) {
    arg.flags |= AMBI_FRESH;
    return arg;
}
