// The formatter, which `ambi fmt` and the language server share.
#ifndef AMBI_CLI_FORMAT_FORMAT_H
#define AMBI_CLI_FORMAT_FORMAT_H

#include "base/session.h"

// Inside a step: a UTF-8 file in the one style, with the byte-order mark and the line ends that it
// had. NULL, with an error reported, if it does not parse.
const char *format_file(Session *session, const char *name, const char *bytes, size_t size);

#endif
