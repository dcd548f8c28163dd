// The table of operators and built-ins, as data.
#include "ir/operation.h"

// The rows leave out these prefixes.
enum {
    BOOLS = DOMAIN_BOOLS,
    INTEGERS = DOMAIN_INTEGERS,
    FLOATS = DOMAIN_FLOATS,
    NUMBERS = DOMAIN_NUMBERS,
    VALUES = DOMAIN_VALUES,
    OPERATOR = TRAIT_OPERATOR,
    DIVIDES = TRAIT_DIVIDES,
    BY_MODE = TRAIT_BY_MODE,
    SCALAR_ONLY = TRAIT_SCALAR_ONLY,
    READS = TRAIT_READS,
    WRITES = TRAIT_WRITES,
    ATOMIC = TRAIT_ATOMIC,
    IN_GROUP = TRAIT_IN_GROUP,
    MEETS_GROUP = TRAIT_MEETS_GROUP | TRAIT_IN_GROUP,
    MEETS_WARP = TRAIT_MEETS_WARP | TRAIT_IN_GROUP,
    GROUP_UNIFORM = TRAIT_GROUP_UNIFORM,
    WARP_UNIFORM = TRAIT_WARP_UNIFORM,
    ON_HOST = TRAIT_ON_HOST,
};

static const OperationInfo operation_table[OP_COUNT] = {
#define OPERATION(id, name, operands, signature, domain, traits, evaluator, text)                  \
    {name, operands, SIGNATURE_##signature, domain, traits, text, #id},
#include "ir/operations.def"
#undef OPERATION
};

const OperationInfo *operation_info(Operation operation) {
    return &operation_table[operation];
}
