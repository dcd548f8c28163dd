// Errors with their chain of instantiations, and the words that help to mend them.
#include "check/checker.h"
#include "syntax/parse.h"

#include <string.h>

enum { MAX_CHAIN_NOTES = 8, MAX_SUGGESTED_LENGTH = 64 };

// A long chain keeps its innermost links and its outermost, which is in the user's own code.
static void note_chain(Checker *checker, Diagnostic *error) {
    uint32_t remaining = 0, shown = 0;
    for (const Context *link = checker->context; link; link = link->outer)
        remaining += link->title && link->site.source;
    for (const Context *link = checker->context; link; link = link->outer) {
        if (!link->title || !link->site.source)
            continue;
        if (--remaining == 0 || shown++ < MAX_CHAIN_NOTES)
            report_note(checker->session, error, link->site, "in `%s`, instantiated here",
                        link->title);
    }
}

static Diagnostic *report(Checker *checker, Span span, const char *format, va_list arguments)
    PRINTF_LIKE(3, 0);

static Diagnostic *report(Checker *checker, Span span, const char *format, va_list arguments) {
    Text message = {.session = checker->session};
    text_vformat(&message, format, arguments);
    checker->context->is_incomplete = true;
    Diagnostic *error = report_error(checker->session, span, "%s", text_string(&message));
    note_chain(checker, error);
    return error;
}

Diagnostic *check_error(Checker *checker, Span span, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    Diagnostic *error = report(checker, span, format, arguments);
    va_end(arguments);
    return error;
}

Value check_fail(Checker *checker, Span span, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report(checker, span, format, arguments);
    va_end(arguments);
    return poison(span);
}

Value check_fail_for_caller(Checker *checker, Span span, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    Diagnostic *error = report(checker, span, format, arguments);
    va_end(arguments);
    const Context *context = checker->context;
    if (is_inside(checker, FUNCTION_PLAIN) && !context->title && context->site.source)
        report_note(checker->session, error, context->site, "in `%s`, called here",
                    current_function(checker)->name);
    return poison(span);
}

static const char *callable_noun(const Callable *callable) {
    if (!callable->global)
        return callable->builtin == BUILTIN_VEC ? "generic type" : "function";
    switch (callable->global->decl->kind) {
    case AST_DECL_STRUCT: return "generic type";
    case AST_DECL_KERNEL: return "kernel";
    default: return "function";
    }
}

const char *check_describe(Checker *checker, Value value) {
    switch (value.kind) {
    case VALUE_TYPED:
        return session_format(checker->session, is_view(value) ? "a view of `%s`" : "`%s`",
                              name_of(checker, value.expr->type));
    case VALUE_LIST: return "an array";
    case VALUE_TYPE:
        return session_format(checker->session, "the type `%s`", name_of(checker, value.type));
    case VALUE_CALLABLE:
        return session_format(checker->session, "the %s `%s`", callable_noun(value.callable),
                              value.callable->spelling);
    case VALUE_MODULE: return "a module";
    case VALUE_STATEMENT: return "a call that gives no value";
    default: return check_needs_float(value) ? "a float" : "an integer";
    }
}

static bool holds_f64(const Type *type) {
    while (type->element)
        type = type->element;
    for (uint32_t i = 0; i < type_part_count(type); i++)
        if (type_lane(type_part(type, i))->kind == TYPE_F64)
            return true;
    return type->kind == TYPE_F64;
}

static bool brings_f64(Checker *checker, const Source *source, Token token) {
    const Instance *instance = checker->context->instance;
    if (token.kind == TOKEN_RETURN)
        return instance && instance->function.result && holds_f64(instance->function.result);
    const char *name = text_of(checker, (Span){source, token.start, token.end});
    const NameBinding *local = check_find_local(checker, name);
    if (!local)
        return strncmp(name, "f64", strlen("f64")) == 0;
    if (local->var || local->value.kind == VALUE_TYPED)
        return holds_f64(local->var ? local->var->type : local->value.expr->type);
    return local->value.kind == VALUE_TYPE && holds_f64(local->value.type);
}

// An error stops an expression before the rest of it is seen, so this reads the statement's words.
const char *check_float_to_advise(Checker *checker) {
    enum { MOST_TOKENS = 200 };
    const Span statement = checker->context->statement;
    Token token = {.end = statement.start};
    for (int i = 0; statement.source && i < MOST_TOKENS && token.end < statement.end; i++) {
        token = lexer_scan(statement.source->text, token.end);
        if (token.kind == TOKEN_OPEN_BRACE)
            break;
        if (brings_f64(checker, statement.source, token))
            return "f64";
    }
    return "f32";
}

Value check_mismatch(Checker *checker, Value value, const char *wanted) {
    if (value.kind == VALUE_POISON)
        return value;
    return check_fail(checker, value.span, "expected %s, found %s", wanted,
                      check_describe(checker, value));
}

bool check_arity(Checker *checker, const char *name, uint32_t given, uint32_t wanted, Span span) {
    if (given != wanted)
        check_error(checker, span, "`%s` takes %u argument%s, but is given %u", name, wanted,
                    plural(wanted), given);
    return given == wanted;
}

static int lower_case(char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

// Insertions, deletions, changes and swaps of neighbours. Case is free.
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length) {
    size_t rows[3][MAX_SUGGESTED_LENGTH + 1] = {{0}};
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            const bool differs = lower_case(a[i - 1]) != lower_case(b[j - 1]);
            row[j] = least(least(above[j], row[j - 1]) + 1, above[j - 1] + differs);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = least(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void check_consider(Suggestion *suggestion, const char *candidate) {
    const size_t written = strlen(suggestion->written), length = strlen(candidate);
    if (written > MAX_SUGGESTED_LENGTH || length > MAX_SUGGESTED_LENGTH)
        return;
    const size_t distance = edit_distance(suggestion->written, written, candidate, length);
    if (distance <= written / 3 && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

const char *check_suggest(Checker *checker, const Suggestion *suggestion) {
    return suggestion->best
               ? session_format(checker->session, "; did you mean `%s`?", suggestion->best)
               : "";
}
