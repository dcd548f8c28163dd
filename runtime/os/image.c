// Loads a library from bytes: on Linux from memory, so that no folder need be writable or allow
// execution, and elsewhere from a private folder.
#define _GNU_SOURCE
#include "api/for_runtime.h"
#include "os/build_folder.h"
#include "os/libraries.h"
#include "os/names.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#ifdef __linux__
#include <dlfcn.h>
#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

struct OsImage {
    void *library;
    int file; // stays open only for a debugger, since a process may have few; else -1
};

// The dynamic loader takes a path that it has seen for the library that it had there.
static void respell_until_new(Text *path, int file) {
    for (size_t stem = path->length; !path->failed; stem++) {
        path->length = stem;
        text_format(path, "/%d", file);
        void *earlier = path->failed ? NULL : os_loaded_library(path->data);
        if (!earlier)
            return;
        dlclose(earlier);
    }
}

// Debuggers open the path too, from their own process, so it cannot go through /proc/self. Once the
// file is closed they must find nothing, rather than wait on a pipe that has taken its number, so
// such a path goes through this thread, which ends.
static int open_image(OsImage *image, const void *bytes, size_t size, bool is_for_debugger,
                      Text *reason) {
    if ((image->file = memfd_create("ambi-kernel", MFD_CLOEXEC)) < 0)
        return errno;
    const int problem = os_allows_size(size) ? os_write(image->file, bytes, size) : EFBIG;
    if (problem)
        return problem;
    char owner[64] = "";
    (void)!readlink(is_for_debugger ? "/proc/self" : "/proc/thread-self", owner, sizeof owner - 1);
    Text path = {0};
    text_format(&path, "/proc/%s/fd", owner);
    respell_until_new(&path, image->file);
    const bool has_path = !path.failed;
    if (has_path && !(image->library = dlopen(path.data, RTLD_NOW | RTLD_LOCAL)))
        text_put(reason, dlerror());
    text_free(&path);
    if (!is_for_debugger) {
        close(image->file);
        image->file = -1;
    }
    return has_path ? 0 : ENOMEM;
}

static void close_image(OsImage *image) {
    if (image->library)
        dlclose(image->library);
    if (image->file >= 0)
        close(image->file);
}

// A linker puts the table of sections last.
bool os_is_whole_library(const char *bytes, size_t size) {
    Elf64_Ehdr header;
    if (size < sizeof header)
        return false;
    memcpy(&header, bytes, sizeof header);
    return memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_shoff <= size &&
           (uint64_t)header.e_shnum * header.e_shentsize <= size - header.e_shoff;
}
#else
struct OsImage {
    void *library;
    BuildFolder *folder; // Windows removes no file that is loaded
};

static int open_image(OsImage *image, const void *bytes, size_t size, bool is_for_debugger,
                      Text *reason) {
    (void)is_for_debugger;
    int problem = build_folder_open(&image->folder);
    if (problem || (problem = build_folder_write(image->folder, OS_KERNEL_LIBRARY, bytes, size)))
        return problem;
    Text path = {0};
    text_format(&path, "%s/" OS_KERNEL_LIBRARY, build_folder_path(image->folder));
    problem = path.failed ? ENOMEM : 0;
    image->library = problem ? NULL : os_open_library(path.data, reason);
    text_free(&path);
    return problem;
}

static void close_image(OsImage *image) {
    if (image->library)
        os_close_library(image->library);
    build_folder_close(image->folder);
}

// Apple's linker renames its output into place, and on Windows a compiler's status is always known.
bool os_is_whole_library(const char *bytes, size_t size) {
    return size > 4 && (memcmp(bytes, "MZ", 2) == 0 || memcmp(bytes, "\xCF\xFA\xED\xFE", 4) == 0);
}
#endif

OsImage *os_load_image(const void *bytes, size_t size, bool is_for_debugger, Text *reason) {
    OsImage *image = calloc(1, sizeof *image);
    const int problem = image ? open_image(image, bytes, size, is_for_debugger, reason) : ENOMEM;
#ifdef __APPLE__
    if (image) {
        build_folder_close(image->folder);
        image->folder = NULL;
    }
#endif
    if (!problem && image->library)
        return image;
    if (problem)
        text_put(reason, api_file_problem(problem).words);
    os_unload_image(image);
    return NULL;
}

void *os_image_library(const OsImage *image) {
    return image->library;
}

void os_unload_image(OsImage *image) {
    if (image)
        close_image(image);
    free(image);
}
