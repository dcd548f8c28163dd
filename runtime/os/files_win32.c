// files.h on Windows.
#include "os/files.h"
#include "os/owner_win32.h"
#include "os/threads.h"

#ifdef _WIN32
#include <stdio.h>

enum { RENAME_TRIES = 200, RENAME_PAUSE = 10, UNIQUE_TRIES = 100, UNIQUE_DIGITS = 6 };

static int problem_unless(bool succeeded) {
    return succeeded ? 0 : win32_problem();
}

// For a folder, this right is that of adding a file.
int os_check_writable(const char *path) {
    WidePath wide;
    const DWORD attributes = win32_widen_path(path, &wide) ? GetFileAttributesW(wide.units) : 0;
    if ((attributes & (FILE_ATTRIBUTE_READONLY | FILE_ATTRIBUTE_DIRECTORY)) ==
        FILE_ATTRIBUTE_READONLY)
        return EACCES;
    HANDLE handle =
        win32_open(path, FILE_WRITE_DATA, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL);
    return problem_unless(handle != INVALID_HANDLE_VALUE && CloseHandle(handle));
}

// Some drivers, such as those of RAM disks, cannot tell a file's final name.
bool os_resolve_path(const char *path, char real[OS_PATH_BYTES]) {
    HANDLE handle = win32_open(path, 0, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL);
    if (handle == INVALID_HANDLE_VALUE)
        return false;
    WidePath wide;
    const DWORD length = GetFinalPathNameByHandleW(handle, wide.units, OS_PATH_BYTES, 0);
    CloseHandle(handle);
    const bool is_named = length ? length < OS_PATH_BYTES : win32_widen_path(path, &wide);
    return is_named && win32_narrow_path(wide.units, real);
}

char *os_real_path(const char *path) {
    char real[OS_PATH_BYTES];
    return os_resolve_path(path, real) ? _strdup(real) : NULL;
}

bool os_working_folder(char path[OS_PATH_BYTES]) {
    WidePath wide;
    return win32_widen_path(".", &wide) && win32_narrow_path(wide.units, path);
}

int os_list_folder(const char *path, int (*visit)(const char *name, void *context), void *context) {
    char name[OS_PATH_BYTES];
    WidePath pattern;
    WIN32_FIND_DATAW entry;
    if (snprintf(name, sizeof name, "%s/*", path) >= OS_PATH_BYTES)
        return ENAMETOOLONG;
    HANDLE listing = win32_widen_path(name, &pattern) ? FindFirstFileW(pattern.units, &entry)
                                                      : INVALID_HANDLE_VALUE;
    if (listing == INVALID_HANDLE_VALUE)
        return win32_problem();
    int problem = 0;
    do
        if (win32_narrow_path(entry.cFileName, name) && strcmp(name, ".") != 0 &&
            strcmp(name, "..") != 0)
            problem = visit(name, context);
    while (!problem && FindNextFileW(listing, &entry));
    FindClose(listing);
    return problem;
}

int os_remove(const char *path) {
    WidePath wide;
    return problem_unless(win32_widen_path(path, &wide) && DeleteFileW(wide.units));
}

static int remove_entry(const char *name, void *folder) {
    Text path = {0};
    text_format(&path, "%s/%s", (const char *)folder, name);
    if (!path.failed)
        os_remove_tree(path.data);
    text_free(&path);
    return 0;
}

void os_remove_tree(const char *path) {
    WidePath wide;
    const DWORD attributes =
        win32_widen_path(path, &wide) ? GetFileAttributesW(wide.units) : INVALID_FILE_ATTRIBUTES;
    if (attributes == INVALID_FILE_ATTRIBUTES)
        return;
    if (attributes & FILE_ATTRIBUTE_READONLY)
        SetFileAttributesW(wide.units, FILE_ATTRIBUTE_NORMAL);
    if (!(attributes & FILE_ATTRIBUTE_DIRECTORY)) {
        DeleteFileW(wide.units);
        return;
    }
    if (!(attributes & FILE_ATTRIBUTE_REPARSE_POINT))
        os_list_folder(path, remove_entry, (void *)path);
    RemoveDirectoryW(wide.units);
}

// Windows refuses while anyone has the old file open, so this waits for readers.
int os_rename(const char *from, const char *to) {
    WidePath source, target;
    if (!win32_widen_path(from, &source) || !win32_widen_path(to, &target))
        return win32_problem();
    for (int tries = 1;; tries++, Sleep(RENAME_PAUSE)) {
        const int problem = problem_unless(MoveFileExW(
            source.units, target.units, MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH));
        if ((problem != EACCES && problem != EBUSY) || tries == RENAME_TRIES)
            return problem;
    }
}

int os_create(const char *path, OsPrivacy privacy, int *file) {
    SECURITY_ATTRIBUTES security;
    if (!win32_make_private(&security))
        return EACCES;
    return win32_adopt(win32_open(path, GENERIC_WRITE, CREATE_NEW,
                                  privacy == OS_READ_ONLY ? FILE_ATTRIBUTE_READONLY : 0,
                                  privacy == OS_SHARED ? NULL : &security),
                       file);
}

int os_write(int file, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        const size_t left = size - done;
        DWORD put = 0;
        if (!WriteFile((HANDLE)_get_osfhandle(file), (const char *)bytes + done,
                       left < OS_LARGEST_TRANSFER ? (DWORD)left : OS_LARGEST_TRANSFER, &put, NULL))
            return win32_problem();
        done += put;
    }
    return 0;
}

bool os_allows_size(uint64_t bytes) {
    (void)bytes;
    return true;
}

int os_make_private_folder(const char *path) {
    SECURITY_ATTRIBUTES security;
    WidePath wide;
    if (!win32_make_private(&security))
        return EACCES;
    return problem_unless(win32_widen_path(path, &wide) && CreateDirectoryW(wide.units, &security));
}

// A name need not be secret, since what exists is never taken over.
static void roll_name(char *path) {
    static const char DIGITS[] = "0123456789abcdefghijklmnopqrstuv";
    static LONG rolls;
    uint64_t roll = (uint64_t)monotonic_now() + ((uint64_t)GetCurrentProcessId() << 32);
    roll = (roll + (uint64_t)InterlockedIncrement(&rolls)) * 0x9E3779B97F4A7C15;
    for (char *at = path + strlen(path) - UNIQUE_DIGITS; *at; at++, roll <<= 5)
        *at = DIGITS[roll >> 59];
}

int os_make_unique_folder(char *path) {
    int problem = EEXIST;
    for (int tries = 0; problem == EEXIST && tries < UNIQUE_TRIES; tries++) {
        roll_name(path);
        problem = os_make_private_folder(path);
    }
    return problem;
}

int os_create_unique(char *path, int *file) {
    int problem = EEXIST;
    for (int tries = 0; problem == EEXIST && tries < UNIQUE_TRIES; tries++) {
        roll_name(path);
        problem = os_create(path, OS_PRIVATE, file);
    }
    return problem;
}

static bool open_own(const char *path, DWORD access, bool is_alone, int *file,
                     OsFileStatus *status) {
    HANDLE handle =
        win32_open(path, access | READ_CONTROL, OPEN_EXISTING, FILE_FLAG_OPEN_REPARSE_POINT, NULL);
    if (win32_adopt(handle, file))
        return false;
    if (!os_status_of(*file, status) && status->kind == OS_FILE && win32_is_own(handle, is_alone))
        return true;
    os_close(*file);
    return false;
}

bool os_is_own_file(const char *path, OsFileStatus *status) {
    int file;
    return open_own(path, FILE_READ_ATTRIBUTES, false, &file, status) && !os_close(file);
}

bool os_open_trusted(const char *path, int *file, OsFileStatus *status) {
    return open_own(path, GENERIC_READ | FILE_WRITE_ATTRIBUTES, true, file, status) ||
           open_own(path, GENERIC_READ, true, file, status);
}

void os_touch(int file) {
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    SetFileTime((HANDLE)_get_osfhandle(file), NULL, NULL, &now);
}

bool os_put_cache_folder(Text *path) {
    const char *base = os_setting("LOCALAPPDATA");
    if (!base || !os_is_absolute(base))
        return false;
    text_format(path, "%s\\ambi\\cache", base);
    return true;
}

const char *os_temporary_folder(unsigned rank) {
    static const char *const VARIABLES[] = {"TMP", "TEMP", "LOCALAPPDATA"};
    for (size_t i = 0; i < COUNT_OF(VARIABLES); i++) {
        const char *place = os_setting(VARIABLES[i]);
        if (place && os_is_absolute(place) && rank-- == 0)
            return place;
    }
    return NULL;
}
#endif
