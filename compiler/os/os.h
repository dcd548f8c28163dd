// What the compiler needs of the operating system. runtime/os/ has the rest, and no other folder
// asks which system this is.
//
// Paths and settings are UTF-8 on Windows. A function that gives an int gives 0 or an errno.
#ifndef AMBI_OS_OS_H
#define AMBI_OS_OS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef _WIN32
#define OS_SEPARATORS "/\\"
#define OS_X87_CONTROL 0x27F
typedef void *OsThread;
#else
#include <pthread.h>
#define OS_SEPARATORS "/"
#define OS_X87_CONTROL 0x37F
typedef pthread_t OsThread;
#endif

enum { OS_PATH_BYTES = 4096, OS_INPUT = 0, OS_OUTPUT = 1, OS_LARGEST_TRANSFER = 1 << 30 };

// The stack is address space, whose pages come as they are reached. 0 bytes is the usual size.
int os_start_thread(OsThread *thread, size_t stack_bytes, void *(*run)(void *), void *context);
int os_join_thread(OsThread thread);
void os_detach_thread(OsThread thread);

// Zeroed memory for `free`, in one huge page where the system has those.
void *os_allocate_huge_page(size_t bytes);

// An environment variable, or NULL. A program with raised privileges sees none.
const char *os_setting(const char *name);

typedef enum { OS_FILE, OS_FOLDER, OS_DEVICE } OsFileKind; // the last takes in pipes

typedef struct {
    OsFileKind kind;
    uint64_t volume, node[2]; // its identity, under any name
    uint64_t bytes;
    int64_t modified, modified_nanoseconds; // since 1970
} OsFileStatus;

int os_status(const char *path, OsFileStatus *status);
int os_status_of(int file, OsFileStatus *status);

static inline bool os_is_same_file(const OsFileStatus *a, const OsFileStatus *b) {
    return a->volume == b->volume && a->node[0] == b->node[0] && a->node[1] == b->node[1];
}

// No child inherits a file, and no line end is translated.
int os_open_to_read(const char *path, int *file);
// `count` is 0 only at the end.
int os_read(int file, void *bytes, size_t room, size_t *count);
int os_close(int file);

bool os_is_absolute(const char *path);
// The length of what comes before the file's own name.
size_t os_folder_length(const char *path);

#endif
