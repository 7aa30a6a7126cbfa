#include "operators/io/output/h5_join.h"

#include "operators/io/formats/document.h"
#include "operators/io/output/writers/h5.h"

#include <string.h>

struct join {
    rd_space whole;
    rd_space *spaces;
    cJSON *first_metadata;
};

static rd_status read_slab(const char *path, rd_space *space, cJSON *metadata, rd_error *err) {
    rd_status st = RD_OK;
    rd_reading reading = {.source = &(rd_source){.path = path}, .options = &(rd_read_options){0}};
    rd_h5 h5 = {.reading = &reading};
    hid_t file = H5I_INVALID_HID;
    hid_t data = H5I_INVALID_HID;
    rd_text document = {0};
    RD_TRY(rd_bytes_open(reading.source, &reading.bytes, err));
    RD_TRY(rd_h5_open_source(reading.source, &file, err));
    RD_TRY(rd_h5_find(&h5, file, RD_H5_DATA, &data, err));
    RD_TRY(rd_h5_space(data, space, err));
    rd_h5_attribute(data, RD_H5_DOCUMENT, &document);
    RD_TRY(rd_document_parse(document.data, document.size, metadata, err));
done:
    rd_text_free(&document);
    rd_h5_close(data);
    rd_h5_close(file);
    rd_bytes_close(&reading.bytes);
    return st;
}

static rd_status add_slab(struct join *join, size_t index, const char *path, rd_error *err) {
    rd_status st = RD_OK;
    cJSON *metadata = cJSON_CreateObject();
    RD_TRY(read_slab(path, &join->spaces[index], metadata, err));
    rd_space frames = rd_space_as_frames(&join->spaces[index]);
    if (index == 0) {
        join->whole = frames;
        join->first_metadata = metadata;
        return RD_OK;
    }
    const cJSON *window = rd_json_get(metadata, "window");
    const cJSON *first_window = rd_json_get(join->first_metadata, "window");
    frames.dim[0] = join->whole.dim[0] += frames.dim[0];
    if (!rd_space_equal(&frames, &join->whole) ||
        ((window || first_window) && !cJSON_Compare(window, first_window, true)))
        st = rd_fail(err, RD_EINVALID, NULL,
                     "its shape, type or window differs from the first slab's; compute it again");
done:
    cJSON_Delete(metadata);
    return st;
}

/* The way from the folder of `from` to `to`, both real paths, with HDF5's "%" escaped. */
static void relative_path(rd_text *way, const char *from, const char *to) {
    size_t shared = 0;
    for (size_t i = 0; from[i] && from[i] == to[i]; i++)
        shared = from[i] == '/' ? i + 1 : shared;
    for (const char *c = from + shared; *c; c++)
        rd_text_puts(way, *c == '/' ? "../" : "");
    for (const char *c = to + shared; *c; c++)
        rd_text_append(way, *c == '%' ? "%%" : c, *c == '%' ? 2 : 1);
}

static rd_status map_slab(const struct join *join, size_t index, size_t first, const char *slab,
                          const char *own_path, hid_t creation, rd_error *err) {
    const rd_space *space = &join->spaces[index];
    const rd_space frames = rd_space_as_frames(space);
    hsize_t whole[3];
    hsize_t start[3] = {0};
    hsize_t count[3];
    hsize_t dims[RD_MAX_RANK];
    start[0] = first;
    for (int i = 0; i < 3; i++)
        whole[i] = join->whole.dim[i], count[i] = frames.dim[i];
    for (int i = 0; i < space->rank; i++)
        dims[i] = space->dim[i];
    char *real = realpath(slab, NULL);
    if (!real)
        return rd_fail_errno(err, "cannot open %s", rd_base_name(slab));
    rd_text name = {0};
    relative_path(&name, own_path, real);
    const hid_t to = H5Screate_simple(3, whole, NULL);
    const hid_t from = H5Screate_simple(space->rank, dims, NULL);
    rd_status st = rd_text_check(&name, err);
    if (st == RD_OK && (H5Sselect_hyperslab(to, H5S_SELECT_SET, start, NULL, count, NULL) < 0 ||
                        H5Pset_virtual(creation, to, name.data, RD_H5_DATA, from) < 0))
        st = rd_h5_write_failed(err);
    rd_h5_close(from);
    rd_h5_close(to);
    rd_text_free(&name);
    free(real);
    return st;
}

static rd_status write_join(const struct join *join, const char *const *slabs, size_t count,
                            const cJSON *document, rd_sink *sink, rd_error *err) {
    rd_status st = RD_OK;
    char *own_path = realpath(sink->temporary, NULL);
    if (!own_path)
        return rd_fail_errno(err, "cannot write the file");
    const hid_t file = rd_h5_create_file(NULL);
    const hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    hid_t data = H5I_INVALID_HID;
    for (size_t i = 0, first = 0; i < count; i++) {
        RD_TRY(map_slab(join, i, first, slabs[i], own_path, creation, err));
        first += rd_space_as_frames(&join->spaces[i]).dim[0];
    }
    data = rd_h5_create_data(file, &join->whole, creation);
    RD_TRY(rd_h5_write_document(file, data, document, err));
    RD_TRY(rd_h5_save(file, sink, err));
done:
    rd_h5_close(data);
    rd_h5_close(creation);
    rd_h5_close(file);
    free(own_path);
    return st;
}

rd_status rd_slabs_join(const char *const *slabs, size_t count, const cJSON *metadata,
                        const char *path, bool durable, rd_error *err) {
    if (count == 0)
        return rd_fail(err, RD_EINVALID, NULL, "a join needs slabs");
    rd_status st = RD_OK;
    struct join join = {0};
    rd_sink sink = {0};
    cJSON *document = NULL;
    RD_TRY(RD_ALLOC(join.spaces, count, err));
    for (size_t i = 0; i < count; i++)
        if (add_slab(&join, i, slabs[i], err))
            RD_TRY(rd_error_within(err, "%s", rd_base_name(slabs[i])));
    RD_TRY(
        rd_document_make(metadata ? metadata : join.first_metadata, &join.whole, &document, err));
    const cJSON *window = rd_json_get(join.first_metadata, "window");
    if (window)
        RD_TRY(rd_json_set(document, "window", cJSON_Duplicate(window, true), err));
    RD_TRY(rd_sink_create(&sink, path, true, err));
    RD_TRY(write_join(&join, slabs, count, document, &sink, err));
    RD_TRY(rd_sink_commit(&sink, path, durable, err));
done:
    rd_sink_close(&sink);
    cJSON_Delete(document);
    cJSON_Delete(join.first_metadata);
    free(join.spaces);
    return st;
}
