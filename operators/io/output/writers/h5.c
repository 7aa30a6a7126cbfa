/* A Data Exchange file with one contiguous dataset, whose samples are written in place. */
#include "operators/io/output/writers/h5.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

rd_status rd_h5_write_failed(rd_error *err) {
    const bool full = errno == ENOSPC || errno == EDQUOT;
    rd_h5_describe(err, full ? RD_ENOSPACE : RD_EINTERNAL,
                   full ? "no space left on the disk" : "cannot write the HDF5 file");
    return rd_error_status(err);
}

hid_t rd_h5_create_file(const char *path) {
    rd_label name;
    rd_h5_enter();
    const hid_t access = rd_h5_access(!path, &name);
    const hid_t file = H5Fcreate(path ? path : name.text, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    rd_h5_close(access);
    return file;
}

static hid_t create_array(hid_t file, const char *path, const rd_space *space, hid_t creation) {
    hsize_t dims[RD_MAX_RANK];
    for (int i = 0; i < space->rank; i++)
        dims[i] = space->dim[i];
    const hid_t extent = H5Screate_simple(space->rank, dims, NULL);
    const hid_t type = rd_h5_type(space->dtype);
    H5Pset_obj_track_times(creation, false); /* a repeat gives the same bytes */
    const hid_t array = H5Dcreate2(file, path, type, extent, H5P_DEFAULT, creation, H5P_DEFAULT);
    rd_h5_close(type);
    rd_h5_close(extent);
    return array;
}

hid_t rd_h5_create_data(hid_t file, const rd_space *space, hid_t creation) {
    const hid_t group_creation = H5Pcreate(H5P_GROUP_CREATE);
    H5Pset_obj_track_times(group_creation, false);
    rd_h5_close(H5Gcreate2(file, "/exchange", H5P_DEFAULT, group_creation, H5P_DEFAULT));
    rd_h5_close(group_creation);
    return create_array(file, RD_H5_DATA, space, creation);
}

static bool write_attribute(hid_t object, const char *name, const char *text) {
    const hid_t type = H5Tcopy(H5T_C_S1);
    const hid_t scalar = H5Screate(H5S_SCALAR);
    H5Tset_size(type, H5T_VARIABLE);
    H5Tset_cset(type, H5T_CSET_UTF8);
    const hid_t attribute = H5Acreate2(object, name, type, scalar, H5P_DEFAULT, H5P_DEFAULT);
    const bool written = H5Awrite(attribute, type, &text) >= 0;
    rd_h5_close(attribute);
    rd_h5_close(scalar);
    rd_h5_close(type);
    return written;
}

/* How many angles a sinogram's document gives; 0 if it does not give them in full. */
static size_t angle_count(const cJSON *document) {
    const char *content = cJSON_GetStringValue(rd_json_get(document, "content"));
    const cJSON *geometry = rd_json_get(document, "geometry");
    const cJSON *angles = rd_json_get(geometry, "angles");
    const double count = cJSON_GetNumberValue(angles);
    if (!content || strcmp(content, "sinogram") != 0)
        return 0;
    if (count >= 1 && count <= 1e7 && cJSON_IsNumber(rd_json_get(geometry, "angle_range")))
        return (size_t)count;
    return cJSON_IsArray(angles) ? (size_t)cJSON_GetArraySize(angles) : 0;
}

static rd_status write_angles(hid_t file, const cJSON *document, rd_error *err) {
    const cJSON *geometry = rd_json_get(document, "geometry");
    const char *unit = cJSON_GetStringValue(rd_json_get(geometry, "angle_unit"));
    const double start = cJSON_GetNumberValue(rd_json_get(geometry, "angle_start"));
    const double range = cJSON_GetNumberValue(rd_json_get(geometry, "angle_range"));
    const rd_space space = {RD_FLOAT64, 1, {angle_count(document)}};
    double *angles = NULL;
    if (space.dim[0] == 0)
        return RD_OK;
    RD_CHECK(RD_ALLOC(angles, space.dim[0], err));
    const cJSON *listed = rd_json_get(geometry, "angles")->child;
    for (size_t i = 0; i < space.dim[0]; i++, listed = listed ? listed->next : NULL)
        angles[i] = listed ? listed->valuedouble
                           : (isnan(start) ? 0 : start) + range * (double)i / (double)space.dim[0];
    const hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    const hid_t theta = create_array(file, "/exchange/theta", &space, creation);
    const rd_status st =
        H5Dwrite(theta, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, angles) >= 0 &&
                write_attribute(theta, "units", unit && unit[0] == 'r' ? "radians" : "degrees")
            ? RD_OK
            : rd_h5_write_failed(err);
    rd_h5_close(theta);
    rd_h5_close(creation);
    free(angles);
    return st;
}

static bool write_numbers(hid_t object, const char *name, const double values[3]) {
    const hid_t extent = H5Screate_simple(1, (const hsize_t[]){3}, NULL);
    const hid_t attribute =
        H5Acreate2(object, name, H5T_IEEE_F64LE, extent, H5P_DEFAULT, H5P_DEFAULT);
    const bool written = H5Awrite(attribute, H5T_NATIVE_DOUBLE, values) >= 0;
    rd_h5_close(attribute);
    rd_h5_close(extent);
    return written;
}

static bool write_implements(hid_t file) {
    const hid_t type = H5Tcopy(H5T_C_S1), scalar = H5Screate(H5S_SCALAR),
                creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Tset_size(type, strlen("exchange"));
    H5Tset_strpad(type, H5T_STR_NULLPAD);
    H5Pset_obj_track_times(creation, false);
    const hid_t text =
        H5Dcreate2(file, "/implements", type, scalar, H5P_DEFAULT, creation, H5P_DEFAULT);
    const bool written = H5Dwrite(text, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, "exchange") >= 0;
    rd_h5_close(text);
    rd_h5_close(creation);
    rd_h5_close(scalar);
    rd_h5_close(type);
    return written;
}

/* What Data Exchange asks for, and the voxel size as Fiji's and ilastik's readers look for it. */
static bool write_conventions(hid_t file, hid_t data, const cJSON *document) {
    static const char *const scan_axes[2][2] = {{"theta:y:x", "theta:x:y"},
                                                {"y:theta:x", "y:x:theta"}};
    const rd_voxel v = rd_document_voxel(document);
    const double micrometres = rd_length_unit_metres(v.unit) * 1e6;
    const char *axes = strcmp(rd_json_text(document, "content"), "sinogram") != 0
                           ? "z:y:x"
                           : scan_axes[strcmp(rd_json_text(document, "layout"), "sinograms") == 0]
                                      [cJSON_IsTrue(rd_json_get(document, "transpose"))];
    return write_implements(file) &&
           (cJSON_GetArraySize(rd_json_get(document, "shape")) != 3 ||
            !rd_json_get(document, "content") || write_attribute(data, "axes", axes)) &&
           (v.size[0] * micrometres == 0 ||
            write_numbers(data, "element_size_um",
                          (const double[]){v.size[0] * micrometres, v.size[1] * micrometres,
                                           v.size[2] * micrometres}));
}

rd_status rd_h5_write_document(hid_t file, hid_t data, const cJSON *document, rd_error *err) {
    rd_text text = {0};
    rd_json_print(&text, document);
    rd_status st = rd_text_check(&text, err);
    if (st == RD_OK)
        st = write_attribute(data, RD_H5_DOCUMENT, text.data) ? write_angles(file, document, err)
                                                              : rd_h5_write_failed(err);
    rd_text_free(&text);
    return st == RD_OK && !write_conventions(file, data, document) ? rd_h5_write_failed(err) : st;
}

rd_status rd_h5_save(hid_t file, rd_sink *sink, rd_error *err) {
    const ssize_t size =
        H5Fflush(file, H5F_SCOPE_LOCAL) < 0 ? -1 : H5Fget_file_image(file, NULL, 0);
    char *image = NULL;
    if (size < 0)
        return rd_h5_write_failed(err);
    RD_CHECK(RD_ALLOC(image, size, err));
    const rd_status st = H5Fget_file_image(file, image, (size_t)size) < 0
                             ? rd_h5_write_failed(err)
                             : rd_sink_write(sink, 0, image, (size_t)size, err);
    free(image);
    return st;
}

static hid_t create_contiguous(hid_t file, const rd_space *space) {
    const hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
    H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    const hid_t data = rd_h5_create_data(file, space, creation);
    rd_h5_close(creation);
    return data;
}

static rd_status close_file(hid_t file, rd_status st, rd_error *err) {
    return H5Fclose(file) < 0 && st == RD_OK ? rd_h5_write_failed(err) : st;
}

static rd_status begin(rd_writing *writing, rd_error *err) {
    RD_CHECK(
        rd_sink_check_room(writing->sink, rd_space_bytes(&writing->space) + RD_H5_OVERHEAD, err));
    const hid_t file = rd_h5_create_file(writing->sink->temporary);
    const hid_t data = create_contiguous(file, &writing->space);
    writing->data_offset = H5Dget_offset(data);
    const rd_status st = writing->data_offset == HADDR_UNDEF ? rd_h5_write_failed(err) : RD_OK;
    rd_h5_close(data);
    RD_CHECK(close_file(file, st, err));
    /* Some of the library's own records may follow the samples. */
    const off_t size = lseek(writing->sink->fd, 0, SEEK_END);
    writing->sink->size = (uint64_t)size;
    return size < 0 ? rd_fail_errno(err, "cannot write the file") : RD_OK;
}

/* The library does not recover from a failed write, so the room is taken first. */
static rd_status reserve_for_document(const rd_writing *writing, rd_error *err) {
    rd_text text = {0};
    rd_json_print(&text, writing->document);
    const size_t size = 2 * text.size + 8 * angle_count(writing->document) + RD_H5_OVERHEAD;
    rd_text_free(&text);
    RD_CHECK(rd_sink_check_room(writing->sink, size, err));
    if (fallocate(writing->sink->fd, FALLOC_FL_KEEP_SIZE, (off_t)writing->sink->size,
                  (off_t)size) &&
        (errno == ENOSPC || errno == EDQUOT))
        return rd_fail_errno(err, "cannot write the file");
    return RD_OK;
}

static rd_status finish(rd_writing *writing, rd_error *err) {
    RD_CHECK(reserve_for_document(writing, err));
    rd_h5_enter();
    const hid_t access = rd_h5_access(false, NULL);
    const hid_t file = H5Fopen(writing->sink->temporary, H5F_ACC_RDWR, access);
    const hid_t data = file < 0 ? file : H5Dopen2(file, RD_H5_DATA, H5P_DEFAULT);
    const rd_status st = data < 0 ? rd_h5_write_failed(err)
                                  : rd_h5_write_document(file, data, writing->document, err);
    rd_h5_close(data);
    rd_h5_close(access);
    return close_file(file, st, err);
}

static rd_status encode(rd_writing *writing, rd_frames *samples, rd_error *err) {
    rd_status st = RD_OK;
    const rd_box whole = rd_box_whole(&writing->space);
    const hid_t file = rd_h5_create_file(NULL);
    const hid_t data = create_contiguous(file, &writing->space);
    const haddr_t offset = H5Dget_offset(data);
    RD_TRY(offset == HADDR_UNDEF ? rd_h5_write_failed(err)
                                 : rd_h5_write_document(file, data, writing->document, err));
    RD_TRY(rd_h5_save(file, writing->sink, err));
    RD_TRY(samples->read(samples, &whole, writing->sink->memory.data + offset, err));
done:
    rd_h5_close(data);
    return close_file(file, st, err);
}

const rd_writer rd_writer_h5 = {.info = {"h5", "application/x-hdf5", "h5"},
                                .aliases =
                                    "hdf5 hdf application/x-hdf application/vnd.hdfgroup.hdf5",
                                .needs_name = true,
                                .begin = begin,
                                .finish = finish,
                                .encode = encode};
