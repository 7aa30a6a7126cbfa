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
kernel void tv_update_image(SWEEP, FIELD, const global totals *curvature, real scaled_step, BOUNDS,
                            global real *update, global real *image) {
    const real step = share(scaled_step, curvature[group_of(s)].max);
    EACH {
        vec slope =
            GET(update) + difference_adjoint(field_y, y, at) + difference_adjoint(field_x, x, at);
        if (field_z)
            slope += z_scale * difference_adjoint(field_z, z, at);
        const vec before = GET(image), after = bounded(before - step * slope, LOW, HIGH);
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

enum { TV, HUBER, TGV, DIRECTIONAL };
/* Huber's penalty is quadratic up to a gradient of this many times lambda / |A'WA|. */
#define HUBER_KNEE 8
/* TGV's weight on second derivatives, in lambdas. */
#define BEND_WEIGHT 2

#define SECOND_ORDER                                                                               \
    global real *ahead_y, global real *ahead_x, global real *bend_yy, global real *bend_xx,        \
        global real *bend_xy

kernel void tgv_update_slope(SWEEP, FIELD, SECOND_ORDER, const global totals *curvature,
                             real scaled_step, global real *slope_y, global real *slope_x) {
    const real step = share(scaled_step, curvature[group_of(s)].max);
    EACH {
        const vec move_y = step * (GET(field_y) - difference_adjoint(bend_yy, y, at) -
                                   difference_adjoint(bend_xy, x, at));
        const vec move_x = step * (GET(field_x) - difference_adjoint(bend_xx, x, at) -
                                   difference_adjoint(bend_xy, y, at));
        PUT(ahead_y, GET(slope_y) + 2 * move_y);
        PUT(ahead_x, GET(slope_x) + 2 * move_x);
        PUT(slope_y, GET(slope_y) + move_y);
        PUT(slope_x, GET(slope_x) + move_x);
    }
}

/* Gives the size of the second derivatives. */
static inline vec update_bend(SECOND_ORDER, axis y, axis x, real step, real limit, cursor at) {
    const vec yy = difference(ahead_y, y, at), xx = difference(ahead_x, x, at),
              xy = (difference(ahead_y, x, at) + difference(ahead_x, y, at)) / 2;
    const vec a = GET(bend_yy) + step * yy, b = GET(bend_xx) + step * xx,
              c = GET(bend_xy) + step * xy;
    const vec shrink = limit / larger((vec)(limit), length_of(a, b, M_SQRT2_F * c));
    PUT(bend_yy, shrink * a);
    PUT(bend_xx, shrink * b);
    PUT(bend_xy, shrink * c);
    return length_of(yy, xx, M_SQRT2_F * xy);
}

/* Scales the part of (y, x) that lies across the unit vector (along_y, along_x). */
static inline void scale_across(vec *y, vec *x, real along_y, real along_x, real factor) {
    const vec along = *y * along_y + *x * along_x;
    *y = factor * *y + (1 - factor) * along * along_y;
    *x = factor * *x + (1 - factor) * along * along_x;
}

/* Totals: the penalty, and lambda as the maximum. */
kernel void tv_update_field(SWEEP, FIELD, SECOND_ORDER, int prior, real along_y, real along_x,
                            real anisotropy, const global totals *curvature, real scaled_step,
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
            vec gy = difference(extrapolated, y, at) - GET_OR(ahead_y, ZERO),
                gx = difference(extrapolated, x, at) - GET_OR(ahead_x, ZERO);
            vec dy = difference(image, y, at) - GET_OR(ahead_y, ZERO),
                dx = difference(image, x, at) - GET_OR(ahead_x, ZERO);
            vec fy = GET(field_y), fx = GET(field_x);
            /* The field is kept as the image's update needs it, and is bounded in its own scale. */
            if (prior == DIRECTIONAL) {
                scale_across(&fy, &fx, along_y, along_x, anisotropy);
                scale_across(&gy, &gx, along_y, along_x, 1 / anisotropy);
                scale_across(&dy, &dx, along_y, along_x, 1 / anisotropy);
            }
            fy += step * gy, fx += step * gx;
            const real damping = prior == HUBER ? 1 + scaled_step * HUBER_KNEE : 1;
            const vec shrink = lambda / larger((vec)(lambda * damping), length_of(fz, fy, fx));
            if (prior == DIRECTIONAL)
                scale_across(&fy, &fx, along_y, along_x, 1 / anisotropy);
            if (field_z)
                PUT(field_z, shrink * fz);
            PUT(field_y, shrink * fy);
            PUT(field_x, shrink * fx);
            vec size = length_of(dz, dy, dx);
            if (prior == HUBER) {
                const real knee = share(HUBER_KNEE * lambda, curvature[group].max);
                size = size < knee ? size * size / (2 * knee) : size - knee / 2;
            }
            if (prior == TGV)
                size += BEND_WEIGHT * update_bend(ahead_y, ahead_x, bend_yy, bend_xx, bend_xy, y, x,
                                                  step, BEND_WEIGHT * lambda, at);
            variation += widen(size);
        }
    TALLY_ALL(variation * lambda, 0, (vec)(lambda), ZERO);
}
