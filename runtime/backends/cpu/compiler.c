// Finds the system's C compiler, and has it make a shared object.
#include "backends/cpu/cpu.h"
#include "os/build_folder.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ZIG_FOLDERS "lib*/python3*/*-packages/ziglang"
#define BUILD_SOURCE "kernel.c"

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
    if (base->is_done || !os_is_program(path))
        return;
    (void)snprintf(((CompilerSearch *)base)->compiler->path, LIBRARY_PATH_BYTES, "%s", path);
    base->is_done = true;
}

static void search_for(CompilerSearch *search, const char *name, const SearchPlace *places,
                       size_t count) {
    char file[LIBRARY_PATH_BYTES];
    (void)snprintf(file, sizeof file, "%s%s", name,
                   strstr(name, OS_PROGRAM_SUFFIX) ? "" : OS_PROGRAM_SUFFIX);
    search->base.files = file;
    search_places(&search->base, places, count);
    search->base.files = NULL;
}

static const char *chosen_compiler(void) {
    const char *chosen = os_setting("AMBI_CC");
    return chosen && *chosen ? chosen : NULL;
}

void cpu_find_compiler(SystemCompiler *compiler) {
    static const char *const COMMANDS[] = {OS_C_COMPILERS};
    CompilerSearch search = {{.consider = consider_compiler}, compiler};
    const char *chosen = chosen_compiler();
    compiler->path[0] = '\0';
    if (chosen && os_folder_length(chosen)) {
        consider_compiler(&search.base, chosen);
    } else if (chosen) {
        search_for(&search, chosen, COMMAND_PLACES, COUNT_OF(COMMAND_PLACES));
    } else {
        for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
            search_for(&search, COMMANDS[i], COMMAND_PLACES, COUNT_OF(COMMAND_PLACES));
        if (OS_HAS_UNIX_LAYOUT)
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
                        "no C compiler: " OS_C_ADVICE ", or set AMBI_CC");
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
    add_words(command, WORDS("-O3", command->arch, "-shared", "-pipe", "-w", "-falign-loops=64",
                             "-fno-stack-protector", OS_C_FLAGS));
}

void cpu_build_identity(BackendDevice *device, Text *identity) {
    const SystemCompiler *compiler = &((CpuDevice *)device)->compiler;
    CompilerCommand command = {0};
    begin_command(&command, compiler, NULL);
    for (size_t i = 0; i < command.count; i++)
        text_format(identity, "%s\n", command.words[i]);
    OsFileStatus status;
    if (!os_status(compiler->path, &status))
        text_format(identity, "%ju %jd.%jd\n", (uintmax_t)status.bytes, (intmax_t)status.modified,
                    (intmax_t)status.modified_nanoseconds);
    cpu_identify_processor(identity);
}

static bool check_system(BackendError *error, int problem, const char *action, const char *object) {
    return !problem ||
           backend_fail(error, problem == ENOMEM ? BACKEND_OUT_OF_MEMORY : BACKEND_FAILED,
                        "cannot %s %s: %s", action, object, api_file_problem(problem).words);
}

// The compiler's status may be unknown.
static bool collect_object(const BuildFolder *folder, ProgramEnd end, Text *binary,
                           BackendError *error) {
    const size_t before = binary->length;
    if (!end.code && !end.signal)
        build_folder_read(folder, OS_KERNEL_LIBRARY, binary);
    if (binary->failed)
        return backend_fail(error, BACKEND_OUT_OF_MEMORY, "out of host memory");
    if (os_is_whole_library(text_string(binary) + before, binary->length - before))
        return true;
    if (end.signal)
        return backend_fail(error, BACKEND_FAILED, "the C compiler was ended by signal %d",
                            end.signal);
    build_folder_read(folder, BUILD_LOG, &error->message);
    return backend_fail(error, BACKEND_BAD_SOURCE, "%s",
                        error->message.length ? "" : "it made no library, and gave no reason");
}

static bool compile_once(const SystemCompiler *compiler, const char *arch,
                         const BuildRequest *request, Text *binary, BackendError *error) {
    BuildFolder *folder = NULL;
    if (!check_system(error, build_folder_open(&folder), "make a folder for the C compiler in",
                      OS_TEMPORARY_FOLDERS))
        return false;
    Text source = {0}, object = {0};
    build_folder_put_name(folder, BUILD_SOURCE, &source);
    build_folder_put_name(folder, OS_KERNEL_LIBRARY, &object);
    CompilerCommand command = {0};
    begin_command(&command, compiler, arch);
    add_words(&command, request->flags);
    add_words(&command, WORDS(source.data, "-o", object.data, is_zig(compiler) ? NULL : "-lm"));
    ProgramEnd end = {0};
    const bool is_built =
        (!(source.failed || object.failed) ||
         backend_fail(error, BACKEND_OUT_OF_MEMORY, "out of host memory")) &&
        check_system(error,
                     build_folder_write(folder, BUILD_SOURCE, request->text, request->length),
                     "write in", build_folder_path(folder)) &&
        check_system(error, build_folder_run(folder, command.words, &end), "start the C compiler",
                     compiler->path) &&
        collect_object(folder, end, binary, error);
    text_free(&source);
    text_free(&object);
    build_folder_close(folder);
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
