#include "operators/examine/opposites.h"

#include <string.h>

enum { MOST_VIEWS = 256, MOST_BINS = 256, FEWEST_RAYS = 200, SECTORS = 4096 };
/* The rise of a ray that still counts as central. */
static const double FLAT_CONE = 0.02;

static bool is_central(const rd_geometry *g, const rd_sample *s, size_t row) {
    double nearest = INFINITY;
    for (size_t i = 0; i < s->rows; i++)
        nearest = fmin(nearest, fabs((double)s->row[i] - g->center_row));
    return g->planar || !g->divergent ||
           fabs((double)s->row[row] - g->center_row) <=
               fmax(nearest,
                    fmin(FLAT_CONE * g->source_detector / g->row_spacing, (double)g->rows / 8));
}

rd_status rd_sample_center(const rd_geometry *geometry, const rd_sample *integrals, size_t row,
                           rd_center *center, rd_error *err) {
    const rd_sample *s = integrals;
    size_t used[RD_MOST_SAMPLE_ROWS], count = 0;
    float *samples = NULL;
    for (size_t i = 0; i < s->rows; i++)
        if (row < s->rows ? i == row : is_central(geometry, s, i))
            used[count++] = i;
    if (count == s->rows)
        return rd_find_center(geometry, s->values, count, center, err);
    RD_CHECK(RD_ALLOC(samples, s->frames * count * s->bins, err));
    for (size_t i = 0; i < s->frames * count; i++)
        memcpy(samples + i * s->bins, rd_sample_line(s, i / count, used[i % count]),
               s->bins * sizeof *samples);
    const rd_status st = rd_find_center(geometry, samples, count, center, err);
    free(samples);
    return st;
}

/* The views on either side of a direction, and how far it lies from the first to the second. */
typedef struct {
    size_t before, after;
    double gap_before, gap_after;
} sector;

static void find_neighbours(const rd_geometry *g, sector *sectors) {
    for (size_t k = 0; k < SECTORS; k++)
        sectors[k] = (sector){0, 0, INFINITY, INFINITY};
    const long reach = (long)(2.0 * SECTORS / (double)g->views) + 1;
    for (size_t view = 0; view < g->views; view++) {
        const double at =
            (g->angles[view] / (2 * M_PI) - floor(g->angles[view] / (2 * M_PI))) * SECTORS;
        for (long k = (long)at - reach; k <= (long)at + reach; k++) {
            sector *s = &sectors[(k + 4L * SECTORS) % SECTORS];
            if ((double)k >= at && (double)k - at < s->gap_before)
                s->before = view, s->gap_before = (double)k - at;
            if ((double)k < at && at - (double)k < s->gap_after)
                s->after = view, s->gap_after = at - (double)k;
        }
    }
}

rd_status rd_opposites_mismatch(const rd_geometry *geometry, const rd_sample *integrals,
                                double shadow, double foot, double *mismatch, rd_error *err) {
    const rd_geometry *g = geometry;
    const rd_sample *s = integrals;
    const double distance = g->divergent ? g->source_detector / g->detector_spacing : 1e9,
                 axis = atan((shadow - foot) / distance);
    sector *sectors = NULL;
    double sum = 0, count = 0;
    RD_CHECK(RD_ALLOC(sectors, SECTORS, err));
    find_neighbours(g, sectors);
    for (size_t row = 0; row < s->rows; row++)
        for (size_t bin = 0; is_central(g, s, row) && bin < s->bins;
             bin += rd_ceil_div(s->bins, MOST_BINS)) {
            const double fan = atan(((double)bin - foot) / distance) - axis,
                         mirrored = foot + distance * tan(axis - fan);
            for (size_t view = 0;
                 mirrored >= 0 && mirrored <= (double)s->bins - 1 && view < s->frames;
                 view += rd_ceil_div(s->frames, MOST_VIEWS)) {
                const double turns = (g->angles[view] + M_PI - 2 * fan) / (2 * M_PI);
                const sector *at =
                    &sectors[(size_t)lround((turns - floor(turns)) * SECTORS) % SECTORS];
                const double later = at->gap_before / (at->gap_before + at->gap_after);
                if (!isfinite(at->gap_before + at->gap_after))
                    continue;
                const double opposite =
                    (1 - later) *
                        rd_line_at(rd_sample_line(s, at->before, row), s->bins, mirrored) +
                    later * rd_line_at(rd_sample_line(s, at->after, row), s->bins, mirrored);
                /* Interpolating quiets noise, which must favour no geometry. */
                const double part = mirrored - floor(mirrored),
                             quieting = (1 - 2 * later * (1 - later)) * (1 - 2 * part * (1 - part));
                sum += pow(rd_sample_line(s, view, row)[bin] - opposite, 2);
                count += (1 + quieting) / 2;
            }
        }
    free(sectors);
    *mismatch = count >= FEWEST_RAYS ? sum / count : NAN;
    return RD_OK;
}

double rd_view_difference(const rd_sample *integrals, size_t a, size_t b) {
    const size_t pixels = integrals->rows * integrals->bins;
    const float *first = rd_sample_line(integrals, a, 0), *second = rd_sample_line(integrals, b, 0);
    double sum = 0;
    for (size_t i = 0; i < pixels; i++)
        sum += (first[i] - second[i]) * (first[i] - second[i]);
    return sum / (double)pixels;
}
