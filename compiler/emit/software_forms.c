// The forms that keep the subnormals of f32 on a device that would flush them. The other exact
// operations are made of these, or give the same for a subnormal as for zero.
#include "emit/form.h"

#include "emit/form_macros.inc"

// clang-format off
#define IN_INTEGERS(id, name) AMBI(id, "f32 !fast", name "_in_integers")

static const OperationForm software_table[] = {
    IN_INTEGERS(ADD, "add"),
    IN_INTEGERS(SUBTRACT, "subtract"),
    IN_INTEGERS(MULTIPLY, "multiply"),
    IN_INTEGERS(DIVIDE, "divide"),
    IN_INTEGERS(REMAINDER, "remainder"),
    IN_INTEGERS(SQRT, "sqrt"),
    IN_INTEGERS(FMA, "fma"),
    IN_INTEGERS(ADD_PRODUCT, "add_product"),
    IN_INTEGERS(NEGATE, "negate"),
    IN_INTEGERS(ABS, "abs"),
    IN_INTEGERS(COPYSIGN, "copysign"),
    IN_INTEGERS(FLOOR, "floor"),
    IN_INTEGERS(CEIL, "ceil"),
    IN_INTEGERS(EQUAL, "equal"),
    IN_INTEGERS(NOT_EQUAL, "not_equal"),
    IN_INTEGERS(LESS, "less"),
    IN_INTEGERS(LESS_EQUAL, "less_equal"),
    IN_INTEGERS(GREATER, "greater"),
    IN_INTEGERS(GREATER_EQUAL, "greater_equal"),
    AMBI(MIN, "f32 !fast", "min_of"),
    AMBI(MAX, "f32 !fast", "max_of"),
    END_OF_FORMS,
};
// clang-format on

const OperationForm *software_forms(void) {
    return software_table;
}
