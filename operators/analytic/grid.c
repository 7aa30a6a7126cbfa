#include "operators/analytic/grid.h"

#define KERNELS "kernels/fourier/fourier.cl"
#define TRANSPOSED "kernels/fourier/transposed.cl"
/* Slices go through together until they fill this many complex samples. */
enum { CPU_BATCH = 1 << 20, GPU_BATCH = 1 << 26, MOST_SLICES = 4096 };
/* As in the kernels. */
enum { TILE = 96, GROUP_DOWN = 8, GROUP_ACROSS = 16, HUB = 64, CPU_BLOCK = 64 };

static size_t line_samples(const rd_geometry *g, const rd_grid_sizes *sizes) {
    return RD_MAX(g->views * sizes->samples, rd_ceil_div(g->height, 2) * sizes->width);
}

static size_t cell_count(const rd_grid_sizes *sizes) {
    return sizes->width / 2 * sizes->height;
}

static size_t batch_slices(const rd_geometry *g, const rd_grid_sizes *sizes, size_t budget) {
    const size_t fitting = rd_ceil_div(budget, line_samples(g, sizes) + cell_count(sizes));
    return RD_MIN(RD_MIN(fitting, (size_t)MOST_SLICES), rd_ceil_div(g->depth, 4));
}

double rd_grid_copies(const rd_geometry *geometry, const rd_grid_sizes *sizes) {
    const size_t samples = batch_slices(geometry, sizes, GPU_BATCH) *
                           (line_samples(geometry, sizes) + cell_count(sizes));
    return 2 * (double)samples / (double)(geometry->depth * geometry->height * geometry->width);
}

rd_status rd_grid_open(rd_grid *grid, size_t lead, const double *gains, rd_error *err) {
    const rd_geometry *g = grid->geometry;
    const rd_grid_sizes *sizes = &grid->sizes;
    const size_t bytes = 2 * rd_dtype_size(grid->dtype);
    rd_queue *queue = grid->queue;
    grid->batch = batch_slices(g, sizes, rd_queue_info(queue)->is_gpu ? GPU_BATCH : CPU_BATCH);
    RD_CHECK(rd_gridding_open(queue, g, sizes, lead, grid->dtype, &grid->tables, err));
    RD_CHECK(
        rd_table_of_reals(queue, grid->dtype, gains, sizes->samples, "filter", &grid->gains, err));
    RD_CHECK(rd_buffer_new(queue, (grid->batch * line_samples(g, sizes) + RD_MAX_LANES) * bytes,
                           "spokes", &grid->lines, err));
    return rd_buffer_new(queue, grid->batch * cell_count(sizes) * bytes, "grid", &grid->cells, err);
}

void rd_grid_close(rd_grid *grid) {
    rd_buffer_release(grid->cells);
    rd_buffer_release(grid->lines);
    rd_buffer_release(grid->gains);
    rd_gridding_close(&grid->tables);
}

bool rd_grid_next(rd_grid *grid) {
    grid->first_slice += grid->slices;
    grid->slices = RD_MIN(grid->batch, grid->geometry->depth - grid->first_slice);
    if (grid->slices == 0)
        grid->first_slice = 0;
    return grid->slices > 0;
}

#define CELL_ARGS(grid)                                                                            \
    RD_ARGS(RD_BUF((grid)->lines), RD_BUF((grid)->cells), RD_BUF((grid)->tables.spokes),           \
            RD_BUF((grid)->tables.lookup), RD_I32((grid)->geometry->views),                        \
            RD_I32((grid)->sizes.samples), RD_I32((grid)->sizes.width / 2),                        \
            RD_I32((grid)->sizes.height))
#define ROW_ARGS(grid)                                                                             \
    RD_ARGS(RD_BUF((grid)->cells), RD_BUF((grid)->lines), RD_I32((grid)->sizes.width),             \
            RD_I32((grid)->sizes.height), RD_I32((grid)->geometry->height))

static size_t row_pairs(const rd_grid *grid) {
    return rd_ceil_div(grid->geometry->height, 2);
}

static rd_status transform_down(rd_grid *grid, rd_error *err) {
    return rd_transform_lines(grid->queue, grid->cells, grid->dtype,
                              grid->slices * grid->sizes.width / 2, grid->sizes.height, err);
}

static rd_status transform_across(rd_grid *grid, rd_error *err) {
    return rd_transform_lines(grid->queue, grid->lines, grid->dtype, grid->slices * row_pairs(grid),
                              grid->sizes.width, err);
}

static rd_status move_images(rd_grid *grid, const char *source, const char *kernel,
                             const rd_array *volume, rd_error *err) {
    const rd_geometry *g = grid->geometry;
    return rd_launch(
        grid->queue,
        &(rd_call){source, grid->dtype, .kernel = kernel,
                   RD_PER_LINE(grid->queue, grid->slices * row_pairs(grid)),
                   RD_ARGS(RD_BUF(grid->lines), RD_BUF(volume->buffer),
                           RD_BUF(grid->tables.correction), RD_U64(grid->first_slice),
                           RD_U64(grid->sizes.width), RD_U64(g->height), RD_U64(g->width))},
        err);
}

rd_status rd_grid_take_spectra(rd_grid *grid, rd_buffer *spectra, size_t first, size_t count,
                               rd_error *err) {
    return rd_launch(
        grid->queue,
        &(rd_call){KERNELS, grid->dtype, .kernel = "fill_spokes", RD_PER_LINE(grid->queue, count),
                   RD_ARGS(RD_BUF(spectra), RD_BUF(grid->lines), RD_BUF(grid->gains),
                           RD_BUF(grid->tables.placements), RD_U64(grid->geometry->views),
                           RD_U64(grid->slices), RD_U64(first), RD_U64(grid->sizes.length),
                           RD_U64(grid->sizes.samples))},
        err);
}

static rd_status launch_gridding(rd_grid *grid, const char *kernel, const size_t groups[2],
                                 const size_t local[2], rd_error *err) {
    return rd_launch(grid->queue,
                     &(rd_call){KERNELS, grid->dtype, .kernel = kernel,
                                .groups = {groups[0], groups[1], grid->slices},
                                .local = {local[0], local[1], 1}, CELL_ARGS(grid)},
                     err);
}

static rd_status fill_cells(rd_grid *grid, rd_error *err) {
    const size_t across = grid->sizes.width / 2, down = grid->sizes.height;
    if (!rd_queue_info(grid->queue)->is_gpu)
        return launch_gridding(grid, "spread_tiles",
                               (size_t[]){rd_ceil_div(down, TILE), rd_ceil_div(across, TILE)},
                               (size_t[]){1, 1}, err);
    const size_t group[] = {GROUP_DOWN, GROUP_ACROSS};
    RD_CHECK(
        launch_gridding(grid, "gather_hub", (size_t[]){2 * HUB / GROUP_DOWN, HUB}, group, err));
    return launch_gridding(grid, "gather_cells",
                           (size_t[]){down / GROUP_DOWN, across / GROUP_ACROSS}, group, err);
}

rd_status rd_grid_give_images(rd_grid *grid, rd_array *volume, rd_error *err) {
    const bool is_gpu = rd_queue_info(grid->queue)->is_gpu;
    RD_CHECK(fill_cells(grid, err));
    RD_CHECK(transform_down(grid, err));
    RD_CHECK(rd_launch(
        grid->queue,
        &(rd_call){KERNELS, grid->dtype, .kernel = "pair_rows",
                   .global = {is_gpu ? grid->sizes.width / 2 : 1,
                              rd_ceil_div(row_pairs(grid), is_gpu ? 1 : CPU_BLOCK), grid->slices},
                   .local = {is_gpu ? GROUP_DOWN : 1, is_gpu ? GROUP_ACROSS : 1, 1},
                   ROW_ARGS(grid)},
        err));
    RD_CHECK(transform_across(grid, err));
    return move_images(grid, KERNELS, "write_image", volume, err);
}

rd_status rd_grid_take_images(rd_grid *grid, const rd_array *volume, rd_error *err) {
    const bool is_gpu = rd_queue_info(grid->queue)->is_gpu;
    RD_CHECK(move_images(grid, TRANSPOSED, "read_image", volume, err));
    RD_CHECK(transform_across(grid, err));
    RD_CHECK(
        rd_launch(grid->queue,
                  &(rd_call){TRANSPOSED, grid->dtype, .kernel = "unpair_rows",
                             .global = {rd_ceil_div(grid->sizes.height / 2, is_gpu ? 1 : CPU_BLOCK),
                                        is_gpu ? grid->sizes.width / 2 : 1, grid->slices},
                             .local = {is_gpu ? GROUP_ACROSS : 1, is_gpu ? GROUP_DOWN : 1, 1},
                             ROW_ARGS(grid)},
                  err));
    RD_CHECK(transform_down(grid, err));
    return rd_launch(grid->queue,
                     &(rd_call){TRANSPOSED, grid->dtype, .kernel = "sample_spokes",
                                RD_PER_LINE(grid->queue, grid->slices * grid->geometry->views),
                                CELL_ARGS(grid)},
                     err);
}

rd_status rd_grid_give_spectra(rd_grid *grid, rd_buffer *spectra, rd_error *err) {
    const size_t views = grid->geometry->views;
    return rd_launch(
        grid->queue,
        &(rd_call){TRANSPOSED, grid->dtype, .kernel = "join_spokes",
                   RD_PER_LINE(grid->queue, rd_ceil_div(views, 2) * grid->slices),
                   RD_ARGS(RD_BUF(spectra), RD_BUF(grid->lines), RD_BUF(grid->gains),
                           RD_BUF(grid->tables.placements), RD_U64(views), RD_U64(grid->slices),
                           RD_U64(grid->sizes.length), RD_U64(grid->sizes.samples))},
        err);
}
