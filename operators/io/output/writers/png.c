/* A grey PNG. The record is an iTXt chunk. */
#include "operators/io/output/writer.h"
#include "operators/io/output/writers/png_rows.h"

#include <png.h>

static const char keyword[] = "radond";
enum { LONGEST_ROW = 1 << 29 };

/* libpng reports a fault by a long jump, so all that must be freed lives here. */
struct session {
    png_structp png;
    png_infop info;
    rd_error *err;
    rd_writing *writing;
    rd_text text;
};

static void on_error(png_structp png, png_const_charp message) {
    const struct session *s = png_get_error_ptr(png);
    rd_error_set(s->err, RD_EINVALID, NULL, "cannot write the PNG: %s", message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp message) {
    (void)png, (void)message;
}

static void write_bytes(png_structp png, png_bytep bytes, size_t size) {
    const struct session *s = png_get_io_ptr(png);
    if (rd_sink_write(s->writing->sink, s->writing->sink->size, bytes, size, s->err))
        png_longjmp(png, 1);
}

static void flush_nothing(png_structp png) {
    (void)png;
}

static rd_status write_chunk(struct session *s, const char *name, const uint8_t *bytes,
                             size_t size) {
    if (setjmp(png_jmpbuf(s->png)))
        return rd_error_status(s->err);
    png_write_chunk(s->png, (png_const_bytep)name, bytes, size);
    return RD_OK;
}

static rd_status write_stream(void *session, const uint8_t *bytes, size_t size, rd_error *err) {
    (void)err; /* it is the session's */
    return write_chunk(session, "IDAT", bytes, size);
}

static rd_status write_header(struct session *s) {
    const rd_space space = rd_space_as_frames(&s->writing->space);
    if (space.dim[2] > LONGEST_ROW || space.dim[0] * space.dim[1] > PNG_UINT_31_MAX)
        return rd_fail(s->err, RD_EINVALID, "format", "the image is too large for a PNG; use npy");
    rd_json_print(&s->text, s->writing->document);
    RD_CHECK(rd_text_check(&s->text, s->err));
    if (setjmp(png_jmpbuf(s->png)))
        return rd_error_status(s->err);
    png_set_write_fn(s->png, s, write_bytes, flush_nothing);
    png_set_user_limits(s->png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_IHDR(s->png, s->info, space.dim[2], space.dim[0] * space.dim[1],
                 8 * (int)rd_dtype_size(space.dtype), PNG_COLOR_TYPE_GRAY, PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    const png_text text = {
        .compression = PNG_ITXT_COMPRESSION_NONE, .key = (char *)keyword, .text = s->text.data};
    png_set_text(s->png, s->info, &text, 1);
    png_write_info(s->png, s->info);
    return RD_OK;
}

static rd_status encode(rd_writing *writing, rd_frames *samples, rd_error *err) {
    rd_status st = RD_OK;
    struct session s = {.err = err, .writing = writing};
    s.png = png_create_write_struct(PNG_LIBPNG_VER_STRING, &s, on_error, on_warning);
    s.info = png_create_info_struct(s.png);
    RD_TRY(s.info ? write_header(&s) : rd_fail_memory(err));
    RD_TRY(rd_png_deflate_rows(samples, write_stream, &s, err));
    RD_TRY(write_chunk(&s, "IEND", NULL, 0));
done:
    png_destroy_write_struct(&s.png, &s.info);
    rd_text_free(&s.text);
    return st;
}

const rd_writer rd_writer_png = {.info = {"png", "image/png", "png"},
                                 .one_frame = true,
                                 .integers_only = true,
                                 .encode = encode};
