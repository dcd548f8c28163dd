// Writes a PNG file. libpng compresses each frame, and the chunks of an animation are put around
// what it makes.
#include "cli/image.h"

#include <math.h>
#include <png.h>
#include <string.h>

enum { SIGNATURE_BYTES = 8, CHUNK_OVERHEAD = 12, HEADER_BYTES = 13 };

typedef struct {
    const Layout *scalar;
    const unsigned char *data;
    size_t frames, height, width, channels;
    bool animated;
    int frames_per_second;
} Film;

static void fail_writing(png_structp png, png_const_charp message) {
    (void)png;
    (void)message;
    arena_exhausted(); // the sizes have been checked, and it writes to memory
}

static void keep_bytes(png_structp png, png_bytep bytes, size_t count) {
    text_append(png_get_io_ptr(png), (const char *)bytes, count);
}

static void skip_flush(png_structp png) {
    (void)png;
}

static png_structp start_writing(Text *out) {
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, fail_writing, NULL);
    if (!png)
        arena_exhausted();
    png_set_write_fn(png, out, keep_bytes, skip_flush);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    return png;
}

static unsigned sample_of(const Layout *scalar, const unsigned char *memory) {
    const uint64_t bits = scalar_load(scalar, memory);
    if (scalar->kind == LAYOUT_FLOAT)
        return (unsigned)lround(fmin(fmax(float_decode(scalar->format, bits), 0), 1) * UINT8_MAX);
    return scalar->kind == LAYOUT_BOOL && bits ? UINT8_MAX : (unsigned)bits;
}

static void encode_frame(Text *out, const Film *film, size_t frame, unsigned char *row) {
    static const int COLOURS[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                  PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
    const bool deep = film->scalar == layout_scalar("u16");
    const size_t samples = film->width * film->channels, size = film->scalar->size;
    png_structp png = start_writing(out);
    png_infop info = png_create_info_struct(png);
    if (!info)
        arena_exhausted();
    png_set_IHDR(png, info, (png_uint_32)film->width, (png_uint_32)film->height, deep ? 16 : 8,
                 COLOURS[film->channels - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, info);
    for (size_t y = 0; y < film->height; y++) {
        const unsigned char *from = film->data + (frame * film->height + y) * samples * size;
        for (size_t i = 0; i < samples; i++) {
            const unsigned sample = sample_of(film->scalar, from + i * size);
            if (deep)
                png_save_uint_16(row + 2 * i, sample);
            else
                row[i] = (unsigned char)sample;
        }
        png_write_row(png, row);
    }
    png_write_end(png, NULL);
    png_destroy_write_struct(&png, &info);
    if (out->failed)
        arena_exhausted();
}

static void put_chunk(png_structp png, const char *name, const png_byte *data, size_t length) {
    png_write_chunk(png, (png_const_bytep)name, data, length);
}

static void put_opening(png_structp png, const Film *film, const png_byte *first_frame) {
    png_byte control[8] = {0}; // the number of frames, and 0 to play for ever
    png_save_uint_32(control, (png_uint_32)film->frames);
    png_write_sig(png);
    put_chunk(png, "IHDR", first_frame + SIGNATURE_BYTES + 8, HEADER_BYTES);
    put_chunk(png, "acTL", control, sizeof control);
}

static void put_frame_control(png_structp png, const Film *film, png_uint_32 *sequence) {
    png_byte control[26] = {0}; // no offset, no disposal, no blending
    png_save_uint_32(control, (*sequence)++);
    png_save_uint_32(control + 4, (png_uint_32)film->width);
    png_save_uint_32(control + 8, (png_uint_32)film->height);
    png_save_uint_16(control + 20, 1);
    png_save_uint_16(control + 22, (unsigned)film->frames_per_second);
    put_chunk(png, "fcTL", control, sizeof control);
}

// The first frame's data stays in IDAT chunks; that of the others is numbered and renamed.
static void put_frame_data(png_structp png, const Text *still, bool first, png_uint_32 *sequence) {
    for (size_t at = SIGNATURE_BYTES; at < still->length;) {
        const png_byte *chunk = (const png_byte *)still->data + at;
        const png_uint_32 length = png_get_uint_32(chunk);
        at += length + CHUNK_OVERHEAD;
        if (memcmp(chunk + 4, "IDAT", 4) != 0)
            continue;
        png_write_chunk_start(png, (png_const_bytep)(first ? "IDAT" : "fdAT"),
                              first ? length : length + 4);
        if (!first) {
            png_byte number[4];
            png_save_uint_32(number, (*sequence)++);
            png_write_chunk_data(png, number, sizeof number);
        }
        png_write_chunk_data(png, chunk + 8, length);
        png_write_chunk_end(png);
    }
}

static void encode_animation(Text *out, const Film *film, unsigned char *row) {
    png_structp png = start_writing(out);
    png_uint_32 sequence = 0;
    for (size_t frame = 0; frame < film->frames; frame++) {
        Text still = {0};
        encode_frame(&still, film, frame, row);
        if (frame == 0)
            put_opening(png, film, (const png_byte *)still.data);
        put_frame_control(png, film, &sequence);
        put_frame_data(png, &still, frame == 0, &sequence);
        text_free(&still);
    }
    put_chunk(png, "IEND", NULL, 0);
    png_destroy_write_struct(&png, NULL);
}

// Returns why the array is no picture, or NULL.
static const char *see_as_film(const Array *array, Film *film) {
    Array all;
    const char *const SHAPES = "a picture is [height, width] and an animation [frames, height, "
                               "width], with up to 4 channels as lanes or as a last axis";
    if (!array_unfold(array, &all) || all.rank < 2)
        return SHAPES;
    const bool has_channels =
        all.rank > array->rank || all.rank == 4 || (all.rank == 3 && all.shape[2] <= 4);
    const int axes = all.rank - has_channels;
    film->channels = has_channels ? (size_t)all.shape[axes] : 1;
    if (axes < 2 || axes > 3 || film->channels > 4)
        return SHAPES;
    film->scalar = all.element;
    if (!image_holds(film->scalar))
        return "a picture holds u8, u16, bool, or floats from 0 to 1";
    film->animated = axes == 3;
    film->frames = film->animated ? (size_t)all.shape[0] : 1;
    film->height = (size_t)all.shape[axes - 2];
    film->width = (size_t)all.shape[axes - 1];
    if (array_count(array) == 0)
        return "a picture cannot be empty";
    const size_t longest = (film->frames | film->height | film->width) * 8;
    return longest > PNG_UINT_31_MAX ? "it is too large for PNG" : NULL;
}

bool image_check(const char *path, const Array *array, Text *why) {
    Arena arena = {0};
    const char *problem = see_as_film(array, &(Film){0});
    if (problem)
        text_format(why, "cannot save %s as `%s`: %s", array_type_name(&arena, array), path,
                    problem);
    arena_free(&arena);
    return !problem;
}

bool image_save(const char *path, const Array *array, int frames_per_second, Text *why) {
    Film film = {.data = array->data, .frames_per_second = frames_per_second};
    if (see_as_film(array, &film))
        return image_check(path, array, why);
    Arena arena = {0};
    Text out = {0};
    unsigned char *row = arena_allocate(&arena, film.width * film.channels, sizeof(uint16_t));
    if (film.animated)
        encode_animation(&out, &film, row);
    else
        encode_frame(&out, &film, 0, row);
    const bool saved = file_write_text(path, &out, why);
    text_free(&out);
    arena_free(&arena);
    return saved;
}
