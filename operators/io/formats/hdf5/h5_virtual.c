/* Virtual datasets, made of blocks of other datasets. A block's frames may be spread out evenly, as
 * those of detectors that write several files in turn. */
#include "operators/io/formats/hdf5/h5_file.h"

#include <limits.h>
#include <string.h>

/* Each level of nesting counts as this many links, so that few are allowed. */
enum { NESTING_COST = 4 };

/* Frames come in groups of `group`, `stride` apart; box.count[0] counts those that are selected. */
struct selection {
    rd_box box;
    size_t group, stride;
};

struct part {
    rd_frames *source;
    struct selection to, from;
};

struct mosaic {
    rd_frames frames;
    size_t count;
    bool has_gaps; /* within frames; they read as NaN */
    struct part parts[];
};

static bool is_bounded(hid_t selection) {
    hsize_t start[H5S_MAX_RANK];
    hsize_t stride[H5S_MAX_RANK];
    hsize_t count[H5S_MAX_RANK] = {0};
    hsize_t block[H5S_MAX_RANK] = {0};
    if (H5Sget_select_type(selection) == H5S_SEL_HYPERSLABS &&
        H5Sis_regular_hyperslab(selection) > 0)
        H5Sget_regular_hyperslab(selection, start, stride, count, block);
    for (int i = 0; i < H5S_MAX_RANK; i++)
        if (count[i] == H5S_UNLIMITED || block[i] == H5S_UNLIMITED)
            return false;
    return selection >= 0;
}

bool rd_h5_virtual_is_bounded(hid_t creation) {
    size_t count = 0;
    bool bounded = H5Pget_virtual_count(creation, &count) >= 0;
    for (size_t i = 0; i < count && bounded; i++) {
        const hid_t selection = H5Pget_virtual_vspace(creation, i);
        bounded = is_bounded(selection);
        rd_h5_close(selection);
    }
    return bounded;
}

static size_t frame_at(const struct selection *s, size_t k) {
    return s->box.first[0] + k / s->group * s->stride + k % s->group;
}

/* How many selected frames come before `frame`. */
static size_t frames_before(const struct selection *s, size_t frame) {
    const size_t passed = frame - RD_MIN(frame, s->box.first[0]);
    return RD_MIN(passed / s->stride * s->group + RD_MIN(passed % s->stride, s->group),
                  s->box.count[0]);
}

/* Closes the handle. */
static bool read_selection(hid_t handle, const rd_space *space, struct selection *s) {
    const rd_box whole = rd_box_whole(space);
    const int skip = 3 - space->rank;
    hsize_t start[3] = {0};
    hsize_t stride[3] = {1, 1, 1};
    hsize_t count[3] = {1, 1, 1};
    hsize_t block[3] = {whole.count[0], whole.count[1], whole.count[2]};
    bool valid = H5Sget_select_type(handle) == H5S_SEL_ALL ||
                 (skip >= 0 && H5Sget_simple_extent_ndims(handle) == space->rank &&
                  H5Sget_regular_hyperslab(handle, start + skip, stride + skip, count + skip,
                                           block + skip) >= 0);
    rd_h5_close(handle);
    for (int i = 0; i < 3 && valid; i++) {
        const bool solid = count[i] == 1 || stride[i] == block[i];
        const double end =
            (double)start[i] + ((double)count[i] - 1) * (double)stride[i] + (double)block[i];
        s->box.first[i] = start[i];
        s->box.count[i] = count[i] * block[i];
        valid = s->box.count[i] > 0 && end <= (double)whole.count[i] &&
                (solid || (i == 0 && stride[i] > block[i]));
        if (i == 0) {
            s->group = solid ? s->box.count[0] : block[0];
            s->stride = solid ? s->box.count[0] : stride[0];
        }
    }
    return valid;
}

static rd_status read_part(const struct part *part, const rd_box *box, char *host, rd_error *err) {
    const size_t size = rd_dtype_size(part->source->space.dtype);
    const size_t end = frames_before(&part->to, box->first[0] + box->count[0]);
    rd_box span = part->to.box;
    rd_box to = span;
    span.first[0] = box->first[0];
    if (!rd_box_intersect(&span, box, &to))
        return RD_OK;
    rd_box from = to;
    for (int i = 1; i < 3; i++)
        from.first[i] += part->from.box.first[i] - part->to.box.first[i];
    for (size_t k = frames_before(&part->to, box->first[0]); k < end; k += to.count[0]) {
        const size_t together =
            RD_MIN(part->to.group - k % part->to.group, part->from.group - k % part->from.group);
        to.first[0] = frame_at(&part->to, k);
        from.first[0] = frame_at(&part->from, k);
        to.count[0] = from.count[0] = RD_MIN(together, end - k);
        if (to.count[1] == box->count[1] && to.count[2] == box->count[2]) {
            const size_t index = (to.first[0] - box->first[0]) * to.count[1] * to.count[2];
            RD_CHECK(part->source->read(part->source, &from, host + index * size, err));
            continue;
        }
        void *samples = NULL;
        RD_CHECK(rd_frames_fetch(part->source, &from, &samples, err));
        rd_box_copy(host, box, samples, &to, size);
        free(samples);
    }
    return RD_OK;
}

static rd_status read_mosaic(rd_frames *frames, const rd_box *box, void *host, rd_error *err) {
    const struct mosaic *mosaic = (struct mosaic *)frames;
    memset(host, mosaic->has_gaps ? 0xff : 0,
           rd_box_count(box) * rd_dtype_size(frames->space.dtype));
    for (size_t i = 0; i < mosaic->count; i++)
        RD_CHECK(read_part(&mosaic->parts[i], box, host, err));
    return RD_OK;
}

static void close_mosaic(rd_frames *frames) {
    struct mosaic *mosaic = (struct mosaic *)frames;
    for (size_t i = 0; i < mosaic->count; i++)
        rd_frames_close(mosaic->parts[i].source);
    free(mosaic);
}

/* In a source's names, "%%" stands for "%". */
static void unescape(char *name) {
    for (char *mark = name; (mark = strstr(mark, "%%")); mark++)
        memmove(mark, mark + 1, strlen(mark));
}

static rd_status open_source(rd_h5 *h5, hid_t dataset, hid_t creation, size_t index,
                             rd_frames **out, rd_error *err) {
    char file_name[PATH_MAX] = "";
    char path[PATH_MAX] = "/";
    hid_t file = H5I_INVALID_HID;
    if (H5Pget_virtual_filename(creation, index, file_name, sizeof file_name - 1) < 0 ||
        H5Pget_virtual_dsetname(creation, index, path + 1, sizeof path - 2) < 0)
        return rd_h5_damaged(err);
    unescape(file_name);
    unescape(path);
    if (strcmp(file_name, ".") != 0)
        RD_CHECK(rd_h5_open_beside(h5, dataset, file_name, &file, err));
    bool *const unwritten = h5->unwritten;
    h5->unwritten = NULL;
    h5->depth += NESTING_COST;
    const rd_status st =
        rd_h5_array_at(h5, file < 0 ? dataset : file, path + (path[1] == '/'), out, err);
    h5->depth -= NESTING_COST;
    h5->unwritten = unwritten;
    rd_h5_close(file);
    return st;
}

/* What no source covers holds the fill value, which is not data. */
static rd_status find_gaps(const rd_h5 *h5, struct mosaic *mosaic, rd_error *err) {
    rd_space *space = &mosaic->frames.space;
    const rd_space frames = rd_space_as_frames(space);
    rd_status st = RD_OK;
    size_t *covered = NULL;
    RD_CHECK(RD_ALLOC(covered, frames.dim[0], err));
    for (const struct part *part = mosaic->parts; part < mosaic->parts + mosaic->count; part++)
        for (size_t k = 0; k < part->to.box.count[0]; k++)
            covered[frame_at(&part->to, k)] += part->to.box.count[1] * part->to.box.count[2];
    for (size_t i = 0; i < frames.dim[0] && st == RD_OK; i++) {
        mosaic->has_gaps |= covered[i] && covered[i] < frames.dim[1] * frames.dim[2];
        st = covered[i]
                 ? RD_OK
                 : rd_h5_mark_unwritten(space->rank == 3 ? h5->unwritten : NULL, i, i + 1, err);
    }
    free(covered);
    space->dtype = mosaic->has_gaps && space->dtype != RD_FLOAT64 ? RD_FLOAT32 : space->dtype;
    return st;
}

rd_status rd_h5_virtual(rd_h5 *h5, hid_t dataset, hid_t creation, const rd_space *space,
                        rd_frames **out, rd_error *err) {
    rd_status st = RD_OK;
    size_t count = 0;
    H5Pget_virtual_count(creation, &count);
    struct mosaic *mosaic = calloc(1, sizeof *mosaic + count * sizeof mosaic->parts[0]);
    if (!mosaic)
        return rd_fail_memory(err);
    mosaic->frames = (rd_frames){.space = *space, .read = read_mosaic, .close = close_mosaic};
    mosaic->count = count;
    if (count == 0)
        RD_TRY(rd_fail(err, RD_EINVALID, NULL, "it has no sources"));
    for (size_t i = 0; i < count; i++) {
        struct part *part = &mosaic->parts[i];
        RD_TRY(open_source(h5, dataset, creation, i, &part->source, err));
        if (!read_selection(H5Pget_virtual_vspace(creation, i), space, &part->to) ||
            !read_selection(H5Pget_virtual_srcspace(creation, i), &part->source->space,
                            &part->from) ||
            memcmp(part->to.box.count, part->from.box.count, sizeof part->to.box.count) != 0 ||
            (space->dtype == RD_FLOAT16 && part->source->space.dtype != RD_FLOAT16))
            RD_TRY(rd_fail(err, RD_EINVALID, NULL,
                           "its source %zu (%s) does not fill its place as a plain block; copy "
                           "the data into one dataset, as h5repack does",
                           i, rd_space_text(&part->source->space).text));
    }
    RD_TRY(find_gaps(h5, mosaic, err));
    for (size_t i = 0; i < count; i++)
        RD_TRY(rd_frames_convert(&mosaic->parts[i].source, mosaic->frames.space.dtype, RD_UNSCALED,
                                 err));
    *out = &mosaic->frames;
    return RD_OK;
done:
    close_mosaic(&mosaic->frames);
    rd_error_prefix(err, "it is a virtual dataset");
    return st;
}
