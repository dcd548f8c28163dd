// Runs a program in a build's folder, on Windows.
#include "os/build_folder.h"
#include "os/owner_win32.h"

#ifdef _WIN32
#define LOCK_NAME "/lock"

static HANDLE open_lock(const char *folder, bool is_new) {
    Text path = {0};
    WidePath wide;
    text_format(&path, "%s" LOCK_NAME, folder);
    const bool is_named = !path.failed && win32_widen_path(path.data, &wide);
    text_free(&path);
    return is_named ? CreateFileW(wide.units, GENERIC_WRITE, 0, NULL,
                                  is_new ? CREATE_NEW : OPEN_ALWAYS, 0, NULL)
                    : INVALID_HANDLE_VALUE;
}

static bool is_own_folder(const char *path) {
    HANDLE handle = win32_open(path, READ_CONTROL | FILE_READ_ATTRIBUTES, OPEN_EXISTING,
                               FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT, NULL);
    if (handle == INVALID_HANDLE_VALUE)
        return false;
    const bool is_own = win32_is_own(handle, true);
    CloseHandle(handle);
    return is_own;
}

// The lock is a file in the folder that only one can have open. That also keeps anyone from
// renaming the folder or one above it, so what is found to be ours from then on stays ours.
FolderLock *folder_lock(const char *path, bool is_new) {
    HANDLE lock = is_own_folder(path) ? open_lock(path, is_new) : INVALID_HANDLE_VALUE;
    if (lock == INVALID_HANDLE_VALUE)
        return NULL;
    if (is_own_folder(path))
        return lock;
    CloseHandle(lock);
    return NULL;
}

void folder_unlock(FolderLock *lock, const char *path) {
    CloseHandle(lock);
    os_remove_tree(path);
}

// The program works in the folder, since gcc can spell only the paths that its code page has.
void build_folder_put_name(const BuildFolder *folder, const char *name, Text *argument) {
    (void)folder;
    text_put(argument, name);
}

// The C library splits the line again: backslashes are special only before a quote.
static void put_quoted(Text *line, const char *word) {
    text_put(line, line->length ? " \"" : "\"");
    for (size_t backslashes = 0;; word++) {
        for (size_t i = 0; (!*word || *word == '"') && i < backslashes + (*word == '"'); i++)
            text_put_char(line, '\\');
        if (!*word)
            break;
        text_put_char(line, *word);
        backslashes = *word == '\\' ? backslashes + 1 : 0;
    }
    text_put_char(line, '"');
}

static wchar_t *make_command_line(const char *const *words) {
    Text line = {0};
    for (; *words; words++)
        put_quoted(&line, *words);
    wchar_t *wide = line.failed ? NULL : calloc(line.length + 1, sizeof *wide);
    if (wide)
        MultiByteToWideChar(CP_UTF8, 0, line.data, -1, wide, (int)line.length + 1);
    text_free(&line);
    return wide;
}

// Each ends in a NUL, as does the whole. These are the variables by which gcc chooses where to
// write.
static const wchar_t PLACE_SETTINGS[] = L"TEMP=.\0TMP=.\0TMPDIR=.\0";

static bool is_place_setting(const wchar_t *setting) {
    for (const wchar_t *own = PLACE_SETTINGS; *own; own += wcslen(own) + 1)
        if (_wcsnicmp(setting, own, wcslen(own) - 1) == 0)
            return true;
    return false;
}

static wchar_t *make_environment(void) {
    wchar_t *inherited = GetEnvironmentStringsW();
    if (!inherited)
        return NULL;
    size_t units = 0, kept = 0;
    while (inherited[units])
        units += wcslen(inherited + units) + 1;
    wchar_t *settings = calloc(units + COUNT_OF(PLACE_SETTINGS), sizeof *settings);
    for (const wchar_t *at = inherited; settings && *at; at += wcslen(at) + 1)
        if (!is_place_setting(at))
            kept += wcslen(wcscpy(settings + kept, at)) + 1;
    if (settings)
        memcpy(settings + kept, PLACE_SETTINGS, sizeof PLACE_SETTINGS);
    FreeEnvironmentStringsW(inherited);
    return settings;
}

// The child inherits its input and its log, and none of the host's other handles.
static int start_program(const BuildFolder *folder, const char *const *words, HANDLE streams[2],
                         PROCESS_INFORMATION *child) {
    SIZE_T size = 0;
    InitializeProcThreadAttributeList(NULL, 1, 0, &size);
    STARTUPINFOEXW start = {.StartupInfo = {.cb = sizeof start,
                                            .dwFlags = STARTF_USESTDHANDLES,
                                            .hStdInput = streams[0],
                                            .hStdOutput = streams[1],
                                            .hStdError = streams[1]},
                            .lpAttributeList = malloc(size)};
    wchar_t *line = make_command_line(words), *settings = make_environment();
    int problem = ENOMEM;
    if (line && settings && start.lpAttributeList &&
        InitializeProcThreadAttributeList(start.lpAttributeList, 1, 0, &size)) {
        WidePath program, place;
        const bool is_started =
            UpdateProcThreadAttribute(start.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                      streams, 2 * sizeof *streams, NULL, NULL) &&
            win32_widen_path(words[0], &program) &&
            win32_widen_path(build_folder_path(folder), &place) &&
            CreateProcessW(program.units, line, NULL, NULL, TRUE,
                           EXTENDED_STARTUPINFO_PRESENT | CREATE_UNICODE_ENVIRONMENT |
                               CREATE_NO_WINDOW,
                           settings, place.units, &start.StartupInfo, child);
        problem = is_started ? 0 : win32_problem();
        DeleteProcThreadAttributeList(start.lpAttributeList);
    }
    free(start.lpAttributeList);
    free(settings);
    free(line);
    return problem;
}

int build_folder_run(const BuildFolder *folder, const char *const *words, ProgramEnd *end) {
    SECURITY_ATTRIBUTES inherited = {sizeof inherited, NULL, TRUE};
    Text log = {0};
    text_format(&log, "%s/" BUILD_LOG, build_folder_path(folder));
    if (log.failed)
        return ENOMEM;
    HANDLE streams[] = {win32_open("NUL", GENERIC_READ, OPEN_EXISTING, 0, &inherited),
                        win32_open(log.data, GENERIC_WRITE, CREATE_NEW, 0, &inherited)};
    PROCESS_INFORMATION child = {0};
    const int problem = streams[0] == INVALID_HANDLE_VALUE || streams[1] == INVALID_HANDLE_VALUE
                            ? EIO
                            : start_program(folder, words, streams, &child);
    text_free(&log);
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        if (streams[i] != INVALID_HANDLE_VALUE)
            CloseHandle(streams[i]);
    if (problem)
        return problem;
    DWORD code = 1;
    WaitForSingleObject(child.hProcess, INFINITE);
    GetExitCodeProcess(child.hProcess, &code);
    *end = (ProgramEnd){.code = (int)code};
    CloseHandle(child.hThread);
    CloseHandle(child.hProcess);
    return 0;
}
#endif
