// Loading libraries, and finding them and programs.
#ifndef AMBI_OS_LIBRARIES_H
#define AMBI_OS_LIBRARIES_H

#include "os/files.h"

// A bare name is never looked for in the working folder. On failure, appends the system's reason
// if `reason` is not NULL.
void *os_open_library(const char *name, Text *reason);
void os_close_library(void *library);
// NULL unless the process has that library already.
void *os_loaded_library(const char *path);
// With no library, it is looked for among those whose symbols are the whole process's.
void *os_find_symbol(void *library, const char *name);

typedef void OsPathVisitor(const char *path, void *context);

// Gives the path of each loaded library whose own name fits the pattern.
void os_match_loaded(const char *pattern, OsPathVisitor *visit, void *context);
// Gives each readable match, in sorted order. `base` is a plain path of that length, and the
// pattern is below it. Windows knows only `*` and `?`.
void os_match_files(const char *base, size_t length, const char *pattern, OsPathVisitor *visit,
                    void *context);

// These give paths with `/` between folders, or an empty one.
void os_library_path(const void *address, char path[OS_PATH_BYTES]);
void os_program_path(char path[OS_PATH_BYTES]);
// The name by which the program was started, where that may be a link to it.
const char *os_started_as(void);

// Whether it can be started with no interpreter of commands between.
bool os_is_program(const char *path);

// A library that is loaded from bytes.
typedef struct OsImage OsImage;

// NULL, with the reason appended. It may take much stack, and on Linux should have a thread of its
// own, which then ends.
OsImage *os_load_image(const void *bytes, size_t size, bool is_for_debugger, Text *reason);
void *os_image_library(const OsImage *image);
void os_unload_image(OsImage *image);
// Whether a linker got to the end of it.
bool os_is_whole_library(const char *bytes, size_t size);

#endif
