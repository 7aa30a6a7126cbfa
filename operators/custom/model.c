#include "operators/custom/model.h"

#include "operators/custom/operator.h"

#include <stdio.h>
#include <string.h>

#define VECTORS_PER_VIEW 7

/* rd_scan of kernels/include/custom.h */
typedef struct {
    int64_t views, rows, bins, depth, height, width, divergent, planar;
    union {
        float narrow;
        double wide;
    } pixel_size;
} device_scan;

/* The table is of the rd_view of kernels/include/custom.h. */
static rd_status describe(const rd_geometry *g, rd_queue *queue, rd_dtype dtype,
                          rd_geometry_args *args, rd_error *err) {
    device_scan scan = {(int64_t)g->views, (int64_t)g->rows,   (int64_t)g->bins,
                        (int64_t)g->depth, (int64_t)g->height, (int64_t)g->width,
                        g->divergent,      g->planar,          {.wide = g->pixel_size}};
    if (dtype != RD_FLOAT64)
        scan.pixel_size.narrow = (float)g->pixel_size;
    rd_text_append(&args->value, &scan, sizeof scan);
    RD_CHECK(rd_text_check(&args->value, err));
    double(*views)[VECTORS_PER_VIEW][4] = NULL;
    RD_CHECK(RD_ALLOC(views, g->views, err));
    for (size_t index = 0; index < g->views; index++) {
        const rd_view *view = &g->view[index];
        const double *const vectors[] = {view->source, view->origin, view->u, view->v};
        for (size_t i = 0; i < RD_COUNT(vectors); i++)
            memcpy(views[index][i], vectors[i], (g->planar ? 2 : 3) * sizeof(double));
        rd_geometry_projection(g, index, views[index] + RD_COUNT(vectors));
    }
    const rd_status st = rd_table_of_reals(
        queue, dtype, (double *)views, g->views * VECTORS_PER_VIEW * 4, "views", args->tables, err);
    free(views);
    return st;
}

static rd_status build(const rd_custom_model *model, rd_queue *queue, rd_dtype dtype,
                       rd_program **out, rd_error *err) {
    rd_status st = RD_OK;
    rd_recipe recipe = model->recipe;
    rd_text options = {0};
    RD_TRY(rd_program_prelude_options(rd_queue_device(queue), dtype, &options, err));
    rd_text_printf(&options, " -DRD_FORTRAN_VOLUME=%d -DRD_FORTRAN_PROJECTIONS=%d %s",
                   model->fortran_volume, model->fortran_projections,
                   recipe.options ? recipe.options : "");
    RD_TRY(rd_text_check(&options, err));
    recipe.options = options.data;
    RD_TRY(rd_program_build(queue, &recipe, out, err));
done:
    rd_text_free(&options);
    return st;
}

rd_status rd_custom_create(const rd_model *model, rd_queue *queue, const rd_geometry *geometry,
                           rd_dtype dtype, rd_op **out, rd_error *err) {
    const rd_custom_model *spec = (const rd_custom_model *)model;
    rd_status st = RD_OK;
    static const int reversed[] = {2, 1, 0};
    rd_kernel_pair kernels = {.orders = {spec->fortran_projections ? reversed : NULL,
                                         spec->fortran_volume ? reversed : NULL},
                              .describe = describe};
    for (rd_direction d = RD_FORWARD; d <= RD_ADJOINT; d++)
        snprintf(kernels.names[d].text, sizeof kernels.names[d].text, "%.100s_%s", spec->base_name,
                 d == RD_FORWARD ? "forward" : "adjoint");
    memcpy(kernels.local, spec->local, sizeof kernels.local);
    if (spec->planar_only && !geometry->planar)
        return rd_fail(err, RD_EINVALID, "model",
                       "the model %s takes only scans in which each detector row sees one slice; "
                       "choose another model",
                       model->name);
    RD_TRY(build(spec, queue, dtype, &kernels.program, err));
    RD_TRY(rd_custom_operator_new(&kernels, queue, geometry, dtype, out, err));
done:
    if (st == RD_EINVALID && strcmp(err->parameter, "dtype") != 0)
        rd_error_set(err, st, "model", "model %s: %s", model->name, err->detail);
    rd_program_release(kernels.program);
    return st;
}
