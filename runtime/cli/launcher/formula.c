// The reflection's formulas as C. Integers are worked out in 64 bits, and a step that would wrap in
// Ambi refuses the launch, so a launcher never disagrees with its kernel.
#include "cli/c_text.h"
#include "cli/launcher/launcher.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *text;
    const json_t *type; // of the reflection; NULL for a size, a literal or a condition
    bool is_literal, is_float;
} Term;

static bool is_one_of(const char *word, Arena *arena, const char *list) {
    return strstr(list, arena_format(arena, " %s ", word));
}

static Term unknown(Launcher *launcher, const char *what) {
    if (!launcher->unknown)
        launcher->unknown = what;
    return (Term){.text = "0"};
}

static bool is_integer(Launcher *launcher, const char *type) {
    return is_one_of(type, launcher->arena, " i8 i16 i32 i64 u8 u16 u32 u64 ");
}

static const char *fitted(Launcher *launcher, const char *text, const json_t *type) {
    const char *name = json_string_value(type);
    if (!name || strcmp(name, "i64") == 0 || !is_integer(launcher, name))
        return text;
    if (*name == 'i')
        return arena_format(launcher->arena, "ambi_launch_fit(&ambi_s, %s, INT%s_MIN, INT%s_MAX)",
                            text, name + 1, name + 1);
    return arena_format(launcher->arena, "ambi_launch_fit(&ambi_s, %s, 0, %sINT%s_MAX)", text,
                        strcmp(name, "u64") == 0 ? "" : "U", name + 1);
}

// A parameter or a field.
static Term stored(Launcher *launcher, const char *text, const json_t *type) {
    const char *name = json_string_value(type);
    if (!name)
        return (Term){.text = text, .type = type};
    if (is_one_of(name, launcher->arena, " f32 f64 "))
        return (Term){.text = text, .is_float = true};
    if (strcmp(name, "bool") != 0 && !is_integer(launcher, name))
        return unknown(launcher, name);
    text = arena_format(launcher->arena, "(int64_t)%s", text);
    return (Term){strcmp(name, "u64") == 0 ? fitted(launcher, text, type) : text, type, 0, 0};
}

static Term variable(Launcher *launcher, const char *name) {
    const json_t *parameter = launcher_find(json_object_get(launcher->kernel, "parameters"), name);
    const char *local = launcher_local(launcher, name);
    if (!parameter)
        return (Term){.text = local};
    if (strcmp(launcher_text(parameter, "mode"), "value") != 0)
        return unknown(launcher, name);
    return stored(launcher, local, json_object_get(parameter, "type"));
}

static Term field(Launcher *launcher, Term whole, const char *name) {
    const json_t *number = json_object_get(whole.type, "struct");
    if (!number)
        return unknown(launcher, name);
    const json_t *record = json_array_get(json_object_get(launcher->reflection, "structs"),
                                          (size_t)json_integer_value(number));
    const char *local = c_local_name(launcher->arena, name, launcher->prefix, false);
    return stored(launcher, arena_format(launcher->arena, "%s.%s", whole.text, local),
                  json_object_get(launcher_find(json_object_get(record, "fields"), name), "type"));
}

static Term float_constant(Launcher *launcher, const char *type, const char *digits) {
    const bool is_finite = !strpbrk(digits, "nN");
    if (!is_finite || !is_one_of(type, launcher->arena, " f32 f64 "))
        return unknown(launcher, digits);
    const char *text = arena_format(launcher->arena, "(%s%s%s)", digits,
                                    strpbrk(digits, ".e") ? "" : ".0", type[1] == '3' ? "f" : "");
    return (Term){.text = text, .is_float = true};
}

static const char *checked_name(const char *operation) {
    static const char *const NAMES[][2] = {
        {"+", "add"},       {"-", "subtract"},        {"*", "multiply"},         {"/", "divide"},
        {"%", "remainder"}, {"ceil_div", "ceil_div"}, {"floor_div", "floor_div"}};
    for (size_t i = 0; i < sizeof NAMES / sizeof *NAMES; i++)
        if (strcmp(NAMES[i][0], operation) == 0)
            return NAMES[i][1];
    return NULL;
}

static Term binary(Launcher *launcher, const char *head, Term a, Term b) {
    Arena *arena = launcher->arena;
    const json_t *type = a.is_literal ? b.type : a.type;
    const char *infix = arena_format(arena, "(%s %s %s)", a.text, head, b.text);
    if (is_one_of(head, arena, " == != < <= > >= && || "))
        return (Term){.text = infix};
    if (a.is_float || b.is_float)
        return unknown(launcher, head);
    if (is_one_of(head, arena, " & | ^ "))
        return (Term){.text = infix, .type = type};
    if (is_one_of(head, arena, " min max "))
        return (Term){.text = arena_format(arena, "ambi_launch_%s(%s, %s)", head, a.text, b.text),
                      .type = type};
    if (!checked_name(head))
        return unknown(launcher, head);
    const char *call =
        arena_format(arena, "ambi_launch_%s(&ambi_s, %s, %s)", checked_name(head), a.text, b.text);
    return (Term){.text = fitted(launcher, call, type), .type = type};
}

// A count past the width is left to the kernel's own rule, by refusing it.
static Term shift(Launcher *launcher, const char *head, Term a, Term b) {
    if (a.is_literal)
        return unknown(launcher, head);
    const char *name = json_string_value(a.type);
    const long width = name ? strtol(name + 1, NULL, 10) : 64;
    const Term power = {.text = arena_format(launcher->arena,
                                             "((int64_t)1 << ambi_launch_fit(&ambi_s, %s, 0, %ld))",
                                             b.text, width < 64 ? width - 1 : 62)};
    return binary(launcher, *head == '<' ? "*" : "floor_div", a, power);
}

static Term unary(Launcher *launcher, const json_t *name, Term a) {
    const char *head = json_string_value(name);
    if (*head == '!' || (*head == '-' && a.is_float)) {
        a.text = arena_format(launcher->arena, "(%s%s)", head, a.text);
        return a;
    }
    if (*head == '-')
        return binary(launcher, head, (Term){.text = "0", .is_literal = true}, a);
    if (a.is_float || !is_integer(launcher, head))
        return unknown(launcher, head);
    return (Term){.text = fitted(launcher, a.text, name), .type = name};
}

static Term term_of(Launcher *launcher, const json_t *formula);

static Term operation(Launcher *launcher, const json_t *list) {
    const char *head = json_string_value(json_array_get(list, 0));
    const char *first = json_string_value(json_array_get(list, 1));
    const char *second = json_string_value(json_array_get(list, 2));
    if (is_one_of(head, launcher->arena, " call source "))
        return unknown(launcher, first);
    if (strcmp(head, "float") == 0)
        return float_constant(launcher, first, second);
    const Term a = term_of(launcher, json_array_get(list, 1));
    if (*head == '.')
        return field(launcher, a, second);
    if (json_array_size(list) == 2)
        return unary(launcher, json_array_get(list, 0), a);
    const Term b = term_of(launcher, json_array_get(list, 2));
    if (json_array_size(list) == 3)
        return is_one_of(head, launcher->arena, " << >> ") ? shift(launcher, head, a, b)
                                                           : binary(launcher, head, a, b);
    if (*head != '?')
        return unknown(launcher, head);
    const Term c = term_of(launcher, json_array_get(list, 3));
    Term chosen = b.is_literal ? c : b;
    chosen.text = arena_format(launcher->arena, "(%s ? %s : %s)", a.text, b.text, c.text);
    return chosen;
}

static Term term_of(Launcher *launcher, const json_t *formula) {
    if (json_is_array(formula))
        return operation(launcher, formula);
    if (json_is_string(formula))
        return variable(launcher, json_string_value(formula));
    const bool is_least = json_integer_value(formula) == INT64_MIN;
    return (Term){.text = is_least ? "INT64_MIN" : launcher_describe(launcher, formula),
                  .is_literal = true};
}

const char *launcher_formula(Launcher *launcher, const json_t *formula) {
    return term_of(launcher, formula).text;
}

static const char *operand(Launcher *launcher, const json_t *list, size_t index) {
    const char *text = launcher_describe(launcher, json_array_get(list, index));
    return strchr(text, ' ') ? arena_format(launcher->arena, "(%s)", text) : text;
}

static const char *describe_call(Launcher *launcher, const json_t *list, size_t name) {
    Text text = {0};
    for (size_t i = name; i < json_array_size(list); i++)
        text_format(&text, "%s%s%s", i > name + 1 ? ", " : "",
                    launcher_describe(launcher, json_array_get(list, i)), i == name ? "(" : "");
    text_put_char(&text, ')');
    return arena_take(launcher->arena, &text);
}

const char *launcher_describe(Launcher *launcher, const json_t *formula) {
    Arena *arena = launcher->arena;
    if (json_is_integer(formula))
        return arena_format(arena, "%" JSON_INTEGER_FORMAT, json_integer_value(formula));
    if (json_is_boolean(formula))
        return json_is_true(formula) ? "true" : "false";
    if (json_is_string(formula))
        return json_string_value(formula);
    const char *head = json_string_value(json_array_get(formula, 0));
    const size_t count = json_array_size(formula) - 1;
    if (is_one_of(head, arena, " float source "))
        return json_string_value(json_array_get(formula, count));
    if (*head >= 'a' && *head <= 'z')
        return describe_call(launcher, formula, strcmp(head, "call") == 0);
    const char *a = operand(launcher, formula, 1);
    if (count == 1)
        return arena_format(arena, "%s%s", head, a);
    const char *b = operand(launcher, formula, 2);
    if (count == 3)
        return arena_format(arena, "%s ? %s : %s", a, b, operand(launcher, formula, 3));
    return arena_format(arena, *head == '.' ? "%s%s%s" : "%s %s %s", a, head, b);
}
