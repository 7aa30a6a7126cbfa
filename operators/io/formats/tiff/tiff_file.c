#include "operators/io/formats/tiff/tiff_file.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_message[256];

__attribute__((format(printf, 2, 0))) static void on_error(const char *module, const char *format,
                                                           va_list args) {
    (void)module;
    vsnprintf(last_message, sizeof last_message, format, args);
}

static void install_handlers(void) {
    TIFFSetErrorHandler(on_error);
    TIFFSetWarningHandler(NULL);
}

static uint64_t size_of(thandle_t handle) {
    const rd_tiff *file = handle;
    if (file->strip_in_place)
        return file->strip_in_place;
    return file->sink ? file->sink->size : file->bytes->size;
}

/* To reach a directory, libtiff walks all before it. So it is told that this one is the first. */
static void point_header(const rd_tiff *file, const rd_bytes *bytes, uint8_t *to, size_t size) {
    uint8_t mark[4] = {0};
    rd_bytes_read(bytes, 0, sizeof mark, mark, file->err);
    const size_t width = mark[2] + mark[3] == '+' ? 8 : 4;
    for (size_t i = 0; i < width; i++)
        if (width + i - file->position < size)
            to[width + i - file->position] =
                (uint8_t)(file->first_directory >> 8 * (mark[0] == 'M' ? width - 1 - i : i));
}

static tmsize_t read_bytes(thandle_t handle, void *to, tmsize_t wanted) {
    rd_tiff *file = handle;
    const rd_bytes bytes = file->sink ? rd_sink_bytes(file->sink) : *file->bytes;
    if (file->position >= bytes.size)
        return 0;
    const size_t size = RD_MIN((uint64_t)wanted, bytes.size - file->position);
    if (rd_bytes_read(&bytes, file->position, size, to, file->err))
        return -1;
    if (file->first_directory && file->position < 16)
        point_header(file, &bytes, to, size);
    file->position += size;
    return (tmsize_t)size;
}

static tmsize_t write_bytes(thandle_t handle, void *from, tmsize_t size) {
    rd_tiff *file = handle;
    if (!file->strip_in_place && !file->failed)
        file->failed = rd_sink_write(file->sink, file->position, from, (size_t)size, file->err);
    file->position += (uint64_t)size;
    return file->failed ? -1 : size;
}

static uint64_t seek(thandle_t handle, uint64_t offset, int whence) {
    rd_tiff *file = handle;
    const uint64_t base = whence == SEEK_END ? size_of(file) : file->position;
    return file->position = offset + (whence == SEEK_SET ? 0 : base);
}

static int close_nothing(thandle_t handle) {
    (void)handle;
    return 0;
}

rd_status rd_tiff_open(rd_tiff *file, const char *mode, rd_error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handlers);
    last_message[0] = '\0';
    file->err = err;
    file->tiff = TIFFClientOpen("TIFF", mode, file, read_bytes, write_bytes, seek, close_nothing,
                                size_of, NULL, NULL);
    return file->tiff ? RD_OK : rd_tiff_fail(file, err);
}

void rd_tiff_close(rd_tiff *file) {
    if (file->tiff)
        TIFFClose(file->tiff);
    file->tiff = NULL;
}

void rd_tiff_describe(const rd_tiff *file, rd_error *err) {
    if (!file->sink)
        rd_error_set(err, RD_ESYNTAX, NULL, "the TIFF is damaged or cut short: %s",
                     *last_message ? last_message : "a part of it cannot be read");
    else if (!file->failed)
        rd_error_set(err, RD_EINVALID, "format", "cannot write the TIFF: %s", last_message);
}
