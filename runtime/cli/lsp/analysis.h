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
// A text with a syntax error has no tree. Then the diagnostics are of the real texts, and the
// trees and findings are of mended ones, whose offsets differ.
typedef struct {
    Session session;
    const Source *source; // the real text
    const Diagnostic *diagnostics;
    const AstFile *file;
    const Program *program;
    Checker *checker;
    Map findings;
    Map mendings;    // by the name of a file
    Map texts_taken; // the paths of the open files that it read
    Map marked;      // the names of the sources whose text in the editor has a byte-order mark
    bool reads_files;
} Analysis;

// A text that the editor holds, which counts in place of the file.
typedef struct {
    const char *path, *text;
    size_t size;
} OpenFile;

typedef struct {
    OpenFile main;
    const OpenFile *open_files;
    size_t open_count;
    const ambi_options *options;
    bool with_target; // also instantiate for a device, which can take far longer
} AnalysisRequest;

void analysis_run(Analysis *analysis, const AnalysisRequest *request);
void analysis_free(Analysis *analysis);

// Where a place in the document's real text is in its tree.
uint32_t analysis_tree_offset(const Analysis *analysis, uint32_t offset);
// Where a span of any file's tree is in its real text.
Span analysis_real_span(const Analysis *analysis, Span span);
// Of the name, call or index whose last token ends here in the tree; NULL if nothing is known.
const Finding *analysis_finding(const Analysis *analysis, uint32_t end);

#endif
