/* An HDF5 dataset as an array. The library runs on one thread at a time, so samples that it would
 * only copy are read straight from the file. */
#include "operators/io/formats/hdf5/h5_file.h"

#include <limits.h>
#include <string.h>

struct stored {
    rd_frames frames;
    hid_t dataset, type;
};

static rd_status read_type(hid_t dataset, rd_dtype *dtype, rd_error *err) {
    const hid_t type = H5Dget_type(dataset);
    const H5T_class_t class = H5Tget_class(type);
    const char kind = class == H5T_FLOAT                  ? 'f'
                      : class != H5T_INTEGER              ? '?'
                      : H5Tget_sign(type) == H5T_SGN_NONE ? 'u'
                                                          : 'i';
    const bool known =
        rd_dtype_find(kind, H5Tget_size(type), dtype) &&
        H5Tget_precision(type) + (size_t)H5Tget_offset(type) <= 8 * H5Tget_size(type);
    rd_h5_close(type);
    return known ? RD_OK : rd_fail(err, RD_EINVALID, NULL, "its sample type is not a real number");
}

rd_status rd_h5_space(hid_t dataset, rd_space *space, rd_error *err) {
    if (H5Iget_type(dataset) != H5I_DATASET)
        return rd_fail(err, RD_EINVALID, NULL, "it is a group, not a dataset");
    RD_CHECK(read_type(dataset, &space->dtype, err));
    const hid_t creation = H5Dget_create_plist(dataset);
    /* To size such a dataset, the library would open its sources. */
    const bool safe = creation >= 0 && (H5Pget_layout(creation) != H5D_VIRTUAL ||
                                        rd_h5_virtual_is_bounded(creation));
    rd_h5_close(creation);
    if (!safe)
        return rd_fail(err, RD_EINVALID, NULL,
                       "it is a virtual dataset of unlimited size; save one of a fixed size");
    const hid_t extent = H5Dget_space(dataset);
    hsize_t dims[H5S_MAX_RANK];
    space->rank = H5Sget_simple_extent_dims(extent, dims, NULL);
    rd_h5_close(extent);
    for (int i = 0; i < RD_MIN(space->rank, RD_MAX_RANK); i++)
        space->dim[i] = dims[i];
    return rd_space_check(space, err);
}

/* With more than three axes, the box has one frame. */
static rd_status read_slab(const struct stored *stored, const rd_box *box, void *host,
                           rd_error *err) {
    const rd_space *space = &stored->frames.space;
    hsize_t start[RD_MAX_RANK];
    hsize_t count[RD_MAX_RANK];
    size_t frame = box->first[0];
    for (int axis = space->rank - 1; axis >= 0; axis--) {
        const int side = axis - space->rank + 3;
        start[axis] = side > 0 ? box->first[side] : frame % space->dim[axis];
        count[axis] = box->count[RD_MAX(side, 0)];
        frame /= side > 0 ? 1 : space->dim[axis];
    }
    const hid_t memory = H5Screate_simple(space->rank, count, NULL);
    const hid_t file = H5Dget_space(stored->dataset);
    const rd_status st =
        H5Sselect_hyperslab(file, H5S_SELECT_SET, start, NULL, count, NULL) < 0 ||
                H5Dread(stored->dataset, stored->type, memory, file, H5P_DEFAULT, host) < 0
            ? rd_h5_damaged(err)
            : RD_OK;
    rd_h5_close(file);
    rd_h5_close(memory);
    return st;
}

static rd_status read_stored(rd_frames *frames, const rd_box *box, void *host, rd_error *err) {
    rd_h5_enter();
    rd_box part = *box;
    part.count[0] = frames->space.rank > 3 ? 1 : box->count[0];
    const size_t bytes = rd_box_count(&part) * rd_dtype_size(frames->space.dtype);
    for (size_t i = 0; i < box->count[0] / part.count[0]; i++, part.first[0]++)
        RD_CHECK(read_slab((struct stored *)frames, &part, (char *)host + i * bytes, err));
    return RD_OK;
}

static void close_stored(rd_frames *frames) {
    struct stored *stored = (struct stored *)frames;
    rd_h5_enter();
    rd_h5_close(stored->type);
    rd_h5_close(stored->dataset);
    free(stored);
}

static rd_status open_stored(hid_t dataset, const rd_space *space, rd_frames **out, rd_error *err) {
    struct stored *stored = NULL;
    RD_CHECK(RD_ALLOC(stored, 1, err));
    H5Iinc_ref(dataset);
    *stored = (struct stored){{.space = *space, .read = read_stored, .close = close_stored},
                              dataset,
                              rd_h5_type(space->dtype)};
    *out = &stored->frames;
    return RD_OK;
}

/* Whether the samples differ from those in memory by no more than their byte order. */
static bool is_plain(hid_t dataset, rd_raw_layout *layout) {
    const hid_t type = H5Dget_type(dataset);
    const hid_t usual = rd_h5_type(layout->space.dtype);
    layout->big_endian = H5Tget_order(type) == H5T_ORDER_BE;
    H5Tset_order(usual, layout->big_endian ? H5T_ORDER_BE : H5T_ORDER_LE);
    const bool plain = H5Tequal(type, usual) > 0;
    rd_h5_close(usual);
    rd_h5_close(type);
    return plain;
}

static rd_status check_chunks(rd_h5 *h5, hid_t creation, const rd_space *space,
                              size_t *decoded_together, rd_error *err) {
    hsize_t chunk[H5S_MAX_RANK];
    double bytes = (double)rd_dtype_size(space->dtype);
    if (H5Pget_chunk(creation, H5S_MAX_RANK, chunk) != space->rank)
        return rd_h5_damaged(err);
    for (int i = 0; i < space->rank; i++)
        bytes *= (double)chunk[i];
    for (int i = 0; i < H5Pget_nfilters(creation); i++) {
        char name[64] = "";
        const H5Z_filter_t filter =
            H5Pget_filter2(creation, (unsigned)i, NULL, NULL, NULL, sizeof name, name, NULL);
        if (H5Zfilter_avail(filter) <= 0)
            return rd_fail(err, RD_EINVALID, NULL,
                           "it is compressed with HDF5 filter %d (%s), which is not installed; "
                           "install its plugin, or set HDF5_PLUGIN_PATH to the plugin's folder",
                           filter, name);
        RD_CHECK(rd_memory_check(bytes, h5->reading->options->max_memory, err));
        *decoded_together = space->rank == 3 && chunk[1] * 4 > space->dim[1] ? chunk[0] : 0;
    }
    return RD_OK;
}

rd_status rd_h5_mark_unwritten(bool *unwritten, size_t first, size_t end, rd_error *err) {
    if (!unwritten)
        return rd_fail(err, RD_EINVALID, NULL,
                       "its frame %zu was never written in full, and a fill value is not data",
                       first);
    memset(unwritten + first, true, end - first);
    return RD_OK;
}

static rd_status find_unwritten(const rd_h5 *h5, hid_t dataset, hid_t creation,
                                const rd_space *space, rd_error *err) {
    hsize_t chunk[H5S_MAX_RANK], corner[H5S_MAX_RANK] = {0}, written = 0;
    size_t count = 1;
    H5Pget_chunk(creation, H5S_MAX_RANK, chunk);
    for (int i = 0; i < space->rank; i++)
        count *= rd_ceil_div(space->dim[i], RD_MAX(chunk[i], (hsize_t)1));
    const hid_t extent = H5Dget_space(dataset);
    H5Dget_num_chunks(dataset, extent, &written);
    rd_h5_close(extent);
    if (written < count / 1000)
        return rd_fail(err, RD_ESYNTAX, NULL,
                       "it claims %s, but hardly any samples were ever written",
                       rd_space_text(space).text);
    for (size_t k = 0; written < count && k < count; k++) {
        hsize_t size = 0;
        if (H5Dget_chunk_storage_size(dataset, corner, &size) < 0 || size == 0)
            RD_CHECK(rd_h5_mark_unwritten(h5->unwritten, corner[0],
                                          RD_MIN(corner[0] + chunk[0], space->dim[0]), err));
        for (int i = space->rank - 1; i >= 0 && (corner[i] += chunk[i]) >= space->dim[i]; i--)
            corner[i] = 0;
    }
    return RD_OK;
}

static rd_status open_external(rd_h5 *h5, hid_t dataset, hid_t creation, rd_raw_layout *layout,
                               rd_frames **out, rd_error *err) {
    rd_status st = RD_OK;
    char name[PATH_MAX + 1] = "";
    char *parent = rd_h5_file_path(h5, dataset);
    char *path = NULL;
    rd_bytes bytes = {0};
    off_t offset = 0;
    h5->reading->version = (rd_digest){0};
    H5Pget_external(creation, 0, PATH_MAX, name, &offset, NULL);
    layout->offset = (uint64_t)offset;
    RD_TRY(rd_path_beside(h5->reading->source->root, parent, name, &path, err));
    if (H5Pget_external_count(creation) > 1 || !is_plain(dataset, layout))
        RD_TRY(rd_fail(err, RD_EINVALID, NULL, "only plain samples in a single file are read"));
    const rd_source source = {.path = path, .root = h5->reading->source->root};
    RD_TRY(rd_file_set_add(h5->reading->options->files, &source, err));
    RD_TRY(rd_bytes_open(&source, &bytes, err));
    RD_TRY(rd_frames_raw(&bytes, layout, out, err));
done:
    rd_bytes_close(&bytes);
    free(path);
    free(parent);
    return st == RD_OK ? RD_OK : rd_error_within(err, "it has external storage");
}

static rd_status open_internal(rd_h5 *h5, hid_t dataset, hid_t creation, rd_raw_layout *layout,
                               rd_frames **out, rd_error *err) {
    rd_status st = RD_OK;
    const H5D_layout_t kind = H5Pget_layout(creation);
    const bool plain = is_plain(dataset, layout);
    char *path = rd_h5_file_path(h5, dataset);
    rd_bytes bytes = {0};
    rd_frames *frames = NULL;
    size_t decoded_together = 0;
    if (kind == H5D_CHUNKED)
        RD_TRY(check_chunks(h5, creation, &layout->space, &decoded_together, err));
    const hsize_t stored_size = H5Dget_storage_size(dataset);
    if (stored_size == 0 || (kind == H5D_COMPACT && stored_size < rd_space_bytes(&layout->space)))
        RD_TRY(rd_fail(err, RD_ESYNTAX, NULL, "it claims %s, but no samples were ever written",
                       rd_space_text(&layout->space).text));
    if (kind == H5D_CHUNKED)
        RD_TRY(find_unwritten(h5, dataset, creation, &layout->space, err));
    RD_TRY(rd_bytes_open(path ? &(rd_source){.path = path} : h5->reading->source, &bytes, err));
    if (kind == H5D_CONTIGUOUS && plain) {
        layout->offset = H5Dget_offset(dataset);
        RD_TRY(rd_frames_raw(&bytes, layout, &frames, err));
    } else {
        RD_TRY(open_stored(dataset, &layout->space, &frames, err));
        if (kind == H5D_CHUNKED && plain)
            RD_TRY(rd_h5_chunks(dataset, creation, &bytes, layout->big_endian, &frames, err));
    }
    frames->decoded_together = decoded_together;
    *out = frames;
    frames = NULL;
done:
    rd_frames_close(frames);
    rd_bytes_close(&bytes);
    free(path);
    return st;
}

rd_status rd_h5_array(rd_h5 *h5, hid_t dataset, rd_frames **out, rd_error *err) {
    rd_raw_layout layout = {0};
    RD_CHECK(rd_h5_space(dataset, &layout.space, err));
    RD_CHECK(rd_shape_check(&layout.space, h5->reading->options, err));
    const hid_t creation = H5Dget_create_plist(dataset);
    const rd_status st = H5Pget_layout(creation) == H5D_VIRTUAL
                             ? rd_h5_virtual(h5, dataset, creation, &layout.space, out, err)
                         : H5Pget_external_count(creation) != 0
                             ? open_external(h5, dataset, creation, &layout, out, err)
                             : open_internal(h5, dataset, creation, &layout, out, err);
    rd_h5_close(creation);
    return st ? st
              : rd_frames_scale(out,
                                (rd_scaling){rd_h5_number(dataset, "scale_factor", 1),
                                             rd_h5_number(dataset, "add_offset", 0)},
                                err);
}

rd_status rd_h5_array_at(rd_h5 *h5, hid_t start, const char *path, rd_frames **out, rd_error *err) {
    hid_t dataset = H5I_INVALID_HID;
    const bool failed =
        rd_h5_find(h5, start, path, &dataset, err) || rd_h5_array(h5, dataset, out, err);
    rd_h5_close(dataset);
    if (failed && err->status == RD_ENOTFOUND) /* the request's own file was found */
        err->status = RD_EINVALID;
    return failed ? rd_error_within(err, "%s", path) : RD_OK;
}
