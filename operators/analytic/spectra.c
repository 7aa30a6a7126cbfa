#include "operators/analytic/spectra.h"

#include "operators/analytic/analytic.h"
#include "operators/analytic/device.h"
#include "operators/analytic/padding.h"
#include "operators/fft/fft.h"
#include "operators/geometry/vec3.h"

/* A chunk stays in a processor's cache, or outlasts a GPU's launch; in complex samples. */
enum { SMALLEST_CHUNK = 1 << 15, CPU_CHUNK = 1 << 19, GPU_CHUNK = 1 << 24 };

void rd_shadow_margins(const rd_geometry *geometry, double margins[2]) {
    const double size[3] = {(double)geometry->width, (double)geometry->height,
                            (double)geometry->depth};
    double low = 0;
    double high = (double)geometry->bins - 1;
    for (size_t view = 0; view < geometry->views; view++) {
        double matrix[3][4];
        rd_geometry_projection(geometry, view, matrix);
        for (int corner = 0; corner < (geometry->planar ? 4 : 8); corner++) {
            double at[3];
            for (int k = 0; k < 3; k++)
                at[k] = corner >> k & 1 ? size[k] - 1 : 0;
            const double w = rd_dot3(matrix[2], at) + matrix[2][3];
            const double bin = (rd_dot3(matrix[0], at) + matrix[0][3]) / RD_MAX(w, 1e-12);
            low = RD_MIN(low, bin);
            high = RD_MAX(high, bin);
        }
    }
    margins[0] = ceil(-low);
    margins[1] = ceil(high - (double)geometry->bins + 1);
}

size_t rd_spectra_length(const rd_geometry *geometry, size_t margin) {
    /* A fifth of the width is the usual image's corners; it keeps the two paddings apart too. */
    return rd_fft_length(2 * (geometry->bins + RD_MAX(margin, geometry->bins / 5)));
}

static size_t chunk_lines(const rd_geometry *g, size_t length, size_t most_samples) {
    const size_t half_the_data = g->views * g->rows * g->bins / 4;
    const size_t samples = RD_MIN(RD_MAX(half_the_data, (size_t)SMALLEST_CHUNK), most_samples);
    return RD_MIN(rd_ceil_div(samples, length), rd_ceil_div(g->views, 2) * g->rows);
}

double rd_spectra_copies(const rd_geometry *geometry, size_t length) {
    const double samples = (double)(chunk_lines(geometry, length, GPU_CHUNK) * length);
    return 2 * samples / (double)(geometry->views * geometry->rows * geometry->bins);
}

rd_status rd_spectra_open(const rd_geometry *geometry, const rd_settings *settings,
                          const rd_array *data, size_t length, rd_report *report,
                          rd_spectra *spectra, rd_error *err) {
    const rd_dtype dtype = data->space.dtype;
    const rd_space expected = rd_geometry_projections(geometry, dtype);
    if (!rd_space_equal(&data->space, &expected))
        return rd_fail(err, RD_EINVALID, NULL, "the data is %s, but the geometry describes %s",
                       rd_space_text(&data->space).text, rd_space_text(&expected).text);
    rd_filter_options options;
    const bool is_gpu = rd_queue_info(data->queue)->is_gpu;
    *spectra =
        (rd_spectra){geometry, data, length, .lead = (length - geometry->bins) / 2,
                     .capacity = chunk_lines(geometry, length, is_gpu ? GPU_CHUNK : CPU_CHUNK)};
    RD_CHECK(RD_ALLOC(spectra->response, length / 2 + 1, err));
    RD_CHECK(rd_params_read(&rd_filter_params, settings, &options, err));
    options.bins_per_pixel = rd_geometry_bins_per_pixel(geometry);
    rd_filter_response(&options, length, spectra->response);
    rd_params_free(&rd_filter_params, &options);
    RD_CHECK(rd_weighting_choose(geometry, report, &spectra->weighting, err));
    RD_CHECK(rd_table_of_reals(data->queue, dtype, (const double *)spectra->weighting.views,
                               geometry->views * sizeof(rd_view_weights) / sizeof(double),
                               "ray weights", &spectra->view_weights, err));
    RD_CHECK(rd_padding_widths(data, options.pad, rd_settings_says(settings, "log", "true"),
                               spectra->weighting.tapered, report, &spectra->pad_widths, err));
    const size_t samples = spectra->capacity * length + RD_MAX_LANES; /* a load may run over */
    return rd_buffer_new(data->queue, samples * 2 * rd_dtype_size(dtype), "row spectra",
                         &spectra->chunk, err);
}

void rd_spectra_close(rd_spectra *spectra) {
    free(spectra->response);
    free(spectra->weighting.views);
    rd_buffer_release(spectra->view_weights);
    rd_buffer_release(spectra->pad_widths);
    rd_buffer_release(spectra->chunk);
}

bool rd_spectra_next(const rd_spectra *spectra, rd_chunk_lines *lines) {
    const size_t total = rd_ceil_div(spectra->geometry->views, 2) * lines->rows;
    lines->first += lines->count;
    lines->count = RD_MIN(spectra->capacity, total - lines->first);
    return lines->count > 0;
}

rd_status rd_spectra_compute(rd_spectra *spectra, const rd_chunk_lines *lines, rd_error *err) {
    const rd_geometry *g = spectra->geometry;
    const rd_weighting *w = &spectra->weighting;
    rd_queue *queue = spectra->data->queue;
    const rd_dtype dtype = spectra->data->space.dtype;
    RD_CHECK(rd_launch(
        queue,
        &(rd_call){"kernels/filter/rows.cl", dtype, .kernel = "pack_rows",
                   RD_PER_LINE(queue, lines->count),
                   RD_ARGS(RD_BUF(spectra->data->buffer), RD_BUF(spectra->chunk),
                           RD_BUF(spectra->view_weights), RD_BUF(spectra->pad_widths),
                           RD_U64(g->views), RD_U64(g->rows), RD_U64(g->bins),
                           RD_U64(lines->first_row), RD_U64(lines->rows), RD_U64(lines->first),
                           RD_U64(spectra->length), RD_U64(spectra->lead), RD_I32(g->divergent),
                           RD_I32(w->sharing), RD_REAL(dtype, w->arc), RD_REAL(dtype, w->feather))},
        err));
    return rd_transform_lines(queue, spectra->chunk, dtype, lines->count, spectra->length, err);
}
