/* The polynomial that undoes beam hardening in a sample of one material, after Kachelriess et al.
 * (2006): the pictures of p, p^2, ... are mixed so that the sample is even and the air is empty. */
#include "operators/analytic/analytic.h"
#include "operators/base/fit.h"
#include "operators/examine/exam.h"

enum { POWERS = 4, MOST_BINS = 256, MARGIN = 2 };

/* One row of the scan as a small planar one, with a slice for each power. */
static rd_status plan_slice(const rd_geometry *g, size_t binning, rd_geometry **out,
                            rd_error *err) {
    const struct {
        const char *name;
        double value;
    } numbers[] = {{"center", (g->center + 0.5) / (double)binning - 0.5},
                   {"detector_spacing", g->detector_spacing * (double)binning},
                   {"source_origin", g->source_origin},
                   {"source_detector", g->source_detector},
                   {"axis_offset", g->axis_offset}};
    rd_status st = RD_OK;
    rd_settings settings = {0};
    RD_TRY(rd_settings_parse(&settings, g->divergent ? "type=fan angle_unit=rad" : "angle_unit=rad",
                             err));
    RD_TRY(rd_settings_set_list(&settings, "angles", g->angles, g->views, err));
    for (size_t i = 0; i < (g->divergent ? RD_COUNT(numbers) : 2); i++)
        RD_TRY(rd_settings_set_number(&settings, numbers[i].name, numbers[i].value, err));
    const rd_extents known = {g->views, POWERS, g->bins / binning,
                              .window = {0, POWERS, 0, g->bins / binning, 1, 1}, .fits_scan = true};
    RD_TRY(rd_geometry_new(&settings, &known, NULL, out, err));
done:
    rd_settings_free(&settings);
    return st;
}

static rd_status picture_powers(rd_exam *exam, const rd_geometry *g, double peak, float *pictures,
                                rd_error *err) {
    const rd_sample *s = &exam->integrals;
    const rd_space rays = rd_geometry_projections(g, RD_FLOAT32),
                   voxels = rd_geometry_volume(g, RD_FLOAT32);
    const size_t binning = s->bins / g->bins;
    rd_status st = RD_OK;
    float *powers = NULL;
    rd_array *data = NULL, *volume = NULL;
    RD_TRY(RD_ALLOC(powers, rd_space_count(&rays), err));
    for (size_t i = 0; i < rd_space_count(&rays); i++) {
        const double mean = rd_mean(
            rd_sample_line(s, i / g->bins / POWERS, s->rows / 2) + i % g->bins * binning, binning);
        powers[i] = (float)pow(mean / peak, (double)(i / g->bins % POWERS + 1));
    }
    RD_TRY(rd_array_new(exam->queue, &rays, "examined", &data, err));
    RD_TRY(rd_array_new(exam->queue, &voxels, "examined", &volume, err));
    RD_TRY(rd_array_write(data, powers, err));
    RD_TRY(
        rd_fbp.run(g, &(rd_settings){&(rd_setting){"filter", "hann"}, 1}, data, volume, NULL, err));
    RD_TRY(rd_array_read(volume, pictures, err));
done:
    rd_array_free(volume);
    rd_array_free(data);
    free(powers);
    return st;
}

/* Pixels near an edge are blurred, and take no part. */
static bool fit_mixture(const float *pictures, size_t side, double *terms) {
    const size_t pixels = side * side;
    const double threshold = 0.4 * rd_quantile(pictures, pixels, 0.99);
    rd_fit fit = {.terms = POWERS};
    for (size_t y = MARGIN; y + MARGIN < side; y++)
        for (size_t x = MARGIN; x + MARGIN < side; x++) {
            const size_t width = 2 * MARGIN + 1;
            size_t filled = 0;
            double basis[POWERS];
            for (size_t k = 0; k < width * width; k++)
                filled +=
                    pictures[(y + k / width - MARGIN) * side + x + k % width - MARGIN] > threshold;
            for (size_t k = 0; k < POWERS; k++)
                basis[k] = pictures[k * pixels + y * side + x] / threshold;
            if (filled % (width * width) == 0 &&
                hypot((double)x / (double)side - 0.5, (double)y / (double)side - 0.5) < 0.47)
                rd_fit_add(&fit, basis, filled > 0, 1);
        }
    return rd_fit_solve(&fit, terms) && terms[0] > 0;
}

static rd_status look(rd_exam *exam, rd_error *err) {
    if (!rd_exam_is_asked(exam, "beam_hardening"))
        return RD_OK;
    if (!exam->spec->scan->raw->angles || exam->spec->scan->raw->pitch != 0)
        return rd_fail(err, RD_EINVALID, "beam_hardening",
                       "beam_hardening=auto needs a circular orbit; give the polynomial");
    RD_CHECK(rd_exam_integrals(exam, err));
    RD_CHECK(rd_exam_queue(exam, err));
    const double peak =
        rd_quantile(exam->integrals.values, rd_sample_count(&exam->integrals), 0.99);
    rd_status st = RD_OK;
    rd_geometry *g = NULL;
    float *pictures = NULL;
    double terms[POWERS] = {0};
    RD_TRY(plan_slice(exam->spec->scan->geometry, rd_ceil_div(exam->integrals.bins, MOST_BINS), &g,
                      err));
    RD_TRY(RD_ALLOC(pictures, POWERS * g->height * g->width, err));
    RD_TRY(picture_powers(exam, g, peak, pictures, err));
    if (!fit_mixture(pictures, g->width, terms))
        RD_TRY(rd_fail(
            err, RD_EINVALID, "beam_hardening",
            "the slice shows no even material to fit the hardening to; give the polynomial"));
    for (size_t k = POWERS; k-- > 0;)
        terms[k] = (float)(terms[k] / terms[0] / pow(peak, (double)k));
    RD_TRY(rd_settings_set_list(&exam->found, "beam_hardening", terms, POWERS, err));
    rd_report_found(exam->report, "beam_hardening", 0.8, "the polynomial %s makes the sample even",
                    rd_settings_get(&exam->found, "beam_hardening"));
done:
    free(pictures);
    rd_geometry_free(g);
    return st;
}

const rd_finder rd_finder_hardening = {NULL, RD_LOOKS_ALWAYS, look};
