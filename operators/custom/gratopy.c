/* In gratopy's Fortran order, an image is radond's volume, and a sinogram is [slice][view][bin]. */
#include "operators/custom/gratopy.h"

#include "operators/custom/model.h"
#include "operators/custom/operator.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { VIEW_NUMBERS = 8 };

/* The bins that a step along each axis moves by; the first pixel's bin; one over the larger step;
 * the view's weight, here that of the exact transpose; and whether y's step is larger. */
static void describe_parallel_view(const rd_geometry *g, size_t index, double *numbers) {
    double m[3][4];
    rd_geometry_projection(g, index, m);
    const bool steep = fabs(m[0][0]) < fabs(m[0][1]);
    memcpy(numbers,
           (double[VIEW_NUMBERS]){m[0][0], m[0][1], m[0][3], 1 / m[0][steep],
                                  g->pixel_size * g->pixel_size / g->detector_spacing, steep},
           sizeof(double[VIEW_NUMBERS]));
}

/* In pixels from the axis, along columns and rows: a bin's step, the source, and the central ray's
 * end. Then the weight. */
static void describe_fan_view(const rd_geometry *g, size_t index, double *numbers) {
    const rd_view *view = &g->view[index];
    for (int k = 0; k < 2; k++) {
        const double scale = (k ? -1 : 1) / g->pixel_size;
        numbers[k] = scale * view->u[k];
        numbers[2 + k] = scale * (view->source[k] + g->volume_center[k]);
        numbers[4 + k] = scale * (view->origin[k] + g->center * view->u[k] + g->volume_center[k]);
    }
    numbers[6] = g->pixel_size * g->pixel_size / g->detector_spacing;
}

/* The views; for a fan, each bin's distance from the source; and the sizes. */
static rd_status describe(const rd_geometry *g, rd_queue *queue, rd_dtype dtype,
                          rd_geometry_args *args, rd_error *err) {
    const double p = g->pixel_size, width = (double)g->width, height = (double)g->height,
                 bins = (double)g->bins, views = (double)g->views;
    const double parallel[] = {p, g->detector_spacing, width, height, bins, views};
    const double fan[] = {g->source_detector / p,
                          g->source_origin / p,
                          g->detector_spacing / p,
                          rd_middle(g->width) - g->volume_center[0] / p,
                          rd_middle(g->height) + g->volume_center[1] / p,
                          g->center,
                          width,
                          height,
                          bins,
                          views,
                          p};
    rd_status st = RD_OK;
    double *numbers = NULL;
    RD_CHECK(RD_ALLOC(numbers, RD_MAX(VIEW_NUMBERS * g->views, g->bins), err));
    for (size_t i = 0; i < g->views; i++)
        (g->divergent ? describe_fan_view : describe_parallel_view)(g, i,
                                                                    numbers + VIEW_NUMBERS * i);
    RD_TRY(rd_table_of_reals(queue, dtype, numbers, VIEW_NUMBERS * g->views, "views",
                             &args->tables[0], err));
    for (size_t i = 0; i < g->bins; i++)
        numbers[i] = hypot(((double)i - g->center) * fan[2], fan[0]);
    if (g->divergent)
        RD_TRY(
            rd_table_of_reals(queue, dtype, numbers, g->bins, "distances", &args->tables[1], err));
    RD_TRY(rd_table_of_reals(queue, dtype, g->divergent ? fan : parallel,
                             g->divergent ? RD_COUNT(fan) : RD_COUNT(parallel), "sizes",
                             &args->tables[1 + g->divergent], err));
done:
    free(numbers);
    return st;
}

static void fill_placeholders(const char *source, const char *type, rd_text *to) {
    const char *const values[][2] = {
        {"\\my_variable_type", type}, {"\\order1", "f"}, {"\\order2", "f"}};
    while (*source) {
        size_t i = 0;
        while (i < RD_COUNT(values) && strncmp(source, values[i][0], strlen(values[i][0])) != 0)
            i++;
        if (i < RD_COUNT(values))
            rd_text_puts(to, values[i][1]);
        else
            rd_text_append(to, source, 1);
        source += i < RD_COUNT(values) ? strlen(values[i][0]) : 1;
    }
}

rd_status rd_gratopy_create(const rd_model *model, rd_queue *queue, const rd_geometry *geometry,
                            rd_dtype dtype, rd_op **out, rd_error *err) {
    const rd_custom_model *spec = (const rd_custom_model *)model;
    const char *type = dtype == RD_FLOAT64 ? "double" : "float";
    if (!geometry->planar || !geometry->angles || geometry->axis_offset != 0)
        return rd_fail(err, RD_EINVALID, "model",
                       "the model %s is for type=parallel, or type=fan with no axis_offset",
                       model->name);
    rd_status st = RD_OK;
    rd_text text = {0};
    rd_recipe recipe = spec->recipe;
    static const int swapped[] = {1, 0, 2};
    rd_kernel_pair kernels = {.orders = {swapped}, .is_gratopys = true, .describe = describe};
    fill_placeholders(recipe.sources->text, type, &text);
    RD_TRY(rd_text_check(&text, err));
    const rd_source_file filled = {recipe.sources->name, rd_text_string(&text)};
    recipe.sources = &filled;
    RD_TRY(rd_program_build(queue, &recipe, &kernels.program, err));
    for (rd_direction d = RD_FORWARD; d <= RD_ADJOINT; d++)
        snprintf(kernels.names[d].text, sizeof kernels.names[d].text, "%.100s%s_%s_ff",
                 spec->base_name, d == RD_ADJOINT ? "_ad" : "", type);
    RD_TRY(rd_custom_operator_new(&kernels, queue, geometry, dtype, out, err));
done:
    rd_program_release(kernels.program);
    rd_text_free(&text);
    return st;
}
