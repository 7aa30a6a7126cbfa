/* Each tile of the result is summed on a device from the parts of the input that reach it, and is
 * then written once. So no ray and no voxel costs more than in a projector of the whole. */
#include "operators/projectors/tiled.h"

#include "operators/array/box.h"
#include "operators/array/vector.h"
#include "operators/runtime/tiles.h"

enum {
    LANES = 2,
    /* A lane's room holds an input and a result, and the projector's copies of them. */
    INPUT_SHARE = 3,
    RESULT_SHARE = 5,
    /* A GPU's forward kernel is at its best with this many rows; and the kernels of this many views
     * outlast the upload of the slices that they see. */
    GOOD_ROWS = 256,
    GOOD_VIEWS = 256,
    GRANULE = 32,
    FEWEST_TILES = 8 /* for the lanes and a follower to overlap */
};

typedef struct {
    rd_op op;
    const rd_model *model;
    rd_geometry *geometry;
} tiled;

typedef struct {
    const tiled *self;
    double alpha, beta;
    const rd_array *in;
    rd_array *out;
    size_t input_room;       /* in samples */
    size_t views, thickness; /* of a result's tile; its rows, or its slices */
} application;

double rd_tiled_least_room(const rd_geometry *g, rd_dtype dtype) {
    return 64.0 * (double)(RD_MAX(g->height * g->width, g->rows * g->bins) * rd_dtype_size(dtype));
}

/* How many items of this size fit, out of `all`: at least one, and whole granules if possible. */
static size_t fitting(size_t room, size_t item, size_t all) {
    const size_t most = RD_MAX(room / item, (size_t)1);
    const size_t granule = most >= GRANULE ? GRANULE : 1;
    return RD_MIN(
        rd_round_up(rd_ceil_div(all, rd_ceil_div(all, most / granule * granule)), granule), all);
}

static rd_status cut(const rd_array *whole, const rd_box *box, rd_queue *queue, rd_array **out,
                     rd_error *err) {
    return rd_array_cut(&(rd_array){queue, whole->buffer, whole->space}, box, out, err);
}

/* The result's tile, times beta. */
static rd_status open_tile(const application *a, const rd_box *box, rd_queue *queue, rd_array **out,
                           rd_error *err) {
    const rd_space space =
        rd_space3(a->out->space.dtype, box->count[0], box->count[1], box->count[2]);
    RD_CHECK(a->beta != 0 ? cut(a->out, box, queue, out, err)
                          : rd_array_new(queue, &space, "tile", out, err));
    return rd_array_axpby(0, NULL, a->beta, *out, err);
}

/* Adds a box of the input, which has this geometry, to a tile. */
static rd_status add_part(const application *a, rd_direction direction, const rd_geometry *g,
                          const rd_box *box, rd_array *tile, rd_error *err) {
    rd_status st = RD_OK;
    rd_array *part = NULL;
    rd_op *projector = NULL;
    const rd_model *model = a->self->model;
    RD_TRY(cut(a->in, box, tile->queue, &part, err));
    RD_TRY(model->create(model, tile->queue, g, tile->space.dtype, &projector, err));
    RD_TRY(rd_op_apply(projector, direction, a->alpha, part, 1, tile, err));
    RD_TRY(rd_queue_finish(tile->queue, err));
done:
    rd_op_release(projector);
    rd_array_free(part);
    return st;
}

/* The slices, from span[0] up to span[1], that the rays of these rows cross. */
static void slices_seen(const rd_geometry *g, size_t first_row, size_t rows, size_t span[2]) {
    const size_t step = rd_ceil_div(g->depth, 64);
    span[0] = g->planar ? first_row : g->depth;
    span[1] = g->planar ? first_row + rows : 0;
    for (size_t first = 0; first < g->depth && !g->planar; first += step) {
        double bins[2], shadow[2];
        rd_geometry_shadow(g, (double)first - 1.5, (double)(first + step) + 0.5, bins, shadow);
        if (shadow[1] + 2 >= (double)first_row && shadow[0] - 1 <= (double)(first_row + rows)) {
            span[0] = RD_MIN(span[0], first);
            span[1] = RD_MIN(first + step, g->depth);
        }
    }
}

/* A ray costs time in a part that it passes above or below, but not in one beside it. So the input
 * is cut into bands of image rows; but with free vectors, each band would get its own scale. */
static int cut_axis(const rd_geometry *g) {
    return g->angles && !g->planar ? 1 : 0;
}

static rd_status project_part(const application *a, const rd_geometry *views, size_t row,
                              const rd_box *voxels, rd_array *tile, rd_error *err) {
    rd_status st = RD_OK;
    rd_geometry *slab = NULL, *g = NULL;
    size_t first_row = 0;
    RD_TRY(rd_geometry_slab(views, voxels->first[0], voxels->count[0], &first_row, &slab, err));
    RD_TRY(rd_geometry_regrid(slab, (double[]){(double)voxels->first[1], 0}, voxels->count + 1, 1,
                              &g, err));
    rd_geometry_move_origin(g, 0, (double)row - (double)first_row);
    g->rows = tile->space.dim[1];
    RD_TRY(add_part(a, RD_FORWARD, g, voxels, tile, err));
done:
    rd_geometry_free(g);
    rd_geometry_free(slab);
    return st;
}

static rd_status project_tile(void *context, size_t index, rd_queue *queue, rd_error *err) {
    const application *a = context;
    const rd_geometry *whole = a->self->geometry;
    const size_t bands = rd_ceil_div(whole->rows, a->thickness), view = index / bands * a->views,
                 row = index % bands * a->thickness;
    const rd_box rays = {{view, row, 0},
                         {RD_MIN(a->views, whole->views - view),
                          RD_MIN(a->thickness, whole->rows - row), whole->bins}};
    rd_status st = RD_OK;
    rd_geometry *views = NULL;
    rd_array *tile = NULL;
    size_t span[2];
    RD_TRY(rd_geometry_views(whole, view, rays.count[0], &views, err));
    RD_TRY(open_tile(a, &rays, queue, &tile, err));
    slices_seen(views, row, rays.count[1], span);
    const int axis = cut_axis(whole);
    const rd_box seen = {{span[0], 0, 0},
                         {span[1] - RD_MIN(span[0], span[1]), whole->height, whole->width}};
    for (size_t done = 0; rd_box_count(&seen) && done < seen.count[axis];) {
        rd_box part = seen;
        part.first[axis] += done;
        part.count[axis] = RD_MIN(
            seen.count[axis] - done,
            fitting(a->input_room, rd_box_count(&seen) / seen.count[axis], seen.count[axis]));
        RD_TRY(project_part(a, views, row, &part, tile, err));
        done += part.count[axis];
    }
    RD_TRY(rd_array_paste(&(rd_array){queue, a->out->buffer, a->out->space}, &rays, tile, err));
done:
    rd_array_free(tile);
    rd_geometry_free(views);
    return st;
}

static rd_status backproject_tile(void *context, size_t index, rd_queue *queue, rd_error *err) {
    const application *a = context;
    const rd_geometry *whole = a->self->geometry;
    const size_t first = index * a->thickness;
    const rd_box voxels = {
        {first, 0, 0}, {RD_MIN(a->thickness, whole->depth - first), whole->height, whole->width}};
    rd_status st = RD_OK;
    rd_geometry *slab = NULL, *g = NULL;
    rd_array *tile = NULL;
    size_t row = 0;
    RD_TRY(rd_geometry_slab(whole, first, voxels.count[0], &row, &slab, err));
    RD_TRY(open_tile(a, &voxels, queue, &tile, err));
    const size_t views = fitting(a->input_room, slab->rows * slab->bins, slab->views);
    for (size_t view = 0; view < slab->views; view += views) {
        rd_geometry_free(g);
        g = NULL;
        RD_TRY(rd_geometry_views(slab, view, RD_MIN(views, slab->views - view), &g, err));
        RD_TRY(add_part(a, RD_ADJOINT, g, &(rd_box){{view, row, 0}, {g->views, g->rows, g->bins}},
                        tile, err));
    }
    RD_TRY(rd_array_paste(&(rd_array){queue, a->out->buffer, a->out->space}, &voxels, tile, err));
done:
    rd_array_free(tile);
    rd_geometry_free(g);
    rd_geometry_free(slab);
    return st;
}

/* In samples. */
static size_t lane_room(const rd_array *array) {
    return rd_buffer_pager(array->buffer)->tile_room / LANES / rd_dtype_size(array->space.dtype);
}

static rd_status forward(rd_op *op, double alpha, const rd_array *in, double beta, rd_array *out,
                         rd_error *err) {
    const rd_geometry *g = ((tiled *)op)->geometry;
    const size_t room = lane_room(out) / RESULT_SHARE;
    application a = {(tiled *)op, alpha, beta, in, out, .input_room = lane_room(out) / INPUT_SHARE};
    size_t band =
        RD_MIN(room / (g->bins * (g->planar ? g->views : RD_MIN(g->views, (size_t)GOOD_VIEWS))),
               (size_t)GOOD_ROWS);
    /* A band should then see no more slices than fit. In a cone it sees more than its own. */
    if (cut_axis(g) == 0)
        band = RD_MIN(band, a.input_room / (g->height * g->width) * g->rows / g->depth *
                                (g->planar ? 4 : 3) / 4);
    a.thickness = fitting(band, 1, g->rows);
    a.views = fitting(room, a.thickness * g->bins, g->views);
    const size_t bands = rd_ceil_div(g->rows, a.thickness);
    return rd_tiles_run(op->queue,
                        &(rd_tiling){bands * rd_ceil_div(g->views, a.views), LANES, project_tile,
                                     &a, out->buffer, bands,
                                     a.views * (rd_space_bytes(&out->space) / g->views)},
                        err);
}

static rd_status adjoint(rd_op *op, double alpha, const rd_array *in, double beta, rd_array *out,
                         rd_error *err) {
    const rd_geometry *g = ((tiled *)op)->geometry;
    application a = {(tiled *)op, alpha, beta, in, out, .input_room = lane_room(out) / INPUT_SHARE};
    const size_t slices = lane_room(out) / RESULT_SHARE / (g->height * g->width);
    a.thickness = fitting(RD_MIN(slices, rd_round_up(rd_ceil_div(g->depth, FEWEST_TILES), GRANULE)),
                          1, g->depth);
    return rd_tiles_run(op->queue,
                        &(rd_tiling){rd_ceil_div(g->depth, a.thickness), LANES, backproject_tile,
                                     &a, out->buffer, 1,
                                     a.thickness * (rd_space_bytes(&out->space) / g->depth)},
                        err);
}

static rd_status subset(rd_op *op, size_t index, size_t count, rd_op **part, rd_error *err) {
    const tiled *self = (tiled *)op;
    rd_geometry *views = NULL;
    RD_CHECK(rd_geometry_subset(self->geometry, index, count, &views, err));
    const rd_status st =
        rd_tiled_projector_new(self->model, op->queue, views, op->range.dtype, part, err);
    rd_geometry_free(views);
    return st;
}

static void destroy(rd_op *op) {
    rd_geometry_free(((tiled *)op)->geometry);
    free(op);
}

rd_status rd_tiled_projector_new(const rd_model *model, rd_queue *queue,
                                 const rd_geometry *geometry, rd_dtype dtype, rd_op **out,
                                 rd_error *err) {
    static const rd_op_vtable vtable = {forward, adjoint, subset, destroy};
    tiled *self = NULL;
    RD_CHECK(RD_ALLOC(self, 1, err));
    *self = (tiled){{&vtable, "projection", queue, rd_geometry_volume(geometry, dtype),
                     rd_geometry_projections(geometry, dtype), 1},
                    model,
                    NULL};
    const rd_status st = rd_geometry_copy(geometry, &self->geometry, err);
    if (st == RD_OK)
        *out = &self->op;
    else
        free(self);
    return st;
}
