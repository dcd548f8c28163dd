// replace.h on Windows: a draft is written beside the file, and renamed.
#include "os/owner_win32.h"
#include "os/replace.h"
#include "os/threads.h"

#ifdef _WIN32
#include <stdio.h>

enum { LOCK_PAUSE = 5, MOST_DENIALS = 200, DRAFT_NAME_BYTES = 64 };

// The system itself removes a draft whose process ends.
void replace_begin_drafts(void) {
}

void replace_end_drafts(void) {
}

// A link to what does not exist is refused, rather than replaced.
int replace_destination(const char *path, Destination *destination) {
    WidePath wide;
    const bool exists = os_resolve_path(path, destination->path);
    if (!exists &&
        !(win32_widen_path(path, &wide) && win32_narrow_path(wide.units, destination->path)))
        return win32_problem();
    const DWORD attributes = exists ? INVALID_FILE_ATTRIBUTES : GetFileAttributesW(wide.units);
    if (attributes != INVALID_FILE_ATTRIBUTES && attributes & FILE_ATTRIBUTE_REPARSE_POINT)
        return ENOENT;
    destination->name_start = os_folder_length(destination->path);
    snprintf(destination->folder, OS_PATH_BYTES, "%.*s.", (int)destination->name_start,
             destination->path);
    return 0;
}

bool replace_is_same_name(const char *a, const char *b) {
    wchar_t first[MAX_PATH], second[MAX_PATH];
    return MultiByteToWideChar(CP_UTF8, 0, a, -1, first, MAX_PATH) &&
           MultiByteToWideChar(CP_UTF8, 0, b, -1, second, MAX_PATH) &&
           CompareStringOrdinal(first, -1, second, -1, TRUE) == CSTR_EQUAL;
}

static PSECURITY_DESCRIPTOR security_of_path(const char *path) {
    HANDLE handle = win32_open(path, READ_CONTROL, OPEN_EXISTING, 0, NULL);
    if (handle == INVALID_HANDLE_VALUE)
        return NULL;
    PSECURITY_DESCRIPTOR descriptor = win32_security_of(handle);
    CloseHandle(handle);
    return descriptor;
}

// It has the old file's permissions from the start. Only an administrator can keep another's name
// on it, and some file systems have no permissions.
static HANDLE create_draft(const char *draft, const char *old) {
    const DWORD access = GENERIC_WRITE | DELETE;
    SECURITY_ATTRIBUTES security = {sizeof security, security_of_path(old), FALSE};
    HANDLE handle = win32_open(draft, access, CREATE_NEW, 0, &security);
    SECURITY_DESCRIPTOR_RELATIVE *descriptor = security.lpSecurityDescriptor;
    if (handle == INVALID_HANDLE_VALUE && GetLastError() == ERROR_INVALID_OWNER && descriptor) {
        descriptor->Owner = 0;
        handle = win32_open(draft, access, CREATE_NEW, 0, &security);
    }
    const DWORD cause = GetLastError();
    free(descriptor);
    SetLastError(cause);
    return handle;
}

static bool set_doomed(HANDLE handle, bool is_doomed) {
    FILE_DISPOSITION_INFO disposition = {is_doomed};
    return SetFileInformationByHandle(handle, FileDispositionInfo, &disposition,
                                      sizeof disposition);
}

// Until it is whole it is marked for deletion, so it leaves nothing if the process is killed.
static int write_draft(const char *draft, const char *old, const Bytes *pieces, size_t count) {
    HANDLE handle = create_draft(draft, old);
    int file;
    int problem = win32_adopt(handle, &file);
    if (problem)
        return problem;
    const bool is_doomed = set_doomed(handle, true);
    problem = replace_write_all(file, pieces, count);
    if (!problem && !(FlushFileBuffers(handle) && (!is_doomed || set_doomed(handle, false))))
        problem = win32_problem();
    const int closing = os_close(file);
    return problem ? problem : closing;
}

static int write_device(const char *path, const Bytes *pieces, size_t count) {
    int file;
    int problem = win32_adopt(win32_open(path, GENERIC_WRITE, OPEN_EXISTING, 0, NULL), &file);
    if (!problem) {
        problem = replace_write_all(file, pieces, count);
        os_close(file);
    }
    return problem;
}

int replace_file(const char *path, const Bytes *pieces, size_t count, const OsFileStatus *as_read) {
    OsFileStatus old;
    int problem = os_status(path, &old);
    if (!problem && old.kind != OS_FILE)
        return old.kind == OS_FOLDER ? EISDIR : write_device(path, pieces, count);
    problem = problem ? (problem == ENOENT ? 0 : problem) : os_check_writable(path);
    Destination to;
    if (problem || (problem = replace_destination(path, &to)))
        return problem;
    char draft[OS_PATH_BYTES + DRAFT_NAME_BYTES];
    snprintf(draft, sizeof draft, "%s/.ambi-%lx-%lx-%llx", to.folder, GetCurrentProcessId(),
             GetCurrentThreadId(), (unsigned long long)monotonic_now());
    problem = write_draft(draft, to.path, pieces, count);
    if (!problem && as_read && !replace_is_unchanged(to.path, as_read))
        problem = REPLACE_STALE;
    if (!problem)
        problem = os_rename(draft, to.path);
    if (problem)
        os_remove(draft);
    return problem;
}

// A file that is open cannot be replaced, so the lock is a file beside it, which only one can have
// open and which goes with its holder. While it goes, it can be neither opened nor made.
int replace_lock(const char *path, int *lock) {
    Destination to;
    int problem = os_check_writable(path);
    if (problem || (problem = replace_destination(path, &to)))
        return problem;
    char name[OS_PATH_BYTES + DRAFT_NAME_BYTES];
    WidePath wide;
    snprintf(name, sizeof name, "%s.ambi-lock", to.path);
    if (!win32_widen_path(name, &wide))
        return win32_problem();
    for (int denials = 0;; Sleep(LOCK_PAUSE)) {
        problem = win32_adopt(CreateFileW(wide.units, GENERIC_WRITE, 0, NULL, OPEN_ALWAYS,
                                          FILE_FLAG_DELETE_ON_CLOSE, NULL),
                              lock);
        denials = problem == EACCES ? denials + 1 : 0;
        if (problem != EBUSY && (problem != EACCES || denials == MOST_DENIALS))
            return problem;
    }
}

void replace_unlock(int lock) {
    os_close(lock);
}
#endif
