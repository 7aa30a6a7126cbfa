/* type=vectors: each view placed freely, in the layout of ASTRA's *_vec geometries. */
#include "operators/geometry/draft.h"
#include "operators/geometry/vec3.h"

#include <string.h>

enum { PLANAR_ROW = 6, SPATIAL_ROW = 12 };

/* The length of the first inner list of "[[...], ...]", or 0 when the list is flat. */
static size_t nested_row_length(const char *text) {
    const char *end = strchr(text, ']');
    if (!end || !strchr(end + 1, ']'))
        return 0;
    size_t length = 1;
    for (; text < end; text++)
        length += *text == ',';
    return length;
}

static size_t row_length(const rd_geometry_draft *draft) {
    const rd_geometry_options *o = &draft->options;
    const size_t nested = nested_row_length(rd_settings_get(draft->settings, "vectors"));
    if (nested)
        return nested;
    const double views = o->angles.count == 1 ? o->angles.values[0] : (double)draft->known->views;
    if (views * PLANAR_ROW == (double)o->vectors.count)
        return PLANAR_ROW;
    if (views * SPATIAL_ROW == (double)o->vectors.count)
        return SPATIAL_ROW;
    const bool is_volume = draft->known->depth > 1 || draft->known->rows > 1 || o->size.count == 3;
    return is_volume ? SPATIAL_ROW : PLANAR_ROW;
}

static rd_status measure(rd_geometry_draft *draft, rd_error *err) {
    const rd_numbers *vectors = &draft->options.vectors;
    rd_geometry *g = draft->geometry;
    const size_t length = vectors->count ? row_length(draft) : 0;
    if ((length != PLANAR_ROW && length != SPATIAL_ROW) || vectors->count % length != 0)
        return rd_fail(err, RD_EINVALID, "vectors",
                       "type=vectors needs vectors with 6 numbers a view (2-D) or 12 (3-D); it has "
                       "%zu numbers in all",
                       vectors->count);
    g->planar = length == PLANAR_ROW;
    g->views = vectors->count / length;
    RD_CHECK(rd_draft_check_views(draft, "vectors", (double)g->views, err));
    RD_CHECK(RD_ALLOC(g->view, g->views, err));
    const size_t axes = g->planar ? 2 : 3;
    for (size_t i = 0; i < g->views; i++) {
        rd_view *view = &g->view[i];
        double *const parts[] = {view->source, view->origin, view->u, view->v};
        view->v[2] = 1;
        for (size_t k = 0; k < length; k++)
            parts[k / axes][k % axes] = vectors->values[i * length + k];
    }
    g->pixel_size = rd_given_or(draft->options.pixel_size, 1);
    g->detector_spacing = rd_length3(g->view[0].u);
    g->row_spacing = rd_length3(g->view[0].v);
    return RD_OK;
}

static bool looks_divergent(const rd_geometry_draft *draft) {
    const rd_geometry *g = draft->geometry;
    const double radius = rd_geometry_radius(g);
    bool all_unit = true;
    bool all_inside = true;
    for (size_t i = 0; i < g->views; i++) {
        const double length = rd_length3(g->view[i].source);
        all_unit = all_unit && fabs(length - 1) < 1e-3;
        all_inside = all_inside && length < radius;
    }
    if (all_unit && !all_inside)
        rd_report_warn(draft->report, "each view's first vector has length 1, and was taken as a "
                                      "ray; set beam=divergent if it is the source");
    return !all_unit && !all_inside;
}

static rd_status place(rd_geometry_draft *draft, rd_error *err) {
    rd_geometry *g = draft->geometry;
    const int beam = draft->options.beam;
    g->divergent = beam == RD_UNSET ? looks_divergent(draft) : beam == RD_BEAM_DIVERGENT;
    for (size_t i = 0; i < g->views; i++) {
        rd_view *view = &g->view[i];
        double normal[3];
        double ray[3] = {0, 0, 0};
        rd_cross3(view->u, view->v, normal);
        rd_advance3(ray, 1, view->source);
        rd_advance3(ray, g->divergent ? -1 : 0, view->origin);
        const double length = rd_length3(ray);
        if (!(fabs(rd_dot3(normal, ray)) > 1e-6 * rd_length3(normal) * length))
            return rd_fail(err, RD_EINVALID, "vectors",
                           "in view %zu of vectors, the rays do not cross the detector: a vector "
                           "is zero, or they all lie in one plane",
                           i);
        for (int k = 0; k < 3 && !g->divergent; k++)
            view->source[k] /= length;
    }
    return RD_OK;
}

const rd_geometry_type rd_geometry_type_vectors = {
    "vectors",
    (const char *const[]){"angle_unit", "angle_range", "angle_start", "detector_spacing",
                          "row_spacing", "source_origin", "source_detector", "pitch", "reverse",
                          "axis_offset", "detector_tilt", NULL},
    measure, place};
