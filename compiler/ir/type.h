// Types, and their one layout: that of the obvious C declaration.
#ifndef AMBI_IR_TYPE_H
#define AMBI_IR_TYPE_H

#include "base/number.h"
#include "base/session.h"

enum { MAX_RANK = 8, MAX_LANES = 4 };

typedef enum {
    TYPE_VOID,
    TYPE_BOOL,
    TYPE_I8,
    TYPE_I16,
    TYPE_I32,
    TYPE_I64,
    TYPE_U8,
    TYPE_U16,
    TYPE_U32,
    TYPE_U64,
    TYPE_F8E4M3,
    TYPE_F8E5M2,
    TYPE_F16,
    TYPE_BF16,
    TYPE_F32,
    TYPE_F64,
    TYPE_VECTOR,
    TYPE_ARRAY, // `f32[2, 3]` is an array of 2 arrays of 3
    TYPE_STRUCT,
    TYPE_VIEW,
    TYPE_POINTER, // only after lowering
} TypeKind;

// Where a view's elements live. OpenCL C 1.2 has no generic pointer, so a function is instantiated
// for the spaces of its views.
typedef enum {
    SPACE_PRIVATE,  // a variable, of a thread or of the host
    SPACE_CONSTANT, // a constant array
    SPACE_SHARED,
    SPACE_DEVICE, // a kernel's argument, or a host function's buffer
} Space;

typedef struct Type Type;

typedef struct {
    const char *name;
    const Type *type;
    uint64_t offset;
} Field;

// Immutable. Scalars and vectors are static, and a struct is its address, so `==` compares those.
struct Type {
    TypeKind kind;
    uint32_t count;      // lanes, array length, fields, or a view's rank
    uint64_t size;       // in bytes; 0 for a view
    uint32_t alignment;  // in bytes
    Space space;         // view, pointer
    bool read_only;      // view, pointer
    const Type *element; // vector, array, view, pointer
    const Field *fields; // struct
    const char *name;    // scalar, vector, struct (`Pair[f32, i32]`)
};

// A scalar's value: an integer extended by its sign or by zeros, a float's bits, or 0 or 1.
typedef uint64_t Bits;

const Type *type_scalar(TypeKind kind); // TYPE_VOID too
const Type *type_unsigned(uint64_t bytes);
const Type *type_vector(const Type *lane, uint32_t lanes);
// The caller keeps the size below MAX_VALUE_BYTES.
const Type *type_array(Session *session, const Type *element, uint32_t length);
// Lays out `fields`, and keeps them.
const Type *type_struct(Session *session, const char *name, Field *fields, uint32_t count);
// A view or pointer through which a thread's own variables may be written.
static inline bool type_writes_variables(const Type *type) {
    return (type->kind == TYPE_VIEW || type->kind == TYPE_POINTER) &&
           type->space == SPACE_PRIVATE && !type->read_only;
}

const Type *type_view(Session *session, const Type *element, uint32_t rank, Space space,
                      bool read_only);
const Type *type_pointer(Session *session, const Type *element, Space space, bool read_only);

// A longer dimension is refused, even in an empty view, so that sums of a few cannot overflow.
#define MAX_DIMENSION ((int64_t)1 << 56)
#define MAX_VALUE_BYTES ((uint64_t)1 << 30)

static inline uint64_t round_up(uint64_t bytes, uint64_t multiple) {
    return (bytes + multiple - 1) / multiple * multiple;
}

bool type_equal(const Type *a, const Type *b);
// As the source spells it; a view reads `f32[_, _]`.
void type_print(Text *out, const Type *type);
const char *type_name(Session *session, const Type *type);

// These are true only of scalars; ask of type_lane for vectors.
static inline bool type_is_scalar(const Type *type) {
    return type->kind >= TYPE_BOOL && type->kind <= TYPE_F64;
}

static inline bool type_is_integer(const Type *type) {
    return type->kind >= TYPE_I8 && type->kind <= TYPE_U64;
}

static inline bool type_is_signed_integer(const Type *type) {
    return type->kind >= TYPE_I8 && type->kind <= TYPE_I64;
}

static inline bool type_is_float(const Type *type) {
    return type->kind >= TYPE_F8E4M3 && type->kind <= TYPE_F64;
}

// A float that is only stored and converted: the checker widens it to f32 for any arithmetic.
static inline bool type_is_f8(const Type *type) {
    return type->kind == TYPE_F8E4M3 || type->kind == TYPE_F8E5M2;
}

static inline FloatFormat type_float_format(const Type *type) {
    return (FloatFormat)(type->kind - TYPE_F8E4M3);
}

// A vector's lane type; any other type itself.
static inline const Type *type_lane(const Type *type) {
    return type->kind == TYPE_VECTOR ? type->element : type;
}

// How many lanes, elements or fields a value has, and the type and offset of each.
static inline uint32_t type_part_count(const Type *type) {
    return type->kind >= TYPE_VECTOR && type->kind <= TYPE_STRUCT ? type->count : 0;
}

static inline const Type *type_part(const Type *type, uint32_t part) {
    return type->kind == TYPE_STRUCT ? type->fields[part].type : type->element;
}

static inline uint64_t type_part_offset(const Type *type, uint32_t part) {
    return type->kind == TYPE_STRUCT ? type->fields[part].offset : part * type->element->size;
}

// Between a scalar in memory, at any alignment, and its Bits.
Bits bits_load(const Type *scalar, const void *memory);
void bits_store(const Type *scalar, void *memory, Bits bits);

// Appends a value as `print` shows it: `1.5`, `true`, `(1, 2, 3)`, `[1, 2]`, `Body(mass = 1)`.
void value_print(Text *out, const Type *type, const void *memory);

#endif
