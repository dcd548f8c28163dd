// A caller's number, converted by value to a parameter's type.
#ifndef AMBI_CORE_CONVERSION_H
#define AMBI_CORE_CONVERSION_H

#include "ambi.h"
#include "api/for_runtime.h"

// False if it does not fit.
bool conversion_fit(const ambi_arg *number, const Type *scalar, Bits *bits);
void conversion_describe(Text *out, const ambi_arg *number);

#endif
