// Users' names and text as C that any C or C++ compiler takes for nothing else.
#include "cli/c_text.h"
#include "cli/message.h"
#include "os/os.h"

#include <string.h>

enum { BYTES_A_LINE = 20 };

// The keywords of C23 and C++23, and the lower-case macros of common headers and compilers.
static const char TAKEN[] =
    " I alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await"
    " co_return co_yield compl complex concept const const_cast consteval constexpr constinit"
    " continue decltype default delete do double dynamic_cast else enum errno explicit export"
    " extern false float for friend goto i386 if imaginary inline int linux long math_errhandling"
    " mutable namespace new noexcept noreturn not not_eq nullptr operator or or_eq private"
    " protected public register reinterpret_cast requires restrict return short signed sizeof"
    " static static_assert static_cast stderr stdin stdout struct switch template this"
    " thread_local throw true try typedef typeid typename typeof typeof_unqual union unix unsigned"
    " using virtual void volatile while xor xor_eq ";

// What the header's own functions call their parameters and variables.
static const char TAKEN_IN_FUNCTIONS[] = " args device entry error program shapes stream ";

static bool is_upper(char character) {
    return character >= 'A' && character <= 'Z';
}

static bool is_alphanumeric(char character) {
    return is_upper(character) || (character >= 'a' && character <= 'z') ||
           (character >= '0' && character <= '9');
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static bool is_taken(Arena *arena, const char *stem, const char *prefix, bool is_parameter) {
    const size_t length = strlen(stem);
    const char *padded = arena_format(arena, " %s ", stem);
    const bool like_macro = length > 2 && !strpbrk(stem, "abcdefghijklmnopqrstuvwxyz");
    const bool like_type = length > 2 && strcmp(stem + length - 2, "_t") == 0;
    return like_macro || like_type || strstr(TAKEN, padded) || starts_with(stem, "ambi_") ||
           starts_with(stem, arena_format(arena, "%s_", prefix)) ||
           (is_parameter && strstr(TAKEN_IN_FUNCTIONS, padded));
}

const char *c_local_name(Arena *arena, const char *name, const char *prefix, bool is_parameter) {
    // Each rule also covers its own results, so that `class` and `class_` do not meet.
    const char *rest = name + strspn(name, "u");
    if (rest[0] == '_' && (rest[1] == '_' || is_upper(rest[1])))
        return arena_format(arena, "u%s", name);
    size_t length = strlen(name);
    while (length && name[length - 1] == '_')
        length--;
    const bool taken = is_taken(arena, arena_copy(arena, name, length), prefix, is_parameter);
    return taken ? arena_format(arena, "%s_", name) : name;
}

char *c_word(Arena *arena, const char *text, size_t length) {
    Text word = {0};
    for (size_t i = 0; i < length; i++) {
        if (!is_alphanumeric(text[i]))
            continue;
        if (word.length && !is_alphanumeric(text[i - 1]))
            text_put_char(&word, '_');
        text_put_char(&word, text[i]);
    }
    return arena_take(arena, &word);
}

const char *c_claim(Arena *arena, json_t *taken, const char *prefix, const char *name) {
    const char *claimed = arena_format(arena, "%s_%s", prefix, name);
    while (!set_add(taken, claimed))
        claimed = arena_format(arena, "%s_", claimed);
    return claimed;
}

static bool is_usable_prefix(const char *prefix) {
    return *prefix > '9' && strcmp(prefix, "ambi") != 0;
}

const char *c_choose_prefix(Command *command, const char *path) {
    const char *given = command_option(command, OPTION_PREFIX);
    if (given) {
        if (is_usable_prefix(given) &&
            strcmp(c_word(&command->arena, given, strlen(given)), given) == 0)
            return given;
        command_misuse(
            command, "--prefix takes a C name other than `ambi`, with no underscore at either end");
        return NULL;
    }
    const char *base = path + os_folder_length(path);
    const char *word = c_word(&command->arena, base, strcspn(base, "."));
    return is_usable_prefix(word)
               ? word
               : arena_format(&command->arena, "kernels%s%s", *word ? "_" : "", word);
}

void c_string(Text *out, const char *text) {
    text_put_char(out, '"');
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        const bool plain = *at >= ' ' && *at <= '~';
        text_format(out, !plain ? "\\%03o" : strchr("\"\\?", *at) ? "\\%c" : "%c", *at);
    }
    text_put_char(out, '"');
}

void c_comment(Text *out, const char *text) {
    text_put(out, "/* ");
    for (; *text; text++) {
        const bool joins = starts_with(text, "*/") || starts_with(text, "/*") ||
                           starts_with(text, "??"); // a trigraph
        if (*text == '\n')
            text_put(out, text[1] ? "\n * " : "");
        else
            text_put_char(out, (unsigned char)*text < ' ' ? ' ' : *text);
        if (joins)
            text_put_char(out, ' ');
    }
    text_put(out, " */\n");
}

void c_bytes(Text *out, const char *name, const void *bytes, size_t size) {
    text_format(out, "    static const unsigned char %s[] = {", name);
    for (size_t i = 0; i < size; i++)
        text_format(out, i % BYTES_A_LINE ? "%d," : "\n        %d,",
                    ((const unsigned char *)bytes)[i]);
    text_put(out, "0};\n");
}
