// Runs the front end on a document and its imports, as the editor holds them.
#include "cli/lsp/analysis.h"

#include "api/import.h"
#include "cli/lsp/mend.h"
#include "cli/lsp/protocol.h"
#include "cli/lsp/std_files.h"
#include "os/os.h"

#include <string.h>

// Each is tried if the one before gave no program. What defeats mending is a cycle of imports.
typedef enum { READ_AS_WRITTEN, READ_MENDED, READ_ALONE } Reading;

typedef struct {
    Analysis *analysis;
    const AnalysisRequest *request;
    ambi_import import;
    Map open_files; // by identity
    Reading reading;
} Job;

// A file that has never been saved is known by its path.
static const char *identity_of(Session *session, const Job *job, const char *path) {
    const char *identity = import_main_identity(session, &job->import, path);
    return *identity ? identity : path;
}

static const OpenFile *find_unsaved(Session *session, const Job *job, const char *from,
                                    const char *path) {
    const int folder = os_is_absolute(path) ? 0 : (int)os_folder_length(from);
    path += strncmp(path, "./", 2) == 0 ? 2 : 0;
    return map_get_string(&job->open_files, session_format(session, "%.*s%s", folder, from, path));
}

static void note_mark(Session *session, Analysis *analysis, const char *name, const char *text) {
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        map_put_string(session, &analysis->marked, session_string(session, name, strlen(name)),
                       analysis);
}

static bool read_file(Session *session, Job *job, const char *from, AstName path,
                      ImportedFile *file) {
    const OpenFile *open = find_unsaved(session, job, from, path.text);
    job->analysis->reads_files = true;
    if (open)
        file->name = file->identity = open->path;
    else if (import_find(session, &job->import, from, path, file))
        open = map_get_string(&job->open_files, file->identity);
    else
        return false;
    if (open) {
        *file = (ImportedFile){file->name, file->identity, open->text, open->size};
        map_put_string(session, &job->analysis->texts_taken, open->path, job->analysis);
        note_mark(session, job->analysis, file->name, open->text);
    }
    return true;
}

static void mend_file(Session *session, Analysis *analysis, ImportedFile *file) {
    const Mending *mending = map_get_string(&analysis->mendings, file->name);
    const Source *source = !mending && file->bytes
                               ? source_decode(session, file->name, file->bytes, file->size)
                               : NULL;
    if (source) {
        mending = mend(session, source);
        map_put_string(session, &analysis->mendings, file->name, (void *)mending);
    }
    file->bytes = mending ? mending->text.data : "";
    file->size = mending ? mending->text.length : 0;
}

// Once the errors are known, a file that cannot be read counts as empty.
static bool find_import(Session *session, void *context, const char *from, AstName path,
                        ImportedFile *file) {
    Job *job = context;
    if (job->reading == READ_AS_WRITTEN)
        return read_file(session, job, from, path, file);
    const Diagnostics before = session->diagnostics;
    session->diagnostics = (Diagnostics){0};
    if (job->reading == READ_MENDED && read_file(session, job, from, path, file))
        mend_file(session, job->analysis, file);
    else
        *file = (ImportedFile){.name = "", .identity = "no file", .bytes = ""};
    session->diagnostics = before;
    return true;
}

static void load(Session *session, void *context) {
    Job *job = context;
    Analysis *analysis = job->analysis;
    const OpenFile *open = &job->request->main;
    ImportedFile main = {open->path, identity_of(session, job, open->path), open->text, open->size};
    const Importer importer = {find_import, job};
    if (job->reading != READ_AS_WRITTEN)
        mend_file(session, analysis, &main);
    job->import.read_files = (Map){0};
    analysis->program = std_files_include(session, main.name)
                            ? std_files_load_around(session, &main, &importer)
                            : program_load(session, &main, &importer);
    if (analysis->program)
        analysis->file = analysis->program->main->files.items[0];
}

static const Diagnostic *take_diagnostics(Session *session) {
    const Diagnostic *first = session->diagnostics.first;
    session->diagnostics = (Diagnostics){0};
    return first;
}

static void observe(Checker *checker, void *context, Span span, const Value *value) {
    Analysis *analysis = context;
    if (span.source != analysis->file->source || value->kind == VALUE_POISON ||
        analysis_finding(analysis, span.end))
        return;
    const Finding finding = {*value, checker->context->title};
    map_put(checker->session, &analysis->findings, &span.end, sizeof span.end,
            session_copy(checker->session, &finding, sizeof finding));
}

static void check(Session *session, void *context) {
    const Job *job = context;
    Analysis *analysis = job->analysis;
    analysis->checker = checker_create(session, analysis->program, NULL, NULL);
    analysis->checker->observer = (Observer){observe, analysis};
    check_modules(analysis->checker);
    if (job->request->with_target && job->reading == READ_AS_WRITTEN &&
        !session->diagnostics.error_count) {
        const Target target = target_sim(32);
        check_declarations(checker_create(session, analysis->program, &target, NULL));
    }
}

static void analyse(Session *session, void *context) {
    Job *job = context;
    Analysis *analysis = job->analysis;
    const AnalysisRequest *request = job->request;
    for (const OpenFile *open = request->open_files;
         open < request->open_files + request->open_count; open++)
        map_put_string(session, &job->open_files, identity_of(session, job, open->path),
                       (void *)open);
    note_mark(session, analysis, request->main.path, request->main.text);
    analysis->source =
        source_decode(session, request->main.path, request->main.text, request->main.size);
    if (analysis->source)
        session_run(session, load, job);
    if (analysis->program)
        session_run_deep(session, check, job);
    analysis->diagnostics = take_diagnostics(session);
    while (analysis->source && !analysis->program && job->reading < READ_ALONE) {
        job->reading++;
        if (session_run(session, load, job))
            session_run_deep(session, check, job);
        take_diagnostics(session);
    }
}

void analysis_run(Analysis *analysis, const AnalysisRequest *request) {
    Job job = {.analysis = analysis, .request = request, .import = {.options = request->options}};
    analysis_free(analysis);
    session_run(&analysis->session, analyse, &job);
    import_free(&job.import);
}

void analysis_free(Analysis *analysis) {
    session_free(&analysis->session);
    *analysis = (Analysis){0};
}

uint32_t analysis_tree_offset(const Analysis *analysis, uint32_t offset) {
    const Mending *mending = map_get_string(&analysis->mendings, analysis->source->name);
    return mending ? mend_offset_from_real(mending, offset) : offset;
}

Span analysis_real_span(const Analysis *analysis, Span span) {
    const Mending *mending = map_get_string(&analysis->mendings, span.source->name);
    if (!mending)
        return span;
    return (Span){mending->real, mend_offset_to_real(mending, span.start),
                  mend_offset_to_real(mending, span.end)};
}

const Finding *analysis_finding(const Analysis *analysis, uint32_t end) {
    return map_get(&analysis->findings, &end, sizeof end);
}
