// Prints checked IR for those who work on the compiler. The form is not promised.
#ifndef AMBI_IR_DUMP_H
#define AMBI_IR_DUMP_H

#include "ir/ir.h"

// To standard error, under a line that names the pass.
void ir_dump(Session *session, const IrFunction *function, const char *pass);

#endif
