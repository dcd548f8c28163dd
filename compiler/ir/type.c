// Making, comparing and printing types and their values.
#include "ir/type.h"

#include <inttypes.h>
#include <string.h>

#define EACH_SCALAR(X)                                                                             \
    X(TYPE_BOOL, "bool", 1)                                                                        \
    X(TYPE_I8, "i8", 1)                                                                            \
    X(TYPE_I16, "i16", 2)                                                                          \
    X(TYPE_I32, "i32", 4)                                                                          \
    X(TYPE_I64, "i64", 8)                                                                          \
    X(TYPE_U8, "u8", 1)                                                                            \
    X(TYPE_U16, "u16", 2)                                                                          \
    X(TYPE_U32, "u32", 4)                                                                          \
    X(TYPE_U64, "u64", 8)                                                                          \
    X(TYPE_F8E4M3, "f8e4m3", 1)                                                                    \
    X(TYPE_F8E5M2, "f8e5m2", 1)                                                                    \
    X(TYPE_F16, "f16", 2)                                                                          \
    X(TYPE_BF16, "bf16", 2)                                                                        \
    X(TYPE_F32, "f32", 4)                                                                          \
    X(TYPE_F64, "f64", 8)

#define SCALAR(id, spelling, bytes)                                                                \
    [id] = {.kind = (id), .size = (bytes), .alignment = (bytes), .name = (spelling)},

static const Type scalar_types[] = {[TYPE_VOID] = {.alignment = 1, .name = "nothing"},
                                    EACH_SCALAR(SCALAR)};

#define VECTOR(id, spelling, bytes, lanes)                                                         \
    {                                                                                              \
        .kind = TYPE_VECTOR, .count = (lanes), .size = (uint64_t)(bytes) * (lanes),                \
        .alignment = (bytes), .element = &scalar_types[id], .name = spelling "x" #lanes            \
    }
#define VECTORS(id, spelling, bytes)                                                               \
    [id] = {VECTOR(id, spelling, bytes, 2), VECTOR(id, spelling, bytes, 3),                        \
            VECTOR(id, spelling, bytes, 4)},

static const Type vector_types[][MAX_LANES - 1] = {EACH_SCALAR(VECTORS)};

const Type *type_scalar(TypeKind kind) {
    return &scalar_types[kind];
}

const Type *type_unsigned(uint64_t bytes) {
    return &scalar_types[TYPE_U8 + __builtin_ctzll(bytes | sizeof(Bits))];
}

const Type *type_vector(const Type *lane, uint32_t lanes) {
    return &vector_types[lane->kind][lanes - 2];
}

static const Type *keep_type(Session *session, Type type) {
    return session_copy(session, &type, sizeof type);
}

const Type *type_array(Session *session, const Type *element, uint32_t length) {
    return keep_type(session, (Type){.kind = TYPE_ARRAY,
                                     .count = length,
                                     .size = element->size * length,
                                     .alignment = element->alignment,
                                     .element = element});
}

const Type *type_struct(Session *session, const char *name, Field *fields, uint32_t count) {
    Type type = {
        .kind = TYPE_STRUCT, .count = count, .alignment = 1, .fields = fields, .name = name};
    for (uint32_t i = 0; i < count; i++) {
        const Type *field = fields[i].type;
        fields[i].offset = round_up(type.size, field->alignment);
        type.size = fields[i].offset + field->size;
        if (field->alignment > type.alignment)
            type.alignment = field->alignment;
    }
    type.size = round_up(type.size, type.alignment);
    return keep_type(session, type);
}

const Type *type_view(Session *session, const Type *element, uint32_t rank, Space space,
                      bool read_only) {
    return keep_type(session, (Type){.kind = TYPE_VIEW,
                                     .count = rank,
                                     .alignment = 1,
                                     .space = space,
                                     .read_only = read_only,
                                     .element = element});
}

const Type *type_pointer(Session *session, const Type *element, Space space, bool read_only) {
    return keep_type(session, (Type){.kind = TYPE_POINTER,
                                     .size = sizeof(uint64_t),
                                     .alignment = sizeof(uint64_t),
                                     .space = space,
                                     .read_only = read_only,
                                     .element = element});
}

bool type_equal(const Type *a, const Type *b) {
    for (; a != b; a = a->element, b = b->element) {
        const bool is_structural = a->kind == TYPE_ARRAY || a->kind >= TYPE_VIEW;
        if (!is_structural || a->kind != b->kind || a->count != b->count || a->space != b->space ||
            a->read_only != b->read_only)
            return false;
    }
    return true;
}

static void print_array_type(Text *out, const Type *type) {
    const Type *element = type;
    while (element->kind == TYPE_ARRAY)
        element = element->element;
    type_print(out, element);
    for (const Type *level = type; level != element; level = level->element)
        text_format(out, "%s%" PRIu32, level == type ? "[" : ", ", level->count);
    text_put_char(out, ']');
}

void type_print(Text *out, const Type *type) {
    if (type->name) {
        text_put(out, type->name);
    } else if (type->kind == TYPE_ARRAY) {
        print_array_type(out, type);
    } else {
        type_print(out, type->element);
        for (uint32_t i = 0; i < type->count; i++)
            text_put(out, i ? ", _" : "[_");
        text_put(out, type->kind == TYPE_POINTER ? "*" : type->count ? "]" : "");
    }
}

const char *type_name(Session *session, const Type *type) {
    if (type->name)
        return type->name;
    Text text = {.session = session};
    type_print(&text, type);
    return text.data;
}

// Devices are little-endian, and so must the host be to share memory with them.
Bits bits_load(const Type *scalar, const void *memory) {
    Bits bits = 0;
    memcpy(&bits, memory, scalar->size);
    if (scalar->kind == TYPE_BOOL)
        return bits != 0;
    if (!type_is_signed_integer(scalar))
        return bits;
    const Bits sign = (Bits)1 << (scalar->size * 8 - 1);
    return (bits ^ sign) - sign;
}

void bits_store(const Type *scalar, void *memory, Bits bits) {
    memcpy(memory, &bits, scalar->size);
}
