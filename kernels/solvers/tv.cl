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

typedef struct {
    real lambda, curvature;
    real data, field, image; /* the step of each variable */
} steps;

/* With no `roughness`, lambda is given. Each variable moves `relaxation` times its plain step. */
#define STEPS_FROM                                                                                 \
    real lambda, const global totals *roughness, const global totals *response,                    \
        const global totals *curvature, const global totals *energy, real pixels, real rays,       \
        real gradient_norm, real relaxation
#define STEPS                                                                                      \
    steps_of(group_of(s), lambda, roughness, response, curvature, energy, pixels, rays,            \
             gradient_norm, relaxation)

static inline wide mean_of(const global totals *found, ulong group) {
    return share(found[group].sum, found[group].other_sum);
}

/* Any positive steps of the dual variables converge. The quickest grow with lambda's `strength`
 * beside a typical backprojected value, and the data's also with the rays for each pixel. */
static inline steps steps_of(ulong group, STEPS_FROM) {
    if (roughness)
        lambda = mean_of(roughness, group) * sqrt(mean_of(response, group));
    const real most = curvature[group].max;
    const real strength =
        fmin(lambda / (sqrt(most) * sqrt(energy[group].sum / pixels)), (wide)0.125f);
    const real data = max(0.8f * sqrt(strength), 0.04f * clamp(rays / pixels, (real)0.2f, (real)1)),
               field = 8 * strength;
    return (steps){lambda, most, data, field * most / gradient_norm,
                   share(1, (data + field) * most)};
}

#define RELAX(array, after) PUT(array, GET(array) + relaxation * ((after)-GET(array)))

/* The move of a primal variable. `pull` is the dual variables' on it, and `last` keeps that. */
static inline vec descent(vec pull, real step, real relaxation, global real *last, cursor at) {
    return -step * relaxation * extrapolate(pull, 2 / relaxation - 1, last, at);
}

kernel void tv_compare(SWEEP, STEPS_FROM, const global real *projection, const global real *data,
                       const global real *weights, global real *dual) {
    const real step = STEPS.data, kept = 1 / (1 + step);
    wide_vec squares = 0;
    EACH {
        const vec w = GET_OR(weights, ONE), misfit = unless_masked(GET(projection) - GET(data), w);
        squares += widen(w * misfit) * widen(misfit);
        RELAX(dual, kept * (GET(dual) + step * w * misfit));
    }
    TALLY(squares, squares / 2);
}

/* An ellipse: its middle, and the matrix that makes it the unit circle, which is 0 for none. */
typedef struct {
    float column, row, matrix[4];
} ellipse;

/* What a unit of matter costs, in lambdas. */
static inline vec cost_outside(ellipse e, axis y, cursor at) {
    if (e.matrix[0] == 0 && e.matrix[1] == 0)
        return ZERO;
    const vec right = LANE_INDEX + ((real)at.column - e.column);
    const real down = (real)(at.line % y.extent) - e.row;
    const vec u = e.matrix[0] * right + e.matrix[1] * down,
              v = e.matrix[2] * right + e.matrix[3] * down;
    return u * u + v * v > 1 ? (vec)(0.5f) : ZERO;
}

/* The gradient's dual variable. In two dimensions field_z is null. */
#define FIELD                                                                                      \
    axis z, axis y, axis x, ellipse outline, real z_scale, global real *field_z,                   \
        global real *field_y, global real *field_x

kernel void tv_update_image(SWEEP, STEPS_FROM, FIELD, BOUNDS, const global real *backprojected,
                            global real *last_pull, global real *image) {
    const steps own = STEPS;
    EACH {
        vec pull = GET(backprojected) + difference_adjoint(field_y, y, at) +
                   difference_adjoint(field_x, x, at);
        if (field_z)
            pull += z_scale * difference_adjoint(field_z, z, at);
        const vec moved = GET(image) + descent(pull, own.image, relaxation, last_pull, at),
                  toll = relaxation * own.image * own.lambda * cost_outside(outline, y, at);
        PUT(image, bounded(moved - bounded(moved, -toll, toll), LOW, HIGH));
    }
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
    global real *slope_y, global real *slope_x, global real *bend_yy, global real *bend_xx,        \
        global real *bend_xy

kernel void tgv_update_slope(SWEEP, STEPS_FROM, FIELD, SECOND_ORDER, global real *last_y,
                             global real *last_x) {
    const real step = STEPS.image;
    EACH {
        const vec pull_y =
            difference_adjoint(bend_yy, y, at) + difference_adjoint(bend_xy, x, at) - GET(field_y);
        const vec pull_x =
            difference_adjoint(bend_xx, x, at) + difference_adjoint(bend_xy, y, at) - GET(field_x);
        PUT(slope_y, GET(slope_y) + descent(pull_y, step, relaxation, last_y, at));
        PUT(slope_x, GET(slope_x) + descent(pull_x, step, relaxation, last_x, at));
    }
}

/* Gives the size of the second derivatives. */
static inline vec update_bend(SECOND_ORDER, axis y, axis x, real step, real relaxation, real limit,
                              cursor at) {
    const vec yy = difference(slope_y, y, at), xx = difference(slope_x, x, at),
              xy = (difference(slope_y, x, at) + difference(slope_x, y, at)) / 2;
    const vec a = GET(bend_yy) + step * yy, b = GET(bend_xx) + step * xx,
              c = GET(bend_xy) + step * xy;
    const vec shrink = limit / larger((vec)(limit), length_of(a, b, M_SQRT2_F * c));
    RELAX(bend_yy, shrink * a);
    RELAX(bend_xx, shrink * b);
    RELAX(bend_xy, shrink * c);
    return length_of(yy, xx, M_SQRT2_F * xy);
}

/* Scales the part of (y, x) that lies across the unit vector (along_y, along_x). */
static inline void scale_across(vec *y, vec *x, real along_y, real along_x, real factor) {
    const vec along = *y * along_y + *x * along_x;
    *y = factor * *y + (1 - factor) * along * along_y;
    *x = factor * *x + (1 - factor) * along * along_x;
}

/* Totals: the penalty, and lambda as the maximum. */
kernel void tv_update_field(SWEEP, STEPS_FROM, FIELD, SECOND_ORDER, int prior, real along_y,
                            real along_x, real anisotropy, const global real *image) {
    const steps own = STEPS;
    const real step = own.field, limit = own.lambda,
               knee = share(HUBER_KNEE * limit, own.curvature);
    const real damped = limit + (prior == HUBER ? step * knee : 0);
    wide_vec variation = 0;
    if (limit > 0)
        EACH {
            const vec dz = field_z ? z_scale * difference(image, z, at) : ZERO;
            vec dy = difference(image, y, at) - GET_OR(slope_y, ZERO),
                dx = difference(image, x, at) - GET_OR(slope_x, ZERO);
            vec fy = GET(field_y), fx = GET(field_x);
            /* The field is kept as the image's update needs it, and is bounded in its own scale. */
            if (prior == DIRECTIONAL) {
                scale_across(&fy, &fx, along_y, along_x, anisotropy);
                scale_across(&dy, &dx, along_y, along_x, 1 / anisotropy);
            }
            const vec fz = GET_OR(field_z, ZERO) + step * dz;
            fy += step * dy, fx += step * dx;
            const vec shrink = limit / larger((vec)(damped), length_of(fz, fy, fx));
            if (prior == DIRECTIONAL)
                scale_across(&fy, &fx, along_y, along_x, 1 / anisotropy);
            if (field_z)
                RELAX(field_z, shrink * fz);
            RELAX(field_y, shrink * fy);
            RELAX(field_x, shrink * fx);
            vec size = length_of(dz, dy, dx);
            if (prior == HUBER)
                size = size < knee ? size * size / (2 * knee) : size - knee / 2;
            if (prior == TGV)
                size += BEND_WEIGHT * update_bend(slope_y, slope_x, bend_yy, bend_xx, bend_xy, y, x,
                                                  step, relaxation, BEND_WEIGHT * limit, at);
            variation += widen(size + cost_outside(outline, y, at) * fabs(GET(image)));
        }
    TALLY_ALL(variation * limit, 0, (vec)(limit), ZERO);
}
