// What only the command needs of the system. The libraries leave it out.
#ifndef AMBI_OS_CONSOLE_H
#define AMBI_OS_CONSOLE_H

#include "os/files.h"

// Makes the arguments UTF-8, the standard streams binary, and signals as the command needs them.
void console_start(int *count, char ***arguments);
// Whether standard error is a terminal that knows ANSI's colours.
bool console_has_colour(void);
// Whether standard input has bytes or its end within so long.
bool console_has_input(int milliseconds);
bool console_is_alive(int process);

// Makes a symbolic link, and replaces only an earlier one. Gives 0 or an errno.
int console_make_link(const char *link, const char *target);
// Whether links may be put beside it: it is a regular file, or none yet. Windows lets few users
// make them.
bool console_has_room_for_links(const char *path);

// Appends a path with `/` between its folders.
void console_put_slashed(Text *out, const char *path);
// Where the path starts in a `file:` URI's decoded text, which begins with any host, after `//`.
const char *console_path_in_uri(const char *place);
// What comes between `file:` and an absolute path that has `/` between its folders.
const char *console_uri_slashes(const char *path);

#endif
