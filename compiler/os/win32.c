// os.h on Windows.
#include "os/win32.h"

#ifdef _WIN32
#include <process.h>

enum { SHARING_TRIES = 100, SHARING_PAUSE = 10, TICKS_A_SECOND = 10 * 1000 * 1000 };

#define SECONDS_BEFORE_1970 11644473600

int win32_problem(void) {
    switch (GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_NET_NAME:
    case ERROR_BAD_PATHNAME:
    case ERROR_NO_UNICODE_TRANSLATION:
    case ERROR_INVALID_NAME: return ENOENT;
    case ERROR_DIRECTORY: return ENOTDIR;
    case ERROR_ACCESS_DENIED:
    case ERROR_PRIVILEGE_NOT_HELD: return EACCES;
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION: return EBUSY;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS: return EEXIST;
    case ERROR_INSUFFICIENT_BUFFER:
    case ERROR_FILENAME_EXCED_RANGE: return ENAMETOOLONG;
    case ERROR_CANT_RESOLVE_FILENAME: return ELOOP;
    case ERROR_TOO_MANY_OPEN_FILES: return EMFILE;
    case ERROR_HANDLE_DISK_FULL:
    case ERROR_DISK_FULL: return ENOSPC;
    case ERROR_WRITE_PROTECT: return EROFS;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY: return ENOMEM;
    case ERROR_NO_DATA:
    case ERROR_BROKEN_PIPE: return EPIPE;
    case ERROR_BAD_EXE_FORMAT: return ENOEXEC;
    default: return EIO;
    }
}

bool win32_widen_path(const char *path, WidePath *wide) {
    enum { LONGEST_PLAIN = MAX_PATH - 13, PREFIX_ROOM = 8 };
    WidePath given;
    if (!MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, given.units, OS_PATH_BYTES))
        return false;
    wchar_t *full = wide->units;
    const DWORD length = GetFullPathNameW(given.units, OS_PATH_BYTES - PREFIX_ROOM, full, NULL);
    if (length >= OS_PATH_BYTES - PREFIX_ROOM)
        SetLastError(ERROR_FILENAME_EXCED_RANGE);
    if (!length || length >= OS_PATH_BYTES - PREFIX_ROOM)
        return false;
    if (length < LONGEST_PLAIN || wcsncmp(full, L"\\\\?\\", 4) == 0)
        return true;
    const bool is_share = full[0] == L'\\';
    const wchar_t *prefix = is_share ? L"\\\\?\\UNC" : L"\\\\?\\";
    memmove(full + wcslen(prefix), full + is_share, (length + 1) * sizeof *full);
    memcpy(full, prefix, wcslen(prefix) * sizeof *full);
    return true;
}

bool win32_narrow_path(const wchar_t *wide, char path[OS_PATH_BYTES]) {
    const bool is_share = wcsncmp(wide, L"\\\\?\\UNC\\", 8) == 0;
    wide += is_share ? 6 : wcsncmp(wide, L"\\\\?\\", 4) == 0 && wide[5] == L':' ? 4 : 0;
    if (!WideCharToMultiByte(CP_UTF8, 0, wide, -1, path, OS_PATH_BYTES, NULL, NULL))
        return false;
    if (is_share)
        path[0] = '/';
    for (char *at = path; (at = strchr(at, '\\'));)
        *at = '/';
    return true;
}

char *win32_narrow(const wchar_t *wide) {
    const int bytes = WideCharToMultiByte(CP_UTF8, 0, wide, -1, NULL, 0, NULL, NULL);
    char *text = bytes ? malloc((size_t)bytes) : NULL;
    if (text)
        WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, bytes, NULL, NULL);
    return text;
}

// A rename or a virus scanner holds a file for a moment.
HANDLE win32_open(const char *path, DWORD access, DWORD creation, DWORD flags,
                  SECURITY_ATTRIBUTES *security) {
    WidePath wide;
    if (!win32_widen_path(path, &wide))
        return INVALID_HANDLE_VALUE;
    for (int tries = 1;; tries++, Sleep(SHARING_PAUSE)) {
        HANDLE handle =
            CreateFileW(wide.units, access, WIN32_SHARE_ALL, security, creation, flags, NULL);
        if (handle != INVALID_HANDLE_VALUE || GetLastError() != ERROR_SHARING_VIOLATION ||
            tries == SHARING_TRIES)
            return handle;
    }
}

int win32_adopt(HANDLE handle, int *file) {
    *file = -1;
    if (handle == INVALID_HANDLE_VALUE)
        return win32_problem();
    if ((*file = _open_osfhandle((intptr_t)handle, _O_BINARY | _O_NOINHERIT)) >= 0)
        return 0;
    CloseHandle(handle);
    return EMFILE;
}

typedef struct {
    void *(*run)(void *);
    void *context;
} ThreadStart;

static unsigned __stdcall begin_thread(void *given) {
    const ThreadStart start = *(ThreadStart *)given;
    free(given);
    start.run(start.context);
    return 0;
}

int os_start_thread(OsThread *thread, size_t stack_bytes, void *(*run)(void *), void *context) {
    ThreadStart *start = malloc(sizeof *start);
    if (!start)
        return ENOMEM;
    *start = (ThreadStart){run, context};
    *thread = (OsThread)_beginthreadex(NULL, (unsigned)stack_bytes, begin_thread, start,
                                       STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    if (!*thread)
        free(start);
    return *thread ? 0 : EAGAIN;
}

int os_join_thread(OsThread thread) {
    const bool has_ended = WaitForSingleObject(thread, INFINITE) == WAIT_OBJECT_0;
    CloseHandle(thread);
    return has_ended ? 0 : EINVAL;
}

void os_detach_thread(OsThread thread) {
    CloseHandle(thread);
}

void *os_allocate_huge_page(size_t bytes) {
    return calloc(1, bytes);
}

typedef struct KeptSetting {
    char *value;
    struct KeptSetting *next;
} KeptSetting;

// As with getenv, the caller frees nothing, so each distinct value is kept.
static const char *keep_setting(char *value) {
    static SRWLOCK lock = SRWLOCK_INIT;
    static KeptSetting *all;
    AcquireSRWLockExclusive(&lock);
    KeptSetting *kept = all;
    while (kept && strcmp(kept->value, value) != 0)
        kept = kept->next;
    if (kept || !(kept = malloc(sizeof *kept))) {
        free(value);
    } else {
        *kept = (KeptSetting){value, all};
        all = kept;
    }
    ReleaseSRWLockExclusive(&lock);
    return kept ? kept->value : NULL;
}

// The C library's copy of the environment misses what .NET and Go set.
const char *os_setting(const char *name) {
    wchar_t wide_name[MAX_PATH];
    const DWORD room = MultiByteToWideChar(CP_UTF8, 0, name, -1, wide_name, MAX_PATH)
                           ? GetEnvironmentVariableW(wide_name, NULL, 0)
                           : 0;
    wchar_t *wide = room ? calloc(room, sizeof *wide) : NULL;
    char *value =
        wide && GetEnvironmentVariableW(wide_name, wide, room) < room ? win32_narrow(wide) : NULL;
    free(wide);
    return value ? keep_setting(value) : NULL;
}

static int describe_handle(HANDLE handle, OsFileStatus *status) {
    BY_HANDLE_FILE_INFORMATION found;
    *status = (OsFileStatus){.kind = OS_DEVICE, .node = {(uintptr_t)handle}};
    if (GetFileType(handle) != FILE_TYPE_DISK)
        return 0;
    if (!GetFileInformationByHandle(handle, &found))
        return win32_problem();
    const FILETIME time = found.ftLastWriteTime;
    const uint64_t ticks = (uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime;
    *status = (OsFileStatus){.kind = found.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? OS_FOLDER
                                                                                       : OS_FILE,
                             .volume = found.dwVolumeSerialNumber,
                             .node = {(uint64_t)found.nFileIndexHigh << 32 | found.nFileIndexLow},
                             .bytes = (uint64_t)found.nFileSizeHigh << 32 | found.nFileSizeLow,
                             .modified = (int64_t)(ticks / TICKS_A_SECOND) - SECONDS_BEFORE_1970,
                             .modified_nanoseconds = (int64_t)(ticks % TICKS_A_SECOND) * 100};
    // ReFS needs more than 64 bits to tell its files apart.
    FILE_ID_INFO longer;
    if (GetFileInformationByHandleEx(handle, FileIdInfo, &longer, sizeof longer))
        memcpy(status->node, &longer.FileId, sizeof status->node);
    return 0;
}

int os_status(const char *path, OsFileStatus *status) {
    HANDLE handle =
        win32_open(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL);
    if (handle == INVALID_HANDLE_VALUE)
        return win32_problem();
    const int problem = describe_handle(handle, status);
    CloseHandle(handle);
    return problem;
}

int os_status_of(int file, OsFileStatus *status) {
    return describe_handle((HANDLE)_get_osfhandle(file), status);
}

int os_open_to_read(const char *path, int *file) {
    const int problem = win32_adopt(win32_open(path, GENERIC_READ, OPEN_EXISTING, 0, NULL), file);
    OsFileStatus status;
    return problem && !os_status(path, &status) && status.kind == OS_FOLDER ? EISDIR : problem;
}

int os_read(int file, void *bytes, size_t room, size_t *count) {
    const int got = _read(file, bytes, room < OS_LARGEST_TRANSFER ? room : OS_LARGEST_TRANSFER);
    *count = got < 0 ? 0 : (size_t)got;
    return got < 0 ? errno : 0;
}

int os_close(int file) {
    return _close(file) != 0 ? errno : 0;
}

static size_t drive_length(const char *path) {
    return (*path | ' ') >= 'a' && (*path | ' ') <= 'z' && path[1] == ':' ? 2 : 0;
}

bool os_is_absolute(const char *path) {
    return strspn(path + drive_length(path), OS_SEPARATORS) > 0;
}

size_t os_folder_length(const char *path) {
    size_t length = strlen(path);
    while (length > drive_length(path) && !strchr(OS_SEPARATORS, path[length - 1]))
        length--;
    return length;
}
#endif
