#include "operators/analytic/fourier_model.h"

#include "operators/analytic/filter.h"
#include "operators/analytic/grid.h"
#include "operators/array/vector.h"

#include <math.h>

/* Joseph's interpolation is from 0.71 to 1 pixels wide, by the angle. This is its mean. */
static const double BLUR = 0.9;

typedef struct {
    rd_op op;
    rd_geometry *geometry;
    rd_grid grid;
    rd_buffer *spectra, *shadows;
} projector;

static size_t line_count(const rd_grid *grid) {
    return rd_ceil_div(grid->geometry->views, 2) * grid->slices;
}

static rd_status move_views(projector *self, const char *kernel, const rd_array *data,
                            rd_error *err) {
    const rd_geometry *g = self->geometry;
    const rd_grid *grid = &self->grid;
    return rd_launch(grid->queue,
                     &(rd_call){"kernels/fourier/transposed.cl", grid->dtype, .kernel = kernel,
                                RD_PER_LINE(grid->queue, line_count(grid)),
                                RD_ARGS(RD_BUF(data->buffer), RD_BUF(self->spectra),
                                        RD_BUF(self->shadows), RD_U64(g->views), RD_U64(g->depth),
                                        RD_U64(g->bins), RD_U64(grid->first_slice),
                                        RD_U64(grid->slices), RD_U64(grid->sizes.length))},
                     err);
}

static rd_status transform_views(projector *self, rd_error *err) {
    const rd_grid *grid = &self->grid;
    return rd_transform_lines(grid->queue, self->spectra, grid->dtype, line_count(grid),
                              grid->sizes.length, err);
}

typedef rd_status batch_fn(projector *self, const rd_array *in, rd_array *out, rd_error *err);

static rd_status project(projector *self, const rd_array *in, rd_array *out, rd_error *err) {
    RD_CHECK(rd_grid_take_images(&self->grid, in, err));
    RD_CHECK(rd_grid_give_spectra(&self->grid, self->spectra, err));
    RD_CHECK(transform_views(self, err));
    return move_views(self, "write_views", out, err);
}

static rd_status backproject(projector *self, const rd_array *in, rd_array *out, rd_error *err) {
    RD_CHECK(move_views(self, "read_views", in, err));
    RD_CHECK(transform_views(self, err));
    RD_CHECK(rd_grid_take_spectra(&self->grid, self->spectra, 0, line_count(&self->grid), err));
    return rd_grid_give_images(&self->grid, out, err);
}

static rd_status apply(rd_op *op, batch_fn *work, double alpha, const rd_array *in, double beta,
                       rd_array *out, rd_error *err) {
    projector *self = (projector *)op;
    rd_status st = RD_OK;
    rd_array *own = NULL;
    if (alpha != 1 || beta != 0)
        RD_CHECK(rd_array_like(out, &own, err));
    for (self->grid.first_slice = self->grid.slices = 0; rd_grid_next(&self->grid);)
        RD_TRY(work(self, in, own ? own : out, err));
    if (own)
        st = rd_array_axpby(alpha, own, beta, out, err);
done:
    rd_array_free(own);
    return st;
}

static rd_status forward(rd_op *op, double alpha, const rd_array *in, double beta, rd_array *out,
                         rd_error *err) {
    return apply(op, project, alpha, in, beta, out, err);
}

static rd_status adjoint(rd_op *op, double alpha, const rd_array *in, double beta, rd_array *out,
                         rd_error *err) {
    return apply(op, backproject, alpha, in, beta, out, err);
}

static void destroy(rd_op *op) {
    projector *self = (projector *)op;
    rd_buffer_release(self->spectra);
    rd_buffer_release(self->shadows);
    rd_grid_close(&self->grid);
    rd_geometry_free(self->geometry);
    free(self);
}

static rd_status subset(rd_op *op, size_t index, size_t count, rd_op **part, rd_error *err) {
    rd_geometry *views = NULL;
    RD_CHECK(rd_geometry_subset(((projector *)op)->geometry, index, count, &views, err));
    const rd_status st =
        rd_fourier_model.create(&rd_fourier_model, op->queue, views, op->domain.dtype, part, err);
    rd_geometry_free(views);
    return st;
}

/* The first and the last bin of each view whose ray crosses the image for over a pixel. The others
 * would get only ringing, and some solvers divide by a ray's length. */
static rd_status find_shadows(projector *self, rd_error *err) {
    const rd_geometry *g = self->geometry;
    double *ends = NULL;
    RD_CHECK(RD_ALLOC(ends, 2 * g->views, err));
    for (size_t view = 0; view < g->views; view++) {
        double m[3][4];
        rd_geometry_projection(g, view, m);
        const double x = fabs(m[0][0]), y = fabs(m[0][1]);
        const double middle =
            m[0][0] * rd_middle(g->width) + m[0][1] * rd_middle(g->height) + m[0][3];
        const double reach =
            (x * (double)g->width + y * (double)g->height) / 2 - x * y / hypot(x, y);
        ends[2 * view] = middle - reach;
        ends[2 * view + 1] = middle + reach;
    }
    const rd_status st = rd_table_of_reals(self->op.queue, RD_FLOAT32, ends, 2 * g->views,
                                           "shadows", &self->shadows, err);
    free(ends);
    return st;
}

static rd_status open_grid(projector *self, rd_error *err) {
    const rd_geometry *g = self->geometry;
    rd_grid *grid = &self->grid;
    double *gains = NULL;
    RD_CHECK(rd_grid_sizes_choose(g, false, &grid->sizes, err));
    RD_CHECK(RD_ALLOC(gains, grid->sizes.samples, err));
    const double cycles = rd_geometry_bins_per_pixel(g) / (double)grid->sizes.length;
    for (size_t k = 0; k < grid->sizes.samples; k++) {
        const double box = rd_sinc(BLUR * cycles * (double)k);
        gains[k] = g->pixel_size * cycles * box * box;
    }
    const rd_status st = rd_grid_open(grid, 0, gains, err);
    free(gains);
    RD_CHECK(st);
    const size_t samples = rd_ceil_div(g->views, 2) * grid->batch * grid->sizes.length;
    return rd_buffer_new(grid->queue, (samples + RD_MAX_LANES) * 2 * rd_dtype_size(grid->dtype),
                         "spectra", &self->spectra, err);
}

static rd_status create(const rd_model *model, rd_queue *queue, const rd_geometry *geometry,
                        rd_dtype dtype, rd_op **out, rd_error *err) {
    static const rd_op_vtable vtable = {forward, adjoint, subset, destroy};
    (void)model;
    if (geometry->divergent || !geometry->planar || !geometry->angles)
        return rd_fail(err, RD_EINVALID, "model",
                       "model=fourier is for type=parallel; use model=joseph for this scan");
    rd_status st = RD_OK;
    projector *self = NULL;
    RD_CHECK(RD_ALLOC(self, 1, err));
    self->op = (rd_op){&vtable,
                       "projection",
                       queue,
                       rd_geometry_volume(geometry, dtype),
                       rd_geometry_projections(geometry, dtype),
                       1};
    RD_TRY(rd_geometry_copy(geometry, &self->geometry, err));
    self->grid = (rd_grid){queue, dtype, .geometry = self->geometry};
    RD_TRY(find_shadows(self, err));
    RD_TRY(open_grid(self, err));
    *out = &self->op;
done:
    if (st != RD_OK)
        destroy(&self->op);
    return st;
}

const rd_model rd_fourier_model = {"fourier", "Parallel beam by gridding, for large slices",
                                   create};
