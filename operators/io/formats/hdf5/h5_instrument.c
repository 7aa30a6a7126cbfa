#include "operators/io/formats/hdf5/h5_instrument.h"

#include "operators/io/formats/document.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    rd_h5 *h5;
    hid_t file;
    const char *frames;
} instrument;

typedef struct {
    double value; /* NaN when the file lacks it */
    rd_label unit;
} quantity;

/* A path that does not start at the root starts at the frames' entry. */
static quantity read_quantity(const instrument *in, const char *path) {
    quantity q = {.value = NAN};
    char whole[1024];
    hid_t object = H5I_INVALID_HID;
    rd_text unit = {0};
    rd_error absent;
    snprintf(whole, sizeof whole, "%.*s/%s",
             *path == '/' ? 0 : 1 + (int)strcspn(in->frames + 1, "/"), in->frames, path);
    if (rd_h5_find(in->h5, in->file, whole, &object, &absent) != RD_OK)
        return q;
    const hid_t creation = H5Dget_create_plist(object);
    const hid_t space =
        H5Pget_layout(creation) != H5D_VIRTUAL && H5Pget_external_count(creation) == 0
            ? H5Dget_space(object)
            : H5I_INVALID_HID;
    if (H5Sget_simple_extent_npoints(space) != 1 ||
        H5Dread(object, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, &q.value) < 0)
        q.value = NAN;
    rd_h5_attribute(object, "units", &unit);
    rd_h5_attribute(object, unit.size ? "" : "unit", &unit);
    snprintf(q.unit.text, sizeof q.unit.text, "%s", rd_text_string(&unit));
    rd_text_free(&unit);
    rd_h5_close(space);
    rd_h5_close(creation);
    rd_h5_close(object);
    return q;
}

/* The first of these paths with a positive value in a known unit, in metres or keV; or NaN. */
static double read_first(const instrument *in, const char *const *paths) {
    static const struct {
        const char *name;
        double factor;
    } others[] = {{"keV", 1},        {"eV", 1e-3},     {"\u00b5m", 1e-6},
                  {"\u03bcm", 1e-6}, {"micron", 1e-6}, {"microns", 1e-6}};
    for (; *paths; paths++) {
        const quantity q = read_quantity(in, *paths);
        double factor = rd_length_unit_metres(q.unit.text);
        for (size_t i = 0; i < RD_COUNT(others); i++)
            factor = strcasecmp(q.unit.text, others[i].name) == 0 ? others[i].factor : factor;
        if (q.value * factor > 0 && isfinite(q.value))
            return q.value * factor;
    }
    return NAN;
}

#define READ_FIRST(in, ...) read_first(in, (const char *[]){__VA_ARGS__, NULL})

static rd_status put(cJSON *metadata, const char *section, const char *name, double value,
                     rd_error *err) {
    return isnan(value) ? RD_OK
                        : rd_json_set(rd_json_section(metadata, section), name,
                                      cJSON_CreateNumber(value), err);
}

static bool is_flipped(const instrument *in, const char *flag, const char *turn) {
    return read_quantity(in, flag).value > 0 || fabs(read_quantity(in, turn).value) == 180;
}

static rd_status undo_flips(const instrument *in, rd_dataset *dataset, rd_error *err) {
    const bool rows =
        is_flipped(in, "instrument/detector/y_flipped", "instrument/detector/transformations/rx");
    const bool bins =
        is_flipped(in, "instrument/detector/x_flipped", "instrument/detector/transformations/ry");
    rd_frames **const stacks[] = {&dataset->data, &dataset->flats, &dataset->darks};
    if (!rows && !bins)
        return RD_OK;
    for (size_t i = 0; i < RD_COUNT(stacks); i++)
        if (*stacks[i])
            RD_CHECK(rd_frames_flip(stacks[i], rows, bins, err));
    return rd_document_add_finding(
        dataset->metadata, "orientation",
        "the frames were mirrored back, as the file says that its detector flips them", err);
}

rd_status rd_h5_read_instrument(rd_h5 *h5, hid_t file, const char *frames, rd_dataset *dataset,
                                rd_error *err) {
    const instrument in = {h5, file, frames};
    const double pixel =
        READ_FIRST(&in, "sample/x_pixel_size", "instrument/detector/real_x_pixel_size",
                   "instrument/detector/x_pixel_size",
                   "/measurement/instrument/detection_system/objective/resolution");
    const double row =
        READ_FIRST(&in, "sample/y_pixel_size", "instrument/detector/real_y_pixel_size",
                   "instrument/detector/y_pixel_size");
    RD_CHECK(put(dataset->metadata, "defaults", "paganin_energy",
                 READ_FIRST(&in, "beam/incident_energy", "instrument/beam/incident_energy",
                            "/measurement/instrument/monochromator/energy"),
                 err));
    if (!isnan(pixel)) {
        RD_CHECK(put(dataset->metadata, "geometry", "detector_spacing", 1e3 * pixel, err));
        RD_CHECK(
            put(dataset->metadata, "geometry", "row_spacing", row != pixel ? 1e3 * row : NAN, err));
        RD_CHECK(rd_json_set(rd_json_section(dataset->metadata, "geometry"), "length_unit",
                             cJSON_CreateString("mm"), err));
        RD_CHECK(put(dataset->metadata, "defaults", "paganin_pixel", 1e6 * pixel, err));
        RD_CHECK(
            put(dataset->metadata, "defaults", "paganin_distance",
                1e3 * READ_FIRST(&in, "sample/propagation_distance", "instrument/detector/distance",
                                 "/measurement/instrument/detector_motor_stack/setup/z"),
                err));
    }
    return undo_flips(&in, dataset, err);
}
