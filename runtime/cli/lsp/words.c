// Keywords, and the names that have a meaning in one kind of place alone.
#include "cli/lsp/names.h"

#include <string.h>

// Each list ends in a row of NULL.
typedef struct {
    const char *name, *documentation;
} Word;

static const Word ATTRIBUTES[] = {
    {"backward", "`@backward(rule)`: the function that gives this one's gradient."},
    {"differentiable", "`@differentiable(x, w)`: declares `NAME_backward`, for these gradients."},
    {"faults", "`@faults(\"text\")`: the test must fault or be refused, with this text."},
    {"in_place", "`@in_place(x, y)`: these two of the kernel's views may be the very same."},
    {"math", "`@math(mode)`: how this declaration computes `exp`, `sin` and their kin."},
    {"ptx", "`@ptx(\"text\")`: what NVIDIA's GPUs run in place of this function's body."},
    {"stages",
     "`@stages(3)`: how many trips of a tile kernel's loop have their factors in shared memory."},
    {"threads", "`@threads(256)`: the threads of each group of a tile kernel."},
    {"tune", "`@tune(TILE = [16, 32])`: the values that `ambi tune` tries."},
    {"unchecked", "This declaration is not checked for faults, except by `sim`."},
    {"unroll", "`@unroll` or `@unroll(4)`: unrolls a `for` fully, or by a count."},
    {0},
};

static const Word MATH_MODES[] = {
    {"precise", "The device's own library."},
    {"reproducible", "The same bits on every device."},
    {"fast", "The hardware's approximations."},
    {0},
};

static const Word TYPE_KINDS[] = {
    {"type", "Any type of value."},
    {"number", "Any scalar integer or float type."},
    {"int", "Any scalar integer type."},
    {"float", "Any scalar float type."},
    {0},
};

static const Word MODULES[] = {{"std", "The standard library."}, {0}};

static void add_word(const Cursor *cursor, Word word, Meanings *names) {
    PUSH(cursor->session, *names,
         ((Meaning){MEANS_WORD, {.text = word.name}, .documentation = word.documentation}));
}

static const Word *words_in_brackets(const Cursor *cursor) {
    Cursor owner = cursor_at_opener(*cursor);
    const int opener = owner.word.kind;
    cursor_step_back(&owner);
    const int before = cursor_follows(&owner);
    if (opener == TOKEN_OPEN_PAREN && before == TOKEN_AT &&
        strcmp(cursor_word(&owner), "math") == 0)
        return MATH_MODES;
    const bool is_declared = before == TOKEN_FN || before == TOKEN_KERNEL || before == TOKEN_STRUCT;
    return opener == TOKEN_OPEN_BRACKET && is_declared && cursor_follows(cursor) == TOKEN_COLON
               ? TYPE_KINDS
               : NULL;
}

bool names_add_words(const Cursor *cursor, Meanings *names) {
    const int before = cursor_follows(cursor);
    const Word *words = before == TOKEN_AT       ? ATTRIBUTES
                        : before == TOKEN_IMPORT ? MODULES
                                                 : words_in_brackets(cursor);
    for (const Word *word = words; word && word->name; word++)
        add_word(cursor, *word, names);
    return words && words != TYPE_KINDS;
}

void names_add_keywords(const Cursor *cursor, Meanings *names) {
    for (int kind = TOKEN_BUFFER; kind <= TOKEN_WHILE; kind++)
        add_word(cursor, (Word){grammar_spelling(kind), NULL}, names);
}
