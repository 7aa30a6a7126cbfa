/* Opposite rays cross the same matter, and land on either side of the axis. This picks the way to
 * use that which suits the scan's angles. */
#include "operators/examine/center/center.h"

#include "operators/examine/center/rays.h"

#include <math.h>

enum { FEWEST_BINS = 8, MOST_REBINNINGS = 4, MOST_VIEWS_AVERAGED = 16 };

static const double LEAST_CONFIDENCE = 0.25;
/* In bins. */
static const double PRECISE = 0.1, SETTLED = 0.05;
/* The angle by which the end views may miss being opposite, at most and at best. */
static const double WIDEST_END_GAP = 16 * M_PI / 180, NARROW_END_GAP = 2.5 * M_PI / 180;

static const rd_axis_estimate NO_ESTIMATE = {.error = INFINITY};

/* Follows the best match through the scales whose samples span at least `finest` bins, and keeps
 * the most precise. */
static rd_axis_estimate refine(const rd_pyramid *pyramid, double finest) {
    const rd_mirror start = rd_mirror_search(pyramid);
    rd_axis_estimate best = NO_ESTIMATE;
    if (!isfinite(start.error))
        return best;
    double at = start.position;
    for (size_t scale = pyramid->scales; scale-- > 0;) {
        const double span = ldexp(1, (int)scale);
        if (span < finest && isfinite(best.error))
            break;
        if (scale > start.scale + 2 && span > 4 * finest)
            continue;
        const rd_mirror near = rd_mirror_near(pyramid, scale, at);
        const double stray = fabs(near.position - start.position);
        if (!isfinite(near.error) || stray > ldexp(2, (int)start.scale) + 2 * finest)
            continue;
        at = scale <= start.scale ? near.position : at;
        if (near.error < best.error)
            best = (rd_axis_estimate){near.position, near.error, start.confidence};
    }
    return best;
}

static rd_status match_pairs(const rd_line_pairs *pairs, bool moving_only, double finest,
                             rd_axis_estimate *out, rd_error *err) {
    rd_pyramid pyramid = {0};
    const rd_status st = rd_pyramid_build(pairs, moving_only, &pyramid, err);
    *out = st == RD_OK ? refine(&pyramid, finest) : NO_ESTIMATE;
    rd_pyramid_free(&pyramid);
    return st;
}

/* In a full turn, what moves is safe from stripes; what stands still serves when little moves. */
static rd_status match_opposites(const rd_rays *rays, double trial, rd_axis_estimate *out,
                                 rd_error *err) {
    rd_status st = RD_OK;
    rd_line_pairs pairs = {0};
    rd_axis_estimate whole;
    *out = NO_ESTIMATE;
    RD_TRY(rd_rays_opposite(rays, trial, &pairs, err));
    if (rays->is_full_turn)
        RD_TRY(match_pairs(&pairs, true, 0, out, err));
    if (out->error > PRECISE) {
        RD_TRY(match_pairs(&pairs, false, 0, &whole, err));
        if (whole.error < out->error && fabs(whole.center - out->center) <= 4 * out->error)
            *out = whole;
    }
    out->center = rd_rays_bin(rays, trial, out->center);
done:
    rd_line_pairs_free(&pairs);
    return st;
}

/* Extrapolating the end views holds only at scales over which little moves meanwhile. */
static rd_status match_ends(const rd_rays *rays, size_t averaged, rd_axis_estimate *out,
                            rd_error *err) {
    rd_status st = RD_OK;
    rd_line_pairs pairs = {0};
    double reach;
    RD_TRY(rd_rays_ends(rays, averaged, &pairs, &reach, err));
    const double typical_radius = (double)rays->space.dim[2] / 4;
    RD_TRY(match_pairs(&pairs, false, reach * typical_radius, out, err));
done:
    rd_line_pairs_free(&pairs);
    return st;
}

/* Averaging views quiets noise but blurs motion, so it goes only as far as is needed. */
static rd_status from_end_views(const rd_rays *rays, double trial, rd_axis_estimate *out,
                                rd_error *err) {
    (void)trial; /* it would only turn both ends alike */
    *out = NO_ESTIMATE;
    for (size_t averaged = 1; averaged <= MOST_VIEWS_AVERAGED; averaged *= 2) {
        if (out->error <= PRECISE || 2 * averaged > rays->count ||
            (averaged > 1 && (double)averaged * rays->step > WIDEST_END_GAP / 3))
            break;
        rd_axis_estimate estimate;
        RD_CHECK(match_ends(rays, averaged, &estimate, err));
        if (estimate.error < out->error)
            *out = estimate;
    }
    return RD_OK;
}

typedef rd_status finder_fn(const rd_rays *rays, double trial, rd_axis_estimate *out,
                            rd_error *err);

/* A wrong trial centre just turns and shifts a rebinned fan, but for a part of the order of the
 * fan's angle squared, so a few rounds settle it. */
static rd_status settle(const rd_rays *rays, finder_fn *find, rd_axis_estimate *out,
                        rd_error *err) {
    const double remaining = pow(rd_rays_half_fan(rays), 2);
    double trial = (double)(rays->space.dim[2] - 1) / 2;
    for (int round = 0; round < MOST_REBINNINGS; round++) {
        RD_CHECK(find(rays, trial, out, err));
        if (!isfinite(out->error) || remaining * fabs(out->center - trial) < SETTLED)
            break;
        trial = out->center;
    }
    return RD_OK;
}

static rd_status try_finder(const rd_rays *rays, finder_fn *find, const char *method,
                            rd_axis_estimate *best, rd_center *out, rd_error *err) {
    rd_axis_estimate estimate = NO_ESTIMATE;
    RD_CHECK(settle(rays, find, &estimate, err));
    const double confidence = estimate.confidence / hypot(1, 2 * estimate.error);
    if (estimate.error >= best->error || confidence < LEAST_CONFIDENCE)
        return RD_OK;
    *best = estimate;
    *out = (rd_center){.found = true,
                       .center = estimate.center,
                       .error = estimate.error,
                       .confidence = confidence,
                       .method = method};
    return RD_OK;
}

static rd_status find(const rd_rays *rays, rd_center *out, rd_error *err) {
    const double end_gap = M_PI - rays->span;
    /* The rays at a fan's very edge seldom meet the sample, so half the fan is counted. */
    const bool has_opposites =
        rays->is_full_turn || rd_rays_half_fan(rays) - end_gap > 2 * rays->step;
    const bool has_ends =
        !rays->is_full_turn && fabs(end_gap) + rd_rays_half_fan(rays) <= WIDEST_END_GAP;
    rd_axis_estimate best = NO_ESTIMATE;
    out->method = has_opposites || has_ends
                      ? "no centre makes opposite views agree"
                      : "the scan has no opposite views, and no whole sample to follow";
    if (has_opposites)
        RD_CHECK(try_finder(rays, match_opposites, "opposite rays", &best, out, err));
    if (has_ends && best.error > PRECISE)
        RD_CHECK(try_finder(rays, from_end_views, "end views", &best, out, err));
    /* An uneven air level misleads the centre of mass unseen, so it comes last. */
    if (!out->found || (end_gap > NARROW_END_GAP && best.error > PRECISE))
        RD_CHECK(try_finder(rays, rd_axis_from_mass, "centre of mass", &best, out, err));
    return RD_OK;
}

rd_status rd_find_center(const rd_geometry *geometry, const float *samples, size_t rows,
                         rd_center *out, rd_error *err) {
    rd_status st = RD_OK;
    rd_rays rays = {0};
    const rd_space space = rd_space3(RD_FLOAT32, geometry->views, rows, geometry->bins);
    *out = (rd_center){.center = (double)(geometry->bins - 1) / 2};
    if (!geometry->angles || geometry->pitch != 0)
        out->method = "the scan is not a circular orbit";
    else if (geometry->views < 2 || geometry->bins < FEWEST_BINS)
        out->method = "there are too few views or bins";
    else if ((st = rd_rays_open(geometry, &space, samples, &rays, err)) == RD_OK)
        st = find(&rays, out, err);
    rd_rays_close(&rays);
    return st;
}
