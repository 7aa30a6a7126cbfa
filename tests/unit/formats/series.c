/* Series of files, folders, and slabs. */
#include "operators/base/file.h"
#include "operators/io/output/h5_join.h"
#include "operators/io/output/target.h"
#include "tests/unit/formats/files.h"

#include <stdio.h>
#include <unistd.h>

static rd_source frame(const char *folder, const char *name, double value) {
    const double values[6] = {value, value, value, value, value, value};
    const rd_write_options options = {.path = io_path(folder, "%s", name)};
    return io_write(strrchr(name, '.') + 1, (rd_space){RD_UINT16, 2, {2, 3}}, values, options,
                    NULL);
}

static rd_source numbered(const char *folder, const char *start, int number, const char *end) {
    char name[64];
    snprintf(name, sizeof name, "%s%d%s", start, number, end);
    return frame(folder, name, number);
}

static bool counts_from_one(rd_frames *frames, size_t count) {
    bool right = frames->space.dim[0] == count;
    for (size_t i = 0; right && i < count; i++)
        right = io_samples(frames)[6 * i] == (double)i + 1;
    return right;
}

static void save(const char *folder, const char *name, const char *text) {
    OK(rd_file_write(io_path(folder, "%s", name), text, strlen(text), false, ERR));
}

TEST(format_series, sorts_by_number_and_names_strays_and_gaps) {
    const char *folder = test_folder();
    rd_source *files = test_alloc(13, sizeof *files);
    for (int i = 0; i < 12; i++)
        files[i] = numbered(folder, "p_", (5 * i + 6) % 12 + 1, ".tif");
    files[12] = frame(folder, "p_180deg.tif", 99);
    rd_report *report = io_report();
    EXPECT(counts_from_one(io_open_all(files, 12, report)->data, 12));
    EXPECT(!rd_report_warning(report, 0));
    EXPECT(counts_from_one(io_open_all(files, 13, report)->data, 12));
    EXPECT(io_warned(report, "p_180deg.tif") && !io_warned(report, "gap"));
    const cJSON *metadata = io_open_all(files + 1, 11, report)->metadata;
    EXPECT(io_geometry_number(metadata, "places", 5) == 5 &&
           io_geometry_number(metadata, "places", 6) == 7);
}

TEST(format_series, unnumbered_files_keep_their_order) {
    const char *folder = test_folder();
    rd_source *files = test_alloc(3, sizeof *files);
    files[0] = frame(folder, "c.png", 1);
    files[1] = frame(folder, "a.tif", 2);
    files[2] = frame(folder, "b.npy", 3);
    EXPECT(counts_from_one(io_open_all(files, 3, NULL)->data, 3));
    files[0].name = files[1].name = files[2].name = "blob";
    EXPECT(counts_from_one(io_open_all(files, 3, NULL)->data, 3));
}

TEST(format_series, finds_flats_and_darks_by_name) {
    const char *folder = test_folder();
    for (int i = 1; i <= 4; i++)
        numbered(folder, "flat_fish_", i, ".png");
    frame(folder, "flat_fish_White_after_1.tif", 30);
    frame(folder, "flat_fish_White_before_1.tif", 10);
    frame(folder, "flat_fish_White_before_2.tif", 20);
    frame(folder, "flat_fish_DARK.tif", 5);
    save(folder, "Theta.TXT", "0\n45\n90\n135\n");
    save(folder, ".DS_Store", "x");
    rd_report *report = io_report();
    const rd_dataset *scan = io_open(io_file(folder), report);
    EXPECT(counts_from_one(scan->data, 4) && !rd_report_warning(report, 0));
    EXPECT(scan->flats_before == 2 && io_samples(scan->flats)[12] == 30);
    EXPECT(io_mean(scan->darks) == 5);
    EXPECT(io_geometry_number(rd_json_get(scan->metadata, "geometry"), "angles", 3) == 135);
    for (int pass = 0; pass < 3; pass++) { /* the last comes from the kept frames */
        uint16_t row[12];
        OK(scan->data->read(scan->data, &(rd_box){{0, 1, 0}, {4, 1, 3}}, row, ERR));
        EXPECT(row[0] == 1 && row[11] == 4);
    }
}

TEST(format_series, a_scanner_names_its_projections) {
    const char *folder = test_folder();
    for (int i = 1; i <= 5; i++) {
        numbered(folder, "part_000", i, ".tif");
        numbered(folder, "slice", i, ".tif");
    }
    EXPECT_FAILS(io_try(io_file(folder), &io_limits), RD_EINVALID, "two series");
    save(folder, "part.xtekct",
         "[XTekCT]\r\nName=part\r\nInputSeparator=_\r\nsrctoobject = 10,5\r\nSrcToDetector=100\r\n"
         "DetectorPixelSizeX=0,2\r\nProjections=4\r\nAngularStep=90\r\nWhiteLevel=60000\r\n");
    const rd_dataset *scan = io_open(io_file(io_path(folder, "part.xtekct")), NULL);
    const cJSON *geometry = rd_json_get(scan->metadata, "geometry");
    EXPECT(counts_from_one(scan->data, 5));
    EXPECT(io_geometry_number(geometry, "source_origin", 0) == 10.5);
    EXPECT(io_geometry_number(geometry, "angle_range", 0) == -450);
    EXPECT(cJSON_IsTrue(rd_json_get(rd_json_get(scan->metadata, "defaults"), "log")));
}

TEST(format_series, nothing_outside_the_root_is_reached) {
    const char *outside = test_folder();
    const char *root = test_defer(realpath(test_folder(), NULL), free);
    rd_source source = {.name = "scan", .path = root, .root = root};
    char *path = NULL;
    numbered(root, "p", 1, ".tif");
    REQUIRE(symlink(numbered(outside, "p", 2, ".tif").path, io_path(root, "p2.tif")) == 0);
    EXPECT_FAILS(io_try(source, &io_limits), RD_EFORBIDDEN, "p2.tif");
    EXPECT(!strstr(ERR->detail, root));
    EXPECT_FAILS(rd_path_within(root, "../none", &path, ERR), RD_EFORBIDDEN, "outside");
    EXPECT_FAILS(rd_path_within(root, outside, &path, ERR), RD_EFORBIDDEN, "outside");
    EXPECT_FAILS(rd_path_within(root, "no/such", &path, ERR), RD_ENOTFOUND, "no/such");
}

TEST(format_series, a_folder_is_written_and_read_back) {
    const double values[] = {1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2};
    const rd_space space = rd_space3(RD_FLOAT32, 2, 2, 3);
    const rd_write_options options = {.format = rd_output_format_find("TIF"),
                                      .path = io_path(test_folder(), "slices/"),
                                      .bits = 8};
    EXPECT(counts_from_one(io_open(io_write("tiff", space, values, options, NULL), NULL)->data, 2));
    EXPECT(io_count_entries(options.path) == 2);
    EXPECT_FAILS(rd_target_check(options.path, RD_REPLACE_RESULTS, ERR), RD_ECONFLICT, "overwrite");
}

TEST(format_series, an_mrc_brings_its_tilt_file) {
    const char *folder = test_folder();
    save(folder, "tilts.rawtlt", " -60.00\n   0.00\n");
    const rd_dataset *scan = io_open(frame(folder, "tilts.mrc", 1), NULL);
    EXPECT(io_geometry_number(rd_json_get(scan->metadata, "geometry"), "angles", 0) == -60);
}

TEST(format_series, slabs_join_into_a_virtual_dataset) {
    const char *folder = test_folder();
    OK(rd_folder_make(io_path(folder, "100%%"), ERR));
    const char *slabs[] = {frame(folder, "100%/a.h5", 1).path, frame(folder, "b.h5", 2).path};
    rd_source joined = io_file(io_path(folder, "joined.h5"));
    OK(rd_slabs_join(slabs, 2, NULL, joined.path, false, ERR));
    EXPECT(counts_from_one(io_open(joined, NULL)->data, 2));
    rd_source confined = io_file(io_path(folder, "100%%/joined.h5"));
    confined.root = test_defer(realpath(io_path(folder, "100%%"), NULL), free);
    OK(rd_slabs_join(slabs, 1, NULL, confined.path, false, ERR));
    OK(io_try(confined, &io_limits));
    OK(rd_slabs_join(slabs, 2, NULL, confined.path, false, ERR));
    EXPECT_FAILS(io_try(confined, &io_limits), RD_EFORBIDDEN, "../b.h5");
    unlink(slabs[1]);
    EXPECT_FAILS(io_try(joined, &io_limits), RD_EINVALID, "b.h5 is missing");
    joined.root = NULL;
    EXPECT_FAILS(io_try(joined, &io_limits), RD_EFORBIDDEN, "virtual dataset");
}
