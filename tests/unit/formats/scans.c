/* Measured scans, against their published check values. */
#include "tests/unit/formats/files.h"

#include <math.h>

static bool has_shape(const rd_frames *frames, const char *text) {
    return frames && strcmp(rd_space_text(&frames->space).text, text) == 0;
}

static double angle(const rd_dataset *scan, int index) {
    return io_geometry_number(rd_json_get(scan->metadata, "geometry"), "angles", index);
}

static cJSON *describe(const char *path) {
    cJSON *metadata = NULL;
    const rd_source source = io_file(path);
    OK(rd_geometry_file_describe(&source, &io_limits, NULL, &metadata, ERR));
    cJSON_AddItemToObject(io_json("{}"), "kept", metadata);
    return metadata;
}

TEST(format_scans, tooth) {
    const char *path = test_data("scans/tooth.h5");
    if (!path)
        return;
    const rd_dataset *scan = io_open(io_file(path), NULL);
    REQUIRE(has_shape(scan->data, "181 x 2 x 640 float32"));
    REQUIRE(has_shape(scan->flats, "10 x 2 x 640 float32"));
    REQUIRE(has_shape(scan->darks, "10 x 2 x 640 float32"));
    EXPECT_NEAR(angle(scan, 180), 180.0 * 180 / 181, 1e-9);
    const double *data = io_samples(scan->data);
    const double *flats = io_samples(scan->flats);
    const double *darks = io_samples(scan->darks);
    double sum = 0;
    for (size_t bin = 0; bin < 640; bin++) {
        double flat = 0;
        double dark = 0;
        for (size_t i = 0; i < 10; i++)
            flat += flats[i * 1280 + bin] / 10, dark += darks[i * 1280 + bin] / 10;
        for (size_t view = 0; view < 181; view++)
            sum -= log((data[view * 1280 + bin] - dark) / (flat - dark));
    }
    EXPECT_NEAR(sum / 181, 289.4, 0.05);
}

TEST(format_scans, k11_through_its_links) {
    const char *path = test_data("scans/k11/k11-18014.nxs");
    if (!path)
        return;
    rd_source source = io_file(path);
    const rd_dataset *scan = io_open(source, NULL);
    REQUIRE(has_shape(scan->data, "3001 x 22 x 26 uint16"));
    EXPECT(has_shape(scan->flats, "100 x 22 x 26 uint16"));
    const cJSON *timing = rd_json_get(scan->metadata, "timing");
    EXPECT(io_geometry_number(timing, "flat_positions", 49) == 0 &&
           io_geometry_number(timing, "flat_positions", 50) == 3001);
    EXPECT_NEAR(io_mean(scan->darks), 99.22, 0.005);
    EXPECT_NEAR(io_mean(scan->flats), 45317.30, 0.005);
    EXPECT_NEAR(io_mean(scan->data), 38313.90, 0.005);
    EXPECT_NEAR(angle(scan, 0), 89.995, 0.001);
    EXPECT_NEAR(angle(scan, 3000), 269.995, 0.001);
    EXPECT(
        has_shape(io_open(io_file(test_data("scans/k11")), NULL)->data, "3001 x 22 x 26 uint16"));
    source.root = NULL;
    EXPECT_FAILS(io_try(source, &io_limits), RD_EFORBIDDEN, "external link");
}

TEST(format_scans, pin_as_a_folder) {
    const char *path = test_data("scans/pin");
    if (!path)
        return;
    rd_report *report = io_report();
    const rd_dataset *scan = io_open(io_file(path), report);
    EXPECT(has_shape(scan->data, "91 x 135 x 160 uint16"));
    EXPECT(has_shape(scan->flats, "1 x 135 x 160 float32"));
    EXPECT(has_shape(scan->darks, "1 x 135 x 160 float32"));
    EXPECT_NEAR(angle(scan, 0), -88.2, 1e-3);
    EXPECT_NEAR(angle(scan, 1), -86.2, 1e-3);
    EXPECT_NEAR(angle(scan, 90), 91.8, 1e-3);
    EXPECT(isnan(angle(scan, 91)));
    EXPECT(io_warned(report, "111 angles") && io_warned(report, "projections.mrc"));

    rd_frames *corrected = io_open(io_file(io_path(path, "projections.mrc")), NULL)->data;
    REQUIRE(has_shape(corrected, "91 x 135 x 160 float16"));
    const double *transmission = io_samples(corrected);
    const size_t pixel = 100 * 160 + 80;
    const size_t sample = 45 * 135 * 160 + pixel;
    const double dark = io_samples(scan->darks)[pixel];
    EXPECT(!isfinite(transmission[0]));
    EXPECT_NEAR(transmission[sample],
                (io_samples(scan->data)[sample] - dark) / (io_samples(scan->flats)[pixel] - dark),
                1e-3);
}

TEST(format_scans, single_sinograms) {
    const char *folder = test_data("scans");
    if (!folder)
        return;
    rd_frames *walnut = io_open(io_file(io_path(folder, "walnut/walnut_sinogram.png")), NULL)->data;
    rd_frames *neutron =
        io_open(io_file(io_path(folder, "sinogram_360_neutron_image.tif")), NULL)->data;
    REQUIRE(has_shape(walnut, "328 x 120 uint16") && has_shape(neutron, "459 x 503 uint16"));
    double range[2] = {INFINITY, -INFINITY};
    rd_samples_range(io_samples(neutron), RD_FLOAT64, rd_space_count(&neutron->space), range);
    EXPECT(range[0] == 0 && range[1] == 53711);
    rd_samples_range(io_samples(walnut), RD_FLOAT64, rd_space_count(&walnut->space), range);
    EXPECT(range[1] == 61946);
}

TEST(format_scans, scanner_settings) {
    const char *folder = test_data("scans/metadata");
    if (!folder)
        return;
    const cJSON *nikon = describe(io_path(folder, "settings.xtekct"));
    const cJSON *g = rd_json_get(nikon, "geometry");
    EXPECT_NEAR(io_geometry_number(g, "source_origin", 0), 76.71925, 1e-5);
    EXPECT_NEAR(io_geometry_number(g, "source_detector", 0), 1127.464, 1e-9);
    EXPECT_NEAR(io_geometry_number(g, "detector_spacing", 0), 0.2, 0);
    EXPECT_NEAR(io_geometry_number(g, "angle_start", 0), -5.8475, 1e-4);
    EXPECT_NEAR(io_geometry_number(g, "angle_range", 0) / 3142, -0.1145767, 1e-7);
    EXPECT(io_geometry_number(rd_json_get(nikon, "defaults"), "open_beam", 0) == 60000);

    g = rd_json_get(describe(io_path(folder, "Tooth001_rec.log")), "geometry");
    EXPECT_NEAR(io_geometry_number(g, "detector_spacing", 0) * 67.11594 / 174.07267, 8.559493e-3,
                1e-12);
    EXPECT_NEAR(io_geometry_number(g, "angle_range", 0), 191.4, 1e-9);
    EXPECT(io_geometry_number(g, "angles", 0) == 319 && io_geometry_number(g, "bins", 0) == 1632);
    EXPECT(io_geometry_number(rd_json_get(describe(io_path(folder, "Tooth001_rec.log")), "guesses"),
                              "center_row", 0) == 580);
}
