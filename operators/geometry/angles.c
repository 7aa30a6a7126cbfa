/* Turns a count or a list into angles in radians, and catches a mistaken unit. */
#include "operators/geometry/scan.h"

enum { LONG_LIST = 8, ABOUT_TWO_PI = 7 };

rd_status rd_scan_check_views(const rd_scan *scan, const char *parameter, double views,
                              rd_error *err) {
    const rd_extents *known = scan->known;
    if (!known->views || (double)known->views == views)
        return rd_scan_check_limit(scan, parameter, views, err);
    const char *hint = "";
    if (known->rows > 1 && (double)known->rows == views)
        hint = "; its second axis has that length, so try layout=sinograms";
    else if ((double)known->bins == views)
        hint = "; its last axis has that length, so try transpose=true";
    return rd_fail(err, RD_EINVALID, parameter, "%s gives %.0f views, but the data has %zu%s",
                   parameter, views, known->views, hint);
}

static rd_status take_list(rd_scan *scan, double unit, rd_error *err) {
    const rd_scan_options *o = &scan->options;
    rd_geometry *g = scan->geometry;
    RD_CHECK(rd_scan_check_views(scan, "angles", (double)o->angles.count, err));
    if (!isnan(o->angle_range) || !isnan(o->angle_start))
        rd_report_warn(scan->report, "angle_range and angle_start apply to a count of views, and "
                                     "were ignored for the list of angles");
    g->views = o->angles.count;
    RD_CHECK(RD_ALLOC(g->angles, g->views, err));
    for (size_t i = 0; i < g->views; i++)
        g->angles[i] = o->angles.values[i] * unit;
    return RD_OK;
}

static rd_status spread_count(rd_scan *scan, double unit, double default_range, rd_error *err) {
    const rd_scan_options *o = &scan->options;
    rd_geometry *g = scan->geometry;
    const double range = rd_given_or(o->angle_range * unit, default_range);
    /* One view for each pixel that the image's rim moves through. */
    double count = fmax(1, ceil(fabs(range) * (double)RD_MAX(g->height, g->width) / 2));
    if (o->angles.count)
        count = o->angles.values[0];
    else if (scan->known->views)
        count = (double)scan->known->views;
    if (count < 1 || count != floor(count))
        return rd_fail(err, RD_EINVALID, "angles",
                       "angles=%g is not a count of views; for a single angle, write [%g]", count,
                       count);
    if (range == 0 && count > 1)
        return rd_fail(err, RD_EINVALID, "angle_range", "angle_range must not be 0");
    RD_CHECK(rd_scan_check_views(scan, "angles", count, err));
    g->views = (size_t)count;
    RD_CHECK(RD_ALLOC(g->angles, g->views, err));
    for (size_t i = 0; i < g->views; i++)
        g->angles[i] = rd_given_or(o->angle_start, 0) * unit + range * (double)i / count;
    return RD_OK;
}

static rd_status check_unit(const rd_scan *scan, double unit, rd_error *err) {
    const rd_scan_options *o = &scan->options;
    const rd_geometry *g = scan->geometry;
    double low = INFINITY;
    double high = -INFINITY;
    for (size_t i = 0; i < g->views; i++) {
        low = fmin(low, g->angles[i] / unit);
        high = fmax(high, g->angles[i] / unit);
    }
    const double span = high - low;
    if (o->angle_unit == RD_UNIT_RADIANS) {
        if (span > 3 * ABOUT_TWO_PI && g->pitch == 0)
            rd_report_warn(scan->report,
                           "in radians the angles cover %.0f turns; if they are degrees, set "
                           "angle_unit=deg",
                           span / (2 * M_PI));
    } else if (g->views >= LONG_LIST && span < ABOUT_TWO_PI) {
        if (o->angle_unit == RD_UNSET && o->angles.is_list)
            return rd_fail(err, RD_EINVALID, "angle_unit",
                           "the %zu angles span only %.4g, which looks like radians; set "
                           "angle_unit=rad, or angle_unit=deg if they really are degrees",
                           g->views, span);
        rd_report_warn(scan->report,
                       "the angles cover only %.3g degrees; if they are radians, set "
                       "angle_unit=rad",
                       span);
    }
    return RD_OK;
}

rd_status rd_scan_angles(rd_scan *scan, double default_range, rd_error *err) {
    const double unit = scan->options.angle_unit == RD_UNIT_RADIANS ? 1 : RD_DEGREE;
    RD_CHECK(scan->options.angles.is_list ? take_list(scan, unit, err)
                                          : spread_count(scan, unit, default_range, err));
    return check_unit(scan, unit, err);
}
