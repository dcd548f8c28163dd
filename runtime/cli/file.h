// Whole files in and out.
#ifndef AMBI_CLI_FILE_H
#define AMBI_CLI_FILE_H

#include "cli/arena.h"
#include "os/replace.h"

// `-` is standard input. A NUL follows the bytes. More than `limit` of them is a failure.
bool file_read(Arena *arena, const char *path, size_t limit, Bytes *bytes, Text *why);
// The same with no limit. Of a file whose first byte is none of `initials` it may give only the
// start, which is enough to say what the file is.
bool file_read_known(Arena *arena, const char *path, const char *initials, Bytes *bytes, Text *why);

// Writes the pieces in order, as replace_file does; `-` is standard output.
bool file_write(const char *path, const Bytes *pieces, size_t count, Text *why);
// The same, unless the file has changed since `as_read` was taken.
bool file_rewrite(const char *path, const OsFileStatus *as_read, Bytes bytes, Text *why);
// Finds the usual reasons why that would fail, before any work is spent.
bool file_check_writable(const char *path, Text *why);
bool file_write_text(const char *path, const Text *text, Text *why);

// Whether the name ends in `extension` (".npy"), in either case.
bool file_has_extension(const char *path, const char *extension);
// Whether writing one would replace the other, even if neither exists yet.
bool file_is_same(const char *a, const char *b);

#endif
