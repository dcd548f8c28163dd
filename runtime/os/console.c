// console.h on every system.
#include "os/console.h"

#include "os/win32.h"

#include <errno.h>
#include <string.h>

void console_put_slashed(Text *out, const char *path) {
    for (text_put(out, ""); *path; path++)
        text_put_char(out, strchr(OS_SEPARATORS, *path) ? (char)'/' : *path);
}

static const char *skip_host(const char *place) {
    return strncmp(place, "//", 2) == 0 ? place + 2 + strcspn(place + 2, "/") : place;
}

#ifdef _WIN32
#include <shellapi.h>
#include <stdio.h>

static UINT callers_code_page;

static void restore_code_page(void) {
    fflush(NULL);
    SetConsoleOutputCP(callers_code_page);
}

void console_start(int *count, char ***arguments) {
    for (int stream = 0; stream < 3; stream++)
        _setmode(stream, _O_BINARY);
    if ((callers_code_page = GetConsoleOutputCP()) && SetConsoleOutputCP(CP_UTF8))
        atexit(restore_code_page);
    wchar_t **wide = CommandLineToArgvW(GetCommandLineW(), count);
    *arguments = wide ? calloc((size_t)*count + 1, sizeof **arguments) : NULL;
    if (!*arguments)
        abort();
    for (int i = 0; i < *count; i++)
        if (!((*arguments)[i] = win32_narrow(wide[i])))
            abort();
    LocalFree(wide);
}

bool console_has_colour(void) {
    HANDLE errors = GetStdHandle(STD_ERROR_HANDLE);
    DWORD mode = 0;
    return GetConsoleMode(errors, &mode) &&
           SetConsoleMode(errors, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

// A pipe cannot be waited for. Anything else has input, or fails, as soon as it is read.
bool console_has_input(int milliseconds) {
    for (const ULONGLONG start = GetTickCount64();; Sleep(1)) {
        DWORD waiting = 0;
        if (!PeekNamedPipe(GetStdHandle(STD_INPUT_HANDLE), NULL, 0, NULL, &waiting, NULL) ||
            waiting)
            return true;
        if (milliseconds >= 0 && GetTickCount64() - start >= (ULONGLONG)milliseconds)
            return false;
    }
}

bool console_is_alive(int process) {
    HANDLE handle = OpenProcess(SYNCHRONIZE, FALSE, (DWORD)process);
    if (!handle)
        return GetLastError() == ERROR_ACCESS_DENIED;
    const bool is_alive = WaitForSingleObject(handle, 0) == WAIT_TIMEOUT;
    CloseHandle(handle);
    return is_alive;
}

int console_make_link(const char *link, const char *target) {
    (void)link, (void)target;
    return ENOSYS;
}

bool console_has_room_for_links(const char *path) {
    (void)path;
    return false;
}

// `///c:/folder` is on a drive, and `//server/folder` on a share.
const char *console_path_in_uri(const char *place) {
    const char *path = skip_host(place);
    return path[0] && path[1] && path[2] == ':' ? path + 1 : path == place + 2 ? path : place;
}

const char *console_uri_slashes(const char *path) {
    return *path != '/' ? "///" : path[1] == '/' ? "" : "//";
}
#else
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

void console_start(int *count, char ***arguments) { // NOLINT(readability-non-const-parameter)
    (void)count, (void)arguments;
    // A write past the limit on a file's size then fails, and its temporary file is removed.
    (void)signal(SIGXFSZ, SIG_IGN);
    // PoCL aborts if it cannot wait for its linker, and a parent may have left this ignored.
    (void)signal(SIGCHLD, SIG_DFL);
}

bool console_has_colour(void) {
    return isatty(STDERR_FILENO);
}

bool console_has_input(int milliseconds) {
    return poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, milliseconds) > 0;
}

bool console_is_alive(int process) {
    return kill(process, 0) == 0 || errno != ESRCH;
}

int console_make_link(const char *link, const char *target) {
    struct stat status;
    if (lstat(link, &status) == 0 && S_ISLNK(status.st_mode))
        (void)unlink(link);
    return symlink(target, link) == 0 ? 0 : errno;
}

bool console_has_room_for_links(const char *path) {
    struct stat status;
    return lstat(path, &status) != 0 || S_ISREG(status.st_mode);
}

const char *console_path_in_uri(const char *place) {
    return skip_host(place);
}

const char *console_uri_slashes(const char *path) {
    (void)path;
    return "//";
}
#endif
