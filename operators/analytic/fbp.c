/* Filtered backprojection; for cone beam, that of Feldkamp, Davis and Kress (1984).
 * A filtered row does not end where the detector does: its negative tails are what cancel the
 * image's corners and complete an offset detector's field. So it is backprojected from a wider
 * detector. */
#include "operators/analytic/analytic.h"
#include "operators/analytic/device.h"
#include "operators/analytic/orbit.h"
#include "operators/analytic/spectra.h"
#include "operators/projectors/projector.h"

#include <math.h>

/* In detector widths. Further out, the tails are under 1 % of the object's value. */
enum { LONGEST_TAIL = 4 };

typedef struct {
    size_t before, bins; /* of the wider detector */
    size_t length;
    size_t rows_before, rows;
} widening;

/* A ray that misses the panel above or below is taken to be like the last that meets it, for a tall
 * sample goes on. This many rows are added for that, up to half the way from the central plane. */
static size_t extra_rows(const rd_geometry *g, double edge, double shadow) {
    return (size_t)fmax(fmin(ceil(shadow), ceil(fabs(edge - g->center_row) / 2) + 1), 0);
}

static widening widen(const rd_geometry *g) {
    double bins[2], rows[2] = {0, 0};
    const double last = (double)g->rows - 1;
    if (g->divergent && !g->planar)
        rd_geometry_shadow(g, 0, (double)g->depth - 1, bins, rows);
    const size_t below = extra_rows(g, 0, -rows[0]), above = extra_rows(g, last, rows[1] - last);
    double margins[2];
    rd_shadow_margins(g, margins);
    const size_t before = (size_t)fmin(margins[0], (double)(LONGEST_TAIL * g->bins));
    const size_t after = (size_t)fmin(margins[1], (double)(LONGEST_TAIL * g->bins));
    return (widening){before, before + g->bins + after, rd_spectra_length(g, RD_MAX(before, after)),
                      below, below + g->rows + above};
}

static rd_status widen_geometry(const rd_geometry *g, const widening *wide, rd_geometry **out,
                                rd_error *err) {
    RD_CHECK(rd_geometry_copy(g, out, err));
    (*out)->bins = wide->bins;
    (*out)->rows = wide->rows;
    rd_geometry_move_origin(*out, -(double)wide->before, -(double)wide->rows_before);
    return RD_OK;
}

static rd_status upload_response(const rd_spectra *spectra, rd_buffer **out, rd_error *err) {
    double *both_signs = NULL;
    RD_CHECK(RD_ALLOC(both_signs, spectra->length, err));
    for (size_t k = 0; k < spectra->length; k++)
        both_signs[k] = spectra->response[RD_MIN(k, spectra->length - k)];
    const rd_status st = rd_table_of_reals(spectra->data->queue, spectra->data->space.dtype,
                                           both_signs, spectra->length, "filter", out, err);
    free(both_signs);
    return st;
}

static rd_status filter_chunk(rd_spectra *spectra, const rd_chunk_lines *lines, rd_buffer *response,
                              size_t lead, size_t rows_before, rd_array *filtered, rd_error *err) {
    rd_queue *queue = filtered->queue;
    const rd_dtype dtype = filtered->space.dtype;
    RD_CHECK(rd_spectra_compute(spectra, lines, err));
    RD_CHECK(rd_launch(
        queue,
        &(rd_call){"kernels/filter/rows.cl", dtype, .kernel = "apply_filter",
                   RD_PER_LINE(queue, lines->count),
                   RD_ARGS(RD_BUF(spectra->chunk), RD_BUF(response), RD_U64(spectra->length))},
        err));
    RD_CHECK(rd_transform_lines(queue, spectra->chunk, dtype, lines->count, spectra->length, err));
    return rd_launch(queue,
                     &(rd_call){"kernels/filter/rows.cl", dtype, .kernel = "unpack_rows",
                                RD_PER_LINE(queue, lines->count),
                                RD_ARGS(RD_BUF(spectra->chunk), RD_BUF(filtered->buffer),
                                        RD_U64(spectra->geometry->views), RD_U64(lines->rows),
                                        RD_U64(filtered->space.dim[2]), RD_U64(lines->first),
                                        RD_U64(spectra->length), RD_U64(lead), RD_U64(rows_before),
                                        RD_U64(filtered->space.dim[1]))},
                     err);
}

static rd_status filter(const rd_geometry *g, const rd_settings *settings, const rd_array *data,
                        const widening *wide, rd_array *filtered, rd_report *report,
                        rd_error *err) {
    rd_status st = RD_OK;
    rd_spectra spectra = {0};
    rd_buffer *response = NULL;
    RD_TRY(rd_spectra_open(g, settings, data, wide->length, report, &spectra, err));
    RD_TRY(upload_response(&spectra, &response, err));
    for (rd_chunk_lines lines = {.rows = g->rows}; rd_spectra_next(&spectra, &lines);)
        RD_TRY(filter_chunk(&spectra, &lines, response, spectra.lead - wide->before,
                            wide->rows_before, filtered, err));
done:
    rd_buffer_release(response);
    rd_spectra_close(&spectra);
    return st;
}

static rd_status check(const rd_geometry *geometry, rd_error *err) {
    const rd_orbit orbit = rd_orbit_fit(geometry);
    return rd_orbit_check(&orbit, geometry, err);
}

static rd_status plan(const rd_geometry *geometry, double *data_copies, double *volume_copies,
                      rd_error *err) {
    RD_CHECK(check(geometry, err));
    const widening wide = widen(geometry);
    *data_copies =
        (double)wide.bins / (double)geometry->bins + rd_spectra_copies(geometry, wide.length);
    *volume_copies = 0;
    return RD_OK;
}

static rd_status run(const rd_geometry *geometry, const rd_settings *settings, const rd_array *data,
                     rd_array *volume, rd_report *report, rd_error *err) {
    rd_status st = RD_OK;
    rd_geometry *wider = NULL;
    rd_array *filtered = NULL;
    RD_CHECK(check(geometry, err));
    const widening wide = widen(geometry);
    RD_TRY(widen_geometry(geometry, &wide, &wider, err));
    const rd_space space = rd_geometry_projections(wider, data->space.dtype);
    RD_TRY(rd_array_new(data->queue, &space, "filtered", &filtered, err));
    RD_TRY(filter(geometry, settings, data, &wide, filtered, report, err));
    RD_TRY(rd_backproject(wider, filtered, volume, err));
done:
    rd_array_free(filtered);
    rd_geometry_free(wider);
    return st;
}

const rd_analytic rd_fbp = {plan, run};

/* The filter is its own transpose, from the wider detector back to the true one. */
static rd_status filter_back(const rd_geometry *g, const rd_geometry *wider,
                             const rd_settings *settings, const rd_array *shadows, rd_array *data,
                             rd_error *err) {
    const widening wide = widen(g);
    rd_status st = RD_OK;
    rd_spectra spectra = {0};
    rd_buffer *response = NULL;
    RD_TRY(rd_spectra_open(g, settings, data, wide.length, NULL, &spectra, err));
    RD_TRY(upload_response(&spectra, &response, err));
    rd_spectra unweighted = spectra;
    unweighted.geometry = wider;
    unweighted.data = shadows;
    unweighted.lead -= wide.before;
    unweighted.view_weights = NULL;
    for (rd_chunk_lines lines = {.rows = g->rows}; rd_spectra_next(&spectra, &lines);)
        RD_TRY(filter_chunk(&unweighted, &lines, response, spectra.lead, 0, data, err));
    RD_TRY(rd_launch(
        data->queue,
        &(rd_call){"kernels/filter/rows.cl", data->space.dtype, .kernel = "weigh_rows",
                   RD_PER_LINE(data->queue, g->views * g->rows),
                   RD_ARGS(RD_BUF(data->buffer), RD_BUF(spectra.view_weights), RD_U64(g->rows),
                           RD_U64(g->bins), RD_I32(g->divergent), RD_I32(spectra.weighting.sharing),
                           RD_REAL(data->space.dtype, spectra.weighting.arc),
                           RD_REAL(data->space.dtype, spectra.weighting.feather))},
        err));
done:
    rd_buffer_release(response);
    rd_spectra_close(&spectra);
    return st;
}

rd_status rd_fbp_transposed(const rd_geometry *geometry, const rd_settings *settings,
                            const rd_array *volume, rd_array *data, rd_error *err) {
    rd_status st = RD_OK;
    rd_geometry *wider = NULL;
    rd_array *shadows = NULL;
    const widening wide = widen(geometry);
    RD_TRY(widen_geometry(geometry, &wide, &wider, err));
    const rd_space space = rd_geometry_projections(wider, data->space.dtype);
    RD_TRY(rd_array_new(data->queue, &space, "filtered", &shadows, err));
    RD_TRY(rd_backproject_transposed(wider, volume, shadows, err));
    RD_TRY(filter_back(geometry, wider, settings, shadows, data, err));
done:
    rd_array_free(shadows);
    rd_geometry_free(wider);
    return st;
}
