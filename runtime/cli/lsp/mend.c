// Makes a half-typed text parse, keeping as much of it as can be kept.
//
// Indentation cuts the text into declarations, and one that does not parse into *phrases*: a
// statement, or the head of a block. The parser is the judge of each. A phrase that it refuses is
// cut back until closing its brackets and ending it makes it whole.
#include "cli/lsp/mend.h"

#include "syntax/parse.h"

#include <string.h>

// Past the second limit, the text is hardly Ambi, and wrong phrases are dropped whole.
enum { MOST_TOKENS_DROPPED = 16, MOST_PHRASES_MENDED = 32 };
static const uint32_t NO_ERROR = UINT32_MAX;

typedef struct {
    Session *session;
    const char *text;
    Mending *mending;
    uint32_t copied; // so much of the real text has been dealt with
    uint32_t depth;  // of blocks
    uint32_t mended_count;
    LIST(Token) phrase;
} Mender;

typedef struct {
    const char *text;
    size_t length;
} Trial;

static void try_step(Session *session, void *context) {
    const Trial *trial = context;
    parse_file(session, source_decode(session, "", trial->text, trial->length));
}

static uint32_t first_error(Session *session, const char *text, size_t length) {
    Session scratch = {0};
    session_run(&scratch, try_step, &(Trial){text, length});
    const bool is_out_of_memory = scratch.out_of_memory;
    const uint32_t offset =
        scratch.diagnostics.error_count ? scratch.diagnostics.first->span.start : NO_ERROR;
    session_free(&scratch);
    if (is_out_of_memory)
        session_out_of_memory(session);
    return offset;
}

static void copy_to(Mender *mender, uint32_t offset) {
    text_append(&mender->mending->text, mender->text + mender->copied, offset - mender->copied);
    mender->copied = offset;
}

static void blank_to(Mender *mender, uint32_t offset) {
    for (; mender->copied < offset; mender->copied++)
        text_put_char(&mender->mending->text, ' ');
}

static void insert(Mender *mender, const char *words) {
    Mending *mending = mender->mending;
    const Insertion insertion = {mender->copied, (uint32_t)mending->text.length,
                                 (uint32_t)strlen(words)};
    PUSH(mender->session, mending->insertions, insertion);
    text_put(&mending->text, words);
}

static Token next_token(const char *text, uint32_t offset) {
    Token token = lexer_scan(text, offset);
    bool starts_line = offset == 0;
    for (; token.kind == TOKEN_LINE_END || token.kind == TOKEN_COMMENT;
         token = lexer_scan(text, token.end))
        starts_line |= token.kind == TOKEN_LINE_END;
    token.starts_line = starts_line;
    return token;
}

// The kept tokens of the phrase, with `ending`, as a file: `else` may need an `if` before it.
static uint32_t error_in_phrase(Mender *mender, uint32_t kept, const char *ending) {
    const SessionMark mark = session_mark(mender->session);
    const uint32_t start = mender->phrase.items[0].start;
    const char *head = mender->depth ? "fn f() { if a {} " : "";
    const char *file = session_format(mender->session, "%s%.*s%s%s", head,
                                      (int)(mender->phrase.items[kept - 1].end - start),
                                      mender->text + start, ending, mender->depth ? "}" : "");
    const uint32_t error = first_error(mender->session, file, strlen(file));
    session_rewind(mender->session, mark);
    if (error == NO_ERROR)
        return error;
    return start + (error > strlen(head) ? error - (uint32_t)strlen(head) : 0);
}

static const char *closers_of(const Mender *mender, uint32_t kept) {
    Text closers = {.session = mender->session};
    for (uint32_t closed = 0; kept-- > 0;) {
        const char bracket = mender->text[mender->phrase.items[kept].start];
        if (strchr(")]}", bracket))
            closed++;
        else if (strchr("([{", bracket) && closed)
            closed--;
        else if (strchr("([{", bracket))
            text_put(&closers, bracket == '(' ? ")" : bracket == '[' ? "]" : "}");
    }
    return text_string(&closers);
}

// What makes the kept tokens whole, or NULL. The head of a block needs no more than its own `{`.
static const char *find_ending(Mender *mender, uint32_t kept, bool opens_block) {
    static const char *const ends[] = {" {}", ";", ""};
    const char *closers = closers_of(mender, kept);
    for (int adds_operand = 0; adds_operand < 2; adds_operand++) {
        const char *rest = session_format(mender->session, adds_operand ? " _%s" : "%s", closers);
        for (size_t i = 0; i < (opens_block ? 1 : COUNT_OF(ends)); i++) {
            const char *ending = session_format(mender->session, "%s%s", rest, ends[i]);
            if (error_in_phrase(mender, kept, ending) == NO_ERROR)
                return opens_block ? rest : ending;
        }
    }
    return NULL;
}

// Gives the ending of the most tokens that have one, or NULL.
static const char *cut_back(Mender *mender, bool opens_block, uint32_t *kept) {
    // Without its closers, the error would be put at a bracket that is left open.
    const uint32_t error = error_in_phrase(mender, *kept, closers_of(mender, *kept));
    while (*kept > 1 && mender->phrase.items[*kept - 1].start > error)
        --*kept;
    for (int dropped = 0; *kept && dropped <= MOST_TOKENS_DROPPED; dropped++, --*kept) {
        const char *ending = find_ending(mender, *kept, opens_block);
        if (ending)
            return ending;
    }
    return NULL;
}

static void mend_phrase(Mender *mender, bool opens_block) {
    const Token *tokens = mender->phrase.items;
    const uint32_t count = mender->phrase.count;
    if (error_in_phrase(mender, count, opens_block ? " {}" : "") == NO_ERROR)
        return;
    uint32_t kept = count;
    const char *ending =
        mender->mended_count++ < MOST_PHRASES_MENDED ? cut_back(mender, opens_block, &kept) : NULL;
    copy_to(mender, ending ? tokens[kept - 1].end : tokens[0].start);
    // The cursor is most likely after the last token, and must fall inside what it is part of.
    blank_to(mender, lexer_scan(mender->text, tokens[count - 1].end).start);
    if (ending)
        insert(mender, ending);
    else if (opens_block && !mender->depth)
        insert(mender, "test \"\"");
}

static uint32_t indentation_of(const Mender *mender, Token token) {
    const Source *source = mender->mending->real;
    const uint32_t line = source_position(source, token.start).line;
    return (uint32_t)strspn(source->text + source->line_starts[line - 1], " \t");
}

// Gives the token after it. It takes in a `;` and a struct's braces, but not a block's.
static Token read_phrase(Mender *mender, Token first, uint32_t end) {
    bool is_struct = false;
    mender->phrase.count = 0;
    for (Token token = first;; token = next_token(mender->text, token.end)) {
        const char mark = mender->text[token.start];
        is_struct |= token.kind == TOKEN_STRUCT;
        if (token.start >= end || (!is_struct && strchr("{}", mark)) ||
            (mender->phrase.count && token.starts_line && !strchr(")]{}", mark) &&
             indentation_of(mender, token) <= indentation_of(mender, first)))
            return token;
        PUSH(mender->session, mender->phrase, token);
        if (strchr(";}", mark))
            return next_token(mender->text, token.end);
    }
}

static void mend_phrases(Mender *mender, uint32_t end) {
    for (Token token = next_token(mender->text, mender->copied); token.start < end;) {
        token = read_phrase(mender, token, end);
        const uint32_t count = mender->phrase.count;
        if (count) {
            mend_phrase(mender, token.kind == TOKEN_OPEN_BRACE &&
                                    mender->phrase.items[count - 1].kind != TOKEN_SEMICOLON);
            continue;
        }
        copy_to(mender, token.start);
        if (token.kind == TOKEN_OPEN_BRACE)
            mender->depth++;
        else if (mender->depth)
            mender->depth--;
        else
            blank_to(mender, token.end);
        token = next_token(mender->text, token.end);
    }
    copy_to(mender, end);
    for (; mender->depth; mender->depth--)
        insert(mender, "\n}\n");
}

static void mend_declaration(Mender *mender, uint32_t end) {
    Mending *mending = mender->mending;
    const uint32_t start = mender->copied, insertions = mending->insertions.count;
    const size_t length = mending->text.length;
    if (first_error(mender->session, mender->text + start, end - start) == NO_ERROR) {
        copy_to(mender, end);
        return;
    }
    mend_phrases(mender, end);
    // Phrases that are each whole may still not go together, as with an `else` after a loop.
    if (first_error(mender->session, mending->text.data + length, mending->text.length - length) !=
        NO_ERROR) {
        mender->copied = start;
        mending->text.length = length;
        mending->insertions.count = insertions;
        blank_to(mender, end);
    }
}

static bool starts_declaration(int kind) {
    return kind == TOKEN_CONST || kind == TOKEN_FN || kind == TOKEN_HOST || kind == TOKEN_IMPORT ||
           kind == TOKEN_KERNEL || kind == TOKEN_PUB || kind == TOKEN_STRUCT || kind == TOKEN_TEST;
}

// Where the next one starts, with the comments and attributes before it.
static uint32_t end_of_declaration(const char *text, uint32_t start) {
    bool has_begun = false;
    uint32_t comments = 0; // where those start that stand unindented since the last token
    Token token = lexer_scan(text, start);
    for (; token.kind != TOKEN_END; token = lexer_scan(text, token.end)) {
        const bool is_unindented = token.start && text[token.start - 1] == '\n';
        if (has_begun && is_unindented &&
            (token.kind == TOKEN_AT || starts_declaration(token.kind)))
            return comments ? comments : token.start;
        has_begun |= starts_declaration(token.kind);
        if (token.kind == TOKEN_COMMENT && is_unindented && !comments)
            comments = token.start;
        else if (token.kind != TOKEN_COMMENT && token.kind != TOKEN_LINE_END)
            comments = 0;
    }
    return token.start;
}

const Mending *mend(Session *session, const Source *source) {
    Mending *mending = NEW(session, Mending);
    *mending = (Mending){.real = source, .text = {.session = session}};
    Mender mender = {.session = session, .text = source->text, .mending = mending};
    text_put(&mending->text, "");
    while (mender.copied < source->length)
        mend_declaration(&mender, end_of_declaration(source->text, mender.copied));
    return mending;
}

// The last insertion that starts before the offset, or one of nothing.
static Insertion insertion_before(const Mending *mending, uint32_t offset, bool is_real) {
    uint32_t low = 0, high = mending->insertions.count;
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        const Insertion *insertion = &mending->insertions.items[middle];
        if ((is_real ? insertion->real : insertion->mended) < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? mending->insertions.items[low - 1] : (Insertion){0};
}

uint32_t mend_offset_from_real(const Mending *mending, uint32_t offset) {
    const Insertion last = insertion_before(mending, offset, true);
    return offset - last.real + last.mended + last.length;
}

uint32_t mend_offset_to_real(const Mending *mending, uint32_t offset) {
    const Insertion last = insertion_before(mending, offset, false);
    const uint32_t end = last.mended + last.length;
    return last.real + (offset > end ? offset - end : 0);
}
