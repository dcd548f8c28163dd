// libraries.h on Windows, but for images.
#include "os/libraries.h"
#include "os/win32.h"

#ifdef _WIN32
#include <psapi.h>
#include <stdio.h>

enum { MOST_LIBRARIES = 1024, LONGEST_REASON = 512 };

static void put_last_error(const char *name, Text *reason) {
    const DWORD code = GetLastError();
    wchar_t wide[LONGEST_REASON];
    DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, NULL,
                                  code, 0, wide, LONGEST_REASON, NULL);
    while (length && wcschr(L" .\r\n", wide[length - 1]))
        length--;
    wide[length] = L'\0';
    char *words = win32_narrow(wide);
    text_format(reason, "%s: %s, error %lu", name, words ? words : "", code);
    free(words);
}

// Drivers put their libraries in the system's folder. What one needs is there, or beside it.
void *os_open_library(const char *name, Text *reason) {
    WidePath wide;
    const bool is_path = os_folder_length(name) > 0;
    const bool is_wide = is_path
                             ? win32_widen_path(name, &wide)
                             : MultiByteToWideChar(CP_UTF8, 0, name, -1, wide.units, OS_PATH_BYTES);
    const DWORD places =
        LOAD_LIBRARY_SEARCH_SYSTEM32 | (is_path ? LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR : 0);
    HMODULE library = is_wide ? LoadLibraryExW(wide.units, NULL, places) : NULL;
    if (!library && reason)
        put_last_error(name, reason);
    return library;
}

void os_close_library(void *library) {
    FreeLibrary(library);
}

void *os_loaded_library(const char *path) {
    WidePath wide;
    return win32_widen_path(path, &wide) ? GetModuleHandleW(wide.units) : NULL;
}

// No symbol is the whole process's, but to open a library by name gives the copy that is loaded.
void *os_find_symbol(void *library, const char *name) {
    return library ? (void *)(uintptr_t)GetProcAddress(library, name) : NULL;
}

static void name_library(HMODULE library, char path[OS_PATH_BYTES]) {
    WidePath wide;
    const DWORD length = GetModuleFileNameW(library, wide.units, OS_PATH_BYTES);
    if (!length || length == OS_PATH_BYTES || !win32_narrow_path(wide.units, path))
        *path = '\0';
}

void os_library_path(const void *address, char path[OS_PATH_BYTES]) {
    MEMORY_BASIC_INFORMATION place;
    *path = '\0';
    if (VirtualQuery(address, &place, sizeof place) && place.AllocationBase)
        name_library(place.AllocationBase, path);
}

void os_program_path(char path[OS_PATH_BYTES]) {
    name_library(NULL, path);
}

const char *os_started_as(void) {
    return "";
}

// Whether the name fits the pattern's first part, in either case.
static bool fits_pattern(const char *pattern, const char *name) {
    if (!*pattern || *pattern == '/')
        return !*name;
    if (*pattern == '*')
        return fits_pattern(pattern + 1, name) || (*name && fits_pattern(pattern, name + 1));
    return *name && (*pattern == '?' || _strnicmp(pattern, name, 1) == 0) &&
           fits_pattern(pattern + 1, name + 1);
}

void os_match_loaded(const char *pattern, OsPathVisitor *visit, void *context) {
    HMODULE libraries[MOST_LIBRARIES];
    DWORD bytes = 0;
    if (!K32EnumProcessModules(GetCurrentProcess(), libraries, sizeof libraries, &bytes))
        return;
    for (size_t i = 0; i < bytes / sizeof *libraries && i < MOST_LIBRARIES; i++) {
        char path[OS_PATH_BYTES];
        name_library(libraries[i], path);
        if (fits_pattern(pattern, path + os_folder_length(path)))
            visit(path, context);
    }
}

typedef struct {
    const char *folder, *pattern;
    OsPathVisitor *visit;
    void *context;
} FileMatch;

static int match_entry(const char *name, void *context) {
    const FileMatch *match = context;
    if (!fits_pattern(match->pattern, name))
        return 0;
    const char *rest = strchr(match->pattern, '/');
    Text path = {0};
    text_format(&path, "%s/%s", match->folder, name);
    if (!path.failed && rest)
        os_match_files(path.data, path.length, rest + 1, match->visit, match->context);
    else if (!path.failed && path.length < OS_PATH_BYTES)
        match->visit(path.data, match->context);
    text_free(&path);
    return 0;
}

// NTFS lists a folder in sorted order. A part with no wildcard needs no listing.
void os_match_files(const char *base, size_t length, const char *pattern, OsPathVisitor *visit,
                    void *context) {
    size_t plain = strcspn(pattern, "*?");
    const bool is_plain = !pattern[plain];
    while (!is_plain && plain && pattern[plain - 1] != '/')
        plain--;
    Text path = {0};
    text_format(&path, "%.*s/%.*s", (int)length, base, (int)plain, pattern);
    if (!path.failed && is_plain && path.length < OS_PATH_BYTES && os_exists(path.data))
        visit(path.data, context);
    if (!path.failed && !is_plain) {
        path.data[--path.length] = '\0';
        os_list_folder(path.data, match_entry,
                       &(FileMatch){path.data, pattern + plain, visit, context});
    }
    text_free(&path);
}

// A batch file would be given to cmd.exe, which takes its arguments for commands.
bool os_is_program(const char *path) {
    OsFileStatus status;
    return fits_pattern("*.exe", path + os_folder_length(path)) && !os_status(path, &status) &&
           status.kind == OS_FILE;
}
#endif
