/* Chunks that are plain, or deflated and perhaps shuffled, are read on all cores. The library only
 * says where they are, and still reads any chunk that is out of the ordinary. */
#include "operators/io/formats/hdf5/h5_file.h"

#include <libdeflate.h>
#include <stdatomic.h>

/* Finding one chunk's address walks the whole index, which pays only if chunks are large. */
enum { BYTES_PER_INDEX_STEP = 32 };

struct chunks {
    rd_frames frames;
    rd_frames *library; /* keeps the dataset open */
    hid_t dataset;
    rd_bytes bytes;
    size_t shape[3], grid[3], chunk_bytes;
    bool big_endian, deflated, shuffled;
    _Atomic uint64_t addresses[]; /* of plain chunks; 0 until it is needed */
};

struct chunk_read {
    struct chunks *chunks;
    const rd_box *box;
    char *host;
    size_t first[3], count[3]; /* in the grid */
};

typedef enum { INFLATED, UNUSUAL, MISSIZED } inflation;

static inflation inflate_chunk(const struct chunks *c, const hsize_t *corner, uint8_t **samples) {
    hsize_t size = 0;
    uint32_t skipped = 0;
    if (H5Dget_chunk_storage_size(c->dataset, corner, &size) < 0 || size == 0 ||
        size > libdeflate_zlib_compress_bound(NULL, c->chunk_bytes))
        return UNUSUAL;
    uint8_t *packed = malloc(RD_MAX(size, c->chunk_bytes));
    uint8_t *plain = malloc(c->chunk_bytes);
    const bool in_hand = packed && plain &&
                         H5Dread_chunk(c->dataset, H5P_DEFAULT, corner, &skipped, packed) >= 0 &&
                         !skipped;
    struct libdeflate_decompressor *inflater = in_hand ? libdeflate_alloc_decompressor() : NULL;
    const enum libdeflate_result code =
        inflater ? libdeflate_zlib_decompress(inflater, packed, size, plain, c->chunk_bytes, NULL)
                 : LIBDEFLATE_BAD_DATA;
    const bool done = code == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    const size_t width = rd_dtype_size(c->frames.space.dtype);
    const size_t count = c->chunk_bytes / width;
    for (size_t byte = 0; done && c->shuffled && byte < width; byte++)
        for (size_t i = 0; i < count; i++)
            packed[i * width + byte] = plain[byte * count + i];
    *samples = c->shuffled ? packed : plain;
    free(c->shuffled ? plain : packed);
    return done ? INFLATED : code == LIBDEFLATE_BAD_DATA ? UNUSUAL : MISSIZED;
}

static uint64_t address_of(struct chunks *c, size_t index, const hsize_t *corner) {
    haddr_t address = c->addresses[index];
    hsize_t size = 0;
    unsigned skipped = 0;
    if (address == 0 &&
        (H5Dget_chunk_info_by_coord(c->dataset, corner, &skipped, &address, &size) < 0 ||
         size != c->chunk_bytes))
        address = HADDR_UNDEF;
    c->addresses[index] = address;
    return address;
}

/* Reads whole rows of a plain chunk. */
static rd_status read_rows(const struct chunks *c, uint64_t address, const rd_box *chunk,
                           const rd_box *rows, uint8_t *to, rd_error *err) {
    const size_t row_bytes = c->shape[2] * rd_dtype_size(c->frames.space.dtype);
    const size_t together = rows->count[1] == c->shape[1] ? rows->count[0] : 1;
    const size_t bytes = together * rows->count[1] * row_bytes;
    for (size_t f = 0; f < rows->count[0]; f += together, to += bytes) {
        const size_t row =
            (rows->first[0] + f - chunk->first[0]) * c->shape[1] + rows->first[1] - chunk->first[1];
        RD_CHECK(rd_bytes_read(&c->bytes, address + row * row_bytes, bytes, to, err));
    }
    return RD_OK;
}

static rd_status read_chunk(void *context, size_t item, rd_error *err) {
    const struct chunk_read *job = context;
    struct chunks *c = job->chunks;
    const rd_box *box = job->box;
    const size_t size = rd_dtype_size(c->frames.space.dtype);
    const size_t place[3] = {job->first[0] + item / job->count[2] / job->count[1],
                             job->first[1] + item / job->count[2] % job->count[1],
                             job->first[2] + item % job->count[2]};
    rd_box chunk;
    hsize_t corners[3];
    for (int i = 0; i < 3; i++) {
        corners[i] = chunk.first[i] = place[i] * c->shape[i];
        chunk.count[i] = c->shape[i];
    }
    const hsize_t *corner = corners + 3 - c->frames.space.rank;
    const size_t index = (place[0] * c->grid[1] + place[1]) * c->grid[2] + place[2];
    rd_box held = chunk;
    rd_status st = RD_OK;
    uint8_t *spare = NULL;
    uint8_t *samples = NULL;
    bool swap = c->big_endian;
    rd_h5_enter();
    rd_box_intersect(&chunk, box, &held);
    const inflation inflated = c->deflated ? inflate_chunk(c, corner, &spare) : UNUSUAL;
    if (inflated == MISSIZED) /* the library would read past its end */
        RD_TRY(rd_fail(
            err, RD_ESYNTAX, NULL,
            "the HDF5 file is damaged: a chunk does not have its stated size; copy it again"));
    if (inflated == INFLATED) {
        samples = spare;
        held = chunk;
    } else if (!c->deflated && address_of(c, index, corner) != HADDR_UNDEF) {
        held.first[2] = chunk.first[2];
        held.count[2] = chunk.count[2];
        if (held.count[1] == box->count[1] && held.first[2] == box->first[2] &&
            held.count[2] == box->count[2])
            samples = (uint8_t *)job->host +
                      (held.first[0] - box->first[0]) * box->count[1] * box->count[2] * size;
        else if (!(samples = spare = malloc(rd_box_count(&held) * size)))
            return rd_fail_memory(err);
        RD_TRY(read_rows(c, c->addresses[index], &chunk, &held, samples, err));
    } else {
        void *fetched = NULL;
        RD_TRY(rd_frames_fetch(c->library, &held, &fetched, err));
        free(spare);
        samples = spare = fetched;
        swap = false;
    }
    if (swap)
        rd_samples_swap(samples, size, rd_box_count(&held));
    if (spare)
        rd_box_copy(job->host, box, spare, &held, size);
done:
    free(spare);
    return st;
}

static rd_status read_chunks(rd_frames *frames, const rd_box *box, void *host, rd_error *err) {
    struct chunks *c = (struct chunks *)frames;
    struct chunk_read job = {.chunks = c, .box = box, .host = host};
    size_t count = 1;
    for (int i = 0; i < 3; i++) {
        job.first[i] = box->first[i] / c->shape[i];
        job.count[i] = rd_ceil_div(box->first[i] + box->count[i], c->shape[i]) - job.first[i];
        count *= job.count[i];
    }
    const size_t bytes = c->deflated ? count * c->chunk_bytes
                                     : rd_box_count(box) * rd_dtype_size(frames->space.dtype);
    return rd_spread(count, bytes, read_chunk, &job, err);
}

static void close_chunks(rd_frames *frames) {
    struct chunks *c = (struct chunks *)frames;
    rd_frames_close(c->library);
    rd_bytes_close(&c->bytes);
    free(c);
}

/* Addresses are counted from the end of a user block in some versions of the library only. */
static bool has_user_block(hid_t dataset) {
    const hid_t file = H5Iget_file_id(dataset);
    const hid_t creation = H5Fget_create_plist(file);
    hsize_t size = 1;
    H5Pget_userblock(creation, &size);
    rd_h5_close(creation);
    rd_h5_close(file);
    return size != 0;
}

/* HDF5 1.10 gives wrong addresses for chunks when an axis other than the first can grow. */
static bool grows_sideways(hid_t dataset) {
    hsize_t most[H5S_MAX_RANK] = {0};
    const hid_t extent = H5Dget_space(dataset);
    H5Sget_simple_extent_dims(extent, NULL, most);
    rd_h5_close(extent);
    return most[1] == H5S_UNLIMITED || most[2] == H5S_UNLIMITED;
}

static H5Z_filter_t filter_at(hid_t creation, int index) {
    return H5Pget_filter2(creation, (unsigned)index, NULL, NULL, NULL, 0, NULL, NULL);
}

rd_status rd_h5_chunks(hid_t dataset, hid_t creation, rd_bytes *bytes, bool big_endian,
                       rd_frames **frames, rd_error *err) {
    const rd_space space = (*frames)->space;
    const int filters = H5Pget_nfilters(creation);
    hsize_t shape[3] = {1, 1, 1};
    if (space.rank > 3 || H5Pget_chunk(creation, space.rank, shape + 3 - space.rank) < 0 ||
        shape[0] * shape[1] * shape[2] == 0)
        return RD_OK;
    struct chunks plan = {
        .frames = {.space = space, .read = read_chunks, .close = close_chunks},
        .library = *frames,
        .dataset = dataset,
        .bytes = *bytes,
        .chunk_bytes = shape[0] * shape[1] * shape[2] * rd_dtype_size(space.dtype),
        .big_endian = big_endian,
        .shuffled = filters == 2 && filter_at(creation, 0) == H5Z_FILTER_SHUFFLE,
        .deflated = filters > 0 && filter_at(creation, filters - 1) == H5Z_FILTER_DEFLATE};
    size_t count = 1;
    for (int i = 0; i < 3; i++) {
        plan.shape[i] = shape[i];
        count *= plan.grid[i] = rd_ceil_div(rd_space_as_frames(&space).dim[i], shape[i]);
    }
    if (filters != plan.shuffled + plan.deflated || (plan.shuffled && !plan.deflated))
        return RD_OK;
    if (!plan.deflated &&
        (count > plan.chunk_bytes / BYTES_PER_INDEX_STEP || plan.chunk_bytes > bytes->size ||
         has_user_block(dataset) || grows_sideways(dataset)))
        return RD_OK;
    struct chunks *c = calloc(1, sizeof *c + (plan.deflated ? 0 : count) * sizeof c->addresses[0]);
    if (!c)
        return rd_fail_memory(err);
    *c = plan;
    c->frames.is_plain = !plan.deflated;
    bytes->owned = false;
    *frames = &c->frames;
    return RD_OK;
}
