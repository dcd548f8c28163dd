// Loads a program: parses its main file and, without recursion, all that it imports.
#include "syntax/program.h"

#include "syntax/backward.h"
#include "syntax/library.h"
#include "syntax/parse.h"

#include <string.h>

enum { MOST_CYCLE_NOTES = 8 };

typedef struct LoadedFile LoadedFile;
struct LoadedFile {
    Module *module;       // with no declarations if it did not parse
    LoadedFile *importer; // the first
    uint32_t next_decl;
    bool is_finished;
};

typedef struct {
    Session *session;
    const Importer *importer;
    Program *program;
    Map files; // by identity
    bool has_tried_std;
} Loader;

static void module_add_decl(Session *session, Module *module, AstDecl *decl) {
    PUSH(session, module->decls, decl);
    if (decl->kind == AST_DECL_TEST)
        PUSH(session, module->tests, decl);
    else if (!map_get_string(&module->named, decl->name.text))
        map_put_string(session, &module->named, decl->name.text, decl);
}

void module_add_decls(Session *session, Module *module, const AstDeclList *decls) {
    EACH_ITEM (decl, *decls)
        module_add_decl(session, module, *decl);
    EACH_ITEM (decl, *decls) {
        AstDecl *backward = backward_entry(session, module, *decl);
        if (backward)
            module_add_decl(session, module, backward);
    }
}

static void finish_module(Loader *loader, Module *module) {
    module->index = loader->program->modules.count;
    PUSH(loader->session, loader->program->modules, module);
}

static const Module *load_std(Loader *loader) {
    Module *module = loader->has_tried_std ? NULL : library_parse_std(loader->session);
    loader->has_tried_std = true;
    if (module) {
        loader->program->std = module;
        finish_module(loader, module);
    }
    return loader->program->std;
}

static LoadedFile *start_file(Loader *loader, const ImportedFile *found, LoadedFile *importer) {
    Session *session = loader->session;
    LoadedFile *loaded = NEW(session, LoadedFile);
    loaded->importer = importer;
    loaded->module = NEW(session, Module);
    map_put_string(session, &loader->files, found->identity, loaded);
    const Source *source = source_decode(session, found->name, found->bytes, found->size);
    const AstFile *file = source ? parse_file(session, source) : NULL;
    if (file) {
        loaded->module->name = source->name;
        module_add_decls(session, loaded->module, &file->decls);
        PUSH(session, loaded->module->files, file);
    }
    return loaded;
}

static void report_cycle(Session *session, const LoadedFile *from, const LoadedFile *to,
                         const AstDecl *import) {
    Diagnostic *error = report_error(session, import->path.span,
                                     "a cycle of imports: `%s` imports itself", to->module->name);
    for (int count = 0; from != to && count < MOST_CYCLE_NOTES; from = from->importer, count++) {
        const LoadedFile *outer = from->importer;
        report_note(session, error, outer->module->decls.items[outer->next_decl - 1]->path.span,
                    "`%s` is imported here", from->module->name);
    }
}

// Gives the file to go on with: the imported one if it is new.
static LoadedFile *resolve_import(Loader *loader, LoadedFile *from, AstDecl *import) {
    const Importer *importer = loader->importer;
    ImportedFile found = {0};
    if (!import->path.text) {
        import->module = load_std(loader);
        return from;
    }
    if (!importer->find(loader->session, importer->context, from->module->name, import->path,
                        &found))
        return from;
    const LoadedFile *known = map_get_string(&loader->files, found.identity);
    if (!known) {
        LoadedFile *started = start_file(loader, &found, from);
        import->module = started->module;
        return started;
    }
    if (!known->is_finished)
        report_cycle(loader->session, from, known, import);
    import->module = known->module;
    return from;
}

const Program *program_load(Session *session, const ImportedFile *main, const Importer *importer) {
    const uint32_t errors_before = session->diagnostics.error_count;
    Loader loader = {.session = session, .importer = importer, .program = NEW(session, Program)};
    LoadedFile *file = start_file(&loader, main, NULL);
    loader.program->main = file->module;
    while (file) {
        if (file->next_decl == file->module->decls.count) {
            finish_module(&loader, file->module);
            file->is_finished = true;
            file = file->importer;
            continue;
        }
        AstDecl *decl = file->module->decls.items[file->next_decl++];
        if (decl->kind == AST_DECL_IMPORT)
            file = resolve_import(&loader, file, decl);
    }
    return session->diagnostics.error_count == errors_before ? loader.program : NULL;
}

const Program *program_load_std(Session *session) {
    Loader loader = {.session = session, .program = NEW(session, Program)};
    loader.program->main = load_std(&loader);
    return loader.program->main ? loader.program : NULL;
}

const AstExpr *program_parse_expression(Session *session, const char *name, const char *text) {
    const Source *source = source_decode(session, name, text, strlen(text));
    return source ? parse_expression(session, source) : NULL;
}
