/* Stripe removal after Vo, Atwood and Drakopoulos, Optics Express 26, 28396 (2018). Sorted over the
 * views, neighbouring columns of a sinogram are alike, so a median across them removes stripes and
 * little else. */
#include "operators/steps/narrow_stripes.h"

#include <string.h>

enum { DROPPED_PART = 20 }; /* one in this many of a sorted column, at each end */

enum { NONE, SORT, LARGE, DEAD, ALL };
static const char *const stripe_methods[] = {"none", "sort", "large", "dead", "all", NULL};

typedef struct {
    int stripes, stripe_size, large_stripe_size;
    double stripe_snr;
} options;

static const rd_param params[] = {
    {RD_CHOICE(options, stripes, stripe_methods), .fallback = "none", .common = true,
     .help = "Ring removal: sort takes out narrow stripes, large strong wide ones, dead those of "
             "unresponsive or flickering pixels, and all does the three where the data shows "
             "stripes, and levels the columns"},
    {RD_INT(options, stripe_size), .needs = "stripes",
     .automatic = "3, or 7 from 128 bins, 11 from 768 bins, or 21 from 1536", RD_RANGE(3, 301),
     .unit = "bins",
     .help = "The median's width for narrow stripes, made odd: over twice the widest of them"},
    {RD_INT(options, large_stripe_size), .needs = "stripes",
     .automatic = "an eighth of the bins up to 31, or 61 from 768 bins", RD_RANGE(3, 301),
     .unit = "bins", .help = "The median's width for large and dead stripes"},
    {RD_DOUBLE(options, stripe_snr), .needs = "stripes", .fallback = "3", RD_RANGE(1, 1e6),
     .help = "How far a large or dead stripe must stand out from the noise; lower finds more"},
    {0}};

static const char SOURCE[] = "kernels/steps/stripes.cl";

static size_t column_count(const rd_array *columns) {
    return columns->space.dim[0] * columns->space.dim[1];
}

static rd_status new_measures(const rd_array *columns, rd_array **out, rd_error *err) {
    const rd_space space =
        rd_space3(columns->space.dtype, columns->space.dim[0], columns->space.dim[1], 1);
    return rd_array_new(columns->queue, &space, "stripe measures", out, err);
}

/* A wide stripe has a sudden side. Without one, it is a part of the sample that lies near the axis.
 */
static void keep_sudden(uint8_t *marks, const uint8_t *sudden, size_t count) {
    for (size_t first = 0, end = 0; first < count; first = ++end) {
        while (end < count && marks[end])
            end++;
        if (!memchr(sudden + first, 1, end - first))
            memset(marks + first, 0, end - first);
    }
}

/* Marks the columns whose suspect value lies outside the spread of the measures. */
static rd_status mark(const options *o, const rd_step_block *block, const rd_array *measures,
                      const rd_array *suspects, const uint8_t *sudden, const char *fact,
                      rd_buffer **out, rd_error *err) {
    const rd_bounds counted = rd_bounds_of(&block->counted, RD_ROWS);
    const size_t rows = measures->space.dim[0], bins = measures->space.dim[1];
    rd_status st = RD_OK;
    rd_outliers search = {.rows = rows, .bins = bins, .ratio = o->stripe_snr};
    double marked = 0;
    RD_TRY(rd_read_reals(measures, &search.measures, err));
    RD_TRY(rd_read_reals(suspects, &search.suspects, err));
    RD_TRY(RD_ALLOC(search.marks, rows * bins, err));
    RD_TRY(rd_mark_outliers(&search, err));
    if (sudden)
        keep_sudden(search.marks, sudden, rows * bins);
    RD_TRY(
        rd_buffer_new_table(block->in->queue, search.marks, rows * bins, "stripe marks", out, err));
    for (size_t i = counted.first * bins; i < counted.end * bins; i++)
        marked += search.marks[i];
    rd_report_add(block->report, fact, marked);
done:
    free(search.measures);
    free(search.suspects);
    free(search.marks);
    return st;
}

/* A column that is much stiller or much more restless than those around it holds no signal. */
static rd_status remove_dead(const rd_stage *stage, const rd_step_block *block, rd_array *columns,
                             rd_error *err) {
    const options *o = stage->state;
    const rd_extent size = rd_extent_of(&columns->space);
    rd_status st = RD_OK;
    rd_array *unrest = NULL, *usual = NULL, *squares = NULL;
    rd_buffer *order = NULL, *marks = NULL;
    RD_TRY(new_measures(columns, &unrest, err));
    RD_TRY(new_measures(columns, &squares, err));
    RD_TRY(rd_view_order_table(stage, block, &order, err));
    const rd_call measure = {.source = SOURCE,
                             .dtype = block->dtype,
                             .kernel = "column_unrest",
                             .global = {column_count(columns)},
                             RD_ARGS(rd_array_arg(columns), RD_U64(column_count(columns)),
                                     RD_U64(size.dim[2]), RD_BUF(order), rd_array_arg(unrest),
                                     rd_array_arg(squares))};
    RD_TRY(rd_launch(block->in->queue, &measure, err));
    RD_TRY(rd_columns_median(unrest, o->large_stripe_size, &usual, err));
    const rd_call compare = {.source = SOURCE,
                             .dtype = block->dtype,
                             .kernel = "divide_measures",
                             .global = {column_count(columns)},
                             RD_ARGS(rd_array_arg(unrest), rd_array_arg(usual),
                                     rd_array_arg(squares), RD_U64(column_count(columns)),
                                     RD_U64(size.dim[1]))};
    RD_TRY(rd_launch(block->in->queue, &compare, err));
    RD_TRY(mark(o, block, unrest, unrest, NULL, "dead_stripe_bins", &marks, err));
    const rd_call bridge = {.source = SOURCE,
                            .dtype = block->dtype,
                            .kernel = "bridge_columns",
                            RD_ARGS(rd_array_arg(columns), RD_BUF(marks), RD_BITS(size))};
    RD_TRY(rd_launch_lines(block->in->queue, bridge, &columns->space, err));
done:
    rd_array_free(unrest);
    rd_array_free(usual);
    rd_array_free(squares);
    rd_buffer_release(order);
    rd_buffer_release(marks);
    return st;
}

/* A median wide enough for large stripes would harm the rest, so only the columns that differ much
 * from it take its values. */
static rd_status remove_large(const options *o, const rd_step_block *block, rd_array *sorted,
                              const uint8_t *sudden, rd_error *err) {
    const rd_extent size = rd_extent_of(&sorted->space);
    rd_status st = RD_OK;
    rd_array *smoothed = NULL, *excess = NULL, *steady = NULL;
    rd_buffer *marks = NULL;
    RD_TRY(rd_columns_median(sorted, o->large_stripe_size, &smoothed, err));
    RD_TRY(new_measures(sorted, &excess, err));
    RD_TRY(new_measures(sorted, &steady, err));
    const rd_call measure = {.source = SOURCE,
                             .dtype = block->dtype,
                             .kernel = "column_excess",
                             .global = {column_count(sorted)},
                             RD_ARGS(rd_array_arg(sorted), rd_array_arg(smoothed),
                                     RD_U64(column_count(sorted)), RD_U64(size.dim[2]),
                                     RD_U64(size.dim[2] / DROPPED_PART), rd_array_arg(excess),
                                     rd_array_arg(steady))};
    RD_TRY(rd_launch(block->in->queue, &measure, err));
    RD_TRY(mark(o, block, excess, steady, sudden, "large_stripe_bins", &marks, err));
    const rd_call replace = {
        .source = SOURCE,
        .dtype = block->dtype,
        .kernel = "replace_columns",
        RD_ARGS(rd_array_arg(sorted), rd_array_arg(smoothed), RD_BUF(marks), RD_BITS(size))};
    RD_TRY(rd_launch_lines(block->in->queue, replace, &sorted->space, err));
done:
    rd_array_free(smoothed);
    rd_array_free(excess);
    rd_array_free(steady);
    rd_buffer_release(marks);
    return st;
}

static rd_status replace_marked(rd_array *columns, const rd_array *from, const uint8_t *marks,
                                rd_error *err) {
    const rd_extent size = rd_extent_of(&columns->space);
    rd_buffer *table = NULL;
    RD_CHECK(rd_buffer_new_table(columns->queue, marks, column_count(columns), "stripe marks",
                                 &table, err));
    const rd_call call = {
        SOURCE, columns->space.dtype, .kernel = "replace_columns",
        RD_ARGS(rd_array_arg(columns), rd_array_arg(from), RD_BUF(table), RD_BITS(size))};
    const rd_status st = rd_launch_lines(columns->queue, call, &columns->space, err);
    rd_buffer_release(table);
    return st;
}

/* A median keeps a sorted column sorted, so one sort serves for large and small stripes. `all`
 * takes the narrow median only where the data shows stripes. */
static rd_status remove_by_sorting(const options *o, const rd_step_block *block, rd_array *columns,
                                   rd_error *err) {
    rd_status st = RD_OK;
    rd_array *smoothed = NULL;
    rd_buffer *origins = NULL;
    uint8_t *marks = NULL;
    RD_TRY(RD_ALLOC(marks, column_count(columns), err));
    if (o->stripes == ALL)
        RD_TRY(rd_mark_narrow_stripes(columns, marks, err));
    RD_TRY(rd_columns_sort(columns, &origins, err));
    if (o->stripes != SORT)
        RD_TRY(remove_large(o, block, columns, o->stripes == ALL ? marks : NULL, err));
    RD_TRY(rd_columns_median(columns, o->stripes == LARGE ? 1 : o->stripe_size, &smoothed, err));
    if (o->stripes == ALL) {
        RD_TRY(replace_marked(columns, smoothed, marks, err));
        RD_TRY(rd_array_copy(smoothed, columns, err));
    }
    RD_TRY(rd_columns_unsort(smoothed, origins, columns, err));
    if (o->stripes == ALL)
        RD_TRY(rd_level_columns(columns, marks, 3 * o->stripe_size, err));
done:
    free(marks);
    rd_array_free(smoothed);
    rd_buffer_release(origins);
    return st;
}

/* A median that is wide against the sample's own features harms them. */
static rd_status plan(rd_stage *stage, rd_recording *recording, rd_error *err) {
    (void)recording, (void)err;
    options *o = stage->state;
    const size_t bins = stage->in[RD_BINS];
    if (o->stripe_size == RD_UNSET)
        o->stripe_size = bins < 128 ? 3 : bins < 768 ? 7 : bins < 1536 ? 11 : 21;
    if (o->large_stripe_size == RD_UNSET)
        o->large_stripe_size = bins < 256 ? RD_MAX((int)bins / 8, 5) : bins < 768 ? 31 : 61;
    o->stripe_size |= 1;
    o->large_stripe_size |= 1;
    stage->reach[RD_VIEWS] = stage->reach[RD_BINS] = RD_REACH_ALL;
    stage->copies = o->stripes == NONE ? 0 : 4;
    return RD_OK;
}

static rd_status run(const rd_stage *stage, const rd_step_block *block, rd_array **out,
                     rd_error *err) {
    const options *o = stage->state;
    rd_status st = RD_OK;
    rd_array *columns = NULL;
    RD_TRY(rd_array_permute(block->in, (const int[]){1, 2, 0}, &columns, err));
    if (o->stripes == DEAD || o->stripes == ALL)
        RD_TRY(remove_dead(stage, block, columns, err));
    if (o->stripes != DEAD)
        RD_TRY(remove_by_sorting(o, block, columns, err));
    RD_TRY(rd_array_permute(columns, (const int[]){2, 0, 1}, out, err));
done:
    rd_array_free(columns);
    return st;
}

const rd_step rd_step_stripes = {.name = "stripes",
                                 .params = {"preparation: rings", params, sizeof(options)},
                                 .plan = plan,
                                 .run = run};
