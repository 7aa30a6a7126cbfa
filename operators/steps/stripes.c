/* Stripe removal after Vo, Atwood and Drakopoulos, Optics Express 26, 28396 (2018). Sorted over the
 * views, neighbouring columns of a sinogram are alike, so a median across them removes stripes and
 * little else. */
#include "operators/steps/columns.h"

enum { DROPPED_PART = 20 }; /* one in this many of a sorted column, at each end */

static const char SOURCE[] = "kernels/steps/stripes.cl";

static size_t column_count(const rd_array *columns) {
    return columns->space.dim[0] * columns->space.dim[1];
}

static rd_status new_measures(const rd_array *columns, rd_array **out, rd_error *err) {
    const rd_space space =
        rd_space3(columns->space.dtype, columns->space.dim[0], columns->space.dim[1], 1);
    return rd_array_new(columns->queue, &space, "stripe measures", out, err);
}

/* Marks the columns whose suspect value lies outside the spread of the measures. */
static rd_status mark(const rd_pass *pass, const rd_array *measures, const rd_array *suspects,
                      const char *fact, rd_buffer **out, rd_error *err) {
    const rd_preparation *p = pass->preparation;
    const rd_span counted = rd_span_from(pass->counted, pass->used.first);
    const size_t rows = measures->space.dim[0], bins = measures->space.dim[1];
    rd_status st = RD_OK;
    rd_outliers search = {.rows = rows, .bins = bins, .ratio = p->options.stripe_snr};
    double marked = 0;
    RD_TRY(rd_read_reals(measures, &search.measures, err));
    RD_TRY(rd_read_reals(suspects, &search.suspects, err));
    RD_TRY(RD_ALLOC(search.marks, rows * bins, err));
    RD_TRY(rd_mark_outliers(&search, err));
    RD_TRY(rd_buffer_new_table(pass->queue, search.marks, rows * bins, "stripe marks", out, err));
    const size_t merged = p->window.row_binning;
    for (size_t i = counted.first / merged * bins; i < counted.end / merged * bins; i++)
        marked += search.marks[i];
    rd_report_add(pass->report, fact, marked);
done:
    free(search.measures);
    free(search.suspects);
    free(search.marks);
    return st;
}

/* A column that is much stiller or much more restless than those around it holds no signal. */
static rd_status remove_dead(const rd_pass *pass, rd_array *columns, rd_error *err) {
    const rd_extent size = rd_extent_of(&columns->space);
    rd_status st = RD_OK;
    rd_array *unrest = NULL, *usual = NULL;
    rd_buffer *order = NULL, *marks = NULL;
    RD_TRY(new_measures(columns, &unrest, err));
    RD_TRY(rd_view_order_table(pass, &order, err));
    const rd_call measure = {.source = SOURCE,
                             .dtype = pass->dtype,
                             .kernel = "column_unrest",
                             .global = {column_count(columns)},
                             RD_ARGS(rd_array_arg(columns), RD_U64(column_count(columns)),
                                     RD_U64(size.dim[2]), RD_BUF(order), rd_array_arg(unrest))};
    RD_TRY(rd_launch(pass->queue, &measure, err));
    RD_TRY(rd_columns_median(unrest, pass->preparation->options.large_stripe_size, &usual, err));
    const rd_call compare = {
        .source = SOURCE,
        .dtype = pass->dtype,
        .kernel = "divide_measures",
        .global = {column_count(columns)},
        RD_ARGS(rd_array_arg(unrest), rd_array_arg(usual), RD_U64(column_count(columns)))};
    RD_TRY(rd_launch(pass->queue, &compare, err));
    RD_TRY(mark(pass, unrest, unrest, "dead_stripe_bins", &marks, err));
    const rd_call bridge = {.source = SOURCE,
                            .dtype = pass->dtype,
                            .kernel = "bridge_columns",
                            RD_ARGS(rd_array_arg(columns), RD_BUF(marks), RD_BITS(size))};
    RD_TRY(rd_launch_lines(pass->queue, bridge, &columns->space, err));
done:
    rd_array_free(unrest);
    rd_array_free(usual);
    rd_buffer_release(order);
    rd_buffer_release(marks);
    return st;
}

/* A median wide enough for large stripes would harm the rest, so only the columns that differ much
 * from it take its values. */
static rd_status remove_large(const rd_pass *pass, rd_array *sorted, rd_error *err) {
    const rd_extent size = rd_extent_of(&sorted->space);
    rd_status st = RD_OK;
    rd_array *smoothed = NULL, *excess = NULL, *steady = NULL;
    rd_buffer *marks = NULL;
    RD_TRY(rd_columns_median(sorted, pass->preparation->options.large_stripe_size, &smoothed, err));
    RD_TRY(new_measures(sorted, &excess, err));
    RD_TRY(new_measures(sorted, &steady, err));
    const rd_call measure = {.source = SOURCE,
                             .dtype = pass->dtype,
                             .kernel = "column_excess",
                             .global = {column_count(sorted)},
                             RD_ARGS(rd_array_arg(sorted), rd_array_arg(smoothed),
                                     RD_U64(column_count(sorted)), RD_U64(size.dim[2]),
                                     RD_U64(size.dim[2] / DROPPED_PART), rd_array_arg(excess),
                                     rd_array_arg(steady))};
    RD_TRY(rd_launch(pass->queue, &measure, err));
    RD_TRY(mark(pass, excess, steady, "large_stripe_bins", &marks, err));
    const rd_call replace = {
        .source = SOURCE,
        .dtype = pass->dtype,
        .kernel = "replace_columns",
        RD_ARGS(rd_array_arg(sorted), rd_array_arg(smoothed), RD_BUF(marks), RD_BITS(size))};
    RD_TRY(rd_launch_lines(pass->queue, replace, &sorted->space, err));
done:
    rd_array_free(smoothed);
    rd_array_free(excess);
    rd_array_free(steady);
    rd_buffer_release(marks);
    return st;
}

/* A median keeps a sorted column sorted, so one sort serves for large and small stripes. */
static rd_status remove_by_sorting(const rd_pass *pass, rd_array *columns, rd_error *err) {
    const rd_prepare_options *options = &pass->preparation->options;
    rd_status st = RD_OK;
    rd_array *smoothed = NULL;
    rd_buffer *origins = NULL;
    RD_TRY(rd_columns_sort(columns, &origins, err));
    if (options->stripes != RD_STRIPES_SORT)
        RD_TRY(remove_large(pass, columns, err));
    const int window = options->stripes == RD_STRIPES_LARGE ? 1 : options->stripe_size;
    RD_TRY(rd_columns_median(columns, window, &smoothed, err));
    RD_TRY(rd_columns_unsort(smoothed, origins, columns, err));
done:
    rd_array_free(smoothed);
    rd_buffer_release(origins);
    return st;
}

rd_status rd_remove_stripes(const rd_pass *pass, const rd_array *in, rd_array **out,
                            rd_error *err) {
    const int method = pass->preparation->options.stripes;
    rd_status st = RD_OK;
    rd_array *columns = NULL;
    RD_TRY(rd_array_permute(in, (const int[]){1, 2, 0}, &columns, err));
    if (method == RD_STRIPES_DEAD || method == RD_STRIPES_ALL)
        RD_TRY(remove_dead(pass, columns, err));
    if (method != RD_STRIPES_DEAD)
        RD_TRY(remove_by_sorting(pass, columns, err));
    RD_TRY(rd_array_permute(columns, (const int[]){2, 0, 1}, out, err));
done:
    rd_array_free(columns);
    return st;
}
