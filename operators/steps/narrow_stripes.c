#include "operators/steps/narrow_stripes.h"

#include "operators/base/ranking.h"

#include <math.h>
#include <string.h>

static const char SOURCE[] = "kernels/steps/stripes.cl";
/* A row is striped when its usual bend is this many times what noise would leave of one; a single
 * column, when its bend is this many times its scatter. */
static const double STRIPED_ROW = 2, STRIPED_COLUMN = 3;
/* Of the row's usual offset: a larger one is the sample's. */
static const double LARGEST_OFFSET = 8;

static double median_size(double *scratch, size_t count) {
    for (size_t i = 0; i < count; i++)
        scratch[i] = fabs(scratch[i]);
    rd_sort(scratch, count);
    return scratch[count / 2];
}

/* A stripe is the same in both halves of the scan, and the sample is not. */
static void mark_row(const double *bends, const double *scatters, size_t bins, size_t views,
                     double *scratch, uint8_t *marks) {
    double agreement = 0;
    for (size_t bin = 0; bin < bins; bin++) {
        const double early = bends[2 * bin], late = bends[2 * bin + 1],
                     scatter = (scatters[2 * bin] + scatters[2 * bin + 1]) / 2;
        scratch[bin] = scatter > 0 ? (early + late) / 2 / scatter : 0;
        agreement += (early * late > 0) - (early * late < 0);
        marks[bin] = early * late > 0 && fmin(fabs(early), fabs(late)) > STRIPED_COLUMN * scatter &&
                     bin > 0 && bin + 1 < bins &&
                     (early * bends[2 * bin - 2] < 0 || early * bends[2 * bin + 2] < 0);
    }
    if (median_size(scratch, bins) * sqrt((double)views) > STRIPED_ROW &&
        agreement > 5 * sqrt((double)bins))
        memset(marks, 1, bins);
}

static rd_status lower_columns(rd_array *columns, const double *offsets, rd_error *err) {
    const rd_extent size = rd_extent_of(&columns->space);
    rd_buffer *table = NULL;
    RD_CHECK(rd_table_of_reals(columns->queue, columns->space.dtype, offsets,
                               size.dim[0] * size.dim[1], "stripe offsets", &table, err));
    const rd_status st =
        rd_launch_lines(columns->queue,
                        (rd_call){SOURCE, columns->space.dtype, .kernel = "lower_columns",
                                  RD_ARGS(rd_array_arg(columns), RD_BUF(table), RD_BITS(size))},
                        &columns->space, err);
    rd_buffer_release(table);
    return st;
}

/* A lone stripe bends its column by its height, and each neighbour by two thirds of that the other
 * way. */
static double lone_stripe(const double *bends, const double *scatters) {
    const double height = (bends[0] + bends[1]) / 2;
    double misfit = fabs(bends[0] - bends[1]);
    for (int side = -2; side <= 2; side += 4)
        misfit = fmax(misfit, fabs((bends[side] + bends[side + 1]) / 2 + 2 * height / 3));
    return misfit < fabs(height) / 4 && fabs(height) > scatters[0] + scatters[1] ? height : 0;
}

/* Two of each for every column; the caller frees them. */
static rd_status measure_bends(const rd_array *columns, double **bends, double **scatters,
                               rd_error *err) {
    const size_t *dim = columns->space.dim, count = dim[0] * dim[1];
    const rd_space space = rd_space3(columns->space.dtype, dim[0], dim[1], 2);
    rd_status st = RD_OK;
    rd_array *measures[2] = {NULL, NULL};
    RD_TRY(rd_array_new(columns->queue, &space, "stripe measures", &measures[0], err));
    RD_TRY(rd_array_like(measures[0], &measures[1], err));
    RD_TRY(rd_launch(
        columns->queue,
        &(rd_call){SOURCE, space.dtype, .kernel = "column_bend", .global = {2 * count},
                   RD_ARGS(rd_array_arg(columns), RD_U64(count), RD_U64(dim[1]), RD_U64(dim[2]),
                           rd_array_arg(measures[0]), rd_array_arg(measures[1]))},
        err));
    RD_TRY(rd_read_reals(measures[0], bends, err));
    RD_TRY(rd_read_reals(measures[1], scatters, err));
done:
    rd_array_free(measures[0]);
    rd_array_free(measures[1]);
    return st;
}

rd_status rd_mark_narrow_stripes(rd_array *columns, uint8_t *marks, rd_error *err) {
    const size_t *dim = columns->space.dim, count = dim[0] * dim[1];
    rd_status st = RD_OK;
    double *bends = NULL, *scatters = NULL, *offsets = NULL;
    RD_TRY(measure_bends(columns, &bends, &scatters, err));
    RD_TRY(RD_ALLOC(offsets, count, err));
    for (size_t i = 0; i < count; i++)
        offsets[i] = i % dim[1] >= 2 && i % dim[1] + 2 < dim[1]
                         ? lone_stripe(bends + 2 * i, scatters + 2 * i)
                         : 0;
    RD_TRY(lower_columns(columns, offsets, err));
    for (size_t i = 0; i < count; i++)
        for (long k = -4; offsets[i] != 0 && k < 6; k++)
            bends[2 * (long)i + k] -=
                offsets[i] * (const double[]){1, -4, 6, -4, 1}[(k + 4) / 2] / 6;
    for (size_t first = 0; first < count; first += dim[1])
        mark_row(bends + 2 * first, scatters + 2 * first, dim[1], dim[2], offsets, marks + first);
done:
    free(offsets);
    free(scatters);
    free(bends);
    return st;
}

/* Turns means into their offsets from the parabola through those around (Savitzky and Golay). */
static void find_offsets(double *means, long bins, long half, double *scratch) {
    for (long bin = 0; bin < bins; bin++) {
        const long reach = RD_MIN(half, RD_MIN(bin, bins - 1 - bin));
        double sum = 0, total = 0;
        for (long k = -reach; k <= reach; k++) {
            const double weight = (double)(3 * reach * (reach + 1) - 1 - 5 * k * k);
            sum += weight * means[bin + k];
            total += weight;
        }
        scratch[bin] = means[bin] - sum / total;
    }
    memcpy(means, scratch, (size_t)bins * sizeof *means);
    const double limit = LARGEST_OFFSET * median_size(scratch, (size_t)bins);
    for (long bin = 0; bin < bins; bin++)
        means[bin] = fmin(fmax(means[bin], -limit), limit);
}

rd_status rd_level_columns(rd_array *columns, const uint8_t *marks, int width, rd_error *err) {
    const size_t *dim = columns->space.dim, count = dim[0] * dim[1];
    const rd_space space = rd_space3(columns->space.dtype, dim[0], dim[1], 1);
    rd_status st = RD_OK;
    rd_array *means = NULL;
    double *offsets = NULL, *scratch = NULL;
    RD_TRY(rd_array_new(columns->queue, &space, "stripe measures", &means, err));
    RD_TRY(rd_launch(columns->queue,
                     &(rd_call){SOURCE, space.dtype, .kernel = "column_means", .global = {count},
                                RD_ARGS(rd_array_arg(columns), RD_U64(count), RD_U64(dim[2]),
                                        rd_array_arg(means))},
                     err));
    RD_TRY(rd_read_reals(means, &offsets, err));
    RD_TRY(RD_ALLOC(scratch, dim[1], err));
    for (size_t first = 0; first < count; first += dim[1])
        if (memchr(marks + first, 0, dim[1]))
            memset(offsets + first, 0, dim[1] * sizeof *offsets);
        else
            find_offsets(offsets + first, (long)dim[1], width / 2, scratch);
    RD_TRY(lower_columns(columns, offsets, err));
done:
    free(scratch);
    free(offsets);
    rd_array_free(means);
    return st;
}
