// Runs the front end on a document, and on what is left of it without its half-typed lines.
#include "cli/lsp/analysis.h"

#include "api/import.h"
#include "syntax/parse.h"

#include <string.h>

// What is blanked for an error. A half-typed line is often noticed only at the start of the next.
typedef struct {
    bool looks_back, keeps_braces, takes_declaration;
} Blanking;

// Each is tried on the real text, but the last, which may need repeating.
static const Blanking BLANKINGS[] = {
    {.looks_back = true, .keeps_braces = true},
    {.looks_back = true},
    {.keeps_braces = true},
    {0},
    {.looks_back = true, .takes_declaration = true},
};

enum { MOST_ROUNDS = 8 };

typedef struct {
    Analysis *analysis;
    const AnalysisRequest *request;
    ambi_import import;
    char *mended; // NULL while the real text is in hand
} Job;

static void load(Session *session, void *context) {
    Job *job = context;
    const AnalysisRequest *request = job->request;
    const char *text = job->mended ? job->mended : job->analysis->source->text;
    const ImportedFile main = {request->path,
                               import_main_identity(session, &job->import, request->path), text,
                               job->analysis->source->length};
    job->import.read_files = (Map){0};
    job->analysis->program = program_load(session, &main, &(Importer){import_find, &job->import});
    if (job->analysis->program)
        job->analysis->file = job->analysis->program->main->files.items[0];
}

// For a file that is whole, but imports one that is not.
static void parse_alone(Session *session, void *context) {
    Job *job = context;
    Source *source = session_copy(session, job->analysis->source, sizeof *source);
    source->text = job->mended;
    job->analysis->file = parse_file(session, source);
}

// A declaration starts on a line that is neither indented nor the end of a bracket.
static bool starts_declaration(const Source *source, uint32_t line) {
    return !strchr(" \t\n{})]", source->text[source->line_starts[line]]);
}

static void blank(const Source *source, char *text, uint32_t line, Blanking blanking) {
    uint32_t first = line, next = line + 1;
    while (blanking.takes_declaration && first && !starts_declaration(source, first))
        first--;
    while (blanking.takes_declaration && next < source->line_count &&
           !starts_declaration(source, next))
        next++;
    const uint32_t end = next < source->line_count ? source->line_starts[next] : source->length;
    for (uint32_t at = source->line_starts[first]; at < end; at++)
        if (!strchr(blanking.keeps_braces ? "{}\n" : "\n", text[at]))
            text[at] = ' ';
}

// The line of the token before `offset`, or with none its own. It counts from 0.
static uint32_t line_before(const Source *source, const char *text, uint32_t offset) {
    const uint32_t own = source_position(source, offset).line - 1;
    for (uint32_t line = own + 1; line-- > 0;) {
        const Token first = lexer_scan(text, source->line_starts[line]);
        if (first.start < offset && first.kind != TOKEN_LINE_END && first.kind != TOKEN_COMMENT)
            return line;
    }
    return own;
}

// False if all the errors are in other files.
static bool blank_errors(const Job *job, const Diagnostic *diagnostic, Blanking blanking) {
    const Source *source = job->analysis->source;
    bool has_any = false;
    for (; diagnostic; diagnostic = diagnostic->next) {
        const Span span = diagnostic->span;
        if (!span.source || strcmp(span.source->name, source->name) != 0)
            continue;
        const uint32_t line = blanking.looks_back
                                  ? line_before(source, span.source->text, span.start)
                                  : source_position(source, span.start).line - 1;
        // Of a `{` that is never closed, a note points at the likely one.
        const bool trusts_notes = !blanking.keeps_braces && !blanking.takes_declaration;
        if (!trusts_notes || !blank_errors(job, diagnostic->notes, (Blanking){0}))
            blank(source, job->mended, line, blanking);
        has_any = true;
    }
    return has_any;
}

static const Diagnostic *take_diagnostics(Session *session) {
    const Diagnostic *first = session->diagnostics.first;
    session->diagnostics = (Diagnostics){0};
    return first;
}

static void mend(Session *session, Job *job) {
    Analysis *analysis = job->analysis;
    const Diagnostic *errors = NULL;
    for (size_t round = 0; !analysis->program && round < MOST_ROUNDS; round++) {
        const bool is_fresh = round < COUNT_OF(BLANKINGS);
        if (is_fresh) {
            job->mended = session_string(session, analysis->source->text, analysis->source->length);
            errors = analysis->diagnostics;
        }
        if (!blank_errors(job, errors, BLANKINGS[is_fresh ? round : COUNT_OF(BLANKINGS) - 1])) {
            session_run(session, parse_alone, job);
            return;
        }
        session_run(session, load, job);
        errors = take_diagnostics(session);
    }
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
    if (job->request->with_target && !job->mended && !session->diagnostics.error_count) {
        const Target target = target_sim(32);
        check_declarations(checker_create(session, analysis->program, &target, NULL));
    }
}

static void analyse(Session *session, void *context) {
    Job *job = context;
    Analysis *analysis = job->analysis;
    const AnalysisRequest *request = job->request;
    analysis->source = source_decode(session, request->path, request->text, request->size);
    if (analysis->source)
        session_run(session, load, job);
    if (!analysis->program)
        analysis->diagnostics = take_diagnostics(session);
    if (analysis->source && !analysis->program)
        mend(session, job);
    if (analysis->program)
        session_run_deep(session, check, job);
    const Diagnostic *found = take_diagnostics(session);
    if (!analysis->diagnostics)
        analysis->diagnostics = found;
}

void analysis_run(Analysis *analysis, const AnalysisRequest *request) {
    Job job = {analysis, request, {.options = request->options}, NULL};
    analysis_free(analysis);
    session_run(&analysis->session, analyse, &job);
    import_free(&job.import);
}

void analysis_free(Analysis *analysis) {
    session_free(&analysis->session);
    *analysis = (Analysis){0};
}

const Finding *analysis_finding(const Analysis *analysis, uint32_t end) {
    return map_get(&analysis->findings, &end, sizeof end);
}
