// Reads a .npy file: a header that is a Python dictionary, and then the elements.
#include "cli/npy.h"

#include <string.h>

enum { MAX_NESTING = 32, MAX_HEADER_BYTES = 1 << 20, MAX_ELEMENT_BYTES = 1 << 30 };

// A layout, and beside it which of its scalars the file holds in the other byte order.
typedef struct Stored Stored;
struct Stored {
    const Layout *layout; // NULL for padding
    size_t size;
    bool swapped;  // anywhere within
    Stored *parts; // one for a list, one for each member of a struct
};

typedef struct {
    Arena *arena;
    const char *at, *end;
    Text *why;
} Reader;

static bool damaged(Reader *reader, const char *expected) {
    return REFUSE(reader->why, "its header is damaged: expected %s", expected);
}

static bool sees(Reader *reader, char character) {
    while (reader->at < reader->end && *reader->at && strchr(" \t\r\n", *reader->at))
        reader->at++;
    return reader->at < reader->end && *reader->at == character;
}

static bool accept(Reader *reader, const char *word) {
    const size_t length = strlen(word);
    if (!sees(reader, *word) || length > (size_t)(reader->end - reader->at) ||
        memcmp(reader->at, word, length) != 0)
        return false;
    reader->at += length;
    return true;
}

// After an item of a list that ends in `closer`.
static bool separator(Reader *reader, char closer) {
    return accept(reader, ",") || sees(reader, closer) || damaged(reader, "a comma");
}

static bool read_string(Reader *reader, const char **string) {
    accept(reader, "u"); // Python 2
    if (!sees(reader, '\'') && !sees(reader, '"'))
        return damaged(reader, "a string");
    const char quote = *reader->at++, *start = reader->at;
    for (; reader->at < reader->end && (unsigned char)*reader->at >= ' '; reader->at++) {
        if (*reader->at == quote) {
            *string = arena_copy(reader->arena, start, (size_t)(reader->at++ - start));
            return true;
        }
        if (*reader->at == '\\' && reader->at + 1 < reader->end)
            reader->at++;
    }
    return damaged(reader, "the end of a string");
}

static bool read_length(Reader *reader, int64_t *length) {
    (void)sees(reader, '0');
    const char *start = reader->at;
    for (*length = 0; reader->at < reader->end && *reader->at >= '0' && *reader->at <= '9';) {
        const int digit = *reader->at++ - '0';
        if (*length > (INT64_MAX - digit) / 10)
            return damaged(reader, "a length that fits in 63 bits");
        *length = *length * 10 + digit;
    }
    if (reader->at == start)
        return damaged(reader, "a length");
    accept(reader, "L"); // Python 2
    return true;
}

static bool read_shape(Reader *reader, Array *array) {
    if (!accept(reader, "("))
        return damaged(reader, "a shape");
    for (array->rank = 0; !accept(reader, ")"); array->rank++) {
        if (array->rank == MAX_AXES)
            return REFUSE(reader->why, "it has more than %d axes", MAX_AXES);
        if (!read_length(reader, &array->shape[array->rank]) || !separator(reader, ')'))
            return false;
    }
    return true;
}

static bool too_large(Reader *reader) {
    return REFUSE(reader->why, "one of its elements is larger than 1 GiB");
}

static bool repeat(Reader *reader, Stored *stored, int64_t count) {
    if (count == 0)
        return REFUSE(reader->why, "one of its fields is empty");
    if ((uint64_t)count > MAX_ELEMENT_BYTES / stored->size)
        return too_large(reader);
    Stored *element = arena_allocate(reader->arena, 1, sizeof *element);
    *element = *stored;
    stored->parts = element;
    stored->size *= (size_t)count;
    if (element->layout)
        stored->layout = layout_list(reader->arena, element->layout, (size_t)count);
    return true;
}

static const char *unsupported_kind(char code) {
    switch (code) {
    case 'O': return "Python objects";
    case 'S':
    case 'U': return "strings";
    case 'M':
    case 'm': return "times";
    default: return "elements";
    }
}

// A type code such as `<f4`. NumPy has no bf16 or 8-bit floats, and writes those that packages add
// as raw bytes, or in one case as `f1`.
static bool read_scalar(Reader *reader, bool padding, Stored *stored) {
    const char *text = "";
    if (!read_string(reader, &text))
        return false;
    const char *code = text + (*text && strchr("<>|=", *text));
    Reader digits = {reader->arena, code + (*code != '\0'), code + strlen(code), reader->why};
    int64_t size = 0;
    if (digits.at < digits.end && strspn(digits.at, "0123456789") == strlen(digits.at) &&
        !read_length(&digits, &size))
        return false;
    if (size > MAX_ELEMENT_BYTES)
        return too_large(reader);
    *stored = (Stored){.size = (size_t)size};
    if (padding && *code == 'V' && size)
        return true;
    const bool pair = *code == 'c';
    const char *name = strcmp(code, "b1") == 0   ? "bool"
                       : strcmp(code, "V2") == 0 ? "bf16"
                       : strcmp(code, "V1") == 0 ? RAW_BYTE
                       : strcmp(code, "f1") == 0 ? "f8e5m2"
                       : pair ? arena_format(reader->arena, "f%zu", stored->size * 4)
                              : arena_format(reader->arena, "%.1s%zu", code, stored->size * 8);
    stored->layout = layout_scalar(name);
    if (!stored->layout)
        return REFUSE(reader->why, "it holds %s of NumPy type '%s', which Ambi has no type for",
                      unsupported_kind(*code), text);
    stored->size = stored->layout->size;
    stored->swapped = (*text == '<' || *text == '>') && *text != npy_host_order();
    return !pair || repeat(reader, stored, 2);
}

static bool read_type(Reader *reader, int depth, bool padding, Stored *stored);

// `(name, type)` or `(name, type, shape)`, where the name may be `(title, name)`.
static bool read_field(Reader *reader, int depth, const char **name, Stored *stored) {
    if (!accept(reader, "("))
        return damaged(reader, "a field");
    const bool titled = accept(reader, "(");
    if (titled && (!read_string(reader, name) || !separator(reader, ',')))
        return false;
    if (!read_string(reader, name) || (titled && !accept(reader, ")") && !damaged(reader, "`)`")) ||
        !separator(reader, ',') || !read_type(reader, depth + 1, !**name, stored) ||
        !separator(reader, ')'))
        return false;
    Array extent = {0};
    if (sees(reader, '(') && (!read_shape(reader, &extent) || !separator(reader, ')')))
        return false;
    while (extent.rank > 0)
        if (!repeat(reader, stored, extent.shape[--extent.rank]))
            return false;
    return accept(reader, ")") || damaged(reader, "the end of a field");
}

static bool read_struct(Reader *reader, int depth, Stored *stored) {
    Layout *layout = arena_allocate(reader->arena, 1, sizeof *layout);
    *layout = (Layout){.kind = LAYOUT_STRUCT, .name = "struct"};
    *stored = (Stored){.layout = layout};
    Member *members = NULL;
    while (!accept(reader, "]")) {
        const char *name = "";
        Stored field = {0};
        if (!read_field(reader, depth, &name, &field) || !separator(reader, ']'))
            return false;
        if (field.layout) {
            members = arena_extend(reader->arena, members, layout->count, sizeof *members);
            stored->parts = arena_extend(reader->arena, stored->parts, layout->count, sizeof field);
            members[layout->count] = (Member){name, field.layout, stored->size};
            stored->parts[layout->count++] = field;
        }
        stored->swapped |= field.swapped;
        stored->size += field.size;
        if (stored->size > MAX_ELEMENT_BYTES)
            return too_large(reader);
    }
    layout->members = members;
    layout->size = stored->size;
    return layout->count || REFUSE(reader->why, "its structured type has no field");
}

static bool read_type(Reader *reader, int depth, bool padding, Stored *stored) {
    if (depth > MAX_NESTING)
        return REFUSE(reader->why, "its structured type is nested over %d deep", MAX_NESTING);
    return accept(reader, "[") ? read_struct(reader, depth, stored)
                               : read_scalar(reader, padding, stored);
}

typedef struct {
    Stored element;
    bool fortran, has_order, has_shape;
} Header;

static bool read_entry(Reader *reader, Header *header, Array *array) {
    const char *key = "";
    if (!read_string(reader, &key) || !(accept(reader, ":") || damaged(reader, "a colon")))
        return false;
    if (strcmp(key, "descr") == 0)
        return read_type(reader, 0, false, &header->element);
    if (strcmp(key, "shape") == 0)
        return header->has_shape = read_shape(reader, array);
    if (strcmp(key, "fortran_order") != 0)
        return damaged(reader, "'descr', 'fortran_order' or 'shape'");
    header->fortran = accept(reader, "True");
    header->has_order = header->fortran || accept(reader, "False");
    return header->has_order || damaged(reader, "True or False");
}

static bool read_header(Reader *reader, Header *header, Array *array) {
    if (!accept(reader, "{"))
        return damaged(reader, "a dictionary");
    while (!accept(reader, "}"))
        if (!read_entry(reader, header, array) || !separator(reader, '}'))
            return false;
    array->element = header->element.layout;
    if (!array->element || !header->has_order || !header->has_shape)
        return damaged(reader, "all of 'descr', 'fortran_order' and 'shape'");
    return true;
}

static void swap_bytes(const Stored *stored, unsigned char *value) {
    const Layout *layout = stored->layout;
    if (!stored->swapped)
        return;
    for (size_t i = 0; i < layout->count; i++)
        swap_bytes(&stored->parts[layout->kind == LAYOUT_LIST ? 0 : i],
                   value + layout_offset(layout, i));
    for (size_t i = 0; layout_is_scalar(layout) && i < layout->size / 2; i++) {
        const unsigned char byte = value[i];
        value[i] = value[layout->size - 1 - i];
        value[layout->size - 1 - i] = byte;
    }
}

static void to_row_major(Arena *arena, Array *array) {
    const size_t size = array->element->size, count = array_count(array);
    unsigned char *rows = arena_allocate(arena, count, size);
    size_t stride[MAX_AXES] = {0}, from = 0;
    int64_t index[MAX_AXES] = {0};
    for (int axis = 0; axis < array->rank; axis++)
        stride[axis] = axis ? stride[axis - 1] * (size_t)array->shape[axis - 1] : size;
    for (size_t i = 0; i < count; i++) {
        memcpy(rows + i * size, array->data + from, size);
        for (int axis = array->rank - 1; axis >= 0; axis--) {
            from += stride[axis];
            if (++index[axis] < array->shape[axis])
                break;
            from -= stride[axis] * (size_t)index[axis];
            index[axis] = 0;
        }
    }
    array->data = rows;
}

static bool find_header(Bytes file, Reader *reader) {
    if (file.length == 0)
        return REFUSE(reader->why, "it is empty");
    if (file.length >= 4 && memcmp(file.data, "PK\3\4", 4) == 0)
        return REFUSE(reader->why, "it is a .npz archive; save the one array with numpy.save");
    if (file.length < 6 || memcmp(file.data, "\x93NUMPY", 6) != 0)
        return REFUSE(reader->why, "it is neither a .npy file nor a PNG file");
    if (file.length < 12)
        return REFUSE(reader->why, "it is cut short, within its header");
    const int major = file.data[6];
    if (major < 1 || major > 3)
        return REFUSE(reader->why, "it has .npy version %d.%d, and Ambi reads 1 to 3", major,
                      file.data[7]);
    const size_t start = major == 1 ? 10 : 12;
    size_t length = 0;
    for (size_t i = start; i-- > 8;)
        length = length << 8 | file.data[i];
    if (length > file.length - start)
        return REFUSE(reader->why, "it is cut short, within its header");
    if (length > MAX_HEADER_BYTES)
        return REFUSE(reader->why, "its header is larger than 1 MiB");
    reader->at = (const char *)file.data + start;
    reader->end = reader->at + length;
    return true;
}

bool npy_decode(Arena *arena, Bytes file, Array *array, Text *why) {
    Reader reader = {.arena = arena, .why = why};
    Header header = {0};
    *array = (Array){0};
    if (!find_header(file, &reader) || !read_header(&reader, &header, array))
        return false;
    const size_t present = (size_t)((const char *)file.data + file.length - reader.end);
    size_t needed;
    if (!array_measure(array, &needed))
        return damaged(&reader, "a shape that could fit in memory");
    if (needed != present)
        return REFUSE(why, "it is %s: %s takes %zu bytes, and %zu follow the header",
                      present < needed ? "cut short" : "damaged, or holds several arrays",
                      array_type_name(arena, array), needed, present);
    array->data = memmove(file.data, reader.end, needed);
    for (size_t at = 0; header.element.swapped && at < needed; at += array->element->size)
        swap_bytes(&header.element, array->data + at);
    if (header.fortran && array->rank > 1)
        to_row_major(arena, array);
    return true;
}
