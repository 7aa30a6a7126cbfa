#include "operators/geometry/phantom.h"
#include "tests/support/fixtures.h"

#include <math.h>
#include <string.h>

#define FAN "type=fan source_origin=64 source_detector=128 "
#define CONE "type=cone source_origin=64 source_detector=128 "

static void release(void *geometry) {
    rd_geometry_free(geometry);
}

/* axis 0: the bin; axis 1: the row. */
static double lands(const rd_geometry *g, size_t view, int axis, double column, double row,
                    double slice) {
    double m[3][4];
    rd_geometry_projection(g, view, m);
    return (m[axis][0] * column + m[axis][1] * row + m[axis][2] * slice + m[axis][3]) /
           (m[2][0] * column + m[2][1] * row + m[2][2] * slice + m[2][3]);
}

static rd_status try_geometry(const char *words, rd_extents known, rd_report *report) {
    rd_geometry *geometry = NULL;
    const rd_status st =
        rd_geometry_new(test_settings("%s", words), &known, report, &geometry, ERR);
    rd_geometry_free(geometry);
    return st;
}

TEST(geometry, a_pixel_lands_where_the_formulas_say) {
    static const double parallel[] = {21, 24.013, 23, 16.914, 10, 8};
    static const double fan[] = {20.423, 23.543, 23.705, 17.151, 9.270, 8.594};
    const rd_geometry *p = test_geometry("bins=32 angles=0,30,90,135,180,270");
    const rd_geometry *f = test_geometry(FAN "bins=32 angles=0,30,90,135,180,270");
    for (size_t i = 0; i < RD_COUNT(fan); i++) {
        EXPECT_NEAR(lands(p, i, 0, 21, 8, 0), parallel[i], 1e-3);
        EXPECT_NEAR(lands(f, i, 0, 21, 8, 0), fan[i], 1e-3);
    }
}

TEST(geometry, cone_rows_grow_with_slices_and_a_helix_rises) {
    /* Slice 12 of 17 is at z = 4: magnified twice, on rows 2 apart. */
    const rd_geometry *g = test_geometry(CONE "size=17 bins=33 rows=33 center_row=10 angles=4");
    EXPECT_NEAR(lands(g, 1, 1, 8, 8, 12), 14, 1e-9);
    const rd_geometry *helix = test_geometry(CONE "size=17 rows=33 pitch=8 angles=0,180,360");
    EXPECT_NEAR(lands(helix, 0, 1, 8, 8, 8), 20, 1e-9);
    EXPECT_NEAR(lands(helix, 2, 1, 8, 8, 8), 12, 1e-9);
}

TEST(geometry, a_region_of_interest_and_a_roll_move_the_picture) {
    const rd_geometry *g = test_geometry("size=5 bins=65 volume_center=12,7 angles=0,90");
    EXPECT_NEAR(lands(g, 0, 0, 2, 2, 0), 44, 1e-9);
    EXPECT_NEAR(lands(g, 1, 0, 2, 2, 0), 39, 1e-9);
    const rd_geometry *rolled =
        test_geometry(CONE "size=17 bins=33 rows=33 detector_tilt=90 angles=[0]");
    EXPECT_NEAR(lands(rolled, 0, 0, 8, 8, 12), 20, 1e-9);
}

TEST(geometry, binning_and_cropping_carry_the_centre) {
    const rd_geometry *raw = test_geometry("bins=128 center=60.25 angles=4");
    rd_geometry *g = NULL;
    OK(rd_geometry_window(raw, &(rd_detector_window){0, 1, 0, 128, 2, 1}, &g, ERR));
    test_defer(g, release);
    EXPECT_NEAR(g->center, 29.875, 1e-12);
    EXPECT_NEAR(lands(g, 0, 0, 63.5 + 12, 63.5, 0), 35.875, 1e-9);
    OK(rd_geometry_window(raw, &(rd_detector_window){0, 1, 10, 118, 1, 1}, &g, ERR));
    test_defer(g, release);
    EXPECT_NEAR(g->center, 50.25, 1e-12);
}

TEST(geometry, a_slab_sees_its_voxels_on_the_same_rows) {
    const rd_geometry *whole = test_geometry(CONE "size=40,16,16 angles=7");
    rd_geometry *slab = NULL;
    size_t first_row = 0;
    OK(rd_geometry_slab(whole, 25, 4, &first_row, &slab, ERR));
    test_defer(slab, release);
    EXPECT(slab->rows < whole->rows / 2);
    for (size_t view = 0; view < 7; view++) {
        const double row = lands(slab, view, 1, 0, 15, 3);
        EXPECT_NEAR(row + (double)first_row, lands(whole, view, 1, 0, 15, 28), 1e-9);
        EXPECT(row >= 1 && row <= (double)slab->rows - 2);
    }
}

TEST(geometry, a_description_makes_the_same_geometry) {
    static const char *const cases[] = {
        "size=9,12 angles=5 angle_range=-360 center=3.3 pixel_size=0.7 detector_spacing=1.3",
        FAN "size=12 angles=0.1,2 angle_unit=rad volume_center=1,2",
        CONE "size=5,6,7 angles=3 pitch=2 detector_tilt=1,2,3 row_spacing=3 volume_center=1,2,3",
        "type=vectors size=8 vectors=[[0,-50,1,40,2,0],[50,0,-40,0,0,2]] volume_center=1,1",
        "type=vectors size=4,5,6 vectors=[[0,0.8,0.6,0,0,0,1,0,0,0,-0.6,0.8]]"};
    for (size_t i = 0; i < RD_COUNT(cases); i++) {
        const rd_geometry *first = test_geometry("%s", cases[i]);
        rd_settings described = {0};
        rd_geometry *again = NULL;
        OK(rd_geometry_describe(first, &described, ERR));
        OK(rd_geometry_new(&described, &(rd_extents){0}, NULL, &again, ERR));
        test_defer(again, release);
        rd_settings_free(&described);
        REQUIRE(again->views == first->views && again->rows == first->rows);
        for (size_t view = 0; view < first->views; view++)
            for (int axis = 0; axis < 2; axis++)
                EXPECT_NEAR(lands(again, view, axis, 1, 2, 3), lands(first, view, axis, 1, 2, 3),
                            1e-9);
    }
}

TEST(geometry, contradictions_are_refused_by_name) {
    const rd_extents data = {.views = 180, .rows = 1, .bins = 64, .max_dimension = 1000};
    EXPECT_FAILS(try_geometry("angles=179", data, NULL), RD_EINVALID,
                 "179 views, but the data has 180");
    EXPECT_FAILS(try_geometry("angles=64", data, NULL), RD_EINVALID, "transpose=true");
    EXPECT_FAILS(try_geometry("angles=[]", data, NULL), RD_EINVALID, "empty");
    EXPECT_FAILS(try_geometry("angles=[0,null]", data, NULL), RD_EINVALID, "item 2 of angles");
    EXPECT_FAILS(try_geometry("type=fan", data, NULL), RD_EINVALID, "source_origin");
    EXPECT_FAILS(try_geometry(FAN "size=200", data, NULL), RD_EINVALID, "inside the image");
    EXPECT_FAILS(try_geometry("size=1001", data, NULL), RD_ETOOBIG, "--max-dimension");
    EXPECT_FAILS(try_geometry("pixel_size=1e-6 detector_spacing=1", data, NULL), RD_EINVALID,
                 "same unit");
    EXPECT_FAILS(try_geometry("type=vectors size=4 vectors=0,1,0,0,0,1", (rd_extents){0}, NULL),
                 RD_EINVALID, "do not cross");
}

TEST(geometry, a_mistaken_angle_unit_is_caught) {
    const char *radians = "bins=8 angles=0,0.4,0.8,1.2,1.6,2,2.4,2.8";
    EXPECT_FAILS(try_geometry(radians, (rd_extents){0}, NULL), RD_EINVALID, "angle_unit=rad");
    rd_report *report = NULL;
    OK(rd_report_new(&report, ERR));
    OK(try_geometry("bins=8 angles=0,45,90,135 angle_unit=rad", (rd_extents){0}, report));
    const char *warning = rd_report_warning(report, 0);
    EXPECT(warning && strstr(warning, "angle_unit=deg"));
    rd_report_free(report);
}

TEST(geometry, the_phantom_has_the_mass_of_its_ellipses) {
    enum { SIDE = 400 };
    float *pixels = test_alloc(SIDE * SIDE, sizeof *pixels);
    rd_phantom(SIDE, SIDE, pixels);
    double sum = 0;
    for (size_t i = 0; i < SIDE * SIDE; i++)
        sum += pixels[i];
    EXPECT_NEAR(sum * 4 / (SIDE * SIDE), 0.49527, 1e-3); /* the sum of value * pi * a * b */
    EXPECT_NEAR(pixels[130 * SIDE + 200], 0.3, 1e-6);    /* the large ellipse is above the middle */
}
