/* OME-Zarr. Slices gather in layers, one chunk thick. A full layer is compressed and written, and
 * goes at half the size into the next level of the pyramid. */
#include "operators/io/output/writers/zarr.h"

#include "operators/base/file.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#ifdef HAVE_BLOSC
#include <blosc.h>

enum {
    MOST_LEVELS = 10,
    COARSEST_SIDE = 256,
    LAYER_BYTES = 64 << 20,
    CHUNK_SAMPLES = 1 << 20,
    THICKEST = 64
};

typedef struct {
    char *samples;
    size_t filled;
} layer;

typedef struct {
    pthread_mutex_t lock;
    rd_zarr_level levels[MOST_LEVELS];
    layer *layers[MOST_LEVELS];
    size_t count;
} pyramid;

static size_t layers_in_time(const rd_zarr_level *level) {
    return rd_ceil_div(level->shape[1], level->chunk[1]);
}

static rd_status begin(rd_writing *writing, rd_error *err) {
    const rd_space frames = rd_space_as_frames(&writing->space);
    const size_t depth =
        writing->space.rank > 3 ? writing->space.dim[writing->space.rank - 3] : frames.dim[0];
    rd_zarr_level level = {{frames.dim[0] / depth, depth, frames.dim[1], frames.dim[2]},
                           {1, THICKEST, 128, 128},
                           {1, 1, 1, 1}};
    pyramid *p = NULL;
    RD_CHECK(RD_ALLOC(p, 1, err));
    writing->state = p;
    pthread_mutex_init(&p->lock, NULL);
    while (level.chunk[1] > 2 &&
           (level.chunk[1] >= 2 * depth ||
            level.chunk[1] * (rd_space_bytes(&frames) / frames.dim[0]) > LAYER_BYTES))
        level.chunk[1] /= 2;
    while (4 * level.chunk[1] * level.chunk[2] * level.chunk[3] <= CHUNK_SAMPLES)
        level.chunk[2] = level.chunk[3] *= 2;
    for (bool is_last = false; !is_last;) {
        rd_zarr_level *own = &p->levels[p->count];
        *own = level;
        is_last = p->count + 1 == MOST_LEVELS ||
                  RD_MAX(level.shape[1], RD_MAX(level.shape[2], level.shape[3])) <= COARSEST_SIDE;
        for (int axis = 1; axis < 4; axis++) {
            own->chunk[axis] = RD_MIN(level.chunk[axis], level.shape[axis]);
            level.factor[axis] *= level.shape[axis] > 1 ? 2 : 1;
            level.shape[axis] = rd_ceil_div(level.shape[axis], 2);
        }
        RD_CHECK(RD_ALLOC(p->layers[p->count], own->shape[0] * layers_in_time(own), err));
        p->count++;
    }
    return RD_OK;
}

/* A full layer, whose frames count from the start of its own volume. */
typedef struct {
    rd_writing *writing;
    size_t level, time;
    rd_box box;
    const char *samples;
    rd_box half_box;
    char *half; /* for the next level, or NULL */
} full_layer;

static rd_status save_chunk(const full_layer *l, const rd_box *box, const void *bytes, size_t size,
                            rd_error *err) {
    const rd_zarr_level *level = &((const pyramid *)l->writing->state)->levels[l->level];
    rd_status st = RD_OK;
    rd_text path = {0};
    int fd = -1;
    rd_text_printf(&path, "%s/%zu%s", l->writing->folder, l->level,
                   l->writing->options->zarr_format == 3 ? "/c" : "");
    if (l->writing->space.rank > 3)
        rd_text_printf(&path, "/%zu", l->time);
    for (int axis = l->writing->space.rank > 2 ? 0 : 1; axis < 2; axis++)
        rd_text_printf(&path, "/%zu", box->first[axis] / level->chunk[axis + 1]);
    RD_TRY(rd_text_check(&path, err));
    if (access(path.data, F_OK) != 0)
        RD_TRY(rd_folder_make(path.data, err));
    rd_text_printf(&path, "/%zu", box->first[2] / level->chunk[3]);
    RD_TRY(rd_text_check(&path, err));
    fd = open(path.data, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    RD_TRY(fd < 0 ? rd_fail_errno(err, "cannot write a chunk")
                  : rd_file_pwrite(fd, bytes, size, 0, err));
done:
    if (fd >= 0 && close(fd) != 0 && st == RD_OK)
        st = rd_fail_errno(err, "cannot write a chunk");
    rd_text_free(&path);
    return st;
}

/* Averages the part of the layer that a chunk covers into the next level. */
static rd_status halve(const full_layer *l, const rd_box *part, rd_error *err) {
    const rd_dtype dtype = l->writing->space.dtype;
    const size_t size = rd_dtype_size(dtype), *count = part->count,
                 width = rd_ceil_div(count[2], 2);
    float *sums = NULL;
    RD_CHECK(RD_ALLOC(sums, width + count[2], err));
    for (size_t z = 0; z < count[0]; z += 2)
        for (size_t y = 0; y < count[1]; y += 2) {
            memset(sums, 0, width * sizeof *sums);
            for (size_t k = 0; k < 4; k++) {
                const size_t line = RD_MIN(z + k / 2, count[0] - 1) * l->box.count[1] +
                                    part->first[1] + RD_MIN(y + k % 2, count[1] - 1);
                const void *stored = l->samples + (line * l->box.count[2] + part->first[2]) * size;
                const float *row = dtype == RD_FLOAT32 ? stored : sums + width;
                if (dtype != RD_FLOAT32)
                    rd_samples_convert(sums + width, RD_FLOAT32, stored, dtype, count[2],
                                       RD_UNSCALED);
                for (size_t x = 0; x < count[2] / 2; x++)
                    sums[x] += row[2 * x] + row[2 * x + 1];
                sums[width - 1] += count[2] % 2 ? 2 * row[count[2] - 1] : 0;
            }
            const size_t at =
                (z / 2 * l->half_box.count[1] + (part->first[1] + y) / 2) * l->half_box.count[2] +
                part->first[2] / 2;
            rd_samples_convert(l->half + at * size, dtype, sums, RD_FLOAT32, width,
                               (rd_scaling){0.125, 0});
        }
    free(sums);
    return RD_OK;
}

static rd_status write_chunk(void *context, size_t item, rd_error *err) {
    const full_layer *l = context;
    const size_t *chunk = ((const pyramid *)l->writing->state)->levels[l->level].chunk;
    const size_t across = rd_ceil_div(l->box.count[2], chunk[3]),
                 size = rd_dtype_size(l->writing->space.dtype);
    const rd_box box = {{l->box.first[0], item / across * chunk[2], item % across * chunk[3]},
                        {chunk[1], chunk[2], chunk[3]}};
    const size_t bytes = rd_box_count(&box) * size;
    rd_box part;
    rd_box_intersect(&box, &l->box, &part);
    char *plain = malloc(2 * bytes + BLOSC_MAX_OVERHEAD);
    if (!plain)
        return rd_fail_memory(err);
    if (rd_box_count(&part) < rd_box_count(&box))
        memset(plain, 0, bytes);
    rd_box_copy(plain, &box, l->samples, &l->box, size);
    const int packed =
        blosc_compress_ctx(RD_ZARR_COMPRESSION_LEVEL, BLOSC_SHUFFLE, size, bytes, plain,
                           plain + bytes, bytes + BLOSC_MAX_OVERHEAD, RD_ZARR_COMPRESSOR, 0, 1);
    const rd_status st = packed > 0
                             ? save_chunk(l, &box, plain + bytes, (size_t)packed, err)
                             : rd_fail(err, RD_EINTERNAL, NULL, "Blosc cannot compress a chunk");
    free(plain);
    return st == RD_OK && l->half ? halve(l, &part, err) : st;
}

static rd_status put_level(rd_writing *writing, size_t index, const rd_box *box,
                           const void *samples, rd_error *err);

static rd_status write_layer(full_layer *l, rd_error *err) {
    const pyramid *p = l->writing->state;
    const size_t *chunk = p->levels[l->level].chunk, *count = l->box.count,
                 size = rd_dtype_size(l->writing->space.dtype);
    if (l->level + 1 < p->count) {
        l->half_box = (rd_box){
            {l->time * p->levels[l->level + 1].shape[1] + l->box.first[0] / 2, 0, 0},
            {rd_ceil_div(count[0], 2), rd_ceil_div(count[1], 2), rd_ceil_div(count[2], 2)}};
        if (!(l->half = malloc(rd_box_count(&l->half_box) * size)))
            return rd_fail_memory(err);
    }
    rd_status st = rd_spread(rd_ceil_div(count[1], chunk[2]) * rd_ceil_div(count[2], chunk[3]),
                             rd_box_count(&l->box) * size / 8, write_chunk, l, err);
    if (st == RD_OK && l->half)
        st = put_level(l->writing, l->level + 1, &l->half_box, l->half, err);
    free(l->half);
    return st;
}

static rd_status put_level(rd_writing *writing, size_t index, const rd_box *box,
                           const void *samples, rd_error *err) {
    pyramid *p = writing->state;
    const rd_zarr_level *level = &p->levels[index];
    const size_t size = rd_dtype_size(writing->space.dtype), depth = level->shape[1],
                 thickness = level->chunk[1];
    for (size_t frame = box->first[0]; frame < box->first[0] + box->count[0];) {
        const size_t time = frame / depth, first = frame % depth / thickness * thickness;
        const rd_box whole = {{time * depth + first, 0, 0},
                              {RD_MIN(thickness, depth - first), level->shape[2], level->shape[3]}};
        layer *own = &p->layers[index][time * layers_in_time(level) + first / thickness];
        rd_box part;
        rd_box_intersect(&whole, box, &part);
        pthread_mutex_lock(&p->lock);
        char *gathered = own->samples =
            own->samples ? own->samples : rd_pages_new(rd_box_count(&whole) * size);
        pthread_mutex_unlock(&p->lock);
        if (!gathered)
            return rd_fail_memory(err);
        rd_box_copy(gathered, &whole, samples, box, size);
        pthread_mutex_lock(&p->lock);
        const bool is_full = (own->filled += rd_box_count(&part)) == rd_box_count(&whole);
        pthread_mutex_unlock(&p->lock);
        if (is_full) {
            RD_CHECK(write_layer(
                &(full_layer){writing,
                              index,
                              time,
                              {{first, 0, 0}, {whole.count[0], whole.count[1], whole.count[2]}},
                              .samples = gathered},
                err));
            free(gathered);
            own->samples = NULL;
        }
        frame = whole.first[0] + whole.count[0];
    }
    return RD_OK;
}

static rd_status put(rd_writing *writing, const rd_box *box, const void *samples, rd_error *err) {
    return put_level(writing, 0, box, samples, err);
}

static rd_status finish(rd_writing *writing, rd_error *err) {
    const pyramid *p = writing->state;
    return rd_zarr_write_metadata(writing, p->levels, p->count, err);
}

static void release(rd_writing *writing) {
    pyramid *p = writing->state;
    for (size_t i = 0; i < p->count; i++) {
        for (size_t k = 0; k < p->levels[i].shape[0] * layers_in_time(&p->levels[i]); k++)
            free(p->layers[i][k].samples);
        free(p->layers[i]);
    }
    pthread_mutex_destroy(&p->lock);
    free(p);
}

#define FUNCTIONS .begin = begin, .finish = finish, .put = put, .release = release
#else
static rd_status refuse(rd_writing *writing, rd_error *err) {
    (void)writing;
    return rd_fail(err, RD_EINVALID, "format",
                   "this radond was built without Blosc, which Zarr needs; install libblosc-dev, "
                   "and build again");
}

#define FUNCTIONS .begin = refuse
#endif

const rd_writer rd_writer_zarr = {.info = {"zarr", "application/x-zarr", "zarr"},
                                  .needs_path = true,
                                  .writes_folder = true,
                                  FUNCTIONS};
