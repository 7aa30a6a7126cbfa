/* From settings and the data's shape to a geometry: the defaults that all scan types share. */
#include "operators/geometry/draft.h"
#include "operators/geometry/vec3.h"

static const rd_geometry_type *const types[] = {
#define RD_GEOMETRY_TYPE(name) &rd_geometry_type_##name,
#include "operators/geometry/geometries.def"
#undef RD_GEOMETRY_TYPE
};

rd_status rd_draft_check_limit(const rd_geometry_draft *draft, const char *parameter, double size,
                               rd_error *err) {
    const size_t limit = draft->known->max_dimension ? draft->known->max_dimension : INT_MAX;
    if (size <= (double)limit)
        return RD_OK;
    return rd_fail(err, RD_ETOOBIG, parameter,
                   "%s comes to %.0f, past the limit of %zu on a dimension (--max-dimension)",
                   parameter, size, limit);
}

/* Takes a size from the data or from the user; 0 when neither gives it. */
static rd_status agree(const char *parameter, const char *what, size_t known, double given,
                       size_t *size, rd_error *err) {
    if (given > 0 && given != floor(given))
        return rd_fail(err, RD_EINVALID, parameter, "%s must be whole numbers, not %g", parameter,
                       given);
    if (known && given > 0 && (double)known != given)
        return rd_fail(err, RD_EINVALID, parameter, "%s asks for %.0f %s, but the data has %zu",
                       parameter, given, what, known);
    *size = given > 0 ? (size_t)given : known;
    return RD_OK;
}

static rd_status take_given_sizes(rd_geometry_draft *draft, rd_error *err) {
    const rd_geometry_options *o = &draft->options;
    const rd_extents *known = draft->known;
    rd_geometry *g = draft->geometry;
    const size_t count = o->size.count;
    if (count > 3)
        return rd_fail(err, RD_EINVALID, "size", "size is N, H,W or D,H,W, not %zu numbers", count);
    double size[3] = {0, 0, 0};
    for (size_t i = 0; i < count; i++)
        size[3 - count + i] = o->size.values[i];
    if (count == 1) {
        size[1] = size[2];
        size[0] = g->planar || known->depth ? 0 : size[2];
    }
    RD_CHECK(agree("size", "slices", known->depth, size[0], &g->depth, err));
    RD_CHECK(agree("size", "image rows", known->height, size[1], &g->height, err));
    RD_CHECK(agree("size", "image columns", known->width, size[2], &g->width, err));
    RD_CHECK(agree("bins", "bins", known->bins, o->bins, &g->bins, err));
    return agree("rows", "rows", known->rows, o->rows, &g->rows, err);
}

static rd_status match_rows_to_slices(rd_geometry_draft *draft, rd_error *err) {
    const rd_detector_window *window = &draft->known->window;
    rd_geometry *g = draft->geometry;
    const size_t rows = window->rows ? window->rows / window->row_binning : g->rows;
    if (rows && g->depth && rows != g->depth)
        return rd_fail(err, RD_EINVALID, draft->options.size.count == 3 ? "size" : "rows",
                       "with type=%s each detector row gives one slice, but there are %zu rows and "
                       "%zu slices; use slices=A:B to pick some",
                       g->type, rows, g->depth);
    g->depth = g->rows = g->rows ? g->rows : RD_MAX(g->depth, (size_t)1);
    return RD_OK;
}

/* On a full turn, an axis far from the detector's middle widens the field of view. */
static rd_status widen_for_offset_axis(rd_geometry_draft *draft, rd_error *err) {
    const rd_detector_window *window = &draft->known->window;
    rd_geometry *g = draft->geometry;
    const double magnification = g->divergent ? g->source_detector / g->source_origin : 1;
    const double axis = rd_given_or(draft->options.center, rd_middle(g->bins)) +
                        g->axis_offset * magnification / g->detector_spacing -
                        (double)window->first_bin;
    const double reach = fmax(axis, (double)window->bins - 1 - axis) + 0.5;
    if (reach <= 0.55 * (double)window->bins || reach > (double)window->bins ||
        !rd_geometry_is_full_turn(g))
        return RD_OK;
    const double side = ceil(2 * reach / (double)window->binning);
    const double widest = g->divergent ? floor(1.3 * g->source_origin / g->pixel_size) : side;
    g->height = g->width = RD_MAX(g->width, (size_t)fmin(side, widest));
    return rd_draft_check_limit(draft, "size", (double)g->width, err);
}

static rd_status settle_volume(rd_geometry_draft *draft, rd_error *err) {
    const rd_detector_window *window = &draft->known->window;
    const rd_numbers *center = &draft->options.volume_center;
    rd_geometry *g = draft->geometry;
    if (!g->width)
        g->height = g->width = window->bins ? window->bins / window->binning : g->bins;
    if (!g->width)
        return rd_fail(err, RD_EINVALID, "size", "give the image's size, or bins");
    if (center->count == 1 || center->count > 3)
        return rd_fail(err, RD_EINVALID, "volume_center", "volume_center is x,y or x,y,z");
    if (g->planar && center->count == 3 && center->values[2] != 0)
        return rd_fail(err, RD_EINVALID, "volume_center",
                       "with type=%s each detector row gives one slice, so volume_center has no z; "
                       "use slices=A:B to pick some",
                       g->type);
    g->slice_thickness =
        rd_given_or(draft->options.slice_thickness,
                    g->planar ? g->row_spacing * (double)RD_MAX(window->row_binning, (size_t)1)
                              : g->pixel_size);
    for (size_t i = 0; i < RD_MIN(center->count, g->planar ? 2U : 3U); i++)
        g->volume_center[i] = center->values[i];
    RD_CHECK(rd_draft_check_limit(draft, "size", (double)RD_MAX(g->height, g->width), err));
    return g->planar ? match_rows_to_slices(draft, err) : RD_OK;
}

/* The height at which the rays to the middle of the detector pass the z axis, on average. */
static double height_of_middle_ray(const rd_geometry_draft *draft) {
    const rd_geometry *g = draft->geometry;
    double sum = 0;
    for (const rd_view *view = g->view; view < g->view + g->views; view++) {
        double point[3] = {0, 0, 0}, ray[3] = {0, 0, 0};
        rd_advance3(point, 1, view->origin);
        rd_advance3(point,
                    rd_middle(g->rows) - rd_given_or(draft->options.center_row, rd_middle(g->rows)),
                    view->v);
        rd_advance3(ray, 1, view->source);
        rd_advance3(ray, g->divergent ? -1 : 0, point);
        const double level = ray[0] * ray[0] + ray[1] * ray[1];
        if (!(level > 0.5 * rd_dot3(ray, ray)))
            return 0; /* the rays do not circle z */
        sum += point[2] - ray[2] * (point[0] * ray[0] + point[1] * ray[1]) / level;
    }
    const double height = sum / (double)g->views;
    return fabs(height) < g->slice_thickness / 2 ? 0 : height;
}

/* By default a 3-D volume is what the detector sees at the axis. */
static rd_status settle_depth(rd_geometry_draft *draft, rd_error *err) {
    const rd_detector_window *window = &draft->known->window;
    rd_geometry *g = draft->geometry;
    double row_at_axis = g->pixel_size;
    double travel = 0;
    if (g->angles) {
        row_at_axis = g->row_spacing * (g->divergent ? g->source_origin / g->source_detector : 1);
        for (size_t i = 0; i < g->views; i++)
            travel = fmax(travel, 2 * fabs(g->view[i].source[2]));
    }
    if (window->rows && draft->options.volume_center.count < 3)
        g->volume_center[2] =
            ((double)window->first_row + rd_middle(window->rows) - rd_middle(g->rows)) *
            row_at_axis;
    if (draft->known->fits_scan && !g->depth && draft->options.volume_center.count < 3)
        g->volume_center[2] += height_of_middle_ray(draft);
    const double rows = (double)(window->rows ? window->rows : g->rows);
    const double seen = fmax(1, round(fmax(rows * row_at_axis, travel) / g->slice_thickness));
    const double depth = g->depth ? (double)g->depth : seen;
    RD_CHECK(rd_draft_check_limit(draft, "size", depth, err));
    g->depth = (size_t)depth;
    return RD_OK;
}

static rd_status center_on_volume(rd_geometry *g, rd_error *err) {
    const double half[3] = {(double)g->width / 2, (double)g->height / 2, (double)g->depth / 2};
    for (size_t i = 0; i < g->views; i++) {
        const double *source = g->view[i].source;
        rd_advance3(g->view[i].origin, -1, g->volume_center);
        rd_advance3(g->view[i].source, g->divergent ? -1 : 0, g->volume_center);
        if (!g->divergent)
            continue;
        double matrix[3][4];
        rd_geometry_projection(g, i, matrix);
        const double *w = matrix[2];
        double nearest = w[3];
        for (int k = 0; k < 3; k++)
            nearest += w[k] * (half[k] - 0.5) - fabs(w[k]) * half[k];
        if (!(nearest > 0))
            return rd_fail(err, RD_EINVALID, g->angles ? "detector_tilt" : "vectors",
                           "in view %zu, part of the image lies behind the source, which is at "
                           "(%g, %g, %g)",
                           i, source[0], source[1], source[2]);
    }
    return RD_OK;
}

/* The count of samples that holds `reach` to either side of `center`. Left to itself it has the
 * parity of `image_side`, so that samples line up with pixels. */
static double cover(double reach, double center, size_t image_side) {
    if (!isnan(center))
        return fmax(1, ceil(center + reach) + 1);
    const double count = ceil(2 * reach - 1e-9) + 2;
    return count + fmod(count + (double)image_side, 2);
}

static rd_status settle_detector(rd_geometry_draft *draft, rd_error *err) {
    const rd_geometry_options *o = &draft->options;
    rd_geometry *g = draft->geometry;
    double bins[2] = {0, 0};
    double rows[2] = {0, 0};
    if (!g->bins || !g->rows)
        rd_geometry_shadow(g, -0.5, (double)g->depth - 0.5, bins, rows);
    double reach = fmax(-bins[0], bins[1]);
    if (g->angles) { /* the same detector, whichever angles were asked for */
        const double radius = rd_geometry_radius(g);
        const double shadow =
            g->divergent ? g->source_detector * tan(asin(radius / g->source_origin)) : radius;
        reach = fmax(reach, shadow / g->detector_spacing);
    }
    const double bin_count = g->bins ? (double)g->bins : cover(reach, o->center, g->width);
    const double row_count =
        g->rows ? (double)g->rows : cover(fmax(-rows[0], rows[1]), o->center_row, g->depth);
    RD_CHECK(rd_draft_check_limit(draft, "bins", bin_count, err));
    RD_CHECK(rd_draft_check_limit(draft, "rows", row_count, err));
    g->bins = (size_t)bin_count;
    g->rows = (size_t)row_count;
    rd_geometry_move_origin(g, -rd_given_or(o->center, rd_middle(g->bins)),
                            g->planar ? 0 : -rd_given_or(o->center_row, rd_middle(g->rows)));
    if (g->center < -0.5 || g->center > (double)g->bins - 0.5)
        rd_report_warn(draft->report, "center (%g) lies outside the detector's %zu bins", g->center,
                       g->bins);
    return RD_OK;
}

/* Kernels count bins in floating point, and loop over the bins that one pixel covers. */
static rd_status check_proportions(const rd_geometry *g, rd_error *err) {
    enum { MOST_TO_ONE = 4096 };
    double matrix[3][4];
    for (size_t i = 0; i < g->views; i++) {
        rd_geometry_projection(g, i, matrix);
        const double w = matrix[2][3] + matrix[2][0] * rd_middle(g->width) +
                         matrix[2][1] * rd_middle(g->height) + matrix[2][2] * rd_middle(g->depth);
        const double steps[2] = {rd_length3(g->view[i].u), rd_length3(g->view[i].v)};
        for (int axis = 0; axis < (g->planar ? 1 : 2); axis++) {
            const double ratio = g->pixel_size / (w * steps[axis]);
            if (!(ratio < MOST_TO_ONE && ratio > 1.0 / MOST_TO_ONE))
                return rd_fail(err, RD_EINVALID, "pixel_size",
                               "one pixel would cover %.3g detector samples; give pixel_size and "
                               "the detector's lengths in the same unit",
                               ratio);
        }
    }
    return RD_OK;
}

static rd_status resolve(rd_geometry_draft *draft, rd_error *err) {
    const rd_geometry_type *type = types[draft->options.type];
    rd_geometry *g = draft->geometry;
    g->type = type->name;
    for (const char *const *name = type->ignores; *name; name++)
        if (rd_settings_get(draft->settings, *name))
            rd_report_warn(draft->report, "%s means nothing with type=%s, and was ignored", *name,
                           type->name);
    g->length_unit =
        draft->options.length_unit == RD_UNSET ? NULL : rd_length_units[draft->options.length_unit];
    RD_CHECK(type->measure(draft, err));
    RD_CHECK(take_given_sizes(draft, err));
    RD_CHECK(settle_volume(draft, err));
    RD_CHECK(type->place(draft, err));
    if (draft->known->fits_scan && !draft->options.size.count)
        RD_CHECK(widen_for_offset_axis(draft, err));
    if (!g->planar)
        RD_CHECK(settle_depth(draft, err));
    RD_CHECK(center_on_volume(g, err));
    RD_CHECK(check_proportions(g, err));
    RD_CHECK(settle_detector(draft, err));
    const rd_space volume = rd_geometry_volume(g, RD_FLOAT32);
    const rd_space projections = rd_geometry_projections(g, RD_FLOAT32);
    RD_CHECK(rd_space_check(&volume, err));
    return rd_space_check(&projections, err);
}

rd_status rd_geometry_new(const rd_settings *settings, const rd_extents *known, rd_report *report,
                          rd_geometry **out, rd_error *err) {
    rd_status st = RD_OK;
    rd_geometry_draft draft = {.settings = settings, .known = known, .report = report};
    RD_CHECK(rd_params_read(&rd_geometry_params, settings, &draft.options, err));
    RD_TRY(RD_ALLOC(draft.geometry, 1, err));
    RD_TRY(resolve(&draft, err));
    *out = draft.geometry;
    draft.geometry = NULL;
done:
    rd_geometry_free(draft.geometry);
    rd_params_free(&rd_geometry_params, &draft.options);
    return st;
}
