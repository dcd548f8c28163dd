// Hints for syntax errors that come from the ways of C, CUDA or OpenCL, or from a common mistake.
#include "syntax/parse.h"

#include <string.h>

typedef enum { ANYWHERE, AT_TOP, IN_BODY, IN_STRUCT } HintPlace;

// A pattern is tokens with spaces between them, each with alternatives between bars. NAME is any
// name, TYPE the name of a type in C or Ambi, and OPERAND a name or a number.
typedef struct {
    HintPlace place;
    const char *head;   // how the statement starts; the error points there if this is all
    const char *before; // what comes just before the refused token
    const char *at;     // that token, and those after it
    int expected;       // a token that would have been right; or 0
    const char *advice;
    bool is_mid_line; // at the start of a line, the token more likely follows a missing `;`
} SyntaxHint;

#define NO_POINTERS "Ambi has no pointers: "

static const char kernel_advice[] =
    "a kernel is declared as `kernel name(in x: f32[n], out y: f32[n]) for i in n { ... }`";
static const char function_advice[] = "a function is declared as `fn name(x: f32) -> f32 { ... }`";
static const char groups_advice[] =
    "a group kernel names its indexes after its parameters: `groups g in count threads t in 64`";
static const char shared_advice[] = "shared memory is declared as `shared name: f32[256];`";
static const char variable_advice[] =
    "a variable is declared as `let x = 1.0;`, or as `var x: f32 = 1;` if it changes";
static const char array_advice[] = "an array is declared as `var a: f32[4];`";
static const char view_advice[] = NO_POINTERS "memory is passed as a view, such as `in x: f32[n]`";
static const char slice_advice[] =
    "a slice is written `x[lo..hi]`, a whole row `a[i]`, and a column `a[.., j]`";
static const char loop_advice[] =
    "a loop is written `for i in 0..n { ... }`, with `step 2` if need be, or `while true { ... }`";
static const char generic_advice[] =
    "compile-time parameters stand in square brackets: `fn name[T: type](x: T)`";
static const char import_advice[] =
    "write `import std;` and then `std.sum`, or for a file `import \"file.ambi\" as name;`";
static const char top_level_advice[] =
    "only a `const` can stand outside a function: there are no global variables";

// The first that fits is given.
static const SyntaxHint syntax_hints[] = {
    {ANYWHERE, .at = "* /", .advice = "this `*/` closes no comment: comments do not nest"},
    {ANYWHERE, "extern __shared__", .advice = shared_advice},
    {IN_BODY, "__shared__|__local|local NAME NAME", .advice = shared_advice},
    {IN_BODY, "shared NAME NAME|[", .advice = shared_advice},
    {IN_BODY, "shared NAME :", .at = "=",
     .advice = "`shared` memory takes no initial value: write to it, then call `barrier()`"},
    {AT_TOP, "__global__|__kernel|extern", .advice = kernel_advice},
    {AT_TOP, "kernel void NAME", .advice = kernel_advice},
    {AT_TOP, "kernel", .at = "->",
     .advice = "a kernel returns nothing: give it an `out` parameter"},
    {AT_TOP, .before = ", threads", .at = "NAME in", .advice = "no comma stands before `threads`"},
    {AT_TOP, .at = "threads|blocks|grid", .expected = TOKEN_GROUPS, .advice = groups_advice},
    {AT_TOP, .at = "{", .expected = TOKEN_THREADS, .advice = groups_advice},
    {AT_TOP, .before = "groups|threads", .at = "(|OPERAND", .advice = groups_advice},
    {AT_TOP, .before = "groups|threads NAME", .expected = TOKEN_IN, .at = "OPERAND|,|{|=|:|(",
     .advice = groups_advice},

    {AT_TOP, .at = "for NAME in", .expected = TOKEN_COMMA,
     .advice = "a kernel's indexes share one `for`: `for y in h, x in w`"},
    {AT_TOP, .at = "step", .expected = TOKEN_REQUIRES,
     .advice = "a kernel's range has no `step`: count with `ceil_div`, and multiply the index"},
    {AT_TOP, .before = "(|,",
     .at = "const NAME :", .advice = "a view that is only read is marked `in`: `in x: f32[n]`"},
    {AT_TOP, "const if|for",
     .advice = "`const if` and `const for` stand only in a function; here choose with `const X = c "
               "? a : b;`"},
    {AT_TOP, "use|from|require|include NAME|STRING", .advice = import_advice},
    {AT_TOP, "using namespace|std", .advice = import_advice},
    {AT_TOP, "template", .advice = generic_advice},
    {AT_TOP, .before = "fn|kernel|struct NAME", .at = "<", .advice = generic_advice},
    {ANYWHERE, "typedef|using NAME|struct",
     .advice = "a type is named by `const Real = f32;` or declared by `struct Name { x: f32 }`"},
    {AT_TOP, "enum", .advice = "Ambi has no `enum`: declare each value as a `const`"},
    {AT_TOP, "class|union", .advice = "the only kind of record is `struct Name { x: f32 }`"},
    {ANYWHERE, "__constant__|__constant|constant|constexpr NAME NAME",
     .advice = "a constant is declared as `const N = 4;` or `const W: f32[2] = [1, 2];`"},
    {ANYWHERE, "const NAME NAME",
     .advice = "the type follows the name: `const N: i32 = 4;`, or `let` for a run-time value"},
    {AT_TOP, "__device__|__host__|__forceinline__|static|inline|def|func|function",
     .advice = function_advice},
    {AT_TOP, "NAME NAME (", .at = "NAME NAME (", .advice = function_advice},
    {AT_TOP, .before = ")", .at = ":|TYPE", TOKEN_ARROW, "the type of a result follows `->`"},
    {AT_TOP, .before = "-> ( NAME", .at = ",",
     .advice = "a function has one result: return a struct or a vector, or take `out` parameters"},
    {AT_TOP, "let|var", .advice = top_level_advice},
    {AT_TOP, "TYPE NAME", .advice = top_level_advice},
    {AT_TOP, "shared|__shared__",
     .advice = "`shared` memory is declared inside a kernel or a `fn`"},
    {AT_TOP, .before = "import STRING", .at = ";",
     .advice = "an imported file needs a name: `import \"file.ambi\" as name;`"},
    {AT_TOP, .at = "import", .expected = TOKEN_KERNEL,
     .advice = "an import takes no `pub` and no attribute"},
    {AT_TOP, "}", .advice = "this `}` closes nothing"},

    {ANYWHERE, .before = "(|, TYPE", .at = "*|&", TOKEN_COLON, view_advice},
    {ANYWHERE, .before = "(|,", .at = "const TYPE *", TOKEN_NAME, view_advice},
    {AT_TOP, .before = "(|, __global|global|__local|local|__constant", .at = "NAME|const",
     .advice = view_advice},
    {AT_TOP, .before = ":", .at = "*|&", .advice = view_advice},
    {AT_TOP, .before = ": NAME", .at = "*|&", .advice = view_advice},
    {AT_TOP, .before = ": in|out|inout", .at = "NAME",
     .advice = "the mode comes before the name: `out y: f32[n]`"},
    {AT_TOP, .before = "NAME :", .at = "in",
     .advice = "the mode comes before the name: `in x: f32[n]`"},
    {AT_TOP, .before = "TYPE", .at = "NAME", TOKEN_COLON,
     "the name comes first, and then its type: `x: f32`"},
    {AT_TOP, "fn|host|kernel|pub", .before = ": TYPE", .at = "=", TOKEN_CLOSE_PAREN,
     "only a compile-time parameter can have a default: `name[N: i32 = 4](...)`"},
    {IN_STRUCT, .at = ";", .advice = "fields are separated by `,`"},

    {IN_BODY, "for (", .advice = loop_advice},
    {IN_BODY, "for NAME =|:|NAME", .advice = loop_advice},
    {IN_BODY, "for", .at = ",", .expected = TOKEN_OPEN_BRACE,
     .advice = "a `for` statement has one index: nest another inside it"},
    {IN_BODY, "switch", .at = "{|NAME", .advice = "Ambi has no `switch`: write `if` and `else if`"},
    {IN_BODY, "do|loop {", .advice = "write `while true { ... }`, and leave it with `break`"},
    {IN_BODY, "goto NAME", .advice = "Ambi has no `goto`: use `break`, `continue` or `return`"},
    {IN_BODY, "assert|print OPERAND|STRING|!",
     .advice = "this is a call, so it needs parentheses: `assert(x > 0);`"},
    {IN_BODY, .at = "if", .expected = TOKEN_SEMICOLON, .before = "OPERAND|]|)",
     .advice = "to choose a value, write `condition ? a : b`", .is_mid_line = true},
    {IN_BODY, "elif", .at = "OPERAND|{|!", .advice = "write `else if`"},
    {IN_BODY, "else", .at = "else", .advice = "this `else` follows no `if`"},
    {IN_BODY, "let mut NAME", .advice = "a variable that changes is declared with `var`"},
    {IN_BODY, "let|var NAME NAME", .advice = variable_advice},
    {IN_BODY, "let|var|TYPE NAME [", .advice = array_advice},
    {IN_BODY, "TYPE [", "]", "NAME", .advice = array_advice},
    {IN_BODY, "let|var|shared|buffer NAME ,",
     .advice = "each variable needs a declaration of its own"},
    {IN_BODY, "let|var|const|shared|buffer", .at = ", NAME =|:", .expected = TOKEN_SEMICOLON,
     .advice = "each variable needs a declaration of its own"},
    {IN_BODY, "buffer NAME =|[|NAME",
     .advice = "device memory is declared as `buffer name: f32[n];`"},
    {IN_BODY, "var NAME ;", .advice = "a `var` needs a type or a value: `var x: f32;`"},
    {IN_BODY, "let", .at = ";", .expected = TOKEN_COLON, .advice = "a `let` needs a value"},
    {IN_BODY, "static|register|volatile|TYPE NAME", .advice = variable_advice},
    {IN_BODY, "NAME NAME =", .advice = variable_advice},
    {IN_BODY, "fn|kernel|struct|import|pub",
     .advice = "this declaration belongs at the top level of the file, outside any function"},
    {IN_BODY, "@", .at = "let|var|if|while|NAME|{", .expected = TOKEN_FOR,
     .advice = "among statements, only a `for` takes an attribute"},
    {IN_BODY, "if|while|else", .at = "=", .advice = "`=` assigns: to compare, write `==`"},
    {IN_BODY, .at = "=", .expected = TOKEN_STAR,
     .advice = "an assignment is a statement and has no value: to compare, write `==`"},
    {ANYWHERE, ";", .advice = "this `;` ends nothing: delete it"},

    {ANYWHERE, .before = "( TYPE )", .at = "OPERAND",
     .advice = "a conversion is written as a call: `f32(x)`"},
    {ANYWHERE, .at = "as", .expected = TOKEN_STAR,
     .advice = "a conversion is written as a call: `f32(x)`"},
    {ANYWHERE, .at = "->", .expected = TOKEN_STAR, .advice = NO_POINTERS "a field is `value.name`"},
    {ANYWHERE, .before = "(|[|,|=|return|;|{|}", .at = "*|& NAME", TOKEN_MINUS,
     NO_POINTERS "name the variable or the element itself, as in `atomic_add(x[i], 1)`"},
    {ANYWHERE, .before = "( TYPE *", .at = ")",
     .advice = NO_POINTERS "`bitcast[T](x)` reads a value's bits as another type"},
    {ANYWHERE, .before = "[", .at = "+|* ]|,",
     .advice = "an operator cannot be passed: name a function, such as `std.add` or `std.mul`"},
    {ANYWHERE, .before = "(|[|,|=|return", .at = "+", TOKEN_MINUS, "Ambi has no unary `+`"},
    {ANYWHERE, .before = "(|,|=|return", .at = "{", TOKEN_MINUS,
     "an array is written `[1, 2, 3]`, a vector `f32x3(1, 2, 3)`, and a struct `Name(x = 1)`"},
    {ANYWHERE, .before = "=|return NAME",
     .at = "{ NAME :", .advice = "a struct is made by a call: `Name(x = 1, y = 2)`"},
    {ANYWHERE, .before = "(|,|=|return", .at = "if", TOKEN_MINUS,
     "`if` is a statement: to choose a value, write `condition ? a : b`"},
    {ANYWHERE, .at = "and", .expected = TOKEN_AND, .advice = "write `&&` for `and`"},
    {ANYWHERE, .at = "or", .expected = TOKEN_OR, .advice = "write `||` for `or`"},
    {ANYWHERE, .before = "not", .at = "NAME", TOKEN_OR, "write `!` for `not`"},
    {ANYWHERE, .before = "< TYPE", .at = ">",
     .advice = "compile-time arguments stand in square brackets: `name[f32](x)`"},
    {ANYWHERE, .at = "<|<=|>|>=|==|!=", .expected = TOKEN_STAR,
     .advice = "comparisons do not chain: write `a < b && b < c`, or add parentheses"},
    {IN_BODY, .before = "[|,", .at = ": ]|,|OPERAND", .advice = slice_advice},
    {IN_BODY, .before = "[ OPERAND", .at = ":", .advice = slice_advice},
    {ANYWHERE, .before = "[", .at = "..", .advice = "a slice needs both ends: `x[0..n]`"},
    {ANYWHERE, .before = "..", .at = "]", .advice = "a slice needs both ends: `x[i..len(x)]`"},
    {IN_BODY, "if|else|while|for", .at = "NAME|return|break|continue|let|var|for|while",
     .expected = TOKEN_OPEN_BRACE, .advice = "expected `{`: a body always stands in braces"},
};

static bool is_type_name(const Parser *p, Token token) {
    // A width or a number of lanes may follow: `float4`, `uint32_t`, `f32x3`.
    static const char *const stems[] = {
        "auto",   "bool",  "char",   "dim",    "double", "float", "half",  "int",
        "long",   "short", "signed", "size_t", "uchar",  "uint",  "ulong", "unsigned",
        "ushort", "void",  "bf16",   "boolx",  "f16",    "f32",   "f64",   "i16",
        "i32",    "i64",   "i8",     "u16",    "u32",    "u64",   "u8",
    };
    const char *text = p->source->text + token.start;
    const size_t length = token.end - token.start;
    for (size_t i = 0; token.kind == TOKEN_NAME && i < COUNT_OF(stems); i++) {
        const size_t stem = strlen(stems[i]);
        if (strncmp(text, stems[i], stem) == 0 &&
            stem + strspn(text + stem, "0123456789x_t") == length)
            return true;
    }
    return false;
}

static bool matches_word(const Parser *p, Token token, const char *word) {
    if (strcmp(word, "NAME") == 0)
        return token_is_name(token);
    if (strcmp(word, "OPERAND") == 0)
        return token_is_name(token) || token_is_number(token);
    if (strcmp(word, "STRING") == 0)
        return token.kind == TOKEN_STRING;
    return strcmp(word, "TYPE") == 0 ? is_type_name(p, token) : token_is(p, token, word);
}

// Matches one token of a pattern, and moves past it.
static bool matches_step(const Parser *p, Token token, const char **pattern) {
    bool matches = false;
    char separator;
    do {
        char word[sizeof "__forceinline__"] = {0};
        const size_t length = strcspn(*pattern, "| ");
        memcpy(word, *pattern, length < sizeof word ? length : sizeof word - 1);
        matches |= matches_word(p, token, word);
        separator = (*pattern)[length];
        *pattern += length + (separator != '\0');
    } while (separator == '|');
    return matches;
}

static bool matches_from(const Parser *p, Token token, const char *pattern) {
    for (; pattern && *pattern; token = token_after(p, token))
        if (!matches_step(p, token, &pattern))
            return false;
    return true;
}

static bool matches_before(const Parser *p, const char *pattern) {
    int back = 0;
    for (const char *at = pattern; at && *at; at++)
        back += *at == ' ';
    for (; pattern && back >= 0; back--)
        if (!matches_step(p, p->before[back], &pattern))
            return false;
    return true;
}

static bool is_in_place(const Parser *p, HintPlace place) {
    switch (place) {
    case AT_TOP: return p->file && parser_block_depth(p) == 0;
    case IN_BODY: return parser_block_depth(p) > 0;
    case IN_STRUCT: return p->is_in_struct && p->depth == 1;
    default: return true;
    }
}

// One letter added, dropped or changed, or two swapped.
static bool is_slip_for(const char *text, size_t length, const char *word) {
    size_t word_length = strlen(word);
    for (; length && word_length && *text == *word; length--, word_length--)
        text++, word++;
    while (length && word_length && text[length - 1] == word[word_length - 1])
        length--, word_length--;
    if (length == 2 && word_length == 2)
        return text[0] == word[1] && text[1] == word[0];
    return length <= 1 && word_length <= 1 && length + word_length > 0;
}

static bool explain_misspelt_keyword(Parser *p) {
    static const char *const keywords[] = {"buffer", "const",  "else", "for",    "host",
                                           "import", "kernel", "let",  "return", "shared",
                                           "struct", "test",   "var",  "while"};
    const Token head = p->head;
    const bool is_early = p->current.start == head.start ||
                          (p->before[0].start == head.start && !p->current.starts_line);
    if (head.kind != TOKEN_NAME || !is_early || !p->file)
        return false;
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (is_slip_for(p->source->text + head.start, head.end - head.start, keywords[i])) {
            const Span span = token_span(p, head);
            report_error(p->session, span, "`%s` is no keyword; did you mean `%s`?",
                         span_text(p->session, span), keywords[i]);
            return true;
        }
    return false;
}

static bool explain_reserved_word(Parser *p, const bool *expected) {
    // In `f(in: f32)` the word has been taken for a mode.
    const bool was_mode = p->before[0].kind == TOKEN_IN && p->current.kind == TOKEN_COLON;
    const bool is_misused = token_is_reserved(p->current) && !p->current.starts_line &&
                            matches_from(p, token_after(p, p->current), ":|=|(|[|in|{");
    if (!expected[TOKEN_NAME] || expected[TOKEN_INTEGER] || !(was_mode || is_misused))
        return false;
    const Token word = was_mode ? p->before[0] : p->current;
    report_error(p->session, token_span(p, word), "`%s` is a reserved word, and cannot be a name",
                 grammar_spelling(word.kind));
    return true;
}

// In `x // 2;` the comment takes the statement's end with it.
static bool explain_floor_division(Parser *p, const bool *expected) {
    const char *text = p->source->text;
    const uint32_t start = p->before[0].end + (uint32_t)strspn(text + p->before[0].end, " \t");
    if (!expected[TOKEN_STAR] || strncmp(text + start, "//", 2) != 0)
        return false;
    size_t end = start + strcspn(text + start, "\r\n");
    while (text[end - 1] == ' ')
        end--;
    if (!strchr(";{}", text[end - 1]))
        return false;
    report_error(p->session, (Span){p->source, start, start + 2},
                 "`//` starts a comment: to divide and round down, write `floor_div(a, b)`");
    return true;
}

bool parser_give_hint(Parser *p, const bool *expected) {
    if (explain_floor_division(p, expected) || explain_reserved_word(p, expected) ||
        explain_misspelt_keyword(p))
        return true;
    for (const SyntaxHint *hint = syntax_hints; hint < syntax_hints + COUNT_OF(syntax_hints);
         hint++)
        if (is_in_place(p, hint->place) && !(hint->is_mid_line && p->current.starts_line) &&
            (!hint->expected || expected[hint->expected]) && matches_from(p, p->head, hint->head) &&
            matches_before(p, hint->before) && matches_from(p, p->current, hint->at)) {
            report_error(p->session, token_span(p, hint->at ? p->current : p->head), "%s",
                         hint->advice);
            return true;
        }
    return false;
}
