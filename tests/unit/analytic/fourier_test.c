#include "tests/unit/analytic/scans.h"

static void expect_like_fbp(const rd_geometry *g, shape object, const char *words) {
    const rd_array *data =
        test_array(rd_geometry_projections(g, RD_FLOAT32), exact_scan(g, object));
    const picture fbp = reconstruct_data(&rd_fbp, g, data, words);
    for (int on_gpu = 0; on_gpu < 2; on_gpu++) {
        const picture image =
            reconstruct_data(&rd_fourier, g, on_gpu ? as_on_a_gpu(data) : data, words);
        const double error = test_relative_error(image.values, fbp.values, fbp.count);
        EXPECT_THAT(error < 0.003, "%zu x %zu pixels of %g from %zu views are %g from fbp",
                    g->height, g->width, g->pixel_size, g->views, error);
    }
}

TEST(fourier, matches_fbp_out_to_the_corners_of_a_full_grid) {
    expect_like_fbp(test_geometry("bins=256 size=256 angles=400"), BELL(14, 60, -45, 0), "");
    expect_like_fbp(test_geometry("bins=256 size=204 angles=300"), BELL(90, 0, 0, 0),
                    "filter=hann");
}

TEST(fourier, matches_fbp_for_any_image) {
    for (int trial = 0; trial < 10; trial++) {
        const rd_geometry *g = test_geometry(
            "bins=100 size=%zu,%zu angles=%zu angle_start=%g angle_range=%g center=%g "
            "detector_spacing=1 pixel_size=%g volume_center=%g,%g",
            test_between(30, 60), test_between(30, 60), test_between(200, 300),
            test_uniform(-400, 400), test_uniform(150, 400) * (trial % 2 ? 1 : -1),
            test_uniform(45, 55), exp(test_uniform(-2, 0.7)), test_uniform(-9, 9),
            test_uniform(-9, 9));
        expect_like_fbp(g, BELL(9, 5, -3, 0), "filter=cosine");
    }
}

TEST(fourier, refuses_divergent_rays) {
    double copies[2];
    EXPECT_FAILS(rd_fourier.plan(test_geometry("type=fan source_origin=99 source_detector=99 "
                                               "bins=8 size=8 angles=8"),
                                 &copies[0], &copies[1], ERR),
                 RD_EINVALID, "method=fbp");
}
