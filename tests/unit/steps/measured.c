/* Measured scans, against the figures that were established for them with other programs. */
#include "operators/examine/center/center.h"
#include "operators/io/input/open.h"
#include "tests/unit/steps/scans.h"

#include <math.h>
#include <stdio.h>

static void close_dataset(void *dataset) {
    rd_dataset_close(dataset);
}

/* NULL when the outside data is absent. */
static rd_dataset *open_scan(const char *name) {
    rd_source *source = test_alloc(1, sizeof *source);
    if (!test_data(name))
        return NULL;
    char *path = test_defer(realpath(test_data(name), NULL), free);
    *source = (rd_source){.name = name, .path = path, .root = path};
    const rd_read_options options = {.scratch_dir = test_folder(),
                                     .max_bytes = 1 << 30,
                                     .max_memory = 1 << 30,
                                     .max_json_depth = 16};
    rd_dataset *dataset;
    OK(rd_dataset_open(source, 1, &options, NULL, &dataset, ERR));
    return test_defer(dataset, close_dataset);
}

static rd_array *load(rd_frames *frames) {
    const rd_box box = rd_box_whole(&frames->space);
    rd_array *array;
    OK(rd_frames_load(frames, &box, test_queue(), "scan", &array, ERR));
    return test_keep_array(array);
}

static rd_array *permuted(const rd_array *array, const int *order) {
    rd_array *out;
    OK(rd_array_permute(array, order, &out, ERR));
    return test_keep_array(out);
}

static rd_array *cut(const rd_array *array, rd_box box) {
    rd_array *out;
    OK(rd_array_cut(array, &box, &out, ERR));
    return test_keep_array(out);
}

static void expect_center(const rd_geometry *g, const rd_array *data, double expected) {
    const rd_center got = test_find_center(g, data);
    EXPECT_THAT(got.found && fabs(got.center - expected) <= 0.5 && got.confidence > 0.4,
                "%.2f for %.2f, confidence %.2f (%s)", got.center, expected, got.confidence,
                got.method);
}

TEST(measured, tooth) {
    const rd_dataset *file = open_scan("scans/tooth.h5");
    if (!file)
        return;
    const test_scan scan = {test_geometry("angles=181 rows=2 bins=640"), load(file->data),
                            load(file->flats), load(file->darks), 0};
    const test_prepared got = test_prepare(&scan, "crop_rows=:1", RD_FLOAT32, 0);
    double sum = 0;
    for (size_t i = 0; i < rd_space_count(&got.array->space); i++)
        sum += got.values[i];
    EXPECT_NEAR(sum / 181, 289.4, 0.05);
    EXPECT_NEAR(test_fact(&got, "repaired_samples"), 0, 0);
    expect_center(scan.geometry, got.array, 295.8);
    expect_center(scan.geometry, test_prepare(&scan, "", RD_FLOAT32, 0).array, 295.8);
}

TEST(measured, walnut) {
    const rd_dataset *file = open_scan("scans/walnut/walnut_sinogram.png");
    if (!file)
        return;
    const test_scan scan = {.geometry =
                                test_geometry("type=fan angles=120 bins=328 source_origin=110 "
                                              "source_detector=300 detector_spacing=0.35"),
                            .data = permuted(load(file->data), (const int[]){2, 0, 1})};
    const test_prepared got = test_prepare(&scan, "", RD_FLOAT32, 0);
    EXPECT(!rd_report_warning(got.report, 0));
    expect_center(scan.geometry, got.array, 162.73);
}

/* The mean over the views of how far a bin lies from the bins two away. */
static double stripe_height(const double *sinogram, size_t views, size_t bins, size_t bin) {
    double sum = 0;
    for (size_t i = bin; i < views * bins; i += bins)
        sum += fabs(sinogram[i] - (sinogram[i - 2] + sinogram[i + 2]) / 2);
    return sum / (double)views;
}

TEST(measured, neutron) {
    const rd_dataset *file = open_scan("scans/sinogram_360_neutron_image.tif");
    if (!file)
        return;
    const test_scan scan = {
        .geometry = test_geometry("angles=459 angle_range=%.9f bins=503", 360.0 * 459 / 458),
        .data = permuted(load(file->data), (const int[]){1, 0, 2})};
    const test_prepared got = test_prepare(&scan, "open_beam=46904", RD_FLOAT32, 0);
    const test_prepared clean = test_prepare(&scan, "open_beam=46904 stripes=all", RD_FLOAT32, 0);
    EXPECT_NEAR(test_fact(&got, "repaired_samples"), 214, 0);
    for (size_t bin = 314; bin <= 346; bin += 32)
        EXPECT_NEAR(stripe_height(clean.values, 459, 503, bin), 0,
                    stripe_height(got.values, 459, 503, bin) / 5);
    double change = 0;
    for (size_t i = 0; i < 459 * 503; i++)
        change += labs((long)(i % 503) - 314) > 1 && labs((long)(i % 503) - 346) > 1
                      ? pow(clean.values[i] - got.values[i], 2) / (459 * 503)
                      : 0;
    EXPECT_NEAR(sqrt(change), 0, 0.01); /* the rods stay */
    EXPECT_NEAR(test_fact(&clean, "large_stripe_bins"), 0, 0);
    expect_center(scan.geometry, got.array, 244.9);
    expect_center(test_geometry("angles=458 angle_range=360 bins=303"),
                  cut(got.array, (rd_box){{0, 0, 200}, {458, 1, 303}}), 44.9);
    expect_center(test_geometry("angles=229 bins=503"),
                  cut(got.array, (rd_box){{0, 0, 0}, {229, 1, 503}}), 244.9);
}

TEST(measured, pin) {
    const rd_dataset *flat = open_scan("scans/pin/flat_00001.tiff");
    if (!flat)
        return;
    rd_array *views =
        test_counts(rd_space3(RD_UINT16, 91, 135, 160), test_filled(91 * 135 * 160, 0));
    for (size_t i = 0; i < 91; i++) {
        char *name = test_alloc(64, 1);
        snprintf(name, 64, "scans/pin/tiffs/raw_%05zu.tiff", i);
        OK(rd_array_paste(views, &(rd_box){{i, 0, 0}, {1, 135, 160}}, load(open_scan(name)->data),
                          ERR));
    }
    const test_scan scan = {
        test_geometry("angles=91 angle_start=-88.2 angle_range=182 rows=135 bins=160"), views,
        load(flat->data), load(open_scan("scans/pin/dark_00001.tiff")->data), 0};
    const test_prepared got = test_prepare(&scan, "", RD_FLOAT32, 0);
    const size_t rows[][2] = {{68, 1}, {100, 1}, {63, 8}, {0, 135}};
    EXPECT(test_fact(&got, "dead_pixels") >= 1);
    for (size_t i = 0; i < RD_COUNT(rows); i++)
        expect_center(scan.geometry,
                      cut(got.array, (rd_box){{0, rows[i][0], 0}, {91, rows[i][1], 160}}), 85.85);
}
