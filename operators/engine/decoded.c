#include "operators/engine/decoded.h"

#include "operators/io/files/sink.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

enum { SHARE_OF_MEMORY = 3 }; /* one part in so many */

/* Frames that are decoded together. */
typedef struct {
    pthread_mutex_t lock;
    bool is_decoded;
} group;

typedef struct {
    atomic_size_t references;
    rd_digest version;
    rd_sink samples;  /* [frames][kept rows][columns] */
    size_t *row_slot; /* for each row, and one past the last: how many are kept before it */
    size_t group_count;
    group groups[];
} store;

typedef struct {
    rd_frames frames;
    rd_frames *inner;
    const rd_engine *engine;
    rd_space space; /* as frames */
    rd_digest version;
    bool fits_memory;
    bool *is_expected; /* for each row */
    store *store;
} decoded;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static store *remembered; /* the latest scan's */

static void release(store *s) {
    if (!s || --s->references > 0)
        return;
    for (size_t i = 0; i < s->group_count; i++)
        pthread_mutex_destroy(&s->groups[i].lock);
    rd_sink_close(&s->samples);
    free(s->row_slot);
    free(s);
}

static rd_status make_store(const decoded *d, store **out, rd_error *err) {
    const size_t *dim = d->space.dim, groups = rd_ceil_div(dim[0], d->inner->decoded_together);
    store *s = *out = calloc(1, sizeof *s + groups * sizeof(group));
    if (!s)
        return rd_fail_memory(err);
    s->references = 1;
    s->version = d->version;
    for (; s->group_count < groups; s->group_count++)
        pthread_mutex_init(&s->groups[s->group_count].lock, NULL);
    RD_CHECK(RD_ALLOC(s->row_slot, dim[1] + 1, err));
    for (size_t row = 0; row < dim[1]; row++)
        s->row_slot[row + 1] = s->row_slot[row] + (d->fits_memory || d->is_expected[row]);
    const size_t bytes = dim[0] * dim[2] * rd_dtype_size(d->space.dtype) * s->row_slot[dim[1]];
    return d->fits_memory
               ? rd_sink_share(&s->samples, bytes, err)
               : rd_sink_scratch(&s->samples, d->engine->options.scratch_dir, bytes, err);
}

/* Call it under the lock. */
static rd_status find_store(decoded *d, const rd_box *box, rd_error *err) {
    const bool is_remembered = d->engine->remembers && d->fits_memory && *d->version.hex;
    if (d->store || (!d->fits_memory && box->count[1] == d->space.dim[1]))
        return RD_OK;
    if (is_remembered && remembered && strcmp(remembered->version.hex, d->version.hex) == 0) {
        (d->store = remembered)->references++;
        return RD_OK;
    }
    store *made = NULL;
    memset(d->is_expected + box->first[1], true, box->count[1]);
    if (make_store(d, &made, err) != RD_OK) {
        release(made);
        return rd_error_status(err);
    }
    d->store = made;
    if (is_remembered) {
        release(remembered);
        (remembered = made)->references++;
    }
    return RD_OK;
}

static rd_status decode_group(const decoded *d, const rd_box *group_box, rd_error *err) {
    store *s = d->store;
    const size_t rows = d->space.dim[1],
                 row_bytes = d->space.dim[2] * rd_dtype_size(d->space.dtype);
    if (d->fits_memory)
        return d->inner->read(d->inner, group_box,
                              s->samples.memory.data + group_box->first[0] * rows * row_bytes, err);
    rd_status st = RD_OK;
    void *whole = NULL;
    RD_CHECK(rd_frames_fetch(d->inner, group_box, &whole, err));
    for (size_t line = 0; line < group_box->count[0] * rows && st == RD_OK; line++)
        if (s->row_slot[line % rows + 1] > s->row_slot[line % rows])
            st = rd_sink_write(&s->samples,
                               ((group_box->first[0] + line / rows) * s->row_slot[rows] +
                                s->row_slot[line % rows]) *
                                   row_bytes,
                               (char *)whole + line * row_bytes, row_bytes, err);
    free(whole);
    return st;
}

typedef struct {
    const decoded *decoded;
    const rd_box *box;
    char *host;
} reading;

static rd_status read_group(void *context, size_t item, rd_error *err) {
    const reading *r = context;
    const decoded *d = r->decoded;
    const size_t together = d->inner->decoded_together, index = r->box->first[0] / together + item;
    rd_box part = rd_box_whole(&d->space);
    part.first[0] = index * together;
    part.count[0] = RD_MIN(together, d->space.dim[0] - part.first[0]);
    group *g = &d->store->groups[index];
    pthread_mutex_lock(&g->lock);
    const rd_status st = g->is_decoded ? RD_OK : decode_group(d, &part, err);
    g->is_decoded = st == RD_OK;
    pthread_mutex_unlock(&g->lock);
    RD_CHECK(st);
    rd_box_intersect(&part, r->box, &part);
    const rd_bytes bytes = rd_sink_bytes(&d->store->samples);
    const size_t size = rd_dtype_size(d->space.dtype), *slot = d->store->row_slot;
    const size_t rows_at_once = part.count[2] == d->space.dim[2] ? part.count[1] : 1;
    for (size_t frame = part.first[0]; frame < part.first[0] + part.count[0]; frame++)
        for (size_t row = 0; row < part.count[1]; row += rows_at_once)
            RD_CHECK(rd_bytes_read(
                &bytes,
                ((frame * slot[d->space.dim[1]] + slot[part.first[1] + row]) * d->space.dim[2] +
                 part.first[2]) *
                    size,
                rows_at_once * part.count[2] * size,
                r->host + ((frame - r->box->first[0]) * part.count[1] + row) * part.count[2] * size,
                err));
    return RD_OK;
}

static rd_status read_decoded(rd_frames *frames, const rd_box *box, void *host, rd_error *err) {
    decoded *d = (decoded *)frames;
    pthread_mutex_lock(&lock);
    const rd_status st = find_store(d, box, err);
    const store *s = d->store;
    pthread_mutex_unlock(&lock);
    RD_CHECK(st);
    if (!s ||
        s->row_slot[box->first[1] + box->count[1]] - s->row_slot[box->first[1]] < box->count[1])
        return d->inner->read(d->inner, box, host, err);
    const size_t together = d->inner->decoded_together,
                 group_bytes = rd_space_bytes(&d->space) / d->space.dim[0] * together;
    const size_t groups =
        (box->first[0] + box->count[0] - 1) / together - box->first[0] / together + 1;
    const size_t threads = RD_MAX(d->engine->options.max_memory / 8 / group_bytes, (size_t)1);
    return rd_spread_decoding(groups, groups * group_bytes, threads, read_group,
                              &(reading){d, box, host}, err);
}

static void close_decoded(rd_frames *frames) {
    decoded *d = (decoded *)frames;
    release(d->store);
    rd_frames_close(d->inner);
    free(d->is_expected);
    free(d);
}

rd_status rd_decode_once(const rd_engine *engine, const rd_digest *version, rd_frames **frames,
                         rd_error *err) {
    rd_frames *inner = *frames;
    decoded *d = NULL;
    if (!inner || inner->decoded_together == 0)
        return RD_OK;
    RD_CHECK(RD_ALLOC(d, 1, err));
    *d = (decoded){{inner->space, .read = read_decoded, .close = close_decoded},
                   .inner = inner,
                   .engine = engine,
                   .space = rd_space_as_frames(&inner->space),
                   .version = version ? *version : (rd_digest){""},
                   .fits_memory = rd_space_bytes(&inner->space) <=
                                  engine->options.max_memory / SHARE_OF_MEMORY};
    const size_t group_bytes = rd_space_bytes(&d->space) / d->space.dim[0] *
                               RD_MIN(inner->decoded_together, d->space.dim[0]);
    d->frames.decoding_bytes =
        inner->decoding_bytes + (d->fits_memory ? rd_space_bytes(&d->space) : group_bytes);
    *frames = &d->frames;
    return RD_ALLOC(d->is_expected, d->space.dim[1], err);
}

void rd_frames_expect_rows(rd_frames *frames, size_t first, size_t count) {
    if (frames->read != read_decoded)
        return;
    pthread_mutex_lock(&lock);
    memset(((decoded *)frames)->is_expected + first, true, count);
    pthread_mutex_unlock(&lock);
}

void rd_decoded_forget(void) {
    release(remembered);
    remembered = NULL;
}
