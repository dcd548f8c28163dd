// All that runtime/core and runtime/backends may use of the compiler, which they reach by no other
// header. It is private: the two are built together, and nothing here is installed.
#ifndef AMBI_API_FOR_RUNTIME_H
#define AMBI_API_FOR_RUNTIME_H

#include "analysis/effects.h" // which views a kernel reads and writes
#include "analysis/linear.h"  // wide integers
#include "api/api.h"          // errors, and what a program holds
#include "base/floats.h"      // the host's float modes
#include "base/map.h"
#include "base/text.h"
#include "check/check.h"      // preparing an entry
#include "emit/emit.h"        // building a variant
#include "eval/eval.h"        // signatures and host functions
#include "eval/thread.h"      // sim's threads
#include "ir/arithmetic.h"    // converting arguments, and sim's atomics
#include "lower/lower.h"      // variants, and how to launch one
#include "os/os.h"            // files and threads
#include "reduce/reduce.h"    // and those of reductions
#include "schedule/layouts.h" // kernels for strided arguments

#endif
