// Compiles a source into an immutable program, and tells of the files that it is made of.
#include "api/import.h"

#include <stdlib.h>
#include <string.h>

typedef enum { FROM_BYTES, FROM_FILE, FROM_STD } Origin;

typedef struct {
    Origin origin;
    ImportedFile main;
    ambi_import import;
    ambi_program *program;
    Session checking; // freed at the end, so that a program keeps no IR
    bool is_unreadable;
} Compilation;

static void add_program_file(Session *session, ambi_program *program, const Module *module) {
    if (module->is_library)
        return;
    ProgramFile file = {.source = module->files.items[0]->source};
    for (uint32_t i = 0; i < module->decls.count; i++)
        if (module->decls.items[i]->path.text)
            PUSH(session, file.imports, module->decls.items[i]);
    program->file_of_module[module->index] = program->files.count;
    PUSH(session, program->files, file);
}

static void load_sources(Session *session, void *context) {
    Compilation *compilation = context;
    ambi_import *import = &compilation->import;
    ImportedFile *main = &compilation->main;
    if (compilation->origin == FROM_STD) {
        compilation->program->syntax = program_load_std(session);
    } else if (compilation->origin == FROM_FILE && !import_read_main(session, import, main)) {
        compilation->is_unreadable = true;
    } else {
        main->identity = import_main_identity(session, import, main->name);
        compilation->program->syntax =
            program_load(session, main, &(Importer){import_find, import});
    }
}

static bool asks_for_reproducible(const AstAttribute *attribute) {
    const AstExpr *mode = attribute->args.count ? attribute->args.items[0].value : NULL;
    return strcmp(attribute->name.text, "math") == 0 && mode && mode->kind == AST_NAME &&
           strcmp(mode->name, "reproducible") == 0;
}

static bool is_reproducible_anywhere(const ambi_program *program) {
    bool is_found = program->choices.math == MATH_REPRODUCIBLE;
    for (uint32_t i = 0; i < program->syntax->modules.count; i++) {
        const AstDeclList *decls = &program->syntax->modules.items[i]->decls;
        for (uint32_t j = 0; j < decls->count; j++)
            for (uint32_t k = 0; k < decls->items[j]->attributes.count; k++)
                is_found |= asks_for_reproducible(&decls->items[j]->attributes.items[k]);
    }
    return is_found;
}

static void check_sources(Session *session, void *context) {
    ambi_program *program = context;
    program->choices.is_reproducible_anywhere = is_reproducible_anywhere(program);
    check_program(session, program->syntax, &program->choices);
}

static void describe_program(Session *session, void *context) {
    const Compilation *compilation = context;
    ambi_program *program = compilation->program;
    const Program *syntax = program->syntax;
    program->warnings = api_publish(session, compilation->checking.diagnostics.first);
    program->file_of_module = NEW_ARRAY(session, uint32_t, syntax->modules.count);
    add_program_file(session, program, syntax->main);
    for (uint32_t i = 0; i + 1 < syntax->modules.count; i++)
        add_program_file(session, program, syntax->modules.items[i]);
    api_list_declarations(session, program);
}

static ambi_status run_compilation(Compilation *compilation, ambi_error **error) {
    DEFAULT_FLOATS(floats);
    compilation->import.floats = &floats;
    Session *kept = &compilation->program->handle.session;
    const bool is_loaded = session_run(kept, load_sources, compilation);
    import_free(&compilation->import);
    if (!is_loaded)
        return api_fail_session(
            error, compilation->is_unreadable ? AMBI_ERROR_FILE : AMBI_ERROR_COMPILE, kept);
    if (!session_run_deep(&compilation->checking, check_sources, compilation->program))
        return api_fail_session(error, AMBI_ERROR_COMPILE, &compilation->checking);
    return session_run(kept, describe_program, compilation) ? AMBI_OK : api_fail_memory(error);
}

static bool is_switched_on(const char *variable) {
    const char *value = getenv(variable);
    return value && value[0] && strcmp(value, "0") != 0;
}

static ambi_status compile_from(Origin origin, ImportedFile main, const ambi_options *options,
                                ambi_program **result, ambi_error **error) {
    static const ambi_options defaults;
    options = options ? options : &defaults;
    if (!result)
        return api_fail_null(error, "ambi_compile", "program");
    *result = NULL;
    if (!main.name)
        return api_fail_null(error, "ambi_compile", origin == FROM_FILE ? "path" : "name");
    if (!main.bytes && main.size)
        return api_fail_null(error, "ambi_compile", "source");
    if ((unsigned)options->choices.math > MATH_FAST)
        return api_fail(error, AMBI_ERROR_USAGE, "there is no math mode %d",
                        (int)options->choices.math);
    ambi_program *program = handle_create(sizeof *program);
    if (!program)
        return api_fail_memory(error);
    atomic_init(&program->user_references, 1);
    program->choices = options->choices;
    program->choices.no_analysis = is_switched_on("AMBI_INTERNAL_NO_ANALYSIS");
    program->choices.always_coarsen = is_switched_on("AMBI_INTERNAL_ALWAYS_COARSEN");
    program->choices.dumps_ir = is_switched_on("AMBI_INTERNAL_DUMP_IR");
    program->choices.always_collapse = is_switched_on("AMBI_INTERNAL_ALWAYS_COLLAPSE");

    Compilation compilation = {origin, main, {.options = options}, .program = program};
    const ambi_status status = run_compilation(&compilation, error);
    session_free(&compilation.checking);
    if (status == AMBI_OK)
        *result = program;
    else
        handle_release(program);
    return status;
}

ambi_status ambi_compile_bytes(const char *name, const void *bytes, size_t size,
                               const ambi_options *options, ambi_program **program,
                               ambi_error **error) {
    return compile_from(FROM_BYTES, (ImportedFile){name, NULL, bytes, size}, options, program,
                        error);
}

ambi_status ambi_compile(const char *name, const char *source, const ambi_options *options,
                         ambi_program **program, ambi_error **error) {
    // No source with a size that is not 0 is refused.
    return ambi_compile_bytes(name, source, source ? strlen(source) : 1, options, program, error);
}

ambi_status ambi_compile_file(const char *path, const ambi_options *options, ambi_program **program,
                              ambi_error **error) {
    return compile_from(FROM_FILE, (ImportedFile){.name = path}, options, program, error);
}

ambi_status ambi_compile_std(const ambi_options *options, ambi_program **program,
                             ambi_error **error) {
    return compile_from(FROM_STD, (ImportedFile){.name = "std"}, options, program, error);
}

const ambi_program *api_program_hold(const ambi_program *program) {
    return handle_retain((ambi_program *)program);
}

void api_program_drop(const ambi_program *program) {
    if (!program)
        return;
    Handle *handle = (Handle *)&program->handle;
    if (atomic_fetch_sub(&handle->references, 1) > 1)
        return;
    ApiAttachment *attachment = api_program_attachment(program);
    if (attachment)
        attachment->release(attachment);
    session_free(&handle->session);
    free(handle);
}

ambi_program *ambi_program_retain(ambi_program *program) {
    if (program)
        atomic_fetch_add(&program->user_references, 1);
    return program;
}

void ambi_program_release(ambi_program *program) {
    if (program && atomic_fetch_sub(&program->user_references, 1) == 1)
        api_program_drop(program);
}

bool api_program_is_released(const ambi_program *program) {
    return atomic_load(&((ambi_program *)program)->user_references) == 0;
}

ApiAttachment *api_program_attach(const ambi_program *program, ApiAttachment *attachment) {
    ApiAttachment *attached = NULL;
    const bool is_first = atomic_compare_exchange_strong(&((ambi_program *)program)->attachment,
                                                         &attached, attachment);
    return is_first ? attachment : attached;
}

ApiAttachment *api_program_attachment(const ambi_program *program) {
    return atomic_load(&((ambi_program *)program)->attachment);
}

const Program *api_program_syntax(const ambi_program *program) {
    return program->syntax;
}

const Options *api_program_options(const ambi_program *program) {
    return &program->choices;
}

const ambi_diagnostic *ambi_program_warnings(const ambi_program *program) {
    return program ? program->warnings : NULL;
}

size_t ambi_program_file_count(const ambi_program *program) {
    return program ? program->files.count : 0;
}

static const ProgramFile *program_file(const ambi_program *program, size_t file) {
    return program && file < program->files.count ? &program->files.items[file] : NULL;
}

const char *ambi_program_file_name(const ambi_program *program, size_t file) {
    const ProgramFile *found = program_file(program, file);
    return found ? found->source->name : NULL;
}

const char *ambi_program_file_text(const ambi_program *program, size_t file) {
    const ProgramFile *found = program_file(program, file);
    return found ? found->source->text : NULL;
}

size_t ambi_program_import_count(const ambi_program *program, size_t file) {
    const ProgramFile *found = program_file(program, file);
    return found ? found->imports.count : 0;
}

static const AstDecl *program_import(const ambi_program *program, size_t file, size_t import) {
    const ProgramFile *found = program_file(program, file);
    return found && import < found->imports.count ? found->imports.items[import] : NULL;
}

const char *ambi_program_import_path(const ambi_program *program, size_t file, size_t import) {
    const AstDecl *found = program_import(program, file, import);
    return found ? found->path.text : NULL;
}

size_t ambi_program_import_file(const ambi_program *program, size_t file, size_t import) {
    const AstDecl *found = program_import(program, file, import);
    return found ? program->file_of_module[found->module->index] : 0;
}
