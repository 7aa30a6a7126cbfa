#include "operators/projectors/planar/planar.h"

#include <math.h>

static double evaluate(const double line[3], double x, double y) {
    return line[0] * x + line[1] * y + line[2];
}

static double norm(double x, double y) {
    return sqrt(x * x + y * y);
}

/* Depth is linear in the pixel, and the normal's length is convex in the bin, so the extremes
 * are at the corners. */
static void survey_view(const rd_geometry *g, const rd_planar_view *v, double border,
                        rd_planar_survey *s) {
    double nearest = INFINITY;
    double farthest = 0;
    double longest = 0;
    for (int corner = 0; corner < 4; corner++) {
        const double x = corner & 1 ? (double)g->width - 1 + border : 0;
        const double y = corner & 2 ? (double)g->height - 1 + border : 0;
        const double depth = evaluate(v->depth, x, y);
        const double bin = evaluate(v->bin, x, y) / depth;
        nearest = fmin(nearest, depth);
        farthest = fmax(farthest, depth);
        longest = fmax(longest, norm(v->bin[0] - bin * v->depth[0], v->bin[1] - bin * v->depth[1]));
        s->is_regular &= fabs(bin) < 1e12;
    }
    const double slope = norm(v->depth[0], v->depth[1]);
    const double shortest = slope > 0
                                ? fabs(v->bin[0] * v->depth[1] - v->bin[1] * v->depth[0]) / slope
                                : norm(v->bin[0], v->bin[1]);
    s->is_regular &= nearest > 2 * slope && shortest > 0;
    s->bins_per_pixel = fmax(s->bins_per_pixel, longest / (nearest - slope));
    s->pixels_per_bin = fmax(s->pixels_per_bin, farthest / shortest);
    s->radians_per_bin = fmax(s->radians_per_bin, slope / shortest);
}

rd_planar_survey rd_planar_survey_of(const rd_geometry *geometry, size_t border) {
    rd_planar_survey survey = {.is_regular = true};
    for (size_t i = 0; i < geometry->views; i++) {
        const rd_planar_view view = rd_planar_view_of(geometry, i);
        survey_view(geometry, &view, (double)border, &survey);
    }
    return survey;
}
