#include "operators/array/vector.h"

#include "operators/array/sweep.h"

#include <math.h>

static const char source[] = "kernels/vector/vector.cl";

/* `other` may be NULL. */
static rd_status check_operands(const rd_array *array, const rd_array *other, rd_error *err) {
    const rd_space *space = &array->space;
    if (space->dtype != RD_FLOAT32 && space->dtype != RD_FLOAT64)
        return rd_fail(err, RD_EINVALID, NULL, "arithmetic needs float32 or float64, not %s",
                       rd_dtype_name(space->dtype));
    if (other && (other->space.dtype != space->dtype ||
                  rd_space_count(&other->space) != rd_space_count(space)))
        return rd_fail(err, RD_EINVALID, NULL, "the operands differ: %s and %s",
                       rd_space_text(&other->space).text, rd_space_text(space).text);
    return RD_OK;
}

/* y = alpha * x * factor + beta * y + offset, kept within `bounds` if there are any. */
typedef struct {
    double alpha, beta, offset;
    const rd_array *x, *factor;
    const double *bounds;
} combination;

static rd_status combine(rd_array *y, combination c, rd_error *err) {
    RD_CHECK(check_operands(y, c.x, err));
    RD_CHECK(check_operands(y, c.factor, err));
    const rd_dtype dtype = y->space.dtype;
    const double low = c.bounds ? c.bounds[0] : -INFINITY, high = c.bounds ? c.bounds[1] : INFINITY;
    return rd_sweep_run(&(rd_sweep_call){.source = source,
                                         .kernel = "combine",
                                         .over = y,
                                         RD_ARGS(RD_REAL(dtype, c.alpha), rd_array_in(c.x),
                                                 rd_array_in(c.factor), RD_REAL(dtype, c.beta),
                                                 c.beta == 0 ? rd_array_out(y) : rd_array_arg(y),
                                                 RD_REAL(dtype, c.offset), RD_REAL(dtype, low),
                                                 RD_REAL(dtype, high))},
                        err);
}

rd_status rd_array_fill(rd_array *array, double value, rd_error *err) {
    return combine(array, (combination){.offset = value}, err);
}

rd_status rd_array_fill_noise(rd_array *array, rd_error *err) {
    RD_CHECK(check_operands(array, NULL, err));
    return rd_sweep_run(
        &(rd_sweep_call){
            .source = source, .kernel = "fill_noise", .over = array, RD_ARGS(rd_array_out(array))},
        err);
}

rd_status rd_array_weighted_axpby(double alpha, const rd_array *x, const rd_array *factor,
                                  double beta, rd_array *y, rd_error *err) {
    return combine(y, (combination){.alpha = alpha, .x = x, .factor = factor, .beta = beta}, err);
}

rd_status rd_array_axpby(double alpha, const rd_array *x, double beta, rd_array *y, rd_error *err) {
    return rd_array_weighted_axpby(alpha, x, NULL, beta, y, err);
}

rd_status rd_array_multiply(rd_array *y, const rd_array *x, rd_error *err) {
    return rd_array_weighted_axpby(1, y, x, 0, y, err);
}

rd_status rd_array_clamp(rd_array *array, double low, double high, rd_error *err) {
    return combine(array, (combination){.beta = 1, .bounds = (const double[]){low, high}}, err);
}

/* Reduces one array, or two, and waits for the result. */
static rd_status reduce(const char *kernel, const rd_array *a, const rd_array *b, rd_totals *totals,
                        rd_error *err) {
    rd_status st = RD_OK;
    rd_buffer *tally = NULL;
    RD_CHECK(check_operands(a, b, err));
    RD_CHECK(rd_tally_new(a->queue, 1, &tally, err));
    RD_TRY(rd_sweep_run(&(rd_sweep_call){.source = source,
                                         .kernel = kernel,
                                         .over = a,
                                         .tally = tally,
                                         .args = (const rd_arg[]){rd_array_in(a), rd_array_in(b)},
                                         .arg_count = b ? 2 : 1},
                        err));
    st = rd_tally_read(a->queue, tally, 1, totals, err);
done:
    rd_buffer_release(tally);
    return st;
}

rd_status rd_array_dot(const rd_array *a, const rd_array *b, double *dot, rd_error *err) {
    rd_totals totals;
    RD_CHECK(reduce("inner_product", a, b, &totals, err));
    *dot = totals.sum;
    return RD_OK;
}

rd_status rd_array_statistics(const rd_array *array, rd_statistics *out, rd_error *err) {
    rd_totals totals;
    RD_CHECK(reduce("statistics", array, NULL, &totals, err));
    *out = (rd_statistics){-totals.other_max, totals.max, totals.sum, (size_t)totals.other_sum};
    return RD_OK;
}
