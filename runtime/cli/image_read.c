// Reads a PNG file, and converts its pixels to what a parameter takes.
#include "cli/image.h"
#include "cli/npy.h"

#include <math.h>
#include <png.h>
#include <string.h>

// Deflate cannot shrink data by more than this, so a small file cannot ask for much memory.
enum { MAX_DEFLATE_RATIO = 1032, SIGNATURE_BYTES = 8 };

static void fail_reading(png_structp png, png_const_charp message) {
    text_format(png_get_error_ptr(png), "it is a damaged PNG file: %s", message);
    png_longjmp(png, 1);
}

static void ignore_warning(png_structp png, png_const_charp message) {
    (void)png;
    (void)message;
}

static void take_bytes(png_structp png, png_bytep bytes, size_t count) {
    Bytes *rest = png_get_io_ptr(png);
    if (count > rest->length)
        png_error(png, "it is cut short");
    memcpy(bytes, rest->data, count);
    *rest = (Bytes){rest->data + count, rest->length - count};
}

static void read_pixels(Arena *arena, png_structp png, png_infop info, size_t length,
                        Array *image) {
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_read_info(png, info);
    const size_t height = png_get_image_height(png, info);
    if (png_get_rowbytes(png, info) > length * MAX_DEFLATE_RATIO / height)
        png_error(png, "it is cut short");
    png_set_expand(png);
    if (npy_host_order() == '<')
        png_set_swap(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    const size_t row_bytes = png_get_rowbytes(png, info);
    *image = (Array){
        .element = layout_scalar(png_get_bit_depth(png, info) == 16 ? "u16" : "u8"),
        .rank = 3,
        .shape = {(int64_t)height, png_get_image_width(png, info), png_get_channels(png, info)},
        .data = arena_allocate(arena, height, row_bytes),
    };
    for (int pass = 0; pass < passes; pass++)
        for (size_t y = 0; y < height; y++)
            png_read_row(png, image->data + y * row_bytes, NULL);
    png_read_end(png, NULL);
}

static bool try_reading(Arena *arena, png_structp png, png_infop info, Bytes *file, Array *image) {
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_set_read_fn(png, file, take_bytes);
    read_pixels(arena, png, info, file->length, image);
    return true;
}

bool image_decode(Arena *arena, Bytes file, Array *image, Text *why) {
    if (file.length >= 2 && memcmp(file.data, "\xff\xd8", 2) == 0)
        return REFUSE(why, "it is a JPEG file; convert it to PNG");
    if (file.length < SIGNATURE_BYTES || png_sig_cmp(file.data, 0, SIGNATURE_BYTES) != 0)
        return REFUSE(why, "it is not a PNG file, whatever its name says");
    png_structp png =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, why, fail_reading, ignore_warning);
    png_infop info = png_create_info_struct(png);
    if (!info)
        arena_exhausted();
    const bool read = try_reading(arena, png, info, &file, image);
    png_destroy_read_struct(&png, &info, NULL);
    return read;
}

static double full_scale(const Layout *scalar) {
    return scalar->kind == LAYOUT_BOOL ? 1 : scalar->size == 1 ? UINT8_MAX : UINT16_MAX;
}

// Red, green, blue and alpha from 0 to 1, and then grey.
enum { RED, GREEN, BLUE, ALPHA, GREY, SHADES };

static void load_pixel(const Array *image, size_t pixel, double shades[SHADES]) {
    const Layout *scalar = image->element;
    const size_t channels = (size_t)image->shape[2];
    double stored[4] = {0};
    for (size_t i = 0; i < channels; i++)
        stored[i] =
            (double)scalar_load(scalar, image->data + (pixel * channels + i) * scalar->size) /
            full_scale(scalar);
    for (int i = RED; i <= BLUE; i++)
        shades[i] = stored[channels >= 3 ? i : 0];
    shades[ALPHA] = channels == 2 ? stored[1] : channels == 4 ? stored[3] : 1;
    // The luma of ITU-R BT.601.
    shades[GREY] =
        channels >= 3 ? 0.299 * stored[0] + 0.587 * stored[1] + 0.114 * stored[2] : stored[0];
}

static void convert_pixels(const Array *from, Array *to) {
    static const int ORDER[4][4] = {
        {GREY}, {GREY, ALPHA}, {RED, GREEN, BLUE}, {RED, GREEN, BLUE, ALPHA}};
    const Layout *scalar = to->element;
    const size_t channels = (size_t)to->shape[2], pixels = (size_t)(to->shape[0] * to->shape[1]);
    for (size_t pixel = 0; pixel < pixels; pixel++) {
        double shades[SHADES];
        load_pixel(from, pixel, shades);
        for (size_t i = 0; i < channels; i++) {
            const double shade = shades[ORDER[channels - 1][i]];
            scalar_store(scalar, to->data + (pixel * channels + i) * scalar->size,
                         scalar->kind == LAYOUT_FLOAT
                             ? float_encode(scalar->format, shade)
                             : (uint64_t)lround(shade * full_scale(scalar)));
        }
    }
}

bool image_conform(Arena *arena, Array *image, const Layout *element, int rank, Text *why) {
    const bool vector = element->kind == LAYOUT_LIST && element->count <= 4;
    const Layout *scalar = vector ? element->element : element;
    if (!image_holds(scalar))
        return REFUSE(why, "a picture gives u8, u16, bool, floats or vectors of them, not %s",
                      element->name);
    if (rank != 2 && (rank != 3 || vector))
        return REFUSE(why, "a picture has a height and a width, but the parameter has rank %d",
                      rank);
    Array converted = *image;
    converted.element = scalar;
    if (rank == 2)
        converted.shape[2] = vector ? (int64_t)element->count : 1;
    if (scalar != image->element || converted.shape[2] != image->shape[2]) {
        if (!array_allocate(arena, &converted, why))
            return false;
        convert_pixels(image, &converted);
    }
    *image = converted;
    image->element = element;
    image->rank = rank;
    return true;
}
