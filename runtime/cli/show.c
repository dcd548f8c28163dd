// Prints arrays, for people and as JSON.
#include "cli/show.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    SHOWN_IN_FULL = 256, // scalars
    EDGE = 3,            // items kept at each end of an abridged axis
    LINE_WIDTH = 100,
    FLUSH_BYTES = 1 << 16,
};

typedef struct {
    Text text;
    FILE *stream; // if set, the text is passed on as it grows
    bool json, abridged;
    int indent; // if not 0, each row has a line of its own
} Printer;

static void flush(Printer *printer, FILE *stream) {
    if (printer->text.failed)
        arena_exhausted();
    (void)fwrite(text_string(&printer->text), 1, printer->text.length, stream);
    printer->text.length = 0;
}

static void put_scalar(Printer *printer, const Layout *scalar, uint64_t bits) {
    Text *out = &printer->text;
    if (scalar->kind == LAYOUT_FLOAT) {
        const double value = float_decode(scalar->format, bits);
        const char *quote = printer->json && !isfinite(value) ? "\"" : "";
        text_put(out, quote);
        float_print(out, scalar->format, bits);
        // Most readers of JSON would take `-0` for the integer 0.
        text_put(out, printer->json && value == 0 && signbit(value) ? ".0" : quote);
    } else if (scalar->kind == LAYOUT_BOOL) {
        text_put(out, bits ? "true" : "false");
    } else if (scalar->kind == LAYOUT_SIGNED) {
        text_format(out, "%" PRId64, (int64_t)bits);
    } else {
        text_format(out, "%" PRIu64, bits);
    }
    if (printer->stream && out->length > FLUSH_BYTES)
        flush(printer, printer->stream);
}

static void put_axis(Printer *printer, const Array *array, int axis, const unsigned char *memory);

static void put_element(Printer *printer, const Layout *layout, const unsigned char *memory) {
    Text *out = &printer->text;
    if (layout_is_scalar(layout)) {
        put_scalar(printer, layout, scalar_load(layout, memory));
    } else if (layout->kind == LAYOUT_LIST) {
        const Array list = {
            .element = layout->element, .rank = 1, .shape = {(int64_t)layout->count}};
        put_axis(printer, &list, 0, memory);
    } else {
        text_format(out, printer->json ? "{" : "%s(", layout->name);
        for (size_t i = 0; i < layout->count; i++) {
            text_format(out, printer->json ? "%s\"%s\": " : "%s%s = ", i ? ", " : "",
                        layout->members[i].name);
            put_element(printer, layout_part(layout, i), memory + layout_offset(layout, i));
        }
        text_put_char(out, printer->json ? '}' : ')');
    }
}

static void put_axis(Printer *printer, const Array *array, int axis, const unsigned char *memory) {
    if (axis == array->rank) {
        put_element(printer, array->element, memory);
        return;
    }
    const size_t length = (size_t)array->shape[axis];
    size_t stride = array->element->size;
    for (int inner = axis + 1; inner < array->rank; inner++)
        stride *= (size_t)array->shape[inner];
    const bool rows =
        printer->indent && (axis + 1 < array->rank || array->element->kind == LAYOUT_STRUCT);
    text_put_char(&printer->text, '[');
    for (size_t i = 0; i < length; i++) {
        if (i)
            text_format(&printer->text, rows ? ",\n%*s" : ",%*s",
                        rows ? printer->indent + axis + 1 : 1, "");
        if (printer->abridged && i == EDGE && length > 2 * (size_t)EDGE) {
            text_put(&printer->text, "...");
            i = length - EDGE - 1;
        } else {
            put_axis(printer, array, axis + 1, memory + i * stride);
        }
    }
    text_put_char(&printer->text, ']');
}

static size_t scalars_in(const Layout *layout) {
    if (layout->kind == LAYOUT_LIST)
        return layout->count * scalars_in(layout->element);
    size_t count = layout_is_scalar(layout);
    for (size_t i = 0; i < layout->count; i++)
        count += scalars_in(layout_part(layout, i));
    return count;
}

void show_array(FILE *out, const char *name, const Array *array) {
    size_t items = scalars_in(array->element);
    for (int axis = 0; axis < array->rank && array->shape[axis]; axis++)
        items *= (size_t)array->shape[axis];
    Printer printer = {.abridged = items > SHOWN_IN_FULL};
    const int indent = fprintf(out, "%s = ", name);
    put_axis(&printer, array, 0, array->data);
    if (printer.text.length + (size_t)indent > LINE_WIDTH) {
        printer.text.length = 0;
        printer.indent = indent;
        put_axis(&printer, array, 0, array->data);
    }
    Arena arena = {0};
    if (printer.abridged)
        text_format(&printer.text, "  // %s", array_type_name(&arena, array));
    text_put_char(&printer.text, '\n');
    flush(&printer, out);
    text_free(&printer.text);
    arena_free(&arena);
}

void show_json(FILE *out, const Array *array) {
    Printer printer = {.stream = out, .json = true};
    put_axis(&printer, array, 0, array->data);
    flush(&printer, out);
    text_free(&printer.text);
}
