#include "kernels/linop/difference.h"
#include "kernels/solvers/common.h"

/* Totals: the sum of the absolute second differences along the bins, and their number. Also writes
 * noise that is weighted as the data's own would be. */
kernel void tv_roughness(SWEEP, axis bins, real factor, const global real *data,
                         const global real *weights, global real *probe) {
    wide_vec roughness = 0, count = 0;
    EACH {
        PUT(probe, sqrt(GET_OR(weights, ONE)) * noise(s, at));
        const int n = min((long)at.count, (long)(bins.extent - at.column) - 2);
        if (n <= 0)
            continue;
        vec w = live(ONE, n, ZERO), bend = ZERO;
        for (int k = 0; k < 3; k++) {
            bend += (k == 1 ? -2 : 1) * load(data, at.index + k, n);
            if (weights)
                w = k ? min(w, load(weights, at.index + k, n)) : load(weights, at.index, n);
        }
        roughness += widen(unless_masked(sqrt(w) * fabs(bend), w));
        count += widen(unless_masked(ONE, w));
    }
    TALLY(roughness * factor, count);
}

kernel void tv_response(SWEEP, const global real *image) {
    wide_vec squares = 0, count = 0;
    EACH {
        squares += square(GET(image));
        count += widen(GET(image) != 0 ? ONE : ZERO);
    }
    TALLY(squares, count);
}

kernel void tv_compare(SWEEP, const global real *projection, const global real *data,
                       const global real *weights, real step, real momentum,
                       global real *last_residual, global real *dual) {
    const real kept = 1 / (1 + step);
    wide_vec squares = 0;
    EACH {
        const vec w = GET_OR(weights, ONE), misfit = unless_masked(GET(projection) - GET(data), w);
        squares += widen(w * misfit) * widen(misfit);
        PUT(dual, kept * (GET(dual) + step * w * extrapolate(misfit, momentum, last_residual, at)));
    }
    TALLY(squares, squares / 2);
}

/* The gradient's dual variable. In two dimensions field_z is null. */
#define FIELD                                                                                      \
    axis z, axis y, axis x, real z_scale, global real *field_z, global real *field_y,              \
        global real *field_x

/* `update` comes with the backprojected dual variable, and leaves with the extrapolated image. */
kernel void tv_update_image(SWEEP, FIELD, const global totals *curvature, real scaled_step,
                            real low, real high, global real *update, global real *image) {
    const real step = share(scaled_step, curvature[group_of(s)].max);
    EACH {
        vec slope =
            GET(update) + difference_adjoint(field_y, y, at) + difference_adjoint(field_x, x, at);
        if (field_z)
            slope += z_scale * difference_adjoint(field_z, z, at);
        const vec before = GET(image), after = bounded(before - step * slope, low, high);
        PUT(image, after);
        PUT(update, 2 * after - before);
    }
}

static inline wide mean_of(const global totals *found, ulong group) {
    return share(found[group].sum, found[group].other_sum);
}

/* Scaled, so that the squares stay in range at any scale of the data. */
static inline vec length_of(vec a, vec b, vec c) {
    const vec longest = larger(larger(fabs(a), fabs(b)), larger(fabs(c), (vec)(TINY)));
    const vec scale = 1 / longest;
    a *= scale, b *= scale, c *= scale;
    return longest * sqrt(a * a + b * b + c * c);
}

/* Totals: the penalty, and lambda as the maximum. */
kernel void tv_update_field(SWEEP, FIELD, const global totals *curvature, real scaled_step,
                            real lambda, const global totals *roughness,
                            const global totals *response, const global real *extrapolated,
                            const global real *image) {
    const ulong group = group_of(s);
    if (roughness)
        lambda = mean_of(roughness, group) * sqrt(mean_of(response, group));
    const real step = scaled_step * curvature[group].max;
    wide_vec variation = 0;
    if (lambda > 0)
        EACH {
            vec fz = ZERO, dz = ZERO;
            if (field_z) {
                fz = GET(field_z) + step * z_scale * difference(extrapolated, z, at);
                dz = z_scale * difference(image, z, at);
            }
            const vec fy = GET(field_y) + step * difference(extrapolated, y, at);
            const vec fx = GET(field_x) + step * difference(extrapolated, x, at);
            const vec shrink = lambda / larger((vec)(lambda), length_of(fz, fy, fx));
            if (field_z)
                PUT(field_z, shrink * fz);
            PUT(field_y, shrink * fy);
            PUT(field_x, shrink * fx);
            variation += widen(length_of(dz, difference(image, y, at), difference(image, x, at)));
        }
    TALLY_ALL(variation * lambda, 0, (vec)(lambda), ZERO);
}
