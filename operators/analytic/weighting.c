#include "operators/analytic/weighting.h"

#include "operators/analytic/analytic.h"
#include "operators/analytic/coverage.h"
#include "operators/analytic/orbit.h"
#include "operators/geometry/vec3.h"

/* Neighbouring views stand in for a gap up to this wide; up to the second, when nothing else can.
 */
#define SMALL_GAP RD_RADIANS(5)
#define TOLERABLE_GAP RD_RADIANS(20)
#define LAMINOGRAPHY_TILT RD_RADIANS(5)
/* A detector is offset when one side is longer by this share of its width, and by these bins. */
#define OFFSET_SHARE 0.05
enum { OFFSET_BINS = 4, MIN_FEATHER_BINS = 16 };

typedef struct {
    const rd_geometry *geometry;
    rd_report *report;
    rd_weighting *out;
    double *angles, *weights, *aim_rows;
    double tilt, roll;
    double edges[2]; /* what every view reaches below and above the axis, as `position` gives it */
} survey;

static double evaluate(const double form[3], double bin, double row) {
    return form[0] + form[1] * bin + form[2] * row;
}

/* A ray's distance from the axis, or the tangent of its fan angle. */
static double position(const rd_view_weights *w, double bin, double row) {
    return evaluate(w->along, bin, row) / evaluate(w->toward, bin, row);
}

/* The function (bin, row) -> scale * direction . (the sample's centre - from). */
static void set_form(const rd_geometry *g, const rd_view *view, const double from[3],
                     const double direction[3], double scale, double form[3]) {
    form[0] = scale * (rd_dot3(view->origin, direction) - rd_dot3(from, direction));
    form[1] = scale * rd_dot3(view->u, direction);
    form[2] = g->planar ? 0 : scale * rd_dot3(view->v, direction);
}

static rd_view_weights parallel_view(const rd_geometry *g, const rd_view *view,
                                     const rd_orbit *orbit, const rd_station *at) {
    rd_view_weights w = {.toward = {1, 0, 0}};
    set_form(g, view, orbit->aim, at->along, 1 / g->pixel_size, w.along);
    w.gain[0] = at->radius / fabs(rd_dot3(view->u, at->along));
    return w;
}

/* Feldkamp, Davis and Kress's weight, for a flat detector that need not face the source. */
static rd_view_weights divergent_view(const rd_geometry *g, const rd_view *view,
                                      const rd_orbit *orbit, const rd_station *at) {
    double normal[3];
    double facing[3];
    rd_cross3(view->u, view->v, normal);
    rd_cross3(at->along, view->v, facing);
    const double distance =
        fabs(rd_dot3(view->origin, normal) - rd_dot3(view->source, normal)) / rd_length3(normal);
    const double gain = at->radius / (distance * rd_length3(view->u) * cos(at->roll));
    rd_view_weights w = {0};
    set_form(g, view, view->source, at->along, 1 / distance, w.along);
    set_form(g, view, view->source, at->toward, 1 / distance, w.toward);
    set_form(g, view, view->source, orbit->axis, 1 / distance, w.up);
    set_form(g, view, view->source, facing,
             copysign(gain / distance / rd_length3(facing), rd_dot3(facing, at->ray)), w.gain);
    return w;
}

static void measure_views(survey *s) {
    const rd_geometry *g = s->geometry;
    const rd_orbit orbit = rd_orbit_fit(g);
    s->edges[0] = s->edges[1] = INFINITY;
    for (size_t i = 0; i < g->views; i++) {
        const rd_station at = rd_orbit_station(&orbit, g, i);
        rd_view_weights *w = &s->out->views[i];
        *w = (g->divergent ? divergent_view : parallel_view)(g, &g->view[i], &orbit, &at);
        s->angles[i] = at.angle;
        s->aim_rows[i] = at.row;
        s->tilt = fmax(s->tilt, fabs(rd_dot3(at.ray, orbit.axis)));
        s->roll = fmax(s->roll, at.roll);
        const double first = position(w, 0, at.row);
        const double last = position(w, (double)g->bins - 1, at.row);
        s->edges[0] = fmin(s->edges[0], -fmin(first, last));
        s->edges[1] = fmin(s->edges[1], fmax(first, last));
    }
    s->tilt = asin(fmin(s->tilt, 1));
}

static rd_status cover(survey *s, double period, double bridge, rd_coverage *coverage,
                       rd_error *err) {
    return rd_cover(s->angles, s->geometry->views, period, bridge, s->weights, coverage, err);
}

static void adopt(survey *s, const char *name, double scale) {
    rd_report_text(s->report, "weighting", name);
    for (size_t i = 0; i < s->geometry->views; i++)
        for (int k = 0; k < 3; k++)
            s->out->views[i].gain[k] *= scale * s->weights[i];
}

static void warn_of_short_arc(const survey *s, double covered, double needed) {
    rd_report_warn(s->report,
                   "the views cover %.4g degrees, and this scan needs %.4g: expect streaks and "
                   "wrong values. Check angles and angle_range, or use an iterative method such "
                   "as method=sirt or method=tv",
                   RD_DEGREES(covered), RD_DEGREES(needed));
}

/* Every ray of a view counts the same. Missing angles are made up for by the others, so that a
 * uniform disc keeps its value. */
static rd_status share_evenly(survey *s, double period, const char *name, rd_error *err) {
    rd_coverage coverage;
    RD_CHECK(cover(s, period, SMALL_GAP, &coverage, err));
    if (coverage.wedges)
        warn_of_short_arc(s, coverage.covered, period);
    adopt(s, coverage.wedges ? "limited-angle" : name, M_PI / coverage.covered);
    return RD_OK;
}

static void share_short_scan(survey *s, const rd_coverage *coverage) {
    const double needed = M_PI + 2 * atan(fmax(fmin(s->edges[0], s->edges[1]), 0));
    const bool too_short = coverage->covered < needed * (1 - 1e-6);
    if (too_short)
        warn_of_short_arc(s, coverage->covered, needed);
    s->out->sharing = RD_SHARE_SHORT_SCAN;
    s->out->arc = coverage->covered;
    for (size_t i = 0; i < s->geometry->views; i++)
        s->out->views[i].angle = rd_wrap_angle(s->angles[i] - coverage->start, 2 * M_PI);
    adopt(s, too_short ? "limited-angle" : "short-scan", fmax(M_PI / coverage->covered, 1));
}

static double bin_width(const survey *s) {
    return (s->edges[0] + s->edges[1]) / (double)RD_MAX(s->geometry->bins - 1, (size_t)1);
}

static bool is_offset(const survey *s) {
    const double excess = fabs(s->edges[1] - s->edges[0]);
    return bin_width(s) > 0 && excess > OFFSET_BINS * bin_width(s) &&
           excess > OFFSET_SHARE * (s->edges[0] + s->edges[1]);
}

static void share_offset(survey *s) {
    const double overlap = fmin(s->edges[0], s->edges[1]);
    const double long_side = s->edges[1] > s->edges[0] ? 1 : -1;
    if (overlap <= 0)
        rd_report_warn(s->report, "the rotation axis misses the detector, so no ray passes the "
                                  "middle of the image; check center");
    s->out->sharing = RD_SHARE_OFFSET;
    s->out->feather = fmax(fabs(s->edges[1] - s->edges[0]), MIN_FEATHER_BINS * bin_width(s));
    for (size_t i = 0; i < s->geometry->views; i++) {
        rd_view_weights *w = &s->out->views[i];
        for (int k = 0; k < 3; k++)
            w->along[k] *= long_side;
        const double last = (double)s->geometry->bins - 1;
        const double row = s->aim_rows[i];
        const bool ends_short = position(w, last, row) < position(w, 0, row);
        const double edge = ends_short ? last : 0;
        s->out->tapered[ends_short] = true;
        /* On a rolled detector the axis nears the edge from row to row. */
        w->overlap[1] = position(w, edge, row) - position(w, edge, row + 1);
        w->overlap[0] = overlap - w->overlap[1] * row;
    }
    adopt(s, "offset-detector", 1);
}

static rd_status choose(survey *s, rd_error *err) {
    if (s->tilt > LAMINOGRAPHY_TILT)
        return share_evenly(s, 2 * M_PI, "laminography", err);
    rd_coverage turn;
    RD_CHECK(cover(s, 2 * M_PI, is_offset(s) ? TOLERABLE_GAP : SMALL_GAP, &turn, err));
    if (turn.wedges > 1)
        RD_CHECK(cover(s, 2 * M_PI, TOLERABLE_GAP, &turn, err));
    if (turn.wedges == 0 && is_offset(s))
        share_offset(s);
    else if (!s->geometry->divergent || turn.wedges > 1)
        return share_evenly(s, M_PI, turn.wedges ? "half-turn" : "full-turn", err);
    else if (turn.wedges == 1)
        share_short_scan(s, &turn);
    else
        adopt(s, "full-turn", 0.5);
    return RD_OK;
}

rd_status rd_weighting_choose(const rd_geometry *geometry, rd_report *report, rd_weighting *out,
                              rd_error *err) {
    rd_status st = RD_OK;
    survey s = {.geometry = geometry, .report = report, .out = out};
    *out = (rd_weighting){.sharing = RD_SHARE_EVENLY};
    RD_TRY(RD_ALLOC(out->views, geometry->views, err));
    RD_TRY(RD_ALLOC(s.angles, geometry->views, err));
    RD_TRY(RD_ALLOC(s.weights, geometry->views, err));
    RD_TRY(RD_ALLOC(s.aim_rows, geometry->views, err));
    measure_views(&s);
    RD_TRY(choose(&s, err));
    /* Over a plain full turn, opposite views cancel most of the error. */
    if (s.roll > RD_RADIANS(out->sharing == RD_SHARE_EVENLY ? 3 : 1))
        rd_report_warn(report,
                       "the detector's rows are %.2g degrees off square to the rotation axis, and "
                       "are filtered as they lie; an iterative method is more exact",
                       RD_DEGREES(s.roll));
done:
    free(s.angles);
    free(s.weights);
    free(s.aim_rows);
    return st;
}

rd_status rd_angle_weights(const rd_geometry *geometry, double *weights, rd_error *err) {
    const rd_orbit orbit = rd_orbit_fit(geometry);
    double *angles = NULL;
    RD_CHECK(RD_ALLOC(angles, geometry->views, err));
    for (size_t i = 0; i < geometry->views; i++)
        angles[i] = rd_orbit_station(&orbit, geometry, i).angle;
    rd_coverage coverage;
    const rd_status st = rd_cover(angles, geometry->views, geometry->divergent ? 2 * M_PI : M_PI,
                                  SMALL_GAP, weights, &coverage, err);
    free(angles);
    return st;
}
