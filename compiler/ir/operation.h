// The table of operators and built-ins.
#ifndef AMBI_IR_OPERATION_H
#define AMBI_IR_OPERATION_H

#include "ir/type.h"

typedef enum {
#define OPERATION(id, ...) OP_##id,
#include "ir/operations.def"
#undef OPERATION
    OP_COUNT
} Operation;

// T is a scalar of the row's domain or, where it works lane by lane, a vector of one. B is bool
// with T's lanes. The checker has already converted the operands to exactly these types.
typedef enum {
    SIGNATURE_SAME,         // (T, ...) -> T
    SIGNATURE_TEST,         // (T, ...) -> B
    SIGNATURE_SHIFT,        // (T, any integer with T's lanes) -> T
    SIGNATURE_SELECT,       // (B, T, T) -> T
    SIGNATURE_REDUCE,       // (B) -> bool
    SIGNATURE_BALLOT,       // (bool) -> u64
    SIGNATURE_IDENTITY,     // (value) -> value
    SIGNATURE_EXCHANGE,     // (value, i32) -> value
    SIGNATURE_QUERY,        // () -> i32
    SIGNATURE_ACTION,       // ()
    SIGNATURE_ATOMIC,       // (place of T, T, ...) -> T
    SIGNATURE_ATOMIC_STORE, // (place of T, T)
    SIGNATURE_LOAD,         // (view of rank 1, any integer) -> array
    SIGNATURE_STORE,        // (view of rank 1, any integer, array)
    SIGNATURE_FILL,         // (view, element)
    SIGNATURE_COPY,         // (view, view)
    SIGNATURE_LOWERED,      // made by lowering; see its documentation
} Signature;

typedef enum {
    DOMAIN_BOOLS = 1,
    DOMAIN_INTEGERS = 2,
    DOMAIN_FLOATS = 4,
    DOMAIN_NUMBERS = DOMAIN_INTEGERS | DOMAIN_FLOATS,
    DOMAIN_VALUES = 15, // structs and arrays too
} Domain;

typedef enum {
    TRAIT_OPERATOR = 1 << 0, // has no name in the source
    TRAIT_DIVIDES = 1 << 1,  // a zero integer as its second operand is a fault
    // In the IR it takes f32 or f64 scalars and is never `reproducible`: the checker turns every
    // other use into a call of a function written in Ambi.
    TRAIT_BY_MODE = 1 << 2,
    TRAIT_SCALAR_ONLY = 1 << 3,
    TRAIT_READS = 1 << 4,
    TRAIT_WRITES = 1 << 5,
    TRAIT_ATOMIC = 1 << 6,
    TRAIT_IN_GROUP = 1 << 7,       // only for group kernels; implied by the next two
    TRAIT_MEETS_GROUP = 1 << 8,    // needs group-uniform control flow; orders memory as a barrier
    TRAIT_MEETS_WARP = 1 << 9,     // needs warp-uniform control flow
    TRAIT_GROUP_UNIFORM = 1 << 10, // of its result
    TRAIT_WARP_UNIFORM = 1 << 11,
    TRAIT_ON_HOST = 1 << 12, // only for host functions
} Trait;

typedef struct {
    const char *name;
    uint32_t operand_count;
    Signature signature;
    unsigned domain; // Domain flags
    unsigned traits; // Trait flags
    const char *documentation;
    const char *id; // `ADD` for OP_ADD
} OperationInfo;

const OperationInfo *operation_info(Operation operation);

static inline bool operation_has(Operation operation, unsigned traits) {
    return (operation_info(operation)->traits & traits) != 0;
}

#endif
