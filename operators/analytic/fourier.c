/* Fourier gridding: the sum that filtered backprojection computes, evaluated as a non-uniform
 * Fourier transform in O(N^2 log N) a slice. The half grid is [across][down]. It is transformed
 * down; then only the image's rows are transformed across, two to a complex line. */
#include "operators/analytic/analytic.h"
#include "operators/analytic/device.h"
#include "operators/analytic/gridding.h"
#include "operators/analytic/orbit.h"
#include "operators/analytic/spectra.h"

#include <math.h>

#define KERNELS "kernels/fourier/fourier.cl"
/* Slices go through together until they fill this many complex samples. */
enum { CPU_BATCH = 1 << 20, GPU_BATCH = 1 << 26, MOST_SLICES = 4096 };
/* As in the kernels. */
enum { TILE = 96, GROUP_DOWN = 8, GROUP_ACROSS = 16, HUB = 64, CPU_BLOCK = 64 };

typedef struct {
    rd_spectra spectra;
    rd_grid_sizes sizes;
    rd_gridding gridding;
    rd_array *volume;
    rd_buffer *gains;
    rd_buffer *lines; /* the spokes' samples, and later the image's rows */
    rd_buffer *grid;
    size_t first_slice, slices;
} job;

static size_t line_samples(const rd_geometry *g, const rd_grid_sizes *sizes) {
    return RD_MAX(g->views * sizes->samples, rd_ceil_div(g->height, 2) * sizes->width);
}

static size_t grid_samples(const rd_grid_sizes *sizes) {
    return sizes->width / 2 * sizes->height;
}

static size_t batch_slices(const rd_geometry *g, const rd_grid_sizes *sizes, size_t budget) {
    const size_t fitting = rd_ceil_div(budget, line_samples(g, sizes) + grid_samples(sizes));
    return RD_MIN(RD_MIN(fitting, (size_t)MOST_SLICES), rd_ceil_div(g->depth, 4));
}

/* The filter, times the response of the linear interpolation in a backprojection. */
static rd_status upload_gains(job *j, rd_error *err) {
    double *gains = j->spectra.response;
    for (size_t k = 0; k < j->sizes.samples; k++) {
        const double box = rd_sinc((double)k / (double)j->sizes.length);
        gains[k] *= box * box;
    }
    return rd_table_of_reals(j->volume->queue, j->volume->space.dtype, gains, j->sizes.samples,
                             "filter", &j->gains, err);
}

static rd_status fill_spokes(job *j, rd_error *err) {
    rd_queue *queue = j->volume->queue;
    for (rd_chunk_lines lines = {j->first_slice, .rows = j->slices};
         rd_spectra_next(&j->spectra, &lines);) {
        RD_CHECK(rd_spectra_compute(&j->spectra, &lines, err));
        RD_CHECK(rd_launch(
            queue,
            &(rd_call){KERNELS, j->volume->space.dtype, .kernel = "fill_spokes",
                       RD_PER_LINE(queue, lines.count),
                       RD_ARGS(RD_BUF(j->spectra.chunk), RD_BUF(j->lines), RD_BUF(j->gains),
                               RD_BUF(j->gridding.placements), RD_U64(j->spectra.geometry->views),
                               RD_U64(lines.rows), RD_U64(lines.first), RD_U64(j->sizes.length),
                               RD_U64(j->sizes.samples))},
            err));
    }
    return RD_OK;
}

static rd_status launch_gridding(job *j, const char *kernel, const size_t groups[2],
                                 const size_t local[2], rd_error *err) {
    return rd_launch(
        j->volume->queue,
        &(rd_call){KERNELS, j->volume->space.dtype, .kernel = kernel,
                   .groups = {groups[0], groups[1], j->slices}, .local = {local[0], local[1], 1},
                   RD_ARGS(RD_BUF(j->lines), RD_BUF(j->grid), RD_BUF(j->gridding.spokes),
                           RD_BUF(j->gridding.lookup), RD_I32(j->spectra.geometry->views),
                           RD_I32(j->sizes.samples), RD_I32(j->sizes.width / 2),
                           RD_I32(j->sizes.height))},
        err);
}

static rd_status fill_grid(job *j, rd_error *err) {
    const size_t across = j->sizes.width / 2;
    const size_t down = j->sizes.height;
    if (!rd_queue_info(j->volume->queue)->is_gpu)
        return launch_gridding(j, "spread_tiles",
                               (size_t[]){rd_ceil_div(down, TILE), rd_ceil_div(across, TILE)},
                               (size_t[]){1, 1}, err);
    const size_t group[] = {GROUP_DOWN, GROUP_ACROSS};
    RD_CHECK(launch_gridding(j, "gather_hub", (size_t[]){2 * HUB / GROUP_DOWN, HUB}, group, err));
    return launch_gridding(j, "gather_cells", (size_t[]){down / GROUP_DOWN, across / GROUP_ACROSS},
                           group, err);
}

static rd_status transform_grid(job *j, rd_error *err) {
    const rd_geometry *g = j->spectra.geometry;
    const rd_grid_sizes *sizes = &j->sizes;
    rd_queue *queue = j->volume->queue;
    const rd_dtype dtype = j->volume->space.dtype;
    const bool is_gpu = rd_queue_info(queue)->is_gpu;
    const size_t pairs = rd_ceil_div(g->height, 2);
    RD_CHECK(rd_transform_lines(queue, j->grid, dtype, j->slices * sizes->width / 2, sizes->height,
                                err));
    RD_CHECK(rd_launch(queue,
                       &(rd_call){KERNELS, dtype, .kernel = "pair_rows",
                                  .global = {is_gpu ? sizes->width / 2 : 1,
                                             rd_ceil_div(pairs, is_gpu ? 1 : CPU_BLOCK), j->slices},
                                  .local = {is_gpu ? GROUP_DOWN : 1, is_gpu ? GROUP_ACROSS : 1, 1},
                                  RD_ARGS(RD_BUF(j->grid), RD_BUF(j->lines), RD_I32(sizes->width),
                                          RD_I32(sizes->height), RD_I32(g->height))},
                       err));
    RD_CHECK(rd_transform_lines(queue, j->lines, dtype, j->slices * pairs, sizes->width, err));
    return rd_launch(queue,
                     &(rd_call){KERNELS, dtype, .kernel = "write_image",
                                RD_PER_LINE(queue, j->slices * pairs),
                                RD_ARGS(RD_BUF(j->lines), RD_BUF(j->volume->buffer),
                                        RD_BUF(j->gridding.correction), RD_U64(j->first_slice),
                                        RD_U64(sizes->width), RD_U64(g->height), RD_U64(g->width))},
                     err);
}

static rd_status choose_sizes(const rd_geometry *geometry, rd_grid_sizes *sizes, rd_error *err) {
    if (geometry->divergent || !geometry->planar)
        return rd_fail(err, RD_EINVALID, "method",
                       "method=fourier is for parallel beam, one slice to a detector row; use "
                       "method=fbp for this scan");
    return rd_grid_sizes_choose(geometry, sizes, err);
}

static rd_status plan(const rd_geometry *geometry, double *data_copies, double *volume_copies,
                      rd_error *err) {
    rd_grid_sizes sizes;
    RD_CHECK(choose_sizes(geometry, &sizes, err));
    const size_t samples = batch_slices(geometry, &sizes, GPU_BATCH) *
                           (line_samples(geometry, &sizes) + grid_samples(&sizes));
    *data_copies = rd_spectra_copies(geometry, sizes.length);
    *volume_copies =
        2 * (double)samples / (double)(geometry->depth * geometry->height * geometry->width);
    return RD_OK;
}

static rd_status run(const rd_geometry *geometry, const rd_settings *settings, const rd_array *data,
                     rd_array *volume, rd_report *report, rd_error *err) {
    rd_status st = RD_OK;
    job j = {.volume = volume};
    rd_queue *queue = volume->queue;
    const rd_dtype dtype = data->space.dtype;
    const rd_space expected = rd_geometry_volume(geometry, dtype);
    if (!rd_space_equal(&volume->space, &expected))
        return rd_fail(err, RD_EINVALID, NULL, "the result is %s, but the geometry describes %s",
                       rd_space_text(&volume->space).text, rd_space_text(&expected).text);
    RD_CHECK(choose_sizes(geometry, &j.sizes, err));
    const size_t batch =
        batch_slices(geometry, &j.sizes, rd_queue_info(queue)->is_gpu ? GPU_BATCH : CPU_BATCH);
    const size_t sample_bytes = 2 * rd_dtype_size(dtype);
    RD_TRY(rd_spectra_open(geometry, settings, data, j.sizes.length, report, &j.spectra, err));
    RD_TRY(rd_gridding_open(queue, geometry, &j.sizes, j.spectra.lead, dtype, &j.gridding, err));
    RD_TRY(upload_gains(&j, err));
    RD_TRY(rd_buffer_new(queue,
                         (batch * line_samples(geometry, &j.sizes) + RD_MAX_LANES) * sample_bytes,
                         "spokes", &j.lines, err));
    RD_TRY(
        rd_buffer_new(queue, batch * grid_samples(&j.sizes) * sample_bytes, "grid", &j.grid, err));
    for (; j.first_slice < geometry->depth; j.first_slice += batch) {
        j.slices = RD_MIN(batch, geometry->depth - j.first_slice);
        RD_TRY(fill_spokes(&j, err));
        RD_TRY(fill_grid(&j, err));
        RD_TRY(transform_grid(&j, err));
    }
done:
    rd_buffer_release(j.grid);
    rd_buffer_release(j.lines);
    rd_buffer_release(j.gains);
    rd_gridding_close(&j.gridding);
    rd_spectra_close(&j.spectra);
    return st;
}

const rd_analytic rd_fourier = {plan, run};
