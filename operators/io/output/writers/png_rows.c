/* Bands of rows are deflated apart. Each ends on a whole byte, so together they are one stream. */
#include "operators/io/output/writers/png_rows.h"

#include <zlib.h>

/* Deflating a byte takes about as long as copying DEFLATING_COST. */
enum { BAND_BYTES = 256 << 10, DEFLATING_COST = 16, SUB_FILTER = 1, FLUSH_BYTES = 16 };

typedef struct {
    uint8_t *packed;
    size_t packed_size, plain_size;
    uLong checksum;
} band;

typedef struct {
    rd_stream_fn *emit;
    void *context;
    uLong checksum;
    const uint8_t *samples;
    size_t sample_size, row_bytes, rows, band_rows;
    band *bands;
} stream;

/* Each byte less that of the sample to its left, with the high byte first. */
static void filter_row(uint8_t *to, const uint8_t *row, size_t bytes, size_t sample_size) {
    const size_t swap = sample_size - 1;
    *to++ = SUB_FILTER;
    for (size_t i = 0; i < sample_size; i++)
        to[i] = row[i ^ swap];
    for (size_t i = sample_size; i < bytes; i++)
        to[i] = (uint8_t)(row[i ^ swap] - row[(i - sample_size) ^ swap]);
}

/* On noisy slices, runs alone pack as well as a full search does, at a ninth of the time. */
static bool pack(uint8_t *plain, band *b) {
    z_stream z = {0};
    if (deflateInit2(&z, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, 8, Z_RLE) != Z_OK)
        return false;
    z.avail_out = deflateBound(&z, b->plain_size) + FLUSH_BYTES;
    z.next_out = b->packed = malloc(z.avail_out);
    z.avail_in = b->plain_size;
    z.next_in = plain;
    const bool packed = b->packed && deflate(&z, Z_SYNC_FLUSH) == Z_OK && z.avail_out > 0;
    b->packed_size = z.total_out;
    deflateEnd(&z);
    return packed;
}

static rd_status deflate_band(void *context, size_t index, rd_error *err) {
    const stream *s = context;
    band *b = &s->bands[index];
    const size_t first = index * s->band_rows;
    const size_t rows = RD_MIN(s->band_rows, s->rows - first);
    b->plain_size = rows * (s->row_bytes + 1);
    uint8_t *plain = NULL;
    RD_CHECK(RD_ALLOC(plain, b->plain_size, err));
    for (size_t i = 0; i < rows; i++)
        filter_row(plain + i * (s->row_bytes + 1), s->samples + (first + i) * s->row_bytes,
                   s->row_bytes, s->sample_size);
    b->checksum = adler32_z(1, plain, b->plain_size);
    const bool packed = pack(plain, b);
    free(plain);
    return packed ? RD_OK : rd_fail_memory(err);
}

static rd_status deflate_block(void *context, const rd_box *box, const void *samples,
                               rd_error *err) {
    stream *s = context;
    s->samples = samples;
    s->rows = box->count[0] * box->count[1];
    s->row_bytes = box->count[2] * s->sample_size;
    s->band_rows = rd_ceil_div(BAND_BYTES, s->row_bytes);
    const size_t count = rd_ceil_div(s->rows, s->band_rows);
    RD_CHECK(RD_ALLOC(s->bands, count, err));
    rd_status st = rd_spread(count, s->rows * s->row_bytes * DEFLATING_COST, deflate_band, s, err);
    for (band *b = s->bands; b < s->bands + count; b++) {
        if (st == RD_OK)
            st = s->emit(s->context, b->packed, b->packed_size, err);
        s->checksum = adler32_combine(s->checksum, b->checksum, (z_off_t)b->plain_size);
        free(b->packed);
    }
    free(s->bands);
    return st;
}

rd_status rd_png_deflate_rows(rd_frames *frames, rd_stream_fn *emit, void *context, rd_error *err) {
    static const uint8_t header[] = {0x78, 0x01};
    stream s = {emit, context, .checksum = 1, .sample_size = rd_dtype_size(frames->space.dtype)};
    RD_CHECK(emit(context, header, sizeof header, err));
    RD_CHECK(rd_frames_scan(frames, deflate_block, &s, err));
    /* An empty last block, then the checksum. */
    const uint8_t end[] = {0x03,
                           0x00,
                           (uint8_t)(s.checksum >> 24),
                           (uint8_t)(s.checksum >> 16),
                           (uint8_t)(s.checksum >> 8),
                           (uint8_t)s.checksum};
    return emit(context, end, sizeof end, err);
}
