#include "operators/io/formats/zarr_pyramid.h"

#include "operators/base/file.h"
#include "operators/text/json.h"
#include "operators/text/members.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#ifdef HAVE_BLOSC
#include <blosc.h>

enum { MOST_LEVELS = 10, MOST_METADATA_BYTES = 1 << 16, MOST_CHUNK_SAMPLES = 1 << 24 };

typedef struct {
    rd_frames frames;
    char *chunks; /* the folder */
    size_t chunk[3];
} level;

typedef struct {
    const level *from;
    const rd_box *box;
    rd_box chunks; /* those that it touches */
    void *host;
} reading;

static rd_status read_chunk(void *context, size_t item, rd_error *err) {
    const reading *r = context;
    const size_t *count = r->chunks.count, unit = rd_dtype_size(r->from->frames.space.dtype);
    const size_t place[3] = {item / count[2] / count[1], item / count[2] % count[1],
                             item % count[2]};
    rd_status st = RD_OK;
    rd_text path = {0}, packed = {0};
    char *plain = NULL;
    rd_box box;
    rd_text_puts(&path, r->from->chunks);
    for (int axis = 0; axis < 3; axis++) {
        box.count[axis] = r->from->chunk[axis];
        box.first[axis] = (r->chunks.first[axis] + place[axis]) * box.count[axis];
        if (axis >= 3 - r->from->frames.space.rank)
            rd_text_printf(&path, "/%zu", r->chunks.first[axis] + place[axis]);
    }
    const size_t bytes = rd_box_count(&box) * unit;
    size_t stated = 0;
    RD_TRY(rd_text_check(&path, err));
    RD_TRY(rd_file_read(path.data, bytes + BLOSC_MAX_OVERHEAD, &packed, err));
    RD_TRY(RD_ALLOC(plain, bytes, err));
    if (blosc_cbuffer_validate(packed.data, packed.size, &stated) != 0 ||
        blosc_decompress_ctx(packed.data, plain, bytes, 1) != (int)bytes)
        RD_TRY(rd_fail(err, RD_ESYNTAX, NULL, "a chunk of the Zarr store is damaged"));
    rd_box_copy(r->host, r->box, plain, &box, unit);
done:
    free(plain);
    rd_text_free(&packed);
    rd_text_free(&path);
    return st;
}

static rd_status read_box(rd_frames *frames, const rd_box *box, void *host, rd_error *err) {
    reading r = {(level *)frames, box, .host = host};
    const size_t *chunk = r.from->chunk;
    for (int axis = 0; axis < 3; axis++) {
        r.chunks.first[axis] = box->first[axis] / chunk[axis];
        r.chunks.count[axis] =
            rd_ceil_div(box->first[axis] + box->count[axis], chunk[axis]) - r.chunks.first[axis];
    }
    const size_t count = rd_box_count(&r.chunks);
    return rd_spread(count, count * chunk[0] * chunk[1] * chunk[2], read_chunk, &r, err);
}

static void close_level(rd_frames *frames) {
    rd_frames_close(frames->coarser);
    free(((level *)frames)->chunks);
    free(frames);
}

/* Zarr 3 has a `data_type`, and Zarr 2 a `dtype` such as "<f4". */
static rd_status describe(const cJSON *json, level *own, rd_error *err) {
    const cJSON *grid = rd_json_get(rd_json_get(json, "chunk_grid"), "configuration");
    const char *code = rd_json_text(json, "dtype");
    rd_space *space = &own->frames.space;
    rd_label type;
    snprintf(type.text, sizeof type.text, "%s", rd_json_text(json, "data_type"));
    if (strlen(code) == 3)
        snprintf(type.text, sizeof type.text, "%s%d", code[1] == 'f' ? "float" : "uint",
                 8 * (code[2] - '0'));
    space->rank = cJSON_GetArraySize(rd_json_get(json, "shape"));
    if (space->rank < 2 || space->rank > 3 || !rd_dtype_parse(type.text, &space->dtype))
        return rd_fail(err, RD_EINVALID, NULL, "the Zarr store is not one image or one volume");
    own->chunk[0] = 1;
    RD_CHECK(rd_member_sizes(json, "shape", 1, space->dim, (size_t)space->rank, err));
    RD_CHECK(rd_member_sizes(grid ? grid : json, grid ? "chunk_shape" : "chunks", 1,
                             own->chunk + 3 - space->rank, (size_t)space->rank, err));
    const double samples = (double)own->chunk[0] * (double)own->chunk[1] * (double)own->chunk[2];
    return samples >= 1 && samples <= MOST_CHUNK_SAMPLES
               ? rd_space_check(space, err)
               : rd_fail(err, RD_ESYNTAX, NULL, "the Zarr store's chunks are not radond's");
}

/* Leaves *out as it is if there is no such level. */
static rd_status open_level(const char *folder, int index, rd_frames **out, rd_error *err) {
    rd_status st = RD_OK;
    rd_text text = {0};
    cJSON *json = NULL;
    char *path = NULL;
    level *own = NULL;
    for (int version = 2; version <= 3 && !own; version++) {
        free(path);
        RD_CHECK(rd_string_printf(&path, err, "%s/%d/%s", folder, index,
                                  version == 2 ? ".zarray" : "zarr.json"));
        if (access(path, F_OK) != 0)
            continue;
        RD_TRY(RD_ALLOC(own, 1, err));
        own->frames = (rd_frames){.read = read_box, .close = close_level};
        *out = &own->frames;
        RD_TRY(rd_string_printf(&own->chunks, err, "%s/%d%s", folder, index,
                                version == 2 ? "" : "/c"));
        RD_TRY(rd_file_read(path, MOST_METADATA_BYTES, &text, err));
        RD_TRY(rd_json_parse(text.data, text.size, 0, &json, err));
        RD_TRY(describe(json, own, err));
    }
done:
    cJSON_Delete(json);
    rd_text_free(&text);
    free(path);
    return st;
}

rd_status rd_zarr_open(const char *folder, rd_frames **out, rd_error *err) {
    rd_status st = RD_OK;
    rd_frames *finest = NULL, **link = &finest;
    for (int i = 0; i < MOST_LEVELS && (st = open_level(folder, i, link, err)) == RD_OK && *link;
         i++)
        link = &(*link)->coarser;
    if (st == RD_OK && !finest)
        st = rd_fail(err, RD_ENOTFOUND, NULL, "the Zarr store has no level 0");
    if (st == RD_OK)
        *out = finest;
    else
        rd_frames_close(finest);
    return st;
}
#else
rd_status rd_zarr_open(const char *folder, rd_frames **out, rd_error *err) {
    (void)folder, (void)out;
    return rd_fail(err, RD_EINVALID, NULL, "this radond was built without Blosc, which Zarr needs");
}
#endif
