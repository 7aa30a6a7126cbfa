/* Scans that turn about the z axis: parallel, fan and cone beam. */
#include "operators/geometry/draft.h"
#include "operators/geometry/vec3.h"

static void measure_lengths(rd_geometry_draft *draft, double magnification) {
    const rd_geometry_options *o = &draft->options;
    rd_geometry *g = draft->geometry;
    const double binning = (double)RD_MAX(draft->known->window.binning, (size_t)1);
    const double bin_at_axis = rd_given_or(o->pixel_size / binning, 1);
    g->detector_spacing = rd_given_or(o->detector_spacing, bin_at_axis * magnification);
    g->row_spacing = rd_given_or(o->row_spacing, g->detector_spacing);
    g->pixel_size = rd_given_or(o->pixel_size, binning * g->detector_spacing / magnification);
}

static rd_status read_tilt(rd_geometry_draft *draft, size_t most, rd_error *err) {
    const rd_numbers *tilt = &draft->options.detector_tilt;
    if (tilt->count > 3)
        return rd_fail(err, RD_EINVALID, "detector_tilt",
                       "detector_tilt takes up to 3 angles, not %zu", tilt->count);
    for (size_t i = 0; i < tilt->count; i++) {
        if (i > 0 && fabs(tilt->values[i]) > (i < most ? 60 : 0))
            return rd_fail(err, RD_EINVALID, "detector_tilt",
                           "a detector turned %g degrees from the source needs type=vectors",
                           tilt->values[i]);
        draft->geometry->detector_tilt[i] = tilt->values[i] * RD_DEGREE;
    }
    return RD_OK;
}

/* Unless it is undone, a roll lets each row see several slices. */
static rd_status measure_parallel(rd_geometry_draft *draft, rd_error *err) {
    rd_geometry *g = draft->geometry;
    RD_CHECK(read_tilt(draft, 1, err));
    g->is_unrolled = draft->known->unrolls_rows;
    g->planar = g->is_unrolled || g->detector_tilt[0] == 0;
    measure_lengths(draft, 1);
    return RD_OK;
}

static rd_status measure_divergent(rd_geometry_draft *draft, rd_error *err) {
    const rd_geometry_options *o = &draft->options;
    rd_geometry *g = draft->geometry;
    if (isnan(o->source_origin) || isnan(o->source_detector))
        return rd_fail(err, RD_EINVALID,
                       isnan(o->source_origin) ? "source_origin" : "source_detector",
                       "type=%s needs source_origin and source_detector: the distances from the "
                       "source to the axis and to the detector",
                       g->type);
    if (o->source_detector < o->source_origin)
        return rd_fail(err, RD_EINVALID, "source_detector",
                       "source_detector (%g) is less than source_origin (%g); it is measured from "
                       "the source, not from the axis",
                       o->source_detector, o->source_origin);
    g->divergent = true;
    g->source_origin = o->source_origin;
    g->source_detector = o->source_detector;
    g->axis_offset = rd_given_or(o->axis_offset, 0);
    measure_lengths(draft, g->source_detector / g->source_origin);
    return RD_OK;
}

static rd_status measure_fan(rd_geometry_draft *draft, rd_error *err) {
    rd_geometry *g = draft->geometry;
    RD_CHECK(read_tilt(draft, 1, err));
    g->planar = true;
    g->is_unrolled = draft->known->unrolls_rows;
    if (g->detector_tilt[0] != 0 && !g->is_unrolled)
        return rd_fail(err, RD_EINVALID, "detector_tilt",
                       "to project onto a rolled detector, use type=cone");
    return measure_divergent(draft, err);
}

static rd_status measure_cone(rd_geometry_draft *draft, rd_error *err) {
    rd_geometry *g = draft->geometry;
    const double *tilt = g->detector_tilt;
    RD_CHECK(read_tilt(draft, 3, err));
    g->is_unrolled = draft->known->unrolls_cone > 0 &&
                     fabs(tilt[0]) <= draft->known->unrolls_cone * RD_DEGREE && tilt[1] == 0 &&
                     tilt[2] == 0;
    g->pitch = rd_given_or(draft->options.pitch, 0);
    return measure_divergent(draft, err);
}

/* Turns `a` towards `b`, and `b` away from `a`. */
static void turn(double a[3], double b[3], double angle) {
    for (int i = 0; i < 3; i++) {
        const double turned = cos(angle) * a[i] + sin(angle) * b[i];
        b[i] = cos(angle) * b[i] - sin(angle) * a[i];
        a[i] = turned;
    }
}

static rd_view view_at(const rd_geometry *g, double angle, double height) {
    const double ray[3] = {-sin(angle), cos(angle), 0};
    double normal[3] = {ray[0], ray[1], 0};
    double across[3] = {cos(angle), sin(angle), 0};
    double up[3] = {0, 0, 1};
    rd_view view = {.source = {0, 0, height}, .origin = {0, 0, height}};
    rd_advance3(view.source, -g->axis_offset, across);
    rd_advance3(view.origin, -g->axis_offset, across);
    turn(across, up, g->is_unrolled ? 0 : g->detector_tilt[0]);
    turn(across, normal, g->detector_tilt[1]);
    turn(up, normal, g->detector_tilt[2]);
    rd_advance3(view.source, g->divergent ? -g->source_origin : 1, ray);
    rd_advance3(view.origin, g->source_detector - g->source_origin, ray);
    rd_advance3(view.u, g->detector_spacing, across);
    rd_advance3(view.v, g->row_spacing, up);
    return view;
}

static rd_status place(rd_geometry_draft *draft, rd_error *err) {
    rd_geometry *g = draft->geometry;
    if (g->divergent && g->source_origin <= rd_geometry_radius(g))
        return rd_fail(err, RD_EINVALID, "source_origin",
                       "source_origin (%g) puts the source inside the image, whose corners are %g "
                       "from the axis; give all lengths in one unit, or a smaller size or "
                       "pixel_size (now %g)",
                       g->source_origin, rd_geometry_radius(g), g->pixel_size);
    RD_CHECK(rd_draft_angles(draft, g->divergent ? 2 * M_PI : M_PI, err));
    RD_CHECK(RD_ALLOC(g->view, g->views, err));
    double low = INFINITY;
    double high = -INFINITY;
    for (size_t i = 0; i < g->views; i++) {
        low = fmin(low, g->angles[i]);
        high = fmax(high, g->angles[i]);
    }
    for (size_t i = 0; i < g->views; i++) {
        const double turns = (g->angles[i] - (low + high) / 2) / (2 * M_PI);
        g->view[i] = view_at(g, g->angles[i], g->pitch * turns);
    }
    return RD_OK;
}

#define NOT_ORBIT "vectors", "beam", NULL
#define NOT_PLANAR "center_row", "pitch", NOT_ORBIT

const rd_geometry_type rd_geometry_type_parallel = {
    "parallel",
    (const char *const[]){"source_origin", "source_detector", "axis_offset", NOT_PLANAR},
    measure_parallel, place};
const rd_geometry_type rd_geometry_type_fan = {"fan", (const char *const[]){NOT_PLANAR},
                                               measure_fan, place};
const rd_geometry_type rd_geometry_type_cone = {"cone", (const char *const[]){NOT_ORBIT},
                                                measure_cone, place};
