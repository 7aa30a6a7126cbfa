/* A geometry as the settings that make it again. */
#include "operators/base/text.h"
#include "operators/geometry/draft.h"
#include "operators/geometry/vec3.h"

/* Drops the rounding that a trip through radians adds, so that 30 reads as 30. */
static double in_degrees(double radians) {
    const double degrees = radians / RD_DEGREE;
    const double tidy = round(degrees * 1e9) / 1e9;
    return fabs(tidy - degrees) < 1e-12 ? tidy : degrees;
}

static rd_status set_degrees(rd_settings *settings, const char *name, const double *radians,
                             size_t count, rd_error *err) {
    double *degrees = NULL;
    RD_CHECK(RD_ALLOC(degrees, count, err));
    for (size_t i = 0; i < count; i++)
        degrees[i] = in_degrees(radians[i]);
    const rd_status st = rd_settings_set_list(settings, name, degrees, count, err);
    free(degrees);
    return st;
}

static rd_status describe_orbit(const rd_geometry *g, rd_settings *settings, rd_error *err) {
    RD_CHECK(set_degrees(settings, "angles", g->angles, g->views, err));
    RD_CHECK(rd_settings_set(settings, "angle_unit", "deg", err));
    RD_CHECK(rd_settings_set_number(settings, "detector_spacing", g->detector_spacing, err));
    if (g->row_spacing != g->detector_spacing)
        RD_CHECK(rd_settings_set_number(settings, "row_spacing", g->row_spacing, err));
    if (g->divergent) {
        RD_CHECK(rd_settings_set_number(settings, "source_origin", g->source_origin, err));
        RD_CHECK(rd_settings_set_number(settings, "source_detector", g->source_detector, err));
    }
    if (g->axis_offset != 0)
        RD_CHECK(rd_settings_set_number(settings, "axis_offset", g->axis_offset, err));
    if (g->pitch != 0)
        RD_CHECK(rd_settings_set_number(settings, "pitch", g->pitch, err));
    if (rd_length3(g->detector_tilt) > 0)
        RD_CHECK(set_degrees(settings, "detector_tilt", g->detector_tilt, 3, err));
    return RD_OK;
}

static rd_status describe_vectors(const rd_geometry *g, rd_settings *settings, rd_error *err) {
    const int axes = g->planar ? 2 : 3;
    rd_text text = {0};
    for (size_t i = 0; i < g->views; i++) {
        rd_view view = g->view[i];
        rd_advance3(view.source, g->divergent ? 1 : 0, g->volume_center);
        rd_advance3(view.origin, 1, g->volume_center);
        rd_advance3(view.origin, g->center, view.u);
        rd_advance3(view.origin, g->center_row, view.v);
        const double *const parts[] = {view.source, view.origin, view.u, view.v};
        for (int k = 0; k < axes * (axes + 1); k++) {
            rd_text_puts(&text, k ? "," : i ? "],[" : "[[");
            rd_text_number(&text, parts[k / axes][k % axes]);
        }
    }
    rd_text_puts(&text, "]]");
    rd_status st = RD_OK;
    RD_TRY(rd_text_check(&text, err));
    RD_TRY(rd_settings_set(settings, "vectors", text.data, err));
    RD_TRY(rd_settings_set(settings, "beam", g->divergent ? "divergent" : "parallel", err));
done:
    rd_text_free(&text);
    return st;
}

rd_status rd_geometry_describe(const rd_geometry *geometry, rd_settings *settings, rd_error *err) {
    const rd_geometry *g = geometry;
    const double size[3] = {(double)g->depth, (double)g->height, (double)g->width};
    const size_t axes = g->planar ? 2 : 3;
    RD_CHECK(rd_settings_set(settings, "type", g->type, err));
    RD_CHECK(rd_settings_set_list(settings, "size", size + 3 - axes, axes, err));
    RD_CHECK(rd_settings_set_number(settings, "pixel_size", g->pixel_size, err));
    if (!g->planar && g->slice_thickness != g->pixel_size)
        RD_CHECK(rd_settings_set_number(settings, "slice_thickness", g->slice_thickness, err));
    if (g->length_unit)
        RD_CHECK(rd_settings_set(settings, "length_unit", g->length_unit, err));
    RD_CHECK(rd_settings_set_number(settings, "bins", (double)g->bins, err));
    RD_CHECK(rd_settings_set_number(settings, "center", g->center, err));
    if (!g->planar) {
        RD_CHECK(rd_settings_set_number(settings, "rows", (double)g->rows, err));
        RD_CHECK(rd_settings_set_number(settings, "center_row", g->center_row, err));
    }
    if (rd_length3(g->volume_center) > 0)
        RD_CHECK(rd_settings_set_list(settings, "volume_center", g->volume_center, axes, err));
    return g->angles ? describe_orbit(g, settings, err) : describe_vectors(g, settings, err);
}
