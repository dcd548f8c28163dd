// Finds the system's C compiler, and has it make a shared object.
#define _GNU_SOURCE
#include "backends/cpu/cpu.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define ZIG_FOLDERS "lib*/python3*/*-packages/ziglang"
#define OBJECT_NAME "kernel.so"

enum { MOST_COMPILER_WORDS = 64 };

static const SearchPlace COMMAND_PLACES[] = {{PLACE_VARIABLE, "", "PATH"}};

static const SearchPlace ZIG_PLACES[] = {
    {PLACE_VARIABLE, ZIG_FOLDERS, "VIRTUAL_ENV"},    {PLACE_VARIABLE, ZIG_FOLDERS, "CONDA_PREFIX"},
    {PLACE_OWN_ENVIRONMENT, ZIG_FOLDERS, NULL},      {PLACE_PROGRAM, "../" ZIG_FOLDERS, NULL},
    {PLACE_VARIABLE, "../" ZIG_FOLDERS, "PATH"},     {PLACE_VARIABLE, "ziglang", "PYTHONPATH"},
    {PLACE_VARIABLE, ".local/" ZIG_FOLDERS, "HOME"},
};

typedef struct {
    LibrarySearch base;
    SystemCompiler *compiler;
} CompilerSearch;

static void consider_compiler(LibrarySearch *base, const char *path) {
    struct stat status;
    if (base->is_done || stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        access(path, X_OK) != 0)
        return;
    (void)snprintf(((CompilerSearch *)base)->compiler->path, LIBRARY_PATH_BYTES, "%s", path);
    base->is_done = true;
}

static void search_for(CompilerSearch *search, const char *name, const SearchPlace *places,
                       size_t count) {
    search->base.files = name;
    search_places(&search->base, places, count);
}

static const char *chosen_compiler(void) {
    const char *chosen = secure_getenv("AMBI_CC");
    return chosen && *chosen ? chosen : NULL;
}

void cpu_find_compiler(SystemCompiler *compiler) {
    static const char *const COMMANDS[] = {"cc", "gcc", "clang"};
    CompilerSearch search = {{.consider = consider_compiler}, compiler};
    const char *chosen = chosen_compiler();
    compiler->path[0] = '\0';
    if (chosen && strchr(chosen, '/')) {
        consider_compiler(&search.base, chosen);
    } else if (chosen) {
        search_for(&search, chosen, COMMAND_PLACES, COUNT_OF(COMMAND_PLACES));
    } else {
        for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
            search_for(&search, COMMANDS[i], COMMAND_PLACES, COUNT_OF(COMMAND_PLACES));
        search_for(&search, "zig", ZIG_PLACES, COUNT_OF(ZIG_PLACES));
    }
}

bool cpu_require_compiler(const SystemCompiler *compiler, BackendError *error) {
    const char *chosen = chosen_compiler();
    if (compiler->path[0])
        return true;
    if (chosen)
        return backend_fail(error, BACKEND_UNAVAILABLE,
                            "no C compiler: AMBI_CC is `%s`, which is not the name or the path of "
                            "a program",
                            chosen);
    return backend_fail(error, BACKEND_UNAVAILABLE,
                        "no C compiler: the PATH has no cc, gcc or clang; install one (gcc and "
                        "libc6-dev on Debian and Ubuntu), or `pip install 'ambi[cpu]'`, or set "
                        "AMBI_CC");
}

static bool is_zig(const SystemCompiler *compiler) {
    const char *slash = strrchr(compiler->path, '/');
    return slash && strcmp(slash, "/zig") == 0;
}

// A program's arguments, which end in NULL.
typedef struct {
    const char *words[MOST_COMPILER_WORDS];
    size_t count;
    char arch[48];
} CompilerCommand;

static void add_words(CompilerCommand *command, const char *const *words) {
    for (; words && *words && command->count + 1 < MOST_COMPILER_WORDS; words++)
        command->words[command->count++] = *words;
}

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static void spell_arch(CompilerCommand *command, const SystemCompiler *compiler, const char *arch) {
    const bool is_arm = strncmp(arch ? arch : cpu_own_arch(), "arm", 3) == 0;
    if (!arch || (is_arm && is_zig(compiler)))
        (void)snprintf(command->arch, sizeof command->arch, "-m%s=%s", is_arm ? "cpu" : "arch",
                       arch ? "generic" : "native");
    else
        (void)snprintf(command->arch, sizeof command->arch, "-march=%s", arch);
    for (char *dash = command->arch; is_zig(compiler) && (dash = strchr(dash + 1, '-'));)
        *dash = '_';
}

// zig would spend seconds on building libraries to link with, and by default checks as it runs.
static void begin_command(CompilerCommand *command, const SystemCompiler *compiler,
                          const char *arch) {
    spell_arch(command, compiler, arch);
    add_words(command, WORDS(compiler->path));
    if (is_zig(compiler))
        add_words(command, WORDS("cc", "-nostdlib", "-g0", "-fno-sanitize=undefined"));
    add_words(command, WORDS("-O3", command->arch, "-shared", "-fPIC", "-pipe", "-w",
                             "-falign-loops=64", "-fno-stack-protector", "-Wl,-Bsymbolic"));
}

void cpu_build_identity(BackendDevice *device, Text *identity) {
    const SystemCompiler *compiler = &((CpuDevice *)device)->compiler;
    CompilerCommand command = {0};
    begin_command(&command, compiler, NULL);
    for (size_t i = 0; i < command.count; i++)
        text_format(identity, "%s\n", command.words[i]);
    struct stat status;
    if (stat(compiler->path, &status) == 0)
        text_format(identity, "%jd %jd.%ld\n", (intmax_t)status.st_size, (intmax_t)status.st_mtime,
                    status.st_mtim.tv_nsec);
    cpu_identify_processor(identity);
}

// The compiler's status may be unknown. A linker puts the table of sections last.
static bool is_whole_object(const char *bytes, size_t size) {
    Elf64_Ehdr header;
    if (size < sizeof header)
        return false;
    memcpy(&header, bytes, sizeof header);
    return memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_shoff <= size &&
           (uint64_t)header.e_shnum * header.e_shentsize <= size - header.e_shoff;
}

static bool collect_object(const BuildFolder *folder, int status, Text *binary,
                           BackendError *error) {
    const size_t before = binary->length;
    if (!status)
        build_folder_read(folder, OBJECT_NAME, binary);
    if (binary->failed)
        return backend_fail(error, BACKEND_OUT_OF_MEMORY, "out of host memory");
    if (is_whole_object(text_string(binary) + before, binary->length - before))
        return true;
    if (WIFSIGNALED(status))
        return backend_fail(error, BACKEND_FAILED, "the C compiler was ended by signal %d",
                            WTERMSIG(status));
    build_folder_read(folder, BUILD_LOG, &error->message);
    return backend_fail(error, BACKEND_BAD_SOURCE, "%s",
                        error->message.length ? "" : "it made no library, and gave no reason");
}

static bool compile_once(const SystemCompiler *compiler, const char *arch,
                         const BuildRequest *request, Text *binary, BackendError *error) {
    BuildFolder folder = {0};
    if (!build_folder_open(&folder, error))
        return false;
    Text source = {0}, object = {0};
    text_format(&source, "%s/" BUILD_SOURCE, folder.path.data);
    text_format(&object, "%s/" OBJECT_NAME, folder.path.data);
    CompilerCommand command = {0};
    begin_command(&command, compiler, arch);
    add_words(&command, request->flags);
    add_words(&command, WORDS(source.data, "-o", object.data, is_zig(compiler) ? NULL : "-lm"));
    int status = 0;
    const bool is_built = (!(source.failed || object.failed) ||
                           backend_fail(error, BACKEND_OUT_OF_MEMORY, "out of host memory")) &&
                          build_folder_write(&folder, request->text, request->length, error) &&
                          build_folder_run(&folder, command.words, &status, error) &&
                          collect_object(&folder, status, binary, error);
    text_free(&source);
    text_free(&object);
    build_folder_close(&folder);
    return is_built;
}

// A refusal is Ambi's fault only if the compiler can build anything at all.
static void blame_if_broken(const SystemCompiler *compiler, const char *arch,
                            const char *const *flags, BackendError *error) {
    static const char PROBE[] = "#include <stdatomic.h>\n#include <stdint.h>\nint32_t probe;\n";
    const BuildRequest request = {"probe", PROBE, sizeof PROBE - 1, flags};
    Text binary = {0};
    BackendError cause = {0};
    if (!compile_once(compiler, arch, &request, &binary, &cause)) {
        backend_error_free(error);
        backend_fail(error, BACKEND_UNAVAILABLE,
                     "the C compiler %s cannot build a library for %s; mend it, or name another in "
                     "AMBI_CC: %s",
                     compiler->path, arch ? arch : "this processor", text_string(&cause.message));
    }
    backend_error_free(&cause);
    text_free(&binary);
}

bool cpu_run_compiler(const SystemCompiler *compiler, const char *arch, const BuildRequest *request,
                      Text *binary, BackendError *error) {
    if (cpu_require_compiler(compiler, error) &&
        compile_once(compiler, arch, request, binary, error))
        return true;
    if (error->status == BACKEND_BAD_SOURCE)
        blame_if_broken(compiler, arch, request->flags, error);
    return false;
}

bool cpu_compile(const char *arch, const BuildRequest *request, Text *binary, BackendError *error) {
    SystemCompiler compiler;
    cpu_find_compiler(&compiler);
    return cpu_run_compiler(&compiler, arch, request, binary, error);
}
