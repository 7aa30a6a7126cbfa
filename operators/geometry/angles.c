/* Turns a count or a list into angles in radians, and catches a mistaken unit. */
#include "operators/geometry/draft.h"

enum { LONG_LIST = 8, ABOUT_TWO_PI = 7 };

rd_status rd_draft_check_views(const rd_geometry_draft *draft, const char *parameter, double views,
                               rd_error *err) {
    const rd_extents *known = draft->known;
    if (!known->views || (double)known->views == views)
        return rd_draft_check_limit(draft, parameter, views, err);
    const char *hint = "";
    if (known->rows > 1 && (double)known->rows == views)
        hint = "; its second axis has that length, so try layout=sinograms";
    else if ((double)known->bins == views)
        hint = "; its last axis has that length, so try transpose=true";
    return rd_fail(err, RD_EINVALID, parameter, "%s gives %.0f views, but the data has %zu%s",
                   parameter, views, known->views, hint);
}

static rd_status take_list(rd_geometry_draft *draft, double unit, rd_error *err) {
    const rd_geometry_options *o = &draft->options;
    rd_geometry *g = draft->geometry;
    RD_CHECK(rd_draft_check_views(draft, "angles", (double)o->angles.count, err));
    if (!isnan(o->angle_range) || !isnan(o->angle_start))
        rd_report_warn(draft->report, "angle_range and angle_start apply to a count of views, and "
                                      "were ignored for the list of angles");
    g->views = o->angles.count;
    RD_CHECK(RD_ALLOC(g->angles, g->views, err));
    for (size_t i = 0; i < g->views; i++)
        g->angles[i] = o->angles.values[i] * unit;
    return RD_OK;
}

static rd_status spread_count(rd_geometry_draft *draft, double unit, double default_range,
                              rd_error *err) {
    const rd_geometry_options *o = &draft->options;
    rd_geometry *g = draft->geometry;
    const double range = rd_given_or(o->angle_range * unit, default_range);
    /* One view for each pixel that the image's rim moves through. */
    double count = fmax(1, ceil(fabs(range) * (double)RD_MAX(g->height, g->width) / 2));
    if (o->angles.count)
        count = o->angles.values[0];
    else if (draft->known->views)
        count = (double)draft->known->views;
    if (count < 1 || count != floor(count))
        return rd_fail(err, RD_EINVALID, "angles",
                       "angles=%g is not a count of views; for a single angle, write [%g]", count,
                       count);
    if (range == 0 && count > 1)
        return rd_fail(err, RD_EINVALID, "angle_range", "angle_range must not be 0");
    RD_CHECK(rd_draft_check_views(draft, "angles", count, err));
    g->views = (size_t)count;
    RD_CHECK(RD_ALLOC(g->angles, g->views, err));
    for (size_t i = 0; i < g->views; i++)
        g->angles[i] = rd_given_or(o->angle_start, 0) * unit + range * (double)i / count;
    return RD_OK;
}

static rd_status check_unit(const rd_geometry_draft *draft, double unit, rd_error *err) {
    const rd_geometry_options *o = &draft->options;
    const rd_geometry *g = draft->geometry;
    double low = INFINITY;
    double high = -INFINITY;
    for (size_t i = 0; i < g->views; i++) {
        low = fmin(low, g->angles[i] / unit);
        high = fmax(high, g->angles[i] / unit);
    }
    const double span = high - low;
    if (o->angle_unit == RD_UNIT_RADIANS) {
        if (span > 3 * ABOUT_TWO_PI && g->pitch == 0)
            rd_report_warn(draft->report,
                           "in radians the angles cover %.0f turns; if they are degrees, set "
                           "angle_unit=deg",
                           span / (2 * M_PI));
    } else if (g->views >= LONG_LIST && span < ABOUT_TWO_PI) {
        if (o->angle_unit == RD_UNSET && o->angles.is_list)
            return rd_fail(err, RD_EINVALID, "angle_unit",
                           "the %zu angles span only %.4g, which looks like radians; set "
                           "angle_unit=rad, or angle_unit=deg if they really are degrees",
                           g->views, span);
        rd_report_warn(draft->report,
                       "the angles cover only %.3g degrees; if they are radians, set "
                       "angle_unit=rad",
                       span);
    }
    return RD_OK;
}

/* A helix goes on turning where its motor's reading starts again. */
static void unwrap(rd_geometry *g) {
    double low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < g->views; i++) {
        low = fmin(low, g->angles[i]);
        high = fmax(high, g->angles[i]);
    }
    for (size_t i = 1; i < g->views && high - low <= 2 * M_PI; i++)
        if (fabs(g->angles[i] - g->angles[i - 1]) > 1.5 * M_PI)
            g->angles[i] -= 2 * M_PI * round((g->angles[i] - g->angles[i - 1]) / (2 * M_PI));
}

rd_status rd_draft_angles(rd_geometry_draft *draft, double default_range, rd_error *err) {
    const double unit = draft->options.angle_unit == RD_UNIT_RADIANS ? 1 : RD_DEGREE;
    rd_geometry *g = draft->geometry;
    RD_CHECK(draft->options.angles.is_list ? take_list(draft, unit, err)
                                           : spread_count(draft, unit, default_range, err));
    for (size_t i = 0; i < g->views && draft->options.reverse == 1; i++)
        g->angles[i] = 0 - g->angles[i];
    if (g->pitch != 0 && draft->options.angles.is_list)
        unwrap(g);
    return check_unit(draft, unit, err);
}

bool rd_geometry_is_full_turn(const rd_geometry *geometry) {
    enum { SECTORS = 36 };
    bool has_view[SECTORS] = {false};
    for (size_t i = 0; geometry->angles && i < geometry->views; i++) {
        const double turns = geometry->angles[i] / (2 * M_PI);
        has_view[(size_t)((turns - floor(turns)) * SECTORS) % SECTORS] = true;
    }
    for (size_t i = 0; i < SECTORS; i++)
        if (!has_view[i] && !has_view[(i + 1) % SECTORS])
            return false;
    return true;
}
