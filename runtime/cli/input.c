// One `name=value` of a call: a literal, a generated array or a file.
#include "cli/input.h"
#include "cli/generator.h"
#include "cli/image.h"
#include "cli/literal.h"
#include "cli/message.h"
#include "cli/npy.h"

#include <string.h>

static const char NPY_AND_PNG_INITIALS[] = "\x93\x89";

static const char *const SCALAR_NAMES[] = {
    [AMBI_BOOL] = "bool", [AMBI_I8] = "i8",         [AMBI_I16] = "i16",       [AMBI_I32] = "i32",
    [AMBI_I64] = "i64",   [AMBI_U8] = "u8",         [AMBI_U16] = "u16",       [AMBI_U32] = "u32",
    [AMBI_U64] = "u64",   [AMBI_F16] = "f16",       [AMBI_BF16] = "bf16",     [AMBI_F32] = "f32",
    [AMBI_F64] = "f64",   [AMBI_F8E4M3] = "f8e4m3", [AMBI_F8E5M2] = "f8e5m2",
};

static const Layout *struct_layout(Arena *arena, const ambi_type *type) {
    const size_t count = ambi_type_part_count(type);
    Member *members = arena_allocate(arena, count, sizeof *members);
    for (size_t i = 0; i < count; i++)
        members[i] =
            (Member){ambi_type_part_name(type, i), input_layout(arena, ambi_type_part(type, i)),
                     ambi_type_part_offset(type, i)};
    Layout *layout = arena_allocate(arena, 1, sizeof *layout);
    *layout = (Layout){.kind = LAYOUT_STRUCT,
                       .name = ambi_type_name(type),
                       .size = ambi_type_size(type),
                       .count = count,
                       .members = members};
    return layout;
}

const Layout *input_layout(Arena *arena, const ambi_type *type) {
    const ambi_kind kind = ambi_type_kind(type);
    if (kind == AMBI_STRUCT)
        return struct_layout(arena, type);
    if (kind != AMBI_VECTOR && kind != AMBI_ARRAY)
        return layout_scalar(SCALAR_NAMES[kind]);
    Layout *list = layout_list(arena, input_layout(arena, ambi_type_part(type, 0)),
                               ambi_type_part_count(type));
    if (kind == AMBI_VECTOR)
        list->name = ambi_type_name(type);
    return list;
}

static bool spells_scalar(const char *text) {
    Text ignored = {0};
    uint64_t bits;
    const bool is_scalar =
        literal_scalar(text, strlen(text), layout_scalar("f64"), &bits, &ignored) ||
        literal_scalar(text, strlen(text), layout_scalar("bool"), &bits, &ignored);
    text_free(&ignored);
    return is_scalar;
}

// A file named `12` or `true` must not change what a command means.
static bool names_file(const char *text) {
    if (file_has_extension(text, ".npy") || file_has_extension(text, ".png") ||
        strcmp(text, "-") == 0 || os_is_absolute(text))
        return true;
    return !spells_scalar(text) && *text != '[' && !generator_named(text) && os_exists(text);
}

// Puts `name=value: ` before the reason.
static bool blame(Arena *arena, const Input *input, Text *why) {
    const bool is_long = input->kind == INPUT_WRITTEN && strlen(input->text) > 40;
    return REFUSE(why, "%s=%s: %s", input->name, is_long ? "..." : input->text,
                  arena_take(arena, why));
}

bool input_open(Arena *arena, Input *input, Text *why) {
    Bytes bytes;
    if (!names_file(input->text))
        return true;
    if (!file_read_known(arena, input->text, NPY_AND_PNG_INITIALS, &bytes, why))
        return false;
    const char *start = (const char *)bytes.data;
    const bool is_png = strncmp(start, "\x89PNG", 4) == 0 || strncmp(start, "\xff\xd8", 2) == 0 ||
                        (*start != '\x93' && file_has_extension(input->text, ".png"));
    input->kind = is_png ? INPUT_PNG : INPUT_NPY;
    return (is_png ? image_decode : npy_decode)(arena, bytes, &input->file, why) ||
           blame(arena, input, why);
}

bool input_probe(const Input *input, ambi_arg *probe) {
    Array all;
    if (input->kind == INPUT_WRITTEN || !array_unfold(&input->file, &all) ||
        all.rank > AMBI_MAX_AXES)
        return false;
    all.rank -= input->kind == INPUT_PNG && all.shape[2] == 1;
    for (ambi_kind kind = AMBI_BOOL; kind <= AMBI_F8E5M2; kind++)
        if (SCALAR_NAMES[kind] && all.element == layout_scalar(SCALAR_NAMES[kind])) {
            *probe = ambi_named(input->name, ambi_shaped(ambi_array(kind, all.data, 0),
                                                         (size_t)all.rank, all.shape));
            return true;
        }
    return false;
}

// For an array that is written with no bracket: a missing file, or a misspelt generator.
static bool refuse_word(Arena *arena, const char *text, int rank, Text *why) {
    const Words generators = {(const char *[]){"zeros:", "ones:", "iota:", "random:"}, 4};
    const char *start = arena_format(arena, "%.*s:", (int)strcspn(text, ":"), text);
    const char *suggestion = message_suggestion(arena, start, generators);
    if (*suggestion)
        return REFUSE(why, "a generated value is written as in zeros:4x4%s", suggestion);
    text_put(why, "there is no such file, and ");
    return literal_refuse_rank(rank, why);
}

static int rank_given(const Input *input, const Array *declared) {
    const char *text = input->text;
    if (input->kind == INPUT_PNG) // its channels are an axis only where one more is needed
        return declared->rank > 3 ? 3 : 2;
    if (input->kind == INPUT_NPY)
        return input->file.rank + layout_axes(input->file.element) - layout_axes(declared->element);
    if (generator_named(text))
        return generator_rank(text);
    const bool is_literal = strchr(text, '[') || spells_scalar(text);
    return is_literal ? literal_rank(text, declared->element, declared->rank) : declared->rank;
}

bool input_choose_rank(Arena *arena, const Input *input, Array *array, Text *why) {
    const int least = array->rank - 1;
    array->rank = rank_given(input, array);
    if (array->rank >= least && array->rank <= AMBI_MAX_AXES)
        return true;
    text_format(why, "it has too %s axes: the parameter takes an array of %s, of rank %d to %d",
                array->rank < least ? "few" : "many", array->element->name, least, AMBI_MAX_AXES);
    return blame(arena, input, why);
}

bool input_read(Arena *arena, const Input *input, uint64_t seed, Array *array, Text *why) {
    const Array wanted = *array;
    bool read;
    if (input->kind != INPUT_WRITTEN) {
        *array = input->file;
        read = (input->kind == INPUT_PNG ? image_conform : array_conform)(
            arena, array, wanted.element, wanted.rank, why);
    } else if (generator_named(input->text)) {
        read = generator_read(arena, input->text, input->name, seed, array, why);
    } else if (array->rank && !strchr(input->text, '[')) {
        read = refuse_word(arena, input->text, array->rank, why);
    } else {
        read = literal_read(arena, input->text, array, why);
    }
    return read || blame(arena, input, why);
}
