/* PNG, through libpng: samples as stored, with no gamma. The metadata is an iTXt chunk. */
#include "operators/io/formats/document.h"

#include <png.h>
#include <string.h>

static const char keyword[] = "radond";
enum { BEST_DEFLATE_RATIO = 1032, LONGEST_TEXT = 64 << 20 };

/* libpng reports a fault by a long jump, so all that must be freed lives here. */
struct session {
    png_structp png;
    png_infop info;
    rd_error *err;
    const rd_reading *reading;
    uint64_t position;
    uint8_t *pixels;
};

static void on_error(png_structp png, png_const_charp message) {
    const struct session *s = png_get_error_ptr(png);
    rd_error_set(s->err, RD_ESYNTAX, NULL, "the PNG is damaged: %s", message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp message) {
    (void)png, (void)message;
}

static void read_bytes(png_structp png, png_bytep to, size_t size) {
    struct session *s = png_get_io_ptr(png);
    if (rd_bytes_read(&s->reading->bytes, s->position, size, to, s->err))
        png_longjmp(png, 1);
    s->position += size;
}

static bool probe(const char *head, size_t size) {
    return size >= 4 && memcmp(head, "\x89PNG", 4) == 0;
}

static rd_status read_document(struct session *s, cJSON *metadata) {
    png_textp texts = NULL;
    const int count = png_get_text(s->png, s->info, &texts, NULL);
    for (int i = 0; i < count; i++)
        if (strcmp(texts[i].key, keyword) == 0)
            return rd_document_parse(texts[i].text, strlen(texts[i].text), metadata, s->err);
    return RD_OK;
}

/* Leaves one sample for each pixel, at the start of the same memory. */
static void keep_grey(struct session *s, const rd_space *space, size_t channels) {
    const size_t size = rd_dtype_size(space->dtype);
    for (size_t i = 0; channels > 1 && i < rd_space_count(space); i++)
        memmove(s->pixels + i * size, s->pixels + i * channels * size, size);
}

static rd_status take_luminance(struct session *s, rd_space *space, size_t channels) {
    const size_t size = rd_dtype_size(space->dtype);
    const size_t count = rd_space_count(space);
    bool grey = true;
    for (size_t i = 0; grey && i < count; i++)
        grey = !memcmp(s->pixels + i * channels * size, s->pixels + (i * channels + 1) * size,
                       2 * size);
    if (grey) {
        keep_grey(s, space, channels);
        return RD_OK;
    }
    float *values = NULL;
    RD_CHECK(RD_ALLOC(values, count, s->err));
    for (size_t i = 0; i < count; i++) {
        double rgb[3];
        for (size_t c = 0; c < 3; c++)
            rgb[c] = size == 1 ? s->pixels[i * channels + c]
                               : ((const uint16_t *)s->pixels)[i * channels + c];
        values[i] = (float)rd_luminance(rgb[0], rgb[1], rgb[2]);
    }
    free(s->pixels);
    s->pixels = (uint8_t *)values;
    space->dtype = RD_FLOAT32;
    rd_warn_of_colour(s->reading);
    return RD_OK;
}

static rd_status read_pixels(struct session *s, rd_space *space) {
    if (png_get_color_type(s->png, s->info) == PNG_COLOR_TYPE_PALETTE)
        png_set_palette_to_rgb(s->png);
    png_set_packing(s->png);
    png_set_swap(s->png);
    const int passes = png_set_interlace_handling(s->png);
    png_read_update_info(s->png, s->info);
    const size_t row_bytes = png_get_rowbytes(s->png, s->info);
    const size_t channels = png_get_channels(s->png, s->info);
    RD_CHECK(rd_memory_check((double)row_bytes * (double)space->dim[0],
                             s->reading->options->max_memory, s->err));
    RD_CHECK(RD_ALLOC(s->pixels, row_bytes * space->dim[0], s->err));
    for (int pass = 0; pass < passes; pass++)
        for (size_t row = 0; row < space->dim[0]; row++)
            png_read_row(s->png, s->pixels + row * row_bytes, NULL);
    png_read_end(s->png, s->info);
    if (channels >= 3)
        return take_luminance(s, space, channels);
    keep_grey(s, space, channels);
    return RD_OK;
}

static void close_shape(rd_frames *frames) {
    free(frames);
}

static rd_status read_image(struct session *s, rd_dataset *dataset) {
    png_set_read_fn(s->png, s, read_bytes);
    png_set_user_limits(s->png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_chunk_malloc_max(s->png, RD_MIN(s->reading->bytes.size * 4, (uint64_t)LONGEST_TEXT));
    png_set_crc_action(s->png, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
    png_read_info(s->png, s->info);
    rd_space space = {
        png_get_bit_depth(s->png, s->info) == 16 ? RD_UINT16 : RD_UINT8,
        2,
        {png_get_image_height(s->png, s->info), png_get_image_width(s->png, s->info)}};
    RD_CHECK(rd_shape_check(&space, s->reading->options, s->err));
    if (png_get_rowbytes(s->png, s->info) / (double)BEST_DEFLATE_RATIO * (double)space.dim[0] >
        (double)s->reading->bytes.size)
        return rd_fail(s->err, RD_ESYNTAX, NULL, "the file is cut short: its header claims %s",
                       rd_space_text(&space).text);
    if (s->reading->shape_only && !(png_get_color_type(s->png, s->info) & PNG_COLOR_MASK_COLOR)) {
        RD_CHECK(RD_ALLOC(dataset->data, 1, s->err));
        *dataset->data = (rd_frames){.space = space, .close = close_shape};
    } else {
        RD_CHECK(read_pixels(s, &space));
        void *pixels = s->pixels;
        s->pixels = NULL;
        RD_CHECK(rd_frames_in_memory(&space, pixels, &dataset->data, s->err));
    }
    return read_document(s, dataset->metadata);
}

static rd_status try_reading(struct session *s, rd_dataset *dataset) {
    if (setjmp(png_jmpbuf(s->png)))
        return rd_error_status(s->err);
    return read_image(s, dataset);
}

static rd_status open_png(rd_reading *reading, rd_dataset *dataset, rd_error *err) {
    struct session s = {.err = err, .reading = reading};
    s.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &s, on_error, on_warning);
    s.info = png_create_info_struct(s.png);
    const rd_status st = s.info ? try_reading(&s, dataset) : rd_fail_memory(err);
    if (st == RD_OK) /* a series opens the file for each read */
        dataset->data->decoded_together = reading->in_series;
    png_destroy_read_struct(&s.png, &s.info, NULL);
    free(s.pixels);
    return st;
}

const rd_format rd_format_png = {.name = "png", .probe = probe, .open = open_png};
