// What the files that speak to Windows share. Only they include it.
#ifndef AMBI_OS_WIN32_H
#define AMBI_OS_WIN32_H

#include "os/os.h"

#ifdef _WIN32
#ifndef _WIN32_WINNT
#define _WIN32_WINNT 0x0A00
#endif
#define WIN32_LEAN_AND_MEAN
#define NOGDI
#define NOUSER
#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <windows.h>

#undef SEVERITY_ERROR // ours is an enumerator

enum { WIN32_SHARE_ALL = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE };

typedef struct {
    wchar_t units[OS_PATH_BYTES];
} WidePath;

// The errno for GetLastError's code, which each function here sets when it fails.
int win32_problem(void);

// A long path gets the prefix that lifts the limit of MAX_PATH.
bool win32_widen_path(const char *path, WidePath *wide);
// With `/` between folders, and no such prefix.
bool win32_narrow_path(const wchar_t *wide, char path[OS_PATH_BYTES]);
// On the heap, or NULL.
char *win32_narrow(const wchar_t *wide);

// Others may go on to read, write, rename or remove the file.
HANDLE win32_open(const char *path, DWORD access, DWORD creation, DWORD flags,
                  SECURITY_ATTRIBUTES *security);
// Takes the handle over, or reports why there is none.
int win32_adopt(HANDLE handle, int *file);
#endif

#endif
