// What libambi.dylib exports. The rest is compiled hidden, since not every linker for macOS takes a
// list of names.
#pragma GCC visibility push(default)
#include <ambi.h>
#pragma GCC visibility pop
