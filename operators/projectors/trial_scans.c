/* The scans of the trials. No size is a multiple of a tile or a vector, the axis is off the middle,
 * and the detector cuts off a part of the image. A planar image is three of the widest tiles wide.
 */
#include "operators/geometry/vec3.h"
#include "operators/projectors/trial.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    DEEPEST_STACK = 32,  /* of slices that a kernel takes together */
    FEWEST_TO_FOLD = 96, /* views; see planar/symmetry.h */
};

typedef enum { UPRIGHT, ROLLED, OBLIQUE, POSE_COUNT } pose;

static rd_label planar_scan(bool divergent, size_t slices) {
    rd_label scan;
    snprintf(scan.text, sizeof scan.text,
             "%s size=%zu,37,131 bins=139 center=64.3 angles=19 angle_start=3",
             divergent ? "type=fan source_origin=290 source_detector=410" : "type=parallel",
             slices);
    return scan;
}

static rd_label folding_scan(bool divergent) {
    rd_label scan;
    snprintf(scan.text, sizeof scan.text, "%s size=67 bins=83 center=38.3 angles=%d",
             divergent ? "type=fan source_origin=290 source_detector=410" : "type=parallel",
             FEWEST_TO_FOLD);
    return scan;
}

/* Close views across a diagonal, as the forward on matrix units wants them. */
static rd_label dense_scan(bool divergent) {
    rd_label scan;
    snprintf(scan.text, sizeof scan.text,
             "%s size=67,37,131 bins=139 center=64.3 angles=45 angle_start=23 angle_range=83",
             divergent ? "type=fan source_origin=200 source_detector=410" : "type=parallel");
    return scan;
}

static rd_label spatial_scan(pose detector, size_t slices, size_t rows) {
    static const char *const tilts[POSE_COUNT] = {"0,0,0", "1.3,0,0", "9,5,7"};
    rd_label scan;
    snprintf(scan.text, sizeof scan.text,
             "type=cone source_origin=%zu source_detector=%zu detector_tilt=%s size=%zu,21,35 "
             "rows=%zu bins=41 center=18.3 angles=37 angle_start=3",
             150 + 3 * slices, 210 + 4 * slices, tilts[detector], slices, rows);
    return scan;
}

static pose pose_of(const rd_geometry *g) {
    double lean = 0; /* the sine of the detector's largest angle from upright */
    for (size_t i = 0; i < g->views; i++) {
        const double *u = g->view[i].u;
        const double *v = g->view[i].v;
        lean = fmax(lean,
                    fmax(u[2] * u[2] / rd_dot3(u, u), (v[0] * v[0] + v[1] * v[1]) / rd_dot3(v, v)));
    }
    lean = sqrt(lean);
    return lean < 1e-9 ? UPRIGHT : lean < 0.04 ? ROLLED : OBLIQUE;
}

/* The spatial kernels choose their tiles by the length of the lines along z. */
static size_t line_like(size_t length) {
    return length < 8 ? 5 : length <= 16 ? 13 : length <= 128 ? 37 : 133;
}

size_t rd_trial_scans(const rd_projection *projection, rd_label scans[RD_MAX_TRIAL_SCANS]) {
    const rd_geometry *like = projection->geometry;
    if (!like->planar) {
        scans[0] = spatial_scan(pose_of(like), line_like(like->depth), line_like(like->rows));
        return 1;
    }
    /* The remainder decides which kernels take the last slices. */
    const size_t slices = RD_MIN(like->depth, DEEPEST_STACK + like->depth % DEEPEST_STACK);
    scans[0] = planar_scan(like->divergent, slices);
    const bool mixes = projection->variant == RD_VARIANT_MATRIX;
    scans[1] = (mixes ? dense_scan : folding_scan)(like->divergent);
    return mixes || (like->views >= FEWEST_TO_FOLD && like->width == like->height && slices % 4)
               ? 2
               : 1;
}

bool rd_trial_scan_at(rd_variant variant, size_t index, rd_label *scan) {
    if (variant == RD_VARIANT_MATRIX) {
        *scan = dense_scan(index == 1);
        return index < 2;
    }
    const size_t every_stack = DEEPEST_STACK + 9; /* a deep stack, shallow ones and a lone slice */
    const rd_label all[] = {planar_scan(false, every_stack),
                            planar_scan(true, every_stack),
                            folding_scan(false),
                            folding_scan(true),
                            spatial_scan(UPRIGHT, 5, 5),
                            spatial_scan(UPRIGHT, 37, 37),
                            spatial_scan(UPRIGHT, 133, 133),
                            spatial_scan(ROLLED, 37, 37),
                            spatial_scan(OBLIQUE, 37, 37)};
    if (index < RD_COUNT(all))
        *scan = all[index];
    return index < RD_COUNT(all);
}

rd_status rd_trial_geometry(const char *scan, rd_geometry **out, rd_error *err) {
    rd_settings settings = {0};
    rd_status st = rd_settings_parse(&settings, scan, err);
    if (st == RD_OK)
        st = rd_geometry_new(&settings, &(rd_extents){0}, NULL, out, err);
    rd_settings_free(&settings);
    return st;
}
