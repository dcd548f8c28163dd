// Writes a .npy file as NumPy would.
#include "cli/npy.h"

#include <inttypes.h>
#include <string.h>

enum { DATA_ALIGNMENT = 64 };

static void put_shape(Text *out, const Array *array) {
    text_put_char(out, '(');
    for (int axis = 0; axis < array->rank; axis++)
        text_format(out, "%s%" PRId64, axis ? ", " : "", array->shape[axis]);
    text_put(out, array->rank == 1 ? ",)" : ")");
}

static void put_padding(Text *out, size_t bytes) {
    if (bytes)
        text_format(out, "('', '|V%zu'), ", bytes);
}

static bool put_type(Text *out, const Layout *layout);

static bool put_struct(Text *out, const Layout *layout) {
    size_t end = 0;
    text_put_char(out, '[');
    for (const Member *member = layout->members; member < layout->members + layout->count;
         member++) {
        Array field;
        put_padding(out, member->offset - end);
        text_format(out, "('%s', ", member->name);
        if (!array_unfold(&(Array){.element = member->layout}, &field) ||
            !put_type(out, field.element))
            return false;
        if (field.rank) {
            text_put(out, ", ");
            put_shape(out, &field);
        }
        text_put(out, "), ");
        end = member->offset + member->layout->size;
    }
    put_padding(out, layout->size - end);
    text_put_char(out, ']');
    return true;
}

static bool put_type(Text *out, const Layout *layout) {
    if (layout->kind == LAYOUT_STRUCT)
        return put_struct(out, layout);
    const bool raw =
        layout == layout_scalar("bf16") || (layout->kind == LAYOUT_FLOAT && layout->size == 1);
    text_format(out, "'%c%c%zu'", layout->size == 1 ? '|' : npy_host_order(),
                raw ? 'V' : layout->name[0], layout->size);
    return true;
}

static bool put_dictionary(Text *out, const Array *array) {
    Array unfolded;
    text_put(out, "{'descr': ");
    if (!array_unfold(array, &unfolded) || !put_type(out, unfolded.element))
        return false;
    text_put(out, ", 'fortran_order': False, 'shape': ");
    put_shape(out, &unfolded);
    text_put(out, ", }");
    return true;
}

static bool save_with(const char *path, Text *header, const Array *array, Text *why) {
    const bool small = header->length + DATA_ALIGNMENT <= UINT16_MAX;
    const size_t start = small ? 10 : 12;
    while (!header->failed && (start + header->length + 1) % DATA_ALIGNMENT)
        text_put_char(header, ' ');
    text_put_char(header, '\n');
    if (header->failed)
        arena_exhausted();
    unsigned char lead[12] = {0x93, 'N', 'U', 'M', 'P', 'Y', small ? 1 : 2, 0};
    for (size_t i = 8; i < start; i++)
        lead[i] = (unsigned char)(header->length >> (8 * (i - 8)));
    const Bytes pieces[] = {{lead, start},
                            {(unsigned char *)header->data, header->length},
                            {array->data, array_bytes(array)}};
    return file_write(path, pieces, 3, why);
}

bool npy_save(const char *path, const Array *array, Text *why) {
    Text header = {0};
    const bool saved =
        put_dictionary(&header, array)
            ? save_with(path, &header, array, why)
            : REFUSE(why, "cannot write `%s`: it would have more than %d axes", path, MAX_AXES);
    text_free(&header);
    return saved;
}
