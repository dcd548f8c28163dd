// What the compiler finds in one version of a document.
#ifndef AMBI_CLI_LSP_ANALYSIS_H
#define AMBI_CLI_LSP_ANALYSIS_H

#include "ambi_compiler.h"
#include "check/checker.h"

// What the checker made of a name or an expression.
typedef struct {
    Value value;
    const char *instance; // `scan[f32]`, if it holds for that instantiation alone
} Finding;

// All zeros is empty. Any pointer may be NULL.
//
// A text with a syntax error has no tree. Then the lines at fault are blanked until the rest
// parses, so `file` and the findings have the offsets of the real text, but lack those lines.
typedef struct {
    Session session;
    const Source *source; // the real text
    const Diagnostic *diagnostics;
    const AstFile *file;
    const Program *program;
    Checker *checker;
    Map findings;
} Analysis;

typedef struct {
    const char *path, *text;
    size_t size;
    const ambi_options *options;
    bool with_target; // also instantiate for a device, which can take far longer
} AnalysisRequest;

void analysis_run(Analysis *analysis, const AnalysisRequest *request);
void analysis_free(Analysis *analysis);

// Of the name, call or index whose last token ends here; NULL if nothing is known.
const Finding *analysis_finding(const Analysis *analysis, uint32_t end);

#endif
