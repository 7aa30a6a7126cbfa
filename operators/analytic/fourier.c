/* Fourier gridding: the sum that filtered backprojection computes, evaluated as a non-uniform
 * Fourier transform in O(N^2 log N) a slice. */
#include "operators/analytic/analytic.h"
#include "operators/analytic/grid.h"
#include "operators/analytic/orbit.h"
#include "operators/analytic/spectra.h"

static rd_status choose_sizes(const rd_geometry *geometry, rd_grid_sizes *sizes, rd_error *err) {
    if (geometry->divergent || !geometry->planar)
        return rd_fail(err, RD_EINVALID, "method",
                       "method=fourier is for parallel beam, one slice to a detector row; use "
                       "method=fbp for this scan");
    return rd_grid_sizes_choose(geometry, true, sizes, err);
}

static rd_status plan(const rd_geometry *geometry, double *data_copies, double *volume_copies,
                      rd_error *err) {
    rd_grid_sizes sizes;
    RD_CHECK(choose_sizes(geometry, &sizes, err));
    *data_copies = rd_spectra_copies(geometry, sizes.length);
    *volume_copies = rd_grid_copies(geometry, &sizes);
    return RD_OK;
}

static rd_status reconstruct(rd_spectra *spectra, rd_grid *grid, rd_array *volume, rd_error *err) {
    /* The filter, times the response of the linear interpolation in a backprojection. */
    for (size_t k = 0; k < grid->sizes.samples; k++) {
        const double box = rd_sinc((double)k / (double)grid->sizes.length);
        spectra->response[k] *= box * box;
    }
    RD_CHECK(rd_grid_open(grid, spectra->lead, spectra->response, err));
    while (rd_grid_next(grid)) {
        for (rd_chunk_lines lines = {grid->first_slice, .rows = grid->slices};
             rd_spectra_next(spectra, &lines);) {
            RD_CHECK(rd_spectra_compute(spectra, &lines, err));
            RD_CHECK(rd_grid_take_spectra(grid, spectra->chunk, lines.first, lines.count, err));
        }
        RD_CHECK(rd_grid_give_images(grid, volume, err));
    }
    return RD_OK;
}

static rd_status run(const rd_geometry *geometry, const rd_settings *settings, const rd_array *data,
                     rd_array *volume, rd_report *report, rd_error *err) {
    rd_spectra spectra = {0};
    rd_grid grid = {volume->queue, data->space.dtype, .geometry = geometry};
    const rd_space expected = rd_geometry_volume(geometry, grid.dtype);
    if (!rd_space_equal(&volume->space, &expected))
        return rd_fail(err, RD_EINVALID, NULL, "the result is %s, but the geometry describes %s",
                       rd_space_text(&volume->space).text, rd_space_text(&expected).text);
    RD_CHECK(choose_sizes(geometry, &grid.sizes, err));
    rd_status st =
        rd_spectra_open(geometry, settings, data, grid.sizes.length, report, &spectra, err);
    if (st == RD_OK)
        st = reconstruct(&spectra, &grid, volume, err);
    rd_grid_close(&grid);
    rd_spectra_close(&spectra);
    return st;
}

const rd_analytic rd_fourier = {plan, run};
